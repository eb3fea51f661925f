import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, onTestFinished, test, vi } from 'vitest';
import { setInterruptCheck } from '../../../src/core/values/limits.ts';
import { open } from '../../../src/index.ts';
import { PASSWORD } from '../../support/cluster.mjs';
import { refusal } from '../../support/library.ts';
import { withPostgres } from '../../support/postgres.ts';

const soon = (value) => expect.poll(value, { timeout: 15_000, interval: 10 });
const sources = async (db) => (await db.run('system.sources'))[0];

function place(files = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'iql-follow-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text);
  return (name = '') => join(folder, name);
}

async function opened(path, script = '', options = {}) {
  const db = await open(path, options);
  onTestFinished(() => db.close());
  const [notices, problems] = [[], []];
  db.on('notice', (line) => notices.push(line));
  db.on('problem', (problem) => problems.push(problem));
  await db.run(script);
  return { db, notices, problems };
}

/** The rows that a subscriber has been given. Unlike a read, looking at them takes in nothing. */
function heard(db, view) {
  const rows = [];
  db.view(view).subscribe((row, weight) => weight > 0 && rows.push(row));
  return () => rows;
}

test.each(['in memory', 'stored'])('a file is followed through a failure, %s', async (kind) => {
  const at = place({ 't.csv': 'n\n1\n', 'u.csv': 'n\n7\n' });
  const script = `table t (n: Int) from '${at('t.csv')}'; view v = t.n; table own (n: Int key);`;
  const { db, notices, problems } = await opened(kind === 'stored' ? at('w.iqldb') : undefined, script);
  const check = setInterruptCheck(() => {});
  setInterruptCheck(check);
  const following = db.follow();
  db.table('own').insert({ n: 1 });
  const rows = heard(db, 'v');
  appendFileSync(at('t.csv'), '2\n');
  await soon(rows).toEqual([2]);
  expect(setInterruptCheck(check)).toBe(check);
  expect(await sources(db)).toMatchObject([{ name: 't', state: 'following', position: '6', behind_bytes: 0 }]);

  appendFileSync(at('t.csv'), 'x\n');
  await soon(() => problems).toMatchObject([{ kind: 'source', name: 't', state: 'failing' }]);
  expect(notices).toEqual([`error: ${problems[0].error}`]);
  expect(await sources(db)).toMatchObject([{ state: 'failing', behind_bytes: 2, error: problems[0].error }]);
  writeFileSync(at('t.csv'), 'n\n1\n2\n3\n');
  await soon(rows).toEqual([2, 3]);
  expect(problems.slice(1)).toMatchObject([{ name: 't', state: 'recovered', error: null }]);

  await db.run(`table u (n: Int) from '${at('u.csv')}'; view v = t.n ++ u.n;`);
  db.table('own').insert({ n: 2 });
  appendFileSync(at('u.csv'), '8\n');
  await soon(rows).toEqual([2, 3, 7, 8]);
  await following.stop();
  expect((await sources(db)).map(({ state }) => state)).toEqual(['idle', 'idle']);
});

test("the clock and other writers' commits reach subscribers, until the last follower stops", async () => {
  const at = place();
  let time = '2025-03-10T12:00:00';
  const script = 'table t (n: Int); view v = t.n; view today = date now;';
  const { db } = await opened(at('w.iqldb'), script, { now: () => time });
  const [rows, days] = [heard(db, 'v'), heard(db, 'today')];
  await db.follow().stop();
  const [first] = [db.follow(), db.follow()];
  await first.stop();
  await first.stop();
  (await opened(at('w.iqldb'), '', { now: () => time })).db.table('t').insert({ n: 1 });
  time = '2025-03-11T00:00:00';
  await soon(() => [rows(), days()]).toEqual([[1], ['2025-03-11']]);
  await db.close();
  expect(await refusal(() => db.follow())).toContain('closed');
});

