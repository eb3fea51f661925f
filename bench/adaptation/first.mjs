// The milliseconds of a process's first edit, and then of declaring its result: node bench/adaptation/first.mjs ORDERS EDIT
import assert from 'node:assert';
import { open } from '../../dist/index.js';
import { SMALL_EDITS } from './edits.mjs';

const orders = Number(process.argv[2]);
const customers = Math.round(orders / 25);
const { before, after } = SMALL_EDITS.find(({ name }) => name === process.argv[3]);

const db = await open();
await db.run(`
  table customers (id: Int key, region: Int);
  table products (id: Int key, category: Int);
  table orders (id: Int key, customer: Int, product: Int, qty: Int, price: Int, day: Int);
  insert into customers [{i, i mod 12} | i <- range 0 ${customers - 1}];
  insert into products [{i, i mod 40} | i <- range 0 999];`);
for (let from = 0; from < orders; from += 1_000_000) {
  await db.run(`insert into orders
    [ {i, i * 7919 mod ${customers}, i * 13 mod 997, 1 + i mod 9, 100 + i * 31337 mod 99900, i * 17 mod 730}
    | i <- range ${from + 1} ${Math.min(from + 1_000_000, orders)} ];`);
}

/** Leaves no view behind, since a new view would start from a similar one. */
async function declared() {
  const from = performance.now();
  await db.run(`view v = ${after.iql};`);
  const ms = performance.now() - from;
  const fields = after.iql.match(/^\[\((.*?)\) \|/)[1].split(', ');
  const sums = fields.map((field) => `sum v.${field.replace(/^\w\.|:.*/, '')};`);
  return { ms, totals: await db.run(`size v; ${sums.join(' ')} drop v;`) };
}

await db.run(`view v = ${before.iql};`);
const [redefined, anew] = [await declared(), await declared()];
assert.deepEqual(redefined.totals, anew.totals);
console.log(JSON.stringify({ redefine: redefined.ms, declare: anew.ms }));
