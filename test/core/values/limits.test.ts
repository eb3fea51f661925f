import { afterEach, expect, test } from 'vitest';
import { Failure } from '../../../src/core/values/failure.ts';
import {
  checkMemory,
  MAX_COLLECTION_SIZE,
  MAX_DIGITS,
  push,
  restoring,
  setMemoryCheck,
  undoing,
} from '../../../src/core/values/limits.ts';
import * as p from '../../../src/core/values/primitives.ts';
import { BigDecimal } from '../../../src/core/values/value.ts';
import { failureOf } from './oracles.ts';

afterEach(() => setMemoryCheck(() => {}));

function doubledForEver(operator, start) {
  let x = start;
  for (let i = 0; i < 64; i++) x = operator(x, x);
}

function ofLength(length) {
  const xs = [];
  xs[length - 1] = 0;
  return xs;
}

test.each([
  ['range', () => p.range(1, 1_000_000_000_000)],
  ['a range of bigints', () => p.range(1, 10n ** 400n)],
  ['append', () => p.append(ofLength(MAX_COLLECTION_SIZE), [1])],
  ['push', () => push(ofLength(MAX_COLLECTION_SIZE), 1)],
  ['split', () => p.split('', 'a'.repeat(MAX_COLLECTION_SIZE + 1))],
])('%s refuses too many elements', (_, action) => {
  expect(failureOf(action)).toBe(
    'limit: a collection would have more than 25,000,000 elements (filter or aggregate it earlier)',
  );
});

test.each([
  ['padLeft', () => p.padLeft(10n ** 400n, 'ab', '')],
  ['concat', () => doubledForEver(p.concat, 'a')],
  ['replace', () => p.replace('a', 'b'.repeat(100_000), 'a'.repeat(100_000))],
  ['join', () => p.join('b'.repeat(100_000), p.split('', 'a'.repeat(100_000)))],
])('%s refuses too long a text', (_, action) => {
  expect(failureOf(action)).toBe('limit: a text would have more than 100,000,000 characters');
});

test.each([
  ['squaring an Int', () => doubledForEver(p.multiplyExact, -3)],
  ['squaring a Decimal', () => doubledForEver(p.multiplyDecimal, new BigDecimal(3n, 0))],
  ['squaring a tenth', () => doubledForEver(p.multiplyDecimal, new BigDecimal(1n, 1))],
  ['rounding', () => p.roundExact(1, 0, 1e9)],
  ['reading', () => p.textToInt('9'.repeat(2 * MAX_DIGITS))],
])('%s refuses too many digits', (_, action) => {
  expect(failureOf(action)).toBe(
    'limit: a number would have more than 1,000,000 digits (round it, or compute with Floats)',
  );
});

test('a number may have all the digits of the limit', () => {
  const bound = 10n ** BigInt(MAX_DIGITS);
  expect(p.subtractExact(bound, 1) === bound - 1n).toBe(true);
});

test('the host can stop a collection that is growing, and is asked only now and then', () => {
  let checks = 0;
  setMemoryCheck(() => {
    if (++checks === 3) throw new Failure('limit', 'out of memory');
  });
  const xs = [];
  const grow = () => {
    while (xs.length < 1_000_000) push(xs, 0);
  };
  expect(failureOf(grow)).toBe('limit: out of memory');
  expect(xs.length).toBeGreaterThan(8000);
});

test('undoing asks for no memory, and restoring asks as work does', () => {
  const asked = [];
  setMemoryCheck((use, bytes) => asked.push([use, bytes]));
  undoing(() => checkMemory('state', 1));
  restoring(() => checkMemory('state', 2));
  checkMemory('state', 3);
  expect(asked).toEqual([
    ['work', 2],
    ['state', 3],
  ]);
});
