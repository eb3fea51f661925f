import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { runInNewContext } from 'node:vm';
import { expect, onTestFinished, test, vi } from 'vitest';
import { open } from '../../../src/index.ts';
import { listen, refusal } from '../../support/library.ts';

async function opened(file?: string) {
  const db = await open(file);
  onTestFinished(() => db.close());
  await db.run('table t (id: Int key, name: String?, at: Timestamp?); view v = t; view ids = t.id');
  return db;
}

class Entity {
  id = 1;
  save() {}
}

class Person extends Entity {
  get name() {
    return 'ann';
  }
}

test("a class's getters are fields wherever an object is taken", async () => {
  const db = await opened();
  await db.run('insert into t row; insert into t (id: 2)', { row: new Person() });
  expect(await db.run('[r.id | r <- t; r.name = name]', new Person())).toEqual([[1]]);
  const where = Object.create(Object.defineProperty({}, 'name', { get: () => 'ann' }));
  expect((await db.view('v').changes({ where }).next()).value.added).toEqual([{ id: 1, name: 'ann', at: null }]);
  expect(await refusal(() => db.table('t').delete(Object.create({ id: '1' })))).toMatch("expected Int, got '1'");
});

test('a Date of another realm is a Date, and a proxy for one is refused', async () => {
  const db = await opened();
  const at = runInNewContext('new Date(0)');
  db.table('t').insert({ id: 1, at });
  expect(await db.run('[r.id | r <- t; r.at = at]', { at })).toEqual([[1]]);
  expect(await refusal(() => db.table('t').insert({ id: 2, at: new Proxy(new Date(), {}) }))).toMatch('Timestamp');
});

test('what one subscriber does to a row does not reach another', async () => {
  const db = await opened();
  await db.run('view nested = [(r.id, __proto__: [(r.name, r.id)]) | r <- t]');
  const heard = [];
  for (let i = 0; i < 3; i++) {
    db.view('nested').subscribe((row) => {
      heard.push(JSON.stringify(row));
      row.id = Object.values(row)[1][0].name = 'changed';
    });
  }
  db.table('t').insert({ id: 1 });
  expect(heard).toEqual(Array(3).fill('{"id":1,"__proto__":[{"name":null,"id":1}]}'));
});

test('an async subscriber that fails gives a warning', async () => {
  const warn = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  onTestFinished(() => warn.mockRestore());
  const db = await opened();
  db.view('v').subscribe(() => Promise.reject(new Error('mine')));
  await db.write(() => db.table('t').insert({ id: 1 }));
  expect(warn.mock.calls).toEqual([[expect.stringContaining('mine'), 'IqlWarning']]);
});

test('a subscriber may write while other runs wait', async () => {
  const db = await opened();
  db.view('ids').subscribe((id) => id < 10 && db.table('t').insert({ id: id + 10 }));
  const results = await Promise.all(['insert into t (id: 1)', 'insert into t (id: 2)', 'ids'].map((it) => db.run(it)));
  expect(results[2]).toEqual([[1, 2, 11, 12]]);
});

test("a call that fails still tells of another process's commits", async () => {
  const folder = mkdtempSync(path.join(tmpdir(), 'iql-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const [db, other] = [await opened(path.join(folder, 'w.iqldb')), await opened(path.join(folder, 'w.iqldb'))];
  const heard = listen(db, 'ids');
  other.table('t').insert({ id: 1 });
  await refusal(() => db.table('t').insert({ id: 1 }));
  expect(heard()).toEqual([[1, 1]]);
  other.table('t').insert({ id: 2 });
  await refusal(() => db.run('insert into t (id: 2)'));
  expect(heard()).toEqual([[2, 1]]);
});

test('a transaction refuses every function that would go on later', async () => {
  const db = await opened();
  const insert = () => db.table('t').insert({ id: 1 });
  for (const source of [
    'async () => insert()',
    '(function* () { insert(); })',
    '() => (insert(), { then: insert })',
    '() => Promise.resolve(insert())',
  ])
    expect(await refusal(() => db.transaction(runInNewContext(source, { insert })))).toMatch('synchronous');
  expect(db.view('ids').value()).toEqual([]);
});

test("a transaction's own RangeError is not taken for a lack of memory", async () => {
  const db = await opened();
  expect(() => db.transaction(() => new Array(-1))).toThrow(RangeError);
  await expect(db.write(() => new Array(-1))).rejects.toThrow(RangeError);
});

test('`open` passes over no path', async () => {
  expect(await refusal(() => open({ path: 'w.iqldb' }))).toMatch("open has no option 'path'");
  expect(await refusal(() => open({}, 'w.iqldb'))).toMatch('in that order');
  expect(await refusal(() => open(':memory:'))).toMatch('the name of a file');
});

test('rows that are spread as arguments, or come in an iterable, are refused and not lost', async () => {
  const db = await open();
  await db.run('table t (id: Int?);');
  const table = db.table('t');
  const rows = [{ id: 1 }, { id: 2 }];
  for (const verb of ['insert', 'delete']) {
    expect(() => table[verb](...rows)).toThrow('several rows go in one array');
    expect(() => table[verb]({ [Symbol.iterator]: () => rows.values() })).toThrow('pass a plain object');
  }
  rows.forEach(table.insert);
  new Set(rows).forEach(table.insert);
  expect(await db.run('t.id')).toEqual([[1, 1, 2, 2]]);
});
