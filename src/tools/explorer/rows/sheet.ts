import { rowCount } from '../../../core/conversions/show.ts';
import type { Expr } from '../../../core/typed/expr.ts';
import { isCollection, type Type } from '../../../core/typed/type.ts';
import { Failure } from '../../../core/values/failure.ts';
import { checkSize, reserveElements, tick } from '../../../core/values/limits.ts';
import type { Value } from '../../../core/values/value.ts';
import type { Table } from '../../../engine/state/table.ts';
import type { Database } from '../../../warehouse/database/database.ts';
import { columnTypes, elementType, isSpread } from './layout.ts';

/** Rows by position, held by column, so that a million of them are not a million objects. */
export interface Sheet {
  readonly size: number;
  /** How many values it keeps in memory. */
  readonly weight: number;
  /** For each column, a function that gives its value in a row. */
  readonly readers: readonly ((row: number) => Value)[];
}

/** A sheet's rows as plain data. */
export interface CopiedRows extends Pick<Sheet, 'size' | 'weight'> {
  readonly columns: readonly (readonly Value[])[];
}

export function elementAt({ readers }: Sheet, element: Type, row: number): Value {
  return isSpread(element) ? readers.map((read) => read(row)) : readers[0](row);
}

/** A table's sheet reads its stored columns in place, and so is good only until the table changes. */
export function sheetOf(database: Database, expr: Expr): Sheet {
  return expr.kind === 'table' ? storedSheet(database.table(expr.table)) : sheetOver(copiedRows(database, expr));
}

function storedSheet(table: Table): Sheet {
  const live = new Int32Array(table.size);
  const weights = table.weights.data;
  for (let row = 1, found = 0; row < table.end; row++) if (weights[row] !== 0) live[found++] = row;
  return {
    size: live.length,
    weight: live.length,
    readers: table.columns.map((column) => (row) => column.get(live[row])),
  };
}

export function sheetOver({ size, weight, columns }: CopiedRows): Sheet {
  return { size, weight, readers: columns.map((column) => (row) => column[row]) };
}

export function copiedRows(database: Database, expr: Expr, mostRows = Number.POSITIVE_INFINITY): CopiedRows {
  const element = elementType(expr.type);
  const columns = columnTypes(element).map((): Value[] => []);
  const spread = isSpread(element);
  let size = 0;
  let nested = 0;
  const add = (value: Value, copies = 1) => {
    size += copies;
    if (size > mostRows)
      throw new Failure('limit', `the result has more than ${rowCount(mostRows)}`, 'filter or aggregate it');
    checkSize(size);
    reserveElements(copies);
    for (let i = 0; i < columns.length; i++) {
      const cell = spread ? (value as readonly Value[])[i] : value;
      if (Array.isArray(cell)) nested += cell.length;
      for (let copy = 0; copy < copies; copy++) columns[i].push(cell);
    }
    tick();
  };
  if (expr.type.kind === 'bag') database.each(expr, add);
  else if (!isCollection(expr.type)) add(database.value(expr));
  else for (const value of (database.value(expr) as readonly Value[] | null) ?? []) add(value);
  return { size, weight: size * columns.length + nested, columns };
}
