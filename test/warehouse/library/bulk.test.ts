import * as arrow from 'apache-arrow';
import { expect, test } from 'vitest';
import { open } from '../../../src/index.ts';
import { folderWith } from '../../support/folder.ts';

const SCRIPT = `table t (a: Int key, b: Int key, size: Int?, label: String);
  view sizes = sum t.size;`;
/** A view that joins the table with itself must hear of each row before the next enters. The other gives the same count. */
const SELF_JOIN = 'view pairs = count [x | x <- t; y <- t; y.a = x.a; y.b = x.b + 1];';
const JOIN = `table u (b: Int); insert into u [(b: 1), (b: 2), (b: 3)];
  view pairs = count [x | x <- t; y <- u; y.b = x.b + 1];`;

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
].flatMap((form) => [SELF_JOIN, JOIN].map((pairs) => [...form, pairs]));

test.each(CASES)(
  '%s go in by blocks, also into freed rows, and all or not at all',
  async (_, shape, isStored, pairs) => {
    const db = await open(isStored ? `${folderWith()}/w.iqldb` : undefined);
    await db.run(SCRIPT + pairs);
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
  },
);

test('of two faults in a batch, the earlier is reported', async () => {
  const db = await open();
  await db.run(SCRIPT);
  const rows = rowsFrom(0, 100);
  [rows[50], rows[60]] = [rows[0], 'no row'];
  expect(() => db.table('t').insert(rows)).toThrow('at index 50:');
});

test.each([1, 100])(
  'objects may have their fields in any order, and lack optional ones: %i at a time',
  async (atOnce) => {
    const db = await open();
    await db.run('table t (id: Int key, price: Decimal(2)?, day: Date?, note: String?)');
    class Priced {
      constructor(readonly id) {}
      get price() {
        return 1.5;
      }
    }
    const blank = { price: null, day: null, note: null };
    const shapes = [
      (id) => [{ note: 'a', day: '2024-02-29', price: '-1.25', id }, {}],
      (id) => [{ id, price: '12345678901.00', note: 'a' }, {}],
      (id) => [{ id }, {}],
      (id) => [
        { day: undefined, id, price: '7' },
        { day: null, price: '7.00' },
      ],
      (id) => [new Priced(id), { price: '1.50' }],
    ];
    const pairs = Array.from({ length: 100 }, (_, id) => shapes[id % shapes.length](id));
    const inputs = pairs.map(([input]) => input);
    const table = db.table('t');
    for (let at = 0; at < inputs.length; at += atOnce) table.insert(inputs.slice(at, at + atOnce));
    const rows = pairs.map(([input, read]) => ({ ...blank, ...input, ...read }));
    expect(() => table.insert({ note: 'b', id: 100, other: 1 })).toThrow('there is no field other');
    expect(() => table.insert({ note: 'b' })).toThrow('the field id is missing');
    expect(() => table.insert({ id: 100, note: '\ud800' })).toThrow('a lone surrogate');
    expect(await db.run('t')).toEqual([rows]);
  },
);

test('keys of every spread are found after blocks of them, and a repeated one is refused', async () => {
  const spreads = [
    (i) => i,
    (i) => i * 1000,
    (i) => -i,
    (i) => (i % 3 === 0 ? i : 2 ** 40 + i),
    (i) => (i * 7919) % 5003,
  ];
  for (const keyOf of spreads) {
    const db = await open();
    await db.run(`table t (id: Int key, g: Int?); table u (g: Int key);
      view v = count [x | y <- u; x <- t; x.g = y.g]`);
    const rows = Array.from({ length: 5000 }, (_, i) => ({ id: keyOf(i), g: i % 10 === 9 ? null : keyOf(i >> 2) }));
    const table = db.table('t');
    table.insert(rows.slice(0, 3000));
    expect(() => table.insert([...rows.slice(3000), rows[17]])).toThrow('at index 2000: t would have two rows');
    table.insert(rows.slice(3000));
    db.table('u').insert(Array.from({ length: 1250 }, (_, i) => ({ g: keyOf(i) })));
    expect(db.view('v').value()).toBe(4500);
    table.delete(rows);
    expect(await db.run('count t; v')).toEqual([0, 0]);
  }
});

test('texts from Arrow that differ in any one byte stay apart', async () => {
  const texts = Array.from({ length: 20 }, (_, length) => 'x'.repeat(length)).flatMap((text) => [
    text,
    ...Array.from(text, (_, at) => `${text.slice(0, at)}y${text.slice(at + 1)}`),
  ]);
  const rows = rowsFrom(0, 4000).map((row, i) => ({ ...row, label: texts[(i >> 2) % texts.length] }));
  const db = await open();
  await db.run(`${SCRIPT} view labels = distinct t.label`);
  db.table('t').insert(asArrow(rows));
  expect(await db.run('t')).toEqual([rows]);
});
