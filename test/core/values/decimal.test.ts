import fc from 'fast-check';
import { expect, test } from 'vitest';
import { stringToDecimal } from '../../../src/core/values/decimal.ts';
import * as p from '../../../src/core/values/primitives.ts';
import { BigDecimal } from '../../../src/core/values/value.ts';
import { canonical, floats, holds, nearestFloat, wholes } from './oracles.ts';

const scales = fc.integer({ min: 0, max: 20 });
const decimals = fc.tuple(wholes, scales, scales).map(([x, zeros, scale]) => least(x * 10n ** BigInt(zeros), scale));
const at40 = (x) => x.digits * 10n ** BigInt(40 - x.scale);

function least(digits, scale) {
  return scale > 0 && digits % 10n === 0n ? least(digits / 10n, scale - 1) : new BigDecimal(digits, scale);
}

test('arithmetic is exact, at the least scale', () => {
  holds(decimals, decimals, (a, b) => {
    expect(p.addDecimal(a, b)).toEqual(least(at40(a) + at40(b), 40));
    expect(p.subtractDecimal(a, b)).toEqual(least(at40(a) - at40(b), 40));
    expect(p.multiplyDecimal(a, b)).toEqual(least(at40(a) * at40(b), 80));
    expect(p.sumDecimal([a, null, b, p.negateDecimal(a)])).toEqual(b);
    expect(p.divideDecimal(a, b)).toBe(b.digits === 0n ? null : nearestFloat(at40(a), at40(b)));
    expect(p.exactToDecimal(canonical(at40(a)), 40)).toEqual(a);
  });
});

test('a long run of zeros goes', () => {
  expect(p.exactToDecimal(7n * 10n ** 200_000n, 200_001)).toEqual(new BigDecimal(7n, 1));
});

test('whole parts and rounding', () => {
  const x = stringToDecimal('-2.345');
  expect([p.floorDecimal(x), p.ceilDecimal(x), p.truncateDecimal(x)]).toEqual([-3, -2, -2]);
  expect([0, 2, 4].map((places) => p.roundDecimal(x, places))).toEqual([-2, -235, -23450]);
  expect(p.decimalToString(p.absDecimal(x))).toBe('2.345');
  expect(p.roundedDivideDecimal(x, stringToDecimal('0.1'), 1)).toBe(-235);
  expect(p.roundedDivideDecimal(x, stringToDecimal('0.0'), 1)).toBe(null);
});

test('a Float is taken at its printed digits', () => {
  const printed = (x) => p.decimalToString(p.floatToDecimal(x));
  expect([0.1, -1.5e-7, 1e23, 0, 100].map(printed)).toEqual(['0.1', '-0.00000015', `1${'0'.repeat(23)}`, '0', '100']);
  holds(floats, (x) => {
    const decimal = p.floatToDecimal(x);
    expect(decimal).toEqual(least(decimal.digits, decimal.scale));
    expect(p.decimalToFloat(decimal)).toBe(x);
  });
});

test('text goes both ways', () => {
  holds(decimals, (x) => {
    expect(stringToDecimal(p.decimalToString(x))).toEqual(x);
  });
  expect(p.decimalToString(stringToDecimal('-0.00'))).toBe('0');
});

test.each(['', '.5', '5.', '1e3', '1,5', '1.2.3', ' 1.5'])('%j is no Decimal', (text) => {
  expect(stringToDecimal(text)).toBe(null);
});
