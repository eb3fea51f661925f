import type { TableSchema } from '../../core/typed/schema.ts';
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

/** For a reading that gives every row. `former` is the table before an alteration whose new columns are still to be filled. */
export function mergeInto(table: StoredTable, former?: TableSchema): TableMerge {
  const had = former && new Set(former.columns.map(({ id }) => id));
  const unfilled = table.schema.columns.flatMap(({ id }, i) => (had?.has(id) === false ? [i] : []));
  const merge = new TableMerge(table, undefined, unfilled);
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
    /** The positions of new columns. No view reads them yet and an undo discards them, so filling them changes no row. */
    private readonly unfilled: readonly number[] = [],
  ) {
    const { rows } = table;
    this.isFirstLoad = rows.size === 0;
    this.staying = new RowSet(rows.end);
    this.unpaired = rows.primary ? null : new Unpaired(table, unfilled);
    let add: (row: Row) => number;
    if (this.isFirstLoad) add = (row) => table.insert(row);
    else if (this.unpaired) add = (row) => this.pair(row);
    else {
      const upsert = table.upserter({ add: (row) => this.staying.add(row) });
      add = unfilled.length === 0 ? upsert : (row) => upsert(this.fillByKey(row));
    }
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
    const held = this.unpaired?.take(values);
    if (held) this.fill(held, values);
    const row = held || this.table.insert(values);
    this.staying.add(row);
    return row;
  }

  /** A row that repeats a key is about to be refused, and must leave the first as it is. */
  private fillByKey(values: Row): Row {
    const { rows, schema } = this.table;
    const held = rows.primary?.findValues(values, schema.key);
    if (held && !this.staying.has(held)) this.fill(held, values);
    return values;
  }

  private fill(row: number, values: Row): void {
    const { columns } = this.table.rows;
    for (const i of this.unfilled) columns[i].set(row, values[i]);
  }
}

/** Rows by their values in all but the `ignored` columns. Equal ones are taken in the order in which they came. */
class Unpaired {
  /** For each row, the next of those with its hash. Each list is a ring, and `lasts` has its last row. */
  private readonly next: Int32Array;
  private readonly hashes: Int32Array;
  private readonly lasts: Int32Array;
  private readonly shift: number;
  private size = 0;

  constructor(
    private readonly table: StoredTable,
    private readonly ignored: readonly number[],
  ) {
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
    const hash = hashValue(this.compared(this.table.rows.values(row)));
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
    const values = this.compared(withStrings(read));
    const hash = hashValue(values);
    const last = lasts[hash >>> this.shift];
    if (last === 0) return 0;
    for (let before = last; ; before = next[before]) {
      const row = next[before];
      if (this.hashes[row] === hash && same(this.compared(this.table.rows.values(row)), values)) {
        next[before] = next[row];
        this.size--;
        if (row === last) lasts[hash >>> this.shift] = row === before ? 0 : before;
        return row;
      }
      if (row === last) return 0;
    }
  }

  private compared(values: Row): Row {
    const { ignored } = this;
    if (ignored.length === 0) return values;
    const blanked = values.slice();
    for (const i of ignored) blanked[i] = null;
    return blanked;
  }
}
