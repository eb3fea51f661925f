import { expect, test } from 'vitest';
import { fillIndex } from '../../../src/engine/state/index-fill.ts';
import { State } from '../../../src/engine/state/state.ts';
import { Table } from '../../../src/engine/state/table.ts';

const ROWS = 3000;
const scattered = (i) => Math.imul(i, 0x2c1b3c6d) >>> 4;
const KEYS = {
  'small numbers': (i) => i % 700,
  'one number': () => 3,
  'small numbers, with nulls and strays': (i) => [null, -1, 2 ** 40, 4 * ROWS][i % 97] ?? (i % 5 === 0 ? null : i >> 1),
  'scattered numbers': (i) => scattered(i >> 1),
  'scattered numbers, and then small ones': (i) => (i < 0.7 * ROWS ? scattered(i) : i % 50),
  'fractions and large numbers': (i) => (i % 2 === 0 ? (i % 300) / 4 : 2 ** 45 + (i % 900)),
  nulls: () => null,
};

function rowsWith(index, key) {
  const rows = [];
  for (let row = index.findValues(key); row !== 0; row = index.next(row)) rows.push(row);
  return rows.sort((a, b) => a - b);
}

test.each(Object.entries(KEYS))('an index that is filled with %s finds each row, and can be changed', (_, keyOf) => {
  const state = new State();
  state.fillIndex = fillIndex;
  const table = new Table(state, ['exact', 'number', 'exact'], [0]);
  for (let i = 0; i < ROWS; i++) table.insert([i * 3, keyOf(i), i % 3]);
  for (let row = 5; row < ROWS; row += 7) table.remove(row);
  table.commit();
  table.reindex();
  const indexes = [[], [1], [1, 2]].map((columns) => ({ columns, index: table.useIndexOn(columns) }));
  const check = () => {
    const rows = [...table.rows()];
    expect(rows.map((row) => table.primary.findValues(table.values(row), [0]))).toEqual(rows);
    expect(table.primary.size).toBe(rows.length);
    for (const { columns, index } of indexes) {
      const keyAt = (row) => columns.map((i) => table.columns[i].get(row));
      const groups = new Map();
      for (const row of rows) groups.get(`${keyAt(row)}`)?.push(row) ?? groups.set(`${keyAt(row)}`, [row]);
      expect(Array.from(groups.values(), ([row]) => rowsWith(index, keyAt(row)))).toEqual([...groups.values()]);
      expect(index.size).toBe(groups.size);
    }
  };
  check();
  for (const row of [...table.rows()]) if (row % 2 === 0) table.remove(row);
  for (let i = 0; i < 500; i++) table.insert([i * 3 + 1, keyOf(i), 1]);
  check();
});
