// The ways that spare a change a walk over many rows: gates, orderings, partial aggregates and narrow domains.

import { describe, expect, test } from 'vitest';
import { turns } from '../../src/core/values/limits.ts';
import { tuning } from '../../src/engine/state/build-threshold.ts';
import { open } from '../../src/index.ts';
import { switchedOff } from '../../src/plan/rule.ts';
import { EAGER_TUNING, forEachSeed } from '../property/seeds.ts';

const TABLES = `
  table regions (id: Int key, name: String?, rate: Int?);
  table shops (id: Int key, region: Int?, size: Int, tax: Decimal(2));
  table goods (id: Int key, kind: String, region: Int?);
  table sales (id: Int key, shop: Int?, good: Int, qty: Int?, weight: Float, day: Date);`;
const SOLD = 'x <- sales; s <- shops; x.shop = s.id';
const PLACED = `${SOLD}; r <- regions; s.region = r.id`;
const meanOf = (field, condition) => `avg [y.${field} | y <- sales; ${condition}]`;
const TOTAL = (shop) => `sum [y.qty | y <- sales; y.shop = ${shop}.id]`;

const LOOKED = (field) => `head [s.${field} | s <- shops; s.id = x.shop]`;

const BOUNDED = [
  '[x.id | x <- sales; x.qty > avg sales.qty]',
  '[{x.id, x.qty <= max shops.size} | x <- sales]',
  '[x.id | x <- sales; not (x.qty < min regions.rate) or x.good = 1]',
  '[x.id | x <- sales; between (avg sales.weight - 1) (avg sales.weight + 1) x.weight]',
  '[x.id | x <- sales; x.qty >= min sales.qty + 2; x.weight < max sales.weight]',
  '[x.id | x <- sales; x.day < max [y.day | y <- sales; y.qty > 3]]',
  `[x.id | x <- sales; x.qty > ${meanOf('qty', 'y.good = x.good')}]`,
  `[x.id | x <- sales; x.weight < ${meanOf('weight', 'y.good = x.good; y.shop = x.shop')}]`,
  `[{x.id, s.size} | ${SOLD}; x.qty * 9007199254740993 > sum shops.size * 1007199254740993]`,
  `[s.id | s <- shops; ${TOTAL('s')} > avg [${TOTAL('t')} | t <- shops]]`,
  `[s.id | s <- shops; ${TOTAL('s')} < sum regions.rate]`,
  '[{shop, sum x.qty} | x <- sales; group by x.shop; sum x.qty * 4 > sum sales.qty]',
  '[x.id | {k, m} <- [{good, avg y.qty} | y <- sales; group by y.good]; x <- sales; x.good = k; x.qty > m]',
  '[{x.id, count sales > 20} | x <- sales; x.qty > sum sales.qty div 16]',
  `[{size, count x} | ${SOLD}; x.qty > avg shops.size; group by s.size]`,
];
const SUMMED = [
  `[{region, count x, sum x.qty, avg x.weight} | ${SOLD}; group by s.region]`,
  `[{name, day, sum x.qty} | ${PLACED}; r.rate != 2; x.good > 0; group by r.name, x.day]`,
  `[{name, sum t, sum u} | ${PLACED}; let t = x.qty * r.rate * s.tax; let u = x.qty + r.rate; group by r.name]`,
  `sum [if s.size > 2 then x.qty else 0 | ${SOLD}] + sum [x.qty * x.qty | ${SOLD}; x.good < s.size]`,
  `[{size, count [y | y <- x; y.qty > 1], any (lambda y. y.qty > size) x} | ${SOLD}; group by s.size]`,
  `[{region, sum [y.weight | y <- x; y.good = 1; region > 1]} | ${SOLD}; group by s.region]`,
  `[{name, sum x.qty} | ${PLACED}; g <- goods; g.id = x.good; g.region = s.region; group by r.name]`,
  `[{a, b, count x} | ${PLACED}; g <- goods; g.id = x.good; q <- regions; q.id = g.region; r.name != q.name
   ; group by a = r.name, b = q.name]`,
  `distinct [{s.size, g.kind} | ${SOLD}; g <- goods; g.id = x.good]`,
  `[{size, count x} | ${SOLD}; member goods.region x.good; word <- split ' ' (toString s.tax ++ ' a'); group by s.size]`,
  'sum [x.qty * 9007199254740993 * s.size | x <- sales; s <- shops; x.shop = s.region]',
  '[{n, count x} | {k, n} <- [{region, count s} | s <- shops; group by s.region]; x <- sales; x.good = k; group by n]',
  `[{k, count x, sum x.qty, avg x.weight} | x <- sales; group by k = ${LOOKED('region')}]`,
  `sum [x.qty * ${LOOKED('tax')} | x <- sales; x.good != ${LOOKED('size')}]`,
  `[{k, sum x.qty} | x <- sales; group by k = head [r.name | r <- regions; r.id = ${LOOKED('region')}]]`,
  '[{kind, count x} | x <- sales; g <- goods; g.id = x.good; not (member shops.region x.shop); group by g.kind]',
  '[{n, sum x.qty} | x <- sales; group by n = count [y | y <- sales; y.shop = x.shop] div 3]',
  `[{a, b, count x} | x <- sales; group by a = ${LOOKED('size')}, b = head [s.size | s <- shops; s.id = x.good]]`,
];
const EXTREME = [
  `[{region, max x.qty} | ${SOLD}; group by s.region]`,
  `[{name, min x.day, max x.weight, count x, avg x.weight, sum x.qty} | ${PLACED}; group by r.name]`,
  `[{name, maxBy (.qty) t} | ${PLACED}; let t = (x.qty, s.size, x.day, r.rate); group by r.name]`,
  `[{region, good, minBy (.size) t} | ${SOLD}; let t = (s.size, x.qty); group by s.region, x.good]`,
  `[{region, max [y.qty | y <- x; y.good = 1; region > 1], any (lambda y. y.qty > 2) x} | ${SOLD}; group by s.region]`,
  `[{kind, size, min x.qty} | ${SOLD}; g <- goods; g.id = x.good; group by g.kind, s.size]`,
  `max [s.tax | ${SOLD}; x.qty > 2]`,
  `[{r.id, max [x.qty | ${SOLD}; s.region = r.id]} | r <- regions]`,
  '[{kind, max s.size} | g <- goods; s <- shops; s.region = g.region; group by g.kind]',
  '[{k, max x.qty} | x <- sales; s <- orNull [s | s <- shops; s.id = x.shop]; group by k = s.region]',
  `head [{x.day, s.size} | ${SOLD}; x.qty > avg shops.size; order by x.day desc, s.size]`,
  `[{k, max x.qty, min x.day, count x} | x <- sales; group by k = ${LOOKED('region')}]`,
  `max [x.good * (${LOOKED('size')} ?? -1) | x <- sales]`,
  `head [{x.day, ${LOOKED('size')}} | x <- sales; not (member goods.region x.good); order by ${LOOKED('region')}, x.qty desc]`,
  `[{k, min x.qty} | x <- sales; group by k = head [r.name | r <- regions; r.id = ${LOOKED('region')}]]`,
];
const OTHERS = '[y.qty | y <- sales; y.good = x.good; y.shop != x.shop]';
const NARROWED = [
  `[{x.id, sum ${OTHERS}, max ${OTHERS}} | ${PLACED}; r.name = 'a']`,
  `[{size, count x} | x <- sales; x.qty > 0; not (empty ${OTHERS}); s <- shops; s.id = x.shop; s.region = 1; group by s.size]`,
];

