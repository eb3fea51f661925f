import { expect, test } from 'vitest';
import { open } from '../../../src/index.ts';
import { eventually, shopIn } from './shop.ts';

const create = (name, amount) => `CREATE TABLE ${name} (id int PRIMARY KEY, amount int);
  ALTER TABLE ${name} REPLICA IDENTITY FULL; INSERT INTO ${name} VALUES (1, ${amount});`;
const SCHEMA = "schema s from env 'SHOP_URL'; view total = sum s.t.amount;";
const TABLE = "table t from env 'SHOP_URL' with (table: 't'); view total = sum t.amount;";
const BY_NAME = [`${create('fresh', 7)} ALTER TABLE t RENAME TO aside`, 'ALTER TABLE fresh RENAME TO t'];
const BY_SCHEMA = ['CREATE SCHEMA apart; ALTER TABLE t SET SCHEMA apart', create('t', 7)];
const COLUMN = ['ALTER TABLE t RENAME amount TO aside', 'ALTER TABLE t ADD amount int DEFAULT 7'];

export function swapTests(cluster) {
  test.each([
    ['a table of a schema', SCHEMA, BY_NAME, 'DROP TABLE aside'],
    ['a table with a history', `${TABLE} history h of t;`, BY_NAME, 'DROP TABLE aside'],
    ['a table with a name of its own', TABLE.replace(/ t\b/g, ' own'), BY_NAME, 'DROP TABLE aside'],
    ['a remote table, between schemas', `remote ${SCHEMA}`, BY_SCHEMA, 'DROP TABLE apart.t'],
    ['a remote column', `remote ${TABLE}`, COLUMN, 'ALTER TABLE t DROP aside'],
    [
      'a column under a pathway',
      "schema s from env 'SHOP_URL'; pathway P: s -> T { rename <<t,amount>> a; } view total = sum T.t.a;",
      ['ALTER TABLE t ADD fresh int DEFAULT 7', COLUMN[0], 'ALTER TABLE t RENAME fresh TO amount'],
      'ALTER TABLE t DROP aside',
    ],
  ])('a swap is followed though polls come between its steps: %s', async (_, script, steps, tidying) => {
    const shop = await shopIn(cluster, create('t', 5));
    await shop.run(script);
    // The plainest case is swapped a second time, and by runs of its script.
    for (const between of script === SCHEMA ? ['poll;', script] : ['poll;']) {
      for (const step of steps) {
        await shop.sql(step);
        await shop.run(between);
      }
      await shop.sql('UPDATE t SET amount = amount + 1');
      expect(await shop.run('poll; total;')).toEqual([8]);
      await shop.sql(`${tidying}; UPDATE t SET amount = 9`);
      expect(await shop.run(`${script} total; verify;`)).toEqual([9]);
    }
  });

  test.each([
    ['table', BY_NAME, 'sum s.aside.amount'],
    ['column', COLUMN, 'sum s.t.aside'],
  ])('once a view uses the new name of a %s, those that use the old one must be edited', async (kind, steps, query) => {
    const shop = await shopIn(cluster, create('t', 5));
    const script = `remote ${SCHEMA} view above = total + 1;`;
    await shop.run(script);
    await shop.sql(steps[0]);
    await shop.run(`poll; view later = ${query};`);
    await shop.sql(steps[1]);
    for (const text of ['poll;', script])
      expect(await shop.refused(text)).toMatch(`renamed to \`aside\`, and another ${kind} has that name now`);
    const edited = script.replace('sum s.t.amount', 'sum (s.t.amount)');
    expect(await shop.run(`${edited} above; later;`)).toEqual([8, 5]);
    expect(await shop.run('poll; above; later;')).toEqual([8, 5]);
  });

  const PATHWAY = 'pathway P: s -> T { rename <<t>> u; }';
  test.each([
    ['pathway `P`', BY_NAME, 's.aside.amount', PATHWAY, PATHWAY.replace('u;', 'v; rename <<v>> u;'), 'T.u'],
    ['pathway `P`', COLUMN, 's.t.aside', PATHWAY, PATHWAY.replace('u;', 'v; rename <<v>> u;'), 'T.u'],
    ['union `U`', COLUMN, 's.t.aside', 'schema U = union s, e;', 'schema U = union e, s;', 'U.t'],
  ])('so must the %s, which only passes the old name on', async (subject, steps, later, derived, edited, table) => {
    const shop = await shopIn(cluster, create('t', 5));
    await shop.run(`schema s from env 'SHOP_URL'; schema e { table x (id: Int key); } ${derived}`);
    await shop.sql(steps[0]);
    await shop.run(`poll; view later = sum ${later};`);
    await shop.sql(steps[1]);
    for (const text of ['poll;', `poll; ${derived}`]) expect(await shop.refused(text)).toMatch(`the ${subject} reads`);
    expect(await shop.run(`poll; ${edited} sum ${table}.amount; later;`)).toEqual([7, 5]);
    expect(await shop.run(`poll; sum ${table}.amount;`)).toEqual([7]);
  });

  test('a pathway that only passes a name on follows its swap', async () => {
    const shop = await shopIn(cluster, create('t', 5));
    await shop.run(`schema s from env 'SHOP_URL'; ${PATHWAY}`);
    for (const step of COLUMN) {
      await shop.sql(step);
      await shop.run('poll;');
    }
    expect(await shop.run('sum T.u.amount;')).toEqual([7]);
  });

  test('a name that the source has used only in passing does not draw a view away', async () => {
    const shop = await shopIn(cluster, create('t', 5));
    await shop.run(SCHEMA);
    for (const step of [COLUMN[0], 'ALTER TABLE t RENAME aside TO amount', 'ALTER TABLE t ADD aside int DEFAULT 7']) {
      await shop.sql(step);
      expect(await shop.run('poll; total;')).toEqual([5]);
    }
  });

  test.each(['ALTER TABLE a RENAME TO b', 'DROP TABLE a'])('a follower outlasts its first table: %s', async (step) => {
    const shop = await shopIn(cluster, create('a', 0) + create('t', 5));
    const db = await open(shop.file);
    const problems = [];
    db.on('problem', ({ message }) => problems.push(message));
    await db.run(SCHEMA);
    await shop.sql(`${step}; UPDATE t SET amount = 6`);
    db.follow();
    await eventually(() => problems[0] ?? db.view('total').value())
      .toBe(6)
      .finally(() => db.close());
  });
}
