import type { Expr, Variable } from './expr.ts';
import { record, type StructType, TIMESTAMP, type Type } from './type.ts';

export interface Column {
  /** Stable within its table, whatever the column is called. */
  readonly id: number;
  readonly name: string;
  readonly type: Type;
  /** The type was inferred from the source, whose values must then go on fitting it without any conversion. */
  readonly inferred?: boolean;
  /** If a single cell made the column a String, a hint that names it, such as `birds.csv:3 has 'about 4'`. */
  readonly whyText?: string;
  /** The column's names before steps renamed it, latest first. Older events in a change log still use them, and files may. */
  readonly formerNames?: readonly string[];
}

export interface Reference {
  /** Positions in the referring table, in the order of the other table's key, whose types they have. */
  readonly columns: readonly number[];
  /** The name of the other table, which may be the same one. */
  readonly table: string;
}

/** One value for all columns, or values by the columns' present names. */
type ByColumn<T> = T | Readonly<Record<string, T>>;

/** The settings after `with`, checked. */
export interface SourceOptions {
  /** For a PostgreSQL database it is `postgres`, which the checker sets. */
  readonly format?: string;
  readonly separator?: string;
  /** The empty text means that no cell is quoted. */
  readonly quote?: string;
  readonly escape?: string;
  /** Whether there is a header, or how many rows it has. */
  readonly header?: boolean | number;
  readonly skip?: number;
  readonly footer?: number;
  readonly comment?: string | readonly string[];
  readonly short?: 'null';
  readonly encoding?: string;
  readonly decimal?: '.' | ',';
  readonly dates?: 'DMY' | 'MDY' | 'YMD';
  /** The first of the hundred years that a year of two digits names. */
  readonly century?: number;
  readonly nulls?: ByColumn<readonly string[]>;
  /**
   * Text that a spreadsheet would run gets no apostrophe when it is written, and loses none when it is read.
   * In a workbook, the stored results of formulas are trusted.
   */
  readonly formulas?: 'keep';
  /** The name of a column that holds each row's file. */
  readonly file?: string;
  /** A row that does not fit is set aside, where it would fail the run. */
  readonly rejects?: boolean;
  /** An export may replace what the warehouse reads, or a SQLite table of another shape. */
  readonly overwrite?: boolean;
  readonly sheet?: string;
  /** Whether a number that is merged over several rows of a sheet is in each of them, or only in the first. */
  readonly merged?: 'fill' | 'once';
  /** In JSON, the keys that lead to the array of rows, with dots between them. */
  readonly rows?: string;
  readonly table?: string;
  /** For the table of an XML element that is declared by itself: the tags of its children. */
  readonly children?: readonly string[];
  /** For a schema: the only tables that it takes, and those that it does without. */
  readonly tables?: readonly string[];
  readonly except?: readonly string[];
  /** The kinds of change that a live source promises to keep to, in this order. */
  readonly only?: readonly ('insert' | 'delete' | 'update')[];
  readonly timestamps?: ByColumn<'millis' | 'micros'>;
  readonly decimals?: ByColumn<'text' | 'base64'>;
  readonly snapshots?: 'whole' | 'partial';
  readonly before?: 'full';
  readonly publication?: string;
}

export interface Source {
  /** A path, glob or URL, as written; with `env`, the name of the environment variable that holds it. */
  readonly path: string;
  readonly env?: true;
  /** The folder that `path` is relative to. */
  readonly folder: string;
  readonly options: SourceOptions;
}

export interface TableSchema {
  /** Identifies the table's storage. Declarations that share an id have the same columns and key. */
  readonly id: number;
  readonly name: string;
  readonly columns: readonly Column[];
  /** Positions of the key columns, ascending; empty for a table without a key. */
  readonly key: readonly number[];
  readonly references: readonly Reference[];
  readonly source: Source | null;
  /** What the declaration left to be inferred from a database's catalog. Earlier releases did not record it. */
  readonly infers?: readonly ('columns' | 'key' | 'references')[];
  /** No copy of its rows is kept. Its source is live. */
  readonly remote?: true;
  /** For the table of an XML element, whose first columns are `node` and `parent`: the tags of its children. */
  readonly children?: readonly string[];
  /** Set if it is a history. Its last two columns are then `since` and `until`. */
  readonly history?: HistoryOf;
}

