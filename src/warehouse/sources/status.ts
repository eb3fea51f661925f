// How each source stands. Its position and last reading are stored, and the rest is what this process has seen.
import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { isLive, type Source, type TableSchema } from '../../core/typed/schema.ts';
import { sortBag } from '../../core/values/collections.ts';
import { Failure } from '../../core/values/failure.ts';
import type { Value } from '../../core/values/value.ts';
import { orNull } from '../../io/errors.ts';
import { locate, memberOf, showLocation } from '../../io/location.ts';
import { errorText, type Notices } from '../notices.ts';
import { Slot } from '../tables/metadata.ts';
import type { Tables } from '../tables/store.ts';
import { type Connections, logKey } from './connections.ts';

/** A row of `system.sources`. */
export interface SourceStatus {
  /** The name of the table or schema that was declared `from` it. */
  readonly name: string;
  /** It is `idle` if this process does not follow it, and knows of nothing unread. */
  readonly state: 'following' | 'idle' | 'behind' | 'failing';
  /** PostgreSQL's log position, or the number of bytes that were read from files. */
  readonly position: string | null;
  /** By `Date.now()`. */
  readonly lastRead: number | null;
  /** Null if only asking the source could tell. */
  readonly behindBytes: number | null;
  readonly error: string | null;
}

/** One reading of a table's source. Those of files are stored. */
export interface Visit {
  readonly at: number;
  /** The size of its files. */
  readonly bytes?: number;
  /** When the file was last modified, if the source is a single one. */
  readonly modified?: number;
  /** How much of a database's log was left unread. */
  readonly behindBytes?: number;
}

interface Standing {
  readonly position: string | number | null;
  readonly lastRead: number | null;
  readonly behindBytes: number | null;
  readonly error?: string;
}

export class SourceStatuses {
  /** Set by a follower. It knows which failures will pass at once, so it alone calls `failed` then. */
  isFollowed = false;
  /** By table id: the last reading of files that found something new. */
  private readonly stored: Slot<Readonly<Record<number, Visit>>>;
  private readonly visits = new Map<number, Visit>();
  /** The readings of the current run. */
  private readonly uncommitted = new Map<number, Visit>();
  /** By source, the cause for each of its failing tables, by their ids. */
  private readonly errors = new Map<string, Map<number, string>>();

  constructor(
    private readonly tables: Tables,
    private readonly connections: Connections,
    private readonly notices: Notices,
  ) {
    this.stored = new Slot(tables.metadata, 'visits', {});
    connections.onStall = (key, cause) => {
      const waiting = [...tables.committed.tables.values()].filter(({ source }) => source && logKey(source) === key);
      if (this.isFollowed) this.failed(waiting, new Failure('source-stalled', cause));
    };
  }

  /** It looks at the size of files, and asks no database. */
  all(): SourceStatus[] {
    const sources = new Map<string, TableSchema[]>();
    for (const table of this.tables.declarations.tables.values()) {
      if (!table.source) continue;
      const tables = sources.get(nameOf(table));
      if (!tables) sources.set(nameOf(table), [table]);
      else tables.push(table);
    }
    return Array.from(sources, ([name, tables]) => ({ name, ...this.standingOf(tables) }));
  }

  /** The rows of `system.sources`. */
  describe(): Value {
    return sortBag(
      this.all().map(({ name, state, position, lastRead, behindBytes, error }) => {
        return [name, state, position, lastRead && lastRead * 1000, behindBytes, error];
      }),
    );
  }

  /** The current run has read the table's source. With `isNews` it has something to commit, and the visit is stored too. */
  visited({ id }: TableSchema, visit: Visit, isNews = false): void {
    this.uncommitted.set(id, visit);
    if (isNews) this.stored.value = { ...this.stored.value, [id]: visit };
  }

  /** An evolution has made `table` from the rows of `former`. */
  carryOver(former: TableSchema, table: TableSchema): void {
    const visit = this.stored.value[former.id];
    if (visit) this.visited(table, visit, true);
  }

  /** To be called when a statement has changed the tables. `committed` ones may still be carried over. */
  forgetDropped(): void {
    const ids = Object.keys(this.stored.value);
    const { declarations, committed } = this.tables;
    if (ids.length <= declarations.tables.size + committed.tables.size) return;
    const kept = new Set([...declarations.tables.values(), ...committed.tables.values()].map(({ id }) => id));
    this.stored.value = Object.fromEntries(Object.entries(this.stored.value).filter(([id]) => kept.has(Number(id))));
  }

  /** Gives what `reading` gives. If that fails while nobody follows, the tables are failing. */
  async noting<T>(tables: readonly TableSchema[], reading: Promise<T>): Promise<T> {
    try {
      return await reading;
    } catch (error) {
      if (!this.isFollowed) this.failed(tables, error);
      throw error;
    }
  }

  /** A table that no commit has declared is no source yet. */
  failed(tables: readonly TableSchema[], error: unknown): void {
    const text = errorText(error);
    for (const table of tables) {
      if (!table.source || this.tables.committed.tables.get(table.name)?.id !== table.id) continue;
      const name = nameOf(table);
      const causes = this.errors.get(name) ?? new Map<number, string>();
      const isNew = ![...causes.values()].includes(text);
      this.errors.set(name, causes.set(table.id, text));
      if (isNew) this.notices.problem('source', name, text);
    }
  }

