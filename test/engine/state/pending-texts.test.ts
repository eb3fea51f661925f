import { Table as ArrowTable, Int32, Utf8, vectorFromArray } from 'apache-arrow';
import { expect, test } from 'vitest';
import { open } from '../../../src/index.ts';
import { handlesOf } from '../../../src/warehouse/library/handles.ts';
import { LibrarySession } from '../../../src/warehouse/library/session.ts';
import { Warehouse } from '../../../src/warehouse/warehouse.ts';

const COUNT = 3000;
const noteOf = (id) => (id % 7 === 0 ? null : `nøte ${id}`);
const rowsFrom = (first, count = COUNT, note = noteOf) =>
  Array.from({ length: count }, (_, i) => ({ id: first + i, kind: `kind ${i % 3}`, note: note(first + i) }));

function asArrow(rows) {
  const column = (name, type) =>
    vectorFromArray(
      rows.map((row) => row[name]),
      type,
    );
  return new ArrowTable({
    id: column('id', new Int32()),
    kind: column('kind', new Utf8()),
    note: column('note', new Utf8()),
  });
}

async function filled(shape, rows = rowsFrom(0)) {
  const warehouse = new Warehouse();
  const session = new LibrarySession(warehouse);
  const run = async (script) => (await session.run(script, {})).at(-1);
  await run('table t (id: Int key, kind: String, note: String?)');
  const table = handlesOf(session).table('t');
  table.insert(shape(rows));
  return { run, table, codes: () => warehouse.database.state.dictionary.size };
}

const SHAPES = [
  ['objects', (rows) => rows],
  ['Arrow', asArrow],
];

test.each(SHAPES)('new texts from %s get codes only as they are read', async (_, shape) => {
  const { run, codes } = await filled(shape);
  const before = codes();
  expect(before).toBeLessThan(COUNT / 8);
  expect(await run('[r.note | r <- t; r.id = 2001]')).toEqual(['nøte 2001']);
  expect(codes()).toBeLessThanOrEqual(before + 1);
  expect(await run('t')).toEqual(rowsFrom(0));
  expect(codes()).toBe(3 + rowsFrom(0).filter(({ note }) => note).length);
});

test.each(SHAPES)('a pending text from %s is found by every kind of search', async (_, shape) => {
  for (const query of [
    "[r.id | r <- t; r.note = 'nøte 2001']",
    "[r.id | n <- [2001]; r <- t; r.note = 'nøte ' ++ toString n]",
    "table u (note: String); insert into u [(note: 'nøte 2001')]; [r.id | r <- t; s <- u; r.note = s.note]",
    "view v = [r.id | r <- t; r.note = 'nøte 2001']; v",
  ])
    expect(await (await filled(shape)).run(query), query).toEqual([2001]);
});

test.each(SHAPES)('pending texts from %s leave with their rows, their batch or their table', async (_, shape) => {
  const { run, table, codes } = await filled(shape);
  const before = codes();
  expect(() => table.insert(shape([...rowsFrom(COUNT), ...rowsFrom(5, 1)]))).toThrow(`at index ${COUNT}: t would have`);
  expect(codes()).toBe(before);
  table.delete(rowsFrom(0, 2000));
  table.insert(shape(rowsFrom(COUNT, 100, () => null)));
  table.upsert({ id: 2001, kind: 'kind 0', note: 'other' });
  expect(await run('[r.note | r <- t; r.id = 2001 or r.id = 2003 or r.id = 3001]')).toEqual([
    null,
    'nøte 2003',
    'other',
  ]);
  await run('drop t');
  expect(codes()).toBe(0);
});

test('texts are interned again once they begin to repeat', async () => {
  const db = await open();
  await db.run('table t (id: Int key, kind: String, note: String?)');
  db.table('t').insert(rowsFrom(0, 100_000, (id) => `the address of customer ${(id * id + id) % 1009}`));
  const [[bytes]] = await db.run('[s.bytes | s <- system.tables]');
  expect(bytes / 100_000).toBeLessThan(32);
});
