import { deepStrictEqual } from 'node:assert';
import { fork } from 'node:child_process';
import { EventEmitter, once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { postgresPrograms } from '../../test/support/cluster.mjs';
import { ANSWERS, CLIENTS, Probe, percentile, SCALE, SCRIPT, SECONDS, startPgbench } from '../postgres/pgbench.mjs';
import { figure, judged, printTable } from '../report.mjs';
import { scratchFile } from '../scratch.mjs';

const PUBLISHED = {
  ...ANSWERS,
  moved: 'select aid, abalance from pgbench_accounts where abalance <> 0',
  latest: 'select n from probe',
};
const PUBLISHING = `${SCRIPT}
  view moved = [(aid: a.aid, abalance: a.abalance) | a <- accounts; a.abalance <> 0];
  view latest = [(n: p.n) | p <- probe];
  ${Object.keys(PUBLISHED)
    .map((name) => `publish ${name} to env 'BENCH_URL' with (table: 'marts.${name}');`)
    .join('\n')}`;

/** The server delivers a notification when its transaction commits, which is when readers can see the row. */
const ANNOUNCE = `create function announce() returns trigger language plpgsql as
    $$ begin perform pg_notify('published', new.n::text); return null; end $$;
  create trigger announce after insert or update on marts.latest for each row execute function announce();
  listen published`;

export async function service() {
  if (!postgresPrograms) return console.log("\nSKIPPED: the service section needs Debian's postgresql package");
  const { cluster, load } = await startPgbench();
  const fullRate = await load();
  const [client, listener] = [await cluster.connect(), await cluster.connect()];
  const args = [scratchFile('service.iqldb'), PUBLISHING, 'by_branch', 'tills', 'latest'];
  const env = { ...process.env, BENCH_URL: cluster.url() };
  const backend = fork(new URL('../postgres/backend.mjs', import.meta.url), args, { env });
  const exited = once(backend, 'exit');
  const failure = () => exited.then(() => Promise.reject(new Error('the program that follows has ended')));
  const answer = async () => (await Promise.race([once(backend, 'message'), failure()]))[0];
  const figures = () => backend.send('figures') && answer();
  try {
    await answer();
    // The first load is published in the background.
    while (!(await client.query("select to_regclass('marts.latest') as made")).rows[0].made) {
      deepStrictEqual((await figures()).problems, []);
      await sleep(100);
    }
    const added = new EventEmitter();
    listener.on('notification', ({ payload }) => added.emit('mark', Number(payload)));
    await listener.query(ANNOUNCE);
    const probe = new Probe(client, { added, failure });
    await probe.caughtUp();
    await figures();
    const { result: rate, delays } = await probe.during(load(fullRate / 2));
    const measured = await figures();
    deepStrictEqual(measured.problems, []);
    for (const [name, sql] of Object.entries(PUBLISHED)) {
      const table = `table marts.${name}`;
      deepStrictEqual(await cluster.sql(`(${sql} except all ${table}) union all (${table} except all ${sql})`), []);
    }
    report({ fullRate, rate, delays, ...measured });
  } finally {
    await Promise.all([client.end(), listener.end()]);
    if (backend.connected) backend.disconnect();
    await exited.finally(cluster.remove);
  }
}

function report({ fullRate, rate, delays, reads, failedReads, longestHold, longestWait }) {
  printTable(
    `\`db.follow()\` behind pgbench (scale ${SCALE}, ${CLIENTS} clients, ${SECONDS} s), from commit to published table`,
    ['Full rate alone', 'Rate', 'Probes', 'Median, ms', 'Longest, ms', 'Reads', 'Longest hold of the event loop, ms'],
    [
      [fullRate, rate, delays.length, percentile(delays, 0.5), percentile(delays, 1), reads, longestHold].map((it) =>
        figure(it),
      ),
    ],
  );
  printTable(
    "Against the targets; the published tables equal PostgreSQL's answers",
    ['Measure', 'Value', 'Target', 'Result'],
    [
      ['99th percentile, ms', ...judged(percentile(delays, 0.99), 'at most', 100, 1)],
      ['failed reads', ...judged(failedReads, 'at most', 0, 0)],
      ['longest hold of the event loop without computing, ms', ...judged(longestWait, 'at most', 50, 1)],
    ],
  );
}
