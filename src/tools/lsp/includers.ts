// Finds the closed scripts that include open ones. They are searched for only at a rename, which must not break them.

import { dirname } from 'node:path';
import { Failure } from '../../core/values/failure.ts';
import { scriptsIn } from '../../warehouse/script-folders.ts';
import { Analysis } from './analysis.ts';
import type { Script } from './scripts.ts';
import type { Workspace } from './workspace.ts';

/** The analyses of the scripts and projects that `known` do not cover, and that include any of the `declaring` ones. */
export async function includersOf(
  declaring: readonly Script[],
  known: readonly Analysis[],
  workspace: Workspace,
): Promise<Analysis[]> {
  const sources = workspace.sources();
  const folders = [...workspace.roots, ...declaring.flatMap(({ path }) => (path ? dirname(path) : []))];
  const paths = new Set([...new Set(folders)].flatMap((folder) => unlessUnreadable(() => scriptsIn(folder)) ?? []));
  let found: Analysis[] = [];
  for (const path of paths) {
    const script = unlessUnreadable(() => sources.include(path, ''));
    if (!script?.text.includes('include')) continue;
    if ([...known, ...found].some(({ scripts }) => scripts.has(script.identity))) continue;
    const analysis = await Analysis.of(sources.rootOf(script), sources);
    // A script that another includes may need what that one declares, so it is checked only as a part of it.
    found = [...found.filter(({ root }) => !analysis.scripts.has(root.identity)), analysis];
  }
  return found.filter(({ scripts }) => declaring.some(({ identity }) => scripts.has(identity)));
}

function unlessUnreadable<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (error instanceof Failure) return undefined;
    throw error;
  }
}
