import { describe, expect, test } from 'vitest';
import { exactToDecimal } from '../../../src/core/values/decimal.ts';
import { readIsoDate, stringToTimestamp } from '../../../src/core/values/time-text.ts';
import { Downloads, fileNameOf } from '../../../src/tools/explorer/downloads.ts';
import { Grid } from '../../../src/tools/explorer/rows/grid.ts';

function gridOf(type, values) {
  const expr = { kind: 'literal', type: { kind: 'list', element: { ...type, nullable: true } } };
  return new Grid(expr, { size: values.length, weight: 0, readers: [(row) => values[row]] });
}

const pageOf = (grid, ...texts) => grid.page({ filters: texts.map((text) => ({ column: 0, text })) });

const MOMENTS = [
  '2023-12-31T23:59:59.999999',
  '2024-01-01T00:00:00',
  '2024-01-31T10:30:15.250000',
  '2024-01-31T23:59:59.999999',
  '2024-02-29T00:00:00',
  '2024-12-31T23:59:59',
  '9999-12-31T23:59:59.999999',
];
const DAYS = ['2023-12-31', '2024-01-31', '2024-02-29', '2025-01-01'];
const WORDS = ['North', 'north', 'north-east', 'Zürich', 'null', '', "it's > 5", '../a'];

const grids = {
  timestamp: gridOf({ kind: 'timestamp' }, [...MOMENTS.map(stringToTimestamp), null]),
  date: gridOf({ kind: 'date' }, [...DAYS.map(readIsoDate), null]),
  int: gridOf({ kind: 'int' }, [-5, 5, 7, 10, 15, 1234567, 9007199254740993n, null]),
  money: gridOf({ kind: 'decimal', scale: 2 }, [50, 950, 123450, null]),
  decimal: gridOf({ kind: 'decimal', scale: null }, [exactToDecimal(5, 1), exactToDecimal(1000, 0)]),
  float: gridOf({ kind: 'float' }, [1e-7, 0.5, 1500, 1e21]),
  text: gridOf({ kind: 'string' }, [...WORDS, null]),
  bool: gridOf({ kind: 'bool' }, [true, false, null]),
  list: gridOf({ kind: 'list', element: { kind: 'int' } }, [[1, 2], [3], null]),
};

/** For each column, the positions of the values that stay, and the filters that keep just those. */
const KEPT = {
  timestamp: {
    12345: ['2024', '= 2024', '2024-01..2024-12', '> 2023 < 2025'],
    123: ['2024-01', '2024/1', 'between 2024-01-01 and 2024-01-31'],
    23: ['2024-01-31', '= 2024-01-31', "== '2024-01-31'", '2024-01-31 10..2024-01'],
    '0123': ['<= 2024-01-31', '< 2024-02', '..2024-01'],
    456: ['> 2024-01-31', '>= 2024-02', '2024-02..'],
    2: [
      '2024-01-31 10',
      '2024-01-31T10',
      '= 2024-01-31 10:30',
      '2024-01-31t10:30:15',
      '2024-01-31 10:30:15,25',
      '10:30',
      '31 10',
      '2024-01-31 11+01:00',
      '>= 2024-01-31 10 and <= 2024-01-31 10',
    ],
    '067': ['!= 2024', '<> 2024'],
    6: ['9999', '= 9999-12-31T23:59:59.999999'],
    7: ['null'],
  },
  date: {
    12: ['2024', '2024-01..2024-02'],
    1: ['= 2024-01', '2024-01-31 10'],
    '01': ['<= 2024-01'],
    3: ['> 2024'],
    2: ['-02-'],
  },
  int: {
    123: [
      '5..10',
      '5 .. 10',
      '> 4 < 11',
      '>4<11',
      '>= 5 and <= 10',
      'BETWEEN 5 AND 10',
      '<= 10, >= 5',
      '≥ 5 && ≤ 10',
      '4.5..10.5',
    ],
    1: ['= 5', '== 5', '=5.0', "= '5'", '= +5', '5.00'],
    0: ['= -5', '= −5', '-9..-1', '..0'],
    5: ['1,234,567', '= 1 234 567', '= 1_234_567', '12,34,567', '1,000..2,000,000', '> 1,000 < 2e6', '234'],
    6: ['= 9007199254740993', '> 9,007,199,254,740,992'],
    7: ['null', 'NULL', 'is null', '= null', '== null'],
    '0123456': ['is not null', 'not null', 'IS  NOT  NULL', '!= null', '<> null'],
    '034567': ['!= 5 and != 7'],
    456: ['> 10 and', '> 10 <', '=> 11'],
    '01234567': ['>', '..'],
  },
  money: { 0: ['= .5', '< 0.505'], 1: ['9.50', '= 9.5', '9.500'], 2: ['1,234.50', '1234.50', '= 1,234.5'] },
  decimal: { 0: ['= 0.50'], 1: ['= 1,000', '= 1e3'] },
  float: { 0: ['1e-7'], 2: ['= 1,500'], 3: ['= 1e+21'], 12: ['0.5..1500'] },
  text: {
    '012': ['NORTH', '"north"', 'between n and nt', 'n..nt', '>= N < nt'],
    '01': ['= north', '== NORTH'],
    0: ["= 'North'", '= "North"', '= “North”'],
    2345678: ['!= north', '<> north'],
    345678: ['!= north and != north-east'],
    3: ['= zürich', '= Zu\u0308rich', '> y'],
    4: ["'null'", "= 'null'"],
    5: ["= ''", "''"],
    6: ["= it's > 5", "= 'it''s > 5'", "'> 5'"],
    7: ['../a', '..'],
    8: ['null', 'is null'],
  },
  bool: { 0: ['true', '= TRUE', 'yes', 't', '1'], 1: ['false', 'no', '= 0'], 12: ['!= true'], 2: ['null'] },
  list: { 0: ['2', '= [1, 2]'], '01': ['not null'] },
};

