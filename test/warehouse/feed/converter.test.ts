import { expect, test } from 'vitest';
import { toHost } from '../../../src/core/conversions/to-host.ts';
import { record, type Type } from '../../../src/core/typed/type.ts';
import { converterOf } from '../../../src/warehouse/feed/converter.ts';

const POWERS = Array.from({ length: 16 }, (_, power) => 10 ** power);
const NUMBERS = [
  ...POWERS.flatMap((power) => [power - 1, power, 9 * power - 1, Math.floor(1.2345678901234567 * power), -power]),
  Number.MAX_SAFE_INTEGER,
  2n ** 60n,
  null,
];

test.each([0, 1, 2, 7, 8, 9, 15, 16, 20])('a row with %i places is the same however often it is converted', (scale) => {
  const type = record(['amount', '7'], Array(2).fill({ kind: 'decimal', scale, nullable: true } as Type));
  const rows = NUMBERS.map((number) => [number, 5]);
  const convert = converterOf(type);
  for (let i = 0; i < 3000; i++) convert([i, i]);
  expect(rows.map(convert)).toStrictEqual(rows.map(toHost(type)));
});
