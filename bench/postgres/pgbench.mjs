// A cluster under pgbench, views of its tables, and a probe of how far behind those are.
import { execFile } from 'node:child_process';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { postgresPrograms, startCluster } from '../../test/support/cluster.mjs';

export const SCALE = 2;
export const CLIENTS = 2;
export const SECONDS = 10;
const PROBE_MILLISECONDS = 10;
const LONGEST_WAIT_SECONDS = 60;

const TABLES = {
  accounts: 'pgbench_accounts',
  tellers: 'pgbench_tellers',
  branches: 'pgbench_branches',
  probe: 'probe',
};
export const SCRIPT = `
  ${Object.entries(TABLES)
    .map(([name, table]) => `table ${name} from env 'BENCH_URL' with (table: 'public.${table}');`)
    .join('\n')}
  view by_branch = [(bid, total: sum a.abalance, highest: max a.abalance) | a <- accounts; group by a.bid];
  view tills = [(tid: t.tid, own: t.tbalance, branch: b.bbalance) | t <- tellers; b <- branches; t.bid = b.bid];
  view mark = probe.n;`;
export const ANSWERS = {
  by_branch: 'select bid, sum(abalance)::float8 as total, max(abalance) as highest from pgbench_accounts group by bid',
  tills: 'select tid, tbalance as own, bbalance as branch from pgbench_tellers join pgbench_branches using (bid)',
};

/** `load` runs pgbench, at so many transactions a second or else at its full rate, and gives the rate that it reached. */
export async function startPgbench() {
  const cluster = await startCluster();
  const pgbench = (...args) =>
    promisify(execFile)(path.join(postgresPrograms, 'pgbench'), [...args.map(String), cluster.url()]);
  await pgbench('-i', '-s', SCALE);
  await cluster.sql('create table probe (id int primary key, n int not null); insert into probe values (1, 0)');
  async function load(limit) {
    const { stdout } = await pgbench('-n', '-c', CLIENTS, '-T', SECONDS, ...(limit ? ['-R', Math.round(limit)] : []));
    return Number(/^tps = ([\d.]+)/m.exec(stdout)[1]);
  }
  return { cluster, load };
}

/** Commits rising numbers, and times each from before its statement is sent until the view shows it or a later one. */
export class Probe {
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

export function percentile(values, share) {
  return values.toSorted((a, b) => a - b)[Math.ceil(share * values.length) - 1];
}
