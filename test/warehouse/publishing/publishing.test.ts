import { copyFileSync, existsSync, mkdirSync, readdirSync, renameSync, rmSync } from 'node:fs';
import path from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { open } from '../../../src/index.ts';
import { SqliteDestination } from '../../../src/io/destinations/sqlite/index.ts';
import { Sqlite } from '../../../src/io/sqlite/library.ts';
import { execute, projectWith } from '../../support/command.ts';
import { folderWith, writeFiles } from '../../support/folder.ts';
import { inBothModes, refusal } from '../../support/library.ts';

const SALES = `table sales (id: Int key, city: String, amount: Decimal(2));
  insert into sales [{1, 'Oslo', 10.50}, {2, 'Bergen', 20}];
  view by_city = [(city, total: sum s.amount) | s <- sales; group by s.city];`;

function place() {
  const folder = folderWith();
  const file = path.join(folder, 'marts.sqlite');
  return { folder, file, stored: path.join(folder, 'w.iqldb'), sql: (text: string) => sqlOn(file, text) };
}

function sqlOn(file: string, text: string) {
  const database = new Sqlite(file);
  try {
    return text.startsWith('select') ? database.prepare(text).raw().all() : void database.exec(text);
  } finally {
    database.close();
  }
}

async function runOn(stored: string, script: string) {
  const db = await open(stored);
  const problems = [];
  db.on('problem', ({ error }) => problems.push(error));
  await db.run(script).finally(() => db.close());
  return problems;
}

const soon = (check) => vi.waitFor(check, { timeout: 20_000, interval: 10 });

inBothModes((opened) => {
  test('library writes reach the table in the background, and `close` flushes', async () => {
    const { file, sql } = place();
    const db = await opened(`${SALES} publish by_city to '${file}' with (table: 'revenue');`);
    await soon(async () => expect((await db.run('[p.state | p <- system.publications]'))[0]).toEqual(['current']));
    db.table('sales').insert({ id: 3, city: 'Oslo', amount: '1' });
    await soon(() => expect(sql("select total from revenue where city = 'Oslo'")).toEqual([[11.5]]));
    db.table('sales').insert({ id: 4, city: 'Bodø', amount: '1' });
    await db.close();
    expect(sql('select count(*) from revenue')).toEqual([[3]]);
  });
});

test('a process that is new sends only the change', async () => {
  const { folder, file, stored } = place();
  const script = `${SALES.replace(/insert.*/, '')} table lines from '${folder}/l.csv'; view long = [l | l <- lines; l.n > 1];
    publish by_city to '${file}'; publish sales to '${file}'; publish long to '${file}'; publish lines to '${file}';`;
  writeFiles(folder, { 'l.csv': 'n\n1\n2\n' });
  await runOn(stored, `${script} insert into sales [{i, toString i, 1} | i <- range 1 50];`);
  const write = vi.spyOn(SqliteDestination.prototype, 'write');
  onTestFinished(() => write.mockRestore());
  writeFiles(folder, { 'l.csv': 'n\n1\n2\n3\n' });
  await runOn(stored, `${script} insert into sales {0, '7', 1};`);
  const sent = write.mock.calls.flatMap(([writes]) => writes.filter((it) => it.isWhole || it.rows.length > 0));
  expect(sent.map((it) => [it.table.name, it.isWhole, it.rows.length])).toEqual([
    ['by_city', false, 2],
    ['sales', false, 1],
    ['long', false, 1],
    ['lines', false, 1],
  ]);
});

test('types, keys, descriptions and hostile text', async () => {
  const { file, stored, sql } = place();
  const columns = 'id: Int key, `"; drop`: String?, f: Float, b: Bool, d: Date, at: Timestamp, m: Decimal(2)';
  await runOn(
    stored,
    `/// All */ kinds
    table t (${columns});
    insert into t {1, '''); --', 1.5, true, date '2024-01-31', timestamp '2024-01-31T09:30:00', 0.10};
    view nested = [(r.id, xs: [r.b]) | r <- t];
    publish t to '${file}' with (table: 'a''"b'); publish nested to '${file}';`,
  );
  const shape = () => sql(`select type || iif(pk, ' key', '') from pragma_table_info('a''"b')`).flat();
  expect(shape()).toEqual(['INTEGER key', 'TEXT', 'REAL', 'BOOLEAN', 'DATE', 'TIMESTAMP', 'DECIMAL(15, 2)']);
  expect(sql(`select * from "a'""b"`)).toEqual([[1, "'); --", 1.5, 1, '2024-01-31', '2024-01-31 09:30:00', 0.1]]);
  expect(sql('select * from nested')).toEqual([[1, '[true]']]);
  expect(sql("select 1 from sqlite_schema where sql like '%-- All */ kinds%'")).toHaveLength(1);
  await runOn(stored, 'update t r set m = 12345678901234567.89');
  expect([shape().at(-1), sql(`select m from "a'""b"`)]).toEqual(['DECIMAL TEXT', [['12345678901234567.89']]]);
});

