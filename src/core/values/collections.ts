// Primitives on collections. Each keeps the order of its argument, so an ascending bag stays ascending.
import { addExact, ceilExact, floorExact, multiplyExact, subtractExact, toExact } from './exact.ts';
import { push, reserveElements, tick } from './limits.ts';
import { Numbering } from './numbering.ts';
import { type BigDecimal, compare, type Exact, type Value } from './value.ts';

type Collection = readonly Value[];

const NULL_PAIR: Collection = [null, null];

function compareAndTick(a: Value, b: Value): number {
  tick();
  return compare(a, b);
}

/** Sorts in place, ascending. */
export function sortBag(xs: Value[]): Value[] {
  return xs.sort(compareAndTick);
}

/** A null in place of a pair reads as two nulls, as it does in a pattern. */
export function asPair(element: Value): Collection {
  return (element as Collection | null) ?? NULL_PAIR;
}

/** Two lists → a list. */
export function append(xs: Collection, ys: Collection): Collection {
  if (xs.length === 0) return ys;
  if (ys.length === 0) return xs;
  reserveElements(xs.length + ys.length);
  return xs.concat(ys);
}

/** Two bags → a bag. The sort finds the two ascending runs, and only merges them. */
export function appendBags(xs: Collection, ys: Collection): Collection {
  const both = append(xs, ys);
  return both === xs || both === ys ? both : sortBag(both as Value[]);
}

/** Two collections → `xs` without the first match of each of `ys`. */
export function difference(xs: Collection, ys: Collection): Collection {
  if (ys.length === 0) return xs;
  const unwanted = new Numbering();
  const counts = new Int32Array(ys.length);
  for (const y of ys) {
    tick();
    counts[unwanted.add(y)]++;
  }
  const kept: Value[] = [];
  for (const x of xs) {
    tick();
    const number = unwanted.find(x);
    if (number >= 0 && counts[number] > 0) counts[number]--;
    else push(kept, x);
  }
  return kept;
}

/** A collection → its first appearances. */
export function distinct(xs: Collection): Collection {
  if (xs.length < 2) return xs;
  const seen = new Numbering();
  for (const x of xs) {
    tick();
    seen.add(x);
  }
  return seen.values;
}

/** A collection of `{key, value}` → one of `{key, values}`, in order of first appearance. */
export function group(pairs: Collection): Collection {
  const keys = new Numbering();
  const groups: [Value, Value[]][] = [];
  for (const pair of pairs) {
    const [key, value] = asPair(pair);
    const number = keys.add(key);
    if (number === groups.length) push(groups, [key, [value]]);
    else push(groups[number][1], value);
  }
  return groups;
}

/** A collection of `{key1, …, keyN, value}`, a list of N Bools → the list of values. Stable. */
export function orderBy(rows: Collection, descending: Collection): Collection {
  const keyCount = descending.length;
  reserveElements(rows.length);
  const ordered = (rows as readonly Collection[]).toSorted((a, b) => {
    for (let i = 0; i < keyCount; i++) {
      const order = compareAndTick(a[i], b[i]);
      if (order !== 0) return descending[i] ? -order : order;
    }
    return 0;
  });
  return ordered.map((row) => row[keyCount]);
}

function copied(xs: Collection, start: number, end: number): Collection {
  const part = xs.slice(start, end);
  reserveElements(part.length);
  return part;
}

/** Int, a collection → a list. */
export function take(count: Exact, xs: Collection): Collection {
  return count >= xs.length ? xs : copied(xs, 0, Math.max(Number(count), 0));
}

/** Int, a collection → a list. */
export function skip(count: Exact, xs: Collection): Collection {
  return count <= 0 ? xs : copied(xs, Number(count), xs.length);
}

/** A collection → its first element; null if it is empty. */
export function head(xs: Collection): Value {
  return xs.length === 0 ? null : xs[0];
}

/** A list → a list. */
export function reverse(xs: Collection): Collection {
  reserveElements(xs.length);
  return xs.toReversed();
}

/** A collection of T → one of T?. */
export function orNull(xs: Collection): Collection {
  return xs.length === 0 ? [null] : xs;
}

/** The ranks, from 0, on either side of a fraction of the way through so many values. They are equal if it falls on one. */
export function middleRanks({ digits, scale }: BigDecimal, size: number): [number, number] {
  const place = multiplyExact(toExact(digits), size - 1);
  return [floorExact(place, scale) as number, ceilExact(place, scale) as number];
}

/** A collection without nulls, a Decimal from 0 to 1 → the pair of values at its `middleRanks`; null if it is empty. */
export function valuesAround(xs: Collection, fraction: BigDecimal): Collection | null {
  if (xs.length === 0) return null;
  const sorted = xs.toSorted(compareAndTick);
  return middleRanks(fraction, xs.length).map((rank) => sorted[rank]);
}

/** Int, Int → a list of Int, with both ends. */
export function range(first: Exact, last: Exact): Collection {
  if (last < first) return [];
  const size = Number(subtractExact(last, first)) + 1;
  reserveElements(size);
  const numbers = new Array<Value>(size);
  for (let i = 0; i < size; i++) numbers[i] = addExact(first, i);
  return numbers;
}

/** Two lists → a list of pairs, as long as the shorter. */
export function zip(xs: Collection, ys: Collection): Collection {
  const pairs: Value[] = [];
  for (let i = 0; i < xs.length && i < ys.length; i++) push(pairs, [xs[i], ys[i]]);
  return pairs;
}

/** A list → a list of `(row, before, upto, after)`. Only a plain loop calls this: stored rows go to a window node. */
export function windows(xs: Collection): Collection {
  let upto: Collection = [];
  return xs.map((row, i) => {
    tick();
    const before = upto;
    upto = copied(xs, 0, i + 1);
    return [row, before, upto, copied(xs, i + 1, xs.length)];
  });
}
