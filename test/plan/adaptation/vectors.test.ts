// The property tests have tables of a few rows. These edits fill many chunks, and cross their ends.
import { beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { mix, mixCell } from '../../../src/core/values/hash.ts';
import { Engine } from '../../../src/engine/engine.ts';
import { tuning } from '../../../src/engine/state/build-threshold.ts';
import { CHUNKS } from '../../../src/engine/vectors/chunk.ts';
import { open } from '../../../src/index.ts';
import { site } from '../../warehouse/storage/support.ts';

const TABLES = `
  table k (id: Int key, name: String, score: Int?);
  table t (id: Int key, k: Int?, n: Int, wide: Int?, f: Float, word: String);
  insert into k [{i, 'k' ++ toString (i mod 5), if i = 3 then null else i} | i <- [0, 1, 2, 3, 4, 5, -7, 4000000000]];
  insert into t [
    { i, if i mod 11 = 0 then null else if i mod 9 = 8 then 4000000000 else if i mod 9 = 7 then -7 else i mod 9, i mod 100
    , if i mod 7 = 0 then null else (i - 300) * (if i mod 3 = 0 then 100000000000000000 else 1)
    , toFloat (i mod 10), 'w' ++ toString (i mod 13) }
    | i <- range 1 600 ];
  delete from t r where r.id mod 17 = 0;`;

const joined = (fields: string, where: string) => `[(${fields}) | r <- t; c <- k; r.k = c.id; ${where}]`;
const rows = (where: string) => joined('r.id, r.n, r.wide, r.f, c.name', where);
const repeats = (where: string) => joined('r.n, c.name', where);
const sums = (where: string, keys = 'c.name, r.word') =>
  `[(name, s: sum r.wide, m: max r.n) | r <- t; c <- k; r.k = c.id; ${where}; group by ${keys}]`;
const FILTERS = [
  'r.n >= 60',
  'r.wide < 10',
  'not (r.wide > 10)',
  'r.f < 6',
  "r.word = 'w1'",
  'c.score <> 2',
  'c.id < 2',
];

const EDITS = [
  ...[rows, repeats, sums].flatMap((view) => FILTERS.map((filter) => [view('r.id > 5'), view(`r.id > 5; ${filter}`)])),
  [rows('r.n > 5'), joined('r.id, r.n, r.wide, r.f, c.name, r.word, c.score', 'r.n > 5')],
  [sums('r.n > 5'), sums('r.n > 5', 'c.name')],
  [repeats('r.n > 5'), `${repeats('r.n > 5')} ++ [(r.n, name: 'none') | r <- t]`],
];

beforeEach(() => {
  const usual = [{ ...tuning }, { ...CHUNKS }];
  Object.assign(tuning, { leastLoad: 0, manyPublished: 8 });
  CHUNKS.length = 64;
  return () => void [tuning, CHUNKS].map((it, i) => Object.assign(it, usual[i]));
});

describe.each([
  ['in memory', () => open(), EDITS],
  ['stored', () => open(site().file), EDITS.filter((_, i) => i % 7 === 0)],
])('%s', (_, opening, edits) => {
  test('each edit, there and back, gives what the query does', async () => {
    const db = await opening();
    await db.run(TABLES);
    for (const [before, after] of edits) {
      await db.run(`view v = ${before};`);
      for (const definition of [after, before]) {
        const [view, query] = await db.run(`view v = ${definition}; v; ${definition};`);
        expect(view, definition).toEqual(query);
      }
      await db.run('drop v;');
    }
    await db.close();
  });
});

test('rows whose keys have one hash stay apart', async () => {
  const stirred = (a: number) => mix(mixCell(0, a), 0) ^ (mix(mixCell(0, a), 0) >>> 15);
  const pairs = Array.from({ length: 200 }, (_, a) => [a, (stirred(a) ^ stirred(0)) << 3])
    .filter(([a, b]) => mixCell(mixCell(0, a), b) === mixCell(mixCell(0, 0), 0))
    .slice(0, 3);
  const db = await open();
  const view = (most: number) => `view v = [(r.a, r.b) | r <- t; r.n <= ${most}]; size v; verify;`;
  await db.run(
    `table t (a: Int, b: Int, n: Int); insert into t [${pairs.map(([a, b], i) => `{${a}, ${b}, ${i + 1}}`)}];`,
  );
  expect(await db.run([1, 3, 2, 0].map(view).join(' '))).toEqual([1, 3, 2, 0]);
});

test.each([rows, repeats, sums])(
  'a subscriber hears the difference, and neither definition is read whole',
  async (view) => {
    const db = await open();
    await db.run(`${TABLES} view v = ${view('r.n > 5')};`);
    const held = new Map<string, number>();
    const count = (row: unknown, weight: number) => {
      const key = JSON.stringify(row, (_, value) => (typeof value === 'bigint' ? `${value}n` : value));
      held.set(key, (held.get(key) ?? 0) + weight);
      if (held.get(key) === 0) held.delete(key);
    };
    db.view('v').subscribe(count);
    held.clear();
    for (const row of db.view('v').value() as unknown[]) count(row, 1);
    const each = vi.spyOn(Engine.prototype, 'each');
    onTestFinished(() => each.mockRestore());
    await db.run(`view v = ${view('r.n > 20')};`);
    await db.run(
      `update t r set n = 50 where r.id < 9; view v = ${view('r.n > 2')}; update t r set n = 1 where r.id > 590;`,
    );
    expect(each.mock.calls.filter(([{ kind }]) => kind === 'view')).toEqual([]);
    for (const row of db.view('v').value() as unknown[]) count(row, -1);
    expect([...held]).toEqual([]);
  },
);

test('the views above a view that was empty hear of the rows that it is loaded with', async () => {
  const db = await open();
  await db.run(`${TABLES} view v = [(n, s: sum r.id) | r <- t; r.id > 9000; group by r.n]; view w = sum v.s;`);
  const [total, expected] = await db.run(
    'view v = [(n, s: sum c.id) | c <- k; let n = c.id * 2; group by n]; w; sum k.id;',
  );
  expect(total).toBe(expected);
});
