import { describe, expect, test } from 'vitest';
import { explained, interpreted, PLANNING_RULES } from '../support/rules.ts';

const leftJoins = (count) =>
  Array.from({ length: count }, (_, i) => `l${i} <- orNull [o | o <- orders; o.qty = c.credit + ${i}]`).join('; ');

/** For each rule, a view that is close to its example, and on which it must not fire. */
const DECLINES = {
  'unroll-membership': '[o.id | o <- orders; member (range 1 99) o.qty]',
  'fold-to-sum': 'fold id (+) 0e0 orders.price',
  'fold-to-selection': 'fold id (lambda x y. if y < x then y else x) 9 orders.customer',
  'fold-to-count': 'fold (lambda o. o.qty > 1) (!=) true orders',
  'fold-to-flatmap': "fold (.tags) (++) '' orders",
  'split-fold': 'fold id (lambda x {n, m}. {n + x, n}) {0, 0} orders.qty',
  'skip-distinct': '[q | c <- customers; q <- distinct [o.qty | o <- orders; o.customer = c.id]]',
  'skip-outer-join': '[x | o <- orders; x <- orNull (distinct [p.qty | p <- orders; p.id = o.qty])]',
  'store-branches': `[{l0.id, l2.id} | c <- customers; ${leftJoins(3)}]`,
  'unroll-generator': '[{k, o.id} | k <- [1, 2, 3, 4, 5]; o <- orders]',
  'split-disjunction': '[o.id | c <- customers; o <- orders; o.customer = c.id or o.qty = 1]',
  'factor-disjunction': '[o.id | c <- customers; o <- orders; o.customer = c.id and o.qty = 2 or c.credit = 1]',
  'merge-key-join': '[{a.qty, b.price} | a <- orders; b <- orders; b.id = a.customer]',
  'unnest-by-key': '[sum [o.qty | o <- orders; o.customer < c.id] | c <- customers]',
  'fuse-aggregates': '{sum orders.qty, size customers}',
  'filter-aggregate': '[size o | o <- orders; group by o.customer]',
  'carry-label': 'distinct [o.qty | o <- orders; group by o.customer]',
  'shorten-order': 'head [{o.id, qty} | o <- orders; group by o.qty]',
  'skip-groups': '[{size o, id} | o <- orders; group by o.qty; id <- take 2 o.id]',
  'skip-storing': "[(o.id, tags: replace ',' ' ' o.tags) | o <- orders]",
  'narrow-domain':
    "[o.id | o <- orders; any (lambda x. x.qty < o.qty) orders; c <- customers; c.credit = o.customer; c.region = 'n']",
  'prune-columns': '[sum o.qty | o <- orders; group by o.customer]',
  'take-first': '[{c.id, q} | c <- customers; q <- take 1 [o.qty | o <- orders; o.customer = c.id; order by o.id]]',
  'take-nearest': '[{c.id, q} | c <- customers; q <- take 2 [o.qty | o <- orders; o.id < c.credit; order by o.id]]',
  'join-bound':
    '[{c.id, t.credit, size [o | o <- orders; o.customer = c.id; o.qty <= t.credit]} | t <- customers; c <- customers]',
  'measure-range': '[sum [o.qty * c.id | o <- orders; o.id <= c.credit] | c <- customers]',
  'group-range': '[{region, sum o.qty} | c <- customers; o <- orders; o.id <= c.credit; group by c.region]',
  'partial-extreme':
    '[{region, max o.qty} | c <- customers; o <- orders; o.customer = c.id; o.qty < c.credit; group by c.region]',
  'partial-top': 'take 2 (sort [o.qty * c.credit | c <- customers; o <- orders; o.customer = c.id])',
  'store-join-key': '[{c.id, o.id} | o <- orders; c <- customers; c.region = lower o.tags]',
  'store-steps': 'expand (lambda n. [o.qty | o <- orders; o.id = n]) [1]',
  'running-measure': 'scan (*) 1 (sort orders).qty',
  'running-float-sum': 'map fst (running (.qty) (sort orders))',
  'rank-in-window': 'scan (lambda r o. if o.qty = 2 then r else r + 1) 0 (sort orders)',
  'pair-in-window': "[zip (split ',' o.tags) [1, 2] | o <- orders]",
  'narrow-frame': '[sum (take 2 w.before).qty | w <- windows (sortBy (.id) orders)]',
  'measure-frame': '[size [p | p <- w.before; p.qty > w.row.qty] | w <- windows (sortBy (.id) orders)]',
  'gather-frame': '[size [p | p <- w.after; p.qty > w.row.qty] | w <- windows (sortBy (.id) orders)]',
  'first-occurrences': '[size (distinct w.after.qty) | w <- windows (sortBy (.id) orders)]',
  'cap-number': '[n | {n, o} <- indexed (sortBy (.qty) orders); n > 2]',
  'limit-window': '[o.id | {n, o} <- indexed (sortBy (.qty) orders); n >= 2]',
  'delta-of-self-join': '[o.id | c <- customers; o <- orders; o.customer = c.id]',
  'delta-of-filter': '[o.id | c <- customers; o <- orders; o.customer = c.id]',
  'delta-of-join': '[o.id | o <- orders; o.qty > 1]',
  'delta-of-lookup': '[{customer, size o} | o <- orders; group by o.customer]',
  'delta-of-value': '[{c.id, size orders} | c <- customers]',
  'delta-of-bound': '[o.id | o <- orders; o.qty - avg orders.qty > o.id]',
  'partial-aggregate': '[{region, median o.qty} | c <- customers; o <- orders; o.customer = c.id; group by c.region]',
};

