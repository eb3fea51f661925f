import type { Binding } from '../check/script.ts';
import { Failure } from '../runtime/failure.ts';
import { inferHost, toHost } from '../values/host.ts';
import { isRecordLike } from '../values/host-scalars.ts';
import type { Savepoint } from '../warehouse/database.ts';
import { inlineScript } from '../warehouse/script-files.ts';
import { Warehouse } from '../warehouse/warehouse.ts';
import { publicError } from './error.ts';

/** Decides when the library's calls may touch the warehouse, and makes each of them all or nothing. */
export class Session {
  private opened: Warehouse | null;
  /** How many transactions are open, one inside another. */
  private depth = 0;
  /** A failure that left the views half changed. The open transaction can then only be undone, whoever catches it. */
  private doom: unknown = null;
  private pendingRuns = 0;
  private lastRun: Promise<unknown> = Promise.resolve();

  constructor(interpret: boolean) {
    this.opened = new Warehouse({ interpret });
  }

  get warehouse(): Warehouse {
    if (!this.opened) throw new Failure('closed', 'the warehouse is closed');
    return this.opened;
  }

  get inTransaction(): boolean {
    return this.depth > 0;
  }

  /** Reading must not see a run halfway. In a transaction it brings the views up to date, which can fail. */
  reading<T>(work: (warehouse: Warehouse) => T): T {
    const { warehouse } = this;
    if (warehouse.executing) throw runPending();
    if (this.doom) throw this.doom;
    try {
      return work(warehouse);
    } catch (error) {
      if (this.inTransaction && warehouse.database.state.damaged) this.doom = error;
      throw error;
    }
  }

  /** Runs wait for those before them. */
  async run(script: string, values: Readonly<Record<string, unknown>>): Promise<unknown[]> {
    try {
      if (typeof script !== 'string') throw new Failure('wrong-call', 'a script must be a string');
      if (this.inTransaction) throw new Failure('wrong-call', 'a transaction is synchronous, and cannot hold a run');
      if (values !== null && !isRecordLike(values))
        throw new Failure('wrong-call', 'the values of a run must be a plain object', 'name each one: `{ wanted: 7 }`');
      const { warehouse } = this;
      const bindings = Object.entries(values ?? {}).map(bound);
      const printed: unknown[] = [];
      this.pendingRuns++;
      const run = this.lastRun.then(async () => {
        try {
          await warehouse.run([inlineScript('<script>', script)], {
            bindings,
            print: (output) =>
              void printed.push(output.kind === 'text' ? output.text : toHost(output.type)(output.value)),
          });
        } finally {
          this.pendingRuns--;
        }
        warehouse.subscriptions.deliver();
      });
      this.lastRun = run.catch(() => {});
      await run;
      return printed;
    } catch (error) {
      throw publicError(error, 'run');
    }
  }

  /** Calls `work` as a run of its own, or as an undoable part of the open transaction. */
  atomically<T, A>(work: (argument: A) => T, argument: A): T {
    const { warehouse } = this;
    if (this.pendingRuns > 0) throw runPending();
    const savepoint = this.depth === 0 ? undefined : this.savepoint();
    let result: T;
    this.depth++;
    try {
      result = work(argument);
      if (this.doom) throw this.doom;
      if (!savepoint) warehouse.commit();
    } catch (error) {
      if (!savepoint) {
        this.doom = null;
        warehouse.rollBack();
      } else this.doom ??= this.undo(savepoint, error);
      throw error;
    } finally {
      this.depth--;
    }
    if (!savepoint) warehouse.subscriptions.deliver();
    return result;
  }

  async close(): Promise<void> {
    await this.lastRun;
    this.opened = null;
  }

  /** Gives the transaction's doom, if it cannot go on. */
  private undo(savepoint: Savepoint, error: unknown): unknown {
    const { database } = this.warehouse;
    if (database.state.damaged) return error;
    return database.returnTo(savepoint) ? null : new Failure('limit', 'this transaction passed a limit in a view');
  }

  private savepoint(): Savepoint {
    if (this.doom) throw this.doom;
    return this.warehouse.database.savepoint();
  }
}

function runPending(): Failure {
  return new Failure('run-pending', 'a run is still pending', 'await the promise that `run` gave');
}

function bound([name, input]: [string, unknown]): Binding {
  try {
    return { name, ...inferHost(input) };
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    throw new Failure(error.code, `the value of ${name}: ${error.message}`, error.hint);
  }
}
