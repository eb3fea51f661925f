import { inspect } from 'node:util';
import type { TableSchema } from '../core/typed/schema.ts';
import type { Catalog, ScriptFile } from '../language/checker/script.ts';
import { Database } from './database/database.ts';
import type { Persistence } from './database/persistence.ts';
import { Subscriptions } from './database/subscriptions.ts';
import { Publisher } from './publishing/publisher.ts';
import { withGuesses } from './runs/guessing.ts';
import { Locks } from './runs/locks.ts';
import { addressSpace, guardMemory } from './runs/memory-guard.ts';
import { Mirror } from './runs/mirror.ts';
import type { Observers, Watcher } from './runs/observers.ts';
import { type PollOptions, Polls } from './runs/polls.ts';
import { Readers } from './runs/readers.ts';
import { RunCycle } from './runs/run-cycle.ts';
import type { RunHost } from './runs/run-host.ts';
import { type RunOptions, runScripts } from './runs/scripts.ts';
import { systemTime, type TimeSource } from './tables/clock.ts';
import { Transactions } from './transactions/transactions.ts';

export type { Output, Watcher } from './runs/observers.ts';
export type { RunOptions } from './runs/scripts.ts';

export interface WarehouseOptions {
  readonly interpret?: boolean;
  readonly now?: TimeSource;
  /** It is closed after one run, so a stored warehouse has no use for a log. */
  readonly isForOneRun?: boolean;
  readonly persist?: (database: Database) => Persistence;
  /** Listens to the notices, such as of tests that have become worse. A run's own `report` takes its place. */
  readonly notify?: (line: string) => void;
}

/**
 * Puts a warehouse's parts together, and tells each of them when a transaction begins and ends. Scripts and polls are all
 * or nothing. One run must end before the next begins, but reading need not wait.
 */
export class Warehouse extends Transactions<Database> implements RunHost {
  declare subscriptions: Subscriptions;
  readonly notices = this.database.notices;
  readonly locks: Locks = new Locks(this);
  readonly cycle: RunCycle = new RunCycle(this);
  readonly publisher: Publisher;
  private readonly mirror: Mirror<Warehouse> = new Mirror<Warehouse>(
    this,
    () => this.cycle.committedCatalog,
    // It keeps this warehouse's time, and leaves the notices to it.
    (persist) => {
      const { interprets, clock } = this.database;
      this.isPlain = false;
      return new Warehouse({ interpret: interprets, now: () => clock.now, persist, notify() {} });
    },
  );
  readonly readers: Readers<Warehouse> = new Readers<Warehouse>(this, this.mirror);
  private readonly polls: Polls = new Polls(this);
  private readonly mayGuess: boolean;

  constructor({ interpret = false, now = systemTime, isForOneRun = false, persist, notify }: WarehouseOptions = {}) {
    const database = new Database(interpret, persist);
    const warn = (error: unknown) => process.emitWarning(`a subscriber threw: ${inspect(error)}`, 'IqlWarning');
    super(database, new Subscriptions(database, warn), database.notices.tell);
    if (notify) this.notices.on('notice', notify);
    this.notices.isBusy = () => this.cycle.executing || this.inTransaction;
    this.subscriptions.committed = (work) =>
      database.isAsCommitted ? work(database) : this.readers.atLastCommit((mirror) => work(mirror.database));
    database.clock.source = now;
    const { subscriptions, cycle } = this;
    this.publisher = new Publisher(
      {
        database,
        subscriptions,
        catalog: () => cycle.committedCatalog,
        read: (work) => cycle.backgroundReads.read(work),
      },
      !isForOneRun,
    );
    database.publications = () => this.publisher.describe(cycle.running ?? this.catalog);
    // The thread that checks a guess takes much address space.
    this.mayGuess = isForOneRun && database.persistence !== null && addressSpace() === Infinity;
    guardMemory();
  }

  /** What the next statement will see. */
  get catalog(): Catalog {
    return this.cycle.unfinished?.catalog ?? this.cycle.committedCatalog;
  }

  get inBlock(): boolean {
    return this.cycle.unfinished !== null;
  }

  /** Throws a `Rejection`. A dry run gives what it would have changed. The caller delivers to subscribers. */
  run(scripts: readonly ScriptFile[], options: RunOptions): Promise<string[]> {
    const attempt = () => runScripts(this, scripts, options);
    return this.mayGuess && !options.dryRun ? withGuesses(this.database, attempt) : attempt();
  }

  /** Polls those of the tables that are still declared, as one run. Says whether a log has more than `limit` let it read. */
  poll(tables: readonly TableSchema[], options: PollOptions): Promise<{ isBehind: boolean }> {
    return this.polls.poll(tables, options);
  }

  /** Unless `readsClock` says otherwise, the clock is read only if some view needs it. */
  override begin(writing: boolean, watcher?: Watcher, readsClock?: boolean): void {
    const { clock } = this.database;
    this.isPlain = false;
    const catalog = this.database.persistence?.begin(
      writing,
      this.subscriptions,
      watcher && (() => watcher.beforeUndo()),
    );
    if (catalog) {
      this.cycle.committedCatalog = this.cycle.committing = catalog;
      watcher?.afterCatchingUp();
    }
    if (clock.isUsed || readsClock) this.keepTime(readsClock ?? this.needsTime, watcher);
    if (writing) this.publisher.beforeChanges();
  }

  override commit(): void {
    if (this.isPlain) {
      this.database.prepareRows();
      this.subscriptions.collect();
      this.database.commitRows();
    } else super.commit();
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

  override rollBack(): void {
    this.cycle.forgetRun();
    super.rollBack();
  }

  /** Closes it after a last attempt to publish, and says whether every published table is up to date. No run may be under way. */
  async flushAndClose(): Promise<boolean> {
    try {
      this.cycle.abandonBlock();
      const isPublished = await this.publisher.flush();
      await this.publisher.close();
      return isPublished;
    } finally {
      this.close();
    }
  }

  /** It undoes an open block. */
  close(): void {
    this.cycle.abandonBlock();
    void this.publisher.close();
    this.subscriptions.closeFeeds();
    this.mirror.close();
    this.database.persistence?.close();
  }

  /** All that could involve another part comes after a `begin`, or opens the mirror. */
  protected override afterWrite(): void {
    this.end();
    const isAtRest = this.locks.hold === 'nothing' && !this.inBlock;
    this.isPlain = this.database.isPlain && isAtRest && !this.mirror.isOpen && this.publisher.isIdle;
  }

  protected override persist(): void {
    this.database.persistence?.commit(this.cycle.committing);
    this.mirror.beforeCommit();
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
}
