import { expect, test } from 'vitest';
import { DATE, decimal, INT, nullable } from '../../../src/core/typed/type.ts';
import { column, failureOf, load, notesOf, refusal } from './folder.ts';

test.each([
  '31/01/2024',
  '1/31/2024',
  '31.1.2024',
  '31. 1. 2024',
  '01-31-2024',
  '1/31/24',
  '2024.01.31',
  '31 Jan 2024',
  '31-JAN-24',
  '31JAN2024',
  '2024-Jan-31',
  '"Wednesday, January 31st, 2024"',
])('%s is a date', async (cell) => {
  expect(await column([cell])).toEqual(['Date', '2024-01-31']);
});

test.each([
  ['2024-01-31T09:30:00.25Z', '2024-01-31T09:30:00.250000'],
  ['2024-01-31 09:30:00.1234560', '2024-01-31T09:30:00.123456'],
  ['2024-01-31T23:59:59.999999999Z', '2024-01-31T23:59:59.999999'],
  ['31 Jan 2024 09:30:00.1234569 +01:00', '2024-01-31T08:30:00.123456'],
  ['2024-01-31T00:30+01:00', '2024-01-30T23:30:00'],
  ['2024-01-31 23:30:00-0530', '2024-02-01T05:00:00'],
  ['2024-01-31 09:30:00 UTC', '2024-01-31T09:30:00'],
  ['31.01.2024 09:30:00', '2024-01-31T09:30:00'],
  ['1/31/2024 12:05 AM', '2024-01-31T00:05:00'],
  ['"Jan 31, 2024, 9:30:01\u202fpm"', '2024-01-31T21:30:01'],
])('%s is a timestamp', async (cell, value) => {
  expect(await column([cell])).toEqual(['Timestamp', value]);
});

test('a year of two digits is 1969 to 2068', async () => {
  expect(await column(['69-02-01', '24-02-01'], { dates: 'YMD' })).toEqual(['Date', '1969-02-01', '2024-02-01']);
  expect(await notesOf('x\n1 Feb 24\n1 Feb 35\n1 Feb 45\n')).toEqual([
    "t.csv:4: read '1 Feb 45' as a date in 2045 (the option `century` changes this)",
  ]);
});

test('years that would all be far in the future are refused', async () => {
  const cells = ['1 Feb 68', '1 Feb 55'];
  expect(await failureOf(column(cells))).toMatch(
    /^t.csv:3: .* may be in 1955 or in 2055\n.*`century: 1940`.*`century: 1969`/,
  );
  expect(await column(cells, { century: 1940 })).toEqual(['Date', '1968-02-01', '1955-02-01']);
  expect(await column(cells, { century: 1969 })).toEqual(['Date', '2068-02-01', '2055-02-01']);
});

test.each([
  ['t.csv', 'x\n1e3\ninf\n2\n-inf\n', "t.csv:3: 'inf'"],
  ['t.jsonl', '{"x": 1e3}\n{"x": Infinity}\n{"x": NaN}\n{"x": -Infinity}', "t.jsonl:2: 'Infinity'"],
])('the infinities of %s are counted', async (from, text, first) => {
  expect(await notesOf(text, { from })).toEqual([`${first} is infinite; read 2 such numbers as null`]);
});

test('`century` is the first of the hundred years', async () => {
  const cells = ['1 Feb 49', '1 Feb 50', '29 Feb 00', '1 Feb 1901'];
  expect(await column(cells, { century: 1950 })).toEqual([
    'Date',
    '2049-02-01',
    '1950-02-01',
    '2000-02-29',
    '1901-02-01',
  ]);
  expect(await column(cells, { century: 1900 })).toEqual(['String', ...cells]);
});

test.each([
  [[66, 68, 69, 71], 1910],
  [[55, 85, 2], 1920],
  [[45, 50, 58, 67, 75, 83, 91, 99, 7], 1920],
])('the years %j would be torn apart, and %i holds them together', async (years, century) => {
  const cells = years.map((year) => `1 Feb ${String(year).padStart(2, '0')}`);
  for (const type of [undefined, DATE])
    expect(await failureOf(column(cells, { type }))).toContain(`\`century: ${century}\``);
});

test('the files of a glob are torn together', async () => {
  const files = { 'a.csv': 'day\n1 Feb 68\n', 'b.csv': 'day\n1 Feb 69\n' };
  expect(await refusal(files, { from: '*.csv' })).toMatch(/^a.csv:2: .* would be in 2068, but '1 Feb 69' in 1969/);
});

test('the options settle what the file does not', async () => {
  expect(await column(['01/02/2024', '2024-03-04'], { dates: 'DMY' })).toEqual(['Date', '2024-02-01', '2024-03-04']);
  expect(await column(['01/02/2024'], { dates: 'MDY', type: DATE })).toEqual(['Date', '2024-01-02']);
  expect(await column(['1.234'], { decimal: ',' })).toEqual(['Int', 1234]);
  expect(await column(['1.234'], { between: ';', decimal: '.' })).toEqual(['Decimal(3)', '1.234']);
});

