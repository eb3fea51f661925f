import { describe, expect, onTestFinished, test } from 'vitest';
import { Mirror } from '../mirror.ts';
import { SPARK_ADDRESS, spark } from './compiled-engine.ts';

const TABLES = `
  table customers (id: Int key, name: String, region: String?);
  table orders (id: Int key, customer: Int, placed: Date, total: Decimal(2));
  table tags (tag: String);`;

const CHANGES = [
  `insert into customers [{1, 'Cafe', 'North'}, {2, 'D''eli; \${x}', 'North'}, {3, 'Ínn', 'south'}, {4, 'Kiosk', null}];
   insert into orders [{1, 1, date '1500-01-10', 40.00}, {2, 1, date '2025-02-20', 25.50}, {3, 1, date '2025-02-20', 1.01},
     {4, 2, date '2025-02-25', 40.00}, {5, 3, date '2025-03-05', -12.25}];
   insert into tags ['North', 'North', 'North', 'West'];`,
  `delete from orders o where o.customer = 3 or o.id = 1;
   insert into orders [{6, 4, date '2025-04-01', 7.77}];
   update customers c set region = 'West' where c.id = 2;
   delete from tags t where t.tag = 'West';`,
  "update orders o set total = o.total + 1 where o.customer = 1; insert into tags ['south'];",
];

const VIEWS = {
  'joins and subqueries': `
    view joined = [(c.name, o.placed, o.total) | o <- orders; c <- customers; o.customer = c.id];
    view padded = [(c.name, o.total) | c <- customers; o <- orNull [o | o <- orders; o.customer = c.id]];
    view idle = [c.name | c <- customers; not (member orders.customer c.id)];
    view above = [o.id | o <- orders; o.total > avg orders.total];`,
  'groups, and views of views': `
    view regions = [(region, revenue: sum o.total, n: count o, mean: avg o.total, low: min o.total, last: max o.placed,
        middle: median o.total) | o <- orders; c <- customers; o.customer = c.id; group by c.region];
    view busy = [(r.region, r.revenue) | r <- regions; r.n > 1];
    view turnover = sum busy.revenue;`,
  'bags and tops': `
    view places = distinct (customers.name ++ tags.tag);
    view spare = tags.tag -- [c.region ?? 'none' | c <- customers];
    view best = take 2 [(o.id, o.total) | o <- orders; order by o.total desc, o.id];`,
  'nested results': `
    view books = [(c.name, own: [(o.id, o.total) | o <- orders; o.customer = c.id]) | c <- customers];
    view deep = [(c.id, own: [(o.id, near: [t.tag | t <- tags; t.tag = c.region]) | o <- orders; o.customer = c.id])
      | c <- customers];
    view latest = [(customer, ids: take 2 [r.id | r <- o; order by r.id desc]) | o <- orders; group by o.customer];`,
};

const PATHWAY = `
  schema Depot { table parcels (id: Int key, grams: Int, dock: String?); }
  pathway Tidy: Depot -> Office {
    rename <<parcels>> items;
    add <<items,milligrams>> lambda i. i.grams * 1000;
    delete <<items,grams>> lambda i. i.milligrams div 1000;
  }
  materialize Office;
  view weights = [(dock, total: sum i.milligrams) | i <- Office.items; group by i.dock];`;

async function play(script: string, changes: readonly string[]) {
  const engine = await spark();
  try {
    const mirror = await Mirror.of(script, engine);
    await mirror.compare();
    for (const change of changes) await mirror.change(change);
  } finally {
    await engine.close();
  }
}

describe.runIf(SPARK_ADDRESS)('on Spark, refreshed views equal the interpreter', { timeout: 1_800_000 }, () => {
  test.each(Object.entries(VIEWS))('%s', (_, views) => play(TABLES + views, CHANGES));

  test('a materialised pathway', () =>
    play(PATHWAY, [
      "insert into Depot.parcels [{1, 2500, 'east'}, {2, 400, null}];",
      "update Depot.parcels p set dock = 'east' where p.id = 2;",
    ]));

  test('a refresh fails if it breaks what a view assumes', async () => {
    const engine = await spark();
    onTestFinished(() => engine.close());
    const script = `table t (id: Int key, n: Int); pathway P: main -> D { delete <<t,n>> lambda r. r.id; }
      pathway B: D -> E { apply reverse P; } view v = E.t.n;`;
    const mirror = await Mirror.of(script, engine);
    await mirror.change('insert into t {1, 1};');
    await engine.run('insert into t_changes values (2, 5, 1)');
    await expect(engine.run(mirror.refreshSql)).rejects.toThrow('no longer gives it back');
    await mirror.compare();
  });
});
