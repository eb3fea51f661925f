// Texts that are in a column, but have no dictionary code yet.
//
// Interning a text that is new costs more than all the rest of storing its row, and most such texts, like comments and
// addresses, are never joined, grouped or even read. So they are kept as they came, and each gets its code when its cell is first read.
import { reserveMemory } from '../../core/values/limits.ts';
import type { Value } from '../../core/values/value.ts';
import type { Column } from './column.ts';
import { bytesOf } from './dictionary.ts';
import { type Backing, type NumberArray, PAGE_BITS, PAGE_LENGTH, resized } from './numbers.ts';
import { Utf8Text } from './utf8-text.ts';

/** Texts laid end to end, as valid UTF-8. Text `i` goes from `offsets[i]` to `offsets[i + 1]`, both less `origin`. */
export interface TextRun {
  readonly bytes: Buffer;
  readonly offsets: Int32Array;
  readonly origin: number;
}

type Holder = string | TextRun;

/** Stands behind a column for as long as some of its texts are pending. The column's `flat` is empty meanwhile. */
export class PendingTexts implements Backing {
  /** How many texts have been pending, and how many of them have been read since. */
  added = 0;
  read = 0;
  private size = 0;
  /** A code, or for a pending text `~i`, where `i` is its position in its run. */
  private cells: Int32Array = new Int32Array(0);
  private holders: ((Holder | undefined)[] | undefined)[] = [];
  private readonly text = new Utf8Text();

  constructor(private readonly column: Column) {}

  /** The row must hold no code. */
  add(row: number, holder: Holder, position: number): void {
    if (typeof holder === 'string') reserveMemory(bytesOf(holder), 'state');
    if (row >= this.cells.length) this.cover();
    const page = this.holders[row >> PAGE_BITS] ?? this.newPage(row >> PAGE_BITS);
    page[row & (PAGE_LENGTH - 1)] = holder;
    this.cells[row] = ~position;
    this.size++;
    this.added++;
  }

  at(row: number): number {
    const cell = row < this.cells.length ? this.cells[row] : 0;
    if (cell >= 0) return cell;
    const { dictionary } = this.column;
    const code = dictionary.intern(this.valueAt(row));
    dictionary.retain(code);
    this.forget(row);
    this.cells[row] = code;
    this.read++;
    if (this.size === 0) this.handBack();
    return code;
  }

  put(row: number, code: number): void {
    if (row >= this.cells.length) {
      if (code === 0) return;
      this.cover();
    }
    this.cells[row] = code;
  }

  forget(row: number): void {
    if (!(this.cells[row] < 0)) return;
    (this.holders[row >> PAGE_BITS] as unknown[])[row & (PAGE_LENGTH - 1)] = undefined;
    this.cells[row] = 0;
    this.size--;
  }

  load(): void {
    for (let row = this.cells.length - 1; this.size > 0; row--) this.at(row);
    if (this.column.backing === this) this.handBack();
  }

  pageAt(row: number): NumberArray {
    return this.column.all.subarray(row - (row % PAGE_LENGTH));
  }

  lend(): boolean {
    return false;
  }

  changes(): NumberArray[] {
    return [this.column.all];
  }

  detach(): void {
    for (const cell of this.cells) if (cell > 0) this.column.dictionary.release(cell);
    this.reset();
  }

  bytes(): number {
    const { cells, column } = this;
    let bytes = 0;
    for (let row = 0; row < cells.length; row++) {
      if (cells[row] >= 0) bytes += column.dictionary.shareOfBytes(cells[row]);
      else bytes += 24 + (this.valueAt(row) as string).length;
    }
    return bytes;
  }

  private valueAt(row: number): Value {
    const holder = this.holders[row >> PAGE_BITS]?.[row & (PAGE_LENGTH - 1)] as Holder;
    if (typeof holder === 'string') return holder;
    const { bytes, offsets, origin } = holder;
    const i = ~this.cells[row];
    return this.text.moveTo(bytes, offsets[i] - origin, offsets[i + 1] - origin).asValue();
  }

  /** Takes over the column's cells, or makes room for the rows that it has gained since. */
  private cover(): void {
    const { column } = this;
    if (column.backing === this) this.cells = resized(this.cells, column.length);
    else {
      this.cells = column.flat as Int32Array;
      column.flat = new Int32Array(0);
      column.backing = this;
    }
  }

  private newPage(index: number): (Holder | undefined)[] {
    reserveMemory(8 * PAGE_LENGTH, 'state');
    while (this.holders.length < index) this.holders.push(undefined);
    this.holders[index] = new Array(PAGE_LENGTH).fill(undefined);
    return this.holders[index];
  }

  private handBack(): void {
    const { cells, column } = this;
    column.flat = cells.length === column.length ? cells : resized(cells, column.length);
    column.backing = null;
    this.reset();
  }

  private reset(): void {
    this.cells = new Int32Array(0);
    this.holders = [];
    this.size = 0;
  }
}
