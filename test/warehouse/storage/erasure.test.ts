import { readdirSync, readFileSync, statSync } from 'node:fs';
import path from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { open } from '../../../src/index.ts';
import { Sqlite } from '../../../src/io/sqlite/library.ts';
import { LOG_LIMITS } from '../../../src/warehouse/storage/checkpoint.ts';
import { SWEEP_LIMITS } from '../../../src/warehouse/storage/garbage.ts';
import { CACHE_LIMITS } from '../../../src/warehouse/storage/page-cache.ts';
import { writeFiles } from '../../support/folder.ts';
import { listen, refusal } from '../../support/library.ts';
import { FILE, filesWith, handleOn, limit, runOn, SHOP, site, sql, storedNumbers } from './support.ts';

const PIN = 987_654_321;
const BIG = '7654321'.repeat(4);

/** Between them, the views keep the secrets in every kind of structure: as they are, computed from, and nested. */
const VIEWS = {
  shouted: 'distinct [upper p.name | p <- people]',
  extremes: '[(team, a: max p.name, b: max p.pin, c: max p.big, d: median p.pin) | p <- people; group by p.team]',
  best: '[(team, top) | p <- people; group by p.team; top <- take 2 (sort p.name |> reverse)]',
  rosters: '[(team, names: sort p.name) | p <- people; group by p.team]',
  alike: "[{a.id, b.id} | a <- people; b <- people; lower a.name ++ '!' = upper b.name]",
  neighbours: '[{w.row.id, max w.before.name, max w.before.pin} | w <- windows [p | p <- people; order by p.name]]',
  asOf: '[{p.id, max [q.name | q <- people; q.team = p.team; q.pin <= p.pin]} | p <- people]',
  earlier: '[{a.id, b.id} | a <- people; b <- people; b.name > a.name; a.id = 7]',
  reached: 'expand (lambda n. [p.name | p <- people; length p.name = length n]) [p.name | p <- people; p.id <= 1]',
  pins: 'gc sum [{p.pin, p.id} | p <- people]',
};
const PEOPLE = `
  table people (id: Int key, team: Int, name: String, pin: Int, big: Int, tags: [String]);
  insert into people [{i, i mod 3, 'person ' ++ toString i, i, 0, []} | i <- range 1 400];
  insert into people {0, 1, 'secret name', ${PIN}, ${BIG}, ['secret tag']};
  ${Object.entries(VIEWS)
    .map(([name, query]) => `view ${name} = ${query};`)
    .join(' ')}`;
const DELETE = 'delete from people p where p.id = 0;';

/** What the files still have of the row with the secrets. */
function traces({ folder, file }: { folder: string; file: string }): string[] {
  const texts = ['secret name', 'SECRET NAME', 'secret tag', BIG].filter((text) => filesWith(folder, text).length > 0);
  return storedNumbers(file).has(PIN) ? [...texts, 'pin'] : texts;
}

/** The warehouse is built once, and later tests get a copy of its file. */
let built: Buffer | undefined;

async function withSecrets() {
  const place = site(built && { [FILE]: built });
  if (!built) {
    await runOn(place.file, PEOPLE);
    built = readFileSync(place.file);
  }
  expect(traces(place)).toHaveLength(5);
  return place;
}

const sizeOf = (folder: string) =>
  readdirSync(folder).reduce((sum, name) => sum + statSync(path.join(folder, name)).size, 0);

