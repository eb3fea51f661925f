import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { turns } from '../../src/core/values/limits.ts';
import { open } from '../../src/index.ts';
import { execute, iql, projectWith } from '../support/command.ts';
import { folderWith } from '../support/folder.ts';
import { inBothModes, listen, refusal } from '../support/library.ts';
import { compiled } from '../targets/module/compiled.ts';
import { watching } from '../tools/watch/watching.ts';
import { sealed } from './remote/seal.ts';
import { arraysOfTable, sql, tamper } from './storage/support.ts';

const TABLE = 'table orders (id: Int key, placed: Timestamp);';
const ORDERS = `${TABLE} insert into orders [{i, addDays i (date '2025-03-01') ?? date now} | i <- range 0 9];`;
const RECENT = 'view recent = [o.id | o <- orders; date o.placed <= date now; daysBetween o.placed now < 2];';

/** A warehouse whose clock the test sets, by the day and hour of March 2025. */
async function opened(script: string, { file = undefined, interpret = false, day = 5 } = {}) {
  const clock = { time: 0, readings: 0 };
  const at = (day: number, hour = 0) => {
    clock.time = Date.UTC(2025, 2, day, hour);
  };
  const now = () => {
    clock.readings++;
    return clock.time;
  };
  at(day);
  const db = await open(file, { interpret, now });
  onTestFinished(() => db.close());
  await db.run(script);
  return { db, at, clock };
}

inBothModes((_, interpret) => {
  test('views, queries and writes have the time of the run', async () => {
    const { db, at, clock } = await opened(ORDERS + RECENT, { interpret });
    at(2, 7);
    clock.readings = 0;
    expect(
      await db.run('insert into orders [{20, now}]; recent; now; max [o.placed | o <- orders; o.id = 20]; verify'),
    ).toEqual([[0, 1, 20], '2025-03-02T07:00:00', '2025-03-02T07:00:00']);
    expect(clock.readings).toBe(1);
  });

  test('subscribers hear of time at the next call, even one that fails', async () => {
    const { db, at } = await opened(ORDERS + RECENT, { interpret });
    const heard = listen(db, 'recent');
    at(5, 23);
    expect([db.view('recent').value(), heard()]).toEqual([[3, 4], []]);
    at(6);
    await refusal(() => db.run('delete from orders o where true; assert false'));
    expect(db.view('recent').value()).toEqual([4, 5]);
    expect(heard()).toEqual([
      [3, -1],
      [5, 1],
    ]);
  });

  test('a new view may read a finer part than the others', async () => {
    const { db, at } = await opened(ORDERS + RECENT, { interpret });
    at(5, 17);
    expect(await db.run('view h = hour now; h')).toEqual([17]);
  });

  test('time stands still in a transaction and for a subscriber', async () => {
    const { db, at } = await opened('view today = day now;', { interpret });
    const seen = [];
    db.view('today').subscribe(() => {
      at(9);
      seen.push(db.view('today').value());
    });
    at(6);
    db.transaction(() => {
      at(7);
      seen.push(db.view('today').value());
    });
    expect(seen).toEqual([6, 6, 6]);
  });

  test('a trace gives the rows that count at present, and no clock', async () => {
    const { db, at } = await opened(ORDERS + RECENT, { interpret });
    at(8);
    const [traced] = await db.run('trace recent');
    expect(traced).toEqual({ orders: [6, 7].map((id) => ({ id, placed: `2025-03-0${id + 1}T00:00:00` })) });
  });

  test.each([
    ['let now = 3; view v = now + 1;', 4],
    ['table now (n: Int); insert into now [4]; view v = sum now.n;', 4],
    ['view now = 4; view v = now;', 4],
    ['view v = sum [now | now <- [1, 3]];', 4],
  ])('a script may have its own `now`: %s', async (script, value) => {
    expect((await opened(script, { interpret })).db.view('v').value()).toBe(value);
  });
});

test('the clock is not read for a write unless a view names it', async () => {
  const { db, clock } = await opened(`${ORDERS + RECENT} drop recent; view n = size orders;`);
  clock.readings = 0;
  db.table('orders').insert({ id: 50, placed: '2025-01-01' });
  expect([db.view('n').value(), clock.readings]).toEqual([11, 0]);
});

