import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { createInterface } from 'node:readline';
import { expect, onTestFinished, test } from 'vitest';
import { PASSWORD } from '../../support/cluster.mjs';
import { builtCommand, projectWith } from '../../support/command.ts';
import { withPostgres } from '../../support/postgres.ts';
import { cellsOf, eventually, OTHER_HOST, useChromium } from './page-driver.ts';

const open = useChromium();
const EXAMPLES = path.join(import.meta.dirname, '../../../examples');

async function serve(folder, args = ['main.iql'], variables = {}) {
  const options = { cwd: folder, env: { ...process.env, ...variables }, stdio: ['ignore', 'pipe', 'ignore'] };
  const child = spawn(process.execPath, [builtCommand, 'serve', ...args], options);
  const exit = once(child, 'exit');
  const stop = async () => void (child.kill() && (await exit));
  onTestFinished(stop);
  let address: string | undefined;
  for await (const line of createInterface(child.stdout)) {
    address = /^http:\S+/.exec(line)?.[0];
    if (address) break;
  }
  expect(address, 'the address that iql serve prints').toBeDefined();
  child.stdout.resume();
  const at = (name) => path.join(folder, name);
  return { address, stop, at, write: (name, text) => writeFileSync(at(name), text) };
}

const choose = (page, name) => page.locator('#names .name').getByText(name, { exact: true }).click();
const text = (page, selector) => eventually(() => page.textContent(selector));
const sorted = async (page, selector) => (await page.locator(selector).allTextContents()).sort();

/** The list and the graph mark just these nodes as old. */
async function expectOld(page, names) {
  await eventually(() => sorted(page, '#names .old .name')).toEqual(names.toSorted());
  await eventually(() => sorted(page, '.node.old .label')).toEqual(names.toSorted());
}

async function expectLive(page) {
  await text(page, '#connection').toBe('Live');
  await eventually(() => page.locator('.old, .notice, .why-old').count()).toBe(0);
}

async function arrowsOf({ address }) {
  const request = { method: 'POST', headers: { 'Content-Type': 'application/json' }, body: '{}' };
  const { nodes, edges } = await (await fetch(address.replace('/?', '/api/graph?'), request)).json();
  const names = new Map(nodes.map(({ id, name }) => [id, name]));
  return edges.map(({ from, to }) => `${names.get(from)} > ${names.get(to)}`).sort();
}

const PRICES = 'id,price\n1,5\n2,7\n';
const SHOP = `table prices (id: Int key, price: Int) from 'prices.csv';
table towns (name: String key) from 'towns.csv';
view total = sum prices.price;
view size = count towns;
pathway tidy: main -> Tidy { rename <<prices,price>> cost; }
view places = Tidy.towns;
history totals of total;
view changes = count totals; publish total to 'out.sqlite';
`;
const shop = () => projectWith({ 'main.iql': SHOP, 'prices.csv': PRICES, 'towns.csv': 'name\nOslo\n' });

test('a bad file or script gives a notice, and marks what it makes old until it is mended', async () => {
  const server = await serve(shop());
  const page = await open(server, 'total');
  await choose(page, 'total');
  const fromPrices = [
    'prices',
    'total',
    'tidy',
    'Tidy.prices',
    'totals',
    'Tidy.totals',
    'changes',
    'total in out.sqlite',
  ];

  server.write('prices.csv', 'id,price\n1,5\n2,n/a\n');
  await text(page, '#notices').toMatch(/The source prices\.csv fails.*prices\.csv:3.*n\/a/);
  await text(page, '#connection').toBe('Not up to date');
  await expectOld(page, fromPrices);
  await eventually(() => page.textContent('#work.old #about')).toContain('Old figures. The source prices.csv fails.');
  await eventually(() => cellsOf(page)).toEqual([['12']]);
  await page.locator('#rows tbody tr').click();
  const style = (it) => getComputedStyle(it).fontStyle;
  expect(await page.locator('#inspected tbody').first().evaluate(style)).toBe('italic');
  await choose(page, 'size');
  await eventually(() => page.locator('#work.old').count()).toBe(0);
  await choose(page, 'total');
  await page.reload();
  await text(page, '#notices').toContain('n/a');
  await expectOld(page, fromPrices);
  server.write('prices.csv', 'id,price\n1,5\n2,7000\n');
  await expectLive(page);
  await eventually(() => cellsOf(page)).toEqual([['7005']]);

  rmSync(server.at('towns.csv'));
  await text(page, '#notices').toMatch(/The source towns\.csv fails.*towns\.csv/);
  await expectOld(page, ['towns', 'size', 'tidy', 'Tidy.towns', 'places']);
  server.write('towns.csv', 'name\nOslo\nRome\n');
  await expectLive(page);

  server.write('main.iql', `${SHOP}view broken = ;\n`);
  await text(page, '#notices').toMatch(/The saved script does not run.*main\.iql:9:15: expected an expression/);
  await expectOld(page, [...fromPrices, 'towns', 'size', 'Tidy.towns', 'places']);
  server.write('main.iql', `${SHOP}table t from 'postgres://me:${PASSWORD}@localhost/db';\n`);
  await text(page, '#notices').toMatch(/main\.iql:9:14: .*password/);
  expect(await page.content()).not.toContain(PASSWORD);
  server.write('main.iql', SHOP);
  await expectLive(page);
});

