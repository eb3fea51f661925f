import { type Catalog, EMPTY_CATALOG, type OpenBlock } from '../../language/checker/script.ts';
import { NOT_ERASED } from '../database/persistence.ts';
import { BackgroundReads } from '../publishing/background-reads.ts';
import type { Execution } from './execution.ts';
import { Exports } from './exports.ts';
import type { Observers, Watcher } from './observers.ts';
import type { RunHost } from './run-host.ts';

/** The way that every script and poll goes, from its first change to its commit or undo, and the catalog at each stage. */
export class RunCycle {
  /** A run has begun to change things, and has not yet ended. */
  executing = false;
  committedCatalog = EMPTY_CATALOG;
  /** The catalog that the next commit stores. */
  committing = EMPTY_CATALOG;
  /** The catalog that the executing run will leave. */
  running: Catalog | null = null;
  /** A run that has stopped inside a block. */
  unfinished: { catalog: Catalog; block: OpenBlock; undoBlock: Execution['undoBlock'] } | null = null;
  readonly exports = new Exports();
  readonly backgroundReads: BackgroundReads;
  private hasCommitted = false;

  constructor(private readonly warehouse: RunHost) {
    this.backgroundReads = new BackgroundReads(warehouse, () => warehouse.locks.hold === 'nothing' && !this.unfinished);
  }

  /**
   * The form of `atomically` for work that may wait: scripts and polls. It commits with `catalog`, and without one leaves
   * the changes uncommitted. If anything fails, it calls `undo`.
   */
  async transact(
    { watcher, dryRun }: { watcher?: Watcher; dryRun?: boolean },
    work: () => Promise<void>,
    catalog: Catalog | null,
    undo = () => this.warehouse.rollBack(),
  ): Promise<void> {
    const { database } = this.warehouse;
    const { connections } = database.sources;
    const { guesses } = database.sources.files.readings;
    this.executing = true;
    try {
      await work();
      if (dryRun) return;
      // The commit would record them too, but only after the watcher has looked.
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
      this.warehouse.commit();
      [this.committedCatalog, this.unfinished, this.hasCommitted] = [catalog, null, true];
    } catch (error) {
      watcher?.beforeUndo();
      undo();
      throw error;
    } finally {
      [this.executing, this.running] = [false, null];
      this.warehouse.locks.hold = 'one commit';
    }
  }

  /** Unless a block is still open after `run`, it ends the transaction and tells the logs how that went. */
  async withLogs<T>({ report }: Pick<Observers, 'report'>, run: () => Promise<T>): Promise<T> {
    const { warehouse } = this;
    const { database, locks } = warehouse;
    const { connections, statuses } = database.sources;
    connections.report = report ?? (() => {});
    this.hasCommitted = false;
    try {
      return await run();
    } finally {
      database.histories.arePaused = false;
      if (!this.unfinished) {
        locks.hold = 'nothing';
        warehouse.end(report);
        if (this.hasCommitted) warehouse.publisher.activate();
        this.backgroundReads.goAhead();
        await locks
          .erased()
          ?.catch(({ message }) => (report ?? database.notices.tell)(`${NOT_ERASED}: ${message}`, 'not-erased'));
        statuses.afterRun(this.hasCommitted);
        await connections.afterRun(this.hasCommitted);
      }
    }
  }

  /** Lets go of the warehouse, of which nothing may be uncommitted, so that the reads that wait for that go ahead. */
  release(): void {
    this.warehouse.locks.hold = 'nothing';
    this.warehouse.end();
    this.backgroundReads.goAhead();
  }

  /** Comes with a rollback of the whole run. */
  forgetRun(): void {
    this.unfinished = null;
    this.committing = this.committedCatalog;
    this.exports.discard(0);
  }

  abandonBlock(): void {
    if (!this.unfinished) return;
    this.warehouse.rollBack();
    void this.warehouse.database.sources.connections.afterRun(false);
    this.release();
  }
}
