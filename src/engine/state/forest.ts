import { compare, type Value } from '../../core/values/value.ts';
import { HEADER } from './arena.ts';
import type { CellKind } from './column.ts';
import { TreePath } from './tree-path.ts';
import { Trees } from './trees.ts';
import type { Unit } from './unit.ts';

/**
 * An ordered bag of entries for each group, as a B-tree that counts. Adding, removing, and finding by value or by rank
 * all take logarithmic time. A small group is one small leaf, and all the trees share one typed array, the `Arena`.
 *
 * Entries are compared part by part, by value, and equal ones are one entry with a weight. A rank counts weights, from 0.
 * In the group `(a, 2) (c, 1)`, the ranks 0 and 1 hold `a`, and `b` would go at rank 2. If each entry had a leaf of its
 * own, their branch would hold `(a, 2, first leaf) (c, 1, second leaf)`.
 */
export class Forest extends Trees {
  /** The caller writes the entry for `add` or `rankOf` here. */
  readonly entry: Value[];
  /** The dictionary code of each part of `entry`, where the caller knows it. A wrong one does no harm. */
  readonly codes: Int32Array;
  private readonly signs: Int8Array;
  private readonly path: TreePath;
  /** How many elements the last search has passed. */
  private passed = 0;
  /** Whether the last node searched has a slot that equals `entry`. */
  private hasEqual = false;

  /** A finite `keep` promises that no entry is ever removed, so that those ranked past it can be forgotten. */
  constructor(
    unit: Unit,
    kinds: readonly CellKind[],
    descending: readonly boolean[],
    private readonly keep = Number.POSITIVE_INFINITY,
  ) {
    super(unit, kinds);
    this.signs = Int8Array.from(descending, (flag) => (flag ? -1 : 1));
    this.entry = kinds.map(() => 0);
    this.codes = new Int32Array(kinds.length);
    this.path = new TreePath(this.arena);
  }

  /** Changes the weight of `entry`, which must not fall below 0, and gives how many elements come before it. */
  add(group: number, weight: number): number {
    const { arena, path, width } = this;
    if (weight === 0) return this.rankOf(group, width, false);
    let size = this.sizeOf(group);
    if (size >= this.keep && size > 0) {
      if (!this.makeWay(group)) return size;
      size = this.sizeOf(group);
    }
    const root = this.rootOf(group);
    if (root !== 0) {
      const quickRank = this.addInPlace(group, root, size, weight);
      if (quickRank >= 0) return quickRank;
      this.descend(root, width, true, false);
      const rank = this.passed;
      if (this.hasEqual) this.reweigh(group, weight);
      else {
        this.prepare(weight);
        this.insert(group, size, weight, rank === 0 ? -1 : rank === size ? 1 : 0);
      }
      return rank;
    }
    this.prepare(weight);
    path.depth = 0;
    path.nodes[0] = arena.allocate(0, 2 * (width + 1), false, true);
    path.slots[0] = path.nodes[0] + HEADER;
    this.insert(group, size, weight, 0);
    return 0;
  }

  /** How many elements have their first `parts` parts before those of `entry`, or with `orEqual`, not after them. */
  rankOf(group: number, parts: number, orEqual: boolean): number {
    const root = this.rootOf(group);
    if (root === 0) return 0;
    this.descend(root, parts, orEqual, orEqual);
    return this.passed;
  }

  /** How many elements pass a test of one part. Those that pass must all come before those that fail. */
  rankWhere(group: number, part: number, test: (value: Value) => boolean): number {
    const { arena, width } = this;
    let rank = 0;
    for (let node = this.rootOf(group); node !== 0; ) {
      const stride = arena.strideOf(node);
      const first = node + HEADER;
      let passing = 0;
      for (let high = (arena.at(node) / stride) | 0; passing < high; ) {
        const middle = (passing + high) >> 1;
        if (test(arena.valueAt(first + middle * stride, part))) passing = middle + 1;
        else high = middle;
      }
      const goesDown = passing > 0 && arena.isBranch(node);
      const end = first + (goesDown ? passing - 1 : passing) * stride;
      const data = arena.cellsOf(node);
      const { base } = arena;
      for (let slot = first - base; slot < end - base; slot += stride) rank += data[slot + width];
      node = goesDown ? arena.childAt(end) : 0;
    }
    return rank;
  }

