import { type Arena, HEADER } from './arena.ts';

/** No tree of 2^31 cells is this deep. */
const MOST_LEVELS = 32;

/**
 * The way from a tree's root to a place in a leaf, and the edits that can be made there. An edit keeps the tree a
 * B-tree: a full node grows or splits, and one that is nearly empty joins a neighbour.
 */
export class TreePath {
  /** The node at each level. After an edit only the root, at level 0, is still right; it is 0 if the tree is gone. */
  readonly nodes = new Int32Array(MOST_LEVELS);
  /** The slot that the way takes in each of them. */
  readonly slots = new Int32Array(MOST_LEVELS);
  /** The level of the leaf. */
  depth = 0;
  /** The caller writes the slot for `insert` here. The arena must be wide enough for it. */
  readonly fresh: Float64Array;
  /** Holds the slots of nodes that are being split or joined. */
  private spill: Float64Array | null = null;

  constructor(private readonly arena: Arena) {
    this.fresh = new Float64Array(arena.width + 2);
  }

  /** Adds to the weight that each branch on the way has for its child. This comes before any edit. */
  weigh(weight: number): void {
    const { arena, nodes, slots } = this;
    const { width } = arena;
    for (let level = 0; level < this.depth; level++) {
      arena.put(slots[level] + width, arena.at(slots[level] + width) + weight);
      arena.touch(nodes[level + 1]);
    }
  }

  /** `edge` is -1 or 1 if the new entry is the tree's first or last. Then a split leaves a full node, since more may follow. */
  insert(level: number, edge: number): void {
    const { arena, fresh } = this;
    let node = this.nodes[level];
    const stride = arena.strideOf(node);
    const offset = this.slots[level] - node;
    const used = arena.at(node);
    if (!arena.hasRoom(node, stride)) {
      if (used + stride > arena.mostCells) {
        this.split(level, edge);
        return;
      }
      node = arena.enlarge(node, level === 0);
      this.nodes[level] = node;
      if (level > 0) arena.put(this.slots[level - 1] + arena.width + 1, node);
    }
    const at = node + offset;
    arena.shift(at + stride, at, (node + HEADER + used) | 0);
    arena.write(at, fresh, 0, stride);
    arena.put(node, used + stride);
    if (offset === HEADER) this.renewFirst(level);
  }

  remove(level: number): void {
    const { arena, nodes } = this;
    const node = nodes[level];
    const stride = arena.strideOf(node);
    const at = this.slots[level];
    const left = arena.at(node) - stride;
    arena.shift(at, at + stride, arena.endOf(node));
    arena.put(node, left);
    if (left === 0) {
      arena.free(node);
      if (level > 0) this.remove(level - 1);
      else nodes[0] = 0;
      return;
    }
    if (at === node + HEADER) this.renewFirst(level);
    if (level > 0 && 4 * left < arena.mostCells) this.join(level);
    while (level === 0 && arena.isBranch(nodes[0]) && arena.at(nodes[0]) === stride) {
      const root = nodes[0];
      nodes[0] = arena.childAt(root + HEADER);
      arena.free(root);
    }
  }

  /** Tells the branches above that the node at this level has another first entry. */
  private renewFirst(level: number): void {
    const { arena, nodes, slots } = this;
    for (let above = level - 1; above >= 0; above--) {
      arena.shift(slots[above], nodes[level] + HEADER, nodes[level] + HEADER + arena.width);
      if (slots[above] !== nodes[above] + HEADER) break;
    }
  }

  private split(level: number, edge: number): void {
    const { arena, nodes, slots, fresh } = this;
    const node = nodes[level];
    const [stride, isBranch] = [arena.strideOf(node), arena.isBranch(node)];
    const before = this.gather(0, node + HEADER, slots[level]);
    (this.spill as Float64Array).set(fresh.subarray(0, stride), before);
    const used = this.gather(before + stride, slots[level], arena.endOf(node));
    const cut = edge < 0 ? stride : edge > 0 ? used - stride : stride * ((used / stride) >> 1);
    arena.free(node);
    const left = this.scatter(0, cut, isBranch);
    const right = this.scatter(cut, used, isBranch);
    if (level === 0) {
      nodes[0] = arena.allocate(2 * fresh.length, 2 * fresh.length, true, true);
      arena.hang(left, nodes[0] + HEADER);
      arena.hang(right, nodes[0] + HEADER + fresh.length);
      return;
    }
    arena.hang(left, slots[level - 1]);
    nodes[level] = left;
    this.renewFirst(level);
    arena.describe(right, fresh);
    slots[level - 1] += fresh.length;
    this.insert(level - 1, edge);
  }

  /** Makes one node of the one at this level and a neighbour, if that leaves room to spare. */
  private join(level: number): void {
    const { arena, nodes, slots } = this;
    const stride = arena.width + 2;
    const parent = nodes[level - 1];
    const slot = Math.max(slots[level - 1] - stride, parent + HEADER);
    if (slot + stride === arena.endOf(parent)) return;
    const [left, right] = [arena.childAt(slot), arena.childAt(slot + stride)];
    if (4 * (arena.at(left) + arena.at(right)) > 3 * arena.mostCells) return;
    const used = this.gather(this.gather(0, left + HEADER, arena.endOf(left)), right + HEADER, arena.endOf(right));
    const joined = this.scatter(0, used, arena.isBranch(left));
    arena.free(left);
    arena.free(right);
    arena.hang(joined, slot);
    slots[level - 1] = slot + stride;
    this.remove(level - 1);
  }

  /** Copies cells of the arena into `spill` from `at`, and gives where they end there. */
  private gather(at: number, from: number, to: number): number {
    const { arena } = this;
    this.spill ??= new Float64Array(arena.mostCells + this.fresh.length);
    const { spill } = this;
    for (let i = from; i < to; i++) spill[at + i - from] = arena.at(i);
    return at + to - from;
  }

  /** Makes a node of these cells of `spill`. */
  private scatter(from: number, to: number, isBranch: boolean): number {
    const node = this.arena.allocate(to - from, to - from, isBranch, false);
    this.arena.write(node + HEADER, this.spill as Float64Array, from, to);
    return node;
  }
}
