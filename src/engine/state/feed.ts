import { hashValue } from '../../core/values/hash.ts';
import { checkMemory, checkSize } from '../../core/values/limits.ts';
import { same, type Value } from '../../core/values/value.ts';
import type { Relation } from './relation.ts';

/** These are lengths of `changes`, where an element and its weight count as two. */
const FEW = 16;
const MANY = 1 << 16;
const FIRST_NETTING = 1 << 22;

/** Keeps some of a feed's changes in a form of its own. */
export interface Bypass {
  /** If it gives false, it keeps no changes, and this one is the feed's. */
  take(row: number, weight: number): boolean;
  /** Adds what it has taken to the feed. */
  giveBack(): void;
}

export class Feed {
  /** Called when an empty feed gets a change, so that a commit need not look at the feeds that have none. */
  onChange = () => {};
  /** Elements and weights in turn. While they are few, each element is there once; it never is twice in a row. */
  private changes: Value[] | null = null;
  private nextNetting = FIRST_NETTING;
  /** The version of `source` at the first change, if all changes came from there. */
  since: number | undefined;
  /** Generated code offers it each row of `source` first, if the feed has `shown`. */
  bypass: Bypass | null = null;

  /**
   * Each row of `source` gives an element that no other row does, and changes at most once in a version. If that is just
   * an array of some of its columns, `shown` has their ids.
   */
  constructor(
    readonly source?: Relation,
    readonly shown?: readonly number[],
  ) {}

  get isEmpty(): boolean {
    return this.changes === null;
  }

  add(element: Value, weight: number): void {
    const { changes } = this;
    if (changes === null) {
      // The usual change replaces one element by another, and `push` would make room for ten.
      this.changes = [element, weight, null, 0];
      this.since = this.source?.version;
      this.onChange();
    } else if (changes.length === 4 && changes[3] === 0 && !same(changes[0], element)) {
      changes[2] = element;
      changes[3] = weight;
    } else this.addTo(changes, element, weight);
  }

  private addTo(changes: Value[], element: Value, weight: number): void {
    for (let at = changes.length > FEW ? changes.length - 2 : 0; at < changes.length; at += 2) {
      if (!same(changes[at], element)) continue;
      (changes[at + 1] as number) += weight;
      return;
    }
    if (changes.push(element, weight) < this.nextNetting) return;
    checkMemory();
    net(changes);
    compact(changes);
    this.nextNetting = Math.max(2 * changes.length, FIRST_NETTING);
  }

  /** Gives elements and weights in turn: each element once, unless its changes cancel out. */
  drain(): Value[] {
    this.bypass?.giveBack();
    const { changes } = this;
    if (changes === null) return [];
    this.changes = null;
    if (changes.length > FEW) {
      if (changes.length > MANY) checkMemory();
      if (!this.source || this.source.version !== this.since) net(changes);
    }
    compact(changes);
    return changes;
  }

  /** Takes the place of a feed of the view's former definition, which keeps its changes too. */
  continueFrom(former: Feed): void {
    former.bypass?.giveBack();
    const changes = former.changes ?? [];
    for (let at = 0; at < changes.length; at += 2)
      if (changes[at + 1]) this.add(changes[at], changes[at + 1] as number);
    this.since = undefined;
    this.onChange = former.onChange;
    if (!this.isEmpty) this.onChange();
  }

  bytes(): number {
    return 32 * (this.changes?.length ?? 0);
  }
}

/** Adds up the weights of equal elements at the first of them, and leaves the others with the weight 0. */
function net(changes: Value[]): void {
  const { length } = changes;
  const shift = Math.clz32(length - (length >> 2));
  // Pairs of a hash and the position of a weight, by linear probing.
  const slots = new Int32Array(2 << (32 - shift));
  const mask = slots.length - 1;
  let distinct = 0;
  for (let at = 0; at < length; at += 2) {
    const hash = hashValue(changes[at]);
    let slot = (hash >>> shift) << 1;
    while (slots[slot + 1] !== 0 && !(slots[slot] === hash && same(changes[slots[slot + 1] - 1], changes[at])))
      slot = (slot + 2) & mask;
    if (slots[slot + 1] === 0) {
      slots[slot] = hash;
      slots[slot + 1] = at + 1;
      distinct++;
    } else {
      (changes[slots[slot + 1]] as number) += changes[at + 1] as number;
      changes[at + 1] = 0;
    }
  }
  checkSize(distinct);
}

/** Drops the elements of weight 0. */
function compact(changes: Value[]): void {
  let kept = 0;
  while (kept < changes.length && changes[kept + 1] !== 0) kept += 2;
  for (let at = kept + 2; at < changes.length; at += 2) {
    if (changes[at + 1] === 0) continue;
    changes[kept++] = changes[at];
    changes[kept++] = changes[at + 1];
  }
  while (changes.length > kept) changes.pop();
}
