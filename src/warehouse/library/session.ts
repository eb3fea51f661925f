import { setImmediate as nextTurn } from 'node:timers/promises';
import { fieldsOf, isRecordLike } from '../../core/conversions/host-scalars.ts';
import { inferHost } from '../../core/conversions/infer-host.ts';
import { toHost } from '../../core/conversions/to-host.ts';
import { readView } from '../../core/typed/expr.ts';
import type { TableSchema, ViewSchema } from '../../core/typed/schema.ts';
import { Failure } from '../../core/values/failure.ts';
import { memoized } from '../../core/values/memoized.ts';
import { hostRowSources } from '../../engine/codegen/host-rows.ts';
import { whenFree } from '../../io/waiting.ts';
import type { Binding } from '../../language/checker/script.ts';
import { Turns } from '../runs/turns.ts';
import { inlineScript } from '../script-files.ts';
import type { RunOptions, Warehouse } from '../warehouse.ts';
import { arrowCalls } from './arrow.ts';
import { publicError } from './error.ts';
import { type Session, synchronously } from './handles.ts';
import { Inserter } from './inserter.ts';
import { RowReader, type Shortcut } from './row-reader.ts';
import { StaleAnswers } from './stale-answers.ts';

/** How long a call waits for another process's write lock. */
const LOCK_SECONDS = 60;

/** Decides when the library's calls may touch the warehouse. */
export class LibrarySession implements Session {
  private readonly turns = new Turns();
  /** The calls that a synchronous write must not overtake. */
  private pendingRuns = 0;
  /** A call has its turn, and is calling the function of a `write`, or the subscribers. */
  private isWriting = false;
  /** What the read that is under way sees, if that is during a run. */
  private reader: Warehouse | null = null;
  private readonly stale: StaleAnswers;
  private opened: Warehouse | null;

  constructor(warehouse: Warehouse) {
    this.opened = warehouse;
    this.stale = new StaleAnswers(warehouse.database);
  }

  get warehouse(): Warehouse {
    if (!this.opened) throw new Failure('closed', 'the warehouse is closed');
    return this.reader ?? this.opened;
  }

  readonly arrow = arrowCalls;
  readonly inserterOf = memoized((reader: RowReader) => new Inserter(reader));

  readonly readerOf = memoized((schema: TableSchema) => {
    const { row, key } = hostRowSources(schema);
    const compiled = (source: string) => new Function('names', 'readers', 'otherwise', source) as Shortcut;
    return new RowReader(schema, compiled(row), key === null ? null : compiled(key));
  });

  get writer(): Warehouse {
    if (this.pendingRuns > 0 && !this.isWriting)
      throw new Failure(
        'busy',
        'a run or a poll is under way',
        'write in `await db.write(() => …)`, which waits for its turn',
      );
    return this.warehouse;
  }

  /** Within `work`, `warehouse` shows the last commit, or the changes of the transaction that it is in. */
  reading<T>(work: () => T): T {
    return this.warehouse.readers.atLastCommit((reader) => {
      const former = this.reader;
      this.reader = reader;
      try {
        return work();
      } finally {
        this.reader = former;
      }
    });
  }

  noteRead(view: ViewSchema): void {
    this.stale.note(this.warehouse.database, [readView(view)]);
  }

  /** Reads the last commit: at once, or else after the transaction that it is in. */
  betweenCommits<T>(work: () => T): T | Promise<T> {
    return this.warehouse.inTransaction ? Promise.resolve().then(() => this.reading(work)) : this.reading(work);
  }

  /** Runs wait for those before them. One that only queries does not wait for their sources or locks. */
  async run(script: string, values: unknown): Promise<unknown[]> {
    try {
      if (typeof script !== 'string') throw new Failure('wrong-call', 'a script must be a string');
      this.refuseInTransaction('a run');
      if (values !== null && !isRecordLike(values))
        throw new Failure('wrong-call', 'the values of a run must be a plain object', 'name each one: `{ wanted: 7 }`');
      const { warehouse } = this;
      const { notices } = warehouse;
      const file = inlineScript('<script>', script);
      const printed: unknown[] = [];
      let looksAtFiles = false;
      const options: RunOptions = {
        bindings: fieldsOf(values ?? {}).map(bound),
        lockSeconds: LOCK_SECONDS,
        takeQueries: (reader, queries, read) => {
          looksAtFiles = this.stale.note(reader, queries, read);
        },
        print: (output) => void printed.push(output.kind === 'text' ? output.text : toHost(output.type)(output.value)),
      };
      const inTurn = async () => {
        const report = notices.hasListener('notice') ? notices.tell : undefined;
        await warehouse.run([file], { ...options, report }).finally(() => this.endTurn(warehouse, ended));
        return printed;
      };
      const ahead = async () => ((await warehouse.readers.query(file, options)) ? { value: printed } : null);
      const ended = this.pending();
      const results = await this.turns.takeOrGoAhead(inTurn, ahead).finally(ended);
      if (looksAtFiles) await this.stale.settled;
      return results;
    } catch (error) {
      throw publicError(error, 'run');
    }
  }

  async write<T>(work: () => T): Promise<T> {
    const attempt = () => this.writing(() => this.warehouse.atomically(synchronously, work));
    try {
      this.refuseInTransaction('a write that waits');
      const ended = this.pending();
      return await this.turns.take(() => whenFree(attempt, LOCK_SECONDS).finally(ended));
    } catch (error) {
      throw publicError(error, 'write');
    }
  }

  /**
   * Gives a follower its turn. The program did not ask for it, so it keeps no synchronous write from going ahead until it
   * starts, and it starts only when whoever awaited the turn before has gone on.
   */
  inBackground<T>(work: (warehouse: Warehouse) => Promise<T>): Promise<T> {
    return this.turns.take(async () => {
      await nextTurn();
      const { warehouse } = this;
      const ended = this.pending();
      try {
        return await work(warehouse);
      } finally {
        this.endTurn(warehouse, ended);
      }
    });
  }

  async compact(): Promise<void> {
    try {
      this.refuseInTransaction('a compaction');
      await this.turns.take(() => this.warehouse.locks.compact(LOCK_SECONDS));
    } catch (error) {
      throw publicError(error, 'compact');
    }
  }

  close(): Promise<void> {
    return this.turns.take(async () => {
      const { opened } = this;
      this.opened = null;
      await opened?.flushAndClose();
      await this.stale.settled;
    });
  }

  /** Subscribers may write, however many calls wait behind this one. One that has failed may have taken in others' commits. */
  private endTurn(warehouse: Warehouse, ended: () => void): void {
    ended();
    this.writing(() => warehouse.subscriptions.deliver());
  }

  private writing<T>(work: () => T): T {
    this.isWriting = true;
    try {
      return work();
    } finally {
      this.isWriting = false;
    }
  }

  /** Counts a run as pending until the first call of the function that it gives. */
  private pending(): () => void {
    let hasEnded = false;
    this.pendingRuns++;
    return () => {
      if (!hasEnded) this.pendingRuns--;
      hasEnded = true;
    };
  }

  private refuseInTransaction(call: string): void {
    if (this.opened?.inTransaction)
      throw new Failure('wrong-call', `a transaction is synchronous, and cannot hold ${call}`);
  }
}

function bound([name, input]: [string, unknown]): Binding {
  try {
    return { name, ...inferHost(input) };
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    throw new Failure(error.code, `the value of ${name}: ${error.message}`, error.hint);
  }
}
