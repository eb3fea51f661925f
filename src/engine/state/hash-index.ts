import { mixCell } from '../../core/values/hash.ts';
import type { Value } from '../../core/values/value.ts';
import type { Column } from './column.ts';
import { fillSlot, vacateSlot } from './dictionary.ts';
import type { Image, Imaged } from './image.ts';
import { Integers } from './numbers.ts';

/** The first slots are few enough to lie on the heap, so that `clear` cannot fail in the middle of a commit. */
export const FIRST_SHIFT = 29;
/** `direct` grows to take a key that is below this many times the number of keys. */
export const MAX_SPARSENESS = 5;

/** A part of a key that is an expression of the row. The index stores its values. */
export interface ComputedKey {
  readonly column: Column;
  readonly compute: (row: number) => Value;
}

/**
 * From the cells of some columns to the rows that have them. Row 0 is never a row, and means none.
 *
 * A key that is one small whole number, as most ids and all dictionary codes are, has its first row at that place in
 * `direct`. Any other is in `slots`, which holds pairs of a hash and the first row, by linear probing; a match is
 * always confirmed on the cells. Unless the index is unique, `links` chains the rows of one key: at `2 * row` is
 * the next and at `2 * row + 1` the one before. Generated code reads all three.
 */
export class HashIndex implements Imaged {
  readonly direct = new Integers();
  readonly slots = new Integers(2 << (32 - FIRST_SHIFT));
  shift = FIRST_SHIFT;
  readonly links = new Integers();
  size = 0;
  /** How many programs and constraints rely on the index. */
  users = 0;
  /** Whether a stored warehouse keeps it up to date without a user. It cannot do so for computed parts. */
  isStored = false;
  /** How many checkpoints have changed its relation since it last had a user. */
  idleness = 0;
  /** How many keys are in `slots`, as against `direct`. */
  hashed = 0;
  /** The share of `slots` that may be taken before they are doubled. */
  maxLoad = 0.625;
  /**
   * Keys are hashed as if they had one more part, which is 0, so that neighbours do not lie together. Groups seldom come
   * in order, and their runs would only make probes longer.
   */
  scatters = false;
  /** The key that is being looked for. */
  private readonly cells: Float64Array;
  /** The place in `direct` of the last row found. If that row is removed next, its key need not be read again. */
  private lastFound = 0;

  /** `reads` is the change mask of the columns that the key depends on. */
  constructor(
    readonly name: string,
    readonly columns: readonly Column[],
    readonly reads: number,
    readonly unique: boolean,
    readonly computed: readonly ComputedKey[] = [],
  ) {
    this.cells = new Float64Array(columns.length);
  }

  /** The first row whose key is what `columns`, of any relation, hold at `row`. */
  findRow(columns: readonly Column[], row: number): number {
    this.load(columns, row);
    return this.first();
  }

  /** The first row with this key. `places` picks the key's parts from `values`, if those are a whole row. */
  findValues(values: readonly Value[], places?: readonly number[]): number {
    const { columns, cells, direct } = this;
    const lead = direct.length > 0 ? values[places ? places[0] : 0] : null;
    if (typeof lead === 'number' && isSmall(lead, direct.length)) {
      this.lastFound = lead | 0;
      return direct.at(this.lastFound);
    }
    for (let i = 0; i < columns.length; i++) cells[i] = columns[i].find(values[places ? places[i] : i]);
    return this.first();
  }

  /** The next row with the same key. */
  next(row: number): number {
    return this.links.at(2 * row);
  }

  /** Gives the row that had the key before, if any. A unique index then stays as it was. */
  add(row: number): number {
    if (this.computed.length > 0) this.compute(row);
    return this.place(row);
  }

  remove(row: number): void {
    const { links, unique } = this;
    const next = unique ? 0 : links.at(2 * row);
    const previous = unique ? 0 : links.at(2 * row + 1);
    if (next !== 0) links.put(2 * next + 1, previous);
    if (previous !== 0) links.put(2 * previous, next);
    else {
      const { direct, lastFound } = this;
      const place = lastFound < direct.length && direct.at(lastFound) === row ? lastFound : this.directPlace(row);
      if (place < 0) this.replaceHashed(row, next);
      else direct.put(place, next);
      if (next === 0) this.size--;
    }
    for (let i = 0; i < this.computed.length; i++) this.computed[i].column.vacate(row);
  }

  /** Reads the memory that `remove` will need, to bring it into the processor's cache. */
  fetch(row: number): number {
    return this.unique ? 0 : this.next(row);
  }

  reserve(rows: number): void {
    if (!this.unique && 2 * rows > this.links.length) this.links.resize(2 * rows);
  }

  /** Gives back the room for row numbers from `rows` on, none of which is in the index. */
  trim(rows: number): void {
    if (!this.unique && 2 * rows < this.links.length) this.links.resize(2 * rows);
  }

  clear(): void {
    for (const { column } of this.computed) column.clear();
    this.direct.data = new Int32Array(0);
    this.shift = FIRST_SHIFT;
    this.slots.data = new Int32Array(2 << (32 - FIRST_SHIFT));
    this.links.data = new Int32Array(0);
    this.size = 0;
    this.hashed = 0;
  }

