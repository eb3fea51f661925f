// Inserts many rows that come column by column.
import { atIndex } from '../../core/values/failure.ts';
import { mix, numberBits } from '../../core/values/hash.ts';
import { tick } from '../../core/values/limits.ts';
import type { Column } from '../../engine/state/column.ts';
import type { HashIndex } from '../../engine/state/hash-index.ts';
import type { StoredTable } from './stored-table.ts';

/** Writes the next rows of the input to these rows, which hold nothing. */
export type Fill = (columns: readonly Column[], rows: Int32Array) => void;

/**
 * Inserts `count` rows, `atOnce` at a time. These get their numbers and all their cells first, as rows of weight 0 that
 * nothing reads, and then enter one by one. A failure leaves undoing those that have entered to the caller.
 */
export function insertColumns(stored: StoredTable, count: number, atOnce: number, fill: Fill): void {
  const table = stored.rows;
  const numbers = new Int32Array(Math.min(count, atOnce));
  table.reserve(count);
  for (let start = 0; start < count; start += atOnce) {
    const rows = numbers.subarray(0, Math.min(atOnce, count - start));
    let [opened, entered] = [0, 0];
    try {
      for (; opened < rows.length; opened++) rows[opened] = table.open();
      fill(table.columns, rows);
      if (table.primary) table.fetched = fetchSlots(table.primary, rows);
      while (entered < opened) {
        tick();
        const row = rows[entered++];
        if (table.admit(row)) continue;
        entered--;
        throw atIndex(start + entered, stored.repeatedKey(table.values(row)));
      }
    } finally {
      while (opened > entered) table.free(rows[--opened]);
    }
  }
}

/** Reads the slots that the rows will take, in one tight loop, so that the cache misses overlap. */
function fetchSlots({ columns, slots, shift, hashed }: HashIndex, rows: Int32Array): number {
  if (hashed === 0 || slots.backing !== null) return 0;
  const hashes = new Int32Array(rows.length);
  for (const column of columns)
    for (let i = 0; i < rows.length; i++) hashes[i] = mix(hashes[i], numberBits(column.at(rows[i])));
  const { flat } = slots;
  let bits = 0;
  for (let i = 0; i < hashes.length; i++) bits ^= flat[(hashes[i] >>> shift) << 1];
  return bits & 1;
}
