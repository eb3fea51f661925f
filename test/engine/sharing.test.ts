import { expect, test } from 'vitest';
import { inlineScript } from '../../src/warehouse/script-files.ts';
import { Warehouse } from '../../src/warehouse/warehouse.ts';

async function warehouseWith(script) {
  const warehouse = new Warehouse();
  const run = (text) => warehouse.run([inlineScript('test', text)], { print() {} });
  await run(`table c (id: Int key, name: String); table o (id: Int key, c: Int, note: String);
    insert into c [{1, 'al'}, {2, 'bo'}]; insert into o [{1, 1, 'x'}, {2, 1, 'y'}]; ${script}`);
  const { database } = warehouse;
  return { run, database, orders: database.table(database.declarations.tables.get('o')) };
}

test('views with one plan share their state, and views with one join share its index', async () => {
  const { orders } = await warehouseWith(`
    view a = [{x.name, y.note} | x <- c; y <- o; y.c = x.id];
    view b = [{p.name, q.note} | p <- c; q <- o; p.id = q.c];
    view d = [x.name | x <- c; y <- o; y.c = x.id];`);
  expect(orders.listeners).toHaveLength(2);
  expect(orders.indexes).toHaveLength(1);
});

test('two equal parts of one view count a change once', async () => {
  const { run } = await warehouseWith(
    'view v = [{x.id, take 1 o.id, y} | x <- c; y <- take 1 o.id; z <- take 1 o.id; y = z];',
  );
  await expect(run("insert into o {0, 2, 'z'}; verify; delete from o x where x.id < 2; verify;")).resolves.toEqual([]);
});

test('queries, dropped views and failed runs leave nothing behind', async () => {
  const { run, orders, database } = await warehouseWith('');
  const query = '[{upper x.name, max [y.note ++ x.name | y <- o; y.c = x.id], take 1 o.note} | x <- c]';
  await run(`${query}; view v = ${query};`);
  await run('drop v;');
  await expect(run(`view v = ${query}; insert into o {3, 2, 'z'}; assert false;`)).rejects.toThrow('assertion');
  expect([orders.listeners, orders.indexes]).toEqual([[], []]);
  expect(database.state.dictionary.size).toBe(4);
});
