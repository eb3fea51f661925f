import { statSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { inlineScript } from '../../../src/warehouse/script-files.ts';
import { storedWarehouse } from '../../../src/warehouse/storage/file-storage.ts';
import { CACHE_LIMITS } from '../../../src/warehouse/storage/page-cache.ts';
import { builtCommand, execute } from '../../support/command.ts';
import { FILE, limit, runOn, site } from './support.ts';

const LIMIT = 2 ** 17;
const PIECES = 12;
const PIECE = 10_000;
const ROWS = PIECES * PIECE;
const MODEL = `
  table shops (id: Int key, town: String);
  table sales (code: String key, shop: Int, amount: Int);
  insert into shops [{i, 'town ' ++ toString (i mod 7)} | i <- range 0 99];
  view takings = gc sum [{h.town, s.amount} | s <- sales; h <- shops; s.shop = h.id];
  view amounts = gc count [{s.amount, s.code} | s <- sales];`;

const insert = (from: number, to: number) =>
  `insert into sales [{'sale ' ++ toString i, i mod 100, i} | i <- range ${from} ${to}];`;

function opened(file: string) {
  const warehouse = storedWarehouse(file);
  onTestFinished(() => warehouse.close());
  const { cache } = warehouse.database.loader.images;
  /** Counted from the arrays themselves, and not by the cache's own account. */
  const inMemory = () =>
    [...cache.residents].reduce((sum, { wholeBytes, pages }) => {
      const bytes = [...pages.values()].map((page) => page?.byteLength ?? page?.bytes.length ?? 0);
      return bytes.reduce((a, b) => a + b, sum + wholeBytes);
    }, 0);
  /** Gives what the script printed, how many pages it read, and the bytes in memory when it printed last. */
  async function run(script: string) {
    const outcome = { printed: [], reads: -cache.reads, bytes: 0 };
    const print = ({ value }) => {
      outcome.printed.push(value);
      outcome.bytes = inMemory();
    };
    await warehouse.run([inlineScript('<test>', script)], { print });
    outcome.reads += cache.reads;
    return outcome;
  }
  return { warehouse, run, inMemory };
}

test('a warehouse far larger than the cache is filled in pieces, changed, scanned and compacted within it', async () => {
  limit(CACHE_LIMITS, { pages: LIMIT, whole: LIMIT });
  const { file } = site();
  const writer = opened(file);
  await writer.run(MODEL);
  for (let piece = 0; piece < PIECES; piece++) {
    await writer.run(insert(piece * PIECE + 1, (piece + 1) * PIECE));
    expect(writer.inMemory()).toBeLessThanOrEqual(2 * LIMIT);
  }
  expect(statSync(file).size).toBeGreaterThan(15 * LIMIT);

  const { warehouse, run } = opened(file);
  await run(insert(0, 0));
  const change = await run(`${insert(ROWS + 1, ROWS + 1)} delete from sales s where s.code = 'sale 77';`);
  expect(change.reads).toBeLessThan(100);

  const total = ((ROWS + 1) * (ROWS + 2)) / 2 - 77;
  const query = "sum sales.amount; count [s | s <- sales; s.code > 'sale 9']; sum [n | {_, n} <- takings];";
  const scan = await run(query);
  expect(scan.printed).toEqual([total, 11_110, total]);
  expect(scan.reads).toBeGreaterThan(ROWS / 1024);
  expect(scan.bytes).toBeLessThanOrEqual(3 * LIMIT);

  limit(CACHE_LIMITS, { whole: 64 * LIMIT });
  await warehouse.locks.compact();
  expect((await run(query)).printed).toEqual(scan.printed);
  expect(await runOn(file, 'count amounts; verify;')).toEqual([ROWS + 1]);
});

test("a subscriber keeps its view in memory and no more, and hears of another process's checkpoint", async () => {
  const { file } = site();
  await runOn(file, MODEL + insert(1, 4 * PIECE));
  limit(CACHE_LIMITS, { pages: LIMIT, whole: LIMIT });
  const { warehouse, run, inMemory } = opened(file);
  const heard = [];
  warehouse.reading(() => warehouse.subscriptions.add('takings', (row, weight) => heard.push(weight * row[1])));
  expect((await run("count [s | s <- sales; s.code > 'sale 9']")).bytes).toBeGreaterThan(4 * LIMIT);
  await run('1');
  expect(inMemory()).toBeLessThanOrEqual(2 * LIMIT);
  await runOn(file, "insert into sales {'new', 3, 5};");
  warehouse.reading(() => {});
  expect([heard.length, heard[0] + heard[1]]).toEqual([2, 5]);
});

test("a subscriber can leave after another process's checkpoint, and the others still hear of that", async () => {
  const { file } = site();
  const nested = '[(h.id, codes: [{s.code, s.amount} | s <- sales; s.shop = h.id; s.amount < 300]) | h <- shops]';
  await runOn(file, `${MODEL} ${insert(1, 2 * PIECE)} view nested = ${nested};`);
  limit(CACHE_LIMITS, { pages: LIMIT, whole: LIMIT });
  const { warehouse, run } = opened(file);
  const heard = [];
  const stop = warehouse.reading(() => warehouse.subscriptions.add('nested', () => {}));
  warehouse.reading(() => warehouse.subscriptions.add('takings', (row, weight) => heard.push(weight * row[1])));
  await run("count [s | s <- sales; s.code > 'sale 9']");
  await run('1');
  await runOn(file, "insert into sales {'new', 3, 5};");
  stop();
  warehouse.reading(() => {});
  expect([heard.length, heard[0] + heard[1]]).toEqual([2, 5]);
});

test('texts that are larger than the heap are compacted and scanned', () => {
  const lines = Array.from({ length: 3000 }, (_, id) => `${id},${`${id} `.repeat(4000).trim()}\n`);
  const { folder } = site({ 'notes.csv': `id,text\n${lines.join('')}` });
  const iql = (...args: string[]) =>
    execute(folder, [process.execPath, '--max-old-space-size=32', builtCommand, ...args, '--db', FILE]);
  expect(iql('run', '-e', "table notes (id: Int key, text: String) from 'notes.csv';").stderr).toBe('');
  expect(iql('compact')).toMatchObject({ status: 0, stderr: expect.stringContaining('now has') });
  const length = lines.reduce((sum, line) => sum + line.length - line.indexOf(',') - 2, 0);
  expect(iql('run', '-e', 'sum [length n.text | n <- notes]', '--format', 'json').stdout).toBe(`${length}\n`);
});
