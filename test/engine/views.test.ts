import { expect, test } from 'vitest';
import { run } from '../support/run.ts';

const TABLES = 'table t (id: Int key, n: Int?); table none (id: Int key);';
const CHANGES = 'insert into t [{1, 5}, {2, 5}, {3, null}]; delete from t r where r.id = 1;';

test.each([
  ['(head [(inner: (r.id,)) | r <- none]).inner', 'null'],
  ['[x.inner | x <- distinct (orNull [(inner: (r.id,)) | r <- none])]', '[null]'],
  ["[(a: xs, b: xs) | {_, xs} <- group [{0, 'x'} | r <- t]]", '[{"a":["x","x"],"b":["x","x"]}]'],
])('%s', async (definition, expected) => {
  expect(await run(`${TABLES} view v = ${definition}; ${CHANGES} v; verify;`)).toBe(expected);
});

test.each([
  'take 2 [(n, ids: r.id) | r <- t; group by r.n; order by count r desc]',
  '[sum (head [g | g <- groupBy (.n) t; fst g = r.id] |> snd).id | r <- t]',
  'distinct [(n, ids: r.id) | r <- t; group by r.n]',
  '[r.id | r <- t; all (lambda s. s.n != r.id or s.id > 2) t]',
  '[{r.id, s.id} | r <- t; s <- t; member [s.id, s.n] r.id]',
])('%s neither scans nor gathers', async (definition) => {
  const plan = JSON.parse(await run(`${TABLES} view v = ${definition}; explain v; ${CHANGES} verify;`));
  expect(plan).not.toMatch(/scan|gathered/);
});

test.each(['member [7, 3] l.a', 'l.a = 7', 'l.a = 7 and l.b = 1'])(
  'a query for %s uses an index',
  async (condition) => {
    const plan = JSON.parse(await run(`table lines (a: Int key, b: Int key); explain [l | l <- lines; ${condition}];`));
    expect(plan).toContain('find');
    expect(plan).not.toContain('scan');
  },
);

test('a collection that is doubled again and again is stored with weights', async () => {
  const doublings = Array.from({ length: 40 }, (_, i) => `let a${i + 1} = a${i} ++ a${i};`).join('');
  expect(await run(`${TABLES} let a0 = t.id; ${doublings} view v = size a40; ${CHANGES} v;`)).toBe(String(2 ** 41));
});

test('a product that is far too large is refused before it is begun', async () => {
  expect(await run(`${TABLES} insert into none range 1 100000; [{a, b} | a <- none; b <- none]`)).toContain(
    'a collection would have more than 25,000,000 elements',
  );
});

test("a model means the same when it is run again, though a later view took a library function's name", async () => {
  const model = 'view rows = count t; view count = 5;';
  expect(await run(`${TABLES} ${model} ${model} ${CHANGES} rows;`)).toBe('2');
});

test('the groups of a list are in the order that its nested collections give it', async () => {
  const script = `table t (id: Int key); table notes (id: Int, text: String);
    insert into t [0, 5]; insert into notes {0, 'a'};
    view ordered = [{[n.text | n <- notes; n.id = r.id], r.id} | r <- t; order by 0];
    view groups = [id | {_, id} <- ordered; group by id];
    groups; verify;`;
  expect(await run(script)).toBe('[5,0]');
});
