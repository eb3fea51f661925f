// Reads single values out of a chunk's buffers, and refuses to read outside them.

import { toExact } from '../../core/values/exact.ts';
import { reserveText } from '../../core/values/limits.ts';
import type { Exact } from '../../core/values/value.ts';
import type { Chunk, Offsets } from './chunks.ts';
import { ArrowType, damaged } from './format.ts';

export type Getter<T> = (index: number) => T;

export const WORD = 2 ** 32;
/** With a high word of less than this size, an integer is safe as a `number`. */
export const SAFE_HIGH_WORD = 2 ** 21 - 1;
const VIEW_BYTES = 16;
const LONGEST_INLINE_TEXT = 12;
const NO_BYTES = new Uint8Array(0);

function tooShort() {
  return damaged('a buffer is shorter than its column');
}

function fixedWidth({ values = NO_BYTES, length }: Chunk, width: number): DataView {
  if (values.byteLength < length * width) throw tooShort();
  return new DataView(values.buffer, values.byteOffset, values.byteLength);
}

export function asBuffer({ buffer, byteOffset, byteLength }: ArrayBufferView = NO_BYTES): Buffer {
  return Buffer.from(buffer, byteOffset, byteLength);
}

export function bits({ offset = 0, length }: Chunk, bitmap: ArrayBufferView | undefined): Getter<boolean> {
  const bytes = asBuffer(bitmap);
  if (length > 0 && 8 * bytes.length < offset + length) throw tooShort();
  return (i) => (bytes[(offset + i) >> 3] & (1 << ((offset + i) & 7))) !== 0;
}

/** Tells whether a value is there, for a chunk that has nulls. */
export function validity(chunk: Chunk): Getter<boolean> {
  return bits(chunk, chunk.validity ?? chunk.nullBitmap);
}

export function integers(chunk: Chunk, bitWidth: number, isSigned = true): Getter<Exact> {
  const width = bitWidth / 8;
  const view = fixedWidth(chunk, width);
  if (width === 1) return isSigned ? (i) => view.getInt8(i) : (i) => view.getUint8(i);
  if (width === 2) return isSigned ? (i) => view.getInt16(2 * i, true) : (i) => view.getUint16(2 * i, true);
  if (width === 4) return isSigned ? (i) => view.getInt32(4 * i, true) : (i) => view.getUint32(4 * i, true);
  return (i) => {
    const start = i * width;
    const high = view.getInt32(start + 4, true);
    let isSafe = high < SAFE_HIGH_WORD && high >= (isSigned ? -SAFE_HIGH_WORD : 0);
    for (let at = 8; isSafe && at < width; at += 4) isSafe = view.getInt32(start + at, true) === high >> 31;
    if (isSafe) return high * WORD + view.getUint32(start, true);
    let whole = 0n;
    for (let at = width - 8; at >= 0; at -= 8) whole = (whole << 64n) | view.getBigUint64(start + at, true);
    return toExact(isSigned ? BigInt.asIntN(bitWidth, whole) : whole);
  };
}

export function floats(chunk: Chunk): Getter<number> {
  const width = 2 << chunk.type.precision;
  const view = fixedWidth(chunk, width);
  if (width === 8) return (i) => view.getFloat64(8 * i, true);
  return width === 4 ? (i) => view.getFloat32(4 * i, true) : (i) => halfFloat(view.getUint16(2 * i, true));
}

function halfFloat(half: number): number {
  const [sign, exponent, fraction] = [half >> 15 ? -1 : 1, (half >> 10) & 31, half & 1023];
  if (exponent === 31) return fraction === 0 ? sign * Number.POSITIVE_INFINITY : Number.NaN;
  return sign * (exponent === 0 ? fraction * 2 ** -24 : (1024 + fraction) * 2 ** (exponent - 25));
}

export function checkRange(start: number, end: number, size: number): void {
  if (!(start >= 0 && start <= end && end <= size)) throw damaged('an offset points outside its buffer');
}

export function offsetsOf(chunk: Chunk): Offsets {
  return chunk.offsets ?? chunk.valueOffsets ?? [];
}

export function texts(chunk: Chunk): Getter<string> {
  const bytes = asBuffer(chunk.values);
  if (chunk.type.typeId !== ArrowType.Utf8View) {
    const offsets = offsetsOf(chunk);
    return (i) => text(bytes, Number(offsets[i]), Number(offsets[i + 1]));
  }
  const buffers = (chunk.data ?? chunk.variadicBuffers ?? []).map((buffer) => asBuffer(buffer));
  return (i) => {
    const at = i * VIEW_BYTES;
    checkRange(at, at + VIEW_BYTES, bytes.length);
    const length = bytes.readInt32LE(at);
    if (length <= LONGEST_INLINE_TEXT) return text(bytes, at + 4, at + 4 + length);
    const start = bytes.readInt32LE(at + 12);
    return text(buffers[bytes.readInt32LE(at + 8)] ?? asBuffer(), start, start + length);
  };
}

let strictDecoder: TextDecoder | undefined;

function text(bytes: Buffer, start: number, end: number): string {
  checkRange(start, end, bytes.length);
  // A UTF-16 unit takes at most three bytes.
  reserveText(Math.ceil((end - start) / 3));
  const decoded = bytes.toString('utf8', start, end);
  if (!decoded.includes('\ufffd')) return decoded;
  strictDecoder ??= new TextDecoder('utf-8', { fatal: true, ignoreBOM: true });
  try {
    return strictDecoder.decode(bytes.subarray(start, end));
  } catch {
    throw damaged('a text is not UTF-8');
  }
}
