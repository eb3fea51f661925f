import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { documents, PATHS, patterns, subjects } from '../../core/values/random-texts.ts';
import { withPostgres } from '../../support/postgres.ts';
import { duckdb, postgres } from './engines.ts';
import { differences, sqlOf } from './expressions-check.ts';
import { Mirror } from './mirror.ts';

const seed = Number(process.env.IQL_SEED ?? 1);
const scale = Number(process.env.IQL_RUNS ?? 1);
const literal = (text) => `'${text.replaceAll("'", "''")}'`;
const column = (texts) => ({ s: ['String', `[${[...new Set(texts)].map(literal)}]`] });
const ofList = (list: string) => [`size (${list})`, `head (${list})`, `last (${list})`];

const refusalOf = (target, expression: string) =>
  sqlOf(target, column(['']), [expression]).then(
    () => null,
    (error) => {
      if (error.code !== 'untranslatable') throw error;
      return error.message;
    },
  );

function testPatterns(open) {
  test('a generator reads the matches, and on DuckDB the items', async () => {
    const engine = await open();
    const items = "view w = [{x.id, i, jsonText 'a' i} | x <- t; i <- jsonItems '' x.s];";
    const views = `view v = gc sum [{x.id, toInt n} | x <- t; n <- extractAll '\\d+' x.s]; ${engine.target === 'duckdb' ? items : ''}`;
    const mirror = await Mirror.of(`table t (id: Int key, s: String?); ${views}`, engine);
    await mirror.change(`insert into t [{1, '[{"a": 1.50}, null, "7", 7]'}, {2, '[3'}, {3, null}, {4, '[]'}];`);
    expect(mirror.comparedWithRows).toContain('v');
    await engine.close();
  });

  test('each use of a random pattern is refused, or gives the same result', async () => {
    const engine = await open();
    const texts = column(fc.sample(subjects, { seed, numRuns: 25 }));
    let translated = 0;
    for (const pattern of fc.sample(patterns, { seed, numRuns: 30 * scale }).map(literal)) {
      const uses = [
        [`matches ${pattern} s`],
        [`extract ${pattern} s`],
        [`replaceMatches ${pattern} '<$0\\1>' s`],
        ofList(`extractAll ${pattern} s`),
      ];
      const kept = [];
      for (const use of uses) if (!(await refusalOf(engine.target, use[0]))) kept.push(...use);
      translated += kept.length;
      if (kept.length > 0) expect(await differences(engine, texts, kept)).toEqual([]);
    }
    expect(translated).toBeGreaterThan(30);
    await engine.close();
  });
}

describe('on DuckDB', () => {
  testPatterns(duckdb);

  test('JSON keeps its digits, and invalid text gives null', async () => {
    const engine = await duckdb();
    const arbitrary = documents(['-0', '1.50', '1E+2', '12345678901234567890.10'], [...',]"x', '', 'NaN']);
    const texts = [...fc.sample(arbitrary, { seed, numRuns: 150 * scale }), '[1,]', '[-Infinity]', '{"a":nan}', ''];
    const uses = [
      ...PATHS.map((path) => `jsonText ${literal(path)} s`),
      ...['', 'a'].flatMap((path) => ofList(`jsonItems '${path}' s`)),
    ];
    expect(await differences(engine, column(texts), uses)).toEqual([]);
    await engine.close();
  });
});

withPostgres('on PostgreSQL', (cluster) => testPatterns(() => postgres(cluster)));

test.each([
  ['postgres', "jsonText 'a' s", '`jsonText`'],
  ['spark', "head (jsonItems 'a' s)", '`jsonItems`'],
  ['duckdb', 'jsonText s s', '`jsonText` with this path'],
  ['duckdb', "matches '\\B' s", '`matches` with this pattern'],
  ['postgres', "extract 'a|ab' s", '`extract` with this pattern'],
  ['spark', "extract '(a)?b' s", '`extract` with this pattern'],
  ['spark', "replaceMatches 'a*' '' s", '`replaceMatches` with this pattern'],
  ['duckdb', "replaceMatches 'a' s s", '`replaceMatches` with this replacement'],
  ['duckdb', 'toZone s (timestamp s)', '`toZone` with this zone'],
])('%s refuses %s', async (target, expression, name) => {
  expect(await refusalOf(target, expression)).toBe(`${name} cannot be translated to SQL`);
});
