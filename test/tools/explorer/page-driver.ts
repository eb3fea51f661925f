import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { createInterface } from 'node:readline';
import { chromium } from 'playwright-core';
import { afterAll, beforeAll, beforeEach, expect, onTestFinished } from 'vitest';
import { builtCommand, execute } from '../../support/command.ts';
import { type Files, writeFiles } from '../../support/folder.ts';
import { chromiumPath as executablePath } from '../../support/programs.ts';

/** It leads to loopback, but the browser does not know that, and treats its pages as it does any over plain HTTP. */
export const OTHER_HOST = 'explorer.test';

/**
 * The first three cost a third of the time of opening a page. This list replaces Playwright's own, so the others repeat
 * those of its entries that would reach the network, or change how a page loads.
 */
const UNUSED_FEATURES = [
  'WebUIOmniboxPopup',
  'WebUIOmniboxAimPopup',
  'SpareRendererForSitePerProcess',
  'AimEnabled',
  'AvoidUnnecessaryBeforeUnloadCheckSync',
  'DestroyProfileOnBrowserClose',
  'HttpsFirstBalancedModeAutoEnable',
  'HttpsUpgrades',
  'LensOverlay',
  'MediaRouter',
  'NetworkTimeServiceQuerying',
  'OptimizationHints',
  'PaintHolding',
  'PreconnectToSearch',
  'AvoidCorsURLLoaderRestartOnRedirect',
  'ThirdPartyStoragePartitioning',
];

const BROWSER_REMARKS = /^Failed to load|^The Cross-Origin-Opener-Policy header has been ignored/;

/** Only a test that is about to fail waits this long, so it can suit the busiest machine. */
const PATIENCE = 60_000;

export const eventually = (read) => expect.poll(read, { interval: 50, timeout: PATIENCE });

export const cellsOf = (page, within = '#rows') =>
  page
    .locator(`${within} tbody tr`)
    .evaluateAll((rows) => rows.map((row) => [...row.querySelectorAll('td > span')].map((cell) => cell.textContent)));

/** The built command, serving `main.iql` on a stored warehouse for the tests of one group. */
export function explorerOn(files: Files) {
  const explorer = {};
  beforeAll(async () => {
    const folder = mkdtempSync(path.join(tmpdir(), 'iql-test-'));
    writeFiles(folder, files);
    const args = [builtCommand, 'serve', 'main.iql', '--db', 'main.iqldb', '--port', '0'];
    const server = spawn(process.execPath, args, { cwd: folder, stdio: ['ignore', 'pipe', 'inherit'] });
    const exit = once(server, 'exit');
    explorer.stop = () => {
      server.kill();
      return exit;
    };
    explorer.run = (text) => {
      const outcome = execute(folder, [process.execPath, builtCommand, 'run', '--db', 'main.iqldb', '-e', text]);
      expect(outcome).toMatchObject({ status: 0 });
    };
    for await (const line of createInterface(server.stdout)) {
      explorer.address = /http:\/\/\S+/.exec(line)?.[0];
      if (explorer.address) break;
    }
    expect(explorer.address, 'the address that iql serve prints').toBeDefined();
    return async () => {
      await explorer.stop();
      rmSync(folder, { recursive: true });
    };
  });
  return explorer;
}

/** One browser for a file's tests. A test fails if its page throws, breaks its policy or asks another origin for anything. */
export function useChromium() {
  let launch: ReturnType<typeof chromium.launch> | undefined;
  beforeEach(({ skip }) => {
    if (!executablePath && !process.env.CI) {
      console.warn('Skipping a test of the explorer: chromium is not on the PATH.');
      skip();
    }
    expect(executablePath, 'chromium is on the PATH').toBeDefined();
  });
  afterAll(async () => (await launch)?.close());

  return async ({ address }, name?: string) => {
    launch ??= chromium.launch({
      executablePath,
      args: [
        '--disable-gpu',
        '--disable-quic',
        `--disable-features=${UNUSED_FEATURES}`,
        `--host-resolver-rules=MAP ${OTHER_HOST} 127.0.0.1`,
      ],
    });
    const browser = await launch;
    const context = browser.contexts()[0] ?? (await browser.newContext());
    const page = await context.newPage();
    page.setDefaultTimeout(PATIENCE);
    const complaints = [];
    const origins = new Set();
    page.on('pageerror', (error) => complaints.push(error.message));
    page.on('dialog', (dialog) => complaints.push(dialog.message()));
    page.on('console', (message) => BROWSER_REMARKS.test(message.text()) || complaints.push(message.text()));
    page.on('request', (request) => origins.add(new URL(request.url()).origin));
    onTestFinished(async () => {
      await page.close();
      expect(complaints).toEqual([]);
      expect([...origins]).toEqual([new URL(address).origin]);
    });
    await page.goto(address);
    await eventually(() => page.textContent('#connection')).toBe('Live');
    if (name) {
      await page.locator('#names .name').getByText(name).first().click();
      await eventually(() => page.textContent('#title')).toContain(name);
    }
    await eventually(() => page.locator('.grid[aria-busy="false"]').count()).toBe(1);
    return page;
  };
}
