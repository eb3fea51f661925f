import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { open } from '../../../src/index.ts';
import { eventually, FOLLOW, SHOP, shopIn, sorted } from './shop.ts';

const TOTAL = 'view total = sum shop.orders.amount;';
const ALL = `schema shop from env 'SHOP_URL'; ${TOTAL}`;
const hinted = (message: string) => /run `([^`]+)`/.exec(message)[1];

export function migrationTests(cluster) {
  test('a poll takes the steps that a person would have written, and reports each once', async () => {
    const shop = await shopIn(cluster, `${SHOP} CREATE TABLE spare (id int PRIMARY KEY);`);
    await shop.run(ALL);
    const reports = [];
    for (const migration of [
      "ALTER TABLE orders ADD note text NOT NULL DEFAULT 'none'",
      'ALTER TABLE orders RENAME amount TO cost',
      'ALTER TABLE orders ALTER cost TYPE numeric(12,4), ALTER cost DROP NOT NULL',
      'ALTER TABLE orders DROP CONSTRAINT orders_pkey, ADD PRIMARY KEY (customer, id)',
      'ALTER TABLE orders DROP CONSTRAINT orders_customer_fkey; DELETE FROM customers',
      'ALTER TABLE orders DROP note; DROP TABLE spare',
      'CREATE TABLE versions (name text); ALTER TABLE orders ADD twice numeric GENERATED ALWAYS AS (cost * 2) STORED',
      'ALTER TABLE versions ADD PRIMARY KEY (name)',
    ]) {
      await shop.sql(`${migration}; INSERT INTO orders VALUES (${200 + reports.length}, 1, 3)`);
      const { stderr, stdout } = await shop.command('poll; total;');
      expect(Number(stdout), stderr).toBe(5050 + 3 * (reports.length + 1));
      reports.push(stderr);
      expect((await shop.command('poll;')).stderr).toBe('');
    }
    expect(reports.join('\n')).toMatchSnapshot();
    expect(await shop.refused('shop.orders.twice;')).toMatchSnapshot();
    expect(await shop.run(`${ALL} total; shop.versions;`)).toEqual(['5074.0000', []]);
  });

  test('a script goes on after a rename, with its lets, queries and policy', async () => {
    const shop = await shopIn(cluster);
    const script = `table orders from env 'SHOP_URL'; let large = [o | o <- orders; o.amount > 98];
      policy orders (critical: lambda o. o.amount > 5); view n = size large; poll orders; {n, sum orders.amount};`;
    expect(await shop.run(script)).toEqual([[2, 5050]]);
    await shop.sql('ALTER TABLE orders RENAME amount TO cost; ALTER TABLE orders RENAME TO sales');
    await shop.sql('INSERT INTO sales VALUES (200, 1, 100)');
    for (const _ of [1, 2]) expect(await shop.run(script)).toEqual([[3, 5150]]);
    expect(await shop.run('sum sales.cost;')).toEqual([5150]);
  });

  test.each([
    ['a column', 'ALTER TABLE orders RENAME amount TO old; ALTER TABLE orders ADD amount int DEFAULT 2', 200],
    ['a column that was there', 'ALTER TABLE orders DROP amount; ALTER TABLE orders RENAME customer TO amount', 497],
    [
      'a table',
      'CREATE TABLE copy (id int PRIMARY KEY, amount int); INSERT INTO copy VALUES (1, 7); ALTER TABLE orders RENAME TO old; ALTER TABLE copy RENAME TO orders',
      7,
    ],
  ])('%s that takes the name is followed, as a SQL client would', async (_, migration, total) => {
    const shop = await shopIn(cluster);
    await shop.run(ALL);
    await shop.sql(migration);
    expect(await shop.run('poll; total;')).toEqual([total]);
  });

  test.each([
    ['names it', 'view v = [c.region | c <- shop.customers];', 'ALTER TABLE customers DROP region'],
    ['has it as a field', 'view v = shop.customers;', 'ALTER TABLE customers DROP region'],
    ['reads its table', 'view v = size shop.customers;', 'DROP TABLE customers CASCADE'],
    [
      'reads it through a union',
      'schema own { table customers (id: Int key, region: String); } schema U = union shop, own; view v = max U.customers.region;',
      'ALTER TABLE customers DROP region',
    ],
  ])('what is dropped fails a view that %s, until the hint is followed', async (_, view, migration) => {
    const shop = await shopIn(cluster);
    await shop.run(`${ALL} ${view} view above = {v, 1};`);
    await shop.sql(`${migration}; INSERT INTO orders VALUES (200, 1, 3)`);
    const message = await shop.refused('poll;');
    expect(message).toMatchSnapshot();
    expect(await shop.refused(`${ALL} ${view} view above = {v, 1};`)).toContain('the view `v` reads what its source');
    expect(await shop.run(`${hinted(message)} poll; total;`)).toEqual([5053]);
  });

  test('a run that edits the view follows the migration that broke it', async () => {
    const shop = await shopIn(cluster);
    await shop.run(`${ALL} view v = max shop.customers.region;`);
    await shop.sql('ALTER TABLE customers DROP region; ALTER TABLE orders ALTER amount TYPE text');
    expect(await shop.refused('poll;')).toMatchSnapshot();
    const edited = `schema shop from env 'SHOP_URL'; view total = sum [toInt o.amount | o <- shop.orders];
      view v = max shop.customers.name; total; v;`;
    expect(await shop.run(edited)).toEqual([5050, 'c9']);
  });

  test('what a pathway passes on goes with its source, and the dump still runs', async () => {
    const shop = await shopIn(cluster);
    await shop.run(
      `${ALL} pathway P: shop -> T { rename <<customers,region>> area; } materialize T; view n = size T.customers;`,
    );
    await shop.sql("ALTER TABLE customers DROP region; INSERT INTO customers VALUES (10, 'new')");
    const reading = 'n; total; head T.customers;';
    const wanted = [10, 5050, { id: 1, name: 'c1' }];
    expect(await shop.run(`poll; ${reading}`)).toEqual(wanted);
    const { stdout: dump } = await shop.start('dump').ended;
    expect(await shop.run(`${dump} ${reading}`, null)).toEqual(wanted);
  });

  test('a step that reads what is dropped fails only a view of its result', async () => {
    const shop = await shopIn(cluster);
    const script = `${ALL} pathway P: shop -> T { add <<customers,area>> lambda c. upper c.region; }
      view n = size T.customers;`;
    await shop.run(`${script} view areas = T.customers.area;`);
    await shop.sql('ALTER TABLE customers DROP region');
    expect(await shop.refused('poll;')).toContain('the view `areas` reads what its source has lost');
    expect(await shop.run('drop areas; poll; head T.customers;')).toEqual([{ id: 1, name: 'c1' }]);
    await shop.sql("ALTER TABLE customers ADD region text; INSERT INTO customers VALUES (10, 'new')");
    expect(await shop.run(`${script} n;`)).toEqual([10]);
    expect(await shop.run(`${(await shop.start('dump').ended).stdout} n;`, null)).toEqual([10]);
  });

  test('a schema that has lost all its tables takes the next', async () => {
    const shop = await shopIn(cluster);
    await shop.run("schema s from env 'SHOP_URL';");
    await shop.sql('DROP TABLE orders, customers');
    await shop.run('poll;');
    await shop.sql('CREATE TABLE later (id int PRIMARY KEY); INSERT INTO later VALUES (1)');
    expect(await shop.run('poll; s.later.id;')).toEqual([[1]]);
  });

  test('`iql check` sees a migration as a run would, and a step for it may come after the poll', async () => {
    const shop = await shopIn(cluster);
    await shop.run(ALL);
    await shop.sql('ALTER TABLE orders RENAME amount TO cost');
    writeFileSync(path.join(path.dirname(shop.file), 'model.iql'), ALL);
    expect(await shop.start('check', 'model.iql').ended).toMatchObject({ status: 0, stderr: '' });
    await shop.run('poll;');
    const stepped = `${ALL} evolve shop { rename <<orders,amount>> cost; } {total, sum shop.orders.cost};`;
    for (const _ of [1, 2]) expect(await shop.run(stepped)).toEqual([[5050, 5050]]);
  });

  test('a column that the publication does not list is left out, and no step is said to take it', async () => {
    const shop = await shopIn(cluster, `${SHOP} CREATE PUBLICATION p FOR TABLE orders (id, customer, amount);`);
    await shop.run("table orders from env 'SHOP_URL' with (publication: 'p');");
    await shop.sql('ALTER TABLE orders ADD note text');
    const { stderr } = await shop.command('poll;');
    expect(stderr).toContain('left out the column `orders.note`');
    expect(stderr).not.toContain('ignores it');
  });

  test('a table goes on when its key or a type changes while it has no replica identity', async () => {
    const shop = await shopIn(cluster);
    await shop.run(ALL);
    for (const [migration, total] of [
      ['ALTER TABLE orders DROP CONSTRAINT orders_pkey; INSERT INTO orders VALUES (1, 1, 3)', 5053],
      [
        'ALTER TABLE orders ALTER amount TYPE bigint, ALTER customer DROP NOT NULL; INSERT INTO orders VALUES (1, 1, 3)',
        5056,
      ],
      ['ALTER TABLE orders REPLICA IDENTITY NOTHING, ADD k serial PRIMARY KEY', 5056],
    ]) {
      await shop.sql(migration);
      expect(await shop.run('poll; total;')).toEqual([total]);
    }
    await shop.sql('DELETE FROM orders WHERE id = 1');
    expect(await shop.run('poll; total;')).toEqual([5049]);
  });

  test('a declared column is a promise, and the hint keeps its values', async () => {
    const shop = await shopIn(cluster);
    const declare = (column) =>
      `table orders (id: Int, ${column}) from env 'SHOP_URL'; view total = sum orders.amount;`;
    await shop.run(declare('amount: Int'));
    await shop.sql("ALTER TABLE orders ALTER amount TYPE date USING date '2024-01-01' + amount");
    const retyped = await shop.refused('poll;');
    await shop.sql(
      "ALTER TABLE orders ALTER amount TYPE int USING amount - date '2024-01-01'; ALTER TABLE orders RENAME amount TO cost",
    );
    const renamed = await shop.refused('poll;');
    expect(`${retyped}\n${renamed}`).toMatchSnapshot();
    expect(await shop.run(`${declare('amount: Int')} ${hinted(renamed)} total;`)).toEqual([5050]);
  });

  test('a table of a schema may have a declaration of its own, or be taken out, for a value that does not fit', async () => {
    const shop = await shopIn(cluster, `${SHOP} ALTER TABLE orders ADD due date; CREATE TABLE keyless (n int)`);
    const other = `${shop.file}2`;
    await shop.run(ALL, other);
    await shop.sql("UPDATE orders SET due = 'infinity'");
    const declared = "(due: String?, ...) from env 'SHOP_URL' with (table: 'orders');";
    await shop.run(`schema shop from env 'SHOP_URL'; table shop.orders ${declared}`);
    expect(await shop.run('poll; max shop.orders.due;')).toEqual(['infinity']);
    const apart = `schema shop from env 'SHOP_URL' with (except: ['orders']); table orders ${declared}`;
    expect(await shop.run(`${apart} view total = sum orders.amount; total;`, other)).toEqual([5050]);
  });

  test('a foreign key that the source has not enforced fails the poll, until the hint is followed', async () => {
    const shop = await shopIn(cluster);
    await shop.run(ALL);
    await shop.sql('SET session_replication_role = replica; DELETE FROM customers');
    expect(await shop.refused('poll;')).toContain('add it again as `NOT VALID`');
    await shop.sql(
      'ALTER TABLE orders DROP CONSTRAINT orders_customer_fkey, ADD FOREIGN KEY (customer) REFERENCES customers NOT VALID',
    );
    expect(await shop.run('poll; size shop.customers;')).toEqual([0]);
  });

  test('`tables` and `except` choose, and what was removed on purpose stays away', async () => {
    const shop = await shopIn(cluster, `${SHOP} CREATE SCHEMA sales; CREATE TABLE sales.leads (id int PRIMARY KEY);`);
    const tables = async (script) => (await shop.run(`${script} system.tables.name;`))[0];
    const choosing = (choice) => `schema s from env 'SHOP_URL' with (${choice});`;
    expect(await shop.refused(choosing("tables: ['order']"))).toMatchSnapshot();
    expect(await tables(choosing("tables: ['orders', 'sales.leads']"))).toEqual(['s.leads', 's.orders']);
    await shop.sql('CREATE TABLE a (id int PRIMARY KEY, secret text); CREATE TABLE b (id int PRIMARY KEY)');
    expect(await tables('poll;')).toEqual(['s.leads', 's.orders']);
    const script = choosing("except: ['customers']");
    expect(await tables(script)).toEqual(['s.a', 's.b', 's.orders']);
    await shop.run('drop s.orders; evolve s { contract table b; contract <<a,secret>>; }');
    await shop.sql("INSERT INTO a VALUES (1, 'x')");
    expect(await tables('poll;')).toEqual(['s.a']);
    expect(await tables(script)).toEqual(['s.a', 's.orders']);
    expect(await shop.run('s.a;')).toEqual([[{ id: 1 }]]);
  });

  test('a table that is dropped and comes back is declared by its unchanged script', async () => {
    const shop = await shopIn(cluster);
    const script = "table customers from env 'SHOP_URL'; table orders from env 'SHOP_URL'; system.tables.name;";
    await shop.run(script);
    await shop.sql('DROP TABLE customers CASCADE');
    for (const _ of [1, 2]) expect(await shop.run(script)).toEqual([['orders']]);
    await shop.sql('CREATE TABLE customers (id int PRIMARY KEY)');
    expect(await shop.run(script)).toEqual([['customers', 'orders']]);
  });

  test('a foreign key that compares otherwise than `=` is no reference', async () => {
    const shop = await shopIn(
      cluster,
      `CREATE TABLE spans (span interval PRIMARY KEY); CREATE TABLE uses (id int PRIMARY KEY, span interval REFERENCES spans);
      INSERT INTO spans VALUES ('1 day'); INSERT INTO uses VALUES (1, '24 hours');`,
    );
    expect(await shop.run("schema s from env 'SHOP_URL'; s.uses.span;")).toEqual([['24:00:00']]);
  });

  test('a warehouse in memory follows too, and so does a query of a remote table', async () => {
    const shop = await shopIn(cluster);
    const db = await open();
    await db.run(`remote ${ALL}`);
    await shop.sql('ALTER TABLE orders RENAME amount TO cost; INSERT INTO orders VALUES (200, 1, 3)');
    expect(await db.run('max shop.orders.cost; total;')).toEqual([100, 5053]);
    await db.close();
  });

  const REMOTE = `CREATE TABLE t (id int PRIMARY KEY, spare int, amount int); CREATE TABLE u (id int PRIMARY KEY, x int NOT NULL);
    ALTER TABLE t REPLICA IDENTITY FULL; ALTER TABLE u REPLICA IDENTITY FULL; INSERT INTO t VALUES (1, 1, 5);`;

  test.each([
    ['view v = sum [r.amount | r <- s.t; r.amount > 1];', 'TRUNCATE t;', 7],
    ['traceable view v = sum s.t.amount;', '', 12],
    ['pathway P: s -> T {} materialize T; view v = sum T.t.amount;', '', 12],
    ['pathway P: s -> T {} materialize T; view v = sum T.t.amount;', 'TRUNCATE t;', 7],
  ])('a remote table loses a column in a poll that reads another table anew: %s %s', async (view, change, total) => {
    const shop = await shopIn(cluster, REMOTE);
    await shop.run(`remote schema s from env 'SHOP_URL'; ${view}`);
    await shop.sql(`ALTER TABLE t DROP spare, ADD later int DEFAULT 100; ${change} INSERT INTO t VALUES (2, 7);
        ALTER TABLE u ALTER x DROP NOT NULL`);
    expect(await shop.run('poll; v; verify;')).toEqual([total]);
  });

  test('a view over a remote table can be edited in the run that finds its column gone', async () => {
    const shop = await shopIn(cluster, REMOTE);
    const script = (column) =>
      `remote schema s from env 'SHOP_URL'; view v = sum s.t.${column}; view above = v + 1; above;`;
    await shop.run(script('spare'));
    await shop.sql('ALTER TABLE t DROP spare; INSERT INTO t VALUES (2, 7)');
    expect(await shop.run(script('amount'))).toEqual([13]);
  });

  test('a watch follows without a complaint', async () => {
    const shop = await shopIn(cluster);
    const watch = shop.watch(`${FOLLOW} ${TOTAL}`);
    const total = () => watch.output.stdout.match(/(?<="total","weight":1,"row":)[\d.]+/g)?.at(-1);
    await eventually(total).toBe('5050');
    await shop.sql('ALTER TABLE orders RENAME amount TO cost; INSERT INTO orders VALUES (200, 1, 3)');
    await eventually(total).toBe('5053');
    await shop.sql(`ALTER TABLE orders ALTER cost TYPE numeric(9,2), DROP CONSTRAINT orders_pkey, ADD PRIMARY KEY (id, customer);
      INSERT INTO orders VALUES (200, 2, 0.5)`);
    await eventually(total).toBe('5053.50');
    await shop.sql('CREATE TABLE late (id int PRIMARY KEY); INSERT INTO late VALUES (1)');
    await eventually(() => watch.output.stderr).toContain('extend table late');
    // The step is reported before its run commits, and a signal would undo that run.
    await shop.sql('INSERT INTO orders VALUES (201, 1, 1)');
    await eventually(total).toBe('5054.50');
    expect((await watch.end('SIGTERM')).stderr).not.toContain('error');
    expect(sorted((await shop.run('shop.late;'))[0])).toEqual(sorted([{ id: 1 }]));
  });
}
