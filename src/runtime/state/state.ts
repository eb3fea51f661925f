import { Dictionary } from './dictionary.ts';

/** Something that gathers changes, and passes them on when it is told to. */
export interface Deferred {
  /** Greater than that of everything which it reads. */
  readonly rank: number;
  publish(): void;
}

/** What all the relations of one warehouse share. */
export class State {
  readonly dictionary = new Dictionary();
  /** Stays true if an exception cuts a change short, leaving indexes and derived state half updated. */
  damaged = false;
  private lastRank = 0;
  /** By falling rank. */
  private waiting: Deferred[] = [];

  nextRank(): number {
    return ++this.lastRank;
  }

  schedule(deferred: Deferred): void {
    const { waiting } = this;
    let at = waiting.length;
    for (; at > 0 && waiting[at - 1].rank < deferred.rank; at--) waiting[at] = waiting[at - 1];
    waiting[at] = deferred;
  }

  cancel(deferred: Deferred): void {
    this.waiting = this.waiting.filter((other) => other !== deferred);
  }

  /** Brings everything up to date. Going by rank, each relation publishes once. */
  settle(): void {
    if (this.waiting.length === 0) return;
    this.damaged = true;
    for (let next = this.waiting.pop(); next; next = this.waiting.pop()) next.publish();
    this.damaged = false;
  }
}
