// Checks a column's pages before they are decoded. The decoder believes every count that it reads, so one damaged byte
// could make it run for ever, fill the heap, or take the wrong bytes for values. Damage that leaves a page well formed
// shows only if the page has a checksum.

import { crc32 } from 'node:zlib';
import type { ColumnMetaData, SchemaTree } from 'hyparquet';
import { parquetHeader } from 'hyparquet/src/column.js';
import { decompressPage } from 'hyparquet/src/datapage.js';
import { readRleBitPackedHybrid } from 'hyparquet/src/encoding.js';
import { getMaxDefinitionLevel, getMaxRepetitionLevel } from 'hyparquet/src/schema.js';
import { readVarInt, readZigZagBigInt } from 'hyparquet/src/thrift.js';
import { showText } from '../../messages.ts';
import { codecs, readerOf } from './codecs.ts';

type Header = ReturnType<typeof parquetHeader>;
type Reader = ReturnType<typeof readerOf>;

/** Writers fill their last run or block up, by far fewer values than this. */
const MOST_PADDING = 2 ** 16;

const LEAST_BYTES = {
  BOOLEAN: 1 / 8,
  INT32: 4,
  INT64: 8,
  INT96: 12,
  FLOAT: 4,
  DOUBLE: 8,
  BYTE_ARRAY: 4,
  FIXED_LEN_BYTE_ARRAY: 1,
};

/** The part of one leaf column that is in one row group. */
export interface Chunk extends ColumnMetaData {
  /** From the root of the schema to the leaf. */
  readonly nodes: SchemaTree[];
  /** The same, in the schema that the decoder is given. */
  readonly bareNodes: SchemaTree[];
  readonly rowCount: number;
}

interface Page {
  readonly header: Header;
  readonly body: Uint8Array;
  /** Takes the compressed part of the body, and does its work only the first time. */
  readonly decompress: (part: Uint8Array, size: number) => Uint8Array;
}

/** Gives each page once it has passed. Throws an `Error` that says what is wrong. */
export function checkedPages(bytes: Uint8Array, chunk: Chunk): Iterable<Page> {
  return new PageCheck(chunk).all(bytes);
}

class PageCheck {
  private readonly mostRepeated: number;
  private readonly mostDefined: number;
  private valuesLeft: number;
  private rowsLeft: number;
  private hasDictionary = false;
  private decompressed: Uint8Array | null = null;

  constructor(private readonly chunk: Chunk) {
    [this.mostRepeated, this.mostDefined] = [getMaxRepetitionLevel(chunk.nodes), getMaxDefinitionLevel(chunk.nodes)];
    [this.valuesLeft, this.rowsLeft] = [Number(chunk.num_values), chunk.rowCount];
  }

  *all(bytes: Uint8Array): Generator<Page> {
    const reader = readerOf(bytes);
    while (this.valuesLeft > 0 && reader.offset < bytes.length - 1) {
      const header = parquetHeader(reader);
      const { crc, compressed_page_size: size, uncompressed_page_size: fullSize } = header;
      this.require(isCount(size, bytes.length - reader.offset) && isCount(fullSize, 2 ** 31), 'has a wrong size');
      const body = bytes.subarray(reader.offset, reader.offset + size);
      this.require(crc === undefined || crc >>> 0 === crc32(body), 'fails its checksum');
      this.decompressed = null;
      this.page(header, body);
      yield { header, body, decompress: this.decompress };
      reader.offset += size;
    }
    this.require(this.valuesLeft === 0 && this.rowsLeft === 0, 'has a wrong number of values');
  }

  private readonly decompress: Page['decompress'] = (part, size) =>
    (this.decompressed ??= decompressPage(part, size, this.chunk.codec, codecs));

  private page(header: Header, body: Uint8Array): void {
    const { type, uncompressed_page_size: size, dictionary_page_header: dictionary } = header;
    if (type === 'DATA_PAGE' && header.data_page_header) this.firstVersion(header.data_page_header, body, size);
    else if (type === 'DATA_PAGE_V2' && header.data_page_header_v2)
      this.secondVersion(header.data_page_header_v2, body, size);
    else {
      const isDictionary = type === 'DICTIONARY_PAGE' && isCount(dictionary?.num_values, 8 * size);
      this.require(isDictionary && !this.hasDictionary, 'has a damaged header');
      this.hasDictionary = true;
    }
  }

  /** Its levels are compressed with its values, and each kind has its length in front. */
  private firstVersion(header: NonNullable<Header['data_page_header']>, body: Uint8Array, size: number): void {
    const count = this.counted(header.num_values);
    const page = this.decompress(body, size);
    const reader = readerOf(page);
    const next = (most: number) => {
      if (most === 0) return page.subarray(0, 0);
      const start = reader.offset + 4;
      reader.offset = start + reader.view.getUint32(reader.offset, true);
      this.require(reader.offset <= page.length, 'has a wrong size');
      return page.subarray(start);
    };
    const present = this.levels(next(this.mostRepeated), next(this.mostDefined), count);
    this.values(header.encoding, present, size - reader.offset, () => page.subarray(reader.offset));
  }

