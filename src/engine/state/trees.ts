import { checkMemory } from '../../core/values/limits.ts';
import type { Value } from '../../core/values/value.ts';
import { Arena, HEADER } from './arena.ts';
import type { Batch } from './batch.ts';
import { bigCode, type CellKind } from './column.ts';
import type { Image, Imaged } from './image.ts';
import { type NumberArray, Numbers } from './numbers.ts';
import type { Unit } from './unit.ts';

/** Less garbage than this is not worth collecting. */
const TOLERATED_CELLS = 4096;
/** The narrow cells in a line of the processor's cache. */
const LINE = 16;

/** What a `Forest` does with whole trees: it holds one for each group, and builds, walks, copies and frees them. */
export abstract class Trees implements Imaged {
  readonly width: number;
  readonly arena: Arena;
  /** How many distinct entries there are. */
  entries = 0;
  /** Goes up whenever entries change or move. */
  version = 0;
  /** For each group, its root and then its size. */
  readonly heads = new Numbers();
  private checkedCells = 0;

  constructor(unit: Unit, kinds: readonly CellKind[]) {
    this.width = kinds.length;
    this.arena = new Arena(unit.state.dictionary, kinds);
    unit.atRelease(() => this.clear());
  }

  /** Every group from this one on is empty. */
  get groupEnd(): number {
    return this.heads.length >> 1;
  }

  sizeOf(group: number): number {
    return group < this.groupEnd ? this.heads.at(2 * group + 1) : 0;
  }

  /** The root of the group's tree, or 0 if it is empty. */
  rootOf(group: number): number {
    return group < this.groupEnd ? this.heads.at(2 * group) | 0 : 0;
  }

  /** Reads as much as a small root takes, to bring it into the processor's cache. It reads no stored page. */
  fetch(group: number): number {
    const heads = this.heads.flat;
    const cells = this.arena.flat;
    if (2 * group >= heads.length) return 0;
    const root = heads[2 * group] | 0;
    const step = Math.min(LINE, (((heads[2 * group + 1] * (this.width + 1)) | 0) >> 1) + HEADER);
    return (root + 2 * step) >>> 0 < cells.length && step > 0
      ? cells[root] ^ cells[root + step] ^ cells[root + 2 * step]
      : 0;
  }

  /** Makes the changes that a subclass has put off. */
  catchUp(): void {}

  /** Fills an empty group with the batch's entries at `order[from]` up to `order[to]`, which ascend. */
  build(group: number, batch: Batch, order: Int32Array, from: number, to: number): void {
    const { arena, width } = this;
    this.widenFor(batch);
    this.setSize(group, total(batch.weights.all, order, from, to));
    const used = (to - from) * (width + 1);
    let root: number;
    if (used <= arena.mostCells) {
      root = arena.allocate(used, used, false, true);
      this.fillLeaf(root + HEADER, root + HEADER + used, batch, order, from);
    } else root = this.plant(batch, order, from, to);
    this.heads.put(2 * group, root);
    this.entries += to - from;
    this.version++;
    this.tidy();
  }

  /** Makes room for the trees of all the groups in a sorted batch, so that the arena need not be copied while they are built. */
  reserve(batch: Batch, order: Int32Array): void {
    let cells = 0;
    for (let from = 0, to = 0; from < order.length; from = to) {
      to = batch.endOfGroup(order, from);
      cells += this.arena.cellsOfTree(to - from);
    }
    this.widenFor(batch);
    this.arena.reserve(cells);
  }

  /** Writes each of the group's entries into `target`, from `at`, and then gives `visit` its weight. */
  forEachEntry(group: number, target: Value[], at: number, visit: (weight: number) => void): void {
    const { arena, width } = this;
    const root = this.rootOf(group);
    if (root === 0) return;
    arena.forEachLeaf(root, (from, to) => {
      for (let slot = from; slot < to; slot += width + 1) {
        for (let i = 0; i < width; i++) target[at + i] = arena.valueAt(slot, i);
        visit(arena.at(slot + width));
      }
    });
  }

  /** Fills a new forest with what `other` holds. */
  copy(other: this): void {
    this.heads.copy(other.heads);
    this.arena.copy(other.arena);
    if (this.arena.backing?.changes().length !== 0) this.countCodes(true);
    this.entries = other.entries;
    this.version++;
  }

  image(image: Image): void {
    image.array(this.heads);
    this.arena.image(image);
    this.entries = image.value(this.entries);
  }

  /** Stored trees are not read for this, just as a stored column is not. */
  clear(): void {
    if (this.arena.backing === null && this.heads.backing === null) this.countCodes(false);
    this.heads.resize(0);
    this.arena.restart(0);
    this.entries = 0;
    this.version++;
  }

  bytes(): number {
    return this.heads.bytes() + this.arena.bytes();
  }

