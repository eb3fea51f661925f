// Decodes what one row group holds of a column. Each page is checked first, and decompressed once for both steps.

import { isUtf8 } from 'node:buffer';
import type { DecodedArray, SchemaTree } from 'hyparquet';
import { assembleColumn } from 'hyparquet/src/assemble.js';
import { readPage } from 'hyparquet/src/column.js';
import { convert, DEFAULT_PARSERS } from 'hyparquet/src/convert.js';
import { isFlatColumn } from 'hyparquet/src/schema.js';
import { reserveMemory } from '../../../core/values/limits.ts';
import { readerOf } from './codecs.ts';
import { type Chunk, checkedPages } from './pages.ts';

/** A nested column is put together for so many rows at a time. */
const NESTED_ROWS = 2 ** 20;

const parsers = {
  ...DEFAULT_PARSERS,
  timestampFromNanoseconds: (nanoseconds: bigint) => nanoseconds,
  stringFromBytes(bytes: Uint8Array) {
    const text = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString();
    return text.includes('\ufffd') && !isUtf8(bytes) ? bytes : text;
  },
};

export interface Leaf {
  readonly chunk: Chunk;
  readonly bytes: Uint8Array;
}

/** The column's value in each row of the group, in runs that are never empty. Some damage shows only after the last. */
export function* valuesOf(leaves: readonly Leaf[]): Generator<DecodedArray, undefined> {
  const { bareNodes, rowCount } = leaves[0].chunk;
  if (isFlatColumn(bareNodes)) {
    for (const { data } of decodedPages(leaves[0])) if (data?.length) yield data;
    return;
  }
  const decoded = new Map(leaves.map((leaf) => [pathOf(leaf.chunk.bareNodes).join('.'), wholeLeaf(leaf)]));
  for (let start = 0; start < rowCount; start += NESTED_ROWS)
    yield assembleColumn(bareNodes[1], decoded, parsers, start, Math.min(start + NESTED_ROWS, rowCount));
}

const pathOf = (nodes: readonly SchemaTree[]) => nodes[nodes.length - 1].path;

function* decodedPages({ chunk, bytes }: Leaf) {
  const { type, codec, bareNodes: schemaPath } = chunk;
  const { element } = schemaPath[schemaPath.length - 1];
  const decoder = {
    type,
    codec,
    element,
    schemaPath,
    pathInSchema: pathOf(schemaPath),
    parsers,
    utf8: false,
  };
  let dictionary: DecodedArray | undefined;
  for (const { header, body, decompress } of checkedPages(bytes, chunk)) {
    // The decoder makes all the strings of a page at once.
    if (type === 'BYTE_ARRAY') reserveMemory(header.uncompressed_page_size);
    const page = readPage(readerOf(body), header, { ...decoder, compressors: { [codec]: decompress } }, dictionary, 0);
    if (header.type === 'DICTIONARY_PAGE') dictionary = convert(page.data as DecodedArray, decoder);
    else yield page;
  }
}

function wholeLeaf(leaf: Leaf) {
  const pages = [...decodedPages(leaf)];
  // Nesting is limited, so each level is one byte.
  const levels = (kind: 'definitionLevels' | 'repetitionLevels') =>
    Buffer.concat(pages.map((page) => page[kind] as Uint8Array));
  return {
    skipped: 0,
    data: pages.map(({ data }) => data as DecodedArray),
    definitionLevels: levels('definitionLevels'),
    repetitionLevels: levels('repetitionLevels'),
  };
}
