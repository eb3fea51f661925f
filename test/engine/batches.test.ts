import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { Failure } from '../../src/core/values/failure.ts';
import { Network } from '../../src/engine/network.ts';
import { LOAD_LIMITS } from '../../src/engine/state/batch.ts';
import { tuning } from '../../src/engine/state/build-threshold.ts';
import { Top } from '../../src/engine/state/top.ts';
import { open } from '../../src/index.ts';

const ROWS = 500;
const TABLES = `
  table a (id: Int key, side: Int, link: Int);
  table b (id: Int key, side: Int, tag: Int);
  table c (id: Int key, link: Int, tag: Int);`;
const VIEW = `view v = [{x.id, y.id} | x <- a; y <- b; y.side = x.side; z <- c; z.link = x.link; z.tag = y.tag];`;
const FILL = `
  insert into a [{i, i mod 2, i} | i <- range 1 ${ROWS}];
  insert into b [{i, i mod 2, i} | i <- range 1 ${ROWS}];
  insert into c [{i, i, i} | i <- range 1 ${ROWS}];`;
const TOTAL = 'view total = sum [x.link | x <- a];';

const rowsOfA = (count, from = 1) => Array.from({ length: count }, (_, i) => ({ id: from + i, side: 0, link: 1 }));
const { leastBatch } = tuning;
const { waiting } = LOAD_LIMITS;
let folder: string;
let started: ReturnType<typeof vi.spyOn>;

beforeEach(() => {
  tuning.leastBatch = 100;
  folder = mkdtempSync(path.join(tmpdir(), 'iql-batches-'));
  started = vi.spyOn(Network.prototype, 'startProgram');
});

afterEach(() => {
  tuning.leastBatch = leastBatch;
  LOAD_LIMITS.waiting = waiting;
  vi.restoreAllMocks();
  rmSync(folder, { recursive: true });
});

async function declared(script) {
  const db = await open();
  await db.run(script);
  started.mockClear();
  return db;
}

test('a view that is declared before its data is loaded once, and ends as one that is declared after', async () => {
  const [before, after] = [await declared(TABLES + VIEW), await declared(TABLES + FILL + VIEW)];
  await before.run(FILL);
  expect(started).toHaveBeenCalledTimes(1);
  const facts = 'v; explain v; system.tables; system.views;';
  expect(await before.run(facts)).toEqual(await after.run(facts));
  before.table('a').insert({ id: 0, side: 1, link: 1 });
  expect(before.view('v').value()).toHaveLength(ROWS + 1);
});

test.each(['insert', 'upsert'])('a library %s is a batch only if it outweighs what is there', async (verb) => {
  const db = await declared(TABLES + TOTAL);
  db.table('a')[verb](rowsOfA(99));
  expect(started).toHaveBeenCalledTimes(0);
  db.table('a')[verb](rowsOfA(300, 100));
  expect(started).toHaveBeenCalledTimes(1);
  db.table('a')[verb](rowsOfA(300, 400));
  expect(started).toHaveBeenCalledTimes(1);
  expect(db.view('total').value()).toBe(699);
});

test('a file that has grown much is a batch', async () => {
  const file = path.join(folder, 'a.csv');
  const write = (count) =>
    writeFileSync(
      file,
      `id,link\n${rowsOfA(count)
        .map(({ id }) => `${id},1\n`)
        .join('')}`,
    );
  write(1);
  const db = await declared(`table a (id: Int key, link: Int) from '${file}'; ${TOTAL}`);
  write(ROWS);
  await db.run('refresh;');
  expect(started).toHaveBeenCalledTimes(1);
  expect(db.view('total').value()).toBe(ROWS);
});

test('a view with a subscriber follows the batch, and its neighbour is loaded anew', async () => {
  const db = await declared(TABLES + VIEW + TOTAL);
  const heard = [];
  db.view('total').subscribe((value, weight) => heard.push([value, weight]));
  started.mockClear();
  await db.run(FILL);
  expect(started).toHaveBeenCalledTimes(1);
  expect(Object.fromEntries(heard)).toEqual({ 0: -1, [(ROWS * (ROWS + 1)) / 2]: 1 });
  expect(db.view('v').value()).toHaveLength(ROWS);
});

test.each([waiting, 7])('a subscribed top builds its new groups whole, with %i rows waiting', async (limit) => {
  LOAD_LIMITS.waiting = limit;
  const db = await declared(`table t (id: Int key, side: Int, name: String);
    view best = [r | x <- t; group by x.side; r <- take 2 [{y.side, y.name} | y <- x; order by y.name desc]];`);
  const table = db.table('t');
  const rows = Array.from({ length: 200 }, (_, id) => ({ id, side: id % 4, name: `n${1000 + id}` }));
  const shown = new Map();
  db.view('best').subscribe(([side, name], weight) => {
    const key = `${side} ${name}`;
    if (shown.set(key, (shown.get(key) ?? 0) + weight).get(key) === 0) shown.delete(key);
  });
  table.insert({ id: -1, side: 0, name: 'z' });
  expect(() => table.insert([...rows, rows[0]])).toThrow('two rows');
  expect(Object.fromEntries(shown)).toEqual({ '0 z': 1 });

  const built = vi.spyOn(Top.prototype, 'build');
  db.transaction(() => {
    table.insert(rows);
    table.delete({ id: 199 });
    table.upsert({ id: 2, side: 2, name: 'n1198' });
    table.insert({ id: 200, side: 9, name: 'gone' });
    table.delete({ id: 200 });
  });
  expect(built).toHaveBeenCalledTimes(3);
  expect(Object.fromEntries(shown)).toEqual({
    '0 z': 1,
    '0 n1196': 1,
    '1 n1197': 1,
    '1 n1193': 1,
    '2 n1198': 2,
    '3 n1195': 1,
    '3 n1191': 1,
  });
  table.insert({ id: 201, side: 10, name: 'alone' });
  expect(built).toHaveBeenCalledTimes(3);
  expect(shown.get('10 alone')).toBe(1);
});

test('many views that each filter one table follow the batch', async () => {
  const views = Array.from({ length: 20 }, (_, i) => `view v${i} = count [1 | x <- a; x.link = ${i}];`);
  const db = await declared(TABLES + views.join(''));
  db.table('a').insert(rowsOfA(ROWS));
  expect(started).toHaveBeenCalledTimes(0);
  expect(db.view('v1').value()).toBe(ROWS);
});

describe('the views are as they were', () => {
  const expectIntact = (db) => {
    expect(db.view('total').value()).toBe(0);
    db.table('a').insert(rowsOfA(2));
    expect(db.view('total').value()).toBe(2);
  };

  test('after a batch that fails', async () => {
    const db = await declared(TABLES + TOTAL);
    expect(() => db.table('a').insert([...rowsOfA(ROWS), ...rowsOfA(1)])).toThrow('two rows');
    expectIntact(db);
  });

  test('after a run that reads them and then fails', async () => {
    const db = await declared(TABLES + TOTAL);
    await expect(db.run(`${FILL} assert total = 0;`)).rejects.toThrow('assert');
    expectIntact(db);
  });

  test('after loading them passes a limit, even if the transaction catches that', async () => {
    const db = await declared(TABLES + TOTAL);
    started.mockImplementationOnce(() => {
      throw new Failure('limit', 'no room');
    });
    const work = () => {
      db.table('a').insert(rowsOfA(ROWS));
      expect(() => db.view('total').value()).toThrow('no room');
    };
    expect(() => db.transaction(work)).toThrow('no room');
    expectIntact(db);
  });
});
