// The SQLite table `pages`. A page has up to eight parts, and a row's id is the array's id times 2^26, plus 8 times the
// page's number, plus the part's. The last part is the eighth, or the first that does not have just 4,072 bytes. A page
// begins with a CRC-32 of the rest, seeded by a hash of its array and number.

import { realpathSync } from 'node:fs';
import { crc32 } from 'node:zlib';
import { mix } from '../../core/values/hash.ts';
import { EarlySync } from './early-sync.ts';
import { aboutFile, changedMeanwhile, damaged } from './errors.ts';
import type { WarehouseFile } from './file.ts';

/** A page's key is its array's id times this, plus its number times `MOST_PARTS`. The keys of its parts count on from it. */
const KEYS_PER_ARRAY = 2 ** 26;
/**
 * SQLite does not split a row that would fit in one of its own pages, so rows of a little over half such a page would
 * leave half the file empty. Four of this length fill one. A part of just this length is followed by another.
 */
const PART_BYTES = 4072;
/** The last part has all the rest. */
const MOST_PARTS = 8;

const keyOf = (array: number, page: number) => array * KEYS_PER_ARRAY + page * MOST_PARTS;
const isLastPart = (index: number, part: unknown) =>
  index === MOST_PARTS - 1 || !Buffer.isBuffer(part) || part.length !== PART_BYTES;

/** The pages of one checkpoint, as bytes. The first four of each are its checksum. */
export class PageFile {
  /** The commit whose pages memory stands on. */
  checkpoint = 0;
  /** The open transaction sees a later one. */
  isOutdated = false;
  /** The SQLite table that pages are read from. */
  table = 'pages';
  bytesWritten = 0;
  private readonly earlySync = new EarlySync(() => `${realpathSync(this.file.path)}-wal`);

  /** `onFailure` hears of a page that could not be read, which may have cut a change short. */
  constructor(
    private readonly file: WarehouseFile,
    private readonly onFailure: () => void,
  ) {}

  read(array: number, page: number): Buffer {
    return this.reading(() => {
      const parts: unknown[] = [];
      do parts.push(this.file.value(`select data from ${this.table} where id = ?`, keyOf(array, page) + parts.length));
      while (!isLastPart(parts.length - 1, parts.at(-1)));
      return checked(array, page, parts);
    });
  }

  /** Visits the pages below `extent`, in order. */
  readAll(array: number, extent: number, visit: (page: number, bytes: Buffer) => void): void {
    const sql = `select data from ${this.table} where id >= ? and id < ? order by id`;
    let page = 0;
    const parts: unknown[] = [];
    this.reading(() => {
      for (const [part] of this.file.stream(sql, keyOf(array, 0), keyOf(array, extent)))
        if (isLastPart(parts.push(part) - 1, part)) visit(page, checked(array, page++, parts.splice(0)));
      if (page < extent) throw damaged('a page is missing');
    });
  }

  /** `isNew` promises that the file does not have the page yet. */
  write(array: number, page: number, bytes: Buffer, isNew = false): void {
    bytes.writeUInt32LE(checksum(array, page, bytes), 0);
    const sql =
      'insert into pages values (?, ?) on conflict do update set data = excluded.data where data != excluded.data';
    const key = keyOf(array, page);
    const last = Math.min(Math.floor(bytes.length / PART_BYTES), MOST_PARTS - 1);
    const partAt = (i: number) => bytes.subarray(i * PART_BYTES, i < last ? (i + 1) * PART_BYTES : undefined);
    // Only the first part has a checksum for the seal.
    this.file.put('pages', { id: key }, partAt(0));
    for (let i = 1; i <= last; i++) this.file.run(sql, key + i, partAt(i));
    if (!isNew) this.file.run('delete from pages where id > ? and id < ?', key + last, key + MOST_PARTS);
    this.bytesWritten += bytes.length;
    this.earlySync.noteWritten(bytes.length);
  }

  removeAllBut(kept: ReadonlySet<number>): void {
    for (let array = 0; ; array++) {
      const next = this.file.value('select min(id) from pages where id >= ?', array * KEYS_PER_ARRAY);
      if (next === null) return;
      array = Math.max(array, Math.floor((next as number) / KEYS_PER_ARRAY));
      const first = array * KEYS_PER_ARRAY;
      if (!kept.has(array)) this.file.remove('pages', 'id >= ? and id < ?', first, first + KEYS_PER_ARRAY);
    }
  }

  /** Pages of two checkpoints must never meet in memory. */
  private reading<T>(read: () => T): T {
    const { file } = this;
    const isAlone = !file.inTransaction;
    try {
      if (isAlone) file.begin(false);
      if (isAlone ? file.head().reshaped !== this.checkpoint : this.isOutdated) throw changedMeanwhile();
      return read();
    } catch (error) {
      this.onFailure();
      throw aboutFile(file.name, error);
    } finally {
      if (isAlone) file.end();
    }
  }
}

/** It covers the page's place too, since a damaged tree may lead to the wrong one. */
function checksum(array: number, page: number, bytes: Buffer): number {
  return crc32(bytes.subarray(4), mix(mix(0, array), page) >>> 0);
}

function checked(array: number, page: number, parts: readonly unknown[]): Buffer {
  if (parts.includes(undefined)) throw damaged('a page is missing');
  if (parts.every(Buffer.isBuffer)) {
    const bytes = parts.length === 1 ? parts[0] : Buffer.concat(parts);
    if (bytes.length > 4 && bytes.readUInt32LE(0) === checksum(array, page, bytes)) return bytes;
  }
  throw damaged('a checksum does not match');
}
