// Serves examples/shop.iql with the built command, traces a figure, and saves the page as docs/images/explorer.png.
import { spawn } from 'node:child_process';
import path from 'node:path';
import { createInterface } from 'node:readline';
import { chromium } from 'playwright-core';
import { root } from './bundle.mjs';

const server = spawn(process.execPath, ['dist/iql.cjs', 'serve', 'examples/shop.iql'], {
  cwd: root,
  stdio: ['ignore', 'pipe', 'inherit'],
});
let browser;
try {
  browser = await chromium.launch({ executablePath: process.argv[2] ?? '/usr/bin/chromium' });
  const page = await browser.newPage({ viewport: { width: 1280, height: 640 } });
  for await (const line of createInterface(server.stdout)) {
    if (!line.startsWith('http:')) continue;
    await page.goto(line);
    break;
  }
  await page.locator('#rows tbody tr').first().locator('td').last().click();
  await page.getByRole('tree').waitFor();
  await page.mouse.move(0, 0);
  await page.screenshot({ path: path.join(root, 'docs/images/explorer.png'), animations: 'disabled' });
} finally {
  server.kill();
  await browser?.close();
}
