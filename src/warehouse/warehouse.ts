import { availableParallelism } from 'node:os';
import { inspect } from 'node:util';
import { Rejection } from '../core/diagnostics/diagnostic.ts';
import { isLive, type TableSchema } from '../core/typed/schema.ts';
import type { Statement } from '../core/typed/statement.ts';
import { Failure } from '../core/values/failure.ts';
import { isDatabase } from '../io/location.ts';
import type { Progress } from '../io/readers/index.ts';
import { whenFree } from '../io/waiting.ts';
import {
  type Binding,
  type Catalog,
  type CheckedRun,
  type CheckHost,
  checkRun,
  EMPTY_CATALOG,
  type OpenBlock,
  type ScriptFile,
} from '../language/checker/script.ts';
import { Database } from './database/database.ts';
import { NOT_ERASED, type Persistence } from './database/persistence.ts';
import { Subscriptions } from './database/subscriptions.ts';
import { fillOver } from './database/unfilled.ts';
import { placed } from './failures.ts';
import { BackgroundReads } from './publishing/background-reads.ts';
import { Publisher } from './publishing/publisher.ts';
import { refuseOntoSources } from './publishing/refusals.ts';
import { CatalogWatch, pollScript, withoutPlaceIn } from './runs/catalog-watch.ts';
import { describeAndRollBack, describeCatalog } from './runs/dry-run.ts';
import { Execution, undoPoint } from './runs/execution.ts';
import { Exports } from './runs/exports.ts';
import { addressSpace, guardMemory } from './runs/memory-guard.ts';
import { Mirror } from './runs/mirror.ts';
import type { Observers, Watcher } from './runs/observers.ts';
import { answer, isQuery, needsLock, WITHOUT_SOURCES } from './runs/queries.ts';
import { type TestResult, testResults } from './runs/test-results.ts';
import { includedScript } from './script-files.ts';
import { logKey } from './sources/connections.ts';
import { systemTime, type TimeSource } from './tables/clock.ts';
import { Transactions } from './transactions/transactions.ts';

export type { Output, Watcher } from './runs/observers.ts';

export interface RunOptions extends Observers {
  readonly bindings?: readonly Binding[];
  readonly dryRun?: boolean;
  /** Makes a dry run end by giving this every test, in place of describing its changes. No test refuses it, and it shows and exports nothing. */
  readonly takeTests?: (results: readonly TestResult[]) => void;
  /** For a caller that follows the script's files, and runs only what is new in them. */
  readonly scripts?: Pick<CheckHost, 'include' | 'select'>;
  /**
   * The files may end inside a block. They are then a part of a run that later calls continue: nothing is committed
   * until one ends outside a block, and a failure undoes only the part that failed.
   */
  readonly mayLeaveBlockOpen?: boolean;
  /** How long it waits for the write lock. */
  readonly lockSeconds?: number;
}

type PollOptions = Pick<Observers, 'report' | 'watcher'> & { readonly limit?: number };

export interface WarehouseOptions {
  readonly interpret?: boolean;
  readonly now?: TimeSource;
  /** It is closed after one run, so a stored warehouse has no use for a log. */
  readonly isForOneRun?: boolean;
  readonly persist?: (database: Database) => Persistence;
  /** Listens to the notices, such as of tests that have become worse. A run's own `report` takes its place. */
  readonly notify?: (line: string) => void;
}

/** These statements show nothing, so a run that has only had these can start again unnoticed. */
const SILENT: readonly Statement['kind'][] = ['declare', 'unchanged'];

const SHOWING: readonly Statement['kind'][] = ['print', 'explain', 'describe', 'export'];

const LOCK_SECONDS = 5;

/** Runs scripts and polls, each one all or nothing. One run must end before the next begins, but reading need not wait. */
export class Warehouse extends Transactions<Database> {
  declare subscriptions: Subscriptions;
  /** A run has begun to change things, and has not yet ended. */
  private executing = false;
  /**
   * What a run has of the warehouse. While it is `checking`, a reader may still take in the commits of other processes.
   * After that it has either the `lock`, or `one commit`, which may cease to be the last.
   */
  private hold: 'nothing' | 'checking' | 'lock' | 'one commit' = 'nothing';
  readonly notices = this.database.notices;
  private committedCatalog = EMPTY_CATALOG;
  /** The catalog that the next commit stores. */
  private committing = EMPTY_CATALOG;
  /** A run that has stopped inside a block. */
  private unfinished: { catalog: Catalog; block: OpenBlock; undoBlock: Execution['undoBlock'] } | null = null;
  private hasCommitted = false;
  private readonly mayGuess: boolean;
  private readonly mirror: Mirror<Warehouse> = new Mirror<Warehouse>(
    this,
    () => this.committedCatalog,
    // It keeps this warehouse's time, and leaves the notices to it.
    (persist) =>
      new Warehouse({ interpret: this.database.interprets, now: () => this.database.clock.now, persist, notify() {} }),
  );
  readonly publisher: Publisher;
  private readonly backgroundReads: BackgroundReads = new BackgroundReads(
    this,
    () => this.hold === 'nothing' && !this.inBlock,
  );
  /** The catalog that the executing run will leave. */
  private running: Catalog | null = null;
  private readonly exports = new Exports();
  private readonly catalogWatch = new CatalogWatch(this.database.sources.connections);