test.each([
  '[o.id | o <- orders; o.placed > addDays (-3) now; o.placed <= now]',
  'size [o | o <- orders; secondsBetween o.placed now < 86400]',
  "[{o.id, if o.placed < now then 'late' else 'open'} | o <- orders]",
  "[o.id | o <- orders; o.placed = startOf 'hour' now]",
])('a tick visits only the rows that cross a bound in %s', async (definition) => {
  const rows = "[{i, addSeconds (3600 * i) (date '2025-01-01') ?? now} | i <- range 0 5000]";
  const { db, at } = await opened(`${TABLE} insert into orders ${rows}; view v = ${definition};`);
  let start = 0;
  for (let hour = 1; hour <= 100; hour++) {
    start = turns();
    at(5, hour % 2 === 0 ? hour : hour + 3);
    db.transaction(() => {});
  }
  expect(turns() - start).toBeLessThan(100);
  expect(await db.run('verify; system.views.incremental')).toEqual([[true]]);
});

test('a redefined view is adapted, and goes on with the time', async () => {
  const { db, at } = await opened(ORDERS + RECENT);
  expect(await db.run(`${RECENT.replace('< 2', '< 2; o.id != 4')} recent`)).toEqual([[3]]);
  at(7);
  expect(await db.run('recent; verify')).toEqual([[5, 6]]);
});

test('an assumption that time breaks fails the view, but no other write', async () => {
  const { db, at } = await opened(`schema A { table p (id: Int key); } insert into A.p [1]; table log (n: Int);
    pathway W: A -> B { add <<p,tag>> [{r.id, t} | r <- p; t <- [5, 6]; t <= day now]; } view tags = B.p.tag;`);
  at(6);
  db.table('log').insert({ n: 1 });
  expect(await refusal(() => db.view('tags').value())).toContain('several values');
  at(5);
  expect(db.view('tags').value()).toEqual([5]);
});

test.each([false, true])('a tick that fails leaves the views whole (stored: %s)', async (isStored) => {
  const file = isStored ? path.join(folderWith(), 'w.iqldb') : undefined;
  const vast = "view vast = [length (padLeft (if day now = 6 then 2000000000 + o.id else 1) 'x' '') | o <- orders];";
  const { db, at } = await opened(ORDERS + RECENT + vast, { file });
  const heard = listen(db, 'recent');
  at(6);
  await refusal(() => db.view('recent').value());
  at(7);
  expect(await db.run('recent; verify')).toEqual([[5, 6]]);
  expect(heard()).toEqual([
    [3, -1],
    [4, -1],
    [5, 1],
    [6, 1],
  ]);
});

test('a bad option is refused', async () => {
  expect(await refusal(() => open({ now: '2025-01-01' }))).toContain('the option `now` must be a function');
  const db = await open({ now: () => 'soon' });
  expect(await refusal(() => db.run('1'))).toContain("the option `now` gave 'soon'");
  expect(iql(['run', '-e', 'now', '--now', '2025-02-30']).status).toBe(2);
});

describe('in a stored warehouse', () => {
  const newFile = () => path.join(folderWith(), 'w.iqldb');

  test('a reader moves in time while another process holds the lock, and stores nothing', async () => {
    const file = newFile();
    const writer = await opened(ORDERS + RECENT, { file });
    const head = () => sql(file, "select data from head where part = 'commits'");
    const before = head();
    const reader = await opened('', { file, day: 8 });
    writer.db.transaction(() => expect(reader.db.view('recent').value()).toEqual([6, 7]));
    await reader.db.close();
    expect(head()).toEqual(before);
  });

  test('each process keeps its own time across the commits and checkpoints of the other', async () => {
    const file = newFile();
    const writer = await opened(ORDERS + RECENT, { file });
    const reader = await opened('', { file, day: 8 });
    const heard = listen(reader.db, 'recent');
    writer.at(2);
    await writer.db.run("insert into orders [{20, timestamp '2025-03-08'}]");
    expect(reader.db.view('recent').value()).toEqual([6, 7, 20]);
    await writer.db.run('view n = size orders');
    reader.at(9);
    expect(await reader.db.run('recent; verify')).toEqual([[7, 8, 20]]);
    expect(heard()).toEqual([
      [6, -1],
      [20, 1],
      [8, 1],
    ]);
    expect(await (await opened('', { file, day: 2 })).db.run('recent')).toEqual([[0, 1]]);
  });

  test('no table is loaded while the parts that views use are those of the cache', async () => {
    const file = newFile();
    await (await opened(ORDERS + RECENT.replace('o.placed now', 'o.placed (date now)'), { file })).db.close();
    tamper(file, `delete from pages where id >> 26 in (${arraysOfTable(file, 1)})`);
    const { db, at } = await opened('', { file });
    at(5, 22);
    expect(await db.run('recent')).toEqual([[3, 4]]);
  });

  test('a dump tells the time from a later `now` of the script', () => {
    const folder = projectWith();
    const run = (...args) => execute(folder, ['iql', ...args]);
    run('run', '--db', 'w.iqldb', '-e', 'view y = year now; let now = 5; view z = now;');
    writeFileSync(path.join(folder, 'dump.iql'), run('dump', '--db', 'w.iqldb').stdout);
    expect(run('run', 'dump.iql', '-e', 'y; z', '--now', '2031-01-01').stdout).toBe('2031\n5\n');
  });
});

