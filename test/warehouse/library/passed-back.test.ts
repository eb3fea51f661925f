import path from 'node:path';
import { expect, test } from 'vitest';
import { open } from '../../../src/index.ts';
import { iql } from '../../support/command.ts';
import { folderWith } from '../../support/folder.ts';
import { inBothModes, refusal } from '../../support/library.ts';

const COLUMNS = {
  Int: [1, -(10n ** 30n)],
  Float: [0.1, 1e300, 5e-324, 2 ** 53],
  'Decimal(2)': ['4.50', '-12345678901234567890.01'],
  Decimal: ['1', '0.000000000000000000001'],
  String: ['4.50', '2025-03-01'],
  Bool: [true, false],
  Date: ['0001-01-01', '2025-03-01'],
  Timestamp: ['2025-03-01T00:00:00', '9999-12-31T23:59:59.999999'],
  '[Date?]': [[], ['2025-03-01', null]],
  'Bag Decimal(1)': [['1.5', '1.5'], []],
  '{Int, Float}': [
    [1, 0.5],
    [2, 3],
  ],
  '{String, Date, Decimal(1)}': [
    ['2025-03-01', '2025-03-01', '1.0'],
    ['a', '2025-03-02', '2.5'],
  ],
  '[{Int, Date?}]': [
    [
      [1, '2025-03-01'],
      [2, null],
    ],
    [[3, null]],
  ],
  '(day: Date, n: Decimal(1)?)': [
    { day: '2025-03-01', n: '1.0' },
    { day: '2025-03-02', n: '2.0' },
  ],
};

inBothModes((opened) => {
  test.each(Object.entries(COLUMNS))('a row with a %s can be passed back', async (type, values) => {
    const db = await opened(`table t (id: Int key, x: ${type}); view v = [o | o <- t]`);
    const [table, view] = [db.table('t'), db.view('v')];
    table.insert(values.map((x, id) => ({ id, x })));
    const rows = view.value();
    for (const row of rows) {
      for (const where of [row, { x: row.x }]) {
        const changes = view.changes({ where });
        expect((await changes.next()).value.added).toEqual([row]);
        await changes.return();
      }
      const found = await db.run(
        `[o.id | o <- t; o = row]; [o.id | o <- t; row.x = o.x]; [o.id | o <- t; member [row] o];
        member t row; member t.x row.x; count (t -- [row]); count [o | o <- t; member rows o]`,
        { row, rows },
      );
      expect(found).toEqual([[row.id], [row.id], [row.id], true, true, rows.length - 1, rows.length]);
    }
    const [first, ...rest] = rows;
    const writes = [
      () => table.insert(rows),
      () => table.upsert(rows),
      () => db.run('insert into t rows', { rows }),
      () => db.run('upsert into t first; insert into t rest', { first, rest }),
      () => db.run('insert into t [first]; insert into t pairs', { first, pairs: rest.map(Object.values) }),
      () =>
        db.run('insert into t {first.id, first.x}; insert into t rest; update t o set x = first.x where o.id = 0', {
          first,
          rest,
        }),
    ];
    for (const write of writes) {
      table.delete(rows);
      expect(view.value()).toEqual([]);
      await write();
      expect(view.value()).toEqual(rows);
    }
  });

  test('passed rows can be gone through, and nulls stay null', async () => {
    const db = await opened('table t (day: Date key, price: Decimal(2)?, at: Timestamp?)');
    const rows = [
      { day: '2025-03-01', price: '4.50', at: null },
      { day: '2025-03-02', price: null, at: '2025-03-02T08:00:00' },
    ];
    await db.run('insert into t [r | r <- rows; r.day != null]', { rows });
    expect(await db.run('t; [o.day | o <- t; r <- rows; o.price = r.price]', { rows })).toEqual([rows, ['2025-03-01']]);
    await db.run('upsert into t row; delete from t o where member rows.day o.day', { row: rows[1], rows: [rows[0]] });
    expect(await db.run('t')).toEqual([[rows[1]]]);
  });

  test('other text stays text, and nothing is rounded', async () => {
    const db = await opened('table t (price: Decimal(2)?)');
    expect(await db.run("row; row.price ++ '!'", { row: { price: '4.50' } })).toEqual([{ price: '4.50' }, '4.50!']);
    expect(await refusal(() => db.run("insert into t ['4.50']"))).toContain('cannot take String');
    for (const script of ['insert into t xs', 'insert into t [x | x <- xs]'])
      expect(await refusal(() => db.run(script, { xs: ['4.50', 'free'] }))).toContain('cannot take String');
    expect(await refusal(() => db.run('insert into t x', { x: '4.505' }))).toContain('does not fit');
  });
});

test('a stored view reads a passed value in the same way when it is opened again, or dumped', async () => {
  const file = path.join(folderWith(), 'w.iqldb');
  const db = await open(file);
  await db.run('table t (p: Decimal(1)); view v = [o.p | o <- t; o.p > least]', { least: '1.5' });
  await db.close();
  const again = await open(file);
  expect(await again.run('insert into t [1, 2]; v')).toEqual([['2.0']]);
  await again.close();
  const fromDump = await open();
  expect(await fromDump.run(`${iql(['dump', '--db', file]).stdout} insert into t [1, 2]; v`)).toEqual([['2.0']]);
});
