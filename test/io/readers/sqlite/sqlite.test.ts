import { readFileSync } from 'node:fs';
import path from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { decimal, INT, STRING } from '../../../../src/core/typed/type.ts';
import { Sqlite as Database } from '../../../../src/io/sqlite/library.ts';
import { failureOf, load, rowsOf, sourceOf } from '../folder.ts';

const read = (sql, settings = {}) => load(new Database().exec(sql).serialize(), { from: 't.db', ...settings });

async function column(declared, literals, settings = {}) {
  const values = literals.map((literal) => `(${literal})`).join();
  const { columns, rows } = await read(`CREATE TABLE t (x ${declared}); INSERT INTO t VALUES ${values}`, settings);
  return [columns.slice(3), ...rows.flat()];
}

test.each([
  ['INTEGER', ['9223372036854775807', 'NULL'], ['Int?', 2n ** 63n - 1n, null]],
  ['INTEGER', ['1', "'some'"], ['String', '1', 'some']],
  ['', ['1', '2.5'], ['Float', 1, 2.5]],
  ['', ['9007199254740993', '2.5'], ['String', '9007199254740993', '2.5']],
  ['REAL', ['1.234', '1e300'], ['Float', 1.234, 1e300]],
  ['NUMERIC(10,2)', ['19.9', '5'], ['Decimal(2)', '19.90', '5.00']],
  ['NUMERIC', ['0.1 + 0.2'], ['Float', 0.1 + 0.2]],
  ['REAL', ['1.5', '9e999', '-9e999'], ['Float?', 1.5, null, null]],
  ['REAL', ['9e999'], ['Float?', null]],
  ['TEXT', ["'12'", "'NA'"], ['String', '12', 'NA']],
  ['TEXT', ["'2024-01-31'", "'0000-00-00'"], ['Date?', '2024-01-31', null]],
  ['TEXT', ["'2024-01-31 09:30:00.123456789'"], ['Timestamp', '2024-01-31T09:30:00.123456']],
  ['BOOLEAN', ['0', '1'], ['Bool', false, true]],
  ['VARCHAR(5)', ["'12'", "''"], ['String', '12', '']],
  ['TEXT', ["'2024-01-31'"], ['Date', '2024-01-31']],
  ['DATETIME', ["'2024-01-31 09:30:00.5'"], ['Timestamp', '2024-01-31T09:30:00.500000']],
])('%s of %j', async (declared, literals, expected) => {
  expect(await column(declared, literals)).toEqual(expected);
});

test('declared columns take what fits exactly', async () => {
  const x = decimal(3);
  expect(await column('', ['19.9', '2', "'1.200'"], { columns: { x } })).toEqual([
    'Decimal(3)',
    '19.900',
    '2.000',
    '1.200',
  ]);
  expect(await column('BOOL', ['1'], { columns: { x: INT } })).toEqual(['Int', 1]);
});

test('text that is not UTF-8 is refused, and read with the encoding that the hint names', async () => {
  const literals = ["'é\ufffd'", "CAST(x'4de46c' AS TEXT)", "CAST(x'4df66c' AS TEXT)", "CAST(x'80' AS TEXT)"];
  const message = await failureOf(column('TEXT', literals));
  expect(message).toMatchSnapshot();
  const [, encoding] = /encoding: '(.*?)'/.exec(message);
  expect(await column('TEXT', literals, { encoding })).toEqual(['String', 'é\ufffd', 'Mäl', 'Möl', '€']);
});

test("a view's texts stay apart, though it declares no type for them", async () => {
  const sql = "CREATE VIEW v AS SELECT '1.' || column1 AS version FROM (VALUES (1), (10))";
  expect(await read(sql)).toEqual({ columns: 'version: String', rows: [['1.1'], ['1.10']] });
});

test('a database may store UTF-16', async () => {
  const sql = "PRAGMA encoding = 'UTF-16le'; CREATE TABLE t (x TEXT); INSERT INTO t VALUES ('é😀\ufffd')";
  expect((await read(sql)).rows).toEqual([['é😀\ufffd']]);
});

test('a view, odd names, and a BLOB that is not read', async () => {
  const sql = `CREATE TABLE t (a, b); INSERT INTO t VALUES (1, x'00'); CREATE VIEW "a""; b" AS SELECT a AS "Order ""ID", b FROM t`;
  expect((await read(sql, { table: 'a"; b', columns: { 'order_"id': INT } })).rows).toEqual([[1]]);
});

test('sees the commits of an open database in WAL mode, and changes nothing', async () => {
  const source = sourceOf('', { from: 't.db' });
  const file = path.join(source.folder, 't.db');
  const database = new Database(file);
  onTestFinished(() => void database.close());
  database.exec(
    'PRAGMA journal_mode = WAL; CREATE TABLE t (x); INSERT INTO t VALUES (1); BEGIN; INSERT INTO t VALUES (2)',
  );
  const contents = () => [file, `${file}-wal`].map((name) => readFileSync(name, 'hex'));
  const before = contents();
  expect(await rowsOf(source, [{ name: 'x', type: INT }])).toEqual([[1]]);
  expect(contents()).toEqual(before);
});

test.each([
  ['several tables', () => read('CREATE TABLE a (x); CREATE TABLE b (x INTEGER PRIMARY KEY AUTOINCREMENT)')],
  ['a missing table', () => read('CREATE TABLE a (x); CREATE TABLE orders (x)', { table: 'order' })],
  ['a missing column', () => column('', ['1'], { columns: { price: INT } })],
  ['a BLOB', () => column('', ['1', "x'00'"])],
  ['infinity', () => column('', ['9e999'], { columns: { x: INT } })],
  ['null for a String', () => column('', ['NULL'], { columns: { x: STRING } })],
  ['rounding', () => column('', ['0.1 + 0.2'], { columns: { x: decimal(2) } })],
  ['another file', () => load('a,b\n1,2\n', { from: 't.db' })],
  ['a broken view', () => read('CREATE VIEW v AS SELECT * FROM gone')],
])('refuses %s', async (_, work) => {
  expect(await failureOf(work())).toMatchSnapshot();
});
