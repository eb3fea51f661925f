import { setImmediate } from 'node:timers/promises';
import { fileWriter, type SchemaElement } from 'hyparquet-writer';
import { toJson } from '../../core/conversions/json.ts';
import { fixedScale, isCollection, type StructType, type Type } from '../../core/typed/type.ts';
import { decimalAtScale } from '../../core/values/decimal.ts';
import { absExact } from '../../core/values/exact.ts';
import type { Failure } from '../../core/values/failure.ts';
import { reserveMemory } from '../../core/values/limits.ts';
import { LONGEST_NUMBER } from '../../core/values/numeral.ts';
import type { BigDecimal, Exact, Value } from '../../core/values/value.ts';
import { showText } from '../messages.ts';
import { noteKey, noteOn, noteOnText, writeNotes } from '../readers/parquet/notes.ts';
import { cannotHold } from './cells.ts';
import { extremeRows } from './extremes.ts';
import { ChecksumWriter } from './parquet-checksums.ts';
import type { Writer } from './writer.ts';

const GROUP_ROWS = 100_000;
/** Of the heap, for each cell of the group that is being written. */
const BYTES_PER_CELL = 100;
const INT64_DIGITS = 18;
/** DuckDB reads a wider decimal as a double, and Spark not at all, so longer numbers are written as text. */
const MOST_DIGITS = 38;
const DECIMAL_BYTES = 16;

type Row = readonly Value[];
type Physical = Omit<SchemaElement, 'name'>;

/** How the values of a type are stored. */
interface Encoding {
  readonly element: Physical;
  /** In place of the usual note on the type. */
  readonly note?: string;
  readonly below?: readonly SchemaElement[];
  encode(value: never): unknown;
}

interface Field {
  readonly elements: readonly SchemaElement[];
  encode(value: Value): unknown;
}

const TEXT: Physical = { type: 'BYTE_ARRAY', converted_type: 'UTF8', logical_type: { type: 'STRING' } };

const asItIs = (value: Value) => value;

export const writeParquet: Writer = async ({ columns, rows }, { draft, name }) => {
  if (columns.length === 0) throw cannotHold(name, 'a Parquet file needs a column');
  const extremes = extremeRows({ columns, rows });
  const builder = new SchemaBuilder(name);
  const fields = columns.map((column, i) =>
    builder.field(
      [column.name],
      column.type,
      extremes.map((row) => row[i]),
    ),
  );
  const writer = new ChecksumWriter({
    writer: fileWriter(draft),
    schema: [{ name: 'root', num_children: columns.length }, ...fields.flatMap(({ elements }) => elements)],
    kvMetadata: writeNotes(builder.notes),
  });
  const newGroup = () => columns.map(({ name }) => ({ name, data: [] as unknown[] }));
  let group = newGroup();
  const flush = async () => {
    reserveMemory(group[0].data.length * columns.length * BYTES_PER_CELL);
    writer.writeGroup(group);
    group = newGroup();
    // The library writes synchronously, and a server has other requests to answer meanwhile.
    await setImmediate();
  };
  for (const row of rows) {
    for (let i = 0; i < fields.length; i++) group[i].data.push(fields[i].encode(row[i]));
    if (group[0].data.length === GROUP_ROWS) await flush();
  }
  if (group[0].data.length > 0) await flush();
  await writer.finish();
};

/** Chooses the schema, from the types and, for the width of numbers, from the extreme values. */
class SchemaBuilder {
  readonly notes = new Map<string, string>();

  constructor(private readonly file: string) {}

  field(path: readonly string[], type: Type, values: Row): Field {
    const {
      element,
      below = [],
      note = noteOn(type),
      encode,
    } = this.encoding(
      path,
      type,
      values.filter((value) => value !== null),
    );
    if (note) this.notes.set(noteKey(path), note);
    const repetition_type = type.nullable || type.kind === 'never' ? 'OPTIONAL' : 'REQUIRED';
    return {
      elements: [{ ...element, name: path[path.length - 1], repetition_type }, ...below],
      encode: (value) => (value === null ? null : encode(value as never)),
    };
  }

