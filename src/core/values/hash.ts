import type { BigDecimal, Value } from './value.ts';

const double = new Float64Array(1);
const halves = new Int32Array(double.buffer);

/** Folds 32 more bits into a hash. Tables take a slot from the high bits, which depend on all the others. */
export function mix(hash: number, bits: number): number {
  return Math.imul(hash ^ (hash >>> 15) ^ bits, 0x9e3779b1);
}

/** 32 bits that depend on the whole of a number. */
export function numberBits(value: number): number {
  if ((value | 0) === value) return value | 0;
  double[0] = value;
  return mix(mix(0, halves[1]), halves[0]);
}

/**
 * Folds in a part of an index's key. Keys that differ only in the lowest bits of their last part, like the lines of one order,
 * differ only there in their hashes. So their slots lie together, and they share one cache miss and one page.
 */
export function mixCell(hash: number, cell: number): number {
  // These are two steps of `mix`, written out, since V8 inlines only so many calls into a probe.
  const bits = (cell | 0) === cell ? cell | 0 : numberBits(cell);
  const stirred = Math.imul(hash ^ (hash >>> 15), 0x9e3779b1);
  return (Math.imul(stirred ^ (stirred >>> 15) ^ (bits >> 3), 0x9e3779b1) & ~7) | (bits & 7);
}

/** Folds in four bytes. They are stirred first, or a change in one word could be undone by a small one in the next. */
export function mixBytes(hash: number, word: number): number {
  return mix(hash, mix(mix(0, word), 0));
}

/** It takes four units at a time up to the first that is no byte, since ASCII can be read from a file in that way. */
function hashText(text: string): number {
  let hash = mix(0, text.length);
  let i = 0;
  for (; i + 4 <= text.length; i += 4) {
    const a = text.charCodeAt(i);
    const b = text.charCodeAt(i + 1);
    const c = text.charCodeAt(i + 2);
    const d = text.charCodeAt(i + 3);
    if ((a | b | c | d) > 0xff) break;
    hash = mixBytes(hash, a | (b << 8) | (c << 16) | (d << 24));
  }
  for (; i < text.length; i++) hash = mix(hash, text.charCodeAt(i));
  return mix(hash, 0);
}

/** Equal for values that are the same. */
export function hashValue(value: Value): number {
  if (typeof value === 'string') return hashText(value);
  if (typeof value === 'number') return mix(0, numberBits(value));
  if (Array.isArray(value)) return hashItems(value);
  if (typeof value === 'bigint') return mix(1, Number(value % 2147483647n));
  if (typeof value === 'boolean' || value === null) return mix(2, value === null ? 2 : Number(value));
  const { digits, scale } = value as BigDecimal;
  return mix(hashValue(digits), scale);
}

function hashItems(items: readonly Value[]): number {
  let hash = items.length;
  for (let i = 0; i < items.length; i++) hash = mix(hash, hashValue(items[i]));
  return hash;
}