/** Views for the cases of the translation, which are no rules. */
const TRANSLATIONS = {
  'a generator over a comprehension': '[x.id | x <- [o | o <- orders; o.qty > 1]]',
  'a join with a union': '[{c.id, k} | c <- customers; k <- orders.id ++ customers.id; k = c.credit]',
  'a subquery with an inequality': '[sum [o.qty | o <- orders; o.qty < c.credit] | c <- customers]',
  distinct: 'distinct orders.qty',
  'a difference of bags': 'orders.qty -- customers.id',
  'a difference of lists': 'sort orders.qty -- sort customers.id',
  'an outer join': '[o.id | c <- customers; o <- orNull [o | o <- orders; o.customer = c.id]]',
  'many outer joins': `[{l0.id, l3.id} | c <- customers; ${leftJoins(4)}]`,
  'take with a constant count': 'take 2 orders.qty',
  'take with another count': 'take (count customers) orders.qty',
  'a list with repeats before another generator': '[{q, k} | q <- sort orders.qty; k <- [1, 2]]',
  'a nested result': '[{c.id, [o.id | o <- orders; o.customer = c.id]} | c <- customers]',
  'an operation without a case': 'fold (.qty) (-) 0 orders',
  closure: 'closure [{o.id, o.qty} | o <- orders]',
  median: 'median orders.qty',
};

/** The rules that `explain` lists, and all its text with those as a line of names. */
async function planOf(definition, off = []) {
  const text = await explained(`view v = ${definition};`, off);
  const [section] = text.match(/^Rules\n(?: .*\n?)+/m);
  const rules = section.match(/(?<=^ {2})[\w-]+/gm);
  return { rules, text: `${definition}\n\n${text.replace(section, `Rules: ${rules.join(', ')}\n`)}` };
}

test('every rule has a case in which it declines', () => {
  expect(Object.keys(DECLINES).sort()).toEqual(PLANNING_RULES.map(({ name }) => name).sort());
});

describe.each(PLANNING_RULES.map((rule) => [rule.name, rule]))('%s', (name, rule) => {
  test('its before and after mean the same', async () => {
    const values = await interpreted(`(${rule.before});`);
    expect(await interpreted(`(${rule.after});`)).toEqual(values);
    expect(new Set(values).size).toBeGreaterThan(1);
  });

  test('fires', async () => {
    const { rules, text } = await planOf(rule.before);
    expect(rules).toContain(name);
    expect(text).toMatchSnapshot();
  });

  test('declines', async () => {
    const { rules, text } = await planOf(DECLINES[name]);
    expect(rules).not.toContain(name);
    expect(text).toMatchSnapshot();
  });

  test(rule.isRequired ? 'cannot be switched off' : 'can be switched off', async () => {
    const { rules, text } = await planOf(rule.before, [rule]);
    expect(rules.includes(name)).toBe(rule.isRequired === true);
    if (!rule.isRequired) expect(text).toMatchSnapshot();
  });
});

test.each(Object.entries(TRANSLATIONS))('the plan of %s', async (_, definition) => {
  expect((await planOf(definition)).text).toMatchSnapshot();
});

test('the rules for the parts of a fold that cannot be split are not listed', async () => {
  expect((await planOf(DECLINES['split-fold'])).rules).not.toContain('fold-to-sum');
});
