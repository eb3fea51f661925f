// The cost of tracing one row of a view: node bench/lineage/trace.mjs GROUPS ORDERS
import assert from 'node:assert';
import { open } from '../../dist/index.js';
import { median } from '../sample.mjs';

const ORDERS_PER_CUSTOMER = 20;
const PRODUCTS = 2000;
const CATEGORIES = 5;
const WARM_UP = 10;
const RUNS = 31;

const [groups, size] = [process.argv[2], Number(process.argv[3])];
const customerCount = Math.ceil(size / ORDERS_PER_CUSTOMER);
const regions = groups === 'fixed' ? Math.ceil(customerCount / 50) : 50;
const customers = Array.from({ length: customerCount }, (_, id) => ({ id, region: id % regions }));
const products = Array.from({ length: PRODUCTS }, (_, id) => ({ id, category: id % CATEGORIES }));
const orders = Array.from({ length: size }, (_, id) => ({
  id,
  customer: id % customerCount,
  product: (Math.imul(id, 0x9e3779b1) >>> 8) % PRODUCTS,
  qty: 1 + (id % 9),
}));

const db = await open();
await db.run(`
  table customers (id: Int key, region: Int);
  table products (id: Int key, category: Int);
  table orders (id: Int key, customer: Int, product: Int, qty: Int);`);
for (const [name, rows] of Object.entries({ customers, products, orders })) db.table(name).insert(rows);
await db.run(`
  view sales = [(region, category, qty: sum o.qty)
    | o <- orders; c <- customers; p <- products; o.customer = c.id; o.product = p.id; group by c.region, p.category];`);

/** Each turn takes another row of the view. */
async function traced(turn) {
  const group = { wanted: turn % regions, kind: turn % CATEGORIES };
  const from = performance.now();
  const [found] = await db.run('trace [s | s <- sales; s.region = wanted; s.category = kind]', group);
  return { ms: performance.now() - from, group, found };
}

function expected({ wanted, kind }) {
  const own = orders.filter((o) => customers[o.customer].region === wanted && products[o.product].category === kind);
  const named = (rows, column) => [...new Set(own.map((o) => o[column]))].sort((a, b) => a - b).map((id) => rows[id]);
  return { customers: named(customers, 'customer'), orders: own, products: named(products, 'product') };
}

const traces = [];
for (let turn = 0; turn <= WARM_UP + RUNS; turn++) traces.push(await traced(turn));
for (const { group, found } of traces) assert.deepEqual(found, expected(group));

const warm = traces.slice(-RUNS).map(({ ms, found }) => ({ ms, rows: Object.values(found).flat().length }));
console.log(
  JSON.stringify({
    cold: traces[0].ms,
    ms: median(warm.map(({ ms }) => ms)),
    rows: median(warm.map(({ rows }) => rows)),
    perRow: median(warm.map(({ ms, rows }) => (1000 * ms) / rows)),
  }),
);
