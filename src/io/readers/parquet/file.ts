import { isUtf8 } from 'node:buffer';
import {
  type AsyncBuffer,
  asyncBufferFromFile,
  type ColumnMetaData,
  type FileMetaData,
  parquetMetadataAsync,
  parquetScan,
  parquetSchema,
  type SchemaElement,
  type SchemaTree,
} from 'hyparquet';
import { escapeControls } from '../../../core/diagnostics/display.ts';
import { FLOAT } from '../../../core/typed/type.ts';
import { Failure } from '../../../core/values/failure.ts';
import { reserveMemory } from '../../../core/values/limits.ts';
import { unreadable } from '../../errors.ts';
import type { DataFile } from '../../files.ts';
import { fixedHeading, type Heading } from '../headers.ts';
import { codecs } from './codecs.ts';
import { isText, leafOf } from './leaves.ts';
import { type Notes, readNotes } from './notes.ts';
import { type Chunk, checkPages } from './pages.ts';
import { keyAt } from './schema.ts';

const MAX_FOOTER_BYTES = 128 * 1024 * 1024;
const MAX_CHUNK_BYTES = 2 ** 31;
const MAX_CHUNK_VALUES = 200_000_000;
/** A longer row group is decoded in several batches. */
const BATCH_ROWS = 2 ** 20;

const parsers = {
  timestampFromNanoseconds: (nanoseconds: bigint) => nanoseconds,
  stringFromBytes(bytes: Uint8Array) {
    const text = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString();
    return text.includes('\ufffd') && !isUtf8(bytes) ? bytes : text;
  },
};

export interface Batch {
  /** Rows of the file above this batch. */
  readonly start: number;
  readonly length: number;
  readonly columns: readonly ArrayLike<unknown>[];
}

/** A file's schema, and the bare values of its columns. */
export class ParquetFile {
  readonly columns: readonly SchemaTree[];
  readonly heading: Heading;
  readonly notes: Notes;
  readonly rowCount: number;
  private readonly bare: FileMetaData;
  /** For each column, what all the row groups hold of its leaves. */
  private readonly chunks: Chunk[][];

  static async open(file: DataFile): Promise<ParquetFile> {
    if (file.gzip)
      throw new Failure('unsupported-format', `${file.name}: a Parquet file cannot be read through gzip`, 'unpack it');
    return decoding(file, async () => {
      const bytes = await asyncBufferFromFile(file.path);
      const slice = (start: number, end?: number) => {
        if (bytes.byteLength - start > MAX_FOOTER_BYTES) throw tooLarge(file, 'the footer is longer than 128 MiB');
        return bytes.slice(start, end);
      };
      return new ParquetFile(file, bytes, await parquetMetadataAsync({ ...bytes, slice }, { geoparquet: false }));
    });
  }

  private constructor(
    readonly file: DataFile,
    private readonly bytes: AsyncBuffer,
    metadata: FileMetaData,
  ) {
    if (!metadata.schema.slice(1).every(isWellFormed)) throw new Error('a field is not described as it must be');
    const root = parquetSchema(metadata);
    this.columns = root.children;
    const names = this.columns.map(({ element }) => element.name);
    this.heading = fixedHeading(file.name, names);
    this.notes = readNotes(metadata);
    this.rowCount = metadata.row_groups.reduce((sum, group) => sum + Number(group.num_rows), 0);
    this.bare = { ...metadata, schema: bareElements(root, 'root') };
    this.chunks = this.columns.map(() => []);
    const leaves = this.columns.flatMap((column, i) => leafPaths(column, [i]));
    for (const { columns, num_rows } of metadata.row_groups) {
      for (const [i, path] of leaves.entries()) {
        const chunk = columns[i].meta_data as ColumnMetaData;
        // The decoder would start a read that fails and never await it, which ends the process.
        if (!(Number.isInteger(startOf(chunk)) && chunk.total_compressed_size >= 0))
          throw new Error('a column has no place in it');
        chunk.path_in_schema = path.map(keyAt);
        const nodes = [root];
        for (const position of path) nodes.push(nodes[nodes.length - 1].children[position]);
        this.chunks[path[0]].push({ ...chunk, nodes, rowCount: Number(num_rows) });
      }
    }
  }

  /** Whether the file's statistics show that no part of the column is null. */
  isFreeOfNulls(column: number): boolean {
    return this.chunks[column].every(({ statistics }) => Number(statistics?.null_count) === 0);
  }