function rowOf(table, random, id) {
  const upTo = (most) => random.between(0, most);
  const orNull = (value) => (upTo(5) === 0 ? null : value);
  if (table === 'regions') return { id, name: orNull('abc'[upTo(2)]), rate: orNull(upTo(5) - 1) };
  if (table === 'shops') return { id, region: orNull(upTo(3)), size: upTo(5), tax: `0.${10 + upTo(3)}` };
  if (table === 'goods') return { id, kind: 'ab'[upTo(1)], region: orNull(upTo(3)) };
  const day = `2024-01-0${1 + upTo(3)}`;
  return { id, shop: orNull(upTo(5)), good: upTo(3), qty: orNull(upTo(9) - 2), weight: upTo(40) / 10, day };
}

const IDS = { regions: 3, shops: 5, goods: 3, sales: 30 };

function change(db, random) {
  const table = random.pick(['regions', 'shops', 'goods', 'sales', 'sales']);
  const row = rowOf(table, random, random.between(0, IDS[table]));
  if (random.between(0, 4) === 0) db.table(table).delete(row);
  else db.table(table).upsert(row);
}

const STEPS = 60;

describe.each([
  ['delta-of-bound', BOUNDED],
  ['partial-aggregate', SUMMED],
  ['partial-extreme', EXTREME],
  ['narrow-domain', NARROWED],
])('%s', (rule, definitions) => {
  const agrees = (definition) => async (random) => {
    Object.assign(tuning, EAGER_TUNING);
    const db = await open();
    await db.run(`${TABLES} view v = ${definition};`);
    if (switchedOff.size === 0) expect((await db.run('explain v'))[0]).toContain(rule);
    for (let step = 0; step < STEPS; step++) {
      const undoes = random.between(0, 5) === 0;
      const changes = () => {
        for (let i = random.between(1, step % 5 === 0 ? 20 : 3); i > 0; i--) change(db, random);
        if (undoes) throw new Error(`undone after ${JSON.stringify(db.view('v').value(), (_, it) => `${it}`)}`);
      };
      if (undoes) expect(() => db.transaction(changes)).toThrow('undone');
      else db.transaction(changes);
      await db.run('verify');
    }
  };
  test.each(definitions)('%s equals the interpreter under random changes', (definition) =>
    forEachSeed(1, agrees(definition)),
  );
});

