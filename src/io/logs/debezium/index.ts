// A file of Debezium's change events as a `ChangeLog`. A poll walks the new lines, and a snapshot folds all of them.
//
// A poll reads the tables from the start if an event cannot be settled from the stored rows: at the end of a second
// snapshot (for a remote table, at any of its rows) or of one without the table, or where a change of key began in the
// last poll and leaves a value out.

import type { Source, TableSchema } from '../../../core/typed/schema.ts';
import { Failure } from '../../../core/values/failure.ts';
import type { ChangeLog, LogOptions, Position, Reached, ReadBounds, Request, Snapshot, Take } from '../log.ts';
import { restBeforeComparing } from './bookmark.ts';
import { namesOf, PartialOldRow, showTable } from './changes.ts';
import { changesOf, NeedsHistory } from './effects.ts';
import { fileChanges, LogFile } from './file.ts';
import { readRows } from './fold.ts';
import { TableNames } from './names.ts';
import { completePosition, endPosition, type FilePosition, positionAt, verified, withProgress } from './position.ts';
import { SentEvents } from './replays.ts';
import { walk } from './walk.ts';

/** A file of Debezium's events, one to a line. */
export class DebeziumLog implements ChangeLog {
  readonly hasChanges = true;
  /** The file as it was at the last reading that counts. */
  private seen: LogFile | null = null;
  private isBehind = false;
  /** Set if the last reading left bytes uncompared: how long the file must rest before a watch compares them. */
  private restMilliseconds: number | null = null;
  private hasRested = false;
  /** Kept while the log is in a replay, which may span many polls. */
  private sentEvents = new SentEvents();

  constructor(
    private readonly source: Source,
    private readonly report: LogOptions['report'],
  ) {}

  async snapshot(tables: readonly TableSchema[], former: Position | null, continues: boolean): Promise<Snapshot> {
    const file = await LogFile.open(this.source);
    try {
      const from = continues && former ? verified(file, former as FilePosition, tables, 'after a pause') : null;
      if (!from) this.sentEvents = new SentEvents();
      const position = await endPosition(file, from);
      [this.seen, this.isBehind, this.restMilliseconds] = [file, false, null];
      const read = (requests: readonly Request[]) =>
        readRows(file, position, requests, new TableNames(file, tables, this.report));
      return { position, read, close: async () => file.close() };
    } catch (error) {
      file.close();
      throw error;
    }
  }

  async read(tables: readonly TableSchema[], position: Position, bounds: ReadBounds, take: Take): Promise<Reached> {
    const file = await LogFile.open(this.source);
    try {
      // Only a watch keeps a log from one run to the next.
      const thoroughness = bounds.isThorough ? 'always' : this.seen && !this.hasRested ? 'cheap' : 'after a pause';
      const former = verified(file, position as FilePosition, tables, thoroughness);
      [this.restMilliseconds, this.hasRested] = [restBeforeComparing(former), false];
      return await this.follow(file, tables, former, bounds, take);
    } catch (error) {
      // A transaction may have been applied in part, so every table is read anew.
      const missed = tables.map((table) => ({ table, reason: null }));
      if (error instanceof NeedsHistory) return { position: bounds.until ?? position, isBehind: false, missed };
      throw withWayPast(error);
    } finally {
      file.close();
    }
  }

  async afterRollBack(): Promise<void> {
    [this.seen, this.isBehind, this.sentEvents] = [null, false, new SentEvents()];
  }

  async waitForChanges(signal: AbortSignal): Promise<void> {
    if (this.isBehind) return;
    if (this.restMilliseconds === null) return fileChanges(this.seen, signal);
    const rested = new AbortController();
    const timer = setTimeout(() => rested.abort(), this.restMilliseconds);
    await fileChanges(this.seen, AbortSignal.any([signal, rested.signal]));
    clearTimeout(timer);
    this.hasRested = rested.signal.aborted;
  }

  private async follow(
    file: LogFile,
    tables: readonly TableSchema[],
    former: FilePosition,
    { until, limit }: ReadBounds,
    take: Take,
  ): Promise<Reached> {
    const end = until as FilePosition | undefined;
    if (end) verified(file, end, tables);
    if (end && tables.length === 0) return { position: end, isBehind: false };
    const hasNews = (end?.offset ?? file.stamp.size) > former.offset;
    const names = new TableNames(file, tables, this.report);
    const { checkpoint, isBehind } = await walk({
      file,
      sentEvents: this.sentEvents,
      tables,
      from: hasNews ? await withProgress(file, former) : former,
      until: end?.offset,
      limit: end ? undefined : limit,
      names,
      take(effects, continues) {
        const changes = changesOf(effects);
        if (changes.length > 0) take(changes, continues);
      },
    });
    const { named = [] } = former;
    const cleared = tables.filter((table) => !named.includes(namesOf(table)[0]) && names.check(table));
    if (!checkpoint.sent?.replay) this.sentEvents = new SentEvents();
    if (end) {
      completePosition(end, checkpoint);
      return { position: end, isBehind };
    }
    [this.seen, this.isBehind] = [file, isBehind];
    const position = positionAt(file, checkpoint, {
      ...former,
      named: [...named, ...cleared.map((it) => namesOf(it)[0])],
    });
    return { position, isBehind };
  }
}

/** An event that lacks its old row stays in the file when the source has been mended. */
function withWayPast(error: unknown): unknown {
  if (!(error instanceof PartialOldRow && error.table.key.length > 0)) return error;
  return new Failure(
    error.code,
    error.message,
    `${error.hint}; \`reload ${showTable(error.table)};\` gets past this event`,
  );
}
