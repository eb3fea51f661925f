// Gives each stored string, bigint and nested value one small code, so that equal values have equal cells. `null`,
// `false` and `true` are always 0, 1 and 2.
//
// Codes are counted, and used again once nothing holds them. This is all that a compiled module needs. A warehouse adds
// codes that are stored and not counted (`storable-dictionary.ts`), and texts that stay bytes (`byte-dictionary.ts`).
//
// It is its own hash table because a `Map` stops at 2^24 entries, and slows down badly when one key comes and goes.
import { hashValue } from '../../core/values/hash.ts';
import { reserveMemory } from '../../core/values/limits.ts';
import { compare, same, type Value } from '../../core/values/value.ts';
import { Stack } from './free-rows.ts';
import { Integers, resized } from './numbers.ts';

/** What `find` gives for a value that nothing holds. No cell equals it. */
export const ABSENT = -1;
export const FIRST_CODE = 3;
/** Values are kept, and stored, in runs of consecutive codes. */
export const RUN_BITS = 7;
export const RUN_LENGTH = 1 << RUN_BITS;

export const FIRST_SHIFT = 26;
export const MAX_LOAD = 0.625;
export const SPARE_CODES = 64;
/** The count of a code that nothing holds yet. That of a code which is free or not counted is 0. */
const UNHELD = 1;

type Run = (Value | undefined)[];

const newRun = (): Run => new Array(RUN_LENGTH).fill(undefined);
/** Stands for every run of which no value is in memory. It is never written. */
export const NO_VALUES = newRun();
export const firstRun = (): Run => Object.assign(newRun(), [null, false, true]);
export const firstSlots = () => new Integers(2 << (32 - FIRST_SHIFT));

export class Dictionary {
  /** Codes are below this. */
  end = FIRST_CODE;
  /** It serves a stored warehouse, where a row that is freed must keep nothing of its values. */
  isStored = false;
  /** Until it has had a bigint, no column of numbers holds a code, unless it is stored. */
  hasBigints = false;
  /** How often a stored code has been let go. A sweep may find that many to free. */
  releases = 0;
  protected runs = [firstRun()];
  protected counts = new Int32Array(SPARE_CODES);
  /** Pairs of a hash and a code, by linear probing. */
  protected slots = firstSlots();
  protected shift = FIRST_SHIFT;
  protected unused = new Stack();

  /** How many values have codes, beyond the three fixed ones. */
  get size(): number {
    return this.end - this.unused.size - FIRST_CODE;
  }

  value(code: number): Value {
    return this.runs[code >> RUN_BITS][code & (RUN_LENGTH - 1)] as Value;
  }

  /** The code's value if that is in memory. */
  peek(code: number): Value | undefined {
    return this.runs[code >> RUN_BITS]?.[code & (RUN_LENGTH - 1)];
  }

  /** Whether the code is of a text that `compare` need not decode. */
  hasBytes(_code: number): boolean {
    return false;
  }

  /** The order of the values of two codes. */
  compare(a: number, b: number): number {
    return compare(this.value(a), this.value(b));
  }

  find(value: Value): number {
    if (value === null) return 0;
    if (typeof value === 'boolean') return value ? 2 : 1;
    return this.slots.at(this.locate(value, hashValue(value)) + 1) || ABSENT;
  }

  /** As comparing the code with that which `find` gives, but a text is not looked up. */
  standsFor(code: number, value: Value): boolean {
    return typeof value === 'string' ? this.value(code) === value : this.find(value) === code;
  }

  /** The caller must `retain` the code if it may be new. */
  intern(value: Value): number {
    if (value === null || typeof value === 'boolean') return this.find(value);
    const hash = hashValue(value);
    const slot = this.locate(value, hash);
    const known = this.slots.at(slot + 1);
    if (known !== 0) return known;
    reserveMemory(bytesOf(value), 'state');
    const code = this.newCode();
    this.keep(code, value);
    if (typeof value === 'bigint') this.hasBigints = true;
    this.enter(slot, hash, code);
    return code;
  }

  retain(code: number): void {
    const { counts } = this;
    if (counts[code] !== 0) counts[code]++;
  }

  release(code: number): void {
    const { counts } = this;
    if (counts[code] === 0) {
      if (code >= FIRST_CODE) this.releases++;
    } else if (--counts[code] === UNHELD) this.forget(code);
  }

