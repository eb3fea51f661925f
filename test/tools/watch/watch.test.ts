import { once } from 'node:events';
import { appendFileSync, existsSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { execute, iql, projectWith } from '../../support/command.ts';
import { eventually, started, watching } from './watching.ts';

const inserts = (...ids) => ids.map((id) => `${JSON.stringify({ op: 'c', after: { id } })}\n`).join('');
const logTable = (name) => `table ${name} (id: Int key) from '${name}.jsonl' with (format: 'debezium');`;

test('files are followed through renames, new members and mistakes, each on its own', async () => {
  const folder = projectWith({
    'main.iql': `table a (n: Int) from 'a/*.csv'; table b (price: Decimal(2)) from 'b.csv';
      view ns = a.n; view total = sum b.price; 1 + 1;`,
    'a/1.csv': 'n\n1\n1\n',
    'b.csv': 'price\n1.5\n',
  });
  const watch = await watching(folder);
  watch.write({ 'a/2.csv': 'n\n2\nthr\n', draft: 'price\n12345678901234567890.1\n' });
  renameSync(join(folder, 'draft'), join(folder, 'b.csv'));
  await watch.says('2.csv:3');
  await eventually(() => expect(watch.lines()).toHaveLength(5));
  expect(watch.lines()).toEqual([
    '2',
    '{"view":"ns","weight":2,"row":1}',
    '{"view":"total","weight":1,"row":1.50}',
    '{"view":"total","weight":-1,"row":1.50}',
    '{"view":"total","weight":1,"row":12345678901234567890.10}',
  ]);
  rmSync(join(folder, 'b.csv'));
  await watch.says('there is no file b.csv');
  watch.write({ 'a/2.csv': 'n\n2\n3\n', 'b.csv': 'price\n4\n' });
  await watch.holds('ns', [1, 1, 2, 3]);
  await watch.holds('total', [4]);
  expect(watch.times('error:')).toBe(2);
  expect(await watch.stop('SIGINT')).toBe(0);
});

test('a file that breaks a reference is taken once the other file mends it, and so is an edit that it held up', async () => {
  const folder = projectWith({
    'main.iql': `table p (id: Int key) from 'p.csv'; table c (id: Int references p) from 'c.csv'; view v = c.id;`,
    'p.csv': 'id\n1\n',
    'c.csv': 'id\n1\n',
  });
  const watch = await watching(folder);
  watch.write({ 'c.csv': 'id\n1\n2\n' });
  await watch.says('error:');
  appendFileSync(join(folder, 'main.iql'), 'view size = count c;');
  await eventually(() => expect(watch.times('error:')).toBe(2));
  watch.write({ 'p.csv': 'id\n1\n2\n' });
  await watch.holds('v', [1, 2]);
  await watch.holds('size', [2]);
});

test("a new file in a schema's folder becomes a table, which mends an edit that names it", async () => {
  const script = `schema S from 'data'; view v = S.a.n;`;
  const watch = await watching(projectWith({ 'main.iql': script, 'data/a.csv': 'n\n1\n' }));
  watch.write({ 'data/b.csv': 'n\n2\n' });
  await watch.says('Ran main.iql again');
  watch.write({ 'main.iql': `${script} view w = S.b.n ++ S.c.n;` });
  await watch.says('error:');
  watch.write({ 'data/c.csv': 'n\n3\n' });
  await watch.holds('w', [2, 3]);
});

test('an edit adapts the views and repeats no write, and a broken one changes nothing', async () => {
  const script = `table t (n: Int); insert into t [{1}, {2}, {3}]; export t to 'out.csv';\ninclude 'views.iql';`;
  const folder = projectWith({ 'main.iql': script, 'views.iql': 'view big = [x.n | x <- t; x.n > least];' });
  const watch = await watching(folder, ['--set', 'least=2']);
  rmSync(join(folder, 'out.csv'));
  watch.write({ 'views.iql': 'view big = [x.n | x <- t; x.n >= least]; view size = count t;' });
  await watch.holds('size', [3]);
  expect(watch.lines().slice(0, 2)).toEqual(['{"view":"big","weight":1,"row":3}', '{"view":"big","weight":1,"row":2}']);
  watch.write({ 'main.iql': `${script} insert into t [{9}];\n  view big = nothing;` });
  await watch.says('main.iql:3:14: error:');
  watch.write({ 'main.iql': `${script} insert into t [{9}]; drop size;` });
  await watch.holds('big', [2, 3, 9]);
  await watch.holds('size', []);
  expect(existsSync(join(folder, 'out.csv'))).toBe(false);
});

test('a log that fails holds up no other, and goes on when it is mended', async () => {
  const folder = projectWith({
    'main.iql': `${logTable('a')} ${logTable('b')} view as = a.id; view size = count b;`,
    'a.jsonl': inserts(1),
    'b.jsonl': '',
  });
  const watch = await watching(folder);
  appendFileSync(join(folder, 'a.jsonl'), 'nonsense\n');
  await watch.says('a.jsonl:2');
  appendFileSync(join(folder, 'b.jsonl'), inserts(...Array(45_000).keys()));
  await watch.holds('size', [45_000]);
  expect(watch.lines().filter((line) => line.includes('"size","weight":1')).length).toBeGreaterThan(3);
  watch.write({ 'a.jsonl': inserts(1, 2) });
  await watch.holds('as', [1, 2]);
  expect(watch.times('error:')).toBe(1);
});

test('a queue is applied when its time has come, though the source is silent', async () => {
  const folder = projectWith({
    'main.iql': `${logTable('a')} policy a (every: '1s'); view v = a.id;`,
    'a.jsonl': inserts(1),
  });
  const watch = await watching(folder);
  appendFileSync(join(folder, 'a.jsonl'), inserts(2));
  await watch.holds('v', [1, 2]);
});

test("other processes write to a watched warehouse, and their views' changes are printed", async () => {
  const folder = projectWith({ 'main.iql': 'table t (n: Int key); view v = t.n;' });
  const run = (text) => expect(execute(folder, ['iql', 'run', '--db', 'w.iqldb', '-e', text]).stderr).toBe('');
  run('table t (n: Int key); view v = t.n; insert into t [{1}];');
  const watch = await watching(folder, ['--db', 'w.iqldb']);
  run('insert into t [{2}];');
  await watch.holds('v', [2]);
  watch.write({ 'f.csv': 'n\n7\n' });
  run("table f from 'f.csv'; view w = f.n; insert into t [{3}];");
  await watch.holds('v', [2, 3]);
  watch.write({ 'f.csv': 'n\n8\n' });
  await watch.holds('w', [8]);
  expect(await watch.stop()).toBe(0);
});

test('a watch that is killed and started again repeats no write', async () => {
  const folder = projectWith({ 'main.iql': 'table t (n: Int); insert into t 1; count t;' });
  await (await watching(folder, ['--db', 'w.iqldb'])).stop('SIGKILL');
  const watch = await watching(folder, ['--db', 'w.iqldb']);
  await watch.says('skipped 1 write');
  await eventually(() => expect(watch.lines()).toEqual(['1']));
});

test('a watch that starts after commits that nobody printed says so, and `--all` gives every row', async () => {
  const script = 'table t (n: Int); once { insert into t 1; } view v = t.n; view w = range 1 (20000 * (count t - 1));';
  const folder = projectWith({ 'main.iql': script });
  const restarted = (...args) => watching(folder, ['--db', 'w.iqldb', ...args]);
  await (await restarted()).stop();
  const crashing = await restarted();
  expect(crashing.times('missed changes')).toBe(0);
  // The change is larger than a pipe holds, so the watch is killed after the commit and before all is printed.
  crashing.child.stdout.pause();
  crashing.write({ 'main.iql': `${script} once { insert into t 2; }` });
  await crashing.says('Ran main.iql again');
  crashing.child.kill('SIGKILL');
  crashing.child.stdout.destroy();
  await crashing.exited;
  const warned = await restarted();
  expect(warned.times('commits that its watch has not printed')).toBe(1);
  await warned.stop();
  await (await restarted('--all')).holds('v', [1, 2]);
});

test('a watch that goes on printing does not hide what another has missed', async () => {
  const folder = projectWith({ 'main.iql': 'table t (n: Int); view v = t.n;' });
  const start = () => watching(folder, ['--db', 'w.iqldb']);
  const [steady, stopped] = [await start(), await start()];
  await stopped.stop();
  execute(folder, ['iql', 'run', '--db', 'w.iqldb', '-e', 'insert into t 1']);
  await steady.holds('v', [1]);
  await steady.stop();
  const both = [await start(), await start()];
  expect(both.map((watch) => watch.times('missed changes'))).toEqual([1, 1]);
  for (const watch of both) await watch.stop();
  expect((await start()).times('missed changes')).toBe(0);
});

test('people get counts and some rows', async () => {
  const folder = projectWith({ 'main.iql': `view v = [(n: n, s: 'a\\nb') | n <- range 1 22]; view same = [1, 1];` });
  const watch = started(folder, ['watch', 'main.iql']);
  await watch.says('Watching');
  await watch.stop();
  expect(watch.seen.stdout).toMatchSnapshot();
});

test('a signal stops it though nobody reads, and so does a reader that leaves', async () => {
  const folder = projectWith({ 'main.iql': 'view v = range 1 50000;' });
  const [stuck, left] = [1, 2].map(() => started(folder, ['watch', 'main.iql', '--format', 'json']));
  left.child.stdout.destroy();
  await once(stuck.child.stdout, 'data');
  stuck.child.stdout.pause();
  stuck.child.kill();
  expect(await once(stuck.child, 'exit')).toEqual([0, null]);
  expect(await left.exited).toEqual([0, null]);
});

test('a first run that fails ends it', () => {
  const { status, stdout, stderr } = iql(['watch', 'main.iql'], { files: { 'main.iql': "include 'gone.iql';" } });
  expect([status, stdout]).toEqual([1, '']);
  expect(stderr).toMatchSnapshot();
});

test('the explorer follows a remote table, and never asks its source', async () => {
  const folder = projectWith({
    'main.iql': `remote ${logTable('a')} remote ${logTable('b')} traceable view v = a.id; view size = count b;`,
    'a.jsonl': inserts(1),
    'b.jsonl': inserts(1),
  });
  const server = started(folder, ['serve', 'main.iql']);
  await eventually(() => expect(server.lines(), server.seen.stderr).toHaveLength(1));
  const call = async (name, body) => {
    const request = { method: 'POST', headers: { 'Content-Type': 'application/json' }, body: JSON.stringify(body) };
    return (await fetch(server.lines()[0].replace('/?', `/api/${name}?`), request)).json();
  };
  const rows = async (name) => (await call('rows', { node: `relation:${name}` })).rows;
  appendFileSync(join(folder, 'a.jsonl'), inserts(2));
  await eventually(async () => expect(await rows('v')).toHaveLength(2));
  for (const name of ['a.jsonl', 'b.jsonl']) rmSync(join(folder, name));

  const trace = async (name) => call('trace', { node: `relation:${name}`, token: (await rows(name))[0].token });
  expect((await trace('v')).root.below).toMatchObject([{ name: 'a', rows: [{ cells: ['1'] }] }]);
  expect((await trace('size')).error).toContain('are not kept');
  expect((await call('rows', { node: 'relation:a' })).error).toBe('a is remote: its rows are not kept here');
  const { nodes } = await call('graph', {});
  expect(nodes.find(({ name }) => name === 'a')).toEqual({
    id: 'relation:a',
    kind: 'table',
    name: 'a',
    hasRows: false,
    isRemote: true,
  });
  for (const text of ['count a', 'assert count a = 2']) {
    expect((await call('query', { text })).diagnostics).toMatchObject([{ code: 'read-only' }]);
  }
  expect(await call('query', { text: 'trace v' })).toMatchObject({ diagnostics: [], results: [{ kind: 'value' }] });
  expect(await server.stop()).toBe(0);
});

test.each([
  ['watch', 'SIGTERM'],
  ['serve', 'SIGINT'],
])('%s undoes a runaway run on %s', async (command, signal) => {
  const runaway = 'count [1 | a <- range 1 1000000; b <- range 1 1000000; (a * b) mod 7 = 9]';
  const folder = projectWith({ 'main.iql': `table t (n: Int); export [1] to 'out.csv'; 'begun'; ${runaway};` });
  const watch = started(folder, [command, 'main.iql', '--db', 'w.iqldb']);
  await eventually(() => expect(watch.seen.stdout).toContain('begun'));
  expect(await watch.stop(signal)).toBe(0);
  expect(watch.seen.stderr).toBe('');
  expect(readdirSync(folder).filter((name) => /out\.csv|export/.test(name))).toEqual([]);
});

test('a file that ends within a line waits for its writer, while others are read', async () => {
  const script = `table a (n: Int) from 'a.csv'; table b (n: Int) from 'b.csv'; view v = a.n; view w = b.n;`;
  const folder = projectWith({ 'main.iql': script, 'a.csv': 'n\n1\n', 'b.csv': 'n\n1\n' });
  const watch = await watching(folder);
  watch.write({ 'b.csv': 'n\n2\n' });
  await watch.holds('w', [2]);
  watch.write({ 'a.csv': 'n\n7', 'b.csv': 'n\n3\n' });
  await watch.holds('w', [3]);
  appendFileSync(join(folder, 'a.csv'), '5\n');
  await watch.holds('v', [75]);
  expect(watch.seen.stdout).not.toContain('"row":7}');
  watch.write({ 'a.csv': 'n\n8' });
  await watch.holds('v', [8]);
});

test('the files of a project are followed as they come, change and go', async () => {
  const folder = projectWith({ 'p/iql.json': '{"name": "p", "db": "w.iqldb"}', 'p/z.iql': 'view z = 1;' });
  const watch = started(folder, ['watch', 'p', '--format', 'json']);
  await watch.says('Watching p');
  watch.write({ 'p/new/a.iql': 'view a = z + 1;' });
  await watch.holds('a', [2]);
  watch.write({ 'p/z.iql': 'view z = 5;' });
  await watch.holds('a', [6]);
  rmSync(join(folder, 'p/new'), { recursive: true });
  await watch.says('dropped the view `a`');
  await watch.holds('a', []);
  await eventually(() => expect(watch.times('Ran p again')).toBe(3));
});