test('a process that has read nothing knows how its sources stand', async () => {
  const event = (id) => `${JSON.stringify({ op: 'c', after: { id }, source: { table: 'e' } })}\n`;
  const at = place({ 'a.csv': 'n\n1\n', 'b.csv': 'n\n1\n', 'e.jsonl': event(1) });
  const began = Date.now();
  const script = `table a from '${at('a.csv')}'; table b from '${at('b.csv')}'; table c from '${at('*.csv')}';
    table e (id: Int key) from '${at('e.jsonl')}' with (format: 'debezium');`;
  await (await opened(at('w.iqldb'), script)).db.close();
  appendFileSync(at('a.csv'), '22\n');
  appendFileSync(at('e.jsonl'), event(2));
  rmSync(at('b.csv'));
  const { db, problems } = await opened(at('w.iqldb'));
  const cold = await sources(db);
  expect(cold).toMatchObject([
    { name: 'a', state: 'behind', position: '4', behind_bytes: 3, error: null },
    { name: 'b', state: 'failing', error: expect.stringContaining('b.csv') },
    { name: 'c', state: 'idle', position: '8', behind_bytes: null },
    { name: 'e', state: 'behind', position: `${event(1).length}`, behind_bytes: event(2).length },
  ]);
  for (const { last_read } of cold) expect(Date.parse(`${last_read}Z`)).toBeGreaterThanOrEqual(began);
  await refusal(() => db.run('poll b'));
  writeFileSync(at('b.csv'), 'n\n');
  await db.run('poll');
  expect(problems.map(({ name, state }) => `${name} ${state}`)).toEqual(['b failing', 'b recovered']);
  expect((await sources(db)).map(({ state }) => state)).toEqual(['idle', 'idle', 'idle', 'idle']);
});

test('notices come from runs and commits, and without a listener a failing test is a warning', async () => {
  const at = place({ 'r.csv': 'n\n1\nx\n' });
  const warnings = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  onTestFinished(() => warnings.mockRestore());
  const db = await open();
  const lines = [];
  const off = db.on('notice', (line) => lines.push(line));
  await db.run(`table t (n: Int); test small = [x | x <- t; x.n > 9];
    table r (n: Int) from '${at('r.csv')}' with (rejects: true);`);
  db.table('t').insert({ n: 10 });
  expect(lines).toEqual([expect.stringContaining('system.rejects'), expect.stringContaining('small')]);
  expect(warnings).not.toHaveBeenCalled();
  off();
  db.table('t').insert({ n: 11 });
  expect(warnings.mock.calls).toEqual([
    [expect.stringContaining('small'), { type: 'IqlWarning', code: 'failed-test' }],
  ]);
  db.on('notice', () => JSON.parse('{'));
  db.table('t').insert({ n: 12 });
  expect(warnings.mock.lastCall[0]).toContain('a listener threw');
  expect([lines.length, await db.run('count t')]).toEqual([2, [3]]);
  expect(await refusal(() => db.on('error', () => {}))).toContain("'notice' and 'problem'");
  expect(await refusal(() => db.on('notice'))).toContain('must be a function');
});