test.each([
  ['[(r.a, r.b) | r <- t]', 'a'],
  ['[(r.b, r.c) | r <- t]', ''],
  ['[(b, c, n: size r) | r <- t; group by r.b, r.c]', 'b,c'],
  ['[(b, n: size r) | r <- t; group by r.b, r.c]', ''],
  ['[(s.c, r.a) | r <- t; s <- t; s.a = r.b]', 'a'],
  ['[(s.c, r.a) | r <- t; s <- t; s.b = r.b]', ''],
  ['[(r.a, r.b) | r <- t; x <- [1, 1]]', ''],
  ['take 2 [r | r <- t; order by r.b]', 'a'],
  ['distinct [(r.b, r.c) | r <- t]', 'b,c'],
  ['t ++ t', ''],
  ['[(s.a, s.b) | r <- t; s <- [(x.a, x.b, of: r.a) | x <- t]; r.a = s.of]', ''],
])('the primary key of %s', async (definition, key) => {
  const { file, sql } = place();
  const db = await open();
  await db.run(`table t (a: Int key, b: Int, c: Int); insert into t [{1, 1, 1}, {2, 1, 1}, {3, 1, 2}];
    view v = ${definition}; publish v to '${file}';`);
  await db.close();
  expect(sql("select name from pragma_table_info('v') where pk order by pk").join()).toBe(key);
});

test('a redefinition keeps the views, indexes and triggers of others that still fit', async () => {
  const { file, stored, sql } = place();
  await runOn(stored, `${SALES} publish by_city to '${file}';`);
  sql(`create view cities as select city from by_city; create index own on by_city (city); create table log (it);
    create trigger old after insert on by_city begin insert into log values (new.total); end`);
  await runOn(stored, 'view by_city = [(city, n: size s) | s <- sales; group by s.city];');
  expect(await runOn(stored, "insert into sales {3, 'Bodø', 1}")).toEqual([]);
  expect(sql('select count(*) from cities')).toEqual([[3]]);
  expect(sql("select name from sqlite_schema where name in ('own', 'old')")).toEqual([['own']]);
});

test('a view of others that a redefinition breaks is named', async () => {
  const { file, stored, sql } = place();
  await runOn(stored, `${SALES} publish by_city to '${file}';`);
  sql(`create view cities as select city from by_city; create view totals as select total from by_city;
    create view broken as select * from nothing_at_all`);
  const edit = 'view by_city = [(city, n: size s) | s <- sales; group by s.city];';
  const { stderr } = execute(projectWith({}), ['iql', 'run', '--db', stored, '-e', edit]);
  expect(stderr.match(/the view .*/g)).toEqual([
    'the view "totals" no longer fits the table "by_city": no such column: total',
  ]);
});

test('every table of a schema is published, through its evolutions', async () => {
  const { file, stored, sql } = place();
  await runOn(
    stored,
    `schema S { table a (x: Int key); } insert into S.a [1, 2];
    pathway p: S -> D { rename <<a>> b; } publish S to '${file}'; publish D to '${file}';`,
  );
  expect(await runOn(stored, 'insert into S.a 3; evolve S { extend <<a,y>>: Int; }')).toEqual([]);
  expect([sql('select x, y from a').length, sql('select x from b').length]).toEqual([3, 3]);
});

test('only its own tables are written, unless `overwrite` says so, and never a source or a warehouse', async () => {
  const { file, stored, sql } = place();
  sql('create table by_city (mine); insert into by_city values (1)');
  expect((await runOn(stored, `${SALES} publish by_city to '${file}';`))[0]).toMatch(/did not make.*overwrite: true/);
  expect(sql('select * from by_city')).toEqual([[1]]);
  expect(await runOn(stored, `publish by_city to '${file}' with (overwrite: true);`)).toEqual([]);
  expect(sql('select * from by_city')).toHaveLength(2);
  expect((await runOn(stored, `table back from '${file}' with (table: 'by_city');`))[0]).toMatch(/`back` reads it/);
  const onItself = await runOn(stored, `publish by_city to '${stored}' with (overwrite: true);`);
  expect(onItself.join()).toMatch(/belongs to a stored warehouse/);
});