test("losing one file of a folder's schema marks only what is computed from it", async () => {
  const script = "schema S from 'data'; view of_a = sum S.a.n; view of_b = sum S.b.n;";
  const server = await serve(projectWith({ 'main.iql': script, 'data/a.csv': 'n\n1\n', 'data/b.csv': 'n\n2\n' }));
  const page = await open(server);
  rmSync(server.at('data/a.csv'));
  await text(page, '#notices').toMatch(/The saved script does not run/);
  await expectOld(page, ['S.a', 'of_a']);
  await choose(page, 'of_b');
  server.write('data/b.csv', 'n\n30\n');
  await eventually(() => cellsOf(page)).toEqual([['30']]);
  server.write('data/a.csv', 'n\n4\n');
  await expectLive(page);
});

test('seven tabs follow over plain HTTP, lose the server, and find it again', async () => {
  const [folder, IQL_KEY] = [shop(), 'a-key-for-these-tests'];
  const args = ['main.iql', '--allow-host', OTHER_HOST];
  const server = await serve(folder, args, { IQL_KEY });
  const { port } = new URL(server.address);
  const pages = [];
  for (let n = 0; n < 7; n++) pages.push(await open({ address: `http://${OTHER_HOST}:${port}/?key=${IQL_KEY}` }));
  expect(await pages[0].evaluate(() => isSecureContext)).toBe(false);
  // The tab that began the stream is not needed for it to go on.
  for (const page of pages.splice(0, 1)) await page.close();
  server.write('prices.csv', `${PRICES}3,8\n`);
  for (const page of pages) await eventually(() => cellsOf(page)).toEqual([['20']]);
  for (const page of pages.splice(2)) await page.close();

  await server.stop();
  for (const page of pages) {
    await text(page, '#connection').toBe('Disconnected');
    await eventually(() =>
      page.locator('#names [role=option]:not(.old), .node:not(.old), #work:not(.old)').count(),
    ).toBe(0);
  }
  server.write('prices.csv', PRICES);
  const again = await serve(folder, [...args, '--port', port], { IQL_KEY });
  for (const page of pages) {
    await expectLive(page);
    await eventually(() => cellsOf(page)).toEqual([['12']]);
  }

  const [page, alone] = pages;
  // A worker that says nothing leaves the tab to ask by itself.
  await alone.addInitScript(() => {
    window.SharedWorker = class {
      port = new MessageChannel().port1;
    };
  });
  await alone.reload();
  await expectLive(alone);
  again.write('prices.csv', `${PRICES}3,9\n`);
  await eventually(() => cellsOf(alone)).toEqual([['21']]);

  await page.setViewportSize({ width: 800, height: 600 });
  await page.goto(`http://${OTHER_HOST}:${port}/?key=old`);
  await text(page, '#connection').toBe('Disconnected');
  await text(page, '#notices').toMatch(/the key in this address is missing or out of date\nend the address.*IQL_KEY/);
  const isCut = (it) => it.scrollWidth > it.clientWidth || it.scrollHeight > it.clientHeight;
  expect(await page.locator('#notices').evaluate(isCut)).toBe(false);
  await eventually(() => page.innerText('body')).not.toContain('Loading');
});

test('descriptions, tests and histories stand beside their subject', async () => {
  const script = `/// What we <b>charge</b>.
table prices (id: Int key,
  /// In euros.
  price: Int) from 'prices.csv';
test cheap = all (lambda p. p.price < 6) prices;
test positive = [p | p <- prices; p.price <= 0];
history former of prices;`;
  const server = await serve(projectWith({ 'main.iql': script, 'prices.csv': PRICES }));
  const page = await open(server);
  const entry = (name) => `#names [role=option]:has(.name:text-is("${name}"))`;
  await choose(page, 'prices');
  await text(page, '#about').toBe(
    'What we <b>charge</b>.Tested by cheap fails, positive passesIts history is in former',
  );
  await text(page, '#rows thead').toContain('In euros.');
  expect(await page.getAttribute(entry('prices'), 'title')).toContain('What we <b>charge</b>.');
  await eventually(() => page.textContent(`${entry('prices')} .badge`)).toBe('test fails');
  await eventually(() => sorted(page, '.node.faulty .label')).toEqual(['cheap', 'prices']);

  await page.locator('#about').getByText('cheap').click();
  await eventually(() => cellsOf(page)).toEqual([['2', '7']]);
  await page.locator('#rows tbody tr').click();
  await text(page, '#inspected').toMatch(/prices.*7/s);
  server.write('prices.csv', 'id,price\n1,5\n2,-1\n3,0\n');
  await text(page, `${entry('cheap')} .badge`).toBe('passes');
  await text(page, `${entry('positive')} .badge`).toBe('2 fail');
  await eventually(() => cellsOf(page)).toEqual([]);

  await page.getByRole('group', { name: 'Histories' }).getByText('former').click();
  await text(page, '#summary').toBe('history · 4 rows');
  await eventually(() => page.textContent('#about')).toContain('The history of prices');
});

