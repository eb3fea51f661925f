import { rowCount } from '../../core/conversions/show.ts';
import { sameType } from '../../core/typed/join.ts';
import type { ViewSchema } from '../../core/typed/schema.ts';
import { actionHas, type Declarations, type Statement } from '../../core/typed/statement.ts';
import { isCollection, showName } from '../../core/typed/type.ts';
import { difference } from '../../core/values/collections.ts';
import type { Value } from '../../core/values/value.ts';
import type { Follower } from '../../engine/evaluator.ts';
import type { Database } from '../../warehouse/database/database.ts';
import type { Watcher } from '../../warehouse/warehouse.ts';

/** Up to this size, a view above a redefined one is compared with what it was. */
const COMPARED_ROWS = 10_000;

interface Change {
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
  /** The views that the entry has declared again. */
  private readonly redefined = new Set<string>();
  /** The values of the small views that were above those. They are read ahead, since a redefinition takes their state. */
  private readonly formerValues = new Map<ViewSchema, Value>();
  /** The entry has changed tables, so that a replaced view no longer holds what it did before. */
  private hasWritten = false;

  constructor(private readonly database: Database) {
    this.before = database.declarations;
  }

  /** Gives what the entry changed. A table or view that it declared is given with its size. */
  async during(entry: () => Promise<unknown>): Promise<Change[]> {
    this.before = this.database.declarations;
    this.redefined.clear();
    this.hasWritten = false;
    await entry().finally(() => this.formerValues.clear());
    return this.changes;
  }

  beforeStatement(statement: Statement): void {
    if (statement.kind === 'rollback') {
      this.before = statement.declarations;
      this.redefined.clear();
    }
    for (const name of redefinedBy(statement)) this.redefined.add(name);
    if (statement.kind === 'declare' && !this.hasWritten) for (const view of statement.views) this.remember(view);
    this.hasWritten ||= statement.kind === 'reshape';
    if (!actionHas(statement, 'changesRows') && !(statement.kind === 'declare' && statement.table?.source)) return;
    this.hasWritten = true;
    const { declarations } = this.database;
    for (const view of this.before.views.values()) {
      if (!this.followers.has(view) && declarations.views.get(view.name) === view) {
        this.followers.set(view, this.database.follow(view));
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
      if (table.source && !table.remote && before.tables.get(name) !== table)
        note('table', name, rowCount(database.table(table).size));
    }
    for (const [name, view] of views) note(view.test ? 'test' : 'view', name, this.effectOn(view));
    this.stopFollowing((view) => views.get(view.name) !== view);
  }

  afterCatchingUp(): void {
    this.before = this.database.declarations;
  }

  beforeUndo(): void {
    this.stopFollowing(() => true);
  }

  private remember(view: ViewSchema): void {
    const { database, formerValues } = this;
    const former = this.before.views.get(view.name);
    if (!former || this.redefined.has(view.name) || database.history.latest(view.name) !== former) return;
    if (database.canAsk(former) && haveOneType(former, view) && database.sizeOf(former) <= COMPARED_ROWS)
      formerValues.set(former, database.valueOfView(former));
  }

  private effectOn(view: ViewSchema): string | null {
    const { database } = this;
    const former = this.before.views.get(view.name);
    const adaptation = database.history.adaptations.get(view.name);
    const method = this.redefined.has(view.name) ? adaptation?.method : undefined;
    if (former === view) return this.followed(view) ?? method ?? null;
    const size = database.sizeOf(view);
    if (method) return `${showMethod(method)}, ${rowCount(size)}`;
    if (!former && adaptation) return `${rowCount(size)}, started from view ${showName(adaptation.origin)}`;
    const isComparable =
      former &&
      !this.hasWritten &&
      database.history.howBuilt.has(view) &&
      size <= COMPARED_ROWS &&
      this.formerValues.has(former) &&
      haveOneType(former, view);
    return isComparable ? this.compared(former, view) : rowCount(size);
  }

  private compared(former: ViewSchema, view: ViewSchema): string | null {
    const [had, has] = [this.formerValues.get(former), this.database.valueOfView(view)].map((value) =>
      isCollection(view.definition.type) ? ((value as readonly Value[] | null) ?? []) : [value as Value],
    );
    return showDifference(difference(has, had).length, difference(had, has).length);
  }

  private followed(view: ViewSchema): string | null {
    let added = 0;
    let removed = 0;
    this.followers.get(view)?.changes((_, weight) => {
      if (weight > 0) added += weight;
      else removed -= weight;
    });
    return showDifference(added, removed);
  }

  private stopFollowing(isOver: (view: ViewSchema) => boolean): void {
    for (const [view, follower] of this.followers) {
      if (!isOver(view)) continue;
      follower.close();
      this.followers.delete(view);
    }
  }
}

function redefinedBy(statement: Statement): readonly string[] {
  if (statement.kind === 'unchanged') return statement.names;
  return statement.kind === 'declare' ? (statement.redefined ?? []) : [];
}

function haveOneType(former: ViewSchema, view: ViewSchema): boolean {
  return sameType(former.definition.type, view.definition.type);
}

function showMethod(method: string): string {
  if (method === 'unchanged') return method;
  return method === 'recompute' ? 'recomputed' : `adapted by ${method}`;
}

function showDifference(added: number, removed: number): string | null {
  return added + removed > 0 ? `${rowCount(added)} added, ${removed} removed` : null;
}
