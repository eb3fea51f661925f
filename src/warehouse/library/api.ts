import type { Events, Problem } from '../notices.ts';

/**
 * A value as the library gives it. An `Int` is a `number`, or a `bigint` outside the safe range; a `Decimal`, `Date`
 * or `Timestamp` is a string; a tuple or collection is an array; a record is a plain object.
 */
export type Value = null | boolean | number | bigint | string | Value[] | { [field: string]: Value };

export type { Problem };

export interface OpenOptions {
  /** Evaluate everything with the reference interpreter. */
  readonly interpret?: boolean;
  /** Gives `now`, in place of the system's clock: a Date, ISO text, or milliseconds since 1970. It may go backwards. */
  readonly now?: () => Date | string | number;
}

export interface Database {
  /** Runs a script, all or nothing, and gives one value for each statement that prints. `values` are bound to names. */
  run(script: string, values?: object): Promise<Value[]>;
  table<Row extends object = object>(name: string): Table<Row>;
  /** `Row` is the type of an element, and `Whole` that of the view's value if it is not an array of them. */
  view<Row = Value, Whole = Row[]>(name: string): View<Row, Whole>;
  /** Makes the calls in `work`, which must be synchronous, one run. If it throws, they are undone. */
  transaction<T>(work: () => T): T;
  /** Keeps up with every source, the clock and other processes' commits, as `iql watch` does, until `stop` or `close`. */
  follow(): Following;
  /** A `notice` is a line that the command would print on standard error. Gives a function that does what `off` does. */
  on<Name extends keyof Events>(event: Name, listener: (event: Events[Name]) => unknown): () => void;
  off<Name extends keyof Events>(event: Name, listener: (event: Events[Name]) => unknown): void;
  /** The same, after pending runs and other processes' writes, where `transaction` would throw `busy`. */
  write<T>(work: () => T): Promise<T>;
  /** Waits for pending runs, then gives the file's space back and erases what was deleted. In memory it does nothing. */
  compact(): Promise<void>;
  /** Waits for pending runs, lets go of everything, and closes the file if there is one. */
  close(): Promise<void>;
}

export interface Following {
  /** Resolves once no poll is under way and the connections are closed, unless another `follow` still needs them. */
  stop(): Promise<void>;
}

/** The form of the `Schema` that `iql types` writes. */
export interface Schema {
  readonly tables: object;
  readonly views: object;
}

type Part<Entry, Name extends string> = Entry extends Record<Name, infer Type> ? Type : never;

/** A database that knows the names and rows of its tables and views. */
export interface TypedDatabase<S extends Schema> extends Omit<Database, 'table' | 'view'> {
  table<Name extends keyof S['tables']>(
    name: Name,
  ): Table<Part<S['tables'][Name], 'row'>, Part<S['tables'][Name], 'key'>>;
  view<Name extends keyof S['views']>(name: Name): View<Part<S['views'][Name], 'row'>, Part<S['views'][Name], 'value'>>;
}

/** The bytes of an Arrow IPC stream or file, or a Table or RecordBatch of apache-arrow or flechette. */
export type ArrowData = Uint8Array | ArrayBuffer | { readonly schema: object; getChildAt(index: never): unknown };

/** Each call is one run, unless it is inside a transaction. */
export interface Table<Row, Key = Partial<Row>> {
  insert(rows: Row | readonly Row[] | ArrowData): void;
  /** Replaces the rows that have these keys, and inserts the others. */
  upsert(rows: Row | readonly Row[] | ArrowData): void;
  /** The key fields suffice; a table without a key loses one equal row for each. A row that is not there is no error. */
  delete(rows: Key | readonly Key[] | ArrowData): void;
}

export interface View<Row, Whole = Row[]> {
  value(): Whole;
  /** The same as the bytes of an Arrow IPC stream. */
  toArrow(): Uint8Array;
  /** After each commit, calls `subscriber` for each row whose count changed by `weight`. Gives a function that stops it. */
  subscribe(subscriber: (row: Row, weight: number) => void): () => void;
  /** Gives all the rows, and then what each commit changes. A slow reader gets merged commits. */
  changes(options?: ChangesOptions<Row>): AsyncIterableIterator<Change<Row>>;
}

export interface ChangesOptions<Row = Value> {
  /** Keeps only the rows whose fields have these values. */
  readonly where?: { readonly [Field in FieldOf<Row>]?: unknown };
  /** The `commit` of the last change that was read. If the reader cannot go on from it, the first change is whole. */
  readonly after?: number;
  /** Ends the iteration, without an error. */
  readonly signal?: AbortSignal;
}

type FieldOf<Row> = Value extends Row ? string : Row extends object ? keyof Row : never;

export interface Change<Row = Value> {
  /** It increases, though not by one. */
  commit: number;
  /** `added` has all the rows, which replace whatever the reader had. */
  whole: boolean;
  added: Row[];
  removed: Row[];
}