  /** An estimate of the memory that one holder of `code` accounts for. */
  shareOfBytes(code: number): number {
    const holders = this.counts[code] - UNHELD;
    return holders > 0 ? (32 + this.bytesOfCode(code)) / holders : 0;
  }

  protected bytesOfCode(code: number): number {
    return bytesOf(this.value(code));
  }

  protected keep(code: number, value: Value | undefined): void {
    const { runs } = this;
    if (runs[code >> RUN_BITS] === NO_VALUES) runs[code >> RUN_BITS] = newRun();
    runs[code >> RUN_BITS][code & (RUN_LENGTH - 1)] = value;
  }

  /** Puts a new code, whose value is in place, into the empty slot where that belongs. */
  protected enter(slot: number, hash: number, code: number): void {
    this.counts[code] = UNHELD;
    this.slots.put(slot, hash);
    this.slots.put(slot + 1, code);
    if (this.size > MAX_LOAD * (this.slots.length >> 1)) this.rehash(this.shift - 1);
  }

  protected newCode(): number {
    if (this.unused.size > 0) return this.unused.pop();
    const code = this.end;
    if (code === this.counts.length) this.counts = resized(this.counts, 2 * code);
    if (code >> RUN_BITS === this.runs.length) this.runs.push(NO_VALUES);
    return this.end++;
  }

  /** The slot of the value, or the empty one where it belongs. */
  private locate(value: Value, hash: number): number {
    const { slots } = this;
    const mask = slots.length - 1;
    for (let slot = (hash >>> this.shift) << 1; ; slot = (slot + 2) & mask) {
      const code = slots.at(slot + 1);
      if (code === 0 || (slots.at(slot) === hash && identical(this.value(code), value))) return slot;
    }
  }

  protected forget(code: number, hash = hashValue(this.value(code))): void {
    const { slots, shift } = this;
    let slot = (hash >>> shift) << 1;
    while (slots.at(slot + 1) !== code) slot = (slot + 2) & (slots.length - 1);
    vacateSlot(slots, shift, slot);
    this.keep(code, undefined);
    this.counts[code] = 0;
    this.unused.push(code);
  }

  protected rehash(shift: number): void {
    const old = this.slots.all;
    const slots = new Int32Array(2 << (32 - shift));
    this.shift = shift;
    for (let from = 0; from < old.length; from += 2)
      if (old[from + 1] !== 0) fillSlot(slots, this.shift, old[from], old[from + 1]);
    this.slots.data = slots;
  }
}

/** Adds a pair to a hash table of pairs that does not have it yet. */
export function fillSlot(slots: Int32Array, shift: number, hash: number, item: number): void {
  let slot = (hash >>> shift) << 1;
  while (slots[slot + 1] !== 0) slot = (slot + 2) & (slots.length - 1);
  slots[slot] = hash;
  slots[slot + 1] = item;
}

/** Removes a pair from a hash table of pairs, and moves up those that had probed past it. */
export function vacateSlot(slots: Integers, shift: number, at: number): void {
  const mask = slots.length - 1;
  let hole = at;
  for (let slot = (hole + 2) & mask; slots.at(slot + 1) !== 0; slot = (slot + 2) & mask) {
    const hash = slots.at(slot);
    if (((slot - ((hash >>> shift) << 1)) & mask) < ((slot - hole) & mask)) continue;
    slots.put(hole, hash);
    slots.put(hole + 1, slots.at(slot + 1));
    hole = slot;
  }
  slots.put(hole, 0);
  slots.put(hole + 1, 0);
}

/** Unlike `same`, this may meet values of different types. */
function identical(a: Value, b: Value): boolean {
  if (a === b) return true;
  if (typeof a !== 'object' || typeof b !== 'object' || a === null || b === null) return false;
  if (!Array.isArray(a) || !Array.isArray(b)) return Array.isArray(a) === Array.isArray(b) && same(a, b);
  return a.length === b.length && a.every((item, i) => identical(item, b[i]));
}

export function bytesOf(value: Value): number {
  if (typeof value === 'string') return 16 + value.length;
  if (Array.isArray(value)) return value.reduce((sum: number, item) => sum + 8 + bytesOf(item), 48);
  return typeof value === 'number' || typeof value === 'boolean' || value === null ? 0 : 32;
}
