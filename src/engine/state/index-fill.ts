// Adds many consecutive rows of a relation to an index at once. A compiled module goes without this.
//
// Each loop here takes a block of rows and touches only typed arrays, so V8 optimises it within a millisecond or two. A loop
// stops at a row that it has no room for, which `HashIndex.add` then takes.
import { mixCell } from '../../core/values/hash.ts';
import type { Column } from './column.ts';
import { FIRST_SHIFT, type HashIndex, isSmall, MAX_SPARSENESS } from './hash-index.ts';
import type { NumberArray } from './numbers.ts';

const BLOCK_ROWS = 512;
const SAMPLED_ROWS = 128;
const NO_LINKS = new Int32Array(0);

/** How many new keys the loops have met. */
let keys = 0;
/** Writing here keeps the compiler from dropping reads that only bring memory into the cache. */
const fetched = new Int32Array(1);
let newHashes = new Int32Array(0);

/** For an empty index: adds the rows below `end` that have a weight, of which there are `count`. */
export function fillIndex(index: HashIndex, weights: NumberArray, end: number, count: number): void {
  computeKeys(index, weights, 1, end);
  const { columns } = index;
  const bound = columns.length === 1 ? likelyBound(columns[0].all, weights, end, MAX_SPARSENESS * count + 16) : 0;
  if (bound > 0) index.direct.data = new Int32Array(bound + (bound >> 4));
  chainRows(index, weights, 1, end, bound > 0 ? NO_LINKS : makeSlots(index, weights, end, count), 0);
}

/** Adds the rows from `from` up to `end` that have a weight, to an index in memory. A unique one passes over keys that are taken. */
export function extendIndex(index: HashIndex, weights: NumberArray, from: number, end: number): void {
  computeKeys(index, weights, from, end);
  const needsHashes = index.direct.length === 0 || index.hashed > 1;
  if (needsHashes) {
    if (newHashes.length < end - from) newHashes = new Int32Array(end - from);
    newHashes.fill(0);
    for (const { all } of index.columns) mixCells(newHashes, from, all, from, end);
    if (index.scatters) scatter(newHashes);
  }
  chainRows(index, weights, from, end, needsHashes ? newHashes : NO_LINKS, from);
}

function computeKeys(index: HashIndex, weights: NumberArray, from: number, end: number): void {
  if (index.computed.length > 0) for (let row = from; row < end; row++) if (weights[row] !== 0) index.compute(row);
}

/** `hashes` has the hash of each row, beginning with the row `origin`. It may be empty if the index has direct places. */
function chainRows(
  index: HashIndex,
  weights: NumberArray,
  from: number,
  end: number,
  hashes: Int32Array,
  origin: number,
): void {
  const columns: NumberArray[] = [];
  for (const { all } of index.columns) columns.push(all);
  index.reserve(end);
  for (let row = from, to = from; row < end; ) {
    const { direct, slots, shift } = index;
    if (row === to) {
      to = Math.min(row + BLOCK_ROWS, end);
      if (hashes.length > 0) fetchSlots(slots.flat, shift, hashes, row - origin, to - origin);
    }
    const links = index.unique ? NO_LINKS : index.links.flat;
    keys = 0;
    if (hashes.length === 0 || (direct.length > 0 && isSmall(columns[0][row], direct.length)))
      row = index.unique
        ? placeDirect(direct.flat, columns[0], weights, row, to)
        : chainDirect(direct.flat, links, columns[0], weights, row, to);
    else {
      row = chainHashed(index, roomIn(index), links, columns, hashes, origin, weights, row, to);
      index.hashed += keys;
    }
    index.size += keys;
    if (row < to) index.add(row++);
  }
}

/** How many more keys the index's slots may take. */
export function roomIn({ maxLoad, slots, hashed }: HashIndex): number {
  return Math.floor(maxLoad * (slots.length >> 1)) - hashed;
}

/** A number above most cells, by a sample, or 0 unless most are whole, not negative and below `limit`. */
function likelyBound(cells: NumberArray, weights: NumberArray, end: number, limit: number): number {
  let [greatest, lead] = [0, 0];
  for (let row = end - 1, step = Math.ceil(end / SAMPLED_ROWS); row > 0; row -= step) {
    if (weights[row] === 0) continue;
    const cell = cells[row];
    const fits = isSmall(cell, limit);
    if (fits && cell > greatest) greatest = cell;
    // Nulls, however many, take only one slot.
    if (cell !== Number.NEGATIVE_INFINITY) lead += fits ? 1 : -1;
  }
  return lead > 0 ? greatest + 1 : 0;
}

function chainDirect(
  direct: NumberArray,
  links: NumberArray,
  cells: NumberArray,
  weights: NumberArray,
  from: number,
  to: number,
): number {
  let found = 0;
  let row = from;
  for (; row < to; row++) {
    if (weights[row] === 0) continue;
    const cell = cells[row];
    const place = cell | 0;
    if (place !== cell || place >>> 0 >= direct.length) break;
    const first = direct[place];
    // This is 1 if there is no first row, without a branch that the processor could not predict.
    found = (found + ((first - 1) >>> 31)) | 0;
    links[row << 1] = first;
    links[(row << 1) | 1] = 0;
    links[(first << 1) | 1] = row;
    direct[place] = row;
  }
  keys = found;
  return row;
}

