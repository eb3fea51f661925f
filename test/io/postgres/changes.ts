import { expect, test } from 'vitest';
import { FOLLOW, SHOP, shopIn, startWriters } from './shop.ts';

const LARGE = "(SELECT string_agg(md5(i::text), '') FROM generate_series(1, 500) i)";

export function changeTests(cluster) {
  test('nothing is lost or repeated between a snapshot and the log, or between adjacent commits', async () => {
    // Without a key, a repeated insert would show.
    const shop = await shopIn(
      cluster,
      `${SHOP} ALTER TABLE orders DROP CONSTRAINT orders_pkey, REPLICA IDENTITY FULL; CREATE INDEX ON orders (id)`,
    );
    const writers = await startWriters(shop);
    await writers.more(20);
    await shop.run(`${FOLLOW} poll;`);
    for (let round = 0; round < 6; round++) {
      await writers.more(20);
      await shop.run(
        round % 3 === 1 ? `table again${round} from env 'SHOP_URL' with (table: 'orders'); poll;` : 'poll;',
      );
    }
    await writers.stop();
    await shop.agrees();
    for (const table of ['again1', 'again4']) await shop.agrees(table, 'SELECT * FROM orders', '');
  });

  test('a poll takes a commit that has returned, but is not flushed yet', async () => {
    const shop = await shopIn(cluster);
    await shop.run(FOLLOW);
    for (const amount of [501, 502, 503]) {
      await shop.sql(
        `BEGIN; SET LOCAL synchronous_commit = off; UPDATE orders SET amount = ${amount} WHERE id = 1; COMMIT`,
      );
      expect(await shop.run('poll; max shop.orders.amount')).toEqual([amount]);
    }
  });

  test('a commit that starts where the last one read has ended is not skipped', async () => {
    const shop = await shopIn(cluster);
    await shop.run(FOLLOW);
    const writers = [await shop.connect(), await shop.connect()];
    for (const [i, writer] of writers.entries()) await writer.query(`BEGIN; DELETE FROM orders WHERE id = ${i + 1}`);
    for (const writer of writers) {
      await writer.query('COMMIT');
      await shop.agrees();
    }
    for (const writer of writers) await writer.end();
  });

  test('transactions come whole and in the order of their commits', async () => {
    const shop = await shopIn(cluster);
    await shop.run(FOLLOW);
    const slow = await shop.connect();
    await slow.query("BEGIN; INSERT INTO customers VALUES (20, 'new'); INSERT INTO orders VALUES (200, 20, 5)");
    await shop.sql('UPDATE orders SET id = id + 1000 WHERE id < 5; DELETE FROM orders WHERE id = 50');
    await shop.agrees();
    await slow.query('SAVEPOINT s; DELETE FROM orders; ROLLBACK TO s; COMMIT');
    await slow.end();
    await shop.agrees();
  });

  test('a run that fails leaves its changes to the next', async () => {
    const shop = await shopIn(cluster);
    await shop.run(`${FOLLOW} table local (id: Int key);`);
    await shop.sql('DELETE FROM orders WHERE id > 10');
    expect(await shop.refused('poll; insert into local [(id: 1), (id: 1)];')).toContain('the key');
    await shop.agrees();
  });

  test('a transaction larger than the buffer arrives', async () => {
    const shop = await shopIn(cluster, 'CREATE TABLE t (id int PRIMARY KEY, text text)');
    await shop.run("table t from env 'SHOP_URL';");
    await shop.sql("INSERT INTO t SELECT i, repeat('x', 1500) FROM generate_series(1, 6000) i");
    expect(await shop.run('poll; count t; reload t; count t;')).toEqual([6000, 6000]);
  });

  test.each([
    ['a key', 'PRIMARY KEY', 'DEFAULT'],
    ['a key and whole old rows', 'PRIMARY KEY', 'FULL'],
    ['no key', '', 'FULL'],
  ])('a large value that has not changed is kept, with %s', async (_, key, identity) => {
    const shop = await shopIn(
      cluster,
      `CREATE TABLE t (id int ${key}, n int, body text); ALTER TABLE t REPLICA IDENTITY ${identity};
      INSERT INTO t VALUES (1, 0, ${LARGE}), (2, 0, ${LARGE})`,
    );
    await shop.run("table t from env 'SHOP_URL';");
    await shop.sql(
      `UPDATE t SET n = 1; UPDATE t SET id = 3 WHERE id = 2; INSERT INTO t VALUES (4, 0, ${LARGE}); UPDATE t SET n = 2`,
    );
    await shop.agrees('t', 'SELECT * FROM t');
  });

  test('a table with no key keeps its duplicates', async () => {
    const shop = await shopIn(
      cluster,
      'CREATE TABLE t (a int, b text); ALTER TABLE t REPLICA IDENTITY FULL; INSERT INTO t VALUES (1), (1), (1)',
    );
    await shop.run("table t from env 'SHOP_URL';");
    await shop.sql(
      "DELETE FROM t WHERE ctid = '(0,1)'; UPDATE t SET b = 'x' WHERE ctid = '(0,2)'; INSERT INTO t VALUES (1, 'x')",
    );
    await shop.agrees('t', 'SELECT * FROM t');
  });

  test('a deferrable key, which may be broken for a while, is not taken as one', async () => {
    const shop = await shopIn(
      cluster,
      'CREATE TABLE t (id int PRIMARY KEY DEFERRABLE); ALTER TABLE t REPLICA IDENTITY FULL; INSERT INTO t VALUES (1), (2)',
    );
    await shop.run("table t from env 'SHOP_URL';");
    await shop.sql('UPDATE t SET id = id + 1');
    await shop.agrees('t', 'SELECT * FROM t');
  });

  test('TRUNCATE empties a table', async () => {
    const shop = await shopIn(cluster);
    await shop.run(FOLLOW);
    await shop.sql('INSERT INTO orders VALUES (500, 1, 1); TRUNCATE orders; INSERT INTO orders VALUES (1, 2, 3)');
    await shop.agrees();
    await shop.sql(
      "TRUNCATE customers CASCADE; INSERT INTO customers VALUES (1, 'a'); INSERT INTO orders VALUES (2, 1, 3)",
    );
    await shop.agrees();
  });
}
