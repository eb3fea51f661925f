// A stamp is a text that changes whenever some files do, and costs no reading of them.
import { type BigIntStats, realpathSync, statSync } from 'node:fs';
import { committedFrames } from '../../io/sqlite/locks.ts';

/** How long files must stay as they are before they are read. */
export const QUIET_MILLISECONDS = 150;

export function stampOf(paths: readonly string[]): string {
  return paths.map(stampOfFile).join('\0');
}

function stampOfFile(path: string): string {
  try {
    return stampOfStats(path, statSync(path, { bigint: true }));
  } catch (error) {
    return `${path}\0${(error as NodeJS.ErrnoException).code}`;
  }
}

export function stampOfStats(path: string, stats: BigIntStats | null): string {
  return [path, stats?.ino, stats?.size, stats?.mtimeNs, stats?.ctimeNs].join('\0');
}

/** The stamp of a SQLite file's write-ahead log. It ignores an empty log and the ctime, which mere readers alter. */
export function stampOfLog(database: string): string {
  try {
    const real = realpathSync(database);
    const { size, mtimeNs } = statSync(`${real}-wal`, { bigint: true });
    return size > 0 ? `${size} ${mtimeNs} ${committedFrames(real)}` : '';
  } catch {
    return '';
  }
}

/** Tells when files have changed since they were read, and then stopped changing. */
export class Debounce {
  private seen: string | null = null;
  private seenSince = 0;

  /** `taken` is their stamp before they were last read. */
  constructor(public taken: string | null) {}

  isReady(stamp: string): boolean {
    const now = performance.now();
    if (stamp !== this.seen) [this.seen, this.seenSince] = [stamp, now];
    return stamp !== this.taken && now - this.seenSince >= QUIET_MILLISECONDS;
  }
}
