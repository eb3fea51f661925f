import type { Value } from '../../core/values/value.ts';
import { bigCell, bigCode, type CellKind, codeIn, NULL_CELL } from './column.ts';
import type { Dictionary } from './dictionary.ts';
import type { Image } from './image.ts';
import { type NumberArray, Numbers, PAGE_LENGTH } from './numbers.ts';

/**
 * A node begins with the number of cells that its slots take, and with twice its size class, plus 1 for a branch. One
 * that was let go begins with the next such node, and with the complement of its size class.
 */
export const HEADER = 2;
/** How many entries a leaf of each size class has room for. A branch of that class has as many cells. */
export const ROOMS = [1, 2, 3, 5, 9, 15, 24, 40, 52, 64];
const LARGEST_CLASS = ROOMS.length - 1;
/** From this many cells on, the arena grows in smaller steps. */
const LARGE = 1 << 20;
/** Up to this many cells, a loop moves them sooner than `copyWithin` does. */
const FEW_CELLS = 24;
/** Only a root is ever of a smaller class than this. */
const LEAST_INNER_CLASS = ROOMS.indexOf(40);

/**
 * The nodes of a forest's trees, in one typed array. A node is named by where it begins, which is never 0.
 *
 * A leaf's slot holds an entry's cells and then its weight. A branch's slot holds the cells of the first entry under a
 * child, the total weight under it, and the child. Only leaves retain dictionary codes, since branches only repeat them.
 * A node that is let go is used again by the next one of its size class. Writing a cell does not widen the arena, so a
 * caller does that first.
 */
export class Arena extends Numbers {
  readonly width: number;
  /** The cells that the slots of the largest node may take. */
  readonly mostCells: number;
  /** Cells are used below this. */
  end = 1;
  /** How many of those are in nodes that were let go. */
  garbage = 0;
  /** Whether any cell has stood for a bigint. Until then, the cells of numbers are in the order of their values. */
  holdsBig = false;
  /** Those who keep a summary of each inner node. A node's flag is cleared when anything under it changes. */
  readonly watchers: { readonly isFresh: Numbers }[] = [];
  /** The cell at which the array begins that `cellsOf` last gave. */
  base = 0;
  /** For each size class, the first node that was let go. Each holds the next. */
  private readonly unused = new Int32Array(ROOMS.length);
  private readonly leastInnerCells: number;
  private readonly hasCodedPart: boolean;
  private largeGrowths = 0;
  private readonly described: Float64Array;

  constructor(
    readonly dictionary: Dictionary,
    readonly kinds: readonly CellKind[],
  ) {
    super();
    this.width = kinds.length;
    this.hasCodedPart = kinds.includes('coded');
    this.described = new Float64Array(kinds.length + 2);
    this.mostCells = this.roomOf(LARGEST_CLASS);
    this.leastInnerCells = HEADER + this.roomOf(LEAST_INNER_CLASS);
  }

  get mayHoldCodes(): boolean {
    return this.hasCodedPart || this.holdsBig;
  }

  /** With methods of its own, V8 sees only arenas here. */
  override at(index: number): number {
    return this.flat[index] ?? this.beyondFlat(index);
  }

  override put(index: number, number: number): void {
    if (this.backing === null) this.flat[index] = number;
    else this.backing.put(index, number);
  }

  /** For a loop over a node's slots: an array that has cell `i` of the node at `i - base`, until the next write. */
  cellsOf(node: number): NumberArray {
    this.base = 0;
    return this.flat.length > 0 ? this.flat : this.storedCellsOf(node);
  }

  /** Moves the cells from `from` up to `end`, so that they begin at `to`. */
  shift(to: number, from: number, end: number): void {
    const by = to - from;
    const { flat } = this;
    if (this.backing !== null) this.write(to, this.copyOf(from, end), 0, end - from);
    else if (end - from > FEW_CELLS) flat.copyWithin(to, from, end);
    else if (by > 0) for (let i = end - 1; i >= from; i--) flat[i + by] = flat[i];
    else for (let i = from; i < end; i++) flat[i + by] = flat[i];
  }

  /** Writes the `cells` from `from` up to `end`, so that they begin at `to`. */
  write(to: number, cells: NumberArray, from: number, end: number): void {
    for (let i = from; i < end; i++) this.put(to + i - from, cells[i]);
  }

  isBranch(node: number): boolean {
    return (this.at(node + 1) & 1) === 1;
  }

