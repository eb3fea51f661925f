// How each kind of measure is computed for one row of a window. `walk.ts` decides for which rows.
import { tick } from '../../core/values/limits.ts';
import { addExact } from '../../core/values/primitives.ts';
import type { Exact, Value } from '../../core/values/value.ts';
import { NULL_CELL } from './column.ts';
import { Cursor } from './cursor.ts';
import { type FrameMeasure, Frames } from './frames.ts';
import type { Image } from './image.ts';
import { type Middles, SharedMiddles } from './measures.ts';
import { passes } from './summaries.ts';
import type { Unit } from './unit.ts';
import { type Bounds, type Edits, Walk } from './walk.ts';
import type { Window } from './window.ts';

/** A measure as plans have it, whose `inputs` and `filter` are parts of entries, and whose `results` are columns. */
export interface WalkedMeasure extends Omit<FrameMeasure, 'kind'>, Bounds {
  readonly kind: FrameMeasure['kind'] | 'head' | 'last' | 'rank' | 'denseRank';
  readonly results: readonly number[];
  /** For the middles of an unbounded frame: which measure of the window's `groups` holds the values of whole groups. */
  readonly whole?: number;
}

/** Measures of one frame that are computed alike share a walk. */
export function walksFor(unit: Unit, window: Window): Walk[] {
  const shared = new Map<string, WalkedMeasure[]>();
  const walks: Walk[] = [];
  for (const measure of window.layout.measures) {
    const { kind, from, to, whole } = measure;
    if (kind === 'rank' || kind === 'denseRank') walks.push(new Ranks(window, measure));
    else if (isRunningTotal(measure)) walks.push(new RunningTotal(window, measure));
    else if (whole !== undefined) walks.push(new RunningMiddles(window, measure));
    else {
      const key = `${from} ${to} ${isPositional(measure)}`;
      shared.set(key, [...(shared.get(key) ?? []), measure]);
    }
  }
  for (const measures of shared.values())
    walks.push(isPositional(measures[0]) ? new Positions(window, measures) : new Aggregates(unit, window, measures));
  return walks;
}

function isPositional({ kind, filter }: WalkedMeasure): boolean {
  return filter === null && (kind === 'count' || kind === 'exists' || kind === 'head' || kind === 'last');
}

function isRunningTotal(measure: WalkedMeasure): boolean {
  const { kind, from, to } = measure;
  return (kind === 'sumExact' || kind === 'count') && !isPositional(measure) && from === null && to !== null && to <= 0;
}

function resultsOf(measures: readonly WalkedMeasure[]): number[] {
  return measures.flatMap(({ results }) => results);
}

/** Numbers and neighbours, which follow from where the frame begins and ends. */
class Positions extends Walk {
  protected override readonly givesCells = true;
  private readonly other = new Cursor(this.window.entries);

  constructor(
    window: Window,
    private readonly measures: readonly WalkedMeasure[],
  ) {
    super(window, resultsOf(measures), measures[0]);
  }

  protected compute(rank: number): void {
    const { measures, values, other, targets } = this;
    const { columns } = this.window;
    const first = Math.max(rank + this.from, 0) | 0;
    const count = Math.max(Math.min(rank + this.to + 1, this.size) - Math.max(rank + this.from, 0), 0) | 0;
    for (let i = 0; i < measures.length; i++) {
      const { kind, inputs } = measures[i];
      if (kind === 'count') values[i] = count;
      else if (kind === 'exists') values[i] = columns[targets[i]].find(count > 0);
      else if (count === 0) values[i] = columns[targets[i]].find(null);
      else {
        other.seek(this.group, kind === 'head' ? first : first + count - 1);
        values[i] = other.cell(inputs[0]);
      }
    }
  }
}

/** An exact sum or a count is that of the row before, and one more term. */
class RunningTotal extends Walk {
  private readonly other = new Cursor(this.window.entries);

