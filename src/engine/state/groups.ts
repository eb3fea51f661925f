import { Failure } from '../../core/values/failure.ts';
import { checkSize } from '../../core/values/limits.ts';
import { same, type Value } from '../../core/values/value.ts';
import { tuning } from './build-threshold.ts';
import type { CellKind } from './column.ts';
import type { HashIndex } from './hash-index.ts';
import type { Image } from './image.ts';
import type { Accumulator } from './measures.ts';
import { type NumberArray, Numbers, resized } from './numbers.ts';
import { columnBit, EVERYTHING, Relation, WEIGHT_BIT } from './relation.ts';
import type { Deferred, State } from './state.ts';

const TOUCHED_AT_REST = 4096;

export const tooManyElements = () => new Failure('limit', 'a collection has more than 2^53 elements');

/**
 * A relation that counts its input rows by key. Input only changes private counts and accumulators, and marks the group
 * as touched. Readers see nothing until `publish`, so nothing that a running loop reads changes under it.
 */
export abstract class Tally extends Relation implements Deferred {
  rank: number;
  declare readonly primary: HashIndex;
  /** The total weight that has come in for each group. */
  readonly counts = this.attach(new Numbers());
  /** What a caller reads of a group right after counting it. `count` fetches that, so that the cache misses overlap. */
  readsNext: Pick<Accumulator, 'fetch'> | undefined;
  /** The first `touchedCount` are the groups to publish. */
  private touched = new Int32Array(16);
  private touchedCount = 0;
  /** All zero once the relation has published, so it is not among the numbers that are saved or copied. */
  declare protected isTouched: Uint8Array;

  constructor(
    state: State,
    kinds: readonly CellKind[],
    protected readonly keyCount: number,
  ) {
    super(state, kinds, [...kinds.keys()].slice(0, keyCount));
    this.rank = state.nextRank();
    this.primary.scatters = keyCount > 1;
  }

  /** A row for a new group. The caller writes its key, then adds it to `primary`. */
  open(): number {
    checkSize(this.primary.size + 1);
    return this.allocate();
  }

  /** Touches the group only if it appears or empties. A caller that changes anything else visible must `touch` it. */
  count(row: number, weight: number): void {
    const before = this.counts.at(row);
    if (this.counts.backing === null) this.fetched = (this.readsNext?.fetch?.(row) ?? this.weights.flat[row]) & 1;
    const after = before + weight;
    if (after > Number.MAX_SAFE_INTEGER) throw tooManyElements();
    this.counts.put(row, after);
    if (before === 0 || after === 0) this.touch(row);
  }

  /** Counts each weight, or 1, times `sign` into the row at its place, and touches that. */
  countAll(rows: Int32Array, weights: NumberArray | undefined, sign: number): void {
    const needed = this.touchedCount + rows.length;
    if (needed > this.touched.length) this.touched = resized(this.touched, 2 * needed);
    for (let i = 0; i < rows.length; i++) {
      // The first row to be touched has the relation scheduled.
      if (this.touchedCount > 0 && this.counts.backing === null) i = this.countSmall(rows, weights, sign, i);
      if (i === rows.length) return;
      this.count(rows[i], sign * (weights ? weights[i] : 1) + 0);
      this.touch(rows[i]);
    }
  }

  /** As `countAll`, without a call. It stops at the first count that needs more than 32 bits, and gives its place. */
  private countSmall(rows: Int32Array, weights: NumberArray | undefined, sign: number, from: number): number {
    const { touched, isTouched } = this;
    const counts = this.counts.flat;
    let { touchedCount } = this;
    let i = from;
    for (; i < rows.length; i++) {
      const row = rows[i];
      const after = counts[row] + (weights ? sign * weights[i] : sign);
      if ((after | 0) !== after) break;
      counts[row] = after;
      touched[touchedCount] = row;
      touchedCount += 1 - isTouched[row];
      isTouched[row] = 1;
    }
    this.touchedCount = touchedCount;
    return i;
  }

  touch(row: number): void {
    if (this.isTouched[row] !== 0) return;
    this.isTouched[row] = 1;
    if (this.touchedCount === this.touched.length) this.touched = resized(this.touched, 2 * this.touchedCount);
    this.touched[this.touchedCount++] = row;
    if (this.touchedCount === 1) this.state.schedule(this);
  }