  /** Any weight in a tree is at most its group's size, so this also makes the arena wide enough for all of those. */
  protected setSize(group: number, size: number): void {
    if (group >= this.groupEnd) this.heads.resize(2 * (group + (group >> 2) + 4));
    this.heads.put(2 * group + 1, size);
    if (!this.heads.narrow) this.arena.widen();
  }

  /**
   * Ends a change. If a third of the arena is garbage, the trees move to a new one, unless that would read stored pages.
   * Memory is checked only here, where every tree is whole, so that a forest can still be cleared after a failure.
   */
  protected tidy(): void {
    const { arena } = this;
    if (3 * arena.garbage > arena.end && arena.garbage > this.groupEnd + TOLERATED_CELLS && arena.flat.length > 0) {
      const live = arena.end - arena.garbage;
      const old = arena.all;
      arena.restart(live + (live >> 2));
      const { data } = this.heads;
      for (let at = 0; at < data.length; at += 2)
        if (data[at] !== 0) data[at] = arena.transplant(old, data[at] | 0, true);
    }
    if (arena.length === this.checkedCells) return;
    this.checkedCells = arena.length;
    if (this.checkedCells > TOLERATED_CELLS) checkMemory();
  }

  private widenFor({ columns }: Batch): void {
    const { arena } = this;
    for (let part = 0; arena.narrow && part < columns.length; part++) if (!columns[part].narrow) arena.widen();
  }

  /** Writes the slots from `start` up to `end`, with the batch's entries from `order[first]` on. */
  private fillLeaf(start: number, end: number, batch: Batch, order: Int32Array, first: number): void {
    const { arena, width } = this;
    const { dictionary, kinds } = arena;
    const last = first + (end - start) / (width + 1);
    for (let part = 0; part <= width; part++) {
      const { flat: cells, narrow } = part < width ? batch.columns[part] : batch.weights;
      if (arena.backing === null) spread(cells, order, first, arena.flat, start + part, end, width + 1);
      else for (let at = start + part, i = first; at < end; at += width + 1) arena.put(at, cells[order[i++]]);
      if (part === width) return;
      if (kinds[part] === 'coded') {
        if (batch.givesCodes) for (let i = first; i < last; i++) cells[order[i]] = 0;
        else for (let i = first; i < last; i++) dictionary.retain(cells[order[i]] | 0);
      } else if (kinds[part] === 'exact' && !narrow) {
        for (let i = first; i < last; i++) {
          if (cells[order[i]] <= Number.MAX_SAFE_INTEGER) continue;
          arena.holdsBig = true;
          dictionary.retain(bigCode(cells[order[i]]));
        }
      }
    }
  }

  /** Builds a tree of several levels from the leaves up, and gives its root. */
  private plant(batch: Batch, order: Int32Array, from: number, to: number): number {
    const { arena, width } = this;
    arena.reserve(arena.cellsOfTree(to - from));
    let level = this.level(to - from, false, (first, start, end) =>
      this.fillLeaf(start, end, batch, order, from + first),
    );
    while (level.length > 1) {
      const children = level;
      level = this.level(children.length, true, (first, start, end) => {
        for (let at = start, i = first; at < end; at += width + 2) arena.hang(children[i++], at);
      });
    }
    return level[0];
  }

  private level(count: number, isBranch: boolean, fill: (first: number, start: number, end: number) => void): number[] {
    const stride = this.width + (isBranch ? 2 : 1);
    const most = Math.floor(this.arena.mostCells / stride);
    const nodes: number[] = [];
    for (let first = 0; first < count; first += most) {
      const used = stride * Math.min(most, count - first);
      const node = this.arena.allocate(used, used, isBranch, count <= most);
      fill(first, node + HEADER, node + HEADER + used);
      nodes.push(node);
    }
    return nodes;
  }

  private countCodes(isRetained: boolean): void {
    const { arena } = this;
    if (!arena.mayHoldCodes) return;
    const count = (from: number, to: number) => arena.countCodes(from, to, isRetained);
    const { all } = this.heads;
    for (let at = 0; at < all.length; at += 2) if (all[at] !== 0) arena.forEachLeaf(all[at] | 0, count);
  }
}

function total(weights: NumberArray, order: Int32Array, from: number, to: number): number {
  let sum = 0;
  for (let i = from; i < to; i++) sum += weights[order[i]];
  return sum;
}

/** Writes the cells at `order[first]` and after to every `stride`th place of `target`, from `start` up to `end`. */
function spread(
  cells: NumberArray,
  order: Int32Array,
  first: number,
  target: NumberArray,
  start: number,
  end: number,
  stride: number,
): void {
  for (let at = start, i = first; at < end; at += stride) target[at] = cells[order[i++]];
}
