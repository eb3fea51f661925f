/// <reference lib="es2024.string" />
import { INT, STRING, type Type } from '../typed/type.ts';
import { decimalAtScale, exactToDecimal, floatToDecimal, stringToDecimal } from '../values/decimal.ts';
import { divideExact, multiplyExact, powerOfTen, toExact } from '../values/exact.ts';
import { MAX_TEXT_LENGTH } from '../values/limits.ts';
import { timeOfDay, timestampToDate, validTimestamp } from '../values/time.ts';
import { readIsoDate, stringToTimestamp } from '../values/time-text.ts';
import type { BigDecimal, Exact, Value } from '../values/value.ts';
import { showValue } from './show.ts';

export interface ScalarForm {
  /** Gives null for input that is no value of the type. */
  readonly read: (input: unknown) => Value;
  /** Says what would have been accepted. */
  readonly hint?: string;
}

/** Decimals of up to this many digits each have a double of their own, which prints as those digits. */
const DOUBLE_DIGITS = 15;
const DOUBLE_DIGITS_BOUND = 10 ** DOUBLE_DIGITS;
const POINT = '.'.charCodeAt(0);
const ZERO = '0'.charCodeAt(0);

function readInt(input: unknown): Exact | null {
  if (Number.isSafeInteger(input)) return (input as number) + 0;
  return typeof input === 'bigint' ? toExact(input) : null;
}

function readFloat(input: unknown): number | null {
  if (Number.isFinite(input)) return (input as number) + 0;
  return typeof input === 'bigint' ? divideExact(toExact(input), 1) : null;
}

function readString(input: unknown): string | null {
  return typeof input === 'string' && input.length <= MAX_TEXT_LENGTH && input.isWellFormed() ? input : null;
}

function readDecimal(input: unknown): BigDecimal | null {
  if (typeof input === 'string') return stringToDecimal(input);
  if (typeof input === 'bigint') return exactToDecimal(input, 0);
  return typeof input === 'number' && Math.abs(input) <= Number.MAX_SAFE_INTEGER ? floatToDecimal(input) : null;
}

/** The digits of a short unsigned text with exactly `scale > 0` places, which is how such values usually come. */
export function plainDigits(text: string, scale: number): number | null {
  const point = text.length - scale - 1;
  if (point < 1 || text.length > DOUBLE_DIGITS || text.charCodeAt(point) !== POINT) return null;
  let digits = 0;
  for (let i = 0; i < text.length; i++) {
    if (i === point) continue;
    const digit = text.charCodeAt(i) - ZERO;
    if (digit < 0 || digit > 9) return null;
    digits = digits * 10 + digit;
  }
  return digits;
}

function fixedDecimalReader(scale: number): ScalarForm['read'] {
  const readAny = (input: unknown) => {
    const decimal = readDecimal(input);
    return decimal && decimalAtScale(decimal, scale);
  };
  if (scale > DOUBLE_DIGITS) return readAny;
  const unit = Number(powerOfTen(scale));
  return (input) => {
    if (typeof input === 'number') {
      const digits = Math.round(input * unit);
      if (Math.abs(digits) < DOUBLE_DIGITS_BOUND && digits / unit === input) return digits + 0;
    }
    return (typeof input === 'string' && scale > 0 ? plainDigits(input, scale) : null) ?? readAny(input);
  };
}

function readTimestamp(input: unknown): Exact | null {
  if (typeof input === 'string') return stringToTimestamp(input);
  if (!isDate(input) || Number.isNaN(input.getTime())) return null;
  return validTimestamp(multiplyExact(input.getTime(), 1000));
}

function readDate(input: unknown): number | null {
  if (typeof input === 'string') return readIsoDate(input);
  const moment = readTimestamp(input);
  return moment !== null && timeOfDay(moment) === 0 ? timestampToDate(moment) : null;
}

/** How JavaScript gives the single values of a type. */
export function scalarForm(type: Type): ScalarForm {
  switch (type.kind) {
    case 'int':
      return { read: readInt, hint: 'pass a whole number, as a bigint if it is outside the safe range' };
    case 'float':
      return { read: readFloat, hint: 'pass a finite number' };
    case 'decimal':
      if (type.scale === null) return { read: readDecimal, hint: "pass a string of digits, such as '1.5'" };
      return {
        read: fixedDecimalReader(type.scale),
        hint: `pass a string of digits or a number, with at most ${type.scale} after the point; nothing is rounded`,
      };
    case 'string':
      return { read: readString };
    case 'bool':
      return { read: (input) => (typeof input === 'boolean' ? input : null) };
    case 'date':
      return { read: readDate, hint: "pass a day such as '2024-01-31', or a Date at midnight UTC" };
    case 'timestamp':
      return { read: readTimestamp, hint: "pass a moment such as '2024-01-31T09:30:00', or a Date" };
    default:
      return { read: () => null };
  }
}

/** Any JavaScript value in a few words, for a message. */
export function describeInput(input: unknown): string {
  if (typeof input === 'string') {
    if (input.length > MAX_TEXT_LENGTH)
      return `a string of more than ${MAX_TEXT_LENGTH.toLocaleString('en-US')} characters`;
    return input.isWellFormed() ? showValue(input, STRING) : 'a string with a lone surrogate';
  }
  if (typeof input === 'bigint') return `${showValue(input, INT)}n`;
  if (typeof input === 'function' || typeof input === 'symbol') return `a ${typeof input}`;
  if (typeof input !== 'object' || input === null) return String(input);
  if (Array.isArray(input)) return `an array of ${input.length}`;
  if (isDate(input)) return Number.isNaN(input.getTime()) ? 'an invalid Date' : `the Date ${input.toISOString()}`;
  return isRecordLike(input) ? 'an object' : `an object of type ${tagOf(input)}`;
}

/** The same name. V8 interns a string that has been a key, and then compares it by its address. */
export function interned(name: string): string {
  return Object.keys({ [name]: null })[0];
}

function tagOf(input: unknown): string {
  return Object.prototype.toString.call(input).slice('[object '.length, -1);
}

/** Unlike `instanceof`, this is true of a Date from another realm, such as a test runner's, and false of a proxy for one. */
export function isDate(input: unknown): input is Date {
  if (typeof input !== 'object' || input === null) return false;
  try {
    Date.prototype.getTime.call(input);
    return true;
  } catch {
    return false;
  }
}

/** The names of an object's fields: its own, and then the getters and enumerable values that it inherits. */
export function fieldNames(input: object): string[] {
  const names = Object.keys(input);
  for (let from = Object.getPrototypeOf(input); from && from !== Object.prototype; from = Object.getPrototypeOf(from))
    for (const [name, { get, enumerable, value }] of Object.entries(Object.getOwnPropertyDescriptors(from)))
      if ((get || (enumerable && typeof value !== 'function')) && !(name in Object.prototype) && !names.includes(name))
        names.push(name);
  return names;
}

export function fieldsOf(input: Readonly<Record<string, unknown>>): [name: string, value: unknown][] {
  return fieldNames(input).map((name) => [name, input[name]]);
}

/** False for a `Map`, a `Promise` and other objects whose contents are not their properties. */
export function isRecordLike(input: unknown): input is Record<string, unknown> {
  return tagOf(input) === 'Object';
}
