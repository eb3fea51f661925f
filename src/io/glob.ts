// The paths that a glob matches. A library's search drops a link to nothing, which would lose that file's rows unnoticed.

import { readdir, realpath, stat } from 'node:fs/promises';
import path from 'node:path';
import { Failure } from '../core/values/failure.ts';
import { isMissing } from './errors.ts';
import { WILDCARD } from './files.ts';
import { matcherOf } from './wildcards.ts';

const EXTENSION = /\.[a-z][a-z\d]*$/i;
const MAX_LENGTH = 10_000;
const MAX_WILDCARDS = 100;

export interface Matches {
  /** The folder that the pattern names before its first wildcard. */
  readonly base: string;
  /** Paths from `base`, with slashes, sorted. A broken link is among them if it could have led to a match. */
  readonly members: readonly string[];
}

/**
 * It follows links, but never round a circle. A folder that cannot be listed throws the system's error.
 * `planned` is the real path of a file that counts as if it were there already.
 */
export async function matchGlob(
  folder: string,
  pattern: string,
  signal?: AbortSignal,
  planned?: string,
): Promise<Matches> {
  if (pattern.length > MAX_LENGTH || pattern.split(WILDCARD).length - 1 > MAX_WILDCARDS)
    throw new Failure(
      'limit',
      `a glob may have ${MAX_LENGTH.toLocaleString('en-US')} characters and ${MAX_WILDCARDS} wildcards`,
    );
  // A slash inside braces does not end a step.
  const all = path.posix
    .normalize(pattern)
    .replace(/\*\*\/$/, '**')
    .split(/\/(?![^{]*\})/);
  const fixed = all.findIndex((step) => WILDCARD.test(step));
  const base = path.resolve(folder, `${all.slice(0, fixed).join('/')}${fixed > 0 ? '/' : ''}`);
  const steps = fixed < 0 ? [] : all.slice(fixed);
  const members: string[] = [];
  if (steps.length === 0) return { base, members };
  const isMatch = matcherOf(steps.join('/'));
  const leadsOn = folderTest(steps);

  async function search(within: string, above: readonly string[]): Promise<void> {
    signal?.throwIfAborted();
    const here = path.join(base, within);
    const real = await realpath(here).catch(unlessMissing);
    if (!real || above.includes(real)) return;
    if (planned && real === path.dirname(planned) && isMatch(within + path.basename(planned)))
      members.push(within + path.basename(planned));
    for (const entry of (await readdir(here, { withFileTypes: true }).catch(unlessMissing)) ?? []) {
      const member = within + entry.name;
      const target = entry.isSymbolicLink() ? await stat(path.join(here, entry.name)).catch(() => null) : entry;
      if (target?.isDirectory()) {
        if (leadsOn(member)) await search(`${member}/`, [...above, real]);
      } else if (target ? target.isFile() && isMatch(member) : isMatch(member) || mayBeFolder(member))
        members.push(member);
    }
  }

  const mayBeFolder = (member: string) => !EXTENSION.test(member) && leadsOn(member);
  await search('', []);
  return { base, members: members.sort() };
}

/** Tells whether a folder is worth searching. Below a `**` it says yes to every folder that is not hidden. */
function folderTest(steps: readonly string[]): (folder: string) => boolean {
  const spanning = steps.findIndex((step) => step.includes('**') || step.includes('/'));
  const tests = steps.slice(0, spanning < 0 ? -1 : spanning).map(matcherOf);
  const namesHidden = spanning >= 0 && /(^|[/{,])\./.test(steps.slice(spanning).join('/'));
  return (folder) =>
    folder.split('/').every((name, i) => tests[i]?.(name) ?? (spanning >= 0 && (namesHidden || !name.startsWith('.'))));
}

function unlessMissing(error: unknown): null {
  if (isMissing(error)) return null;
  throw error;
}
