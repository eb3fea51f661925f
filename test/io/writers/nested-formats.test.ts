import { readFileSync } from 'node:fs';
import path from 'node:path';
import { DuckDBInstance } from '@duckdb/node-api';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import {
  BOOL,
  bag,
  DATE,
  decimal,
  FLOAT,
  INT,
  list,
  NEVER,
  NULL,
  nullable,
  record,
  STRING,
  TIMESTAMP,
  tuple,
} from '../../../src/core/typed/type.ts';
import { FIRST_DAY, LAST_DAY } from '../../../src/core/values/calendar.ts';
import { exactToDecimal } from '../../../src/core/values/decimal.ts';
import { toExact } from '../../../src/core/values/exact.ts';
import { compare } from '../../../src/core/values/value.ts';
import { describeSource, readSource } from '../../../src/io/readers/index.ts';
import { writeJson, writeJsonLines } from '../../../src/io/writers/json.ts';
import { writeParquet } from '../../../src/io/writers/parquet.ts';
import { failureOf, refusal, sourceOf } from '../readers/folder.ts';
import { pagesOf } from '../readers/parquet-samples.ts';

const DAY = 86_400_000_000n;
const names = fc.uniqueArray(
  fc.constantFrom('a', 'A', 'a.b', 'b', '__proto__', 'constructor', '2024', '7', 'list', 'array', 'å "ø"\t', ''),
  { minLength: 1, maxLength: 4 },
);
const scalars = [
  BOOL,
  INT,
  FLOAT,
  STRING,
  DATE,
  TIMESTAMP,
  NULL,
  decimal(2),
  decimal(45),
  decimal(null),
  list(NEVER),
  record([], []),
];

function types(depth) {
  const scalar = fc.constantFrom(...scalars);
  const inner = depth > 0 && types(depth - 1);
  const present = inner
    ? fc.oneof(
        scalar,
        inner.map(list),
        inner.map(bag),
        fc.array(inner, { minLength: 2, maxLength: 3 }).map(tuple),
        records(inner),
      )
    : scalar;
  return fc.tuple(present, fc.boolean()).map(([type, isNullable]) => nullable(type, isNullable || type.nullable));
}

function records(fields) {
  return names.chain((chosen) => fc.tuple(...chosen.map(() => fields)).map((all) => record(chosen, all)));
}

const exacts = fc
  .oneof(...[7n, 53n, 63n, 64n, 127n, 300n].map((bits) => fc.bigInt(-(2n ** bits) - 1n, 2n ** bits)))
  .map(toExact);

function valuesOf(type) {
  if (type.kind === 'never') return fc.constant(null);
  return type.nullable ? fc.option(presentValuesOf(type), { freq: 3 }) : presentValuesOf(type);
}

function presentValuesOf(type) {
  switch (type.kind) {
    case 'bool':
      return fc.boolean();
    case 'float':
      return fc.double({ noNaN: true, noDefaultInfinity: true }).map((x) => x + 0);
    case 'string':
      return fc.oneof(
        fc.string({ unit: 'binary' }),
        fc.constantFrom('\ufeffa', '\ufffd', '\\ud800', ',"1":', '}]\\', ' '),
      );
    case 'date':
      return fc.integer({ min: FIRST_DAY, max: LAST_DAY });
    case 'timestamp':
      return fc.bigInt(BigInt(FIRST_DAY) * DAY, BigInt(LAST_DAY + 1) * DAY - 1n).map(toExact);
    case 'struct':
      return fc.tuple(...type.fields.map(valuesOf));
    case 'list':
    case 'bag':
      return fc
        .array(valuesOf(type.element), { maxLength: type.element === NEVER ? 0 : 3 })
        .map((items) => (type.kind === 'bag' ? items.sort(compare) : items));
    default:
      return type.scale === null ? fc.tuple(exacts, fc.nat(30)).map(([x, scale]) => exactToDecimal(x, scale)) : exacts;
  }
}

const tables = records(types(3)).chain((row) =>
  fc.array(valuesOf(row), { maxLength: 12 }).map((rows) => ({
    columns: row.names.map((name, i) => ({ name, type: row.fields[i] })),
    rows,
  })),
);

