import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { BOOL, DATE, decimal, FLOAT, INT, nullable, STRING, TIMESTAMP } from '../../src/core/type.ts';
import { Failure } from '../../src/runtime/failure.ts';
import { describeSource, readSource } from '../../src/sources/index.ts';
import { sourceOf } from './folder.ts';

const plain = vi.hoisted(() => ({ isOn: true, rowsTaken: 0 }));

vi.mock('../../src/sources/delimited/plain-rows.ts', async (original) => {
  const actual = await original();
  const compilePlainRows = (layout, ...rest) => {
    const asIfLarge = { ...layout, file: { ...layout.file, size: 2 ** 30 } };
    const loop = plain.isOn && actual.compilePlainRows(asIfLarge, ...rest);
    if (!loop) return null;
    return (cells) => {
      const taken = loop(cells);
      plain.rowsTaken += taken;
      return taken;
    };
  };
  return { ...actual, compilePlainRows };
});

const words = (text) => fc.constantFrom(...text.split(' '));
const KINDS = [
  [INT, fc.integer({ min: -20, max: 2000 }).map(String)],
  [decimal(2), words('1.5 0.25 12 -3.75 -0.00 999999999999.99 99999999999999 999999999999999')],
  [decimal(3), words('1.234 0.123 999.999 1000.000 -1.000 2.5 7')],
  [FLOAT, words('0.1 -0 1e3 0.3 123456.789012 0.0000000000001 5')],
  [DATE, words('2024-01-31 2024-02-29 0001-01-01 9999-12-31 01/02/2024 13/02/2024')],
  [TIMESTAMP, words('2024-01-31 2024-01-31T09:30:00')],
  [BOOL, words('true FALSE')],
  [STRING, words('a bc é 12 x"y NA')],
];
const odd = fc.oneof(
  words('007 -01 - 1. .5 +4 (1) 1,5 1,234 1.2.3 0.12345 9007199254740993 $5 NA -1 total c0 2023-02-29 0000-01-01'),
  words('2024-1-031 2024-01-3x 2024-01-311 20240131 "" "1" "a\nb" "a""b" "open "a"b , ; \n \r \n\n'),
  fc.constantFrom('', '', '', ' ', '\t', ' 1', '1 ', ' "a,b"'),
);

const tables = fc.array(fc.constantFrom(...KINDS), { minLength: 1, maxLength: 4 }).chain((kinds) => {
  const cells = kinds.map(([, usual]) => fc.oneof({ arbitrary: usual, weight: 14 }, { arbitrary: odd, weight: 1 }));
  return fc.record({
    types: fc.constant(kinds.map(([type]) => nullable(type, true))),
    rows: fc.array(fc.tuple(...cells), { minLength: 3, maxLength: 14 }),
    separator: fc.constantFrom(',', ';', '\t'),
    lineBreak: fc.constantFrom('\n', '\r\n', '\r'),
    options: fc.constantFrom({}, {}, {}, { nulls: ['NA', '-1'] }, { decimal: ',' }, { dates: 'MDY' }),
  });
});

async function outcome(isOn, source, declared) {
  plain.isOn = isOn;
  const seen = { rows: [] };
  try {
    seen.columns = await describeSource(source, declared, declared.length === 0);
    await readSource(source, seen.columns, (values) => {
      if (seen.rows.push([...values]) === 12) throw new Failure('repeated-key', 'this row is refused');
    });
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    seen.failure = [error.code, error.message, error.hint];
  }
  return seen;
}

test('plain rows give the same values, types, errors and lines as the general path', async () => {
  const agrees = fc.asyncProperty(tables, async ({ types, rows, separator, lineBreak, options }) => {
    const columns = types.map((type, i) => ({ name: `c${i}`, type }));
    const text = [columns.map(({ name }) => name), ...rows].map((row) => row.join(separator)).join(lineBreak);
    const source = sourceOf(text, { separator, ...options });
    for (const declared of [[], columns.toReversed().slice(0, 3)]) {
      expect(await outcome(true, source, declared)).toEqual(await outcome(false, source, declared));
    }
  });
  await fc.assert(agrees, { seed: 1, numRuns: 500 });
  expect(plain.rowsTaken).toBeGreaterThan(2000);
}, 60_000);