  /** Copies the entry of that rank into `target`, from `at`. Gives how many copies of it stand there and after. */
  entryAt(group: number, rank: number, target: Value[], at: number): number {
    const { arena, width } = this;
    let node = this.rootOf(group);
    for (let remaining = rank; ; ) {
      const data = arena.cellsOf(node);
      const { base } = arena;
      const stride = arena.strideOf(node);
      let slot = node + HEADER - base;
      for (; remaining >= data[slot + width]; slot += stride) remaining -= data[slot + width];
      if (stride === width + 1) {
        for (let i = 0; i < width; i++) target[at + i] = arena.valueAt(base + slot, i);
        return data[slot + width] - remaining;
      }
      node = data[slot + width + 1] | 0;
    }
  }

  /** Adds, `times` over, the entries of a group of `other`. */
  merge(group: number, times: number, other: this, otherGroup: number): void {
    other.forEachEntry(otherGroup, this.entry, 0, (weight) => this.add(group, times * weight));
  }

  /**
   * Most changes put an entry of small integers into a group of one leaf, or take one out, and need no path. This makes
   * such a change and gives its rank. For any other it changes nothing and gives -1.
   */
  private addInPlace(group: number, root: number, size: number, weight: number): number {
    const { arena, entry, signs, width } = this;
    const cells = arena.flat;
    const after = size + weight;
    if (arena.backing !== null || !arena.narrow || arena.mayHoldCodes || (cells[root + 1] & 1) === 1) return -1;
    if (width === 0 || after === 0 || (after | 0) !== after) return -1;
    for (let i = 0; i < width; i++) {
      const value = entry[i];
      if (typeof value !== 'number' || (value | 0) !== value) return -1;
    }
    const parts = entry as number[];
    const lead = parts[0] | 0;
    const stride = width + 1;
    const end = root + HEADER + cells[root];
    let slot = root + HEADER;
    let rank = 0;
    if (signs[0] > 0) for (; slot < end && cells[slot] < lead; slot += stride) rank += cells[slot + width];
    else for (; slot < end && cells[slot] > lead; slot += stride) rank += cells[slot + width];
    let same = 0;
    for (; slot < end; slot += stride) {
      for (same = 0; same < width && cells[slot + same] === parts[same]; ) same++;
      if (same === width || (cells[slot + same] - parts[same]) * signs[same] > 0) break;
      rank += cells[slot + width];
    }
    if (same < width) {
      if (!arena.hasRoom(root, stride)) return -1;
      for (let at = end - 1; at >= slot; at--) cells[at + stride] = cells[at];
      for (let i = 0; i < width; i++) cells[slot + i] = parts[i];
      cells[slot + width] = weight;
      cells[root] += stride;
      this.entries++;
    } else if (cells[slot + width] + weight === 0) {
      for (let at = slot + stride; at < end; at++) cells[at - stride] = cells[at];
      cells[root] -= stride;
      this.entries--;
    } else cells[slot + width] += weight;
    this.heads.put(2 * group + 1, after);
    this.version++;
    return rank;
  }

  /** Negative if the first `parts` parts of the slot come before those of `entry`. */
  private order(slot: number, parts: number): number {
    const { arena, entry, signs } = this;
    for (let i = 0; i < parts; i++) {
      const cell = arena.at(slot + i);
      const value = entry[i];
      if (typeof value === 'number' && cell <= Number.MAX_SAFE_INTEGER) {
        if (cell !== value) return cell < value ? -signs[i] : signs[i];
      } else {
        const order = compare(arena.valueAt(slot, i), value);
        if (order !== 0) return order * signs[i];
      }
    }
    return 0;
  }

