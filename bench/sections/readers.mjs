import { figure, judged, printTable } from '../report.mjs';
import { child, medians } from '../storage/children.mjs';

const MANY = 10_000;

export function readers({ repeat }) {
  const job = (count, owners) => () => child('../readers/cost.mjs', count, owners);
  const [oneOwn, manyOwn, oneAny, manyAny] = medians(repeat, [job(1, 1), job(MANY, 1), job(1, MANY), job(MANY, MANY)]);
  printTable(
    'A commit of one change to a view of 100,000 rows, until its filtered reader has it',
    ['Changes to', 'One reader, µs', `${figure(MANY)} readers, µs`, 'Ratio', 'Target', 'Result'],
    [
      ["one reader's rows", oneOwn, manyOwn],
      ['any rows, which a lone reader seldom hears of', oneAny, manyAny],
    ].map(([label, one, many]) => [
      label,
      figure(one.micros, 2),
      figure(many.micros, 2),
      ...judged(many.micros / one.micros, 'at most', 3),
    ]),
  );
  console.log(`\nA further reader and its first ten rows take ${figure(manyAny.openMicros, 1)} µs.`);
}
