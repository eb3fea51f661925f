// Statements that read remote tables themselves: queries, traces and `verify`. A remote table is empty at all other times.
// For such a statement, the rows that it reads are put into the table, and cleared away afterwards.

import { buildsFromTables, forEachBinding, partsFollowedWhole } from '../../core/lineage/unplanned.ts';
import { assumptionsOf } from '../../core/typed/constraints.ts';
import type { Expr } from '../../core/typed/expr.ts';
import type { TableSchema, ViewSchema } from '../../core/typed/schema.ts';
import type { Statement } from '../../core/typed/statement.ts';
import { children, descendants, freeVariables, tablesUnder } from '../../core/typed/traverse.ts';
import { showName } from '../../core/typed/type.ts';
import { Failure } from '../../core/values/failure.ts';
import type { Plans } from '../../engine/plans.ts';
import type { Plan } from '../../plan/plan.ts';
import { covers, type TablesByName } from '../../plan/remote/filters.ts';
import { ascending, merged, type Selection, selectionsOf, wholeTable } from '../../plan/remote/selections.ts';
import { blankOf } from '../tables/alteration.ts';
import { References } from '../tables/references.ts';
import type { Tables } from '../tables/store.ts';
import { auxiliaryWithAll, Fetcher, type RemoteSource } from './fetcher.ts';
import type { RowById, StandIns } from './stand-ins.ts';

/** What one statement reads of remote tables. */
export interface RemoteRead {
  readonly selections: readonly Selection[];
  /** It must see the source as it is now, even if auxiliary views have all that it reads. */
  readonly isFresh: boolean;
  /** It takes nothing from auxiliary views, and checks keys and references. */
  readonly verifies: boolean;
}

export function namesRemote(expr: Expr): boolean {
  return remoteNamedIn(expr).length > 0;
}

function remoteNamedIn(expr: Expr): TableSchema[] {
  return [...descendants(expr)].flatMap((part) => (part.kind === 'table' && part.table.remote ? [part.table] : []));
}

/** The remote tables that `expr` reads, through views too. */
export function remoteUnder(expr: Expr): TableSchema[] {
  return [...tablesUnder(expr).values()].filter(({ remote }) => remote);
}

/** Tells it without planning, so the tables and views need not exist yet. */
export function mayGoToSource(statement: Statement, interprets = false): boolean {
  if (statement.kind === 'verify') return [...statement.declarations.tables.values()].some(({ remote }) => remote);
  const tracesRemote = (part: Expr) => part.kind === 'trace' && part.tables.some(({ remote }) => remote);
  return queriesOf(statement).some((query) =>
    interprets ? remoteUnder(query).length > 0 : namesRemote(query) || [...descendants(query)].some(tracesRemote),
  );
}

/** Null if the statement reads no remote table. Without `plans` it is interpreted, and so reads whole tables. */
export function remoteReadOf(statement: Statement, plans: Plans | null): RemoteRead | null {
  const { tables } = statement.declarations;
  const verifies = statement.kind === 'verify';
  // A query first runs the queries that check what it assumes.
  const queries = queriesOf(statement).flatMap((it) => [it, ...assumptionsOf(it).own.map((own) => own.definition)]);
  const selections = verifies
    ? [...tables.values()].filter(({ remote }) => remote).map(wholeTable)
    : queries.flatMap((it) => (plans ? selectionsToAnswer(it, plans, tables) : remoteUnder(it).map(wholeTable)));
  if (selections.length === 0) return null;
  return { selections: merged(selections), isFresh: verifies || queries.some(namesRemote), verifies };
}

function selectionsToAnswer(query: Expr, plans: Plans, tables: TablesByName): Selection[] {
  const outside = new Set([query]);
  for (const part of outside) if (part.kind !== 'trace') for (const child of children(part)) outside.add(child);
  const traces = [...outside].filter((part) => part.kind === 'trace');
  if (traces.length === 0) return namesRemote(query) ? selectionsIn(plans.ofQuery(query), plans, tables) : [];
  const named = [...outside].flatMap((part) => (part.kind === 'table' && part.table.remote ? [part.table] : []));
  return [...named.map(wholeTable), ...traces.flatMap(({ of }) => selectionsToTrace(of, plans, tables))];
}

/** What these select may be kept for later runs, so it must not depend on the time of this one. */
function plannedSelections(expr: Expr, plans: Plans, tables: TablesByName, view?: ViewSchema): Selection[] {
  if (!namesRemote(expr)) return [];
  return selectionsIn(view ? plans.asWritten(view) : plans.atAnyTime(expr), plans, tables, view);
}

function selectionsIn(plan: Plan, plans: Plans, tables: TablesByName, view?: ViewSchema): Selection[] {
  const blocks = plans.ownNodes(plan, view).flatMap((node) => node.blocks);
  return selectionsOf(blocks, tables, plan.form);
}

