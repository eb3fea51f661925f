// Undoes Debezium's encodings, so that a value can meet its column as one from a JSON file does.
//
// The connector chooses a timestamp's unit by its column's precision. So where one `timestamps: 'micros'` serves
// several columns, a number fails that would be a likely time in milliseconds: from 1653 to 2286, or in a year such as
// 1 or 9999.

import { isNumber } from '../../../core/typed/build.ts';
import type { SourceOptions, TableSchema } from '../../../core/typed/schema.ts';
import { DATE, fixedScale, isCollection, type Type } from '../../../core/typed/type.ts';
import { FIRST_DAY, LAST_DAY } from '../../../core/values/calendar.ts';
import { exactToString, toExact } from '../../../core/values/exact.ts';
import { Failure } from '../../../core/values/failure.ts';
import { LONGEST_NUMBER } from '../../../core/values/numeral.ts';
import { zeroPadded } from '../../../core/values/time-text.ts';
import type { Value } from '../../../core/values/value.ts';
import { clockText } from '../../readers/cells/moment.ts';
import { rowConverter } from '../../readers/nested/convert.ts';
import { convertPart, type Datum, Fault, Fields, MAX_DEPTH, Typed, WrittenNumber } from '../../readers/nested/datum.ts';
import { type IsTwin, matchNames } from '../../readers/nested/matcher.ts';
import { misfit, type Target, timestampAt, undecided } from '../../readers/nested/scalars.ts';
import { RowFailure, unfit } from '../../rejects.ts';
import { type ChangeEvent, fieldIn, parseExactly, type Side } from './events.ts';
import { type FieldSchema, fieldsOf, itemsOf, meaningOf, parameter } from './schemas.ts';
import { isPlaceholder } from './substitutes.ts';

const BASE64 = /^[A-Za-z0-9+/]+={0,2}$/;
const OUT_OF_RANGE = 'it is outside the years 1 to 9999';
const AS_NUMBER = 'declare an Int to keep the number as it is';
const BY_COLUMN = "give each column its unit, as in `timestamps: (created: 'millis', changed: 'micros')`";

/** A target, with the options `timestamps` and `decimals` as they hold for its column. */
interface Decoding extends Target {
  readonly timestamps?: 'millis' | 'micros';
  readonly decimals?: 'text' | 'base64';
  /** One `timestamps: 'micros'` serves several columns, though the connector chooses a unit for each. */
  readonly sharesUnit: boolean;
}

function decoded(datum: Datum, schema: FieldSchema | undefined, target: Decoding, depth = 0): Datum {
  if (depth > MAX_DEPTH) throw new Fault('limit', () => `this line is nested more than ${MAX_DEPTH} deep`);
  // A database's column is an array in every row or in none, so a lone value shows a mistake in the declaration.
  const isLone = isCollection(target.type) && datum !== null && typeof datum !== 'string' && !Array.isArray(datum);
  if (isLone) throw misfit(datum, target);
  if (datum instanceof WrittenNumber) return fromNumber(datum, schema, target);
  if (typeof datum === 'string') return fromText(datum, schema, target);
  const { type } = target;
  const part = (step: string | number, value: Datum, inner: FieldSchema | undefined, wanted: Type | undefined) =>
    wanted ? convertPart(step, (it) => decoded(it, inner, { ...target, type: wanted }, depth + 1), value) : value;
  if (Array.isArray(datum)) {
    const typeAt = (i: number) =>
      isCollection(type) ? type.element : type.kind === 'struct' ? type.fields[i] : asText(type);
    return datum.map((item, i) => part(i, item, itemsOf(schema), typeAt(i)));
  }
  if (!(datum instanceof Fields)) return datum;
  const { names, values } = datum;
  const [scale, digits] = [fieldIn(datum, 'scale'), fieldIn(datum, 'value')];
  const isDecimal = schema ? meaningOf(schema)?.kind === 'variable-decimal' : isNumber(type);
  if (isDecimal && scale instanceof WrittenNumber && typeof digits === 'string') {
    return fromBase64(digits, Number(scale.text), target);
  }
  const fields = type.kind === 'struct' ? type.fields : [];
  const wanted = (type.kind === 'struct' && type.names) || [];
  const positions = matchNames(wanted, names);
  const typeOf = (i: number) => fields[positions.indexOf(i)] ?? asText(type);
  return new Fields(
    names,
    values.map((value, i) => part(names[i], value, fieldsOf(schema).get(names[i]), typeOf(i))),
  );
}

/** A String takes a nested value as JSON, with its parts decoded. */
function asText(type: Type): Type | undefined {
  return type.kind === 'string' ? type : undefined;
}

