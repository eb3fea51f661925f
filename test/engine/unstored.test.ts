import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { open } from '../../src/index.ts';
import { sampling } from '../../src/warehouse/database/unstored-views.ts';
import { runOn, site, sql } from '../warehouse/storage/support.ts';

const usual = { ...sampling };
beforeAll(() => void Object.assign(sampling, { leastRows: 500 }));
afterAll(() => void Object.assign(sampling, usual));

const shop = (rows: number) => `
  table orders (id: Int key, customer: Int, status: String, email: String, cents: Int);
  table log (at: Int, page: String);
  insert into orders [{i, i mod 50, if i mod 10 = 0 then 'returned' else 'paid', 'C' ++ toString i, i} | i <- range 1 ${rows}];
  insert into log [{i, 'p' ++ toString (i mod 3)} | i <- range 1 ${rows}];`;
const [SMALL, LARGE] = [shop(100), shop(1000)];
const WRITES = `update orders o set status = 'paid', cents = 1 where o.id < 30; delete from orders o where o.id mod 7 = 0;
  insert into orders {0, 1, 'paid', 'New', 5}; insert into log {1, 'p1'}; verify;`;
const PAID = "[(order_id: o.id, o.customer, o.cents) | o <- orders; o.status = 'paid']";

const saysUnstored = (explanation: unknown) => /^Not stored$/m.test(explanation as string);

async function isUnstored(script: string): Promise<boolean> {
  const db = await open();
  const [explanation] = await db.run(`${script} explain v; verify; ${WRITES}`);
  await db.close();
  return saysUnstored(explanation);
}

describe('whether a view is stored, over a small table and over a large one', () => {
  test.each([
    ['renamed fields', '[(order_id: o.id, o.email) | o <- orders]', true, true],
    ['arithmetic', '[(o.id, price: o.cents * 0.01) | o <- orders]', true, true],
    ['an order', '[o | o <- orders; order by o.cents desc]', true, true],
    ['all of a table without a key', '[(time: l.at, l.page) | l <- log]', true, true],
    ['a filter that most rows pass', PAID, false, true],
    ['a quick function of a text', '[(o.id, email: lower o.email) | o <- orders]', false, true],
    ['fields that differ, though they are no key', '[(o.email, o.cents) | o <- orders]', false, true],
    [
      'a field from its own groups',
      '[(customer, twice: 2 * sum o.cents) | o <- orders; group by o.customer]',
      false,
      true,
    ],
    ['a text from its own window', '[(...l, page2: upper l.page, n) | {n, l} <- indexed (sort log)]', false, true],
    [
      'a field from others of a join',
      '[(o.id, l.at, next: l.at + 1) | o <- orders; l <- log; l.at = o.id]',
      false,
      true,
    ],
    [
      'a field that needs more than those',
      '[(o.id, next: l.at + 1) | o <- orders; l <- log; l.at = o.id]',
      false,
      false,
    ],
    ['a filter that few rows pass', "[o | o <- orders; o.status = 'returned']", false, false],
    ['fields that many rows share', '[(o.customer, o.status) | o <- orders]', false, false],
    ['a filter on a value that it hides', '[(o.id, o.email) | o <- orders; o.cents > 5]', false, false],
    ['a test of a value that it hides', '[(o.id, large: o.cents > 5) | o <- orders]', false, false],
    ['a test of a value that it shows', '[(o.id, o.cents, large: o.cents > 5) | o <- orders]', true, true],
    ['a costly field', "[(o.id, email: replace 'C' 'c' o.email) | o <- orders]", false, false],
    ['a costly condition', "[o | o <- orders; like 'C%' o.email]", false, false],
    ['many quick functions', "[(o.id, x: lower (trim (upper (o.email ++ '.')))) | o <- orders]", false, false],
    ['a subquery', '[(o.id, n: size [l | l <- log; l.at = o.id]) | o <- orders]', false, false],
    ['a filter on its own groups', '[(customer,) | o <- orders; group by o.customer; size o > 0]', false, false],
    ['the time', '[(o.id, at: date now) | o <- orders]', false, false],
  ])('%s', async (_, definition, ifSmall, ifLarge) => {
    const outcomes = [SMALL, LARGE].map((tables) => isUnstored(`${tables} view v = ${definition};`));
    expect(await Promise.all(outcomes)).toEqual([ifSmall, ifLarge]);
  });

  test.each([
    ['an unstored view', PAID, '[(p.order_id, euros: p.cents * 0.01) | p <- u; p.cents > 100]', true],
    ['an unstored view, when little is left', PAID, '[p | p <- u; p.cents > 500]', false],
    ['a join', '[(o.id, l.page) | o <- orders; l <- log; l.at = o.id]', '[(r.id, next: r.id + 1) | r <- u]', true],
  ])('over %s', async (_, below, definition, expected) => {
    expect(await isUnstored(`${LARGE} view u = ${below}; view v = ${definition};`)).toBe(expected);
  });
});

