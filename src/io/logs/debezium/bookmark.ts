// Noticing that bytes which have been read are no longer the same.
//
// A poll compares all of a file that has changed, with one exception, since that would be too slow for each new line.
// Of a file that has grown, a watch and a poll that soon follows another compare 64 KiB at each end and a further 1 MiB,
// plus 64 MiB for each second between the two versions of the file, up to 256 MiB. If that is not all, the next polls go
// on from there, round and round, until the file rests.

import type { Cursor, LogFile, Stamp } from './file.ts';

const EDGE_BYTES = 64 * 1024;
/** What a poll of a grown file compares besides its edges: a few percent of the time since the last, within these bounds. */
const SWEPT_BYTES = { least: 2 ** 20, most: 2 ** 28, perMillisecond: 2 ** 16 };
const LEAST_REST_MILLISECONDS = 1000;

/** When all of a grown file is compared: `always`, `after a pause` in proportion to its size, or only if that is `cheap`. */
export type Thoroughness = 'always' | 'after a pause' | 'cheap';

/** A place, with what it takes to notice that the bytes before it have changed. */
export interface Bookmark extends Cursor {
  /** Checksums: of all those bytes, and of the first and last of them. */
  readonly whole: number;
  readonly edges: number;
  readonly stamp: Stamp;
  /** Set for as long as the file has changed since all those bytes were compared. */
  readonly sweep?: Sweep;
}

/** A check spread over several polls. The bytes before `at` gave `sum`, and those before `end` must give `whole`. */
interface Sweep {
  readonly at: number;
  readonly sum: number;
  readonly end: number;
  readonly whole: number;
}

/** `former` is an earlier bookmark that still holds, whose checksum is continued. */
export function bookmarkAt(file: LogFile, { offset, line }: Cursor, former: Bookmark | null): Bookmark {
  const whole = file.checksum(former?.offset ?? 0, offset, former?.whole ?? 0);
  return { offset, line, whole, edges: edgesOf(file, offset), stamp: file.stamp, sweep: former?.sweep };
}

/** How long the file must rest before a watch compares all of it. Null if it has been compared since it changed. */
export function restBeforeComparing({ offset, sweep }: Bookmark): number | null {
  return sweep ? Math.ceil(Math.max(LEAST_REST_MILLISECONDS, offset / SWEPT_BYTES.perMillisecond)) : null;
}

/** How the bytes before the bookmark have changed, if at all. */
export function compared(
  file: LogFile,
  bookmark: Bookmark,
  thoroughness: Thoroughness,
): { damage?: 'cut' | 'rewritten'; sweep?: Sweep } {
  const { offset, whole, edges, stamp } = bookmark;
  const { inode, size, modified, changed } = file.stamp;
  if (size < offset) return { damage: 'cut' };
  const isUntouched =
    inode === stamp.inode &&
    size === stamp.size &&
    modified === stamp.modified &&
    changed === (stamp.changed ?? changed);
  const hasGrown = inode === stamp.inode && size > stamp.size;
  const { least, most, perMillisecond } = SWEPT_BYTES;
  const budget = Math.min(most, least + Math.ceil(Math.abs(modified - stamp.modified)) * perMillisecond);
  const hasPaused =
    thoroughness === 'after a pause' && Math.abs(Date.now() - stamp.modified) * perMillisecond >= offset;
  const isDue = thoroughness === 'always' || (hasPaused && (!isUntouched || !!bookmark.sweep));
  if (isDue || (!isUntouched && (!hasGrown || offset <= budget)))
    return file.checksum(0, offset, 0) === whole ? {} : { damage: 'rewritten' };
  if (edgesOf(file, offset) !== edges) return { damage: 'rewritten' };
  if (isUntouched) return { sweep: bookmark.sweep };
  const round = { at: 0, sum: 0, end: offset, whole };
  const sweep = bookmark.sweep ?? round;
  const at = Math.min(sweep.end, sweep.at + budget);
  const sum = file.checksum(sweep.at, at, sweep.sum);
  if (at < sweep.end) return { sweep: { ...sweep, at, sum } };
  // An edit may have come behind the sweep, so another round begins.
  if (sum === sweep.whole) return { sweep: round };
  // The bytes may have been put back since they were summed.
  return file.checksum(0, offset, 0) === whole ? {} : { damage: 'rewritten' };
}

function edgesOf(file: LogFile, offset: number): number {
  const head = Math.min(offset, EDGE_BYTES);
  return file.checksum(Math.max(head, offset - EDGE_BYTES), offset, file.checksum(0, head, 0));
}
