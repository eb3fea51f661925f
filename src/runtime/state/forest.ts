import { checkMemory } from '../limits.ts';
import { compare, type Value } from '../value.ts';
import { Numbers } from './column.ts';
import type { Relation } from './relation.ts';

const LEAF_ENTRIES = 48;
const BRANCH_CHILDREN = 32;

/** Entries side by side, each followed by its weight. */
type Leaf = Value[];

/** `bounds[i]` is above everything in `children[i]`, and not above anything in `children[i + 1]`. */
class Branch {
  constructor(
    readonly children: Tree[],
    readonly sizes: number[],
    readonly bounds: Value[][],
  ) {}
}

type Tree = Leaf | Branch;

/**
 * An ordered bag of entries for each group, as a B-tree that counts, so that adding, removing and finding by rank all
 * take logarithmic time. A small group is one flat array. Nodes go when they are empty, and are never merged.
 */
export class Forest {
  readonly width: number;
  /** The caller writes the entry for `add` here. */
  readonly entry: Value[];
  /** Gives the leaf form of a group that has a size but no tree yet, so that a stored group is built on first use. */
  dormant: (row: number) => Leaf = () => [];
  /** How many different entries are in memory. */
  entries = 0;
  private roots: (Tree | null)[] = [];
  private isShared = new Uint8Array(0);
  private readonly sizes: Numbers;
  private readonly signs: readonly number[];
  private rank = 0;

  /** A finite `keep` promises that no entry is ever removed, so that those ranked past it can be forgotten. */
  constructor(
    groups: Relation,
    descending: readonly boolean[],
    private readonly keep = Number.POSITIVE_INFINITY,
  ) {
    this.width = descending.length;
    this.entry = descending.map(() => 0);
    this.signs = descending.map((flag) => (flag ? -1 : 1));
    this.sizes = groups.attach(new Numbers());
  }

  sizeOf(row: number): number {
    return this.sizes.data[row];
  }

  /** Changes the weight of `entry`, and gives how many elements come before it. */
  add(row: number, weight: number): number {
    let root = this.rootOf(row);
    if (row < this.isShared.length && this.isShared[row] === 1) {
      root = copyOf(root);
      this.isShared[row] = 0;
    }
    if (this.sizes.data[row] >= this.keep && Array.isArray(root) && root.length > 0) {
      if (this.order(root, root.length - this.width - 1) <= 0) return this.sizes.data[row];
      this.trim(row, root);
    }
    this.rank = 0;
    this.change(root, weight);
    const size = this.sizes.data[row] + weight;
    this.sizes.put(row, size);
    if (this.overfull(root)) {
      root = new Branch([root], [this.sizes.data[row]], []);
      this.split(root, 0);
    }
    while (root instanceof Branch && root.children.length === 1) root = root.children[0];
    this.roots[row] = size === 0 ? null : root;
    return this.rank;
  }

  /** Copies the entry of that rank into `target`, from `at`. Gives how many copies of it stand there and after. */
  entryAt(row: number, rank: number, target: Value[], at: number): number {
    const { width } = this;
    let tree = this.rootOf(row);
    let remaining = rank;
    while (tree instanceof Branch) {
      let child = 0;
      while (remaining >= tree.sizes[child]) remaining -= tree.sizes[child++];
      tree = tree.children[child];
    }
    let start = 0;
    for (; remaining >= (tree[start + width] as number); start += width + 1) remaining -= tree[start + width] as number;
    for (let i = 0; i < width; i++) target[at + i] = tree[start + i];
    return (tree[start + width] as number) - remaining;
  }

  bytes(): number {
    return 56 * this.roots.length + 12 * (this.width + 1) * this.entries;
  }

  /** Visits the group's entries in order, a run of them at a time, each followed by its weight. */
  forEachLeaf(row: number, visit: (leaf: readonly Value[]) => void): void {
    const walk = (tree: Tree): void => {
      if (tree instanceof Branch) tree.children.forEach(walk);
      else visit(tree);
    };
    walk(this.rootOf(row));
  }

  /** Adds, `times` over, the entries of a group of `other`. */
  merge(row: number, times: number, other: this, otherRow: number): void {
    other.forEachEntry(otherRow, this.entry, 0, (weight) => this.add(row, times * weight));
  }

  /** Writes each of the group's entries into `target`, from `at`, and then gives `visit` its weight. */
  forEachEntry(row: number, target: Value[], at: number, visit: (weight: number) => void): void {
    const { width } = this;
    this.forEachLeaf(row, (leaf) => {
      for (let start = 0; start < leaf.length; start += width + 1) {
        for (let i = 0; i < width; i++) target[at + i] = leaf[start + i];
        visit(leaf[start + width] as number);
      }
    });
  }

  /** The two share each group's tree until one of them changes it. */
  copy(other: this): void {
    this.sizes.copy(other.sizes);
    this.roots = [...other.roots];
    for (const forest of [this, other]) forest.isShared = new Uint8Array(other.roots.length).fill(1);
    this.dormant = other.dormant;
    this.entries = other.entries;
  }

  private rootOf(row: number): Tree {
    const { roots } = this;
    while (roots.length <= row) roots.push(null);
    if (roots[row] === null && this.sizes.data[row] !== 0) roots[row] = this.planted(this.dormant(row));
    return roots[row] ?? [];
  }

