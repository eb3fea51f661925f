import { expect, test } from 'vitest';
import { showBytes } from '../../src/engine/explain/summary.ts';
import { open } from '../../src/index.ts';
import { withoutBytes } from '../support/rules.ts';
import { run } from '../support/run.ts';

const TABLES = `
  table customers (id: Int key, name: String, region: String);
  table orders (id: Int key, customer: Int, total: Decimal(2));
  insert into customers [{i, 'c' ++ toString i, 'r' ++ toString (i mod 2)} | i <- range 1 10];
  insert into orders [{i, i mod 10, i} | i <- range 1 100];`;

async function explained(script) {
  const [text] = await (await open()).run(`${TABLES} ${script}`);
  return withoutBytes(text);
}

test.each(
  Object.entries({
    'a join with groups': `view v = [(region, revenue: sum o.total, large: count [x | x <- o; x.total > 50])
    | o <- orders; c <- customers; o.customer = c.id; member ['r0', 'r2'] c.region; group by c.region];`,
    'a nested top three': `view v = [(c.name, best: take 3 [o.id | o <- orders; o.customer = c.id; order by o.total desc])
    | c <- customers];`,
    'a comparison with an aggregate': 'view v = [o.id | o <- orders; o.total > avg orders.total];',
    'a share of a total': 'view v = [o.total / sum orders.total | o <- orders];',
    'a view of a view, recomputed': `view spend = gc sum [{o.customer, o.total} | o <- orders];
    view v = running snd (sort spend);`,
    'a join without an equality': 'view v = [{c.id, o.id} | c <- customers; o <- orders; o.customer < c.id];',
    'a recursion': 'view v = expand (lambda n. [o.id | o <- orders; o.customer = n]) [1];',
    'an as-of join': 'view v = [(o.id, before: maxBy (.total) [p | p <- orders; p.total < o.total]) | o <- orders];',
    'the time': 'view v = [o.id | o <- orders; o.id < year now - 3000];',
    'a query': 'let v = [o.total | o <- orders; c <- customers; c.id = 5; o.customer = c.id];',
  }),
)('%s', async (_, script) => {
  expect(await explained(`${script} explain v;`)).toMatchSnapshot();
});

test.each([
  ['[o.id | o <- orders; c <- customers; o.customer = c.id]', true],
  ['[o.id | o <- orders; o.total = max orders.total]', true],
  ['[{customer, running (.total) (sort o)} | o <- orders; group by o.customer]', true],
  ['take 2 [(customer, ids: o.id) | o <- orders; group by o.customer; order by count o desc]', true],
  ['[o.id | o <- orders; not (empty customers)]', true],
  ['indexed (take 3 orders.total)', true],
  ['[o.id | o <- orders; o.total > avg orders.total]', true],
  ['[o.total / sum orders.total | o <- orders]', false],
  ['closure [{o.id, o.customer} | o <- orders]', true],
  ['fold id (*) 1 customers.id', false],
])('whether %s is incremental', async (definition, incremental) => {
  for (const interpret of [false, true]) {
    expect(await run(`${TABLES} view v = ${definition}; system.views.incremental;`, { interpret })).toBe(
      `[${incremental}]`,
    );
  }
});

const MART = `
  table items (order_id: Int key, line: Int key, product: Int, qty: Int, price: Decimal(2));
  table payments (id: Int key, order_id: Int, day: Date, cents: Int, status: String);
  insert into items [{i, n, i mod 7, n, 2.50} | i <- range 1 100; n <- [1, 2]];
  insert into payments [{i, i, addDays i (date '2024-01-01'), 100 * i, 'paid'} | i <- range 1 80];
  view paid = [(p.order_id, p.day, amount: p.cents * 0.01) | p <- payments; p.status = 'paid'];
  view order_facts =
    let baskets = [(order_id, units: sum i.qty, gross: sum [x.qty * x.price | x <- i]) | i <- items; group by i.order_id] in
    [(o.id, o.customer, b.units, b.gross, received: sum [p.amount | p <- paid; p.order_id = o.id],
      last_paid: max [p.day | p <- paid; p.order_id = o.id])
    | o <- orders; b <- baskets; b.order_id = o.id];
  let lifetime = [(customer, placed: count f, spend: sum f.gross, owed: sum [x.gross - x.received | x <- f])
    | f <- order_facts; group by f.customer];
  view mart = [(c.name, c.region, l.placed, l.spend, l.owed, place,
      share: l.spend / sum order_facts.gross,
      largest: take 2 [f.id | f <- order_facts; f.customer = c.id; order by f.gross desc])
    | {place, l} <- ranked (.spend) (sortBy (.spend) lifetime); c <- customers; c.id = l.customer];`;

test.each(['order_facts', 'mart'])('%s, in a layered mart, is told in the words of the script', async (view) => {
  const text = await explained(`${MART} explain ${view};`);
  expect(text).not.toMatch(/#\d|[a-z]\d/);
  expect(text).toMatchSnapshot();
});

test('the summary gives the rows and bytes that system.views does', async () => {
  const output = await run(`${TABLES} view v = gc sum [{o.customer, o.total} | o <- orders]; system.views; explain v;`);
  const [[{ rows, bytes }], text] = output.split('\n').map((line) => JSON.parse(line));
  expect(text).toContain(`\n  now ${rows} rows, ${showBytes(bytes)} of its own\n`);
  expect([999, 1234, 56_780_000].map(showBytes)).toEqual(['999 bytes', '1.23 kB', '56.8 MB']);
});

test('names have no part in what views share', async () => {
  const groups = (name, field) =>
    `let ${name} = [(customer, ${field}: sum o.total) | o <- orders; group by o.customer] in
    [x.customer | x <- ${name}; x.${field} > 5]`;
  const db = await open();
  await db.run(`${TABLES} view a = ${groups('spending', 'spent')}; view a = ${groups('takings', 'taken')}`);
  const [text] = await db.run('explain a');
  expect(text).toMatch(/takings: one row for each \(customer\)/);
  expect(text).toMatch(/read no rows$/);
});
