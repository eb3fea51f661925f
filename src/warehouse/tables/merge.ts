import { hashValue } from '../../core/values/hash.ts';
import { tick } from '../../core/values/limits.ts';
import { same } from '../../core/values/value.ts';
import { tuning } from '../../engine/state/build-threshold.ts';
import { ByteDictionary } from '../../engine/state/byte-dictionary.ts';
import { type TextPool, withStrings } from '../../engine/state/utf8-text.ts';
import { addToRuns, type PieceMerge, type Runs, rowsIn } from '../../io/runs.ts';
import { RowSet } from './row-set.ts';
import type { Row, StoredTable } from './stored-table.ts';

/** A reading's length is not known ahead. One that has added a whole batch is taken to have this many more. */
const BATCHES_EXPECTED = 4;

/** Takes the rows of one reading of a source, and changes the table by the difference alone. */
export interface Merge {
  /** The table has no rows yet. */
  readonly isFirstLoad?: boolean;
  /** A row whose key an earlier one has gets a `RowFailure`, and changes nothing. */
  add(row: Row): void;
  finish(): void;
}

/** For a reading that gives every row. */
export function mergeInto(table: StoredTable): TableMerge {
  const merge = new TableMerge(table);
  const runs: number[] = [];
  for (const row of table.rows.rows()) addToRuns(runs, row);
  merge.release(Int32Array.from(runs));
  return merge;
}

/** It touches only the stored rows that are released or added. */
export class TableMerge implements Merge, PieceMerge {
  readonly isFirstLoad: boolean;
  readonly add: (row: Row) => number;
  private readonly staying: RowSet;
  private readonly released: Runs[] = [];
  private readonly unpaired: Unpaired | null;

  constructor(
    private readonly table: StoredTable,
    private readonly onRelease?: (rows: Runs) => void,
  ) {
    const { rows } = table;
    this.isFirstLoad = rows.size === 0;
    this.staying = new RowSet(rows.end);
    this.unpaired = rows.primary ? null : new Unpaired(table);
    let add: (row: Row) => number;
    if (this.isFirstLoad) add = (row) => table.insert(row);
    else if (this.unpaired) add = (row) => this.pair(row);
    else add = table.upserter({ add: (row) => this.staying.add(row) });
    let large = rows.size + tuning.leastBatch;
    this.add = (row) => {
      if (rows.size === large) {
        large = -1;
        table.beforeBatch(BATCHES_EXPECTED * tuning.leastBatch);
      }
      return add(row);
    };
  }

  expect(texts: TextPool): void {
    const { dictionary } = this.table.rows.state;
    if (dictionary instanceof ByteDictionary) dictionary.fetch(texts);
  }

  keep(runs: Runs): boolean {
    const { staying } = this;
    for (let i = 0; i < runs.length; i += 2) if (staying.hasAnyOf(runs[i], runs[i + 1])) return false;
    for (let i = 0; i < runs.length; i += 2) staying.addAll(runs[i], runs[i + 1]);
    return true;
  }

  release(runs: Runs): void {
    this.onRelease?.(runs);
    this.released.push(runs);
    if (this.unpaired) for (const row of rowsIn(runs)) this.unpaired.add(row);
  }

  finish(): void {
    for (const runs of this.released)
      for (const row of rowsIn(runs)) if (!this.staying.has(row)) this.table.rows.remove(row);
  }

  /** Without a key, each row that is read is paired with an equal one that was released. */
  private pair(values: Row): number {
    const row = this.unpaired?.take(values) || this.table.insert(values);
    this.staying.add(row);
    return row;
  }
}

/** Rows by their values. Equal ones are taken in the order in which they came. */
class Unpaired {
  /** For each row, the next of those with its hash. Each list is a ring, and `lasts` has its last row. */
  private readonly next: Int32Array;
  private readonly hashes: Int32Array;
  private readonly lasts: Int32Array;
  private readonly shift: number;
  private size = 0;

  constructor(private readonly table: StoredTable) {
    const { end } = table.rows;
    // Only the pages that are touched take memory.
    this.shift = Math.clz32(end);
    this.next = new Int32Array(end);
    this.hashes = new Int32Array(end);
    this.lasts = new Int32Array(2 ** (32 - this.shift));
  }

  add(row: number): void {
    const { next, lasts } = this;
    tick();
    const hash = hashValue(this.table.rows.values(row));
    const last = lasts[hash >>> this.shift];
    this.hashes[row] = hash;
    next[row] = last === 0 ? row : next[last];
    if (last !== 0) next[last] = row;
    lasts[hash >>> this.shift] = row;
    this.size++;
  }

  /** Removes a row with these values and gives it, or 0. */
  take(read: Row): number {
    const { next, lasts } = this;
    if (this.size === 0) return 0;
    const values = withStrings(read);
    const hash = hashValue(values);
    const last = lasts[hash >>> this.shift];
    if (last === 0) return 0;
    for (let before = last; ; before = next[before]) {
      const row = next[before];
      if (this.hashes[row] === hash && same(this.table.rows.values(row), values)) {
        next[before] = next[row];
        this.size--;
        if (row === last) lasts[hash >>> this.shift] = row === before ? 0 : before;
        return row;
      }
      if (row === last) return 0;
    }
  }
}