function fromNumber(number: WrittenNumber, schema: FieldSchema | undefined, target: Decoding): Datum {
  const { type } = target;
  if (isNumber(type)) return number;
  const meaning = meaningOf(schema);
  const whole = () => {
    if (!/^-?\d{1,30}$/.test(number.text)) throw misfit(number, target, 'it is not a whole number of days or units');
    return BigInt(number.text);
  };
  if (meaning?.kind === 'time') return timeText(whole(), meaning.digits);
  if (meaning?.kind === 'date' || (!meaning && type.kind === 'date')) {
    const days = Number(whole());
    if (days < FIRST_DAY || days > LAST_DAY) throw misfit(number, target, OUT_OF_RANGE, AS_NUMBER);
    return new Typed(DATE, days);
  }
  if (meaning?.kind !== 'timestamp' && type.kind !== 'timestamp') return number;
  const digits = timestampDigits(schema, target);
  if (!digits) {
    throw undecided(
      number,
      target,
      'the event does not say its unit',
      typeof target.options.timestamps === 'object'
        ? 'add this column to the option `timestamps`'
        : "add the option `timestamps: 'millis'` or `timestamps: 'micros'`",
    );
  }
  if (!meaning && target.sharesUnit && mayBeMillis(Number(whole())))
    throw undecided(number, target, 'it looks like milliseconds, where `timestamps` says microseconds', BY_COLUMN);
  const nanoseconds = whole() * 10n ** BigInt(9 - digits);
  const moment = timestampAt(nanoseconds);
  if (moment === null)
    throw misfit(
      number,
      target,
      OUT_OF_RANGE,
      meaning || digits > 3 ? AS_NUMBER : `if it counts microseconds, ${BY_COLUMN}`,
    );
  return moment;
}

/**
 * Whether it counts the milliseconds to a time that people record: from 1653 to 2286, or in a year like 1 or 9999 that
 * stands for "never". Counts near zero mean much the same in either unit.
 */
function mayBeMillis(count: number): boolean {
  const size = Math.abs(count);
  if (size < 1e13) return size >= 1e10;
  return size < 2.6e14 && (new Date(count).getUTCFullYear() + 1) % 1000 <= 2 && count >= FIRST_DAY * 86_400_000;
}

/** The decimals of a second that a number for a timestamp counts in, if the schema or an option tells. */
function timestampDigits(schema: FieldSchema | undefined, { timestamps }: Decoding): number | undefined {
  const meaning = meaningOf(schema);
  if (meaning) return meaning.kind === 'timestamp' ? meaning.digits : undefined;
  return timestamps && { millis: 3, micros: 6 }[timestamps];
}

/** MySQL's times may be negative, and longer than a day. */
function timeText(count: bigint, digits: number): string {
  if (count < 0n) return `-${timeText(-count, digits)}`;
  const unit = 10n ** BigInt(digits);
  return clockText(Number(count / unit)) + `.${zeroPadded(Number(count % unit), digits)}`.replace(/\.?0*$/, '');
}

function fromText(text: string, schema: FieldSchema | undefined, target: Decoding): Datum {
  const { type } = target;
  const kind = meaningOf(schema)?.kind;
  if (kind === 'decimal') return fromBase64(text, parameter(schema, 'scale'), target);
  if (kind === 'bits') return bitsIn(text, parameter(schema, 'length'), type);
  if (type.kind === 'date' || type.kind === 'timestamp') {
    return text.replace(/^(\d{4}-\d\d-\d\d)Z$/, '$1').replace(/(\.\d{6})\d+/, '$1');
  }
  if (isCollection(type) || type.kind === 'struct') {
    if (kind === 'json' || !schema) return embeddedJson(text, target);
    if (text.trim()) throw misfit(text, target);
  }
  if (isNumber(type) && /^(NaN|-?Infinity)$/i.test(text)) {
    if (type.kind === 'float') return text;
    throw misfit(text, target);
  }
  if (!isNumber(type) || schema?.type === 'string' || target.decimals === 'text') return text;
  if (target.decimals === 'base64') return fromBase64(text, fixedScale(type) ?? Number.NaN, target);
  if (type.kind === 'decimal') {
    const hint = "add the option `decimals: 'text'` or `decimals: 'base64'`";
    throw undecided(text, target, 'the event does not say how it is written', hint);
  }
  if (Number.isFinite(Number(text))) return text;
  if (type.kind !== 'int' || !isBase64(text)) throw misfit(text, target);
  const hint =
    "correct the value, or declare a String; if it is a number in base64, add the option `decimals: 'base64'`";
  throw misfit(text, target, undefined, hint);
}

function isBase64(text: string): boolean {
  return text.length % 4 === 0 && text.length <= LONGEST_NUMBER && BASE64.test(text);
}

