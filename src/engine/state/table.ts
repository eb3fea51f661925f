import type { Value } from '../../core/values/value.ts';
import { tuning } from './build-threshold.ts';
import { type CellKind, Column, NULL_CELL } from './column.ts';
import type { Image } from './image.ts';
import { type Numbers, resized } from './numbers.ts';
import { columnBit, EVERYTHING, Relation } from './relation.ts';
import type { State } from './state.ts';

export const INSERTED = 0;
export const REMOVED = -1;
const JOURNAL_AT_REST = 8192;
const SPARES_AT_REST = 1024;
const SLACK_AT_REST = 65_536;

/** Writes values to the `columns` of a row that holds nothing. `like` is a row that may have many of them. */
export type RowStore = (row: number, values: readonly Value[], like?: number) => void;

/** Reads what a step of a write is about to, so that the cache misses overlap. `values` begin with the key in `beforeDelete`. */
export interface Fetcher {
  beforeUpsert(values: readonly Value[]): void;
  beforeDelete(values: readonly Value[]): void;
  beforeInsert(row: number): void;
  beforeUpdate(row: number, values: readonly Value[]): void;
  beforeRemove(row: number): void;
}

export interface Layout {
  /** The ids of the columns that rows are written to and read from, in order. */
  readonly ids: readonly number[];
  /** The key's positions in `ids`. */
  readonly key: readonly number[];
  /** Columns removed since the last commit. They are kept for an undo, and new rows get `blank` in them. */
  readonly retired: readonly { readonly id: number; readonly blank: Value }[];
}

/**
 * Stored rows, each of weight 1, with a journal of what has changed since the last commit.
 *
 * A journal entry is a row and `INSERTED`, `REMOVED`, or the spare row that holds its former cells. To update row 7,
 * the new values are written to a spare row, say 90, the cells that differ are swapped, and `7, 90` is journalled. An
 * undo swaps them back, and a commit frees row 90. Removed rows too are freed only by a commit, so undoing needs no
 * copies. To the listeners an undo is a change like any other, since what they hold depends on the contents alone.
 */
export class Table extends Relation {
  journal = new Int32Array(16);
  /** The journal's length. `undo` can return to any value that it has had since the last commit. */
  mark = 0;
  /** `end` before this run's first write. A stored warehouse may have rows up to there. */
  formerEnd = 1;
  /** The store that fits any columns. `store` may be one that is made for the present ones. */
  usualStore: RowStore = (row, values, like) => {
    const { columns } = this;
    for (let i = 0; i < columns.length; i++) columns[i].fill(row, values[i], like);
  };
  store = this.usualStore;
  /** Sets `fetcher`. It is asked again after every few thousand changes. */
  lookahead: { review(): void } | null = null;
  fetcher: Fetcher | null = null;
  /** Spare rows are kept apart from other free ones, so that they stay close together, and in the cache. */
  private spares: number[] = [];
  private sparesMade = 0;
  private retired: Layout['retired'] = [];
  /** The arrays that `fetch` reads while `watched` is `mask`. */
  private toFetch: { mask: number; arrays: readonly Numbers[] } = { mask: -1, arrays: [] };

  constructor(
    state: State,
    kinds: readonly CellKind[],
    private key: readonly number[],
    ids?: readonly number[],
  ) {
    super(state, kinds, key.length > 0 ? key : null, ids);
  }

  get writes(): number {
    return this.mark / 2;
  }

  get layout(): Layout {
    return { ids: this.ids, key: this.key, retired: this.retired };
  }

  /** Every column must exist, and the key must stay on the same ones. Listeners are not told. */
  set layout({ ids, key, retired }: Layout) {
    [this.ids, this.key, this.retired] = [ids, key, retired];
    this.setColumns(ids.map((id) => this.byId[id]));
    this.store = this.usualStore;
    this.listFetched();
    this.version++;
  }

  /** Adds a column that is null in every row. It takes no part in rows until a `layout` names it. */
  addColumn(id: number, kind: CellKind): void {
    const column = new Column(kind, this.state.dictionary);
    this.byId[id] = column;
    if (kind !== 'coded') column.widen();
    this.attach(column);
    if (kind !== 'coded') column.data.fill(NULL_CELL);
  }

  /** Whether the row is in use and has just these values. */
  holds(row: number, values: readonly Value[]): boolean {
    const { columns } = this;
    if (row >= this.end || this.weights.at(row) === 0) return false;
    for (let i = 0; i < columns.length; i++) if (!columns[i].holds(row, values[i])) return false;
    return true;
  }

