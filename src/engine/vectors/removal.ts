import { tuning } from '../state/build-threshold.ts';
import { vacateSlot } from '../state/dictionary.ts';
import type { HashIndex } from '../state/hash-index.ts';
import { fetchSlots } from '../state/index-fill.ts';
import { CHUNKS } from './chunk.ts';
import { hashesOf } from './probes.ts';
import { withScratch } from './scratch.ts';

/** The processor remembers where about so many pages of memory are. */
const FETCHED_ROWS = 512;

/** Takes many rows out of a unique index on plain columns. Hashing them a chunk at a time lets the cache misses overlap. */
export function removeAll(index: HashIndex, rows: Int32Array): void {
  const { columns, direct, slots } = index;
  if (rows.length < tuning.manyPublished || direct.length > 0 || slots.backing !== null || columns.length === 0) {
    for (let i = 0; i < rows.length; i++) index.remove(rows[i]);
    return;
  }
  withScratch(columns[0].dictionary, (scratch) => {
    for (let from = 0; from < rows.length; from += CHUNKS.length) {
      scratch.during(() => {
        const some = rows.subarray(from, from + CHUNKS.length);
        const keys = columns.map((column) => scratch.read(column, some));
        const hashes = hashesOf(scratch, index, keys, some.length);
        for (let at = 0; at < some.length; at += FETCHED_ROWS) {
          const to = Math.min(at + FETCHED_ROWS, some.length);
          fetchSlots(slots.flat, index.shift, hashes, at, to);
          vacateAll(index, some, hashes, at, to);
        }
      });
    }
  });
}

function vacateAll(index: HashIndex, rows: Int32Array, hashes: Int32Array, from: number, to: number): void {
  const { slots, shift } = index;
  const { flat } = slots;
  const mask = flat.length - 1;
  for (let i = from; i < to; i++) {
    let slot = (hashes[i] >>> shift) << 1;
    while (flat[slot + 1] !== rows[i]) slot = (slot + 2) & mask;
    // Most slots have an empty one after them, so that nothing moves up.
    if (flat[(slot + 3) & mask] === 0) flat[slot] = flat[slot + 1] = 0;
    else vacateSlot(slots, shift, slot);
  }
  index.size -= to - from;
  index.hashed -= to - from;
}
