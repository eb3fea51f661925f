// PostgreSQL is the source and the destination of `iql watch`, while accidents happen to both.

import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { open } from '../../../src/index.ts';
import { PUBLISHING_LIMITS } from '../../../src/warehouse/publishing/outlet.ts';
import { forEachSeed, randomFrom, timeFor } from '../../property/seeds.ts';
import { withPostgres } from '../../support/postgres.ts';
import { eventually, shopIn, sorted } from '../postgres/shop.ts';

const BANK = `CREATE TABLE accounts (id int PRIMARY KEY, branch int NOT NULL, balance int NOT NULL, note text);
  INSERT INTO accounts SELECT i, i % 5, 10, NULL FROM generate_series(1, 1200) i;
  CREATE TABLE probe (id int PRIMARY KEY, n int NOT NULL); INSERT INTO probe VALUES (1, 0);`;
const NOTES = [null, '', "'); DROP TABLE accounts; --", '\\N\t\\.\n', '😀"'];

/** For each view, some definitions, and the query that gives the same rows at the source. */
const VIEWS = {
  balances: [
    [
      '[(id: a.id, branch: a.branch, balance: a.balance) | a <- bank.accounts]',
      'SELECT id, branch, balance FROM accounts',
    ],
    ['bank.accounts', 'SELECT * FROM accounts'],
    [
      '[(branch: a.branch, balance: a.balance, note: a.note) | a <- bank.accounts]',
      'SELECT branch, balance, note FROM accounts',
    ],
    [
      '[(id: toString a.id, branch: a.branch, balance: a.balance) | a <- bank.accounts]',
      'SELECT id::text, branch, balance FROM accounts',
    ],
  ],
  totals: [
    [
      '[(branch, total: sum a.balance) | a <- bank.accounts; group by a.branch]',
      'SELECT branch, sum(balance) AS total FROM accounts GROUP BY 1',
    ],
    [
      '[(branch, note, total: sum a.balance) | a <- bank.accounts; group by a.branch, a.note]',
      'SELECT branch, note, sum(balance) AS total FROM accounts GROUP BY 1, 2',
    ],
  ],
  notes: [['[(note: a.note) | a <- bank.accounts]', 'SELECT note FROM accounts']],
  latest: [['bank.probe', 'SELECT * FROM probe']],
};

/** Every transaction keeps the sum of the balances. The two tables must also agree on each branch. */
const WHOLENESS = `SELECT (SELECT sum(balance)::int FROM balances) AS total, (SELECT count(*)::int FROM (
  SELECT FROM (SELECT branch, balance FROM balances UNION ALL SELECT branch, -total FROM totals) both_tables
  GROUP BY branch HAVING sum(balance) <> 0) unequal) AS disagreements`;

function transaction(random) {
  const [a, b] = [random.between(1, 20), random.between(21, 1200)];
  const [amount, extra] = [random.between(1, 9), random.between(2000, 2020)];
  return random.weighted([
    [
      20,
      [
        `UPDATE accounts SET balance = balance + CASE id WHEN ${a} THEN 1 ELSE -1 END * ${amount} WHERE id IN (${a}, ${b})`,
      ],
    ],
    [10, [`UPDATE accounts SET branch = ${amount}, note = $1 WHERE id = ${a}`, [random.pick(NOTES)]]],
    [5, [`INSERT INTO accounts VALUES (${extra}, ${amount}, 0, NULL) ON CONFLICT DO NOTHING`]],
    [5, [`DELETE FROM accounts WHERE id = ${extra}`]],
    [1, ['UPDATE accounts SET branch = (branch + 1) % 7']],
  ]);
}

/** Repeats `step` on a connection that it opens anew whenever the server has gone. Gives a function that stops it. */
function repeating(cluster, step) {
  let isOver = false;
  const running = (async () => {
    let client = null;
    for (; !isOver; await delay(10)) {
      try {
        client ??= await cluster.connect();
        await step(client);
      } catch (error) {
        if (error.severity === 'ERROR') return client.end().then(() => error);
        await client?.end();
        client = null;
      }
    }
    await client?.end();
  })();
  const stop = () => {
    isOver = true;
    return running;
  };
  onTestFinished(stop);
  return stop;
}

