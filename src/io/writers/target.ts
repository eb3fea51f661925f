// Finds beforehand whatever could keep a draft from taking its target's place.

import {
  accessSync,
  constants,
  existsSync,
  lstatSync,
  readlinkSync,
  realpathSync,
  type Stats,
  statSync,
} from 'node:fs';
import path from 'node:path';
import { isLive, type Source } from '../../core/typed/schema.ts';
import type { Reader } from '../../core/typed/statement.ts';
import { Failure } from '../../core/values/failure.ts';
import { systemReason } from '../errors.ts';
import { literalPath, UNLISTED } from '../files.ts';
import { matchGlob } from '../glob.ts';
import { locate, memberOf, showTarget } from '../location.ts';
import { isDataFile } from '../readers/formats.ts';
import { COMPANION, isInUse, isWarehouse } from '../sqlite/locks.ts';

const STICKY = 0o1000;

/** Where an export goes. */
export interface ExportPath {
  /** What messages call it. They show no path, which may be the secret of an environment variable. */
  readonly name: string;
  /** Absolute, but with any links that it was written with. */
  readonly written: string;
}

export interface Target extends ExportPath {
  /** Absolute, and through no link. */
  readonly file: string;
  readonly replaced: Stats | undefined;
}

export function exportPathOf(target: Source): ExportPath {
  const name = showTarget(target);
  const location = locate(target, 'the path of the file to write');
  const member = memberOf(target);
  if (/^[a-z][a-z\d+.-]+:\/\//i.test(location)) throw unwritable(name, 'it is a URL, but an export writes a file');
  if ((member ?? location).endsWith('/')) throw unwritable(name, 'it is a folder');
  const written = path.resolve(target.folder, path.join(location, member ?? ''));
  if (written.includes('\0')) throw unwritable(name, 'a path cannot hold a NUL character');
  return { name, written };
}

export function unwritable(name: string, reason: string, hint?: string): Failure {
  return new Failure('unwritable-file', `cannot write ${name}: ${reason}`, hint);
}

/** `what` is the part of the file that an earlier export of the run has written. */
export function exportedTwice(name: string, what: string): Failure {
  const hint = 'join the rows with `++` in one export, or add `overwrite: true` to keep only these';
  return unwritable(name, `this run has already exported to ${what}, and those rows would be lost`, hint);
}

/** The failure for an error of the operating system or of SQLite. Any other error comes back as it is. */
export function explained(name: string, error: unknown): unknown {
  const { code, message } = error as NodeJS.ErrnoException;
  if (code?.startsWith('SQLITE_')) return unwritable(name, message);
  const reason = systemReason(error);
  return reason ? unwritable(name, reason) : error;
}

/** `merges` says that the export goes into a database by a transaction, and does not replace the file. */
export function findTarget({ name, written }: ExportPath, merges: boolean): Target {
  const replaced = statSync(written, { throwIfNoEntry: false });
  if (replaced?.isDirectory()) throw unwritable(name, 'it is a folder');
  if (replaced && !replaced.isFile()) {
    throw unwritable(name, 'it is not a regular file', 'to write to standard output, print the value with `--format`');
  }
  const file = followed(written, name);
  if (replaced) checkReplaceable(file, replaced, name);
  if (isWarehouse(file.replace(COMPANION, ''))) {
    throw unwritable(name, 'it belongs to a stored warehouse', 'export to another file');
  }
  if ((!merges || COMPANION.test(file)) && isInUse(file)) {
    throw unwritable(name, 'it belongs to a SQLite database that this program has open', 'export to another file');
  }
  return { name, written, file, replaced };
}

/** Also follows a link to a file that does not exist yet. A loop of links has failed in `statSync`. */
function followed(file: string, name: string): string {
  const written = path.dirname(file);
  if (!statSync(written, { throwIfNoEntry: false })) throw unwritable(name, 'its folder does not exist');
  const folder = realpathSync(written);
  return lstatSync(file, { throwIfNoEntry: false })?.isSymbolicLink()
    ? followed(path.resolve(folder, readlinkSync(file)), name)
    : path.join(folder, path.basename(file));
}

function checkReplaceable(file: string, { uid }: Stats, name: string): void {
  accessSync(file, constants.W_OK);
  const folder = statSync(path.dirname(file));
  if (folder.mode & STICKY && ![0, uid, folder.uid].includes(process.geteuid?.() ?? 0)) {
    throw unwritable(name, 'in this folder only its owner may replace it');
  }
}

// An export onto a file that the warehouse reads would cut its own source short, or be read as further rows.

export async function refuseReaders(target: Target, readers: readonly Reader[], overwrite: boolean): Promise<void> {
  const reader = await readerOf(target, overwrite ? readers.filter(({ source }) => isLive({ source })) : readers);
  if (!reader) return;
  const { title, source } = reader;
  if (isLive({ source })) throw unwritable(target.name, `${title} follows its change events`, 'export to another file');
  throw unwritable(
    target.name,
    `${title} ${target.replaced ? 'reads' : 'would read'} it`,
    'export to another place, or add `overwrite: true` if you mean it',
  );
}

/** The first that reads the file, or would once it exists. */
export async function readerOf(target: Target, readers: readonly Reader[]): Promise<Reader | undefined> {
  const looked = new Set<string>();
  for (const reader of readers) {
    const { source } = reader;
    const { format } = source.options;
    const key = JSON.stringify([source.path, source.env, source.folder, format]);
    if (format === 'postgres' || looked.has(key)) continue;
    looked.add(key);
    // A source whose variable is not set, or whose folders cannot be listed, has no files to compare.
    if (await isRead(source, target).catch(() => false)) return reader;
  }
}

async function isRead(source: Source, { file }: Target): Promise<boolean> {
  const [literal, member, name] = [literalPath(source), memberOf(source), path.basename(file)];
  if (realPath(path.join(literal, member ?? '')) === file) return true;
  if (existsSync(literal)) {
    const isInside = member === null && realPath(literal) === path.dirname(file);
    return isInside && !UNLISTED.test(name) && isDataFile(name, source.options.format);
  }
  const { base, members } = await matchGlob(source.folder, locate(source), undefined, file);
  return members.some(
    (other) => (member ?? path.basename(other)) === path.basename(other) && realPath(path.join(base, other)) === file,
  );
}

/** Links are followed as far as the path exists. */
function realPath(file: string): string {
  try {
    return realpathSync(file);
  } catch {
    const folder = path.dirname(file);
    return folder === file ? file : path.join(realPath(folder), path.basename(file));
  }
}
