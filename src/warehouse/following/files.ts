// Files are checked by their sizes and times ten times a second, or less often if there are very many. A reading is
// thrown away if its file changed meanwhile, other than by growing. A file that ends within a row is read with that row
// once it has rested, and nobody has it open for writing. Until then it is read without it or, if it was written anew,
// not at all, and a run of the script waits for the rest.

import { resolve } from 'node:path';
import { isLive, type Source, type TableSchema } from '../../core/typed/schema.ts';
import type { Declarations } from '../../core/typed/statement.ts';
import { showName } from '../../core/typed/type.ts';
import { changedWhileRead, type DataFile, findFiles } from '../../io/files.ts';
import { Trust } from '../../io/trust.ts';
import { IDLE } from '../runs/observers.ts';
import type { SourceStatuses } from '../sources/status.ts';
import type { Watcher } from '../warehouse.ts';
import { Extents } from './extents.ts';
import { FileHistory, LONG_MILLISECONDS } from './history.ts';
import type { FollowHost } from './host.ts';
import { Backoff, hasCode } from './problems.ts';
import { Debounce, stampOf, stampOfLog } from './stamps.ts';

/** Growing files are read again after this long, or after `GROWING_REST` times the last reading's time if longer. */
const GROWING_MILLISECONDS = 300;
const GROWING_REST = 2;
/** Likewise for files that a process has mapped. */
const MAPPED_MILLISECONDS = 1000;
const MAPPED_REST = 10;
/** A script whose files were written anew while it read them is run again, for at most this long. */
const SCRIPT_MILLISECONDS = 10_000;
/** A file that was gone for less than this, as while an editor saves it, is still the same file. */
const MEMORY_MILLISECONDS = 60_000;

interface Followed {
  readonly debounce: Debounce;
  /** When its files are read even if they have not come to rest. Null while it is up to date. */
  dueAt: number | null;
  /** When its files are compared although their stamps are the same, by `Date.now`. Null until it is known. */
  recheckAt: number | null;
  /** How long its last reading took. */
  milliseconds: number;
  /** Since when its readings have failed while a writer was at work. */
  doubtedSince: number | null;
  /** Set if its last reading failed. `rewrites` is the count that its files had then. */
  failure: { readonly error: unknown; readonly backoff: Backoff; readonly rewrites: number } | null;
}

/** A table's files, as they were found. */
interface TableFiles {
  readonly table: TableSchema;
  readonly followed: Followed;
  readonly files: readonly DataFile[];
  readonly histories: readonly FileHistory[];
  readonly stamp: string;
  /** How often the files have changed other than by growing. */
  readonly rewrites: number;
  /** The files are SQLite databases, which are consistent at every moment and may never come to rest. */
  readonly isTransactional: boolean;
  readonly isQuiet: boolean;
}

interface FailedPoll {
  readonly error: unknown;
  readonly leftRowOut: boolean;
}

/** Reads the files of tables again once they have changed and come to rest, and meanwhile as they grow. */
export class FollowedFiles {
  private followed = new Map<string, Followed>();
  private readonly histories = new Map<string, FileHistory>();
  /** How far the script's latest run has read each file. */
  private scriptExtents: Extents | null = null;

  constructor(
    private readonly host: FollowHost,
    private readonly statuses: SourceStatuses,
    private readonly mended: () => void,
  ) {}

  /** Carries out a run of the script so that it takes in no half-written row either. */
  async forScript<T>(stop: AbortSignal, run: () => Promise<T>): Promise<T> {
    for (const deadline = performance.now() + SCRIPT_MILLISECONDS; ; ) {
      this.scriptExtents = new Extents((file) => this.historyOf(file), stop);
      try {
        return await this.scriptExtents.during(run);
      } catch (error) {
        if (!hasCode(error, ['changed-file']) || performance.now() > deadline) throw error;
      }
    }
  }

  /** Notes the files that a run of the script reads, so that they are not read again until they change. */
  watcher(): Watcher {
    const stamps = new Map<string, string>();
    return {
      ...IDLE,
      beforeStatement: (statement) => {
        const table = statement.kind === 'declare' ? statement.table : null;
        if (!table?.source) return;
        const path = resolve(table.source.folder, table.source.path);
        stamps.set(keyOf(table), this.scriptExtents?.stampOf(path) ?? stampOf([path]));
      },
      afterStatements: () => {
        for (const [key, stamp] of stamps) if (!this.followed.has(key)) this.followed.set(key, unread(stamp));
      },
    };
  }

  /** Gives a function that reads the changed tables, or null. Those that are `due` are read even if unchanged. */
  async look({ tables }: Declarations, due: readonly TableSchema[]): Promise<(() => Promise<void>) | null> {
    const own = [...tables.values()].filter((table) => table.source && !isLive(table));
    this.followed = new Map(own.map(keyOf).map((key) => [key, this.followed.get(key) ?? unread(null)]));
    const seen = await Promise.all(own.map((table) => this.filesOf(table)));
    for (const [key, { observedAt }] of this.histories)
      if (performance.now() - observedAt > MEMORY_MILLISECONDS) this.histories.delete(key);
    const trust = new Trust();
    const ready = seen.filter((files) => isReady(files, due) || isDoubted(files, trust));
    if (ready.length === 0) return null;
    // A change to one table may mend the reference that another has broken.
    const refused = seen.filter(
      ({ followed: { debounce, failure }, stamp }) =>
        stamp === debounce.taken && hasCode(failure?.error, ['broken-reference']),
    );
    return () => this.take([...new Set([...ready, ...refused])]);
  }

