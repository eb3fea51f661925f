import { Failure } from '../../core/values/failure.ts';
import { undoing } from '../../core/values/limits.ts';
import type { Savepoint, Store } from '../tables/store.ts';
import type { Topics } from './topics.ts';

/**
 * Makes work on a store all or nothing, in the library and in compiled modules. Every change goes the same way: `begin`,
 * the work, `commit` or `rollBack`, and `end`. Subscribers are told afterwards, so they never see half of it.
 */
export class Transactions<S extends Store = Store> {
  /** How many transactions are open, one inside another. */
  private depth = 0;
  /** A failure that left the views half changed. The open transaction can then only be undone, whoever catches it. */
  private fatal: unknown = null;
  /** The next `atomically` concerns only tables, views and subscribers, and so needs no `begin` or `end`. */
  protected isPlain = false;

  constructor(
    readonly database: S,
    public subscriptions: Topics<S>,
    /** Takes the notices for which no caller has given a place. */
    protected readonly notify: (line: string) => void,
  ) {}

  get inTransaction(): boolean {
    return this.depth > 0;
  }

  /** Time stands still for the calls that a subscriber makes, or each of them could cause it to be called again. */
  protected get needsTime(): boolean {
    return this.database.clock.isUsed && !this.subscriptions.delivering;
  }

  /** Comes before anything is read or written. A stored warehouse takes its lock here, and catches up. */
  begin(_writing: boolean): void {
    const { clock } = this.database;
    if (!this.needsTime) return;
    clock.read();
    if (clock.isBehind) this.passTime();
  }

  /** Comes last, however the work went. */
  end(report = this.notify): void {
    this.database.tests?.announce(report);
    this.database.constraints.announce(report);
  }

  /** If this throws, nothing is committed, and the caller rolls back. */
  commit(): void {
    this.database.prepare();
    this.subscriptions.collect(this.confirm);
    this.database.commit();
  }

  rollBack(): void {
    this.fatal = null;
    undoing(() => {
      this.database.rollBack();
      this.subscriptions.recover();
    });
  }

  /** Calls `work`, which must be synchronous, as a transaction of its own or as an undoable part of the open one. */
  atomically<T, A>(work: (argument: A) => T, argument: A): T {
    const savepoint = this.depth === 0 ? undefined : this.savepoint();
    let result: T;
    if (!savepoint && !this.isPlain) this.begin(true);
    this.depth++;
    try {
      result = work(argument);
      if (this.fatal) throw this.fatal;
      if (!savepoint) this.commit();
    } catch (error) {
      if (savepoint) this.undo(savepoint, error);
      else this.rollBack();
      throw error;
    } finally {
      this.depth--;
      if (!savepoint && !this.isPlain) this.afterWrite();
      // Even if the work has failed, time may have passed, or another process's commits have come in.
      if (!savepoint) this.subscriptions.deliver();
    }
    return result;
  }

  /**
   * Does the same for the write of one row. That fails before it has changed anything or else leaves the state damaged, so
   * in a transaction it needs no savepoint ahead of it.
   */
  writingRow(write: (input: unknown) => void, input: unknown): void {
    if (this.depth === 0) {
      this.atomically(write, input);
      return;
    }
    if (this.fatal) throw this.fatal;
    try {
      write(input);
    } catch (error) {
      if (!this.fatal) this.undo(this.database.savepoint(), error);
      throw error;
    }
  }

  /** Inside a transaction, reading brings the views up to date, which can fail as a write does. */
  reading<T>(work: () => T): T {
    const isAlone = this.depth === 0;
    if (this.fatal) throw this.fatal;
    if (isAlone) this.begin(false);
    try {
      return work();
    } catch (error) {
      if (!isAlone && this.database.state.damaged) this.fatal = error;
      throw error;
    } finally {
      if (isAlone) this.end();
      if (isAlone) this.subscriptions.deliver();
    }
  }

  /** Subscribers hear of this as of a commit, but nothing is stored. */
  protected passTime(): void {
    try {
      this.database.passTime();
      this.subscriptions.collect();
    } catch (error) {
      this.rollBack();
      this.database.clock.retreat();
      throw error;
    }
  }

  /** The last part of a commit that can fail. A stored warehouse writes its file here. */
  protected persist(): void {}

  protected afterWrite(): void {
    this.end();
  }

  private readonly confirm = () => this.persist();

  private savepoint(): Savepoint {
    if (this.fatal) throw this.fatal;
    return this.database.savepoint();
  }

  private undo(savepoint: Savepoint, error: unknown): void {
    if (this.fatal || this.database.state.damaged) this.fatal ??= error;
    else if (!this.database.returnTo(savepoint))
      this.fatal = new Failure('limit', 'this transaction passed a limit in a view');
  }
}
