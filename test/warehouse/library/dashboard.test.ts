import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { createInterface } from 'node:readline';
import { chromium } from 'playwright-core';
import { expect, onTestFinished, test } from 'vitest';
import { shell } from '../../support/command.ts';
import { projectRoot } from '../../support/folder.ts';
import { withPostgres } from '../../support/postgres.ts';
import { chromiumPath as executablePath } from '../../support/programs.ts';

const example = path.join(projectRoot, 'examples/dashboard');

withPostgres('the dashboard example', (cluster) => {
  test.skipIf(!executablePath && !process.env.CI)("pushes each seller's rows to that seller alone", async () => {
    await cluster.sql(readFileSync(path.join(example, 'shop.sql'), 'utf8'));
    const env = { SHOP_URL: cluster.url(), SCRIPT: path.join(example, 'sales.iql') };
    expect(shell('iql types "$SCRIPT" -o a.ts && cat a.ts', { env }).stdout).toContain('row: { seller: string;');
    const server = spawn(process.execPath, [path.join(example, 'server.mjs'), 'ada', 'grace'], {
      env: { ...process.env, SHOP_URL: cluster.url(), PORT: '0' },
      stdio: ['ignore', 'pipe', 'inherit'],
    });
    onTestFinished(() => void server.kill('SIGKILL'));
    const links = [];
    for await (const line of createInterface(server.stdout)) if (links.push(line.split(' ')[1]) === 2) break;

    const browser = await chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic'] });
    onTestFinished(() => browser.close());
    const context = await browser.newContext();
    const [ada, grace] = [await context.newPage(), await context.newPage()];
    await Promise.all([ada.goto(links[0]), grace.goto(links[1])]);
    const shows = (page, cells) =>
      expect.poll(() => page.locator('td').allTextContents(), { timeout: 20_000 }).toEqual(cells);
    await shows(ada, ['Coffee', '1', '12.00', 'Tea', '1', '4.50']);
    await shows(grace, ['Tea', '1', '9.00']);

    const product = '<b>Cocoa</b>\n\ndata: {}';
    await cluster.sql(`
      insert into orders (seller, product, total) values ('ada', '${product}', 3.20);
      update orders set seller = 'grace' where product = 'Tea'`);
    await shows(ada, ['Coffee', '1', '12.00', product, '1', '3.20']);
    await shows(grace, ['Tea', '2', '13.50']);

    for (const query of ['', '?key=ada', '?seller=ada'])
      expect((await fetch(new URL(`/sales${query}`, links[0]))).status).toBe(403);
    server.kill('SIGTERM');
    expect(await once(server, 'exit')).toEqual([0, null]);
  });
});
