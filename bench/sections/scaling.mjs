import { figure, judged, printTable } from '../report.mjs';
import { sample } from '../sample.mjs';

const CASES = [
  ...['uniform', 'skewed'].flatMap((workload) =>
    ['V2', 'V3', 'V4', 'V5'].map((view) => ({ view, workload, label: workload })),
  ),
  { view: 'V3', workload: 'losing-top', label: 'one group loses its maximum' },
  { view: 'V5', workload: 'losing-top', label: 'one group loses its top row' },
  { view: 'median', workload: 'losing-median', label: 'one group loses its median' },
];

const MODES = { batched: 'in batches', single: 'one by one' };

export function scaling({ orders, repeat }) {
  const sizes = [Math.round(orders / 10), orders];
  const jobs = CASES.flatMap((tried) => sizes.map((size) => ({ ...tried, engine: 'iql', orders: size })));
  const results = sample(jobs, repeat);
  const rows = CASES.flatMap(({ view, label }, i) => {
    const [small, large] = results.slice(2 * i, 2 * i + 2);
    const modes = Object.keys(MODES).filter((mode) => mode === 'single' || mode in small);
    return modes.map((mode) => {
      const costs = [small, large].map((result) => 1e6 / result[mode]);
      return [
        view,
        label,
        MODES[mode],
        ...costs.map((cost) => figure(cost, 2)),
        ...judged(costs[1] / costs[0], 'at most', 3),
      ];
    });
  });
  printTable(
    'The cost of a change at ten times the rows',
    ['View', 'Workload', 'Changes', ...sizes.map((size) => `µs at ${figure(size)}`), 'Ratio', 'Target', 'Result'],
    rows,
  );
}
