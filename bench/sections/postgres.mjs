import { deepStrictEqual } from 'node:assert';
import { postgresPrograms } from '../../test/support/cluster.mjs';
import { ANSWERS, CLIENTS, Probe, percentile, SCALE, SCRIPT, SECONDS, startPgbench } from '../postgres/pgbench.mjs';
import { startWatcher } from '../postgres/watcher.mjs';
import { figure, judged, printTable } from '../report.mjs';

export async function postgres() {
  if (!postgresPrograms) return console.log("\nSKIPPED: the postgres section needs Debian's postgresql package");
  const { cluster, load } = await startPgbench();
  const client = await cluster.connect();
  const watcher = startWatcher('pgbench', SCRIPT, { BENCH_URL: cluster.url() });
  try {
    const probe = new Probe(client, watcher);
    await probe.caughtUp();
    const measure = async (limit) => {
      const { result: rate, delays } = await probe.during(load(limit));
      await compare(cluster, watcher);
      return { rate, delays };
    };
    const full = await measure();
    report(full, await measure(full.rate / 2));
  } finally {
    await client.end();
    await watcher.stop().finally(cluster.remove);
  }
}

async function compare(cluster, { views }) {
  for (const [name, sql] of Object.entries(ANSWERS)) {
    deepStrictEqual(views.get(name), new Map((await cluster.sql(sql)).map((row) => [JSON.stringify(row), 1])));
  }
}

function report(full, half) {
  printTable(
    `\`iql watch --db\` behind pgbench (scale ${SCALE}, ${CLIENTS} clients, ${SECONDS} s), from commit to printed change`,
    ['Rate', 'Transactions a second', 'Probes', 'Median, ms', '99th percentile, ms', 'Longest, ms'],
    Object.entries({ full, half }).map(([name, { rate, delays }]) => [
      name,
      figure(rate),
      figure(delays.length),
      ...[0.5, 0.99, 1].map((share) => figure(percentile(delays, share), 1)),
    ]),
  );
  printTable(
    "Against the targets; the views equal PostgreSQL's answers",
    ['Measure', 'ms', 'Target', 'Result'],
    [
      ['lag when the full rate ends', ...judged(full.delays.at(-1), 'under', 1000, 1)],
      ['99th percentile at half the rate', ...judged(percentile(half.delays, 0.99), 'under', 50, 1)],
    ],
  );
}
