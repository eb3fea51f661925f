// The values of an `expand`. Counting the ways in which a value is derived cannot tell when it must go, since the values
// of a cycle keep one another's counts up. So each value also has one **support**: it is a seed, or has a parent from
// which a step leads to it. The supports form a forest, and a value is **founded** if its root is a seed.
//
// A change that takes a step away matters only if that step was a support. Its value is then **loose**, and with it the
// tree below, which is not visited. The value looks for a founded parent, by joining the step backwards, and if there
// is one the whole tree is founded again. If not, the value leaves, which takes its own steps away in turn.
//
// Take the seed 1 and the steps 1→2, 2→3, 3→2 and 1→3, where 2 and 3 hang from 1. Without 1→2, the value 2 finds the parent
// 3, and nothing else happens. Without 1→3 too, 3 finds only 2, whose root is 3 itself. So 3 leaves, and then 2.
//
// A new value is shown only with a founded parent. It is therefore in the final result, and no value that is about to go
// is expanded. This is delete-and-rederive (Gupta, Mumick and Subrahmanian) with a spanning forest to stop it early.

import { Progress } from '../../core/values/expand.ts';
import { invariant } from '../../core/values/invariant.ts';
import { tick } from '../../core/values/limits.ts';
import type { CellKind } from './column.ts';
import { StoredBag } from './groups.ts';
import type { Image } from './image.ts';
import { LinkCut } from './link-cut.ts';
import { Numbers } from './numbers.ts';
import { EVERYTHING } from './relation.ts';
import { RowList } from './row-list.ts';
import type { State } from './state.ts';

/** A row's mark, which is kept in `isTouched`. A row that is not shown is never `HELD`, unless it is free. */
const HELD = 0;
/** Loose, and to be looked at in the next round. */
const QUEUED = 1;
/** Loose, and without a founded parent when it was last looked at. */
const PARKED = 2;

/** Once a root lies further away than this, link-cut trees are kept to find it. */
const LONGEST_CLIMB = 64;
/** A recursion often has many times the rows of its tables, and their key is the largest part of it. */
const KEY_LOAD = 0.8;
const ROOM_WORTH_TRIMMING = 4096;

/** Gives a row from which a step leads to `row`, and that `isFounded` accepts, or else 0. */
export type FindParent = (row: number) => number;

export class Reached extends StoredBag {
  /** A row's parent, or minus the number of times that it is a seed. For a loose row, a parent is only a candidate. */
  private readonly supports = this.attach(new Numbers());
  private queued = new RowList();
  private round = new RowList();
  /** The parked rows that are shown, and those that are not. Both may also list rows that have moved on since. */
  private readonly leaving = new RowList();
  private readonly hidden = new RowList();
  /** How many rows that are shown are loose. While there are none, every row that is shown is founded. */
  private looseTrees = 0;
  /** Whether a tree has been founded again since the parked rows were last looked at. */
  private hasRegained = false;
  private isScheduled = false;
  private forest: LinkCut | null = null;
  private alwaysEnds = false;
  /** Null if no step is ever taken back. Then every row that is counted is founded. */
  private startSearch: (() => FindParent) | null = null;
  /** It is started on first use, since it needs indexes of its own, and no value of a tree ever has another parent. */
  private findParent: FindParent | null = null;
  private hasSearched = false;

  constructor(state: State, kinds: readonly CellKind[]) {
    super(state, kinds);
    // A value's weight is 0 or 1, and few values are derived in many ways.
    this.weights.startPacked();
    this.counts.startPacked();
  }

  /** Called when the `expand` node starts. It publishes after the nodes in its loop, which have started by then. */
  begin(alwaysEnds: boolean, startSearch: (() => FindParent) | null): void {
    this.alwaysEnds = alwaysEnds;
    this.primary.maxLoad = KEY_LOAD;
    this.startSearch = startSearch;
    this.findParent = null;
    this.rank = this.state.nextRank();
  }

  /** Counts a step from the row `from` to `row`, or with `from` 0, a seed. */
  derive(row: number, from: number, weight: number): void {
    const { supports } = this;
    const support = supports.at(row);
    this.counts.put(row, this.counts.at(row) + weight);
    if (!this.startSearch) {
      if (support === 0) this.loosen(row);
    } else if (from === 0) {
      if (support >= 0 || support === weight) this.loosen(row);
      supports.put(row, Math.min(support, 0) - weight);
    } else if (weight < 0) {
      if (support !== from) return;
      this.loosen(row);
      supports.put(row, 0);
    } else if (support === 0) {
      this.loosen(row);
      supports.put(row, from);
    }
  }

  /** The row must be shown. */
  isFounded(row: number): boolean {
    if (this.looseTrees === 0) return true;
    const { supports, isTouched: marks } = this;
    for (let at = row, climbed = 0; climbed < LONGEST_CLIMB; climbed++, at = supports.at(at)) {
      if (marks[at] !== HELD || supports.at(at) < 0) return marks[at] === HELD;
    }
    this.forest ??= this.plant();
    return marks[this.forest.rootOf(row)] === HELD;
  }

  override publish(): void {
    this.version++;
    const wasEmpty = this.size === 0;
    const progress = new Progress(this.alwaysEnds);
    try {
      this.findFixpoint(progress);
    } catch (error) {
      throw progress.placed(error, this.state.viewOver(this));
    }
    const { hidden, isTouched: marks } = this;
    for (let i = 0; i < hidden.length; i++) {
      const row = hidden.rows[i];
      if (marks[row] === HELD) continue;
      invariant(this.counts.at(row) === 0, 'a value that a founded one leads to is shown');
      marks[row] = HELD;
      this.primary.remove(row);
      this.free(row);
    }
    this.rest();
    if (wasEmpty && this.startSearch) this.trim();
  }

