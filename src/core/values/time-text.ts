// Dates and timestamps as ISO 8601 text.
import { toCalendar, validDate } from './calendar.ts';
import { addExact } from './exact.ts';
import {
  dateToTimestamp,
  HOUR,
  hour,
  MINUTE,
  minute,
  SECOND,
  second,
  timeOfDay,
  timestampToDate,
  validTimestamp,
} from './time.ts';
import type { Exact } from './value.ts';

const DATE_LENGTH = 10;
const DASH = '-'.charCodeAt(0);
const ZERO = '0'.charCodeAt(0);
/** Digits finer than a microsecond are cut. */
const ISO_TIME = /^[Tt ](\d\d):(\d\d)(?::(\d\d)(?:[.,](\d{1,6})\d*)?)?(?:[Zz]|([+-])(\d\d)(?::?(\d\d))?)?$/;

export function zeroPadded(value: number, width: number): string {
  return String(value).padStart(width, '0');
}

/** Microseconds since midnight, or null if a clock never shows this. */
export function validTimeOfDay(hours: number, minutes: number, seconds: number): number | null {
  return hours < 24 && minutes < 60 && seconds < 60 ? hours * HOUR + minutes * MINUTE + seconds * SECOND : null;
}

/** The Date of exactly `YYYY-MM-DD`, else null. */
export function readIsoDate(text: string): number | null {
  if (text.length !== DATE_LENGTH || text.charCodeAt(4) !== DASH || text.charCodeAt(7) !== DASH) return null;
  return validDate(100 * twoDigits(text, 0) + twoDigits(text, 2), twoDigits(text, 5), twoDigits(text, 8));
}

/** Anything but digits gives a number that no part of a date can be. */
function twoDigits(text: string, at: number): number {
  const tens = text.charCodeAt(at) - ZERO;
  const ones = text.charCodeAt(at + 1) - ZERO;
  return tens >>> 0 <= 9 && ones >>> 0 <= 9 ? 10 * tens + ones : 10_000;
}

/** Microseconds from midnight UTC; an offset can take them outside the day. */
function readIsoTime(text: string): number | null {
  const parts = ISO_TIME.exec(text);
  if (!parts) return null;
  const [, hours, minutes, seconds = 0, fraction = '', sign, offsetHours = 0, offsetMinutes = 0] = parts;
  const time = validTimeOfDay(Number(hours), Number(minutes), Number(seconds));
  const offset = validTimeOfDay(Number(offsetHours), Number(offsetMinutes), 0);
  if (time === null || offset === null) return null;
  return time + Number(fraction.padEnd(6, '0')) + (sign === '-' ? offset : -offset);
}

/** String → Timestamp; null unless it is an ISO date, with or without a time and an offset. */
export function stringToTimestamp(text: string): Exact | null {
  const date = readIsoDate(text.slice(0, DATE_LENGTH));
  const time = text.length > DATE_LENGTH ? readIsoTime(text.slice(DATE_LENGTH)) : 0;
  return date === null || time === null ? null : validTimestamp(addExact(dateToTimestamp(date), time));
}

/** Date → String. */
export function dateToString(date: number): string {
  const { year, month, day } = toCalendar(date);
  return `${zeroPadded(year, 4)}-${zeroPadded(month, 2)}-${zeroPadded(day, 2)}`;
}

/** Timestamp → String, with six more digits when it has a fraction. */
export function timestampToString(moment: Exact): string {
  const clock = `${zeroPadded(hour(moment), 2)}:${zeroPadded(minute(moment), 2)}:${zeroPadded(second(moment), 2)}`;
  const fraction = timeOfDay(moment) % SECOND;
  return `${dateToString(timestampToDate(moment))}T${clock}${fraction === 0 ? '' : `.${zeroPadded(fraction, 6)}`}`;
}
