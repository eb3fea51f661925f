import { rmSync, symlinkSync } from 'node:fs';
import path from 'node:path';
import { describe, expect, test } from 'vitest';
import { toJson } from '../../src/core/conversions/json.ts';
import { Rejection } from '../../src/core/diagnostics/diagnostic.ts';
import { Failure } from '../../src/core/values/failure.ts';
import { textOf } from '../../src/language/syntax/source-text.ts';
import { openWarehouse } from '../../src/warehouse/open.ts';
import { inlineScript, readScript } from '../../src/warehouse/script-files.ts';
import { projectFolderAbove, scriptsIn, warehouseOf } from '../../src/warehouse/script-folders.ts';
import { folderWith, writeFiles } from '../support/folder.ts';

/** A project `p` with a stored warehouse, which each run opens anew. An edit to null removes the file. */
function shop(files, interpret = false) {
  const root = folderWith({ 'q/iql.json': '{"name": "other"}' });
  const short = (text) => text.replaceAll(path.relative('.', root) + path.sep, '').replaceAll(root + path.sep, '');
  const edit = (edits) => {
    for (const [name, text] of Object.entries(edits))
      if (text === null) rmSync(path.join(root, 'p', name));
      else writeFiles(path.join(root, 'p'), { [name]: text });
  };
  edit({ 'iql.json': '{"name": "shop"}', 'orders.csv': 'id,amount\n1,5\n2,-1\n', ...files });
  async function run(text = '', folders = ['p'], options = {}) {
    const warehouse = await openWarehouse(path.join(root, 'w.iqldb'), { interpret });
    const result = { values: [], notes: [], errors: [] };
    try {
      const scripts = [
        ...folders.map((it) => readScript(path.join(root, it))),
        { ...inlineScript('-e', text), folder: root },
      ];
      const changes = await warehouse.run(scripts, {
        print: ({ value, type }) => void result.values.push(JSON.parse(toJson(value, type))),
        report: (line) => result.notes.push(line),
        ...options,
      });
      result.notes.push(...changes);
    } catch (error) {
      if (!(error instanceof Rejection || error instanceof Failure)) throw error;
      result.errors = (error.diagnostics ?? [error]).map(({ message }) => short(message));
    } finally {
      warehouse.close();
    }
    return result;
  }
  async function values(...given) {
    const result = await run(...given);
    expect(result.errors).toEqual([]);
    return result.values;
  }
  return { root, edit, run, values };
}

const ORDERS = "table orders from 'orders.csv';";

test('a view that names a column between two renamings stands between them', async () => {
  const { values } = shop({
    'orders.csv': 'id,total\n1,5\n',
    'a.iql': `${ORDERS} view s = sum orders.amount; s;`,
    'm.iql': 'rename <<orders,amt>> amount; rename <<orders,amount>> total;',
  });
  expect(await values()).toEqual([5]);
});

test('a history goes on with a view that the project has renamed', async () => {
  const script = (view) => `${ORDERS} view ${view} = orders; history h of ${view};`;
  const { edit, run, values } = shop({ 'a.iql': script('v') });
  await values();
  edit({ 'a.iql': script('w'), 'orders.csv': 'id,amount\n1,5\n' });
  expect(await run('[{r.id, r.until = null} | r <- h]')).toEqual({
    values: [
      [
        [1, true],
        [2, false],
      ],
    ],
    notes: [
      'the history `h` goes on with `w`, in place of `v`',
      'dropped the view `v`, which the project no longer declares',
    ],
    errors: [],
  });
});

