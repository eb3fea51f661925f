// One column's value from one field of an event.
import type { Column, SourceOptions } from '../../../core/schema.ts';
import { FIRST_DAY, LAST_DAY } from '../../../runtime/calendar.ts';
import type { Value } from '../../../runtime/value.ts';
import { rowConverter } from '../../nested/convert.ts';
import { type Datum, Fault, Fields, WrittenNumber } from '../../nested/datum.ts';
import { decoded, timestampDigits } from './decode.ts';
import { type ChangeEvent, fieldIn, type Side } from './events.ts';
import { type FieldSchema, meaningOf } from './schemas.ts';

const PLACEHOLDER = '__debezium_unavailable_value';
const PLACEHOLDER_BYTES = Buffer.from(PLACEHOLDER);
/** As text, and as bytes in each `binary.handling.mode`. */
const PLACEHOLDERS: readonly unknown[] = [
  PLACEHOLDER,
  PLACEHOLDER_BYTES.toString('base64'),
  PLACEHOLDER_BYTES.toString('hex'),
];
const UUID_PLACEHOLDER = 'b68a35a7-17ad-35b3-af2a-ae46edb4545a';

/** An array has it as its only element, or its bytes as numbers; a map has it as its only key. */
function isPlaceholder(raw: unknown): boolean {
  if (typeof raw === 'string') return raw.length >= PLACEHOLDER.length && PLACEHOLDERS.includes(raw);
  if (!Array.isArray(raw)) return typeof raw === 'object' && raw !== null && Object.hasOwn(raw, PLACEHOLDER);
  if (raw.length === 1) return raw[0] === UUID_PLACEHOLDER || PLACEHOLDERS.includes(raw[0]);
  return raw.length === PLACEHOLDER.length && raw.every((byte, i) => byte === PLACEHOLDER_BYTES[i]);
}

/** Gives undefined for a large value that has not changed. */
export type ColumnDecoder = (raw: unknown, event: ChangeEvent, side: Side) => Value | undefined;

export function columnDecoder(
  { name, type }: Column,
  field: string,
  schema: FieldSchema | undefined,
  options: SourceOptions,
): ColumnDecoder {
  const convert = rowConverter([{ name, type }], options);
  const [names, target] = [[name], { type, options }];
  const meaning = meaningOf(schema)?.kind;
  const isPlainText = type.kind === 'string' && meaning !== 'decimal' && meaning !== 'bits' && !options.nulls;
  const isDays = type.kind === 'date' && (meaning ?? 'date') === 'date';
  const isMicros = type.kind === 'timestamp' && timestampDigits(schema, options) === 6;
  return (raw, event, side) => {
    if (isPlaceholder(raw)) return undefined;
    if ((typeof raw === 'string' && isPlainText) || (raw === null && type.nullable)) return raw;
    if (typeof raw === 'boolean' && type.kind === 'bool') return raw;
    let datum = raw as Datum;
    if (typeof raw === 'number') {
      // Adding zero takes the sign off -0.
      if (type.kind === 'float' && Number.isFinite(raw)) return raw + 0;
      const isExact = type.kind !== 'string' && Math.abs(raw) <= Number.MAX_SAFE_INTEGER && event.hasShortNumbers;
      const isItself = type.kind === 'int' || isMicros || (isDays && raw >= FIRST_DAY && raw <= LAST_DAY);
      if (isExact && isItself && Number.isInteger(raw)) return raw + 0;
      datum = isExact ? new WrittenNumber(String(raw)) : fieldIn(event.exact(side), field);
    } else if (typeof raw === 'object' && raw !== null) datum = fieldIn(event.exact(side), field);
    try {
      datum = decoded(datum, schema, target);
    } catch (error) {
      throw Fault.inside(error, name);
    }
    return convert(new Fields(names, [datum]))[0];
  };
}