  strideOf(node: number): number {
    return this.width + 1 + (this.at(node + 1) & 1);
  }

  /** Where the node's last slot ends. */
  endOf(node: number): number {
    return (node + HEADER + this.at(node)) | 0;
  }

  childAt(slot: number): number {
    return this.at(slot + this.width + 1) | 0;
  }

  hasRoom(node: number, cells: number): boolean {
    return this.at(node) + cells <= this.roomOf(this.at(node + 1) >> 1);
  }

  /** A small number that no other node below a root has. */
  numberOf(node: number): number {
    return (node / this.leastInnerCells) | 0;
  }

  touch(node: number): void {
    const { watchers } = this;
    for (let i = 0; i < watchers.length; i++) {
      const { isFresh } = watchers[i];
      if (isFresh.at(this.numberOf(node)) !== 0) isFresh.put(this.numberOf(node), 0);
    }
  }

  /** Makes a node whose slots take `used` cells, and may take `room`. The caller writes them. */
  allocate(used: number, room: number, isBranch: boolean, isRoot: boolean): number {
    let size = isRoot ? 0 : LEAST_INNER_CLASS;
    while (size < LARGEST_CLASS && this.roomOf(size) < room) size++;
    const cells = HEADER + this.roomOf(size);
    let node = this.unused[size];
    if (node !== 0) {
      this.unused[size] = this.at(node);
      this.garbage -= cells;
    } else {
      node = this.end;
      this.reserve(cells);
      this.end += cells;
    }
    this.put(node, used);
    this.put(node + 1, 2 * size + Number(isBranch));
    this.touch(node);
    return node;
  }

  /** About how many cells a tree of so many entries takes when it is built at once. It is exact for a single leaf. */
  cellsOfTree(entries: number): number {
    let size = 0;
    while (size < LARGEST_CLASS && ROOMS[size] < entries) size++;
    const leaves = Math.ceil(entries / ROOMS[size]);
    return (leaves + (leaves > 1 ? 1 + (leaves >> 5) : 0)) * (HEADER + this.roomOf(size));
  }

  reserve(cells: number): void {
    if (this.end + cells <= this.length) return;
    // A large arena that was built at once may need little more room. One that keeps growing must not be copied too often.
    const share = this.end < LARGE ? 2 : Math.max(6 - this.largeGrowths++, 3);
    this.resize(this.end + (this.end >> share) + cells);
  }

  free(node: number): void {
    const size = this.at(node + 1) >> 1;
    this.put(node, this.unused[size]);
    this.put(node + 1, ~size);
    this.unused[size] = node;
    this.garbage += HEADER + this.roomOf(size);
  }

  /** Moves the node to one with more room, and gives that. */
  enlarge(node: number, isRoot: boolean): number {
    const used = this.at(node) | 0;
    const spare = used < this.leastInnerCells >> 1 ? used >> 1 : 0;
    const moved = this.allocate(used, used + this.strideOf(node) + spare, this.isBranch(node), isRoot);
    this.shift(moved + HEADER, node + HEADER, node + HEADER + used);
    this.free(node);
    return moved;
  }

  /** Writes the slot by which a branch holds `child` into `target`. */
  describe(child: number, target: Float64Array): void {
    const data = this.cellsOf(child);
    const { base, width } = this;
    const first = child + HEADER - base;
    for (let i = 0; i < width; i++) target[i] = data[first + i];
    target[width] = sumOfEvery(this.strideOf(child), data, first + width, this.endOf(child) - base);
    target[width + 1] = child;
  }

  /** Makes this slot of a branch hold `child`. */
  hang(child: number, slot: number): void {
    this.describe(child, this.described);
    this.write(slot, this.described, 0, this.width + 2);
  }

  valueAt(slot: number, part: number): Value {
    const cell = this.at(slot + part);
    const kind = this.kinds[part];
    if (kind === 'coded') return this.dictionary.value(cell | 0);
    if (cell === NULL_CELL) return null;
    return cell > Number.MAX_SAFE_INTEGER && kind === 'exact' ? this.dictionary.value(bigCode(cell)) : cell;
  }

  /** The cell of a value that is no number, whose code is retained. `guess` spares a search if it is that code. */
  hold(value: Value, part: number, guess: number): number {
    const { dictionary } = this;
    const isCoded = this.kinds[part] === 'coded';
    if (value === null) return isCoded ? 0 : NULL_CELL;
    const code = dictionary.peek(guess) === value ? guess : dictionary.intern(value);
    dictionary.retain(code);
    this.holdsBig ||= !isCoded;
    return isCoded ? code : bigCell(code);
  }

