import { isLive, type Source, type TableSchema } from '../../core/typed/schema.ts';
import type { Declarations } from '../../core/typed/statement.ts';
import type { Network } from '../../engine/network.ts';
import type { Progress } from '../../io/readers/index.ts';
import type { Notices } from '../notices.ts';
import type { RemoteSource } from '../remote/fetcher.ts';
import type { StandIns } from '../remote/stand-ins.ts';
import type { Tables } from '../tables/store.ts';
import { Applier } from './apply.ts';
import { Misses } from './changes.ts';
import { Connections, logKey } from './connections.ts';
import { Files } from './files.ts';
import { LogReader, type ReadMode, showDifference } from './log-reader.ts';
import { LogRejects } from './log-rejects.ts';
import { Queue } from './queue/queue.ts';
import type { Pieces, Reading } from './readings.ts';
import { Rejects } from './rejects.ts';
import { SourceStatuses } from './status.ts';

/** What sources need of a stored warehouse. */
export interface SourceStorage {
  /** Names this warehouse at a source, in the same way each time. */
  readonly owner: string;
  /** What was last committed about the files of a table. */
  readingOf(table: number): Reading | undefined;
  piecesOf<Part extends keyof Pieces>(table: number, part: Part): Pieces[Part] | null;
}

export interface ReadOptions {
  readonly progress?: Progress;
  /** A log may stop at the end of the transaction that brings the changes read to this many. */
  readonly limit?: number;
  /** The table as it was before it has just been altered. The reading fills the columns that it lacked. */
  readonly former?: TableSchema;
  /** The columns that the files have, by their names there. The table's others are null. */
  readonly inFiles?: TableSchema;
  /** Takes a line on how many rows the reload of a file changed. */
  report?(line: string): void;
}

/** Keeps tables in line with their files and logs. Each of its parts owns its own share of the metadata. */
export class Sources {
  readonly connections: Connections;
  readonly misses: Misses;
  readonly applier: Applier;
  readonly queue: Queue;
  readonly rejects: Rejects;
  readonly logRejects: LogRejects;
  readonly files: Files;
  readonly statuses: SourceStatuses;

  constructor(
    readonly tables: Tables,
    readonly standIns: StandIns,
    network: Network,
    storage: SourceStorage | null,
    notices: Notices,
  ) {
    this.connections = new Connections(tables, { durable: storage !== null, owner: storage?.owner ?? '' });
    this.misses = new Misses(tables.metadata);
    this.applier = new Applier(tables, standIns, this.misses);
    this.queue = new Queue(tables, this.applier, this.misses, network);
    this.rejects = new Rejects(tables, this.misses);
    this.logRejects = new LogRejects(this.rejects, this.misses, this.queue);
    this.statuses = new SourceStatuses(tables, this.connections, notices);
    this.files = new Files(tables, this.rejects, this.statuses, storage);
  }

  /** Reads the sources of the tables. Says whether a log has more than the limit let it read. */
  async read(
    tables: readonly TableSchema[],
    mode: ReadMode,
    { progress, limit, former, inFiles, report }: ReadOptions,
  ): Promise<boolean> {
    const { queue, connections } = this;
    const files = tables.filter((table) => !isLive(table));
    queue.followTables();
    if (mode === 'reload') queue.discard(files);
    for (const table of files) {
      const waits = mode !== 'reload' && queue.delays(table);
      const delayed = waits ? () => queue.mergeInto(table) : undefined;
      const { rows } = this.tables.stored(table);
      const { writes } = rows;
      await this.statuses.noting(
        [table],
        this.files.read(table, mode, { progress, note: connections.report, former, inFiles }, delayed),
      );
      if (mode === 'reload') report?.(showDifference([table], rows.writes - writes));
    }
    if (mode === 'refresh') queue.flush(files);
    queue.applyDue(files);
    return this.readLogs(tables.filter(isLive), mode, limit);
  }

  /** While `work` runs, each source that it asks stays at one moment, to which its tables are first brought. */
  async fetching<T>(work: (source: RemoteSource) => Promise<T>): Promise<T> {
    const readers = new Map<string, LogReader>();
    const readerOf = async ({ source }: TableSchema): Promise<LogReader> => {
      let reader = readers.get(logKey(source as Source));
      if (!reader) {
        reader = await this.open(source as Source);
        readers.set(logKey(source as Source), reader);
        await reader.read('poll', [], true);
      }
      return reader;
    };
    try {
      return await work({
        catchUp: async (table) => void (await readerOf(table)),
        read: async (request) => (await readerOf(request.table)).fetch(request),
      });
    } finally {
      for (const reader of readers.values()) await reader.close();
    }
  }

  /** Follows a statement that has changed the tables. `copyOf` gives the table that it fills from a former one. */
  followDeclarations(
    before: Declarations,
    copies: readonly TableSchema[],
    copyOf: (former: TableSchema) => TableSchema | undefined,
  ): void {
    this.queue.forgetDropped();
    this.statuses.forgetDropped();
    this.connections.followDeclarations(before, copies);
    this.rejects.followDeclarations(before, copyOf);
  }

  private async readLogs(tables: readonly TableSchema[], mode: ReadMode, limit?: number): Promise<boolean> {
    let isBehind = false;
    for (const source of new Map(tables.map(({ source }) => [logKey(source as Source), source as Source])).values()) {
      const reader = await this.open(source);
      await this.statuses.noting(reader.tables, reader.read(mode, tables, false, limit)).finally(() => reader.close());
      const visit = { at: Date.now(), behindBytes: reader.behindBytes };
      for (const table of reader.tables) this.statuses.visited(table, visit);
      isBehind ||= reader.isBehind;
    }
    // Repairing a reference may have applied another source's waiting changes, and found that they do not fit.
    const missed = this.misses.among([...this.tables.declarations.tables.values()]).map(({ table }) => table);
    return (missed.length > 0 && (await this.readLogs(missed, 'poll', limit))) || isBehind;
  }

  private async open(source: Source): Promise<LogReader> {
    const log = await this.connections.logOf(source);
    this.queue.followTables();
    return new LogReader(this, logKey(source), log);
  }
}
