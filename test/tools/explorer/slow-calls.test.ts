import { once } from 'node:events';
import path from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { Explorer } from '../../../src/tools/explorer/explorer.ts';
import { MAX_WAITING_CALLS } from '../../../src/tools/explorer/limits.ts';
import { asRefused } from '../../../src/tools/explorer/refused.ts';
import { Worker, WorkerPool } from '../../../src/tools/explorer/workers/pool.ts';
import { SlowCalls } from '../../../src/tools/explorer/workers/slow-calls.ts';
import { LiveWarehouse } from '../../../src/tools/watch/live-warehouse.ts';
import { openWarehouse } from '../../../src/warehouse/open.ts';
import { inlineScript } from '../../../src/warehouse/script-files.ts';
import { builtCommand } from '../../support/command.ts';
import { folderWith, projectRoot } from '../../support/folder.ts';

const ENDLESS = 'count [1 | a <- t; b <- t; c <- t; a.n * b.n > c.n * c.n]';
/** Has enough turns for the time to be looked at. */
const WARM_UP = 'assert count [1 | a <- range 1 99; b <- range 1 99; a * b > a + b] > 0;';
const SCRIPT = `
  table t (n: Int key, g: String?, big: Int, f: Float?);
  table unread (n: Int);
  table notes (text: String);
  insert into t [{n, if n mod 7 = 0 then null else 'g' ++ toString (n mod 3), n * 9007199254740, if n < 5 then null else 0.5} | n <- range 1 3000];
  delete from t x where x.n mod 100 = 0;
  insert into unread [1, 1];
  let twice x = 2 * x;
  view sums = [(g: g, total: sum [y.big | y <- t; y.g = g]) | g <- distinct [x.g | x <- t]];
  view today = date now;`;

/** An explorer that gives a call no time in place, and one that answers all in place, on one warehouse. */
async function explorers({ place = 'memory', seconds = 100, size = 2 } = {}) {
  const folder = folderWith({ 'p.csv': 'id,name\n1,Bodø\n2,Ann\n' });
  const file = place === 'stored' ? path.join(folder, 'w') : undefined;
  const clock = { now: 1_700_000_000_000_000 };
  const live = new LiveWarehouse(await openWarehouse(file, { now: () => clock.now }), seconds);
  const pool = new WorkerPool([builtCommand, 'worker'], size);
  const inPlace = new Explorer(live, '');
  const explorer = new Explorer(live, '', new SlowCalls(live, pool, file, 0));
  const asked = vi.spyOn(Worker.prototype, 'ask');
  onTestFinished(async () => {
    asked.mockRestore();
    pool.close();
    await live.close();
  });
  const run = (text) => live.write((warehouse) => warehouse.run([inlineScript('test', text)], { print() {} }));
  await run(`${SCRIPT} table p from '${path.join(folder, 'p.csv')}';`);
  const query = (text, signal?) => explorer.answer('query', { text }, signal);
  const workers = () => [...new Set(asked.mock.contexts)];
  const untilWorkers = (count) => expect.poll(() => workers().length, { timeout: 60_000 }).toBe(count);
  return { live, explorer, inPlace, pool, asked, clock, run, query, workers, untilWorkers };
}

const shown = ({ results, diagnostics }) => ({
  diagnostics,
  results: results.map(({ node, page, ...rest }) => ({ ...rest, ...page, version: undefined })),
});
const firstCell = ({ results }) => results[0].page.rows[0].cells[0];

