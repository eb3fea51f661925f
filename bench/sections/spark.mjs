import { deepStrictEqual } from 'node:assert';
import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { figure, printTable } from '../report.mjs';
import { scratchFile } from '../scratch.mjs';
import { afterChanges, changing, compile, DIFFERENCE, loading, medianOf, VIEWS } from '../sql/workload.mjs';

const ROUNDS = 3;

const range = (count) => `select id from range(${count})`;
const replace = (table, query) => [`drop table if exists ${table}`, `create table ${table} using parquet as ${query}`];

export async function spark({ sqlOrders }) {
  const address = process.env.IQL_SPARK;
  if (!address) throw new Error('the spark section needs IQL_SPARK: the address that scripts/spark.sh start prints');
  const rows = [];
  for (const view of VIEWS) rows.push(await measure(address, view, Math.round(sqlOrders * view.share)));
  printTable(
    `On Spark after 1,000 changes, in the median of ${ROUNDS} rounds; both ways give the same rows`,
    ['View', 'Orders', 'First refresh, s', 'Refresh, s', 'Recompute, s', 'Ratio'],
    rows,
  );
}

async function measure(address, { name, script, recomputing }, size) {
  const [setup, refresh] = Object.values(compile(script, 'spark')).map((text) => text.split(';\n').slice(0, -1));
  const connection = await connect(address);
  const timed = async (...statements) => {
    const start = performance.now();
    for (const statement of statements) await connection.run(statement);
    return (performance.now() - start) / 1000;
  };
  const copy = (table) => timed(...replace(`plain_${table}`, `select * from ${table}`));
  const database = `iql_bench_${process.pid}`;
  await timed(`create database ${database}`, `use ${database}`);
  try {
    await timed(...setup, ...loading(range, size));
    const load = await timed(...refresh);
    for (const table of ['customers', 'products']) await copy(table);
    const rounds = [];
    for (let round = 0; round < ROUNDS; round++) {
      await timed(changing(range, size, round));
      const refreshing = await timed(...refresh);
      await timed(...replace('plain_orders', afterChanges(range, size, round + 1)));
      rounds.push({ refresh: refreshing, recompute: await timed(...replace('plain_v', recomputing('plain_'))) });
    }
    deepStrictEqual(await connection.rows(DIFFERENCE), []);
    const [refreshed, recomputed] = ['refresh', 'recompute'].map((it) => medianOf(rounds, it));
    return [
      name,
      figure(size),
      ...[load, refreshed, recomputed].map((it) => figure(it, 1)),
      figure(recomputed / refreshed, 2),
    ];
  } finally {
    await connection.run(`drop database ${database} cascade`).finally(connection.close);
  }
}

/** The library does not export its Thrift client. */
async function connect(address) {
  const outfile = scratchFile('hive.cjs');
  const client = fileURLToPath(new URL('../../src/targets/spark/hive.ts', import.meta.url));
  await build({ entryPoints: [client], bundle: true, platform: 'node', outfile });
  return createRequire(import.meta.url)(outfile).connect(address);
}
