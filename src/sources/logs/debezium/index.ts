import type { Source, TableSchema } from '../../../core/schema.ts';
import { failureAt } from '../../messages.ts';
import type { Change, ChangeLog, Extent, Position, Request, Snapshot } from '../log.ts';
import { checkPromises } from '../promises.ts';
import { needsWholeRows, showTable } from './changes.ts';
import { type Bookmark, LogFile, START } from './file.ts';
import { Fold } from './fold.ts';
import { History, NO_PROGRESS } from './replays.ts';
import { type Stop, walk } from './walk.ts';
import { fileChanges } from './watch.ts';

type FilePosition = Position & Bookmark & Stop;

/** A file of Debezium's events, one to a line. */
export function debeziumLog(source: Source): ChangeLog {
  return new DebeziumLog(source);
}

class DebeziumLog implements ChangeLog {
  readonly hasChanges = true;
  /** The file as it was at the last reading that counts. */
  private seen: LogFile | null = null;
  private isBehind = false;
  /** Kept while the log is in a replay, which may span many polls. */
  private history = new History();

  constructor(private readonly source: Source) {}

  async review(): Promise<readonly TableSchema[]> {
    return [];
  }

  async snapshot(tables: readonly TableSchema[], former: Position | null, continues: boolean): Promise<Snapshot> {
    const file = await LogFile.open(this.source);
    try {
      const from = continues ? (former as FilePosition | null) : null;
      if (from) checkUnchanged(file, from, tables);
      else this.history = new History();
      const position = await survey(file, from, tables);
      [this.seen, this.isBehind] = [file, false];
      return { position, read: (requests) => readRows(file, position, requests), close: async () => file.close() };
    } catch (error) {
      file.close();
      throw error;
    }
  }

  async read(
    tables: readonly TableSchema[],
    position: Position,
    { until, limit }: Extent,
    take: (transaction: Change[]) => void,
  ) {
    const file = await LogFile.open(this.source);
    try {
      const former = position as FilePosition;
      const end = until as FilePosition | undefined;
      checkUnchanged(file, former, tables);
      if (end) checkUnchanged(file, end, tables);
      const from = lacksProgress(former, tables) ? await survey(file, null, tables, former.offset) : former;
      const { history } = this;
      const { stop, isBehind } = await walk({
        file,
        history,
        tables,
        from,
        until: end?.offset,
        limit: end ? undefined : limit,
        take,
      });
      if (!stop.progress?.wentBack) this.history = new History();
      if (!end) [this.seen, this.isBehind] = [file, isBehind];
      return { position: end ?? positionAt(file, stop, former), isBehind };
    } finally {
      file.close();
    }
  }

  async beforeCommit(): Promise<void> {}

  async afterCommit(): Promise<void> {}

  async afterRollBack(): Promise<void> {
    [this.seen, this.isBehind, this.history] = [null, false, new History()];
  }

  async waitForChanges(signal: AbortSignal): Promise<void> {
    if (!this.isBehind) await fileChanges(this.seen, signal);
  }

  async close(): Promise<void> {}
}

function checkUnchanged(file: LogFile, position: FilePosition, [table]: readonly TableSchema[]): void {
  const damage = file.damage(position);
  if (!damage) return;
  const hint = `\`reload ${table ? showTable(table) : 't'};\` reads it from the start`;
  throw failureAt(
    file.name,
    position.line,
    'rewritten-log',
    `the file was ${damage} after it had been read to this line`,
    hint,
  );
}

function lacksProgress({ progress }: Stop, tables: readonly TableSchema[]): boolean {
  return !progress && tables.some(needsWholeRows);
}

function startFor(tables: readonly TableSchema[]): Stop {
  return { ...START, progress: tables.some(needsWholeRows) ? NO_PROGRESS : null };
}

function positionAt(file: LogFile, stop: Stop, former: Bookmark | null): FilePosition {
  return { ...file.bookmark(stop, former), progress: stop.progress };
}

/** The position after the last whole transaction, found without decoding a row. */
async function survey(
  file: LogFile,
  former: FilePosition | null,
  tables: readonly TableSchema[],
  until?: number,
): Promise<FilePosition> {
  const from = former && !lacksProgress(former, tables) ? former : startFor(tables);
  const { stop } = await walk({ file, history: new History(), tables: [], from, until, take() {} });
  return positionAt(file, stop, former);
}

async function readRows(file: LogFile, position: FilePosition, requests: readonly Request[]): Promise<void> {
  if (requests.length === 0) return;
  const tables = [...new Set(requests.map(({ table }) => table))];
  const promising = new Set(
    requests.flatMap(({ table, isFirst }) => (isFirst && table.source?.options.only ? [table] : [])),
  );
  const folds = requests.map((request) => new Fold(request));
  const take = (transaction: Change[]) => {
    if (promising.size > 0) checkPromises(transaction.filter(({ table }) => promising.has(table)));
    for (const change of transaction) {
      for (const fold of folds) if (fold.request.table === change.table) fold.apply(change);
    }
  };
  await walk({
    file,
    history: new History(),
    tables,
    from: startFor(tables),
    until: position.offset,
    splitsSnapshots: true,
    take,
  });
  checkUnchanged(file, position, tables);
  for (const fold of folds) fold.finish();
}
