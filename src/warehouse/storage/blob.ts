// A blob begins with a CRC-32 of its place (such as the name of a part, `table ID` or `log ID COMMIT`) and of the rest
// of it. Then come the length of a JSON header, the header `[[[bytes a number, count], …], value]`, and arrays of
// 32-bit integers or doubles, each starting at a multiple of 8. All are little-endian. In the value, a bigint is
// `{"digits": "…"}`, and a `Decimal` of no fixed scale has a `"scale"` too.

import { crc32 } from 'node:zlib';
import type { Value } from '../../core/values/value.ts';
import type { Dictionary } from '../../engine/state/dictionary.ts';
import type { NumberArray } from '../../engine/state/numbers.ts';
import { jsonPieces, parseJson } from './blob-json.ts';
import { damaged, FileProblem } from './errors.ts';

/** Every blob in a warehouse: a value, and some arrays of numbers. */
export interface Blob {
  readonly value: Value;
  readonly arrays: readonly NumberArray[];
}

/** The driver takes no row that is longer than V8's longest string, which is just below 512 MiB. */
export const MAX_BLOB_BYTES = 511 * 2 ** 20;

const PREFIX = 8;
const aligned = (offset: number) => Math.ceil(offset / 8) * 8;

/** `place` says where the blob belongs, and is part of its checksum: a damaged index may lead to the wrong one. */
export function pack(place: string, { value, arrays }: Blob): Buffer {
  const layouts = arrays.map((array) => [array.BYTES_PER_ELEMENT, array.length]);
  const header = [...jsonPieces([layouts, value])];
  const headerEnd = header.reduce((end, piece) => end + piece.length, PREFIX);
  let offset = aligned(headerEnd);
  const length = arrays.reduce((end, array) => end + aligned(array.byteLength), offset);
  if (length > MAX_BLOB_BYTES) {
    const problem = 'cannot be written: one piece of it would have more than 511 MiB';
    throw new FileProblem('limit', problem, 'spread the longest texts over several runs');
  }
  const bytes = Buffer.concat([Buffer.alloc(PREFIX), ...header], length);
  bytes.writeUInt32LE(headerEnd - PREFIX, 4);
  for (const array of arrays) {
    bytes.set(new Uint8Array(array.buffer, array.byteOffset, array.byteLength), offset);
    offset += aligned(array.byteLength);
  }
  bytes.writeUInt32LE(crc32(bytes.subarray(4), crc32(place)), 0);
  return bytes;
}

/** The arrays share the memory of `stored`. `dictionary` is where the value's strings will go. */
export function unpack(place: string, stored: unknown, dictionary?: Dictionary): Blob {
  if (
    !Buffer.isBuffer(stored) ||
    stored.length < PREFIX ||
    stored.readUInt32LE(0) !== crc32(stored.subarray(4), crc32(place))
  ) {
    throw damaged('a checksum does not match');
  }
  const bytes = stored.byteOffset % 8 === 0 ? stored : new Uint8Array(stored);
  const headerEnd = PREFIX + stored.readUInt32LE(4);
  const [layouts, value] = parseJson(stored.subarray(PREFIX, headerEnd), dictionary) as [[number, number][], Value];
  let offset = aligned(headerEnd);
  const arrays = layouts.map(([width, length]) => {
    const array = new (width === 4 ? Int32Array : Float64Array)(
      bytes.buffer as ArrayBuffer,
      bytes.byteOffset + offset,
      length,
    );
    offset += aligned(array.byteLength);
    return array;
  });
  return { value, arrays };
}
