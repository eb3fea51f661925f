import path from 'node:path';
import fc from 'fast-check';
import { readSheet } from 'read-excel-file/node';
import { expect, test } from 'vitest';
import {
  BOOL,
  DATE,
  decimal,
  FLOAT,
  INT,
  list,
  nullable,
  record,
  STRING,
  showType,
  TIMESTAMP,
} from '../../../src/core/typed/type.ts';
import { FIRST_DAY, LAST_DAY } from '../../../src/core/values/calendar.ts';
import { exactToDecimal } from '../../../src/core/values/decimal.ts';
import { toExact } from '../../../src/core/values/exact.ts';
import { describeSource, readSource } from '../../../src/io/readers/index.ts';
import { StagedExports } from '../../../src/io/writers/staging.ts';
import { folderWith } from '../../support/folder.ts';

const exact = fc.oneof(fc.bigInt(-9999n, 9999n), fc.bigInt(-(10n ** 16n), 10n ** 16n), fc.bigInt()).map(toExact);
const day = fc.oneof(fc.integer({ min: FIRST_DAY, max: LAST_DAY }), fc.integer({ min: -25_600, max: -25_500 }));
const moment = fc
  .tuple(day, fc.nat(86_399_999), fc.constantFrom(0, 0, 1))
  .map(([days, ms, micro]) => toExact(BigInt(days) * 86_400_000_000n + BigInt(ms * 1000 + micro)));
const text = fc.string({
  unit: fc.constantFrom(...'=a1,;"\'<& \t\r\n\0\x1b\ufeff\uffff\u2028\x85é😀_', '_x000D_', 'x0041'),
  maxLength: 4,
});
const KINDS = [
  [INT, exact],
  [decimal(2), exact],
  [decimal(20), exact],
  [decimal(null), fc.tuple(exact, fc.nat(20)).map(([digits, scale]) => exactToDecimal(digits, scale))],
  [
    FLOAT,
    fc
      .oneof(
        fc.double({ noNaN: true, noDefaultInfinity: true }),
        fc.nat().map((n) => n / 7),
      )
      .map((x) => x + 0),
  ],
  [BOOL, fc.boolean()],
  [DATE, day],
  [TIMESTAMP, moment],
  [STRING, text],
];

const tables = fc.array(fc.constantFrom(...KINDS), { minLength: 1, maxLength: 4 }).chain((kinds) =>
  fc.record({
    columns: fc.constant(kinds.map(([type], i) => ({ name: `c "${i}`, type: nullable(type) }))),
    rows: fc.array(fc.tuple(...kinds.map(([, values]) => fc.option(values, { freq: 4 }))), { maxLength: 6 }),
  }),
);

async function written(target, columns, rows) {
  const staged = new StagedExports();
  const row = record(
    columns.map(({ name }) => name),
    columns.map(({ type }) => type),
  );
  await staged.stage(target, rows, list(row));
  await staged.publish();
}

async function readBack(source, columns) {
  const rows = [];
  await readSource(source, columns, (row) => rows.push([...row]));
  return rows;
}

test.each([
  ['t.csv', {}],
  ['t.tsv.gz', { header: false }],
  ['t.csv', { separator: '::', decimal: ',', nulls: ['NA'] }],
  ['t.xlsx', {}],
  ['t.xlsx', { header: false, sheet: 'A & "B"' }],
  ['t.sqlite', { table: 'a "b"', overwrite: true }],
])('%s with %j gives the same values, or refuses what would not read back', async (name, options) => {
  const target = { folder: folderWith(), path: name, options };
  const property = fc.asyncProperty(tables, async ({ columns, rows }) => {
    const failure = await written(target, columns, rows).catch((error) => error);
    if (!failure) return void expect(await readBack(target, columns)).toEqual(rows);
    if (failure.message.includes('NUL')) return void expect(rows[0].join()).toContain('\0');
    expect(failure.message).toMatch(/^cannot write t\.(csv|tsv\.gz|xlsx): row \d has only nulls/);
    expect(rows.some((row) => row.every((value) => value === null))).toBe(true);
  });
  await fc.assert(property, { seed: 1, numRuns: 50 });
});

