import { readTable } from '../../core/typed/histories.ts';
import type { TableSchema, ViewSchema } from '../../core/typed/schema.ts';
import type { Declarations } from '../../core/typed/statement.ts';
import { memoized } from '../../core/values/memoized.ts';

const mirrorOf = memoized(
  (table: TableSchema): ViewSchema => ({ name: table.name, definition: readTable(table), mirrors: true }),
);

/** The view of that name, or for a table a view that has its rows and stores nothing, so that it can be followed. */
export function viewOrMirror({ views, tables }: Declarations, name: string): ViewSchema | undefined {
  const table = tables.get(name);
  return table ? mirrorOf(table) : views.get(name);
}
