import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Cursors, pageOf } from '../../../src/tools/service/paging.ts';
import { inlineScript } from '../../../src/warehouse/script-files.ts';
import { Warehouse } from '../../../src/warehouse/warehouse.ts';

const run = (warehouse, text) => warehouse.run([inlineScript('test', text)], { print() {} });
const viewOf = ({ database }, name) => database.declarations.views.get(name);

function allPages(warehouse, name, filters, limit) {
  const cursors = new Cursors();
  const rows = [];
  for (let after = null; ; ) {
    const page = pageOf(warehouse.database, viewOf(warehouse, name), filters, after, limit);
    rows.push(...page.rows);
    if (!page.next) return rows;
    expect(page.rows).toHaveLength(limit);
    after = cursors.read(cursors.write(page.next, name), name);
  }
}

const VIEWS = {
  copies: '[(g: r.g, n: r.n) | r <- t]',
  ranked: '[(g: r.g, n: r.n) | r <- t; order by r.n desc]',
  first: 'take 40 [(g: r.g, n: r.n) | r <- t; order by r.n desc, r.id]',
  joined: '[(g: r.g, n: r.n) | r <- t; order by r.id] ++ [(g: r.g, n: r.id) | r <- t; order by r.n]',
  fixed: '[(g: 1, n: 5), (g: 0, n: 2), (g: 1, n: 5), (g: null, n: 0)]',
  long: "[(g: r.g, n: padLeft 3000 'x' (toString r.n)) | r <- t; r.id < 30]",
};

test('the pages of a view add up to its value, with and without a filter', async () => {
  const warehouse = new Warehouse();
  await run(
    warehouse,
    `table t (id: Int key, g: Int?, n: Int);
    insert into t [{i, if i mod 5 = 0 then null else i mod 3, (i * 7) mod 11} | i <- range 1 400];
    ${Object.entries(VIEWS)
      .map(([name, query]) => `view ${name} = ${query};`)
      .join('\n')}`,
  );
  const agrees = (name, g, limit) => {
    const whole = warehouse.database.valueOfView(viewOf(warehouse, name));
    const filters = g === undefined ? [] : [{ column: 0, value: g }];
    expect(allPages(warehouse, name, filters, limit)).toEqual(whole.filter((row) => g === undefined || row[0] === g));
  };
  const names = fc.constantFrom(...Object.keys(VIEWS));
  const limits = fc.constantFrom(9, 20, 40, 400);
  fc.assert(fc.property(names, fc.constantFrom(undefined, null, 1, 9), limits, agrees), { seed: 1, numRuns: 50 });
});

test('a filter leaves an index, which later pages use and commits keep right', async () => {
  const warehouse = new Warehouse();
  await run(
    warehouse,
    `table t (id: Int key, g: Int); insert into t [{i, i mod 1000} | i <- range 1 2000];
    view v = [r | r <- t];`,
  );
  const { database } = warehouse;
  const { indexes } = database.table(database.declarations.tables.get('t'));
  const before = indexes.length;
  expect(allPages(warehouse, 'v', [{ column: 1, value: 7 }], 10)).toHaveLength(2);
  await run(warehouse, 'insert into t [{5000, 8}]');
  expect(allPages(warehouse, 'v', [{ column: 1, value: 8 }], 10)).toHaveLength(3);
  expect(database.table(database.declarations.tables.get('t')).indexes).toHaveLength(before + 1);
});
