import { describe, expect, test } from 'vitest';
import { DATE, decimal, FLOAT, INT, nullable, TIMESTAMP } from '../../../src/core/typed/type.ts';
import * as reading from '../../../src/core/values/reading.ts';
import { ColumnReader } from '../../../src/io/readers/cells/column-reader.ts';
import { forEachSeed } from '../../property/seeds.ts';
import { run } from '../../support/run.ts';
import { momentText, numberText } from '../../targets/sql/spellings.ts';

const TABLE = `table t (id: Int key, g: Int, x: Int?, day: Date?);`;
const ROWS = `insert into t [(id: i, g: i mod 2, x: i * i mod 11, day: addDays (i * 20) (date '2024-01-01')) | i <- range 1 9];`;

describe.each([false, true])('interpreted: %s', (interpret) => {
  test.each([
    ['[quantile p [4, null, 1, 2, 3] | p <- [0, 0.1, 1, 1.5, -0.5, null]]', '[1,1.3,4,null,null,null]'],
    ['{quantile 0.3 [], quantile null [1], quantile (1 / 4) [1, 2], quantile 0.1 [0.1, 0.2]}', '[null,null,1.25,0.11]'],
    ['{quantile 0.75 [maxNum, maxNum] = maxNum, quantile 0.25 [0e0, 1e0]}', '[true,0.25]'],
    ["{monthsBetween (date '2024-03-01') (timestamp '2023-12-31T23:00'), monthsBetween null now}", '[-3,null]'],
    ["dateRange 'week' (date '2024-01-07') (timestamp '2024-01-08T01:00')", '["2024-01-01","2024-01-08"]'],
    [
      "[dateRange 'quarter' d (date '9999-07-01') | d <- [date '9999-09-30', date '9999-10-01', null]]",
      '[["9999-07-01"],[],null]',
    ],
    ['[unpivot r | r <- [(a: 1, b: null), null]]', '[[{"name":"a","value":1},{"name":"b","value":null}],null]'],
    [
      '[(a: 1, b: [(x: 1, y: 2)])] ++ [(b: [(y: 4, x: 3)], a: 2), null]',
      '[{"a":1,"b":[{"x":1,"y":2}]},{"a":2,"b":[{"x":3,"y":4}]},null]',
    ],
    [
      'let xs = [(a: 1, b: 2), (a: 2, b: 1)] in let ys = [(b: 2, a: 1)] in {(xs -- ys).a, (union ys xs).a, (intersect xs ys).a, (except xs ys).a, member xs (head ys)}',
      '[[2],[1,2],[1],[2],true]',
    ],
    [
      "map toInt ['1.200', '1,200', ' 1,200,300 ', '(5)', '2.0', '2.5', '1e3', '100%']",
      '[null,null,1200300,-5,2,null,1000,null]',
    ],
    ["map toFloat ['1.200', '1,200', '1.234,5 €', '5%', '1e-400', 'NaN']", '[1.2,null,1234.5,0.05,0,null]'],
    [
      "map date ['01/02/2024', '13/02/2024', '02/02/2024', '20240131', 'Mar 5, 2024 4:30 PM']",
      '[null,"2024-02-13","2024-02-02","2024-01-31","2024-03-05"]',
    ],
    ["map (parseDate '%a %d%b%y') ['Tue 5mar24', 'Wed 05Mar24', 'Wed 31Dec69']", '["2024-03-05",null,"1969-12-31"]'],
    ["formatDate '%I %p %z' (date '2024-01-01')", '"12 AM +0000"'],
    [
      'let quantile = 1; table unpivot (dateRange: Int); view monthsBetween = unpivot.dateRange; {median [quantile], monthsBetween}',
      '[1,[]]',
    ],
  ])('%s', async (script, expected) => expect(await run(script, { interpret })).toBe(expected));
});

test('a view that gains, changes and loses quantiles of one column is right after each change', async () => {
  const steps = [[0.5], [0.5, 0.25], [0.25, 0.9], [0.9], [0.1, 0.9, 0.25]].map((fractions, i) => {
    const of = (xs) => fractions.map((p) => `quantile ${p} ${xs}`);
    return `view v = [{g, ${of('r.x')}} | r <- t; group by r.g]; v;
      view w = [{${of('w.upto.x')}, ${of('(takeLast 3 w.upto).x')}} | w <- windows (sort t)]; w;
      view before = [{r.id, ${of('[s.x | s <- t; s.id < r.id]')}} | r <- t]; before;
      update t r set x = ${7 * i} where r.id = ${i + 2}; v; w; before;`;
  });
  const script = TABLE + ROWS + steps.join('');
  const expected = await run(script, { interpret: true });
  expect(expected).not.toContain('error');
  expect(await run(script)).toBe(expected);
});

test('quantiles and date spines are incremental, and further quantiles keep no further entries', async () => {
  const state = async (fractions) => {
    const printed = await run(`${TABLE} insert into t [(id: i, g: 0, x: i, day: date '2024-01-01') | i <- range 1 5000];
      view v = [{g, ${fractions.map((p) => `quantile ${p} r.x`)}} | r <- t; group by r.g];
      view spine = [{d, size [r | r <- t; r.day = d]} | d <- dateRange 'day' (min t.day) (max t.day)];
      {system.views.incremental, sum system.views.bytes}`);
    return JSON.parse(printed);
  };
  const [one, many] = [await state([0.1]), await state([0.1, 0.2, 0.5, 0.9])];
  expect(many[0]).toEqual([true, true]);
  expect(many[1]).toBeLessThan(one[1] * 1.2);
});

test.each([
  'quantile 95 [1]',
  "quantile 'a' [1]",
  "dateRange 'hour' now now",
  "unpivot (a: 1, b: 'x')",
  'unpivot {1, 2}',
  '[(a: 1, b: 2)] ++ [(b: 1, c: 2)]',
  "intersect [(a: 1, b: 2)] [(b: 'x', a: 2)]",
  "date '01/02/2024'",
  "formatDate '%q' now",
])('the error for %s', async (script) => expect(await run(script)).toMatchSnapshot());

test('a conversion reads what a declared column reads in one way, and adds nothing to that', () => {
  const inColumn = (type, text) => {
    const bytes = Buffer.from(text);
    const cells = { file: 'f', bytes, starts: [0], ends: [bytes.length], quoting: [0], serial: 0, lineOf: () => 1 };
    try {
      return new ColumnReader({ name: 'c', type: nullable(type) }, 0, {}).read(cells) ?? null;
    } catch (error) {
      if (!error.code) throw error;
      return null;
    }
  };
  return forEachSeed(1, async (random) => {
    let read = 0;
    for (let i = 0; i < 600; i++) {
      const [number, moment] = [numberText(random), momentText(random)];
      expect(reading.textToInt(number), number).toEqual(inColumn(INT, number));
      expect(reading.textToTimestamp(moment), moment).toEqual(inColumn(TIMESTAMP, moment));
      if (inColumn(DATE, moment) !== null) expect(reading.textToDate(moment), moment).toBe(inColumn(DATE, moment));
      // In the language's own notation, the point is the decimal mark and a tiny Float is 0.
      if (/^[-+]?[\d.]+(e-\d+)?$/.test(number)) continue;
      expect(reading.textToDecimal(number), number).toEqual(inColumn(decimal(null), number));
      expect(reading.textToFloat(number), number).toEqual(inColumn(FLOAT, number));
      if (reading.textToFloat(number) !== null && reading.textToTimestamp(moment) !== null) read++;
    }
    expect(read).toBeGreaterThan(30);
  });
});
