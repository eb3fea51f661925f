import { describe, expect, test } from 'vitest';
import { inBothModes, listen, refusal } from '../support/library.ts';

const HUGE = { id: 9, n: 1e12 };
const LIMIT = /more than 25,000,000 elements|passed a limit in a view/;

function ignoringFailure(call) {
  try {
    call();
  } catch {}
}

/** Each is given the database and its table, and passes the limit. */
const WRITES = {
  'a script': (db) => db.run('delete from t r where r.id = 1; insert into t {9, 1000000000000}'),
  'a script that redefines a view': (db) => db.run('view ids = t.n; insert into t {9, 1000000000000}'),
  'an insert': (_, t) => t.insert([{ id: 8, n: 1 }, HUGE]),
  'an upsert': (_, t) => t.upsert({ ...HUGE, id: 1 }),
  'a transaction that ignores a failed read': (db, t) =>
    db.transaction(() => {
      t.insert(HUGE);
      ignoringFailure(() => db.view('steps').value());
      t.insert({ id: 8, n: 1 });
    }),
  'a transaction that ignores a failed write': (db, t) =>
    db.transaction(() => {
      t.insert(HUGE);
      ignoringFailure(() => t.insert({ id: 1, n: 1 }));
      t.insert({ id: 8, n: 1 });
    }),
};

inBothModes((opened) => {
  describe.each([
    ['at once', '[i | r <- t; i <- range 1 r.n]'],
    ['after an aggregate', '[i | i <- range 1 (sum t.n)]'],
  ])('a view that passes a limit %s', (_, definition) => {
    test.each(Object.keys(WRITES))('undoes %s, for subscribers too', async (name) => {
      const db = await opened(`table t (id: Int key, n: Int); insert into t {1, 2};
        view ids = t.id; view steps = ${definition}; view total = sum steps`);
      const [ids, steps] = [listen(db, 'ids'), listen(db, 'steps')];
      expect(await refusal(() => WRITES[name](db, db.table('t')))).toMatch(LIMIT);
      expect(await db.run('ids; steps; total; verify')).toEqual([[1], [1, 2], 3]);
      db.table('t').upsert([
        { id: 1, n: 3 },
        { id: 2, n: 0 },
      ]);
      expect([ids(), steps()]).toEqual([[[2, 1]], [[3, 1]]]);
      expect(await db.run('total; verify')).toEqual([6]);
    });
  });
});
