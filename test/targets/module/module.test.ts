import { gzipSync } from 'node:zlib';
import { expect, onTestFinished, test, vi } from 'vitest';
import { scriptOf } from '../../../bench/engines/iql-subject.mjs';
import { open } from '../../../src/index.ts';
import { execute } from '../../support/command.ts';
import { listen } from '../../support/library.ts';
import { compiled, outcomeOf } from './compiled.ts';

const SHOP = `
  table customers (id: Int key, region: String);
  table orders (id: Int key, customer: Int references customers, price: Decimal(2), day: Date?);
  table notes (text: String);
  view revenue = [(region, total: sum o.price) | o <- orders; c <- customers; o.customer = c.id; group by c.region];
  view orders_placed = count orders;`;

test('instances share no rows and no subscribers', async () => {
  const { create } = await compiled(SHOP);
  const [first, second] = [create(), create()];
  const heard = [listen(first, 'revenue'), listen(second, 'revenue')];
  first.table('customers').insert({ id: 1, region: 'north' });
  first.table('orders').insert({ id: 1, customer: 1, price: '2.50' });
  second.table('customers').insert({ id: 1, region: 'south' });
  expect(heard.map((take) => take())).toEqual([[[{ region: 'north', total: '2.50' }, 1]], []]);
  expect([first, second].map((db) => db.view('orders_placed').value())).toEqual([1, 0]);
});

test('wrong calls fail as in the library, and change nothing', async () => {
  const { create, IqlError } = await compiled(SHOP);
  const library = await open();
  await library.run(SHOP);
  const module = create();
  const order = { id: 1, customer: 1, price: 2 };
  for (const db of [library, module]) {
    db.table('customers').insert({ id: 1, region: 'north' });
    db.table('orders').insert(order);
  }
  const calls = [
    (db) => db.table('order'),
    (db) => db.view('__proto__'),
    (db) => db.table('orders').insert([{ ...order, id: 2 }, order]),
    (db) => db.table('orders').insert({ ...order, id: 2, customer: 9 }),
    (db) => db.table('orders').upsert({ ...order, price: '1.005' }),
    (db) => db.table('orders').upsert({ ...order, day: '2023-02-29' }),
    (db) => db.table('orders').insert({ id: 2 }),
    (db) => db.table('customers').delete({ id: 1 }),
    (db) => db.table('notes').upsert({ text: 'a' }),
    (db) => db.transaction(async () => db.table('orders').delete(order)),
    (db) => db.transaction(() => db.view('revenue').subscribe(() => {})),
  ];
  for (const call of calls) {
    expect(() => call(module)).toThrow(IqlError);
    expect(outcomeOf(() => call(module))).toEqual(outcomeOf(() => call(library)));
    expect(module.view('revenue').value()).toEqual([{ region: 'north', total: '2.00' }]);
  }
});

test('after a view passes a limit, its rows and subscribers go on from the last commit', async () => {
  const { create } = await compiled(
    'table t (n: Int key); view v = [(n: r.n, size: count (range 1 r.n)) | r <- t]; view all = [i | r <- t; i <- range 1 r.n];',
  );
  const db = create();
  db.table('t').insert({ n: 1 });
  const heard = listen(db, 'all');
  expect(() => db.table('t').insert([{ n: 3 }, { n: 1e9 }])).toThrow('more than 25,000,000 elements');
  db.table('t').insert({ n: 2 });
  expect(heard()).toEqual([
    [1, 1],
    [2, 1],
  ]);
  expect(db.view('v').value()).toEqual([
    { n: 1, size: 1 },
    { n: 2, size: 2 },
  ]);
});

test('a subscriber that throws is reported, and undoes nothing', async () => {
  const report = vi.spyOn(console, 'error').mockImplementation(() => {});
  onTestFinished(() => report.mockRestore());
  const db = (await compiled('table t (n: Int); view v = t.n;')).create();
  const error = new Error('mine');
  const stop = db.view('v').subscribe(() => {
    throw error;
  });
  db.table('t').insert({ n: 1 });
  stop();
  db.table('t').insert({ n: 2 });
  expect(report.mock.calls).toEqual([['iql: a subscriber threw:', error]]);
  expect(db.view('v').value()).toEqual([1, 2]);
});

test('only the declarations in force at the end count', async () => {
  const { create, types } = await compiled(`
    table t (n: Int); table gone (n: Int);
    let least = 1; view v = t.n; view w = sum v;
    let least = 5; view v = [r.n | r <- t; r.n >= least];
    let least = 100; drop gone;
    begin; view undone = 1; view v = [0]; rollback;
    insert into t [50]; assert false;`);
  const db = create();
  db.table('t').insert([{ n: 2 }, { n: 7 }]);
  expect([db.view('v').value(), db.view('w').value()]).toEqual([[7], 7]);
  expect(() => db.table('gone')).toThrow('no table named gone');
  expect(() => db.view('undone')).toThrow('no view named undone');
  expect(types).not.toMatch(/gone:|undone:/);
});

test.each(['__proto__', 'constructor', `"'\\`, '*/ x /*', '<!--<script></script>', 'a\u2028b', '`$' + '{1}`', '日本'])(
  'the name and string %j stay data',
  async (text) => {
    const name = `\`${text.replaceAll('`', '``')}\``;
    const { create, code } = await compiled(`
      table ${name} (${name}: String key);
      view v = [(${name}: r.${name} ++ '${text.replaceAll("'", "''")}') | r <- ${name}];`);
    const db = create();
    db.table(text).insert({ [text]: 'x' });
    expect(db.view('v').value().map(Object.entries)).toEqual([[[text, `x${text}`]]]);
    expect(code).not.toMatch(/<\/script|<!--|\u2028/);
  },
);

test('constants of every kind keep their values', async () => {
  const script = `view v = {12345678901234567890123, 0 - 1.50, 1e300, date '2024-02-29', [[null, 'a'], []], range 1 200, toDecimal '-0.125'};`;
  const [expected] = await (await open()).run(`${script} v;`);
  expect((await compiled(script)).create().view('v').value()).toEqual(expected);
});

test('a module refuses Arrow', async () => {
  const db = (await compiled('table t (n: Int); view v = count t;')).create();
  expect(() => db.table('t').insert(new Uint8Array(8))).toThrow('a compiled module has no Arrow');
  expect(() => db.view('v').toArrow()).toThrow('a compiled module has no Arrow');
});

test('a module is small, imports nothing, and makes no code from text', async () => {
  const { code, folder } = await compiled(scriptOf('V2'));
  expect(gzipSync(code).length).toBeLessThan(30_000);
  expect(code).not.toMatch(/\b(import|require|eval|Function|process)\b/);
  const program = `const db = (await import('./module.mjs')).create();
    db.table('customers').insert({ id: 1, region: 'north' });
    db.table('products').insert({ id: 1, category: 'tea' });
    db.table('orders').insert({ id: 1, customer: 1, product: 1, qty: 2, price: 3, day: 1 });
    console.log(JSON.stringify(db.view('v').value()));`;
  const node = ['node', '--disallow-code-generation-from-strings', '--input-type=module', '-e', program];
  expect(execute(folder, node)).toEqual({ status: 0, stdout: '[["north","tea",6,1]]\n', stderr: '' });
});

test('a module holds a part of the runtime only if a view needs it', async () => {
  const sizeWith = async (view) => (await compiled(`table t (s: String); view v = ${view};`)).code.length;
  expect(await sizeWith('closure [{r.s, r.s} | r <- t]')).toBeGreaterThan((await sizeWith('t.s')) + 1000);
});
