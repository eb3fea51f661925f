import { brotliDecompressSync, unzipSync } from 'node:zlib';
import type { Compressors } from 'hyparquet';
import { readVarInt } from 'hyparquet/src/thrift.js';
import { compressors } from 'hyparquet-compressors';

const EMPTY = new Uint8Array(0);

/** The decoder takes a page's buffer for its own, and Node's small ones share a pool. */
const alone = (bytes: Buffer) => (bytes.byteLength === bytes.buffer.byteLength ? bytes : new Uint8Array(bytes));

/** The library's own gzip tests no checksum, and its gzip and snappy fill a short page up with whatever is at hand. */
const decoders = {
  ...compressors,
  GZIP: (input, length) => alone(unzipSync(input, { maxOutputLength: length })),
  BROTLI: (input, length) => alone(brotliDecompressSync(input, { maxOutputLength: length })),
  SNAPPY(input, length) {
    if (readVarInt(readerOf(input)) !== length) throw new Error('a page has another length than its header says');
    return (compressors as Required<Compressors>).SNAPPY(input, length);
  },
} satisfies Compressors;

/** A column of nulls has pages of no bytes, which some decoders refuse. */
export const codecs: Compressors = Object.fromEntries(
  Object.entries(decoders).map(([name, decode]) => [
    name,
    (input: Uint8Array, length: number) => (length === 0 ? EMPTY : decode(input, length)),
  ]),
);

export function readerOf({ buffer, byteOffset, byteLength }: Uint8Array) {
  return { view: new DataView(buffer, byteOffset, byteLength), offset: 0 };
}
