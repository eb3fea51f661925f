// A copy that is made while a writer is at work may have pieces of several commits, each with a sound checksum. So every
// commit is sealed with the sum of all the checksums in the file.
//
// Adding them up again reads the whole file. That is done only if the seal is marked as that of a writer which stays,
// and the file is now another one, or has lost that writer's `-wal`.

import { existsSync, realpathSync, statSync } from 'node:fs';
import type { Value } from '../../core/values/value.ts';
import { isInWalMode } from '../../io/sqlite/locks.ts';
import { torn } from './errors.ts';
import type { WarehouseFile } from './file.ts';

/** The mark is the inode of the file. */
type Saved = readonly [sum: number, mark: string | null];

export const EMPTY_SEAL: Saved = [0, null];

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
  /** What the open transaction has added to the sum, or null if that is not known. */
  added: number | null = 0;
  private inode = '';
  /** Another process had the file open when this one opened it, or had been killed. */
  private hadLog = false;

  constructor(private readonly file: WarehouseFile) {}

  beforeConnecting(): void {
    this.hadLog = existsSync(this.file.path) && existsSync(`${realpathSync(this.file.path)}-wal`);
  }

  /** Refuses a file that has pieces of several commits. */
  check(): void {
    const [sum, mark] = this.saved() ?? EMPTY_SEAL;
    this.inode = String(statSync(this.file.path, { bigint: true }).ino);
    // What SQLite itself has copied is whole, and is not in WAL mode.
    if (mark === null || (mark === this.inode && this.hadLog) || !isInWalMode(this.file.path)) return;
    if (this.sumOfFile() !== sum) throw torn();
    this.isCopied = mark !== this.inode;
  }

  add(blob: Buffer): void {
    if (this.added !== null) this.added = (this.added + checksumIn(blob)) | 0;
  }

  /** Comes before these rows are replaced or removed. */
  subtract(table: SealedTable, where: string, values: readonly unknown[]): void {
    if (this.added !== null) this.added = (this.added - this.sumOfRows(table, where, values)) | 0;
  }

  /** The seal for the commit of the open transaction. */
  next(): Saved {
    const { added, inode } = this;
    const former = this.saved();
    const sum = former && added !== null ? (former[0] + added) | 0 : this.sumOfFile();
    const isMarkedByOther = this.hadLog && former?.[1] === inode && !marked.has(this);
    return [sum, this.stays || isMarkedByOther ? inode : null];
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

  private sumOfFile(): number {
    const tables = this.file.rows<[SealedTable]>("select name from sqlite_schema where type = 'table'");
    return tables.reduce((sum, [name]) => (name in SEALED ? (sum + this.sumOfRows(name, 'true', [])) | 0 : sum), 0);
  }

  private sumOfRows(table: SealedTable, where: string, values: readonly unknown[]): number {
    const { column, counted } = SEALED[table];
    const sql = `select substr(${column}, 1, 4) from ${table} where ${where} and ${counted}`;
    let sum = 0;
    for (const [start] of this.file.stream(sql, ...values)) sum = (sum + checksumIn(start)) | 0;
    return sum;
  }
}

function checksumIn(blob: unknown): number {
  return Buffer.isBuffer(blob) && blob.length >= 4 ? blob.readInt32LE(0) : 0;
}
