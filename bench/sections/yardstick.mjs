import { execSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { figure, judged, printTable } from '../report.mjs';
import { sample } from '../sample.mjs';

const BENCH = new URL('..', import.meta.url);

/** The engines that have each view. */
const ENGINES = {
  V2: ['iql', 'db-ivm', 'triggers', 'limit'],
  V3: ['iql', 'db-ivm', 'triggers', 'limit'],
  V4: ['iql', 'db-ivm'],
  V5: ['iql', 'db-ivm'],
};

/** `limit` is no peer: it is written by hand for one view, and shows how fast JavaScript can go. */
const PEERS = ['db-ivm', 'triggers'];

export function yardstick({ orders, repeat }) {
  installPeers();
  const jobs = Object.entries(ENGINES).flatMap(([view, engines]) =>
    engines.map((engine) => ({ engine, view, orders, workload: 'uniform' })),
  );
  const results = sample(jobs, repeat);
  printTable(
    `Beside the peers, at ${figure(orders)} orders`,
    ['View', 'Engine', 'Changes/s, batches of 1,000', 'Changes/s, one by one', 'Load, ms', 'Bytes an order'],
    results.map((r) => [r.view, r.engine, ...[r.batched, r.single, r.loadMs, r.bytesPerOrder].map((n) => figure(n))]),
  );
  printTable('The targets for iql', ['View', 'Measure', 'Value', 'Target', 'Result'], targets(results));
}

function targets(results) {
  const of = (view, engine) => results.find((result) => result.view === view && result.engine === engine);
  const speed = (view, rivals, bound) =>
    ['batched', 'single'].map((mode) => {
      const [fastest] = rivals.map((engine) => of(view, engine)).sort((a, b) => b[mode] - a[mode]);
      const measure = `changes/s ${mode === 'batched' ? 'in batches' : 'one by one'}, over ${fastest.engine}`;
      return [view, measure, ...judged(of(view, 'iql')[mode] / fastest[mode], 'at least', bound)];
    });
  const { loadMs, bytesPerOrder } = of('V2', 'iql');
  return [
    ...Object.entries(ENGINES).flatMap(([view, engines]) =>
      speed(
        view,
        engines.filter((engine) => PEERS.includes(engine)),
        2,
      ),
    ),
    ...speed('V2', ['limit'], 0.5),
    ['V2', 'load time, over triggers', ...judged(loadMs / of('V2', 'triggers').loadMs, 'under', 0.5)],
    ['V2', 'bytes an order', ...judged(bytesPerOrder, 'at most', 130, 0)],
  ];
}

function installPeers() {
  // npm writes this file last, so an install that was cut short is done again.
  if (existsSync(new URL('node_modules/.package-lock.json', BENCH))) return;
  console.error('Installing the peers into bench/node_modules. Compiling SQLite can take over a minute.');
  execSync('npm ci', { cwd: BENCH, stdio: ['ignore', process.stderr, process.stderr] });
}