withPostgres('following PostgreSQL', (cluster) => {
  const streams = () => cluster.sql('select active_pid from pg_replication_slots where active');

  test('on one stream, through runs and a restart of the server', { timeout: 40_000 }, async () => {
    const at = place();
    vi.stubEnv('FOLLOWED', cluster.url());
    onTestFinished(() => vi.unstubAllEnvs());
    await cluster.sql('create table t (n int primary key); create table big (n int primary key)');
    const script = "schema shop from env 'FOLLOWED'; view v = shop.t.n; view size = count shop.big;";
    const { db, notices, problems } = await opened(at('w.iqldb'), script);
    const [rows, sizes] = [heard(db, 'v'), heard(db, 'size')];
    const following = db.follow();
    const arrives = async (n) => {
      await cluster.sql(`insert into t values (${n})`);
      await soon(() => rows().at(-1)).toBe(n);
    };
    await arrives(1);
    const stream = await streams();
    await db.run('poll; view w = count shop.t');
    await arrives(2);
    expect([stream.length, await streams()]).toEqual([1, stream]);
    // Each of these replaces the stream that the follower waits for.
    await refusal(() => db.run('poll; assert false'));
    await arrives(3);
    await db.run('reload shop');
    await arrives(4);

    await cluster.stop();
    await soon(() => problems[0]).toMatchObject({ kind: 'source', name: 'shop', state: 'failing' });
    expect(await sources(db)).toMatchObject([{ name: 'shop', state: 'failing', behind_bytes: null }]);
    await cluster.start();
    await arrives(5);
    expect(problems.at(-1)).toMatchObject({ name: 'shop', state: 'recovered' });
    await following.stop();
    await soon(streams).toEqual([]);

    await cluster.sql(`do $$ begin set synchronous_commit = off; for i in 0..19 loop
      insert into big select generate_series(100 * i, 100 * i + 99); commit; end loop; end $$`);
    await cluster.sql('insert into t values (6)');
    db.follow();
    await soon(() => sizes().at(-1)).toBe(2000);
    expect(sizes()[0]).toBe(200);
    await db.close();

    const cold = await sources((await opened(at('w.iqldb'))).db);
    expect(cold).toMatchObject([{ state: 'idle', position: expect.stringMatching(/^\w+\/\w+$/), error: null }]);
    expect(cold[0].last_read).not.toBeNull();
    const stored = readdirSync(at()).map((name) => readFileSync(at(name), 'latin1'));
    expect(JSON.stringify([notices, problems, cold, stored])).not.toContain(PASSWORD);
  });

  test('`close` ends a poll that waits for a silent server', { timeout: 30_000 }, async () => {
    let [isSilent, unanswered] = [false, 0];
    const relay = createServer((client) => {
      const server = connect(cluster.port, '127.0.0.1');
      server.on('error', () => {}).pipe(client);
      client.on('data', (bytes) => (isSilent ? unanswered++ : server.write(bytes)));
      client.on('error', () => {}).on('close', () => server.destroy());
    }).listen(0, '127.0.0.1');
    await once(relay, 'listening');
    onTestFinished(() => void relay.close());
    vi.stubEnv('RELAYED', cluster.url().replace(`:${cluster.port}`, `:${relay.address().port}`));
    onTestFinished(() => vi.unstubAllEnvs());
    await cluster.sql('create table quiet (n int primary key)');
    const at = place();
    const { db, problems } = await opened(at('w.iqldb'), "table quiet from env 'RELAYED'; view v = quiet.n");
    const rows = heard(db, 'v');
    db.follow();
    await cluster.sql('insert into quiet values (1)');
    await soon(rows).toEqual([1]);
    isSilent = true;
    await cluster.sql('insert into quiet values (2)');
    await soon(() => unanswered).toBeGreaterThan(0);
    await db.close();
    isSilent = false;
    expect(problems).toEqual([]);
    const { db: next } = await opened(at('w.iqldb'));
    expect(await next.run('poll; v')).toEqual([[1, 2]]);
  });

  test('a program ends by itself after `stop`', { timeout: 30_000 }, async () => {
    const at = place();
    await cluster.sql('create table u (n int primary key)');
    const program = `import { open } from '${new URL('../../../dist/index.js', import.meta.url)}';
      const db = await open('w.iqldb');
      await db.run("table u from env 'URL'; view v = u.n");
      const following = db.follow();
      db.view('v').subscribe((n) => following.stop().then(() => console.log(n)));`;
    const options = { cwd: at(), env: { ...process.env, URL: cluster.url() } };
    const ended = promisify(execFile)(process.execPath, ['--input-type=module', '-e', program], options);
    onTestFinished(() => void ended.child.kill());
    await soon(() => cluster.sql("select from pg_replication_slots where active and slot_name !~ 'temp'")).toHaveLength(
      1,
    );
    await cluster.sql('insert into u values (1)');
    expect(await ended).toMatchObject({ stdout: '1\n', stderr: '' });
  });
});
