import { mix, numberBits } from '../../core/values/hash.ts';
import { tick } from '../../core/values/limits.ts';
import { type CellKind, Column } from './column.ts';
import type { Forest } from './forest.ts';
import { type NumberArray, Numbers } from './numbers.ts';
import { sortRows } from './radix-sort.ts';
import type { Unit } from './unit.ts';

const ROOM_AT_REST = 64;
/** Fewer changes than this stay in the processor's cache, so their order does not matter. */
const LEAST_TO_ARRANGE = 4096;

/** Changes to a forest that wait in columns, so that many of them can be sorted once and built into whole trees. */
export class Batch {
  size = 0;
  /** Nothing reads a change once a tree is built from it, so the tree takes over its codes without counting them again. */
  givesCodes = false;
  readonly groups = new Numbers();
  readonly weights = new Numbers();
  readonly columns: readonly Column[];
  protected readonly keys: readonly Numbers[];
  private readonly descending: readonly boolean[];

  constructor(unit: Unit, kinds: readonly CellKind[], descending: readonly boolean[]) {
    this.columns = kinds.map((kind) => new Column(kind, unit.state.dictionary));
    this.keys = [this.groups, ...this.columns];
    this.descending = [false, ...descending];
    unit.atRelease(() => this.clear());
  }

  /** Adds a change, and gives the position at which the caller must set each of the columns. */
  open(group: number, weight: number): number {
    this.makeRoom(1);
    this.groups.flat[this.size] = group;
    this.weights.put(this.size, weight);
    return this.size++;
  }

  /** Comes before so many changes are written, from `size` on. It may lower `size`. */
  makeRoom(count: number): void {
    if (this.size + count > this.groups.length) this.reserve(Math.max(count, this.size, ROOM_AT_REST));
  }

  /** For a caller that knows how many changes will come in all. Growing by steps would touch twice the memory. */
  reserve(count: number): void {
    if (this.size + count > this.groups.length) this.resize(this.size + count);
  }

  /**
   * The positions by group and then by entry. Equal entries become one, and those that cancel out are left out.
   * Changes may move, so the positions that `open` gave no longer hold.
   */
  sorted(): Int32Array {
    const { keys, weights, size } = this;
    const order = countUp(new Int32Array(size));
    const hasEquals = sortRows(order, keys, this.descending);
    if (size >= LEAST_TO_ARRANGE && !countsUp(order)) this.arrange(order);
    if (!hasEquals && !weights.data.subarray(0, size).includes(0)) return order;
    let length = 0;
    for (let i = 0; i < size; ) {
      const at = order[i++];
      for (; hasEquals && i < size && this.areEqual(at, order[i]); i++) {
        weights.put(at, weights.data[at] + weights.data[order[i]]);
        weights.data[order[i]] = 0;
      }
      if (weights.data[at] !== 0) order[length++] = at;
    }
    return length === size ? order : order.subarray(0, length);
  }

  /** Where the group of `order[from]` ends in `order`. */
  endOfGroup(order: Int32Array, from: number): number {
    const { data } = this.groups;
    const group = data[order[from]];
    let end = from + 1;
    while (end < order.length && data[order[end]] === group) end++;
    return end;
  }

  /** Makes the change at this position the forest's `entry`. */
  read(at: number, { entry, codes }: Forest): void {
    const { columns } = this;
    for (let i = 0; i < columns.length; i++) {
      entry[i] = columns[i].get(at);
      if (columns[i].kind === 'coded') codes[i] = columns[i].data[at];
    }
  }

  /** Makes all the changes, and forgets them. */
  applyTo(forest: Forest): void {
    const order = this.sorted();
    forest.catchUp();
    if (forest.entries === 0) forest.reserve(this, order);
    for (let from = 0, to = 0; from < order.length; from = to) {
      to = this.endOfGroup(order, from);
      this.applyRun(forest, order, from, to);
    }
    this.clear();
  }

  /** Makes the changes from `order[from]` up to `order[to]`, which are those of one group. */
  applyRun(forest: Forest, order: Int32Array, from: number, to: number): void {
    const group = this.groups.data[order[from]];
    if (forest.sizeOf(group) === 0) {
      tick();
      forest.build(group, this, order, from, to);
      return;
    }
    for (let i = from; i < to; i++) {
      tick();
      this.read(order[i], forest);
      forest.add(group, this.weights.data[order[i]]);
    }
  }