  /** `other` must index the same cells, row for row, and have no computed parts. */
  copy(other: HashIndex): void {
    this.direct.copy(other.direct);
    this.slots.copy(other.slots);
    this.links.copy(other.links);
    this.shift = other.shift;
    this.size = other.size;
    this.hashed = other.hashed;
  }

  image(image: Image): void {
    for (const numbers of [this.direct, this.slots, this.links]) image.array(numbers);
    for (const { column } of this.computed) image.array(column);
    [this.size, this.hashed, this.shift] = image.value([this.size, this.hashed, this.shift]);
    this.idleness = image.value(this.idleness);
    this.isStored = this.computed.length === 0;
  }

  bytes(): number {
    const own = this.direct.bytes() + this.slots.bytes() + this.links.bytes();
    return this.computed.reduce((sum, { column }) => sum + column.bytes(), own);
  }

  /** Stores the computed parts of the row's key. */
  compute(row: number): void {
    for (const { column, compute } of this.computed) {
      if (row >= column.length) column.resize(2 * row);
      column.set(row, compute(row));
    }
  }

  private place(row: number): number {
    const place = this.directPlace(row);
    if (place < 0) return this.addHashed(row);
    const first = this.direct.at(place);
    if (this.chain(row, first)) this.direct.put(place, row);
    return first;
  }

  /** Where the row's key stands in `direct`, or -1. */
  private directPlace(row: number): number {
    if (this.direct.length === 0) return -1;
    const column = this.columns[0];
    const cell = column.flat[row] ?? column.at(row);
    return isSmall(cell, this.direct.length) ? cell | 0 : -1;
  }

  /** Puts `row` in front of `first`. False if the index is unique and the key is taken. */
  private chain(row: number, first: number): boolean {
    if (first === 0) this.size++;
    if (this.unique) return first === 0;
    if (2 * row >= this.links.length) this.reserve(2 * row);
    const { flat, backing } = this.links;
    if (backing !== null) return this.chainStored(row, first);
    flat[2 * row] = first;
    flat[2 * row + 1] = 0;
    flat[2 * first + 1] = row;
    return true;
  }

  /** This is kept out of `chain`, so that V8 finds that small enough to inline. */
  private chainStored(row: number, first: number): true {
    const { links } = this;
    links.put(2 * row, first);
    links.put(2 * row + 1, 0);
    if (first !== 0) links.put(2 * first + 1, row);
    return true;
  }

  private addHashed(row: number): number {
    const { cells } = this;
    this.load(this.columns, row);
    if (cells.length === 1 && isSmall(cells[0], MAX_SPARSENESS * this.size + 16)) {
      this.direct.resize(Math.floor(1.5 * cells[0]) + 16);
      if (this.hashed > 0) this.rehash(this.shift);
      return this.place(row);
    }
    const hash = this.hash();
    const slot = this.locate(hash);
    const first = this.slots.at(slot + 1);
    if (!this.chain(row, first)) return first;
    this.slots.put(slot, hash);
    this.slots.put(slot + 1, row);
    if (first === 0 && ++this.hashed > this.maxLoad * (this.slots.length >> 1)) this.rehash(this.shift - 1);
    return first;
  }

  private first(): number {
    const { cells, direct } = this;
    if (direct.length > 0 && isSmall(cells[0], direct.length)) return direct.at(cells[0] | 0);
    return this.slots.at(this.locate(this.hash()) + 1);
  }

  private load(columns: readonly Column[], row: number): void {
    for (let i = 0; i < columns.length; i++) this.cells[i] = columns[i].at(row);
  }

  private hash(): number {
    const { cells } = this;
    let hash = 0;
    for (let i = 0; i < cells.length; i++) hash = mixCell(hash, cells[i]);
    return this.scatters ? mixCell(hash, 0) : hash;
  }

  /** The slot of the key in `cells`, or the empty one where it belongs. */
  private locate(hash: number): number {
    const { slots, columns, cells } = this;
    const mask = slots.length - 1;
    for (let slot = (hash >>> this.shift) << 1; ; slot = (slot + 2) & mask) {
      const row = slots.at(slot + 1);
      if (row === 0) return slot;
      if (slots.at(slot) !== hash) continue;
      let i = 0;
      while (i < columns.length && columns[i].at(row) === cells[i]) i++;
      if (i === columns.length) return slot;
    }
  }

  private replaceHashed(row: number, next: number): void {
    const { slots, shift } = this;
    this.load(this.columns, row);
    let slot = (this.hash() >>> shift) << 1;
    while (slots.at(slot + 1) !== row) slot = (slot + 2) & (slots.length - 1);
    if (next !== 0) slots.put(slot + 1, next);
    else {
      this.hashed--;
      vacateSlot(slots, shift, slot);
    }
  }

  /** Moves the hashed keys into a table of a new size, or into `direct` if that now covers them. */
  private rehash(shift: number): void {
    const old = this.slots.all;
    const slots = new Int32Array(2 << (32 - shift));
    for (let from = 0; from < old.length; from += 2) {
      const row = old[from + 1];
      if (row === 0) continue;
      const place = this.directPlace(row);
      if (place < 0) fillSlot(slots, shift, old[from], row);
      else {
        this.direct.put(place, row);
        this.hashed--;
      }
    }
    this.slots.data = slots;
    this.shift = shift;
  }
}

export function isSmall(cell: number, bound: number): boolean {
  return cell >= 0 && cell < bound && (cell | 0) === cell;
}
