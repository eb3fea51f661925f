import type { Expr } from './expr.ts';
import { record, type StructType, type Type } from './type.ts';

export interface Column {
  /** Stable within its table, whatever the column is called. */
  readonly id: number;
  readonly name: string;
  readonly type: Type;
  /** Its type was found from the source, which must then go on fitting it without any conversion. */
  readonly inferred?: boolean;
}

export interface Reference {
  /** Positions in the referring table, in the order of the other table's key, whose types they have. */
  readonly columns: readonly number[];
  /** The name of the other table, which may be the same one. */
  readonly table: string;
}

/** The settings after `with`, checked. */
export interface SourceOptions {
  readonly format?: string;
  readonly separator?: string;
  readonly header?: boolean;
  readonly skip?: number;
  readonly encoding?: string;
  readonly decimal?: '.' | ',';
  readonly dates?: 'DMY' | 'MDY' | 'YMD';
  readonly nulls?: readonly string[];
  readonly sheet?: string;
  readonly table?: string;
}

export interface Source {
  /** A path or glob, as written. */
  readonly path: string;
  /** The folder that `path` is relative to. */
  readonly folder: string;
  readonly options: SourceOptions;
}

export interface TableSchema {
  /** Names the stored rows. Declarations that share an id have the same columns and key. */
  readonly id: number;
  readonly name: string;
  readonly columns: readonly Column[];
  /** Positions of the key columns, ascending; empty for a table without a key. */
  readonly key: readonly number[];
  readonly references: readonly Reference[];
  readonly source: Source | null;
  /** For the table of an XML element, whose first columns are `node` and `parent`: the tags of its children. */
  readonly children?: readonly string[];
}

/** One definition of a view. Redefining it, or anything that it reads, makes a new object. */
export interface ViewSchema {
  readonly name: string;
  readonly definition: Expr;
}

export function rowType({ columns }: Pick<TableSchema, 'columns'>): StructType {
  return record(
    columns.map((column) => column.name),
    columns.map((column) => column.type),
  );
}