  constructor({ interpret = false, now = systemTime, isForOneRun = false, persist, notify }: WarehouseOptions = {}) {
    const database = new Database(interpret, persist);
    const warn = (error: unknown) => process.emitWarning(`a subscriber threw: ${inspect(error)}`, 'IqlWarning');
    super(database, new Subscriptions(database, warn), database.notices.tell);
    if (notify) this.notices.on('notice', notify);
    this.notices.isBusy = () => this.executing || this.inTransaction;
    this.subscriptions.committed = (work) =>
      database.isAsCommitted ? work(database) : this.atLastCommit((mirror) => work(mirror.database));
    database.clock.source = now;
    const { subscriptions, backgroundReads } = this;
    this.publisher = new Publisher(
      { database, subscriptions, catalog: () => this.committedCatalog, read: (work) => backgroundReads.read(work) },
      !isForOneRun,
    );
    database.publications = () => this.publisher.describe(this.running ?? this.catalog);
    // The thread that checks a guess takes much address space.
    this.mayGuess = isForOneRun && database.persistence !== null && addressSpace() === Infinity;
    guardMemory();
  }

  /** What the next statement will see. */
  get catalog(): Catalog {
    return this.unfinished?.catalog ?? this.committedCatalog;
  }

  get inBlock(): boolean {
    return this.unfinished !== null;
  }

  /** Throws a `Rejection`. A dry run gives what it would have changed. The caller delivers to subscribers. */
  async run(scripts: readonly ScriptFile[], options: RunOptions): Promise<string[]> {
    const { files } = this.database.sources;
    const { guesses } = files.readings;
    // Only a destination can say how it stands, and a process that is new has not asked yet.
    if (!options.dryRun && scripts.some(({ text }) => text.includes('system.publications')))
      await this.publisher.survey();
    const attempt = () =>
      this.withLogs(options, async () =>
        this.execute(await this.checked(scripts, options), options, scripts[scripts.length - 1]),
      );
    if (!this.mayGuess || options.dryRun) return attempt();
    guesses.allow(availableParallelism() - 1);
    try {
      return await attempt();
    } catch (error) {
      if (await guesses.areRight()) throw error;
    }
    guesses.forget();
    files.forgetUndeclared();
    return attempt();
  }

  /** Polls those of the tables that are still declared, as one run. Says whether a log has more than `limit` let it read. */
  async poll(tables: readonly TableSchema[], options: PollOptions): Promise<{ isBehind: boolean }> {
    const source = tables.find((table) => table.source?.options.format === 'postgres')?.source;
    if (!source) return this.pollAsDeclared(tables, options);
    try {
      if (!(await this.catalogWatch.isDue(source))) return await this.pollAsDeclared(tables, options);
    } catch (error) {
      // A migration may have caused any failure but these, and following it may mend that.
      if (!(error instanceof Failure) || ['connection', 'warehouse-busy', 'interrupted'].includes(error.code))
        throw error;
    }
    const table = this.catalog.declarations.tables.find((it) => !!it.source && logKey(it.source) === logKey(source));
    if (!table) return { isBehind: false };
    const script = pollScript(this.catalog, table);
    await this.run([script], { ...options, print() {} }).catch((error) => {
      this.catalogWatch.forget(source);
      const failure = withoutPlaceIn(script, error);
      // A further migration has come between the comparison and the reading, so the next poll is due at once.
      if (!(failure instanceof Failure && failure.code === 'source-changing')) throw failure;
    });
    return { isBehind: this.database.persistence !== null };
  }

  /** Calls `work`, which only reads, with a warehouse that shows the last commit, whatever run is under way. */
  atLastCommit<T>(work: (warehouse: Warehouse) => T): T {
    if (this.hold === 'nothing') return this.reading(() => work(this));
    const reader = this.beginReading();
    try {
      return work(reader);
    } finally {
      this.endReading(reader);
    }
  }

