import { hostRowSource } from '../codegen/host-rows.ts';
import { type Column, rowType, type TableSchema } from '../core/schema.ts';
import { fromHost } from '../values/host.ts';
import { scalarForm } from '../values/host-scalars.ts';
import type { Row } from '../warehouse/stored-table.ts';

type Read = (input: unknown) => Row;

const readers = new WeakMap<TableSchema, RowReader>();

/** Turns plain objects into a table's rows and keys. What it gives is valid until its next call. */
export class RowReader {
  readonly row: Read;
  /** For a table without a key, the whole row. */
  readonly key: Read;

  static of(schema: TableSchema): RowReader {
    if (!readers.has(schema)) readers.set(schema, new RowReader(schema));
    return readers.get(schema) as RowReader;
  }

  private constructor(readonly schema: TableSchema) {
    const { columns, key } = schema;
    this.row = quickly(columns, false, fromHost(rowType(schema)) as Read);
    const keyColumns = key.map((i) => columns[i]);
    const readKey = fromHost(rowType({ columns: keyColumns })) as Read;
    this.key = key.length === 0 ? this.row : quickly(keyColumns, true, (input) => readKey(picked(input, keyColumns)));
  }
}

function quickly(columns: readonly Column[], only: boolean, otherwise: Read): Read {
  const make = new Function('names', 'readers', 'otherwise', hostRowSource(columns, only));
  return make(
    columns.map(({ name }) => name),
    columns.map(({ type }) => scalarForm(type).read),
    otherwise,
  );
}

function picked(input: unknown, columns: readonly Column[]): unknown {
  if (typeof input !== 'object' || input === null) return input;
  return Object.fromEntries(Object.entries(input).filter(([label]) => columns.some(({ name }) => name === label)));
}