  override image(image: Image): void {
    super.image(image);
    this.hasSearched = image.value(this.hasSearched);
    if (!image.value(this.forest !== null)) return;
    this.forest ??= new LinkCut(new Int32Array(0));
    this.forest.image(image);
  }

  /** A search that was needed once starts at once, since a stored index can only be taken up before its rows change. */
  override refillIndexes(): void {
    super.refillIndexes();
    if (this.hasSearched) this.findParent ??= this.startSearch?.() ?? null;
  }

  override bytes(): number {
    return super.bytes() + (this.forest?.bytes() ?? 0);
  }

  override clear(): void {
    super.clear();
    this.forest = null;
    this.looseTrees = 0;
    this.rest();
  }

  /** How many values a first load finds cannot be known ahead, so it leaves room that may never be used. */
  private trim(): void {
    const room = this.end + (this.end >> 4);
    if (this.capacity < room + ROOM_WORTH_TRIMMING) return;
    this.grow(room);
    for (const index of this.indexes) index.trim(room);
  }

  private plant(): LinkCut {
    const parents = new Int32Array(this.capacity);
    for (let row = 1; row < this.end; row++)
      if (this.isTouched[row] === HELD) parents[row] = Math.max(this.supports.at(row), 0);
    return new LinkCut(parents);
  }

  private rest(): void {
    for (const list of [this.queued, this.round, this.leaving, this.hidden]) list.reset();
    this.isScheduled = this.hasRegained = false;
  }

  /** Values come before any go, since a new one may be what holds a loose tree. */
  private findFixpoint(progress: Progress): void {
    const { leaving, hidden } = this;
    let examined = 0;
    for (;;) {
      while (this.queued.length > 0) {
        examined += this.queued.length;
        this.advance(progress);
      }
      // Looking at the parked rows again may save a tree from leaving, but must not cost more than the other work.
      const isDue = leaving.length === 0 || 2 * examined >= leaving.length + hidden.length;
      if (this.hasRegained && isDue) {
        examined = 0;
        this.retry();
      } else if (leaving.length > 0) this.shrink();
      else return;
    }
  }

  /** All parents are chosen before any row is shown, while the nodes in the loop are up to date. */
  private advance(progress: Progress): void {
    const { queued: round, weights } = this;
    this.queued = this.round;
    this.round = round;
    const { rows, length } = round;
    let entering = 0;
    for (let i = 0; i < length; i++) {
      tick();
      if (this.hold(rows[i]) && weights.at(rows[i]) === 0) rows[entering++] = rows[i];
    }
    round.length = 0;
    const isDeep = entering > 0 && progress.advance(entering);
    for (let i = 0; i < entering; i++) {
      const row = rows[i];
      if (isDeep) for (const column of this.columns) progress.weigh(column.get(row));
      weights.put(row, 1);
      this.size++;
      this.link(row, EVERYTHING);
      this.notify(row, 1, EVERYTHING);
    }
    this.state.settleBelow(this.rank);
  }

  /** Gives a queued row a founded support, or else parks it. Says whether it is held. */
  private hold(row: number): boolean {
    const isShown = this.weights.at(row) !== 0;
    const support = this.supportFor(row);
    this.supports.put(row, support);
    this.isTouched[row] = support === 0 ? PARKED : HELD;
    if (support === 0) (isShown ? this.leaving : this.hidden).push(row);
    else if (isShown) {
      this.looseTrees--;
      this.hasRegained = true;
    }
    if (support > 0) this.forest?.link(row, support);
    return support !== 0;
  }

  private supportFor(row: number): number {
    const count = this.counts.at(row);
    if (count === 0) return 0;
    if (!this.startSearch) return -1;
    const candidate = this.supports.at(row);
    if (candidate < 0 || (candidate > 0 && this.isFounded(candidate))) return candidate;
    if (candidate > 0 && count === 1) return 0;
    this.findParent ??= this.startSearch();
    this.hasSearched = true;
    return this.findParent(row);
  }

  private shrink(): void {
    const { leaving, weights } = this;
    for (let i = 0; i < leaving.length; i++) {
      tick();
      const row = leaving.rows[i];
      if (this.isTouched[row] === HELD || weights.at(row) === 0) continue;
      this.notify(row, -1, EVERYTHING);
      this.unlink(row, EVERYTHING);
      weights.put(row, 0);
      this.size--;
      this.looseTrees--;
      this.hidden.push(row);
    }
    leaving.length = 0;
    this.state.settleBelow(this.rank);
  }

  private retry(): void {
    this.hasRegained = false;
    for (const list of [this.leaving, this.hidden]) {
      const { rows, length } = list;
      list.length = 0;
      for (let i = 0; i < length; i++) {
        if (this.isTouched[rows[i]] !== PARKED) continue;
        if (this.counts.at(rows[i]) === 0) list.push(rows[i]);
        else this.loosen(rows[i]);
      }
    }
  }

  private loosen(row: number): void {
    const mark = this.isTouched[row];
    if (mark === QUEUED) return;
    this.forest?.reserve(this.capacity);
    if (mark === HELD && this.weights.at(row) !== 0) {
      this.looseTrees++;
      this.forest?.cut(row);
    }
    this.isTouched[row] = QUEUED;
    this.queued.push(row);
    if (!this.isScheduled) this.state.schedule(this);
    this.isScheduled = true;
  }
}
