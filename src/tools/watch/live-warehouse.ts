import { CLOCK, type TableSchema } from '../../core/typed/schema.ts';
import { Failure } from '../../core/values/failure.ts';
import { setInterruptCheck } from '../../core/values/limits.ts';
import { IDLE } from '../../warehouse/runs/observers.ts';
import { Turns } from '../../warehouse/runs/turns.ts';
import type { Warehouse } from '../../warehouse/warehouse.ts';

export interface Commit {
  /** The catalog has been replaced, and with it perhaps every table and view. */
  readonly declarations: boolean;
  /** The ids of the tables whose rows may have changed. The clock's is among them if a view can tell that time has passed. */
  readonly tables: ReadonlySet<number>;
}

export function outOfTime(seconds: number): Failure {
  return new Failure('limit', `stopped after ${seconds} seconds`, '`iql run` has no time limit');
}

/** A warehouse that several parties use. They write one at a time. Every commit, whoever made it, is told to `onCommit`. */
export class LiveWarehouse {
  onCommit: (commit: Commit) => void = () => {};
  /** Those of other processes count as one each time that they are taken in. */
  commits = 0;
  private readonly turns = new Turns();
  /** The second in which a reader last read the clock. */
  private second = 0;

  constructor(
    /** Its rows may be uncommitted, so they are for `read` and `write` alone. */
    readonly warehouse: Warehouse,
    /** How long a reader may take. */
    readonly seconds: number,
    /** Gives the milliseconds by which that is measured. */
    private readonly stopwatch = () => performance.now(),
  ) {}

  /** Gives `work` the warehouse for runs that may write, and then announces what has changed. */
  write<T>(work: (warehouse: Warehouse) => Promise<T>): Promise<T> {
    return this.turns.take(async () => {
      const announce = this.observe();
      return work(this.warehouse).finally(announce);
    });
  }

  /**
   * `work` sees the last commit of any process, and waits for no writer. It may be given the warehouse's mirror, and must
   * await no I/O. For readers, time passes once a second.
   */
  read<T>(work: (warehouse: Warehouse) => T | Promise<T>): Promise<T> {
    const read = () => this.readNow(work);
    return this.turns.takeOrGoAhead(read, async () => ({ value: await read() }));
  }

  close(): Promise<void> {
    return this.turns.take(async () => void (await this.warehouse.flushAndClose()));
  }

  private async readNow<T>(work: (warehouse: Warehouse) => T | Promise<T>): Promise<T> {
    const { warehouse, seconds } = this;
    const second = Math.floor(Date.now() / 1000);
    const readsClock = second !== this.second;
    this.second = second;
    const reader = warehouse.readers.begin({ ...IDLE, afterCatchingUp: this.observe() }, readsClock);
    const deadline = this.stopwatch() + 1000 * seconds;
    const former = setInterruptCheck(() => {
      former();
      if (this.stopwatch() >= deadline) throw outOfTime(seconds);
    });
    try {
      return await work(reader);
    } finally {
      setInterruptCheck(former);
      warehouse.readers.end(reader);
    }
  }

  /** Gives a function that announces what has changed since now. */
  private observe(): () => void {
    const { warehouse } = this;
    const { catalog, database } = warehouse;
    const { ticks } = database.clock;
    const commitId = database.persistence?.commitId;
    const revisionOf = (table: TableSchema) =>
      database.persistence ? database.persistence.revisionOf(table.id) : database.stored(table)?.rows.version;
    const revisions = new Map(Array.from(catalog.declarations.tables.values(), (table) => [table, revisionOf(table)]));
    return () => {
      // A remote table has no rows here, and nothing shows whether it has changed.
      const changed = [...revisions].filter(([table, revision]) => table.remote || revisionOf(table) !== revision);
      const hasChanged = warehouse.catalog !== catalog || changed.length > 0;
      if (database.persistence ? database.persistence.commitId !== commitId : hasChanged) this.commits++;
      const ids = new Set(changed.map(([{ id }]) => id));
      if (database.clock.ticks !== ticks) ids.add(CLOCK.id);
      this.onCommit({ declarations: warehouse.catalog !== catalog, tables: ids });
    };
  }
}
