import type { Value } from '../../core/values/value.ts';
import type { CellKind, Column } from './column.ts';
import type { Image } from './image.ts';
import { First } from './measures.ts';
import type { Relation } from './relation.ts';
import type { Unit } from './unit.ts';

/** So many changes wait at most. The processor has no more reads than this under way at once. */
const MOST_WAITING = 16;

/**
 * The first entry of each group of an aggregate, such as its maximum. Most changes come after the first that the group
 * shows, and so alter nothing that is read. They wait until there are several, whose cache misses then overlap.
 */
export class Extreme extends First {
  /** For each change that waits, its group, its weight and its entry. */
  private readonly changes: Value[];
  private waiting = 0;
  private readonly sign: number;

  /** `shown` is the column of `groups` that has the leading part of each first entry. */
  constructor(
    unit: Unit,
    kinds: readonly CellKind[],
    descending: readonly boolean[],
    private readonly groups: Relation,
    readonly shown: Column,
  ) {
    super(unit, kinds, descending);
    this.changes = Array.from({ length: MOST_WAITING * (kinds.length + 2) }, () => 0);
    this.sign = descending[0] ? -1 : 1;
  }

  /** As `add`, but it gives 0 wherever the entry may be the first, and else 1. A group that is not touched must show its first. */
  offer(group: number, weight: number): number {
    const { arena, changes, entry, width } = this;
    if (this.waiting === 0 && (arena.mayHoldCodes || arena.dictionary.isStored)) return this.add(group, weight);
    const lead = entry[0];
    const first = this.shown.flat[group];
    const at = this.waiting++ * (width + 2);
    changes[at] = group;
    changes[at + 1] = weight;
    for (let i = 0; i < width; i++) changes[at + 2 + i] = entry[i];
    if (this.waiting === MOST_WAITING) this.catchUp();
    // The cells of null and of bigints are not in the order of their values.
    const isAfter = typeof lead === 'number' && (lead - first) * this.sign > 0;
    return isAfter && Math.abs(first) <= Number.MAX_SAFE_INTEGER ? 1 : 0;
  }

  override catchUp(): void {
    const { changes, entry, groups, width } = this;
    const { state } = groups;
    const { damaged } = state;
    const end = this.waiting * (width + 2);
    let bits = 0;
    for (let at = 0; at < end; at += width + 2) bits ^= super.fetch(changes[at] as number);
    groups.fetched = bits & 1;
    this.waiting = 0;
    state.damaged = true;
    for (let at = 0; at < end; at += width + 2) {
      for (let i = 0; i < width; i++) entry[i] = changes[at + 2 + i];
      this.add(changes[at] as number, changes[at + 1] as number);
    }
    state.damaged = damaged;
  }

  override fetch(group: number): number {
    const heads = this.heads.flat;
    return this.shown.flat[group] ^ (2 * group < heads.length ? heads[2 * group] : 0);
  }

  override read(row: number, results: Value[], at: number): number {
    if (this.waiting > 0) this.catchUp();
    return super.read(row, results, at);
  }

  override readCells(row: number, columns: readonly Column[], cells: Float64Array, at: number): number {
    // Its readers will want the group's key.
    this.groups.fetched = columns[0].flat[row] & 1;
    if (this.waiting > 0) this.catchUp();
    return super.readCells(row, columns, cells, at);
  }

  override merge(group: number, times: number, other: this, otherGroup: number): void {
    this.catchUp();
    other.catchUp();
    super.merge(group, times, other, otherGroup);
  }

  override copy(other: this): void {
    other.catchUp();
    super.copy(other);
  }

  override image(image: Image): void {
    this.catchUp();
    super.image(image);
  }

  override clear(): void {
    this.waiting = 0;
    super.clear();
  }
}