describe('the order of a folder', () => {
  test.each([
    [
      'declarations come first, and the rest by path',
      {
        'a.iql': 'view v = twice (count w); v;',
        'b/c.iql': '7; view w = orders;',
        'b.iql': `6; let twice x = 2 * x; ${ORDERS}`,
      },
      [4, 6, 7],
    ],
    [
      'references, and seeds after all declarations',
      {
        'a.iql': 'table a (b: Int references b); once { insert into b 1; insert into a 1; } count a;',
        'b.iql': 'table b (id: Int key);',
      },
      [1],
    ],
    [
      'the queries that end a file see what later files write',
      {
        'a.iql': 'table t (n: Int); once { insert into t 1; } sum t.n;',
        'b.iql': 'assert count t = 2; count t;',
        'seeds.iql': '7; delete from t x where x.n = 10; insert into t 10;',
      },
      [7, 11, 2],
    ],
    ['a local name is no need', { 'a.iql': 'view a = [b | b <- [1]]; b;', 'b.iql': 'view b = [a | a <- a];' }, [[1]]],
    [
      'a view leaves the function of its name to those that call it',
      {
        'a.iql': 'view b = count + 1; b;',
        'b.iql': 'view count = count c;',
        'c.iql': 'view c = [[5] |> count, count [1]];',
      },
      [3],
    ],
    [
      'a function hides that of the library everywhere',
      { 'a.iql': 'view v = abs 1; v;', 'b.iql': 'let abs x = abs x + 1;' },
      [2],
    ],
    [
      'schemas, templates and pathways',
      {
        'a.iql': 'view v = sum T.u.b; materialize T; insert into S.t 2; v;',
        'b.iql': 'pathway P: S -> T { apply named(t, u); add <<u,b>> lambda r. r.a * k; }',
        'c.iql': 'template named(a, b) { rename <<a>> b; } let k = 0; schema S { table t (a: Int); }',
      },
      [0],
    ],
    [
      'a pathway from main passes on its tables and views',
      {
        'a.iql': 'view items = count T.items + count T.w; items;',
        'b.iql': 'pathway P: main -> T { rename <<orders>> items; }',
        'c.iql': `view w = [(a: 1)]; ${ORDERS}`,
      },
      [3],
    ],
    [
      'a step keeps its place, and other files see its result',
      {
        'a.iql': 'view v = [a | a <- t]; v;',
        'b.iql': 'table t (id: Int key, a: Int); once { insert into t {1, 2}; } sum t.a; rename <<t,a>> b; sum t.b;',
      },
      [2, [{ id: 1, b: 2 }], 2],
    ],
    [
      'steps follow the steps that they need, and a view of a former shape goes before them',
      {
        'a.iql': 'rename <<u,b>> c; view new = u.c;',
        'b.iql': 'rename <<u,a>> b;',
        'c.iql': 'rename <<t>> u; once { insert into u {1, 2}; }',
        'd.iql': 'table t (id: Int key, a: Int);',
        'e.iql': 'view old = t.a; old; new;',
      },
      [[2], [2]],
    ],
    [
      'the steps of a schema, with views and a pathway for its former and its present shape',
      {
        'a.iql':
          'view old = S.t.a; view new = S.t.b; view both = T.u.b; once { insert into S.t {1, 2}; } old; new; both;',
        'b.iql': 'pathway P: S -> T { rename <<t>> u; }',
        'c.iql': 'evolve S { rename <<t,a>> b; }',
        'd.iql': 'schema S { table t (id: Int key, a: Int); }',
      },
      [[2], [2], [2]],
    ],
    [
      'a file that is included as well runs once, and only once if a `once` block includes it',
      {
        'a.iql': 'insert into t 1;',
        'b.iql': "include 'c.iql'; once { include 'a.iql'; } count t;",
        'c.iql': 'table t (a: Int); 0;',
      },
      [0, 1],
    ],
    [
      'a block that is rolled back stays whole',
      { 'a.iql': 'begin; view w = v + 1; w; rollback; v;', 'b.iql': 'view v = 1;' },
      [2, 1],
    ],
    [
      'hidden files and packages are left out',
      { 'a.iql': '1;', '.b.iql': '2;', '.c/d.iql': '3;', 'node_modules/e.iql': '4;' },
      [1],
    ],
  ])('%s', async (_, files, expected) => {
    const { values } = shop(files);
    expect(await values()).toEqual(expected);
    expect(await values()).toEqual(expected);
  });

  test.each([
    [{ 'a.iql': '1;\nview a = b;', 'b.iql': 'let b = c;', 'c.iql': 'view c = a;' }],
    [{ 'a.iql': 'view a = a + 1;' }],
    [{ 'a.iql': 'table a (id: Int key references b);', 'b.iql': 'table b (id: Int key references a);' }],
    [{ 'a.iql': 'view v = 1;', 'b.iql': "include 'a.iql';\nlet v = 2;" }],
    [{ 'a.iql': 'view v = 1;\nview v = 2;' }],
    [{}],
    ...['', '[]', '{}', '{"nmae": "a"}', '{"name": 1}', '{"name": "a", "db": ""}'].map((text) => [
      { 'a.iql': '1;', 'iql.json': text },
    ]),
  ])('%j is refused before anything runs', async (files) => {
    const { values, errors } = await shop(files).run();
    expect(values).toEqual([]);
    expect(errors).toMatchSnapshot();
  });

  test('links lead to each folder once, and never upwards', () => {
    const root = folderWith({ 'p/a/b.iql': '', 'other/c.iql': '', 'neighbour.iql': '' });
    for (const [target, link] of [
      ['..', 'up'],
      ['.', 'a/self'],
      ['a', '0'],
      ['../other', 'z'],
      ['loop', 'loop'],
    ])
      symlinkSync(target, path.join(root, 'p', link));
    expect(scriptsIn(path.join(root, 'p')).map((it) => path.relative(root, it))).toEqual(['p/a/b.iql', 'p/z/c.iql']);
  });

  test('a project is found above a file, and names its warehouse', () => {
    const root = folderWith({
      'p/iql.json': '{"name": "p", "db": "w.iqldb"}',
      'q/iql.json': '{"name": "q", "db": "w.iqldb"}',
    });
    const [p, q] = ['p', 'q'].map((it) => path.join(root, it));
    expect(projectFolderAbove(path.join(p, 'a/b.iql'))).toBe(p);
    expect(warehouseOf(p, root)).toBe(path.join(p, 'w.iqldb'));
    expect(() => warehouseOf(p, q)).toThrow('different warehouses');
  });
});

