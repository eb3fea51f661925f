import { readdirSync } from 'node:fs';
import path from 'node:path';
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { open } from '../../src/index.ts';
import { dumpCatalog } from '../../src/language/checker/dump.ts';
import { declaredBy } from '../../src/targets/module/declarations.ts';
import { toSql } from '../../src/targets/module/sql.ts';
import { openWarehouse } from '../../src/warehouse/open.ts';
import { inlineScript } from '../../src/warehouse/script-files.ts';
import { iql } from '../support/command.ts';
import { folderWith } from '../support/folder.ts';
import { run } from '../support/run.ts';

const ORDERS = 'table orders (id: Int key, total: Int?);';
const NEGATIVE = '[o | o <- orders; o.total < 0]';
const DAY = 86_400_000;

let notices: string[];
const told = () => notices.splice(0);
const newFile = () => path.join(folderWith(), 'w.iqldb');
beforeEach(() => {
  notices = [];
  vi.spyOn(process, 'emitWarning').mockImplementation((line) => void notices.push(line));
});
afterEach(() => vi.restoreAllMocks());

describe.each([
  ['in memory', false, false],
  ['interpreted', true, false],
  ['stored, and opened anew for each run', false, true],
])('%s', (_, interpret, isStored) => {
  /** Gives a function that makes one run, on the day that it is given or else that of the run before. */
  function warehouse() {
    let time = Date.UTC(2024, 0, 1);
    const file = isStored ? newFile() : undefined;
    let db = null;
    return async (script, day?) => {
      if (day) time = Date.UTC(2024, 0, 1) + (day - 1) * DAY;
      db ??= await open(file, { interpret, now: () => time });
      try {
        return await db.run(script);
      } finally {
        if (isStored) await db.close();
        if (isStored) db = null;
      }
    };
  }

  test('a run reports the tests that it leaves with more failures, and commits', async () => {
    const run = warehouse();
    await run(`${ORDERS} test low = ${NEGATIVE}; test some = min [o.total > 0 | o <- orders];`);
    expect(told()).toEqual(['The test some fails.']);
    await run('insert into orders [{1, -1}, {2, 5}];');
    expect(told()).toEqual(['The test low has 1 failure.']);
    await run('delete from orders o where o.id = 1; insert into orders {3, -1};');
    await run('begin; insert into orders {4, -1}; rollback;');
    await expect(run('insert into orders {4, -1}; assert false;')).rejects.toThrow();
    await run(`test low = ${NEGATIVE}; test low = [o.total | o <- orders; o.total < 0];`);
    await run('drop low; test low = [o.total | o <- orders; o.total <= -1];');
    expect(told()).toEqual([]);
    await run('insert into orders [{4, -1}, {5, -1}];');
    expect(told()).toEqual(['The test low has 3 failures, up from 1.']);
    expect(await run('[{t.name, t.blocking, t.failures} | t <- system.tests]; size system.views;')).toEqual([
      [
        ['low', false, 3],
        ['some', false, 1],
      ],
      0,
    ]);
  });

  test('a blocking test judges the end of a run, whatever made it fail', async () => {
    const run = warehouse();
    await run(`${ORDERS} view bad = ${NEGATIVE}; blocking test low = bad; view shown = size low;`);
    await expect(run('insert into orders {1, -1};')).rejects.toThrow(/`low` fails: found 1 row\s+\(id: 1, total: -1\)/);
    expect(await run('insert into orders {1, -1}; shown; update orders o set total = 1;')).toEqual([1]);
    await expect(run('view bad = orders;')).rejects.toThrow('`low` fails');
    await expect(run('view bad = 3;')).rejects.toThrow('the test `low` no longer checks');
    await expect(run('drop bad;')).rejects.toThrow('the test `low` depends');
    await run('view low = bad; insert into orders [{2, -1}, {3, -1}];');
    expect(told()).toEqual([]);
    await run('test low = bad;');
    expect(told()).toEqual(['The test low has 2 failures.']);
    await expect(run('blocking test low = bad; delete from orders o where o.id = 2;')).rejects.toThrow('`low` fails');
    await run('blocking test low = bad; drop shown; drop low; insert into orders {4, -1};');
    expect(told()).toEqual([]);
  });

  test('a blocking test that time has failed lets through reads, other writes and each step of its mending', async () => {
    const run = warehouse();
    const declaration = 'blocking test late = [d | d <- due; d.day < date now];';
    await run(`${ORDERS} table due (id: Int key, day: Date); ${declaration}
      insert into due [{i, date '2024-01-02'} | i <- [1, 2, 3]];`);
    await run('insert into orders {1, 1};', 3);
    expect(told()).toEqual(['The blocking test late has 3 failures.']);
    expect(await run('size late; size due;')).toEqual([3, 3]);
    await expect(run("insert into due {4, date '2030-01-01'};")).rejects.toThrow('found 3 rows');
    await expect(run(declaration)).rejects.toThrow('found 3 rows');
    await run('delete from due d where d.id = 1;');
    await run("update due d set day = date '2024-01-04';");
    await run(declaration);
    expect(told()).toEqual([]);
    await run('delete from due d;', 9);
    expect(told()).toEqual([]);
  });

  test('the usual tests', async () => {
    const run = warehouse();
    await run(`table t (id: Int key, k: Int?, at: Timestamp); table u (k: Int key);
      insert into u 1; insert into t [{1, 1, now}, {2, 2, now}, {3, 2, now}, {4, null, now}, {5, null, now}];
      let k r = r.k;
      test a = unique k t; test b = notNull k t; test c = acceptedValues k [2] t;
      test d = references k (map k u) t; test e = fresh 86400 (lambda r. r.at) t;`);
    const ids = 'map (map (lambda r. r.id)) [a, b, c, d]; e; verify;';
    expect(await run(ids, 2)).toEqual([[[2, 3], [4, 5], [1], [2, 3]], true]);
    told();
    expect(await run(`insert into u 2; delete from t r where r.id = 3; ${ids}`, 3)).toEqual([
      [[], [4, 5], [1], []],
      false,
    ]);
    expect(told()).toEqual(['The test e fails.']);
    if (interpret) return;
    const [views] = await run(`view va = unique k t; view vb = notNull k t; view vc = acceptedValues k [2] t;
      view vd = references k (map k u) t; view ve = fresh 9 (lambda r. r.at) t; [v.incremental | v <- system.views];`);
    expect(views).toEqual([true, true, true, true, true]);
  });
});

