import { readFileSync } from 'node:fs';
import path from 'node:path';
import { expect, test, vi } from 'vitest';
import { rowType } from '../../../src/core/typed/schema.ts';
import { showType } from '../../../src/core/typed/type.ts';
import { describePostgresSchema } from '../../../src/io/logs/postgres/index.ts';
import { PASSWORD } from '../../support/cluster.mjs';
import { projectRoot } from '../../support/folder.ts';
import { FOLLOW, SALES, SHOP, shopIn, sorted } from './shop.ts';

/** A type, a value of it in SQL, and that value in iql's JSON. */
const VALUES = [
  ['int2', '-32768', '-32768'],
  ['int8', '9223372036854775807', '9223372036854775807'],
  ['numeric(30,2)', '1234567890123456789012345678.90', '1234567890123456789012345678.90'],
  ['numeric(5)', '12345', '12345'],
  ['numeric', '0.1000000000000000000000000001', '0.1000000000000000000000000001'],
  ['float8', '0.30000000000000004', '0.30000000000000004'],
  ['float4', '1.5e30', '1.5e+30'],
  ['bool', 'false', 'false'],
  ['date', "'0001-02-03'", '"0001-02-03"'],
  ['timestamp', "'9999-12-31 23:59:59.999999'", '"9999-12-31T23:59:59.999999"'],
  ['timestamptz', "'2024-01-01 00:00:00.000001+02'", '"2023-12-31T22:00:00.000001"'],
  ['text', "'é😀''\\'", '"é😀\'\\\\"'],
  ['char(3)', "'a'", '"a"'],
  ['char(3)[]', "ARRAY[' a', '', NULL]", '[" a","",null]'],
  ['uuid', "'A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11'", '"a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"'],
  ['jsonb', "'[12345678901234567890.10]'", '"[12345678901234567890.10]"'],
  ['bytea', "'ab'", '"\\\\x6162"'],
  ['interval', "'1 day 2 hours'", '"1 day 02:00:00"'],
  ['mood', "'glad'", '"glad"'],
  ['price', '1.5', '1.50'],
  ['numeric[]', "'{12345678901234567890.1,NULL}'", '[12345678901234567890.1,null]'],
  ['text[]', `ARRAY['a,b', 'NULL', NULL, '', '"\\{']`, '["a,b","NULL",null,"","\\"\\\\{"]'],
  ['timestamptz[]', "'{2024-01-01 00:00+00}'", '["2024-01-01T00:00:00"]'],
  ['int4[]', "'{}'", '[]'],
];

