import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { basename, dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { escapeControls } from '../diagnostics/display.ts';
import { Explorer } from '../explorer/explorer.ts';
import { MAX_SECONDS } from '../explorer/limits.ts';
import { LiveWarehouse } from '../explorer/live-warehouse.ts';
import { ExplorerServer } from '../explorer/server.ts';
import { openWarehouse } from '../warehouse/open.ts';
import { readScript } from '../warehouse/script-files.ts';
import { printer } from './printer.ts';
import { reportError, tell } from './report.ts';
import { StandardOutput } from './standard-output.ts';
import { SUCCESS } from './status.ts';
import { appearanceOf } from './terminal.ts';

/** From `dist/command/`, where this file is built to. */
const PAGE = '../page/index.html';
const POLL_MILLISECONDS = 100;

export async function serve(path: string | undefined, { db, port = 0 }: { db?: string; port?: number }) {
  const script = path === undefined ? null : readScript(path);
  const files = pageFiles();
  const stdout = new StandardOutput();
  const live = new LiveWarehouse(await openWarehouse(db), MAX_SECONDS);
  const server = new ExplorerServer(new Explorer(live, basename(db ?? path ?? '')), files);
  try {
    // The port comes first, so that a command which fails for it has committed nothing.
    const address = await server.listen(port);
    if (script) {
      const piecesOf = printer('table', appearanceOf(stdout.terminal));
      await live.write((warehouse) =>
        warehouse.run([script], {
          report: (line) => tell(escapeControls(line)),
          print: (output) => stdout.write(piecesOf(output)),
        }),
      );
    }
    if (db !== undefined && !existsSync(db)) tell(`There is no warehouse ${escapeControls(db)} yet.`);
    const stop = new AbortController();
    for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => stop.abort());
    await stdout.write([`${address}\n`]);
    await followCommits(live, stop.signal);
  } finally {
    server.close();
    await live.close();
  }
  return SUCCESS;
}

function pageFiles(): Map<string, Buffer> {
  const folder = dirname(createRequire(import.meta.url).resolve(PAGE));
  return new Map(readdirSync(folder).map((name) => [name, readFileSync(join(folder, name))]));
}

/** Every reading takes in what other processes have committed. A lasting problem is reported once. */
async function followCommits(live: LiveWarehouse, stop: AbortSignal): Promise<void> {
  let problem: string | null = null;
  while (!stop.aborted) {
    try {
      await live.read(() => {});
      problem = null;
    } catch (error) {
      if (String(error) !== problem) reportError(error);
      problem = String(error);
    }
    await sleep(POLL_MILLISECONDS);
  }
}
