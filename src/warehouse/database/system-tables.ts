import { type ReadSystem, readView } from '../../core/typed/expr.ts';
import { sortBag } from '../../core/values/collections.ts';
import type { Value } from '../../core/values/value.ts';
import type { Database } from './database.ts';

/** The rows of the system tables that describe stored state. */
export const SYSTEM_TABLES: Record<Exclude<ReadSystem['name'], 'now'>, (database: Database) => Value> = {
  tables: (database) =>
    sortBag(
      Array.from(database.declarations.tables.values(), (schema) =>
        schema.remote
          ? [schema.name, 0, 0]
          : [schema.name, database.table(schema).size, database.table(schema).bytes()],
      ),
    ),
  views: (database) =>
    sortBag(
      [...database.declarations.views.values()]
        .filter(({ test }) => !test)
        .map((view) => {
          const rows = database.sizeOf(view);
          const { bytes, incremental } = database.explain(readView(view));
          return [view.name, rows, bytes + database.standIns.bytesOf(view.name), incremental];
        }),
    ),
  tests: (database) =>
    sortBag(
      [...database.declarations.views.values()]
        .filter(({ test }) => test)
        .map((view) => [view.name, view.test === 'blocking', database.failuresOf(view)]),
    ),
  adaptations: ({ history, declarations }) =>
    sortBag(
      [...history.adaptations]
        .filter(([view, { isRedefinition }]) => isRedefinition && declarations.views.has(view))
        .map(([view, { method, read, shipped = 0 }]) => [view, method, sortBag([...read]), shipped]),
    ),
  auxiliary: ({ standIns }) => standIns.describe(),
  sources: ({ original }) => original.sources.statuses.describe(),
  publications: ({ original }) => original.publications(),
  queues: ({ sources }) => sources.queue.describe(),
  rejects: ({ sources }) => sources.rejects.describe(),
};
