import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { expect, onTestFinished, vi } from 'vitest';
import { open } from '../../../src/index.ts';
import { inlineScript } from '../../../src/warehouse/script-files.ts';
import { storedWarehouse } from '../../../src/warehouse/storage/file-storage.ts';
import { PASSWORD } from '../../support/cluster.mjs';
import { builtCommand } from '../../support/command.ts';
import { folderWith } from '../../support/folder.ts';
import { refusal } from '../../support/library.ts';

export const SHOP = `
  CREATE TABLE customers (id int PRIMARY KEY, name text NOT NULL, region text);
  CREATE TABLE orders (id int PRIMARY KEY, customer int NOT NULL REFERENCES customers, amount int NOT NULL);
  INSERT INTO customers SELECT i, 'c' || i, (ARRAY['north', 'South', NULL])[i % 3 + 1] FROM generate_series(1, 9) i;
  INSERT INTO orders SELECT i, i % 9 + 1, i FROM generate_series(1, 100) i;`;

export const FOLLOW = `schema shop from env 'SHOP_URL';
  view sales = [(name: c.name, id: o.id, amount: o.amount) | o <- shop.orders; c <- shop.customers; o.customer = c.id];`;
export const SALES = 'SELECT name, o.id, amount FROM orders o JOIN customers c ON customer = c.id';

export const table = (name) => `table ${name} from env 'SHOP_URL' with (table: 'public.${name}');`;

/** The SQL with which a message ends. */
export const printedSql = (message: string) => /can run: (.*)/.exec(message)[1];

export const eventually = (read) => expect.poll(read, { interval: 20, timeout: 30_000 });
export const sorted = (rows) => rows.map((row) => JSON.stringify(row)).sort();

/** Without what differs from one cluster to the next. */
export const steady = (text: string) =>
  text.replace(/iql_[0-9a-f_]{16,}/g, 'iql_…').replace(/\b[0-9A-F]+\/[0-9A-F]{6,}/g, 'LSN');

const EMPTYING = `DO $$ DECLARE name text; BEGIN
  FOR name IN SELECT pubname FROM pg_publication LOOP EXECUTE format('DROP PUBLICATION %I', name); END LOOP; END $$;
  DROP SCHEMA IF EXISTS public, apart, sales CASCADE; CREATE SCHEMA public; GRANT USAGE ON SCHEMA public TO PUBLIC`;

/** An emptied database at SHOP_URL, and a stored warehouse. No message and no stored file may show the password. */
export async function shopIn(cluster, setup = SHOP) {
  const { sql, connect } = cluster;
  await sql(EMPTYING);
  await sql(setup);
  const folder = folderWith();
  const file = path.join(folder, 'w.iqldb');
  const logIn = (user, database = 'postgres') => vi.stubEnv('SHOP_URL', cluster.url(database, user));
  logIn('postgres');
  const children = [];
  onTestFinished(async () => {
    for (const child of children) await child.end('SIGKILL');
    vi.unstubAllEnvs();
    await eventually(() => sql('SELECT FROM pg_replication_slots WHERE active')).toEqual([]);
    await sql('SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots');
    for (const { output } of children) expect(output.stdout + output.stderr).not.toContain(PASSWORD);
    for (const stored of readdirSync(folder, { recursive: true, withFileTypes: true }).filter((it) => it.isFile()))
      expect(readFileSync(path.join(stored.parentPath, stored.name)).includes(PASSWORD)).toBe(false);
  });

  /** With a null place it runs in memory. */
  async function run(script, place = file) {
    const db = await open(place ?? undefined);
    try {
      return await db.run(script);
    } finally {
      await db.close();
    }
  }

  /** Gives what the run reports, a line each. */
  async function told(script = 'poll;', place = file) {
    const lines = [];
    const warehouse = storedWarehouse(place);
    await warehouse
      .run([inlineScript('test', script)], { print() {}, report: (line) => lines.push(line) })
      .finally(() => warehouse.close());
    return steady(lines.join('\n'));
  }

  function start(...args) {
    const child = spawn(process.execPath, [builtCommand, ...args, '--db', file], { cwd: folder });
    const output = { stdout: '', stderr: '' };
    for (const stream of ['stdout', 'stderr'])
      child[stream].on('data', (text) => {
        output[stream] += text;
      });
    const ended = once(child, 'close').then(([status]) => ({ status, ...output }));
    const end = (signal) => {
      child.kill(signal);
      return ended;
    };
    const started = { output, ended, end };
    children.push(started);
    return started;
  }

  return {
    file,
    sql,
    run,
    told,
    start,
    logIn,
    connect,
    command: (script) => start('run', '--format', 'json', '-e', script).ended,
    watch(script) {
      writeFileSync(path.join(folder, 'watched.iql'), script);
      return start('watch', 'watched.iql', '--format', 'json');
    },
    async refused(script, place = file) {
      const message = await refusal(() => run(script, place));
      expect(message).not.toContain(PASSWORD);
      return steady(message);
    },
    /** After `before`, the expression must have PostgreSQL's own answer. */
    async agrees(expression = 'sales', query = SALES, before = 'poll;') {
      const rows = (await run(`${before} ${expression};`)).at(-1);
      expect(sorted(rows)).toEqual(sorted(await sql(query)));
    },
    /** Runs each of the transactions, and polls. Gives what that reported, once the expression has the server's answer. */
    async after(transactions, expression = 't', query = `SELECT * FROM ${expression}`) {
      for (const text of [transactions].flat()) await sql(text);
      const notes = await told();
      await this.agrees(expression, query, '');
      return notes;
    },
    async made() {
      const rows = await sql(`SELECT 'slot' AS made FROM pg_replication_slots UNION ALL
        SELECT 'publication' FROM pg_publication UNION ALL SELECT tablename FROM pg_publication_tables`);
      return rows.map(({ made }) => made).sort();
    },
  };
}

/** Four connections that keep committing, often next to each other in the log. */
export async function startWriters(shop, first = 1000) {
  let isOver = false;
  let commits = 0;
  const clients = await Promise.all([0, 1, 2, 3].map(() => shop.connect()));
  const writing = clients.map(async (client, writer) => {
    for (let id = first + writer; !isOver; id += 4) {
      await client.query(`INSERT INTO orders VALUES (${id}, ${(id % 9) + 1}, 1);
        UPDATE orders SET amount = amount + 1 WHERE id = ${writer + 1};
        DELETE FROM orders WHERE id = ${id - 8} AND id % 3 = 0`);
      commits++;
      await delay(2);
    }
    await client.end();
  });
  const stop = async () => {
    isOver = true;
    await Promise.all(writing);
  };
  onTestFinished(stop);
  return {
    stop,
    async more(count) {
      const goal = commits + count;
      await eventually(() => commits).toBeGreaterThan(goal);
    },
  };
}
