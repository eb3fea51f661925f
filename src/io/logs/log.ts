// What the warehouse needs of a source that tells of its changes. Every method reports what goes wrong with a `Failure`.
import type { TableSchema } from '../../core/typed/schema.ts';
import type { Value } from '../../core/values/value.ts';

/** How far a log has been read, with whatever else its reader must remember. It is stored as JSON, and holds no secret. */
export type Position = Readonly<Record<string, unknown>>;

/**
 * Values in the order of a table's columns, each of its column's type. One that the source did not give is undefined.
 * Under the option `rejects`, one that does not fit is an `Unfit`.
 */
export type PartialRow = readonly (Value | undefined)[];

export interface Change {
  readonly table: TableSchema;
  readonly kind: 'insert' | 'update' | 'delete' | 'truncate';
  /**
   * Of an update or a delete. For a table that is remote or has no key it is whole. Otherwise it has at least the key,
   * or is null in an update that keeps the key.
   */
  readonly before: PartialRow | null;
  /** Of an insert or an update. A large value that has not changed may be undefined. */
  readonly after: PartialRow | null;
  /** Where it stands in the log, for messages: such as `bank.jsonl:12`. */
  readonly place: string;
  /** For a copy with a key: called before the change is applied or queued, with a way to find a row by its key. It may throw. */
  readonly check?: (rowAt: (keyed: PartialRow) => PartialRow | null) => void;
}

/** How a change can fail to fit: it gives a row a key that another holds, or alters a row that is not held. */
export type Misfit = 'taken' | 'absent';

/** A test of a row that is true or false, never null. Columns are positions, and a comparison with null is false. */
export type Condition =
  | boolean
  | { readonly kind: 'all' | 'any'; readonly parts: readonly Condition[] }
  | { readonly kind: 'not'; readonly part: Condition }
  | { readonly kind: 'null'; readonly column: number }
  /** `value` has the column's type, and is not null. Text is compared by code point. */
  | { readonly kind: '=' | '<' | '<=' | '>' | '>='; readonly column: number; readonly value: Value }
  /** `columns` hold the key of a row of `table`, from the same source, that passes `part`. */
  | {
      readonly kind: 'partner';
      readonly columns: readonly number[];
      readonly table: TableSchema;
      readonly part: Condition;
    };

/** Some of a table's rows. A source may give more rows and columns than are asked for, never fewer. */
export interface Request {
  readonly table: TableSchema;
  /** Positions, ascending. */
  readonly columns: readonly number[];
  readonly condition: Condition;
  /** The exact test, for a source that has whole rows at hand. Absent if all are wanted. */
  readonly keeps?: (row: PartialRow) => boolean;
  /** The table is being declared, so a source that replays its history holds that to the table's promise. */
  readonly isFirst?: boolean;
  /** A source that replays its history fails where a key that is there is inserted again, with other values. */
  readonly checksKeys?: boolean;
  /** The array is the receiver's to keep. */
  take(row: PartialRow): void;
}

/** The source as it stands at one position. */
export interface Snapshot {
  /** A `read` up to this position may add fields to it, so store it only after those calls. */
  readonly position: Position;
  /** May be called several times, one call after another. */
  read(requests: readonly Request[]): Promise<void>;
  close(): Promise<void>;
}

/** With `continues`, the changes are the rest of the last transaction that the source gave before this reading. */
export type Take = (transaction: Change[], continues?: boolean) => void;

export interface ReadBounds {
  /** The position of a snapshot, at which to stop exactly. By default, it takes all that the source had at the call. */
  readonly until?: Position;
  /** It may stop at the end of the transaction that brings the changes read to this many. */
  readonly limit?: number;
  /** Check that everything read before is unchanged, even if that means reading all of it again. */
  readonly isThorough?: boolean;
}

/** A table that the log cannot bring up to date, which must be read whole again. */
export interface Miss {
  readonly table: TableSchema;
  /** Why, as a clause for the user. Null if the cause is a change to the table's own declaration. */
  readonly reason: string | null;
  /** SQL with which the source's owner can keep it from happening again. */
  readonly remedy?: string;
}

/** Where a reading has ended. */
export interface Reached {
  readonly position: Position;
  /** The limit stopped it, and there may be more to read. */
  readonly isBehind: boolean;
  /** How much of a database's log it has then left. */
  readonly behindBytes?: number;
  /** Some of their changes may have been given. If the reading went up to a snapshot, read them whole from that. */
  readonly missed?: readonly Miss[];
}

export interface LogOptions {
  /** Positions will be stored. Unless so, nothing may be made at the source that outlives the log. */
  readonly durable: boolean;
  /** The same for one stored warehouse each time, and different for others. */
  readonly owner: string;
  /** Tells the user of something that was made or noticed at the source. */
  report(line: string): void;
  /** Tells the user what reading is waiting for. That may last for ever, so the source counts as failing meanwhile. */
  stalled(line: string): void;
}

/** One source. `tables` are always all those that follow it. It may keep connections from one run to the next. */
export interface ChangeLog {
  /** False if it has only snapshots. `review` and `read` are then never called. */
  readonly hasChanges: boolean;
  /** `read` does not depend on what `take` does, so the caller may apply the changes after it has ended. */
  readonly mayBeTakenLater?: boolean;
  /** After `review`: the log can go on only by way of a snapshot, even if no table is to be read whole. */
  readonly needsSnapshot?: boolean;
  /** Call it before `read`. It gives the tables that the log cannot bring up to date from this position. */
  review?(tables: readonly TableSchema[], from: Position): Promise<readonly Miss[]>;
  /**
   * The source as it is now. With `continues`, the caller goes on to `read` from `former` up to the snapshot, for the
   * tables that were following already. Without, all of them start anew, whatever has become of the former position.
   */
  snapshot(tables: readonly TableSchema[], former: Position | null, continues: boolean): Promise<Snapshot>;
  /** Calls `take` with each whole transaction that has changes to the tables, in order. What `take` throws ends it. */
  read(tables: readonly TableSchema[], from: Position, bounds: ReadBounds, take: Take): Promise<Reached>;
  /** For a database. It is cheap, and differs after any migration that would not make `review` or `read` fail. */
  catalogVersion?(): Promise<string>;
  /** The run is about to commit this position. */
  beforeCommit?(position: Position): Promise<void>;
  /** With no tables left, it removes all that it has made at the source. */
  afterCommit?(tables: readonly TableSchema[], position: Position): Promise<void>;
  /** Nothing since the last `afterCommit` counts: it removes what it has made since. It never fails. */
  afterRollBack?(): Promise<void>;
  /** Ends when there may be something to read after the last commit, when the connection fails, or on the signal. */
  waitForChanges(signal: AbortSignal): Promise<void>;
  /** It never fails. */
  close?(): Promise<void>;
}
