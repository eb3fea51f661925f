import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, existsSync, readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { createInterface } from 'node:readline';
import { expect, onTestFinished, test } from 'vitest';
import { builtCommand } from '../../support/command.ts';
import { folderWith } from '../../support/folder.ts';
import { cellsOf, eventually, useChromium } from './page-driver.ts';

const ENDLESS = 'let r = range 1 9000; count [1 | s <- sales; a <- r; b <- r; c <- r; a * b > c * c + s.amount]';
/** On a machine that stalls, the limit of ten seconds may end a query before the test has seen what it waits for. */
const WITHIN_LIMIT = { retry: 2 };
const open = useChromium();

async function serve(env = {}) {
  const folder = folderWith({
    'sales.csv': 'amount\n1\n2\n',
    'main.iql': "table sales from 'sales.csv'; view total = sum [s.amount | s <- sales];",
  });
  const server = spawn(process.execPath, [builtCommand, 'serve', 'main.iql'], {
    cwd: folder,
    env: { ...process.env, ...env },
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const exit = once(server, 'exit');
  const stop = () => {
    server.kill();
    return exit;
  };
  onTestFinished(stop);
  const [address] = await once(createInterface(server.stdout), 'line');
  const threads = `/proc/${server.pid}/task`;
  const workers = () =>
    readdirSync(threads).flatMap((it) => readFileSync(`${threads}/${it}/children`, 'utf8').match(/\d+/g) ?? []);
  return { address, folder, workers, stop };
}

test(
  'while an endless query runs, the page follows a source; Stop, a new run and shutting down end it',
  WITHIN_LIMIT,
  async () => {
    const server = await serve();
    const [asker, reader] = [await open(server), await open(server, 'total')];
    const start = async () => {
      await asker.fill('#text', ENDLESS);
      await asker.click('#run');
      let workers = [];
      await eventually(() => (workers = server.workers())).toHaveLength(1);
      return workers[0];
    };
    await asker.getByRole('tab', { name: 'Query' }).click();
    await start();
    appendFileSync(path.join(server.folder, 'sales.csv'), '40\n');
    await eventually(() => cellsOf(reader)).toEqual([['43']]);
    expect((await fetch(new URL('/health', server.address))).status).toBe(200);
    expect(await asker.textContent('#progress')).toBe('Running…');

    await asker.click('#stop');
    expect([await asker.textContent('#progress'), await asker.isVisible('#stop')]).toEqual(['Stopped', false]);
    await eventually(server.workers).toEqual([]);

    const replaced = await start();
    await asker.fill('#text', 'total');
    await asker.click('#run');
    await eventually(() => cellsOf(asker, '#results')).toEqual([['43']]);
    // Even this query may have gone to a worker, if the machine is slow.
    await eventually(server.workers).not.toContain(replaced);

    const worker = await start();
    expect(await server.stop()).toEqual([0, null]);
    const isRunning = () => existsSync(`/proc/${worker}/fd/0`);
    await eventually(isRunning).toBe(false);
  },
);

test('a query that outgrows its worker says so, and the server goes on', WITHIN_LIMIT, async () => {
  const { address } = await serve({ NODE_OPTIONS: '--max-old-space-size=64' });
  const query = async (text) => {
    const init = { method: 'POST', headers: { 'Content-Type': 'application/json' }, body: JSON.stringify({ text }) };
    return (await fetch(address.replace('/?', '/api/query?'), init)).json();
  };
  const slowStart = 'let r = range 1 300; count [1 | a <- r; b <- r; c <- r; a * b > c * c];';
  const answer = await query(`${slowStart} [toString a ++ toString b | a <- range 1 2000; b <- range 1 2000]`);
  // The worker's own guard stops the query, unless V8 ends the worker first.
  expect(answer.error ?? answer.diagnostics[0].message).toBe('this needs more memory than there is');
  expect((await query('total')).results[0].page.rows[0].cells).toEqual(['3']);
});
