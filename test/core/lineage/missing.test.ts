import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { turns } from '../../../src/core/values/limits.ts';
import { open } from '../../../src/index.ts';
import { EMPTY_CATALOG } from '../../../src/language/checker/catalog/catalog.ts';
import { completionsAt } from '../../../src/language/checker/completion.ts';
import { run } from '../../support/run.ts';

const SHOP = `table customers (id: Int key, region: String);
table orders (id: Int key, customer: Int?, status: String, total: Int);
insert into customers [{1, 'North'}, {2, 'South'}, {3, 'West'}, {4, 'East'}];
insert into orders [{10, 1, 'paid', 5}, {11, 1, 'paid', 50}, {12, 2, 'paid', 9}, {14, 3, 'returned', 7}, {19, 3, 'pending', 2}, {20, 9, 'paid', 1}, {21, null, 'paid', 1}];
view paid = [o | o <- orders; o.status = 'paid'];
view revenue = [(region, total: sum o.total) | o <- paid; c <- customers; o.customer = c.id; group by c.region];
`;
const JOINED = 'view v = [(o.id, c.region) | o <- paid; c <- customers; o.customer = c.id];';
const LATEST = 'view v = [maxBy (.id) o | o <- paid; group by o.customer];';
const EDGES =
  'table e (a: Int, b: Int, open: Bool); insert into e [{1, 2, true}, {2, 3, false}, {3, 4, true}, {4, 3, true}];';

test.each([
  ['a condition in a view below', '', "revenue (region: 'West')"],
  ['no partner', '', "revenue (region: 'East')"],
  ['no source row', '', "revenue (region: 'Mars')"],
  ['a row that is there', '', "revenue (region: 'North')"],
  ['another total', '', "revenue (region: 'North', total: 100)"],
  ['a total of a group that is not there', '', "revenue (region: 'West', total: 100)"],
  ['a computed field', 'view v = [(o.id, total: o.total * 2) | o <- paid];', 'v (id: 10, total: 5)'],
  ['a computed field alone', 'view v = [(o.id, total: o.total * 2) | o <- paid];', 'v (total: 5)'],
  ['a table', '', "orders (id: 14, status: 'paid')"],
  ['a dangling reference', JOINED, 'v (id: 20)'],
  [
    'a join that is written before a condition',
    'view v = [o | o <- orders; c <- customers; o.customer = c.id; o.total > 3];',
    'v (id: 20)',
  ],
  ['a null reference', JOINED, 'v (id: 21)'],
  ['two tables that lack a row', JOINED, "v (id: 99, region: 'Mars')"],
  [
    'the first of two conditions',
    "view v = [o | o <- orders; o.total * 2 > 5 and o.status = 'paid'];",
    'v (customer: 3)',
  ],
  [
    'a filter after a group',
    'view v = [(customer, n: size o) | o <- paid; group by o.customer; sum o.total > 10];',
    'v (customer: 2)',
  ],
  ['a row that is not the latest', LATEST, 'v (id: 10)'],
  ['a row that was no candidate for the latest', LATEST, 'v (id: 14)'],
  ['take', 'view v = take 1 [r | r <- revenue; order by r.total desc];', "v (region: 'South')"],
  ['a rank', 'view v = [(o.id, rank) | {rank, o} <- ranked (.total) (sortBy (.total) paid); rank <= 2];', 'v (id: 11)'],
  [
    'the top of each group',
    'view v = [x | o <- paid; group by o.customer; x <- take 1 (sortBy (.total) o)];',
    'v (id: 11)',
  ],
  [
    'a row that never reached its group',
    'view v = [x | o <- paid; group by o.customer; x <- take 1 (sortBy (.total) o)];',
    'v (id: 14)',
  ],
  ['except', 'view v = except customers.id paid.customer;', 'v 1'],
  ['a difference', 'view v = orders -- paid;', 'v (id: 10)'],
  ['not exists', 'view v = [c | c <- customers; empty [o | o <- orders; o.customer = c.id]];', 'v (id: 3)'],
  [
    'a union',
    "view v = distinct ([(o.id, kind: 'o') | o <- paid] ++ [(c.id, kind: 'c') | c <- customers]);",
    'v (id: 14)',
  ],
  [
    'a left join',
    'view v = [(c.region, o.id) | c <- customers; o <- orNull [o | o <- paid; o.customer = c.id]];',
    "v (region: 'West', id: 14)",
  ],
  ['a window', 'view v = [(w.row.id, sofar: sum w.upto.total) | w <- windows (sortBy (.id) paid)];', 'v (id: 14)'],
  ['a recursion', `${EDGES} view v = expand (lambda n. [x.b | x <- e; x.a = n; x.open]) [1];`, 'v 4'],
  ['a closure', `${EDGES} view v = closure [{x.a, x.b} | x <- e; x.open];`, 'v {1, 4}'],
  ['a function of the library', 'view v = paid |> filter (lambda o. o.total > 6);', 'v (id: 10)'],
  ['an operator without a rule', 'view v = scan (+) 0 (sort paid.total);', 'v 3'],
  ['many rows', "insert into orders [{i, 3, 'lost', 1} | i <- range 100 1300];", "revenue (region: 'West')"],
  [
    'a pathway',
    'schema S { table p (id: Int key, n: Int); } insert into S.p [{1, 2}];\npathway P: S -> T { add <<big>> [k | {k, n} <- <<p,n>>; n > 5]; }',
    '<<T.big>> 1',
  ],
])('%s', async (_, views, question) => {
  expect(JSON.parse(await run(`${SHOP}${views}\nexplain missing ${question};`))).toMatchSnapshot();
});