  /** Sets `path` to the place of `entry`. The flags say whether equal slots are passed. */
  private descend(root: number, parts: number, inBranches: boolean, inLeaf: boolean): void {
    const { arena, path, width } = this;
    this.passed = 0;
    let node = root;
    let level = 0;
    for (; arena.isBranch(node); level++) {
      let slot = this.search(node, width + 2, parts, inBranches);
      if (slot > node + HEADER) {
        slot -= width + 2;
        this.passed -= arena.at(slot + width);
      }
      path.nodes[level] = node;
      path.slots[level] = slot;
      node = arena.childAt(slot);
    }
    path.depth = level;
    path.nodes[level] = node;
    path.slots[level] = this.search(node, width + 1, parts, inLeaf);
  }

  /** Passes the node's slots that come before `entry`, and gives the next. Numbers are scanned, which beats halving. */
  private search(node: number, stride: number, parts: number, orEqual: boolean): number {
    const { arena, width } = this;
    const data = arena.cellsOf(node);
    const { base } = arena;
    const end = arena.endOf(node) - base;
    const lead = parts > 0 && !arena.holdsBig ? this.entry[0] : null;
    let slot = node + HEADER - base;
    let passed = 0;
    let last = end;
    this.hasEqual = false;
    if (typeof lead === 'number') {
      if (this.signs[0] > 0) for (; slot < end && data[slot] < lead; slot += stride) passed += data[slot + width];
      else for (; slot < end && data[slot] > lead; slot += stride) passed += data[slot + width];
      for (last = slot; last < end && data[last] === lead; ) last += stride;
    }
    if (slot < last) {
      let before = 0;
      for (let high = ((last - slot) / stride) | 0; before < high; ) {
        const middle = (before + high) >> 1;
        const order = this.order(base + slot + middle * stride, parts);
        if (order === 0) this.hasEqual = true;
        if (order < 0 || (orEqual && order === 0)) before = middle + 1;
        else high = middle;
      }
      for (; before > 0; before--, slot += stride) passed += data[slot + width];
    }
    this.passed += passed;
    return base + slot;
  }

  /** Turns `entry` into the cells of a new slot. */
  private prepare(weight: number): void {
    const { arena, entry, width } = this;
    const { fresh } = this.path;
    for (let i = 0; i < width; i++) {
      const value = entry[i];
      const cell = typeof value === 'number' ? value : arena.hold(value, i, this.codes[i]);
      if (arena.narrow && (cell | 0) !== cell) arena.widen();
      fresh[i] = cell;
    }
    fresh[width] = weight;
  }

  private insert(group: number, size: number, weight: number, edge: number): void {
    const { path } = this;
    this.setSize(group, size + weight);
    path.weigh(weight);
    path.insert(path.depth, edge);
    this.entries++;
    this.finish(group);
  }

  /** Changes the weight of the entry to which `path` leads. */
  private reweigh(group: number, weight: number): void {
    const { arena, path, width } = this;
    const slot = path.slots[path.depth];
    this.setSize(group, this.sizeOf(group) + weight);
    path.weigh(weight);
    const left = arena.at(slot + width) + weight;
    arena.put(slot + width, left);
    if (left === 0) {
      arena.countCodes(slot, slot + width + 1, false);
      path.remove(path.depth);
      this.entries--;
    }
    this.finish(group);
  }

  private finish(group: number): void {
    this.heads.put(2 * group, this.path.nodes[0]);
    this.version++;
    this.tidy();
  }

  /** For a group that has all it must keep. Says whether `entry` comes before its last, which goes if it is not needed. */
  private makeWay(group: number): boolean {
    const { arena, path, width } = this;
    let node = this.rootOf(group);
    let slot = 0;
    for (path.depth = 0; ; path.depth++, node = arena.childAt(slot)) {
      slot = arena.endOf(node) - arena.strideOf(node);
      path.nodes[path.depth] = node;
      path.slots[path.depth] = slot;
      if (!arena.isBranch(node)) break;
    }
    if (this.order(slot, width) <= 0) return false;
    const weight = arena.at(slot + width);
    if (this.sizeOf(group) - weight >= this.keep) this.reweigh(group, -weight);
    return true;
  }
}