  /** The same in two halves. The event loop must not turn between them, or a run could go on under the reader. */
  beginReading(watcher?: Watcher, readsClock?: boolean): Warehouse {
    const { database, hold } = this;
    if (hold === 'nothing' || hold === 'checking') {
      this.begin(false, watcher, readsClock);
      return this;
    }
    const isLast = database.persistence ? hold === 'lock' && database.persistence.isIntact : true;
    if (isLast && database.isAsCommitted) return this;
    const mirror = this.mirror.open();
    mirror.begin(false);
    return mirror;
  }

  endReading(reader: Warehouse): void {
    const { database } = reader;
    // A reader that was cut short must leave nothing half done to the run.
    if (database.state.damaged && !database.loader?.isBroken) undoPoint(database, reader.exports)();
    if (reader.hold === 'lock' || reader.hold === 'one commit') return;
    reader.end();
    if (reader.hold === 'checking') reader.begin(false, undefined, false);
    reader.subscriptions.deliver();
  }

  /** Answers a script from the last commit, out of its turn. It gives false, having done nothing, unless that only queries. */
  async query(script: ScriptFile, options: Pick<RunOptions, 'bindings' | 'print'>): Promise<boolean> {
    for (;;) {
      const catalog = this.atLastCommit((reader) => reader.committedCatalog);
      const run = await checkRun([script], catalog, WITHOUT_SOURCES, options.bindings).catch(() => null);
      // What it lacks may be declared by a run before it.
      if (run?.catalog !== catalog || run.diagnostics.some(({ severity }) => severity === 'error')) return false;
      const isAnswered = this.atLastCommit(({ committedCatalog, database }) => {
        if (committedCatalog !== catalog) return null;
        if (!run.statements.every((it) => isQuery(database, it))) return false;
        answer(database, run.statements, options, this.database.clock.source());
        return true;
      });
      if (isAnswered !== null) return isAnswered;
    }
  }

  /** Unless `readsClock` says otherwise, the clock is read only if some view needs it. */
  override begin(writing: boolean, watcher?: Watcher, readsClock?: boolean): void {
    const { clock } = this.database;
    const catalog = this.database.persistence?.begin(
      writing,
      this.subscriptions,
      watcher && (() => watcher.beforeUndo()),
    );
    if (catalog) {
      this.committedCatalog = this.committing = catalog;
      watcher?.afterCatchingUp();
    }
    if (clock.isUsed || readsClock) this.keepTime(readsClock ?? this.needsTime, watcher);
    if (writing) this.publisher.beforeChanges();
  }

  override end(report?: Observers['report']): void {
    const { persistence } = this.database;
    persistence?.end(report);
    super.end(report);
    this.publisher.afterTransaction();
    this.mirror.keepUp();
    if (!persistence?.loader.isBroken || !this.subscriptions.areAny) return;
    // What subscribers were last told can no longer be read, so it is loaded again before anybody else can change it.
    try {
      this.begin(false, undefined, false);
    } catch {
      // The next call meets the same failure, and reports it.
    }
    persistence.end();
  }

  /** No run may be under way. */
  async compact(lockSeconds = LOCK_SECONDS): Promise<void> {
    const { persistence } = this.database;
    const compact = () => {
      persistence?.compact();
      return this.erased();
    };
    await whenFree(compact, lockSeconds);
    this.reading(() => {});
  }

  override rollBack(): void {
    this.unfinished = null;
    this.committing = this.committedCatalog;
    this.exports.discard(0);
    super.rollBack();
  }

  /** Closes it after a last attempt to publish, and says whether every published table is up to date. No run may be under way. */
  async flushAndClose(): Promise<boolean> {
    try {
      this.abandonBlock();
      const isPublished = await this.publisher.flush();
      await this.publisher.close();
      return isPublished;
    } finally {
      this.close();
    }
  }

  /** It undoes an open block. */
  close(): void {
    this.abandonBlock();
    void this.publisher.close();
    this.subscriptions.closeFeeds();
    this.mirror.close();
    this.database.persistence?.close();
  }

  /** What a run on this warehouse is checked with. */
  checkHost(progress?: Progress): CheckHost {
    const { connections, files, statuses } = this.database.sources;
    const { readings } = files;
    const isStored = this.database.persistence !== null;
    const describeFiles: CheckHost['describeSource'] = (...request) =>
      readings.describe([...this.catalog.declarations.tables.values()], request, progress);
    readings.startRun();
    return {
      include: includedScript,
      isDatabase,
      isOutdated: (table) => readings.isOutdated(table),
      describeSource: async (...request) =>
        isLive({ source: request[0] })
          ? (await import('../io/readers/index.ts')).describeSource(...request, progress)
          : describeFiles(...request),
      describeSchema: async (source, isRemote) => {
        const { describeSchema } = await import('../io/readers/index.ts');
        return describeSchema(source, progress, { isStored, isRemote }, (file) => describeFiles(file, [], true));
      },
      compareCatalog: async (request) => {
        const { position } = connections.bookmarkOf(logKey(request.source), request.tables) ?? {};
        const { compareCatalog } = await import('../io/logs/postgres/index.ts');
        return statuses.noting(request.tables, compareCatalog(request, position, isStored));
      },
    };
  }

