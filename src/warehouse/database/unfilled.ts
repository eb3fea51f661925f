// When unfilled views get what they lack: before a statement reads them, and when their tables' sources are read.

import { assumptionsOf, keptViews } from '../../core/typed/constraints.ts';
import type { Expr } from '../../core/typed/expr.ts';
import type { TableSchema, ViewSchema } from '../../core/typed/schema.ts';
import type { Declarations, Statement } from '../../core/typed/statement.ts';
import { descendants } from '../../core/typed/traverse.ts';
import { tableIdsUnder } from '../../core/typed/view-facts.ts';
import { Failure } from '../../core/values/failure.ts';
import { undoing } from '../../core/values/limits.ts';
import { memoized } from '../../core/values/memoized.ts';
import { queriesOf } from '../remote/reads.ts';
import { unfilledFailure, viewsReadBy } from '../remote/views.ts';
import type { Database } from './database.ts';

/** The unfilled views and guards that the statement reads. */
export function unfilledFor(database: Database, statement: Statement): ViewSchema[] {
  if (!hasRemote(database.committed.tables)) return [];
  const queries = statement.kind === 'explain' ? [statement.value] : queriesOf(statement);
  const readsAll = (query: Expr) =>
    [...descendants(query)].some((it) => it.kind === 'system' && (it.name === 'views' || it.name === 'tests'));
  if (statement.kind === 'verify' || queries.some(readsAll))
    return database.remote.unfilledAmong(keptViews(database.declarations).values());
  const definitions = 'views' in statement ? statement.views.map(({ definition }) => definition) : [];
  const guards = queriesOf(statement).flatMap((query) => assumptionsOf(query).guards);
  return database.remote.unfilledAmong([...[...queries, ...definitions].flatMap(viewsReadBy), ...guards]);
}

export const hasRemote = memoized((tables: Declarations['tables']) =>
  [...tables.values()].some(({ remote }) => remote),
);

/** Fills the views over tables that have just been read. Where the source cannot give the rows, the user is only told. */
export async function fillOver(database: Database, tables: readonly TableSchema[]): Promise<void> {
  for (const view of hasRemote(database.committed.tables) ? keptViews(database.declarations).values() : []) {
    const under = tableIdsUnder(view);
    const views = tables.some(({ id }) => under.has(id)) ? database.remote.unfilledAmong([view]) : [];
    if (views.length === 0) continue;
    const savepoint = database.savepoint();
    await database.builder.fill(views).catch((error) => {
      const failure = fetchFailure(views, error) as Failure;
      if (failure === error || database.loader?.isBroken) throw error;
      undoing(() => database.restore(savepoint));
      database.sources.connections.report(`${failure.message}; ${failure.hint}`);
    });
  }
}

/** Says which views a failure to reach a source has left unfilled. Any other error stays as it is. */
export function fetchFailure(views: readonly ViewSchema[], error: unknown): unknown {
  if (!(error instanceof Failure) || error.code === 'interrupted') return error;
  const hint = `${error.hint ?? 'mend that, and run this again'}; the view can also be dropped`;
  return new Failure(error.code, `${unfilledFailure(views[0]).message}, and fetching failed: ${error.message}`, hint);
}