  private encoding(path: readonly string[], type: Type, values: Row): Encoding {
    if (isCollection(type)) return this.list(path, type.element, values as readonly Row[]);
    switch (type.kind) {
      case 'struct':
        return this.struct(path, type, values as readonly Row[]);
      case 'int':
      case 'decimal':
        return this.exact(path, type, values);
      case 'float':
        return { element: { type: 'DOUBLE' }, encode: asItIs };
      case 'bool':
        return { element: { type: 'BOOLEAN' }, encode: asItIs };
      case 'string':
        if (!values.every((text) => (text as string).isWellFormed()))
          throw this.refusal(path, 'half of a surrogate pair');
        return { element: TEXT, encode: asItIs };
      case 'date':
        return { element: { type: 'INT32', converted_type: 'DATE', logical_type: { type: 'DATE' } }, encode: asItIs };
      case 'timestamp':
        return {
          element: { type: 'INT64', logical_type: { type: 'TIMESTAMP', isAdjustedToUTC: false, unit: 'MICROS' } },
          encode: BigInt,
        };
      default:
        return { element: { type: 'INT32', logical_type: { type: 'NULL' } }, encode: asItIs };
    }
  }

  private list(path: readonly string[], type: Type, lists: readonly Row[]): Encoding {
    const { elements, encode } = this.field([...path, 'list', 'element'], type, lists.flat());
    return {
      element: { converted_type: 'LIST', logical_type: { type: 'LIST' }, num_children: 1 },
      below: [{ name: 'list', repetition_type: 'REPEATED', num_children: 1 }, ...elements],
      encode: (list: Row) => list.map(encode),
    };
  }

  private struct(path: readonly string[], type: StructType, structs: readonly Row[]): Encoding {
    // Parquet has no group without fields.
    if (type.fields.length === 0) return asText(type);
    const names = type.names ?? type.fields.map((_, i) => `_${i + 1}`);
    const fields = names.map((name, i) =>
      this.field(
        [...path, name],
        type.fields[i],
        structs.map((struct) => struct[i]),
      ),
    );
    return {
      element: { num_children: fields.length },
      below: fields.flatMap(({ elements }) => elements),
      encode: (struct: Row) => Object.fromEntries(names.map((name, i) => [name, fields[i].encode(struct[i])])),
    };
  }

  private exact(path: readonly string[], type: Type, values: Row): Encoding {
    const fixed = fixedScale(type);
    const scale = fixed ?? (values as readonly BigDecimal[]).reduce((most, value) => Math.max(most, value.scale), 0);
    const tooLong = () => this.refusal(path, `a number of more than ${LONGEST_NUMBER} digits`);
    if (scale > LONGEST_NUMBER) throw tooLong();
    const digitsOf = (value: Value) => (fixed === null ? decimalAtScale(value as BigDecimal, scale) : value) as Exact;
    const encode = (value: Value) => BigInt(digitsOf(value));
    const fitsInt64 = (value: Value) => typeof value === 'number' || BigInt.asIntN(64, value as bigint) === value;
    if (type.kind === 'int' && values.every(fitsInt64)) return { element: { type: 'INT64' }, encode };

    let largest: Exact = 0;
    for (const value of values) {
      const size = absExact(digitsOf(value));
      if (size > largest) largest = size;
    }
    const needed = Math.max(String(largest).length, scale);
    if (needed > LONGEST_NUMBER) throw tooLong();
    return needed > MOST_DIGITS ? asText(type) : { element: decimalElement(needed, scale), encode };
  }

  private refusal([column]: readonly string[], what: string): Failure {
    return cannotHold(this.file, `column ${showText(column)} has ${what}`);
  }
}

function asText(type: Type): Encoding {
  return { element: TEXT, note: noteOnText(type), encode: (value: Value) => toJson(value, type) };
}

function decimalElement(digits: number, scale: number): Physical {
  const precision = digits <= INT64_DIGITS ? INT64_DIGITS : MOST_DIGITS;
  return {
    ...(precision === INT64_DIGITS ? { type: 'INT64' } : { type: 'FIXED_LEN_BYTE_ARRAY', type_length: DECIMAL_BYTES }),
    converted_type: 'DECIMAL',
    logical_type: { type: 'DECIMAL', precision, scale },
    precision,
    scale,
  };
}
