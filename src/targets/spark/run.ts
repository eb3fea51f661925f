import { rowCount } from '../../core/conversions/show.ts';
import { Rejection, type Span } from '../../core/diagnostics/diagnostic.ts';
import type { Declarations } from '../../core/typed/statement.ts';
import { Failure } from '../../core/values/failure.ts';
import type { Relocate } from '../../language/checker/saved/form.ts';
import { restoreCatalog, saveCatalog } from '../../language/checker/saved.ts';
import { type Catalog, checkRun, EMPTY_CATALOG, type ScriptFile } from '../../language/checker/script.ts';
import { placed } from '../../warehouse/failures.ts';
import { queriesOf } from '../../warehouse/remote/reads.ts';
import { guardMemory } from '../../warehouse/runs/memory-guard.ts';
import { includedScript } from '../../warehouse/script-files.ts';
import { systemTime, type TimeSource } from '../../warehouse/tables/clock.ts';
import type { RunOptions } from '../../warehouse/warehouse.ts';
import { netted } from '../sql/relation.ts';
import { parenthesised } from '../sql/text.ts';
import { parseAddress } from './address.ts';
import { CommitAttempt } from './commits.ts';
import { unsupported } from './errors.ts';
import { Execution } from './execution.ts';
import { Files } from './files/files.ts';
import { type Connection, connect } from './hive.ts';
import { sizeOf } from './manifest.ts';
import { publicViewsOf } from './public-views.ts';
import type { Queries } from './queries.ts';
import { rehearse } from './rehearsal.ts';
import { configure } from './session.ts';

type Options = Pick<RunOptions, 'bindings' | 'dryRun' | 'print' | 'report'> & { readonly now?: TimeSource };

const asItIs: Relocate = (source) => source;

/** One run on Spark, all or nothing. Throws a `Rejection` or a `Failure`. A dry run gives what it would have changed. */
export async function runOnCluster(
  address: string,
  scripts: readonly ScriptFile[],
  options: Options,
): Promise<string[]> {
  const parsed = parseAddress(address);
  const connection = await connect(parsed);
  return runThrough(connection, parsed.database, scripts, options).finally(() => connection.close());
}

export async function runThrough(
  connection: Connection,
  database: string,
  scripts: readonly ScriptFile[],
  options: Options,
): Promise<string[]> {
  guardMemory();
  const now = (options.now ?? systemTime)();
  await configure(connection);
  const attempt = await CommitAttempt.begin(connection, database);
  const committed = attempt.base ? restoreCatalog(attempt.base.catalog, asItIs) : EMPTY_CATALOG;
  const files = new Files(connection);
  const { statements, catalog } = await checked(scripts, committed, files, options);
  rehearse(statements, now);

  const execution = new Execution(attempt, files, options, now);
  let place: Span = { file: scripts[scripts.length - 1], start: 0, end: 0 };
  try {
    for (const statement of statements) {
      place = statement.span;
      await execution.perform(statement);
    }
    await execution.finish(catalog.declarations, committed.declarations);
    for (const line of await execution.staleness(catalog.declarations, statements.flatMap(queriesOf)))
      options.report?.(line, 'stale');
    if (options.dryRun) return await describeChanges(execution.queries, catalog.declarations, committed.declarations);
    await commit(attempt, execution, catalog, catalog !== committed);
  } catch (error) {
    throw placed(await attempt.explained(error), place);
  } finally {
    await attempt.abandon();
  }
  const warn = (line: string) => options.report?.(`warning: ${line}`);
  await attempt.tidy(warn).catch((error) => {
    if (!(error instanceof Failure)) throw error;
    warn(`the run has taken effect, but other users of Spark may not see that until the next one: ${error.message}`);
  });
  return [];
}

async function checked(scripts: readonly ScriptFile[], catalog: Catalog, files: Files, { bindings }: Options) {
  const run = await checkRun(
    scripts,
    catalog,
    {
      include: includedScript,
      isDatabase: () => false,
      describeSource: (source, declared, inferRest) => files.describe(source, declared, inferRest),
      describeSchema: () =>
        Promise.reject(
          unsupported('a schema or table from a database, a folder or a workbook', 'declare each table from its files'),
        ),
    },
    bindings,
  );
  const errors = run.diagnostics.filter(({ severity }) => severity === 'error');
  if (errors.length > 0) throw new Rejection(errors);
  return run;
}

/** A run that has changed nothing makes no commit. */
async function commit(
  attempt: CommitAttempt,
  execution: Execution,
  catalog: Catalog,
  declares: boolean,
): Promise<void> {
  const { declarations } = catalog;
  const ids = new Set(Array.from(declarations.tables.values(), ({ id }) => id));
  const state = {
    relations: execution.batches.saved(),
    fingerprints: [...execution.fingerprints].filter(([id]) => ids.has(id)),
  };
  const { relations = [], fingerprints = [] } = attempt.base ?? {};
  if (!declares && JSON.stringify(state) === JSON.stringify({ relations, fingerprints })) return;
  const publicViews = publicViewsOf(declarations, execution.queries);
  await attempt.commit({ catalog: saveCatalog(catalog, asItIs), ...state, publicViews });
}

/** One line for each difference from the last commit that a finished run would make. */
async function describeChanges(queries: Queries, declarations: Declarations, committed: Declarations) {
  const { connection, batches, translator } = queries;
  const [changed, declared]: string[][] = [[], []];
  for (const [name, table] of declarations.tables) {
    const [old, relation] = [committed.tables.get(name), translator.table(table)];
    const written = batches.of(relation, 'written');
    if (old?.id !== table.id) {
      declared.push(`${old ? 'replace' : 'create'} table ${name} with ${rowCount(sizeOf(written))}`);
    } else if (written.length > 0) {
      const net = parenthesised(netted(relation.columns, batches.union(relation, written)));
      const added = Number((await connection.rows(`select sum(weight) from ${net} where weight > 0`))[0][0]);
      const removed = added - sizeOf(written);
      if (added + removed > 0)
        changed.push(`change table ${name}: ${rowCount(added)} added, ${rowCount(removed)} removed`);
    }
  }
  for (const [name, view] of declarations.views) {
    const old = committed.views.get(name);
    if (old === view) continue;
    const size = rowCount(await queries.sizeOf(view, declarations));
    declared.push(`${old ? 'redefine' : 'create'} view ${name} with ${size}`);
  }
  const gone = (kind: 'table' | 'view') =>
    [...committed[`${kind}s`].keys()]
      .filter((name) => !declarations[`${kind}s`].has(name))
      .map((name) => `drop ${kind} ${name}`);
  return [...changed, ...declared, ...gone('table'), ...gone('view')];
}
