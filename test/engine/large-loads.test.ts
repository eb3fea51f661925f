import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { compileKernels } from '../../scripts/compile-kernels.mjs';
import { Failure } from '../../src/core/values/failure.ts';
import { mix, mixCell } from '../../src/core/values/hash.ts';
import { setInterruptCheck } from '../../src/core/values/limits.ts';
import { Batch, LOAD_LIMITS } from '../../src/engine/state/batch.ts';
import { tuning } from '../../src/engine/state/build-threshold.ts';
import { Dictionary } from '../../src/engine/state/dictionary.ts';
import { CHUNKS } from '../../src/engine/vectors/chunk.ts';
import { Grouping } from '../../src/engine/vectors/grouping.ts';
import { Scratch } from '../../src/engine/vectors/scratch.ts';
import { open } from '../../src/index.ts';
import { limit } from '../warehouse/storage/support.ts';

const usual = { ...tuning };
const { length } = CHUNKS;

beforeEach(() => {
  tuning.leastLoad = 100;
  CHUNKS.length = 32;
});

afterEach(() => {
  Object.assign(tuning, usual);
  CHUNKS.length = length;
  vi.restoreAllMocks();
});

/** Declares the views, which `verify` compares with the interpreter after their loads and after a change. */
async function check(tables: string, views: string[], change: string) {
  const db = await open();
  await db.run(tables);
  const finish = vi.spyOn(Grouping.prototype, 'finish');
  for (const [i, view] of views.entries()) {
    finish.mockClear();
    await db.run(`view v${i} = ${view}; verify; drop v${i};`);
    expect(finish, view).toHaveBeenCalled();
  }
  await db.run(`${views.map((view, i) => `view v${i} = ${view};`).join('\n')} ${change}; verify;`);
}

const BIG = '100000000000000000000';

/** Keys of two parts, of which each two neighbours have the same hash. */
const pairs: number[][] = [];
for (let a = 1, seen = new Map(); a < 200_000; a++) {
  const b = (mix(mix(a, 1), 2) >>> 4) << 3;
  const hash = mixCell(mixCell(0, a), b);
  if (seen.has(hash)) pairs.push(seen.get(hash), [a, b]);
  seen.set(hash, [a, b]);
}

describe.each(['in the slab', 'once the slab is full'])('a load by vectors %s', (where) => {
  beforeEach(() => {
    if (where === 'in the slab') return;
    vi.spyOn(Scratch.prototype, 'ints').mockImplementation((size) => new Int32Array(size).fill(-7));
    vi.spyOn(Scratch.prototype, 'doubles').mockImplementation((size) => new Float64Array(size).fill(0.5));
  });

  test('keeps numbers exact beyond 2^53, under keys of every kind', () =>
    check(
      `table t (id: Int key, k: Int?, x: Int?, f: Float?);
      insert into t
        [ { i, if i < 70 then i mod 5 else if i mod 7 = 0 then null else (i mod 5 - 1) * (if i mod 3 = 0 then ${BIG} else 1)
          , if i mod 11 = 0 then null else if i mod 97 = 0 then -${BIG} - i else 4000000000000001 + i
          , if i mod 13 = 0 then null else (i mod 9) / 4 }
        | i <- range 1 300 ];
      delete from t r where r.id mod 17 = 0;`,
      [
        '[(k, rows: size r, known: count r.x, total: sum r.x, doubled: sum [2 * y.x | y <- r]) | r <- t; group by r.k]',
        '[(f, least: min r.x, most: max r.k) | r <- t; group by r.f]',
        '[(a: r.x - r.k, b: r.x + r.x + r.x, c: r.x - (r.x + 1), d: r.k * 0) | r <- t; r.id > 20]',
        'sum [r.id | r <- t; r.x < 4000000000000200]',
        'sum [r.id | r <- t; not (r.k <= 1)]',
        'sum [r.id | r <- t; r.k < r.x; r.f < 1.5]',
        `sum [r.id | r <- t; r.k = 2 * ${BIG}]`,
        'sum [r.id | r <- t; r.id < 5000000000; not (r.id > 5000000000)]',
        'take 7 [(r.id, r.x) | r <- t; order by r.x, r.id]',
        'sum [b.id | a <- t; b <- t; b.k = a.id - 2]',
      ],
      'delete from t r where r.id mod 4 != 0',
    ));

  test('orders the entries of small groups, beside large ones', () =>
    check(
      `table t (id: Int key, g: Int, x: Int?, f: Float, big: Int);
      insert into t
        [ { i, if i mod 5 = 0 then 0 else if i < 82 then 1 else if i < 162 then 2 else i * i mod 61
          , if i mod 11 = 0 then null else i * 37 mod 23 - 9, (i * 13 mod 89) / 4, 3000000000 * (i mod 3) }
        | i <- range 1 500 ];
      view copies = [(r.g, n: r.id mod 7) | r <- t; s <- t; s.id < 4];`,
      [
        '[(g, least: min r.x, most: max r.f, large: max r.big) | r <- t; group by r.g]',
        '[(g, a: minBy (.x) [(y.x, y.f) | y <- r], b: maxBy (.n) [(n: y.id mod 2, y.id) | y <- r]) | r <- t; group by r.g]',
        `[(g, m: max [y.id * ${BIG} | y <- r], n: min [y.id | y <- r; y.x > 5]) | r <- t; group by r.g]`,
        '[(g, m: max c.n) | c <- copies; group by c.g]',
      ],
      'delete from t r where r.id mod 3 = 0; insert into t [{i, i mod 70, i mod 5, 0.5, i} | i <- range 501 700]; verify; delete from t r where r.id mod 7 != 0',
    ));

  test('tells apart keys whose hashes are equal', () => {
    expect(pairs.length).toBeGreaterThan(16);
    return check(
      `table t (a: Int key, b: Int key); table u (a: Int, b: Int, n: Int);
      insert into t [${pairs.filter((_, i) => i % 4 > 0).map((pair) => `{${pair}}`)}];
      insert into u [{a, b, n} | n <- range 1 8; {a, b} <- [${pairs.map((pair) => `{${pair}}`)}]];`,
      ['[(a, b, n: sum r.n) | r <- u; group by r.a, r.b]', '[(r.n, s.a) | r <- u; s <- t; s.a = r.a; s.b = r.b]'],
      'delete from u r where r.n = 2 or r.a mod 2 = 0',
    );
  });

  test('follows chains that are longer than a chunk, and multiplies weights', () =>
    check(
      `table t (id: Int key, g: String); table u (g: String, n: Int);
      insert into t [{i, 'g' ++ toString (i mod 3)} | i <- range 1 150];
      insert into u [{'g' ++ toString (i mod 4), i mod 2} | i <- range 1 120];
      view copies = [(r.g, n: r.n + 1) | r <- u; r.n >= 0];`,
      [
        '[(g, total: sum c.n, some: any (lambda x. x.n > 1) c) | r <- t; c <- copies; c.g = r.g; group by r.g]',
        "[(k: upper r.g, s.n) | r <- t; r.id < 9; s <- u; s.g = r.g; not (like '%2' s.g)]",
      ],
      'delete from t r where r.id mod 2 = 0',
    ));
});

