import { Dictionary } from './dictionary.ts';
import type { HashIndex } from './hash-index.ts';
import type { NamedImage } from './image.ts';
import type { NumberArray } from './numbers.ts';
import type { Relation } from './relation.ts';

/** Something that gathers changes, and passes them on to its listeners when it is told to publish. */
export interface Deferred {
  /** It is greater than the rank of everything that this reads. */
  readonly rank: number;
  publish(): void;
}

/** A listener that has put off passing on a change to `relation`, in the hope that the next one undoes most of it. */
export interface Holder {
  readonly relation: Relation;
  isHolding: boolean;
  release(): void;
}

/** What all the relations of one warehouse share. */
export class State {
  /** Stays true if an exception cuts a change short, leaving indexes and derived state half updated. */
  damaged = false;
  /** The name of the first view that holds the relation, for messages. */
  viewOver = (_relation: Relation): string | undefined => undefined;
  /** Hears that a large batch, of about this many rows, is going to be added to a table, and may suspend views over it. */
  beforeBatch = (_table: Relation, _rows: number): void => {};
  /** For an empty index: adds the rows below `end` that have a weight, of which there are `count`. A warehouse has a quicker way. */
  fillIndex = (index: HashIndex, weights: NumberArray, end: number, _count: number): void => {
    for (let row = 1; row < end; row++) if (weights[row] !== 0) index.add(row);
  };
  /** Takes many rows out of a primary index. A warehouse has a quicker way. */
  removeAll = (index: HashIndex, rows: Int32Array): void => {
    for (const row of rows) index.remove(row);
  };
  /** A large batch has come since the state last settled, so sorting changes before they are made is worth its set-up. */
  isInBatch = false;
  /** While any view is suspended, this loads them all again. */
  reload: (() => void) | null = null;
  private lastRank = 0;
  /** A binary heap, with the lowest rank first. */
  private readonly waiting: Deferred[] = [];
  /** All of them hold changes to one relation. */
  private readonly holders: Holder[] = [];

  /** `restoreIndex` fills an empty index from a stored warehouse's file, if that has one that fits, and says whether it did. */
  constructor(
    readonly dictionary = new Dictionary(),
    readonly restoreIndex = (_relation: Relation, _index: NamedImage) => false,
  ) {}

  nextRank(): number {
    return ++this.lastRank;
  }

  schedule(deferred: Deferred): void {
    const { waiting } = this;
    let at = waiting.length;
    for (; at > 0 && waiting[(at - 1) >> 1].rank > deferred.rank; at = (at - 1) >> 1)
      waiting[at] = waiting[(at - 1) >> 1];
    waiting[at] = deferred;
  }

  cancel(deferred: Deferred): void {
    if (!this.waiting.includes(deferred)) return;
    for (const other of this.waiting.splice(0)) if (other !== deferred) this.schedule(other);
  }

  hold(holder: Holder): void {
    if (!holder.isHolding) this.holders.push(holder);
    holder.isHolding = true;
  }

  /** A change that is held must be joined with the other relations as they were, so this comes before any of them changes. */
  beforeChange(relation: Relation | null): void {
    if (this.holders.length > 0) this.releaseUnless(relation);
  }

  private releaseUnless(relation: Relation | null): void {
    const { holders, damaged } = this;
    if (holders[0].relation === relation) return;
    this.damaged = true;
    for (let holder = holders.pop(); holder; holder = holders.pop()) {
      holder.isHolding = false;
      holder.release();
    }
    this.damaged = damaged;
  }

  /** Loads the suspended views. If that fails, some are missing, which only a rebuild mends. */
  resume(): void {
    const { reload } = this;
    if (reload === null) return;
    this.reload = null;
    try {
      reload();
    } catch (error) {
      this.damaged = true;
      throw error;
    }
  }

  /** Brings everything up to date. Going by rank, each relation publishes once. */
  settle(): void {
    if (this.reload !== null) this.resume();
    this.beforeChange(null);
    if (this.waiting.length > 0) {
      this.damaged = true;
      this.settleBelow(Number.POSITIVE_INFINITY);
      this.damaged = false;
    }
    this.isInBatch = false;
  }

  /** For a relation that is publishing in several rounds: brings what it reads up to date between them. */
  settleBelow(rank: number): void {
    this.beforeChange(null);
    while (this.waiting.length > 0 && this.waiting[0].rank < rank) {
      this.takeFirst().publish();
      this.beforeChange(null);
    }
  }

  private takeFirst(): Deferred {
    const { waiting } = this;
    const first = waiting[0];
    const last = waiting.pop() as Deferred;
    if (waiting.length === 0) return first;
    let at = 0;
    for (let child = 1; child < waiting.length; child = 2 * at + 1) {
      if (child + 1 < waiting.length && waiting[child + 1].rank < waiting[child].rank) child++;
      if (waiting[child].rank > last.rank) break;
      waiting[at] = waiting[child];
      at = child;
    }
    waiting[at] = last;
    return first;
  }
}