  protected override persist(): void {
    this.database.persistence?.commit(this.committing);
    this.mirror.beforeCommit();
  }

  private abandonBlock(): void {
    if (!this.inBlock) return;
    this.rollBack();
    void this.database.sources.connections.afterRun(false);
    this.hold = 'nothing';
    this.end();
    this.backgroundReads.goAhead();
  }

  /** Readers go on while it waits. */
  private lock({ watcher, lockSeconds }: Pick<RunOptions, 'watcher' | 'lockSeconds'>, readsClock?: boolean) {
    const take = () => {
      this.hold = 'nothing';
      this.begin(true, watcher, readsClock);
      this.hold = 'lock';
    };
    return whenFree(take, lockSeconds ?? LOCK_SECONDS);
  }

  /** Comes right after a transaction, and waits for the other processes that have kept it from erasing. */
  private erased(): Promise<void> | null {
    const goOn = this.database.persistence?.unfinishedErasure();
    return goOn ? whenFree(goOn, LOCK_SECONDS, 'run `iql compact` when that has ended') : null;
  }

  private keepTime(readsClock: boolean, watcher?: Watcher): void {
    const { clock } = this.database;
    const { ticks } = clock;
    try {
      if (readsClock) clock.read();
      const hasTicked = clock.ticks !== ticks;
      if (hasTicked) watcher?.beforeUndo();
      if (clock.isBehind) this.passTime();
      if (hasTicked) watcher?.afterCatchingUp();
    } catch (error) {
      this.end();
      throw error;
    }
  }

  /** Only checking tells whether a run writes. If somebody else commits while it waits for the lock, it is checked again. */
  private async checked(files: readonly ScriptFile[], options: RunOptions): Promise<CheckedRun> {
    const { unfinished, database } = this;
    const check = async () => {
      const block = options.mayLeaveBlockOpen ? (unfinished?.block ?? null) : undefined;
      const host = { ...this.checkHost(options.progress), ...options.scripts };
      const run = await checkRun(files, this.catalog, host, options.bindings, block);
      const errors = run.diagnostics.filter(({ severity }) => severity === 'error');
      if (errors.length > 0) throw new Rejection(errors);
      return run;
    };
    if (unfinished) return check();
    this.begin(false, options.watcher, true);
    this.hold = 'checking';
    const { catalog } = this;
    const run = await check();
    // A reader has met another process's declarations.
    if (this.catalog !== catalog) return this.checked(files, options);
    this.hold = 'one commit';
    const writes = (it: Statement) => needsLock(database, it);
    if (options.dryRun) return run;
    const { histories } = database;
    if (!(run.statements.some(writes) || database.persistence?.differs(run.catalog) || histories.areBehind)) {
      histories.arePaused = true;
      return run;
    }
    try {
      await this.lock(options, false);
    } catch (error) {
      // Declaring tables again changes nothing while their files are as they were. If they are not, the commit fails.
      const repeats = (it: Statement) => it.kind === 'declare' && !(it.table && isLive(it.table));
      const mayChangeNothing =
        run.statements.filter(writes).every(repeats) && !database.persistence?.differs(run.catalog);
      if (!(error instanceof Failure && error.code === 'read-only' && mayChangeNothing)) throw error;
      this.begin(false, options.watcher, false);
      this.hold = 'one commit';
      histories.arePaused = true;
    }
    return this.catalog === catalog ? run : check();
  }

