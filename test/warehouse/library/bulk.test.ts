import * as arrow from 'apache-arrow';
import { expect, test } from 'vitest';
import { open } from '../../../src/index.ts';
import { folderWith } from '../../support/folder.ts';

const SCRIPT = `table t (a: Int key, b: Int key, size: Int?, label: String);
  view pairs = count [x | x <- t; y <- t; y.a = x.a; y.b = x.b + 1];
  view sizes = sum t.size;`;

/** Every thousandth size needs more than 32 bits, and so does not go with the rest of its block. */
const sizeOf = (i) => (i % 1000 === 999 ? 2 ** 40 + i : i % 500 === 0 ? null : -i);
const rowsFrom = (first, count) =>
  Array.from({ length: count }, (_, at) => first + at).map((i) => ({
    a: Math.floor(i / 4),
    b: i % 4,
    size: sizeOf(i),
    label: ['', 'é', 'ab', 'aab', 'abb'][i % 5],
  }));

function asArrow(rows) {
  const column = (name, type, convert = (value) => value) =>
    arrow.vectorFromArray(
      rows.map((row) => (row[name] === null ? null : convert(row[name]))),
      type,
    );
  const whole = new arrow.Table({
    a: column('a', new arrow.Int64(), BigInt),
    b: column('b', new arrow.Int32()),
    size: column('size', new arrow.Int64(), BigInt),
    label: column('label', new arrow.Utf8()),
  });
  return whole.slice(0, 700).concat(whole.slice(700));
}

const CASES = [
  ['objects in memory', (rows) => rows, false],
  ['Arrow in memory', asArrow, false],
  ['Arrow in a file', asArrow, true],
];

test.each(CASES)('%s go in by blocks, also into freed rows, and all or not at all', async (_, shape, isStored) => {
  const db = await open(isStored ? `${folderWith()}/w.iqldb` : undefined);
  await db.run(SCRIPT);
  const table = db.table('t');
  table.insert(shape(rowsFrom(0, 2400)));
  table.delete(rowsFrom(0, 1200));
  const [repeated, bad] = [rowsFrom(2400, 1500), rowsFrom(2400, 1500)];
  repeated[1300] = repeated[1299];
  bad[1300].label = null;
  expect(() => table.insert(shape(repeated))).toThrow('at index 1300: t would have two rows');
  expect(() => table.insert(shape(bad))).toThrow('at index 1300: label: expected String, got null');
  table.insert(shape(rowsFrom(2400, 1600)));
  const rows = rowsFrom(1200, 2800);
  expect(await db.run('t; pairs; sizes')).toEqual([rows, 2100, rows.reduce((sum, { size }) => sum + size, 0)]);
  await db.close();
});

test('of two faults in a batch, the earlier is reported', async () => {
  const db = await open();
  await db.run(SCRIPT);
  const rows = rowsFrom(0, 100);
  [rows[50], rows[60]] = [rows[0], 'no row'];
  expect(() => db.table('t').insert(rows)).toThrow('at index 50:');
});
