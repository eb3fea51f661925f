import type { SchemaElement, TimeUnit } from 'hyparquet';
import { BOOL, DATE, decimal, FLOAT, INT, NEVER, STRING, TIMESTAMP, type Type } from '../../../core/typed/type.ts';
import { FIRST_DAY, LAST_DAY } from '../../../core/values/calendar.ts';
import { exactToDecimal } from '../../../core/values/decimal.ts';
import { toExact } from '../../../core/values/exact.ts';
import { LONGEST_NUMBER } from '../../../core/values/numeral.ts';
import type { Exact } from '../../../core/values/value.ts';
import { clockText } from '../cells/moment.ts';
import { parseValue } from '../json/parse.ts';
import { type Datum, Fault, Infinite, Typed } from '../nested/datum.ts';
import { timestampAt } from '../nested/scalars.ts';
import { typeOfText } from './notes.ts';

/** The meaning of a physical column. The decoder gives its values bare, since it would round decimals and times. */
export interface Leaf {
  readonly type: Type;
  /** Of a value that is not null. */
  datum(stored: never): Datum;
}

type Whole = number | bigint;

const NANOSECONDS: Record<TimeUnit, bigint> = { MILLIS: 1_000_000n, MICROS: 1000n, NANOS: 1n };
const TEXT_ANNOTATIONS = ['STRING', 'UTF8', 'ENUM', 'JSON'];

export function annotationOf({ logical_type, converted_type }: SchemaElement): string | undefined {
  return logical_type?.type ?? converted_type;
}

/** Bytes without an annotation are how older programs write text. */
export function isText(element: SchemaElement): boolean {
  const annotation = annotationOf(element);
  if (annotation === undefined) return element.type === 'BYTE_ARRAY' || element.type === 'FIXED_LEN_BYTE_ARRAY';
  return TEXT_ANNOTATIONS.includes(annotation);
}

/** Null if no type stands for it. */
export function leafOf(element: SchemaElement, note: string): Leaf | null {
  const { type, logical_type: logical } = element;
  const annotation = annotationOf(element) ?? type ?? '';
  const unit = logical && 'unit' in logical ? logical.unit : annotation.endsWith('MILLIS') ? 'MILLIS' : 'MICROS';
  if (isText(element)) {
    const noted = typeOfText(note);
    return noted
      ? { type: noted, datum: (stored) => parseValue(text(stored), 'its text', 1) }
      : { type: STRING, datum: text };
  }
  if (annotation === 'INT96') return { type: TIMESTAMP, datum: timestamp };
  if (/^U?INT(?!ERVAL)/.test(annotation)) return integerLeaf(element);
  switch (annotation.replace(/_M.*/, '')) {
    case 'NULL':
      return { type: NEVER, datum: () => null };
    case 'BOOLEAN':
      return { type: BOOL, datum: Boolean };
    case 'FLOAT16':
    case 'FLOAT':
    case 'DOUBLE':
      return { type: FLOAT, datum: float };
    case 'DECIMAL':
      return decimalLeaf(
        logical?.type === 'DECIMAL' ? logical.scale : (element.scale ?? 0),
        note.startsWith('decimal'),
      );
    case 'DATE':
      return { type: DATE, datum: date };
    case 'TIMESTAMP':
      return { type: TIMESTAMP, datum: (count: Whole) => timestamp(BigInt(count) * NANOSECONDS[unit]) };
    case 'TIME':
      return { type: STRING, datum: (count: Whole) => clockTime(BigInt(count) * NANOSECONDS[unit]) };
    case 'UUID':
      return {
        type: STRING,
        datum: (bytes: Uint8Array) => hex(bytes).replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-'),
      };
    default:
      return null;
  }
}

function integerLeaf({ type, logical_type: logical, converted_type: converted }: SchemaElement): Leaf {
  const isUnsigned = logical?.type === 'INTEGER' ? !logical.isSigned : converted?.startsWith('UINT');
  if (!isUnsigned) return { type: INT, datum: (stored: Whole) => new Typed(INT, signed(stored)) };
  const bits = type === 'INT64' ? 64 : 32;
  return { type: INT, datum: (stored: Whole) => new Typed(INT, toExact(BigInt.asUintN(bits, BigInt(stored)))) };
}

function decimalLeaf(scale: number, hasFreeScale: boolean): Leaf | null {
  if (!(scale >= 0 && scale <= LONGEST_NUMBER)) return null;
  const type = hasFreeScale ? decimal(null) : scale === 0 ? INT : decimal(scale);
  return {
    type,
    datum: (stored) => new Typed(type, hasFreeScale ? exactToDecimal(signed(stored), scale) : signed(stored)),
  };
}

/** Bytes are two's complement, the most significant first. */
function signed(stored: Whole | Uint8Array): Exact {
  if (typeof stored === 'number') return stored;
  return toExact(typeof stored === 'bigint' ? stored : BigInt.asIntN(8 * stored.length, BigInt(`0x0${hex(stored)}`)));
}

function hex(bytes: Uint8Array): string {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString('hex');
}

function refusal(what: string): Fault {
  const hint = 'correct the value, or declare the columns that you need without this one';
  return new Fault('bad-value', (place) => `${place} holds ${what}`, hint, null);
}

function text(stored: string | Uint8Array): string {
  if (typeof stored !== 'string') throw refusal('bytes that are not UTF-8 text');
  return stored;
}

function float(stored: number): Datum {
  if (Number.isFinite(stored)) return new Typed(FLOAT, stored + 0);
  return Number.isNaN(stored) ? null : new Infinite(String(stored));
}

function date(days: number): Typed {
  if (!(days >= FIRST_DAY && days <= LAST_DAY)) throw refusal('a date outside the years 1 to 9999');
  return new Typed(DATE, days);
}

function timestamp(nanoseconds: bigint): Typed {
  const moment = timestampAt(nanoseconds);
  if (moment === null) throw refusal('a timestamp outside the years 1 to 9999');
  return moment;
}

function clockTime(nanoseconds: bigint): string {
  return `${clockText(Number(nanoseconds / 1_000_000_000n))}.${String(nanoseconds % 1_000_000_000n).padStart(9, '0')}`.replace(
    /\.?(?:000)+$/,
    '',
  );
}