test('the graph has an edge for all that is read, and marks what is materialised', async () => {
  const folder = projectWith({
    'main.iql': `include '${EXAMPLES}/migration.iql';
      table rates (id: Int key); table unread (id: Int key);
      let rated n = count rates + n; let twice n = 2 * rated n;
      view figure = twice 1;
      schema S { table own (id: Int key); table extra (id: Int key); }
      pathway P: S -> T {} materialize T; view late = T.own;
      test few = [r | r <- roster; r.id > rated 0];
      evolve main { rename <<rates>> tariffs; }`,
  });
  expect(await arrowsOf(await serve(folder))).toEqual([
    'P > T.extra',
    'P > T.own',
    'S.extra > P',
    'S.own > P',
    'T.own > late',
    'lockers > roster',
    'members > roster',
    'roster > few',
    'tariffs > few',
    'tariffs > figure',
  ]);
  const page = await open(await serve(folder, [`${EXAMPLES}/university`]));
  expect(await sorted(page, '.node.materialised .label')).toEqual(['University.courses', 'University.marks']);
  await choose(page, 'University.marks');
  await text(page, '#summary').toBe('materialised table · 11 rows');
});

test('a Debezium file that fails marks the views of its tables, remote ones too', async () => {
  const event = (table, id) => `${JSON.stringify({ op: 'c', source: { table }, before: null, after: { id } })}\n`;
  const script = `table a (id: Int key) from 'a.jsonl' with (format: 'debezium');
    remote table b (id: Int key) from 'b.jsonl' with (format: 'debezium', only: ['insert']);
    view of_b = sum b.id; view of_a = sum a.id;`;
  const server = await serve(projectWith({ 'main.iql': script, 'a.jsonl': event('a', 1), 'b.jsonl': event('b', 2) }));
  const page = await open(server);
  appendFileSync(server.at('a.jsonl'), event('a', 'x'));
  await text(page, '#notices').toMatch(/The source a\.jsonl fails.*a\.jsonl:2/);
  await expectOld(page, ['a', 'of_a']);
  await page.locator('#notices').getByRole('link').click();
  await text(page, '#about').toMatch(/StatefailingPositionbyte 65Still to read67 bytes.*Error.*a\.jsonl:2/);
  server.write('a.jsonl', event('a', 1) + event('a', 300));
  await expectLive(page);
  await text(page, '#about').toMatch(/StatefollowingPositionbyte 132Still to readnothing/);

  await choose(page, 'of_b');
  renameSync(server.at('b.jsonl'), server.at('away'));
  await expectOld(page, ['b', 'of_b']);
  appendFileSync(server.at('away'), event('b', 3));
  renameSync(server.at('away'), server.at('b.jsonl'));
  await expectLive(page);
  await eventually(() => cellsOf(page)).toEqual([['5']]);
});

withPostgres('the page on PostgreSQL', (cluster) => {
  test('sources, remote tables and publications fail and recover with the server', async () => {
    await cluster.sql(`create table t (n int primary key); create table r (n int primary key);
      alter table r replica identity full; insert into t values (1); insert into r values (10)`);
    await cluster.sql('create database marts');
    const script = `table t from env 'URL'; remote table r from env 'URL';
      table own (n: Int key) from 'own.csv';
      view of_t = sum t.n; view of_r = sum r.n; view of_own = own;
      publish of_own to env 'MARTS';`;
    const folder = projectWith({ 'main.iql': script, 'own.csv': 'n\n1\n' });
    const variables = { URL: cluster.url(), MARTS: cluster.url('marts') };
    const server = await serve(folder, ['main.iql', '--db', 'w.iqldb'], variables);
    const page = await open(server);
    await choose(page, "of_own in env 'MARTS'");
    await text(page, '#about').toMatch(/StatecurrentPositioncommit \d+.*A copy of of_own/);
    await text(page, '#details').toContain("publish of_own to env 'MARTS'");
    await choose(page, "env 'URL'");
    await text(page, '#about').toMatch(/StatefollowingPosition[\dA-F]+\/[\dA-F]+/);

    await cluster.stop();
    appendFileSync(server.at('own.csv'), '2\n');
    await text(page, '#notices').toMatch(/The source env 'URL' fails.*The publication of_own in env 'MARTS' fails/s);
    await expectOld(page, ['t', 'r', 'of_t', 'of_r']);
    await eventually(() => sorted(page, '.node.faulty .label')).toEqual(["env 'URL'", "of_own in env 'MARTS'"]);
    expect(await page.content()).not.toContain(PASSWORD);

    await cluster.start();
    await cluster.sql('insert into t values (2); insert into r values (20)');
    await expectLive(page);
    for (const [view, sum] of Object.entries({ of_t: '3', of_r: '30' })) {
      await choose(page, view);
      await eventually(() => cellsOf(page)).toEqual([[sum]]);
    }
    expect(await cluster.sql('select count(*)::int as n from of_own', 'marts')).toEqual([{ n: 2 }]);
  });
});
