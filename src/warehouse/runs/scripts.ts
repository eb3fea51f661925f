// Checks scripts, takes the lock if they write, and carries them out.
import { Rejection } from '../../core/diagnostics/diagnostic.ts';
import type { Expr } from '../../core/typed/expr.ts';
import { historiesAmong } from '../../core/typed/histories.ts';
import { isLive, type TableSchema } from '../../core/typed/schema.ts';
import { actionHas, type Statement } from '../../core/typed/statement.ts';
import { descendants } from '../../core/typed/traverse.ts';
import { Failure } from '../../core/values/failure.ts';
import {
  type Binding,
  type CheckedRun,
  type CheckHost,
  checkRun,
  type ScriptFile,
} from '../../language/checker/script.ts';
import type { Database } from '../database/database.ts';
import { placed } from '../failures.ts';
import { refuseOntoSources } from '../publishing/refusals.ts';
import { queriesOf } from '../remote/reads.ts';
import { fileTablesUnder, staleness } from '../sources/staleness.ts';
import { checkHostOf } from './check-host.ts';
import { describeAndRollBack, describeCatalog } from './dry-run.ts';
import { Execution, undoPoint } from './execution.ts';
import type { LockOptions } from './locks.ts';
import type { Observers } from './observers.ts';
import { needsLock } from './queries.ts';
import type { RunHost } from './run-host.ts';
import { checkRemoteTests, type TestResult, testResults } from './test-results.ts';

export interface RunOptions extends Observers, LockOptions {
  readonly bindings?: readonly Binding[];
  readonly dryRun?: boolean;
  /** Reports the tables under the run's queries whose files have changed since an earlier run read them. */
  readonly notesStaleness?: boolean;
  /** For a caller that looks at the files itself: takes the run's queries, and the tables whose sources it has read. */
  readonly takeQueries?: (database: Database, queries: readonly Expr[], read: readonly TableSchema[]) => void;
  /** Makes a dry run end by giving this every test, in place of describing its changes. No test refuses it, and it shows and exports nothing. */
  readonly takeTests?: (results: readonly TestResult[]) => void;
  /** For a caller that follows the script's files, and runs only what is new in them. */
  readonly scripts?: Pick<CheckHost, 'include' | 'select' | 'watch'>;
  /**
   * The files may end inside a block. They are then a part of a run that later calls continue: nothing is committed
   * until one ends outside a block, and a failure undoes only the part that failed.
   */
  readonly mayLeaveBlockOpen?: boolean;
}

/** These statements show nothing, so a run that has only had these can start again unnoticed. */
const SILENT: readonly Statement['kind'][] = ['declare', 'unchanged'];

const SHOWING: readonly Statement['kind'][] = ['print', 'explain', 'describe', 'export'];

export function runScripts(warehouse: RunHost, scripts: readonly ScriptFile[], options: RunOptions): Promise<string[]> {
  return warehouse.cycle.withLogs(options, async () =>
    execute(warehouse, await checked(warehouse, scripts, options), options, scripts[scripts.length - 1]),
  );
}

/** Only checking tells whether a run writes. If somebody else commits while it waits for the lock, it is checked again. */
async function checked(warehouse: RunHost, files: readonly ScriptFile[], options: RunOptions): Promise<CheckedRun> {
  const { database, locks, cycle, publisher } = warehouse;
  const { unfinished } = cycle;
  const check = async () => {
    const block = options.mayLeaveBlockOpen ? (unfinished?.block ?? null) : undefined;
    const host = { ...checkHostOf(warehouse, options.progress), ...options.scripts };
    const run = await checkRun(files, warehouse.catalog, host, options.bindings, block);
    const errors = run.diagnostics.filter(({ severity }) => severity === 'error');
    if (errors.length > 0) throw new Rejection(errors);
    return run;
  };
  if (unfinished) return check();
  warehouse.begin(false, options.watcher, true);
  locks.hold = 'checking';
  const { catalog } = warehouse;
  const run = await check();
  // Only a destination can say how it stands, and a process that is new has not asked yet.
  if (!options.dryRun && publisher.needsSurvey && run.statements.some(readsPublications)) {
    cycle.release();
    await publisher.survey();
    warehouse.begin(false, options.watcher, false);
    locks.hold = 'checking';
  }
  // A reader has met another process's declarations.
  if (warehouse.catalog !== catalog) return checked(warehouse, files, options);
  locks.hold = 'one commit';
  const writes = (it: Statement) => needsLock(database, it);
  if (options.dryRun) return run;
  const { histories } = database;
  if (!(run.statements.some(writes) || database.persistence?.differs(run.catalog) || histories.areBehind)) {
    histories.arePaused = true;
    return run;
  }
  try {
    await locks.lock(options, false);
  } catch (error) {
    // Declaring tables again changes nothing while their files are as they were. If they are not, the commit fails.
    const repeats = (it: Statement) => it.kind === 'declare' && !(it.table && isLive(it.table));
    const mayChangeNothing =
      run.statements.filter(writes).every(repeats) && !database.persistence?.differs(run.catalog);
    if (!(error instanceof Failure && error.code === 'read-only' && mayChangeNothing)) throw error;
    warehouse.begin(false, options.watcher, false);
    locks.hold = 'one commit';
    histories.arePaused = true;
  }
  return warehouse.catalog === catalog ? run : check();
}