describe.each(['memory', 'stored'])('in %s', (place) => {
  test('a worker answers as the server would, and its results can be paged and traced', async () => {
    const { explorer, inPlace, asked, query, run } = await explorers({ place });
    for (const text of [
      'sums; [x | x <- t; x.n < 9 or x.n > 2990]; p; unread; notes; twice 4; now; today',
      '[{x.name, x.rows} | x <- system.tables]; system.sources; system.publications',
      "explain trace [s | s <- sums; s.g = 'g1']",
      '1; assert count t = 0',
    ]) {
      asked.mockClear();
      const answer = await query(WARM_UP + text);
      expect(asked, text).toHaveBeenCalled();
      expect(shown(answer)).toEqual(shown(await inPlace.answer('query', { text: WARM_UP + text })));
    }

    const [, { node }] = (await query('1; [(a: a.n, b: b.n) | a <- t; b <- t; b.n <= 10]')).results;
    const page = await explorer.answer('rows', { node, sort: { column: 0, descending: true }, offset: 29_699 });
    expect(page).toMatchObject({ total: 29_700, rows: [{ cells: ['1', expect.any(String)] }] });

    await run('delete from t x where x.n > 2000;');
    const [sum] = (await query(`${WARM_UP} sum [x.n | x <- t]`)).results;
    expect(sum.page).toMatchObject({ version: explorer.version, rows: [{ cells: ['1980000'] }] });
    asked.mockClear();
    const { root } = await explorer.answer('trace', { node: sum.node, token: sum.page.rows[0].token });
    expect(asked).toHaveBeenCalled();
    expect(root.below).toMatchObject([{ name: 't', total: 1980 }]);
  });

  test('endless queries hold up neither a write nor a quick query, and stop when they are abandoned', async () => {
    const { query, run, workers, untilWorkers, inPlace } = await explorers({ place });
    const stop = new AbortController();
    const settled = vi.fn();
    const endless = [1, 2, 3].map(() => query(ENDLESS, stop.signal).finally(settled));
    await untilWorkers(2);
    await run(`insert into notes 'new';`);
    expect(firstCell(await inPlace.answer('query', { text: 'notes' }))).toBe('new');
    expect(settled).not.toHaveBeenCalled();

    const exits = workers().map(({ child }) => once(child, 'exit'));
    stop.abort();
    await Promise.all([...exits, ...endless.map((it) => expect(it).rejects.toThrow('this was stopped'))]);
    expect(workers()).toHaveLength(2);
    expect(firstCell(await query(`${WARM_UP} notes`))).toBe('new');
  });
});

test.each(['auxiliary/university.iql', 'migration.iql', 'promising.iql'])(
  'a snapshot of the example %s has the same rows and derivations',
  async (example) => {
    const live = new LiveWarehouse(await openWarehouse(undefined), 100);
    const pool = new WorkerPool([builtCommand, 'worker']);
    onTestFinished(() => {
      pool.close();
      return live.close();
    });
    const script = inlineScript('test', `include '${path.join(projectRoot, 'examples', example)}';`);
    await live.write((warehouse) => warehouse.run([script], { print() {} }));
    const slowCalls = new SlowCalls(live, pool, undefined);
    const explorer = new Explorer(live, '');
    const caller = { version: () => explorer.version, carried: () => [], async adopt() {} };
    const refusal = (error) => asRefused(error).message;
    const both = async (name, request) => {
      const here = await explorer.answer(name, request).catch(refusal);
      const there = pool.lend(undefined, (worker) => slowCalls.inWorker(worker, { name, request }, caller));
      expect(await there.catch(refusal), JSON.stringify(request)).toEqual(here);
      return here;
    };
    let compared = 0;
    for (const { id: node } of (await explorer.answer('graph', {})).nodes) {
      const [row] = (await both('rows', { node })).rows ?? [];
      if (!row) continue;
      await both('trace', { node, token: row.token });
      compared++;
    }
    expect(compared).toBeGreaterThan(0);
  },
);

test('a worker stops at the time limit, names the place, and takes the next query', async () => {
  const { live, query, workers } = await explorers({ seconds: 0.5 });
  expect((await query(`1;\n${ENDLESS}`)).diagnostics).toMatchObject([
    { line: 2, message: 'stopped after 0.5 seconds' },
  ]);
  live.seconds = 100;
  expect(firstCell(await query(`${WARM_UP} 7`))).toBe('7');
  expect(workers()).toHaveLength(1);
});

test('a query runs again if the declarations change under it', async () => {
  const { query, run, asked } = await explorers();
  asked.mockRestore();
  const { ask } = Worker.prototype;
  let hasChanged = false;
  const spy = vi.spyOn(Worker.prototype, 'ask').mockImplementation(async function (job) {
    const outcome = await ask.call(this, job);
    if (!hasChanged) await run(`view today = 'another type';`);
    hasChanged = true;
    return outcome;
  });
  onTestFinished(() => spy.mockRestore());
  expect(firstCell(await query(`${WARM_UP} today`))).toBe('another type');
});

test('the queue is bounded, a worker that the system kills gives its place to the next, and closing ends all', async () => {
  const { query, pool, workers, untilWorkers } = await explorers({ size: 1 });
  const failures = Array.from({ length: MAX_WAITING_CALLS + 2 }, () => query(ENDLESS).catch(({ message }) => message));
  expect(await failures.pop()).toBe('32 slow queries are waiting already');
  await untilWorkers(1);
  workers()[0].child.kill('SIGKILL');
  expect(await failures.shift()).toBe('this needs more memory than there is');
  await untilWorkers(2);
  pool.close();
  expect(new Set(await Promise.all(failures))).toEqual(new Set(['this was stopped']));
});
