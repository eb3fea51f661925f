import { fitter } from '../../core/conversions/fit.ts';
import type { Span } from '../../core/diagnostics/diagnostic.ts';
import type { Expr } from '../../core/typed/expr.ts';
import type { TableSchema } from '../../core/typed/schema.ts';
import type { AlteredTable, Statement } from '../../core/typed/statement.ts';
import { tablesUnder } from '../../core/typed/traverse.ts';
import { type CollectionType, type StructType, showName, type Type, tuple } from '../../core/typed/type.ts';
import { Failure } from '../../core/values/failure.ts';
import { push, tick } from '../../core/values/limits.ts';
import type { Value } from '../../core/values/value.ts';
import { unchanged } from '../../core/values/value.ts';
import { tuning } from '../../engine/state/build-threshold.ts';
import type { Table } from '../../engine/state/table.ts';
import type { Database } from '../database/database.ts';
import { insertEach } from '../tables/bulk.ts';
import { BrokenConstraint } from '../tables/constraints.ts';
import { BrokenReference } from '../tables/references.ts';
import type { Row, StoredTable } from '../tables/stored-table.ts';
import { FailedTest } from '../tables/tests.ts';

const VALUES = { write: (table: Table, row: number, values: Row) => table.store(row, values) };

/** Writes rows to tables for the statements of one run, and remembers which statement last wrote each. */
export class Writes {
  private readonly lastWrites = new Map<StoredTable, Span>();

  constructor(private readonly database: Database) {}

  insert(schema: TableSchema, given: Expr, span: Span): void {
    const rows = this.rowsFor(schema, given);
    const table = this.writing(schema, span);
    table.beforeBatch(rows.length);
    if (rows.length < tuning.leastBlock) writeEach(rows, (row) => table.insert(row));
    else insertEach(table, rows, VALUES, (_, error) => error);
  }

  upsert(schema: TableSchema, given: Expr, span: Span): void {
    const rows = this.rowsFor(schema, given);
    const table = this.writing(schema, span);
    table.beforeBatch(rows.length);
    writeEach(rows, table.upserter());
  }

  update(schema: TableSchema, given: Expr, span: Span): void {
    const fitRow = rowFitter(schema, (elementOf(given) as StructType).fields[1]);
    const changes = this.elements(
      given,
      (change) => [(change as Row)[0] as number, fitRow((change as Row)[1])] as const,
    );
    updateAll(this.writing(schema, span), changes);
  }

  delete(schema: TableSchema, given: Expr, span: Span): void {
    const doomed = this.elements(given, (row) => row as number);
    const { rows } = this.writing(schema, span);
    writeEach(doomed, (row) => rows.remove(row));
  }

  /** New cells need no journal: nothing reads their columns yet, and an undo discards those whole. */
  alter(tables: readonly AlteredTable[], span: Span): void {
    const fillings = tables.map(({ table, cells }) => {
      if (!cells) return [];
      const types = (elementOf(cells) as StructType).fields.slice(1);
      const fitRow = rowFitter({ ...table, columns: table.columns.slice(-types.length) }, tuple(types));
      return this.elements(cells, (row) => [(row as Row)[0] as number, fitRow((row as Row).slice(1))] as const);
    });
    for (const [i, { former, table }] of tables.entries()) {
      this.database.alterTable(former, table);
      const { columns } = this.writing(table, span).rows;
      writeEach(fillings[i], ([row, values]) => {
        for (let at = 0; at < values.length; at++) columns[columns.length - values.length + at].set(row, values[at]);
      });
    }
  }

  /** Notes a table that the statement fills from its source. */
  note(schema: TableSchema, span: Span): void {
    this.lastWrites.set(this.database.stored(schema), span);
  }

  /** The statement to blame for a reference, a constraint or a test that the commit found broken: the last that could have. */
  placeOf(error: unknown, statements: readonly Statement[]): Span | undefined {
    if (error instanceof BrokenReference)
      return error.suspects.map((table) => this.lastWrites.get(table)).find(Boolean);
    if (!(error instanceof BrokenConstraint || error instanceof FailedTest)) return undefined;
    const { name, guards = name, definition } = error instanceof FailedTest ? error.test : error.constraint;
    const tables = tablesUnder(definition);
    return statements.findLast(
      (statement) =>
        tablesChangedBy(statement).some(({ id }) => tables.has(id)) ||
        ('views' in statement && statement.views.some((view) => view.name === guards)) ||
        (statement.kind === 'unchanged' && error instanceof FailedTest && statement.names.includes(name)),
    )?.span;
  }

  private rowsFor(schema: TableSchema, rows: Expr): Row[] {
    return this.elements(rows, rowFitter(schema, elementOf(rows)));
  }

  private writing(schema: TableSchema, span: Span): StoredTable {
    const table = this.database.forWriting(schema);
    this.lastWrites.set(table, span);
    return table;
  }

  /** All elements are computed before anything is written, so every expression sees the tables as they were. */
  private elements<T extends Value>(expr: Expr, convert: (element: Value) => T): T[] {
    const elements: T[] = [];
    this.database.each(expr, (element, weight) => {
      const converted = convert(element);
      for (let copy = 0; copy < weight; copy++) push(elements, converted);
    });
    return elements;
  }
}

function tablesChangedBy(statement: Statement): readonly TableSchema[] {
  if (statement.kind === 'reshape') return [...statement.tables, ...statement.altered].map(({ table }) => table);
  if ('tables' in statement) return statement.tables;
  return 'table' in statement && statement.table ? [statement.table] : [];
}

function writeEach<T>(rows: readonly T[], write: (row: T) => void): void {
  for (const row of rows) {
    tick();
    write(row);
  }
}

function elementOf({ type }: Expr): Type {
  return (type as CollectionType).element;
}

function rowFitter({ name, columns }: TableSchema, type: Type): (row: Value) => Row {
  const fitters = columns.map((column, i) =>
    type.kind === 'struct' ? fitter(type.fields[i], column.type) : unchanged,
  );
  const needed = fitters.some((fit) => fit !== unchanged);
  return (row) => {
    if (row === null)
      throw new Failure('does-not-fit', `a row for ${showName(name)} is null`, 'leave such rows out with `present`');
    if (!needed) return row as Row;
    return (row as Row).map((value, i) => {
      try {
        return fitters[i](value);
      } catch (error) {
        if (!(error instanceof Failure)) throw error;
        throw new Failure(error.code, `${showName(name)}.${showName(columns[i].name)}: ${error.message}`, error.hint);
      }
    });
  };
}

/** Rows whose key changes all leave before any enters, so keys may be shifted or swapped. */
function updateAll(table: StoredTable, changes: readonly (readonly [number, Row])[]): void {
  const { rows, schema } = table;
  const moved: Row[] = [];
  for (const [row, values] of changes) {
    if (schema.key.every((i) => rows.columns[i].find(values[i]) === rows.columns[i].at(row))) rows.update(row, values);
    else {
      rows.remove(row);
      moved.push(values);
    }
  }
  for (const values of moved) table.insert(values);
}
