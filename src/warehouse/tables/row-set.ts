import { resized } from '../../engine/state/numbers.ts';

/** A set of row numbers, at one bit each. */
export class RowSet {
  private words: Int32Array;

  /** It has room for the rows below `end`, and `add` makes more. */
  constructor(end: number) {
    this.words = new Int32Array((end >> 5) + 1);
  }

  has(row: number): boolean {
    return (this.words[row >> 5] & (1 << row)) !== 0;
  }

  /** False if it was there already. */
  add(row: number): boolean {
    if (row >> 5 >= this.words.length) this.words = resized(this.words, 2 * (row >> 5));
    const isNew = !this.has(row);
    this.words[row >> 5] |= 1 << row;
    return isNew;
  }

  hasAnyOf(first: number, count: number): boolean {
    if (count === 0) return false;
    const { words } = this;
    const last = first + count - 1;
    const head = first >> 5;
    const tail = last >> 5;
    if (head === tail) return (words[head] & bitsFrom(first) & bitsUpTo(last)) !== 0;
    for (let i = head + 1; i < tail; i++) if (words[i]) return true;
    return ((words[head] & bitsFrom(first)) | (words[tail] & bitsUpTo(last))) !== 0;
  }

  /** Rows for which it has no room are left out. */
  addAll(first: number, count: number): void {
    if (count === 0) return;
    const { words } = this;
    const last = first + count - 1;
    const head = first >> 5;
    const tail = last >> 5;
    if (head === tail) words[head] |= bitsFrom(first) & bitsUpTo(last);
    else {
      words[head] |= bitsFrom(first);
      words.fill(-1, head + 1, tail);
      words[tail] |= bitsUpTo(last);
    }
  }
}

const bitsFrom = (row: number) => -1 << (row & 31);
const bitsUpTo = (row: number) => -1 >>> (31 - (row & 31));
