import { figure, judged, printTable } from '../report.mjs';
import { child, medians } from '../storage/children.mjs';

const GROUPS = { fixed: 'keep their size', growing: 'grow with the table' };

export function lineage({ orders, repeat }) {
  const sizes = [Math.round(orders / 10), orders];
  const results = Object.entries(GROUPS).map(([groups, label]) => ({
    label,
    bySize: medians(
      repeat,
      sizes.map((size) => () => child('../lineage/trace.mjs', groups, size)),
    ),
  }));
  printTable(
    'Tracing one row of a join of three tables with grouping',
    ['Groups', 'Orders', 'First trace, ms', 'Warm, ms', 'Rows returned', 'µs a row'],
    results.flatMap(({ label, bySize }) =>
      bySize.map(({ cold, ms, rows, perRow }, i) => [
        label,
        figure(sizes[i]),
        figure(cold, 1),
        figure(ms, 2),
        figure(rows),
        figure(perRow, 2),
      ]),
    ),
  );
  printTable(
    'The warm time for each row returned, at ten times the orders',
    ['Groups', 'Ratio', 'Target', 'Result'],
    results.map(({ label, bySize: [small, large] }) => [label, ...judged(large.perRow / small.perRow, 'at most', 2)]),
  );
}
