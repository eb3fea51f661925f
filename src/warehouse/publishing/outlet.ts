// Keeps the published tables of one database up to date, in the background.

import type { Source } from '../../core/typed/schema.ts';
import { Failure } from '../../core/values/failure.ts';
import type { Destination, TableWrite } from '../../io/destinations/destination.ts';
import { isDatabase, showTarget } from '../../io/location.ts';
import { showText } from '../../io/messages.ts';
import { readersIn } from '../../language/checker/statements/options.ts';
import { errorText } from '../notices.ts';
import type { Host } from './host.ts';
import { rivalIn } from './marks.ts';
import type { PublishedView } from './published-view.ts';

export const PUBLISHING_LIMITS = {
  /** The wait after a failure doubles from the first to the longest. */
  firstRetryMs: 100,
  longestRetryMs: 5000,
  /** A quiet destination is asked this often whether somebody has changed it. */
  checkMs: 2000,
  /** After a write of nothing but a commit's id, a server is given no other such for this long, and then twice as long. */
  firstLullMs: 60_000,
  /** A write is made anew so many times while others get in between. */
  attempts: 8,
};

interface Planner {
  /** Whether the catalog has changed since `plan` was called. */
  readonly isOutdated: boolean;
  /** Gives each outlet its views. It comes inside a read of the warehouse. */
  plan(): void;
}

export class Outlet {
  views: readonly PublishedView[] = [];
  error: string | null = null;
  private destination: Destination | null = null;
  private working: Promise<void> | null = null;
  private isWanted = false;
  private timer: NodeJS.Timeout | undefined;
  private failures = 0;
  private isClosed = false;
  private lull = { milliseconds: 0, until: 0 };
  /** The cause that listeners were last told, by the name of the view. */
  private readonly told = new Map<string, string>();

  constructor(
    private readonly host: Host,
    private readonly planner: Planner,
    readonly target: Source,
    /** Otherwise it writes only when it is flushed. */
    private readonly isEager: boolean,
  ) {}

  /** Asks for a write soon. A commit may be under way, and a destination that has failed is left to its next retry. */
  readonly wake = (): void => {
    if (this.isWanted || !this.isEager || this.failures > 0) return;
    this.isWanted = true;
    if (!this.working) setImmediate(() => this.isWanted && this.start());
  };

  /** Ends the wait after a failure, since the cause may have been mended. */
  retry(): void {
    this.failures = 0;
    this.wake();
  }

  /** Makes one attempt that covers every commit so far. It never fails, but sets `error`. */
  async flush(): Promise<void> {
    await this.working;
    this.lull.until = 0;
    await this.start();
  }

  async close(): Promise<void> {
    this.isClosed = true;
    clearTimeout(this.timer);
    for (const view of this.views) view.close();
    await this.working;
    await this.destination?.close();
  }

  /** Tells listeners of each view whose standing has changed. One that is no longer published has ceased to fail. */
  report(): void {
    const { told, error } = this;
    const { notices } = this.host.database;
    const failing = new Set(error === null ? [] : this.views.map(({ name }) => name));
    for (const name of [...told.keys()])
      if (!failing.has(name) && told.delete(name)) notices.problem('publication', name, null);
    for (const name of failing) {
      if (told.get(name) === error) continue;
      told.set(name, error as string);
      notices.problem('publication', name, error);
    }
  }

  private start(): Promise<void> | void {
    if (this.isClosed) return;
    this.working ??= this.work().finally(() => {
      this.working = null;
      this.rest();
    });
    return this.working;
  }

  private async work(): Promise<void> {
    clearTimeout(this.timer);
    this.isWanted = false;
    const former = this.error;
    try {
      await this.bringUpToDate();
      [this.error, this.failures] = [null, 0];
    } catch (error) {
      this.error = errorText(error);
      this.failures++;
      for (const view of this.views) view.failed();
    }
    if (this.isClosed) return;
    const { notices } = this.host.database;
    // A program that listens to nothing must still learn that its tables are going stale.
    const warning = notices.hasListener('problem') ? undefined : 'failing-publication';
    if (this.error !== null && this.error !== former) notices.tell(`error: ${this.error}`, warning);
    if (this.error === null && former !== null) notices.tell(`${showTarget(this.target)} is up to date again`);
    this.report();
  }

