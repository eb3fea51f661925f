import path from 'node:path';
import { describe, expect, test } from 'vitest';
import { open } from '../../../src/index.ts';
import { inlineScript } from '../../../src/warehouse/script-files.ts';
import { Warehouse } from '../../../src/warehouse/warehouse.ts';
import { folderWith } from '../../support/folder.ts';

const SHOP = `
  table shelves (code: String key);
  table items (note: String, id: Int key, price: Decimal(2), tags: [String], shelf: String references shelves, qty: Int);
  insert into shelves [{'a'}, {'b'}];
  insert into items [{'x', 1, 1.50, ['t'], 'a', 2}, {'y', 2, 2.50, [], 'b', 3}, {'x', 3, 3.00, [], 'a', 4}];
  view stock = gc sum [{i.shelf, i.qty} | i <- items];
  view notes = [(n: upper i.note, tags: count i.tags, i.price) | i <- items];
  view joined = [{i.id, s.code} | i <- items; s <- shelves; s.code = i.shelf];`;
const STEPS =
  'contract <<items,note>>; contract <<items,tags>>; extend <<items,size>> : Int; contract <<items,price>>;';
const WRITES = `insert into items {4, 'b', 5, 9}; update items i set qty = 1, size = 7 where i.id = 1;
  delete from items i where i.id = 2;`;
const EVERYTHING = 'verify; items; stock; notes; joined';
const AFTER = [
  { id: 1, shelf: 'a', qty: 1, size: 7 },
  { id: 3, shelf: 'a', qty: 4, size: null },
  { id: 4, shelf: 'b', qty: 5, size: 9 },
];

test('only the views that read a contracted column are built again', async () => {
  const warehouse = new Warehouse();
  const run = (text) => warehouse.run([inlineScript('-e', text)], { print() {} });
  const rows = () => warehouse.database.table(warehouse.catalog.declarations.tables.get('items'));
  await run(SHOP);
  const [table, listeners] = [rows(), [...rows().listeners]];
  await run('extend <<items,weight>> : Float;');
  expect(rows()).toBe(table);
  expect(listeners.map((listener) => table.listeners.includes(listener))).toEqual([true, true, true]);
  await run(STEPS);
  expect(listeners.map((listener) => table.listeners.includes(listener))).toEqual([true, false, true]);
  expect(table.byId.filter(Boolean)).toHaveLength(5);
});

test.each(['lambda i. i.qty * 2', '[{i.id, 2 * i.qty} | i <- items; s <- shelves; s.code = i.shelf]'])(
  'adding `%s` copies no row, and builds no view again',
  async (query) => {
    const warehouse = new Warehouse();
    const run = (text) => warehouse.run([inlineScript('-e', text)], { print() {} });
    const rows = () => warehouse.database.table(warehouse.catalog.declarations.tables.get('items'));
    await run(SHOP);
    const [table, listeners] = [rows(), [...rows().listeners]];
    await run(`add <<items,twice>> ${query}; assert <<items,twice>> = [{1, 4}, {2, 6}, {3, 8}];`);
    expect(rows()).toBe(table);
    expect(table.listeners).toEqual(listeners);
  },
);

