import { describe, expect, test } from 'vitest';
import writeXlsxFile from 'write-excel-file/node';
import { decimal, INT, nullable, STRING } from '../../../../src/core/typed/type.ts';
import { failureOf, load, notesOf, schemaOf, sourceOf } from '../folder.ts';
import { CLOCK, DATE, DAYS, MONEY, raw, STAMP, sheetXml, stored, workbook, ZIP } from './workbook.ts';

const read = (bytes, settings = {}) => load(bytes, { from: 't.xlsx', ...settings });
const sheet = (rows, settings = {}) => read(workbook({ Data: rows }), settings);
const formula = (result, type = 'n') => raw(`t="${type}"`, `<f>A1</f><v>${result}</v>`);

async function column(cells, { book = {}, ...settings } = {}) {
  const { columns, rows } = await read(
    workbook({ Data: [['n', 'x'], ...cells.map((x, n) => [n, x])] }, book),
    settings,
  );
  return [columns.split('x: ')[1], ...rows.map((row) => row.at(-1))];
}

test.each([
  ['stored digits', [stored('19.899999999999999'), stored('7.0000000000000007E-2')], ['Decimal(2)', '19.90', '0.07']],
  ['three places', [1.234, 5], ['Decimal(3)', '1.234', '5.000']],
  ['a long integer', [stored('9007199254740993'), stored('1E+18')], ['Int', 9007199254740993n, 10n ** 18n]],
  ['a computed constant', [1 / 3, 2], ['Float', 1 / 3, 2]],
  ['formulas', [formula(0.1 + 0.2), formula('', 'str')], ['Decimal(1)?', '0.3', null]],
  ['shown places', [stored(5, MONEY)], ['Decimal(2)', '5.00']],
  ['a word in a format', [stored(5, DAYS)], ['Int', 5]],
  ['codes', [stored(2134, ZIP), stored(90210, ZIP)], ['String', '02134', '90210']],
  ['numbers as text', [1.5, '1.234,50', ' 7 '], ['Decimal(2)', '1.50', '1234.50', '7.00']],
  ['texts that would merge', ['4.1', '4.2', '4.10'], ['String', '4.1', '4.2', '4.10']],
  ['a text that would merge with a number', [4.1, '4.10'], ['String', '4.1', '4.10']],
  ['texts that do not', ['4.10', '4.2', '4.10', 5], ['Decimal(2)', '4.10', '4.20', '4.10', '5.00']],
  [
    'errors that mean nothing',
    [1, formula('#N/A', 'e'), formula('#DIV/0!', 'e'), 'n/a'],
    ['Int?', 1, null, null, null],
  ],
  ['an error among texts', ['NA', formula('#N/A', 'e')], ['String?', 'NA', null]],
  [
    'a value that is stored twice',
    ['t="inlineStr"', 't="n"'].map((type) => raw(type, '<v>12</v><is><t>12</t></is>')),
    ['Int', 12, 12],
  ],
  [
    'a phonetic guide',
    [raw('t="inlineStr"', '<is><t>東京</t><rPh><r><t>トウキョウ</t></r></rPh></is>')],
    ['String', '東京'],
  ],
  ['a late odd value', [1, 2, '007'], ['String', '1', '2', '007']],
  ['dates', [45322, 59, 61].map((n) => stored(n, DATE)), ['Date', '2024-01-31', '1900-02-28', '1900-03-01']],
  [
    'dates as text',
    [stored(45322, DATE), '01/02/2024', '13/02/2024'],
    ['Date', '2024-01-31', '2024-02-01', '2024-02-13'],
  ],
  ['midnight', [stored(45322, STAMP)], ['Timestamp', '2024-01-31T00:00:00']],
  ['a hidden time', [stored('45322.3958333333', DATE)], ['Timestamp', '2024-01-31T09:30:00']],
  ['durations', [stored(1.5, CLOCK)], ['String', '36:00:00']],
  ['Bools', [raw('t="b"', '<v>1</v>'), 'FALSE', null], ['Bool?', true, false, null]],
])('%s', async (_, cells, expected) => {
  expect(await column(cells)).toEqual(expected);
});

test('the date system of 1904', async () => {
  const book = { properties: 'date1904="1"' };
  expect(await column([stored(0, DATE), stored(43860, DATE)], { book })).toEqual(['Date', '1904-01-01', '2024-01-31']);
});

test('shared strings in pieces, with escapes and without their pronunciation', async () => {
  const strings = '<si><r><t>a </t></r><r><t>&amp;_x000D_</t></r><rPh><t>no</t></rPh></si>';
  expect(await column([raw('t="s"', '<v>0</v>')], { book: { strings } })).toEqual(['String', 'a &\r']);
});

