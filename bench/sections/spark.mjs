import { deepStrictEqual } from 'node:assert';
import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { scriptOf } from '../engines/iql-subject.mjs';
import { figure, printTable } from '../report.mjs';
import { scratchFile } from '../scratch.mjs';

const CUSTOMERS = 50_000;
const PRODUCTS = 2_000;
/** Of each kind: inserts, deletes and updates. */
const [INSERTS, DELETES, UPDATES] = [334, 333, 333];
const LEAST_ROUNDS = 3;

const V2 = `select c.region, p.category, sum(o.qty * o.price) as net, count(*) as orders
  from plain_orders as o join plain_customers as c on o.customer = c.id join plain_products as p on o.product = p.id
  group by c.region, p.category`;

const inProject = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));
const below = (bound, salt) => `pmod(xxhash64(id, ${salt}), ${bound})`;

/** The orders with the ids from `first` up to `end`. Another `version` has other quantities and prices. */
const orders = (first, end, version = 0) =>
  `select id, ${below(CUSTOMERS, 1)} as customer, ${below(PRODUCTS, 2)} as product,
     1 + ${below(10, 10 + version)} as qty, 100 + ${below(99_900, 20 + version)} as price, ${below(730, 3)} as day
   from range(${first}, ${end})`;

export async function spark({ sqlOrders: size, repeat }) {
  const address = process.env.IQL_SPARK;
  if (!address) throw new Error('the spark section needs IQL_SPARK: the address that scripts/spark.sh start prints');
  const { setup, refresh } = compile();
  const connection = await connect(address);
  const timed = async (...statements) => {
    const start = performance.now();
    for (const statement of statements) await connection.run(statement);
    return (performance.now() - start) / 1000;
  };
  const database = `iql_bench_${process.pid}`;
  await timed(`create database ${database}`, `use ${database}`);
  try {
    await timed(
      ...setup,
      `insert into customers_changes select id, 'region_' || ${below(10, 4)}, 1 from range(${CUSTOMERS})`,
      `insert into products_changes select id, 'category_' || ${below(50, 5)}, 1 from range(${PRODUCTS})`,
      `insert into orders_changes select *, 1 from (${orders(0, size)})`,
    );
    const load = await timed(...refresh);
    await timed(...['customers', 'products'].flatMap((name) => replace(`plain_${name}`, `select * from ${name}`)));
    const rounds = [];
    for (let round = 0; round < Math.max(repeat, LEAST_ROUNDS); round++) {
      await timed(`insert into orders_changes ${changes(size, round)}`);
      const refreshing = await timed(...refresh);
      await timed(...replace('plain_orders', ordersAfter(size, round + 1)));
      rounds.push({ refreshing, recomputing: await timed(...replace('plain_v', V2)) });
      const [ours, theirs] = [await sorted(connection, 'v'), await sorted(connection, 'plain_v')];
      deepStrictEqual(ours, theirs);
    }
    report(size, load, rounds);
  } finally {
    await connection.run(`drop database ${database} cascade`).finally(connection.close);
  }
}

const sorted = (connection, table) => connection.rows(`select * from ${table} order by 1, 2`);

const replace = (table, query) => [`drop table if exists ${table}`, `create table ${table} using parquet as ${query}`];

/** Deletes take the ids from 0 on, and updates those from the middle on. */
function changes(size, round) {
  const next = (start, count, version) => orders(start + round * count, start + (round + 1) * count, version);
  const middle = Math.floor(size / 2);
  return [
    [next(size, INSERTS), 1],
    [next(0, DELETES), -1],
    [next(middle, UPDATES), -1],
    [next(middle, UPDATES, 1), 1],
  ]
    .map(([rows, weight]) => `select *, ${weight} from (${rows})`)
    .join(' union all ');
}

function ordersAfter(size, rounds) {
  const middle = Math.floor(size / 2);
  const updated = middle + rounds * UPDATES;
  const parts = [
    orders(rounds * DELETES, middle),
    orders(middle, updated, 1),
    orders(updated, size + rounds * INSERTS),
  ];
  return parts.join(' union all ');
}

function compile() {
  const [script, folder] = [scratchFile('shop.iql'), scratchFile('spark')];
  writeFileSync(script, scriptOf('V2'));
  execFileSync(process.execPath, [inProject('dist/iql.cjs'), 'compile', script, '--target', 'spark', '-o', folder]);
  const statements = (name) => readFileSync(`${folder}/${name}.sql`, 'utf8').split(';\n').slice(0, -1);
  return { setup: statements('setup'), refresh: statements('refresh') };
}

/** The library does not export its Thrift client. */
async function connect(address) {
  const outfile = scratchFile('hive.cjs');
  await build({ entryPoints: [inProject('src/cluster/hive.ts')], bundle: true, platform: 'node', outfile });
  return createRequire(import.meta.url)(outfile).connect(address);
}

function report(size, load, rounds) {
  const median = (name) => rounds.map((round) => round[name]).toSorted((a, b) => a - b)[rounds.length >> 1];
  const [refreshing, recomputing] = [median('refreshing'), median('recomputing')];
  printTable(
    `V2 on Spark after 1,000 changes, in the median of ${rounds.length} rounds; both ways give the same rows`,
    ['Orders', 'First refresh, s', 'Refresh, s', 'Recompute, s', 'Recompute / refresh'],
    [
      [
        figure(size),
        figure(load, 1),
        figure(refreshing, 1),
        figure(recomputing, 1),
        figure(recomputing / refreshing, 2),
      ],
    ],
  );
}
