import { expect, onTestFinished, test, vi } from 'vitest';
import { Tally } from '../../../src/engine/state/groups.ts';
import { Relation } from '../../../src/engine/state/relation.ts';
import { open } from '../../../src/index.ts';
import { Subscriptions } from '../../../src/warehouse/database/subscriptions.ts';
import { Link } from '../../../src/warehouse/tables/references.ts';

const TABLES = `
  table shops (id: Int key, town: String);
  table sales (id: Int key, shop: Int references shops, till: String, day: Int, cents: Int, stars: Int);
  table visits (id: Int key, page: String);
  insert into shops [{1, 'Ely'}, {2, 'Rye'}];`;
const TILLS = Array.from({ length: 12 }, (_, i) => i);
const SALE = { id: 1, shop: 1, till: 'till 3', day: 0, cents: 250, stars: 1 };

/** `workOf` counts what a write makes the engine visit, and names the views whose subscribers hear of it. */
async function watched(views) {
  const counted = { listeners: 0 };
  const listening = new Map();
  const { listen } = Relation.prototype;
  vi.spyOn(Relation.prototype, 'listen').mockImplementation(function (listener) {
    listening.set(this, (listening.get(this) ?? 0) + 1);
    const run = (row, sign) => {
      counted.listeners++;
      listener.run(row, sign);
    };
    return listen.call(this, { ...listener, run });
  });
  const spies = {
    nodes: vi.spyOn(Tally.prototype, 'publish'),
    feeds: vi.spyOn(Subscriptions.prototype, 'post'),
    references: vi.spyOn(Link.prototype, 'checkChanges'),
  };
  onTestFinished(() => vi.restoreAllMocks());
  const db = await open();
  await db.run(TABLES + views.map(([name, definition]) => `view ${name} = ${definition};`).join(''));
  const [sales] = [...listening].sort(([, a], [, b]) => b - a)[0];
  const heard = new Set();
  for (const [name] of views) db.view(name).subscribe(() => heard.add(name));
  db.table('sales').insert(SALE);
  const workOf = (write) => {
    counted.listeners = 0;
    heard.clear();
    for (const spy of Object.values(spies)) spy.mockClear();
    write();
    const calls = Object.entries(spies).map(([name, spy]) => [name, spy.mock.calls.length]);
    return { ...counted, ...Object.fromEntries(calls), heard: [...heard] };
  };
  return { db, sales, workOf };
}

const byTown = (condition) => `gc sum [{h.town, s.cents} | s <- sales; h <- shops; h.id = s.shop; ${condition}]`;
const VIEWS = [
  ['pages', 'gc count [{v.page, v.id} | v <- visits]'],
  ['stars', 'gc sum [{s.shop, s.stars} | s <- sales]'],
  ...TILLS.map((i) => [`till${i}`, byTown(`s.till = 'till ${i}'`)]),
  ...TILLS.map((i) => [`week${i}`, byTown(`s.day > ${7 * i}; s.day <= ${7 * i + 7}`)]),
];

test('views with the same join share one index, and views with the same part share its node', async () => {
  const totals = byTown('true');
  const { sales } = await watched(
    TILLS.map((i) => [`above${i}`, `[town | {town, sum} <- ${totals}; sum > ${i}]`]).concat(VIEWS),
  );
  expect(sales.indexes).toHaveLength(1);
  expect(sales.listeners).toHaveLength(VIEWS.length);
});

test.each([
  ['table', 'pages', (db) => db.table('visits').insert({ id: 1, page: 'home' })],
  ['column', 'stars', (db) => db.table('sales').upsert({ ...SALE, stars: 5 })],
])('a change to a %s that one view reads does the same work among many views as alone', async (_, name, write) => {
  const workAmong = async (views) => {
    const { db, workOf } = await watched(views);
    const work = workOf(() => write(db));
    vi.restoreAllMocks();
    return work;
  };
  const alone = await workAmong(VIEWS.filter(([other]) => other === name));
  expect(alone).toMatchObject({ nodes: 1, feeds: 1, references: name === 'pages' ? 0 : 1, heard: [name] });
  expect(await workAmong(VIEWS)).toEqual(alone);
});

test('subscribers hear of a commit in the order in which their views were first subscribed to', async () => {
  const { db, workOf } = await watched(VIEWS);
  const { heard } = workOf(() =>
    db.transaction(() => {
      db.table('sales').upsert({ ...SALE, day: 9 });
      db.view('week1').value();
      db.table('visits').insert({ id: 1, page: 'home' });
    }),
  );
  expect(heard).toEqual(['pages', 'week1']);
});

test('a row is shown only to the views whose filters it may pass', async () => {
  const { db, workOf } = await watched(VIEWS);
  const work = workOf(() => db.table('sales').insert({ ...SALE, id: 2, till: 'till 5', day: 14 }));
  // Three views hear of the row. Each of their feeds then hears of a group before and after it changes.
  expect(work).toEqual({ listeners: 9, nodes: 3, feeds: 3, references: 1, heard: ['stars', 'till5', 'week1'] });
  await db.run('verify');
});