describe('in a file too large for a sweep to be due', () => {
  const postponeSweeps = () => limit(SWEEP_LIMITS, { perRest: 0 });

  test.each([DELETE, "update people p set name = '', pin = 0, big = 0, tags = [] where p.id = 0;"])(
    '`iql compact` erases what is gone after %s',
    async (statement) => {
      postponeSweeps();
      const place = await withSecrets();
      await runOn(place.file, statement);
      const contents = `people; ${Object.keys(VIEWS).join('; ')}; verify;`;
      const before = await runOn(place.file, contents);
      expect(traces(place)).toContain('secret name');
      expect(place.iql('compact')).toMatchObject({ status: 0, stdout: '', stderr: expect.stringContaining('now has') });
      expect(traces(place)).toEqual([]);
      expect(await runOn(place.file, contents)).toEqual(before);
    },
  );

  test.each([false, true])('`compact` erases the log and the -wal while handles stay open (%s)', async (interpret) => {
    postponeSweeps();
    const place = site();
    const [db, other] = [await handleOn(place.file, { interpret }), await handleOn(place.file)];
    await db.run(PEOPLE);
    const heard = [listen(db, 'shouted'), listen(other, 'shouted')];
    await db.run("insert into people {-1, 0, 'only logged', 0, 0, []};");
    await db.run('delete from people p where p.id <= 0;');
    expect(filesWith(place.folder, 'only logged')).not.toEqual([]);
    await db.compact();
    expect([traces(place), filesWith(place.folder, 'only logged')]).toEqual([[], []]);
    expect(await other.run('count people; verify;')).toEqual([400]);
    expect(heard[1]()).toEqual([['SECRET NAME', -1]]);
    heard[0]();
    await other.run("insert into people {0, 0, 'new', 0, 0, []};");
    expect(await db.run('count people; verify;')).toEqual([401]);
    expect(heard.map((changes) => changes())).toEqual([[['NEW', 1]], [['NEW', 1]]]);
  });

  const dropViews = Object.keys(VIEWS).map((name) => `drop ${name};`);
  test.each([
    ['its table', `${dropViews.join(' ')} drop people;`],
    ['anything, after a deletion', `${DELETE} drop pins;`],
    ['its table, which is made again', `${dropViews.join(' ')} drop people; table people (id: Int key);`],
  ])('dropping %s erases a row at once', async (_, script) => {
    postponeSweeps();
    const place = await withSecrets();
    await (await handleOn(place.file)).run(script);
    expect(traces(place)).toEqual([]);
  });

  test('so does an evolution that removes its columns', async () => {
    postponeSweeps();
    const place = await withSecrets();
    const db = await handleOn(place.file);
    await db.run(`${dropViews.slice(0, -1).join(' ')} view pins = count people; drop pins;`);
    await db.run('view byPin = [{a.id, b.id} | a <- people; b <- people; a.pin + 1 = b.pin + 2];');
    const steps = ['name', 'pin', 'big', 'tags'].map((column) => `contract <<people,${column}>>;`);
    await db.run(`view byPin = count people; ${steps.join(' ')}`);
    expect(traces(place)).toEqual([]);
    expect(await db.run('byPin; verify;')).toEqual([401]);
  });

  test('later runs pay for the sweep, and runs that only add never do', async () => {
    const place = await withSecrets();
    limit(SWEEP_LIMITS, { perRest: statSync(place.file).size / 2.5 });
    const add = (id: number) => runOn(place.file, `insert into people {${id}, 0, 'zz ${id}', 0, 0, []};`);
    const vacuums = () => sql(place.file, 'pragma schema_version');
    const before = vacuums();
    for (let id = 500; id < 506; id++) await add(id);
    await runOn(place.file, DELETE);
    await add(506);
    expect([vacuums(), traces(place).includes('secret name')]).toEqual([before, true]);
    await add(507);
    expect(traces(place)).toEqual([]);
  });
});

test('a small file is erased by the run that deletes, and values that are still held stay', async () => {
  const place = await withSecrets();
  place.run(`view known = [p.id | p <- people; p.name = 'person 7' or p.name = 'absent'];`);
  place.run(`${DELETE} delete from people p where p.id = 7;`);
  expect(traces(place)).toEqual([]);
  // The freed codes go to other values now.
  place.run("insert into people [{i, 1, 'newcomer ' ++ toString i, i, 0, ['x']} | i <- range 500 520];");
  expect(place.run("insert into people {7, 1, 'absent', 0, 0, []}; known; verify;")).toBe('[7]');
});

test('a time too distant for a number outlasts sweeps and compactions', async () => {
  const { file } = site();
  await runOn(file, 'table t (id: Int key); view days = date now; let spare = 0;');
  limit(CACHE_LIMITS, { pages: 0 });
  const db = await handleOn(file, { now: () => '0001-01-02' });
  expect(await db.run('insert into t 1; drop spare; days')).toEqual(['0001-01-02']);
  await db.run('view ids = t.id;');
  await db.compact();
  expect(await db.run('days; verify;')).toEqual(['0001-01-02']);
});

test('a handle that has become idle leaves no log and no deleted value, and its views go on', async () => {
  limit(LOG_LIMITS, { idleMs: 10 });
  const place = await withSecrets();
  const db = await handleOn(place.file);
  await db.run("view named = [p.id | p <- people; p.name = 'secret' ++ ' name'];");
  const heard = listen(db, 'named');
  db.table('people').delete({ id: 0 });
  expect(sql(place.file, 'select count(*) from log')).toBe(1);
  await vi.waitUntil(() => sql(place.file, 'select count(*) from log') === 0, { timeout: 60_000 });
  expect(traces(place)).toEqual([]);
  const row = { team: 0, pin: 0, big: 0, tags: [] };
  db.table('people').insert([
    { ...row, id: 500, name: 'other' },
    { ...row, id: 501, name: 'secret name' },
  ]);
  expect(heard()).toEqual([
    [0, -1],
    [501, 1],
  ]);
});

test.each(['closes', 'is idle'])('a handle that deletes as it redefines a view erases when it %s', async (when) => {
  limit(LOG_LIMITS, { idleMs: when === 'closes' ? 1e6 : 10 });
  const place = await withSecrets();
  const db = await handleOn(place.file);
  const heard = listen(db, 'pins');
  await db.run(`${DELETE} view shouted = distinct [p.team | p <- people];`);
  if (when === 'closes') await db.close();
  else {
    await vi.waitUntil(() => filesWith(place.folder, 'secret name').length === 0, { timeout: 20_000 });
    await db.run('delete from people p where p.id = 1; verify;');
    expect(heard()).toEqual([
      [[1, 1], -1],
      [[PIN, 0], -1],
    ]);
  }
  expect(traces(place)).toEqual([]);
});