test.each(['t.csv', 't.xlsx', 't.db'])(
  '%s keeps usual types, and rows of nulls, without a declaration',
  async (name) => {
    const types = [INT, INT, decimal(3), decimal(3), BOOL, DATE, TIMESTAMP, STRING].map((type) => nullable(type));
    const columns = types.map((type, i) => ({ name: `c${i}`, type }));
    const rows = [
      types.map(() => null),
      [7, 10n ** 30n, 1200, 10n ** 20n, true, 19_753, 0, '007'],
      types.map(() => null),
    ];
    const target = { folder: folderWith(), path: name, options: {} };
    await written(target, columns, rows);
    const inferred = await describeSource(target, [], true);
    expect(inferred.map(({ type }) => showType(type))).toEqual(types.map(showType));
    expect(await readBack(target, inferred)).toEqual(rows);
  },
);

test('another reader finds text where a formula or a long number would be, and JSON for a list', async () => {
  const folder = folderWith();
  const columns = [STRING, INT, decimal(2), DATE, list(INT)].map((type, i) => ({ name: `c${i}`, type }));
  await written({ folder, path: 't.xlsx', options: {} }, columns, [['=1+1', 2n ** 53n + 1n, 1990, 19_753, [1, 2]]]);
  const [, row] = await readSheet(path.join(folder, 't.xlsx'));
  expect(row).toEqual(['=1+1', '9007199254740993', 19.9, new Date('2024-01-31'), '[1,2]']);
});

const NAMES = ['a', 'b c', 'Total', '2024', '1.5', '2024-01-31', '# x', '=f', 'NA', 'x,y', 'true'];
const WORDS = [
  ...NAMES,
  'sep=;',
  '12',
  '4.10',
  '4.1',
  '-',
  'null',
  '',
  ' ',
  "'=f",
  '+47 1',
  '* see note',
  'Source: us',
  '// y',
];
const small = fc.integer({ min: -1, max: 3 });
const UNTIDY = [
  [STRING, fc.constantFrom(...WORDS)],
  [STRING, fc.constantFrom(...WORDS)],
  [INT, small],
  [DATE, small],
];

/** Tables that look as if they had titles, remarks, totals, a second header or none. */
const untidyTables = fc
  .tuple(
    fc.uniqueArray(fc.constantFrom(...NAMES), { minLength: 1, maxLength: 3 }),
    fc.array(fc.constantFrom(...UNTIDY), { minLength: 3, maxLength: 3 }),
  )
  .chain(([names, all]) => {
    const kinds = all.slice(0, names.length);
    const row = fc.tuple(...kinds.map(([, values]) => fc.option(values, { freq: 5 })));
    const heading = names.map((name, i) => (kinds[i][0] === STRING ? name : null));
    const withTotals = (rows) => [
      ...rows,
      kinds.map(([type], i) =>
        type === INT ? rows.reduce((sum, it) => sum + it[i], 0) : type === STRING ? 'Total' : null,
      ),
    ];
    const rows = fc.array(fc.oneof({ arbitrary: row, weight: 5 }, { arbitrary: fc.constant(heading), weight: 1 }), {
      maxLength: 5,
    });
    return fc.record({
      columns: fc.constant(names.map((name, i) => ({ name, type: nullable(kinds[i][0]) }))),
      rows: fc.oneof(rows, rows.map(withTotals)),
    });
  });

/** The options that say that a file's rows are all data. */
const AS_DATA = { 'footer: 0': { footer: 0 }, 'header: true': { header: true }, "comment: ''": { comment: '' } };

async function readAsData(source, columns) {
  try {
    return await readBack(source, columns);
  } catch (error) {
    const [, more] =
      Object.entries(AS_DATA).find(
        ([text, option]) => error.hint?.includes(`\`${text}\``) && !(Object.keys(option)[0] in source.options),
      ) ?? [];
    if (!more) throw error;
    return readAsData({ ...source, options: { ...source.options, ...more } }, columns);
  }
}

test.each(['t.csv', 't.tsv', 't.xlsx', 't.sqlite', 't.json', 't.parquet'])(
  'rows that look like no data come back from %s, if need be with the option that the hint gives',
  async (name) => {
    const source = { folder: folderWith(), path: name, options: {} };
    const property = fc.asyncProperty(untidyTables, async ({ columns, rows }) => {
      const failure = await written({ ...source, options: { overwrite: true } }, columns, rows).catch((error) => error);
      if (failure)
        expect(failure.message).toMatch(
          /^cannot write t\.(csv|tsv|xlsx): row \d (has only nulls|is the same as the header)/,
        );
      else expect(await readAsData(source, columns)).toEqual(rows);
    });
    await fc.assert(property, {
      seed: Number(process.env.IQL_SEED ?? 1),
      numRuns: Number(process.env.IQL_RUNS ?? 60),
    });
  },
);