withPostgres('publishing to the database that is followed', (cluster) => {
  const PUBLISH = "schema bank from env 'SHOP_URL'; view latest = bank.probe; publish latest to env 'SHOP_URL';";

  async function opened(file?) {
    const [db, notices] = [await open(file), []];
    db.on('notice', (it) => notices.push(it));
    db.on('problem', () => {});
    onTestFinished(() => db.close());
    return { db, told: () => notices.join('\n') };
  }

  test('commits that change no row are not written for ever, but the last one is', async () => {
    const { checkMs } = PUBLISHING_LIMITS;
    PUBLISHING_LIMITS.checkMs = 10;
    onTestFinished(() => void Object.assign(PUBLISHING_LIMITS, { checkMs }));
    const shop = await shopIn(cluster, BANK);
    await shop.run(`${PUBLISH} table own (n: Int);`);
    const { db } = await opened(shop.file);
    const mark = async () => (await shop.sql('SELECT mark FROM iql_publications'))[0].mark;
    const marks = new Set();
    for (let n = 0; n < 8; n++) {
      db.table('own').insert({ n });
      await delay(40);
      marks.add(await mark());
    }
    expect(marks.size).toBeLessThanOrEqual(2);
    await db.close();
    expect(marks).not.toContain(await mark());
  });

  test("a source is never overwritten, and another warehouse's table only on request", async () => {
    const shop = await shopIn(cluster, BANK);
    const { db, told } = await opened();
    await db.run(
      "schema bank from env 'SHOP_URL'; view v = [1]; publish v to env 'SHOP_URL' with (table: 'probe', overwrite: true);",
    );
    await eventually(told).toMatch(/reads 'probe'/);
    expect(await shop.sql('SELECT * FROM probe')).toEqual([{ id: 1, n: 0 }]);
    await shop.run(PUBLISH);
    await db.run("publish v to env 'SHOP_URL' with (table: 'latest');");
    await eventually(told).toMatch(/'latest' is published by another warehouse/);
    await db.run("publish v to env 'SHOP_URL' with (table: 'latest', overwrite: true);");
    await eventually(told).toMatch(/took over the table 'latest' from .*w.iqldb/);
  });

  test('each table ends equal to its view, and no reader sees half a commit', timeFor(30), () =>
    forEachSeed(1, async (random, seed) => {
      const shop = await shopIn(cluster, BANK);
      const chosen = Object.fromEntries(Object.keys(VIEWS).map((name) => [name, 0]));
      const script = () =>
        Object.entries(chosen).reduce(
          (text, [name, i]) => `${text}\nview ${name} = ${VIEWS[name][i][0]}; publish ${name} to env 'SHOP_URL';`,
          "schema bank from env 'SHOP_URL';",
        );
      let watcher = shop.watch(script());
      let probes = 0;
      const caughtUp = async () => {
        await shop.sql(`UPDATE probe SET n = ${++probes}`);
        const latest = () => shop.sql('SELECT n::int FROM latest').catch(() => []);
        await eventually(async () => (await latest())[0]?.n === probes || watcher.output.stderr).toBe(true);
      };
      await caughtUp();

      const [writes, seen] = [randomFrom(seed + 1e6), []];
      const stopWriter = repeating(cluster, (client) => client.query(...transaction(writes)));
      const stopReader = repeating(cluster, async (client) => seen.push((await client.query(WHOLENESS)).rows[0]));
      const accidents = [
        ...['balances', 'totals'].map((name) => () => {
          chosen[name] = (chosen[name] + random.between(1, VIEWS[name].length - 1)) % VIEWS[name].length;
          writeFileSync(path.join(path.dirname(shop.file), 'watched.iql'), script());
        }),
        async () => {
          await watcher.end('SIGKILL');
          watcher = shop.watch(script());
        },
        () => cluster.restart(random.pick(['fast', 'immediate'])),
        () => {
          const meddling = random.pick(['DELETE FROM notes', 'DROP TABLE notes', "UPDATE notes SET note = 'mine'"]);
          return shop.sql(meddling).catch((error) => expect(error.code).toBe('42P01'));
        },
      ];
      // Each kind happens twice, often while iql is still recovering from the last.
      for (const waiting = [...accidents, ...accidents]; waiting.length > 0; ) {
        await waiting.splice(random.between(0, waiting.length - 1), 1)[0]();
        await (random.chance(0.5) ? caughtUp() : delay(random.between(0, 400)));
      }
      expect(await stopWriter()).toBeUndefined();
      await caughtUp();

      const texts = (rows) =>
        sorted(
          rows.map((row) =>
            Object.entries(row)
              .map(([name, it]) => [name, it === null ? null : String(it)])
              .sort(),
          ),
        );
      for (const [name, i] of Object.entries(chosen)) {
        const expected = texts(await shop.sql(VIEWS[name][i][1]));
        await eventually(() => shop.sql(`SELECT * FROM ${name}`).then(texts, String)).toEqual(expected);
      }
      expect(await stopReader()).toBeUndefined();
      expect(seen.length).toBeGreaterThan(20);
      expect(seen.filter(({ total, disagreements }) => total !== 12_000 || disagreements > 0)).toEqual([]);
      expect((await watcher.end('SIGTERM')).status).toBe(0);
      for (const name of Object.keys(VIEWS))
        expect(texts((await shop.run(`${name};`))[0])).toEqual(texts(await shop.sql(`SELECT * FROM ${name}`)));
      expect(await shop.sql('SELECT tablename FROM pg_publication_tables ORDER BY 1')).toEqual(
        ['accounts', 'probe'].map((tablename) => ({ tablename })),
      );
      await shop.run(
        `${Object.keys(VIEWS)
          .map((name) => `unpublish ${name}; drop ${name};`)
          .join(' ')} drop bank;`,
      );
    }),
  );
});