  publish(): void {
    const { touched, touchedCount } = this;
    this.touchedCount = 0;
    if (touched.length > TOUCHED_AT_REST) this.touched = new Int32Array(TOUCHED_AT_REST);
    this.version++;
    if (touchedCount >= tuning.manyPublished) {
      this.publishMany(touched.subarray(0, touchedCount));
      return;
    }
    for (let i = 0; i < touchedCount; i++) {
      const row = touched[i];
      this.isTouched[row] = 0;
      this.publishRow(row);
      if (this.counts.at(row) !== 0) continue;
      this.primary.remove(row);
      this.free(row);
    }
  }

  private publishMany(rows: Int32Array): void {
    const emptied = rows.subarray(0, this.publishRows(rows));
    this.state.removeAll(this.primary, emptied);
    this.freeAll(emptied);
  }

  /** It moves the rows that are left without a count to the front, and gives their number. */
  protected publishRows(rows: Int32Array): number {
    let emptied = 0;
    for (let i = 0; i < rows.length; i++) {
      const row = rows[i];
      this.isTouched[row] = 0;
      this.publishRow(row);
      if (this.counts.at(row) === 0) rows[emptied++] = row;
    }
    return emptied;
  }

  /** How many rows `publish` would change now. */
  waiting(): number {
    return this.touched
      .subarray(0, this.touchedCount)
      .reduce((count, row) => count + (this.changeOf(row) === 0 ? 0 : 1), 0);
  }

  /** Keeps what has come in from being published, until the function that it gives is called. */
  withhold(): () => void {
    if (this.touchedCount === 0) return () => {};
    this.state.cancel(this);
    return () => {
      if (this.touchedCount > 0) this.state.schedule(this);
    };
  }

  touchAll(): void {
    for (const row of this.rows()) this.touch(row);
  }

  override clear(): void {
    super.clear();
    this.touched = new Int32Array(16);
    this.touchedCount = 0;
    this.state.cancel(this);
  }

  override bytes(): number {
    return super.bytes() + this.isTouched.length;
  }

  protected override grow(capacity: number): void {
    const former = this.isTouched;
    this.isTouched = new Uint8Array(capacity);
    if (former) this.isTouched.set(former.subarray(0, capacity));
    super.grow(capacity);
  }

  /** The change mask of what publishing the row would change. */
  protected abstract changeOf(row: number): number;

  protected abstract publishRow(row: number): void;
}

/** A stored bag: every column is part of the key, and a row's weight is how often it has been derived. */
export class StoredBag extends Tally {
  constructor(state: State, kinds: readonly CellKind[], maxLoad?: number) {
    super(state, kinds, kinds.length);
    if (maxLoad) this.primary.maxLoad = maxLoad;
  }

  protected changeOf(row: number): number {
    return this.weights.at(row) === this.counts.at(row) ? 0 : EVERYTHING;
  }

  /** Where nothing has to hear of the rows, only their weights change. */
  protected override publishRows(rows: Int32Array): number {
    const { counts, weights, isTouched } = this;
    if (this.isFollowed || !counts.narrow || counts.backing || weights.backing) return super.publishRows(rows);
    const [from, to] = [counts.flat, weights.flat];
    let [emptied, entered] = [0, 0];
    for (let i = 0; i < rows.length; i++) {
      const row = rows[i];
      if (to[row] === 0) entered++;
      if (from[row] === 0) rows[emptied++] = row;
      to[row] = from[row];
      isTouched[row] = 0;
    }
    this.size += entered - emptied;
    return emptied;
  }

  protected publishRow(row: number): void {
    const before = this.weights.at(row);
    const after = this.counts.at(row);
    if (before === after) return;
    if (before !== 0) this.notify(row, -1, EVERYTHING);
    else {
      this.link(row, EVERYTHING);
      this.size++;
    }
    this.weights.put(row, after);
    if (after !== 0) this.notify(row, 1, EVERYTHING);
    else {
      this.unlink(row, EVERYTHING);
      this.size--;
    }
  }
}

/**
 * One row of weight 1 for each group that is not empty: its key, then its measures.
 *
 * Row 0 holds the measures of no rows, and so does a group until it is first published. A lookup that finds either gets
 * the same answer, so opening and freeing a group is no change to anyone.
 */
