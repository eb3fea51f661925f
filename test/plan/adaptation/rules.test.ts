import { describe, expect, test } from 'vitest';
import { open } from '../../../src/index.ts';
import { ADAPTATION_RULES } from '../../../src/plan/adapt/rules.ts';
import { skipStoring } from '../../../src/plan/optimise/unstored.ts';
import { explained, interpreted } from '../../support/rules.ts';

/** Customers 0 to 9 have ten orders each, and 10 and 11 none. Customer 0 has two tags, 1 to 8 one, the rest none. */
const SHOP = `
  table customers (id: Int key, region: Int, name: String);
  table orders (id: Int key, customer: Int, amount: Int, weight: Int, discount: Int?);
  table tags (customer: Int, tag: String);
  insert into customers [{i, i mod 2, 'c' ++ toString i} | i <- range 0 11];
  insert into orders [{i, i mod 10, i, i mod 4, if i < 95 then 1 else null} | i <- range 0 99];
  insert into tags [{i, 'old'} | i <- range 0 8] ++ [{0, 'new'}];`;

const WRITES = [
  "insert into orders {100, 9, 97, 1, null}; insert into tags {9, 'new'}; update customers c set region = 2 where c.id < 3;",
  'delete from orders o where o.id mod 3 = 0; delete from tags t where t.customer = 0;',
  'delete from customers; delete from orders;',
];

/** Redefines `v`, checks that it is right and stays so, and tells how it was done. */
async function adaptation(before: string, after: string) {
  const db = await open();
  await db.run(`${SHOP} view v = ${before};`);
  await db.run(`view v = ${after};`);
  const [[{ method, read }]] = (await db.run("[a | a <- system.adaptations; a.view = 'v']; verify;")) as [
    [{ method: string; read: { table: string; rows: number }[] }],
  ];
  for (const writes of WRITES) await db.run(`${writes} verify;`);
  await db.close();
  return { method, read: Object.fromEntries(read.map(({ table, rows }) => [table, rows])) };
}

type Example = [name: string, before: string, after: string, read: Record<string, number>];

function fires(method: string, examples: Example[]) {
  describe(method, () => {
    test.each(examples)('%s', async (_, before, after, read) => {
      expect(await adaptation(before, after)).toEqual({ method, read });
    });
  });
}

const rows = (condition: string, fields = 'o.id, o.amount') => `[(${fields}) | o <- orders; ${condition}]`;
const joined = (condition: string, fields = 'o.id, o.amount') =>
  rows(`c <- customers; o.customer = c.id; ${condition}`, fields);
const groups = (keys: string, fields: string, condition = 'o.amount >= 80') =>
  rows(`${condition}; group by ${keys}`, fields);
const numbered = (condition: string) =>
  rows(`${condition}; group by o.customer; {n, id} <- indexed (sort o.id)`, 'id, n');
const longList = (last: number) => `member [${Array.from({ length: last + 1 }, (_, i) => i)}] o.amount`;

const LARGE = 'o.amount >= 95';
const TAGGED = 't <- tags; t.customer = o.customer';
const TOTALS = 'customer, total: sum o.amount';

describe.each(ADAPTATION_RULES.map((rule) => [rule.name, rule]))('the example of %s', (name, rule) => {
  const { former, before, after } = rule;
  const redefinition = `view v = ${former}; verify; view v = ${before};`;

  test('means the same before and after', async () => {
    const values = await interpreted(`(${before});`);
    expect(await interpreted(`(let v = ${former} in ${after});`)).toEqual(values);
    expect(await interpreted(`(${former});`)).not.toEqual(values);
  });

  test('fires that rule and no other', async () => {
    const text = await explained(redefinition, [skipStoring]);
    expect(text).toContain(`Latest redefinition: ${name}\n`);
    expect(text).toMatchSnapshot();
  });

  test('is recomputed with the rule switched off', async () => {
    expect(await explained(redefinition, [rule, skipStoring])).toMatch(
      /Latest redefinition: recompute\n {2}\w+: compute it from/,
    );
  });
});

fires('unchanged', [
  ['other bound names', rows(LARGE), '[(id: x.id, amount: x.amount) | x <- orders; x.amount >= 95]', {}],
  ['conditions in another order', rows(`${LARGE}; o.weight < 3`), rows(`o.weight < 3 and ${LARGE}`), {}],
  ['a comparison turned round', rows(LARGE), rows('95 <= o.amount'), {}],
  ['a constant given a name', rows(LARGE), `let least = 95 in ${rows('o.amount >= least')}`, {}],
]);

