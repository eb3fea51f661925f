import type { Catalog } from '../../language/checker/script.ts';
import type { Database } from '../database/database.ts';
import type { Subscriptions } from '../database/subscriptions.ts';
import type { Publisher } from '../publishing/publisher.ts';
import type { Transactions } from '../transactions/transactions.ts';
import type { Locks } from './locks.ts';
import type { Watcher } from './observers.ts';
import type { RunCycle } from './run-cycle.ts';

/** A warehouse, as its scripts, polls and readers see it. */
export interface RunHost extends Transactions<Database> {
  subscriptions: Subscriptions;
  readonly catalog: Catalog;
  readonly publisher: Publisher;
  readonly locks: Locks;
  readonly cycle: RunCycle;
  begin(writing: boolean, watcher?: Watcher, readsClock?: boolean): void;
  close(): void;
}
