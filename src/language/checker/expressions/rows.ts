// How the value of an `insert` or `upsert` becomes rows of a table.

import type { Span } from '../../../core/diagnostics/diagnostic.ts';
import {
  type Collection,
  conditional,
  constant,
  each,
  field,
  isBottom,
  isNull,
  isNumber,
  listOf,
  orEmpty,
  struct,
} from '../../../core/typed/build.ts';
import type { Expr } from '../../../core/typed/expr.ts';
import { join, sameFields, samePresentType } from '../../../core/typed/join.ts';
import type { Column, TableSchema } from '../../../core/typed/schema.ts';
import {
  fixedScale,
  isCollection,
  list,
  NULL,
  nullable,
  type StructType,
  type Type,
} from '../../../core/typed/type.ts';
import type { Expression } from '../../syntax/ast.ts';
import { labelOf } from '../../syntax/mentions.ts';
import type { Checker } from '../context/checker.ts';
import { fieldIndex, type Scope, UNKNOWN_VALUE } from '../context/meaning.ts';
import type { Problem } from '../context/reporter.ts';
import { counted, listedNames, mismatchHint, quoted, typeText } from '../context/wording.ts';
import { withinLimits } from '../limits.ts';
import { checkValue } from './expression.ts';
import { refuseMisplacedFields } from './misplaced-fields.ts';
import { readLike } from './passed-values.ts';
import { listOfItems } from './structures.ts';

type Misfit = Omit<Problem, 'span'>;

/** For each column, the field of a given row that fills it, or -1 for null. `whole` means that the row is the value. */
type Layout = readonly number[] | 'whole';

/** A collection of structs with one field for each column; null if `given` does not fit. */
export function rowsFor(checker: Checker, table: TableSchema, given: Expr, syntax: Expression): Expr | null {
  if (given.type.kind === 'unknown') return null;
  const firstRow = syntax.kind === 'list' && syntax.items.length === 1 ? syntax.items[0] : syntax;
  const written = firstRow.kind === 'comprehension' ? firstRow.head : firstRow;
  let problem: Problem | undefined;
  for (const rows of readingsOf(checker, table, given)) {
    const layout = layoutOf(checker, table, rows.type.element, written);
    if (layout === 'whole' || !('code' in layout)) return arranged(checker, table, rows, layout);
    problem ??= layout;
  }
  if (problem) checker.reporter.report(problem);
  return null;
}

/** The ways to see a value as rows. The first that fits is taken. */
function* readingsOf(checker: Checker, table: TableSchema, given: Expr): Generator<Collection> {
  const isNarrow = table.columns.length === 1;
  function* asRows(value: Expr) {
    if (isCollection(value.type)) yield orEmpty(value);
    // For a table of one column, a collection is read as many rows if it can be, and otherwise as one value.
    if (isNarrow || !isCollection(value.type)) yield listOf(value.type, [value]) as Collection;
  }
  yield* asRows(given);
  for (const row of [checker.rowOf(table), ...(isNarrow ? [table.columns[0].type] : [])]) {
    for (const model of [list(row), row]) {
      const read = readLike(given, model);
      if (read !== given) yield* asRows(read);
    }
  }
}

function arranged(checker: Checker, table: TableSchema, rows: Collection, layout: Layout): Expr {
  if (layout === 'whole') return each('value', rows, (value) => struct([value]));
  const row = rows.type.element;
  if (row.kind === 'struct' && !row.names) refuseMisplacedFields(checker, table, rows);
  if (layout.every((index, i) => index === i)) return rows;
  return each('row', rows, (x) => inLayout(x, layout));
}

function inLayout(row: Expr, layout: readonly number[], names?: string[]): Expr {
  const filled = struct(
    layout.map((index) => (index < 0 ? constant(NULL, null) : field(row, index))),
    names,
  );
  // A null row stays null, so that it is refused when it is written.
  return row.type.nullable ? conditional(nullable(filled.type), isNull(row), constant(NULL, null), filled) : filled;
}

/** Records go by name, so in a list that is written out each may have its own order and leave out its own columns. */
export function checkListedRows(
  checker: Checker,
  table: TableSchema,
  syntax: readonly Expression[],
  scope: Scope,
): Expr {
  const names = table.columns.map(({ name }) => name);
  const rows: Expr[] = [];
  for (const written of syntax) {
    const row = readLike(checkValue(checker, 'a list', written, scope), checker.rowOf(table));
    const layout = row.type.kind === 'struct' && row.type.names && layoutByName(checker, table, row.type, written);
    if (layout && 'code' in layout) {
      checker.reporter.report(layout);
      return UNKNOWN_VALUE;
    }
    rows.push(!layout || layout.every((index, i) => index === i) ? row : inLayout(row, layout, names));
  }
  return withinLimits(listOfItems(checker, syntax, rows));
}