/** As `chainDirect`, for a unique index. One function for both would be optimised for whichever came first. */
function placeDirect(direct: NumberArray, cells: NumberArray, weights: NumberArray, from: number, to: number): number {
  let found = 0;
  let row = from;
  for (; row < to; row++) {
    if (weights[row] === 0) continue;
    if (!isSmall(cells[row], direct.length)) break;
    if (direct[cells[row] | 0] !== 0) continue;
    direct[cells[row] | 0] = row;
    found++;
  }
  keys = found;
  return row;
}

/** Gives the index about as many slots as it will need, and gives the hash of each row. */
function makeSlots(index: HashIndex, weights: NumberArray, end: number, count: number): Int32Array {
  const hashes = new Int32Array(end);
  for (const column of index.columns) mixColumn(hashes, column);
  if (index.scatters) scatter(hashes);
  const expected = index.unique ? count : distinctAmong(hashes, weights, count);
  index.shift = Math.min(Math.clz32(Math.ceil(expected / index.maxLoad)), FIRST_SHIFT);
  index.slots.data = new Int32Array(2 << (32 - index.shift));
  return hashes;
}

function mixColumn(hashes: Int32Array, { all }: Column): void {
  const end = Math.min(hashes.length, all.length);
  for (let row = 1; row < end; row += BLOCK_ROWS) mixCells(hashes, 0, all, row, Math.min(row + BLOCK_ROWS, end));
}

function scatter(hashes: Int32Array): void {
  for (let i = 0; i < hashes.length; i++) hashes[i] = mixCell(hashes[i], 0);
}

function mixCells(hashes: Int32Array, origin: number, cells: NumberArray, from: number, to: number): void {
  for (let row = from; row < to; row++) hashes[row - origin] = mixCell(hashes[row - origin], cells[row]);
}

/** A little under the number of different hashes among the `count` rows with a weight, by linear counting. */
function distinctAmong(hashes: Int32Array, weights: NumberArray, count: number): number {
  const shift = Math.min(Math.clz32(count), 27);
  const bits = 2 ** (32 - shift);
  const seen = new Int32Array(bits / 32);
  let taken = 0;
  for (let row = 1; row < hashes.length; row += BLOCK_ROWS)
    taken += markBits(seen, shift, hashes, weights, row, Math.min(row + BLOCK_ROWS, hashes.length));
  return Math.min(count, -0.98 * bits * Math.log(1 - taken / bits));
}

function markBits(seen: Int32Array, shift: number, hashes: Int32Array, weights: NumberArray, from: number, to: number) {
  let taken = 0;
  for (let row = from; row < to; row++) {
    if (weights[row] === 0) continue;
    // Consecutive keys have evenly spread hashes, and the estimate needs random ones.
    const bit = Math.imul(hashes[row] ^ (hashes[row] >>> 15), 0x85ebca6b) >>> shift;
    taken += 1 - ((seen[bit >> 5] >> bit) & 1);
    seen[bit >> 5] |= 1 << bit;
  }
  return taken;
}

/** The cache misses of this loop overlap, since no branch depends on what it reads. */
export function fetchSlots(slots: NumberArray, shift: number, hashes: Int32Array, from: number, to: number): void {
  let bits = 0;
  for (let row = from; row < to; row++) bits ^= slots[(hashes[row] >>> shift) << 1];
  fetched[0] = bits;
}

/** It takes at most `room` new keys, and none that has a direct place. */
function chainHashed(
  { slots: { flat: slots }, shift, direct: { length: bound } }: HashIndex,
  room: number,
  links: NumberArray,
  columns: readonly NumberArray[],
  hashes: Int32Array,
  origin: number,
  weights: NumberArray,
  from: number,
  to: number,
): number {
  const mask = slots.length - 1;
  let found = 0;
  let row = from;
  for (; row < to; row++) {
    if (weights[row] === 0) continue;
    if (bound > 0 && isSmall(columns[0][row], bound)) break;
    const hash = hashes[row - origin];
    let slot = (hash >>> shift) << 1;
    while (slots[slot + 1] !== 0 && !(slots[slot] === hash && agree(columns, row, slots[slot + 1])))
      slot = (slot + 2) & mask;
    const first = slots[slot + 1];
    if (first === 0) {
      if (found >= room) break;
      found++;
    }
    if (links.length > 0) {
      links[2 * row] = first;
      links[2 * row + 1] = 0;
      links[2 * first + 1] = row;
    } else if (first !== 0) continue;
    slots[slot] = hash;
    slots[slot + 1] = row;
  }
  keys = found;
  return row;
}

function agree(columns: readonly NumberArray[], a: number, b: number): boolean {
  for (let i = 0; i < columns.length; i++) if (columns[i][a] !== columns[i][b]) return false;
  return true;
}
