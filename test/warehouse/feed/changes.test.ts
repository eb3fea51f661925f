import { getEventListeners } from 'node:events';
import { copyFileSync } from 'node:fs';
import { setImmediate } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { open } from '../../../src/index.ts';
import { READER_LIMITS } from '../../../src/warehouse/feed/change-reader.ts';
import { FEED_LIMITS } from '../../../src/warehouse/feed/commit-feed.ts';
import { inlineScript } from '../../../src/warehouse/script-files.ts';
import { Warehouse } from '../../../src/warehouse/warehouse.ts';
import { refusal } from '../../support/library.ts';
import { handleOn, limit, runOn, site } from '../storage/support.ts';

const SCRIPT = `table t (id: Int key, who: String?, price: Decimal(2));
  insert into t [{1, 'ann', 1.5}, {2, 'ann', 1.5}, {3, null, 2}];
  view v = [(r.who, r.price) | r <- t]; view n = count t;`;
const ANN = { who: 'ann', price: '1.50' };

async function shop(file?: string) {
  const db = await handleOn(file);
  await db.run(SCRIPT);
  return { db, t: db.table('t'), v: db.view('v'), n: db.view('n') };
}

const next = async (changes) => (await changes.next()).value;
const delta = (added, removed = []) => ({ commit: expect.any(Number), whole: false, added, removed });
const whole = (added) => ({ ...delta(added), whole: true });

test('all rows come first, and then each commit that concerns the reader', async () => {
  const { t, v, n } = await shop();
  const readers = [v.changes({ where: { price: 1.5 } }), v.changes({ where: { who: null } }), n.changes()];
  readers.push(v.changes({ where: { who: 'bo' } }));
  expect(await Promise.all(readers.map(next))).toEqual(
    [[ANN, ANN], [{ who: null, price: '2.00' }], [3], []].map(whole),
  );
  t.delete([{ id: 1 }, { id: 2 }]);
  t.insert({ id: 4, who: 'bo', price: 0 });
  const [byPrice, , count, byName] = readers;
  const [first, second] = await Promise.all([next(count), next(count)]);
  expect([first, second]).toEqual([delta([1], [3]), delta([2], [1])]);
  expect(await next(byPrice)).toEqual({ ...delta([], [ANN, ANN]), commit: first.commit });
  expect(await next(byName)).toEqual({ ...delta([{ who: 'bo', price: '0.00' }]), commit: second.commit });
});

test('a slow reader gets merged commits, and one that is too far behind starts again', async () => {
  limit(READER_LIMITS, { rows: 100 });
  const { db, t, v, n } = await shop();
  const [rows, count] = [v.changes(), n.changes()];
  await Promise.all([next(rows), next(count)]);
  const notices = [];
  db.on('notice', (line) => notices.push(line));
  for (let id = 10; id < 210; id++) t.insert({ id, price: id });
  expect(await next(count)).toEqual(delta([203], [3]));
  expect(await next(rows)).toEqual(whole(v.value()));
  expect(notices).toEqual([expect.stringContaining('a reader of v has fallen more than 100 rows behind')]);
});

test('a reader goes on after a commit in the backlog, and after no other', async () => {
  limit(FEED_LIMITS, { commits: 2 });
  const [{ t, n }, other] = [await shop(), await shop()];
  const first = n.changes();
  const { commit } = await next(first);
  await first.return();
  t.delete({ id: 1 });
  t.delete({ id: 2 });
  expect(await next(n.changes({ after: commit }))).toEqual(delta([2], [3]));
  expect(await next(other.n.changes({ after: commit }))).toEqual(whole([3]));
  t.delete({ id: 3 });
  expect(await next(n.changes({ after: commit }))).toEqual(whole([0]));
});

test('a stored commit has one id in every process, which a copy of the file does not repeat', async () => {
  const { file } = site();
  const { db, t, n } = await shop(file);
  t.delete({ id: 1 });
  const { commit } = await next(n.changes());
  await db.compact();
  await db.close();
  copyFileSync(file, `${file}.copy`);
  const again = await handleOn(file);
  const resumed = again.view('n').changes({ after: commit });
  await runOn(file, 'delete from t');
  again.view('n').value();
  const change = await next(resumed);
  expect(change).toEqual(delta([0], [2]));
  expect((await next((await handleOn(file)).view('n').changes())).commit).toBe(change.commit);
  const copy = await handleOn(`${file}.copy`);
  copy.table('t').delete({ id: 2 });
  expect(await next(copy.view('n').changes({ after: change.commit }))).toEqual(whole([1]));
});

