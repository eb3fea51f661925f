import { whenFree } from '../../io/waiting.ts';
import type { Watcher } from './observers.ts';
import type { RunHost } from './run-host.ts';

const LOCK_SECONDS = 5;

export interface LockOptions {
  readonly watcher?: Watcher;
  /** How long it waits for the write lock. */
  readonly lockSeconds?: number;
}

/** What a run holds of the warehouse, and all waiting for other processes that hold its file. */
export class Locks {
  /**
   * While a run is `checking`, a reader may still take in the commits of other processes. After that it has either the
   * `lock`, or `one commit`, which may cease to be the last.
   */
  hold: 'nothing' | 'checking' | 'lock' | 'one commit' = 'nothing';

  constructor(private readonly warehouse: RunHost) {}

  /** Readers go on while it waits. */
  lock({ watcher, lockSeconds }: LockOptions, readsClock?: boolean) {
    const take = () => {
      this.hold = 'nothing';
      this.warehouse.begin(true, watcher, readsClock);
      this.hold = 'lock';
    };
    return whenFree(take, lockSeconds ?? LOCK_SECONDS);
  }

  /** Comes right after a transaction, and waits for the other processes that have kept it from erasing. */
  erased(): Promise<void> | null {
    const goOn = this.warehouse.database.persistence?.unfinishedErasure();
    return goOn ? whenFree(goOn, LOCK_SECONDS, 'run `iql compact` when that has ended') : null;
  }

  /** No run may be under way. */
  async compact(lockSeconds = LOCK_SECONDS): Promise<void> {
    const { persistence } = this.warehouse.database;
    const compact = () => {
      persistence?.compact();
      return this.erased();
    };
    await whenFree(compact, lockSeconds);
    this.warehouse.reading(() => {});
  }
}
