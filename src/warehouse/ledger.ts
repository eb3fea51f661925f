import type { Store } from './store.ts';
import type { Topics } from './topics.ts';

/** A store and its subscribers, which commit and roll back together. */
export abstract class Ledger {
  abstract readonly database: Store;
  abstract readonly subscriptions: Topics;

  /** If this throws, nothing is committed, and the caller rolls back. */
  commit(): void {
    this.database.prepare();
    this.subscriptions.collect();
    this.database.commit();
  }

  rollBack(): void {
    this.database.rollBack();
    this.subscriptions.recover();
  }
}
