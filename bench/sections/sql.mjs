import { deepStrictEqual } from 'node:assert';
import { availableParallelism } from 'node:os';
import { DuckDBInstance } from '@duckdb/node-api';
import { postgresPrograms, startCluster } from '../../test/support/cluster.mjs';
import { figure, judged, printTable } from '../report.mjs';
import { scratchFile } from '../scratch.mjs';
import { changing, compile, DIFFERENCE, loading, medianOf, VIEWS } from '../sql/workload.mjs';

const ROUNDS = 5;

let databases = 0;

async function duckdb(threads) {
  const instance = await DuckDBInstance.create(scratchFile(`shop${databases++}.duckdb`), { threads: `${threads}` });
  const connection = await instance.connect();
  return {
    range: (count) => `select range as id from range(${count})`,
    run: (sql) => connection.run(sql),
    rows: async (sql) => (await connection.runAndReadAll(sql)).getRows(),
    settle: 'checkpoint',
    close: () => instance.closeSync(),
  };
}

async function postgres() {
  const cluster = await startCluster({
    wal_level: 'replica',
    fsync: 'on',
    shared_buffers: '2GB',
    work_mem: '256MB',
    max_wal_size: '8GB',
  });
  const client = await cluster.connect();
  return {
    range: (count) => `select id from generate_series(cast(0 as bigint), ${count - 1}) as id`,
    run: (sql) => client.query(sql),
    rows: async (text) => (await client.query({ text, rowMode: 'array' })).rows,
    settle: 'vacuum analyze',
    close: () => client.end().finally(cluster.remove),
  };
}

const ENGINES = [
  { title: 'DuckDB, one thread', target: 'duckdb', open: () => duckdb(1), wanted: 5 },
  { title: 'DuckDB, all cores', target: 'duckdb', open: () => duckdb(availableParallelism()), wanted: 5 },
  { title: 'PostgreSQL', target: 'postgres', open: postgres, wanted: 50 },
];

export async function sql({ sqlOrders }) {
  if (!postgresPrograms) throw new Error("the sql section needs Debian's postgresql package");
  const rows = [];
  for (const view of VIEWS) {
    const size = Math.round(sqlOrders * view.share);
    for (const { title, target, open, wanted } of ENGINES) {
      const engine = await open();
      const { load, refresh, recompute } = await measure(engine, view, target, size).finally(engine.close);
      const ratio = recompute / refresh;
      const verdict = view.name === 'V2' ? judged(ratio, 'at least', wanted, 1) : [figure(ratio, 1), '', ''];
      rows.push([
        view.name,
        title,
        figure(size),
        figure(load / 1000, 1),
        figure(refresh),
        figure(recompute),
        ...verdict,
      ]);
    }
  }
  printTable(
    `After 1,000 changes, in the median of ${ROUNDS} rounds; both ways give the same rows`,
    ['View', 'Engine', 'Orders', 'First refresh, s', 'Refresh, ms', 'Recompute, ms', 'Ratio', 'Target', 'Result'],
    rows,
  );
}

async function measure({ range, run, rows, settle }, { script, recomputing }, target, size) {
  const { setup, refresh } = compile(script, target);
  const timed = async (sql) => {
    const start = performance.now();
    await run(sql);
    return performance.now() - start;
  };
  for (const statement of [setup, ...loading(range, size)]) await run(statement);
  const load = await timed(refresh);
  await run(settle);
  const rounds = [];
  for (let round = 0; round < ROUNDS; round++) {
    await run(`${changing(range, size, round)}; drop table if exists plain_v`);
    rounds.push({
      refresh: await timed(refresh),
      recompute: await timed(`create table plain_v as ${recomputing('')}`),
    });
  }
  deepStrictEqual(await rows(DIFFERENCE), []);
  return { load, refresh: medianOf(rounds, 'refresh'), recompute: medianOf(rounds, 'recompute') };
}
