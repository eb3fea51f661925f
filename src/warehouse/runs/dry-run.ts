import { rowCount } from '../../core/conversions/show.ts';
import type { TableSchema, ViewSchema } from '../../core/typed/schema.ts';
import type { Statement } from '../../core/typed/statement.ts';
import { difference } from '../../core/values/collections.ts';
import type { Value } from '../../core/values/value.ts';
import type { Adaptation } from '../../engine/adaptation.ts';
import { showRead } from '../../engine/explain/explain.ts';
import type { Table } from '../../engine/state/table.ts';
import { showTarget } from '../../io/location.ts';
import { type Catalog, relationKind } from '../../language/checker/catalog/catalog.ts';
import { showPublication } from '../../language/checker/statements/publications.ts';
import type { Database } from '../database/database.ts';
import { showWorsening } from '../tables/tests.ts';
import { type RowChanges, undoneRows } from './row-changes.ts';

/** Ends a dry run. Gives one line for each difference from the last commit that it would have made, and indented details. */
export function describeAndRollBack(
  database: Database,
  statements: readonly Statement[],
  rollBack: () => void,
): string[] {
  database.prepare();
  const [tables, views, dropped] = [
    describeTables(database, statements),
    viewsAfter(database, statements),
    describeDropped(database),
  ];
  const written = [...database.declarations.tables.values()]
    .filter(({ name, id }) => database.committed.tables.get(name)?.id === id)
    .filter((schema) => database.stored(schema).rows.mark > 0)
    .map((schema) => {
      const table = database.table(schema);
      const touched = touchedRows(table);
      return { schema, table, touched, after: contents(table, touched) };
    });
  const kept = describeKept(database);
  const worse = database.tests.worsenings().map((it) => `report that the ${showWorsening(it)}`);
  const rows = undoneRows(database, rollBack);
  const changed = written.flatMap(({ schema, table, touched, after }) => {
    const before = contents(table, touched);
    const added = difference(after, before).length;
    const removed = before.length - (after.length - added);
    if (schema.history && added > 0)
      return [`change ${titleOf(schema)}: ${rowCount(added - removed)} begun, ${rowCount(removed)} ended`];
    return added + removed === 0 ? [] : [`change ${titleOf(schema)}: ${showCounts(added, removed)}`];
  });
  const exported = statements.flatMap((statement) =>
    statement.kind === 'export' ? [`write ${showTarget(statement.target)}`] : [],
  );
  const ofViews = views.flatMap((it) => viewLines(it, rows.get(it.view.name)));
  return [...changed, ...kept, ...tables, ...ofViews, ...dropped, ...worse, ...exported];
}

/** A line for each change to the catalog that no table or view shows. */
export function describeCatalog(before: Catalog, after: Catalog): string[] {
  return [
    ...describeDroppedNames(before, after),
    ...describePolicies(before, after),
    ...describeDescriptions(before, after),
    ...describePublications(before, after),
  ];
}

function describePublications(before: Catalog, after: Catalog): string[] {
  const lacking = (own: Catalog, other: Catalog) =>
    own.publications
      .filter((it) => !other.publications.some(({ target }) => target === it.target))
      .map(showPublication);
  return [
    ...lacking(before, after).map((it) => `stop publishing ${it}`),
    ...lacking(after, before).map((it) => `publish ${it}`),
  ];
}

function describeDroppedNames(before: Catalog, after: Catalog): string[] {
  const kindIn = (catalog: Catalog, name: string) => {
    const kind = catalog.names.get(name)?.kind;
    return kind === 'relation' ? relationKind(catalog, name) : kind;
  };
  return [...before.names.keys()].sort().flatMap((name) => {
    const kind = kindIn(before, name) ?? '';
    const isListed = ['let', 'template', 'pathway', 'schema'].includes(kind);
    return isListed && kindIn(after, name) !== kind ? `drop ${kind} ${name}` : [];
  });
}

/** A policy that goes with its table, or follows it to a new name, needs no line. */
function describePolicies(before: Catalog, after: Catalog): string[] {
  return [...before.policies.keys()]
    .filter((table) => after.declarations.tables.has(table) && !after.policies.has(table))
    .map((table) => `drop the policy of ${table}`);
}

/** A line for each name that stays declared, and whose descriptions would change. */
function describeDescriptions(before: Catalog, after: Catalog): string[] {
  const isKept = (name: string) =>
    [before, after].every((it) => it.names.has(name) || it.declarations.tables.has(name));
  return [...new Set([...before.descriptions.keys(), ...after.descriptions.keys()])]
    .filter((name) => isKept(name) && !before.descriptions.get(name)?.equals(after.descriptions.get(name)))
    .sort()
    .map((name) => `change the descriptions of ${name}`);
}

function showCounts(added: number, removed: number): string {
  return `${rowCount(added)} added, ${rowCount(removed)} removed`;
}

function titleOf(it: TableSchema | ViewSchema): string {
  const kind = 'columns' in it ? (it.history ? 'history' : 'table') : it.test ? 'test' : 'view';
  return `${kind} ${it.name}`;
}

