import { type Cells, cellText, ESCAPED } from './cells.ts';

const SLOTS = 1024;
const LONGEST_KEPT = 32;

/** Decodes a column's cells. Most text columns repeat a few short values, and finding one costs less than decoding it. */
export class TextCache {
  private readonly recent: string[] = [];

  text(cells: Cells, cell: number): string {
    if (cells.quoting[cell] === ESCAPED) return cellText(cells, cell);
    return this.decode(cells.bytes, cells.starts[cell], cells.ends[cell]);
  }

  decode(bytes: Buffer, start: number, end: number): string {
    const length = end - start;
    if (length > LONGEST_KEPT) return bytes.toString('utf8', start, end);
    let hash = 0;
    for (let i = 0; i < length; i++) hash = (hash * 31 + bytes[start + i]) & (SLOTS - 1);
    const known = this.recent[hash];
    if (known?.length === length) {
      let i = 0;
      while (i < length && known.charCodeAt(i) === bytes[start + i]) i++;
      if (i === length) return known;
    }
    const text = bytes.toString('utf8', start, end);
    // Only in ASCII are the bytes the character codes.
    if (text.length === length) this.recent[hash] = text;
    return text;
  }
}
