// A window has one row for each of its input rows, and keeps the inputs of each group in order in a forest. An entry
// ends with the number of the row that shows it. Take a running total over `(at, x)`:
//
//   entries  (10, 5, row 1)  (30, 7, row 2)           rows  1: total 5   2: total 12
//
// A late `(20, 1)` gets row 3 and goes in at rank 1. Each `Walk` then starts at that rank, gives row 3 the total 6 and
// row 2 the total 13, and goes on for as long as totals differ. Row 3 is shown once all the walks have passed it.
import { invariant } from '../../core/values/invariant.ts';
import { checkSize, tick } from '../../core/values/limits.ts';
import { same, type Value } from '../../core/values/value.ts';
import { Batch } from './batch.ts';
import { type CellKind, fillFrom } from './column.ts';
import { Cursor } from './cursor.ts';
import { Forest } from './forest.ts';
import type { Groups } from './groups.ts';
import type { Image } from './image.ts';
import { columnBit, EVERYTHING, Relation } from './relation.ts';
import type { Deferred } from './state.ts';
import type { Unit } from './unit.ts';
import { Edits, type Walk } from './walk.ts';
import { type WalkedMeasure, walksFor } from './window-measures.ts';

/** The rows that are being made, a column at a time, and the places that their cells come from. */
const NEW_ROWS = new Int32Array(256);
const PLACES = new Int32Array(NEW_ROWS.length);

export interface WindowLayout {
  readonly columns: readonly CellKind[];
  /** The parts of an input row, and the directions of the leading ones, which are its order. */
  readonly parts: readonly CellKind[];
  readonly descending: readonly boolean[];
  /** Whether input rows may be equal. If so, entries have one more part, which numbers the copies from 1. */
  readonly hasCopies: boolean;
  /** Columns that repeat a column of the group's key, and those that repeat a part of the entry. */
  readonly fromKey: readonly (readonly [column: number, key: number])[];
  readonly fromEntry: readonly (readonly [column: number, part: number])[];
  readonly measures: readonly WalkedMeasure[];
}

export class Window extends Relation implements Deferred {
  readonly rank: number;
  readonly entries: Forest;
  /** The input rows that have come or gone since the window last published. */
  readonly batch: Batch;
  /** The part of an entry that holds its row. */
  readonly rowPart: number;
  private readonly cursor: Cursor;
  private readonly walks: readonly Walk[];
  private readonly edits = new Edits();

  constructor(
    unit: Unit,
    readonly groups: Groups,
    readonly layout: WindowLayout,
  ) {
    super(unit.state, layout.columns, null);
    this.rank = unit.state.nextRank();
    this.startPacked();
    const kinds: CellKind[] = [...layout.parts, ...(layout.hasCopies ? (['number'] as const) : []), 'number'];
    const descending = kinds.map((_, i) => layout.descending[i] ?? false);
    this.rowPart = kinds.length - 1;
    this.entries = new Forest(unit, kinds, descending);
    this.batch = new Batch(unit, kinds, descending);
    this.batch.givesCodes = true;
    this.cursor = new Cursor(this.entries);
    this.walks = walksFor(unit, this);
  }

  /** Takes an input row, and gives the position in `batch` at which the caller must set its parts. */
  open(group: number, weight: number): number {
    const { batch, rowPart } = this;
    if (batch.size === 0) this.state.schedule(this);
    checkSize(batch.size + 1);
    const at = batch.open(group, weight);
    for (let part = this.layout.parts.length; part <= rowPart; part++) batch.columns[part].data[at] = 0;
    return at;
  }

  publish(): void {
    const { batch, edits, walks } = this;
    const order = batch.sorted();
    this.version++;
    if (this.size === 0) {
      this.reserve(order.length);
      this.entries.reserve(batch, order);
    }
    for (let from = 0, to = 0; from < order.length; from = to) {
      to = batch.endOfGroup(order, from);
      const group = batch.groups.data[order[from]];
      edits.reset();
      if (!this.build(group, order, from, to)) for (let i = from; i < to; i++) this.edit(group, order[i]);
      for (let i = 0; i < walks.length; i++) walks[i].run(group, edits);
      this.showNewRows(group);
    }
    batch.clear();
    edits.shrink();
  }

  /** As in `Tally`. Each input row that waits changes one row at least. */
  waiting(): number {
    return this.batch.size;
  }

  withhold(): () => void {
    if (this.batch.size === 0) return () => {};
    const releaseGroups = this.groups.withhold();
    this.state.cancel(this);
    return () => {
      releaseGroups();
      this.state.schedule(this);
    };
  }

  /**
   * Gives columns of a row these values, or with `areCells` these cells, and says whether any was different. Readers hear
   * of it if the row is shown.
   */
  write(row: number, targets: readonly number[], values: readonly Value[], areCells: boolean): boolean {
    const { columns } = this;
    if (this.weights.at(row) === 0) {
      this.store(row, targets, values, areCells);
      return true;
    }
    let changed = 0;
    for (let i = 0; i < targets.length; i++) {
      const column = columns[targets[i]];
      if (!same(areCells ? column.at(row) : column.get(row), values[i])) changed |= columnBit(targets[i]);
    }
    if (changed === 0) return false;
    this.notify(row, -1, changed);
    this.unlink(row, changed);
    this.store(row, targets, values, areCells);
    this.link(row, changed);
    this.notify(row, 1, changed);
    return true;
  }