test('subscribers hear of a commit that another process makes right after their own has swept', async () => {
  const place = await withSecrets();
  const db = await handleOn(place.file);
  const heard = listen(db, 'shouted');
  await db.run(`${DELETE} drop pins;`);
  expect(heard()).toEqual([['SECRET NAME', -1]]);
  await runOn(place.file, 'delete from people p where p.id = 1;');
  await db.run('verify;');
  expect(heard()).toEqual([['PERSON 1', -1]]);
});

test('a table with a hundredth of its rows left shrinks to the size of one that never had more', async () => {
  const model = `table t (id: Int key, note: String, n: Int);
    view tops = [(n, a: max r.note) | r <- t; group by r.n]; view notes = distinct [upper r.note | r <- t];`;
  const insert = (step: number) =>
    `insert into t [{i, 'note ' ++ toString (i * 7919), i mod 700} | i <- range 1 60000; i mod ${step} = 0];`;
  const [shrunk, small] = [site(), site()];
  await runOn(shrunk.file, model + insert(1));
  await runOn(small.file, model + insert(100));
  expect(sizeOf(shrunk.folder)).toBeGreaterThan(10 * sizeOf(small.folder));
  await runOn(shrunk.file, 'delete from t r where r.id mod 100 != 0;');
  expect(shrunk.iql('compact').status).toBe(0);
  expect(sizeOf(shrunk.folder)).toBeLessThanOrEqual(sizeOf(small.folder));
  expect(await runOn(shrunk.file, 't; tops; verify;')).toEqual(await runOn(small.file, 't; tops;'));
});

test('a source is still followed after its rows have got other numbers', () => {
  const lines = (from: number, to: number) => Array.from({ length: to - from }, (_, i) => `${from + i},x${from + i}\n`);
  const part = (from: number, to: number) => ['id,name\n', ...lines(from, to)].join('');
  const { folder, run, iql } = site({ 'a.csv': part(0, 50), 'b.csv': part(50, 100), 'c.csv': part(100, 150) });
  const model = "table t (id: Int key, name: String) from '*.csv'; view total = sum t.id;";
  run(model);
  writeFiles(folder, { 'a.csv': part(0, 5) });
  run(model);
  expect(iql('compact').status).toBe(0);
  writeFiles(folder, { 'b.csv': part(60, 62) });
  expect(run(`${model} count t; total; verify;`)).toBe(`57\n${10 + 121 + 6225}`);
});

test('a reader of an earlier commit is not disturbed, and `compact` says that it has not finished', async () => {
  const place = await withSecrets();
  const db = await handleOn(place.file);
  const reader = new Sqlite(place.file);
  const pages = () => reader.prepare('select sum(length(data)) from pages').pluck().get();
  reader.exec('begin');
  const before = pages();
  await db.run(DELETE);
  expect(await refusal(() => db.compact())).toContain('still sees deleted values');
  expect(pages()).toBe(before);
  reader.close();
  await db.compact();
  expect(traces(place)).toEqual([]);
});

test('there is nothing to compact in memory or without a file, and no place for it in a transaction', async () => {
  const { folder, file, iql } = site();
  expect(iql('compact')).toMatchObject({ status: 1, stderr: expect.stringContaining(`no warehouse ${FILE}`) });
  for (const db of [await open(), await open(file)]) {
    await db.compact();
    expect(readdirSync(folder)).toEqual([]);
    await db.run(SHOP);
    let inside: unknown;
    db.transaction(() => {
      inside = refusal(() => db.compact());
    });
    expect(await inside).toContain('synchronous');
    await db.close();
    expect(await refusal(() => db.compact())).toContain('closed');
  }
});

describe('what was learnt of a source', () => {
  const rows = (odd: string) => `id,size\n1,5\n2,6\n3,7\n${odd}5,8\n6,9\n`;

  test('has no cell that made a column text, once a refresh has removed it', () => {
    const { folder, run, attempt, iql } = site({ 't.csv': rows('4,12SECRET\n') });
    run("table t from 't.csv';");
    expect(attempt('sum t.size').stderr).toContain("t.csv:5 has '12SECRET'");
    writeFiles(folder, { 't.csv': rows('4,12B\n') });
    run('refresh;');
    expect(filesWith(folder, 'SECRET')).toEqual([]);
    expect(attempt('sum t.size').stderr).toContain('when the table was declared');
    expect(iql('compact').status).toBe(0);
    run("table t from 't.csv';");
    expect(attempt('sum t.size').stderr).toContain("t.csv:5 has '12B'");
  });

  test('has no name of a field that nobody declared', () => {
    const { folder, run } = site({ 't.jsonl': '{"id": 1, "votes": {"all": 1, "secret@example.org": 1}}\n' });
    run("table t (id: Int, votes: (all: Int)) from 't.jsonl';");
    expect(filesWith(folder, 'secret@')).toEqual(['./t.jsonl']);
  });
});
