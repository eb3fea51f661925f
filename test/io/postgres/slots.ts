import { copyFileSync, renameSync, rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { open } from '../../../src/index.ts';
import { eventually, FOLLOW, SALES, shopIn, steady, table } from './shop.ts';

const ALL = ['customers', 'orders', 'publication', 'slot'];

export function slotTests(cluster) {
  test('tables join and leave the publication, and `drop` leaves nothing', async () => {
    const shop = await shopIn(cluster);
    const { stderr } = await shop.command(table('customers'));
    expect(await shop.made()).toEqual(['customers', 'publication', 'slot']);
    await shop.sql("INSERT INTO customers VALUES (10, 'new'); INSERT INTO orders VALUES (200, 10, 1)");
    await shop.run(table('orders'));
    expect(await shop.made()).toEqual(ALL);
    await shop.sql('DELETE FROM orders WHERE id < 50');
    await shop.agrees('orders', 'SELECT * FROM orders');
    await shop.run('drop orders;');
    expect(await shop.made()).toEqual(['customers', 'publication', 'slot']);
    await shop.agrees('customers', 'SELECT * FROM customers');
    expect(steady(stderr + (await shop.command('drop customers;')).stderr)).toMatchSnapshot();
    expect(await shop.made()).toEqual([]);
  });

  test('a run that fails or is dry takes back what it made, and keeps what was there', async () => {
    const shop = await shopIn(cluster);
    const failing = 'table local (id: Int key); insert into local [(id: 1), (id: 1)];';
    expect(await shop.refused(FOLLOW + failing)).toContain('the key');
    expect((await shop.start('run', '--dry-run', '-e', FOLLOW).ended).status).toBe(0);
    await shop.run(`${table('customers')} drop customers;`);
    expect(await shop.made()).toEqual([]);
    await shop.run(table('customers'));
    expect(await shop.refused(`${table('orders')} reload customers; ${failing}`)).toContain('the key');
    expect(await shop.made()).toEqual(['customers', 'publication', 'slot']);
    await shop.sql("UPDATE customers SET name = 'x'");
    await shop.agrees('customers', 'SELECT * FROM customers');
  });

  test('a follower that waits for a transaction names it, and is failing until it ends', async () => {
    const shop = await shopIn(cluster);
    const [db, writer] = [await open(shop.file), await shop.connect()];
    const problems = [];
    db.on('problem', ({ state, error }) => problems.push([state, error]));
    await db.run(FOLLOW);
    await writer.query('BEGIN; INSERT INTO orders VALUES (200, 1, 3)');
    await shop.sql('CREATE TABLE late (id int PRIMARY KEY)');
    db.follow();
    try {
      const cause = expect.stringContaining(`to end, such as that of the process ${writer.processID}`);
      await eventually(() => problems).toEqual([['failing', cause]]);
      await writer.query('COMMIT');
      await eventually(() => problems.at(-1)[0]).toBe('recovered');
      expect(db.view('sales').value()).toHaveLength(101);
    } finally {
      await writer.end();
      await db.close();
    }
  });

  test('the slot moves on while only other tables change', async () => {
    const shop = await shopIn(cluster);
    await shop.run(table('customers'));
    await shop.sql('UPDATE orders SET amount = 0');
    const [{ lsn }] = await shop.sql('SELECT pg_current_wal_flush_lsn() AS lsn');
    await shop.run('poll;');
    expect(await shop.sql(`SELECT confirmed_flush_lsn >= '${lsn}' AS moved FROM pg_replication_slots`)).toEqual([
      { moved: true },
    ]);
  });

  test('a slot that is missing or ahead is replaced, and so is a publication that is gone', async () => {
    const shop = await shopIn(cluster);
    await shop.run(FOLLOW);
    const notes = [];
    for (const loss of [
      'SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots',
      'SELECT pg_replication_slot_advance(slot_name, pg_current_wal_flush_lsn()) FROM pg_replication_slots',
      "DO $$ BEGIN EXECUTE 'DROP PUBLICATION ' || (SELECT pubname FROM pg_publication); END $$",
    ]) {
      notes.push(await shop.after(['UPDATE orders SET amount = amount + 1 WHERE id < 4', loss], 'sales', SALES));
      expect(await shop.made()).toEqual(ALL);
    }
    expect(await shop.after('DELETE FROM orders WHERE id > 5', 'sales', SALES)).toBe('');
    expect(notes.join('\n')).toMatchSnapshot();
  });

  test('a warehouse that is restored from a backup reads anew, and leaves no slot behind', async () => {
    const shop = await shopIn(cluster);
    await shop.run(FOLLOW);
    copyFileSync(shop.file, `${shop.file}.backup`);
    for (const id of [1, 2, 3]) {
      expect(await shop.after(`DELETE FROM orders WHERE id = ${id}`, 'sales', SALES)).toBe('');
      copyFileSync(`${shop.file}.backup`, shop.file);
      expect(await shop.after([], 'sales', SALES)).toMatch(new RegExp(`anew, and ${id} rows? differed`));
      expect(await shop.made()).toEqual(ALL);
    }
  });

  test("a copy of the warehouse leaves the original's slot alone", async () => {
    const shop = await shopIn(cluster);
    await shop.run(table('customers'));
    const [copy, other] = [`${shop.file}.copy`, `${shop.file}.other`];
    for (const file of [copy, other]) copyFileSync(shop.file, file);
    await shop.sql("UPDATE customers SET name = 'x'");
    expect(await shop.refused('poll;', copy)).toMatchSnapshot();
    await shop.run('reload customers;', copy);
    for (const file of [copy, other]) await shop.run('drop customers;', file);
    expect(await shop.made()).toEqual(['customers', 'publication', 'slot']);
    await shop.agrees('customers', 'SELECT * FROM customers');
  });

  test('a warehouse that is moved, or deleted and made again, leaves no slot behind', async () => {
    const shop = await shopIn(cluster);
    const first = `${shop.file}.first`;
    await shop.run(FOLLOW, first);
    rmSync(first);
    await shop.run(FOLLOW, first);
    expect(await shop.made()).toEqual(ALL);
    renameSync(first, shop.file);
    for (const id of [1, 2]) {
      await shop.sql(`DELETE FROM orders WHERE id = ${id}`);
      await shop.agrees();
    }
    expect(await shop.made()).toEqual(ALL);
  });
}
