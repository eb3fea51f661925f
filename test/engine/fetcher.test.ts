import { expect, onTestFinished, test, vi } from 'vitest';
import { tuning } from '../../src/engine/state/build-threshold.ts';
import { Table } from '../../src/engine/state/table.ts';
import { open } from '../../src/index.ts';

const SETUP = `
  table teams (id: Int key, name: String);
  table t (id: Int key, team: Int?, n: Int, note: String);
  view byName = [{name, sum r.n} | r <- t; m <- teams; r.team = m.id; group by m.name];
  view most = gc max [{r.team, r.n} | r <- t];`;

test('writes that read ahead take any key and cell, also after the views have changed', async () => {
  const { uncachedRows } = tuning;
  tuning.uncachedRows = 10;
  const upsert = vi.spyOn(Table.prototype, 'upsert');
  onTestFinished(() => {
    tuning.uncachedRows = uncachedRows;
    upsert.mockRestore();
  });
  const db = await open();
  await db.run(SETUP);
  const table = db.table('t');
  for (let id = 5; id < 50; id++) db.table('teams').insert({ id, name: `team ${id % 3}` });
  const ODD = [null, -1, 0, 4, 2 ** 31, 2 ** 40, 2n ** 70n];
  for (const edit of ['', 'drop byName']) {
    await db.run(edit);
    for (let id = 0; id < 17_000; id++) table.insert({ id, team: id % 50, n: id, note: `${id % 7}` });
    for (const odd of ODD) {
      table.upsert({ id: 9, team: odd, n: odd ?? 0, note: '' });
      table.upsert({ id: odd ?? 3, team: 7, n: 1, note: '' });
      table.delete({ id: odd ?? 3 });
    }
    expect(upsert.mock.contexts.at(-1).fetcher).not.toBeNull();
    expect(await db.run('verify; size t; delete from t r where true')).toContain(16_997);
  }
});