test("a copy, or a run in memory, takes over a warehouse's table only with `overwrite`", async () => {
  const { file, stored, sql } = place();
  const script = `${SALES} publish by_city to '${file}';`;
  const copy = path.join(folderWith(), 'w.iqldb');
  const refused = [expect.stringMatching(/by another warehouse, at .*w\.iqldb.*overwrite: true/s)];
  await runOn(stored, script);
  copyFileSync(stored, copy);
  expect(await runOn(copy, 'delete from sales s where s.id = 1')).toEqual(refused);
  expect(await runOn(undefined, `${script} delete from sales`)).toEqual(refused);
  expect(sql('select * from by_city')).toHaveLength(2);
  expect(await runOn(copy, `publish by_city to '${file}' with (overwrite: true)`)).toEqual([]);
  expect(await runOn(copy, `publish by_city to '${file}'`)).toEqual([]);
  expect(await runOn(stored, "insert into sales {3, 'Bodø', 1}")).toEqual(refused);
  expect(sql('select city from by_city')).toEqual([['Bergen']]);
});

test('a warehouse that is rebuilt, restored or moved goes on publishing, the last by changes alone', async () => {
  const { folder, file, stored, sql } = place();
  const [backup, moved] = ['backup', 'moved'].map((name) => path.join(folder, name));
  const script = `${SALES} publish by_city to '${file}';`;
  await runOn(stored, script);
  renameSync(stored, backup);
  expect(await runOn(stored, `${script} delete from sales`)).toEqual([]);
  rmSync(stored);
  copyFileSync(backup, stored);
  expect(await runOn(stored, "insert into sales {3, 'Bodø', 1}")).toEqual([]);
  renameSync(stored, moved);
  const write = vi.spyOn(SqliteDestination.prototype, 'write');
  onTestFinished(() => write.mockRestore());
  expect(await runOn(moved, "insert into sales {4, 'Molde', 1}")).toEqual([]);
  expect(write.mock.calls.flatMap(([writes]) => writes.filter((it) => it.isWhole))).toEqual([]);
  expect(sql('select * from by_city')).toHaveLength(4);
});

test("a run that publishes onto a source's file is refused, and commits nothing", async () => {
  const { file, sql } = place();
  sql('create table mine (a integer)');
  const db = await open();
  onTestFinished(() => db.close());
  await db.run(`table mine from '${file}' with (table: 'mine'); table t (n: Int);`);
  await expect(db.run(`insert into t 1;\npublish t to '${file}';\ncount t`)).rejects.toMatchObject({
    diagnostics: [{ line: 2, message: expect.stringContaining('`mine` reads it') }],
  });
  expect(await db.run('count t; count system.publications')).toEqual([0, 0]);
});

test.each(['host=127.0.0.1 password=secret', 'jdbc:postgresql://127.0.0.1/db?password=secret'])(
  'the settings %s are not taken for the name of a file',
  async (settings) => {
    const folder = folderWith({ 's.iql': "view v = [1]; publish v to env 'MARTS';" });
    vi.stubEnv('MARTS', settings);
    onTestFinished(() => void vi.unstubAllEnvs());
    const db = await open();
    const problems = [];
    db.on('problem', ({ error }) => problems.push(error));
    await expect(db.run(`view v = [1]; publish v to '${settings}'`)).rejects.toThrow('PostgreSQL or SQLite');
    await db.run(`include '${folder}/s.iql'`);
    await db.close();
    expect(problems).toEqual([expect.stringMatching(/^cannot publish to env 'MARTS': it is no PostgreSQL URL/)]);
    expect(readdirSync(folder)).toEqual(['s.iql']);
  },
);

test('a file that the program holds locked delays no commit, and catches up', async () => {
  const { file } = place();
  const held = new Sqlite(file);
  held.exec('create table mine (a); begin exclusive');
  const db = await open();
  const problems = [];
  db.on('problem', (problem) => problems.push(problem));
  await db.run(`${SALES} publish by_city to '${file}';`);
  await soon(() => expect(problems[0]?.error).toMatch(/locked; end the transaction/));
  await db.run("insert into sales {3, 'Bodø', 1}");
  held.exec('commit');
  await soon(() => expect(problems[1]).toMatchObject({ kind: 'publication', name: 'by_city', state: 'recovered' }));
  expect(held.prepare('select * from by_city').all()).toHaveLength(3);
  held.close();
  await db.close();
});

