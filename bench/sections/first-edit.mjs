import { figure, judged, printTable } from '../report.mjs';
import { geometricMean } from '../sample.mjs';
import { child, medians } from '../storage/children.mjs';

const EDITS = [
  'rows: narrow on a held field',
  'rows: widen',
  'few rows: add a field',
  'groups: coarser',
  'groups: narrow',
];

export function firstEdit({ orders, repeat }) {
  const results = medians(
    repeat,
    EDITS.map((name) => () => child('../adaptation/first.mjs', orders, name)),
  );
  const ratios = results.map(({ redefine, declare }) => declare / redefine);
  printTable(
    `The first edit of a process, at ${figure(orders)} orders`,
    ['Edit', 'Redefine, ms', 'Declare, ms', 'Declare / redefine', 'Target', 'Result'],
    [
      ...results.map(({ redefine, declare }, i) => [
        EDITS[i],
        ...[redefine, declare, ratios[i]].map((it) => figure(it, 1)),
        '-',
        '-',
      ]),
      ['geometric mean', '-', '-', ...judged(geometricMean(ratios), 'at least', orders >= 10_000_000 ? 30 : 10)],
    ],
  );
}