  clear(): void {
    const { columns, size } = this;
    if (this.groups.data.length > ROOM_AT_REST) {
      for (const column of columns) column.clear();
      this.resize(ROOM_AT_REST);
    } else for (let i = 0; i < columns.length; i++) for (let at = 0; at < size; at++) columns[i].vacate(at);
    this.size = 0;
  }

  /** Moves the changes into their order. The cache misses of one tight loop overlap, unlike those of a row at a time. */
  private arrange(order: Int32Array): void {
    const [narrow, wide] = [new Int32Array(order.length), new Float64Array(order.length)];
    for (const { data } of [...this.keys, this.weights])
      if (varies(data, order.length)) data.set(gather(data, order, data instanceof Int32Array ? narrow : wide));
    countUp(order);
  }

  protected areEqual(a: number, b: number): boolean {
    const { keys } = this;
    for (let i = keys.length - 1; i >= 0; i--) if (keys[i].flat[a] !== keys[i].flat[b]) return false;
    return true;
  }

  private resize(room: number): void {
    for (const numbers of [...this.keys, this.weights]) numbers.resize(room);
  }
}

/** So many entries wait at most for a forest, and from so many on the equal ones may be merged. Tests lower both. */
export const LOAD_LIMITS = { waiting: 2 ** 21, unmerged: 2 ** 16 };

/** The entries of a first load. A join may give far more rows than there are distinct entries, so equal ones become one. */
export class LoadBatch extends Batch {
  override givesCodes = true;
  /** Up to this many entries are likely to differ, as those of the rows of one input are. */
  expected = LOAD_LIMITS.waiting;
  /** The positions of the distinct entries, by their hashes. */
  private slots = new Int32Array(0);

  override makeRoom(count: number): void {
    if (this.size + count <= this.groups.length) return;
    if (this.size >= Math.max(LOAD_LIMITS.unmerged, this.expected)) {
      this.mergeEquals();
      this.expected = Math.max(this.expected, Math.min(4 * this.size, LOAD_LIMITS.waiting));
    }
    this.reserve(Math.max(count, this.size, ROOM_AT_REST));
  }

  override clear(): void {
    super.clear();
    this.expected = LOAD_LIMITS.waiting;
    this.slots = new Int32Array(0);
  }

  private mergeEquals(): void {
    const { groups, weights, columns, keys, size } = this;
    const shift = Math.clz32(size) - 1;
    if (this.slots.length !== 2 ** (32 - shift)) this.slots = new Int32Array(2 ** (32 - shift));
    const slots = this.slots.fill(-1);
    this.size = 0;
    for (let at = 0; at < size; at++) {
      let hash = 0;
      for (let i = 0; i < keys.length; i++) hash = mix(hash, numberBits(keys[i].flat[at]));
      let slot = hash >>> shift;
      while (slots[slot] >= 0 && !this.areEqual(slots[slot], at)) slot = (slot + 1) & (slots.length - 1);
      const earlier = slots[slot];
      if (earlier >= 0) {
        weights.put(earlier, weights.at(earlier) + weights.at(at));
        for (let i = 0; i < columns.length; i++) columns[i].vacate(at);
      } else {
        slots[slot] = this.size;
        for (let i = 0; i < columns.length; i++) columns[i].swap(this.size, at);
        groups.put(this.size, groups.at(at));
        weights.put(this.size++, weights.at(at));
      }
    }
  }
}

/** Unlike a top, which builds each group only once, a forest can take its entries in several goes. */
export class ForestLoad extends LoadBatch {
  constructor(
    unit: Unit,
    readonly forest: Forest,
    descending: readonly boolean[],
  ) {
    super(unit, forest.arena.kinds, descending);
  }

  override makeRoom(count: number): void {
    if (this.size >= LOAD_LIMITS.waiting) this.flush();
    super.makeRoom(count);
  }

  flush(): void {
    this.applyTo(this.forest);
  }
}

function countUp(order: Int32Array): Int32Array {
  for (let i = 0; i < order.length; i++) order[i] = i;
  return order;
}

function countsUp(order: Int32Array): boolean {
  for (let i = 0; i < order.length; i++) if (order[i] !== i) return false;
  return true;
}

function varies(cells: NumberArray, length: number): boolean {
  for (let i = 1; i < length; i++) if (cells[i] !== cells[0]) return true;
  return false;
}

function gather(cells: NumberArray, order: Int32Array, target: NumberArray): NumberArray {
  for (let i = 0; i < order.length; i++) target[i] = cells[order[i]];
  return target;
}