  /** Gives the new row; or 0, changing nothing, if the key is taken. */
  insert(values: readonly Value[]): number {
    const row = this.open();
    this.store(row, values);
    if (this.admit(row)) return row;
    this.free(row);
    return 0;
  }

  /** A row of weight 0 that holds nothing. The caller writes its `columns`, and then admits it or frees it. */
  open(): number {
    this.state.beforeChange(this);
    return this.blanked(this.allocate());
  }

  /** Makes an open row part of the contents. It gives false, changing nothing, if the key is taken. */
  admit(row: number): boolean {
    this.state.damaged = true;
    if (this.primary?.add(row)) {
      this.state.damaged = false;
      return false;
    }
    this.record(row, INSERTED);
    this.enter(row);
    return true;
  }

  /** As `admit`, for the open rows from `from` up to `to`, which the caller has given their weights and put into every index. */
  admitIndexed(from: number, to: number): void {
    for (let row = from; row < to; row++) this.record(row, INSERTED);
    for (let row = from; row < to; row++) {
      this.beginChange();
      this.size++;
      this.notify(row, 1, EVERYTHING);
    }
    this.state.damaged = false;
  }

  upsert(values: readonly Value[]): number {
    this.fetcher?.beforeUpsert(values);
    const existing = this.primary?.findValues(values, this.key);
    if (!existing) return this.insert(values);
    this.update(existing, values);
    return existing;
  }

  /** `values` must have the row's key. */
  update(row: number, values: readonly Value[]): void {
    this.fetcher?.beforeUpdate(row, values);
    this.state.beforeChange(this);
    const spare = this.blanked(this.allocateSpare());
    this.store(spare, values, row);
    const changed = this.differences(row, spare);
    if (changed === 0) this.freeSpare(spare);
    else {
      this.retract(row, spare, changed);
      this.record(row, spare);
      this.announce(row, changed);
    }
  }

  remove(row: number): void {
    this.state.beforeChange(this);
    if (this.fetcher) this.fetcher.beforeRemove(row);
    else this.fetch(row);
    this.state.damaged = true;
    this.record(row, REMOVED);
    this.leave(row);
  }

  /**
   * Visits the rows written since the last commit that are still there, and the removed ones, whose cells still are. After
   * an update, `former` is the spare row that has the cells from before it, and otherwise 0.
   */
  forEachChange(written: (row: number, former: number) => void, removed: (row: number) => void): void {
    for (let at = 0; at < this.mark; at += 2) {
      const row = this.journal[at];
      const other = this.journal[at + 1];
      if (other === REMOVED) removed(row);
      else if (this.weights.at(row) !== 0) written(row, other);
    }
  }

  commit(): void {
    const { journal } = this;
    for (let at = 0; at < this.mark; at += 2) {
      const other = journal[at + 1];
      if (other === REMOVED) this.free(journal[at]);
      else if (other !== INSERTED) this.freeSpare(other);
    }
    this.mark = 0;
    if (journal.length > JOURNAL_AT_REST) this.journal = new Int32Array(JOURNAL_AT_REST);
  }

  undo(mark: number): void {
    while (this.mark > mark) {
      this.state.beforeChange(this);
      const row = this.journal[this.mark - 2];
      const other = this.journal[this.mark - 1];
      if (other === INSERTED) {
        this.leave(row);
        this.mark -= 2;
        this.free(row);
      } else if (other === REMOVED) {
        this.primary?.add(row);
        this.mark -= 2;
        this.enter(row);
      } else {
        const changed = this.differences(row, other);
        this.retract(row, other, changed);
        this.mark -= 2;
        this.freeSpare(other);
        this.announce(row, changed);
      }
    }
  }

  /** After a whole run has been undone: gives back the room that it took, if that is most of the table's. */
  trim(): void {
    if (this.capacity > 2 * this.formerEnd + SLACK_AT_REST) this.shorten(this.formerEnd);
    this.commit();
  }

  /** Undoes without trusting the indexes, which it builds anew, and without telling any listener. */
  repair(mark: number): void {
    for (; this.mark > mark; this.mark -= 2) {
      const row = this.journal[this.mark - 2];
      const other = this.journal[this.mark - 1];
      if (other > 0) this.swap(row, other, EVERYTHING);
      else this.weights.put(row, other === REMOVED ? 1 : 0);
      if (other !== REMOVED) this.free(other === INSERTED ? row : other);
    }
    this.version++;
    this.size = (this.weights.all as Int32Array).reduce((sum, weight) => sum + weight, 0);
    this.reindex();
  }

