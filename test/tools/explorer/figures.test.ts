import { rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { Explorer } from '../../../src/tools/explorer/explorer.ts';
import { filesHolding } from '../../../src/tools/explorer/trace/files.ts';
import { LiveWarehouse } from '../../../src/tools/watch/live-warehouse.ts';
import { openWarehouse } from '../../../src/warehouse/open.ts';
import { inlineScript } from '../../../src/warehouse/script-files.ts';
import { OpenSnapshot, snapshotOf } from '../../../src/warehouse/storage/snapshot.ts';
import { Warehouse } from '../../../src/warehouse/warehouse.ts';
import { folderWith } from '../../support/folder.ts';

const SCRIPT = `
  table c (id: Int key, credit: Int);
  table o (id: Int key, c: Int, year: Int, qty: Int, cost: Decimal(2)?, f: Float, at: Timestamp);
  insert into c [{1, 100}, {2, 30}];
  insert into o [{n, 1 + n mod 2, 2024, n, if n = 3 then null else 1.25, 0.1, addSeconds (n * 1000) (timestamp '2024-01-01T00:00:00')}
    | n <- range 1 500];`;

async function explore(script = SCRIPT) {
  const live = new LiveWarehouse(await openWarehouse(undefined, {}), 100);
  onTestFinished(() => live.close());
  const explorer = new Explorer(live, '');
  await live.write((warehouse) => warehouse.run([inlineScript('test', script)], { print() {} }));
  const query = async (text) => {
    const { results, diagnostics } = await explorer.answer('query', { text });
    expect(diagnostics).toEqual([]);
    return results[0];
  };
  return { live, explorer, query };
}

test.for([
  ['sum x.qty', ['o.qty 125250 equal']],
  ['avg x.qty', ['o.qty 125250']],
  ['sum x.qty - sum x.cost', ['o.qty 125250', 'o.cost 623.75']],
  ['sum x.f', ['o.f 50 equal']],
  ['sum y.credit', ['c.credit 130']],
  ['sum product', []],
  ['sum large', []],
  ['max x.qty', []],
  ['year', []],
  ['count x', []],
])('the totals under %s', async ([figure, expected]) => {
  const { explorer, query } = await explore();
  const { node, page } = await query(`[(it: ${figure}) | x <- o; y <- c; x.c = y.id; let product = x.qty * y.credit
    ; let large = x.qty * x.qty; group by x.year]`);
  const { root } = await explorer.answer('trace', { node, token: page.rows[0].token, figure: 'it' });
  const totals = root.below.flatMap(({ name, columns, totals }) =>
    totals.map((it) => `${name}.${it.columns.map((i) => columns[i].name)} ${it.text}${it.isFigure ? ' equal' : ''}`),
  );
  expect(totals).toEqual(expected);
});

test.for(['sum', 'avg', 'min', 'max'])(
  "a chart's %s is the language's, and each mark traces its rows",
  async (aggregate) => {
    const { explorer, query } = await explore();
    const node = 'relation:o';
    for (const y of ['qty', 'cost', 'f']) {
      const chart = await explorer.answer('chart', { node, y, aggregate, series: '' });
      const { page } = await query(`[(h, v: ${aggregate} x.${y}) | x <- o; group by h = startOf 'hour' x.at]`);
      expect(chart.marks).toHaveLength(page.total);
      expect(chart.marks.slice(0, 100).map(({ x, text }) => [chart.xs[x].label, text])).toEqual(
        page.rows.map(({ cells }) => [`hour from ${cells[0]}`, cells[1]]),
      );
      const { root } = await explorer.answer('trace', { node, parts: [chart.xs[1].part] });
      expect(root.rows.map(({ cells }) => cells[0])).toEqual(['4', '5', '6', '7']);
    }
  },
);

test.for([
  ['[(x.id, customer_id: x.c, x.qty) | x <- o; x.id < 5]', { x: 'id', y: 'qty', aggregate: 'sum' }],
  ['[(x.id, kind: toString x.c, order_no: x.qty) | x <- o]', { x: 'kind', y: '', aggregate: 'count' }],
  ['[(year, n: count x) | x <- o; group by x.year]', { x: 'year', y: 'n' }],
  ['[toString x.c | x <- o]', { x: 'value', aggregate: 'count' }],
])('the chart of %s by default', async ([text, choices]) => {
  const { explorer, query } = await explore();
  expect((await explorer.answer('chart', { node: (await query(text)).node })).choices).toMatchObject(choices);
});

test("a mark of a query's result is traced as it is now, once some of its rows have changed", async () => {
  const { live, explorer, query } = await explore();
  const request = { node: (await query('c')).node, figure: 'credit', isSummed: true };
  expect(await explorer.answer('trace', request)).toMatchObject({
    isNewer: false,
    root: { totals: [{ text: '130' }] },
  });
  const change = inlineScript('test', 'update c x set credit = 1 where x.id = 2');
  await live.write((warehouse) => warehouse.run([change], { print() {} }));
  expect(await explorer.answer('trace', request)).toMatchObject({ isNewer: true, root: { totals: [{ text: '101' }] } });
});

test('a level that an address spoils is refused', async () => {
  const { explorer } = await explore();
  for (const node of ['level:{', 'level:{"subject":{"node":"relation:o"},"path":[1]}'])
    await expect(explorer.answer('rows', { node })).rejects.toMatchObject({ status: 400 });
});

test.for(['id: Int key', 'id: Int'])(
  'the files of rows of (%s) are known after a change, in a snapshot too',
  async (column) => {
    const folder = folderWith({ 'a.csv': 'id\n1\n2\n', 'b.csv': 'id\n3\n4\n', 'c.csv': 'id\n5\n' });
    const { live } = await explore(`table t (${column}) from '${path.join(folder, '*.csv')}'`);
    const poll = () =>
      live.write((warehouse) => warehouse.poll([...warehouse.catalog.declarations.tables.values()], {}));
    await poll();
    rmSync(path.join(folder, 'a.csv'));
    writeFileSync(path.join(folder, 'c.csv'), 'id\n5\n6\n');
    await poll();
    const check = ({ database }) => {
      const table = database.declarations.tables.get('t');
      const names = (...rows) => filesHolding(database, table, rows).names;
      expect([names([4]), names([6]), names([3], [5])]).toEqual([['b.csv'], ['c.csv'], ['b.csv', 'c.csv']]);
    };
    await live.read(check);
    const snapshot = await live.read(({ database, catalog }) => snapshotOf(database, catalog, () => true));
    const copy = new LiveWarehouse(new Warehouse({ persist: (its) => new OpenSnapshot(its, snapshot) }), 100);
    onTestFinished(() => copy.close());
    await copy.read(check);
  },
);
