import { beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import type { ViewSchema } from '../../../src/core/typed/schema.ts';
import { costs } from '../../../src/engine/adapt/cost.ts';
import { Handover } from '../../../src/engine/adapt/handover.ts';
import { Engine } from '../../../src/engine/engine.ts';
import { outputOf } from '../../../src/engine/state/parts.ts';
import { type Database, open } from '../../../src/index.ts';

const TABLE = `table t (id: Int key, g: Int, name: String);
  insert into t [{i, i mod 7, 'n' ++ toString i} | i <- range 1 200];`;
const rows = (least: number) => `[(r.g, word: upper r.name) | r <- t; s <- t; s.id = r.g + 1; r.id > ${least}]`;
const VIEWS = {
  rows,
  sums: (least: number) => `[(w, n: count r, s: sum r.id) | r <- t; r.id > ${least}; let w = upper r.name; group by w]`,
  keys: (least: number) =>
    `[(w, n: count r, s: sum r.id) | r <- t; let w = upper r.name; w > 'N1${least}'; group by w]`,
  first: (least: number) => `take 20 [(word: upper r.name, r.id) | r <- t; r.id > ${least}; order by 0 - r.id]`,
  least: (least: number) => `[(g, first: min w) | r <- t; r.id > ${least}; let w = upper r.name; group by r.g]`,
};

beforeEach(() => {
  const usual = { ...costs };
  costs.handsOverFrom = 0;
  return () => void Object.assign(costs, usual);
});

async function start(views: string) {
  const displace = vi.spyOn(Engine.prototype, 'displace');
  const added = vi.spyOn(Engine.prototype, 'addView');
  const outputNow = () =>
    outputOf((added.mock.contexts[0] as Engine).instancesOf(added.mock.calls.flat().at(-1) as ViewSchema)[0]);
  onTestFinished(() => void vi.restoreAllMocks());
  const db = await open();
  await db.run(TABLE + views);
  return { db, outputNow, displaced: () => displace.mock.calls.flatMap(([it]) => ('name' in it ? it.name : [])) };
}

/** Has the views follow some changes, and compares them with the interpreter. */
const CHURN = `delete from t r where r.id mod 3 = 0; insert into t [{i, i mod 7, 'm' ++ toString i} | i <- range 300 340]; verify;`;

test.each(Object.entries(VIEWS))('a view of %s takes over the former arrays, and leaks no text', async (_, view) => {
  const { db, displaced, outputNow } = await start('');
  await db.run(`view v = ${view(10)};`);
  const { weights, state } = outputNow();
  const { flat } = weights;
  await db.run(`view v = ${view(20)};`);
  expect(displaced()).toEqual(['v']);
  expect(outputNow().weights.flat).toBe(flat);
  await db.run(`view v = ${view(5)}; ${CHURN}`);
  expect(state.dictionary.find('N22')).toBeGreaterThan(0);
  await db.run('drop v;');
  expect(state.dictionary.find('N22')).toBe(state.dictionary.find('never seen'));
});

test.each([
  ['a failed run', `view v = ${rows(20)}; delete from t r where r.id < 50; assert size t = 0;`],
  ['two edits', `view v = ${rows(20)}; view v = ${rows(5)}; assert size t = 0;`],
  ['an edit and an evolution', `view v = ${rows(20)}; extend <<t,z>> : Int; assert size t = 0;`],
])('undoing %s brings the former views back', async (_, script) => {
  const { db, displaced } = await start(`view v = ${rows(10)}; view w = gc count [{r.g, r.word} | r <- v];`);
  const before = await db.run('v; w;');
  await expect(db.run(script)).rejects.toThrow('assert');
  expect(displaced().slice(0, 2)).toEqual(['v', 'w']);
  expect(await db.run('v; w;')).toEqual(before);
  await db.run(`${CHURN} view v = ${rows(30)}; verify;`);
  expect(await db.run('[a.method | a <- system.adaptations]')).toEqual([['narrow']]);
});

test('a failure in the middle of a handover leaves the former view right', async () => {
  const { db, displaced } = await start(`view v = ${rows(10)};`);
  const before = await db.run('v');
  const { share } = Handover.prototype;
  vi.spyOn(Handover.prototype, 'share').mockImplementationOnce(function (this: Handover, ...args) {
    share.apply(this, args);
    throw new Error('cut short');
  });
  await expect(db.run(`view v = ${rows(20)};`)).rejects.toThrow('cut short');
  expect(displaced()).toEqual(['v']);
  expect(await db.run('v')).toEqual(before);
  await db.run(CHURN);
});

test('an index that a lookup has built goes with the rows', async () => {
  const view = (least: number) => `view v = [(r.id, s.name) | r <- t; s <- t; s.id = r.g + 1; r.id > ${least}];`;
  const { db, outputNow } = await start(view(10));
  const names = () => db.run('[r.name | r <- v; r.id = 15]');
  expect(await names()).toEqual([['n2']]);
  const [{ links }] = outputNow().indexes;
  const { flat } = links;
  await db.run(view(20));
  expect(outputNow().indexes[0].links.flat).toBe(flat);
  expect(await names()).toEqual([[]]);
  await db.run(view(14));
  expect(await names()).toEqual([['n2']]);
});

test('a view with a history hands its state over, and the history gets the difference', async () => {
  const { db, displaced } = await start(`view v = ${rows(10)}; history h of v;`);
  await expect(db.run(`view v = ${rows(50)}; assert size t = 0;`)).rejects.toThrow('assert');
  await db.run(`view v = ${rows(20)}; delete from t r where r.id = 99;`);
  expect(displaced()).toEqual(['v', 'changes to the history h', 'v', 'changes to the history h']);
  expect(await db.run('size h; size [r | r <- h; r.until != null];')).toEqual([190, 11]);
});

test('a node that another view holds is copied', async () => {
  const { db, displaced } = await start(`view v = ${rows(10)}; view twin = ${rows(10)};`);
  await db.run(`view v = ${rows(20)}; verify;`);
  expect(displaced()).toEqual([]);
});

/** Gives a function that runs a script, and checks that the subscriber has then heard just what has changed in the view. */
function subscribed(db: Database, name: string) {
  const heard: [string, number][] = [];
  db.view(name).subscribe((row, weight) => heard.push([JSON.stringify(row), weight]));
  const rowsNow = () => [db.view(name).value()].flat().map((row) => JSON.stringify(row));
  return async (script: string) => {
    const before = rowsNow();
    const failure = await db.run(script).then(
      () => null,
      (error) => error.message,
    );
    const changes = new Map<string, number>();
    for (const row of before) changes.set(row, (changes.get(row) ?? 0) - 1);
    for (const row of rowsNow()) changes.set(row, (changes.get(row) ?? 0) + 1);
    expect(heard.splice(0).sort()).toEqual([...changes].filter(([, weight]) => weight !== 0).sort());
    return failure;
  };
}

test.each([
  ['the view itself', 'v'],
  ['a view that is not stored', '[r.word | r <- v]'],
  ['a union', 'v.word ++ t.name'],
  ['groups', '[(g, n: count r) | r <- v; group by r.g]'],
  ['a nested view', '[(s.id, words: [r.word | r <- v; r.g = s.id]) | s <- t; s.id < 9]'],
  ['a single value', 'size v'],
])('the subscriber of %s hears of an edit, for which no view is read or copied', async (_, above) => {
  const { db, displaced } = await start(`view v = ${rows(10)}; view w = ${above};`);
  const run = subscribed(db, 'w');
  const each = vi.spyOn(Engine.prototype, 'each');
  expect(await run(`delete from t r where member [15, 99] r.id; view v = ${rows(20)}; ${CHURN}`)).toBeNull();
  expect(displaced()).toContain('v');
  expect(await run(`view v = ${rows(30)}; view v = ${rows(5)};`)).toBeNull();
  expect(each.mock.calls.filter(([expr]) => expr.kind === 'view')).toEqual([]);
  expect(await run(`delete from t r where r.id = 100; view v = ${rows(40)}; assert size t = 0;`)).toMatch('assert');
  expect(await run(`begin; view v = ${rows(50)}; rollback; delete from t r where r.id = 101;`)).toBeNull();
  expect(await run(`delete from t r where r.id = 103; begin; view v = ${rows(60)}; rollback;`)).toBeNull();
  expect(await run(`view v = ${rows(70)}; begin; view v = ${rows(80)}; rollback; verify;`)).toBeNull();
});

test('a subscriber hears of an edit that no recipe gives its feed, though the former state has gone', async () => {
  const view = (least: number, shown: string) => `view v = ${VIEWS.sums(least).replace('s: sum r.id', shown)};`;
  const { db, displaced } = await start(view(10, 's: sum r.id'));
  const run = subscribed(db, 'v');
  const each = vi.spyOn(Engine.prototype, 'each');
  expect(await run(`delete from t r where r.id = 99; ${view(20, 's: 1 + sum r.id')} ${CHURN}`)).toBeNull();
  expect(displaced()).toEqual(['v']);
  expect(each.mock.calls.filter(([expr]) => expr.kind === 'view')).toHaveLength(2);
});

test('a subscriber hears of a total that was published early, for the sake of a recursion beside it', async () => {
  const { db } = await start(`table s (n: Int); insert into s [1, 2];
    view v = [(n: sum x.n,) | x <- s; x.n > 5; group by k = x.n];
    view w = [sum v.n | x <- expand (lambda n. [y.n | y <- s; y.n = n + 1]) s.n];`);
  expect(await subscribed(db, 'w')('view v = s;')).toBeNull();
  expect(db.view('w').value()).toEqual([3, 3]);
});

test('groups that all leave do not take along the rows that have just entered them', async () => {
  const view = (half: number) => `view v = [(g, s: sum r.id) | r <- t; r.id mod 2 = ${half}; group by r.g];`;
  const { db } = await start(view(0));
  await db.run(`${view(1)} verify;`);
  expect(await db.run('sum v.s')).toEqual(await db.run('sum [r.id | r <- t; r.id mod 2 = 1]'));
});

test('the nodes above do not read what a former node has given away', async () => {
  const { db } = await start('');
  const view = (more: string) => `view v = [(s: sum x.id) | x <- t; y <- t; x.id < 4; y.id < 9; ${more}
    ; group by m = max [z.id | z <- t; z.g = y.id], k = x.g + y.g];`;
  await db.run(view('member t.g y.id'));
  await db.run(`${view('w <- t; w.id < 3')} verify;`);
  expect(await db.run('sum v.s')).toEqual([96]);
});