  /**
   * Repeats a committed change, outside the journal: `rows` are emptied, `write` fills them, and those that are `live`
   * enter. `recountRows` must follow before the next write.
   */
  redo(rows: ArrayLike<number>, live: ArrayLike<number>, write: () => void): void {
    this.state.beforeChange(this);
    for (let i = 0; i < rows.length; i++) {
      this.extendTo(rows[i] + 1);
      if (this.weights.at(rows[i]) !== 0) this.leave(rows[i]);
    }
    write();
    for (let i = 0; i < rows.length; i++) {
      if (live[i] === 0) continue;
      this.primary?.add(rows[i]);
      this.enter(rows[i]);
    }
  }

  override imageOfDerived(image: Image): void {
    super.imageOfDerived(image);
    this.spares = image.value(this.spares);
    this.sparesMade = image.value(this.sparesMade);
  }

  override recount(): void {
    this.spares.length = 0;
    this.sparesMade = SPARES_AT_REST;
    super.recount();
  }

  override recountRows(rows: ReadonlySet<number>): void {
    this.spares = this.spares.filter((row) => !rows.has(row));
    super.recountRows(rows);
  }

  /** Reads what removing a row will, in one tight loop, so that the cache misses overlap instead of following one another. */
  private fetch(row: number): void {
    if (this.weights.backing !== null) return;
    if (this.toFetch.mask !== this.watched) this.listFetched();
    const { indexes } = this;
    const { arrays } = this.toFetch;
    let bits = 0;
    for (let i = 0; i < indexes.length; i++) bits ^= indexes[i].fetch(row);
    for (let i = 0; i < arrays.length; i++) bits ^= arrays[i].flat[row];
    this.fetched = bits & 1;
  }

  private listFetched(): void {
    const { columns, ids, watched } = this;
    this.toFetch = { mask: watched, arrays: [...columns.filter((_, i) => watched & columnBit(ids[i])), this.weights] };
  }

  private blanked(row: number): number {
    const { retired } = this;
    for (let i = 0; i < retired.length; i++) this.byId[retired[i].id].set(row, retired[i].blank);
    return row;
  }

  private swap(a: number, b: number, changed: number): void {
    const { columns, ids, retired } = this;
    for (let i = 0; i < columns.length; i++) if (changed & columnBit(ids[i])) columns[i].swap(a, b);
    for (let i = 0; i < retired.length; i++) this.byId[retired[i].id].swap(a, b);
  }

  private allocateSpare(): number {
    if (this.spares.length > 0) return this.spares.pop() as number;
    return this.sparesMade++ < SPARES_AT_REST ? this.allocateAtEnd() : this.allocate();
  }

  private freeSpare(row: number): void {
    if (this.spares.length === SPARES_AT_REST) this.free(row);
    else {
      this.vacate(row);
      this.spares.push(row);
    }
  }

  private record(row: number, other: number): void {
    this.journal[this.mark++] = row;
    this.journal[this.mark++] = other;
    // Growing may fail, and a change that has begun must be on record by then.
    if (this.mark === this.journal.length) this.journal = resized(this.journal, 2 * this.mark);
  }

  private beginChange(): void {
    this.state.damaged = true;
    if ((++this.version & tuning.reviewMask) === 0) this.lookahead?.review();
  }

  private enter(row: number): void {
    this.beginChange();
    this.weights.put(row, 1);
    this.size++;
    this.fetcher?.beforeInsert(row);
    this.announce(row, EVERYTHING);
  }

  private leave(row: number): void {
    this.beginChange();
    this.notify(row, -1, EVERYTHING);
    this.unlink(row, EVERYTHING);
    this.primary?.remove(row);
    this.weights.put(row, 0);
    this.size--;
    this.state.damaged = false;
  }

  /** Takes the row back and swaps in the spare row's cells. Only what reads a `changed` column does any work. */
  private retract(row: number, spare: number, changed: number): void {
    this.beginChange();
    this.notify(row, -1, changed);
    this.unlink(row, changed);
    this.swap(row, spare, changed);
  }

  private announce(row: number, changed: number): void {
    this.link(row, changed);
    this.notify(row, 1, changed);
    this.state.damaged = false;
  }

  /** The change mask of the columns in which two rows with the same key differ. */
  private differences(a: number, b: number): number {
    const { columns, ids, key, retired } = this;
    const sameKey = key.length > 0 ? key[0] : -1;
    let changed = 0;
    for (let i = 0; i < columns.length; i++)
      if (i !== sameKey && columns[i].differs(a, b)) changed |= columnBit(ids[i]);
    for (let i = 0; i < retired.length; i++)
      if (this.byId[retired[i].id].differs(a, b)) changed |= columnBit(retired[i].id);
    return changed;
  }
}