export function catalogTests(cluster) {
  test('a run in memory reads snapshots and makes nothing', async () => {
    const shop = await shopIn(
      cluster,
      `${SHOP} CREATE TABLE notes (text text); INSERT INTO notes VALUES ('a'), ('a');`,
    );
    const [sales, notes] = await shop.run(`${FOLLOW} poll; sales; count shop.notes;`, null);
    expect(sorted(sales)).toEqual(sorted(await shop.sql(SALES)));
    expect(notes).toBe(2);
    expect(await shop.made()).toEqual([]);
  });

  test('columns, keys and references come from the catalog', async () => {
    const shop = await shopIn(
      cluster,
      `${SHOP} CREATE TABLE "Odd ""one""" (b text, a int, boss int, PRIMARY KEY (a, b));
      CREATE TABLE lines (x int, y text, n numeric(9,3), FOREIGN KEY (x, y) REFERENCES "Odd ""one""") PARTITION BY LIST (x);
      CREATE TABLE lines1 PARTITION OF lines DEFAULT;
      ALTER TABLE lines REPLICA IDENTITY FULL; ALTER TABLE lines1 REPLICA IDENTITY FULL;
      CREATE SCHEMA apart; CREATE TABLE apart.hidden (id int PRIMARY KEY, up int REFERENCES apart.hidden);`,
    );
    const described = async (options) =>
      (await describePostgresSchema({ path: 'SHOP_URL', env: true, folder: '', options })).map(
        ({ name, source, columns, key, references }) =>
          `${name} from ${source.options.table}: ${showType(rowType({ columns }))}, key [${key}], ${JSON.stringify(references)}`,
      );
    expect([...(await described({})), ...(await described({ table: 'apart.hidden' }))]).toMatchSnapshot();
    await shop.agrees('shop.lines', 'SELECT * FROM lines', "schema shop from env 'SHOP_URL'; poll;");
    expect((await shop.start('dump').ended).stdout).toBe("schema shop from env 'SHOP_URL';\n");
  });

  test("the manual's declarations work", async () => {
    const shop = await shopIn(
      cluster,
      `CREATE SCHEMA sales; CREATE TABLE sales.orders (id int PRIMARY KEY);
      CREATE TABLE prices (id int PRIMARY KEY, price numeric, note text)`,
    );
    await shop.run(readFileSync(path.join(projectRoot, 'docs/postgresql.md'), 'utf8').split('```')[1]);
    await shop.sql("INSERT INTO sales.orders VALUES (1); INSERT INTO prices VALUES (2, 1.5, 'a')");
    expect((await shop.command('poll; orders; prices; count shop.prices;')).stdout).toBe(
      '[{"id":1}]\n[{"id":2,"price":1.50}]\n1\n',
    );
  });

  test('every type arrives exact, from the snapshot and from the log', async () => {
    const insert = (id) => `INSERT INTO t VALUES (${id}, ${VALUES.map(([, value]) => value)});`;
    const shop = await shopIn(
      cluster,
      `CREATE TYPE mood AS ENUM ('glad'); CREATE DOMAIN price AS numeric(6,2);
      CREATE TABLE t (id int PRIMARY KEY, ${VALUES.map(([type], i) => `c${i} ${type}`)}); ${insert(1)}`,
    );
    await shop.run("table t from env 'SHOP_URL';");
    await shop.sql(`${insert(2)} INSERT INTO t VALUES (3);`);
    const row = (id) => `{"id":${id},${VALUES.map(([, , json], i) => `"c${i}":${id < 3 ? json : null}`)}}`;
    expect((await shop.command('poll; t;')).stdout).toBe(`[${[1, 2, 3].map(row)}]\n`);
  });

  test('money may be declared as a number', async () => {
    const shop = await shopIn(
      cluster,
      `CREATE TABLE t (id int PRIMARY KEY, m money, ms money[]); ALTER TABLE t REPLICA IDENTITY FULL;
      INSERT INTO t VALUES (1, 1234567.5, '{-1000,0.07}'), (2, NULL, NULL)`,
    );
    await shop.run(`remote table t (id: Int key, m: Decimal(2)?, ms: [Decimal?]?) from env 'SHOP_URL';
      view v = [{r.m, r.ms} | r <- t; r.m != 3];`);
    await shop.sql("INSERT INTO t VALUES (3, -0.05, '{}'), (4, 3, '{}')");
    expect(await shop.run('poll; v; count [r | r <- t; r.m < 1];')).toEqual([
      [
        [null, null],
        ['-0.05', []],
        ['1234567.50', ['-1000', '0.07']],
      ],
      1,
    ]);
  });

  test('a parent by inheritance says once that it lacks the rows of its children', async () => {
    const shop = await shopIn(cluster, 'CREATE TABLE t (id int PRIMARY KEY)');
    const script = "table t from env 'SHOP_URL' with (table: 't');";
    const note = 't has only the rows of `ONLY public.t`: its children by inheritance, such as child, are';
    expect(await shop.told(script)).not.toContain('inheritance');
    await shop.sql('CREATE TABLE child () INHERITS (t)');
    expect(await shop.told()).toContain(note);
    expect(await shop.told()).toBe('');
    expect(await shop.told(script, `${shop.file}2`)).toContain(note);
  });

  test('a view is refused as one', async () => {
    const shop = await shopIn(cluster, 'CREATE VIEW v AS SELECT 1; CREATE MATERIALIZED VIEW m AS SELECT 1');
    expect(await shop.refused("table v from env 'SHOP_URL' with (table: 'v');", null)).toContain(
      "public.v of env 'SHOP_URL' is a view",
    );
    expect(await shop.refused("schema s from env 'SHOP_URL' with (tables: ['m']);", null)).toContain(
      'is a materialized view',
    );
  });

  test('NaN and the infinities are null in a Float, also for the conditions that the server tests', async () => {
    const shop = await shopIn(
      cluster,
      `CREATE TABLE t (id int PRIMARY KEY, x float8, xs float4[]); ALTER TABLE t REPLICA IDENTITY FULL;
      INSERT INTO t VALUES (1, 'NaN', '{1,NaN}'), (2, 'Infinity', '{-Infinity}'), (3, 1.5, NULL);`,
    );
    await shop.run(`remote table t from env 'SHOP_URL';
      view unknown = [r.id | r <- t; r.x = null]; view small = [r.id | r <- t; not (r.x > 1e0)];`);
    await shop.sql("INSERT INTO t VALUES (4, '-Infinity', NULL)");
    expect((await shop.command('poll; unknown; small; [r.xs | r <- t; r.id < 3; order by r.id];')).stdout).toBe(
      '[1,2,4]\n[1,2,4]\n[[1,null],[null]]\n',
    );
  });

  test('a value that its type cannot hold fails, with its row and column', async () => {
    const shop = await shopIn(
      cluster,
      `CREATE TABLE t (id int PRIMARY KEY, x numeric, day date, grid int[]); INSERT INTO t VALUES (7, 'NaN');
      CREATE TABLE g (id int PRIMARY KEY, twice int GENERATED ALWAYS AS (id * 2) STORED);`,
    );
    const declare = "table t from env 'SHOP_URL' with (table: 't');";
    const messages = [
      await shop.refused(declare),
      await shop.refused("table g (id: Int, twice: Int?) from env 'SHOP_URL' with (table: 'g');"),
    ];
    expect(await shop.made()).toEqual([]);
    await shop.sql('DELETE FROM t');
    await shop.run(declare);
    for (const values of ["(8, 1, 'infinity')", "(9, 1, NULL, '{{1},{2}}')"]) {
      await shop.sql(`INSERT INTO t VALUES ${values}`);
      messages.push(await shop.refused('poll;'));
      await shop.sql('DELETE FROM t');
      await shop.run('poll;');
    }
    expect(messages.join('\n')).toMatchSnapshot();
  });

  test('what is not there is named, and the URL is not', async () => {
    const shop = await shopIn(cluster);
    const messages = [
      await shop.refused("table t from env 'SHOP_URL' with (table: 'public.nothing');"),
      await shop.refused("table orders (id: Int key, total: Int) from env 'SHOP_URL' with (table: 'orders');"),
      await shop.refused("table orders (id: Int key, amount: Date) from env 'SHOP_URL' with (table: 'orders');"),
    ];
    for (const url of [
      cluster.url('nowhere'),
      cluster.url().replace(PASSWORD, `${PASSWORD}x`),
      cluster.url().replace(/:\d+\//, ':port/'),
    ]) {
      vi.stubEnv('SHOP_URL', url);
      messages.push(await shop.refused("schema shop from env 'SHOP_URL';"));
    }
    expect(messages.join('\n')).toMatchSnapshot();
  });
}
