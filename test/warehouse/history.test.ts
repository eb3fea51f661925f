import { appendFileSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { showLiteral } from '../../src/core/conversions/show.ts';
import { Rejection } from '../../src/core/diagnostics/diagnostic.ts';
import { differencesOf } from '../../src/core/typed/histories.ts';
import { outputOf } from '../../src/engine/state/parts.ts';
import { open } from '../../src/index.ts';
import { dumpCatalog } from '../../src/language/checker/dump.ts';
import { readByForm } from '../../src/plan/algebra/dependencies.ts';
import { declaredBy } from '../../src/targets/module/declarations.ts';
import { rehearse } from '../../src/targets/spark/rehearsal.ts';
import { CatalogGraph } from '../../src/tools/explorer/catalog-graph.ts';
import { inlineScript } from '../../src/warehouse/script-files.ts';
import { storedWarehouse } from '../../src/warehouse/storage/file-storage.ts';
import { Warehouse } from '../../src/warehouse/warehouse.ts';
import { folderWith } from '../support/folder.ts';
import { listen, refusal } from '../support/library.ts';
import { runOn, site } from './storage/support.ts';

const DAY = 86_400_000_000;
const T = 'table t (id: Int key, n: Int); insert into t [{1, 10}, {2, 20}];';

/** Gives a function that runs a script a day after the last, on a file that it opens anew. It gives all that was said. */
function days(interpret = false) {
  const file = path.join(folderWith(), 'w.iqldb');
  let day = 0;
  return async (script: string, options = {}) => {
    day++;
    const warehouse = storedWarehouse(file, { interpret, isForOneRun: true, now: () => (day - 1) * DAY });
    const said = [];
    try {
      const print = (it) => void said.push(it.kind === 'text' ? it.text : showLiteral(it.value, it.type));
      said.push(
        ...(await warehouse.run([inlineScript('-e', script)], {
          print,
          report: (line) => said.push(line),
          ...options,
        })),
      );
    } catch (error) {
      if (!(error instanceof Rejection)) throw error;
      for (const { message, hint } of error.diagnostics)
        said.push(`error: ${message}`, ...(hint ? [`hint: ${hint}`] : []));
    } finally {
      warehouse.close();
    }
    return said.join('\n').replace(/timestamp '1970-01-0?(\d+)[^']*'/g, 'day $1');
  };
}

describe.each([
  ['engine', false],
  ['interpreter', true],
])('%s', (_, interpret) => {
  test('a field that comes or goes is null in the other rows, and one that does both in a run leaves nothing', async () => {
    const run = days(interpret);
    await run(
      `${T} view v = [(r.id, r.n) | r <- t; r.id = 1]; history h of v; view open = count [r | r <- h; r.until = null];`,
    );
    await run("view v = [(r.id, passing: 1) | r <- t]; view v = [(r.id, s: 'x') | r <- t; r.id = 1];");
    expect(await run('h; open; verify;')).toBe(
      "[(id: 1, n: null, s: 'x', since: day 2, until: null), (id: 1, n: 10, s: null, since: day 1, until: day 2)]\n1",
    );
  });

  test('a column widens if that is exact, and otherwise its values move aside', async () => {
    const run = days(interpret);
    await run('view v = (n: 9007199254740993); history h of v;');
    await run('view v = (n: 9007199254740993.0);');
    expect(await run('view v = (n: 1.5e0);')).toBe(
      'the history `h` keeps the values that `n` had as Decimal(1) in its column `n_1`',
    );
    expect(await run('[{r.n_1, r.n = null, r.since, r.until} | r <- h];')).toBe(
      '[{null, false, day 3, null}, {9007199254740993.0, true, day 1, day 3}]',
    );
  });

  test('single values, tuples and nested rows', async () => {
    const run = days(interpret);
    await run(`${T} view a = sum t.n; view b = head [r | r <- t; r.n > 25; order by r.id]; view d = [];
      view c = [(odd, ids: r.id) | r <- t; group by odd = r.id mod 2]; view e = [{r.id, r.n} | r <- t; r.id = 3];
      history ha of a; history hb of b; history hc of c; history hd of d; history he of e;`);
    await run('insert into t {3, 30};');
    expect((await run('ha; hb; hc; hd; he; verify;')).split('\n')).toEqual([
      '[(value: 30, since: day 1, until: day 2), (value: 60, since: day 2, until: null)]',
      '[(id: 3, n: 30, since: day 2, until: null)]',
      '[(odd: 0, ids: [2], since: day 1, until: null), (odd: 1, ids: [1], since: day 1, until: day 2), (odd: 1, ids: [1, 3], since: day 2, until: null)]',
      '[]',
      '[(value: {3, 30}, since: day 2, until: null)]',
    ]);
  });

  test('it follows the steps of its table', async () => {
    const run = days(interpret);
    await run(`${T} history h of t; history g of t; view total = sum g.n;`);
    expect(await run('rename <<t,n>> m; rename <<t>> u;')).toBe('the history `g` keeps `m` in its column `n`');
    await run('history h of t; history h of u; extend <<u,s>> : String; update u r set m = 11 where r.id = 1;');
    expect(await run('[{r.m, r.s, r.since, r.until} | r <- h]; total; verify;')).toBe(
      '[{10, null, day 1, day 3}, {11, null, day 3, null}, {20, null, day 1, null}]\n41',
    );
    expect(await run('contract table u;')).toContain('`u` has gone, so the rows of its history `h` end');
    expect(await run('h.until;')).toBe('[day 3, day 5, day 5]');
  });

  test('a run that only reads records what time has changed', async () => {
    const run = days(interpret);
    await run('view v = day now div 2; history h of v;');
    for (let i = 0; i < 3; i++) await run('1;');
    expect(await run('[{r.value, r.since, r.until} | r <- h];')).toBe(
      '[{0, day 1, day 2}, {1, day 2, day 4}, {2, day 4, null}]',
    );
  });

  test('a query or export after the last write sees the rows of its own run', async () => {
    const run = days(interpret);
    const file = path.join(folderWith(), 'versions.csv');
    expect(await run(`${T} history h of t; view versions = count h; versions;`)).toBe('2');
    const edit = (n) => `update t r set n = ${n} where r.id = 1;`;
    expect(await run(`${edit(11)} versions; ${edit(12)} export versions to '${file}'; versions; verify;`)).toBe('2\n3');
    expect(readFileSync(file, 'utf8')).toBe('value\n3\n');
    expect(await run(`${edit(13)} assert versions = 3;`)).toMatch(/^error/);
    expect(await run('h.n;')).toBe('[10, 12, 20]');
  });

  test('a blocking test sees the rows of the commit, and a dry run those of a test', async () => {
    const run = days(interpret);
    await run(
      `${T} history h of t; blocking test kept = [r.id | r <- h; r.until != null]; test small = [r.id | r <- h; r.n > 20];`,
    );
    expect(await run('delete from t r where r.id = 1;')).toMatch(/^error: .*kept/);
    expect(await run('insert into t {3, 30};', { dryRun: true })).toContain(
      'change test small: 1 row added, 0 rows removed\n  + 3',
    );
    expect(await run('count t; count h; count h.until;')).toBe('2\n2\n0');
  });

  test('a dry run gives the rows of each view that would change', async () => {
    const run = days(interpret);
    await run(`${T} view big = [(r.id, r.n) | r <- t; r.n >= 20]; view total = sum big.n; view some = count big > 0;
      view ids = t.id; view twice = [2 * id | id <- ids]; history h of big; view ended = count h.until;`);
    const dry = async (script) => `${script}\n${await run(script, { dryRun: true })}`;
    const said = [
      await dry('update t r set n = 21 where r.id = 2;'),
      await dry('insert into t [{i, 0} | i <- range 3 7];'),
      await dry('view big = [(r.id, r.n) | r <- t; r.n >= 10]; delete from t r where r.id = 2;'),
      await dry("view big = [(n: r.n * 1.0, s: 'x') | r <- t];"),
      await dry("view big = [(r.id, r.n) | r <- t; r.n > 19]; view total = 'none'; view fresh = t.n;"),
    ];
    expect(said.join('\n\n')).toMatchSnapshot();
    expect(said[3]).toContain('continue history h with 3 rows');
    expect(await dry('drop ended; drop h; history h of big;')).toContain('replace history h with 1 row');
    expect(await run('total; count h; verify;')).toBe('20\n1');
  });
});

test('what would lose or confuse its rows is refused', async () => {
  const run = days();
  await run(`${T} view v = [(id: r.id) | r <- t]; history h of v; history g of t; let k = 1;
    view w = count h; history hw of w; schema S { table a (id: Int key) } history ha of S.a; pathway P: S -> D { }`);
  const scripts = [
    'insert into h h;',
    'delete from h;',
    'update h r set id = 1;',
    'drop v;',
    'drop P; drop S;',
    'history h of t;',
    'history t of v;',
    'history x of vv;',
    'history x of k;',
    'history x of D.a;',
    'history x of h;',
    'history x of x;',
    'table h (id: Int, since: Timestamp, until: Timestamp?);',
    'view h = 1;',
    'contract table h;',
    'view v = [(id: r.id) | r <- h];',
    'view v = hw.value;',
    'view v = [(since: r.id) | r <- t];',
    'extend <<t,until>> : Int;',
  ];
  const said = [];
  for (const script of scripts) said.push(`${script}\n${await run(script)}`);
  expect(said.join('\n\n')).toMatchSnapshot();
  expect(
    await run('history h of v; count h; drop hw; drop w; drop h; drop v; let history = 1; let of = 2; history + of;'),
  ).toBe('2\n3');
});

test('after a large change, a small one does not pass over the room that it took', async () => {
  const file = path.join(folderWith(), 'w.iqldb');
  const scripts = [
    'table t (id: Int key, s: String); insert into t [{i, toString i} | i <- range 1 3000]; history h of t;',
    "update t r set s = 'x' where r.id > 1000;",
    "upsert into t {1, 'y'};",
  ];
  for (const script of scripts) {
    const warehouse = storedWarehouse(file);
    await warehouse.run([inlineScript('-e', script)], { print() {} });
    const { declarations, plans, network } = warehouse.database;
    const nodes = readByForm(plans.ofView(differencesOf(declarations)[0]).form);
    expect(nodes.map((node) => outputOf(network.instanceOf(node)).end < 10)).toEqual([true]);
    warehouse.close();
  }
  expect(await runOn(file, 'count h; count h.until; verify;')).toEqual([5001, 2001]);
});

test('a project keeps a history that it no longer declares, with what that needs', async () => {
  const { iql, run, folder } = site({
    'p/iql.json': '{"name": "p"}',
    'p/a.iql': 'history h of v; view w = count h;',
    'p/b.iql': "view v = t.n; table t from 't.csv';",
    'p/t.csv': 'n\n1\n',
  });
  expect(iql('run', 'p').stderr).toBe('');
  writeFileSync(path.join(folder, 'p/a.iql'), '');
  writeFileSync(path.join(folder, 'p/b.iql'), 'view t = [(n: 2)];');
  expect(iql('run', 'p').stderr).toMatchSnapshot();
  expect(run('[{r.value, r.until = null} | r <- h];')).toBe('[[1,false],[2,true]]');
});

test('it follows a view over a remote table, which has none of its own', async () => {
  const event = (op, before, after) => `${JSON.stringify({ op, source: { table: 't' }, before, after })}\n`;
  const { run, attempt, folder } = site({ 'log.jsonl': event('c', null, { id: 1, n: 10 }) });
  run(`remote table t (id: Int key, n: Int) from 'log.jsonl' with (format: 'debezium');
    view total = sum t.n; history h of total;`);
  appendFileSync(path.join(folder, 'log.jsonl'), event('u', { id: 1, n: 10 }, { id: 1, n: 11 }));
  expect(attempt('poll;', '--dry-run').stderr).toContain(
    'change view total: 1 row added, 1 row removed\n    + 11\n    - 10',
  );
  run('poll;');
  expect(run('[{r.value, r.until = null} | r <- h];')).toBe('[[10,false],[11,true]]');
  expect(attempt('history g of t;').stderr).toContain('it is a remote table');
});

test('it is traced like a table', async () => {
  const run = days();
  await run(`${T} history h of t; view large = [r.id | r <- h; r.n > 10];`);
  expect(await run('trace large;')).toContain('(id: 2, n: 20, since: day 1, until: null)');
});

test('the library refuses to write it, and subscribers hear of it with the commit', async () => {
  const db = await open();
  onTestFinished(() => db.close());
  await db.run(`${T} history h of t; view versions = count h;`);
  const heard = listen(db, 'versions');
  db.table('t').upsert({ id: 1, n: 11 });
  expect(heard()).toEqual([
    [2, -1],
    [3, 1],
  ]);
  expect(await refusal(() => db.table('h').delete({}))).toContain('h is a history, and cannot be written');
});

test('a dump and the graph have it, and the targets refuse it', async () => {
  const script = inlineScript('-e', 'table t (n: Int); view v = t.n; history h of v; view w = count h;');
  const warehouse = new Warehouse();
  await warehouse.run([script], { print() {} });
  const { catalog } = warehouse;
  expect(dumpCatalog(catalog, () => '')).toBe('table t (n: Int);\nview v = t.n;\nhistory h of v;\nview w = count h;\n');
  expect(new CatalogGraph(catalog).edges()).toContainEqual({ from: 'relation:v', to: 'relation:h' });
  await expect(declaredBy(script)).rejects.toMatchObject({
    diagnostics: [{ message: 'the history h cannot be compiled' }],
  });
  const declaration = { kind: 'declare', table: catalog.declarations.tables.get('h'), views: [] };
  await expect(async () => rehearse([declaration], 0)).rejects.toMatchObject({
    diagnostics: [{ message: 'the history h is not supported on a cluster' }],
  });
});
