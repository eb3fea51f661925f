import fc from 'fast-check';
import { expect, test } from 'vitest';
import { BOOL, DATE, decimal, FLOAT, INT, list, nullable, STRING, TIMESTAMP } from '../../../src/core/typed/type.ts';
import { FIRST_DAY, LAST_DAY } from '../../../src/core/values/calendar.ts';
import { exactToString, toExact } from '../../../src/core/values/exact.ts';
import { Failure } from '../../../src/core/values/failure.ts';
import { dateToString, timestampToString } from '../../../src/core/values/time-text.ts';
import { describeSource, readSource } from '../../../src/io/readers/index.ts';
import { column, failureOf, load, notesOf, refusal, rowsOf, sourceOf } from './folder.ts';

test.each([
  [INT, ['007', '+47', '2.00', '1.2e3', '"1,000"', '$5'], [7, 47, 2, 1200, 1000, 5]],
  [decimal(2), ['1', '1.500', '2.5e-1', '"-$1,234.50"', '($3)'], ['1.00', '1.50', '0.25', '-1234.50', '-3.00']],
  [decimal(null), ['1.50', '2e3', '0.0'], ['1.5', '2000', '0']],
  [FLOAT, ['0.1', '-0.0', '9007199254740993', '5e-324'], [0.1, 0, 2 ** 53, 5e-324]],
  [decimal(5), ['5%', '12.5 %', '(1.234%)', '0.07'], ['0.05000', '0.12500', '-0.01234', '0.07000']],
  [nullable(FLOAT), ['12%', 'NaN', '-Inf', 'Infinity', '+inf'], [0.12, null, null, null, null]],
  [nullable(INT), ['12E3', '2019-', 'n/a', '"NULL"'], [12000, -2019, null, null]],
  [nullable(DATE), ['0000-00-00', '2024-01-31', '-'], [null, '2024-01-31', null]],
  [nullable(STRING), ['1', 'NA', '-'], ['1', 'NA', '-']],
  [BOOL, ['TRUE', '0', 'Yes', 'f'], [true, false, true, false]],
  [DATE, ['20240131', '2024-02-01 00:00:00'], ['2024-01-31', '2024-02-01']],
  [STRING, ['', '""', ' 007 ', '"a ""b"""'], ['', '', ' 007 ', 'a "b"']],
  [nullable(STRING), ['', '""'], [null, '']],
])('a declared column %# takes %j', async (type, cells, values) => {
  expect((await column(cells, { type })).slice(1)).toEqual(values);
});

test.each([
  ['t.csv', 'x\n48%\n30\n', 't.csv:3'],
  ['t.csv', 'x\n30\n48%\n', 't.csv:2'],
  ['t.csv', `x\n48%\n${'0.25\n'.repeat(20_000)}30\n`, 't.csv:20003'],
  ['t.csv', `x\n${'0.25\n'.repeat(20_000)}30\n48%\n`, 't.csv:20002'],
  ['*.csv', { 'a.csv': 'x\n48%\n', 'b.csv': 'x\n30\n' }, 'b.csv:2'],
  ['t.jsonl', '{"x": "48%"}\n{"x": 30}\n', 't.jsonl:2'],
])('a bare number beside a percentage is refused: %#', async (from, files, place) => {
  for (const x of [decimal(2), FLOAT])
    expect(await refusal(files, { from, columns: { x } })).toContain(
      `${place}: '30' in column 'x' may be a percentage`,
    );
});

test('a note tells of a dump’s nulls among texts', async () => {
  const text = `name\n${'Alice\n'.repeat(20_000)}\\N\n\\Nina\n\\N\n`;
  expect(await notesOf(text)).toEqual([expect.stringMatching(/^t.csv:20002: .* read 2 such cells as null/)]);
  for (const nulls of [[], ['\\N']]) expect(await notesOf(text, { nulls })).toEqual([]);
});

test('any value that is written out plainly is read back', async () => {
  const day = 86_400_000_000n;
  const row = fc.tuple(
    fc.bigInt({ min: -(10n ** 17n), max: 10n ** 17n }).map(toExact),
    fc.integer(),
    fc.double({ noNaN: true, noDefaultInfinity: true }).map((x) => x + 0),
    fc.integer({ min: FIRST_DAY, max: LAST_DAY }),
    fc.bigInt({ min: BigInt(FIRST_DAY) * day, max: BigInt(LAST_DAY) * day }).map(toExact),
    fc.string({ unit: 'grapheme' }),
  );
  const rows = fc.sample(row, { seed: 7, numRuns: 5000 });
  const lines = rows.map(([int, fixed, float, date, time, text]) =>
    [
      int,
      exactToString(fixed, 3),
      float,
      dateToString(date),
      timestampToString(time),
      `"${text.replaceAll('"', '""')}"`,
    ].join(),
  );
  const source = sourceOf(['a,b,c,d,e,f', ...lines].join('\n'));
  const columns = await describeSource(source, [], true);
  expect(columns.map(({ type }) => type)).toEqual([INT, decimal(3), FLOAT, DATE, TIMESTAMP, STRING]);
  const read = [];
  await readSource(source, columns, (values) => read.push([...values]));
  expect(read).toEqual(rows);
});

