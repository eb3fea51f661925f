// The quick fixes for SQL's forms give what DuckDB gives for the text as it was written.
import { afterAll, expect, test } from 'vitest';
import { duckdb } from '../../targets/sql/engines.ts';
import { fixed, printedBy } from './follow.ts';

const ROWS = [
  "1, 'a-b-c', '-', 'x', 2, 12.345, date '2024-01-31', date '2024-03-01'",
  "2, 'abcdefg', 'cd', '', -7, -2.500, date '2023-12-30', date '2023-01-01'",
  "3, 'abc', 'z', 'abc', 0, 0.005, date '2024-02-29', date '2024-02-29'",
  "4, null, 'a', 'y', null, null, null, date '2024-02-29'",
  "5, 'ab', null, 'z', 3, 1.000, date '2024-05-05', null",
];
const TABLE = `table t (id: Int key, s: String?, p: String?, w: String, n: Int?, x: Decimal(3)?, d: Date?, e: Date?);
insert into t [${ROWS.map((row) => `{${row}}`)}];`;

const oracle = await duckdb();
afterAll(() => oracle.close());
await oracle.run(`create table t (id int, s text, p text, w text, n int, x decimal(9, 3), d date, e date);
  insert into t values ${ROWS.map((row) => `(${row})`)}`);

/** Numbers are compared by value, and a midnight is its day. */
function plain(cell): unknown {
  if (Array.isArray(cell)) return cell.map(plain);
  if (cell === null) return null;
  const text = String(cell).replace(/[ T]00:00:00$/, '');
  return /^-?\d+\.\d+$/.test(text) ? String(Number(text)) : text;
}

async function compare(script: string, sql: string) {
  const expected = (await oracle.rows(sql)).map(([cell]) => plain(cell));
  const mended = await fixed(TABLE + script);
  expect(plain(await printedBy(mended)), mended.slice(TABLE.length)).toEqual(expected);
}

test.each([
  "replace(r.s, '-', '_')",
  "REPLACE(s, '-', '_')",
  'replace(r.s, r.p, r.w)',
  "replace('a-b', '-', '_')",
  "replace(replace(r.s, '-', '_'), 'a', r.w)",
  "upper(replace(r.s, 'b', 'a' || r.w))",
  'substring(r.s, 2, 3)',
  'substring(r.s, r.id, 2)',
  'substr(s, 0, 2)',
  'SUBSTR(r.s, 3)',
  "contains(r.s, 'bc')",
  'contains(r.s, r.w)',
  "starts_with(r.s, 'ab')",
  'ends_with(r.s, r.w)',
  "split(r.s, '-')",
  'instr(r.s, r.p)',
  "1 + strpos(r.w, 'b')",
  "instr(s, 'c') * 2",
  "lpad(r.s, 5, '*')",
  'concat(r.s, r.p, r.w)',
  "concat(r.w, '!') = 'x!'",
  "r.s || '!'",
  "r.s || r.p || '!' || r.w",
  "r.w || '!' = 'x!'",
  "coalesce(r.s, r.p, 'none')",
  '2 * ifnull(r.n, 1 + 1)',
  'round(r.x, 2)',
  'round(x, 0)',
  'round(15, 1)',
  'power(r.n, 2)',
  'pow(2, r.id)',
  'least(r.n, r.id)',
  'greatest(r.n, 1, r.id - 3)',
  'ceiling(r.x)',
  'char_length(r.s)',
  'ucase(r.s)',
  'lcase(upper(r.s))',
  'r.n % 2',
  "date_trunc('month', r.d)",
  "date_trunc('week', d)",
  "datediff('day', r.d, r.e)",
  "date_diff('day', d, e)",
  'date_add(r.d, 30)',
  "strftime(r.d, '%d.%m.%Y')",
  "strftime('%Y', r.d)",
  "strptime('31/01/2024', '%d/%m/%Y')",
  "datediff('month', r.d, r.e)",
  "datediff('year', r.d, r.e)",
  "date_part('isodow', r.d)",
  'extract(year from r.d) + 1',
  'nullif(r.n, 0)',
  "regexp_matches(r.s, '^a.c')",
  "regexp_replace(r.s, '[ac]', '_', 'g')",
  `json_extract_string('{"a": [1, "b"]}', '$.a[1]')`,
  `'{"a": "b"}' ->> 'a'`,
  "case when r.n > 0 then 'a' when r.n < 0 then 'b' else 'c' end",
  "CASE WHEN r.n > 0 THEN 'a' WHEN r.s IS NULL THEN 'b' END",
  '1 + case r.n + 1 when 3 then 10 when 1 then 20 end * 2',
  "case when r.id > 1 then case r.w when 'y' then 1 else 2 end else 3 end",
  "case when r.s like 'a%c' then 1 else 0 end",
  'r.s is null',
  'r.n + 1 is not null',
  'r.s IS NULL OR r.id = 1',
  'r.s IS NOT NULL AND r.id > 1',
  "r.id > 1 AND r.id < 4 OR r.w = ' OR '",
  'r.id in (1, 3)',
  'r.id in (2)',
  'r.id == 2',
  'r.x * .5',
  '1_000 + r.id',
])('%s', (expression) =>
  compare(`[${expression} | r <- t; order by r.id]`, `select ${expression} from t r order by id`),
);

test.each([
  "r.s like 'a%c'",
  "r.s NOT LIKE 'a%c'",
  "upper(r.s) ilike 'a%C' and r.id > 1",
  "r.id = 4 or r.s not ilike 'AB%'",
  "r.s ~ '^abc$'",
  'r.n + 1 between -6 and 1 + 2',
  'r.n not between 0 and 2 and r.id > 0',
])('the condition %s', (condition) =>
  compare(`[r.id | r <- t; ${condition}; order by r.id]`, `select id from t r where ${condition} order by id`),
);

// SQL leaves the order of the joined texts open, so DuckDB is told to use that of a bag.
test.each([
  ["string_agg(r.p, ', ')", "string_agg(p, ', ' order by p)"],
  ["group_concat(r.w, '-')", "group_concat(w, '-' order by w)"],
  ['COUNT(r.n)', 'count(n)'],
  ['mean(r.n)', 'mean(n)'],
  ['sum (r.n * r.id + 1)', 'sum(n * id + 1)'],
  ['max(year(r.d))', 'max(year(d))'],
  ['sum(case when r.n > 0 then 1 else 0 end)', 'sum(case when n > 0 then 1 else 0 end)'],
  ['quantile_cont(r.id, 0.25)', 'quantile_cont(id, 0.25)'],
  ['percentile_cont(0.25) within group (order by r.id * 2)', 'quantile_cont(id * 2, 0.25)'],
])('%s of a group', (aggregate, sql) =>
  compare(
    `[${aggregate} | r <- t; group by k = r.id div 5; order by k]`,
    `select ${sql} from t group by id // 5 order by id // 5`,
  ),
);

test.each([
  ['select id from t', 'select id from t order by id'],
  ['[r.id | r <- t where r.n > 0]', 'select id from t where n > 0 order by id'],
  ['[r.id | r <- t, r.n > 0, r.id > 1]', 'select id from t where n > 0 and id > 1'],
  ['update t set n = n + 1 where id = 1; [r.n | r <- t; r.id = 1]', 'select n + 1 from t where id = 1'],
])('%s', compare);