async function written(write, name, exported) {
  const source = sourceOf({}, { from: name });
  await write(exported, { draft: path.join(source.folder, name), name, gzip: name.endsWith('.gz'), options: {} });
  return source;
}

async function readBack(source, declared) {
  const columns = declared ?? (await describeSource(source, [], true));
  const rows = [];
  await readSource(source, columns, (values) => rows.push([...values]));
  return { columns: columns.map(({ name, type }) => ({ name, type })), rows };
}

test.each([
  ['t.json', writeJson, true],
  ['t.jsonl.gz', writeJsonLines, true],
  ['t.parquet', writeParquet, false],
])('any table comes back from %s', async (name, write, isDeclared) => {
  const comesBack = fc.asyncProperty(tables, async (table) => {
    expect(await readBack(await written(write, name, table), isDeclared ? table.columns : null)).toEqual(table);
  });
  await fc.assert(comesBack, { seed: 4, numRuns: 200, endOnFailure: true });
});

const extremes = {
  columns: Object.entries({ id: INT, price: decimal(2), day: DATE, at: TIMESTAMP, tags: list(nullable(STRING)) }).map(
    ([name, type]) => ({ name, type }),
  ),
  rows: [
    [2n ** 70n, 10, LAST_DAY, BigInt(LAST_DAY + 1) * DAY - 1n, ['007', null]],
    [-1, 0, FIRST_DAY, 0, []],
  ],
};

test('JSON shows its types to inference', async () => {
  const source = await written(writeJson, 't.json', extremes);
  expect(await readBack(source)).toEqual(extremes);
  expect(readFileSync(path.join(source.folder, 't.json'), 'utf8')).toMatchSnapshot();
});

test('DuckDB gets every digit of a long number from Parquet, and {} for a record without fields', async () => {
  const columns = [INT, INT, decimal(2), record([], [])].map((type, i) => ({ name: `c${i}`, type }));
  const [widest, wider] = [10n ** 38n - 1n, 10n ** 45n + 1n];
  const { folder } = await written(writeParquet, 't.parquet', { columns, rows: [[widest, wider, -wider, []]] });
  const connection = await (await DuckDBInstance.create()).connect();
  const result = await connection.runAndReadAll('SELECT * FROM read_parquet($1)', [path.join(folder, 't.parquet')]);
  expect(result.columnTypes().map(String)).toEqual(['DECIMAL(38,0)', 'VARCHAR', 'VARCHAR', 'VARCHAR']);
  expect(result.getRowsJson()).toEqual([[`${widest}`, `${wider}`, `-${10n ** 43n}.01`, '{}']]);
});

test('a changed byte in any page of an exported Parquet file is noticed', async () => {
  const columns = [INT, list(STRING)].map((type, i) => ({ name: `c${i}`, type }));
  const rows = Array.from({ length: 50 }, (_, i) => [i, [`${i % 2}`]]);
  const { folder } = await written(writeParquet, 't.parquet', { columns, rows });
  const file = readFileSync(path.join(folder, 't.parquet'));
  expect(pagesOf(file).map(({ header }) => header.type)).toEqual(['DATA_PAGE_V2', 'DICTIONARY_PAGE', 'DATA_PAGE_V2']);
  for (const { end } of pagesOf(file)) {
    const spoiled = Buffer.from(file).fill(file[end - 1] ^ 1, end - 1, end);
    expect(await refusal(spoiled, { from: 't.parquet' })).toContain('fails its checksum');
  }
});

test('Parquet keeps rows across row groups', async () => {
  const rows = Array.from({ length: 100_003 }, (_, i) => [i % 7 ? i : null]);
  const back = await readBack(
    await written(writeParquet, 't.parquet', { columns: [{ name: 'n', type: nullable(INT) }], rows }),
  );
  expect(compare(back.rows, rows)).toBe(0);
});

test.each([
  ['a number of 1,001 digits', INT, 10n ** 1000n],
  ['half a character', list(STRING), ['\ud800']],
])('Parquet refuses %s', async (_, type, value) => {
  const table = { columns: [{ name: 'x', type }], rows: [[value]] };
  expect(await failureOf(written(writeParquet, 't.parquet', table))).toMatchSnapshot();
});
