import { expect, test } from 'vitest';
import { Numbers } from '../../../src/engine/state/numbers.ts';
import { sortedBy, sortRows } from '../../../src/engine/state/radix-sort.ts';
import { forEachSeed } from '../../property/seeds.ts';

const EDGES = [0, -0, 5e-324, -5e-324, 2 ** 53, -(2 ** 53), 1.1, -1.1, 1.1000000000000003, Infinity, -Infinity];

test('rows are sorted as by comparison, and equal ones keep their order', () =>
  forEachSeed(20, async (random) => {
    const draw = () => (random.chance(0.1) ? random.pick(EDGES) : random.between(-300, 300) / random.pick([1, 7]));
    const numbers = Float64Array.from({ length: random.pick([0, 1, 3, 2000]) }, draw);
    const rows = [...numbers.keys()].filter(() => random.chance(0.8)).reverse();
    const expected = rows.toSorted((a, b) => Number(numbers[a] > numbers[b]) - Number(numbers[a] < numbers[b]));
    expect([...sortedBy(Int32Array.from(rows), numbers)]).toEqual(expected);
  }));

const DRAWS = [
  (random) => random.between(0, 3),
  (random) => random.between(-400, 400),
  (random) => random.pick([-(2 ** 31), -1, 0, 2 ** 31 - 1]),
  (random) => 2 ** 40 + random.between(0, 400),
  (random) => random.between(-400, 400) / 7,
];

test('ties in one column are sorted by the next, in either direction', () =>
  forEachSeed(40, async (random) => {
    const length = random.pick([2, 50, 1500]);
    const columns = Array.from({ length: random.between(1, 3) }, () => {
      const [numbers, draw] = [new Numbers(), random.pick(DRAWS)];
      numbers.resize(length);
      for (let row = 0; row < length; row++) numbers.put(row, draw(random));
      return numbers;
    });
    const descending = columns.map(() => random.chance(0.5));
    const order = (a, b) =>
      columns.reduce((sign, it, i) => sign || (it.at(a) - it.at(b)) * (descending[i] ? -1 : 1), 0);
    const rows = Int32Array.from({ length }, (_, row) => row);
    const expected = [...rows].sort(order);
    expect(sortRows(rows, columns, descending)).toBe(
      expected.some((row, i) => i > 0 && order(expected[i - 1], row) === 0),
    );
    expect([...rows]).toEqual(expected);
  }));
