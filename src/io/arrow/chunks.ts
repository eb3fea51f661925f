// Gives one shape to the buffers of flechette and of apache-arrow. Their own getters round decimals and times.

import { Failure } from '../../core/values/failure.ts';
import loadArrow from '../../core/values/lazy/arrow.ts';
import { damaged } from './format.ts';
import { type NegativeScale, verifyIpc } from './verify.ts';

export interface ArrowField {
  readonly name: string;
  readonly type: DataType;
  readonly metadata?: ReadonlyMap<string, string> | null;
}

/** Where two names stand together, the first is flechette's and the second apache-arrow's. */
export interface DataType {
  readonly typeId: number;
  readonly bitWidth: number;
  readonly precision: number;
  readonly scale: number;
  readonly unit: number;
  readonly children: readonly ArrowField[];
  readonly indices: DataType;
  readonly signed?: boolean;
  readonly isSigned?: boolean;
  readonly stride?: number;
  readonly listSize?: number;
}

export type Offsets = ArrayLike<number | bigint>;

/** The part of a column that is in one batch. */
export interface Chunk {
  readonly type: DataType;
  readonly length: number;
  readonly nullCount: number;
  readonly values?: ArrayBufferView;
  readonly sizes?: Offsets;
  readonly children: readonly Chunk[];
  readonly dictionary?: { readonly data: readonly Chunk[] };
  /** Where a slice of apache-arrow's starts in its bitmaps. Its other buffers are cut to fit. */
  readonly offset?: number;
  readonly validity?: Uint8Array;
  readonly nullBitmap?: Uint8Array;
  readonly offsets?: Offsets;
  readonly valueOffsets?: Offsets;
  readonly data?: readonly Uint8Array[];
  readonly variadicBuffers?: readonly Uint8Array[];
}

export interface ArrowColumn {
  readonly field: ArrowField;
  readonly chunks: readonly Chunk[];
}

interface ArrowTable {
  readonly schema?: { readonly fields: readonly ArrowField[] };
  getChildAt(index: number): { readonly data: readonly Chunk[] };
}

/** `input` is IPC bytes, or a table or record batch of either library. */
export function columnsOf(input: unknown): ArrowColumn[] {
  const table = input instanceof ArrayBuffer || ArrayBuffer.isView(input) ? decode(input) : (input as ArrowTable);
  if (!table.schema) throw new Failure('wrong-call', 'this is one Arrow column', 'pass a Table or a RecordBatch');
  const { fields } = table.schema;
  const columns: ArrowColumn[] = [];
  for (let i = 0; i < fields.length; i++) columns.push({ field: fields[i], chunks: table.getChildAt(i).data });
  return columns;
}

function decode(input: ArrayBuffer | ArrayBufferView): ArrowTable {
  const { tableFromIPC } = loadArrow();
  const given = ArrayBuffer.isView(input)
    ? new Uint8Array(input.buffer, input.byteOffset, input.byteLength)
    : new Uint8Array(input);
  // Typed arrays are laid over the bytes, and must start at a multiple of their width.
  const bytes = given.byteOffset % 8 === 0 ? given : given.slice();
  try {
    const decodable = withoutNegativeScales(bytes, verifyIpc(bytes));
    return tableFromIPC(decodable, { useBigInt: true, useBigIntTimestamp: true, useDecimalInt: true }) as never;
  } catch (error) {
    throw error instanceof Failure ? error : damaged('its messages cannot be decoded');
  }
}

/** flechette fails on a scale below zero. So a copy of the bytes has it in place of the precision, where `scaleOf` looks. */
function withoutNegativeScales(bytes: Uint8Array, places: readonly NegativeScale[]): Uint8Array {
  if (places.length === 0) return bytes;
  const copy = bytes.slice();
  for (const place of places) {
    const [precision, scale] = place.map((at) => at - bytes.byteOffset);
    copy.copyWithin(precision, scale, scale + 4).fill(0, scale, scale + 4);
  }
  return copy;
}

export function scaleOf({ precision, scale }: DataType): number {
  return precision < 0 ? precision : scale;
}