test('options and declared types', async () => {
  expect(await column([0.1 + 0.2], { columns: { x: decimal(2) } })).toEqual(['Decimal(2)', '0.30']);
  expect(await column([1.234, '1.234'], { decimal: ',' })).toEqual(['Decimal(3)', '1.234', '1234.000']);
  expect(await column([1, formula('#N/A', 'e')], { nulls: ['#N/A'] })).toEqual(['Int?', 1, null]);
  expect(await column([formula('#N/A', 'e')], { columns: { n: INT } })).toEqual([undefined, 0]);
});

test('titles, margins and empty rows make no difference', async () => {
  const table = [['Order ID', 'Name'], [1, 'a'], [], [' ', ''], [2, null]];
  const titled = [['Orders of January'], [], ...table.map((row) => [null, ...row])];
  const expected = {
    columns: 'order_id: Int, Name: String?',
    rows: [
      [1, 'a'],
      [2, null],
    ],
  };
  for (const rows of [table, titled])
    expect(await sheet(rows, { columns: { order_id: INT }, rest: true })).toEqual(expected);
  expect((await sheet(titled)).rows).toEqual(expected.rows);
  const columns = { a: INT, b: nullable(STRING) };
  expect((await sheet(table, { header: false, skip: 1, columns })).rows).toEqual(expected.rows);
});

function merged(rows, ranges, settings = {}) {
  const merges = ranges.map((range) => `<mergeCell ref="${range}"/>`).join('');
  return sheet(sheetXml(rows).replace('</worksheet>', `<mergeCells>${merges}</mergeCells>$&`), settings);
}

describe('cells that are merged down the rows', () => {
  const rows = (first) => [['x', 'n'], [first, 1], [null, 2], [], [null, 4], [null, 8]];
  const filled = async (first, settings) => (await merged(rows(first), ['A2:A5'], settings)).rows.map(([x]) => x);

  test('a label or a date is in each row of its range, and an empty row stays out', async () => {
    expect(await filled('North')).toEqual(['North', 'North', 'North', null]);
    expect(await filled(stored(45322, DATE))).toEqual(['2024-01-31', '2024-01-31', '2024-01-31', null]);
  });

  test('a number is refused if its column is read, until the option says what it is', async () => {
    expect(await failureOf(filled(70))).toMatch(/^t.xlsx:3: .*'70' is merged over the rows of A2:A5\n`merged: 'fill'`/);
    expect(await filled(70, { merged: 'fill' })).toEqual([70, 70, 70, null]);
    expect(await filled(70, { merged: 'once' })).toEqual([70, null, null, null]);
    expect(await filled(70, { columns: { n: INT } })).toEqual([1, 2, 4, 8]);
  });

  test('ranges may follow one another, and rows that are only tall count once', async () => {
    const table = [['x', 'n'], ['a', 1], [null, 2], ['b', 5], [], ['c', 7]];
    expect((await merged(table, ['A4:A5', 'B4:B5', 'A2:A3'])).rows.join(' ')).toBe('a,1 a,2 b,5 c,7');
  });
});

describe.each(['fullCalcOnLoad="1"', 'calcMode="manual" calcOnSave="0"', 'calcCompleted="0"'])(
  'with %s',
  (calculation) => {
    const book = { calculation };

    test('a formula whose result is 0 is refused, unless the results are to be kept', async () => {
      expect(await failureOf(column([formula(0)], { book }))).toMatch(
        /cell B2 .* not been computed\n.*`formulas: 'keep'`/,
      );
      expect(await column([formula(0)], { book, formulas: 'keep' })).toEqual(['Int', 0]);
      expect(await column([0], { book })).toEqual(['Int', 0]);
    });

    test('other results are read with a note', async () => {
      const bytes = workbook({ Data: [['x'], [1], [formula(5)], [formula(9)]] }, book);
      expect(await notesOf(bytes, { from: 't.xlsx' })).toEqual([
        expect.stringMatching(/^t.xlsx:3: .* 2 stored results/),
      ]);
    });
  },
);

test('manual calculation alone leaves results as they were saved', async () => {
  expect(await column([formula(0)], { book: { calculation: 'calcMode="manual"' } })).toEqual(['Int', 0]);
});