  constructor(
    window: Window,
    private readonly measure: WalkedMeasure,
  ) {
    super(window, measure.results, measure);
  }

  protected compute(rank: number): void {
    const { other, window, group } = this;
    const { kind, inputs, filter } = this.measure;
    const total = other.seek(group, rank - 1) ? window.columns[this.targets[0]].get(other.cell(window.rowPart) | 0) : 0;
    const counts = other.seek(group, rank + this.to) && passes(window.entries.arena, other.slot, filter);
    const term = !counts ? 0 : kind === 'count' ? 1 : other.value(inputs[0]);
    this.values[0] = addExact(total as Exact, (term ?? 0) as Exact);
  }
}

/** A row's rank follows from that of the row before it. */
class Ranks extends Walk {
  private readonly other = new Cursor(this.window.entries);
  /** How far the edits so far have moved the rows after them. */
  private shift = 0;

  constructor(
    window: Window,
    private readonly measure: WalkedMeasure,
  ) {
    super(window, measure.results, measure);
  }

  protected compute(rank: number): void {
    const { cursor, other } = this;
    const { kind, inputs } = this.measure;
    const before = rank === 0 ? 0 : this.storedAt(rank - 1);
    let ties = rank > 0;
    for (let i = 0; ties && i < inputs.length; i++) ties = cursor.cell(inputs[i]) === other.cell(inputs[i]);
    this.values[0] = ties ? before : 1 + (kind === 'rank' ? rank : before);
  }

  protected override leavesPending(edits: Edits, edit: number): boolean {
    this.shift += edits.weightOf(edit);
    return this.shift !== 0 && this.measure.kind === 'rank';
  }

