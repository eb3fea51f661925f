// The shop as SQL that DuckDB, PostgreSQL and Spark all run. Every cell is a function of the row's id.
import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { scriptOf, TABLES } from '../engines/iql-subject.mjs';
import { median } from '../sample.mjs';
import { scratchFile } from '../scratch.mjs';

const CUSTOMERS = 50_000;
const PRODUCTS = 2_000;
/** Of each kind, 1,000 in all. */
const [INSERTS, DELETES, UPDATES] = [334, 333, 333];

const PRIME = 2_147_483_647;

function below(bound, salt) {
  const linear = `((id + ${salt}) * ${48_271 + 7_919 * salt} % ${PRIME})`;
  return `(${linear} * ${linear} % ${PRIME} % ${bound})`;
}

/** `ids` is a query for a column `id`. Another `version` has other quantities and prices. */
const orders = (ids, version, weight) =>
  `select id, ${below(CUSTOMERS, 1)} as customer, ${below(PRODUCTS, 2)} as product, 1 + ${below(10, 10 + version)} as qty,
     100 + ${below(99_900, 20 + version)} as price, ${below(730, 3)} as day, ${weight} as weight from (${ids}) as ids`;

/** `range(n)` gives the engine's query for the ids below `n`. */
export function loading(range, size) {
  return [
    `insert into customers_changes select id, 'region_' || ${below(10, 4)}, 1 from (${range(CUSTOMERS)}) as ids`,
    `insert into products_changes select id, 'category_' || ${below(50, 5)}, 1 from (${range(PRODUCTS)}) as ids`,
    `insert into orders_changes ${orders(range(size), 0, 1)}`,
  ];
}

/** Deletes and updates are spread evenly over the table, and no order is touched twice. */
export function changing(range, size, round) {
  const spread = (count, first, step) => `select ${first} + id * ${step} as id from (${range(count)}) as places`;
  const step = Math.floor(size / DELETES);
  const updated = spread(UPDATES, 2 * round + 1, step);
  const parts = [
    orders(spread(INSERTS, size + round * INSERTS, 1), 0, 1),
    orders(spread(DELETES, 2 * round, step), 0, -1),
    orders(updated, 0, -1),
    orders(updated, 1, 1),
  ];
  return `insert into orders_changes ${parts.join(' union all ')}`;
}

/** A query for the orders as they are after some rounds. */
export function afterChanges(range, size, rounds) {
  const step = Math.floor(size / DELETES);
  const isTouched = `id < ${step * DELETES} and id % ${step} < ${2 * rounds}`;
  const ids = (test) => `select id from (${range(size + rounds * INSERTS)}) as ids where ${test}`;
  return `${orders(ids(`not (${isTouched})`), 0, 1)} union all ${orders(ids(`${isTouched} and id % ${step} % 2 = 1`), 1, 1)}`;
}

/** Each view has the same question in SQL, over the tables whose names begin with a prefix, and a share of `--sql-orders`. */
export const VIEWS = [
  {
    name: 'V2',
    script: scriptOf('V2'),
    share: 1,
    recomputing: (prefix) => `select c.region, p.category, sum(o.qty * o.price) as net, count(*) as orders
      from ${prefix}orders as o join ${prefix}customers as c on o.customer = c.id
      join ${prefix}products as p on o.product = p.id group by c.region, p.category`,
  },
  {
    name: 'Previous order',
    script: `${TABLES} view v = [(x.id, rise: x.price - p.price) | o <- orders; group by o.customer
      ; {p, x} <- withPrevious [r | r <- o; order by r.day, r.id]];`,
    share: 0.2,
    recomputing: (prefix) =>
      `select id, price - lag(price) over (partition by customer order by day, id) as rise from ${prefix}orders`,
  },
];

/** A query for the rows that only one of the tables `v` and `plain_v` has. */
export const DIFFERENCE = `(select * from v except all select * from plain_v)
  union all (select * from plain_v except all select * from v)`;

/** The texts of the two scripts. */
export function compile(text, target) {
  const [script, folder] = [scratchFile('shop.iql'), scratchFile(target)];
  writeFileSync(script, text);
  const iql = fileURLToPath(new URL('../../dist/iql.cjs', import.meta.url));
  execFileSync(process.execPath, [iql, 'compile', script, '--target', target, '-o', folder]);
  const [setup, refresh] = ['setup', 'refresh'].map((name) => readFileSync(`${folder}/${name}.sql`, 'utf8'));
  return { setup, refresh };
}

export function medianOf(rounds, name) {
  return median(rounds.map((round) => round[name]));
}
