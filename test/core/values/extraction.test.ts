import { DuckDBInstance } from '@duckdb/node-api';
import fc from 'fast-check';
import { afterAll, expect, test } from 'vitest';
import { turns } from '../../../src/core/values/limits.ts';
import * as iql from '../../../src/core/values/primitives.ts';
import { regexOf } from '../../../src/core/values/regex-program.ts';
import { documents, PATHS, patterns, subjects } from './random-texts.ts';

const seed = Number(process.env.IQL_SEED ?? 1);
const scale = Number(process.env.IQL_RUNS ?? 1);
const sample = (arbitrary, count: number) => fc.sample(arbitrary, { seed, numRuns: count * scale });

const instance = await DuckDBInstance.create(':memory:', { threads: '1' });
const connection = await instance.connect();
afterAll(() => {
  connection.closeSync();
  instance.closeSync();
});

/** The values of some SQL for each of the texts, which it calls `s`. Its parameters count from `$2`. */
async function onDuckDb(items: string, texts, ...parameters) {
  const sql = `select ${items} from (select unnest(from_json($1::text, '["varchar"]')) as s)`;
  return (await connection.runAndReadAll(sql, [JSON.stringify(texts), ...parameters])).getRowsJson();
}

test('regular expressions find what DuckDB finds', async () => {
  const texts = fc.sample(subjects, { seed, numRuns: 25 });
  for (const pattern of sample(patterns, 100)) {
    const group = Math.min(regexOf(pattern).groups, 1);
    const items = `regexp_matches(s, $2), regexp_extract_all(s, $2, ${group}), regexp_replace(s, $2, '<\\${group}$>', 'g')`;
    const expected = await onDuckDb(items, texts, pattern);
    expect(
      texts.map((s) => [
        s,
        iql.matches(pattern, s),
        iql.extractAll(pattern, s),
        iql.replaceMatches(pattern, `<$${group}$$>`, s),
        iql.extract(pattern, s),
      ]),
      pattern,
    ).toEqual(expected.map((row, i) => [texts[i], ...row, row[1][0] ?? null]));
  }
});

test.each(['a*b|a', '(a*)*b|a', '(a|aa)+$b|a', 'zz|a'])('all the matches of %s take linear time', (pattern) => {
  const work = (length: number) => {
    const before = turns();
    expect(iql.extractAll(pattern, 'a'.repeat(length))).toHaveLength(length);
    return turns() - before;
  };
  expect(work(40_000) / work(10_000)).toBeLessThan(5);
});

test('JSON is read as DuckDB reads it, for the numbers that it keeps', async () => {
  const texts = sample(documents(['0', '-7', '12'], ['x', '\\', '\u0001', ':', '\\ud800']), 600);
  for (const path of PATHS) {
    const items = `try(json_extract_string(s, $2::text)), try(cast(json_extract(s, $2::text || '[*]') as text[]))`;
    const expected = await onDuckDb(items, texts, /^(\[|$)/.test(path) ? `$${path}` : `$.${path}`);
    expect(
      texts.map((s) => [s, iql.jsonText(path, s), iql.jsonItems(path, s)]),
      path,
    ).toEqual(expected.map(([text, list], i) => [texts[i], text, list?.map((it) => it ?? 'null') ?? []]));
  }
});

test('a text is valid if JSON.parse takes it and its characters are whole', () => {
  for (const text of sample(documents(['0', '-1.50', '1E+2'], [...',]}[{"0.-e', '', 'NaN']), 3000)) {
    let isValid = true;
    try {
      JSON.parse(`[${text}]`, (key, value) => {
        isValid &&= key.isWellFormed() && (typeof value !== 'string' || value.isWellFormed());
        return value;
      });
    } catch {
      isValid = false;
    }
    expect(iql.jsonText('[0]', `[1,${text}]`), text).toBe(isValid && text.trim() !== '' ? '1' : null);
  }
});

test('JSON may be nested to any depth, and its numbers stay as they are written', () => {
  const nested = (depth: number) => `${'[ '.repeat(depth)}-0.10E+999${']'.repeat(depth)}`;
  expect(iql.jsonText('[0]', nested(100_000)) === nested(99_999).replaceAll(' ', '')).toBe(true);
  expect(iql.jsonText('', '['.repeat(100_000))).toBe(null);
});

test('hashes are those of DuckDB', async () => {
  const texts = sample(fc.string({ unit: 'grapheme', maxLength: 70, size: 'max' }), 100);
  expect(texts.map((s) => [iql.md5(s), iql.sha256(s)])).toEqual(await onDuckDb('md5(s), sha256(s)', texts));
});

// DuckDB takes the later of a repeated clock time, so the earlier is worked out from its conversions the other way.
test.each([
  ['America/New_York', 1918],
  ['America/New_York', 2025],
  ['Europe/Dublin', 1971],
  ['Australia/Lord_Howe', 2024],
  ['Pacific/Apia', 2011],
  ['Pacific/Kwajalein', 1969],
  ['Africa/Monrovia', 1972],
  ['Europe/Oslo', 8765],
])('the changes of %s in %i are those of DuckDB', async (zone, year) => {
  const clock = (moment: string) => `timezone('${zone}', timezone('UTC', ${moment}))`;
  const sql = `with days as (select timestamp '${year}-01-01' + to_days(n::int) as d from range(366) as r(n)),
    moments as (select d + to_minutes(15 * n) - to_microseconds(less) as t from days, range(-192, 288) as r(n), range(2) as l(less)
      where ${clock('d')} + interval 1 day <> ${clock('d + interval 1 day')}),
    clocks as (select t, ${clock('t')} as shown from moments)
    select epoch_us(t), epoch_us(shown),
      epoch_us(least((select min(o.t) from clocks as o where o.shown = c.t), timezone('UTC', timezone('${zone}', t))))
    from clocks as c`;
  const exact = (it) => (Number.isSafeInteger(Number(it)) ? Number(it) : it);
  const rows = (await connection.runAndReadAll(sql)).getRows().map((row) => row.map(exact));
  expect(rows.length).toBeGreaterThan(900);
  expect(rows.map(([t]) => [t, iql.toZone(zone, t), iql.fromZone(zone, t)])).toEqual(rows);
});