  /** Retains or releases the codes of the leaf's slots from `from` up to `to`. */
  countCodes(from: number, to: number, isRetained: boolean): void {
    if (!this.mayHoldCodes) return;
    const { dictionary, kinds, width } = this;
    for (let part = 0; part < width; part++) {
      const isCoded = kinds[part] === 'coded';
      if (!isCoded && !(this.holdsBig && kinds[part] === 'exact')) continue;
      for (let at = from + part; at < to; at += width + 1) {
        const cell = this.at(at);
        const code = isCoded ? cell | 0 : cell > Number.MAX_SAFE_INTEGER ? bigCode(cell) : 0;
        if (isRetained) dictionary.retain(code);
        else dictionary.release(code);
      }
    }
  }

  forEachLeaf(node: number, visit: (from: number, to: number) => void): void {
    const end = this.endOf(node);
    if (!this.isBranch(node)) visit(node + HEADER, end);
    else for (let slot = node + HEADER; slot < end; slot += this.width + 2) this.forEachLeaf(this.childAt(slot), visit);
  }

  /** Forgets every node. */
  restart(cells: number): void {
    this.data = this.narrow ? new Int32Array(cells) : new Float64Array(cells);
    this.end = 1;
    this.garbage = 0;
    this.unused.fill(0);
  }

  /** Copies a tree from another array of nodes, and gives its root here. */
  transplant(source: NumberArray, node: number, isRoot: boolean): number {
    const used = source[node] | 0;
    const isBranch = (source[node + 1] & 1) === 1;
    const room = Math.min(this.roomOf(source[node + 1] >> 1), 2 * used);
    const moved = this.allocate(used, room, isBranch, isRoot);
    const { width } = this;
    this.write(moved + HEADER, source, node + HEADER, node + HEADER + used);
    for (let i = HEADER + width + 1; isBranch && i < HEADER + used; i += width + 2) {
      const child = this.transplant(source, source[node + i] | 0, false);
      this.put(moved + i, child);
    }
    return moved;
  }

  /** The caller must retain the codes. */
  override copy(other: Arena): void {
    super.copy(other);
    this.end = other.end;
    this.garbage = other.garbage;
    this.holdsBig = other.holdsBig;
    this.unused.set(other.unused);
    for (const { isFresh } of this.watchers) isFresh.data = new Int32Array(0);
  }

  image(image: Image): void {
    image.array(this);
    [this.end, this.garbage] = image.value([this.end, this.garbage]);
    this.holdsBig = image.value(this.holdsBig);
    this.unused.set(image.value([...this.unused]));
  }

  /** A node that lies on several pages is copied. */
  private storedCellsOf(node: number): NumberArray {
    const [start, end] = [node - (node % PAGE_LENGTH), this.endOf(node)];
    if (this.backing !== null && end <= start + PAGE_LENGTH) {
      this.base = start;
      return this.backing.pageAt(node);
    }
    this.base = node;
    return this.copyOf(node, end);
  }

  private copyOf(from: number, end: number): NumberArray {
    const cells = this.narrow ? new Int32Array(end - from) : new Float64Array(end - from);
    for (let i = from; i < end; i++) cells[i - from] = this.at(i);
    return cells;
  }

  private roomOf(size: number): number {
    return ROOMS[size] * (this.width + 1);
  }
}

function sumOfEvery(stride: number, cells: NumberArray, from: number, end: number): number {
  let sum = 0;
  for (let at = from; at < end; at += stride) sum += cells[at];
  return sum;
}

/** For the stored cells of an arena: visits the codes of its entries, and zeroes every cell that no node is using. */
export function sweepNodes(cells: Numbers, kinds: readonly CellKind[], visit: (code: number) => void): void {
  const stride = kinds.length + 1;
  for (let node = 1, end = 1; node + HEADER <= cells.length; node = end) {
    const shape = cells.at(node + 1);
    const used = node + HEADER + (shape < 0 ? 0 : cells.at(node));
    end = Math.min(node + HEADER + ROOMS[shape < 0 ? ~shape : shape >> 1] * stride, cells.length);
    for (let slot = node + HEADER; shape % 2 === 0 && slot < used; slot += stride)
      for (let part = 0; part < kinds.length; part++) visit(codeIn(cells.at(slot + part), kinds[part]));
    for (let at = used; at < end; at++) cells.put(at, 0);
  }
}