  private rest(): void {
    if (this.isClosed || !this.isEager) return;
    const { firstRetryMs, longestRetryMs, checkMs } = PUBLISHING_LIMITS;
    const wait = this.failures > 0 ? Math.min(firstRetryMs * 2 ** (this.failures - 1), longestRetryMs) : checkMs;
    if (this.isWanted && this.failures === 0) setImmediate(() => this.isWanted && this.start());
    else [this.isWanted, this.timer] = [false, setTimeout(() => this.start(), wait).unref()];
  }

  private async bringUpToDate(): Promise<void> {
    const { host, planner } = this;
    this.destination ??= await (await import('../../io/destinations/index.ts')).openDestination(this.target, () =>
      readersIn(host.catalog()),
    );
    const note = (line: string) => host.database.notices.tell(`publishing to ${showTarget(this.target)}: ${line}`);
    const repaired = new Set<string>();
    for (let attempt = 0; attempt < PUBLISHING_LIMITS.attempts && !this.isClosed; attempt++) {
      const needsRead =
        planner.isOutdated || host.database.persistence?.isIntact === false || this.views.some((it) => it.needsRead);
      const {
        views,
        writes: wanted,
        commit,
      } = needsRead ? await host.read(() => this.readWrites()) : this.nextWrites();
      if (views.length === 0) return;
      const isLulled = wanted.every(isEmpty) && performance.now() < this.lull.until;
      const writes = isLulled ? wanted.map((it) => ({ ...it, to: it.from as string })) : wanted;
      const stale = await this.destination.write(writes, note);
      if (stale.length > 0) {
        const byName = new Map(stale.map((table) => [table.name, table]));
        for (const view of views) this.refuseRival(view, byName.get(view.tableName)?.mark ?? null);
        for (const [i, view] of views.entries()) view.refused(writes[i], byName.get(view.tableName));
        for (const { name, wasChanged } of stale) if (wasChanged) repaired.add(name);
        continue;
      }
      for (const [i, view] of views.entries()) view.written(writes[i], isLulled ? view.position : commit);
      this.pace(writes);
      for (const { table, from, to } of writes) {
        const rival = from !== to && rivalIn(host, from);
        if (rival) note(`took over the table ${showText(table.name)} from the warehouse at ${showText(rival)}`);
      }
      for (const name of repaired) note(`repaired the table ${showText(name)}, which somebody else had changed`);
      return;
    }
    const message = `cannot publish to ${showTarget(this.target)}: others keep writing the same tables`;
    throw new Failure('unpublishable', message, 'let only one warehouse publish to a table');
  }

  /** A copy for development, or a run in memory, must not replace the rows that the real warehouse has published. */
  private refuseRival({ overwrite, tableName }: PublishedView, mark: string | null): void {
    const rival = !overwrite && rivalIn(this.host, mark);
    if (!rival) return;
    throw new Failure(
      'unpublishable',
      `cannot publish to ${showTarget(this.target)}: the table ${showText(tableName)} is published by another warehouse, at ${showText(rival)}`,
      'publish elsewhere; or, if this warehouse replaces that one, add `overwrite: true` for one run',
    );
  }

  /**
   * The server may be a source too. Any write then moves its log, which the warehouse commits, whose id would be written
   * in turn. The lull lets the two come to rest.
   */
  private pace(writes: readonly TableWrite[]): void {
    if (!writes.every(isEmpty)) this.lull = { milliseconds: 0, until: 0 };
    else if (writes.some(({ from, to }) => from !== to) && isDatabase(this.target)) {
      const milliseconds = 2 * this.lull.milliseconds || PUBLISHING_LIMITS.firstLullMs;
      this.lull = { milliseconds, until: performance.now() + milliseconds };
    }
  }

  private readWrites() {
    this.planner.plan();
    if (this.isClosed) return { views: [], writes: [], commit: null };
    for (const view of this.views) view.follow();
    return this.nextWrites();
  }

  /** All the views are taken at one moment, and so at one commit. */
  private nextWrites(): { views: readonly PublishedView[]; writes: TableWrite[]; commit: number | null } {
    const { views } = this;
    return {
      views,
      writes: views.map((view) => view.next()),
      commit: this.host.database.persistence?.commitId ?? null,
    };
  }
}

function isEmpty({ isWhole, rows }: TableWrite): boolean {
  return !isWhole && rows.length === 0;
}
