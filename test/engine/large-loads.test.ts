import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { tuning } from '../../src/engine/state/build-threshold.ts';
import { Relation } from '../../src/engine/state/relation.ts';
import { Tabulation } from '../../src/engine/state/tabulation.ts';
import { open } from '../../src/index.ts';

const usual = { ...tuning };

beforeEach(() => {
  Object.assign(tuning, { leastLoad: 100, mostDormant: 1000 });
});

afterEach(() => {
  Object.assign(tuning, usual);
  vi.restoreAllMocks();
});

/** Gives a warehouse with so many views of a join, and a function that tells how many of them use an index on orders. */
async function shop(views = 1) {
  const db = await open();
  await db.run(`
    table customers (id: Int key, region: Int);
    table orders (id: Int key, customer: Int, price: Int);
    insert into customers [{i, i mod 3} | i <- range 1 50];
    insert into orders [{i, 1 + i mod 50, i} | i <- range 1 400];`);
  const uses = vi.spyOn(Relation.prototype, 'useIndex');
  for (let i = 0; i < views; i++) {
    await db.run(`view v${i} =
      [(region, total: sum o.price) | o <- orders; o.price > ${i}; c <- customers; c.id = o.customer; group by c.region];`);
  }
  return { db, indexUses: () => uses.mock.contexts.filter(({ size }) => size >= 400).length };
}

test.each([1, 4])('an index is built by the first change that needs it, with %i views', async (views) => {
  const { db, indexUses } = await shop(views);
  db.table('orders').insert({ id: 401, customer: 7, price: 1000 });
  expect(indexUses()).toBe(0);
  db.table('customers').upsert({ id: 7, region: 9 });
  expect(indexUses()).toBe(views);
  await db.run('verify');
});

test('one change starts the triggers of only a few views', async () => {
  const { indexUses } = await shop(7);
  expect(indexUses()).toBe(3);
});

test('a trigger that starts in a run which fails is right afterwards', async () => {
  const { db } = await shop();
  await expect(db.run('insert into customers [{51, 1}]; insert into customers [{7, 1}]')).rejects.toThrow('two rows');
  db.table('customers').upsert({ id: 7, region: 9 });
  await db.run('verify');
});

test('indexes are built once the tables have outgrown a short pause', async () => {
  const { db, indexUses } = await shop();
  const add = (from, to) => {
    for (let id = from; id < to; id++) db.table('orders').insert({ id, customer: 7, price: 1 });
  };
  add(401, 900);
  expect(indexUses()).toBe(0);
  add(900, 2100);
  expect(indexUses()).toBe(1);
  await db.run('verify');
});

test('a view that is dropped before any change leaves no listener', async () => {
  const { db, indexUses } = await shop();
  await db.run('drop v0');
  db.table('customers').upsert({ id: 7, region: 9 });
  expect(indexUses()).toBe(0);
});

test('a tabulated load keeps totals exact beyond 2^53, under keys of every kind', async () => {
  const db = await open();
  const finish = vi.spyOn(Tabulation.prototype, 'finish');
  await db.run(`
    table t (id: Int key, k: Int?, x: Int?);
    insert into t
      [ {i, if i mod 7 = 0 then null else (i mod 5 - 1) * (if i mod 3 = 0 then 100000000000000000000 else 1)
      , if i mod 11 = 0 then null else if i mod 97 = 0 then -100000000000000000000 else 4000000000000001 + i}
      | i <- range 1 300 ];
    view v = [(k, rows: size r, known: count r.x, total: sum r.x, doubled: sum [2 * y.x | y <- r]) | r <- t; group by r.k];
    verify;
    delete from t r where r.id mod 4 != 0;
    verify;`);
  expect(finish).toHaveBeenCalled();
});