describe.for(Object.keys(KEPT))('filters on a %s', (name) => {
  const cases = Object.entries(KEPT[name]).flatMap(([kept, texts]) => texts.map((text) => [text, kept]));
  test.for(cases)('%s keeps %s', ([text, kept]) => {
    const all = pageOf(grids[name]).rows;
    expect(pageOf(grids[name], text).rows).toEqual([...kept].map((position) => all[position]));
  });
});

test.for([
  ['int', 'many', "'many' is not a number", undefined],
  ['int', '5-10', "'5-10' is not a number", '5..10'],
  ['int', '= 5 or = 7', "'5 or' is not a number", 'one number'],
  ['money', '9,5', "'9,5' is not a number", 'with a point'],
  ['money', '= 0,123', "'0,123' is not a number", 'with a point'],
  ['money', '> $5', "'$5' is not a number", 'without a unit'],
  ['int', '> null', 'nothing is less or greater than null', 'not null'],
  ['date', '31/01/2024', 'is not a date', 'year first'],
  ['date', '= 2023-02-29', 'is not a date', 'year first'],
  ['timestamp', '< 2024-01-31 24', 'is not a date', 'year first'],
  ['bool', 'maybe', 'is not true or false', undefined],
])('on a %s, %s is refused', ([name, text, message, hint]) => {
  const more = { column: 0, hint: hint && expect.stringContaining(hint) };
  expect(() => pageOf(grids[name], text)).toThrow(
    expect.objectContaining({ message: expect.stringContaining(message), more }),
  );
});

test.for([
  ['text', ["= 'NORTH'"], "but there is 'North'"],
  ['text', ['= east'], "but there is 'north-east'"],
  ['text', ['zurich'], "but there is 'Zürich'"],
  ['text', ['nor*'], "but there is 'North'"],
  ['text', ['north or south'], 'without wildcards or lists'],
  ['text', ['<b>'], "read as < 'b>'"],
  ['text', ['!= north, south'], "no value is 'north, south', so no row is left out"],
  ['int', ['10..5'], 'the lower bound, 10, is above the upper, 5'],
  ['int', ['5'], 'write = 5 for it alone'],
  ['int', ['> 1.234'], 'read as a decimal point'],
  ['money', ['> 5000'], 'they run from 0.50 to 1234.50'],
  ['date', ['2024-02-30'], 'read as a part of the text'],
  ['date', ['2024-01-31 10'], 'no time of day'],
  ['int', ['>'], 'keeps every row'],
  ['int', ['= 5', '= 7'], 'no row passes them all'],
])('on a %s, %j gets a hint', ([name, texts, hint]) => {
  expect(pageOf(grids[name], ...texts).hints).toEqual([expect.stringContaining(hint)]);
});

test('a filter that does what it says gets no hint', () => {
  const plain = {
    text: '= north',
    int: '10',
    money: '!= 9.5',
    timestamp: '2024-01-31 10..2024-01',
    date: '2024',
    bool: 't',
  };
  for (const [name, text] of Object.entries(plain)) expect(pageOf(grids[name], text).hints).toEqual([]);
});

test('a summary counts equal values as one, and its bins are what a filter of their bounds keeps', () => {
  const spread = Array.from({ length: 500 }, (_, n) => (n * n) % 211);
  const columns = [
    [{ kind: 'int' }, (n) => 2n ** 70n + BigInt(n)],
    [{ kind: 'decimal', scale: null }, (n) => exactToDecimal(n, 2)],
    [{ kind: 'float' }, (n) => (n - 105) * 1.6e306],
    [{ kind: 'date' }, (n) => n],
    [{ kind: 'timestamp' }, (n) => n * 1_000_001 + 1],
  ];
  for (const [type, make] of columns) {
    const grid = gridOf(type, [...spread.map(make), null]);
    const [{ nulls, distinct, histogram }] = grid.summaries({}).columns;
    expect([nulls, distinct, histogram.length]).toEqual([1, new Set(spread).size, 12]);
    expect(histogram.reduce((sum, { count }) => sum + count, 0)).toBe(500);
    for (const { from, to, count } of histogram) expect(pageOf(grid, `${from}..${to}`).total).toBe(count);
  }
  const lists = gridOf({ kind: 'list', element: { kind: 'int' } }, [[2], [1], [3], [3]]);
  expect(lists.summaries({}).columns[0]).toMatchObject({
    distinct: 3,
    range: ['[1]', '[3]'],
    commonest: [
      { value: '[3]', count: 2 },
      { value: '[1]', count: 1 },
      { value: '[2]', count: 1 },
    ],
  });
  expect(lists.summaries({ filters: [{ column: 0, text: '9' }] }).columns[0]).toMatchObject({
    distinct: 0,
    range: null,
  });
});

test.for([
  ['Tidy.orders', 'Tidy.orders'],
  ['../a "b"\r\nc;', 'a_b_c'],
  ['売上', '売上'],
  ['😀', 'rows'],
  ['con', '_con'],
  ['x'.repeat(300), 'x'.repeat(60)],
])('the download of %j has a safe name', ([title, name]) => {
  expect(fileNameOf(title)).toBe(name);
});

test('more rows than a sheet holds are refused before any is written', async () => {
  const exported = { columns: [{ name: 'n', type: { kind: 'int' } }], rows: new Array(1_048_576) };
  await expect(new Downloads().prepare(exported, 'many', 'xlsx')).rejects.toMatchObject({
    message: expect.stringContaining('cannot write many.xlsx: a sheet holds 1,048,576 rows with its header'),
    hint: 'export to CSV or Parquet',
  });
});