  private async execute(run: CheckedRun, options: RunOptions, file: ScriptFile): Promise<string[]> {
    const { statements, catalog, block } = run;
    const { database, unfinished, exports } = this;
    const { guesses } = database.sources.files.readings;
    const undoPart = unfinished && undoPoint(database, exports);
    const execution = new Execution(database, exports, options, unfinished?.undoBlock);
    const lastPlace = statements.at(-1)?.span ?? { file, start: 0, end: 0 };
    if (catalog.publications.some((it) => !this.catalog.publications.includes(it)))
      await refuseOntoSources(this.catalog, run, lastPlace);
    let changes: string[] = [];
    this.running = catalog;
    const work = async () => {
      for (const statement of statements) {
        if (options.takeTests && SHOWING.includes(statement.kind)) continue;
        if (guesses.areOpen && !SILENT.includes(statement.kind)) await guesses.confirm();
        const waiting = execution.run(statement);
        if (waiting) await waiting;
      }
      await execution.finish();
      if (!block) await database.declareDifferences();
      if (options.takeTests) {
        database.checkRows();
        options.takeTests(await testResults(database, lastPlace));
        this.rollBack();
      } else if (options.dryRun) {
        const described = describeCatalog(this.catalog, catalog);
        changes = [...describeAndRollBack(database, statements, () => this.rollBack()), ...described];
      }
    };
    const undo = () => {
      const isIntact = database.persistence?.isIntact ?? true;
      return undoPart && !execution.undidEarlierBlock && isIntact ? undoPart() : this.rollBack();
    };
    await this.transact(options, work, block || options.dryRun ? null : catalog, undo).catch((error) => {
      throw placed(error, execution.writes.placeOf(error, statements) ?? lastPlace);
    });
    if (options.dryRun) return changes;
    this.unfinished = block && { catalog, block, undoBlock: execution.undoBlock };
    if (options.report) for (const line of database.sources.rejects.notes(execution.tablesRead)) options.report(line);
    for (const line of statements.flatMap((it) => (it.kind === 'report' && it.isOutcome ? it.lines : [])))
      options.report?.(line);
    try {
      if (!block) await exports.publish();
    } catch (error) {
      throw placed(error, statements.findLast(({ kind }) => kind === 'export')?.span ?? lastPlace);
    }
    return [];
  }

  private pollAsDeclared(tables: readonly TableSchema[], options: PollOptions): Promise<{ isBehind: boolean }> {
    const { database } = this;
    return this.withLogs(options, async () => {
      await this.lock(options);
      database.sources.files.readings.startRun();
      const declared = [...database.declarations.tables.values()];
      const present = declared.filter(({ id, source }) => source && tables.some((it) => it.id === id));
      let isBehind = false;
      const work = async () => {
        isBehind = await database.sources.read(present, 'poll', { limit: options.limit });
        await fillOver(database, present);
      };
      await this.transact(options, work, this.committedCatalog);
      for (const line of database.sources.rejects.notes([])) options.report?.(line);
      return { isBehind };
    });
  }

  /**
   * The form of `atomically` for work that may wait: scripts and polls. It commits with `catalog`, and without one leaves
   * the changes uncommitted. If anything fails, it calls `undo`.
   */
  private async transact(
    { watcher, dryRun }: Pick<RunOptions, 'watcher' | 'dryRun'>,
    work: () => Promise<void>,
    catalog: Catalog | null,
    undo = () => this.rollBack(),
  ): Promise<void> {
    const { database } = this;
    const { connections } = database.sources;
    const { guesses } = database.sources.files.readings;
    this.executing = true;
    try {
      await work();
      if (dryRun) return;
      if (catalog) database.histories.record();
      // With the views settled, a later part of a block can be undone without touching the work of this one.
      database.state.settle();
      if (guesses.areOpen) await guesses.confirm();
      watcher?.afterStatements();
      if (!catalog) return;
      // A log makes nothing lasting at its source before all else that can fail has been tried.
      if (connections.areUsed) {
        database.prepare();
        await connections.beforeCommit();
      }
      this.committing = catalog;
      this.commit();
      [this.committedCatalog, this.unfinished, this.hasCommitted] = [catalog, null, true];
    } catch (error) {
      watcher?.beforeUndo();
      undo();
      throw error;
    } finally {
      [this.executing, this.running] = [false, null];
      this.hold = 'one commit';
    }
  }

  /** Unless a block is still open after `run`, it ends the transaction and tells the logs how that went. */
  private async withLogs<T>({ report }: Pick<Observers, 'report'>, run: () => Promise<T>): Promise<T> {
    const { connections } = this.database.sources;
    connections.report = report ?? (() => {});
    this.hasCommitted = false;
    try {
      return await run();
    } finally {
      this.database.histories.arePaused = false;
      if (!this.inBlock) {
        this.hold = 'nothing';
        this.end(report);
        if (this.hasCommitted) this.publisher.activate();
        this.backgroundReads.goAhead();
        await this.erased()?.catch(({ message }) =>
          (report ?? this.notices.tell)(`${NOT_ERASED}: ${message}`, 'not-erased'),
        );
        this.database.sources.statuses.afterRun(this.hasCommitted);
        await connections.afterRun(this.hasCommitted);
      }
    }
  }
}
