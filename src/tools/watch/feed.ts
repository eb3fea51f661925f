import { constraintsKept } from '../../core/typed/constraints.ts';
import { readView } from '../../core/typed/expr.ts';
import type { Declarations } from '../../core/typed/statement.ts';
import { isCollection, type Type } from '../../core/typed/type.ts';
import type { Value } from '../../core/values/value.ts';
import type { ChangeReader } from '../../warehouse/feed/change-reader.ts';
import type { Rows } from '../../warehouse/feed/view-commit.ts';
import type { Warehouse } from '../../warehouse/warehouse.ts';

/** Net changes to one view: a weight is the number of copies that came, or if negative, went. */
export interface ViewChange {
  readonly view: string;
  readonly rows: { readonly text: string; readonly weight: number }[];
}

/** Gathers the committed changes to every view of a warehouse, with each row as text. */
export class ViewFeed {
  private readonly followed = new Set<string>();
  private known: Declarations['views'] | null = null;
  private readonly ready = new Map<string, ChangeReader>();
  private readonly gathered = new Map<string, Map<string, number>>();

  /** Equal rows must have equal text. */
  constructor(
    private readonly warehouse: Warehouse,
    private readonly show: (value: Value, type: Type) => string,
  ) {}

  get lacksViews(): boolean {
    return this.known !== this.warehouse.database.declarations.views;
  }

  /** Starts to read all views, inside a read of the warehouse. With `areNew`, their present rows count as added. */
  followViews(areNew: boolean): void {
    const { database, subscriptions } = this.warehouse;
    const { declarations } = database;
    database.enforce(constraintsKept(declarations).filter((it) => it.guards && database.canAsk(it)));
    this.gatherReady();
    this.known = declarations.views;
    for (const [name, view] of declarations.views) {
      if (this.followed.has(name)) continue;
      const reader = subscriptions.reader(name, { keepsUp: true });
      reader.onReady = () => this.ready.set(name, reader);
      this.followed.add(name);
      if (!areNew) continue;
      const expr = readView(view);
      const { type } = expr;
      if (isCollection(type))
        database.each(expr, (row, weight) => this.gather(name, { type: type.element, changes: [row, weight] }));
      else this.gather(name, { type, changes: [database.value(expr), 1] });
    }
  }

  /** Gives the changes since the last call. */
  take(): ViewChange[] {
    this.gatherReady();
    const changes = Array.from(this.gathered, ([view, weights]) => ({
      view,
      rows: Array.from(weights, ([text, weight]) => ({ text, weight })).filter(({ weight }) => weight !== 0),
    }));
    this.gathered.clear();
    return changes.filter(({ rows }) => rows.length > 0);
  }

  private gatherReady(): void {
    for (const [name, reader] of this.ready) {
      for (let commit = reader.take(); commit; commit = reader.take()) {
        if (commit.former) this.gather(name, commit.former);
        this.gather(name, commit);
      }
    }
    this.ready.clear();
  }

  private gather(view: string, { type, changes }: Rows): void {
    const weights = this.gathered.get(view) ?? new Map<string, number>();
    this.gathered.set(view, weights);
    for (let at = 0; at < changes.length; at += 2) {
      const text = this.show(changes[at], type);
      weights.set(text, (weights.get(text) ?? 0) + (changes[at + 1] as number));
    }
  }
}
