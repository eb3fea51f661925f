import type { ViewSchema } from '../core/schema.ts';
import type { Declarations, Statement } from '../core/statement.ts';
import { showName } from '../core/type.ts';
import type { Follower } from '../engine/evaluator.ts';
import { rowCount } from '../values/show.ts';
import type { Database } from '../warehouse/database.ts';
import type { Watcher } from '../warehouse/warehouse.ts';

const WRITES = new Set<Statement['kind']>(['insert', 'upsert', 'update', 'delete', 'refresh']);

export interface Change {
  /** Such as `view revenue`. */
  readonly subject: string;
  readonly effect: string;
}

/** Finds what each entry does to the views. A view is followed from the first write after its declaration. */
export class ViewChanges implements Watcher {
  private readonly followers = new Map<ViewSchema, Follower>();
  /** What was in force when the entry began. */
  private before: Declarations;
  private changes: Change[] = [];

  constructor(private readonly database: Database) {
    this.before = database.declarations;
  }

  /** Gives what the entry changed. A table or view that it declared is given with its size. */
  async during(entry: () => Promise<unknown>): Promise<Change[]> {
    this.before = this.database.declarations;
    await entry();
    return this.changes;
  }

  beforeStatement(statement: Statement): void {
    if (statement.kind === 'rollback') this.before = statement.declarations;
    if (!WRITES.has(statement.kind) && !(statement.kind === 'declare' && statement.table?.source)) return;
    const { declarations, evaluator } = this.database;
    for (const view of this.before.views.values()) {
      if (!this.followers.has(view) && declarations.views.get(view.name) === view) {
        this.followers.set(view, evaluator.follow(view));
      }
    }
  }

  afterStatements(): void {
    const { database, before } = this;
    const { tables, views } = database.declarations;
    this.changes = [];
    const note = (kind: string, name: string, effect: string | null) => {
      if (effect) this.changes.push({ subject: `${kind} ${showName(name)}`, effect });
    };
    for (const [name, table] of tables) {
      if (table.source && before.tables.get(name) !== table) note('table', name, rowCount(database.table(table).size));
    }
    for (const [name, view] of views) {
      note('view', name, before.views.get(name) === view ? this.difference(view) : rowCount(database.sizeOf(view)));
    }
    this.stopFollowing((view) => views.get(view.name) !== view);
  }

  afterCatchingUp(): void {
    this.before = this.database.declarations;
  }

  beforeUndo(): void {
    this.stopFollowing(() => true);
  }

  private difference(view: ViewSchema): string | null {
    let added = 0;
    let removed = 0;
    this.followers.get(view)?.changes((_, weight) => {
      if (weight > 0) added += weight;
      else removed -= weight;
    });
    return added + removed > 0 ? `${rowCount(added)} added, ${removed} removed` : null;
  }

  private stopFollowing(isOver: (view: ViewSchema) => boolean): void {
    for (const [view, follower] of this.followers) {
      if (!isOver(view)) continue;
      follower.close();
      this.followers.delete(view);
    }
  }
}
