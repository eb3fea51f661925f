import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { request } from 'node:http';
import { createInterface } from 'node:readline';
import { tableFromIPC } from 'apache-arrow';
import { expect, onTestFinished, test } from 'vitest';
import { accessFor } from '../../../src/tools/explorer/access.ts';
import { checkAddressing } from '../../../src/tools/explorer/guards.ts';
import { PASSWORD } from '../../support/cluster.mjs';
import { execute, iql, projectWith } from '../../support/command.ts';
import { projectRoot } from '../../support/folder.ts';
import { withPostgres } from '../../support/postgres.ts';
import { eventually, started } from '../watch/watching.ts';

const KEY = 'a+key/for-these-tests=';
const BEARER = { Authorization: `Bearer ${KEY}` };

async function serving(files, args = [], env = {}) {
  const folder = projectWith(files);
  const command = started(folder, ['serve', 'main.iql', '--log', 'json', ...args], { IQL_KEY: KEY, ...env });
  await eventually(() => expect(command.seen.stdout, command.seen.stderr).toMatch(/^http:\/\/127.0.0.1:\d+\/\n$/));
  const open = async (path, headers = BEARER, method = 'GET') => {
    const [response] = await once(request(command.lines()[0], { path, headers, method }).end(), 'response');
    onTestFinished(() => void response.destroy());
    return response.on('error', () => {});
  };
  const get = async (...args) => {
    const response = await open(...args);
    const bytes = Buffer.concat(await response.toArray());
    return { status: response.statusCode, headers: response.headers, bytes, text: bytes.toString() };
  };
  const json = async (...args) => JSON.parse((await get(...args)).text);
  const run = (text, status = 0) =>
    expect(execute(folder, ['iql', 'run', '--db', 'w.iqldb', '-e', text]).status).toBe(status);
  return { ...command, open, get, json, run };
}

/** Starts to read a stream, and gives the array that its events go into. */
function eventsOf(response) {
  const events = [];
  let fields = {};
  const lines = createInterface(response).on('error', () => {});
  lines.on('line', (line) => {
    const [name, value] = line.split(/: (.*)/s);
    if (line) fields[name] = value;
    else {
      if (fields.data) events.push({ id: fields.id, event: fields.event, ...JSON.parse(fields.data) });
      fields = {};
    }
  });
  return events;
}

const SHOP = `
  table t (id: Int key, who: String?, price: Decimal(2), limit: Int);
  upsert into t [{1, 'Zoë & co', 99999999999999999999.01, 2}, {2, '=1+1', 0.10, 2}, {3, null, 5, 1},
    {9007199254740993, 'null', 5, 2}];
  view v = [r | r <- t];
  view total = count t;
  view \`a/b\` = [r.id | r <- t];`;

test('a view comes in three formats, filtered and paged, to those who have the key', async () => {
  const { get, json, run, seen } = await serving({ 'main.iql': SHOP }, ['--db', 'w.iqldb']);
  for (const headers of [{}, { Authorization: 'Bearer wrong' }, { Authorization: KEY }]) {
    for (const path of ['/views/v', '/views/nothing', '/views/v/changes', `/views/v?key=${KEY}`]) {
      const { status, headers: answered } = await get(path, headers);
      expect([status, answered['www-authenticate']]).toEqual([401, expect.stringMatching(/^Bearer /)]);
    }
  }
  expect((await get('/views/v', { ...BEARER, Host: 'example.test' })).status).toBe(403);
  expect((await get(`/api/nothing?key=${KEY}`, {})).status).toBe(404);

  const { text, headers } = await get('/views/v');
  expect(text).toContain('"price":99999999999999999999.01');
  expect(text).toContain('"id":9007199254740993');
  expect(JSON.parse(text)).toMatchObject({ commit: Number(headers['iql-commit']), next: null });
  expect((await json('/views/total')).rows).toEqual([4]);
  expect((await json('/views/a%2Fb?value=2')).rows).toEqual([2]);
  const csv = await get('/views/v?id=2', { ...BEARER, Accept: 'application/json;q=0.5, text/*' });
  expect(csv.text).toBe("id,who,price,limit\n2,'=1+1,0.10,2\n");
  const arrow = tableFromIPC((await get('/views/v?format=arrow&price=5')).bytes);
  expect([...arrow.getChild('id')]).toEqual([3n, 9007199254740993n]);

  const whos = async (query) => (await json(`/views/v?${query}`)).rows.map(({ who }) => who);
  expect(await whos('who=Zo%C3%AB+%26+co')).toEqual(['Zoë & co']);
  expect(await whos('who')).toEqual([null]);
  expect(await whos('who=null')).toEqual(['null']);
  expect(await whos('id=9007199254740992')).toEqual([]);
  expect(await whos('limit=2&price=5.0')).toEqual(['null']);

  const first = await get('/views/v?limit=2&_limit=2');
  const { next, commit, rows } = JSON.parse(first.text);
  expect([rows.length, first.headers.link]).toEqual([2, `<${next}>; rel="next"`]);
  run('delete from t r where r.id = 1');
  const second = await json(next);
  expect(second).toMatchObject({ rows: [{ who: 'null' }], next: null });
  expect(second.commit).toBeGreaterThan(commit);

  const wrong = ['whom=1', 'id=1.5', 'id', 'id=1&id=2', 'price=0.001', '_limit=0', 'after=x', 'format=xml', 'who=%ff'];
  for (const query of wrong) expect((await get(`/views/v?${query}`)).status, query).toBe(400);
  expect((await get(next.replace('limit=2', 'limit=1'))).status).toBe(400);
  expect(await json('/views/totl')).toEqual({ error: 'there is no view named totl', hint: 'did you mean total?' });
  expect((await get('/views/t')).status).toBe(404);
  expect((await get('/views/v', BEARER, 'DELETE')).status).toBe(405);
  expect((await get('/views/v', { ...BEARER, Accept: 'text/html, text/csv;q=0' })).status).toBe(406);
  expect(seen.stdout + seen.stderr).not.toContain(KEY);
});

