// For how long a file's stamp shows that the file is unchanged.
//
// A write through a memory map moves the file's times only if it is the first to its page since that was written to
// disk, which Linux does within a minute. So a file that changed less than a minute ago may change again under the same
// stamp. It is not trusted at all while a process is seen to have it mapped. Since other users' maps cannot be seen, it
// is otherwise trusted until that minute is over, and then compared once more.

import { readdirSync, readFileSync, statfsSync } from 'node:fs';
import { orNull } from './errors.ts';
import type { DataFile } from './files.ts';

const WRITE_BACK_MILLISECONDS = 60_000;
/** By `statfs`: tmpfs and ramfs write no page to disk, and FAT and exFAT keep no time of change. */
const UNSURE_FILE_SYSTEMS = [0x01021994, 0x858458f6, 0x4d44, 0x2011bab0];
/** A line of `/proc/PID/maps` for a shared map that may be written, up to the file's inode. */
const WRITABLE_MAP = / .w.s \S+ \S+ (\d+) /g;

/** Judges files as of one moment, which must come before they are read. */
export class Trust {
  private readonly now = Date.now();
  private readonly isUnsure = new Map<string, boolean>();
  private mapped: ReadonlySet<string> | undefined;

  /** A time by `Date.now`: 0 if the stamp shows nothing, and Infinity if every later write will change it. */
  until({ path, stamp, format }: DataFile): number {
    // SQLite writes with system calls, also where it reads through a map.
    if (format === 'sqlite') return Infinity;
    const [device, inode, , changed] = stamp.split(' ');
    if (!this.isUnsure.has(device))
      this.isUnsure.set(device, UNSURE_FILE_SYSTEMS.includes(orNull(() => statfsSync(path).type) ?? 0));
    const since = this.isUnsure.get(device) ? this.now : Math.min(this.now, Math.ceil(Number(changed) / 1e6));
    if (since + WRITE_BACK_MILLISECONDS <= this.now) return Infinity;
    this.mapped ??= mappedInodes();
    return this.mapped.has(inode) ? 0 : since + WRITE_BACK_MILLISECONDS;
  }
}

/** Devices are left out, since an overlay has another in a map than in `stat`. A false match costs only a reading. */
function mappedInodes(): Set<string> {
  const inodes = new Set<string>();
  for (const id of (process.platform === 'linux' && orNull(() => readdirSync('/proc'))) || []) {
    const maps = /^\d+$/.test(id) ? orNull(() => readFileSync(`/proc/${id}/maps`, 'latin1')) : null;
    for (const [, inode] of maps?.matchAll(WRITABLE_MAP) ?? []) inodes.add(inode);
  }
  return inodes;
}

/** The stamp as it is stored, with the end of its trust. */
export function trusted(stamp: string, until: number): string {
  return until === 0 ? '' : until === Infinity ? stamp : `${stamp}@${until}`;
}

/** Whether a stored stamp shows that the file is as it was. */
export function isUnchanged({ stamp }: DataFile, stored: string | undefined): boolean {
  if (stored === stamp) return true;
  return !!stored?.startsWith(`${stamp}@`) && Date.now() < Number(stored.slice(stamp.length + 1));
}
