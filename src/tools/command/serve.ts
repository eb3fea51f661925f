import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { basename, dirname, join } from 'node:path';
import { escapeControls } from '../../core/diagnostics/display.ts';
import { openWarehouse } from '../../warehouse/open.ts';
import { warehouseOf } from '../../warehouse/script-folders.ts';
import type { TimeSource } from '../../warehouse/tables/clock.ts';
import { accessFor } from '../explorer/access.ts';
import { Explorer } from '../explorer/explorer.ts';
import { MAX_SECONDS } from '../explorer/limits.ts';
import { ExplorerServer } from '../explorer/server.ts';
import { WorkerPool } from '../explorer/workers/pool.ts';
import { SlowCalls } from '../explorer/workers/slow-calls.ts';
import { note, SUCCESS, tell } from '../output/report.ts';
import { StandardOutput } from '../output/standard-output.ts';
import { Service } from '../service/service.ts';
import { Health } from '../watch/health.ts';
import { watchHost } from '../watch/host.ts';
import { LiveWarehouse } from '../watch/live-warehouse.ts';
import { watch } from '../watch/watch.ts';

/** This path is relative to `dist/command/`, where the build puts this file. */
const PAGE = '../page/index.html';

interface ServeOptions {
  readonly db?: string;
  readonly now?: TimeSource;
  readonly port?: number;
  readonly host?: string;
  readonly allowHost?: string[];
}

export async function serve(
  script: string | undefined,
  { now, port = 0, host, allowHost, db = warehouseOf(script) }: ServeOptions,
  stop: AbortController,
) {
  const access = await accessFor({ host, allowHost, key: process.env.IQL_KEY });
  // A script could otherwise name the variable as a source, and an error would quote it.
  delete process.env.IQL_KEY;
  const files = pageFiles();
  const stdout = new StandardOutput(stop.signal);
  const warehouse = await openWarehouse(db, { now, notify: note });
  const live = new LiveWarehouse(warehouse, MAX_SECONDS);
  const health = new Health(warehouse);
  const { routes } = new Service(live, health, access);
  const workers = new WorkerPool([process.argv[1], 'worker']);
  const explorer = new Explorer(live, basename(db ?? script ?? ''), new SlowCalls(live, workers, db), health);
  const server = new ExplorerServer(explorer, files, access, routes);
  try {
    // The port comes first, so that a command which fails for it has committed nothing.
    const address = await server.listen(port);
    await watch(health.observing(watchHost(live, stdout, 'table')), {
      script,
      stop: stop.signal,
      started() {
        health.hasStarted = true;
        if (db !== undefined && !existsSync(db)) tell(`There is no warehouse ${escapeControls(db)} yet.`);
        return stdout.write([`${address}\n`]);
      },
    });
  } finally {
    server.close();
    workers.close();
    await live.close();
  }
  return SUCCESS;
}

function pageFiles(): Map<string, Buffer> {
  const folder = dirname(createRequire(import.meta.url).resolve(PAGE));
  return new Map(readdirSync(folder).map((name) => [name, readFileSync(join(folder, name))]));
}
