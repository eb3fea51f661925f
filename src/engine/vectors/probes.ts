// Finds a chunk's keys in a hash index. Rows are found by their hashes alone, and then confirmed a column at a time.
import { numberBits } from '../../core/values/hash.ts';
import type { Column } from '../state/column.ts';
import type { HashIndex } from '../state/hash-index.ts';
import { fetchSlots } from '../state/index-fill.ts';
import type { Chunk } from './chunk.ts';
import { areInts, differDoubles, differInts, findDirect, findHashed, mixInts, toPlaces } from './kernels.ts';
import { columnOver, type Scratch, type Vector } from './scratch.ts';

/** Slots of fewer numbers than this stay in the processor's cache. */
const CACHED_SLOTS = 2 ** 20;

/** The first row with each key, or 0. `keys` has a vector for each column of the index. */
export function findRows({ scratch, size }: Chunk, index: HashIndex, keys: readonly Vector[]): Int32Array {
  const { direct, slots, columns } = index;
  const rows = scratch.ints(size);
  if (direct.flat.length > 0) {
    const places = keys[0] instanceof Int32Array ? keys[0] : placesOf(scratch, keys[0], 0);
    if (findDirect(scratch.forReading(direct.flat, size), places, rows) === 0 || index.hashed === 0) return rows;
  } else if (direct.length === 0 && slots.flat.length > 0 && columns.every(({ flat }) => flat.length > 0)) {
    const hashes = hashesOf(scratch, index, keys, size);
    prefetch(index, hashes);
    findHashed(scratch.forReading(slots.flat, size), index.shift, hashes, rows);
    for (const i of mismatches(scratch, index, rows, keys)) rows[i] = index.findRow(asColumns(index, keys), i);
    return rows;
  } else rows.fill(0);
  const cells = asColumns(index, keys);
  for (let i = 0; i < size; i++) if (rows[i] === 0) rows[i] = index.findRow(cells, i);
  return rows;
}

export function placesOf(scratch: Scratch, cells: Float64Array, offset: number): Int32Array {
  const places = scratch.ints(cells.length);
  toPlaces(cells, offset, places);
  return places;
}

export function hashesOf(scratch: Scratch, index: HashIndex, keys: readonly Vector[], size: number): Int32Array {
  const hashes = scratch.ints(size).fill(0);
  for (const cells of keys) mixInts(hashes, cells instanceof Int32Array ? cells : bitsOf(scratch, cells));
  if (index.scatters) mixInts(hashes, scratch.ints(size).fill(0));
  return hashes;
}

function bitsOf(scratch: Scratch, cells: Float64Array): Int32Array {
  const bits = scratch.ints(cells.length);
  if (areInts(cells)) bits.set(cells);
  else for (let i = 0; i < bits.length; i++) bits[i] = numberBits(cells[i]);
  return bits;
}

export function prefetch({ slots, shift }: HashIndex, hashes: Int32Array): void {
  if (slots.length >= CACHED_SLOTS) fetchSlots(slots.flat, shift, hashes, 0, hashes.length);
}

/** The places whose row was found by its hash but has another key. They may repeat. */
export function mismatches(
  scratch: Scratch,
  { columns }: HashIndex,
  rows: Int32Array,
  keys: readonly Vector[],
): number[] {
  const out = scratch.ints(rows.length);
  return keys.flatMap((key, i) => {
    const found = scratch.gather(columns[i].flat, rows);
    const count =
      found instanceof Int32Array && key instanceof Int32Array
        ? differInts(found, key, rows, out)
        : differDoubles(scratch.widened(found), scratch.widened(key), rows, out);
    return Array.from(out.subarray(0, count));
  });
}

/** The keys as `HashIndex.findRow` reads them. */
export function asColumns({ columns }: HashIndex, keys: readonly Vector[]): Column[] {
  return columns.map(({ kind, dictionary }, i) => columnOver(kind, dictionary, keys[i]));
}
