import { checkMemory, tick } from '../../core/values/limits.ts';
import { compare } from '../../core/values/value.ts';
import { Column } from './column.ts';
import type { NumberArray, Numbers } from './numbers.ts';

/** Up to this many rows are sorted by insertion, and up to the next number by comparison. */
const FEW_ROWS = 12;
const SOME_ROWS = 96;
/** Longer digits need fewer passes, but write to more places at once than the processor's cache follows. */
const MOST_DIGIT_BITS = 8;

/**
 * Sorts rows in place by their values in the columns, and keeps equal ones in their order. Says whether any are equal.
 * A later column is looked at only among rows that tie, and rows that are in order already cost one pass.
 */
export function sortRows(rows: Int32Array, columns: readonly Numbers[], descending: readonly boolean[]): boolean {
  let hasEquals = false;
  const sort = (from: number, to: number, part: number): void => {
    if (part === columns.length) {
      hasEquals = true;
      return;
    }
    tick();
    const { data } = columns[part];
    const words = sortRun(rows, from, to, columns[part], descending[part] ? -1 : 1);
    for (let start = from; start < to - 1; ) {
      if (words) start = from + nextTie(words, start - from);
      const end = words ? from + endOfTie(words, start - from) : endOfCell(data, rows, start, to);
      if (end - start > 1) sort(start, end, part + 1);
      start = end;
    }
  };
  if (rows.length > 1) sort(0, rows.length, 0);
  return hasEquals;
}

/** Gives the rows in the ascending order of their numbers, and in their former order among equals. It reuses `rows`. */
export function sortedBy(rows: Int32Array, numbers: Float64Array): Int32Array {
  const keys = Float64Array.from(rows, (row) => numbers[row]);
  if (rows.length > 1) sortByKeys(rows, keys);
  return rows;
}

/** The first place from `from` on whose word the next one repeats, or else the last place. */
function nextTie(words: Int32Array, from: number): number {
  let at = from;
  while (at + 1 < words.length && words[at] !== words[at + 1]) at++;
  return at;
}

function endOfTie(words: Int32Array, from: number): number {
  let end = from + 1;
  while (end < words.length && words[end] === words[from]) end++;
  return end;
}

function endOfCell(cells: NumberArray, rows: Int32Array, from: number, to: number): number {
  const cell = cells[rows[from]];
  let end = from + 1;
  while (end < to && cells[rows[end]] === cell) end++;
  return end;
}

/** It may give a word for each sorted row, equal where their cells are. Those show ties without a cache miss for each row. */
function sortRun(rows: Int32Array, from: number, to: number, numbers: Numbers, sign: number): Int32Array | null {
  const { data } = numbers;
  const column = numbers instanceof Column && holdsCodes(numbers, rows, from, to) ? numbers : null;
  let sorted = endOfSorted(data, column, rows, from, to, sign);
  if (sorted === to) return null;
  if (to - from <= FEW_ROWS) {
    for (; sorted < to; sorted++) {
      const row = rows[sorted];
      let at = sorted;
      for (; at > from && sign * order(data, column, rows[at - 1], row) > 0; at--) rows[at] = rows[at - 1];
      rows[at] = row;
    }
    return null;
  }
  const run = rows.subarray(from, to);
  if (run.length <= SOME_ROWS) {
    run.sort((a, b) => sign * order(data, column, a, b));
    return null;
  }
  if (numbers.narrow && !column) return sortByWords(run, wordsOf(data, run, sign));
  const keys = new Float64Array(run.length);
  for (let i = 0; i < run.length; i++) keys[i] = data[run[i]];
  if (column) rankCells(run, keys, column);
  if (sign < 0) for (let i = 0; i < keys.length; i++) keys[i] = -keys[i];
  return sortByKeys(run, keys);
}

function endOfSorted(
  cells: NumberArray,
  column: Column | null,
  rows: Int32Array,
  from: number,
  to: number,
  sign: number,
): number {
  let end = from + 1;
  while (end < to && sign * order(cells, column, rows[end - 1], rows[end]) <= 0) end++;
  return end;
}

/** Turns the rows' 32-bit cells into unsigned words that ascend as the cells times `sign` do. */
function wordsOf(cells: NumberArray, rows: Int32Array, sign: number): Int32Array {
  const words = new Int32Array(rows.length);
  const flipped = sign > 0 ? 1 << 31 : ~(1 << 31);
  for (let i = 0; i < rows.length; i++) words[i] = cells[rows[i]] ^ flipped;
  return words;
}

function holdsCodes(column: Column, rows: Int32Array, from: number, to: number): boolean {
  if (column.kind === 'coded') return true;
  if (column.mayHoldCodes()) for (let i = from; i < to; i++) if (column.holdsBig(column.data[rows[i]])) return true;
  return false;
}