test.each([
  ['an unknown field', "explain missing revenue (regoin: 'West')"],
  ['a value of another type', 'explain missing revenue (region: 3)'],
  ['a single value', 'view n = size orders; explain missing n (value: 3)'],
  ['no values', 'explain missing revenue'],
  ['a value without a label', "explain missing revenue ('West')"],
  ['a field given twice', 'explain missing revenue (total: 1, total: 2)'],
  ['an unknown view', 'explain missing revenu (total: 1)'],
  [
    'a remote table',
    "remote table r (id: Int key) from 'r.jsonl' with (format: 'debezium'); explain missing r (id: 1)",
  ],
])('%s is refused, once', async (_, script) => {
  const printed = await run(SHOP + script);
  expect(printed.match(/error: /g)).toHaveLength(1);
  expect(printed).toMatchSnapshot();
});

test('`missing` is still a name', async () => {
  const asView = `${SHOP} view missing = [o | o <- paid; o.total > 9];`;
  expect(await run(`${asView} explain missing;`)).not.toMatch(/error|has no row/);
  expect(await run(`${asView} explain missing missing (id: 10);`)).toContain('`o.total > 9` in missing');
  const asFunction = `${SHOP} let missing xs r = [x | x <- xs; x.id != r.id];`;
  expect(await run(`${asFunction} explain missing paid (id: 10);`)).not.toMatch(/error|nothing is missing/);
});

test('the word and the fields are completed', async () => {
  const labels = async (text) => (await completionsAt(text, text.length, EMPTY_CATALOG)).map(({ label }) => label);
  expect(await labels('explain mis')).toEqual(['missing']);
  expect(await labels(`${SHOP} explain missing revenue (`)).toEqual(['region', 'total']);
  expect(await labels(`${SHOP} explain missing revenue (total: 1, re`)).toEqual(['region']);
});

test('a stored view is quoted from the catalog', async () => {
  const folder = mkdtempSync(join(tmpdir(), 'iql-missing-'));
  const path = join(folder, 'shop.db');
  const first = await open(path);
  await first.run(SHOP);
  await first.close();
  const again = await open(path);
  const [text] = await again.run("explain missing revenue (region: 'West')");
  await again.close();
  rmSync(folder, { recursive: true });
  expect(text).toMatch(/2 rows of orders were turned away by `o.status = 'paid'` in paid \(stored from .*:5\)/);
});

test('a question costs the rows that it concerns', async () => {
  const turnsWith = async (rows) => {
    const db = await open();
    await db.run(`${SHOP} ${JOINED} insert into customers [{i, toString i} | i <- range 100 ${rows}];
      insert into orders [{i, i, 'paid', 1} | i <- range 100 ${rows}];`);
    const questions = "explain missing revenue (region: 'West'); explain missing v (id: 20)";
    await db.run(questions);
    const start = turns();
    await db.run(questions);
    return turns() - start;
  };
  expect(await turnsWith(8000)).toBeLessThan(2 * (await turnsWith(1000)));
});

test.each(['visits', 'copied'])('equal rows of %s count apart, however many partners each has', async (source) => {
  const script = `table visits (town: String, n: Int); table tags (town: String, tag: String);
    insert into visits [{'Oslo', 1}, {'Oslo', 1}, {'Oslo', 1}, {'Oslo', 2}];
    insert into tags [{'Oslo', 'a'}, {'Oslo', 'b'}, {'Oslo', 'b'}];
    view copied = [v | v <- visits];
    view big = [(t.town, v.n) | t <- tags; v <- ${source}; v.town = t.town; v.n > 5];
    explain missing big (town: 'Oslo');`;
  expect(await run(script)).toContain(`4 rows of ${source} were turned away`);
});

test.each([
  ['orders; o.customer = c.id', '1 row of customers has no partner with that status in orders'],
  ['orNull [o | o <- orders; o.customer = c.id]', "orders has no row with customer = 1 and status = 'pending'"],
])('a row whose partners in %s have other values is not said to have none', async (source, words) => {
  const view = `view v = [(c.id, o.status) | c <- customers; o <- ${source}];`;
  const answer = await run(`${SHOP} ${view} explain missing v (id: 1, status: 'pending');`);
  expect(answer).toContain(words);
  expect(answer).not.toContain('no partner in');
});
