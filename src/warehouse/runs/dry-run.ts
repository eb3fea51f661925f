import { rowCount } from '../../core/conversions/show.ts';
import type { TableSchema, ViewSchema } from '../../core/typed/schema.ts';
import type { Statement } from '../../core/typed/statement.ts';
import { difference } from '../../core/values/collections.ts';
import type { Value } from '../../core/values/value.ts';
import type { Adaptation } from '../../engine/adaptation.ts';
import { showRead } from '../../engine/explain/explain.ts';
import type { Table } from '../../engine/state/table.ts';
import { showTarget } from '../../io/location.ts';
import type { Database } from '../database/database.ts';
import { showWorsening } from '../tables/tests.ts';

/** Ends a dry run. Gives one line for each difference from the last commit that it would have made. */
export function describeAndRollBack(
  database: Database,
  statements: readonly Statement[],
  rollBack: () => void,
): string[] {
  database.prepare();
  const declared = describeDeclarations(
    database,
    new Set(statements.flatMap((it) => (it.kind === 'reshape' ? it.views : []))),
  );
  const written = [...database.declarations.tables.values()]
    .filter(({ name, id }) => database.committed.tables.get(name)?.id === id)
    .filter((schema) => database.stored(schema).rows.mark > 0)
    .map((schema) => {
      const table = database.table(schema);
      const touched = touchedRows(table);
      return { name: schema.name, table, touched, after: contents(table, touched) };
    });
  const kept = describeKept(database);
  const worse = database.tests.worsenings().map((it) => `report that the ${showWorsening(it)}`);
  rollBack();
  const changed = written.flatMap(({ name, table, touched, after }) => {
    const before = contents(table, touched);
    const added = difference(after, before).length;
    const removed = before.length - (after.length - added);
    return added + removed === 0
      ? []
      : [`change table ${name}: ${rowCount(added)} added, ${rowCount(removed)} removed`];
  });
  const exported = statements.flatMap((statement) =>
    statement.kind === 'export' ? [`write ${showTarget(statement.target)}`] : [],
  );
  return [...changed, ...kept, ...declared, ...worse, ...exported];
}

function describeDeclarations(database: Database, repaired: ReadonlySet<ViewSchema>): string[] {
  const { declarations, committed } = database;
  const lines: string[] = [];
  for (const [name, schema] of declarations.tables) {
    const old = committed.tables.get(name);
    const names = ({ columns }: TableSchema) => columns.map((column) => column.name).join(', ');
    if (old?.id === schema.id && names(old) !== names(schema))
      lines.push(`give table ${name} the columns ${names(schema)}`);
    if (old?.id === schema.id) continue;
    lines.push(`${old ? 'replace' : 'create'} table ${name} with ${rowCount(database.table(schema).size)}`);
  }
  for (const [name, view] of declarations.views) {
    const old = committed.views.get(name);
    if (old === view) continue;
    const size = rowCount(database.sizeOf(view));
    if (old && repaired.has(view)) lines.push(`repair view ${name} with ${size}`);
    else lines.push(describeView(name, size, !old, database.history.howBuilt.get(view)));
  }
  for (const name of committed.tables.keys()) if (!declarations.tables.has(name)) lines.push(`drop table ${name}`);
  for (const name of committed.views.keys()) if (!declarations.views.has(name)) lines.push(`drop view ${name}`);
  return lines;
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

function describeView(name: string, size: string, isNew: boolean, adaptation: Adaptation | undefined): string {
  const plain = `${isNew ? 'create' : 'recompute'} view ${name} with ${size}`;
  if (!adaptation || adaptation.method === 'recompute') return plain;
  const { method, origin, read } = adaptation;
  const reading = read.length > 0 ? `, reading ${showRead(adaptation)}` : '';
  if (origin !== name) return `${plain}, from view ${origin} by ${method}${reading}`;
  if (isNew) return plain;
  return method === 'unchanged'
    ? `maintain view ${name} as before, with ${size}`
    : `adapt view ${name} by ${method}, to ${size}${reading}`;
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
