// The µs for one change and for opening one reader, as JSON: node bench/readers/cost.mjs READERS OWNERS
// Each of the first READERS customers has a reader of their own orders. The changes go to the first OWNERS customers.
import assert from 'node:assert/strict';
import { setImmediate } from 'node:timers/promises';
import { open } from '../../dist/index.js';
import { median } from '../sample.mjs';
import { random } from '../workloads/random.mjs';

const CUSTOMERS = 10_000;
const ORDERS_EACH = 10;
const WARM_UP_ROUNDS = 100;
const ROUNDS = 200;
const CHANGES_IN_ROUND = 100;

const [readers, owners] = process.argv.slice(2).map(Number);
const db = await open();
await db.run(`
  table orders (id: Int key, customer: Int, total: Int);
  view open = [(o.id, o.customer, o.total) | o <- orders; o.total >= 0];
`);
const [orders, view] = [db.table('orders'), db.view('open')];
const order = (id, total) => ({ id, customer: Math.floor(id / ORDERS_EACH), total });
orders.insert(Array.from({ length: CUSTOMERS * ORDERS_EACH }, (_, id) => order(id, 1)));

const totals = new Array(readers).fill(0);
async function read(customer) {
  for await (const { added, removed } of view.changes({ where: { customer } })) {
    for (const { total } of added) totals[customer] += total;
    for (const { total } of removed) totals[customer] -= total;
  }
}

// The first reader builds the index.
const reading = [read(0)];
await setImmediate();
const opening = performance.now();
for (let customer = 1; customer < readers; customer++) reading.push(read(customer));
await setImmediate();
const openMicros = ((performance.now() - opening) * 1000) / readers;

const { below } = random(5);
const times = [];
for (let round = 0, total = 2; round < WARM_UP_ROUNDS + ROUNDS; round++) {
  const written = Array.from({ length: CHANGES_IN_ROUND }, () => order(below(owners * ORDERS_EACH), total++));
  const from = performance.now();
  for (const row of written) {
    orders.upsert(row);
    // The reader takes each commit before the next is made.
    await setImmediate();
  }
  times.push(((performance.now() - from) * 1000) / CHANGES_IN_ROUND);
}

const expected = new Array(readers).fill(0);
for (const { customer, total } of view.value()) if (customer < readers) expected[customer] += total;
assert.deepEqual(totals, expected);
await db.close();
await Promise.all(reading);
console.log(JSON.stringify({ micros: median(times.slice(WARM_UP_ROUNDS)), openMicros }));