describe('on many rows', () => {
  const SALES = 2000;

  async function loaded(definition) {
    const db = await open();
    await db.run(`${TABLES} view v = ${definition};
      insert into regions [{i, toString i, 1} | i <- range 0 2];
      insert into shops [{i, i mod 3, i, 0.10} | i <- range 0 9];
      insert into sales [{i, i mod 10, i mod 4, i * 7 mod 1009, 1e0, date '2024-01-01'} | i <- range 1 ${SALES}];`);
    return db;
  }

  /** How many rows the last of twenty changes visits. */
  function visited(change) {
    for (let i = 0; i < 19; i++) change(i);
    const start = turns();
    change(19);
    return turns() - start;
  }

  const sale = (i) => ({ id: SALES + 1 + i, shop: 1, good: 1, qty: 900 + i, weight: 1, day: '2024-01-01' });
  const bytesOf = async (db) => (await db.run('sum system.views.bytes'))[0];
  const moveShop = (db) => (i) => db.table('shops').upsert({ id: 1, region: i % 2, size: 1, tax: '0.10' });

  test.each([BOUNDED[0], BOUNDED[6], '[x.id | x <- sales; count sales > 5]'])(
    'a change to an aggregate visits few rows of %s',
    async (definition) => {
      const db = await loaded(definition);
      expect(visited((i) => db.table('sales').insert(sale(i)))).toBeLessThan(20);
      await db.run('verify');
    },
  );

  test.each([SUMMED[0], SUMMED[1], ...EXTREME.slice(0, 3)])(
    'a change to a dimension does not walk its facts in %s',
    async (definition) => {
      const db = await loaded(definition);
      expect(visited(moveShop(db))).toBeLessThan(10);
      expect(visited((i) => db.table('regions').upsert({ id: 1, name: `n${i}`, rate: 1 }))).toBeLessThan(10);
      await db.run('verify');
    },
  );

  test('a partial aggregate with a group for nearly every fact is not kept', async () => {
    const db = await loaded(`[{region, count x} | ${SOLD}; x.id > s.size; group by s.region]`);
    const before = await bytesOf(db);
    expect(visited(moveShop(db))).toBeGreaterThan(SALES / 10);
    expect(await bytesOf(db)).toBe(before);
    await db.run('verify');
  });

  test('views with a test of a changing count in common stay right when they get partial aggregates', async () => {
    const counted = '{k, n} <- [{region, count s} | s <- shops; group by s.region]; x <- sales; x.good = k';
    const view = (i) => `[{day, count x} | ${counted}; x.shop = n; x.shop = 4; x.qty > ${i}; group by x.day]`;
    const db = await loaded(view(0));
    await db.run([1, 2, 3].map((i) => `view v${i} = ${view(i)};`).join(''));
    for (let i = 0; i < 41; i++) db.table('shops').upsert({ id: 0, region: (i + 1) % 2, size: 1, tax: '0.10' });
    await db.run('verify');
  });

  test('partial aggregates do not pile up under many dimensions that all change', async () => {
    const each = (write, separator = '') => Array.from({ length: 6 }, (_, i) => write(i)).join(separator);
    const db = await open();
    await db.run(`${each((i) => `table d${i} (id: Int key, a: Int); insert into d${i} [{i, 0} | i <- range 0 3];`)}
      table facts (id: Int key, ${each((i) => `k${i}: Int`, ', ')});
      insert into facts [{i, ${each((i) => `i div ${3 ** i} mod 4`, ', ')}} | i <- range 1 ${SALES}];
      view v = [{g, count x} | x <- facts; ${each((i) => `e${i} <- d${i}; e${i}.id = x.k${i};`)}
               group by g = ${each((i) => `e${i}.a`, ' + ')}];`);
    const before = await bytesOf(db);
    for (let i = 0; i < 150; i++) db.table(`d${i % 6}`).upsert({ id: 1, a: Math.floor(i / 6) % 2 });
    expect(await bytesOf(db)).toBeLessThan(before + 10_000);
    await db.run('verify');
  });

  test('an index that a trace leaves behind goes on comparing with the same text', async () => {
    const db = await loaded('count sales');
    const key = "if g.kind = 'rare' then g.region else g.id";
    await db.run(`insert into goods [{i, 'plain', 0} | i <- range 1 ${SALES}];
      trace [k | k <- [k | g <- goods; group by k = ${key}]; k = 7];`);
    await db.run("insert into goods [{-1, 'other', 1}, {-2, 'rare', 2}]");
    const [found] = await db.run(`view w = [g.id | r <- regions; g <- goods; r.id = (${key}); g.id < 0]; w`);
    expect(found).toEqual([-2]);
  });

  test('a partial aggregate goes once it has long been idle', async () => {
    const db = await loaded(`[{region, sum x.qty} | ${SOLD}; group by s.region]`);
    const before = await bytesOf(db);
    visited(moveShop(db));
    expect(await bytesOf(db)).toBeGreaterThan(before);
    await db.run('update sales x set qty = x.qty + 1; update sales x set qty = x.qty - 1; verify;');
    expect(await bytesOf(db)).toBe(before);
  });
});