export class Groups extends Tally {
  readonly measures: readonly Accumulator[];
  /** For an owner that puts off work on touched groups, whose rows publishing may free. */
  beforePublish: (() => void) | null = null;
  /** A measure gives its results as values, or else as `cells`, and its places here stay undefined. */
  private readonly results: (Value | undefined)[];
  private readonly cells: Float64Array;

  constructor(state: State, kinds: readonly CellKind[], keyCount: number, measures: (groups: Groups) => Accumulator[]) {
    super(state, kinds, keyCount);
    this.measures = measures(this);
    this.readsNext = this.measures.find((measure) => measure.fetch);
    this.results = kinds.map(() => undefined);
    this.cells = new Float64Array(kinds.length);
    this.measure(0);
    for (let i = keyCount; i < kinds.length; i++) this.store(i, 0);
  }

  override open(): number {
    const row = super.open();
    const { columns } = this;
    for (let i = this.keyCount; i < columns.length; i++) columns[i].setCell(row, columns[i].at(0));
    return row;
  }

  override publish(): void {
    this.beforePublish?.();
    super.publish();
  }

  override image(image: Image): void {
    super.image(image);
    for (const measure of this.measures) measure.image?.(image);
  }

  override bytes(): number {
    return this.measures.reduce((sum, measure) => sum + (measure.bytes?.() ?? 0), super.bytes());
  }

  /** It also leaves the group's new measures in `results`, for `publishRow`. */
  protected changeOf(row: number): number {
    const { cells, columns, results } = this;
    let changed = (this.weights.at(row) === 0) === (this.counts.at(row) === 0) ? 0 : WEIGHT_BIT;
    this.measure(row);
    for (let i = this.keyCount; i < columns.length; i++) {
      const result = results[i];
      if (typeof result === 'number') cells[i] = result;
      const isCell = result === undefined || typeof result === 'number';
      const isSame = isCell ? columns[i].at(row) === cells[i] : same(columns[i].get(row), result);
      if (!isSame) changed |= columnBit(i);
    }
    return changed;
  }

  protected publishRow(row: number): void {
    if (!this.publishNumbers(row)) this.publishAny(row);
  }

  /** Most changes are to the counts and sums of a group that stays. For any other it does nothing, and gives false. */
  private publishNumbers(row: number): boolean {
    const { cells, columns, keyCount, measures } = this;
    if (this.weights.at(row) === 0 || this.counts.at(row) === 0) return false;
    let changed = 0;
    for (let i = keyCount; i < columns.length; i++) {
      const { numbers } = measures[i - keyCount];
      const shown = columns[i].at(row);
      if (numbers === null || numbers === undefined || shown > Number.MAX_SAFE_INTEGER) return false;
      cells[i] = numbers.at(row);
      if (cells[i] !== shown) changed |= columnBit(i);
    }
    if (changed === 0) return true;
    this.notify(row, -1, changed);
    this.unlink(row, changed);
    for (let i = keyCount; i < columns.length; i++) if (changed & columnBit(i)) columns[i].put(row, cells[i]);
    this.link(row, changed);
    this.notify(row, 1, changed);
    return true;
  }

  private publishAny(row: number): void {
    const changed = this.changeOf(row);
    if (changed === 0) return;
    const { columns } = this;
    const before = this.weights.at(row);
    const after = this.counts.at(row) === 0 ? 0 : 1;
    const reindexed = before === after ? changed : EVERYTHING;
    this.notify(row, -1, changed);
    if (before !== 0) this.unlink(row, reindexed);
    for (let i = this.keyCount; i < columns.length; i++) if (changed & columnBit(i)) this.store(i, row);
    this.weights.put(row, after);
    this.size += after - before;
    if (after !== 0) this.link(row, reindexed);
    this.notify(row, 1, changed);
  }

  private measure(row: number): void {
    const { measures, columns, results, cells } = this;
    let at = this.keyCount;
    for (let i = 0; i < measures.length; i++)
      at = measures[i].readCells?.(row, columns, cells, at) ?? measures[i].read(row, results as Value[], at);
  }

  private store(column: number, row: number): void {
    const result = this.results[column];
    if (result === undefined) this.columns[column].setCell(row, this.cells[column]);
    else this.columns[column].set(row, result);
  }
}