/** The whole rows of all that takes part in a view or a query, through the views below it too. */
export function selectionsToTrace(root: ViewSchema | Expr, plans: Plans, tables: TablesByName): Selection[] {
  const selections: Selection[] = [];
  const subjects = new Set([root]);
  for (const subject of subjects) {
    const [expr, view] = 'definition' in subject ? [subject.definition, subject] : [subject];
    const parts = [...descendants(expr)];
    for (const part of parts) if (part.kind === 'view' && remoteUnder(part).length > 0) subjects.add(part.view);
    const remote = remoteNamedIn(expr);
    if (remote.length === 0) continue;
    if (freeVariables(expr).length > 0 || parts.some(({ kind }) => kind === 'trace')) {
      selections.push(...remote.map(wholeTable));
      continue;
    }
    // A plan leaves out the fields that nothing uses, but an element comes from what those read too.
    const readers = parts.filter((part) => part !== expr && freeVariables(part).length === 0 && buildsFromTables(part));
    const own = [expr, ...readers].flatMap((it) =>
      plannedSelections(it, plans, tables, it === expr ? view : undefined),
    );
    selections.push(...own, ...remote.filter(({ id }) => !own.some(({ table }) => table.id === id)).map(wholeTable));
    for (const part of partsFollowedWhole(expr).filter(namesRemote)) {
      const query = forEachBinding(part, expr);
      for (const further of query ? plannedSelections(query, plans, tables) : remoteNamedIn(part).map(wholeTable)) {
        const held = selections.flatMap(({ table, filters }) => (table.id === further.table.id ? filters : []));
        selections.push({ ...further, filters: further.filters.filter((filter) => !covers(held, filter)) });
      }
    }
  }
  return merged(selections).map(({ table, filters }) => ({ ...wholeTable(table), filters }));
}

/** Calls `work` while the remote tables have the rows that it reads. */
export async function withRemoteRows<T>(
  standIns: StandIns,
  source: RemoteSource,
  { selections, isFresh, verifies }: RemoteRead,
  work: () => T | Promise<T>,
): Promise<T> {
  const { tables } = standIns;
  const fetcher = new Fetcher(standIns, source);
  const keyed = selections.map((selection) => {
    const { key, columns } = selection.table;
    return { ...selection, columns: ascending([...selection.columns, ...key.map((i) => columns[i].id)]) };
  });
  for (const selection of keyed) await (isFresh ? source.catchUp(selection.table) : fetcher.prepare(selection));
  try {
    for (const selection of keyed) {
      // Partners are not tested, since their tables may not be filled yet, and a row too many does no harm.
      const tests = selection.filters.map((filter) => standIns.compileFilter({ ...filter, partners: [] }));
      const wanted = { ...selection, keeps: (row: RowById) => tests.some((test) => test(row)) };
      const take = inserter(tables, selection);
      await (verifies ? fetcher.fetch({ ...wanted, checksKeys: true }, take) : fetcher.gather(wanted, take));
    }
    if (verifies) for (const link of References.in(tables, true).all) link.checkAll();
    return await work();
  } finally {
    clear(tables, selections);
  }
}

/** Does the same from auxiliary views alone, and fails where those lack a row. */
export function withKeptRows<T>(standIns: StandIns, selections: readonly Selection[], work: () => T): T {
  try {
    for (const selection of selections) {
      const auxiliary = auxiliaryWithAll(standIns, selection);
      if (!auxiliary) {
        const message = `the rows of the remote table ${showName(selection.table.name)} behind this are not kept`;
        throw new Failure('not-traceable', message, 'declare it as a `traceable view`, or trace it with `iql run`');
      }
      const take = inserter(standIns.tables, selection);
      for (const row of standIns.rowsIn(auxiliary)) take(row);
    }
    return work();
  } finally {
    clear(standIns.tables, selections);
  }
}

function inserter(tables: Tables, { table: schema, columns }: Selection): (row: RowById) => void {
  const table = tables.loaded(schema);
  const blanks = schema.columns.map(({ id, type }) => (columns.includes(id) ? undefined : blankOf(type)));
  return (row) => table.insert(schema.columns.map(({ id }, i) => (blanks[i] === undefined ? row[id] : blanks[i])));
}

/** No view listens to a remote table, so its rows can simply be forgotten. */
function clear(tables: Tables, selections: readonly Selection[]): void {
  for (const { table } of selections) {
    const { rows } = tables.stored(table);
    rows.commit();
    rows.clear();
    rows.version++;
  }
}

/** The expressions that the statement evaluates. */
export function queriesOf(statement: Statement): Expr[] {
  switch (statement.kind) {
    case 'print':
    case 'export':
      return [statement.value];
    case 'explain':
      if (statement.missing) return [statement.value, ...statement.missing.fields.map(({ value }) => value)];
      return statement.traced ? [statement.value] : [];
    case 'assert':
      return [
        statement.condition,
        ...Object.values(statement.evidence ?? {}).filter((part) => typeof part === 'object'),
      ];
    case 'insert':
    case 'upsert':
    case 'delete':
      return [statement.rows];
    case 'update':
      return [statement.changes];
    case 'restorable':
      return statement.checks.flatMap(({ extent, restored }) => [extent, restored]);
    case 'reshape':
      return [
        ...statement.tables.flatMap(({ table, rows }) => (table.remote || !rows ? [] : [rows])),
        ...statement.altered.flatMap(({ cells }) => cells ?? []),
      ];
    case 'declare':
    case 'unchanged':
    case 'drop':
    case 'poll':
    case 'refresh':
    case 'reload':
    case 'publish':
    case 'policy':
    case 'begin':
    case 'commit':
    case 'rollback':
    case 'verify':
    case 'report':
    case 'describe':
      return [];
  }
}