/** Compares two rows by their cells, or by their values if there is a `column`. */
function order(cells: NumberArray, column: Column | null, a: number, b: number): number {
  if (cells[a] === cells[b]) return 0;
  if (column?.kind === 'coded') return column.dictionary.compare(cells[a], cells[b]);
  if (column) return compare(column.get(a), column.get(b));
  return cells[a] < cells[b] ? -1 : 1;
}

/** Reorders the rows, and turns each one's cell in `keys` into its value's rank. Only distinct values are compared. */
function rankCells(rows: Int32Array, keys: Float64Array, column: Column): void {
  sortByKeys(rows, keys);
  const { data } = column;
  const starts: number[] = [];
  for (let i = 0; i < rows.length; i++) if (i === 0 || data[rows[i]] !== data[rows[i - 1]]) starts.push(i);
  const { dictionary } = column;
  const codes = starts.map((start) => data[rows[start]]);
  const values = starts.map((start, i) =>
    column.kind === 'coded' && dictionary.hasBytes(codes[i]) ? undefined : column.get(rows[start]),
  );
  const ranked = [...starts.keys()].sort((a, b) => {
    tick();
    const x = values[a];
    const y = values[b];
    return x === undefined || y === undefined ? dictionary.compare(codes[a], codes[b]) : compare(x, y);
  });
  ranked.forEach((i, rank) => {
    keys.fill(rank, starts[i], starts[i + 1]);
  });
}

/**
 * Sorts the rows by the key at the same position. Each key becomes two words that compare as it does, low one first.
 * If one word is enough, it gives those words in their new order.
 */
function sortByKeys(rows: Int32Array, keys: Float64Array): Int32Array | null {
  const { length } = rows;
  let [least, most, areWhole] = [keys[0], keys[0], true];
  for (let i = 0; i < length; i++) {
    least = Math.min(least, keys[i]);
    most = Math.max(most, keys[i]);
    areWhole &&= Number.isSafeInteger(keys[i]);
  }
  const low = new Int32Array(length);
  if (areWhole && most - least < 2 ** 32) {
    for (let i = 0; i < length; i++) low[i] = keys[i] - least;
    return sortByWords(rows, low);
  }
  const high = new Int32Array(length);
  const bits = new DataView(new ArrayBuffer(8));
  for (let i = 0; i < length; i++) {
    bits.setFloat64(0, keys[i] + 0);
    high[i] = bits.getInt32(0) ^ (keys[i] < 0 ? -1 : 1 << 31);
    low[i] = bits.getInt32(4) ^ (keys[i] < 0 ? -1 : 0);
  }
  const places = new Int32Array(length);
  for (let i = 0; i < length; i++) places[i] = i;
  sortByWords(places, low);
  for (let i = 0; i < length; i++) low[i] = high[places[i]];
  sortByWords(places, low);
  for (let i = 0; i < length; i++) low[i] = rows[places[i]];
  rows.set(low);
  return null;
}

/**
 * Sorts the rows by the unsigned word at the same position, a digit at a time from the lowest. It overwrites `words`, and
 * gives them in their new order.
 */
function sortByWords(rows: Int32Array, words: Int32Array): Int32Array {
  const { length } = rows;
  const differing = differingBits(words);
  const bits = Math.min(MOST_DIGIT_BITS, 32 - Math.clz32(length));
  const mask = (1 << bits) - 1;
  const starts = new Int32Array(mask + 2);
  let [from, to, fromWords, toWords]: Int32Array[] = [rows, new Int32Array(length), words, new Int32Array(length)];
  for (let shift = 0; shift < 32; shift += bits) {
    if (((differing >>> shift) & mask) === 0) continue;
    if (length > 1 << 16) checkMemory();
    findStarts(fromWords, shift, mask, starts);
    distribute(from, fromWords, to, toWords, shift, mask, starts);
    [from, to, fromWords, toWords] = [to, from, toWords, fromWords];
  }
  if (from !== rows) rows.set(from);
  return fromWords;
}

function differingBits(words: Int32Array): number {
  let differing = 0;
  for (let i = 0; i < words.length; i++) differing |= words[i] ^ words[0];
  return differing;
}

/** Finds where the words with each value of one digit will begin. */
function findStarts(words: Int32Array, shift: number, mask: number, starts: Int32Array): void {
  starts.fill(0);
  for (let i = 0; i < words.length; i++) starts[((words[i] >>> shift) & mask) + 1]++;
  for (let digit = 1; digit <= mask; digit++) starts[digit] += starts[digit - 1];
}

/** A first load sorts once, in cold code. V8 compiles a long loop only once if it has a function to itself. */
function distribute(
  from: Int32Array,
  fromWords: Int32Array,
  to: Int32Array,
  toWords: Int32Array,
  shift: number,
  mask: number,
  starts: Int32Array,
): void {
  for (let i = 0; i < from.length; i++) {
    const at = starts[(fromWords[i] >>> shift) & mask]++;
    to[at] = from[i];
    toWords[at] = fromWords[i];
  }
}