test('time has commits of its own, from which another process does not go on', async () => {
  const { file } = site();
  let time = '2025-03-10T12:00:00';
  const db = await handleOn(file, { now: () => time });
  await db.run('view today = date now');
  const changes = db.view('today').changes();
  const first = await next(changes);
  time = '2025-03-11T12:00:00';
  await db.run('');
  const second = await next(changes);
  expect(second).toEqual(delta(['2025-03-11'], ['2025-03-10']));
  expect(second.commit).toBeGreaterThan(first.commit);
  const other = await handleOn(file, { now: () => time });
  expect(await next(other.view('today').changes({ after: first.commit }))).toEqual(whole(['2025-03-11']));
});

test('a reader stays through a drop, and fails once its filter no longer fits', async () => {
  const { db, v } = await shop();
  const changes = v.changes({ where: { who: 'ann' } });
  await next(changes);
  await db.run('drop v');
  await db.run('view v = [(r.id, r.who) | r <- t; r.id > 1]');
  await db.run('view v = [(id: r.id) | r <- t]');
  expect([await next(changes), await next(changes)]).toEqual([delta([], [ANN, ANN]), delta([{ id: 2, who: 'ann' }])]);
  expect(await refusal(() => changes.next())).toContain('the view has no field who');
  expect((await changes.next()).done).toBe(true);
});

test('a signal, `return` and `close` each end a reader that waits', async () => {
  const { db, n } = await shop();
  const [stop, unused] = [new AbortController(), new AbortController()];
  const readers = [stop, unused, unused].map(({ signal }) => n.changes({ signal }));
  await Promise.all(readers.map(next));
  const waits = readers.map((changes) => changes.next());
  for (const [i, end] of [() => stop.abort(), () => readers[1].return(), () => db.close()].entries()) {
    if (i === 1) expect((await n.changes({ signal: stop.signal }).next()).done).toBe(true);
    await end();
    expect(await waits[i]).toEqual({ done: true, value: undefined });
  }
  expect(getEventListeners(unused.signal, 'abort')).toEqual([]);
});

test('a view is let go some time after its last reader', async () => {
  const warehouse = new Warehouse();
  await warehouse.run([inlineScript('<script>', SCRIPT)], { print() {} });
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  warehouse.reading(() => warehouse.subscriptions.reader('v', { where: { who: 'ann' } })).close();
  expect(warehouse.subscriptions.areAny).toBe(true);
  vi.advanceTimersByTime(FEED_LIMITS.lingerMs);
  expect(warehouse.subscriptions.areAny).toBe(false);
});

test('the first rows are committed ones, even if they are asked for in a transaction', async () => {
  const db = await open();
  await db.run(SCRIPT);
  const changes = db.view('n').changes();
  let first: Promise<unknown>;
  const undone = () => {
    db.table('t').delete({ id: 1 });
    first = next(changes);
    throw new Error('undone');
  };
  expect(() => db.transaction(undone)).toThrow('undone');
  await setImmediate();
  expect(await first).toEqual(whole([3]));
});

test('wrong calls', async () => {
  const { db, v, n } = await shop();
  const options = [
    'ann',
    { were: {} },
    { where: new Map() },
    { where: { whom: 'ann' } },
    { where: { price: 1.234 } },
    { where: { price: null } },
    { after: '7' },
    { signal: new AbortController() },
  ];
  const calls = options.map((it) => () => v.changes(it));
  calls.push(
    () => n.changes({ where: { id: 1 } }),
    () => db.transaction(() => v.changes()),
  );
  expect((await Promise.all(calls.map(refusal))).join('\n')).toMatchSnapshot();
});

test("while it follows, another process's commit reaches a reader that waits", async () => {
  const { file } = site();
  const { db, n } = await shop(file);
  const changes = n.changes();
  await next(changes);
  db.follow();
  await runOn(file, 'delete from t');
  expect(await next(changes)).toEqual(delta([0], [3]));
});
