import { resolve } from 'node:path';
import { isLive, locationOf, type Source, type TableSchema } from '../../core/typed/schema.ts';
import type { Declarations } from '../../core/typed/statement.ts';
import type { ChangeLog, LogOptions, Position } from '../../io/logs/log.ts';
import { Slot } from '../tables/metadata.ts';
import type { Tables } from '../tables/store.ts';

/** How far one log has been read. All the tables that follow it stand at the same position. */
export interface Bookmark {
  /** The ids of those tables. */
  readonly tables: readonly number[];
  readonly position: Position;
  /** If the last transaction before the position was queued, the number of its first change. */
  readonly queued?: number;
  /** When it last moved, by `Date.now()`. Earlier versions did not store it. */
  readonly readAt?: number;
}

/** Tables whose sources have the same key share a log. */
export function logKey(source: Source): string {
  return locationOf(source, resolve);
}

/** Owns the open logs and their bookmarks. A log hears how each run that used it ended. */
export class Connections {
  /** Set by a caller that follows the logs between runs, and will `close` them. It hears of each log that a run uses. */
  follower: ((key: string) => void) | null = null;
  /** Takes the notes for the user of the current run. */
  report: (line: string) => void = () => {};
  /** Hears that reading the log with this key has come to a halt. */
  onStall: (key: string, cause: string) => void = () => {};
  private readonly bookmarks: Slot<readonly Bookmark[]>;
  private readonly logs = new Map<string, ChangeLog>();
  /** The logs that the current run has used, each with its bookmark at the last commit. */
  private readonly used = new Map<string, Bookmark | undefined>();

  constructor(
    private readonly tables: Tables,
    readonly options: Omit<LogOptions, 'report' | 'stalled'>,
  ) {
    this.bookmarks = new Slot(tables.metadata, 'sources', []);
  }

  /** Whether the run has anything to tell a log before it commits. */
  get areUsed(): boolean {
    return this.used.size > 0 || this.bookmarks.value !== this.bookmarks.committed;
  }

  bookmarkOf(
    key: string,
    among: Iterable<TableSchema> = this.tables.declarations.tables.values(),
  ): Bookmark | undefined {
    return find(key, among, this.bookmarks.value);
  }

  committedBookmarkOf(key: string): Bookmark | undefined {
    return find(key, this.tables.committed.tables.values(), this.bookmarks.committed);
  }

  moveBookmark(from: Bookmark | undefined, to: Bookmark): void {
    if (JSON.stringify(to) !== JSON.stringify({ ...from, readAt: undefined }))
      this.bookmarks.value = [...this.bookmarks.value.filter((it) => it !== from), { ...to, readAt: Date.now() }];
  }

  /**
   * A table that a statement has removed, or given another source, leaves its bookmark. `copies` are the tables that an
   * evolution has filled from such ones, and take their place.
   */
  followDeclarations(before: Declarations, copies: readonly TableSchema[]): void {
    const former = this.bookmarks.value;
    if (former.length === 0) return;
    const [was, is] = [before, this.tables.declarations].map(
      ({ tables }) => new Map([...tables.values()].filter(isLive).map(({ id, source }) => [id, logKey(source)])),
    );
    const bookmarks = former.map((bookmark) => {
      const staying = bookmark.tables.filter((id) => is.get(id) === was.get(id));
      const heirs = copies.filter(({ id }) => is.get(id) === was.get(bookmark.tables[0])).map(({ id }) => id);
      return staying.length === bookmark.tables.length ? bookmark : { ...bookmark, tables: [...staying, ...heirs] };
    });
    if (bookmarks.some((it, i) => it !== former[i]))
      this.bookmarks.value = bookmarks.filter((it) => it.tables.length > 0);
  }

  async logOf(source: Source): Promise<ChangeLog> {
    const key = logKey(source);
    this.follower?.(key);
    const { openLog } = await import('../../io/logs/index.ts');
    const report = (line: string) => this.report(line);
    const stalled = (line: string) => {
      report(line);
      this.onStall(key, line);
    };
    const log = this.logs.get(key) ?? (await openLog(source, { ...this.options, report, stalled }));
    this.logs.set(key, log);
    this.used.set(key, this.committedBookmarkOf(key));
    return log;
  }

  async beforeCommit(): Promise<void> {
    // A log that has lost a table is opened, so that it can remove what it made for that table at the source.
    const ids = new Set(this.bookmarks.value.flatMap(({ tables }) => tables));
    const left = this.bookmarks.committed.flatMap(({ tables }) => tables).filter((id) => !ids.has(id));
    for (const { id, source } of left.length > 0 ? this.tables.committed.tables.values() : [])
      if (left.includes(id)) await this.logOf(source as Source);
    for (const key of this.used.keys()) {
      const bookmark = this.bookmarkOf(key);
      if (bookmark) await this.logs.get(key)?.beforeCommit?.(bookmark.position);
    }
  }

  /** Tells each log how the run ended. A commit stands whatever happens here, so a failure is only reported. */
  async afterRun(hasCommitted: boolean): Promise<void> {
    const used = [...this.used];
    this.used.clear();
    for (const [key, former] of used) {
      const log = this.logs.get(key) as ChangeLog;
      const bookmark = this.bookmarkOf(key);
      if (!hasCommitted || !bookmark) await log.afterRollBack?.();
      const position = (bookmark ?? former)?.position;
      if (!hasCommitted || !position) continue;
      const tables = [...this.tables.declarations.tables.values()].filter(({ id }) => bookmark?.tables.includes(id));
      await log
        .afterCommit?.(tables, position)
        .catch(({ message, hint }) => this.report(hint ? `${message}; ${hint}` : message));
    }
    await this.close((key) => !this.follower || !this.bookmarkOf(key));
  }

  /** Hangs up on every source, so that a run which waits for a silent one fails. The logs are still to be closed. */
  async hangUp(): Promise<void> {
    await Promise.all(Array.from(this.logs.values(), (log) => log.close?.()));
  }

  async close(isDone = (_key: string) => true): Promise<void> {
    const done = [...this.logs].filter(([key]) => isDone(key));
    for (const [key] of done) this.logs.delete(key);
    for (const [, log] of done) await log.close?.();
  }
}

function find(key: string, tables: Iterable<TableSchema>, bookmarks: readonly Bookmark[]): Bookmark | undefined {
  const ids = [...tables].flatMap(({ id, source }) => (source && logKey(source) === key ? [id] : []));
  return bookmarks.find((bookmark) => bookmark.tables.some((id) => ids.includes(id)));
}
