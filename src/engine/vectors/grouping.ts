// Gives each key of a load its row in a new `Tally`. Only the key's columns grow meanwhile, and the primary index.
// If the key has several columns, the tally may have rows already.
import { mixCell } from '../../core/values/hash.ts';
import { checkMemory, checkSize } from '../../core/values/limits.ts';
import { type Column, codeIn } from '../state/column.ts';
import { fillSlot } from '../state/dictionary.ts';
import type { Tally } from '../state/groups.ts';
import { MAX_SPARSENESS } from '../state/hash-index.ts';
import { roomIn } from '../state/index-fill.ts';
import type { Chunk } from './chunk.ts';
import { areInts, claimDirect, claimHashed, moveSlots } from './kernels.ts';
import { asColumns, hashesOf, mismatches, placesOf, prefetch } from './probes.ts';
import type { Scratch, Vector } from './scratch.ts';

const MOST_DIRECT_KEYS = 2 ** 24;
/** An array with so many places for keys costs little, however few of them are used. */
const FEW_DIRECT_KEYS = 2 ** 16;
/** From this many rows on, growing may take enough memory to matter. */
const MANY_ROWS = 2 ** 16;

export class Grouping {
  /** Rows are below this. */
  end: number;
  /** The row of each key, for as long as all are single small whole numbers. Otherwise the primary index has them. */
  private direct: Int32Array | null;
  private readonly mostDirect: number;
  /** Slots that have been doubled may lie in the slab. */
  private hasDoubled = false;

  /** `rows` is the size of the largest input. With `hasNullCells`, null takes the first place in `direct`. */
  constructor(
    private readonly tally: Tally,
    rows: number,
    private readonly hasNullCells: boolean,
  ) {
    this.end = tally.end;
    this.direct = tally.primary.columns.length === 1 ? new Int32Array(0) : null;
    this.mostDirect = Math.min(MAX_SPARSENESS * rows + FEW_DIRECT_KEYS, MOST_DIRECT_KEYS);
  }

  rowsOf({ scratch, size }: Chunk, keys: readonly Vector[]): Int32Array {
    const rows = scratch.ints(size);
    if (keys.length === 0) {
      if (this.end === 1) this.tally.primary.add(this.end++);
      return rows.fill(1);
    }
    const from = this.direct ? this.byPlaces(scratch, keys[0], rows) : 0;
    if (from === size) return rows;
    if (this.direct) this.startHashing(scratch);
    this.byHashes(scratch, keys, rows);
    return rows;
  }

  /** Makes the rows exist in all the tally's columns. They are in its primary index, but have no weight yet. */
  finish(): void {
    const { tally, direct, end } = this;
    const { primary } = tally;
    tally.extendTo(end);
    if (primary.columns.length !== 1) {
      if (this.hasDoubled) primary.slots.data = primary.slots.flat.slice();
      return;
    }
    primary.clear();
    if (direct && !this.hasNullCells && direct.length <= 2 * MAX_SPARSENESS * end) {
      primary.direct.data = direct.slice();
      primary.size = end - 1;
    } else tally.state.fillIndex(primary, new Int32Array(end).fill(1, 1), end, end - 1);
  }

  /** Gives the place of the first key that `direct` cannot have. */
  private byPlaces(scratch: Scratch, key: Vector, rows: Int32Array): number {
    const isPlain = key instanceof Int32Array && !this.hasNullCells;
    const places = isPlain ? key : placesOf(scratch, scratch.widened(key), +this.hasNullCells);
    const opened = scratch.ints(rows.length + 1).fill(0, 0, 1);
    let direct = this.direct as Int32Array;
    let from = 0;
    while (from < rows.length && places[from] >= 0 && places[from] < this.mostDirect) {
      if (places[from] >= direct.length)
        direct = scratch.grown(direct, Math.min(2 * places[from] + 16, this.mostDirect));
      from = claimDirect(direct, places, from, this.end, opened, rows);
    }
    this.direct = direct;
    this.open(scratch, [key], opened.subarray(1, 1 + opened[0]));
    return from;
  }

  private startHashing(scratch: Scratch): void {
    this.direct = null;
    for (let row = 1; row < this.end; row++) this.enter(scratch, mixCell(0, this.tally.columns[0].at(row)), row);
  }

  /** `HashIndex.add` might begin to use its own `direct`. */
  private enter(scratch: Scratch, hash: number, row: number): void {
    const { primary } = this.tally;
    if (roomIn(primary) <= 0) this.doubleSlots(scratch);
    fillSlot(primary.slots.flat as Int32Array, primary.shift, hash, row);
    primary.size = ++primary.hashed;
  }

  private byHashes(scratch: Scratch, keys: readonly Vector[], rows: Int32Array): void {
    const { primary } = this.tally;
    const hashes = hashesOf(scratch, primary, keys, rows.length);
    const opened = scratch.ints(rows.length + 1).fill(0, 0, 1);
    const held = primary.size;
    prefetch(primary, hashes);
    for (let from = 0; from < rows.length; ) {
      if (roomIn(primary) <= 0 || this.end + opened[0] === 1) this.doubleSlots(scratch);
      const slots = primary.slots.flat as Int32Array;
      from = claimHashed(slots, primary.shift, opened[0] + roomIn(primary), hashes, from, this.end, opened, rows);
      primary.size = primary.hashed = held + opened[0];
    }
    this.open(scratch, keys, opened.subarray(1, 1 + opened[0]));
    for (const i of mismatches(scratch, primary, rows, keys)) {
      rows[i] = primary.findRow(asColumns(primary, keys), i) || this.end;
      if (rows[i] < this.end) continue;
      this.open(scratch, keys, Int32Array.of(i));
      this.enter(scratch, hashes[i], rows[i]);
    }
  }

  private doubleSlots(scratch: Scratch): void {
    const { primary } = this.tally;
    const slots = scratch.grown(new Int32Array(0), 2 * primary.slots.length);
    moveSlots(primary.slots.flat as Int32Array, slots, --primary.shift);
    primary.slots.data = slots;
    this.hasDoubled = true;
  }

  /** Writes the keys at these places to new rows. */
  private open(scratch: Scratch, keys: readonly Vector[], places: Int32Array): void {
    if (places.length === 0) return;
    const end = this.end + places.length;
    checkSize(end - 1);
    for (let i = 0; i < keys.length; i++) {
      const column = this.tally.columns[i];
      if (end > column.length) {
        if (end > MANY_ROWS) checkMemory('state', 16 * end);
        column.resize(Math.max(end, 2 * column.length));
      }
      writeCells(column, this.end, scratch.gather(keys[i], places));
    }
    this.end = end;
  }
}

/** Writes to the rows from `first` on, which must be in memory and hold no codes. */
export function writeCells(column: Column, first: number, cells: Vector): void {
  if (column.narrow && cells instanceof Float64Array && !areInts(cells)) column.widen();
  column.data.set(cells, first);
  if (!column.mayHoldCodes()) return;
  const { dictionary, kind } = column;
  for (let i = 0; i < cells.length; i++) dictionary.retain(codeIn(cells[i], kind));
}
