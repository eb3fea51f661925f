import fc from 'fast-check';
import { expect, test } from 'vitest';
import { stringToInt } from '../../../src/core/values/exact.ts';
import * as p from '../../../src/core/values/primitives.ts';
import { canonical, holds, nearestFloat, wholes } from './oracles.ts';

const scales = fc.integer({ min: 0, max: 25 });
const abs = (x) => (x < 0n ? -x : x);

test('arithmetic agrees with bigints and gives canonical values', () => {
  holds(wholes, wholes, (a, b) => {
    const [x, y] = [canonical(a), canonical(b)];
    expect(p.addExact(x, y)).toBe(canonical(a + b));
    expect(p.subtractExact(x, y)).toBe(canonical(a - b));
    expect(p.multiplyExact(x, y)).toBe(canonical(a * b));
    expect(p.negateExact(x)).toBe(canonical(-a));
    expect(p.absExact(x)).toBe(canonical(abs(a)));
    expect(p.div(x, y)).toBe(b === 0n ? null : canonical(a / b));
    expect(p.mod(x, y)).toBe(b === 0n ? null : canonical(a % b));
    expect(p.sumExact([x, null, y, x])).toBe(canonical(2n * a + b));
  });
});

test('a quotient is rounded once, from the subnormals to beyond the Floats', () => {
  const shifts = fc.oneof(fc.constant(0n), fc.bigInt(0n, 1200n), fc.bigInt(1000n, 1080n));
  holds(wholes, shifts, wholes, shifts, (a, up, b, down) => {
    const expected = b === 0n ? null : nearestFloat(a << up, b << down);
    expect(p.divideExact(canonical(a << up), canonical(b << down))).toBe(expected);
  });
});

test('ties go to the even Float', () => {
  expect(p.divideExact(2n ** 53n + 1n, 1)).toBe(2 ** 53);
  expect(p.divideExact(2n ** 53n + 3n, 1)).toBe(2 ** 53 + 4);
  expect(p.divideExact(-1, 2n ** 1075n)).toBe(0);
  expect(p.divideExact(3, 2n ** 1075n)).toBe(2 * Number.MIN_VALUE);
  expect(p.divideExact(2n ** 1024n - 2n ** 970n - 1n, 1)).toBe(Number.MAX_VALUE);
  expect(p.divideExact(2n ** 1024n - 2n ** 970n, 1)).toBe(null);
});

test('every power of two is reached exactly', () => {
  let expected = Number.MIN_VALUE;
  for (let exponent = 0n; expected < Number.POSITIVE_INFINITY; exponent++, expected *= 2) {
    expect(p.divideExact(canonical(1n << exponent), 1n << 1074n)).toBe(expected);
  }
});

test('widening to Float reads as the digits do, and stops at the extremes', () => {
  holds(wholes, scales, (a, scale) => {
    expect(p.exactToFloat(canonical(a), scale)).toBe(Number(`${a}e-${scale}`));
  });
  expect(p.exactToFloat(10n ** 400n, 2)).toBe(Number.MAX_VALUE);
  expect(p.exactToFloat(-(10n ** 400n), 0)).toBe(-Number.MAX_VALUE);
});

test('floor, ceiling and truncation enclose the number', () => {
  holds(wholes, scales, (a, scale) => {
    const unit = 10n ** BigInt(scale);
    const below = (a - (((a % unit) + unit) % unit)) / unit;
    expect(p.floorExact(canonical(a), scale)).toBe(canonical(below));
    expect(p.ceilExact(canonical(a), scale)).toBe(canonical(a % unit === 0n ? below : below + 1n));
    expect(p.truncateExact(canonical(a), scale)).toBe(canonical(a / unit));
  });
});

test('rounding looks at the first digit that goes', () => {
  const rounded = (a, b, places) => {
    const longer = (a * 10n ** BigInt(places + 1)) / b;
    return canonical((longer + (longer < 0n ? -5n : 5n)) / 10n);
  };
  holds(wholes, wholes, scales, scales, (a, b, scale, places) => {
    expect(p.roundExact(canonical(a), scale, places)).toBe(rounded(a, 10n ** BigInt(scale), places));
    expect(p.roundedDivideExact(canonical(a), canonical(b), places)).toBe(b === 0n ? null : rounded(a, b, places));
  });
  expect([25, -25, 24, -4].map((x) => p.roundExact(x, 1, 0))).toEqual([3, -3, 2, 0]);
});

test('text keeps every place', () => {
  expect([p.exactToString(330, 2), p.exactToString(-5, 3), p.exactToString(0, 1)]).toEqual(['3.30', '-0.005', '0.0']);
  holds(wholes, (a) => {
    expect(stringToInt(p.exactToString(canonical(a), 0))).toBe(canonical(a));
  });
  expect(['-0', '+7', '007', '00000000000000000001'].map(stringToInt)).toEqual([0, 7, 7, 1]);
});

test('a number has the same text as the bigint that equals it, at every scale', () => {
  const numbers = [0, 1, 99, 100, 2 ** 31, 10 ** 15 - 1, 10 ** 15, 1_000_000_000_000_001, Number.MAX_SAFE_INTEGER];
  for (const x of numbers.flatMap((it) => [it, 0 - it]))
    for (let scale = 0; scale <= 18; scale++) expect(p.exactToString(x, scale)).toBe(p.exactToString(BigInt(x), scale));
});

test.each(['', ' 1', '1 ', '1\n', '1.0', '1e3', '0x10', '1_000', '-', '٣'])('%j is no Int', (text) => {
  expect(stringToInt(text)).toBe(null);
});
