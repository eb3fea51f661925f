import type { Catalog } from '../../language/checker/script.ts';
import type { Database } from '../database/database.ts';
import type { Subscriptions } from '../database/subscriptions.ts';

/** What publishing needs of its warehouse. */
export interface Host {
  readonly database: Database;
  readonly subscriptions: Subscriptions;
  /** As of the last commit. */
  catalog(): Catalog;
  /** Calls `work` inside a read of the warehouse, as soon as no run is under way. */
  read<T>(work: () => T): Promise<T>;
}