test('calls and transactions of the library are commits too, and each handle reports its own', async () => {
  const file = newFile();
  const [one, other] = [await open(file), await open(file)];
  await one.run(`${ORDERS} test low = ${NEGATIVE}; blocking test given = notNull (lambda o. o.total) orders;`);
  one.table('orders').insert({ id: 1, total: -1 });
  other.table('orders').insert({ id: 2, total: -1 });
  one.transaction(() => {
    one.table('orders').insert({ id: 3, total: null });
    one.table('orders').upsert({ id: 3, total: 1 });
  });
  expect(told()).toEqual(['The test low has 1 failure.', 'The test low has 2 failures, up from 1.']);
  expect(() => other.table('orders').insert({ id: 4, total: null })).toThrow('`given` fails');
  expect(one.view('low').value()).toHaveLength(2);
  await Promise.all([one.close(), other.close()]);
});

test('a commit counts only the tests over what it changed, and leaves the others asleep', async () => {
  const file = newFile();
  const go = (warehouse, text) => warehouse.run([inlineScript('-e', text)], { print() {} });
  const first = await openWarehouse(file);
  await go(first, `${ORDERS} table other (n: Int); test low = ${NEGATIVE}; test none = other; insert into other 1;`);
  const counted = vi.spyOn(first.database.keeper, 'valueOfView');
  await go(first, 'insert into orders {1, -1};');
  expect(counted.mock.calls.map(([view]) => view.name)).toEqual(['failures of low']);
  first.close();
  const second = await openWarehouse(file);
  const planned = vi.spyOn(second.database.plans, 'asWritten');
  await go(second, 'insert into orders {2, -1};');
  expect(planned.mock.calls.map(([view]) => view.name).sort()).toEqual(['failures of low', 'low']);
  await go(second, 'system.tests;');
  expect(second.database.loader.missedCache).toBe(false);
  expect(second.database.loader.isAsleep(second.catalog.declarations.views.get('none'))).toBe(true);
  expect(dumpCatalog(second.catalog, ({ path }) => path, new Set())).toContain('test none = other;');
  second.close();
});

test('`test` and `blocking` are still names', async () => {
  const script = `let test x = x + 1; let blocking = 2; test 1; blocking; test blocking; [x | x <- [1, 2];
    test x = 3]; (test blocking = 3); test test2 = true; test2;`;
  expect(await run(script)).toBe('2\n2\n3\n[2]\ntrue\ntrue');
});

test('mistakes', async () => {
  const scripts = [
    'test t = 3;',
    'blocking test t = null;',
    'test t = system.tests;',
    `${ORDERS} test orders = true;`,
    `${ORDERS} blocking test t = not (any (lambda o. o.total < 0) orders);\ninsert into orders [{i, -i} | i <- range 1 9];\n1;`,
  ];
  for (const script of scripts) expect(await run(script)).toMatchSnapshot(script);
});

test('SQL keeps a test as a view, and refuses a blocking one', async () => {
  const sql = async (word) =>
    toSql(await declaredBy(inlineScript('s', `${ORDERS} ${word} low = ${NEGATIVE};`)), 'duckdb');
  expect(await sql('test')).toEqual(await sql('view'));
  await expect(sql('blocking test')).rejects.toThrow('the blocking test low cannot be translated');
});

describe('the command', () => {
  const script = `${ORDERS} insert into orders [{i, -i} | i <- range 1 least]; 7; export orders to 'out.csv';
    blocking test b = all (lambda o. o.total > 0) orders; blocking test a = ${NEGATIVE}; test c = true; test d = false;`;

  test('`iql test` lists every test, and leaves nothing behind', () => {
    const folder = folderWith({ 's.iql': script });
    const args = ['test', path.join(folder, 's.iql'), '--db', path.join(folder, 'w.iqldb')];
    expect(iql([...args, '--set', 'least=7'])).toMatchSnapshot();
    expect(iql([...args, '--set', 'least=2', '--format', 'json'])).toMatchSnapshot();
    expect(readdirSync(folder)).toEqual(['s.iql']);
    expect(iql(['test', '--db', 'none.iqldb'])).toMatchSnapshot();
  });

  test('a compiled module reports and refuses', async () => {
    const folder = folderWith({
      's.iql': `${ORDERS} test low = ${NEGATIVE}; blocking test given = notNull (lambda o. o.total) orders;`,
    });
    iql(['compile', path.join(folder, 's.iql'), '-o', path.join(folder, 's.mjs')]);
    const warn = vi.spyOn(console, 'warn').mockImplementation(() => {});
    const db = (await import(path.join(folder, 's.mjs'))).create();
    db.table('orders').insert({ id: 1, total: -1 });
    expect(() => db.table('orders').insert({ id: 2, total: null })).toThrow(/`given` fails: found 1 row/);
    db.table('orders').insert({ id: 2, total: 1 });
    expect(warn.mock.calls).toEqual([['iql: The test low has 1 failure.']]);
    expect(db.view('given').value()).toEqual([]);
  });
});
