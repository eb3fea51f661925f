// A copy that is made while a writer is at work may have pieces of several commits, each with a sound checksum. So every
// commit is sealed with the sum of all the checksums in the file.
//
// Adding them up again reads the whole file, so that is spared a large one which is still as iql left it. A copy has
// another inode, and one that was written over its original has a later time of change, which no program can set.
// A writer that stays marks the seal, and its file counts as a copy once it has lost the `-wal`.
//
// The cache has a sum of its own, since anyone may delete from it. If only that one is wrong, the cache is not used.

import { existsSync, realpathSync, statSync } from 'node:fs';
import type { Value } from '../../core/values/value.ts';
import { torn } from './errors.ts';
import type { WarehouseFile } from './file.ts';

/**
 * `mark` and `home` are the inode of the file. By the time `writtenBy`, SQLite should have copied the commit into it.
 * A seal that lacks the last two is at home nowhere.
 */
type Saved = readonly [sum: number, mark: string | null, cacheSum: number, home: string, writtenBy: number];
type Sums = [sum: number, cacheSum: number];

export const EMPTY_SEAL: Saved = [0, null, 0, '', 0];

export const SEAL_LIMITS = {
  /** A file of up to this size is checked whenever it is opened, which takes about a millisecond. */
  smallBytes: 2 ** 20,
  /** Copying a commit into the file may take this long, and as long again as its transaction took. */
  writingMs: 1000,
};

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
  for (const seal of marked) seal.close();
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
  /** The file is large and has been found whole. A new seal spares the next process that check. */
  private wantsRenewal = false;
  private lockedAt = 0;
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
    // The time comes first, or a commit in between could seem too old for it.
    const { ino, ctimeMs, size } = statSync(file.path, { bigint: true });
    this.inode = String(ino);
    file.run('begin');
    const saved = this.saved();
    const [sum, mark, cacheSum, home, writtenBy] = saved ?? EMPTY_SEAL;
    const isLarge = size > SEAL_LIMITS.smallBytes;
    const isAsLeft = home === this.inode && ctimeMs <= writtenBy && (mark === null || this.hadLog);
    const found = saved && !(isLarge && isAsLeft) ? this.sumsOfFile() : null;
    file.end();
    if (!found) return;
    if (found[0] !== sum) throw torn();
    this.wantsRenewal = isLarge;
    this.isCopied = mark !== null && mark !== this.inode;
    this.hidesCache = found[1] !== cacheSum;
    if (this.hidesCache) file.exec('create temp view cache as select * from main.cache where false');
  }

  afterLocking(): void {
    this.added = [0, 0];
    this.lockedAt = performance.now();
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
    const writtenBy = Math.ceil(Date.now() + SEAL_LIMITS.writingMs + performance.now() - this.lockedAt);
    return [sum | 0, this.stays || isMarkedByOther ? inode : null, cacheSum | 0, inode, writtenBy];
  }

  afterCommit(): void {
    this.wantsRenewal = false;
    if (this.stays) marked.add(this);
    else marked.delete(this);
  }

  /** Takes this process's mark off, and renews the seal if that is wanted. */
  close(): void {
    const { file } = this;
    this.stays = false;
    try {
      if ((marked.has(this) || this.wantsRenewal) && file.tryLock()) file.commit(file.head());
    } catch {
      // The next process then merely checks the file.
    }
    this.wantsRenewal = false;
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
