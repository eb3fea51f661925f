// Converts the numbers, texts and dates of JSON, Parquet and change events to the type of a column or field.

import { scalarText } from '../../../core/conversions/text.ts';
import { isMoment } from '../../../core/typed/build.ts';
import type { SourceOptions } from '../../../core/typed/schema.ts';
import { fixedScale, showType, TIMESTAMP, type Type } from '../../../core/typed/type.ts';
import { toCalendar } from '../../../core/values/calendar.ts';
import { readDigits, toExact } from '../../../core/values/exact.ts';
import { agreedDay, toTimestamp } from '../../../core/values/moment.ts';
import { COMMA, LONGEST_NUMBER, POINT, scaleWith } from '../../../core/values/numeral.ts';
import { timeOfDay, timestampToDate, validTimestamp } from '../../../core/values/time.ts';
import { readIsoDate, stringToTimestamp, timestampToString } from '../../../core/values/time-text.ts';
import type { Exact, Value } from '../../../core/values/value.ts';
import { OTHER_BOOLS } from '../cells/cells.ts';
import { DATES, DECIMAL, openChoices, showChoices } from '../cells/convention.ts';
import { INFER_AGAIN } from '../cells/misfit.ts';
import { readMoment } from '../cells/moment.ts';
import { isUsualMark } from '../cells/nulls.ts';
import { numberAs, numeralIn, survivesAsFloat, whyNoNumber } from '../cells/numeral.ts';
import { type Datum, Fault, Infinite, jsonText, ShortNumber, showDatum, Typed, WrittenNumber } from './datum.ts';

/** What a datum must become. An inferred type takes only what inference would have given it. */
export interface Target {
  readonly type: Type;
  readonly inferred?: boolean;
  readonly options: SourceOptions;
  /** Is told of each year that was written in two digits, and read without the option `century`. */
  readonly onShortYear?: (year: number, text: string) => void;
  readonly onNumber?: (datum: Datum, number: Digits) => void;
}

/** `digits / 10^scale`. */
interface Digits {
  readonly digits: Exact;
  readonly scale: number;
}

const ISO_DATE_LENGTH = 10;

export function misfit(datum: Datum, target: Target, reason?: string, hint?: string): Fault {
  const usual = target.inferred
    ? INFER_AGAIN
    : 'correct the value, or declare a type that holds it; a String holds any';
  return new Fault('bad-value', notFitting(datum, target, reason), hint ?? usual, datum);
}

/** A value that only an option can settle. It is the declaration that is at fault, so its row is never set aside. */
export function undecided(datum: Datum, target: Target, reason: string | undefined, hint: string): Fault {
  return new Fault('bad-value', notFitting(datum, target, reason), hint);
}

function notFitting(datum: Datum, { type }: Target, reason?: string): (place: string) => string {
  return (place) => `${showDatum(datum)} in ${place} does not fit ${showType(type)}${reason ? `: ${reason}` : ''}`;
}

/** The options are those for one column, as `optionsFor` gives them. */
export function meansNull(datum: Datum, { nulls }: SourceOptions): boolean {
  if (typeof datum !== 'string') return datum === null;
  return Array.isArray(nulls) && nulls.some((word) => word.trim() === datum.trim());
}

/** Whether the text is null among numbers, dates or Bools. */
export function isMark(text: string, { nulls }: SourceOptions): boolean {
  return nulls?.length !== 0 && isUsualMark(text);
}

/** No blank, mark or infinity starts with a digit other than 0, so this spares most dates and numbers those tests. */
export function startsAsValue(text: string): boolean {
  const first = text.charCodeAt(0);
  return first > 0x30 && first <= 0x39;
}

export function digitsOf(text: string): Digits {
  const exponentAt = text.search(/e/i);
  const body = exponentAt < 0 ? text : text.slice(0, exponentAt);
  const point = body.indexOf('.');
  const scale = (point < 0 ? 0 : body.length - point - 1) - (exponentAt < 0 ? 0 : Number(text.slice(exponentAt + 1)));
  if (Math.abs(scale) > LONGEST_NUMBER) {
    throw new Fault('limit', (place) => `a number in ${place} has an exponent or decimals beyond ${LONGEST_NUMBER}`);
  }
  return { digits: readDigits(point < 0 ? body : body.replace('.', '')), scale };
}

/** What inference takes for a Date or a Timestamp: ISO text, and other spellings only with the option `dates`. */
export function momentKind(text: string, options: SourceOptions): 'date' | 'timestamp' | null {
  if (readIsoDate(text) !== null) return 'date';
  if (stringToTimestamp(text) !== null) return 'timestamp';
  const moment = options.dates ? spelledMoment(text, options) : null;
  return moment && (moment.hasTime ? 'timestamp' : 'date');
}

/** Null outside the years 1 to 9999. Digits beyond the microsecond are cut, except in a String. */
export function timestampAt(nanoseconds: bigint): Typed | null {
  const rest = ((nanoseconds % 1000n) + 1000n) % 1000n;
  const moment = validTimestamp(toExact((nanoseconds - rest) / 1000n));
  if (moment === null) return null;
  if (rest === 0n) return new Typed(TIMESTAMP, moment);
  const [seconds, fraction = '000000'] = timestampToString(moment).split('.');
  return new Typed(TIMESTAMP, moment, `${seconds}.${fraction}${String(rest).padStart(3, '0')}`);
}

