import { figure, judged, printTable } from '../report.mjs';
import { child, medians } from '../storage/children.mjs';

const FEW_ROWS = 1000;
const EVOLUTIONS = [20, 200];
const WAYS = { script: 'one script', again: 'that script again', runs: 'a run for each', adds: 'an `add` in each' };
const LENGTHS = [125, 250, 500];

export function pathways({ orders: rows, repeat }) {
  const measure = (script, argumentLists) =>
    medians(
      repeat,
      argumentLists.map((args) => () => child(`../pathways/${script}.mjs`, ...args)),
    );

  const [hand, pathway] = measure('union', [
    ['hand', rows],
    ['pathway', rows],
  ]);
  printTable(
    `A change through a union of three sources and a summary, at ${figure(rows)} rows`,
    ['Changes', 'µs by hand', 'µs by pathways', 'Ratio', 'Target', 'Result'],
    Object.entries({ batched: 'in batches', single: 'one by one' }).map(([mode, label]) => [
      label,
      figure(hand[mode], 2),
      figure(pathway[mode], 2),
      ...judged(pathway[mode] / hand[mode], 'at most', 2),
    ]),
  );

  const [few, many] = measure('evolve', [[FEW_ROWS], [rows]]);
  const steps = ['rename large', 'extend large', 'contract large', 'extend small', 'contract small'];
  printTable(
    'A step on a large table with views, or on a small table beside it',
    ['Step', `ms at ${figure(FEW_ROWS)}`, `ms at ${figure(rows)}`, 'Ratio', 'Target', 'Result'],
    steps.map((step) => [
      step.replace(' ', ' on the '),
      figure(few[step], 2),
      figure(many[step], 2),
      ...judged(many[step] / few[step], 'at most', 2),
    ]),
  );

  printTable(
    'Many evolutions of a table with three views',
    ['Warehouse', 'As', ...EVOLUTIONS.map((steps) => `ms for ${steps}`), 'Ratio', 'Target', 'Result'],
    ['memory', 'stored'].flatMap((place) => {
      const [short, long] = measure(
        'many',
        EVOLUTIONS.map((steps) => [steps, place]),
      );
      return Object.entries(WAYS).map(([way, label]) => [
        place,
        label,
        figure(short[way], 1),
        figure(long[way], 1),
        ...judged(long[way] / short[way], 'at most', 12),
      ]);
    }),
  );

  const times = measure(
    'long',
    LENGTHS.map((steps) => [steps]),
  ).map(({ ms }) => ms);
  printTable(
    'Checking and compiling a long pathway',
    ['Steps', 'ms', 'Against half the steps', 'Target', 'Result'],
    LENGTHS.map((steps, i) => [figure(steps), figure(times[i]), ...judged(times[i] / times[i - 1], 'at most', 2.5)]),
  );
}