test.each([
  ['a fraction for an Int', INT, ['2', '2.6']],
  ['three decimals for an Int', INT, ['1.234']],
  ['too many decimals', decimal(2), ['1.005']],
  ['a word for a number', INT, ['n/a']],
  ['a percentage for an Int', INT, ['200%']],
  ['an infinity for a decimal', decimal(1), ['Inf']],
  ['NaN for a Float without ?', FLOAT, ['NaN']],
  ['an empty cell', INT, ['']],
  ['two currencies', INT, ['$1', '2', '3 €']],
  ['two decimal marks', decimal(1), ['1.5', '"2,5"']],
  ['a Float out of range', FLOAT, ['1e400']],
  ['a number past the limit', INT, ['1'.repeat(1001)]],
  ['totals', INT, ['1', 'Total']],
  ['a day that does not exist', DATE, ['2023-02-29']],
  ['a time for a Date', DATE, ['2024-01-31 09:30']],
  ['a serial number for a Date', DATE, ['45322']],
  ['two orders of day and month', DATE, ['31/01/2024', '01/31/2024']],
  ['a word for a Bool', nullable(BOOL), ['maybe']],
  ['a list', list(INT), ['1']],
])('refuses %s', async (_, type, cells) => {
  expect(await failureOf(column(cells, { type }))).toMatchSnapshot();
});

test('an error names the line of its cell, counting line breaks inside quotes', async () => {
  expect(await refusal('a,b\r\n"x\r\ny",1\r\n\r\n"p\nq",z\r\n', { columns: { b: INT } })).toMatch(/^t.csv:6: 'z'/);
});

test('headers match exactly first, then without case, spaces, _ and -', async () => {
  const columns = { a: INT, A: INT, unit_price: INT, é: INT };
  expect((await load('A,a, Unit-Price ,e\u0301,x,x\n1,2,3,4,5,6\n', { columns })).rows).toEqual([[2, 1, 3, 4]]);
});

test.each([
  ['a missing column', 'id,qty\n1,2\n', { columns: { quantity: INT } }],
  ['a missing column with nothing like it', '1,2\n3,4\n', { columns: { id: INT } }],
  ['a column that two headers match', 'ID,Id\n1,2\n', { columns: { id: INT } }],
  ['more columns than the file has', '1\n', { columns: { a: INT, b: INT }, header: false }],
  ['the name of an inferred column', '1,2\n', { columns: { column2: INT }, rest: true, header: false }],
])('refuses %s', async (_, text, settings) => {
  expect(await refusal(text, settings)).toMatchSnapshot();
});

test('without a header, columns go by position', async () => {
  expect(await load('1|x|2.5\n2|y|3\n', { columns: { column3: INT }, header: false })).toMatchObject({
    rows: [[1], [2]],
  });
  expect(await load('1|x|2.5\n', { columns: { id: INT }, rest: true, header: false })).toEqual({
    columns: 'id: Int, column2: String, column3: Decimal(1)',
    rows: [[1, 'x', '2.5']],
  });
  expect((await load('', { columns: { id: INT }, header: false })).rows).toEqual([]);
});

test('describing declared columns does not read the rows', async () => {
  const declared = [{ name: 'a', type: INT }];
  expect(await describeSource(sourceOf('a,b\nx,1\n1,2,3\n'), declared, false)).toEqual(declared);
});

test('inferred columns are found again in a later file, which must fit them', async () => {
  const columns = await describeSource(sourceOf('n,s,none\n1,x,\n'), [], true);
  expect(await rowsOf(sourceOf('new;NONE;S;N\n0;;y;2\n'), columns)).toEqual([[2, 'y', null]]);
  const later = ['007,x,', '1.5,x,', '1,,', '1,x,y'].map((row) =>
    failureOf(rowsOf(sourceOf(`n,s,none\n${row}`), columns)),
  );
  expect(await Promise.all(later)).toMatchSnapshot();

  const [, second] = await describeSource(sourceOf('1,x\n', { header: false }), [], true);
  expect(await rowsOf(sourceOf('2,y\n', { header: false }), [second])).toEqual([['y']]);
});

test('a Failure of the receiver gets the place of its row, and any other error passes as it is', async () => {
  const read = (error) =>
    readSource(sourceOf('a,b\n1,1\n\n2,2\n'), [{ name: 'a', type: INT }], ([a]) => {
      if (a === 2) throw error;
    });
  expect(await failureOf(read(new Failure('repeated-key', 'key 2 is taken', 'drop it')))).toBe(
    't.csv:4: key 2 is taken\ndrop it',
  );
  const bug = new TypeError('bug');
  await expect(read(bug)).rejects.toBe(bug);
});
