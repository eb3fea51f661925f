import {
  type AsyncBuffer,
  asyncBufferFromFile,
  type ColumnMetaData,
  type DecodedArray,
  type FileMetaData,
  parquetMetadataAsync,
  parquetSchema,
  type SchemaElement,
  type SchemaTree,
} from 'hyparquet';
import { escapeControls } from '../../../core/diagnostics/display.ts';
import { FLOAT } from '../../../core/typed/type.ts';
import { Failure } from '../../../core/values/failure.ts';
import { unreadable } from '../../errors.ts';
import type { DataFile } from '../../files.ts';
import { fixedHeading, type Heading } from '../headers.ts';
import { isText, leafOf } from './leaves.ts';
import { type Notes, readNotes } from './notes.ts';
import type { Chunk } from './pages.ts';
import { keyAt } from './schema.ts';
import { type Leaf, valuesOf } from './values.ts';

const MAX_FOOTER_BYTES = 128 * 1024 * 1024;
const MAX_CHUNK_BYTES = 2 ** 31;
const MAX_CHUNK_VALUES = 200_000_000;
const BATCH_ROWS = 2 ** 16;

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
  private readonly groupSizes: readonly number[];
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
    this.groupSizes = metadata.row_groups.map((group) => Number(group.num_rows));
    if (!this.groupSizes.every((size) => size >= 0)) throw new Error('a row group has no size');
    this.rowCount = this.groupSizes.reduce((sum, size) => sum + size, 0);
    const bare = parquetSchema({ schema: bareElements(root, 'root') });
    this.chunks = this.columns.map(() => []);
    const leaves = this.columns.flatMap((column, i) => leafPaths(column, [i]));
    for (const { columns, num_rows } of metadata.row_groups) {
      for (const [i, path] of leaves.entries()) {
        const chunk = columns[i].meta_data as ColumnMetaData;
        if (columns[i].file_path) throw new Error('a column is in another file');
        if (!(Number.isInteger(startOf(chunk)) && chunk.total_compressed_size >= 0))
          throw new Error('a column has no place in it');
        const [nodes, bareNodes] = [nodesOn(path, root), nodesOn(path, bare)];
        this.chunks[path[0]].push({ ...chunk, nodes, bareNodes, rowCount: Number(num_rows) });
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
    let start = 0;
    for (const [group, size] of this.groupSizes.entries()) {
      const leaves = await decoding(file, () => Promise.all(columns.map((column) => this.leavesOf(column, group))));
      const batches = inStep(leaves.map(valuesOf), start, size);
      const next = () => decoding(file, async () => batches.next().value);
      for (let batch = await next(); batch; batch = await next()) yield batch;
      start += size;
    }
  }

  private leavesOf(column: number, group: number): Promise<Leaf[]> {
    const count = this.chunks[column].length / this.groupSizes.length;
    const read = async (chunk: Chunk) => {
      const [start, size] = [startOf(chunk), Number(chunk.total_compressed_size)];
      return {
        chunk,
        bytes: new Uint8Array(chunk.num_values > 0 ? await this.bytes.slice(start, start + size) : new ArrayBuffer(0)),
      };
    };
    return Promise.all(this.chunks[column].slice(group * count, (group + 1) * count).map(read));
  }
}

/** Each column's pages end at rows of their own, so a batch ends where the first of them does. */
function* inStep(
  columns: Iterator<DecodedArray, undefined>[],
  start: number,
  size: number,
): Generator<Batch, undefined> {
  const runs = columns.map(() => ({ values: [] as DecodedArray, used: 0 }));
  for (let done = 0; done < size; ) {
    let length = Math.min(size - done, BATCH_ROWS);
    for (const [i, run] of runs.entries()) {
      if (run.used === run.values.length) [run.values, run.used] = [columns[i].next().value ?? [], 0];
      length = Math.min(length, run.values.length - run.used);
    }
    if (length === 0) throw new Error('a column has too few values');
    yield { start: start + done, length, columns: runs.map(({ values, used }) => values.slice(used, used + length)) };
    for (const run of runs) run.used += length;
    done += length;
  }
  if (runs.some(({ values, used }, i) => used < values.length || !columns[i].next().done))
    throw new Error('a column has too many values');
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

function nodesOn(path: readonly number[], root: SchemaTree): SchemaTree[] {
  const nodes = [root];
  for (const position of path) nodes.push(nodes[nodes.length - 1].children[position]);
  return nodes;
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
