// A copy that is made while a writer is at work may have pieces of several commits, each with a sound checksum. So every
// commit is sealed with the sum of all the checksums in the file.
//
// Adding them up again reads the whole file. That is done only if the seal is marked as that of a writer which stays,
// and the file is now another one, or has lost that writer's `-wal`.
//
// The cache has a sum of its own, since anyone may delete from it. If only that one is wrong, the cache is not used.

import { existsSync, realpathSync, statSync } from 'node:fs';
import type { Value } from '../../core/values/value.ts';
import { isInWalMode } from '../../io/sqlite/locks.ts';
import { torn } from './errors.ts';
import type { WarehouseFile } from './file.ts';

/** The mark is the inode of the file. */
type Saved = readonly [sum: number, mark: string | null, cacheSum: number];
type Sums = [sum: number, cacheSum: number];

export const EMPTY_SEAL: Saved = [0, null, 0];

/** For each SQLite table, its blobs' column, and which of its rows begin with a checksum that counts. */
export const SEALED = {
  head: { column: 'data', counted: "part != 'commits'" },
  tables: { column: 'about', counted: 'true' },
  pages: { column: 'data', counted: 'id % 8 = 0' },
  log: { column: 'data', counted: 'true' },
  cache: { column: 'data', counted: 'true' },
  pieces: { column: 'data', counted: 'true' },
};

export type SealedTable = keyof typeof SEALED;

/** The seals that this process has marked. A program may end without closing its warehouses. */
const marked = new Set<Seal>();

process.once('exit', () => {
  for (const seal of marked) seal.unmark();
});

export class Seal {
  /** More commits may follow from this process. */
  stays = false;
  /** The file is a whole copy of one that was marked. */
  isCopied = false;
  /** What the open transaction has added to the sums, or null if that is not known. */
  added: Sums | null = null;
  /** An empty view hides the cache from this connection, until it may delete it. */
  private hidesCache = false;
  /** The file was made by SQLite, and still has its original's mark. */
  private hasOriginalsMark = false;
  private inode = '';
  /** Another process had the file open when this one opened it, or had been killed. */
  private hadLog = false;

  constructor(private readonly file: WarehouseFile) {}

  beforeConnecting(): void {
    this.hadLog = existsSync(this.file.path) && existsSync(`${realpathSync(this.file.path)}-wal`);
  }

  /** Refuses a file that has pieces of several commits. */
  check(): void {
    const { file } = this;
    file.run('begin');
    const [sum, mark, cacheSum] = this.saved() ?? EMPTY_SEAL;
    this.inode = String(statSync(file.path, { bigint: true }).ino);
    const isDoubted = mark !== null && !(mark === this.inode && this.hadLog);
    // What SQLite itself has copied is whole, and is not in WAL mode.
    this.hasOriginalsMark = isDoubted && !isInWalMode(file.path);
    const found = isDoubted && !this.hasOriginalsMark ? this.sumsOfFile() : null;
    file.end();
    if (!found) return;
    if (found[0] !== sum) throw torn();
    this.isCopied = mark !== this.inode;
    this.hidesCache = found[1] !== cacheSum;
    if (this.hidesCache) file.exec('create temp view cache as select * from main.cache where false');
  }

  afterLocking(): void {
    this.added = [0, 0];
    if (this.hasOriginalsMark) marked.add(this);
    this.hasOriginalsMark = false;
    // A transaction that is undone brings the view back.
    this.hidesCache &&= this.file.rows('select 1 from sqlite_temp_schema').length > 0;
    if (this.hidesCache) this.file.exec('drop view temp.cache; delete from cache');
  }

  add(table: SealedTable, blob: Buffer): void {
    if (this.added) addTo(this.added, table, checksumIn(blob));
  }

  /** Comes before these rows are replaced or removed. */
  subtract(table: SealedTable, where: string, values: readonly unknown[]): void {
    if (this.added) addTo(this.added, table, -this.sumOfRows(table, where, values));
  }

  /** The seal for the commit of the open transaction. */
  next(): Saved {
    const { added, inode } = this;
    const former = this.saved();
    const [sum, cacheSum] = former && added ? [former[0] + added[0], former[2] + added[1]] : this.sumsOfFile();
    const isMarkedByOther = this.hadLog && former?.[1] === inode && !marked.has(this);
    return [sum | 0, this.stays || isMarkedByOther ? inode : null, cacheSum | 0];
  }

  afterCommit(): void {
    if (this.stays) marked.add(this);
    else marked.delete(this);
  }

  unmark(): void {
    const { file } = this;
    this.stays = false;
    try {
      if (marked.has(this) && file.tryLock()) file.commit(file.head());
    } catch {
      // The next process then merely checks the file.
    }
    marked.delete(this);
  }

  private saved(): Saved | undefined {
    return (this.file.part('commits') as Value[])[4] as Saved | undefined;
  }

  private sumsOfFile(): Sums {
    const sums: Sums = [0, 0];
    for (const [name] of this.file.rows<[SealedTable]>("select name from sqlite_schema where type = 'table'"))
      if (name in SEALED) addTo(sums, name, this.sumOfRows(name, 'true', []));
    return sums;
  }

  private sumOfRows(table: SealedTable, where: string, values: readonly unknown[]): number {
    const { column, counted } = SEALED[table];
    const sql = `select substr(${column}, 1, 4) from ${table} where ${where} and ${counted}`;
    let sum = 0;
    for (const [start] of this.file.stream(sql, ...values)) sum = (sum + checksumIn(start)) | 0;
    return sum;
  }
}

function addTo(sums: Sums, table: SealedTable, amount: number): void {
  const at = table === 'cache' ? 1 : 0;
  sums[at] = (sums[at] + amount) | 0;
}

function checksumIn(blob: unknown): number {
  return Buffer.isBuffer(blob) && blob.length >= 4 ? blob.readInt32LE(0) : 0;
}
