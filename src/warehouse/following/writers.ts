// Who has a file open for writing. Only Linux tells, and only of the processes that this one may inspect. A search looks
// at every descriptor that they have, so all files share the latest.

import { constants, readdirSync, readFileSync, readlinkSync, realpathSync } from 'node:fs';
import { orNull } from '../../io/errors.ts';

/** A log's writer `appends`, and one that replaces a file's contents `overwrites`. */
export type Writer = 'appends' | 'overwrites';

/** `descriptors` has, for each open file, the links of its descriptors. */
let latest: { readonly at: number; readonly descriptors: ReadonlyMap<string, readonly string[]> } | null = null;

/** Only a writer that has had the file open since `since`, a time by `performance.now`, is sure to be found. */
export function writerOf(path: string, since: number): Writer | null {
  const real = orNull(() => realpathSync(path));
  if (process.platform !== 'linux' || real === null) return null;
  const now = performance.now();
  if (!latest || latest.at < since || latest.at > now) latest = { at: now, descriptors: openFiles() };
  const writers = (latest.descriptors.get(real) ?? []).map((it) => orNull(() => writerAt(it, real)));
  return writers.includes('overwrites') ? 'overwrites' : writers.includes('appends') ? 'appends' : null;
}

function openFiles(): Map<string, string[]> {
  const entriesOf = (folder: string) => orNull(() => readdirSync(folder)) ?? [];
  const descriptors = new Map<string, string[]>();
  for (const id of entriesOf('/proc').filter((it) => /^\d+$/.test(it))) {
    for (const link of entriesOf(`/proc/${id}/fd`).map((it) => `/proc/${id}/fd/${it}`)) {
      const file = orNull(() => readlinkSync(link));
      if (file !== null && !descriptors.get(file)?.push(link)) descriptors.set(file, [link]);
    }
  }
  return descriptors;
}

/** The descriptor may have been closed since the search, or used for another file. */
function writerAt(link: string, file: string): Writer | null {
  if (readlinkSync(link) !== file) return null;
  const info = readFileSync(link.replace('/fd/', '/fdinfo/'), 'latin1');
  const flags = Number.parseInt(/^flags:\s*(\d+)/m.exec(info)?.[1] ?? '0', 8);
  if ((flags & (constants.O_WRONLY | constants.O_RDWR)) === 0) return null;
  return flags & constants.O_APPEND ? 'appends' : 'overwrites';
}
