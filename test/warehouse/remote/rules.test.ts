import { describe, expect, test } from 'vitest';
import { deleted, from, inserted, NO_UPDATES, REGIONS, SALES, SHOPS, shop, TABLES, together, updated } from './shop.ts';

const CHAIN = 'x <- sales; s <- shops; r <- regions; x.shop = s.id; s.region = r.id';
const NORTH = `[{s.town, x.amount} | ${CHAIN}; r.name = 'north']`;
/** It follows no reference. */
const PAIRS = 'x <- sales; s <- shops; x.id = s.floors';

const keptFor = async (script: string, tables = {}) => (await shop(script, tables)).kept();
const updatable = (table: string) => ({ [table]: TABLES[table].replace(from(NO_UPDATES), from()) });

test('a remote table keeps nothing until a view needs it', async () => {
  const { run, kept, alone } = await shop('');
  await expect(alone('count sales;')).rejects.toThrow('The source was asked for its rows.');
  expect(await run('count sales; sum system.tables.rows;')).toEqual([12, 0]);
  expect(await kept()).toEqual([]);
});

describe('only the columns that are needed, and the rows that pass the conditions on their table', () => {
  test('of both sides of a join', async () => {
    expect(await keptFor(`view v = [s.town | ${PAIRS}; x.amount > 30; s.floors < 6];`)).toEqual([
      ['sales', 'v', 'amount id', 9],
      ['shops', 'v', 'floors town', 5],
    ]);
  });

  test('a time zone, whose rules may change, rules out no row and is in no summary', async () => {
    const hour = "hour (toZone 'Asia/Tokyo' (addSeconds (x.amount * 3600) (date '2024-01-01')))";
    expect(await keptFor(`view v = sum [x.id | x <- sales; ${hour} < 12];`)).toEqual([['sales', 'v', 'amount id', 12]]);
  });

  test('a condition on two tables rules out no row', async () => {
    expect(await keptFor(`view v = [s.town | ${PAIRS}; x.amount > s.id * 20];`)).toEqual([
      ['sales', 'v', 'amount id', 12],
      ['shops', 'v', 'floors id town', 6],
    ]);
  });

  test('a table that is read twice keeps the rows of either place', async () => {
    const view = 'view v = [{a.id, b.id} | a <- sales; b <- sales; a.id < b.id; a.amount <= 20; b.amount >= 100];';
    expect(await keptFor(view)).toEqual([['sales', 'v', 'amount id', 5]]);
  });

  test('an update moves a row in or out', async () => {
    const { poll, kept, alone } = await shop(`view v = [x.id | ${PAIRS}; x.amount > 40];`);
    await poll(
      updated('sales', SALES[0], { amount: 99 }),
      ...SALES.slice(4, 6).map((row) => updated('sales', row, { amount: 1 })),
    );
    expect(await alone('v;')).toEqual([[1]]);
    expect((await kept())[0]).toEqual(['sales', 'v', 'amount id', 7]);
  });
});

describe('only the rows whose partner is kept', () => {
  const shopsKept = async (script: string, tables = {}) =>
    (await keptFor(script, tables)).find(([table]) => table === 'shops')[3];

  test('along a chain of references', async () => {
    const local = 'table wanted (amount: Int);';
    expect(
      await keptFor(`${local} view v = [s.town | ${CHAIN}; r.name = 'north'; w <- wanted; w.amount = x.amount];`),
    ).toEqual([
      ['regions', 'v', 'id name', 1],
      ['sales', 'v', 'amount shop', 4],
      ['shops', 'v', 'id region town', 2],
    ]);
  });

  test.each([
    ['the partner may be updated', updatable('regions')],
    ['no reference is declared', { shops: TABLES.shops.replace(' references regions', '') }],
    ['the partner has another source', { regions: TABLES.regions.replace('shop.jsonl', 'copy.jsonl') }],
  ])('not if %s', async (_, tables) => {
    expect(await shopsKept(`view v = ${NORTH};`, tables)).toBe(6);
  });

  test.each([
    ['an outer join', "r <- orNull [r | r <- regions; s.region = r.id; r.name = 'north']"],
    ['a join on another column', "r <- regions; s.floors = r.id; r.name = 'north'"],
    ['an inequality', "r <- regions; s.region <= r.id; r.name = 'north'"],
  ])('not by %s', async (_, join) => {
    expect(await shopsKept(`view v = [{x.id, r.name} | x <- sales; s <- shops; x.shop = s.id; ${join}];`)).toBe(6);
  });

  test('a transaction may insert children first, and delete parents first', async () => {
    const { poll, kept, alone } = await shop(`view v = ${NORTH};`);
    const rows = [
      ['sales', { id: 13, shop: 7, amount: 5, note: '' }],
      ['shops', { id: 7, region: 4, town: 'new', floors: 1 }],
      ['regions', { id: 4, name: 'north', head: '' }],
    ] as const;
    const [view, auxiliary] = [await alone('v;'), await kept()];
    await poll(...together(1, ...rows.map(([table, row]) => inserted(table, row))));
    expect(await alone("[p | p <- v; fst p = 'new'];")).toEqual([[['new', 5]]]);
    await poll(...together(2, ...rows.toReversed().map(([table, row]) => deleted(table, row))));
    expect([await alone('v;'), await kept()]).toEqual([view, auxiliary]);
  });
});