describe('a stored warehouse is made equal to its project', () => {
  const NAMES = 'system.tables.name ++ system.views.name';
  const names = async ({ values }) => (await values(NAMES, []))[0].sort();

  test.each(['engine', 'interpreter'])(
    'what can be had again goes, and data stays with what it needs: %s',
    async (mode) => {
      const it = shop(
        {
          'a.iql': "table orders (id: Int key, ...) from 'orders.csv'; table notes (id: Int references orders);",
          'b.iql': "let k = 1; view v = count spare + k; view w = v; table spare from 'orders.csv';",
          'c.iql':
            "schema S from 'orders.csv'; pathway P: S -> T { rename <<orders>> o; } materialize T; view x = T.o;",
          'd.iql': '',
        },
        mode === 'interpreter',
      );
      await it.values();
      it.edit({ 'a.iql': null, 'b.iql': null, 'c.iql': null });
      expect((await it.run('', ['p'], { dryRun: true })).notes).toContain('drop view w');
      expect((await it.run()).notes).toMatchSnapshot();
      expect(await names(it)).toEqual(['notes', 'orders']);
      expect((await it.run('k', [])).errors).toHaveLength(1);
      expect((await it.run()).notes).toEqual([]);
      await it.values('drop notes', []);
      expect((await it.run()).notes).toEqual(['dropped the table `orders`, which the project no longer declares']);
    },
  );

  test.each([
    [
      'a deleted view read a column that has gone',
      { 'a.iql': 'view v = count orders;', 'b.iql': 'view w = orders.amount;' },
      { 'b.iql': null, 'orders.csv': 'id\n1\n' },
      1,
    ],
    [
      'a view in the middle is renamed',
      { 'a.iql': 'view v = sum x; view x = [a + 1 | a <- w];', 'b.iql': 'view w = orders.amount;' },
      { 'a.iql': 'view v = sum x; view x = [a + 2 | a <- u];', 'b.iql': 'view u = orders.amount;' },
      8,
    ],
    [
      'a view of two loses one, while the other changes',
      { 'a.iql': 'view v = x + w; view x = 1;', 'b.iql': 'view w = count orders;' },
      { 'a.iql': 'view v = x; view x = 5;', 'b.iql': null },
      5,
    ],
    [
      'a view becomes a table',
      { 'a.iql': 'view v = count w;', 'b.iql': 'view w = [(id: 1)];' },
      { 'b.iql': "table w from 'orders.csv';" },
      2,
    ],
    ['a table becomes a view', { 'a.iql': 'view v = count orders;' }, { 'o.iql': 'view orders = [1, 2, 3];' }, 3],
    ['a view becomes a let', { 'a.iql': 'view v = w;', 'b.iql': 'view w = 1;' }, { 'b.iql': 'let w = 2;' }, 2],
    [
      'a file moves',
      { 'a.iql': 'view v = count orders;' },
      { 'o.iql': null, 'z/o.iql': "table orders from '../orders.csv';" },
      2,
    ],
    ['two views change places', { 'a.iql': 'view v = w; view w = 1;' }, { 'a.iql': 'view v = 2; view w = v;' }, 2],
    [
      'a pathway is renamed',
      { 'a.iql': 'view v = count T.o; pathway P: main -> T { rename <<orders>> o; }' },
      { 'a.iql': 'view v = count T.o; pathway Q: main -> T { rename <<orders>> o; }' },
      2,
    ],
    [
      'a pathway has a step on a view that loses what it read',
      {
        'a.iql': 'view v = count T.o; pathway P: main -> T { rename <<x>> o; }',
        'b.iql': 'view x = w; view w = orders;',
      },
      { 'b.iql': 'view x = [o | o <- orders; o.id = 1];' },
      1,
    ],
    [
      'a schema loses a table that a pathway named',
      {
        'a.iql':
          "schema S { table a from 'orders.csv'; table b from 'orders.csv'; } pathway P: S -> T { rename <<b>> c; } view v = count T.c;",
      },
      {
        'a.iql':
          "schema S { table a from 'orders.csv'; } pathway P: S -> T { rename <<a>> c; } view v = count T.c + count one; let one = [1];",
      },
      3,
    ],
    [
      'a table loses its reference together with the target',
      {
        'a.iql':
          "view v = count a; table a (id: Int references b, ...) from 'orders.csv'; table b (id: Int key, ...) from 'orders.csv';",
      },
      { 'a.iql': "view v = count a; table a from 'orders.csv';" },
      2,
    ],
    [
      'the script drops what it no longer declares',
      { 'a.iql': 'view v = 1; view w = 2;' },
      { 'a.iql': 'view v = 1; drop w;' },
      1,
    ],
  ])('%s', async (_, before, edits, expected) => {
    const it = shop({ 'o.iql': ORDERS, ...before });
    await it.values();
    it.edit(edits);
    expect(await it.values('verify; v')).toEqual([expected]);
    expect(await it.values('verify; v', [])).toEqual([expected]);
    expect(await it.run('', ['p'], { dryRun: true })).toMatchObject({ notes: [], errors: [] });
    const stored = await names(it);
    it.edit({ 'a.iql': `${edits['a.iql'] ?? before['a.iql']}`.replace('drop w;', '') });
    rmSync(path.join(it.root, 'w.iqldb'));
    await it.values();
    expect(stored).toEqual(await names(it));
  });

  test('a name that has gone cannot be read, as on a new warehouse, and the failed run drops nothing', async () => {
    const it = shop({ 'a.iql': 'view v = w;', 'b.iql': 'view w = 1;' });
    await it.values();
    it.edit({ 'b.iql': null });
    expect((await it.run()).errors).toEqual([expect.stringContaining('`w`')]);
    it.edit({ 'a.iql': 'assert false;' });
    expect(await it.run()).toMatchObject({ notes: [], errors: [expect.any(String)] });
    expect(await names(it)).toEqual(['v', 'w']);
  });

  test('what others have declared is left alone, with what it needs', async () => {
    const it = shop({
      'a.iql': 'view a = 1; view b = 2; view c = 3; view d = [(id: 4)]; view e = 5;',
      '../q/a.iql': 'view c = 3;',
    });
    await it.values('view mine = a; view b = 20; view size = count d; view e = 5;');
    await it.values('', ['q']);
    it.edit({ 'a.iql': "table d from 'orders.csv';" });
    expect((await it.run()).notes).toMatchSnapshot();
    expect(await it.values('mine; b; c; size', [])).toEqual([1, 20, 3, 2]);
    expect(await names(it)).toEqual(['a', 'b', 'c', 'd', 'mine', 'size']);
  });

  test('`include` runs a project, and a file that has run before it still counts', async () => {
    const it = shop({ 'a.iql': 'view a = 1;', 'b.iql': 'view b = 2;' });
    await it.values("include 'p'", []);
    it.edit({ 'b.iql': null });
    await it.values("include 'p/a.iql'; include 'p'", []);
    expect(await names(it)).toEqual(['a']);
  });
});

