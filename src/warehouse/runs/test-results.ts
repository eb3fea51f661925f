import type { Span } from '../../core/diagnostics/diagnostic.ts';
import { type Expr, readView } from '../../core/typed/expr.ts';
import type { ViewSchema } from '../../core/typed/schema.ts';
import { counterOf, offendersOf } from '../../core/typed/tests.ts';
import type { Database } from '../database/database.ts';
import { FailedTest, firstOffenders, type Offenders } from '../tables/tests.ts';
import { Execution } from './execution.ts';
import { Exports } from './exports.ts';
import type { Observers } from './observers.ts';

export interface TestResult {
  readonly test: ViewSchema;
  readonly failures: number;
  /** Null if it passes, or is a Bool that has no rows to show. */
  readonly offenders: Offenders | null;
}

/** The interpreter keeps no rows of remote tables, so a commit cannot check the blocking tests over them. This asks the sources. */
export async function checkRemoteTests(database: Database, span: Span): Promise<void> {
  const isUnchecked = (test: ViewSchema) => test.test === 'blocking' && !database.counterOf(test);
  const failed = (await testResults(database, span, isUnchecked)).find(({ failures }) => failures > 0);
  if (failed) throw new FailedTest(failed.test, failed.offenders);
}

/** The tests as they stand in the open run, by name. Each is asked as a statement would, so remote tables are fetched. */
export async function testResults(
  database: Database,
  span: Span,
  isWanted = (_: ViewSchema) => true,
): Promise<TestResult[]> {
  const { declarations } = database;
  const ask = (value: Expr, observers: Observers) =>
    new Execution(database, new Exports(), observers, undefined).run({ kind: 'print', value, span, declarations });
  const results: TestResult[] = [];
  for (const test of [...declarations.views.values()].filter((view) => view.test && isWanted(view))) {
    const result = { test, failures: 0, offenders: null as Offenders | null };
    const observers: Observers = {
      print(output) {
        if (output.kind === 'value') result.failures = Number(output.value);
      },
      printPending(rows) {
        result.offenders = firstOffenders(rows.type.element, rows.sortInto);
      },
    };
    await ask(readView(counterOf(test)), observers);
    const offenders = result.failures > 0 && offendersOf(test);
    if (offenders) await ask(offenders, observers);
    results.push(result);
  }
  return results.sort((a, b) => (a.test.name < b.test.name ? -1 : 1));
}
