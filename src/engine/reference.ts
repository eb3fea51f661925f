import { interpret } from '../core/interpreter/interpret.ts';
import { type Expr, type ReadTable, readView } from '../core/typed/expr.ts';
import type { ViewSchema } from '../core/typed/schema.ts';
import { isCollection } from '../core/typed/type.ts';
import { difference, sortBag } from '../core/values/collections.ts';
import { same, type Value } from '../core/values/value.ts';
import type { Adaptation, Declared } from './adaptation.ts';
import type { Base, Emit, Evaluator, Follower } from './evaluator.ts';
import type { Table } from './state/table.ts';

/** Evaluates with the reference interpreter. It stores no view, but computes one when it is read. */
export class Reference implements Evaluator {
  private readonly bags = new WeakMap<Table, { version: number; columns: object; rows: Value }>();

  constructor(private readonly base: Base) {}

  addView(): void {}

  removeView(): void {}

  declareViews(views: readonly Declared[]): (Adaptation | null)[] {
    return views.map(({ former }) => former && { method: 'recompute', origin: former.name, read: [], steps: [] });
  }

  /** `views` may carry the values of views from one call to the next, while no table changes. */
  value(expr: Expr, views = new Map<ViewSchema, Value>()): Value {
    return interpret(expr, (source) => {
      if (source.kind === 'system') return this.base.system(source.name);
      if (source.kind === 'table') return this.rows(source);
      if (!views.has(source.view)) views.set(source.view, this.value(source.view.definition, views));
      return views.get(source.view) as Value;
    });
  }

  valueOfView(view: ViewSchema): Value {
    return this.value(readView(view));
  }

  each(expr: Expr, emit: Emit): void {
    for (const element of (this.value(expr) as readonly Value[] | null) ?? []) emit(element, 1);
  }

  sortInto(expr: Expr): readonly Value[] {
    return this.value(expr) as readonly Value[];
  }

  follow(view: ViewSchema): Follower {
    const elements = (): readonly Value[] => {
      const value = this.valueOfView(view);
      return isCollection(view.definition.type) ? ((value as readonly Value[] | null) ?? []) : [value];
    };
    let before = elements();
    return {
      view,
      changes: (emit) => {
        const now = elements();
        emitRuns(difference(before, now), -1, emit);
        emitRuns(difference(now, before), 1, emit);
        before = now;
      },
      close: () => {},
    };
  }

  storesNothing(): boolean {
    return false;
  }

  rebuild(repairTables: () => void): void {
    repairTables();
  }

  private rows({ table: schema, numbered }: ReadTable): Value {
    const table = this.base.table(schema);
    const values = (row: number) => schema.columns.map(({ id }) => table.byId[id].get(row));
    if (numbered) return Array.from(table.rows(), (row) => [row, values(row)]);
    let bag = this.bags.get(table);
    if (bag?.version !== table.version || bag.columns !== schema.columns) {
      bag = { version: table.version, columns: schema.columns, rows: sortBag(Array.from(table.rows(), values)) };
      this.bags.set(table, bag);
    }
    return bag.rows;
  }
}

function emitRuns(elements: readonly Value[], sign: number, emit: Emit): void {
  const sorted = sortBag([...elements]);
  for (let start = 0, end = 1; start < sorted.length; end++) {
    if (end < sorted.length && same(sorted[start], sorted[end])) continue;
    emit(sorted[start], sign * (end - start));
    start = end;
  }
}
