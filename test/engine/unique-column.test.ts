import { expect, test } from 'vitest';
import { turns } from '../../src/core/values/limits.ts';
import { open } from '../../src/index.ts';

const ROWS = 60_000;

async function joined(tag: string) {
  const db = await open();
  await db.run(`
    table lefts (side: Int, link: Int);
    table rights (side: Int, tag: Int);
    table links (link: Int, tag: Int);
    insert into lefts [{i mod 2, i} | i <- range 1 ${ROWS}];
    insert into rights [{i mod 2, ${tag}} | i <- range 1 ${ROWS}];
    insert into links [{i, i} | i <- range 1 ${ROWS}];
    view v = size [1 | l <- lefts; r <- rights; r.side = l.side; k <- links; k.link = l.link; k.tag = r.tag];`);
  return db;
}

test('a join on two columns probes both where neither is unique', async () => {
  const db = await joined('i div 10');
  expect((await db.run('explain v'))[0]).toContain('by index (r.side = l.side, r.tag = k.tag)');
});

test('a join on two columns probes a unique one alone, and both once it has stopped being unique', async () => {
  const db = await joined('i');
  expect((await db.run('explain v'))[0]).not.toContain('by index (r.side = l.side, r.tag = k.tag)');
  await db.run('insert into rights [{i + 2, 1} | i <- range 1 5000]');
  const costOf = (count: number) => {
    const before = turns();
    for (let i = 0; i < count; i++) db.table('lefts').insert({ side: 1, link: 1 });
    return (turns() - before) / count;
  };
  costOf(200);
  expect(costOf(100)).toBeLessThan(50);
  expect(db.view('v').value()).toBe(ROWS + 300);
});

test('a join of two tables probes the first column of a key alone, until many rows share it', async () => {
  const db = await open();
  await db.run(`
    table lines (bill: Int key, place: Int key, part: Int);
    table returns (bill: Int, part: Int);
    insert into lines [{i div 4, i, i mod 500} | i <- range 1 ${ROWS}];
    view v = [l.place | r <- returns; l <- lines; l.bill = r.bill; l.part = r.part];`);
  const explained = async () => (await db.run('explain v'))[0].replace(/\s+/g, ' ');
  expect(await explained()).toContain('by index (l.bill = r.bill)');
  await db.run('insert into lines [{1, -i, 500 + i} | i <- range 1 5000]');
  for (let i = 0; i < 200; i++) db.table('returns').insert({ bill: 1, part: 5 });
  expect(await explained()).toContain('by index (l.bill = r.bill, l.part = r.part)');
  expect(db.view('v').value()).toEqual(Array(200).fill(5));
});

test.each([
  ['few', 4, 'by index (l.bill = r.bill)'],
  ['many', 100, 'by index (l.bill = r.bill, l.part = r.part)'],
])('a join probes the first column of a key alone only if few rows share it: %s do', async (_, size, probe) => {
  const db = await open();
  await db.run(`
    table lines (bill: Int key, place: Int key, part: Int);
    table returns (bill: Int, part: Int);
    table parts (id: Int key, price: Int);
    insert into lines [{i div ${size}, i, i mod 500} | i <- range 1 ${ROWS}];
    view v = sum [p.price | r <- returns; l <- lines; l.bill = r.bill; l.part = r.part; p <- parts; p.id = r.part];`);
  expect((await db.run('explain v'))[0].replace(/\s+/g, ' ')).toContain(probe);
});