describe('no rows of a table that reaches all the others', () => {
  test.each([
    ['a selection', '[x.amount | x <- sales; x.amount > 30]'],
    ['groups', '[{shop, sum x.amount, avg x.amount} | x <- sales; group by shop = x.shop]'],
    ['a maximum', 'max sales.amount'],
    ['the first few', 'take 2 [x.id | x <- sales; order by x.amount desc]'],
    ['distinct rows', 'distinct sales.shop'],
  ])('%s of one table', async (_, query) => {
    const { poll, kept, alone, run } = await shop(`view v = ${query};`);
    await poll(deleted('sales', SALES[11]), deleted('sales', SALES[10]), updated('sales', SALES[0], { amount: 35 }));
    expect(await kept()).toEqual([]);
    expect(await alone('v;')).toEqual(await run(`${query};`));
  });

  test('through a chain', async () => {
    expect(await keptFor(`view v = ${NORTH};`)).toEqual([
      ['regions', 'v', 'id name', 1],
      ['shops', 'v', 'id region town', 2],
    ]);
  });

  test.each([
    ['its partner may be updated', `view v = ${NORTH};`, updatable('shops')],
    ["its partner's partner may be updated", `view v = ${NORTH};`, updatable('regions')],
    ['it misses a table', 'view v = [{x.id, r.id} | x <- sales; s <- shops; x.shop = s.id; r <- regions];', {}],
    ['a local table takes part', 'table t (n: Int); view v = [x.id | x <- sales; y <- t; y.n = x.amount];', {}],
    ['a subquery reads it again', 'view v = [x.id | x <- sales; x.amount < max sales.amount];', {}],
  ])('not if %s', async (_, script, tables) => {
    expect((await keptFor(script, tables)).find(([table]) => table === 'sales')[3]).toBe(12);
  });

  test('a traceable view keeps whole rows, of that table too, and is traced without the source', async () => {
    const { kept, alone } = await shop(`traceable view v = ${NORTH};`);
    expect(await kept()).toEqual([
      ['regions', 'v', 'head id name', 1],
      ['sales', 'v', 'amount id note shop', 4],
      ['shops', 'v', 'floors id region town', 2],
    ]);
    expect(await alone('trace [p | p <- v; snd p = 30];')).toEqual([
      { regions: [REGIONS[0]], sales: [SALES[2]], shops: [SHOPS[1]] },
    ]);
  });
});

describe('gluing', () => {
  const over = (name: string, head: string, condition: string) =>
    `view ${name} = [${head} | x <- sales; s <- shops; x.shop = s.id; ${condition}];`;

  test("gives either's rows and both's columns, where those overlap", async () => {
    const views = over('a', 's.town', 's.floors <= 5') + over('b', '{s.town, s.region}', 's.floors >= 2');
    expect(await keptFor(views)).toEqual([['shops', 'a b', 'floors id region town', 6]]);
  });

  test('does not widen many narrow rows for the sake of a wide one', async () => {
    expect(
      await keptFor(over('a', 'x.amount', 's.id <= 5') + over('b', '{s.town, s.region, s.floors}', 's.id = 6')),
    ).toEqual([
      ['shops', 'a', 'id', 5],
      ['shops', 'b', 'floors id region town', 1],
    ]);
  });

  test('lets no view see the rows of the other', async () => {
    const { poll, alone } = await shop(`view a = ${NORTH}; view b = ${NORTH.replace('north', 'west')};`);
    await poll(inserted('sales', { id: 13, shop: 1, amount: 1, note: '' }), deleted('sales', SALES[11]));
    expect(await alone('map snd a; map snd b;')).toEqual([
      [1, 10, 20, 30, 40],
      [90, 100, 110],
    ]);
  });

  test('comes apart as its views are dropped', async () => {
    const { run, kept } = await shop(
      over('a', 's.town', 's.floors <= 5') + over('b', '{s.town, s.region}', 's.floors >= 2'),
    );
    await run('drop b;');
    expect(await kept()).toEqual([['shops', 'a', 'floors id town', 5]]);
    await run('drop a;');
    expect(await kept()).toEqual([]);
  });
});

test('a critical change to a remote table brings everything before it, and nothing after', async () => {
  const policy = "policy sales (critical: lambda x. x.amount >= 1000, every: '7d');";
  const { poll, alone } = await shop(`view v = [x.amount | x <- sales; x.id > 12]; ${policy}`);
  const sale = (id: number, amount: number) => inserted('sales', { id, shop: 1, amount, note: '' });
  await poll(sale(13, 1));
  expect(await alone('v;')).toEqual([[]]);
  await poll(sale(14, 1000), sale(15, 2));
  expect(await alone('v; refresh; v;')).toEqual([
    [1, 1000],
    [1, 2, 1000],
  ]);
});
