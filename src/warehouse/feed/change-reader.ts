import type { Type } from '../../core/typed/type.ts';
import type { CommitId } from './commit-ids.ts';
import { Tally } from './value-map.ts';
import type { Rows, ViewCommit } from './view-commit.ts';

export const READER_LIMITS = {
  /** So many commits wait for a reader one by one. Any more are merged. */
  commits: 32,
  /** When merged commits differ by more rows than this, they are dropped, and the reader starts again with all rows. */
  rows: 100_000,
};

/** What a reader needs of its feed. */
export interface ReaderSource {
  whole(reader: ChangeReader): ViewCommit;
  remove(reader: ChangeReader): void;
  noteOverflow(): void;
}

/** The net effect of consecutive commits. */
class Merged {
  private commit: CommitId = 0;
  private tally = new Tally();
  private former: Rows | null = null;

  constructor(private type: Type) {}

  get rows(): number {
    return this.tally.size + (this.former?.changes.length ?? 0) / 2;
  }

  add({ commit, type, changes, former }: ViewCommit): void {
    if (former) {
      // The rows of a type that came and went in between cancel out.
      this.tally.addAll(former.changes);
      this.former ??= { type: former.type, changes: this.tally.weighted() };
      this.tally = new Tally();
    }
    this.tally.addAll(changes);
    [this.commit, this.type] = [commit, type];
  }

  result(): ViewCommit | null {
    const { commit, type, former, tally } = this;
    return former || tally.size > 0 ? { commit, whole: false, type, changes: tally.weighted(), former } : null;
  }
}

/** Holds the commits that one reader has yet to take, in bounded memory. */
export class ChangeReader {
  /** Called when there is something to take, or the reader has ended. A commit is then under way, so it may only schedule work. */
  onReady = () => {};
  /** The next commit is whole, so `take` must be called inside a read of the warehouse, with nothing uncommitted. */
  needsRead = false;
  /** No more commits will come, though some may be left to take. */
  hasEnded = false;
  private failure: unknown = null;
  private queue: ViewCommit[] = [];
  private queuedRows = 0;
  /** While there is one, the queue is empty. */
  private merged: Merged | null = null;

  constructor(
    private readonly source: ReaderSource,
    /** It never starts again, however much waits. */
    readonly keepsUp: boolean,
  ) {}

  private get mostRows(): number {
    return this.keepsUp ? Infinity : READER_LIMITS.rows;
  }

  /** Whether `take` may have something to give. */
  get isReady(): boolean {
    return this.needsRead || this.queue.length > 0 || this.merged !== null || this.failure !== null;
  }

  /** Gives the next commit, or null. After the last one, it throws if the view no longer fits the reader's filter. */
  take(): ViewCommit | null {
    if (this.needsRead) {
      const whole = this.source.whole(this);
      this.needsRead = false;
      return whole;
    }
    const next = this.merged ? this.merged.result() : this.queue.shift();
    this.queuedRows = next && !this.merged ? this.queuedRows - rowsIn(next) : 0;
    this.merged = null;
    if (!next && this.failure) throw this.failure;
    return next ?? null;
  }

  /** Gives all that waits as one commit. */
  takeAll(): ViewCommit | null {
    if (this.queue.length > 1) this.merge();
    return this.take();
  }

  /** Drops what waits. The next commit is whole. */
  restart(): void {
    if (this.hasEnded) return;
    this.clear();
    this.needsRead = true;
    this.onReady();
  }

  close(): void {
    this.clear();
    this.end();
    this.failure = null;
  }

  /** For the feed. */
  push(commit: ViewCommit): void {
    if (this.needsRead) return;
    if (this.merged) this.merged.add(commit);
    else {
      // Most readers never have a second commit waiting, and `push` would make room for many.
      if (this.queue.length === 0) this.queue = [commit];
      else this.queue.push(commit);
      const waiting = this.queue.length;
      this.queuedRows += rowsIn(commit);
      if (waiting > READER_LIMITS.commits || (waiting > 1 && this.queuedRows > this.mostRows)) this.merge();
    }
    if (this.merged && this.merged.rows > this.mostRows) {
      this.source.noteOverflow();
      this.restart();
    } else this.onReady();
  }

  /** For the feed. */
  end(failure: unknown = null): void {
    if (this.hasEnded) return;
    [this.hasEnded, this.needsRead, this.failure] = [true, false, failure];
    this.source.remove(this);
    this.onReady();
  }

  private merge(): void {
    const merged = new Merged(this.queue[0].type);
    for (const commit of this.queue) merged.add(commit);
    this.clear();
    this.merged = merged;
  }

  private clear(): void {
    [this.queue, this.queuedRows, this.merged] = [[], 0, null];
  }
}

export function rowsIn({ changes, former }: ViewCommit): number {
  return (changes.length + (former?.changes.length ?? 0)) / 2;
}
