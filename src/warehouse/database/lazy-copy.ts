import { keptViews } from '../../core/typed/constraints.ts';
import type { Expr } from '../../core/typed/expr.ts';
import type { TableSchema, ViewSchema } from '../../core/typed/schema.ts';
import { descendants, tablesUnder } from '../../core/typed/traverse.ts';
import { restoring } from '../../core/values/limits.ts';
import type { Catalog } from '../../language/checker/script.ts';
import type { Row } from '../tables/stored-table.ts';
import type { Database } from './database.ts';
import type { Loader, Persistence } from './persistence.ts';
import type { Subscriptions } from './subscriptions.ts';

/** A read-only copy of a warehouse in memory. A table is copied when it is first read, and a view is derived when it is. */
export abstract class LazyCopy implements Persistence, Loader {
  readonly loader = this;
  readonly nodes = null;
  readonly owner = '';
  readonly commitId = 0;
  readonly isIntact = true;
  isBroken = false;
  protected readonly uncopied = new Map<number, TableSchema>();
  private readonly asleep = new Set<ViewSchema>();

  constructor(protected readonly database: Database) {}

  abstract begin(writing: boolean, subscriptions: Subscriptions): Catalog | null;

  load(id: number): void {
    const schema = this.uncopied.get(id);
    if (!schema) return;
    this.uncopied.delete(id);
    const table = this.database.stored(schema);
    this.guarded(() => {
      for (const row of this.rowsOf(schema)) table.insert(row);
      table.rows.commit();
    });
  }

  loadForWriting(id: number): void {
    this.load(id);
  }

  loadView(view: ViewSchema): void {
    const { database } = this;
    if (!this.asleep.delete(view) || !database.remote.isFilled(view)) return;
    this.loadUnder(view.definition);
    this.guarded(() => {
      if (database.clock.isBehind) database.moveClock();
      database.keeper.addView(view);
    });
  }

  reading<T>(expr: Expr, work: () => T): T {
    this.loadUnder(expr);
    return work();
  }

  isAsleep(view: ViewSchema): boolean {
    return this.asleep.has(view);
  }

  forget(view: ViewSchema): void {
    this.asleep.delete(view);
  }

  // There is no file, so there are no pages and no saved indexes, and nothing is known of sources.
  readonly restoreIndex = () => false;
  readonly pin = () => () => {};
  readonly readingOf = () => undefined;
  readonly revisionOf = () => undefined;
  readonly piecesOf = () => null;
  readonly differs = () => false;
  readonly unfinishedErasure = () => null;
  loadForTick(): void {}
  loadWhole(): void {}
  commit(): void {}
  end(): void {}
  compact(): void {}
  close(): void {}

  protected abstract rowsOf(schema: TableSchema): Iterable<Row>;

  /** Comes after the database has been reopened, when it has empty tables and keeps no view. */
  protected startEmpty(): void {
    this.uncopied.clear();
    for (const schema of this.database.tablesInForce()) this.uncopied.set(schema.id, schema);
    for (const view of keptViews(this.database.committed).values()) this.asleep.add(view);
    this.isBroken = false;
  }

  protected loadTables(ids: readonly number[]): void {
    for (const id of ids) this.load(id);
  }

  private loadUnder(expr: Expr): void {
    const standInsOf = (id: number) => this.database.standIns.all.filter(({ remote }) => remote === id);
    this.loadTables([...tablesUnder(expr).values()].flatMap((it) => [it, ...standInsOf(it.id)]).map(({ id }) => id));
    for (const part of descendants(expr)) if (part.kind === 'view') this.loadView(part.view);
  }

  protected guarded(work: () => void): void {
    try {
      restoring(work);
    } catch (error) {
      this.isBroken = true;
      throw error;
    }
  }
}