test('a date that is the same in both orders needs nothing', async () => {
  expect(await column(['01/01/2024', '2/2/2024'])).toEqual(['Date', '2024-01-01', '2024-02-02']);
});

test.each([1, 50_000])('a row settles its column after %i rows, declared or not', async (rows) => {
  const text = `day;amount\n${'01/02/2024;1.200\n'.repeat(rows)}02/13/2024;0,5\n`;
  for (const columns of [{}, { day: DATE, amount: decimal(1) }]) {
    const table = await load(text, { columns });
    expect(table.columns).toBe('day: Date, amount: Decimal(1)');
    expect(table.rows).toEqual([...Array(rows).fill(['2024-01-02', '1200.0']), ['2024-02-13', '0.5']]);
  }
});

test('other columns settle a column, even those that the table ignores', async () => {
  const text = 'qty;price;sent;paid\n1.200;2,75;01.02.2024;31.01.2024\n';
  expect((await load(text)).rows).toEqual([[1200, '2.75', '2024-02-01', '2024-01-31']]);
  expect((await load(text, { columns: { qty: INT, sent: DATE } })).rows).toEqual([[1200, '2024-02-01']]);
});

test('other files settle a column, but its own file comes first', async () => {
  const files = { 'a.csv': 'n,day\n1,01/02/2024\n', 'b.csv': 'day,n\n13/02/2024,2\n' };
  const days = async (all) => (await load(all, { from: '*.csv' })).rows.map((row) => row[1]);
  expect(await days(files)).toEqual(['2024-02-01', '2024-02-13']);
  const american = { 'c.csv': 'n,day\n3,03/04/2024\n4,03/14/2024\n' };
  expect(await days({ 'b.csv': 'n,day\n2,13/02/2024\n', ...american })).toEqual([
    '2024-02-13',
    '2024-03-04',
    '2024-03-14',
  ]);
  expect(await refusal({ ...files, ...american }, { from: '*.csv' })).toMatch(/^a.csv:2: .*more than one date/);
});

test.each([',', '\t', '|'])('1.234 is a decimal between %j', async (between) => {
  expect(await column(['1.234'], { between })).toEqual(['Decimal(3)', '1.234']);
});

test.each([
  ['a day or a month', ['2024-01-31', '01/02/2024'], {}],
  ['a day or a month, declared', ['01/02/2024'], { type: DATE }],
  ['a day or a year', ['31/01/24'], {}],
  ['a point between semicolons', ['5', '1.234'], { between: ';' }],
  ['a point between semicolons, declared', ['1.000'], { between: ';', type: INT }],
  ['a comma', ['"1,234"'], {}],
  ['a comma, declared', ['"1,234"'], { type: decimal(3) }],
  ['a date against the option', ['01/31/2024'], { type: DATE, dates: 'DMY' }],
])('refuses %s', async (_, cells, settings) => {
  expect(await failureOf(column(cells, settings))).toMatchSnapshot();
});

test('columns that disagree settle nothing', async () => {
  expect(await refusal('a,b,c\n01/02/2024,13/02/2024,02/13/2024\n')).toMatch(/^t.csv:2: '01\/02\/2024' in column 'a'/);
  expect(await refusal('a;b;c\n1.234;2,5;2.5\n')).toMatch(/^t.csv:2: '1.234' in column 'a'/);
  expect(await refusal('a,b\n1.234,"2,5"\n')).toMatch(/^t.csv:2: '1.234' in column 'a'/);
});

test.each([
  [['- $220.00', '"+ $1,150.00"'], '-220.00', '1150.00'],
  [['" $(1,030.00)"', '$ (2.00)', ' $-   ', '$   5.00'], '-1030.00', '-2.00', null, '5.00'],
  [['"R$ 1.048,00"', '"-R$ 30,00"'], '1048.00', '-30.00'],
  [["'-30.00", "'+2.5", `"'-1,200"`], '-30.00', '2.50', '-1200.00'],
  [[`"'-1,200"`, '2.5'], '-1200.00', '2.50'],
])('a declared column takes the amounts %j', async (cells, ...values) => {
  expect((await column(cells, { type: nullable(decimal(2)) })).slice(1)).toEqual(values);
});

test('two kinds of dollars are not added up', async () => {
  expect(await refusal('n\nUS$5\nA$5\n', { columns: { n: INT } })).toContain('earlier rows are in US$');
});

test('a day of one digit may be padded with a space', async () => {
  expect(await column(['Jan  5 2024  9:30AM'])).toEqual(['Timestamp', '2024-01-05T09:30:00']);
});