/** `written` is the syntax that most likely made the row, for finding the place of a mistake. */
function layoutOf(checker: Checker, table: TableSchema, row: Type, written: Expression): Layout | Problem {
  const { columns } = table;
  if (isBottom(row) && columns.length > 1) return columns.map((_, i) => i);
  const byName = row.kind === 'struct' && row.names ? layoutByName(checker, table, row, written) : null;
  if (byName && !('code' in byName)) return byName;
  if (columns.length === 1) {
    const misfit = misfitOfColumn(columns[0], row);
    if (!misfit) return 'whole';
    if (!byName) return { ...misfit, span: written.span };
  }
  return byName ?? layoutByPosition(table, row, written);
}

function layoutByPosition({ name, columns }: TableSchema, row: Type, written: Expression): Layout | Problem {
  if (row.kind !== 'struct' || row.fields.length !== columns.length) {
    const found = row.kind === 'struct' ? `a tuple of ${row.fields.length}` : `a single ${typeText(row)}`;
    return {
      code: 'wrong-row',
      span: written.span,
      message: `${quoted(name)} has ${counted(columns.length, 'column')}, but this row is ${found}`,
      hint: `give a tuple of ${listedNames(columns.map((column) => column.name))}, or a record, which may leave out nullable columns`,
    };
  }
  for (const [i, column] of columns.entries()) {
    const misfit = misfitOfColumn(column, row.fields[i]);
    if (misfit) return { ...misfit, span: ((written.kind === 'tuple' && written.items[i]) || written).span };
  }
  return columns.map((_, i) => i);
}

function layoutByName(checker: Checker, table: TableSchema, row: StructType, written: Expression): number[] | Problem {
  const { columns } = table;
  checker.observations?.meet(row, checker.rowOf(table));
  const writtenField = (name: string) =>
    written.kind === 'record' ? written.fields.find((item) => !item.spread && labelOf(item)?.text === name) : undefined;
  const columnNames = new Set(columns.map(({ name }) => name));
  const extra = row.names?.find((name) => !columnNames.has(name));
  if (extra !== undefined) {
    const item = writtenField(extra);
    const span: Span = (item && labelOf(item)?.span) ?? written.span;
    const advice = checker.reporter.suggest({ text: extra, span }, columnNames);
    const hint = advice?.hint ?? `its columns are ${listedNames([...columnNames])}`;
    const message = `${quoted(table.name)} has no column ${quoted(extra)}`;
    return { code: 'unknown-column', span, message, hint, fix: item?.label ? advice?.fix : undefined };
  }
  const layout = columns.map(({ name }) => fieldIndex(row, name) ?? -1);
  const missing = columns.filter(({ type }, i) => layout[i] < 0 && !type.nullable).map(({ name }) => name);
  if (missing.length > 0) {
    const message = `a row of ${quoted(table.name)} needs ${listedNames(missing)}`;
    return { code: 'missing-column', span: written.span, message, hint: 'only a nullable column may be left out' };
  }
  for (const [i, column] of columns.entries()) {
    const misfit = layout[i] >= 0 && misfitOfColumn(column, row.fields[layout[i]]);
    if (misfit) return { ...misfit, span: (writtenField(column.name)?.value ?? written).span };
  }
  return layout;
}

export function misfitOfColumn({ name, type }: Column, given: Type): Misfit | null {
  if (mayWrite(given, type)) return null;
  const message = `the column ${quoted(name)} is ${typeText(type)}, so it cannot take ${typeText(given)}`;
  return { code: 'type-mismatch', message, hint: narrowingHint(given, type) };
}

/** Beyond what widens, a null and a decimal with more places may be written, since each value is then checked. */
function mayWrite(from: Type, to: Type): boolean {
  if (isBottom(from) || to.kind === 'unknown' || (from.kind === 'decimal' && to.kind === 'decimal')) return true;
  if (from.kind === 'struct' && to.kind === 'struct') {
    return sameFields(from, to) && from.fields.every((part, i) => mayWrite(part, to.fields[i]));
  }
  if (isCollection(from) && isCollection(to)) {
    return (from.kind === 'list' || to.kind === 'bag') && mayWrite(from.element, to.element);
  }
  const joined = join(to, from);
  return !!joined && samePresentType(joined, to);
}

function narrowingHint(from: Type, to: Type): string | undefined {
  if (isNumber(from) && isNumber(to)) {
    const conversion = to.kind === 'decimal' && to.scale === null ? 'toDecimal x' : `round ${fixedScale(to)} x`;
    return `nothing is rounded or cut silently: write \`${conversion}\``;
  }
  if (from.kind === 'timestamp' && to.kind === 'date') return 'nothing is cut silently: write `date x`';
  if (from.kind === 'bag' && to.kind === 'list') return 'give it an order with `sort`';
  return mismatchHint(from, to);
}
