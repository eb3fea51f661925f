import type { Binding } from '../check/script.ts';
import { Failure } from '../runtime/failure.ts';
import { inferHost, toHost } from '../values/host.ts';
import { inlineScript } from '../warehouse/script-files.ts';
import { Warehouse } from '../warehouse/warehouse.ts';
import { publicError } from './error.ts';

/** Decides when the library's calls may touch the warehouse, and makes each of them all or nothing. */
export class Session {
  private opened: Warehouse | null;
  /** How many transactions are open, one inside another. */
  private depth = 0;
  /** Set when a failure inside a transaction cost the state that its subscribers need. */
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

  /** For reading, which must not see a run halfway. */
  get settled(): Warehouse {
    if (this.warehouse.executing) throw runPending();
    return this.warehouse;
  }

  /** Runs wait for those before them. */
  async run(script: string, values: Readonly<Record<string, unknown>>): Promise<unknown[]> {
    try {
      if (typeof script !== 'string') throw new Failure('wrong-call', 'a script must be a string');
      if (this.inTransaction) throw new Failure('wrong-call', 'a transaction is synchronous, and cannot hold a run');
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
    const { database } = warehouse;
    const savepoint = this.depth === 0 ? undefined : database.savepoint();
    let result: T;
    this.depth++;
    try {
      result = work(argument);
      if (this.doom) throw this.doom;
      if (!savepoint) warehouse.commit();
    } catch (error) {
      this.doom = savepoint ? (this.doom ?? (database.rollBack(savepoint) ? null : error)) : null;
      if (!savepoint) database.rollBack();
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