/** The bytes are the digits as one number in two's complement, with the highest byte first. */
function fromBase64(text: string, scale: number, target: Target): Datum {
  if (!Number.isInteger(scale) || Math.abs(scale) > LONGEST_NUMBER) {
    throw undecided(
      text,
      target,
      'its scale is not known',
      'declare a Decimal with the scale that the source has, such as Decimal(2)',
    );
  }
  if (!isBase64(text)) {
    throw misfit(text, target, 'it is not a number in base64', "if decimals are written out, use `decimals: 'text'`");
  }
  const hex = Buffer.from(text, 'base64').toString('hex');
  const number = BigInt.asIntN(hex.length * 4, BigInt(`0x${hex}`));
  return new WrittenNumber(scale <= 0 ? String(number * 10n ** BigInt(-scale)) : exactToString(toExact(number), scale));
}

/** The lowest byte comes first. A column of any length has the greatest 32-bit number for its `length`. */
function bitsIn(text: string, length: number, type: Type): Datum {
  const bytes = Buffer.from(text, 'base64').reverse();
  const number = BigInt(`0x0${bytes.toString('hex')}`);
  if (isNumber(type)) return new WrittenNumber(String(number));
  return number.toString(2).padStart(length <= bytes.length * 8 ? length : 0, '0');
}

function embeddedJson(text: string, target: Target): Datum {
  try {
    return parseExactly(text, '', 0);
  } catch (error) {
    throw error instanceof Failure ? misfit(text, target, 'it is not valid JSON') : error;
  }
}

/** Reads one column's value from one field of an event. It gives undefined for a large value that has not changed. */
export type ColumnDecoder = (raw: unknown, event: ChangeEvent, side: Side) => Value | undefined;

export function columnDecoder(
  table: TableSchema,
  column: number,
  field: string,
  schema: FieldSchema | undefined,
  isTwin: IsTwin,
): ColumnDecoder {
  const { name, type } = table.columns[column];
  const options = table.source?.options ?? {};
  const convert = rowConverter([{ name, type }], { options, isTwin });
  const [names, target] = [[name], decodingOf(table, column, options)];
  const meaning = meaningOf(schema)?.kind;
  const isPlainText = type.kind === 'string' && meaning !== 'decimal' && meaning !== 'bits' && !options.nulls;
  const isDays = type.kind === 'date' && (meaning ?? 'date') === 'date';
  const isMicros = type.kind === 'timestamp' && timestampDigits(schema, target) === 6;
  const isDoubted = target.sharesUnit && !meaning;
  const decode = (datum: Datum) => decoded(datum, schema, target);
  return (raw, event, side) => {
    if (isPlaceholder(raw)) return undefined;
    // Most values are right as `JSON.parse` gave them. Only the others are parsed again exactly, and converted.
    if ((typeof raw === 'string' && isPlainText) || (raw === null && type.nullable)) return raw;
    if (typeof raw === 'boolean' && type.kind === 'bool') return raw;
    let datum = raw as Datum;
    if (typeof raw === 'number') {
      // Adding zero takes the sign off -0.
      if (type.kind === 'float' && Number.isFinite(raw)) return raw + 0;
      const isExact = type.kind !== 'string' && Math.abs(raw) <= Number.MAX_SAFE_INTEGER && event.hasShortNumbers;
      const isItself =
        type.kind === 'int' ||
        (isMicros && !(isDoubted && mayBeMillis(raw))) ||
        (isDays && raw >= FIRST_DAY && raw <= LAST_DAY);
      if (isExact && isItself && Number.isInteger(raw)) return raw + 0;
      datum = isExact ? new WrittenNumber(String(raw)) : fieldIn(event.exact(side), field);
    } else if (typeof raw === 'object' && raw !== null) datum = fieldIn(event.exact(side), field);
    return convert(new Fields(names, [convertPart(name, decode, datum)]))[0];
  };
}

/** For a table with `rejects`: a value that does not fit becomes an `Unfit`. */
export function markingUnfit(decode: ColumnDecoder): ColumnDecoder {
  return (raw, event, side) => {
    try {
      return decode(raw, event, side);
    } catch (error) {
      const failure = error instanceof Fault && Fault.at(error, event.place);
      if (!(failure instanceof RowFailure)) throw error;
      return unfit({ ...failure.flaw, place: event.place });
    }
  };
}

function decodingOf({ columns }: TableSchema, column: number, options: SourceOptions): Decoding {
  const { name, type } = columns[column];
  const own = <T extends string>(option: T | Readonly<Record<string, T>> | undefined) =>
    typeof option !== 'object' ? option : Object.hasOwn(option, name) ? option[name] : undefined;
  const sharesUnit = options.timestamps === 'micros' && columns.filter((it) => hasTimestamps(it.type)).length > 1;
  return { type, options, timestamps: own(options.timestamps), decimals: own(options.decimals), sharesUnit };
}

function hasTimestamps(type: Type): boolean {
  if (isCollection(type)) return hasTimestamps(type.element);
  return type.kind === 'struct' ? type.fields.some(hasTimestamps) : type.kind === 'timestamp';
}
