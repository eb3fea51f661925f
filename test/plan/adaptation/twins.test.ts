import path from 'node:path';
import { expect, test } from 'vitest';
import { open } from '../../../src/index.ts';
import { folderWith } from '../../support/folder.ts';
import { run } from '../../support/run.ts';

// The new field name breaks `a` and `b`, so all three are adapted together.
test('nodes that share their rows, but come from different former nodes, leave the views above right', async () => {
  const script = `
    table t (id: Int key);
    insert into t [(id: i) | i <- range 1 4];
    view low = [(x: r.id) | r <- t; r.id < 4];
    view a = [r.x | r <- low; r.x > 2];
    view b = [r.x | r <- low; r.x > 1];
    view total = sum b;
    total;
    view low = [(y: r.id) | r <- t; r.id < 5];
    view a = [r.y | r <- low; r.y > 1];
    view b = [r.y | r <- low; r.y > 1];
    total;`;
  expect(await run(script)).toBe('5\n9');
});

test('a view is redefined after it was read from the cache while its twin was running', async () => {
  const file = path.join(folderWith(), 'w.iqldb');
  const view = (name: string, least: number) =>
    `view ${name} = [(r.id, n: sum [s.id | s <- t; s.g = r.g; s.id > ${least}]) | r <- t; u <- t; u.id = r.g];`;
  const first = await open(file);
  await first.run(
    `table t (id: Int key, g: Int); insert into t [{i, 1} | i <- range 1 3]; ${view('a', 0)} ${view('b', 0)}`,
  );
  await first.close();
  const db = await open(file);
  for (const script of ['a;', 'a;', 'explain a;', 'b;']) await db.run(script);
  expect(await db.run(`${view('b', 1)} b.n; insert into t {4, 1}; b.n; a.n; verify;`)).toEqual([
    [5, 5, 5],
    [9, 9, 9, 9],
    [10, 10, 10, 10],
  ]);
  await db.close();
});