export interface HistoryOf {
  /** The view or table, by the name that it had after `epoch` evolutions. A step may have removed it since. */
  readonly of: string;
  readonly epoch: number;
  /** The name that the declaration gave it. */
  readonly written: string;
  /** For each column before `since`, the field that it takes. Null if the column only keeps former values. */
  readonly fields: readonly (string | null)[];
}

/** Views read the time from the one row of this table. No script can name it, and no other table has its id. */
export const CLOCK: TableSchema = {
  id: -(2 ** 30),
  name: 'now',
  columns: [{ id: 0, name: 'now', type: TIMESTAMP }],
  key: [],
  references: [],
  source: null,
};

/** One definition of a view. Redefining it, or anything that it reads, makes a new object. */
export interface ViewSchema {
  readonly name: string;
  readonly definition: Expr;
  /** The warehouse keeps whole the rows of remote tables that take part in the view, so that it can be traced. */
  readonly traceable?: true;
  /** Set if it is a test: a collection of offending rows, or a Bool that should be true. */
  readonly test?: 'reporting' | 'blocking';
  /** Set if it is a `Constraint`. */
  readonly violation?: Violation;
  /** Set on a guard: the name of the view whose assumption this hidden view enforces. On a counter, its test's. */
  readonly guards?: string;
  /** Set on a counter: the test whose failures this hidden view counts. */
  readonly counts?: ViewSchema;
  /** Set on a difference: the name of the history whose unrecorded changes this hidden view holds. */
  readonly feeds?: string;
  /** It has the rows of the table of its name, and exists only to be followed. */
  readonly mirrors?: true;
}

/** A view of offending rows, which no commit may add to. Its definition is a comprehension without free variables. */
export interface Constraint extends ViewSchema {
  readonly violation: Violation;
}

/** How the offending rows of a constraint are reported. */
export interface Violation {
  readonly code: string;
  readonly message: string;
  readonly hint: string;
  /** The rows are `{key, value}`, and the values of each key are shown together. */
  readonly listsValues?: true;
  /** It refuses nothing. Its only row is the number of those that offend. */
  readonly onlyWarns?: true;
}

/** Says when waiting changes from a table's source are applied. At least one of its three fields is set. */
export interface Policy {
  /** Changes that pass `condition` are applied at once. It depends on `row`, a row of the table, alone. */
  readonly critical: { readonly row: Variable; readonly condition: Expr } | null;
  readonly backlog: number | null;
  readonly everyMilliseconds: number | null;
}

/** Whether the table's source reports its changes. Any other source has to be read whole. */
export function isLive<T extends Pick<TableSchema, 'source'>>(table: T): table is T & { readonly source: Source } {
  const format = table.source?.options.format;
  return format === 'debezium' || format === 'postgres';
}

export function isDatabase(source: Source | null): boolean {
  return source?.options.format === 'postgres';
}

/** A key that is equal for live sources that read the same log. `resolve` joins a folder and a path. */
export function locationOf({ path, env, folder, options }: Source, resolve: (...parts: string[]) => string): string {
  const place = env || options.format === 'postgres' ? path : resolve(folder, path);
  return JSON.stringify([options.format, place, env, options.publication]);
}

export function rowType({ columns }: Pick<TableSchema, 'columns'>): StructType {
  return record(
    columns.map((column) => column.name),
    columns.map((column) => column.type),
  );
}

/** Whether a location is some URL or a list of connection settings. It may hold a password, and must not name a new file. */
export function namesServer(location: string): boolean {
  return /:\/\/|(^|[\s;"'])(password|pwd|dbname)\s*=|^\s*host\s*=.*\s\w+\s*=/i.test(location);
}