  /** Statistics do not count NaN or the infinities, which are read as null. */
  mayHoldNaN(column: number): boolean {
    return holdsFloats(this.columns[column]);
  }

  async *batches(columns: readonly number[]): AsyncGenerator<Batch> {
    const { file } = this;
    for (const { total_uncompressed_size, num_values } of columns.flatMap((column) => this.chunks[column])) {
      if (total_uncompressed_size > MAX_CHUNK_BYTES || num_values > MAX_CHUNK_VALUES) {
        throw tooLarge(file, 'a column of one row group holds more than 2 GiB or 200 million values');
      }
    }
    for (const column of columns) await decoding(file, () => this.checkColumn(column));
    const keys = columns.map(keyAt);
    const settings = {
      file: this.bytes,
      metadata: this.bare,
      columns: keys,
      compressors: codecs,
      parsers,
      utf8: false,
    };
    const scan = await decoding(file, () => parquetScan(settings));
    // The decoder makes all the strings of a row group at once.
    const texts = columns.flatMap((column) => this.chunks[column]).filter(({ type }) => type === 'BYTE_ARRAY');
    const textBytes = texts.reduce((sum, chunk) => sum + Number(chunk.total_uncompressed_size), 0);
    for (const range of scan.ranges) {
      reserveMemory((textBytes * (range.rowEnd - range.rowStart)) / Math.max(this.rowCount, 1));
      for (let rowStart = range.rowStart; rowStart < range.rowEnd; rowStart += BATCH_ROWS) {
        const length = Math.min(BATCH_ROWS, range.rowEnd - rowStart);
        const read = async (column: string) => {
          const values = await scan.readColumn({ column, rowStart, rowEnd: rowStart + length });
          if (values.length !== length) throw new Error('a column has too few values');
          return values;
        };
        yield { start: rowStart, length, columns: await decoding(file, () => Promise.all(keys.map(read))) };
      }
    }
  }

  private async checkColumn(column: number): Promise<void> {
    for (const chunk of this.chunks[column]) {
      const [start, size] = [startOf(chunk), Number(chunk.total_compressed_size)];
      checkPages(
        new Uint8Array(chunk.num_values > 0 ? await this.bytes.slice(start, start + size) : new ArrayBuffer(0)),
        chunk,
      );
    }
  }
}

function tooLarge(file: DataFile, problem: string): Failure {
  return new Failure('limit', `${file.name}: ${problem}`, 'write the file again, in smaller parts');
}

export function damaged(place: string, error: unknown): Failure {
  const { message } = error as Error;
  // The decoder believes what it reads, so JavaScript itself may be the first to object.
  const isStumble = error instanceof TypeError || error instanceof RangeError || /\bundefined\b/.test(message);
  const reason = isStumble ? 'a part of it cannot be decoded' : escapeControls(String(message).slice(0, 200));
  return new Failure('damaged-parquet', `${place}: this is not a sound Parquet file (${reason})`);
}

async function decoding<T>(file: DataFile, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    const known = unreadable(file.name, error);
    throw known instanceof Failure ? known : damaged(file.name, error);
  }
}

/** The schema without the annotations that the decoder would act on, but for those of text and half floats. */
function bareElements({ element, children }: SchemaTree, name: string): SchemaElement[] {
  const { type, type_length, repetition_type, num_children, logical_type } = element;
  const bare: SchemaElement = { name, type, type_length, repetition_type, num_children };
  if (isText(element)) bare.converted_type = 'UTF8';
  if (logical_type?.type === 'FLOAT16') bare.logical_type = logical_type;
  return [bare, ...children.flatMap((child, i) => bareElements(child, keyAt(i)))];
}

function holdsFloats({ element, children }: SchemaTree): boolean {
  return children.length > 0 ? children.some(holdsFloats) : leafOf(element, '')?.type === FLOAT;
}

function leafPaths({ children }: SchemaTree, path: readonly number[]): (readonly number[])[] {
  return children.length === 0 ? [path] : children.flatMap((child, i) => leafPaths(child, [...path, i]));
}

/** In a damaged footer any part may be missing, or be of another kind. */
function isWellFormed({ name, logical_type: logical, scale }: SchemaElement): boolean {
  if (typeof name !== 'string' || (logical !== undefined && typeof logical !== 'object')) return false;
  return Number.isInteger(logical?.type === 'DECIMAL' ? logical.scale : (scale ?? 0));
}

const startOf = (chunk: ColumnMetaData) => Number(chunk.dictionary_page_offset || chunk.data_page_offset);