  /** Those that tie with a row whose rank is as it was keep theirs too. Stored ranks ascend, so halving finds their end. */
  protected override nextInDoubt(step: number, limit: number): number {
    const shared = this.storedAt(step - 1);
    let low = step;
    for (let high = this.storedAt(step) === shared ? limit : step; low < high; ) {
      const middle = (low + high) >> 1;
      if (this.storedAt(middle) === shared) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  protected override finish(): void {
    this.shift = 0;
  }

  private storedAt(rank: number): number {
    const { other, window } = this;
    other.seek(this.group, rank);
    return window.columns[this.targets[0]].at(other.cell(window.rowPart) | 0);
  }
}

/**
 * The inputs that edits have added to a measure, less those that they have taken out. A rounded sum or a median can be
 * as it was at one row and differ at the next, so its walk may stop only where these have cancelled.
 */
class Balance {
  private readonly weights = new Map<string, number>();

  constructor(
    private readonly window: Window,
    private readonly measure: WalkedMeasure,
  ) {}

  /** Says whether anything is left over after the edit. */
  add(edits: Edits, edit: number): boolean {
    const { weights } = this;
    const { kind, inputs, filter } = this.measure;
    const { columns } = this.window.batch;
    const at = edits.placeOf(edit);
    if (at < 0) return true;
    const cells = inputs.map((part) => columns[part].data[at]);
    const addsNothing = kind === 'sumFloat' && (cells[0] === 0 || cells[0] === NULL_CELL);
    if (!addsNothing && (filter === null || columns[filter].get(at) === true)) {
      const key = cells.join();
      const weight = (weights.get(key) ?? 0) + edits.weightOf(edit);
      if (weight === 0) weights.delete(key);
      else weights.set(key, weight);
    }
    return weights.size > 0;
  }

  clear(): void {
    if (this.weights.size > 0) this.weights.clear();
  }
}

/** Counts, sums and extremes of frames, from the forest's summaries. */
class Aggregates extends Walk {
  private readonly frames: Frames;
  private readonly read: Value[] = [];
  /** The place in `read` of each result. */
  private readonly places: number[] = [];
  private readonly balances: readonly Balance[];

  constructor(unit: Unit, window: Window, measures: readonly WalkedMeasure[]) {
    super(window, resultsOf(measures), measures[0]);
    const order = window.layout.descending;
    let end = 0;
    const ofFrames = measures.map(({ kind, inputs, descending, filter, fraction, results }): FrameMeasure => {
      const isEnd = kind === 'head' || kind === 'last';
      if (isEnd) end += order.length;
      for (const _ of results) this.places.push(end++);
      if (!isEnd) return { kind: kind as FrameMeasure['kind'], inputs, descending, filter, fraction };
      // The first or last row that passes a filter is the best in the window's own order, or in its reverse.
      const directions = order.map((isDescending) => isDescending === (kind === 'head'));
      return { kind: 'first', inputs: [...order.keys(), ...inputs], descending: [...directions, false], filter };
    });
    this.frames = new Frames(unit, window.entries, ofFrames);
    this.balances = measures.filter(({ kind }) => kind === 'sumFloat').map((measure) => new Balance(window, measure));
  }

  override image(image: Image): void {
    this.frames.image(image);
  }

  override bytes(): number {
    return this.frames.bytes();
  }

  protected compute(rank: number): void {
    const { read, places, values, size } = this;
    const first = Math.min(Math.max(rank + this.from, 0), size) | 0;
    this.frames.read(this.group, first, Math.max(Math.min(rank + this.to + 1, size), 0) | 0, read, 0);
    for (let i = 0; i < places.length; i++) values[i] = read[places[i]];
  }

  protected override leavesPending(edits: Edits, edit: number): boolean {
    let isPending = false;
    for (const balance of this.balances) isPending = balance.add(edits, edit) || isPending;
    return isPending;
  }

  protected override finish(): void {
    for (const balance of this.balances) balance.clear();
  }
}

/**
 * The middles of an unbounded frame. The values of the whole group are kept in order. Those outside the frame are taken
 * out for the length of the walk, so a row at the end of the group costs no more than it does in an aggregate.
 */
class RunningMiddles extends Walk {
  private readonly other = new Cursor(this.window.entries);
  private readonly middles: Middles;
  private readonly reader: SharedMiddles;
  private readonly balance: Balance;
  /** So many rows are now taken out, at the start of the group and at its end. */
  private outAtStart = 0;
  private outAtEnd = 0;

  constructor(
    window: Window,
    private readonly measure: WalkedMeasure,
  ) {
    super(window, measure.results, measure);
    this.middles = window.groups.measures[measure.whole as number] as Middles;
    this.reader = new SharedMiddles(() => this.middles, measure.fraction as string);
    this.balance = new Balance(window, measure);
  }

  protected compute(rank: number): void {
    const { size } = this;
    const within = (count: number) => Math.min(Math.max(count, 0), size);
    this.takeOut(within(rank + this.from), within(size - rank - this.to - 1));
    this.reader.read(this.group, this.values, 0);
  }

  protected override leavesPending(edits: Edits, edit: number): boolean {
    return this.balance.add(edits, edit);
  }

  protected override finish(): void {
    this.takeOut(0, 0);
    this.balance.clear();
  }

  private takeOut(atStart: number, atEnd: number): void {
    while (this.outAtStart < atStart) this.add(this.outAtStart++, -1);
    while (this.outAtStart > atStart) this.add(--this.outAtStart, 1);
    while (this.outAtEnd < atEnd) this.add(this.size - ++this.outAtEnd, -1);
    while (this.outAtEnd > atEnd) this.add(this.size - this.outAtEnd--, 1);
  }

  private add(rank: number, weight: number): void {
    const { other, middles } = this;
    const { inputs, filter } = this.measure;
    tick();
    other.seek(this.group, rank);
    if (!passes(this.window.entries.arena, other.slot, filter)) return;
    for (let i = 0; i < inputs.length; i++) middles.entry[i] = other.value(inputs[i]);
    middles.add(this.group, weight);
  }
}
