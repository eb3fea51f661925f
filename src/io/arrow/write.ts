import type { Batch, DataType, Field } from '@uwdata/flechette';
import { scalarText } from '../../core/conversions/text.ts';
import { fixedScale, isCollection, type StructType, type Type } from '../../core/typed/type.ts';
import { decimalAtScale } from '../../core/values/decimal.ts';
import { absExact } from '../../core/values/exact.ts';
import { Failure } from '../../core/values/failure.ts';
import loadArrow from '../../core/values/lazy/arrow.ts';
import { push, reserveElements, tick } from '../../core/values/limits.ts';
import type { BigDecimal, Exact, Value } from '../../core/values/value.ts';
import { fieldName, tabulate } from '../writers/tabular.ts';
import { NUMBER_AS_TEXT } from './format.ts';

const DECIMAL128_DIGITS = 38;
const DECIMAL256_DIGITS = 76;
/** Offsets have 32 bits, with a sign, and a buffer is padded to 8 bytes. */
const MAX_TEXT_BYTES = 2 ** 31 - 8;
const WORD = 2 ** 32;

type Values = readonly Value[];

/** A column without its validity. Where a value is null, the buffers hold zero or nothing. */
interface Encoded {
  readonly type: DataType;
  readonly metadata?: Map<string, string>;
  readonly values?: ArrayBufferView;
  readonly offsets?: Int32Array;
  readonly children?: readonly Batch<unknown>[];
}

/**
 * A value of this type as an Arrow IPC stream. As in an exported file, a collection has a row for each element, any
 * other value is one row, and a row that is no record or tuple is the column `value`.
 */
export function toArrow(type: Type, value: Value): Uint8Array {
  const { Column, Table, tableToIPC } = loadArrow();
  const { columns, rows, cellsOf } = tabulate(value, type);
  const encoded = columns.map(({ name, type }, i) => {
    reserveElements((rows as Values).length);
    const cells = (rows as Values).map((row) => cellsOf(row)[i]);
    return column(name, type, cells);
  });
  const table = new Table(
    { fields: encoded.map(({ field }) => field) },
    encoded.map(({ batch }) => new Column([batch])),
  );
  return tableToIPC(table, { format: 'stream' }) as Uint8Array;
}

function column(name: string, type: Type, values: Values): { field: Field; batch: Batch<unknown> } {
  const { Batch, field } = loadArrow();
  const { metadata, ...buffers } = encode(type, values);
  const nullable = type.nullable || type.kind === 'never';
  // A field that cannot be null is null here only under a null record, which hides it.
  const nullCount = nullable ? values.reduce((count: number, value) => count + Number(value === null), 0) : 0;
  const validity = nullCount === 0 ? new Uint8Array(0) : bitmap(values, (value) => value !== null);
  return {
    field: field(name, buffers.type, nullable, metadata),
    batch: new Batch({ ...buffers, length: values.length, nullCount, validity } as never),
  };
}

function encode(type: Type, values: Values): Encoded {
  const arrow = loadArrow();
  if (isCollection(type)) return lists(type.element, values);
  switch (type.kind) {
    case 'struct':
      return structs(type, values);
    case 'int':
    case 'decimal':
      return exactNumbers(type, values);
    case 'float':
      return { type: arrow.float64(), values: new Float64Array(values as number[]) };
    case 'bool':
      return { type: arrow.bool(), values: bitmap(values, (value) => value === true) };
    case 'string':
      return texts(values);
    case 'date':
      return { type: arrow.dateDay(), values: new Int32Array(values as number[]) };
    case 'timestamp':
      return { type: arrow.timestamp(arrow.TimeUnit.MICROSECOND), values: integers(values, 64) };
    default:
      return { type: arrow.nullType() };
  }
}

function bitmap(values: Values, isSet: (value: Value) => boolean): Uint8Array {
  const bits = new Uint8Array(Math.ceil(values.length / 8));
  for (let i = 0; i < values.length; i++) if (isSet(values[i])) bits[i >> 3] |= 1 << (i & 7);
  return bits;
}

function lists(element: Type, values: Values): Encoded {
  const offsets = new Int32Array(values.length + 1);
  const elements: Value[] = [];
  for (let i = 0; i < values.length; i++) {
    for (const item of (values[i] ?? []) as Values) push(elements, item);
    offsets[i + 1] = elements.length;
  }
  const { field, batch } = column('item', element, elements);
  return { type: loadArrow().list(field), offsets, children: [batch] };
}

function structs({ names, fields }: StructType, values: Values): Encoded {
  const children = fields.map((type, i) => {
    const cells = values.map((value) => (value === null ? null : (value as Values)[i]));
    return column(fieldName(names, i), type, cells);
  });
  return { type: loadArrow().struct(children.map(({ field }) => field)), children: children.map(({ batch }) => batch) };
}

function texts(values: Values): Encoded {
  const offsets = new Int32Array(values.length + 1);
  let size = 0;
  for (let i = 0; i < values.length; i++) {
    tick();
    size += Buffer.byteLength((values[i] ?? '') as string);
    if (size > MAX_TEXT_BYTES) throw new Failure('limit', 'an Arrow column would have more than 2 GiB of text');
    offsets[i + 1] = size;
  }
  const bytes = Buffer.alloc(size);
  for (let i = 0; i < values.length; i++) if (values[i]) bytes.write(values[i] as string, offsets[i]);
  return { type: loadArrow().utf8(), offsets, values: bytes };
}

/** Takes the narrowest of Int64, Decimal128, Decimal256 and text that holds every value. */
function exactNumbers(type: Type, values: Values): Encoded {
  const { decimal, int64 } = loadArrow();
  const fitsInt64 = (value: Value) => typeof value !== 'bigint' || BigInt.asIntN(64, value) === value;
  if (type.kind === 'int' && values.every(fitsInt64)) return { type: int64(), values: integers(values, 64) };
  const fixed = fixedScale(type);
  const scale = fixed ?? values.reduce((most: number, value) => Math.max(most, (value as BigDecimal)?.scale ?? 0), 0);
  if (scale <= DECIMAL256_DIGITS) {
    const digits = fixed === null ? values.map((value) => value && decimalAtScale(value as BigDecimal, scale)) : values;
    let largest: Exact = 0;
    for (const value of digits) {
      const size = absExact((value ?? 0) as Exact);
      if (size > largest) largest = size;
    }
    for (const precision of [DECIMAL128_DIGITS, DECIMAL256_DIGITS]) {
      const bits = precision === DECIMAL128_DIGITS ? 128 : 256;
      if (scale <= precision && largest < 10n ** BigInt(precision))
        return { type: decimal(precision, scale, bits), values: integers(digits, bits) };
    }
  }
  const written = values.map((value) => (value === null ? null : scalarText(value, type)));
  return { ...texts(written), metadata: new Map([[NUMBER_AS_TEXT, 'true']]) };
}

/** Two's complement, with the least significant word first. */
function integers(values: Values, bits: number): Int32Array {
  const width = bits / 32;
  const words = new Int32Array(values.length * width);
  for (let i = 0, at = 0; i < values.length; i++, at += width) {
    const value = values[i];
    if (typeof value === 'number') {
      words[at] = value;
      words[at + 1] = Math.floor(value / WORD);
      if (value < 0) for (let word = 2; word < width; word++) words[at + word] = -1;
    } else if (typeof value === 'bigint') {
      for (let word = 0; word < width; word++) words[at + word] = Number(BigInt.asIntN(32, value >> BigInt(32 * word)));
    }
  }
  return words;
}
