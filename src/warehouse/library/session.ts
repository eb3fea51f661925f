import { setImmediate as nextTurn } from 'node:timers/promises';
import { isRecordLike } from '../../core/conversions/host-scalars.ts';
import { inferHost } from '../../core/conversions/infer-host.ts';
import { toHost } from '../../core/conversions/to-host.ts';
import type { TableSchema } from '../../core/typed/schema.ts';
import { Failure } from '../../core/values/failure.ts';
import { memoized } from '../../core/values/memoized.ts';
import { hostRowSources } from '../../engine/codegen/host-rows.ts';
import type { Binding } from '../../language/checker/script.ts';
import { inlineScript } from '../script-files.ts';
import type { Warehouse } from '../warehouse.ts';
import { arrowCalls } from './arrow.ts';
import { publicError } from './error.ts';
import type { Session } from './handles.ts';
import { RowReader, type Shortcut } from './row-reader.ts';

/** Decides when the library's calls may touch the warehouse. */
export class LibrarySession implements Session {
  private pendingRuns = 0;
  private isRunning = false;
  private lastRun: Promise<unknown> = Promise.resolve();

  constructor(private opened: Warehouse | null) {}

  get warehouse(): Warehouse {
    if (!this.opened) throw new Failure('closed', 'the warehouse is closed');
    return this.opened;
  }

  readonly arrow = arrowCalls;

  readonly readerOf = memoized((schema: TableSchema) => {
    const { row, key } = hostRowSources(schema);
    const compiled = (source: string) => new Function('names', 'readers', 'otherwise', source) as Shortcut;
    return new RowReader(schema, compiled(row), key === null ? null : compiled(key));
  });

  get writer(): Warehouse {
    if (this.pendingRuns > 0) throw runPending();
    return this.warehouse;
  }

  /** Reading must not see a run halfway. A run that is still being checked has begun, but has changed nothing yet. */
  reading<T>(work: () => T): T {
    if (this.warehouse.executing) throw runPending();
    return this.isRunning ? work() : this.warehouse.reading(work);
  }

  /** Reads at once if nothing is uncommitted, and else as soon as that is so. */
  betweenCommits<T>(work: () => T): T | Promise<T> {
    const { executing, inTransaction } = this.warehouse;
    if (!executing && !inTransaction) return this.reading(work);
    return new Promise((resolve) => setTimeout(resolve, 1)).then(() => this.betweenCommits(work));
  }

  /** Runs wait for those before them. */
  async run(script: string, values: Readonly<Record<string, unknown>>): Promise<unknown[]> {
    try {
      if (typeof script !== 'string') throw new Failure('wrong-call', 'a script must be a string');
      if (this.opened?.inTransaction)
        throw new Failure('wrong-call', 'a transaction is synchronous, and cannot hold a run');
      if (values !== null && !isRecordLike(values))
        throw new Failure('wrong-call', 'the values of a run must be a plain object', 'name each one: `{ wanted: 7 }`');
      const { warehouse } = this;
      const bindings = Object.entries(values ?? {}).map(bound);
      const printed: unknown[] = [];
      this.pendingRuns++;
      const run = this.lastRun.then(async () => {
        try {
          this.isRunning = true;
          await warehouse.run([inlineScript('<script>', script)], {
            bindings,
            report: warehouse.notices.hasListener('notice') ? warehouse.notices.tell : undefined,
            print: (output) =>
              void printed.push(output.kind === 'text' ? output.text : toHost(output.type)(output.value)),
          });
        } finally {
          this.isRunning = false;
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

  /**
   * Gives a follower its turn. The program did not ask for it, so it keeps no synchronous write from going ahead until it
   * starts, and it starts only when whoever awaited the turn before has gone on.
   */
  inBackground<T>(work: (warehouse: Warehouse) => Promise<T>): Promise<T> {
    const turn = this.lastRun.then(async () => {
      await nextTurn();
      const { warehouse } = this;
      this.pendingRuns++;
      this.isRunning = true;
      try {
        return await work(warehouse);
      } finally {
        this.isRunning = false;
        this.pendingRuns--;
        warehouse.subscriptions.deliver();
      }
    });
    this.lastRun = turn.catch(() => {});
    return turn;
  }

  async compact(): Promise<void> {
    try {
      if (this.opened?.inTransaction)
        throw new Failure('wrong-call', 'a transaction is synchronous, and cannot hold a compaction');
      const compaction = this.lastRun.then(() => this.warehouse.compact());
      this.lastRun = compaction.catch(() => {});
      await compaction;
    } catch (error) {
      throw publicError(error, 'compact');
    }
  }

  async close(): Promise<void> {
    await this.lastRun;
    this.opened?.close();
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
