// The library writes no checksums. So each row group is written to memory, and copied to the file page by page.

import { crc32 } from 'node:zlib';
import type { ColumnMetaData } from 'hyparquet';
import { parquetHeader } from 'hyparquet/src/column.js';
import { ByteWriter, type ColumnSource, ParquetWriter, type Writer } from 'hyparquet-writer';
import { writePageHeader } from 'hyparquet-writer/src/datapage.js';

/** The writer has its own release of the reader's types. */
type WrittenHeader = Parameters<typeof writePageHeader>[1];

/** Gives each page a CRC-32, by which readers notice damage. */
export class ChecksumWriter extends ParquetWriter {
  writeGroup(columns: readonly ColumnSource[]): void {
    const [file, memory] = [this.writer, new ByteWriter()];
    // An index of pages would have their places in memory.
    const columnData = columns.map((column) => ({ ...column, offsetIndex: false }));
    this.writer = memory;
    this.write({ columnData, rowGroupSize: columns[0].data.length });
    this.writer = file;
    const group = this.row_groups[this.row_groups.length - 1];
    const start = file.offset;
    for (const column of group.columns) {
      const from = Number(column.file_offset);
      column.file_offset = BigInt(file.offset);
      group.total_byte_size += copyPages(memory.view, from, column.meta_data as ColumnMetaData, file);
    }
    group.total_compressed_size = BigInt(file.offset - start);
  }
}

/** Moves the chunk's places along, and gives the bytes by which it has grown. */
function copyPages(view: DataView, from: number, chunk: ColumnMetaData, file: Writer): bigint {
  const [start, firstData] = [file.offset, Number(chunk.data_page_offset)];
  const reader = { view, offset: from };
  if (chunk.dictionary_page_offset !== undefined) chunk.dictionary_page_offset = BigInt(start);
  while (reader.offset < from + Number(chunk.total_compressed_size)) {
    if (reader.offset === firstData) chunk.data_page_offset = BigInt(file.offset);
    const header = parquetHeader(reader);
    const body = new Uint8Array(view.buffer, reader.offset, header.compressed_page_size);
    writePageHeader(file, { ...header, crc: crc32(body) | 0 } as WrittenHeader);
    file.appendBytes(body);
    reader.offset += body.length;
  }
  const growth = BigInt(file.offset - start) - chunk.total_compressed_size;
  chunk.total_compressed_size += growth;
  chunk.total_uncompressed_size += growth;
  return growth;
}