  override image(image: Image): void {
    super.image(image);
    for (const walk of this.walks) walk.image(image);
  }

  override bytes(): number {
    return this.walks.reduce((sum, walk) => sum + walk.bytes(), super.bytes());
  }

  override clear(): void {
    super.clear();
    this.startPacked();
    this.state.cancel(this);
  }

  /** A window is as long as its input. Its weights always fit a byte, and flags, small counts and codes often do. */
  private startPacked(): void {
    for (const numbers of this.perRow) numbers.startPacked();
  }

  private store(row: number, targets: readonly number[], values: readonly Value[], areCells: boolean): void {
    for (let i = 0; i < targets.length; i++) {
      if (areCells) this.columns[targets[i]].setCell(row, values[i] as number);
      else this.columns[targets[i]].set(row, values[i]);
    }
  }

  /** Builds the tree of a group that was empty in one go, unless it has copies. Says whether it did. */
  private build(group: number, order: Int32Array, from: number, to: number): boolean {
    const { batch, entries, rowPart } = this;
    if (entries.sizeOf(group) > 0) return false;
    for (let i = from; i < to; i++) if (batch.weights.data[order[i]] !== 1) return false;
    if (this.layout.hasCopies) for (let i = from; i < to; i++) batch.columns[rowPart - 1].data[order[i]] = 1;
    for (let i = from; i < to; i += NEW_ROWS.length) this.newRows(group, order, i, Math.min(NEW_ROWS.length, to - i));
    entries.build(group, batch, order, from, to);
    this.edits.add(0, to - from, -1);
    return true;
  }

  /** Makes one change of the batch in the forest. Copies come and go at the end of their equals. */
  private edit(group: number, at: number): void {
    const { batch, entries, rowPart } = this;
    const { hasCopies, parts } = this.layout;
    const weight = batch.weights.data[at];
    invariant(hasCopies || Math.abs(weight) === 1, 'the rows of a window in a strict order have no copies');
    batch.read(at, entries);
    const end = hasCopies || weight < 0 ? entries.rankOf(group, parts.length, true) : 0;
    if (weight < 0) {
      for (let rank = end - 1; rank >= end + weight; rank--) this.remove(group, rank);
      this.edits.add(end + weight, weight, at);
      return;
    }
    checkSize(this.end + weight);
    const copies = hasCopies ? end - entries.rankOf(group, parts.length, false) : 0;
    for (let i = 0; i < weight; i++) {
      if (hasCopies) entries.entry[rowPart - 1] = batch.columns[rowPart - 1].data[at] = copies + i + 1;
      entries.entry[rowPart] = this.newRow(group, at);
      const rank = entries.add(group, 1);
      if (i === 0) this.edits.add(rank, weight, at);
    }
  }

  /** Removes the entry of that rank, whose other parts are in `entries.entry` already, and its row. */
  private remove(group: number, rank: number): void {
    const { cursor, entries, rowPart } = this;
    tick();
    cursor.seek(group, rank);
    for (let part = this.layout.parts.length; part <= rowPart; part++) entries.entry[part] = cursor.cell(part);
    const row = cursor.cell(rowPart) | 0;
    entries.add(group, -1);
    this.notify(row, -1, EVERYTHING);
    this.unlink(row, EVERYTHING);
    this.weights.put(row, 0);
    this.size--;
    this.free(row);
  }

  /** A row that is not shown yet, with the columns that do not depend on its neighbours. */
  private newRow(group: number, at: number): number {
    tick();
    NEW_ROWS[0] = this.allocate();
    PLACES[0] = at;
    this.fillNewRows(group, 1);
    return NEW_ROWS[0];
  }

  /** As `newRow` for so many changes from `order[from]` on. Each row is noted in its change. */
  private newRows(group: number, order: Int32Array, from: number, count: number): void {
    const rows = this.batch.columns[this.rowPart].data;
    for (let i = 0; i < count; i++) {
      tick();
      PLACES[i] = order[from + i];
      rows[PLACES[i]] = NEW_ROWS[i] = this.allocate();
    }
    this.fillNewRows(group, count);
  }

  private fillNewRows(group: number, count: number): void {
    const { columns, groups, batch } = this;
    const { fromKey, fromEntry } = this.layout;
    for (let i = 0; i < fromEntry.length; i++)
      fillFrom(columns[fromEntry[i][0]], batch.columns[fromEntry[i][1]], NEW_ROWS, PLACES, count);
    for (let i = 0; i < count; i++) PLACES[i] = group;
    for (let i = 0; i < fromKey.length; i++)
      fillFrom(columns[fromKey[i][0]], groups.columns[fromKey[i][1]], NEW_ROWS, PLACES, count);
  }

  private showNewRows(group: number): void {
    const { cursor, edits, rowPart } = this;
    for (let i = 0; i < edits.count; i++) {
      for (let rank = edits.startOf(i); rank < edits.endOf(i); rank++) {
        tick();
        cursor.seek(group, rank);
        const row = cursor.cell(rowPart) | 0;
        this.weights.put(row, 1);
        this.size++;
        this.link(row, EVERYTHING);
        this.notify(row, 1, EVERYTHING);
      }
    }
  }
}
