import { Failure } from '../../core/values/failure.ts';
import type { FollowHost } from '../following/host.ts';
import { errorText, type Notices } from '../notices.ts';
import type { Database } from './api.ts';
import { reporting } from './error.ts';
import type { LibrarySession } from './session.ts';

/** Once it is told to stop, a poll has this long to end before its connections are cut. */
const GRACE_MILLISECONDS = 1000;

/** Follows for the library. All calls of `follow` share one following, which lasts until the last of them is stopped. */
export class Follower {
  private readonly notices: Notices;
  private readonly handles = new Set<object>();
  private stopper = new AbortController();
  /** It never rejects. */
  private ended: Promise<void> = Promise.resolve();
  private isActive = false;
  private isPolling = false;
  private isClosed = false;
  /** The second in which the clock was last read. */
  private second = 0;

  constructor(private readonly session: LibrarySession) {
    this.notices = session.warehouse.notices;
  }

  readonly calls: Pick<Database, 'follow' | 'on' | 'off'> = {
    follow: () => reporting('follow', () => this.start()),
    on: (name, listener) => reporting('on', () => this.notices.on(checked(name, listener), listener)),
    off: (name, listener) => reporting('off', () => this.notices.off(checked(name, listener), listener)),
  };

  /** Stops following, and then closes the session. */
  async close(): Promise<void> {
    this.isClosed = true;
    if (this.isActive) await this.stop();
    await this.session.close();
  }

  private start(): ReturnType<Database['follow']> {
    if (this.isClosed) throw new Failure('closed', 'the warehouse is closed');
    const handle = {
      stop: async () => {
        this.handles.delete(handle);
        if (this.handles.size === 0 && this.isActive) await this.stop();
      },
    };
    if (this.handles.add(handle).size > 1) return handle;
    const stopper = new AbortController();
    [this.stopper, this.isActive] = [stopper, true];
    this.ended = this.ended.then(() => this.follow(stopper));
    return handle;
  }

  private async follow(stopper: AbortController): Promise<void> {
    try {
      const { follow } = await import('../following/following.ts');
      await follow(this.host(), { stop: stopper.signal, async started() {} });
    } catch (error) {
      this.notices.tell(`error: ${errorText(error)}. Nothing is followed any more`, 'not-following');
    }
    if (stopper !== this.stopper) return;
    this.isActive = false;
    this.handles.clear();
  }

  private async stop(): Promise<void> {
    const { connections } = this.session.warehouse.database.sources;
    this.stopper.abort();
    const timer = setInterval(() => this.isPolling && void connections.hangUp(), GRACE_MILLISECONDS);
    await this.ended;
    clearInterval(timer);
  }

  private host(): FollowHost {
    const { session, notices } = this;
    return {
      write: (work) =>
        session.inBackground((warehouse) => {
          this.isPolling = true;
          return work(warehouse).finally(() => {
            this.isPolling = false;
          });
        }),
      read: (work) =>
        session.inBackground(async (warehouse) => {
          // As under `iql watch`, time passes once a second.
          const former = this.second;
          this.second = Math.floor(Date.now() / 1000);
          warehouse.begin(false, undefined, this.second !== former && warehouse.database.clock.isUsed);
          try {
            return work(warehouse);
          } finally {
            warehouse.end();
          }
        }),
      report: notices.tell,
      // A program that listens to nothing must still learn that its numbers are going stale.
      complain: (error) =>
        notices.tell(`error: ${errorText(error)}`, notices.hasListener('problem') ? undefined : 'failing-source'),
      async print() {},
      async afterCommits() {},
    };
  }
}

function checked<Name>(name: Name, listener: unknown): Name {
  if (name !== 'notice' && name !== 'problem') throw new Failure('wrong-call', "the events are 'notice' and 'problem'");
  if (typeof listener !== 'function') throw new Failure('wrong-call', 'a listener must be a function');
  return name;
}
