import { isCollection, nullable, resultRowType, type Type } from '../../core/typed/type.ts';
import type { Sequence } from '../../core/values/sorting.ts';
import type { Value } from '../../core/values/value.ts';

/** A value seen as rows and columns. */
export interface Tabular {
  readonly columns: readonly { readonly name: string; readonly type: Type }[];
  readonly rows: Sequence;
  cellsOf(row: Value): readonly Value[];
}

/** A collection has a row for each element; any other value is one row. */
export function tabulate(value: Value | Sequence, type: Type): Tabular {
  const rows = isCollection(type) ? ((value ?? []) as Sequence) : [value as Value];
  const rowType = resultRowType(type);
  if (rowType.kind !== 'struct') return { columns: [{ name: 'value', type: rowType }], rows, cellsOf: (row) => [row] };
  const columns = rowType.fields.map((field, i) => ({
    name: fieldName(rowType.names, i),
    type: rowType.nullable ? nullable(field) : field,
  }));
  return { columns, rows, cellsOf: (row) => (row as readonly Value[] | null) ?? columns.map(() => null) };
}

export function fieldName(names: readonly string[] | null, position: number): string {
  return names ? names[position] : `column${position + 1}`;
}

export function holdsCollection(type: Type): boolean {
  return isCollection(type) || (type.kind === 'struct' && type.fields.some(holdsCollection));
}
