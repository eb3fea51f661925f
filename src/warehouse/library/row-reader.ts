import { fromHost } from '../../core/conversions/from-host.ts';
import { interned, type ScalarForm, scalarForm } from '../../core/conversions/host-scalars.ts';
import { type Column, rowType, type TableSchema } from '../../core/typed/schema.ts';
import type { Row } from '../tables/stored-table.ts';

type Read = (input: unknown) => Row;

/** Generated code that reads a usual object quickly, and leaves any other to `otherwise`. `hostRowSources` writes it. */
export type Shortcut = (names: string[], readers: ScalarForm['read'][], otherwise: Read) => Read;

/** Turns plain objects into a table's rows and keys. What it gives is valid until its next call. */
export class RowReader {
  readonly row: Read;
  /** For a table without a key, it reads the whole row. */
  readonly key: Read;

  constructor(
    readonly schema: TableSchema,
    rowShortcut: Shortcut,
    keyShortcut: Shortcut | null,
  ) {
    const { columns, key } = schema;
    this.row = quickly(rowShortcut, columns, fromHost(rowType(schema)) as Read);
    const keyColumns = key.map((i) => columns[i]);
    const readKey = fromHost(rowType({ columns: keyColumns })) as Read;
    this.key = keyShortcut ? quickly(keyShortcut, keyColumns, (input) => readKey(picked(input, keyColumns))) : this.row;
  }
}

function quickly(shortcut: Shortcut, columns: readonly Column[], otherwise: Read): Read {
  return shortcut(
    columns.map(({ name }) => interned(name)),
    columns.map(({ type }) => scalarForm(type).read),
    otherwise,
  );
}

function picked(input: unknown, columns: readonly Column[]): unknown {
  if (typeof input !== 'object' || input === null) return input;
  return Object.fromEntries(
    columns
      .filter(({ name }) => name in input && (Object.hasOwn(input, name) || !(name in Object.prototype)))
      .map(({ name }) => [name, input[name as keyof object]]),
  );
}