test.each([
  'view v = [o.id | o <- orders; o.placed <= now; o.placed > addDays (-2) now]; v',
  'view n = size [o | o <- orders; o.placed <= now; o.placed > addDays (-2) now]; view v = [n - 1 + day now - i | i <- [3, 2]]; v',
  'traceable view v = [size [o | o <- orders; o.placed <= now; o.placed > addDays (-2) now]]; (trace v).orders.id',
])('what is kept of a remote table serves any time: %s', async (script) => {
  const event = (id) => ({
    op: 'c',
    source: { table: 'orders' },
    after: { id, placed: `2025-03-0${id + 1}T00:00:00` },
  });
  const lines = Array.from({ length: 9 }, (_, id) => `${JSON.stringify(event(id))}\n`);
  const log = path.join(folderWith({ 'log.jsonl': lines.join('') }), 'log.jsonl');
  const { db, at } = await opened(`remote ${TABLE.slice(0, -1)} from '${log}' with (format: 'debezium');`);
  expect(await db.run(script)).toEqual([[3, 4]]);
  at(8);
  expect(await sealed(() => db.run(script.slice(script.lastIndexOf(';') + 1)))).toEqual([[6, 7]]);
  expect(await db.run('[o.id | o <- orders; o.placed > now]; verify')).toEqual([[8]]);
});

test("a policy's `critical` cannot name it", async () => {
  const file = path.join(folderWith({ 'o.csv': 'placed\n2025-01-01\n' }), 'o.csv');
  const script = `table o (placed: Date) from '${file}'; policy o (critical: lambda r. r.placed > now);`;
  expect(await refusal(() => opened(script))).toContain('can look only at the row, but this reads `now`');
});

test('a compiled module follows its clock', async () => {
  let time = '2025-03-05';
  const db = (await compiled(TABLE + RECENT)).create({ now: () => time });
  db.table('orders').insert([4, 5, 6].map((id) => ({ id, placed: `2025-03-0${id}` })));
  const heard = listen(db, 'recent');
  time = '2025-03-06';
  expect(db.view('recent').value()).toEqual([5, 6]);
  expect(heard()).toEqual([
    [4, -1],
    [6, 1],
  ]);
});

test.each(['duckdb', 'postgres', 'spark'])('SQL for %s refuses it by name', (target) => {
  const { stderr } = iql(['compile', 'a.iql', '--target', target, '-o', 'out'], { files: { 'a.iql': TABLE + RECENT } });
  expect(stderr).toContain('`now` in a view cannot be translated to SQL');
});

test('a watch follows the clock, and commits nothing for that', async () => {
  const folder = folderWith({
    'main.iql': `table due (at: Timestamp); once { insert into due [addSeconds 2 now ?? now]; }
      view late = [1 | d <- due; d.at < now];`,
  });
  const watch = await watching(folder, ['--db', 'w.iqldb']);
  const commits = () => sql(path.join(folder, 'w.iqldb'), "select data from head where part = 'commits'");
  const before = commits();
  await watch.holds('late', [1]);
  expect(commits()).toEqual(before);
}, 30_000);
