// A history is a table whose open rows, those with a null `until`, are the rows of its subject as of the last commit.
//
// Beside it a hidden view is kept, its difference: each row of which the subject has more or fewer copies than are open.
// A commit applies that to the history, which empties it. Being a view, it stays right through whatever the others do:
// an undo, a redefinition, the passing of time, or the commits of another process.

import { memoized } from '../values/memoized.ts';
import {
  type Collection,
  call,
  constant,
  each,
  field,
  grouped,
  int,
  isNull,
  listOf,
  not,
  orEmpty,
  struct,
  unlessNull,
  widen,
} from './build.ts';
import { type Expr, readView } from './expr.ts';
import { join, samePresentType } from './join.ts';
import { type HistoryOf, rowType, type TableSchema, type ViewSchema } from './schema.ts';
import type { Declarations } from './statement.ts';
import { tablesUnder } from './traverse.ts';
import { BOOL, bag, INT, isCollection, nullable, type StructType, type Type, tuple } from './type.ts';

export type HistoryTable = TableSchema & { readonly history: HistoryOf };

export type Subject = TableSchema | ViewSchema;

export function isHistory(table: TableSchema | undefined): table is HistoryTable {
  return table?.history !== undefined;
}

export const historiesAmong = memoized((tables: Declarations['tables']) => [...tables.values()].filter(isHistory));

/** Undefined if a step has removed it, or while it is a view that no longer checks. */
export function subjectOf({ tables, views }: Declarations, { history: { of } }: HistoryTable): Subject | undefined {
  return views.get(of) ?? tables.get(of);
}

export function readTable(table: TableSchema): Collection {
  return { kind: 'table', type: bag(rowType(table)), table, numbered: false };
}

/** A view or table as a collection of records. A single value is one row, and what is no record is the field `value`. */
export const recordsOf = memoized((subject: Subject): Collection => {
  if ('columns' in subject) return readTable(subject);
  const value = readView(subject);
  const { type } = value;
  const isSingle = !isCollection(type);
  const elements = isSingle ? (listOf(type, [value]) as Collection) : orEmpty(value);
  const { element } = elements.type;
  if (element.kind === 'never' && !element.nullable) return each('row', elements, () => struct([], []));
  if (element.kind !== 'struct' || !element.names) return each('row', elements, (row) => struct([row], ['value']));
  const { names } = element;
  const fieldsOf = (row: Expr) => names.map((_, i) => field(row, i));
  if (!isSingle) return element.nullable ? each('row', elements, (row) => struct(fieldsOf(row), names)) : elements;
  return each(
    'row',
    elements,
    (row) => widen(row, nullable(element, false)),
    (row) => not(isNull(row)),
  );
});

/** As `widen`, but a record at any depth takes its fields by name, and has null for those that it lacks. */
export function recast(value: Expr, to: Type): Expr {
  const { type } = value;
  const widened = join(type, to);
  if (widened && samePresentType(widened, to)) return widen(value, to);
  if (type.kind === 'struct' && to.kind === 'struct') {
    const fields = to.fields.map((wanted, i) => {
      const at = to.names ? (type.names?.indexOf(to.names[i]) ?? -1) : i;
      return !type.fields[at] ? constant(wanted, null) : recast(field(value, at), wanted);
    });
    return widen(unlessNull(value, struct(fields, to.names)), to);
  }
  // Between a step and the change that it brings to a history the types may not fit, but no rows are then compared.
  if (!isCollection(type) || !isCollection(to)) return widen(value, to);
  const elements = each('element', orEmpty(value), (it) => recast(it, to.element));
  return widen(unlessNull(value, elements), to);
}

/** The elements of the difference are `{row, copies}`. The row has no `since` and `until`, and copies that left are negative. */
function differenceBetween(table: HistoryTable, subject: Subject | undefined): ViewSchema {
  const { fields } = table.history;
  const types = fields.map((_, i) => table.columns[i].type);
  const type = bag(tuple([tuple(types), INT]));
  let counted: Collection = each(
    'open',
    readTable(table),
    (row) => struct([struct(types.map((_, i) => field(row, i))), int(-1)]),
    (row) => isNull(field(row, fields.length + 1)),
  );
  if (subject) {
    const records = recordsOf(subject);
    const places = fields.map((name) => (records.type.element as StructType).names?.indexOf(name as string) ?? -1);
    const cells = (row: Expr) =>
      places.map((at, i) => (at < 0 ? constant(types[i], null) : recast(field(row, at), types[i])));
    const present = each('row', records, (row) => struct([struct(cells(row)), int(1)]));
    counted = call('appendBags', type, widen(present, type), counted) as Collection;
  }
  const copies = (group: Expr) => call('sumExact', INT, field(group, 1));
  const definition = each(
    'group',
    grouped(counted, tuple(types), INT),
    (group) => struct([field(group, 0), copies(group)]),
    (group) => not(call('equal', BOOL, copies(group), int(0))),
  );
  return { name: `changes to the history ${table.name}`, definition, feeds: table.name };
}

const differences = memoized((table: HistoryTable) =>
  memoized((subject: Subject) => differenceBetween(table, subject === table ? undefined : subject)),
);

/** The difference of each history. Each comes after those of the histories that its subject reads. */
export const differencesOf = memoized((declarations: Declarations): readonly ViewSchema[] => {
  const histories = new Map(historiesAmong(declarations.tables).map((table) => [table.id, table]));
  const ordered: ViewSchema[] = [];
  const visit = (id: number): void => {
    const table = histories.get(id);
    if (!table) return;
    histories.delete(id);
    const difference = differences(table)(subjectOf(declarations, table) ?? table);
    for (const below of tablesUnder(difference.definition).keys()) visit(below);
    ordered.push(difference);
  };
  for (const id of histories.keys()) visit(id);
  return ordered;
});
