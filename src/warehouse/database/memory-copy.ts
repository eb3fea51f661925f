// What the mirror of a warehouse in memory has in place of a file: the original's last commit. A table is copied when it
// is first read, and a view is derived when it is. Later commits are passed on as changes, so that is paid for once.
import { keptViews } from '../../core/typed/constraints.ts';
import type { Expr } from '../../core/typed/expr.ts';
import type { TableSchema, ViewSchema } from '../../core/typed/schema.ts';
import { descendants, tablesUnder } from '../../core/typed/traverse.ts';
import { invariant } from '../../core/values/invariant.ts';
import { restoring } from '../../core/values/limits.ts';
import type { Catalog } from '../../language/checker/script.ts';
import { committedRows, uncommittedChanges } from '../tables/committed-rows.ts';
import type { Row } from '../tables/stored-table.ts';
import type { Database } from './database.ts';
import type { Loader, Persistence } from './persistence.ts';
import type { Subscriptions } from './subscriptions.ts';

/** Past this many changes, and half of a table's size, it is cheaper to copy the table again. */
const FEW_CHANGES = 10_000;

export class MemoryCopy implements Persistence, Loader {
  readonly loader = this;
  readonly nodes = null;
  readonly owner = '';
  readonly commitId = 0;
  readonly isIntact = true;
  isBroken = false;
  /** Everything must be let go of, and copied again when it is needed. */
  private isOutdated = true;
  private changes: { schema: TableSchema; removed: Row[]; added: Row[] }[] = [];
  private readonly uncopied = new Map<number, TableSchema>();
  private readonly asleep = new Set<ViewSchema>();

  constructor(
    private readonly database: Database,
    private readonly original: Database,
    private readonly committedCatalog: () => Catalog,
  ) {}

  /** To be called when nothing can keep the original from committing any more. */
  beforeOriginalCommits(): void {
    const { original } = this;
    this.isOutdated ||= original.declaresAnything;
    for (const { schema, rows } of original.written) {
      if (this.isOutdated || this.uncopied.has(schema.id)) continue;
      if (rows.writes > FEW_CHANGES + rows.size / 2) this.isOutdated = true;
      else if (rows.writes > 0) this.changes.push({ schema, ...uncommittedChanges(rows, schema) });
    }
  }

  begin(writing: boolean, subscriptions: Subscriptions): Catalog {
    invariant(!writing, 'a mirror is only read');
    const { database, original, changes } = this;
    this.changes = [];
    subscriptions.closeEnded();
    this.guarded(() => {
      if (this.isOutdated || this.isBroken) return subscriptions.across(() => this.reopen(), true, !this.isBroken);
      database.metadata.adopt(original.metadata.committed);
      if (changes.length === 0) return;
      for (const { schema, removed, added } of changes) {
        const table = database.forWriting(schema);
        for (const row of removed) table.removeByKey(schema.key.length > 0 ? schema.key.map((i) => row[i]) : row);
        for (const row of added) table.insert(row);
      }
      database.state.settle();
      database.commit();
      subscriptions.collect();
    });
    database.history.reset(original.history.committedAdaptations);
    return this.committedCatalog();
  }

  load(id: number): void {
    const schema = this.uncopied.get(id);
    if (!schema) return;
    this.uncopied.delete(id);
    const table = this.database.stored(schema);
    this.guarded(() => {
      for (const row of committedRows(this.original.stored(schema).rows, schema)) table.insert(row);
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

  private loadUnder(expr: Expr): void {
    for (const { id } of tablesUnder(expr).values()) {
      this.load(id);
      for (const standIn of this.database.standIns.all) if (standIn.remote === id) this.load(standIn.id);
    }
    for (const part of descendants(expr)) if (part.kind === 'view') this.loadView(part.view);
  }

  private reopen(): void {
    const { database, original } = this;
    database.reopen(original.committed, original.metadata.committed);
    this.uncopied.clear();
    for (const schema of database.tablesInForce()) this.uncopied.set(schema.id, schema);
    for (const view of keptViews(database.committed).values()) this.asleep.add(view);
    this.isOutdated = this.isBroken = false;
  }

  private guarded(work: () => void): void {
    try {
      restoring(work);
    } catch (error) {
      this.isBroken = true;
      throw error;
    }
  }
}