  /** A source has recovered once each of its failing tables has been read by a commit, or is gone. */
  afterRun(hasCommitted: boolean): void {
    const read = new Map(hasCommitted ? this.uncommitted : []);
    this.uncommitted.clear();
    for (const [id, visit] of read) this.visits.set(id, visit);
    if (this.errors.size === 0 || !hasCommitted) return;
    const declared = new Set(Array.from(this.tables.committed.tables.values(), ({ id, source }) => source && id));
    for (const [name, causes] of this.errors) {
      for (const id of causes.keys()) if (read.has(id) || !declared.has(id)) causes.delete(id);
      if (causes.size > 0) continue;
      this.errors.delete(name);
      this.notices.problem('source', name, null);
    }
  }

  /** How the sources of these tables stand, taken together. */
  standingOf(tables: readonly TableSchema[]): Omit<SourceStatus, 'name'> {
    // Tables that share a log or a file stand at one place in it.
    const distinct = new Map(tables.map((table) => [logKey(table.source as Source), table]));
    const parts = Array.from(distinct.values(), (it) => (isLive(it) ? this.ofLog(it) : this.ofFiles(it)));
    const total = (of: (part: Standing) => unknown) =>
      parts.every((part) => typeof of(part) === 'number') ? parts.reduce((sum, it) => sum + Number(of(it)), 0) : null;
    const causes = tables.map((it) =>
      this.uncommitted.has(it.id) ? undefined : this.errors.get(nameOf(it))?.get(it.id),
    );
    const error = causes.find(Boolean) ?? parts.find((part) => part.error)?.error ?? null;
    const behindBytes = error ? total((it) => it.behindBytes) || null : total((it) => it.behindBytes);
    return {
      state: error ? 'failing' : behindBytes ? 'behind' : this.isFollowed ? 'following' : 'idle',
      position: (parts.length === 1 ? parts[0].position : total((it) => it.position))?.toString() ?? null,
      lastRead: parts.reduce((latest, { lastRead }) => Math.max(latest, lastRead ?? 0), 0) || null,
      behindBytes,
      error,
    };
  }

  private visitOf({ id }: TableSchema): Visit | undefined {
    return this.uncommitted.get(id) ?? this.visits.get(id);
  }

  private ofLog(table: TableSchema & { readonly source: Source }): Standing {
    const { position, readAt = 0 } = this.connections.bookmarkOf(logKey(table.source), [table]) ?? {};
    const visit = this.visitOf(table);
    const lastRead = Math.max(readAt, visit?.at ?? 0) || null;
    if (table.source.options.format === 'postgres') {
      const isKnown = visit && (this.isFollowed || visit.at >= readAt);
      const lsn = (position?.lsn as string | undefined) ?? null;
      return { position: lsn, lastRead, behindBytes: isKnown ? (visit.behindBytes ?? 0) : null };
    }
    const offset = (position?.offset as number | undefined) ?? 0;
    const { bytes } = sizeOfFile(table.source);
    if (bytes === undefined) return { position: offset, lastRead, behindBytes: null, error: this.lack(table.source) };
    return { position: offset, lastRead, behindBytes: bytes >= offset ? bytes - offset : bytes };
  }

  private ofFiles(table: TableSchema): Standing {
    const source = table.source as Source;
    const [own, stored] = [this.visitOf(table), this.stored.value[table.id] as Visit | undefined];
    const visit = own && own.at >= (stored?.at ?? 0) ? own : stored;
    const read = { position: visit?.bytes ?? null, lastRead: visit?.at ?? null };
    if (visit?.bytes === undefined || visit.modified === undefined)
      return { ...read, behindBytes: this.isFollowed && own ? 0 : null };
    const { bytes, modified } = sizeOfFile(source);
    if (bytes === undefined) return { ...read, behindBytes: null, error: this.lack(source) };
    // A file that has changed otherwise than by growing is unread as a whole.
    const unread = bytes > visit.bytes ? bytes - visit.bytes : bytes;
    return { ...read, behindBytes: modified === visit.modified && bytes === visit.bytes ? 0 : unread };
  }

  /** A follower waits a moment before it calls a file missing, since an editor may be saving it. */
  private lack(source: Source): string | undefined {
    const path = pathOf(source);
    if (this.isFollowed || path === null || /[*?[{]/.test(path) || orNull(() => statSync(path))) return undefined;
    return `cannot find ${showLocation(source)}`;
  }
}

/** Empty unless the source is a single file that is there. A SQLite file is also modified by way of its write-ahead log. */
export function sizeOfFile(source: Source): Pick<Visit, 'bytes' | 'modified'> {
  const statOf = (path: string) => orNull(() => statSync(path, { throwIfNoEntry: false }));
  const path = pathOf(source);
  const stats = path === null ? null : statOf(path);
  if (!stats?.isFile()) return {};
  const log = statOf(`${path}-wal`);
  return { bytes: stats.size, modified: Math.max(stats.mtimeMs, log?.size ? log.mtimeMs : 0) };
}

function pathOf(source: Source): string | null {
  if (source.env && !process.env[source.path.split('/')[0]]) return null;
  return memberOf(source) === null ? resolve(source.folder, locate(source)) : null;
}

/** The table of a schema is stored under both names, with a dot between them. */
function nameOf({ name }: TableSchema): string {
  return name.split('.')[0] || name;
}
