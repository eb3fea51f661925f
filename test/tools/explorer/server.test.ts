import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { request } from 'node:http';
import { createInterface } from 'node:readline';
import { expect, onTestFinished, test } from 'vitest';
import { builtCommand, execute, iql, projectWith } from '../../support/command.ts';

const FILES = {
  'people.csv': 'id,name\n1,Ann\n2,null\n3,\n',
  'more.iql': 'let secret = 1;',
  'shop.iql': `
    table people (id: Int key, name: String?) from 'people.csv';
    table orders (id: Int key, who: Int, price: Decimal(2), day: Date);
    insert into orders [{1, 1, 9.50, date '2024-01-31'}, {2, 1, 10, date '2024-02-01'}, {3, 2, 99999999999999999999.01, date '2023-05-05'}];
    view spent = [(name: p.name, total: sum [o.price | o <- orders; o.who = p.id]) | p <- people];
    view top = max [s.total | s <- spent];
    view ids = [o.who | o <- orders];
    view long = [(id: p.id, all: range 1 5000) | p <- people];
    pathway tidy: main -> Tidy { rename <<orders,price>> cost; }
    view costs = [(cost: o.cost) | o <- Tidy.orders];`,
};

async function serve(args = ['shop.iql'], folder = projectWith(FILES)) {
  const child = spawn(process.execPath, [builtCommand, 'serve', ...args], {
    cwd: folder,
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const exited = once(child, 'exit');
  onTestFinished(async () => {
    child.kill();
    await exited;
  });
  const [address] = await Promise.race([once(createInterface(child.stdout), 'line'), exited]);
  expect(address).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/\?key=[0-9a-f]{32}$/);
  const { port, search } = new URL(address);

  const send = async (path, { method = 'GET', headers = {}, body = '', query = search } = {}) => {
    const [response] = await once(request(address, { path: path + query, method, headers }).end(body), 'response');
    const text = Buffer.concat(await response.toArray()).toString();
    return { status: response.statusCode, headers: response.headers, text };
  };
  const post = (name, body, headers = {}) =>
    send(`/api/${name}`, { method: 'POST', headers: { 'Content-Type': 'application/json', ...headers }, body });
  const call = async (name, body = {}) => {
    const { status, text } = await post(name, JSON.stringify(body));
    return status === 200 ? JSON.parse(text) : { status, ...JSON.parse(text) };
  };
  const node = async (name) => (await call('graph')).nodes.find((it) => it.name === name).id;
  const rows = async (name, more = {}) => call('rows', { node: await node(name), ...more });
  return { child, exited, folder, address, port, search, send, post, call, node, rows };
}

const cells = (page) => page.rows.map((row) => row.cells);
const outline = (level) => [`${level.kind} ${level.name}`, cells(level), ...level.below.map(outline)];

test('rows that an attribute would repeat are refused', async () => {
  const script = `table o (id: Int key); insert into o [1]; pathway P: main -> T { add <<o,tag>> [{1, 'a'}, {1, 'b'}]; }`;
  const { rows, call } = await serve(['tags.iql'], projectWith({ 'tags.iql': script }));
  const shown = "the key (id: 1) has ['a', 'b']";
  expect(JSON.stringify(await rows('T.o'))).toContain(shown);
  expect((await call('query', { text: 'count T.o' })).diagnostics[0].message).toContain(shown);
});

test('the details have the descriptions', async () => {
  const script = '/// <b>All</b>\ntable t (\n/// The key.\nid: Int key, n: Int);';
  const { call, node } = await serve(['t.iql'], projectWith({ 't.iql': script }));
  const { description } = await call('details', { node: await node('t') });
  expect(description).toEqual({ text: '<b>All</b>', columns: [['id', 'The key.']] });
});

test('rows that are set aside can be queried', async () => {
  const script = "table t (n: Int) from 't.csv' with (rejects: true);";
  const { call } = await serve(['t.iql'], projectWith({ 't.iql': script, 't.csv': 'n\n1\n2\n3.5\n' }));
  const { results } = await call('query', { text: '[{r.place, r.text} | r <- system.rejects]' });
  expect(JSON.stringify(cells(results[0].page))).toMatch(/t\.csv:4.*3\.5/);
});

test('the graph says what reads what, and each node has its details', async () => {
  const { call, node } = await serve();
  const { nodes, edges, title } = await call('graph');
  const names = new Map(nodes.map(({ id, name }) => [id, name]));
  expect(title).toBe('shop.iql');
  const arrows = edges.map(({ from, to }) => `${names.get(from)} > ${names.get(to)}`);
  expect(arrows).toEqual(
    expect.arrayContaining([
      'people.csv > people',
      'people > spent',
      'spent > top',
      'orders > tidy',
      'tidy > Tidy.orders',
    ]),
  );
  expect(arrows.filter((arrow) => arrow.endsWith('costs'))).toEqual(['Tidy.orders > costs']);
  for (const { id } of nodes)
    expect((await call('details', { node: id })).definition).toMatch(/^(table|view|pathway) /);
  expect(await call('details', { node: await node('ids') })).toMatchObject({
    definition: 'view ids = [o.who | o <- orders];',
    plan: expect.stringContaining('view ids: incremental'),
    size: { rows: 3 },
    adaptation: null,
  });
});

test('no call is answered without the key of this very server', async () => {
  const [{ send, search }, other] = await Promise.all([serve(), serve()]);
  const call = { method: 'POST', headers: { 'Content-Type': 'application/json' }, body: '{}' };
  for (const query of ['', '?key=', search.slice(0, -1), `${search.slice(0, -1)}%C3%A9`, other.search]) {
    for (const answer of [await send('/api/graph', { ...call, query }), await send('/api/events', { query })])
      expect(answer).toMatchObject({ status: 403, text: expect.stringContaining('the key in this address') });
  }
  expect((await send('/', { query: '' })).text).not.toContain(search.slice(-32));
  expect((await send('/api/graph', call)).status).toBe(200);
});

test('rows are exact, and are paged, sorted and filtered', async () => {
  const { rows } = await serve();
  expect(cells(await rows('people'))).toEqual([
    ['1', 'Ann'],
    ['2', 'null'],
    ['3', null],
  ]);
  expect(await rows('top')).toMatchObject({ isCollection: false, rows: [{ cells: ['99999999999999999999.01'] }] });
  expect(cells(await rows('ids'))).toEqual([['1'], ['1'], ['2']]);
  expect((await rows('long')).rows[0].cells[1].cut).toMatch(/^\[1, 2, 3, .{1990}$/);
  const ids = async (name, more) =>
    cells(await rows(name, more))
      .map(([id]) => id)
      .join();
  const where = (name, column, text) => ids(name, { filters: [{ column, text }] });
  expect(await ids('Tidy.orders', { sort: { column: 2, descending: true }, offset: 1 })).toBe('2,1');
  expect(await ids('orders', { offset: 7 })).toBe('');
  expect(await ids('orders', { search: '-02-' })).toBe('2');
  expect(await where('orders', 2, '> 9.505')).toBe('2,3');
  expect(await where('orders', 2, '= 9.5')).toBe('1');
  expect(await where('orders', 3, '< 2024-02-01')).toBe('1,3');
  expect(await where('people', 1, 'aN')).toBe('1');
  expect(await where('people', 1, '= null')).toBe('3');
  expect(await where('people', 1, "= 'null'")).toBe('2');
  expect(await where('people', 1, '!= Ann')).toBe('2,3');
  expect(await rows('orders', { filters: [{ column: 2, text: '> x' }] })).toEqual({
    status: 400,
    error: "'x' is not a number",
    column: 2,
  });
});

test('a row is traced by its token, and a column to its origins', async () => {
  const { call, node, rows } = await serve();
  const trace = async (name, row) =>
    (await call('trace', { node: await node(name), token: (await rows(name)).rows[row].token })).root;
  const [first, second] = cells(await rows('orders'));
  expect(outline(await trace('spent', 1))).toEqual([
    'view spent',
    [['Ann', '19.50']],
    ['table orders', [first, second]],
    ['table people', [['1', 'Ann']]],
  ]);
  const { grid } = (await trace('spent', 1)).below[0];
  expect(await call('rows', { node: grid, offset: 1 })).toMatchObject({ total: 2, rows: [{ cells: second }] });
  expect(outline(await trace('Tidy.orders', 0))).toEqual([
    'schemaTable Tidy.orders',
    [first],
    ['table orders', [first]],
  ]);
  expect(outline(await trace('orders', 0))).toEqual(['table orders', [first]]);
  expect(cells((await trace('long', 2)).below[0])).toEqual([['3', null]]);
  expect((await trace('top', 0)).below).toMatchObject([{ name: 'spent', total: 3 }]);

  const origins = await call('origins', { node: await node('costs'), column: 0 });
  expect(origins.columns).toMatchObject([{ table: 'orders', column: 'price' }]);
  expect(origins.nodes.sort()).toEqual(
    (await Promise.all(['costs', 'Tidy.orders', 'tidy', 'orders'].map(node))).sort(),
  );
});

test('a query gives values or diagnostics, and leaves nothing behind', async () => {
  const { call, folder, rows } = await serve();
  const query = (text) => call('query', { text });
  const { results } = await query('let n = 2; [{o.id, o.who} | o <- orders; o.id = n]; explain ids; assert n = 2');
  expect(results).toMatchObject([{ type: 'Bag {Int, Int}', page: { total: 1 } }, { kind: 'text' }]);
  const [{ node, page }] = results;
  expect((await call('trace', { node, token: page.rows[0].token })).root.below).toMatchObject([
    { name: 'orders', total: 1 },
  ]);
  expect((await call('origins', { node, column: 1 })).columns).toMatchObject([{ column: 'who' }]);
  expect((await query('1;\n  n')).diagnostics).toMatchObject([{ line: 2, column: 3, code: 'unknown-name' }]);
  expect(await query('1; assert 1 = 2')).toMatchObject({ results: [{ kind: 'value' }], diagnostics: [{ column: 4 }] });
  expect((await query('1;'.repeat(21))).diagnostics[0].message).toBe('a query may show at most 20 results');

  const files = readdirSync(folder);
  for (const text of [
    'delete from orders',
    'drop ids',
    'view v = 1',
    'refresh',
    'begin',
    "include 'more.iql'; secret",
    "table t from 'missing.csv'",
    "schema S from 'missing.xml'",
    "export orders to 'out.csv'",
    'materialize Tidy',
  ])
    expect(await query(`1; ${text}`), text).toMatchObject({
      results: [],
      diagnostics: [{ code: 'read-only', column: 4 }],
    });
  expect(readdirSync(folder)).toEqual(files);
  expect((await rows('orders')).total).toBe(3);
});

test('a view that names the time is shown anew as that passes', async () => {
  const folder = projectWith();
  execute(folder, ['iql', 'run', '--db', 'w.iqldb', '-e', 'view ticking = [now]; view still = [1];']);
  const { address, search, node, rows } = await serve(['--db', 'w.iqldb'], folder);
  const ticking = await node('ticking');
  const before = cells(await rows('ticking'));
  const [stream] = await once(request(new URL(`api/events${search}`, address)).end(), 'response');
  for await (const line of createInterface(stream.on('error', () => {})).on('error', () => {})) {
    const nodes = line.startsWith('data: ') ? JSON.parse(line.slice(6)).nodes : [];
    if (!nodes?.length) continue;
    expect(nodes).toEqual([ticking]);
    break;
  }
  expect(cells(await rows('ticking'))).not.toEqual(before);
});

test("other processes' commits arrive as events", async () => {
  const { address, search, call, folder, node, rows } = await serve(['shop.iql', '--db', 'shop.iqldb']);
  const [ids, people] = [await node('ids'), await node('people')];
  const stale = (await rows('ids')).rows[2].token;
  await rows('people');
  const [stream] = await once(request(new URL(`api/events${search}`, address)).end(), 'response');
  const lines = createInterface(stream.on('error', () => {}))
    .on('error', () => {})
    [Symbol.asyncIterator]();
  let seen = '';
  const nextEvent = async () => {
    const { value } = await lines.next();
    const event = value.startsWith('data: ') && JSON.parse(value.slice(6));
    if (!event || event.version === seen) return nextEvent();
    seen = event.version;
    return event;
  };
  const commit = (text) => {
    expect(execute(folder, ['iql', 'run', '--db', 'shop.iqldb', '-e', text])).toMatchObject({ status: 0 });
    return nextEvent();
  };
  const { version } = await nextEvent();
  const change = await commit('delete from orders o where o.id = 3');
  expect(change).toMatchObject({ declarations: false, nodes: expect.arrayContaining([ids]) });
  expect(change.nodes).not.toContain(people);
  expect(change.version).not.toBe(version);
  expect(cells(await rows('ids'))).toEqual([['1'], ['1']]);
  expect(await call('trace', { node: ids, token: stale })).toMatchObject({ status: 410 });

  expect(await commit('view ids = [o.who | o <- orders; o.id > 1]')).toMatchObject({ declarations: true });
  expect(await call('details', { node: ids })).toMatchObject({ size: { rows: 1 }, adaptation: { method: 'narrow' } });
  await commit('drop ids');
  expect(await call('rows', { node: ids })).toMatchObject({ status: 404 });
});

test('it answers only its own page', async () => {
  const { send, post, port } = await serve([]);
  const page = await send('/');
  expect(page.text).toContain('<!doctype html>');
  expect(page.headers['content-security-policy']).toMatch(/^default-src 'none'; script-src 'self';/);
  expect(page.headers['x-content-type-options']).toBe('nosniff');
  expect(Object.keys(page.headers).join()).not.toContain('access-control');
  expect((await send('/main.js')).headers['content-type']).toBe('text/javascript; charset=utf-8');
  const own = { Host: `localhost:${port}`, Origin: `http://localhost:${port}`, 'Sec-Fetch-Site': 'same-origin' };
  expect((await post('graph', '{}', own)).status).toBe(200);
  for (const headers of [
    { Host: `example.test:${port}` },
    { Host: 'localhost' },
    { Origin: 'null' },
    { Origin: 'http://localhost' },
  ]) {
    expect((await send('/', { headers })).status).toBe(403);
    expect((await post('graph', '{}', headers)).status).toBe(403);
  }
  for (const site of ['cross-site', 'same-site']) {
    const headers = { 'Sec-Fetch-Site': site };
    expect((await send('/api/events', { headers })).status).toBe(403);
    expect((await post('graph', '{}', headers)).status).toBe(403);
    expect((await send('/', { headers })).status).toBe(200);
  }
});

test('bad requests get a message', async () => {
  const { send, post, node } = await serve();
  const orders = await node('orders');
  const answers = [
    await send('/../iql.cjs'),
    await send('/api/rows'),
    await post('constructor', '{}'),
    await post('rows', '{'),
    await post('rows', '[]'),
    await post('rows', '{}', { 'Content-Type': 'text/plain' }),
    await post('query', JSON.stringify({ text: ' '.repeat(1 << 20) })),
    await post('rows', JSON.stringify({ node: '__proto__' })),
    await post('rows', JSON.stringify({ node: await node('tidy') })),
    await post('rows', JSON.stringify({ node: orders, offset: -1 })),
    await post('rows', JSON.stringify({ node: orders, limit: 1001 })),
    await post('rows', JSON.stringify({ node: orders, sort: { column: 4 } })),
    await post('trace', JSON.stringify({ node: orders, token: 'x' })),
  ];
  expect(answers.map(({ status, text }) => `${status} ${JSON.parse(text).error}`)).toMatchInlineSnapshot(`
    [
      "404 there is no such page",
      "405 /api/rows takes POST",
      "404 there is no such call",
      "400 the request is not JSON",
      "400 request must be an object",
      "415 the Content-Type must be application/json",
      "413 a request may have at most 1,048,576 bytes",
      "404 the warehouse has nothing called __proto__",
      "400 the pathway tidy has no rows of its own",
      "400 request.offset must be a whole number from 0",
      "400 request.limit must be at most 1000",
      "400 there is no column 4: the last is 3",
      "410 this row has changed or gone since it was shown",
    ]
  `);
});

test.each(['SIGINT', 'SIGTERM'])('%s stops it, though a page is listening', async (signal) => {
  const { address, search, child, exited } = await serve([]);
  const [stream] = await once(request(new URL(`api/events${search}`, address)).end(), 'response');
  stream.on('error', () => {});
  child.kill(signal);
  expect(await exited).toEqual([0, null]);
});

test('it does not start with a failing script, or on a port that is taken', async () => {
  const files = { 'bad.iql': 'nothing;' };
  expect(iql(['serve', 'bad.iql'], { files })).toEqual({ ...iql(['run', 'bad.iql'], { files }), status: 1 });
  expect(iql(['serve', '--port', '65536']).status).toBe(2);
  const { folder, port } = await serve([]);
  const second = execute(folder, ['iql', 'serve', 'shop.iql', '--db', 'new.iqldb', '--port', port]);
  expect(second).toMatchObject({ status: 1, stderr: expect.stringContaining(`port ${port} is in use`) });
  expect(readdirSync(folder)).not.toContain('new.iqldb');
});
