import { beforeAll, expect, test } from 'vitest';
import { turns } from '../../src/core/values/limits.ts';
import { open } from '../../src/index.ts';

const LINES = 60_000;
const db = await open();

beforeAll(async () => {
  await db.run(`
    table towns (id: Int key, name: String);
    table sellers (id: Int key, town: Int);
    table buyers (id: Int key, town: Int, kind: Int);
    table parts (id: Int key, size: Int, colour: String);
    table orders (id: Int key, buyer: Int);
    table lines (id: Int key, bill: Int, seller: Int, part: Int, qty: Int);
    insert into towns [{i, toString i} | i <- range 0 19];
    insert into sellers [{i, i mod 20} | i <- range 0 199];
    insert into buyers [{i, i mod 20, i mod 100} | i <- range 0 4999];
    insert into parts [{i, i mod 1000, if i mod 50 = 0 then 'red' else 'grey'} | i <- range 0 1999];
    insert into orders [{i, i * 7 mod 5000} | i <- range 0 19999];
    insert into lines [{i, i div 3, i * 13 mod 200, i * 17 mod 2000, i mod 50} | i <- range 0 ${LINES - 1}];`);
});

/** How many rows the loops of some work go over. */
async function visited(work) {
  const start = turns();
  await work();
  return turns() - start;
}

async function visitedByLoading(definition) {
  const rows = await visited(() => db.run(`view v = ${definition}`));
  await db.run('drop v');
  return rows;
}

const JOINED = 'l <- lines; p <- parts; p.id = l.part';

test('a load begins at a small table only if its conditions leave few rows', async () => {
  expect(await visitedByLoading(`count [l | ${JOINED}; p.size < 5]`)).toBeLessThan(LINES / 10);
  expect(await visitedByLoading(`count [l | ${JOINED}; p.colour = 'grey']`)).toBe(LINES);
});

test('each side of a join is first tested for what all alternatives ask of it', async () => {
  const either = '(p.size = 1 and l.qty < 9) or (p.size = 2 and l.qty > 40)';
  expect(await visitedByLoading(`count [l | ${JOINED}; ${either}]`)).toBeLessThan(LINES / 10);
});

test('a narrow range of one column is found without visiting the other rows', async () => {
  expect(await visitedByLoading('count [l | l <- lines; l.qty >= 7; l.qty < 9; l.seller > 3]')).toBe(LINES / 25);
});

test('of two walks, a change takes the one that costs less to the end', async () => {
  await db.run(`view v = [l.id | s <- sellers; b <- buyers; b.town = s.town; o <- orders; o.buyer = b.id
    ; l <- lines; l.bill = o.id; l.seller = s.id]`);
  const linesOfSeller = LINES / 200;
  expect(await visited(() => db.table('sellers').upsert({ id: 1, town: 2 }))).toBeLessThan(3 * linesOfSeller);
  await db.run('drop v');
});

test('a subquery with an inequality is computed only for the rows that a looked-up row admits', async () => {
  const others = 'not (empty [x | x <- lines; x.bill = l.bill; x.seller != l.seller])';
  const groupsUnder = async (condition) => {
    const [text] = await db.run(`view v = count [l | ${JOINED}; ${condition}; ${others}]; explain v; drop v`);
    return text.match(/^Stored\n.* now ([\d,]+) rows/m)[1];
  };
  expect(await groupsUnder("p.colour = 'red'")).toBe('1,200');
  expect(await groupsUnder('p.size > 1')).toBe('60,000');
});

test('rows that share a part of their key are reduced ahead only if that part is what joins them', async () => {
  const offers = await open();
  await offers.run(`
    table sellers (id: Int key, town: String);
    table offers (part: Int key, seller: Int key, price: Int);
    view byTown = [(town, least: min o.price) | o <- offers; s <- sellers; s.id = o.seller; group by s.town];
    view bySeller = [(seller, town, least: min o.price) | o <- offers; s <- sellers; s.id = o.seller; group by o.seller, s.town];
    table towns (name: String key, land: String);
    view inLand =
      [ (part, least: min o.price)
      | o <- offers; s <- sellers; s.id = o.seller; t <- towns; t.name = s.town; t.land = 'Norway'; group by o.part ];`);
  const isReduced = async (view) => (await offers.run(`explain ${view}`))[0].includes('partial-extreme');
  expect(await isReduced('byTown')).toBe(true);
  expect(await isReduced('bySeller')).toBe(true);
  expect(await isReduced('inLand')).toBe(false);
});