test('an unstored view has rows and no bytes, and its subscribers get its changes', async () => {
  const db = await open();
  await db.run(`${LARGE} view v = ${PAID};`);
  expect(await db.run('system.views')).toEqual([[{ name: 'v', rows: 900, bytes: 0, incremental: true }]]);
  const heard: unknown[] = [];
  db.view('v').subscribe((row, weight) => heard.push({ row, weight }));
  await db.run("update orders o set email = 'x'; update orders o set status = 'paid' where o.id <= 10;");
  expect(heard).toEqual([{ row: { order_id: 10, customer: 10, cents: 10 }, weight: 1 }]);
  await db.close();
});

describe('a redefinition', () => {
  const rows = (more: string, fields = 'o.id, o.cents') => `[(${fields}) | o <- orders; o.cents > 100${more}]`;
  const JOINED = rows('; l <- log; l.at = o.customer');

  test.each([
    ['unchanged', '[(id: x.id, cents: x.cents) | x <- orders; x.cents >= 101]', true],
    ['project', rows('', 'o.cents, twice: o.cents * 2'), true],
    ['augment', rows('', 'o.id, o.cents, o.status'), true],
    ['narrow', rows('; o.id > 600'), true],
    ['narrow', rows('; o.id > 990'), false],
    ['widen', '[(o.id, o.cents) | o <- orders]', true],
    ['join', JOINED, false],
    ['project', `distinct ${rows('', 'o.cents,')}`, false],
    ['recompute', '[(id: l.at, cents: length l.page) | l <- log]', true],
  ])('reports %s: %s', async (method, definition, staysUnstored) => {
    const db = await open();
    await db.run(`${LARGE} view v = ${rows('')}; view total = sum v.cents;`);
    const [methods, explanation] = await db.run(
      `view v = ${definition}; system.adaptations.method; explain v; ${WRITES}`,
    );
    expect([methods, saysUnstored(explanation)]).toEqual([[method], staysUnstored]);
    await db.close();
  });

  test('leaves a stored view stored only if another reads it', async () => {
    const edit = (reader: string) => `${LARGE} view v = ${JOINED}; ${reader} view v = [o | o <- orders];`;
    expect([await isUnstored(edit('view n = size v;')), await isUnstored(edit(''))]).toEqual([false, true]);
  });
});

test('every process plans a view as the one that declared it did, whatever has become of the data', async () => {
  const { file } = site();
  const keys = () => sql(file, 'select group_concat(key) from (select distinct key from cache order by key)');
  const answers = async () => (await runOn(file, 'explain v; explain w;')).map(saysUnstored);
  await runOn(file, `${LARGE} view v = ${PAID}; view w = [o | o <- orders; o.status = 'returned']; view n = size v;`);
  const first = keys();
  await runOn(file, "update orders o set status = 'returned' where o.id > 5; let other = 1;");
  await expect(runOn(file, "view v = [o | o <- orders; o.status = 'paid']; assert false;")).rejects.toThrow();
  expect([await answers(), keys()]).toEqual([[true, false], first]);
  await runOn(file, `drop n; drop v; view v = ${PAID};`);
  expect(await answers()).toEqual([false, false]);
});
