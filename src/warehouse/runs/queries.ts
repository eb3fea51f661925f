// Scripts that only query. They need no turn among the runs, since the last commit can answer them at any moment.
import { actionHas, type Statement } from '../../core/typed/statement.ts';
import { Failure } from '../../core/values/failure.ts';
import type { Exact } from '../../core/values/value.ts';
import type { CheckHost } from '../../language/checker/script.ts';
import type { Database } from '../database/database.ts';
import { unfilledFor } from '../database/unfilled.ts';
import { mayGoToSource } from '../remote/reads.ts';
import { includedScript } from '../script-files.ts';
import { Execution } from './execution.ts';
import { Exports } from './exports.ts';
import type { Observers } from './observers.ts';

function noSources(): never {
  throw new Failure('read-only', 'a query reads no source');
}

/** A script that needs a source fails its check with this, before it has asked one. */
export const WITHOUT_SOURCES: CheckHost = {
  include: includedScript,
  describeSource: noSources,
  describeSchema: noSources,
  isDatabase: noSources,
};

/** Whether the statement must have the write lock. */
export function needsLock(database: Database, statement: Statement): boolean {
  return (
    !actionHas(statement, 'readsOnly') ||
    mayGoToSource(statement, database.interprets) ||
    unfilledFor(database, statement).length > 0
  );
}

export function isQuery(database: Database, statement: Statement): boolean {
  return statement.kind !== 'export' && !actionHas(statement, 'declares') && !needsLock(database, statement);
}

/** Carries out queries without a pause. Their `now` is `time`, even in the midst of a run that began long ago. */
export function answer(database: Database, statements: readonly Statement[], observers: Observers, time: Exact): void {
  const { clock, declarations } = database;
  const former = clock.now;
  const execution = new Execution(database, new Exports(), observers, undefined);
  clock.now = time;
  try {
    for (const statement of statements) void execution.run(statement);
  } finally {
    [clock.now, database.declarations] = [former, declarations];
  }
}