  private secondVersion(header: NonNullable<Header['data_page_header_v2']>, body: Uint8Array, size: number): void {
    const { repetition_levels_byte_length: repeated, definition_levels_byte_length: defined, is_compressed } = header;
    const count = this.counted(header.num_values);
    const fits = isCount(repeated, body.length) && isCount(defined, Math.min(size, body.length) - repeated);
    this.require(fits && (is_compressed !== false || size === body.length), 'has a wrong size');
    const start = repeated + defined;
    const present = this.levels(body, body.subarray(repeated), count);
    const isFlat = this.mostRepeated === 0 && this.chunk.nodes.length === 2;
    this.require(!isFlat || header.num_nulls === count - present, 'has a wrong number of values');
    const part = body.subarray(start);
    this.values(header.encoding, present, size - start, () =>
      is_compressed === false ? part : this.decompress(part, size - start),
    );
  }

  private counted(count: number): number {
    this.require(isCount(count, this.valuesLeft), 'has a wrong number of values');
    this.valuesLeft -= count;
    return count;
  }

  /** Counts the page's rows, and gives how many of its values are not null. */
  private levels(repeated: Uint8Array, defined: Uint8Array, count: number): number {
    this.rowsLeft -= this.occurrences(0, repeated, this.mostRepeated, count);
    this.require(this.rowsLeft >= 0, 'has a wrong number of values');
    return this.occurrences(this.mostDefined, defined, this.mostDefined, count);
  }

  private occurrences(wanted: number, bytes: Uint8Array, most: number, count: number): number {
    if (most === 0) return count;
    const width = 32 - Math.clz32(most);
    this.runs(readerOf(bytes), width, count);
    const levels = width > 8 ? new Uint32Array(count) : new Uint8Array(count);
    readRleBitPackedHybrid(readerOf(bytes), width, levels, bytes.length);
    let found = 0;
    for (let i = 0; i < count; i++) {
      if (levels[i] === wanted) found++;
      else if (levels[i] > most) this.require(false, 'is damaged');
    }
    return found;
  }

  private values(encoding: string | undefined, count: number, size: number, bytes: () => Uint8Array): void {
    this.require(encoding !== undefined, 'has a damaged header');
    if (count === 0) return;
    if (encoding === 'PLAIN') this.require(count * LEAST_BYTES[this.chunk.type] <= size, 'has a wrong size');
    else if (encoding?.endsWith('_DICTIONARY')) {
      this.require(this.hasDictionary, 'has no dictionary');
      const reader = readerOf(bytes());
      const width = reader.view.getUint8(reader.offset++);
      this.runs(reader, width, count);
    } else if (encoding === 'RLE') {
      this.require(this.chunk.type === 'BOOLEAN', 'has a damaged header');
      this.runs(readerOf(bytes().subarray(4)), 1, count);
    } else if (encoding?.startsWith('DELTA_')) {
      const reader = readerOf(bytes());
      // Texts with shared beginnings have two lengths each.
      for (let parts = encoding === 'DELTA_BYTE_ARRAY' ? 2 : 1; parts > 0; parts--) this.deltas(reader, count);
    }
  }

  /** Passes over runs of `count` numbers, which are either repeated or packed in groups of eight. */
  private runs(reader: Reader, width: number, count: number): void {
    for (let left = count; left > 0 && reader.offset < reader.view.byteLength; ) {
      const head = readVarInt(reader) >>> 0;
      const [length, bytes] = head & 1 ? [8 * (head >>> 1), width * (head >>> 1)] : [head >>> 1, Math.ceil(width / 8)];
      this.require(width <= 32 && length <= left + MOST_PADDING, 'is damaged');
      left -= length;
      reader.offset += bytes;
    }
  }

  /** Passes over `count` numbers as differences, in blocks whose parts each have a width. */
  private deltas(reader: Reader, count: number): void {
    const [blockLength, parts] = [readVarInt(reader), readVarInt(reader), readVarInt(reader)];
    const partLength = blockLength / parts;
    const isSound = parts > 0 && partLength > 0 && partLength % 8 === 0 && blockLength <= count + MOST_PADDING;
    this.require(isSound, 'is damaged');
    readZigZagBigInt(reader);
    for (let left = count - 1; left > 0; ) {
      readZigZagBigInt(reader);
      const widths = reader.offset;
      reader.offset += parts;
      for (let part = 0; part < parts && left > 0; part++, left -= partLength) {
        const width = reader.view.getUint8(widths + part);
        this.require(width <= 64, 'is damaged');
        reader.offset += (width * partLength) / 8;
      }
    }
  }

  private require(condition: boolean, problem: string): void {
    if (!condition) throw new Error(`a page of column ${showText(this.chunk.nodes[1].element.name)} ${problem}`);
  }
}

function isCount(value: unknown, most: number): boolean {
  return Number.isInteger(value) && (value as number) >= 0 && (value as number) <= most;
}