describe.each([false, true])('what has no name of its own, with interpret: %s', (interpret) => {
  const KEYED = "table orders (id: Int key, amount: Int) from 'orders.csv';";
  const POLICY = 'let big = 100; policy orders (critical: lambda o. o.amount > big);';
  const DROPPED = 'dropped the policy of `orders`, which the project no longer declares';

  test('a policy goes with its statement, and what waited is applied', async () => {
    const it = shop({ 'a.iql': `${KEYED} view total = sum orders.amount;`, 'b.iql': POLICY }, interpret);
    await it.values();
    it.edit({ 'orders.csv': 'id,amount\n1,5\n2,-1\n3,7\n' });
    expect(await it.values('poll; total; system.queues.waiting', [])).toEqual([4, [1]]);
    it.edit({ 'b.iql': null });
    expect((await it.run('', ['p'], { dryRun: true })).notes).toEqual(
      expect.arrayContaining(['drop let big', 'drop the policy of orders']),
    );
    const { values, notes } = await it.run('total; count system.queues');
    expect(values).toEqual([11, 0]);
    expect(notes).toEqual(['dropped the let `big`, which the project no longer declares', DROPPED]);
    it.edit({ 'b.iql': POLICY });
    expect(await it.values('system.queues.table')).toEqual([['orders']]);
  });

  test('a policy is still that of the project after a step, but not after a change from outside', async () => {
    const it = shop({ 'a.iql': `${KEYED} ${POLICY} rename <<orders>> sales;` }, interpret);
    await it.values();
    expect(await it.run('system.queues.table')).toMatchObject({ values: [['sales']], errors: [] });
    it.edit({ 'a.iql': `${KEYED} rename <<orders>> sales;` });
    expect(await it.values('count system.queues')).toEqual([0]);
    it.edit({ 'a.iql': `${KEYED} rename <<orders>> sales; policy sales (backlog: 0.5);` });
    expect(await it.values("system.queues.table; policy sales (every: '1h');")).toEqual([['sales']]);
    it.edit({ 'a.iql': `${KEYED} rename <<orders>> sales;` });
    expect(await it.values('system.queues.table')).toEqual([['sales']]);
  });

  test('a schema is no longer stored without its `materialize`, and its readers go on', async () => {
    const pathways = (
      factor,
    ) => `table t (id: Int key, a: Int); view v = sum U.w.b; template unused(a) { rename <<a>> z; }
      pathway P: main -> T { rename <<t>> u; add <<u,b>> lambda r. r.a * ${factor}; } pathway Q: T -> U { rename <<u>> w; }`;
    const it = shop({ 'a.iql': pathways(2), 'b.iql': 'materialize T;' }, interpret);
    await it.values('insert into t {1, 5}; materialize U;');
    expect((await it.run()).notes).toEqual([]);
    it.edit({ 'a.iql': pathways(3).replace(/template.*/, ''), 'b.iql': null });
    const drops = async () => (await it.run('', ['p'], { dryRun: true })).notes.filter((line) => /^drop /.test(line));
    expect(await drops()).toEqual(['drop view T.u', 'drop template unused']);
    const { values, notes } = await it.run('v');
    expect(values).toEqual([15]);
    expect(notes.filter((line) => line.startsWith('stopped'))).toEqual([
      'stopped storing the schema `T`, which the project no longer materialises',
    ]);
    expect(await drops()).toEqual([]);
    expect(await it.values('insert into t {2, 1}; v; sum T.u.b', [])).toEqual([18, 18]);
  });
});

