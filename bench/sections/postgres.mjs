import { deepStrictEqual } from 'node:assert';
import { execFile } from 'node:child_process';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { postgresPrograms, startCluster } from '../../test/support/cluster.mjs';
import { startWatcher } from '../postgres/watcher.mjs';
import { figure, judged, printTable } from '../report.mjs';

const SCALE = 2;
const CLIENTS = 2;
const SECONDS = 10;
const PROBE_MILLISECONDS = 10;
const LONGEST_WAIT_SECONDS = 60;

const TABLES = {
  accounts: 'pgbench_accounts',
  tellers: 'pgbench_tellers',
  branches: 'pgbench_branches',
  probe: 'probe',
};
const SCRIPT = `
  ${Object.entries(TABLES)
    .map(([name, table]) => `table ${name} from env 'BENCH_URL' with (table: 'public.${table}');`)
    .join('\n')}
  view by_branch = [(bid, total: sum a.abalance, highest: max a.abalance) | a <- accounts; group by a.bid];
  view tills = [(tid: t.tid, own: t.tbalance, branch: b.bbalance) | t <- tellers; b <- branches; t.bid = b.bid];
  view mark = probe.n;`;
const ANSWERS = {
  by_branch: 'select bid, sum(abalance)::float8 as total, max(abalance) as highest from pgbench_accounts group by bid',
  tills: 'select tid, tbalance as own, bbalance as branch from pgbench_tellers join pgbench_branches using (bid)',
};

export async function postgres() {
  if (!postgresPrograms) return console.log("\nSKIPPED: the postgres section needs Debian's postgresql package");
  const cluster = await startCluster();
  const pgbench = (...args) =>
    promisify(execFile)(path.join(postgresPrograms, 'pgbench'), [...args.map(String), cluster.url()]);
  await pgbench('-i', '-s', SCALE);
  await cluster.sql('create table probe (id int primary key, n int not null); insert into probe values (1, 0)');
  const client = await cluster.connect();
  const watcher = startWatcher('pgbench', SCRIPT, { BENCH_URL: cluster.url() });
  try {
    const probe = new Probe(client, watcher);
    await probe.caughtUp();
    const load = async (...args) => {
      const { result, delays } = await probe.during(pgbench('-n', '-c', CLIENTS, '-T', SECONDS, ...args));
      await compare(cluster, watcher);
      return { rate: Number(/^tps = ([\d.]+)/m.exec(result.stdout)[1]), delays };
    };
    const full = await load();
    report(full, await load('-R', Math.round(full.rate / 2)));
  } finally {
    await client.end();
    await watcher.stop().finally(cluster.remove);
  }
}

/** Commits rising numbers, and times each from before its statement is sent until the view shows it or a later one. */
class Probe {
  #sent = [];
  #delays = [];
  #onCaughtUp = () => {};

  constructor(client, watcher) {
    this.client = client;
    this.watcher = watcher;
    watcher.added.on('mark', (n) => {
      while (this.#delays.length < n) this.#delays.push(performance.now() - this.#sent[this.#delays.length]);
      if (n === this.#sent.length) this.#onCaughtUp();
    });
  }

  /** The last of the delays is that of a commit after all the work. */
  async during(work) {
    const first = this.#sent.length;
    let isOver = false;
    const end = () => {
      isOver = true;
    };
    work.then(end, end);
    while (!isOver) await Promise.all([this.#send(), sleep(PROBE_MILLISECONDS)]);
    await this.caughtUp();
    return { result: await work, delays: this.#delays.slice(first) };
  }

  async caughtUp() {
    const shown = new Promise((resolve) => {
      this.#onCaughtUp = resolve;
    });
    await this.#send();
    const late = sleep(1000 * LONGEST_WAIT_SECONDS, 'late', { ref: false });
    if ((await Promise.race([shown, late, this.watcher.failure()])) === 'late') throw new Error('iql did not catch up');
  }

  #send() {
    return this.client.query('update probe set n = $1', [this.#sent.push(performance.now())]);
  }
}

async function compare(cluster, { views }) {
  for (const [name, sql] of Object.entries(ANSWERS)) {
    deepStrictEqual(views.get(name), new Map((await cluster.sql(sql)).map((row) => [JSON.stringify(row), 1])));
  }
}

function percentile(values, share) {
  return values.toSorted((a, b) => a - b)[Math.ceil(share * values.length) - 1];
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