  private planted(entries: Leaf): Tree {
    const { width } = this;
    this.entries += entries.length / (width + 1);
    let level = slices(entries, (LEAF_ENTRIES >> 1) * (width + 1)).map((leaf) => ({
      tree: leaf as Tree,
      size: this.weightOf(leaf),
      first: leaf.slice(0, width),
    }));
    while (level.length > 1) {
      level = slices(level, BRANCH_CHILDREN >> 1).map((nodes) => {
        const sizes = nodes.map(({ size }) => size);
        const bounds = nodes.slice(1).map(({ first }) => first);
        const children = nodes.map(({ tree }) => tree);
        return { tree: new Branch(children, sizes, bounds), size: sum(sizes), first: nodes[0].first };
      });
    }
    return level[0].tree;
  }

  private weightOf(leaf: Leaf): number {
    let weight = 0;
    for (let at = this.width; at < leaf.length; at += this.width + 1) weight += leaf[at] as number;
    return weight;
  }

  /** Negative if what `values` holds from `start` comes before `entry`. */
  private order(values: Value[], start: number): number {
    const { entry, signs } = this;
    for (let i = 0; i < entry.length; i++) {
      const a = values[start + i];
      const b = entry[i];
      if (a === b) continue;
      const order = typeof a === 'number' && typeof b === 'number' ? (a < b ? -1 : 1) : compare(a, b);
      if (order !== 0) return order * signs[i];
    }
    return 0;
  }

  private change(tree: Tree, weight: number): void {
    if (Array.isArray(tree)) {
      this.changeLeaf(tree, weight);
      return;
    }
    const { children, sizes, bounds } = tree;
    let child = 0;
    for (let high = bounds.length; child < high; ) {
      const middle = (child + high) >> 1;
      if (this.order(bounds[middle], 0) <= 0) child = middle + 1;
      else high = middle;
    }
    for (let i = 0; i < child; i++) this.rank += sizes[i];
    this.change(children[child], weight);
    sizes[child] += weight;
    if (sizes[child] === 0) {
      children.splice(child, 1);
      sizes.splice(child, 1);
      bounds.splice(Math.max(child - 1, 0), 1);
    } else if (this.overfull(children[child])) this.split(tree, child);
  }

  private changeLeaf(leaf: Leaf, weight: number): void {
    const { width, entry } = this;
    const stride = width + 1;
    const { length } = leaf;
    let start = 0;
    let order = 1;
    let rank = 0;
    for (; start < length; start += stride) {
      order = this.order(leaf, start);
      if (order >= 0) break;
      rank += leaf[start + width] as number;
    }
    this.rank += rank;
    if (order !== 0) {
      if ((++this.entries & 0xffff) === 0) checkMemory();
      for (let i = 0; i < stride; i++) leaf.push(0);
      for (let i = length - 1; i >= start; i--) leaf[i + stride] = leaf[i];
      for (let i = 0; i < width; i++) leaf[start + i] = entry[i];
      leaf[start + width] = weight;
    } else if (leaf[start + width] !== -weight) (leaf[start + width] as number) += weight;
    else {
      this.entries--;
      for (let i = start + stride; i < length; i++) leaf[i - stride] = leaf[i];
      for (let i = 0; i < stride; i++) leaf.pop();
    }
  }

  private trim(row: number, leaf: Leaf): void {
    const remaining = this.sizes.data[row] - (leaf[leaf.length - 1] as number);
    if (remaining < this.keep) return;
    leaf.length -= this.width + 1;
    this.sizes.put(row, remaining);
    this.entries--;
  }

  private overfull(tree: Tree): boolean {
    return Array.isArray(tree) ? tree.length > LEAF_ENTRIES * (this.width + 1) : tree.children.length > BRANCH_CHILDREN;
  }

  private split(parent: Branch, child: number): void {
    const { width } = this;
    const full = parent.children[child];
    let right: Tree;
    let bound: Value[];
    let size: number;
    if (Array.isArray(full)) {
      right = full.splice((LEAF_ENTRIES >> 1) * (width + 1));
      bound = right.slice(0, width);
      size = this.weightOf(right);
    } else {
      const half = BRANCH_CHILDREN >> 1;
      right = new Branch(full.children.splice(half), full.sizes.splice(half), full.bounds.splice(half));
      bound = full.bounds.pop() as Value[];
      size = sum(right.sizes);
    }
    parent.sizes[child] -= size;
    parent.children.splice(child + 1, 0, right);
    parent.sizes.splice(child + 1, 0, size);
    parent.bounds.splice(child, 0, bound);
  }
}

function copyOf(tree: Tree): Tree {
  return Array.isArray(tree) ? tree.slice() : new Branch(tree.children.map(copyOf), [...tree.sizes], [...tree.bounds]);
}

function slices<T>(items: readonly T[], length: number): T[][] {
  return Array.from({ length: Math.ceil(items.length / length) }, (_, i) => items.slice(i * length, (i + 1) * length));
}

function sum(numbers: readonly number[]): number {
  return numbers.reduce((total, number) => total + number, 0);
}