test('changes come as events, go on from an id, and wait for a client that does not read', async () => {
  const script = `${SHOP} view wide = [(id: r.id, i: i, text: padLeft 1000 'x' '') | r <- t; i <- range 1 3000];`;
  const { open, get, run, stop } = await serving({ 'main.iql': script }, ['--db', 'w.iqldb']);
  const stalled = await open('/views/wide/changes');
  const response = await open('/views/v/changes?limit=1');
  expect(response.headers['content-type']).toBe('text/event-stream');
  const events = eventsOf(response);
  await eventually(() => expect(events).toMatchObject([{ whole: true, added: [{ id: 3 }], removed: [] }]));
  expect(events[0].id).toBe((await get('/views/v')).headers['iql-commit']);

  run(`upsert into t [{3, 'a\n\nid: 7', 5, 1}, {4, 'b', 1, 2}]`);
  const change = { whole: false, added: [{ who: 'a\n\nid: 7' }], removed: [{ who: null }] };
  await eventually(() => expect(events[1]).toMatchObject({ ...change, id: String(events[1].commit) }));
  const resumed = eventsOf(await open('/views/v/changes?limit=1', { ...BEARER, 'Last-Event-ID': events[0].id }));
  const lost = eventsOf(await open('/views/v/changes?limit=1', { ...BEARER, 'Last-Event-ID': 'unknown' }));
  await eventually(() => expect(resumed).toEqual([events[1]]));
  await eventually(() => expect(lost).toMatchObject([{ whole: true, added: change.added }]));

  const late = eventsOf(stalled);
  await eventually(() => expect(late.map(({ added }) => added.length)).toEqual([12_000, 3000]));
  expect((await get('/metrics')).text).toContain('iql_streams 4\n');
  stalled.destroy();
  await eventually(async () => expect((await get('/metrics')).text).toContain('iql_streams 3\n'));

  for (const path of ['v/changes?id=x', 'v/changes?after=x', 'total/changes?value=1'])
    expect((await get(`/views/${path}`)).status, path).toBe(400);
  run('view v = [(id: r.id) | r <- t]');
  await eventually(() =>
    expect(events[2]).toMatchObject({ event: 'failure', error: expect.stringContaining('limit') }),
  );
  expect(await stop()).toBe(0);
});

test('health and metrics need no key, follow what breaks and mends, and quote no data', async () => {
  const script = 'table t (n: Int) from \'t.csv\'; test `no "big"` = [r | r <- t; r.n > 1];';
  const { get, json, write, seen } = await serving({ 'main.iql': script, 't.csv': 'n\n1\n2\n' });
  const metrics = async () => (await get('/metrics', {})).text;
  const hasProblems = (problems) =>
    eventually(async () => expect((await json('/health', {})).problems).toEqual(problems));
  expect(await get('/health', {})).toMatchObject({ status: 200, text: '{"status":"ok","problems":[]}\n' });
  expect((await get('/metrics', {})).headers['content-type']).toBe('text/plain; version=0.0.4; charset=utf-8');
  const lines = ['iql_healthy 1', 'iql_source_behind_bytes{source="t"} 0', 'iql_test_failures{test="no \\"big\\""} 1'];
  expect((await metrics()).split('\n')).toEqual(expect.arrayContaining([...lines, 'iql_commits_total 1']));

  write({ 't.csv': 'n\n1\nprivate\n' });
  await hasProblems([{ kind: 'source', name: 't', state: 'failing' }]);
  expect((await get('/health', {})).status).toBe(503);
  expect(await metrics()).toContain('iql_source_up{source="t"} 0');
  expect(await metrics()).not.toContain('private');
  write({ 't.csv': 'n\n1\n2\n3\n4\n5\n6\n' });
  await hasProblems([]);
  expect(await metrics()).toContain('big\\""} 5');

  write({ 'main.iql': `${script} view v = nothing;` });
  await hasProblems([{ kind: 'script', state: 'failing' }]);
  write({ 'main.iql': script });
  await hasProblems([]);
  expect(logged(seen.stderr)).toContainEqual(
    expect.objectContaining({ level: 'error', code: 'unknown-name', line: 1 }),
  );
});

