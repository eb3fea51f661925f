// The decoder believes every length and offset that it reads, so one wrong byte could make it fill the heap, or stop
// early without a word. This walks the same FlatBuffers first. A `DataView` throws for any read outside the bytes.

import { Failure } from '../../core/values/failure.ts';
import { checkSize } from '../../core/values/limits.ts';
import { ArrowType, damaged } from './format.ts';

const MAGIC = 'ARROW1';
const CONTINUATION = -1;
const [SCHEMA, DICTIONARY_BATCH, RECORD_BATCH] = [1, 2, 3];
/** The sizes of the format's structs: a block of a file, and a node or a buffer of a batch. */
const [BLOCK_BYTES, PAIR_BYTES] = [24, 16];
const MAX_DEPTH = 100;

/** A FlatBuffers table. Its fields go by their position in the format's definition. */
class Part {
  private readonly start: number;

  constructor(
    readonly view: DataView,
    pointer: number,
  ) {
    this.start = pointer + view.getInt32(pointer, true);
  }

  /** Where a field is, or 0 if it is left out. */
  at(field: number): number {
    const { view, start } = this;
    const layout = start - view.getInt32(start, true);
    const offset = 4 + 2 * field < view.getInt16(layout, true) ? view.getInt16(layout + 4 + 2 * field, true) : 0;
    return offset && start + offset;
  }

  byte(field: number): number {
    return this.at(field) && this.view.getUint8(this.at(field));
  }

  size(field: number): number {
    return this.at(field) && sizeAt(this.view, this.at(field));
  }

  part(field: number): Part {
    if (!this.at(field)) throw damaged('a part of a message is missing');
    return new Part(this.view, this.at(field));
  }

  /** Where each item of a vector is. */
  items(field: number, stride: number): number[] {
    const { view } = this;
    if (!this.at(field)) return [];
    const start = this.at(field) + view.getInt32(this.at(field), true) + 4;
    const count = view.getUint32(start - 4, true);
    if (start + count * stride > view.byteLength) throw damaged('a list is longer than its message');
    return Array.from({ length: count }, (_, i) => start + i * stride);
  }
}

function sizeAt(view: DataView, at: number): number {
  const size = Number(view.getBigInt64(at, true));
  if (size < 0) throw damaged('a size is negative');
  return size;
}

function slice(view: DataView, start: number, length: number): DataView {
  if (start < 0 || length < 0 || start + length > view.byteLength) throw damaged('it ends in the middle of a message');
  return new DataView(view.buffer, view.byteOffset + start, length);
}

/** Where a decimal type with a scale below zero has its precision and its scale, in the buffer that holds the bytes. */
export type NegativeScale = readonly [precision: number, scale: number];

/** Throws unless the bytes are laid out as one whole IPC stream or file. */
export function verifyIpc(bytes: Uint8Array): NegativeScale[] {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const hasMagic = (at: number) => String.fromCharCode(...bytes.subarray(at, at + MAGIC.length)) === MAGIC;
  if (bytes.length === 0) throw damaged('it has no bytes');
  if (hasMagic(0) && !hasMagic(bytes.length - MAGIC.length)) throw damaged('the end of the file is missing');
  return verifySchema(hasMagic(0) ? verifyFile(view) : verifyStream(view));
}

/** Gives the schema. */
function verifyStream(view: DataView): Part {
  if (view.byteLength < 8 || (view.getInt32(0, true) !== CONTINUATION && view.getUint32(0, true) > view.byteLength))
    throw damaged('it does not begin as an IPC stream or file does');
  for (let at = 0; at < view.byteLength; ) {
    const { kind, end } = verifyMessage(view, at);
    if ((kind === SCHEMA) !== (at === 0)) throw damaged('a stream must have one schema, at its start');
    if (kind === null && end < view.byteLength) throw damaged('more bytes follow the end of the stream');
    at = end;
  }
  return verifyMessage(view, 0).header as Part;
}