describe('merged cells in a header', () => {
  const body = [
    ['North', 1, 2],
    ['South', 7, 4],
  ];

  test('a name across columns names each that has values', async () => {
    expect(await merged([['Shop', 'Sales'], ...body], ['B1:C1'])).toEqual({
      columns: 'Shop: String, Sales: Int, Sales_2: Int',
      rows: body,
    });
    expect(
      (
        await merged(
          [
            ['Shop', null, 'Sales'],
            ['North', null, 1],
          ],
          ['A1:B1', 'A2:B2'],
        )
      ).columns,
    ).toBe('Shop: String, Sales: Int');
  });

  test('a name down the rows reaches the last of them, and its column also goes by its position', async () => {
    const rows = [['Shop', 'Sales'], [null, 'Spring', 'Autumn'], ...body];
    expect(await merged(rows, ['A1:A2', 'B1:C1'])).toEqual({
      columns: 'Shop: String, Spring: Int, Autumn: Int',
      rows: body,
    });
    expect((await merged(rows, ['A1:A2', 'B1:C1'], { header: 2 })).columns).toBe(
      'Shop: String, Sales: Int, Sales_2: Int',
    );
    expect((await merged(rows, ['A1:A2', 'B1:C1'], { columns: { column1: STRING } })).rows).toEqual([
      ['North'],
      ['South'],
    ]);
  });

  test('years below a merged name are refused, and either row can name the columns', async () => {
    const rows = [['Shop', 'Sales'], [null, 2023, 2024], ...body];
    expect(await failureOf(merged(rows, ['A1:A2', 'B1:C1']))).toMatch(/`header: 2`.*`skip: 1`/);
    expect((await merged(rows, ['A1:A2', 'B1:C1'], { skip: 1 })).columns).toBe('Shop: String, 2023: Int, 2024: Int');
  });
});

test('the only sheet with cells, or the one that is named', async () => {
  expect((await read(workbook({ A: [[null]], B: [['x'], [1]] }))).rows).toEqual([[1]]);
  expect((await read(workbook({ A: [['x'], [1]], 'Q 2': [['x'], [2]] }), { sheet: 'q2' })).rows).toEqual([[2]]);
});

test('the files of a glob may order their columns differently', async () => {
  const files = {
    'a.xlsx': workbook({
      A: [
        ['x', 'y'],
        [1, 'a'],
      ],
    }),
    'b.xlsx': workbook({
      B: [
        ['Y', 'X'],
        ['b', 2.5],
      ],
    }),
  };
  expect((await load(files, { from: '*.xlsx' })).rows).toEqual([
    ['1.0', 'a'],
    ['2.5', 'b'],
  ]);
});

test("another writer's workbook", async () => {
  const day = { value: new Date('2024-01-31T00:00:00Z'), format: 'mm/dd/yyyy' };
  const bytes = await writeXlsxFile([
    ['n', 's', 'b', 'day'],
    [19.9, 'é', true, day],
  ]).toBuffer();
  expect((await read(bytes)).rows).toEqual([['19.9', 'é', true, '2024-01-31']]);
});

const plain = workbook({ A: [['x'], [12345]] }, { level: 0 });

test.each([
  ['several sheets', () => read(workbook({ A: [['x']], B: [], C: [['y']] }))],
  ['a missing sheet', () => read(plain, { sheet: 'B' })],
  ['a missing column', () => read(plain, { columns: { price: INT } })],
  ['an empty sheet', () => sheet([])],
  ['an error cell', () => column([1, formula('#REF!', 'e')])],
  ['a formula never computed', () => column([raw('', '<f>1+1</f><v/>')])],
  ['the day that never was', () => column([stored(60, DATE)])],
  ['rounding', () => column([1.005], { columns: { x: decimal(2) } })],
  ['an ambiguous date', () => column(['01/02/2024'])],
  ['an ambiguous number', () => column(['1.200'], { columns: { x: decimal(3) } })],
  ['totals', () => column([1, 2, 'Total'])],
  [
    'a cell without a header',
    () =>
      sheet([
        ['a', 'b'],
        [1, 2],
        [3, 4, 5],
      ]),
  ],
  ['xls', () => read(Buffer.from('d0cf11e0a1b11ae1', 'hex'))],
  ['text', () => read('a,b\n')],
  ['a changed byte', () => read(Buffer.from(plain.toString('latin1').replace('12345', '12346'), 'latin1'))],
  ['entities', () => sheet(`<!DOCTYPE a [<!ENTITY e "x">]>${sheetXml([['&e;']])}`)],
  ['nesting', () => sheet('<a>'.repeat(1000))],
  ['a long text', () => sheet(sheetXml([['a'.repeat(2 ** 23)]]))],
  ['a part that unpacks too far', () => sheet(`<a>${'<b/>'.repeat(2 ** 23)}</a>`)],
  ['a cell outside the sheet', () => sheet([[raw('r="ZZZZ1"', '')]])],
])('refuses %s', async (_, work) => {
  expect(await failureOf(work())).toMatchSnapshot();
});

test('the filled sheets are the tables of a schema, and in a folder a lone sheet takes the name of its file', async () => {
  const files = {
    'd/two.xlsx': workbook({ A: [['x'], [1]], Empty: [], B: [['y'], ['b']] }),
    'd/one.xlsx': workbook({ Sheet1: [['z'], [2]] }),
  };
  const sheets = [
    { head: 'A (x: Int)', rows: [[1]] },
    { head: 'B (y: String)', rows: [['b']] },
  ];
  expect(await schemaOf(sourceOf(files, { from: 'd/two.xlsx' }))).toEqual(sheets);
  expect(await schemaOf(sourceOf(files, { from: 'd' }))).toEqual([{ head: 'one (z: Int)', rows: [[2]] }, ...sheets]);
});
