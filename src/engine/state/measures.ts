import { middleRanks } from '../../core/values/collections.ts';
import { stringToDecimal } from '../../core/values/decimal.ts';
import { toExact } from '../../core/values/exact.ts';
import { FloatSum } from '../../core/values/float-sum.ts';
import { push } from '../../core/values/limits.ts';
import { addDecimal, multiplyDecimal } from '../../core/values/primitives.ts';
import { BigDecimal, type Exact, type Value } from '../../core/values/value.ts';
import { HEADER } from './arena.ts';
import type { CellKind, Column } from './column.ts';
import { Forest } from './forest.ts';
import type { Image } from './image.ts';
import { Numbers } from './numbers.ts';
import { ObjectColumn } from './object-column.ts';
import type { Relation } from './relation.ts';
import type { Unit } from './unit.ts';

/**
 * The state of one measure for every group. Generated code calls the `add` of the class that it made, with a weight
 * that is negative for rows that leave. When all have left, the state is as new, so a group's row can be used again.
 */
export interface Accumulator {
  /** The one result of every group, while all are just these numbers. */
  readonly numbers?: Numbers | null;
  /** Writes the group's results from position `at`, and gives the position after them. */
  read(row: number, results: Value[], at: number): number;
  /** As `read`, but it writes the cells that the results have in `columns`. That spares decoding texts to find them again. */
  readCells?(row: number, columns: readonly Column[], cells: Float64Array, at: number): number;
  /** Adds to a group, `times` over, all that a group of `other` holds. */
  merge(row: number, times: number, other: this, otherRow: number): void;
  /** Fills a new accumulator with what `other` holds, group for group. */
  copy(other: this): void;
  /** Reads the memory that `add` will need, to bring it into the processor's cache. */
  fetch?(row: number): number;
  /** Memory beyond the numbers attached to the relation. */
  bytes?(): number;
  /** The state beyond those numbers. */
  image?(image: Image): void;
}

export class Count implements Accumulator {
  /** `counts` may be the group's own, which then need no `add`. */
  constructor(readonly counts: Numbers) {}

  get numbers(): Numbers | null {
    return this.counts;
  }

  add(row: number, weight: number): void {
    this.counts.put(row, this.counts.at(row) + weight);
  }

  read(row: number, results: Value[], at: number): number {
    results[at] = this.counts.at(row);
    return at + 1;
  }

  merge(row: number, times: number, other: this, otherRow: number): void {
    this.add(row, times * other.counts.at(otherRow));
  }

  copy(other: this): void {
    this.counts.copy(other.counts);
  }
}

/** Changes only when the first row comes or the last one goes, which is what keeps a semijoin cheap. */
export class Exists extends Count {
  override get numbers(): null {
    return null;
  }

  override read(row: number, results: Value[], at: number): number {
    results[at] = this.counts.at(row) > 0;
    return at + 1;
  }
}

/** A double for each group, and a bigint for the part of a total that has outgrown it. */
export class ExactSum implements Accumulator {
  readonly totals: Numbers;
  private readonly excess: ObjectColumn<bigint>;

  constructor(groups: Relation) {
    this.excess = new ObjectColumn(groups);
    this.totals = groups.attach(new Numbers());
  }

  add(row: number, weight: number, value: Exact): void {
    if (typeof value === 'number') {
      const term = value * weight;
      const total = this.totals.at(row) + term;
      if (Math.abs(term) <= Number.MAX_SAFE_INTEGER && Math.abs(total) <= Number.MAX_SAFE_INTEGER) {
        this.totals.put(row, total);
        return;
      }
    }
    this.addWide(row, weight, value);
  }

  read(row: number, results: Value[], at: number): number {
    results[at] = this.totalOf(row);
    return at + 1;
  }

  get numbers(): Numbers | null {
    return this.excess.isEmpty ? this.totals : null;
  }

  merge(row: number, times: number, other: this, otherRow: number): void {
    this.add(row, times, other.totalOf(otherRow));
  }

  copy(other: this): void {
    this.totals.copy(other.totals);
    this.excess.copy(other.excess);
  }

  image(image: Image): void {
    this.excess.image(image);
  }

  /** This is kept out of `add`, so that V8 finds that small enough to inline. */
  private addWide(row: number, weight: number, value: Exact): void {
    const total = toExact(this.wideTotal(row) + BigInt(value) * BigInt(weight));
    this.totals.put(row, typeof total === 'number' ? total : 0);
    this.excess.set(row, typeof total === 'number' ? null : total);
  }

  private totalOf(row: number): Exact {
    return this.excess.get(row) === null ? this.totals.at(row) : toExact(this.wideTotal(row));
  }

  private wideTotal(row: number): bigint {
    return (this.excess.get(row) ?? 0n) + BigInt(this.totals.at(row));
  }
}

const ZERO = new BigDecimal(0n, 0);

export class DecimalSum implements Accumulator {
  private readonly totals: ObjectColumn<BigDecimal>;

  constructor(groups: Relation) {
    this.totals = new ObjectColumn(groups);
  }

