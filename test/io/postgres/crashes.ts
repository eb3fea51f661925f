import { expect, test } from 'vitest';
import { eventually, FOLLOW, SALES, shopIn, startWriters } from './shop.ts';

/** Writes a new order, and waits until the watcher has printed it. */
async function reaches(shop, watcher, id) {
  await shop.sql(`INSERT INTO orders VALUES (${id}, 1, 1)`);
  await eventually(() => watcher.output.stdout.includes(`"id":${id},`) || watcher.output.stderr).toBe(true);
}

const isStreaming = async (shop) =>
  (await shop.sql('SELECT FROM pg_replication_slots WHERE active AND NOT temporary')).length === 1;

export function crashTests(cluster) {
  test('a first load that is killed leaves no slot, and the next tidies up', async () => {
    const shop = await shopIn(cluster);
    // Making a slot waits for this transaction.
    const writer = await shop.connect();
    await writer.query('BEGIN; INSERT INTO orders VALUES (200, 1, 1)');
    const load = shop.start('run', '-e', FOLLOW);
    await eventually(shop.made).toContain('slot');
    await load.end('SIGKILL');
    await writer.query('COMMIT');
    await writer.end();
    await eventually(shop.made).not.toContain('slot');
    await shop.agrees('sales', SALES, FOLLOW);
    await shop.run('drop sales; drop shop;');
    expect(await shop.made()).toEqual([]);
  });

  test('killing iql mid-stream loses nothing', async () => {
    const shop = await shopIn(cluster);
    await shop.run(FOLLOW);
    const writers = await startWriters(shop);
    for (const id of [-1, -2]) {
      const watcher = shop.watch(FOLLOW);
      await eventually(() => isStreaming(shop)).toBe(true);
      await writers.more(50);
      await reaches(shop, watcher, id);
      await watcher.end('SIGKILL');
      await eventually(() => isStreaming(shop)).toBe(false);
    }
    await writers.stop();
    await shop.agrees();
  });

  test('a watcher outlasts restarts of the server, other processes and schema changes', async () => {
    const shop = await shopIn(cluster);
    const watcher = shop.watch(FOLLOW);
    // The slot is in use before the first run has committed, and a failure of that run ends the watcher.
    await reaches(shop, watcher, 0);
    await eventually(() => isStreaming(shop)).toBe(true);
    for (const [i, mode] of ['fast', 'immediate'].entries()) {
      await shop.sql('UPDATE orders SET amount = amount + 1');
      await cluster.restart(mode);
      await reaches(shop, watcher, -1 - i);
    }
    await shop.sql('DELETE FROM orders WHERE id > 50');
    await shop.agrees();
    await reaches(shop, watcher, -3);
    await shop.sql('ALTER TABLE orders ALTER amount TYPE int USING 777');
    await eventually(() => watcher.output.stdout).toContain('"amount":777');
    expect((await watcher.end('SIGTERM')).status).toBe(0);
    await shop.agrees('sales', SALES, '');
  });
}
