import type { Expr } from '../../core/typed/expr.ts';
import type { ViewSchema } from '../../core/typed/schema.ts';
import type { NodeStore } from '../../engine/network.ts';
import type { Catalog } from '../../language/checker/script.ts';
import type { SourceStorage } from '../sources/sources.ts';
import type { TableLoader } from '../tables/store.ts';
import type { Database } from './database.ts';
import type { Subscriptions } from './subscriptions.ts';

export const NOT_ERASED = 'the run is committed, but deleted values are not yet erased';

/** All that a warehouse asks of the place where it is stored. A warehouse in memory has none. */
export interface Persistence extends SourceStorage {
  readonly loader: Loader;
  readonly nodes: NodeStore | null;
  /** False once a failure has left memory and file apart. Nothing short of the whole run can then be undone. */
  readonly isIntact: boolean;
  /** The id of the last commit that is known here, which every process agrees on. It is 0 if the file has none. */
  readonly commitId: number;
  /**
   * Starts a transaction, with the write lock if it is `writing`; it fails as `busy` if that is taken. If other
   * processes have committed, it calls `beforeChange`, brings the database and its subscribers up to date, and gives the catalog as it now is.
   */
  begin(writing: boolean, subscriptions: Subscriptions, beforeChange?: () => void): Catalog | null;
  /** The number of the last commit that changed the table's rows. */
  revisionOf(table: number): number | undefined;
  /** Whether committing this catalog would store anything. */
  differs(catalog: Catalog): boolean;
  /** Makes the database's uncommitted changes durable, with this catalog. If it throws, the file is as it was. */
  commit(catalog: Catalog): void;
  /** Ends the transaction, and undoes whatever it has not committed. `report` hears if a commit could not erase. */
  end(report?: (line: string) => void): void;
  /** Comes after `end` or `compact`. If another process kept that from erasing, it gives a way to try again. */
  unfinishedErasure(): (() => void) | null;
  /** Opens the same file once more, for another database. */
  again?(database: Database): Persistence;
  /** Gives space back and erases what was deleted. It is like another process's commit, which the next `begin` takes in. */
  compact(): void;
  close(): void;
}

/** Brings stored tables, views and nodes into memory when they are first needed. */
export interface Loader extends TableLoader {
  /** Loading was cut short, so what is in memory can only be thrown away. The next `begin` does that. */
  readonly isBroken: boolean;
  /** Calls `work` while all that `expr` reads can be read. */
  reading<T>(expr: Expr, work: () => T): T;
  /** Loads the view, and all that keeping it up to date needs. */
  loadView(view: ViewSchema): void;
  /** Loads the views that must listen before the clock's row moves, and leaves the moving to the caller. */
  loadForTick(): void;
  /** Whether the view is in the file and has not been loaded. None of its tables has then changed. */
  isAsleep(view: ViewSchema): boolean;
  /** Keeps every page that is read in memory, until the function that it gives is called. */
  pin(): () => void;
  /** Reads all the rows and indexes that reading a loaded view may use, whatever it comes to hold. */
  loadWhole(view: ViewSchema): void;
  /** The view is not to be loaded any more. */
  forget(view: ViewSchema): void;
}