fires('project', [
  ['a field dropped', rows(LARGE), rows(LARGE, 'o.id,'), { v: 5 }],
  ['fields reordered and renamed', rows(LARGE), rows(LARGE, 'cost: o.amount, o.id'), { v: 5 }],
  ['a field computed from a kept one', rows(LARGE), rows(LARGE, 'o.id, cents: o.amount * 100'), { v: 5 }],
  ['a field of a join dropped', joined(LARGE, 'o.id, c.name'), joined(LARGE, 'c.name,'), { v: 5 }],
  [
    'a field dropped under distinct',
    `distinct ${rows(LARGE, 'o.id, o.weight')}`,
    `distinct ${rows(LARGE, 'o.weight,')}`,
    { v: 5 },
  ],
  ['an aggregate dropped', groups('o.customer', `${TOTALS}, most: max o.weight`), groups('o.customer', TOTALS), {}],
  ['coarser groups', groups('o.customer, o.weight', `weight, ${TOTALS}`), groups('o.customer', TOTALS), { v: 20 }],
  [
    'coarser groups of an average',
    groups('o.customer, o.weight', 'customer, weight, mean: avg o.amount'),
    groups('o.weight', 'weight, mean: avg o.amount'),
    { v: 20 },
  ],
]);

fires('augment', [
  ['a field of the one table', rows(LARGE), rows(LARGE, 'o.id, o.amount, o.weight'), { v: 5, orders: 5 }],
  [
    'a field of a partner',
    joined(LARGE, 'o.id, customer: c.id'),
    joined(LARGE, 'o.id, customer: c.id, c.name'),
    { v: 5, customers: 5 },
  ],
  ['an aggregate', groups('o.customer', TOTALS), groups('o.customer', `${TOTALS}, most: max o.weight`), { orders: 20 }],
]);

fires('narrow', [
  ['rows that leave a window', numbered('o.amount >= 50'), numbered('o.amount >= 53'), { orders: 3 }],
  ['a range on a field that the view holds', rows('o.amount >= 90'), rows(LARGE), { v: 5 }],
  ['a further condition', joined('o.amount >= 90'), joined('o.amount >= 90; o.id mod 2 = 0'), { v: 5 }],
  ['a shorter list', rows('member [1, 2, 3] o.amount'), rows('member [1, 3] o.amount'), { v: 1 }],
  ['a shorter long list', rows(longList(29), 'o.id,'), rows(longList(27), 'o.id,'), { orders: 2 }],
  ['an alternative dropped', rows(`${LARGE} or o.id < 2`), rows(LARGE), { v: 2 }],
  [
    'a field that the view lacks',
    rows('o.amount >= 50', 'o.weight,'),
    rows('o.amount >= 53', 'o.weight,'),
    { orders: 3 },
  ],
  ['nulls left out', rows('o.amount >= 50'), rows('o.amount >= 50; o.discount != null'), { orders: 5 }],
  [
    'rows that leave, with their partners',
    joined('o.amount >= 50', 'c.name,'),
    joined('o.amount >= 53', 'c.name,'),
    { orders: 3, customers: 3 },
  ],
  [
    'rows that leave groups',
    groups('o.customer', TOTALS),
    groups('o.customer', TOTALS, 'o.amount >= 83'),
    { orders: 3 },
  ],
]);

fires('widen', [
  ['rows that enter a window', numbered('o.amount >= 53'), numbered('o.amount >= 50'), { orders: 3 }],
  ['a range', rows(LARGE), rows('o.amount >= 92'), { orders: 3 }],
  ['a condition dropped', rows('o.amount >= 4; o.id < 50'), rows('o.id < 50'), { orders: 4 }],
  ['nulls let in', rows('o.discount > 0'), rows('o.discount > 0 or o.discount = null'), { orders: 5 }],
  ['a longer long list', rows(longList(27)), rows(longList(29)), { orders: 2 }],
  ['rows that enter, with their partners', joined(LARGE), joined('o.amount >= 92'), { orders: 3, customers: 3 }],
  [
    'rows that enter groups',
    groups('o.customer', TOTALS),
    groups('o.customer', TOTALS, 'o.amount >= 78'),
    { orders: 2 },
  ],
  [
    'rows that enter under distinct',
    `distinct ${rows(LARGE, 'o.weight,')}`,
    `distinct ${rows('o.amount >= 92', 'o.weight,')}`,
    { orders: 3 },
  ],
  ['a branch added', rows(LARGE), `${rows(LARGE)} ++ [(c.id, amount: 0) | c <- customers; c.id > 9]`, { customers: 2 }],
]);

