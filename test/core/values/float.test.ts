import fc from 'fast-check';
import { expect, test } from 'vitest';
import { stringToFloat } from '../../../src/core/values/float.ts';
import { FloatSum } from '../../../src/core/values/float-sum.ts';
import * as p from '../../../src/core/values/primitives.ts';
import { floats, holds, nearestFloat, units } from './oracles.ts';

const MAX = Number.MAX_VALUE;

test('what is not finite is null', () => {
  const results = [
    p.addFloat(MAX, MAX),
    p.subtractFloat(-MAX, MAX),
    p.multiplyFloat(1e308, 10),
    p.divideFloat(1, 0),
    p.divideFloat(0, 0),
    p.sqrt(-1),
    p.ln(0),
    p.exp(1000),
    p.pow(-8, 0.5),
    p.pow(0, -1),
  ];
  expect(results).toEqual(results.map(() => null));
  expect([p.sqrt(9), p.ln(1), p.exp(0), p.pow(2, 10), p.absFloat(-2)]).toEqual([3, 0, 1, 1024, 2]);
});

test('there is no negative zero', () => {
  const results = [
    p.negateFloat(0),
    p.multiplyFloat(-1, 0),
    p.divideFloat(-1e-300, 1e300),
    p.pow(-1e-300, 3),
    p.ceilFloat(-0.5),
    p.truncateFloat(-0.5),
    p.roundFloat(-0.001, 2),
    stringToFloat('-0.0'),
  ];
  expect(results).toEqual(results.map(() => 0));
});

test('whole parts and rounding go by the printed digits', () => {
  expect([p.floorFloat(-2.5), p.ceilFloat(2.1), p.truncateFloat(2.9)]).toEqual([-3, 3, 2]);
  expect([p.floorFloat(1e23), p.roundFloat(1e23, 0), p.roundFloat(1.005, 2)]).toEqual([10n ** 23n, 10n ** 23n, 101]);
});

test('text goes both ways', () => {
  holds(floats, (x) => {
    expect(stringToFloat(p.floatToString(x))).toBe(x);
  });
  for (const text of ['', ' 1', 'NaN', 'Infinity', '1e999', '0x1', '.5', '1e']) expect(stringToFloat(text)).toBe(null);
});

const terms = fc.oneof(
  floats,
  fc.integer().map((cents) => cents / 100),
  fc.constantFrom(MAX, -MAX, Number.MIN_VALUE, 1e16, 1, 2 ** -53, 2 ** -106, 2 ** 899),
);
const weights = fc.oneof(fc.integer({ min: -3, max: 3 }), fc.maxSafeInteger());

test('a sum is the exact sum rounded once, at every step', () => {
  holds(fc.array(fc.tuple(terms, weights)), (changes) => {
    const sum = new FloatSum();
    let exact = 0n;
    for (const [x, weight] of changes) {
      sum.add(x, weight);
      exact += units(x) * BigInt(weight);
      expect(sum.value()).toBe(nearestFloat(exact, units(1)));
    }
  });
});

test('terms that are taken out leave no trace', () => {
  holds(fc.array(terms), terms, (passing, kept) => {
    const sum = new FloatSum();
    for (const x of passing) sum.add(x, 1);
    sum.add(kept, 1);
    for (const x of passing) sum.add(x, -1);
    expect(sum.value()).toBe(kept);
  });
});

test('sums that plain addition gets wrong', () => {
  expect(p.sumFloat([1e16, 1, null, -1e16])).toBe(1);
  expect(p.sumFloat([1, 2 ** -53, 2 ** -200])).toBe(1 + 2 ** -52);
  expect(p.sumFloat([MAX, MAX, -MAX])).toBe(MAX);
  expect(p.sumFloat([MAX, MAX])).toBe(null);
  expect(p.sumFloat([])).toBe(0);
});
