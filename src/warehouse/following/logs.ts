import { isLive, type Source, type TableSchema } from '../../core/typed/schema.ts';
import type { Declarations } from '../../core/typed/statement.ts';
import { showLocation } from '../../io/location.ts';
import { logKey } from '../sources/connections.ts';
import type { SourceStatuses } from '../sources/status.ts';
import type { Warehouse } from '../warehouse.ts';
import type { FollowHost } from './host.ts';
import { Backoff } from './problems.ts';
import { Slices } from './slices.ts';

/** A source without a log is read again after this long, or `SNAPSHOT_REST` times the last reading's time. */
const SNAPSHOT_MILLISECONDS = 1000;
const SNAPSHOT_REST = 10;

interface Followed {
  tables: (TableSchema & { readonly source: Source })[];
  /** By `Date.now()`. Infinite while the log is being waited for. */
  dueAt: number;
  waiting: AbortController | null;
  backoff: Backoff | null;
  readonly slices: Slices;
}

/** Polls each live source when it has something new, in a run of its own, so that none depends on another. */
export class FollowedLogs {
  private followed = new Map<string, Followed>();
  private declarations: Declarations | null = null;

  constructor(
    private readonly host: FollowHost,
    private readonly statuses: SourceStatuses,
    private readonly options: { readonly stop: AbortSignal; readonly isAlone?: boolean },
    /** Called when a source has become due before its time. */
    private readonly wake: () => void,
    private readonly mended: () => void,
  ) {}

  get dueAt(): number {
    return Math.min(...Array.from(this.followed.values(), ({ dueAt }) => dueAt));
  }

  /** Follows the logs of the declared tables. Those that are `due` are polled even if their log has nothing new. */
  look(declarations: Declarations, due: readonly TableSchema[]): void {
    if (declarations !== this.declarations) this.follow(declarations);
    for (const table of due) {
      const followed = isLive(table) && this.followed.get(logKey(table.source));
      if (followed && !followed.backoff) followed.dueAt = 0;
    }
  }

  async pollDue(): Promise<void> {
    for (const followed of this.followed.values()) {
      if (followed.dueAt > Date.now() || this.options.stop.aborted) continue;
      await this.poll(followed);
      await this.host.afterCommits();
    }
  }

  /** A run is about to use the log, and may replace the stream that is being waited for. So it is polled once more. */
  yieldLog(key: string): void {
    const followed = this.followed.get(key);
    if (!followed?.waiting || followed.waiting.signal.aborted) return;
    followed.waiting.abort();
    followed.dueAt = 0;
    this.wake();
  }

  /** Each log is then polled once more. */
  stopWaiting(): void {
    for (const followed of this.followed.values()) {
      followed.waiting?.abort();
      followed.dueAt = 0;
    }
  }

  private follow(declarations: Declarations): void {
    this.stopWaiting();
    const former = this.followed;
    this.followed = new Map();
    this.declarations = declarations;
    for (const table of declarations.tables.values()) {
      if (!isLive(table)) continue;
      const key = logKey(table.source);
      const { backoff = null, slices = new Slices(this.options.isAlone) } = former.get(key) ?? {};
      const followed = this.followed.get(key) ?? { tables: [], dueAt: 0, waiting: null, backoff, slices };
      followed.tables.push(table);
      this.followed.set(key, followed);
    }
  }

  private async poll(followed: Followed): Promise<void> {
    const { host } = this;
    followed.waiting?.abort();
    try {
      await host.write((warehouse) => this.pollInTurn(followed, warehouse));
    } catch (error) {
      if (this.options.stop.aborted) return;
      followed.backoff ??= new Backoff();
      if (followed.backoff.failed(error)) host.complain(error);
      this.statuses.failed(followed.tables, error);
      followed.dueAt = followed.backoff.retryAt;
    }
  }

  /** The waiting starts within the turn, so that the next run to use the log finds it and ends it. */
  private async pollInTurn(followed: Followed, warehouse: Warehouse): Promise<void> {
    const { host } = this;
    const { tables, slices } = followed;
    const [{ source }] = tables;
    if (this.options.stop.aborted) return;
    // A run that had its turn first may have dropped or replaced the tables.
    const { declarations } = warehouse.catalog;
    if (declarations !== this.declarations) this.follow(declarations);
    if (this.followed.get(logKey(source)) !== followed) return;
    const started = Date.now();
    const log = await warehouse.database.sources.connections.logOf(source);
    const isBehind = await slices.take((limit) => warehouse.poll(tables, { limit, report: host.report }));
    if (followed.backoff) {
      host.report(`Following ${showLocation(source)} again.`);
      this.mended();
    }
    followed.backoff = null;
    if (isBehind) followed.dueAt = 0;
    else if (log.hasChanges) this.await(followed, (signal) => log.waitForChanges(signal));
    else followed.dueAt = Date.now() + Math.max(SNAPSHOT_MILLISECONDS, SNAPSHOT_REST * (Date.now() - started));
  }

  /** Makes the source due when its log has changes, or when waiting fails, since the poll will then say why. */
  private await(followed: Followed, changes: (signal: AbortSignal) => Promise<void>): void {
    followed.waiting = new AbortController();
    followed.dueAt = Infinity;
    const { signal } = followed.waiting;
    const ended = () => {
      if (signal.aborted) return;
      followed.dueAt = 0;
      this.wake();
    };
    changes(signal).then(ended, ended);
  }
}