describe.each([
  ['in memory', false, {}],
  ['interpreted', false, { interpret: true }],
  ['stored', true, {}],
])('%s', (_, isStored, options) => {
  async function shop() {
    const file = isStored ? path.join(folderWith(), 'shop.iqldb') : undefined;
    let db = await open(file, options);
    await db.run(SHOP);
    return async (script) => {
      if (file) {
        await db.close();
        db = await open(file);
      }
      return db.run(script);
    };
  }

  test('writes in the same run and in later ones use the new columns', async () => {
    for (const runs of [[STEPS + WRITES], [STEPS, WRITES]]) {
      const run = await shop();
      for (const script of runs) await run(script);
      expect(await run('verify; items; stock')).toEqual([
        AFTER,
        [
          ['a', 5],
          ['b', 5],
        ],
      ]);
      await expect(run("delete from shelves s where s.code = 'b';")).rejects.toThrow('still refers to it');
      await expect(run("insert into items {1, 'a', 1, 1};")).rejects.toThrow('two rows with the key');
    }
  });

  test('a rollback or a failure brings back every column, with the writes around the steps undone', async () => {
    const run = await shop();
    const before = await run(EVERYTHING);
    const changes = `update items i set note = 'z' where i.id = 1; ${STEPS} ${WRITES}`;
    expect(await run(`begin; ${changes} rollback; ${EVERYTHING}`)).toEqual(before);
    await expect(run(`${changes} assert false;`)).rejects.toThrow('assertion');
    expect(await run(EVERYTHING)).toEqual(before);
    expect(await run("insert into items {'w', 5, 1.00, [], 'a', 1}; verify; count notes")).toEqual([4]);
  });

  test('added columns are computed from the rows as they were, and undone with the writes around them', async () => {
    const run = await shop();
    await run('history past of items;');
    const before = await run(EVERYTHING);
    const changes = `update items i set qty = 9 where i.id = 1; delete from items i where i.id = 2;
      evolve main {
        add <<items,loud>> lambda i. upper i.note; add <<items,huge>> lambda i. i.qty * 100000000000000000000;
        add <<shelves,held>> gc sum [{i.shelf, i.qty} | i <- items]; contract <<items,qty>>;
      }
      update items i set loud = 'Z' where i.id = 3;`;
    expect(await run(`begin; ${changes} rollback; ${EVERYTHING}`)).toEqual(before);
    await run(changes);
    const added = '[{i.id, i.loud, i.huge} | i <- items]; [{s.code, s.held} | s <- shelves]';
    expect(await run(`verify; ${added}; [p.loud | p <- past; p.until = null]`)).toEqual([
      [
        [1, 'X', 9n * 10n ** 20n],
        [3, 'Z', 4n * 10n ** 20n],
      ],
      [
        ['a', 13],
        ['b', null],
      ],
      ['X', 'Z'],
    ]);
  });

  test('a column that takes the name of a contracted one starts empty', async () => {
    const run = await shop();
    await run('contract <<items,qty>>;');
    await run('extend <<items,qty>> : Int; view total = sum items.qty;');
    expect(await run('update items i set qty = 5 where i.id = 1; verify; total; count <<items,qty>>')).toEqual([5, 1]);
  });
});

test('a table that has evolved can be dropped, whatever older views read beside it', async () => {
  const db = await open();
  await db.run(`table a (id: Int key, n: Int); table b (id: Int key, n: Int, gone: Int); insert into a {1, 2};
    view v = a.n; evolve main { rename <<a,n>> m; rename <<b,n>> m; contract <<b,gone>>; }`);
  expect(await db.run('drop b; insert into a {2, 3}; verify; v')).toEqual([[2, 3]]);
});

test('a column can be added from a view', async () => {
  const db = await open();
  await db.run(`table t (id: Int key, n: Int); insert into t {1, 2}; view doubled = [(r.id, n: r.n * 2) | r <- t];
    add <<t,twice>> [{d.id, d.n} | d <- doubled];`);
  expect(await db.run('t; doubled')).toEqual([[{ id: 1, n: 2, twice: 4 }], [{ id: 1, n: 4 }]]);
});

test('a key column that is replaced leaves the others in their order', async () => {
  const db = await open();
  const first = '[{x, y, x} | {x, y} <- <<o>>]';
  await db.run(
    `table o (a: Int key, b: Int key, n: Int); evolve main { add <<o,c>> ${first}; delete <<o,a>> ${first}; }`,
  );
  expect(await db.run('insert into o {1, 2, 3}; o')).toEqual([[{ c: 1, b: 2, n: 3 }]]);
});

test('reversing an attribute with several values gives each row once', async () => {
  const db = await open();
  await db.run(`schema S { table p (id: Int key, b: Int); } insert into S.p {1, 10};
    pathway T: S -> C { add <<p,m>> [{1, 1}, {1, 2}]; } pathway B: C -> A { apply reverse T; }`);
  expect(await db.run('count <<C.p,m>>; A.p')).toEqual([2, [{ id: 1, b: 10 }]]);
});
