import { expect, onTestFinished, test, vi } from 'vitest';
import { Engine } from '../../../src/engine/engine.ts';
import { open } from '../../../src/index.ts';
import { StepContext } from '../../../src/language/pathways/step-context.ts';

const START = `table t (id: Int key, gone: Int, n0: Int); insert into t [{1, 5, 10}, {2, 6, 20}];
  view whole = t; view total = sum whole.n0;`;
const steps = (count: number) =>
  Array.from({ length: count }, (_, i) => `rename <<t,n${i}>> n${i + 1}; extend <<t,e${i}>> : Int;`).join('\n');

test('an evolution does not take all the earlier ones back as steps', async () => {
  const taken = vi.spyOn(StepContext.prototype, 'reversed');
  onTestFinished(() => taken.mockRestore());
  const db = await open();
  await db.run(`${START} ${steps(30)}`);
  expect(taken.mock.calls.length).toBe(60);
  const results = await db.run(
    'contract <<t,gone>>; rename <<t,n30>> gone; insert into t (id: 3, gone: 30); whole; total;',
  );
  expect(results).toEqual([[1, 2, 3].map((id) => ({ id, gone: null, n0: 10 * id })), 60]);
});

test('evolutions in a row build their views once, unless something reads them in between', async () => {
  const db = await open();
  await db.run(START);
  const built = vi.spyOn(Engine.prototype, 'declareViews');
  onTestFinished(() => built.mockRestore());
  expect(await db.run(`${steps(5)} total; add <<t,x>> lambda r. r.n5; rename <<t,x>> y; total; verify;`)).toEqual([
    30, 30,
  ]);
  expect(built).toHaveBeenCalledTimes(2);
});