test.each([
  ['sum [x.b | x <- t; y <- u; y.a = x.id]', 2000],
  ['sum [x.b | x <- t] + sum [x.a | x <- u]', 2001],
  ['sum t.b + sum u.a', 2001],
  ['sum [r.a | r <- [(a: x.b) | x <- t]]', 2000],
  ['sum [x.b | x <- t; a <- [1]; a > 0]', 2000],
  ['sum [x.a + x.b | x <- t; y <- u; y.a = x.id]', 30],
  ['sum (map (lambda r. r.a) t)', 10],
])('only a use of the column that a step takes away puts a view before it: %s', async (query, expected) => {
  const it = shop({
    'a.iql': `view v = ${query};`,
    'b.iql': `table t (id: Int key, a: Int, b: Int); table u (a: Int);
      once { insert into t {1, 10, 20}; insert into u 1; }
      rename <<t,a>> c; rename <<t,b>> euros; add <<t,b>> lambda r. r.euros * 100;`,
  });
  expect(await it.values('v')).toEqual([expected]);
  expect(await it.values('v')).toEqual([expected]);
});

describe('a project that is run again', () => {
  const FILES = {
    'a.iql': '/// The sum.\nview total = sum big.amount * 1;',
    'b.iql': 'view big = [o | o <- orders; o.amount > least];',
    'c.iql': 'let least = 0;',
    'd.iql': `${ORDERS} total;`,
  };

  test('sees edits of the same size, to a view, a `let`, a description and a source', async () => {
    const { edit, values } = shop(FILES);
    await values();
    expect(await values()).toEqual([5]);
    edit({ 'a.iql': '/// The sum.\nview total = sum big.amount * 2;' });
    expect(await values()).toEqual([10]);
    edit({ 'orders.csv': 'id,amount\n1,5\n2,11\n' });
    expect(await values()).toEqual([32]);
    edit({ 'c.iql': 'let least = 7;' });
    expect(await values()).toEqual([22]);
    edit({ 'a.iql': '/// The lot.\nview total = sum big.amount * 2;' });
    await values();
    expect(await values('system.descriptions.text', [])).toEqual([['The lot.']]);
  });

  test('restores a view that was changed or dropped from outside', async () => {
    const { values } = shop(FILES);
    await values();
    expect(await values('view big = orders; total', [])).toEqual([4]);
    expect(await values()).toEqual([5]);
    await values('drop total', []);
    expect(await values()).toEqual([5]);
  });

  const SEED = 'table log (n: Int); once { insert into log 1; }';

  test.each([[[['p'], ['q'], ['p', 'q'], ['q', 'p']]], [[['p', 'q'], ['q'], ['p']]]])(
    'runs a `once` block for each project that has it: %j',
    async (runs) => {
      const { root, values } = shop({ 'a.iql': 'once { insert into log 1; }' });
      writeFiles(root, { 'q/a.iql': 'once { insert into log 1; }' });
      await values('table log (n: Int);', []);
      for (const folders of runs) await values('', folders);
      expect(await values('count log', [])).toEqual([2]);
    },
  );

  test('repeats no `once` block of a file that two projects include', async () => {
    const { root, values } = shop({ 'a.iql': "include '../seed.iql';" });
    writeFiles(root, { 'seed.iql': SEED, 'q/a.iql': "include '../seed.iql';" });
    await values();
    expect(await values('count log', ['q'])).toEqual([1]);
  });

  test('repeats no `once` block when it is renamed or moved', async () => {
    const { root, edit, values } = shop({ 'a.iql': SEED });
    await values();
    edit({ 'iql.json': '{"name": "store"}' });
    expect(await values('count log')).toEqual([1]);
    writeFiles(root, { 'r/iql.json': '{"name": "shop"}', 'r/a.iql': SEED });
    expect(await values('count log', ['r'])).toEqual([1]);
  });

  test('polls a live source that it has kept, or says that it cannot', async () => {
    const events = (...ids) => ids.map((id) => `{"op":"c","source":{"table":"t"},"after":{"id":${id}}}\n`).join('');
    const declaration = "table t (id: Int key) from 't.jsonl' with (format: 'debezium');";
    const { edit, run, values } = shop({ 'a.iql': declaration, 't.jsonl': events(1) });
    await values();
    edit({ 'a.iql': 'sum t.id;', 't.jsonl': events(1, 2) });
    expect(await values()).toEqual([3]);
    edit({ 't.jsonl': null });
    expect(await run()).toEqual({ values: [3], errors: [], notes: [expect.stringContaining('keeps its old rows')] });
  });

  test('reads the files of a table that it has kept, or says that it cannot', async () => {
    const { edit, run, values } = shop({ 'a.iql': ORDERS });
    await values('view total = sum orders.amount');
    edit({ 'a.iql': 'total;' });
    expect(await values()).toEqual([4]);
    edit({ 'orders.csv': 'id,amount\n1,5\n2,7\n' });
    expect(await values()).toEqual([12]);
    edit({ 'orders.csv': null });
    const stale = { values: [12], errors: [], notes: [expect.stringContaining('keeps its old rows')] };
    expect([await run(), await run()]).toEqual([stale, stale]);
  });

  test.each([
    ['rename <<orders>> sales;', 'sales', 'amount'],
    ['rename <<orders,amount>> paid;', 'orders', 'paid'],
    ['rename <<orders>> sales; rename <<sales,amount>> paid;', 'sales', 'paid'],
  ])('takes a new or edited policy above `%s`', async (steps, table, column) => {
    const script = (policy) => `table orders (id: Int key, amount: Int) from 'orders.csv'; ${policy} ${steps}`;
    const policy = (least) => `policy orders (critical: lambda o. o.amount > ${least});`;
    const { root, edit, run, values } = shop({ 'a.iql': script('') });
    await values();
    for (const least of [100, 100, 200, 200]) {
      edit({ 'a.iql': script(policy(least)) });
      const { errors, notes } = await run();
      expect([errors, notes.filter((it) => it.includes('policy'))]).toEqual([[], []]);
      const warehouse = await openWarehouse(path.join(root, 'w.iqldb'), {});
      const { text } = warehouse.catalog.policies.get(table).critical;
      warehouse.close();
      expect(textOf(text)).toContain(`o.amount > ${least}`);
      expect(textOf(text)).toContain(`.${column}`);
    }
  });
});

