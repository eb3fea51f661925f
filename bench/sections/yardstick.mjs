import { gzipSync } from 'node:zlib';
import { compiledModule } from '../engines/iql-compiled.mjs';
import { installPeers } from '../peers.mjs';
import { figure, judged, printTable } from '../report.mjs';
import { geometricMean, sample } from '../sample.mjs';

/** The engines that have each view. */
const ENGINES = {
  V2: ['iql', 'iql-compiled', 'db-ivm', 'triggers', 'limit'],
  V3: ['iql', 'db-ivm', 'triggers', 'limit'],
  V4: ['iql', 'db-ivm'],
  V5: ['iql', 'db-ivm'],
};

/** `limit` is no peer: it is written by hand for one view, and shows how fast JavaScript can go. */
const PEERS = ['db-ivm', 'triggers'];

const MODES = { batched: 'in batches', single: 'one by one' };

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
  const fastest = (view, rivals, mode) => rivals.map((engine) => of(view, engine)).sort((a, b) => b[mode] - a[mode])[0];
  const lead = (view, rivals, mode) => of(view, 'iql')[mode] / fastest(view, rivals, mode)[mode];
  const speed = (view, rivals, bound) =>
    Object.keys(MODES).map((mode) => {
      const measure = `changes/s ${MODES[mode]}, over ${fastest(view, rivals, mode).engine}`;
      return [view, measure, ...judged(lead(view, rivals, mode), 'at least', bound)];
    });
  const views = Object.keys(ENGINES);
  const peersOf = (view) => ENGINES[view].filter((engine) => PEERS.includes(engine));
  const meanLead = (mode) => geometricMean(views.map((view) => lead(view, peersOf(view), mode)));
  const { loadMs, bytesPerOrder } = of('V2', 'iql');
  return [
    ...views.flatMap((view) => speed(view, peersOf(view), 3)),
    ...Object.keys(MODES).map((mode) => [
      'all',
      `changes/s ${MODES[mode]}, over the fastest peer, geometric mean`,
      ...judged(meanLead(mode), 'at least', 5),
    ]),
    ...['V2', 'V3'].flatMap((view) => speed(view, ['limit'], 0.9)),
    ['V2', 'load time, over triggers', ...judged(loadMs / of('V2', 'triggers').loadMs, 'under', 0.5)],
    ['V2', 'bytes an order', ...judged(bytesPerOrder, 'at most', 100, 0)],
    ...Object.keys(MODES).map((mode) => [
      'V2',
      `compiled, changes/s ${MODES[mode]}, over the library`,
      ...judged(of('V2', 'iql-compiled')[mode] / of('V2', 'iql')[mode], 'at least', 1),
    ]),
    ['V2', 'compiled, kB gzipped', ...judged(gzipSync(compiledModule('V2')).length / 1000, 'under', 30, 1)],
  ];
}