/** Gives the schema. */
function verifyFile(view: DataView): Part {
  const end = view.byteLength - MAGIC.length - 4;
  const length = view.getInt32(end, true);
  const footer = new Part(slice(view, end - length, length), 0);
  verifyMetadata(footer, 4);
  for (const kind of [DICTIONARY_BATCH, RECORD_BATCH]) {
    const starts = footer.items(kind, BLOCK_BYTES).map((block) => sizeAt(footer.view, block));
    if (new Set(starts).size < starts.length || starts.some((start) => verifyMessage(view, start).kind !== kind))
      throw damaged('the footer does not point to the batches');
  }
  return footer.part(1);
}

/** The kind is null for the mark that ends a stream. */
function verifyMessage(view: DataView, at: number): { kind: number | null; header?: Part; end: number } {
  const start = at + (slice(view, at, 4).getInt32(0, true) === CONTINUATION ? 8 : 4);
  const length = slice(view, start - 4, 4).getInt32(0, true);
  if (length === 0) return { kind: null, end: start };
  const message = new Part(slice(view, start, length), 0);
  const [kind, header] = [message.byte(1), message.part(2)];
  const body = slice(view, start + length, message.size(3)).byteLength;
  verifyMetadata(message, 4);
  if (kind === RECORD_BATCH) verifyBatch(header, body);
  else if (kind === DICTIONARY_BATCH) verifyBatch(header.part(1), body);
  else if (kind !== SCHEMA) throw damaged('a message is of no known kind');
  return { kind, header, end: start + length + body };
}

function verifyMetadata(part: Part, field: number): void {
  for (const at of part.items(field, 4)) for (const text of [0, 1]) new Part(part.view, at).at(text);
}

function verifySchema(schema: Part): NegativeScale[] {
  const { view } = schema;
  const negativeScales: NegativeScale[] = [];
  if (schema.byte(0) !== 0) throw new Failure('unsupported', 'the Arrow data is big-endian, which cannot be read');
  verifyMetadata(schema, 2);
  // Each field takes some bytes of its own, so more of them than this means that some are shared.
  let fieldsLeft = schema.view.byteLength / 4;
  const verifyFields = (parent: Part, position: number, depth: number) => {
    for (const at of parent.items(position, 4)) {
      if (--fieldsLeft < 0 || depth > MAX_DEPTH) throw damaged('its fields are nested without end');
      const field = new Part(schema.view, at);
      field.items(0, 1);
      if (field.byte(2) === ArrowType.Union) field.part(3).items(1, 4);
      if (field.byte(2) === ArrowType.Decimal) {
        const [precision, scale] = [field.part(3).at(0), field.part(3).at(1)];
        if (!precision || view.getInt32(precision, true) < 0) throw damaged('a decimal has no precision');
        if (scale && view.getInt32(scale, true) < 0)
          negativeScales.push([view.byteOffset + precision, view.byteOffset + scale]);
      }
      verifyMetadata(field, 6);
      verifyFields(field, 5, depth + 1);
    }
  };
  verifyFields(schema, 1, 0);
  return negativeScales;
}

function verifyBatch(batch: Part, body: number): void {
  const { view } = batch;
  if (batch.at(3)) throw new Failure('unsupported', 'the Arrow data is compressed', 'write it without compression');
  const nodes = batch.items(1, PAIR_BYTES);
  if (nodes.length > 0 && sizeAt(view, nodes[0]) !== batch.size(0)) throw damaged('a batch has two lengths');
  for (const node of nodes) {
    // Nulls and runs are all that can take less than a bit each.
    if (sizeAt(view, node) > 8 * body) checkSize(sizeAt(view, node));
    if (sizeAt(view, node + 8) > sizeAt(view, node)) throw damaged('a column has more nulls than values');
  }
  const buffers = batch.items(2, PAIR_BYTES);
  if (buffers.some((at) => sizeAt(view, at) + sizeAt(view, at + 8) > body))
    throw damaged('a buffer lies outside its batch');
  if (batch.items(4, 8).some((at) => sizeAt(view, at) > buffers.length)) throw damaged('a batch lacks some buffers');
}