function describeTables(database: Database, statements: readonly Statement[]): string[] {
  const lines: string[] = [];
  for (const [name, schema] of database.declarations.tables) {
    const old = database.committed.tables.get(name);
    const names = ({ columns }: TableSchema) => columns.map((column) => column.name).join(', ');
    if (old && (old.id === schema.id || schema.history) && names(old) !== names(schema))
      lines.push(`give ${titleOf(schema)} the columns ${names(schema)}`);
    if (old?.id === schema.id) continue;
    // A history loses rows only to a `drop`, though a change to its columns makes it a new table too.
    const isKept = schema.history && statements.every((it) => it.declarations.tables.has(name));
    const verb = !old ? 'create' : isKept ? 'continue' : 'replace';
    lines.push(`${verb} ${titleOf(schema)} with ${rowCount(database.table(schema).size)}`);
  }
  return lines;
}

function describeDropped({ declarations: { tables, views }, committed }: Database): string[] {
  return [
    ...[...committed.tables.values()].filter(({ name }) => !tables.has(name)),
    ...[...committed.views.values()].filter(({ name }) => !views.has(name)),
  ].map((it) => `drop ${titleOf(it)}`);
}

interface ViewAfter {
  readonly view: ViewSchema;
  /** How it would be built. Null if it stays declared as it is. */
  readonly method: string | null;
  /** One that is `rechecked` is built only because something below it is. */
  readonly cause: 'new' | 'edited' | 'rechecked';
}

function viewsAfter(database: Database, statements: readonly Statement[]): ViewAfter[] {
  const repaired = new Set(statements.flatMap((it) => (it.kind === 'reshape' ? it.views : [])));
  const redefined = new Set(statements.flatMap((it) => (it.kind === 'declare' && it.redefined) || []));
  return Array.from(database.declarations.views.values(), (view) => {
    const old = database.committed.views.get(view.name);
    const cause = !old ? 'new' : redefined.has(view.name) ? 'edited' : 'rechecked';
    if (old === view) return { view, method: null, cause };
    const size = rowCount(database.sizeOf(view));
    if (old && repaired.has(view)) return { view, method: `repair ${titleOf(view)} with ${size}`, cause };
    return { view, method: describeView(view, size, !old, database.history.howBuilt.get(view)), cause };
  });
}

function viewLines({ view, method, cause }: ViewAfter, changes: RowChanges | undefined): string[] {
  if (!changes) return method ? [method] : [];
  const { added, removed, areAny, comparison } = changes;
  if (!areAny && comparison.notes.length === 0 && (!method || cause === 'rechecked')) return [];
  const counts = areAny ? showCounts(added.count, removed.count) : 'no row changes';
  const details = [...comparison.notes, ...(method && cause !== 'new' ? [counts] : []), ...changes.firstRows()];
  return [method ?? `change ${titleOf(view)}: ${counts}`, ...details.map((line) => `  ${line}`)];
}

/** Tells of stand-ins, queues and rejected rows, whose changes are not counted row by row. */
function describeKept({ declarations, standIns, sources: { queue, rejects } }: Database): string[] {
  const older = standIns.all.filter(({ id }) => standIns.committed.some((it) => it.id === id));
  return [...declarations.tables.values()].flatMap((table) => {
    const { name } = table;
    const [before, after] = [queue.count(table, 'committed'), queue.count(table)];
    const [wereAside, areAside] = [rejects.count(table, 'committed'), rejects.count(table)];
    return [
      ...(standIns.tablesOf(table, older).some(({ rows }) => rows.mark > 0) ? [`change what is kept of ${name}`] : []),
      ...(before === after ? [] : [`change the queue of ${name}: ${after} waiting, from ${before}`]),
      ...(wereAside === areAside ? [] : [`leave ${rowCount(areAside)} of ${name} set aside, from ${wereAside}`]),
    ];
  });
}

function describeView(view: ViewSchema, size: string, isNew: boolean, adaptation: Adaptation | undefined): string {
  const title = titleOf(view);
  const plain = `${isNew ? 'create' : 'recompute'} ${title} with ${size}`;
  if (!adaptation || adaptation.method === 'recompute') return plain;
  const { method, origin, read } = adaptation;
  const reading = read.length > 0 ? `, reading ${showRead(adaptation)}` : '';
  if (origin !== view.name) return `${plain}, from view ${origin} by ${method}${reading}`;
  if (isNew) return plain;
  return method === 'unchanged'
    ? `maintain ${title} as before, with ${size}`
    : `adapt ${title} by ${method}, to ${size}${reading}`;
}

function touchedRows(table: Table): number[] {
  const rows = new Set<number>();
  const add = (row: number) => rows.add(row);
  table.forEachChange(add, add);
  return [...rows];
}

/** The values of those of the rows that are in the table now. */
function contents(table: Table, rows: readonly number[]): Value[] {
  return rows.filter((row) => table.weights.at(row) !== 0).map((row) => table.values(row));
}
