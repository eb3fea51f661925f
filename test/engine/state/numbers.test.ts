import { expect, test } from 'vitest';
import { Column } from '../../../src/engine/state/column.ts';
import { Dictionary } from '../../../src/engine/state/dictionary.ts';

function packed() {
  const column = new Column('exact', new Dictionary());
  column.resize(2);
  column.startPacked();
  column.set(0, 255);
  column.resize(3);
  return column;
}

test.each([
  [7, 1],
  [256, 4],
  [-1, 4],
  [2 ** 32 + 1, 8],
  [null, 8],
  [2n ** 70n, 8],
])('a packed column, and a copy of one, hold %s in %i bytes', (value, bytes) => {
  const copy = new Column('exact', new Dictionary());
  copy.copy(packed());
  for (const column of [packed(), copy]) {
    column.set(1, value);
    expect([0, 1, 2].map((row) => column.get(row))).toEqual([255, value, 0]);
    expect(column.flat.byteLength).toBe(3 * bytes);
  }
});

test('a packed column gives whole integers to one who writes them directly', () => {
  const column = packed();
  column.data[1] = -1000;
  expect([column.at(0), column.at(1)]).toEqual([255, -1000]);
});
