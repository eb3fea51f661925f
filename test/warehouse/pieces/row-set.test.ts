import { expect, test } from 'vitest';
import { RowSet } from '../../../src/warehouse/tables/row-set.ts';

const EDGES = [0, 1, 30, 31, 32, 33, 63, 64, 65, 127, 130];
const RANGES = EDGES.flatMap((first) => EDGES.filter((end) => end >= first).map((end) => [first, end]));

test('ranges begin and end anywhere in a word', () => {
  const rows = Array.from({ length: 140 }, (_, row) => row);
  for (const [first, end] of RANGES) {
    const set = new RowSet(130);
    set.addAll(first, end - first);
    expect(rows.filter((row) => set.has(row))).toEqual(rows.slice(first, end));
    expect(RANGES.filter(([from, to]) => set.hasAnyOf(from, to - from))).toEqual(
      RANGES.filter(([from, to]) => Math.max(from, first) < Math.min(to, end)),
    );
  }
});

test('adding a row makes room, and tells whether it is new', () => {
  const set = new RowSet(1);
  expect([31, 32, 1000, 31, 32, 1000].map((row) => set.add(row))).toEqual([true, true, true, false, false, false]);
});
