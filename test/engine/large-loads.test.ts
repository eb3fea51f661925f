import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { tuning } from '../../src/engine/state/build-threshold.ts';
import { Tabulation } from '../../src/engine/state/tabulation.ts';
import { open } from '../../src/index.ts';

const usual = { ...tuning };

beforeEach(() => {
  Object.assign(tuning, { leastLoad: 100 });
});

afterEach(() => {
  Object.assign(tuning, usual);
  vi.restoreAllMocks();
});

test('a tabulated load keeps totals exact beyond 2^53, under keys of every kind', async () => {
  const db = await open();
  const finish = vi.spyOn(Tabulation.prototype, 'finish');
  await db.run(`
    table t (id: Int key, k: Int?, x: Int?);
    insert into t
      [ {i, if i mod 7 = 0 then null else (i mod 5 - 1) * (if i mod 3 = 0 then 100000000000000000000 else 1)
      , if i mod 11 = 0 then null else if i mod 97 = 0 then -100000000000000000000 else 4000000000000001 + i}
      | i <- range 1 300 ];
    view v = [(k, rows: size r, known: count r.x, total: sum r.x, doubled: sum [2 * y.x | y <- r]) | r <- t; group by r.k];
    verify;
    delete from t r where r.id mod 4 != 0;
    verify;`);
  expect(finish).toHaveBeenCalled();
});
