import { expect, test } from 'vitest';
import { inlineScript } from '../../src/warehouse/script-files.ts';
import { Warehouse } from '../../src/warehouse/warehouse.ts';
import { inBothModes, listen, refusal } from '../support/library.ts';

const SHOP = `table t (id: Int key, n: Int); insert into t [{1, 10}, {2, 20}];
view total = sum t.n; view large = [r.id | r <- t; r.n > 10]; let twice = 2 * total;`;
const EVERYTHING = 't; total; large; twice; system.tables.name; system.views.name; verify';
const CHANGES = `insert into t {3, 30}; update t r set n = 0 where r.id = 2; delete from t r where r.id = 1;
table u (a: Int); insert into u 1; view large = u.a; view extra = size u; drop twice; drop total; let twice = 0;`;

inBothModes((opened, interpret) => {
  test.each([
    ['a failed run', `${CHANGES} assert false`, true],
    ['a block that is rolled back', `begin; ${CHANGES} rollback`, false],
    ['a failure after a committed block', `begin; ${CHANGES} commit; assert false`, true],
    [
      'a table dropped and declared again',
      'drop twice; drop total; drop large; drop t; table t (s: String); assert false',
      true,
    ],
  ])('nothing is left of %s', async (_, script, fails) => {
    const db = await opened(SHOP);
    const before = await db.run(EVERYTHING);
    const heard = listen(db, 'large');
    await (fails ? refusal(() => db.run(script)) : db.run(script));
    expect(await db.run(EVERYTHING)).toEqual(before);
    expect(await db.run('insert into t {5, 50}; twice; verify')).toEqual([160]);
    expect(heard()).toEqual([[5, 1]]);
  });

  test('a rollback keeps what came before its block', async () => {
    const db = await opened(SHOP);
    const script = 'insert into t {3, 1}; table u (a: Int); begin; insert into u 1; delete from t; rollback; total; u';
    expect(await db.run(script)).toEqual([31, []]);
  });

  test('keys may be shifted and swapped', async () => {
    const db = await opened(SHOP);
    expect(await db.run('update t r set id = 3 - r.id; large; update t r set id = r.id + 1; large')).toEqual([
      [1],
      [2],
    ]);
  });

  test('a redefinition reaches the views above', async () => {
    const db = await opened(`${SHOP} view above = size large`);
    expect(await db.run('view large = t.n; above; insert into t {3, 0}; above; verify')).toEqual([2, 3]);
  });

  test('listed records go by name, each on its own', async () => {
    const db = await opened('table p (id: Int key, name: String?); let last = (id: 4,)');
    const [rows] = await db.run("insert into p [(id: 1, name: 'A'), (name: 'B', id: 2), (id: 3), last]; p");
    expect(rows.map(Object.values)).toEqual([
      [1, 'A'],
      [2, 'B'],
      [3, null],
      [4, null],
    ]);
  });

  test('the system tables follow the run', async () => {
    const db = await opened(SHOP);
    const script = `insert into t {3, 30}; [{s.name, s.rows, s.bytes > 0} | s <- system.tables];
      [{s.name, s.rows, s.incremental} | s <- system.views]`;
    expect(await db.run(script)).toEqual([
      [['t', 3, true]],
      [
        ['large', 2, true],
        ['total', 1, true],
      ],
    ]);
  });

  test('failures say what and where', async () => {
    const db = await opened(SHOP);
    const messages = [];
    for (const script of [
      'insert into t {1, 0}',
      'upsert into t [{7, 0}, {7, 1}]',
      'update t r set id = 1',
      'insert into t {3, head []}',
      'insert into t head [r | r <- t; false]',
      'insert into t [(id: 3, n: 1), (n: 2)]',
      "insert into t [(id: 3, n: 1), (n: 'x', id: 4)]",
      'table d (x: Decimal(2)); insert into d 1.005',
      'assert total = 31',
      'assert empty (range 1 7)',
      'assert head [r.n > 0 | r <- t; false]',
      'drop t',
      "view total = 'a'; twice",
      'begin; delete from t',
    ])
      messages.push(await refusal(() => db.run(script)));
    expect(messages.join('\n')).toMatchSnapshot();
    expect(await db.run('total; verify')).toEqual([30]);
  });

  test('a dry run gives the net changes, and makes none', async () => {
    const warehouse = new Warehouse({ interpret });
    const run = (text, dryRun) => warehouse.run([inlineScript('-e', text)], { dryRun, print() {} });
    await run(SHOP, false);
    expect(await run(CHANGES, true)).toMatchSnapshot();
    expect(
      await run('delete from t; insert into t [{1, 10}, {2, 20}, {3, 0}]; delete from t r where r.n = 0', true),
    ).toEqual([]);
    expect(await run('insert into t {3, 0}; update t r set n = 1 where r.id = 3', true)).toEqual([
      'change table t: 1 row added, 0 rows removed',
      'change view total: 1 row added, 1 row removed',
      '  + 31',
      '  - 30',
    ]);
    await run('assert twice = 60; verify', false);
  });
});

test('verify shows how a view differs from its definition', async () => {
  const warehouse = new Warehouse();
  const run = (text) => warehouse.run([inlineScript('-e', text)], { print() {} });
  await run('table t (n: Int); insert into t [1, 2]; view v = distinct t.n');
  const { database } = warehouse;
  const table = database.table(database.declarations.tables.get('t'));
  table.columns[0].set([...table.rows()][0], 5);
  const { diagnostics } = await run('verify').catch((error) => error);
  expect(diagnostics[0].message).toMatchSnapshot();
});