/** The value of a datum that is not null. It throws a `Fault` if that does not fit the target. */
export function scalarValue(datum: Datum, target: Target): Value {
  const { type, inferred } = target;
  if (datum instanceof Typed && datum.type.kind === type.kind && fixedScale(datum.type) === fixedScale(type)) {
    return datum.value;
  }
  switch (type.kind) {
    case 'string':
      if (inferred && typeof datum !== 'string') throw misfit(datum, target);
      return textOf(datum);
    case 'bool':
      return typeof datum === 'boolean' ? datum : otherBool(datum, target);
    case 'int':
    case 'decimal':
    case 'float':
      return numberValue(datum, target);
    case 'date':
    case 'timestamp':
      return momentValue(datum, target);
    default:
      throw misfit(datum, target);
  }
}

export function textOf(datum: Datum): string {
  if (typeof datum === 'string') return datum;
  return datum instanceof Typed ? (datum.text ?? scalarText(datum.value, datum.type)) : jsonText(datum);
}

function otherBool(datum: Datum, target: Target): boolean {
  const word = textOf(datum).trim().toLowerCase();
  const value = word === 'true' || word === 'false' ? word === 'true' : OTHER_BOOLS.get(word);
  if (value === undefined || target.inferred) throw misfit(datum, target);
  return value;
}

function numberValue(datum: Datum, target: Target): Value {
  const number = digitsIn(datum, target);
  const { digits, scale } = number;
  const { type, inferred } = target;
  const value = numberAs(type, digits, scale);
  if (value === null) throw misfit(datum, target, whyNoNumber(type));
  if (inferred && type.kind === 'float' && !survivesAsFloat({ digits, scale }))
    throw misfit(datum, target, 'it would have to be rounded');
  target.onNumber?.(datum, number);
  return value;
}

function digitsIn(datum: Datum, target: Target): Digits {
  if (datum instanceof ShortNumber) return datum;
  if (datum instanceof Infinite) throw misfit(datum, target, undefined, 'declare a Float?, in which it is null');
  if (datum instanceof WrittenNumber || (datum instanceof Typed && !isMoment(datum.type)))
    return digitsOf(textOf(datum));
  const numeral = typeof datum === 'string' && !target.inferred && numeralIn(datum);
  if (!numeral || (numeral.unit && (numeral.unit !== '%' || target.type.kind === 'int'))) throw misfit(datum, target);
  const { decimal } = target.options;
  const mark = decimal === ',' ? COMMA : POINT;
  if (!(numeral.marks & mark) || (numeral.twoWay === COMMA && !decimal)) {
    throw (decimal ? misfit : undecided)(
      datum,
      target,
      undefined,
      `name the decimal mark: ${showChoices(DECIMAL, numeral.marks)}`,
    );
  }
  return { digits: numeral.digits, scale: scaleWith(numeral, mark) };
}

function momentValue(datum: Datum, target: Target): Value {
  const { type, inferred, options } = target;
  const text = textOf(datum);
  const day = type.kind === 'date' ? readIsoDate(text) : null;
  if (day !== null) return day;
  const iso = stringToTimestamp(text);
  const spelled = iso === null && (!inferred || options.dates) ? spelledMoment(text, options) : null;
  const timestamp = iso ?? spelled?.timestamp;
  if (timestamp === undefined) throw noMoment(datum, target);
  if (spelled?.hasShortYear && options.century === undefined)
    target.onShortYear?.(toCalendar(timestampToDate(timestamp)).year, text);
  if (type.kind === 'timestamp') return timestamp;
  const hasTime = inferred ? (spelled?.hasTime ?? text.length > ISO_DATE_LENGTH) : timeOfDay(timestamp) !== 0;
  if (hasTime) throw misfit(datum, target, 'it has a time of day');
  return timestampToDate(timestamp);
}

function spelledMoment(
  text: string,
  options: SourceOptions,
): { timestamp: Exact; hasTime: boolean; hasShortYear: boolean } | null {
  const moment = momentIn(text, options.century);
  const day = moment && agreedDay(moment, moment.orders & openChoices(DATES, options));
  const timestamp = moment && day !== null ? toTimestamp(day, moment.time) : null;
  return moment && timestamp !== null
    ? { timestamp, hasTime: moment.time !== null, hasShortYear: moment.hasShortYear }
    : null;
}

function momentIn(text: string, century?: number) {
  const bytes = Buffer.from(text.trim());
  return readMoment(bytes, 0, bytes.length, century);
}

function noMoment(datum: Datum, target: Target): Fault {
  const text = textOf(datum);
  const moment = target.inferred || target.options.dates ? null : momentIn(text);
  if (!moment || agreedDay(moment, moment.orders) !== null) return misfit(datum, target);
  return undecided(datum, target, `it ${DATES.doubt}`, `say which: ${showChoices(DATES, moment.orders)}`);
}
