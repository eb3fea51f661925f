import { mix, numberBits } from '../hash.ts';
import type { Value } from '../value.ts';
import { resized } from './arrays.ts';
import type { Column } from './column.ts';

const FIRST_SHIFT = 28;

/** A part of a key that is an expression of the row. The index stores its values. */
export interface ComputedKey {
  readonly column: Column;
  readonly compute: (row: number) => Value;
}

/**
 * From the cells of some columns to the rows that have them, by linear probing. Row 0 is never a row, and means none.
 *
 * `slots` holds pairs of a hash and the key's first row. Unless the index is unique, `links` chains the rows of one
 * key: `links[2 * row]` is the next and `links[2 * row + 1]` the one before. Generated code reads both.
 */
export class HashIndex {
  slots = new Int32Array(2 << (32 - FIRST_SHIFT));
  shift = FIRST_SHIFT;
  links = new Int32Array(0);
  /** How many different keys it holds. */
  size = 0;
  /** How many plans and constraints rely on it. */
  users = 0;
  private readonly cells: Float64Array;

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
    return this.slots[this.locate(this.load(columns, row)) + 1];
  }

  findValues(values: readonly Value[]): number {
    const { columns, cells } = this;
    let hash = 0;
    for (let i = 0; i < columns.length; i++) {
      const cell = columns[i].find(values[i]);
      cells[i] = cell;
      hash = mix(hash, numberBits(cell));
    }
    return this.slots[this.locate(hash) + 1];
  }

  /** Gives the row that had the key before, if any. A unique index then stays as it was. */
  add(row: number): number {
    for (const { column, compute } of this.computed) {
      if (row >= column.data.length) column.resize(2 * row);
      column.set(row, compute(row));
    }
    const hash = this.load(this.columns, row);
    const slot = this.locate(hash);
    const first = this.slots[slot + 1];
    if (!this.unique) {
      if (2 * row >= this.links.length) this.links = resized(this.links, 4 * row);
      const { links } = this;
      links[2 * row] = first;
      links[2 * row + 1] = 0;
      links[2 * first + 1] = row;
    } else if (first !== 0) return first;
    this.slots[slot] = hash;
    this.slots[slot + 1] = row;
    if (first === 0 && this.crowdedBy(++this.size)) this.rehash(this.shift - 1);
    return first;
  }

  remove(row: number): void {
    const { links, unique } = this;
    const next = unique ? 0 : links[2 * row];
    const previous = unique ? 0 : links[2 * row + 1];
    if (next !== 0) links[2 * next + 1] = previous;
    if (previous !== 0) links[2 * previous] = next;
    else this.replaceFirst(row, next);
    for (const { column } of this.computed) column.setCell(row, 0);
  }

  /** Makes room for row numbers below `rows`. */
  reserve(rows: number): void {
    if (!this.unique) {
      if (2 * rows > this.links.length) this.links = resized(this.links, 2 * rows);
      return;
    }
    let shift = this.shift;
    while (this.crowdedBy(rows, shift)) shift--;
    if (shift !== this.shift) this.rehash(shift);
  }

  clear(): void {
    for (const { column } of this.computed) column.clear();
    this.shift = FIRST_SHIFT;
    this.slots = new Int32Array(2 << (32 - FIRST_SHIFT));
    this.links = new Int32Array(0);
    this.size = 0;
  }

  bytes(): number {
    return this.computed.reduce(
      (sum, { column }) => sum + column.bytes(),
      this.slots.byteLength + this.links.byteLength,
    );
  }

  private crowdedBy(keys: number, shift = this.shift): boolean {
    return keys > 0.625 * (1 << (32 - shift));
  }

  private load(columns: readonly Column[], row: number): number {
    const { cells } = this;
    let hash = 0;
    for (let i = 0; i < columns.length; i++) {
      const cell = columns[i].data[row];
      cells[i] = cell;
      hash = mix(hash, numberBits(cell));
    }
    return hash;
  }

  /** The slot of the key in `cells`, or the empty one where it belongs. */
  private locate(hash: number): number {
    const { slots, columns, cells } = this;
    const mask = slots.length - 1;
    for (let slot = (hash >>> this.shift) << 1; ; slot = (slot + 2) & mask) {
      const row = slots[slot + 1];
      if (row === 0) return slot;
      if (slots[slot] !== hash) continue;
      let i = 0;
      while (i < columns.length && columns[i].data[row] === cells[i]) i++;
      if (i === columns.length) return slot;
    }
  }

  private replaceFirst(row: number, next: number): void {
    const { slots, shift } = this;
    const mask = slots.length - 1;
    let hole = (this.load(this.columns, row) >>> shift) << 1;
    while (slots[hole + 1] !== row) hole = (hole + 2) & mask;
    if (next === 0) {
      this.size--;
      for (let slot = (hole + 2) & mask; slots[slot + 1] !== 0; slot = (slot + 2) & mask) {
        if (((slot - ((slots[slot] >>> shift) << 1)) & mask) < ((slot - hole) & mask)) continue;
        slots[hole] = slots[slot];
        slots[hole + 1] = slots[slot + 1];
        hole = slot;
      }
    }
    slots[hole + 1] = next;
  }

  private rehash(shift: number): void {
    const old = this.slots;
    const slots = new Int32Array(2 << (32 - shift));
    const mask = slots.length - 1;
    for (let from = 0; from < old.length; from += 2) {
      if (old[from + 1] === 0) continue;
      let slot = (old[from] >>> shift) << 1;
      while (slots[slot + 1] !== 0) slot = (slot + 2) & mask;
      slots[slot] = old[from];
      slots[slot + 1] = old[from + 1];
    }
    this.slots = slots;
    this.shift = shift;
  }
}