withPostgres('with PostgreSQL as source and destination', (cluster) => {
  test('both are reported while it is away, and views are still read', { timeout: 30_000 }, async () => {
    await cluster.sql('create table t (n int primary key); insert into t values (1)');
    const script = "table t from env 'URL'; table own (n: Int); view v = t.n ++ own.n; publish v to env 'URL';";
    const { get, json, run, seen } = await serving({ 'main.iql': script }, ['--db', 'w.iqldb'], { URL: cluster.url() });
    const metrics = async () => (await get('/metrics', {})).text;
    const isCurrent = async () => expect(await metrics()).toContain('{publication="v",state="current"} 1');
    await eventually(isCurrent);
    const [, slots] = /```sql\n(.*?)```/s.exec(readFileSync(`${projectRoot}/docs/service.md`, 'utf8'));
    expect(JSON.stringify(await cluster.sql(slots))).toContain('reserved');

    await cluster.stop();
    run('insert into own [2]', 1);
    const broken = [
      { kind: 'source', name: 't' },
      { kind: 'publication', name: 'v' },
    ];
    await eventually(async () => expect((await json('/health', {})).problems).toMatchObject(broken));
    expect((await json('/views/v')).rows).toEqual([1, 2]);
    expect(await metrics()).toContain('iql_publication_up{publication="v"} 0');
    expect((await metrics()) + JSON.stringify(logged(seen.stderr))).not.toContain(PASSWORD);
    await cluster.start();
    await eventually(async () => expect((await get('/health', {})).status).toBe(200));
    await eventually(isCurrent);
    expect(logged(seen.stderr).find(({ message }) => message.startsWith('cannot publish')).level).toBe('error');
  });
});

const logged = (stderr) =>
  stderr
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line));

test.each([
  [['run', '--format', 'xml', '--log', 'json'], 2, 'usage'],
  [['watch', '--log=json'], 2, 'usage'],
  [['check', 'nothing.iql', '--log', 'json'], 1, 'unreadable-script'],
  [['serve', '--host', '0.0.0.0', '--log', 'json'], 1, 'no-key'],
])('%j logs its error as an object', (args, status, code) => {
  const result = iql(args);
  expect([result.status, logged(result.stderr)]).toMatchObject([status, [{ level: 'error', code }]]);
});

test('a logged error has its place and its hint', () => {
  const place = { file: '-e', line: 1, column: 1, endLine: 1, endColumn: 5 };
  expect(logged(iql(['run', '-e', 'cont [1]', '--log', 'json']).stderr)).toMatchObject([
    { ...place, message: '`cont` is not defined', code: 'unknown-name', hint: 'did you mean `count`?' },
  ]);
});

test('a weak key is refused without being quoted', async () => {
  for (const key of ['', 'short-one', 'ab'.repeat(20), 'a key that has spaces'])
    await expect(accessFor({ key, allowHost: ['proxy.test'] })).rejects.toMatchObject({
      code: 'weak-key',
      message: expect.stringMatching(/^IQL_KEY /),
    });
  await expect(accessFor({ key: 'short-one', host: '0.0.0.0' })).rejects.toMatchObject({ code: 'weak-key' });
  expect((await accessFor({ key: 'short-one' })).isKey('short-one')).toBe(true);
});

test('beyond loopback, an unknown name needs the key, and another origin is refused', async () => {
  const access = await accessFor({ host: '0.0.0.0', allowHost: ['Proxy.test'], key: KEY });
  const check = (headers) => () => checkAddressing({ headers, socket: { localPort: 80 } }, access);
  for (const headers of [
    { host: '192.0.2.1:8080', origin: 'http://192.0.2.1:8080' },
    { host: '[2001:db8::1]:80' },
    { host: 'proxy.test', origin: 'https://proxy.test' },
    { host: 'other.test', authorization: `bearer ${KEY}` },
  ])
    expect(check(headers)).not.toThrow();
  for (const headers of [{}, { host: 'other.test', origin: 'http://other.test' }, { host: '192.0.2.1.other.test' }])
    expect(check(headers)).toThrow('answers only to');
  expect(check({ host: '192.0.2.1', origin: 'http://192.0.2.2' })).toThrow('other origins');
});