  add(row: number, weight: number, value: BigDecimal): void {
    const term = weight === 1 ? value : multiplyDecimal(value, new BigDecimal(BigInt(weight), 0));
    this.totals.set(row, addDecimal(this.totals.get(row) ?? ZERO, term));
  }

  read(row: number, results: Value[], at: number): number {
    results[at] = this.totals.get(row) ?? ZERO;
    return at + 1;
  }

  merge(row: number, times: number, other: this, otherRow: number): void {
    this.add(row, times, other.totals.get(otherRow) ?? ZERO);
  }

  copy(other: this): void {
    this.totals.copy(other.totals);
  }

  bytes(): number {
    return this.totals.bytes();
  }

  image(image: Image): void {
    this.totals.image(image);
  }
}

/** The three parts of a `FloatSum` for each group. */
export class FloatSums implements Accumulator {
  private readonly highs: Numbers;
  private readonly lows: Numbers;
  private readonly rests: ObjectColumn<bigint>;
  private readonly sum = new FloatSum();
  private readonly term = new FloatSum();

  constructor(groups: Relation) {
    this.highs = groups.attach(new Numbers());
    this.lows = groups.attach(new Numbers());
    this.rests = new ObjectColumn(groups);
  }

  add(row: number, weight: number, value: number): void {
    this.load(row, this.sum).add(value, weight);
    this.store(row);
  }

  read(row: number, results: Value[], at: number): number {
    results[at] = this.load(row, this.sum).value();
    return at + 1;
  }

  merge(row: number, times: number, other: this, otherRow: number): void {
    this.load(row, this.sum).addSum(other.load(otherRow, this.term), times);
    this.store(row);
  }

  copy(other: this): void {
    this.highs.copy(other.highs);
    this.lows.copy(other.lows);
    this.rests.copy(other.rests);
  }

  bytes(): number {
    return this.rests.bytes();
  }

  image(image: Image): void {
    this.rests.image(image);
  }

  private load(row: number, sum: FloatSum): FloatSum {
    sum.high = this.highs.at(row);
    sum.low = this.lows.at(row);
    sum.rest = this.rests.get(row) ?? 0n;
    return sum;
  }

  private store(row: number): void {
    const { high, low, rest } = this.sum;
    this.highs.put(row, high);
    this.lows.put(row, low);
    this.rests.set(row, rest === 0n ? null : rest);
  }
}

/** The first entry of each group. All are kept, since any may become the first, unless rows only ever arrive. */
export class First extends Forest implements Accumulator {
  read(row: number, results: Value[], at: number): number {
    if (this.sizeOf(row) === 0) for (let i = 0; i < this.width; i++) results[at + i] = null;
    else this.entryAt(row, 0, results, at);
    return at + this.width;
  }

  /** A branch begins with the first entry under it, as a leaf does. */
  readCells(row: number, columns: readonly Column[], cells: Float64Array, at: number): number {
    const root = this.rootOf(row);
    for (let i = 0; i < this.width; i++)
      cells[at + i] = root === 0 ? columns[at + i].find(null) : this.arena.at(root + HEADER + i);
    return at + this.width;
  }
}

/** The two values on either side of a fraction of the way through each group's values. */
export class Middles extends Forest implements Accumulator {
  private readonly fraction: BigDecimal;

  constructor(unit: Unit, kinds: readonly CellKind[], descending: readonly boolean[], fraction: string) {
    super(unit, kinds, descending);
    this.fraction = stringToDecimal(fraction) as BigDecimal;
  }

  read(row: number, results: Value[], at: number, fraction = this.fraction): number {
    const size = this.sizeOf(row);
    if (size === 0) results[at] = results[at + 1] = null;
    else {
      const ranks = middleRanks(fraction, size);
      this.entryAt(row, ranks[0], results, at);
      this.entryAt(row, ranks[1], results, at + 1);
    }
    return at + 2;
  }
}

/** Reads the values that a `Middles` keeps, at another fraction. It has no state of its own. */
export class SharedMiddles implements Accumulator {
  private readonly fraction: BigDecimal;

  constructor(
    private readonly keeper: () => Middles,
    fraction: string,
  ) {
    this.fraction = stringToDecimal(fraction) as BigDecimal;
  }

  read(row: number, results: Value[], at: number): number {
    return this.keeper().read(row, results, at, this.fraction);
  }

  merge(): void {}

  copy(): void {}
}

/** Each group as one value: the last part of every entry, in order. Reading it costs as much as the group is large. */
export class Collect extends Forest implements Accumulator {
  read(row: number, results: Value[], at: number): number {
    const items: Value[] = [];
    const { arena, width } = this;
    const collect = (from: number, to: number) => {
      for (let slot = from; slot < to; slot += width + 1) {
        const item = arena.valueAt(slot, width - 1);
        for (let copy = 0; copy < arena.at(slot + width); copy++) push(items, item);
      }
    };
    if (this.sizeOf(row) > 0) arena.forEachLeaf(this.rootOf(row), collect);
    results[at] = items;
    return at + 1;
  }
}