describe('a stored view that differs from what the run would declare anew', () => {
  async function stale(running) {
    const { notes, errors } = await running;
    expect(errors).toEqual([]);
    return notes.filter((line) => line.includes(' still '));
  }
  const TABLE = 'table t (id: Int key, a: Int); once { insert into t {1, 2}; }';

  test('is named at every run, if a step that stands before it bears on it', async () => {
    const views = 'view total = sum t.a; view ids = t.id;';
    const it = shop({ 'a.iql': `${TABLE} ${views}`, 'b.iql': 'view whole = t; view n = count t;' });
    await it.values();
    it.edit({ 'a.iql': `${TABLE} rename <<t,a>> euros; add <<t,a>> lambda r. r.euros * 100; ${views}` });
    const note = expect.stringMatching(/^`total` and `whole` still read the shape from before a step/);
    for (let i = 0; i < 2; i++) expect(await stale(it.run())).toEqual([note]);
    await it.values('drop total; drop whole;', []);
    expect(await it.values('total')).toEqual([200]);
    expect(await stale(it.run())).toEqual([]);
  });

  test('is not named for a step that follows it, or that comes from outside', async () => {
    const it = shop({ 'a.iql': `${TABLE} view whole = t;` });
    await it.values();
    it.edit({ 'a.iql': `${TABLE} view whole = t; rename <<t,a>> b;` });
    for (const text of ['', 'extend <<t,c>> : Int;', '']) expect(await stale(it.run(text))).toEqual([]);
  });

  test('is named when a `let` that it uses gets another value', async () => {
    const it = shop({});
    const script = 'let rate = 1; let twice = 2 * rate; view v = twice; view w = 5; let rate = 2;';
    for (let i = 0; i < 2; i++) expect(await stale(it.run(script, []))).toEqual([]);
    expect(await stale(it.run('let rate = 1;', []))).toEqual([]);
    const note = '`twice` and `v` still use the former `rate`; declare them again to take the new value';
    expect(await stale(it.run('let rate = 3;', []))).toEqual([note]);
    const bindings = [{ name: 'rate', expression: { name: '--set', text: '4' } }];
    expect(await stale(it.run('v', [], { bindings }))).toEqual([note]);
    expect(await stale(it.run('let rate = 5; let twice = 2 * rate; view v = twice;', []))).toEqual([]);
  });
});
