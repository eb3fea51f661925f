// Reading sees the last commit whatever is under way, and waiting for a lock leaves the event loop free.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { setTimeout as delay, setImmediate as nextTurn } from 'node:timers/promises';
import { beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import { open } from '../../../src/index.ts';
import { SQLITE_PATH } from '../../../src/io/sqlite/library.ts';
import { LiveWarehouse } from '../../../src/tools/watch/live-warehouse.ts';
import { openWarehouse } from '../../../src/warehouse/open.ts';
import { inlineScript } from '../../../src/warehouse/script-files.ts';
import { Sources } from '../../../src/warehouse/sources/sources.ts';
import { FOLLOW, SHOP, shopIn, sorted } from '../../io/postgres/shop.ts';
import { forEachSeed } from '../../property/seeds.ts';
import { folderWith, projectRoot } from '../../support/folder.ts';
import { withPostgres } from '../../support/postgres.ts';

const PLACES = ['in memory', 'stored'];

async function opened(place, folder, options = {}) {
  const db = await open(place === 'stored' ? path.join(folder, 'w.iqldb') : undefined, options);
  onTestFinished(() => db.close());
  return db;
}

/** Small files are read without a turn of the event loop, so this makes each reading wait for some. */
beforeEach(() => {
  const { read } = Sources.prototype;
  const slowed = vi.spyOn(Sources.prototype, 'read').mockImplementation(async function (...request) {
    const isBehind = await read.apply(this, request);
    for (let turn = 0; turn < 4; turn++) await nextTurn();
    return isBehind;
  });
  return () => slowed.mockRestore();
});

/** Calls `read` at every turn of the event loop until `work` has ended. */
async function during(work, read) {
  let hasEnded = false;
  const ended = work.finally(() => {
    hasEnded = true;
  });
  ended.catch(() => {});
  for (await nextTurn(); !hasEnded; await nextTurn()) await read();
  return ended;
}

/** Each of these starts from the view as it is now, and gives what it has made of the changes since. */
const COPIERS = [
  (view) => {
    const rows = sorted(view.value());
    view.subscribe((row, weight) => {
      for (let n = 0; n < Math.abs(weight); n++) (weight > 0 ? add : remove)(rows, row);
    });
    return () => rows.toSorted();
  },
  async (view) => {
    const changes = view.changes();
    const rows = sorted((await changes.next()).value.added);
    void (async () => {
      for await (const { added, removed } of changes) {
        for (const row of removed) remove(rows, row);
        for (const row of added) add(rows, row);
      }
    })();
    return () => rows.toSorted();
  },
];

const add = (rows, row) => rows.push(JSON.stringify(row));

function remove(rows, row) {
  const at = rows.indexOf(JSON.stringify(row));
  if (at < 0) rows.push(`never had ${JSON.stringify(row)}`);
  else rows.splice(at, 1);
}

test.each(PLACES)('%s, readers go on from their commits into a run and out of it, with the same ids', async (place) => {
  const folder = folderWith({ 'f.csv': 'n\n1\n' });
  const db = await opened(place, folder);
  await db.run(`table t (n: Int); table f from '${folder}/f.csv'; view v = t.n; view w = t.n ++ [0];`);
  const next = async (changes) => (await changes.next()).value;
  const early = db.view('v').changes();
  const { commit: after } = await next(early);
  db.table('t').insert({ n: 1 });
  const second = await next(early);
  let [resumed, fresh, whole] = [];
  await during(db.run('insert into t 2; refresh f'), async () => {
    resumed ??= await next(db.view('v').changes({ after }));
    fresh ??= db.view('w').changes();
    whole ??= await next(fresh);
  });
  expect(resumed).toEqual(second);
  expect(whole).toMatchObject({ commit: second.commit, whole: true, added: [0, 1] });
  const third = await next(early);
  expect(await next(fresh)).toEqual(third);
  expect(await next(db.view('w').changes({ after: whole.commit }))).toEqual(third);
});

test.each(PLACES)('%s, every turn during loads, polls and failing runs sees a whole commit', async (place) => {
  let midRun = 0;
  await forEachSeed(4, async (random, seed) => {
    const folder = folderWith({ 'f.csv': 'id,n\n1,1\n', 'g.csv': 'x\n1\n' });
    const [f, g] = ['f.csv', 'g.csv'].map((name) => path.join(folder, name));
    const db = await opened(place, folder, { interpret: seed === 4 });
    const pairs = (k) => `view pairs = [(id: a.id, s: a.s, n: b.n + ${k}) | a <- t; b <- f; a.id = b.id];`;
    await db.run(`table t (id: Int key, s: String); table bag (s: String);
      table f (id: Int key, n: Int) from '${f}'; table g (x: Int) from '${g}';
      ${pairs(0)} view sizes = {count t, count bag, sum f.n, sum g.x}; view texts = bag.s;`);
    const views = ['pairs', 'sizes', 'texts'];
    const state = () => JSON.stringify(views.map((name) => db.view(name).value()));
    const id = () => random.pick([1, 2, 3, 4, 5, 6]);
    const copies = [];
    for (let step = 1; step <= 10; step++) {
      const statements = [
        () => `upsert into t [{${id()}, 'a${step}'}];`,
        () => `upsert into t [{${id()}, 'b'}]; insert into bag ['b', 'c${step % 2}'];`,
        () => `delete from t r where r.id = ${id()};`,
        () => `delete from bag r where r.s = 'c${step % 2}';`,
        () => 'poll f;',
        () => pairs(step),
      ];
      const rows = [1, 2, 3, 4, 5].filter(() => random.chance(0.7)).map((key) => `${key},${id()}\n`);
      writeFileSync(f, `id,n\n6,${step}\n${rows.join('')}`);
      appendFileSync(g, `${step}\n`);
      const some = () => [1, 2, 3].map(() => random.pick(statements)()).join(' ');
      const fails = random.chance(0.3);
      const before = state();
      const seen = [];
      const run = db.run(`${some()} poll g; ${some()} reload f; ${fails ? 'assert false;' : ''}`);
      const outcome = await during(run, async () => {
        seen.push(state(), JSON.stringify(await db.run(views.join('; '))));
        if (copies.length < step && random.chance(0.3)) copies.push(await random.pick(COPIERS)(db.view('pairs')));
      }).catch((error) => error.message);
      expect(outcome).toEqual(fails ? expect.stringMatching(/error: .*assert/) : []);
      const after = state();
      if (fails) expect(after).toBe(before);
      const firstAfter = seen.findIndex((it) => it !== before);
      if (firstAfter >= 0) expect(new Set(seen.slice(firstAfter))).toEqual(new Set([after]));
      midRun += seen.filter((it) => it !== after).length;
      if (random.chance(0.5)) db.table('t').upsert({ id: id(), s: 'between' });
      await nextTurn();
      for (const copy of copies) expect(copy()).toEqual(sorted(db.view('pairs').value()));
    }
    await db.run('verify');
  });
  expect(midRun).toBeGreaterThan(50);
});

test.each(PLACES)('%s, a reader sees the columns that a run is evolving as they were', async (place) => {
  const folder = folderWith({ 'g.csv': 'x\n1\n' });
  const db = await opened(place, folder);
  await db.run(`table t (id: Int key, a: String, b: Int); insert into t [{1, 'one', 10}]; view v = t.a;
    table g (x: Int) from '${path.join(folder, 'g.csv')}';`);
  const seen = new Set();
  const run = db.run("evolve main { contract <<t,b>>; } upsert into t [{1, 'uno'}]; drop v; reload g; assert false;");
  const read = async () => seen.add(JSON.stringify([db.view('v').value(), await db.run('t')]));
  await expect(during(run, read)).rejects.toThrow(/error: .*assert/);
  expect([...seen]).toEqual(['[["one"],[[{"id":1,"a":"one","b":10}]]]']);
});

test.each(PLACES)('%s, no part of a long file shows before its load is committed', async (place) => {
  const folder = folderWith({ 'f.csv': 'id,s\n1,a\n' });
  const file = path.join(folder, 'f.csv');
  const db = await opened(place, folder);
  await db.run(`table f (id: Int key, s: String) from '${file}'; view size = {count f, max f.id};`);
  appendFileSync(file, Array.from({ length: 60_000 }, (_, i) => `${i + 2},${'x'.repeat(50)}\n`).join(''));
  const told = [];
  const seen = new Set();
  await during(db.run('poll'), () => {
    seen.add(String(db.view('size').value()));
    const heard = [];
    told.push(heard);
    db.view('size').subscribe((row, weight) => heard.push([row[0], weight]));
  });
  expect([...seen]).toEqual(['1,1']);
  expect(new Set(told.map((heard) => String(heard.toSorted())))).toEqual(new Set(['1,-1,60001,1']));
});

test.each(PLACES)('%s, a served warehouse is read during a run', async (place) => {
  const folder = folderWith({ 'g.csv': 'x\n1\n' });
  const live = new LiveWarehouse(await openWarehouse(place === 'stored' ? path.join(folder, 'w') : undefined), 5);
  onTestFinished(() => live.close());
  const run = (text) => live.write((warehouse) => warehouse.run([inlineScript('test', text)], { print() {} }));
  await run(`table t (n: Int); view v = count t; table g (x: Int) from '${path.join(folder, 'g.csv')}';`);
  const read = () => live.read(({ database }) => database.valueOfView(database.declarations.views.get('v')));
  const seen = [];
  await during(run('insert into t [1]; reload g; insert into t [2];'), async () => seen.push(await read()));
  expect([seen[0], seen.includes(1), await read()]).toEqual([0, false, 2]);
});

const HOLDER = `const db = new (require(${JSON.stringify(SQLITE_PATH)}))(process.argv[1]);
  db.exec('begin exclusive');
  console.log('held');
  process.stdin.resume().on('end', () => db.close());`;

/** Has another process take the lock of a SQLite file. */
async function locked(file) {
  const holder = spawn(process.execPath, ['-e', HOLDER, file], { cwd: projectRoot });
  onTestFinished(() => void holder.kill());
  await once(holder.stdout, 'data');
  return () => holder.stdin.end();
}

test('a SQLite source or target that is locked is waited for, while the event loop goes on', async () => {
  const file = path.join(folderWith(), 's.sqlite');
  const db = await opened('in memory', '');
  const exported = (n) => `export [(n: ${n})] to '${file}' with (table: 't', overwrite: true);`;
  await db.run(exported(1));
  await db.run(`table t (n: Int) from '${file}' with (table: 't');`);
  for (const [script, printed] of [
    [exported(2), []],
    ['reload t; t.n', [[2]]],
  ]) {
    const letGo = await locked(file);
    const run = db.run(script);
    await delay(150);
    expect(await db.run('t.n')).toEqual([[1]]);
    letGo();
    expect(await run).toEqual(printed);
  }
});

test('while another process has the lock, reads go on, `run` and `write` wait, and other writes are busy', async () => {
  const folder = folderWith();
  const db = await opened('stored', folder);
  await db.run('table t (n: Int key); insert into t [1]; view v = t.n;');
  const letGo = await locked(path.join(folder, 'w.iqldb'));
  const isBusy = (write) => {
    expect(write).toThrow(expect.objectContaining({ diagnostics: [expect.objectContaining({ code: 'busy' })] }));
  };
  const t = db.table('t');
  isBusy(() => t.insert({ n: 9 }));
  isBusy(() => db.transaction(() => t.insert({ n: 9 })));

  const ended = [];
  const waiting = [
    db.write(() => t.insert({ n: 2 }) ?? db.view('v').value()),
    db.run('insert into t [3]; v'),
    db.compact(),
  ].map((call) => call.finally(() => ended.push(call)));
  // The holder lets go only after this loop, so a call that held the event loop would run out of time.
  for (let turn = 0; turn < 10; turn++) {
    await delay(5);
    expect([db.view('v').value(), await db.run('count t')]).toEqual([[1], [1]]);
    isBusy(() => t.insert({ n: 9 }));
  }
  expect(ended).toEqual([]);
  letGo();
  expect(await Promise.all(waiting)).toEqual([[1, 2], [[1, 2, 3]], undefined]);
});

test('`write` is a transaction in its turn', async () => {
  const db = await opened('in memory', '');
  const declared = db.run('table t (n: Int key)');
  const insert = (n) => db.table('t').insert({ n });
  const writes = [() => insert(1), () => [2, 1].forEach(insert), async () => insert(3), null].map((work) =>
    db.write(work).catch(({ diagnostics }) => diagnostics[0].code),
  );
  await declared;
  expect(await Promise.all(writes)).toEqual([undefined, 'repeated-key', 'wrong-call', 'wrong-call']);
  expect(await db.run('t.n')).toEqual([[1]]);
});

withPostgres('with a transaction open at the source', (cluster) => {
  test.each(PLACES)('%s, reads go on while a snapshot waits for it', { timeout: 30_000 }, async (place) => {
    const shop = await shopIn(cluster, `${SHOP} ALTER TABLE orders REPLICA IDENTITY FULL;`);
    const db = await opened(place, path.dirname(shop.file));
    await db.run(`${FOLLOW} table log (n: Int); view total = {count log, sum shop.orders.amount};
      remote table kept from env 'SHOP_URL' with (table: 'public.orders');
      view large = [o.id | o <- kept; o.amount > 99];`);
    // In memory there is no slot to wait for, so there a lock holds the snapshot up.
    const client = await shop.connect();
    await client.query('BEGIN; UPDATE orders SET amount = 200 WHERE id = 1; LOCK orders');
    const run = db.run('insert into log [1]; reload shop; poll;');
    await vi.waitUntil(async () => (await shop.sql('SELECT FROM pg_locks WHERE NOT granted')).length > 0, 10_000);
    expect([db.view('total').value(), db.view('large').value()]).toEqual([[0, 5050], [100]]);
    expect(await db.run('count shop.orders; count log')).toEqual([100, 0]);
    const changes = db.view('total').changes();
    expect((await changes.next()).value.added).toEqual([[0, 5050]]);
    await client.query('COMMIT');
    await client.end();
    await run;
    expect((await changes.next()).value).toMatchObject({ removed: [[0, 5050]], added: [[1, 5249]] });
    expect(db.view('large').value()).toEqual([1, 100]);
    await db.close();
  });
});
