// Inserts many rows, a block at a time. The rows of a block get their numbers and all their cells first, as rows of weight 0 that
// nothing reads. Then the cache misses of their keys can overlap, and they enter one by one.
import { atIndex } from '../../core/values/failure.ts';
import { mix, numberBits } from '../../core/values/hash.ts';
import { tick } from '../../core/values/limits.ts';
import type { Column } from '../../engine/state/column.ts';
import type { HashIndex } from '../../engine/state/hash-index.ts';
import { fetchSlots } from '../../engine/state/index-fill.ts';
import type { Row, StoredTable } from './stored-table.ts';

const OBJECTS_AT_ONCE = 256;

/** Writes the next rows of the input to these rows, which hold nothing. */
export type Fill = (columns: readonly Column[], rows: Int32Array) => void;

/** For rows that come column by column. A failure leaves undoing those that have entered to the caller. */
export function insertColumns(stored: StoredTable, count: number, atOnce: number, fill: Fill): void {
  inBlocks(stored, count, atOnce, (block) => {
    fill(stored.rows.columns, block.rows);
    block.admit(block.rows.length);
  });
}

/** The same for rows that come whole. Of several faults, that of the first row is reported. */
export function insertRows(stored: StoredTable, inputs: readonly unknown[], read: (input: unknown) => Row): void {
  const table = stored.rows;
  inBlocks(stored, inputs.length, OBJECTS_AT_ONCE, (block) => {
    const { rows, start } = block;
    let i = 0;
    try {
      for (; i < rows.length; i++) table.store(rows[i], read(inputs[start + i]));
    } catch (error) {
      block.admit(i);
      throw atIndex(start + i, error);
    }
    block.admit(i);
  });
}

function inBlocks(stored: StoredTable, count: number, atOnce: number, work: (block: Block) => void): void {
  const numbers = new Int32Array(Math.min(count, atOnce));
  const hashes = new Int32Array(numbers.length);
  stored.rows.reserve(count);
  for (let start = 0; start < count; start += atOnce) {
    const block = new Block(stored, start, numbers.subarray(0, Math.min(atOnce, count - start)), hashes);
    try {
      block.open();
      work(block);
    } finally {
      block.close();
    }
  }
}

class Block {
  private opened = 0;
  private entered = 0;

  constructor(
    private readonly stored: StoredTable,
    /** The position of its first row in the input. */
    readonly start: number,
    readonly rows: Int32Array,
    private readonly hashes: Int32Array,
  ) {}

  open(): void {
    const { rows, stored } = this;
    while (this.opened < rows.length) {
      rows[this.opened] = stored.rows.open();
      this.opened++;
    }
  }

  /** Lets the first rows enter, which must have their cells. */
  admit(count: number): void {
    const { rows, hashes, stored } = this;
    const table = stored.rows;
    const { primary } = table;
    const isHashed = primary !== null && primary.columns.length > 1 && primary.slots.backing === null;
    if (isHashed) {
      hashKeys(primary, rows, count, hashes);
      fetchSlots(primary.slots.flat, primary.shift, hashes, 0, count);
    }
    try {
      for (let i = 0; i < count; i++) {
        tick();
        this.entered = i + 1;
        if (table.admit(rows[i], isHashed ? hashes[i] : undefined)) continue;
        this.entered = i;
        throw atIndex(this.start + i, stored.repeatedKey(table.values(rows[i])));
      }
    } catch (error) {
      throw table.state.damaged ? atIndex(this.start + this.entered - 1, error) : error;
    }
  }

  /** Frees the rows that have not entered. */
  close(): void {
    while (this.opened > this.entered) this.stored.rows.free(this.rows[--this.opened]);
  }
}

function hashKeys({ columns }: HashIndex, rows: Int32Array, count: number, hashes: Int32Array): void {
  hashes.fill(0);
  for (const column of columns)
    for (let i = 0; i < count; i++) hashes[i] = mix(hashes[i], numberBits(column.flat[rows[i]] ?? column.at(rows[i])));
}
