import fc from 'fast-check';
import { expect, test } from 'vitest';
import { sortBag } from '../../../src/core/values/collections.ts';
import { hashValue } from '../../../src/core/values/hash.ts';
import * as p from '../../../src/core/values/primitives.ts';
import { holds } from './oracles.ts';

const small = fc.option(fc.integer({ min: 0, max: 5 }));
const pairLists = fc.array(fc.tuple(small, small), { maxLength: 40, size: 'max' }).map(Object.freeze);
const alike = (a) => (b) => JSON.stringify(a) === JSON.stringify(b);
const firsts = (xs) => xs.filter((x, i) => xs.findIndex(alike(x)) === i);

test('distinct and group keep first appearances', () => {
  holds(pairLists, (pairs) => {
    expect(p.distinct(pairs)).toEqual(firsts(pairs));
    const keys = firsts(pairs.map(([key]) => key));
    expect(p.group(pairs)).toEqual(
      keys.map((key) => [key, pairs.filter(([k]) => k === key).map(([, value]) => value)]),
    );
  });
  expect(p.group([null, [1, 2]])).toEqual([
    [null, [null]],
    [1, [2]],
  ]);
});

test('values with one hash stay apart', () => {
  const [a, b] = [2n ** 60n, 2n ** 60n + 2147483647n];
  expect(hashValue(a)).toBe(hashValue(b));
  expect(p.distinct([a, b, a])).toEqual([a, b]);
  expect(p.difference([a, b], [b])).toEqual([a]);
});

test('difference removes the first match of each element', () => {
  holds(pairLists, pairLists, (xs, ys) => {
    const expected = [...xs];
    for (const y of ys) if (expected.some(alike(y))) expected.splice(expected.findIndex(alike(y)), 1);
    expect(p.difference(xs, ys)).toEqual(expected);
  });
});

test('appending keeps a list in order and a bag ascending', () => {
  holds(pairLists, pairLists, (xs, ys) => {
    expect(p.append(xs, ys)).toEqual([...xs, ...ys]);
    expect(p.appendBags(Object.freeze(sortBag([...xs])), Object.freeze(sortBag([...ys])))).toEqual(
      sortBag([...xs, ...ys]),
    );
  });
});

test('orderBy is stable, and descending puts nulls last', () => {
  const rows = Object.freeze([
    [1, 'b', 'first'],
    [null, 'a', 'last'],
    [1, 'b', 'second'],
    [1, 'a', 'top'],
  ]);
  expect(p.orderBy(rows, [true, false])).toEqual(['top', 'first', 'second', 'last']);
});

test('positions', () => {
  const xs = Object.freeze([3, 1, 2]);
  const counts = [-1, 2, 10n ** 400n, -(10n ** 400n)];
  expect(counts.map((n) => p.take(n, xs))).toEqual([[], [3, 1], xs, []]);
  expect(counts.map((n) => p.skip(n, xs))).toEqual([xs, [2], [], xs]);
  expect([p.head(xs), p.head([]), p.reverse(xs), p.orNull(xs), p.orNull([])]).toEqual([3, null, [2, 1, 3], xs, [null]]);
  expect([xs, [10, 9, 1, 2], []].map((values) => p.valuesAround(values, p.textToDecimal('0.5')))).toEqual([
    [2, 2],
    [2, 9],
    null,
  ]);
  expect(p.zip(xs, ['a'])).toEqual([[3, 'a']]);
});

test('a range may cross the end of the safe integers', () => {
  expect([p.range(-1, 1), p.range(1, 0)]).toEqual([[-1, 0, 1], []]);
  expect(p.range(2 ** 53 - 1, 2n ** 53n + 1n)).toEqual([2 ** 53 - 1, 2n ** 53n, 2n ** 53n + 1n]);
});