// Of the large orders only that of customer 9 has other than one tag, and so only its row changes.
fires('join', [
  [
    'on a field that the view holds',
    rows(LARGE, 'o.id, o.customer'),
    rows(`${LARGE}; ${TAGGED}`, 'o.id, o.customer'),
    { v: 5, tags: 4 },
  ],
  ['on a field that the view lacks', rows(LARGE), rows(`${LARGE}; ${TAGGED}`), { orders: 5, tags: 4 }],
]);

fires('unjoin', [
  ['every row had one partner', joined(LARGE), rows(LARGE), {}],
  ['rows had two partners, or none', rows(`o.amount >= 80; ${TAGGED}`), rows('o.amount >= 80'), { orders: 4, tags: 2 }],
]);

fires('narrow+widen', [
  [
    'a range that moves',
    rows('between 10 19 o.amount', 'o.weight,'),
    rows('between 12 22 o.amount', 'o.weight,'),
    { orders: 5 },
  ],
]);

fires('project+narrow', [
  ['a field dropped that is now tested', rows('o.amount >= 90'), rows(LARGE, 'o.id,'), { v: 10 }],
]);

fires('augment+join', [
  [
    'a generator with its field',
    rows(LARGE, 'o.id, o.customer'),
    joined(LARGE, 'o.id, o.customer, c.name'),
    { v: 5, customers: 5 },
  ],
]);

describe('a rule declines', () => {
  test.each([
    [
      'unchanged, when only a null tells the conditions apart',
      rows('o.discount >= 1'),
      rows('not (o.discount < 1)'),
      'widen',
    ],
    [
      'project, when the field is computed from one that was not kept',
      rows(LARGE),
      rows(LARGE, 'o.id, o.amount, twice: o.weight * 2'),
      'augment',
    ],
    ['narrow alone, when neither condition implies the other', rows(LARGE), rows('o.weight = 0'), 'narrow+widen'],
    ['every one, for another table', rows(LARGE, 'o.id,'), '[(c.id,) | c <- customers]', 'recompute'],
    ['every one, for a list of constants', rows(LARGE), '[(id: 1, amount: 2)]', 'recompute'],
  ])('%s', async (_, before, after, method) => {
    expect((await adaptation(before, after)).method).toBe(method);
  });
});

test('a top that loses few rows reads only those, on a large table too', async () => {
  const db = await open();
  await db.run(`table t (id: Int key, a: Int); insert into t [{i, i mod 500} | i <- range 1 30000];
    view v = take 10 [r | r <- t; order by r.id];`);
  await db.run('view v = take 10 [r | r <- t; r.a > 0; order by r.id];');
  expect(await db.run('system.adaptations.read; verify;')).toEqual([[[{ table: 'v', rows: 60 }]]]);
});

test('a view that an edit breaks and the next statement mends receives the difference', async () => {
  const db = await open();
  await db.run(
    `${SHOP} view v = ${rows('o.amount > 50')}; view u = [(amount, n: count r) | r <- v; group by r.amount];`,
  );
  await db.run(
    `view v = ${rows('o.amount > 40', 'o.id, z: o.amount')}; view u = [(z, n: count r) | r <- v; group by r.z];`,
  );
  expect(await db.run("[{a.method, a.read} | a <- system.adaptations; a.view = 'u']; verify;")).toEqual([
    [['project', []]],
  ]);
});

test('rows whose nested values have another type are not shown to the views above', async () => {
  const pathway = (kept: string, removed: string) =>
    `pathway P: B -> T { add <<made>> [${kept} | x <- t; order by x.id] -- [${removed} | x <- t; order by x.id]; }`;
  const db = await open();
  await db.run(`schema B { table t (id: Int key); } insert into B.t 3;
    ${pathway('{x.id, 0}', '{x.id, 1}')} materialize T; view reader = <<T.made>>;`);
  expect(await db.run(`${pathway('{x.id, 0, 0}', '{x.id, 0, 0}')} reader; verify;`)).toEqual([[]]);
});
