// While a run waits in the midst of its changes, readers get the last commit from a mirror: a second warehouse that is
// only read. That of a stored warehouse opens the same file, as another process would. That of one in memory has a
// `MemoryCopy`. It is made when it is first needed, and closed when it has neither readers nor subscribers.
//
// A run that has changed nothing yet leaves the warehouse itself readable, so a poll of PostgreSQL holds its changes
// back until it has them all. Whoever subscribes in the mirror stays there, and it catches up after each transaction.

import type { Catalog } from '../../language/checker/script.ts';
import type { Database } from '../database/database.ts';
import { MemoryCopy } from '../database/memory-copy.ts';
import type { Persistence } from '../database/persistence.ts';
import type { Subscriptions } from '../database/subscriptions.ts';
import { errorText } from '../notices.ts';

const IDLE_MS = 10_000;

interface Reflected {
  readonly database: Database;
  readonly subscriptions: Subscriptions;
  begin(writing: false): void;
  end(): void;
  close(): void;
}

export class Mirror<W extends Reflected> {
  private warehouse: W | null = null;
  private copy: MemoryCopy | null = null;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly original: W,
    private readonly committedCatalog: () => Catalog,
    private readonly create: (persist: (database: Database) => Persistence) => W,
  ) {}

  get isOpen(): boolean {
    return this.warehouse !== null;
  }

  /** The caller begins and ends a transaction on it, and must not keep it. */
  open(): W {
    const { database, subscriptions } = this.original;
    if (!this.warehouse) {
      this.warehouse = this.create((its) => {
        if (database.persistence?.again) return database.persistence.again(its);
        this.copy = new MemoryCopy(its, database, this.committedCatalog);
        return this.copy;
      });
      this.warehouse.database.original = database;
      this.warehouse.subscriptions.original = subscriptions;
      subscriptions.mirrored = this.warehouse.subscriptions;
      this.timer = setTimeout(this.whenIdle, IDLE_MS).unref();
    }
    this.timer?.refresh();
    return this.warehouse;
  }

  beforeCommit(): void {
    this.copy?.beforeOriginalCommits();
  }

  /** Comes after each of the original's transactions, for the sake of those who subscribed here. */
  keepUp(): void {
    const { warehouse } = this;
    if (!warehouse?.subscriptions.areAny) return;
    try {
      warehouse.begin(false);
      warehouse.end();
    } catch (error) {
      const line = `subscribers have not been told of the last commit: ${errorText(error)}`;
      this.original.database.notices.tell(line, 'missed-changes');
    }
  }

  close(): void {
    clearTimeout(this.timer);
    this.warehouse?.close();
    this.warehouse = this.copy = this.original.subscriptions.mirrored = null;
  }

  private readonly whenIdle = (): void => {
    if (this.warehouse?.subscriptions.areAny) this.timer?.refresh();
    else this.close();
  };
}
