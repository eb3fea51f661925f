import { expect, test } from 'vitest';
import { Grid } from '../../../src/tools/explorer/rows/grid.ts';
import { inSlices } from '../../../src/tools/explorer/rows/slices.ts';

const VALUES = Array.from({ length: 12_000 }, (_, i) => (i * 7919) % 5003);
const gridOf = (values) =>
  new Grid(
    { kind: 'constant', type: { kind: 'list', element: { kind: 'int' } } },
    { size: values.length, weight: 0, readers: [(row) => values[row]] },
  );
const choice = { filters: [{ column: 0, text: '> 100' }], sort: { column: 0, descending: true } };
const expected = (values) => values.filter((n) => n > 100).sort((a, b) => b - a);
const cellsOf = ({ rows }) => rows.map(({ cells }) => Number(cells[0]));

test('pages and a download that share a grid take turns, and each is right', async () => {
  const grid = gridOf(VALUES);
  const turns = [];
  const sliced = (name, start) => inSlices(async (use) => turns.push(name) && use(grid), start, undefined, 0);
  const [first, middle, all] = await Promise.all([
    sliced('first', () => () => grid.page(choice)),
    sliced('middle', () => () => grid.page({ ...choice, offset: 6000 })),
    sliced('all', () => grid.exporting(choice)),
  ]);
  expect(turns.slice(0, 6)).toEqual(['first', 'middle', 'all', 'first', 'middle', 'all']);
  expect(cellsOf(first)).toEqual(expected(VALUES).slice(0, 100));
  expect(cellsOf(middle)).toEqual(expected(VALUES).slice(6000, 6100));
  expect([...all.rows].flat()).toEqual(expected(VALUES));
});

test('work ends though every slice finds other rows, and has only the last ones', async () => {
  let values = VALUES;
  const read = async (use) => {
    values = values.map((n) => n + 1);
    return use(gridOf(values));
  };
  const { rows } = await inSlices(read, (grid) => grid.exporting(choice), undefined, 0.01);
  expect(values[0]).toBeGreaterThan(1);
  expect([...rows].flat()).toEqual(expected(values));
});

test('work that nobody waits for stops after its slice', async () => {
  const read = async (use) => use(gridOf(VALUES));
  await expect(inSlices(read, (grid) => grid.exporting(choice), AbortSignal.abort(), 0)).rejects.toThrow('stopped');
});
