// The one way of keeping a warehouse up to date: for `iql watch`, `iql serve` and the library's `follow`.
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { TableSchema } from '../../core/typed/schema.ts';
import type { Binding } from '../../language/checker/script.ts';
import type { Database } from '../database/database.ts';
import type { SourceStatuses } from '../sources/status.ts';
import { FollowedFiles } from './files.ts';
import type { FollowHost } from './host.ts';
import { FollowedLogs } from './logs.ts';
import { Backoff, hasCode } from './problems.ts';
import { FollowedScript } from './script.ts';

/** Files are looked at again after this long, or after `LOOK_REST` times the last look's time if that is longer. */
const LOOK_MILLISECONDS = 100;
const LOOK_REST = 10;

/** The error for a warehouse whose file was removed or replaced. Nothing can mend that, so it ends the following. */
const GONE = ['warehouse-gone'];

export interface FollowOptions {
  /** The path of the script. */
  readonly script?: string;
  readonly bindings?: readonly Binding[];
  readonly stop: AbortSignal;
  /** Nothing else needs the event loop, so a poll may hold it for long. */
  readonly isAlone?: boolean;
  /** Awaited once the script has first run. */
  started(): Promise<void>;
}

/**
 * Runs the script, then keeps the warehouse in step with it and with the sources. Only the first run's errors end it,
 * and the loss of the warehouse's file.
 */
export async function follow(given: FollowHost, options: FollowOptions): Promise<void> {
  const { stop } = options;
  // The next look meets a lost file again, and ends the following with that error.
  const complain = (error: unknown) => void (stop.aborted || hasCode(error, GONE) || given.complain(error));
  const host = { ...given, complain };
  const { connections, statuses, tables } = await host.write(async ({ database }) => database.sources);
  await host.write(async ({ publisher }) => publisher.activate());
  const following = new Following(host, statuses, options);
  connections.follower = (key) => following.logs.yieldLog(key);
  statuses.isFollowed = true;
  try {
    await following.run();
  } catch (error) {
    if (stop.aborted) return;
    statuses.failed([...tables.committed.tables.values()], error);
    throw error;
  } finally {
    following.logs.stopWaiting();
    await host.write(() => {
      [connections.follower, statuses.isFollowed] = [null, false];
      return connections.close();
    });
  }
}

class Following {
  readonly logs: FollowedLogs;
  private readonly files: FollowedFiles;
  private readonly script: FollowedScript | null;
  private lookAt = 0;
  private backoff: Backoff | null = null;
  private wake = () => {};

  constructor(
    private readonly host: FollowHost,
    statuses: SourceStatuses,
    private readonly options: FollowOptions,
  ) {
    const { script, bindings, stop } = options;
    const mended = () => this.script?.sourceMended();
    this.logs = new FollowedLogs(host, statuses, options, () => this.wake(), mended);
    this.files = new FollowedFiles(host, statuses, mended);
    const write: FollowHost['write'] = (work) => this.files.forScript(stop, () => host.write(work));
    this.script =
      script === undefined
        ? null
        : new FollowedScript(script, bindings, { ...host, write }, () => this.files.watcher());
    stop.addEventListener('abort', () => this.wake());
  }

  async run(): Promise<void> {
    const { stop, started } = this.options;
    await this.script?.start();
    await this.host.afterCommits();
    await started();
    while (!stop.aborted) {
      if (Date.now() >= this.lookAt) await this.look();
      if (!stop.aborted) await this.logs.pollDue();
      await this.rest();
    }
  }

  /** Takes in other processes' commits, then an edit or the files that have changed. */
  private async look(): Promise<void> {
    const { host, logs } = this;
    const state = await host
      .read(({ catalog, database }) => ({ catalog, due: overdue(database) }))
      .catch((error) => {
        if (hasCode(error, GONE)) throw error;
        this.backoff ??= new Backoff();
        if (this.backoff.failed(error)) host.complain(error);
        this.lookAt = this.backoff.retryAt;
      });
    if (!state) return;
    this.backoff = null;
    const { catalog, due } = state;
    const began = Date.now();
    logs.look(catalog.declarations, due);
    const edit = await this.script?.look(catalog);
    const work = edit ?? (await this.files.look(catalog.declarations, due));
    const rest = Math.max(LOOK_MILLISECONDS, LOOK_REST * (Date.now() - began));
    if (edit) logs.stopWaiting();
    await work?.();
    await host.afterCommits();
    this.lookAt = Date.now() + rest;
    // The logs must not be polled for tables that the edit has replaced.
    if (edit) await this.look();
  }

  /** Sleeps until something is due. It always yields once, so that signals and requests get their turn. */
  private async rest(): Promise<void> {
    const milliseconds = Math.min(this.lookAt, this.logs.dueAt) - Date.now();
    if (milliseconds <= 0 || this.options.stop.aborted) return nextTurn();
    let timer: NodeJS.Timeout | undefined;
    await new Promise<void>((wake) => {
      this.wake = wake;
      timer = setTimeout(wake, milliseconds);
    });
    clearTimeout(timer);
  }
}

/** The tables whose queues may have waited for as long as their policies allow. */
function overdue(database: Database): TableSchema[] {
  const { tables, policies } = database.declarations;
  const timed = [...tables.values()].filter(({ name }) => policies?.get(name)?.everyMilliseconds);
  return timed.length > 0 && (database.sources.queue.nextDue() ?? Infinity) <= Date.now() ? timed : [];
}