const PAIRED = `table t (id: Int key, g: Int, s: String);
  insert into t [{i, i mod 2, 's' ++ toString (i mod 7)} | i <- range 1 120];`;

/** Gives a function that counts the codes in the dictionary of the warehouse that is opened next. */
function watchCodes(): () => number {
  const intern = vi.spyOn(Dictionary.prototype, 'intern');
  return () => intern.mock.contexts[0].size;
}

const OF_PAIRS = `[{a.s ++ b.s, a.g * ${BIG}} | a <- t; b <- t; a.g = b.g`;

test.each([
  ['a top, by vectors', `take 400 ${OF_PAIRS}; order by a.s ++ b.s]`],
  ['a top, by generated code', `take 400 ${OF_PAIRS}; a.id < b.id + 99; order by a.s ++ b.s]`],
  ['a maximum, by vectors', `max ${OF_PAIRS}]`],
  ['a maximum, by generated code', `max ${OF_PAIRS}; a.id < b.id + 99]`],
])('the load of %s, takes room for its distinct entries, however large its join', async (name, view) => {
  limit(LOAD_LIMITS, { unmerged: 64 });
  const finish = vi.spyOn(Grouping.prototype, 'finish');
  const [codes, db] = [watchCodes(), await open()];
  await db.run(PAIRED);
  const [before, reserve] = [codes(), vi.spyOn(Batch.prototype, 'reserve')];
  await db.run(`view v = ${view};`);
  expect(finish.mock.calls.length > 0).toBe(name.endsWith('vectors'));
  expect(Math.max(...reserve.mock.calls.flat())).toBeLessThan(600);
  await db.run('verify; delete from t r where r.id mod 7 = 0; verify; drop v;');
  expect(codes()).toBe(before - 1);
});

test('a load or an edit that is interrupted anywhere leaves the former view, and no codes', async () => {
  const view = (where, key) =>
    `view v = [(k, n: sum [x * ${BIG} | x <- a.id], m: max b.s) | a <- t; b <- t; a.g = b.g; ${where}; group by k = ${key}];`;
  const [codes, db] = [watchCodes(), await open()];
  await db.run(PAIRED);
  const empty = codes();
  for (const script of [view('a.id < 60', 'a.s'), view('a.id < 90', 'a.s'), view('a.id < 90', 'a.s ++ b.s')]) {
    const before = codes();
    let allowed = 0;
    for (let isDone = false; !isDone; allowed++) {
      let checks = 0;
      const former = setInterruptCheck(() => {
        if (checks++ === allowed) throw new Failure('interrupted', 'interrupted');
      });
      const error = await db.run(script).catch((thrown) => thrown.message);
      setInterruptCheck(former);
      isDone = typeof error !== 'string';
      if (!isDone) expect([error, codes()]).toEqual([expect.stringContaining('interrupted'), before]);
    }
    expect(allowed).toBeGreaterThan(1);
    await db.run('verify;');
  }
  await db.run('drop v;');
  expect(codes()).toBe(empty);
});

test('a kernel that goes beyond what can be compiled fails the build', () => {
  const kernel = (body: string) => () =>
    compileKernels(`export function f(a: Int32Array, b: Float64Array) { ${body} }`);
  expect(kernel('b[0] = a[0] + 1;')).not.toThrow();
  for (const body of ['a[0] = b[0];', 'a[0] = a[1] / 2;', 'b[0] = 0.5;', 'for (const x of a) b[0] = x;'])
    expect(kernel(body)).toThrow('cannot be compiled');
});