describe('the statements', () => {
  test('leave their words free as names', async () => {
    const db = await open();
    const script =
      'let publish x = x + 1; let unpublish x = x - 1; let n = 1; publish n; unpublish n; (publish: 1).publish';
    expect(await db.run(script)).toEqual([2, 0, 1]);
    expect(await db.run('let r = (a: 5); publish n; unpublish r.a')).toEqual([2, 4]);
  });

  test('move a publication when one is edited, give two when there are two, and can be undone', async () => {
    const { folder } = place();
    const db = await open();
    const to = (name) => `publish by_city to '${folder}/${name}';`;
    const placesAfter = async (script) =>
      (await db.run(`${script} [p.destination | p <- system.publications]`))[0].map((it) => path.basename(it));
    expect(await placesAfter(SALES + to('a') + to('b'))).toEqual(['a', 'b']);
    expect(await placesAfter(`begin; ${to('c')} rollback;`)).toEqual(['a', 'b']);
    expect(await placesAfter(to('c'))).toEqual(['c']);
    expect(await placesAfter('unpublish by_city; drop by_city;')).toEqual([]);
    await db.close();
  });

  test('refuse what cannot work', async () => {
    const db = await open();
    await db.run(SALES);
    const messages = [];
    for (const script of [
      "publish by_cty to 'a.sqlite'",
      "publish by_city to 'a.csv'",
      "publish by_city to 'postgres://ann:secret@127.0.0.1/db'",
      "publish by_city to 'a.sqlite' with (tabel: 'x')",
      "publish by_city to 'a.sqlite' with (schema: 'x')",
      "publish by_city to 'a.sqlite'; publish sales to 'a.sqlite' with (table: 'by_city')",
      "publish by_city to 'a.sqlite'; drop by_city",
      'unpublish by_city',
    ])
      messages.push(await refusal(() => db.run(script)));
    expect(messages.join('\n\n')).toMatchSnapshot();
  });
});

test('the command: an outage, a dry run, a dump, and a project that stops publishing', () => {
  const statement = "publish by_city to '../out/m.sqlite' with (table: 'revenue');";
  const folder = projectWith({
    'p/iql.json': '{"name": "p"}',
    'p/a.iql': statement,
    'p/b.iql': SALES.replace('insert', 'upsert'),
  });
  const iql = (command, ...args) => execute(folder, ['iql', command, '--db', 'w.iqldb', ...args]);
  const file = path.join(folder, 'out/m.sqlite');
  expect(iql('run', 'p')).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/make the folder\n.*is committed/),
  });
  expect(iql('run', '--format', 'json', '-e', '[p.state | p <- system.publications]').stdout).toContain('failing');
  expect(iql('dump').stdout).toContain(`${statement.replace('../', '')}\n`);
  mkdirSync(path.dirname(file));
  expect(iql('run', '--dry-run', '-e', 'unpublish by_city').stderr).toContain('stop publishing `by_city`');
  expect(existsSync(file)).toBe(false);
  expect(iql('run', '-e', '1').status).toBe(0);
  writeFiles(folder, { 'p/a.iql': "insert into sales {3, 'Bodø', 1};" });
  expect(iql('run', 'p').stderr).toMatch(/stopped publishing `by_city`.*no longer declares/);
  expect(sqlOn(file, 'select * from revenue')).toHaveLength(2);
});

test('a new process asks the destinations if a statement reads `system.publications`, however it is written', () => {
  const states = '[p.state | p <- system.publications]';
  const folder = projectWith({ 'ask/a.iql': states, 'spaced.iql': states.replace('.pub', ' . pub') });
  const run = (...args) => execute(folder, ['iql', 'run', '--db', 'w.iqldb', '--format', 'json', ...args]);
  run('-e', `view v = [1]; publish v to 'out/m.sqlite'; let states = ${states};`);
  for (const args of [['ask'], ['-e', "include 'ask/a.iql'"], ['-e', 'states'], ['spaced.iql']])
    expect(JSON.parse(run(...args).stdout), args.join(' ')).toEqual(['failing']);
});
