// Copies the usual kinds of Arrow column into a table's column, in loops over their buffers. These loops take only what is
// plainly right. Every other value goes to the chunk's getter (`values.ts`), which converts it or says what is wrong.
import { isAscii, isUtf8 } from 'node:buffer';
import { fixedScale, type Type } from '../../core/typed/type.ts';
import { FIRST_DAY, LAST_DAY } from '../../core/values/calendar.ts';
import { MAX_TEXT_LENGTH } from '../../core/values/limits.ts';
import type { Column } from '../../engine/state/column.ts';
import type { NumberArray } from '../../engine/state/numbers.ts';
import { TEXTS_IN_RUN, TextIntake } from '../../engine/state/text-intake.ts';
import { asBuffer, offsetsOf, SAFE_HIGH_WORD, validity, WORD } from './buffers.ts';
import { type Chunk, scaleOf } from './chunks.ts';
import { ArrowType } from './format.ts';

export const ROWS_AT_ONCE = TEXTS_IN_RUN;

/**
 * Gives the chunk's values from `start` on to the `rows`, but for those that are 0. The rows must hold no codes. It gives false at
 * the first value that is not plainly right, and then leaves them with cells that mean nothing, and still no codes.
 */
export type Copy = (column: Column, rows: Int32Array, start: number) => boolean;

const present = new Int32Array(ROWS_AT_ONCE);

const MICROSECONDS = 2;
/** Timestamps and exact numbers of up to this size are valid, and are their own cells. */
const SAFE = Number.MAX_SAFE_INTEGER;

export function copierOf(chunk: Chunk, type: Type): Copy | null {
  const copy = presentCopier(chunk, type);
  if (!copy || !chunk.nullCount) return copy;
  if (!type.nullable) return null;
  const isValid = validity(chunk);
  return (column, rows, start) => {
    for (let i = 0; i < rows.length; i++) {
      present[i] = isValid(start + i) ? rows[i] : 0;
      if (present[i] === 0) column.set(rows[i], null);
    }
    return copy(column, present.subarray(0, rows.length), start);
  };
}

function presentCopier(chunk: Chunk, type: Type): Copy | null {
  const { typeId, bitWidth, unit, precision, signed, isSigned } = chunk.type;
  const scale = fixedScale(type);
  switch (typeId) {
    case ArrowType.Int:
      return scale === 0 && (signed ?? isSigned) && bitWidth >= 32 ? integers(chunk, bitWidth, -SAFE, SAFE) : null;
    case ArrowType.Decimal:
      return scale === scaleOf(chunk.type) ? integers(chunk, bitWidth, -SAFE, SAFE) : null;
    case ArrowType.Date:
      return type.kind === 'date' && unit === 0 ? integers(chunk, 32, FIRST_DAY, LAST_DAY) : null;
    case ArrowType.Timestamp:
      return type.kind === 'timestamp' && unit === MICROSECONDS ? integers(chunk, 64, -SAFE, SAFE) : null;
    case ArrowType.Float:
      return type.kind === 'float' && precision === 2 ? floats(chunk) : null;
    case ArrowType.Utf8:
      return type.kind === 'string' ? texts(chunk) : null;
    default:
      return null;
  }
}

/** Null unless a typed array of that alignment can lie over the values, and they are all there. */
function placeOf({ values, length }: Chunk, width: number, alignment: number): [ArrayBufferLike, number] | null {
  if (!values || values.byteLength < length * width || values.byteOffset % alignment !== 0) return null;
  return [values.buffer, values.byteOffset];
}

function integers(chunk: Chunk, bitWidth: number, least: number, most: number): Copy | null {
  const width = bitWidth / 32;
  const place = Number.isInteger(width) && width > 0 ? placeOf(chunk, 4 * width, 4) : null;
  if (!place) return null;
  const words = new Int32Array(...place, chunk.length * width);
  // The range that a 32-bit cell must be in.
  const [low, high] = [Math.max(least, -(2 ** 31)) | 0, Math.min(most, 2 ** 31 - 1) | 0];
  return (column, rows, start) =>
    (column.backing === null &&
      column.narrow &&
      copySmall(column.flat, rows, words, start * width, width, low, high)) ||
    copyIntegers(column, rows, words, start, width, least, most);
}

/** The usual case: a column in memory, and numbers that fit 32 bits. */
function copySmall(
  flat: NumberArray,
  rows: Int32Array,
  words: Int32Array,
  from: number,
  width: number,
  least: number,
  most: number,
): boolean {
  if (width > 4) return false;
  for (let i = 0, at = from; i < rows.length; i++, at += width) {
    const low = words[at];
    const row = rows[i];
    const sign = low >> 31;
    if (row === 0 || low < least || low > most) return false;
    if (width > 1 && words[at + 1] !== sign) return false;
    if (width > 2 && ((words[at + 2] ^ sign) | (words[at + width - 1] ^ sign)) !== 0) return false;
    flat[row] = low;
  }
  return true;
}

function copyIntegers(
  column: Column,
  rows: Int32Array,
  words: Int32Array,
  start: number,
  width: number,
  least: number,
  most: number,
): boolean {
  for (let i = 0, at = start * width; i < rows.length; i++, at += width) {
    const row = rows[i];
    if (row === 0) continue;
    const low = words[at];
    const high = width > 1 ? words[at + 1] : low >> 31;
    for (let word = 2; word < width; word++) if (words[at + word] !== high >> 31) return false;
    if (high === low >> 31 && low >= least && low <= most) column.put(row, low);
    else if (most === SAFE && Math.abs(high) < SAFE_HIGH_WORD) column.put(row, high * WORD + (low >>> 0));
    else return false;
  }
  return true;
}

function floats(chunk: Chunk): Copy | null {
  const place = placeOf(chunk, 8, 8);
  if (!place) return null;
  const numbers = new Float64Array(...place, chunk.length);
  return (column, rows, start) => {
    for (let i = 0; i < rows.length; i++) {
      // Adding 0 turns -0 into 0.
      const number = numbers[start + i] + 0;
      if (rows[i] === 0) continue;
      if (!Number.isFinite(number)) return false;
      column.put(rows[i], number);
    }
    return true;
  };
}

function texts(chunk: Chunk): Copy | null {
  const all = asBuffer(chunk.values);
  const allOffsets = offsetsOf(chunk);
  if (!(allOffsets instanceof Int32Array) || allOffsets.length <= chunk.length) return null;
  return ({ intake }, rows, start) => {
    const offsets = allOffsets.subarray(start, start + rows.length + 1);
    const [origin, end] = [offsets[0], offsets[rows.length]];
    if (!(intake instanceof TextIntake) || origin < 0 || end > all.length || end - origin > MAX_TEXT_LENGTH)
      return false;
    const bytes = all.subarray(origin, end);
    if (!ascend(offsets) || !(isAscii(bytes) || (isUtf8(bytes) && cutBetweenCharacters(offsets, bytes)))) return false;
    intake.addRun(rows, { bytes, offsets, origin });
    return true;
  };
}

function ascend(offsets: Int32Array): boolean {
  for (let i = 1; i < offsets.length; i++) if (offsets[i] < offsets[i - 1]) return false;
  return true;
}

/** Whether no offset points at a byte that continues a character. */
function cutBetweenCharacters(offsets: Int32Array, bytes: Buffer): boolean {
  for (let i = 1; i < offsets.length; i++) {
    const at = offsets[i] - offsets[0];
    if (at < bytes.length && (bytes[at] & 0xc0) === 0x80) return false;
  }
  return true;
}