function readsPublications(statement: Statement): boolean {
  const parts = queriesOf(statement).flatMap((query) => [...descendants(query)]);
  return parts.some((part) => part.kind === 'system' && part.name === 'publications');
}

async function execute(warehouse: RunHost, run: CheckedRun, options: RunOptions, file: ScriptFile): Promise<string[]> {
  const { statements, catalog, block } = run;
  const { database, cycle } = warehouse;
  const { unfinished, exports } = cycle;
  const { guesses } = database.sources.files.readings;
  const undoPart = unfinished && undoPoint(database, exports);
  const execution = new Execution(database, exports, options, unfinished?.undoBlock);
  const lastPlace = statements.at(-1)?.span ?? { file, start: 0, end: 0 };
  if (catalog.publications.some((it) => !warehouse.catalog.publications.includes(it)))
    await refuseOntoSources(warehouse.catalog, run, lastPlace);
  let changes: string[] = [];
  cycle.running = catalog;
  const lastChange = statements.findLastIndex((it) => !actionHas(it, 'readsOnly'));
  const firstToSeeAll = block ? -1 : statements.findIndex((it, i) => i > lastChange && queriesOf(it).length > 0);
  const work = async () => {
    for (const [i, statement] of statements.entries()) {
      // The rows are now those of the commit, so queries and exports can have the histories as it will leave them.
      if (i === firstToSeeAll && historiesAmong(database.declarations.tables).length > 0) {
        await execution.finish();
        await database.builder.declareDifferences();
        database.histories.record();
      }
      if (options.takeTests && SHOWING.includes(statement.kind)) continue;
      if (guesses.areOpen && !SILENT.includes(statement.kind)) await guesses.confirm();
      const waiting = execution.run(statement);
      if (waiting) await waiting;
    }
    await execution.finish();
    if (options.notesStaleness && database.persistence) {
      const tables = fileTablesUnder(database.declarations, statements.flatMap(queriesOf), execution.tablesRead);
      for (const line of await staleness(database.sources, tables)) options.report?.(line, 'stale');
    }
    options.takeQueries?.(database, statements.flatMap(queriesOf), execution.tablesRead);
    if (!block) await database.builder.declareDifferences();
    if (options.takeTests) {
      database.checkRows();
      options.takeTests(await testResults(database, lastPlace));
      warehouse.rollBack();
    } else if (options.dryRun) {
      const described = describeCatalog(warehouse.catalog, catalog);
      changes = [...describeAndRollBack(database, statements, () => warehouse.rollBack()), ...described];
    } else if (database.interprets && !block && !database.isAsCommitted) await checkRemoteTests(database, lastPlace);
  };
  const undo = () => {
    const isIntact = database.persistence?.isIntact ?? true;
    return undoPart && !execution.undidEarlierBlock && isIntact ? undoPart() : warehouse.rollBack();
  };
  await cycle.transact(options, work, block || options.dryRun ? null : catalog, undo).catch((error) => {
    throw placed(error, execution.writes.placeOf(error, statements) ?? lastPlace);
  });
  if (options.dryRun) return changes;
  cycle.unfinished = block && { catalog, block, undoBlock: execution.undoBlock };
  if (options.report) for (const line of database.sources.rejects.notes(execution.tablesRead)) options.report(line);
  for (const line of statements.flatMap((it) => (it.kind === 'report' && it.isOutcome ? it.lines : [])))
    options.report?.(line);
  try {
    if (!block) await exports.publish();
  } catch (error) {
    throw placed(error, statements.findLast(({ kind }) => kind === 'export')?.span ?? lastPlace);
  }
  return [];
}
