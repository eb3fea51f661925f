import { showValue } from '../../core/conversions/show.ts';
import { scalarText } from '../../core/conversions/text.ts';
import { rowType, type TableSchema } from '../../core/typed/schema.ts';
import { isCollection, showName } from '../../core/typed/type.ts';
import type { Value } from '../../core/values/value.ts';
import { cellKind } from '../../engine/codegen/cells.ts';
import { tuning } from '../../engine/state/build-threshold.ts';
import type { HashIndex } from '../../engine/state/hash-index.ts';
import type { State } from '../../engine/state/state.ts';
import { Table } from '../../engine/state/table.ts';
import { RowFailure } from '../../io/rejects.ts';

export type Row = readonly Value[];

/** A table's rows, with writes that refuse a repeated key. A failed write leaves undoing to the caller. */
export class StoredTable {
  readonly rows: Table;
  /** The rows that a log has changed since the last commit, each with its place there, for messages about references. */
  logged: { readonly row: number; readonly place: string }[] | null = null;
  private readonly indexes = new Map<string, HashIndex>();

  constructor(
    state: State,
    /** An evolution changes it. */
    public schema: TableSchema,
  ) {
    this.rows = new Table(
      state,
      schema.columns.map(({ type }) => cellKind(type)),
      schema.key,
      schema.columns.map(({ id }) => id),
    );
    const likelyLookups = [schema.key.slice(0, 1), ...schema.references.map(({ columns }) => columns)];
    if (schema.history) likelyLookups.push(versionColumns(schema));
    for (const columns of likelyLookups) this.rows.lasting.add(this.indexName(columns.toSorted((a, b) => a - b)));
  }

  /** To be called before this many rows are written at once. */
  beforeBatch(count: number): void {
    const { state } = this.rows;
    if (count < tuning.leastBatch) return;
    state.beforeBatch(this.rows, count);
    state.isInBatch = true;
  }

  /** Gives the row's number. */
  insert(row: Row): number {
    const number = this.rows.insert(row);
    if (number === 0) throw this.repeatedKey(row);
    return number;
  }

  notePlace(row: number, place: string): void {
    this.logged ??= [];
    this.logged.push({ row, place });
  }

  /** The prefix of a message about the row, such as `bank.jsonl:12: `. It is empty unless a log changed the row. */
  placeOf(row: number): string {
    const change = this.logged?.findLast((it) => it.row === row);
    return change ? `${change.place}: ` : '';
  }

  /**
   * A function that upserts, and fails if it is given one key twice. It gives the row, which `written` collects.
   *
   * Rows that are read again mostly come unchanged and in order. So after one such, it first tries the next stored row,
   * whose values lie close by, where looking up each text would take a page of the dictionary.
   */
  upserter(written: Pick<RowSet, 'add'> = new RowSet()): (row: Row) => number {
    const { rows, schema } = this;
    let next = 0;
    return (values) => {
      const { mark } = rows;
      const isNext = next !== 0 && rows.holds(next, values);
      const held = isNext ? next : (rows.primary as HashIndex).findValues(values, schema.key);
      const row = held || rows.insert(values);
      if (!written.add(row)) throw this.repeatedKey(values);
      if (held !== 0 && !isNext) rows.update(held, values);
      next = rows.mark === mark ? row + 1 : 0;
      return row;
    };
  }

  /** Removes the row with this key; in a table without one, a row with these values. False if there is none. */
  removeByKey(key: Row): boolean {
    this.rows.fetcher?.beforeDelete(key);
    const row = (this.rows.primary ?? this.indexOn(this.schema.columns.map((_, i) => i))).findValues(key);
    if (row !== 0) this.rows.remove(row);
    return row !== 0;
  }

  /** An index that stays once it has been asked for. `columns` are ascending. */
  indexOn(columns: readonly number[]): HashIndex {
    const name = this.indexName(columns);
    if (!this.indexes.has(name)) this.indexes.set(name, this.rows.useIndexOn(columns));
    return this.indexes.get(name) as HashIndex;
  }

  /** Frees columns that an alteration has removed, and the indexes on them. */
  discard(ids: readonly number[]): void {
    for (const id of ids) this.rows.discard(id);
    for (const [name, index] of this.indexes) if (!this.rows.indexes.includes(index)) this.indexes.delete(name);
  }

  /** Shows some columns of a row as a record. */
  show(columns: readonly number[], row: Row): string {
    const type = rowType({ columns: columns.map((i) => this.schema.columns[i]) });
    return showValue(
      columns.map((i) => row[i]),
      type,
    );
  }

  private indexName(columns: readonly number[]): string {
    return columns.map((i) => this.rows.ids[i]).join();
  }

  repeatedKey(read: Row): RowFailure {
    const { name, key, columns, source } = this.schema;
    // A reader may give a text as bytes.
    const row = read.map((value, i) => (value !== null && columns[i].type.kind === 'string' ? String(value) : value));
    const hint = source ? 'a key must name one row: add a column to the key, or declare no key' : undefined;
    const shown = this.show(key, row);
    const reason = `${showName(name)} would have two rows with the key ${shown}`;
    const only = key.length === 1 ? columns[key[0]] : null;
    const isPlain = only && only.type.kind !== 'struct' && !isCollection(only.type);
    const text = isPlain ? scalarText(row[key[0]], only.type) : shown;
    return new RowFailure('repeated-key', { column: only?.name ?? null, text, reason }, hint);
  }
}

/** The columns by which a history finds an open row: all but `since`. */
export function versionColumns({ columns }: TableSchema): number[] {
  return [...columns.keys()].toSpliced(-2, 1);
}

/** A set of row numbers. */
export class RowSet {
  private readonly words = new Map<number, number>();

  /** False if the row was there already. */
  add(row: number): boolean {
    const word = this.words.get(row >> 4) ?? 0;
    this.words.set(row >> 4, word | (1 << (row & 15)));
    return (word & (1 << (row & 15))) === 0;
  }

  has(row: number): boolean {
    return ((this.words.get(row >> 4) ?? 0) & (1 << (row & 15))) !== 0;
  }
}
