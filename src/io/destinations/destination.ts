// A database whose tables are kept equal to views.

import type { Type } from '../../core/typed/type.ts';
import type { Value } from '../../core/values/value.ts';

export interface PublishedColumn {
  readonly name: string;
  /** A record, a tuple or a collection is written as JSON. */
  readonly type: Type;
  readonly description?: string;
}

/** The table that is wanted. */
export interface PublishedTable {
  /** As the script has it. In PostgreSQL, a dot comes after the name of a schema. */
  readonly name: string;
  readonly description?: string;
  readonly columns: readonly PublishedColumn[];
  /**
   * The positions of some columns in which no two rows agree, a null counting as a value. They are the primary key unless
   * one is nullable. Without them, a row may be there several times.
   */
  readonly key: readonly number[] | null;
  /** A table of this name that iql did not make may be taken over. */
  readonly overwrite: boolean;
}

/** A value for each column, and a number of copies. It is negative for copies that leave, and never zero. */
export type CountedRow = readonly [cells: readonly Value[], copies: number];

/**
 * A **mark** is a text that names a warehouse and one of its commits. The destination stores one with each table, in the
 * transaction that writes the rows.
 */
export interface TableWrite {
  readonly table: PublishedTable;
  /** The mark that the table must have, or null if it must have none. So a slow writer never undoes a later one's work. */
  readonly from: string | null;
  readonly to: string;
  /**
   * If so, `rows` is all that the table is to hold: it is made or reshaped as needed, and only the difference is written.
   * Otherwise `rows` is the change since `from`, and may be empty. No two entries have equal cells.
   */
  readonly isWhole: boolean;
  readonly rows: readonly CountedRow[];
}

/** A table that could not take its write. Whole contents that start from `mark` will be taken. */
export interface StaleTable {
  readonly name: string;
  readonly mark: string | null;
  /** Somebody else has changed it. */
  readonly wasChanged?: boolean;
}

/** One database. It connects when it is first used, and again after a failure. Calls do not overlap. */
export interface Destination {
  /**
   * Writes all the tables in one transaction, and gives an empty list. Or it writes nothing, and gives every table that is
   * stale: one whose mark is not `from`, or one that is given only a change but is missing, has another shape or other
   * descriptions, or was changed by somebody else. A call with no rows, and `to` equal to `from`, is thus a cheap check.
   *
   * It throws a `Failure` whose hint gives the way out, and which holds no password. It waits for a lock or a silent server
   * for a few seconds at most, and never blocks the event loop to do so. `note` takes a line for the user.
   */
  write(writes: readonly TableWrite[], note: (line: string) => void): Promise<StaleTable[]>;
  /** Never fails. An idle destination must not keep the process alive even if this is not called. */
  close(): Promise<void>;
}
