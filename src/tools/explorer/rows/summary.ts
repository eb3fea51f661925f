// What one column holds in some rows. Every figure is exact, and takes one pass over the rows and a few over their distinct values.

import { isMoment, isNumber } from '../../../core/typed/build.ts';
import type { Type } from '../../../core/typed/type.ts';
import { decimalToFloat, subtractDecimal } from '../../../core/values/decimal.ts';
import { subtractExact } from '../../../core/values/exact.ts';
import { hashValue } from '../../../core/values/hash.ts';
import { reserveElements, tick } from '../../../core/values/limits.ts';
import { BigDecimal, compare, type Exact, same, type Value } from '../../../core/values/value.ts';
import type { ColumnSummary } from './calls.ts';
import { cellOf } from './layout.ts';

const BINS = 12;
const COMMONEST = 4;

interface Tally {
  readonly values: Value[];
  readonly counts: number[];
  readonly nulls: number;
}

export function summaryOf(rows: Int32Array, read: (row: number) => Value, type: Type): ColumnSummary {
  const tally = tallyOf(rows, read);
  const { values, counts, nulls } = tally;
  const summary = { nulls, distinct: values.length, range: null, histogram: [], commonest: [] };
  if (values.length === 0) return summary;
  const least = values.reduce((a, b) => (compare(b, a) < 0 ? b : a));
  const greatest = values.reduce((a, b) => (compare(b, a) > 0 ? b : a));
  const range = [cellOf(least, type), cellOf(greatest, type)] as const;
  const hasBins = (isNumber(type) || isMoment(type)) && values.length > COMMONEST;
  const binOf = hasBins ? binning(least, greatest, type) : null;
  if (binOf) return { ...summary, range, histogram: histogramOf(tally, binOf, type) };
  const commonest = commonestIn(tally).map((i) => ({ value: cellOf(values[i], type), count: counts[i] }));
  return { ...summary, range, commonest };
}

/** Counts by open addressing: a `Map` tells equal decimals and collections apart, and stops at 2^24 entries. */
function tallyOf(rows: Int32Array, read: (row: number) => Value): Tally {
  const values: Value[] = [];
  const counts: number[] = [];
  let nulls = 0;
  reserveElements(rows.length);
  /** One more than a position in `values`, or 0 for a free slot. At least half of them stay free. */
  const slots = new Int32Array(2 ** Math.ceil(Math.log2(2 * rows.length + 2)));
  const mask = slots.length - 1;
  for (const row of rows) {
    tick();
    const value = read(row);
    if (value === null) {
      nulls++;
      continue;
    }
    let slot = hashValue(value) & mask;
    while (slots[slot] !== 0 && !same(values[slots[slot] - 1], value)) slot = (slot + 1) & mask;
    if (slots[slot] === 0) {
      slots[slot] = values.push(value);
      counts.push(0);
    }
    counts[slots[slot] - 1]++;
  }
  return { values, counts, nulls };
}

/** Of two values that are as common as each other, the lesser comes first. */
function commonestIn({ values, counts }: Tally): number[] {
  const order = (a: number, b: number) => counts[b] - counts[a] || compare(values[a], values[b]);
  let best: number[] = [];
  for (let i = 0; i < values.length; i++) {
    if (best.length < COMMONEST || order(i, best[COMMONEST - 1]) < 0)
      best = [...best, i].sort(order).slice(0, COMMONEST);
  }
  return best;
}

/** Gives each value its bin, never a lower one for a greater value. Null if a double cannot measure the range. */
function binning(least: Value, greatest: Value, type: Type): ((value: Value) => number) | null {
  const distance = (value: Value) => {
    // Halves, so that the distance between any two Floats is finite.
    if (type.kind === 'float') return (value as number) / 2 - (least as number) / 2;
    if (value instanceof BigDecimal) return decimalToFloat(subtractDecimal(value, least as BigDecimal));
    return Number(subtractExact(value as Exact, least as Exact));
  };
  const span = distance(greatest);
  // Whole steps get a whole width, or some bins would have room for more values than others.
  const width = type.kind === 'float' || least instanceof BigDecimal ? span / BINS : Math.ceil((span + 1) / BINS);
  if (!(width > 0 && span < Number.MAX_VALUE)) return null;
  return (value) => Math.min(BINS - 1, Math.floor(distance(value) / width));
}

/** A bin is named by the least and greatest values in it, so no rounded edge can make its count wrong. */
function histogramOf(
  { values, counts }: Tally,
  binOf: (value: Value) => number,
  type: Type,
): ColumnSummary['histogram'] {
  const bins: { from: Value; to: Value; count: number }[] = [];
  for (const [i, value] of values.entries()) {
    tick();
    const at = binOf(value);
    bins[at] ??= { from: value, to: value, count: 0 };
    const bin = bins[at];
    bin.count += counts[i];
    if (compare(value, bin.from) < 0) bin.from = value;
    if (compare(value, bin.to) > 0) bin.to = value;
  }
  return Array.from(bins, (bin) => ({
    from: cellOf(bin?.from ?? null, type),
    to: cellOf(bin?.to ?? null, type),
    count: bin?.count ?? 0,
  }));
}
