// A stored view is checked only when its `definition` is first read. Whatever goes over all views must therefore ask
// for no more than its facts, which were stored with it.

import { memoized } from '../values/memoized.ts';
import type { Expr, ReadTable, ReadView } from './expr.ts';
import type { ViewSchema } from './schema.ts';
import { descendants, tablesUnder } from './traverse.ts';

/** Only a view that has no guards and is over no remote table has its facts stored. */
export interface ViewFacts {
  /** As `tableIdsUnder` gives them. */
  readonly tables: readonly number[];
  /** As `inputsOf` gives them. */
  readonly inputs: string;
  readonly partsOfTime: readonly Expr[];
  /** The cache keys of the nodes that its own plan makes. Absent if it has never been planned. */
  readonly nodes?: readonly string[];
}

export const storedFacts = new WeakMap<ViewSchema, ViewFacts>();

/** The ids of the tables that the view reads, through other views too. */
export const tableIdsUnder = memoized(
  (view: ViewSchema): ReadonlySet<number> =>
    new Set(storedFacts.get(view)?.tables ?? tablesUnder(view.definition).keys()),
);

export const isOverRemote = memoized(
  (view: ViewSchema) => !storedFacts.has(view) && [...tablesUnder(view.definition).values()].some((it) => it.remote),
);

/** A text that is equal for views that directly read the same tables and views, and empty if one reads none. */
export const inputsOf = memoized((view: ViewSchema): string => {
  const nameOf = (read: ReadTable | ReadView) => JSON.stringify(read.kind === 'table' ? read.table.id : read.view.name);
  return storedFacts.get(view)?.inputs ?? [...new Set(directReads(view).map(nameOf))].sort().join();
});

export function directReads({ definition }: ViewSchema): (ReadTable | ReadView)[] {
  return [...descendants(definition)].filter((expr) => expr.kind === 'table' || expr.kind === 'view');
}
