import { checkSize } from '../../core/values/limits.ts';
import { LOAD_LIMITS, LoadBatch } from './batch.ts';
import type { CellKind } from './column.ts';
import { Cursor } from './cursor.ts';
import { Forest } from './forest.ts';
import type { Groups, Tally } from './groups.ts';
import { Numbers } from './numbers.ts';
import type { Unit } from './unit.ts';

/** Which of a group's elements a top shows: those among the first `count` that are not among the first `skip`. */
export interface Cuts {
  readonly count: number;
  readonly skip: number;
  /** With ties, `count` is the greatest rank that is shown. */
  readonly ties?: Ties;
}

/** Elements that agree on this many leading parts share a rank. */
interface Ties {
  readonly parts: number;
  readonly isDense: boolean;
}

/**
 * Keeps each group's entries in order, and tells `emit` which ones join or leave the first `count`, the cut. A change
 * moves no more elements across the cut than its own weight, so its cost does not depend on `count`.
 */
export class Top extends Forest {
  /** The cells of the entry that is being emitted. Passing those on spares decoding texts only to find them again. */
  private readonly crossing: Float64Array;
  private readonly cursor = new Cursor(this);
  /** The rows of a first load, or those that a large batch gives to empty groups, which are sorted together. */
  readonly batch: LoadBatch;
  /** With ties, how many elements of each group are shown. */
  private readonly shown = new Numbers();

  constructor(
    unit: Unit,
    private readonly groups: Groups,
    kinds: readonly CellKind[],
    descending: readonly boolean[],
    private readonly cuts: Cuts,
    onlyGrows: boolean,
    private emit: (row: number, cells: Float64Array, weight: number) => void,
  ) {
    super(unit, kinds, descending, onlyGrows && !cuts.ties ? cuts.count : Number.POSITIVE_INFINITY);
    this.crossing = new Float64Array(kinds.length);
    this.batch = new LoadBatch(unit, kinds, descending);
    if (cuts.ties) groups.attach(this.shown);
    groups.readsNext = this;
    groups.beforePublish = () => {
      if (this.batch.size > 0) this.load();
    };
  }

  /** An entry that crosses the cut is emitted with its group's key. */
  override fetch(row: number): number {
    return super.fetch(row) ^ (this.groups.columns[0]?.flat[row] ?? 0);
  }

  adjust(row: number, weight: number): void {
    if (this.groups.state.isInBatch && this.sizeOf(row) === 0) {
      this.putOff(row, weight);
      return;
    }
    const { count, skip, ties } = this.cuts;
    const rank = this.add(row, weight);
    if (ties) this.passTies(row, rank, weight, ties);
    else {
      if (rank < count) this.pass(row, rank, weight, count, 1);
      if (rank < skip) this.pass(row, rank, weight, skip, -1);
    }
  }

  /** As `load`, for a new node. All the rows that it emits differ, so they enter `output` unsought, and are indexed together. */
  loadInto(output: Tally): void {
    if (output.end > 1) {
      this.load();
      return;
    }
    const { emit, groups, cuts } = this;
    const { columns } = output;
    const keys = groups.columns;
    output.reserve(Math.min(this.batch.size, groups.primary.size * (cuts.count - cuts.skip)));
    this.emit = (group, cells, weight) => {
      checkSize(output.end);
      const row = output.open();
      for (let i = 0; i < keys.length; i++) columns[i].setCell(row, keys[i].at(group));
      for (let i = 0; i < cells.length; i++) columns[keys.length + i].setCell(row, cells[i]);
      output.count(row, weight);
    };
    this.load();
    this.emit = emit;
    output.state.fillIndex(output.primary, output.counts.all, output.end, output.end - 1);
  }

  /** Fills the groups of the batch, which must be empty. */
  load(): void {
    const { batch } = this;
    const { count, skip, ties } = this.cuts;
    const order = batch.sorted();
    this.reserve(batch, order);
    for (let from = 0, to = 0; from < order.length; from = to) {
      const row = batch.groups.data[order[from]];
      to = batch.endOfGroup(order, from);
      batch.applyRun(this, order, from, to);
      if (ties) this.cutAfterTies(row, 0, ties);
      else this.move(row, skip, count);
    }
    batch.clear();
  }

  /** For a group that was copied from a top whose count was `former`: emits the entries between the two cuts. */
  moveCut(row: number, former: number): void {
    this.move(row, former, this.cuts.count);
  }

  /** A group that is built whole takes no more room than it needs, and emits nothing that it would have to take back. */
  private putOff(row: number, weight: number): void {
    const { batch, entry } = this;
    const at = batch.open(row, weight);
    for (let part = 0; part < entry.length; part++) batch.columns[part].set(at, entry[part]);
    this.groups.touch(row);
    if (batch.size >= LOAD_LIMITS.waiting) this.load();
  }

  /** Emits, times `sign`, how a change before the cut alters the elements before it. */
  private pass(row: number, rank: number, weight: number, cut: number, sign: number): void {
    // Take the changed copies to come first among their equals. This many of them are, or were, before the cut.
    const moved = Math.min(Math.abs(weight), cut - rank);
    if (weight > 0) {
      this.emitEntry(row, sign * moved);
      const from = Math.max(cut, rank + weight);
      this.cross(row, from, from + moved, -sign);
    } else {
      this.cross(row, cut - moved, cut, sign);
      this.emitEntry(row, -sign * moved);
    }
  }

  private passTies(row: number, rank: number, weight: number, ties: Ties): void {
    const former = this.shown.at(row);
    if (rank < former) this.emitEntry(row, weight);
    if (rank <= former) this.cutAfterTies(row, rank < former ? former + weight : former, ties);
  }

  /** The first `former` elements have been emitted. */
  private cutAfterTies(row: number, former: number, { parts, isDense }: Ties): void {
    const { count } = this.cuts;
    const size = this.sizeOf(row);
    // The cut is the end of the ties of the element at `count`, or without gaps, the end of `count` runs of ties.
    let cut = isDense ? 0 : Math.min(count - 1, size);
    for (let runs = isDense ? count : 1; runs > 0 && cut < size; runs--) {
      this.entryAt(row, cut, this.entry, 0);
      cut = this.rankOf(row, parts, true);
    }
    this.shown.put(row, cut);
    this.move(row, former, cut);
  }

  private move(row: number, former: number, cut: number): void {
    this.cross(row, Math.min(cut, former), Math.max(cut, former), Math.sign(cut - former));
  }

  private cross(row: number, from: number, to: number, sign: number): void {
    const { crossing, cursor } = this;
    const end = Math.min(to, this.sizeOf(row));
    for (let rank = from; rank < end; ) {
      cursor.seek(row, rank);
      const copies = Math.min(cursor.rank + cursor.weight, end) - rank;
      for (let part = 0; part < crossing.length; part++) crossing[part] = cursor.cell(part);
      this.emit(row, crossing, sign * copies);
      rank += copies;
    }
  }

  private emitEntry(row: number, weight: number): void {
    const { batch, codes, crossing, entry } = this;
    const { dictionary } = this.arena;
    for (let part = 0; part < crossing.length; part++) {
      const column = batch.columns[part];
      const isKnown = column.kind === 'coded' && dictionary.peek(codes[part]) === entry[part];
      crossing[part] = isKnown ? codes[part] : column.intern(entry[part]);
    }
    this.emit(row, crossing, weight);
  }
}
