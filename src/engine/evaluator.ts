import { type Expr, type ReadSystem, readView } from '../core/typed/expr.ts';
import type { TableSchema, ViewSchema } from '../core/typed/schema.ts';
import { isCollection } from '../core/typed/type.ts';
import type { EntryOrder, Sorter } from '../core/values/sorting.ts';
import type { Value } from '../core/values/value.ts';
import type { Branch } from '../plan/algebra/form.ts';
import type { Offer } from '../plan/optimise/unstored.ts';
import type { Plan } from '../plan/plan.ts';
import type { Adaptation, Declared } from './adaptation.ts';
import type { Feed } from './state/feed.ts';
import type { Table } from './state/table.ts';

export type Emit = (element: Value, weight: number) => void;

/** The tables and the `system` values that queries read. */
export interface Base {
  table(schema: TableSchema): Table;
  system(name: ReadSystem['name']): Value;
  /** Gives the plan of a view that reads remote tables, in which hidden tables stand in for those. */
  relocated?(view: ViewSchema): Plan | undefined;
  /** As `SkipsStoring`. Without it, every view is stored. */
  skipsStoring?(view: ViewSchema, offer: Offer, branch: Branch): boolean;
}

/** The net changes to a view's elements, or to its one value if it is no collection. */
export interface Follower {
  /** The definition that it follows now. */
  readonly view: ViewSchema;
  /** A follower that has one announces its changes there, so that a commit need not ask it. */
  readonly feed?: Feed;
  /** Emits the changes since the last call. */
  changes(emit: Emit): void;
  close(): void;
}

export interface ViewKeeper {
  addView(view: ViewSchema): void;
  removeView(view: ViewSchema): void;
  valueOfView(view: ViewSchema): Value;
  /** If it `isLasting`, it may go on with a redefinition of the same type, whose difference is then among its changes. */
  follow(view: ViewSchema, isLasting?: boolean): Follower;
  /** True only if the view is a kept comprehension with no elements. It is quick, and may always say false. */
  storesNothing(view: ViewSchema): boolean;
  /** Lets go of all derived state, calls `repairTables`, and derives it again. */
  rebuild(repairTables: () => void): void;
}

/** Keeps views and answers queries. `Engine` does so by compiled plans, and `Reference` by the interpreter. */
export interface Evaluator extends ViewKeeper {
  /**
   * Starts keeping all the views or, if it throws, none. Each comes after those that it reads. The result is null for a
   * new view that was computed from its inputs.
   */
  declareViews(views: readonly Declared[]): (Adaptation | null)[];
  value(expr: Expr): Value;
  /** The elements of a collection, in no fixed order. `emit` must not change a table. */
  each(expr: Expr, emit: Emit): void;
  /** Fills a sorter with a collection that is never null. If that can only be computed whole, it gives the value instead. */
  sortInto<T extends Sorter>(expr: Expr, sorterFor: (order: EntryOrder) => T): T | readonly Value[];
}

/** Gives a view's elements or, if it is no collection, its one value. */
export function eachOfView(evaluator: Pick<Evaluator, 'value' | 'each'>, view: ViewSchema, emit: Emit): void {
  const expr = readView(view);
  if (isCollection(expr.type)) evaluator.each(expr, emit);
  else emit(evaluator.value(expr), 1);
}
