import { beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import type { ViewSchema } from '../../../src/core/typed/schema.ts';
import { costs } from '../../../src/engine/adapt/cost.ts';
import { Handover } from '../../../src/engine/adapt/handover.ts';
import { Engine } from '../../../src/engine/engine.ts';
import { outputOf } from '../../../src/engine/state/parts.ts';
import { open } from '../../../src/index.ts';

const TABLE = `table t (id: Int key, g: Int, name: String);
  insert into t [{i, i mod 7, 'n' ++ toString i} | i <- range 1 200];`;
const rows = (least: number) => `[(r.g, word: upper r.name) | r <- t; s <- t; s.id = r.g + 1; r.id > ${least}]`;
const VIEWS = {
  rows,
  sums: (least: number) => `[(w, n: count r, s: sum r.id) | r <- t; r.id > ${least}; let w = upper r.name; group by w]`,
  least: (least: number) => `[(g, first: min w) | r <- t; r.id > ${least}; let w = upper r.name; group by r.g]`,
};

beforeEach(() => {
  const usual = { ...costs };
  costs.handsOverFrom = 0;
  return () => void Object.assign(costs, usual);
});

async function start(views: string) {
  const displace = vi.spyOn(Engine.prototype, 'displace');
  onTestFinished(() => void vi.restoreAllMocks());
  const db = await open();
  await db.run(TABLE + views);
  return { db, displaced: () => displace.mock.calls.map(([view]) => view.name) };
}

/** Has the views follow some changes, and compares them with the interpreter. */
const CHURN = `delete from t r where r.id mod 3 = 0; insert into t [{i, i mod 7, 'm' ++ toString i} | i <- range 300 340]; verify;`;

test.each(Object.entries(VIEWS))('a view of %s takes over the former arrays, and leaks no text', async (_, view) => {
  const { db, displaced } = await start('');
  const added = vi.spyOn(Engine.prototype, 'addView');
  const outputNow = () =>
    outputOf((added.mock.contexts[0] as Engine).instancesOf(added.mock.calls.flat().at(-1) as ViewSchema)[0]);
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

test('a node that a subscriber or another view holds is copied', async () => {
  const { db, displaced } = await start(`view v = ${rows(10)}; view twin = ${rows(10)};`);
  await db.run(`view v = ${rows(20)}; verify;`);
  let change = 0;
  db.view('v').subscribe((_, weight) => (change += weight));
  change = 0;
  await db.run(`view v = ${rows(30)};`);
  expect([displaced(), change]).toEqual([[], -10]);
});

test('the nodes above do not read what a former node has given away', async () => {
  const { db } = await start('');
  const view = (more: string) => `view v = [(s: sum x.id) | x <- t; y <- t; x.id < 4; y.id < 9; ${more}
    ; group by m = max [z.id | z <- t; z.g = y.id], k = x.g + y.g];`;
  await db.run(view('member t.g y.id'));
  await db.run(`${view('w <- t; w.id < 3')} verify;`);
  expect(await db.run('sum v.s')).toEqual([96]);
});
