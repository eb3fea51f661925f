// Small Parquet files of each encoding and codec, whose pages have no checksums.
import { readFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { parquetMetadata } from 'hyparquet';
import { parquetHeader } from 'hyparquet/src/column.js';
import { parquetWriteBuffer } from 'hyparquet-writer';

const ROWS = Array.from({ length: 150 }, (_, i) => (i * 7919) % 1013);
const gaps = (values) => values.map((value, i) => (i % 7 === 3 ? null : value));

const COLUMNS = {
  plain: { type: 'INT64', data: gaps(ROWS.map(BigInt)), encoding: 'PLAIN' },
  dictionary: { type: 'DOUBLE', data: gaps(ROWS.map((n) => (n % 23) / 4)), encoding: 'RLE_DICTIONARY' },
  flags: { type: 'BOOLEAN', data: gaps(ROWS.map((n) => n % 3 > 0)), encoding: 'RLE' },
  delta: { type: 'INT32', data: ROWS, encoding: 'DELTA_BINARY_PACKED' },
  lengths: { type: 'STRING', data: ROWS.map(String), encoding: 'DELTA_LENGTH_BYTE_ARRAY' },
  prefixes: { type: 'STRING', data: ROWS.map((n) => `row ${n}`), encoding: 'DELTA_BYTE_ARRAY' },
};

export function sample(column: keyof typeof COLUMNS, codec = 'UNCOMPRESSED'): Buffer {
  const columnData = [{ name: 'x', ...COLUMNS[column] }];
  return Buffer.from(parquetWriteBuffer({ columnData, codec, compressors: { GZIP: gzipSync }, pageSize: 512 }));
}

/** DuckDB's files have pages of the first version, and nested columns. */
export function samples(): Record<string, Buffer> {
  const written = Object.keys(COLUMNS).flatMap((column) =>
    ['UNCOMPRESSED', 'SNAPPY', 'GZIP'].map((codec) => [`${column} ${codec}`, sample(column, codec)]),
  );
  const fixture = (name) => [name, readFileSync(new URL(`fixtures/${name}.parquet`, import.meta.url))];
  return Object.fromEntries([...written, ...['snappy', 'gzip', 'zstd'].map(fixture)]);
}

/** Where each page's header starts, and where its body starts and ends. */
export function pagesOf(file: Buffer) {
  const bytes = new Uint8Array(file).buffer;
  const pages = [];
  for (const { meta_data: chunk } of parquetMetadata(bytes).row_groups.flatMap(({ columns }) => columns)) {
    const reader = {
      view: new DataView(bytes),
      offset: Number(chunk.dictionary_page_offset || chunk.data_page_offset),
    };
    for (const last = reader.offset + Number(chunk.total_compressed_size); reader.offset < last; ) {
      const start = reader.offset;
      const header = parquetHeader(reader);
      const body = reader.offset;
      reader.offset += header.compressed_page_size;
      pages.push({ header, start, body, end: reader.offset });
    }
  }
  return pages;
}