  /** Finds a table's files. An error is ignored here, since the poll will meet it again and report it. */
  private async filesOf(table: TableSchema): Promise<TableFiles> {
    const files = await findFiles(table.source as Source).catch(() => []);
    const histories = files.map((file) => this.historyOf(file).observe());
    const logs = files.map(({ path, format }) => (format === 'sqlite' ? stampOfLog(path) : ''));
    const isTransactional = files.length > 0 && files.every(({ format }) => format === 'sqlite');
    return {
      table,
      followed: this.followed.get(keyOf(table)) as Followed,
      files,
      histories,
      stamp: histories.map(({ state }) => state).join('\0') + logs.join(''),
      rewrites: rewritesOf(histories),
      isTransactional,
      isQuiet: isTransactional || histories.every(({ isQuiet }) => isQuiet),
    };
  }

  private historyOf(file: DataFile): FileHistory {
    const key = `${file.format} ${file.path}`;
    const history = this.histories.get(key) ?? new FileHistory(file, this.host.report);
    this.histories.set(key, history);
    return history;
  }

  /** Reads the tables in one run, since they may refer to each other. If that fails, each is read by itself. */
  private async take(seen: readonly TableFiles[]): Promise<void> {
    if (seen.length > 1 && (await this.poll(seen)) === null) return;
    const failures = new Map<TableFiles, FailedPoll | null>();
    for (const files of seen) failures.set(files, await this.poll([files]));
    const refused = seen.filter((files) => hasCode(failures.get(files)?.error, ['broken-reference']));
    if (refused.length > 0 && refused.length < seen.length) {
      for (const files of refused) failures.delete(files);
      await this.take(refused);
    }
    for (const [files, failedPoll] of failures) if (failedPoll && hasOnlyGrown(files)) this.failed(files, failedPoll);
  }

  /** What was read from a file that has meanwhile changed, other than by growing, is not committed. */
  private async poll(seen: readonly TableFiles[]): Promise<FailedPoll | null> {
    const { host } = this;
    const extents = new Extents((file) => this.historyOf(file));
    const afterStatements = () => {
      if (!seen.every(hasOnlyGrown) || !extents.stillHold) throw changedWhileRead('a file');
    };
    const tables = seen.map(({ table }) => table);
    const options = { report: host.report, watcher: { ...IDLE, afterStatements } };
    const began = performance.now();
    try {
      await extents.during(() => host.write((warehouse) => warehouse.poll(tables, options)));
    } catch (error) {
      return { error, leftRowOut: extents.leftRowOut };
    } finally {
      for (const { followed } of seen) [followed.dueAt, followed.milliseconds] = [null, performance.now() - began];
    }
    extents.accept();
    for (const { table, followed, stamp } of seen) {
      if (followed.failure) {
        host.report(`The table ${showName(table.name)} is up to date again.`);
        this.mended();
      }
      followed.debounce.taken = stamp;
      followed.failure = null;
      followed.recheckAt = null;
      followed.doubtedSince = null;
    }
    return null;
  }

  /** What a writer has not finished may fail for just that reason, so such a failure is told only if it lasts. */
  private failed({ table, followed, stamp, rewrites, isQuiet }: TableFiles, { error, leftRowOut }: FailedPoll): void {
    // The stamp will change when the unfinished last row is completed, or has rested long enough to count.
    if (leftRowOut) followed.debounce.taken = stamp;
    if (hasCode(error, ['changed-file'])) return;
    if (leftRowOut || !isQuiet) {
      followed.doubtedSince ??= performance.now();
      if (performance.now() - followed.doubtedSince < LONG_MILLISECONDS) return;
    }
    const backoff = followed.failure?.rewrites === rewrites ? followed.failure.backoff : new Backoff();
    if (backoff.failed(error)) this.host.complain(error);
    this.statuses.failed([table], error);
    followed.debounce.taken = stamp;
    followed.failure = { error, backoff, rewrites };
  }
}

function unread(stamp: string | null): Followed {
  return {
    debounce: new Debounce(stamp),
    dueAt: null,
    recheckAt: null,
    milliseconds: 0,
    doubtedSince: null,
    failure: null,
  };
}

function keyOf({ id, source }: TableSchema): string {
  return JSON.stringify([id, source]);
}

function isReady(
  { table, followed, histories, stamp, isTransactional }: TableFiles,
  due: readonly TableSchema[],
): boolean {
  const { debounce, failure } = followed;
  const isAtRest = debounce.isReady(stamp);
  if (stamp === debounce.taken)
    return failure ? hasCode(failure.error, ['warehouse-busy']) : due.some(({ id }) => id === table.id);
  if (isTransactional) return true;
  const now = performance.now();
  followed.dueAt ??= now + Math.max(GROWING_MILLISECONDS, GROWING_REST * followed.milliseconds);
  return (isAtRest || (now >= followed.dueAt && histories.length > 0)) && histories.every((it) => it.isReadable);
}

/** Whether files that seem as they were read may have been written through a memory map. */
function isDoubted({ followed, files, stamp, isQuiet }: TableFiles, trust: Trust): boolean {
  if (stamp !== followed.debounce.taken || followed.failure || !isQuiet) return false;
  followed.recheckAt ??= Math.max(
    Date.now() + Math.max(MAPPED_MILLISECONDS, MAPPED_REST * followed.milliseconds),
    files.reduce((soonest, file) => Math.min(soonest, trust.until(file)), Infinity),
  );
  return Date.now() >= followed.recheckAt;
}

function rewritesOf(histories: readonly FileHistory[]): number {
  return histories.reduce((sum, { rewrites }) => sum + rewrites, 0);
}

function hasOnlyGrown({ histories, rewrites, isTransactional }: TableFiles): boolean {
  return isTransactional || rewritesOf(histories.map((history) => history.observe())) === rewrites;
}
