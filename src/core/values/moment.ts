// Dates and times as people write them. `01/02/2024` gives a day for each order of day and month, and its column decides.

import { MONTH_NAMES, validDate } from './calendar.ts';
import { addExact } from './exact.ts';
import { dateToTimestamp, HOUR, MINUTE, validTimestamp } from './time.ts';
import { validTimeOfDay } from './time-text.ts';
import type { Exact } from './value.ts';

/** A set of orders has the bit `1 << i` for `DATE_ORDERS[i]`. */
export const DATE_ORDERS = ['DMY', 'MDY', 'YMD'] as const;

/** A date as it is written, perhaps with a time of day. */
export interface Moment {
  /** The orders in which the text names a day. One that leaves no doubt, such as `2024-01-31`, has them all. */
  orders: number;
  /** The day in each of `DATE_ORDERS`. */
  days: (number | null)[];
  /** Microseconds from that day's midnight to the moment in UTC. */
  time: number | null;
  /** The year is written in two digits. */
  hasShortYear: boolean;
}

const moment: Moment = { orders: 0, days: [null, null, null], time: null, hasShortYear: false };

export const LONGEST_MOMENT = 80;
/** As in POSIX `strptime`, 69 is 1969 and 68 is 2068. */
export const USUAL_CENTURY = 1969;

const SPELLED =
  /^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?(.+?)(?:(?:T|,? +)(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d{1,6})\d*)?)?(?: ?([ap])m)?(?: ?(?:Z|UTC|GMT))?(?: ?([-+])([01]\d|2[0-3])(?::?([0-5]\d))?)?)?$/i;
const YEAR_FIRST = /^(\d{4})([-/.])(\d\d?)\2(\d\d?)$/;
const YEAR_LAST = /^(\d\d?)([-/]|\. ?)(\d\d?)\2(\d{4})$/;
/** With points or dashes every part has two digits, since `1.2.10` is a version. */
const SHORT_YEAR = /^(?=\d\d?\/|.{8}$)(\d\d?)([-/.])(\d\d?)\2(\d\d?)$/;
const DAY_AND_NAME = /^(\d\d?)(?:st|nd|rd|th|\.)?[-/ ]?([a-z]{3,9})\.?,?[-/ ]?(\d{4}|\d\d)$/i;
/** SQL Server and C pad a day of one digit with a second space. */
const NAME_AND_DAY = /^([a-z]{3,9})\.?(?:[-/]| {1,2})(\d\d?)(?:st|nd|rd|th)?(?:, ?|[-/ ])(\d{4})$/i;
const YEAR_AND_NAME = /^(\d{4})[-/ ]([a-z]{3,9})[-/ ](\d\d?)$/i;

/** The day that the moment names in each of these orders, or null if they differ. */
export function agreedDay({ days }: Moment, orders: number): number | null {
  let agreed: number | null = null;
  for (let i = 0; i < DATE_ORDERS.length; i++) {
    if (!(orders & (1 << i))) continue;
    if (agreed !== null && days[i] !== agreed) return null;
    agreed = days[i];
  }
  return agreed;
}

/** Null if an offset takes it outside the years 1 to 9999. */
export function toTimestamp(day: number, time: number | null): Exact | null {
  return validTimestamp(addExact(dateToTimestamp(day), time ?? 0));
}

/** The year that two digits name. `century` is the first of the hundred years that they can name. */
export function fullYear(short: number, century = USUAL_CENTURY): number {
  return century + ((short + 100 - (century % 100)) % 100);
}

/** The day of `20240131`. That may as well be a number, so it counts only where a date is asked for. */
export function readCompactDay(text: string): number | null {
  const parts = /^\s*([12]\d{3})(\d\d)(\d\d)\s*$/.exec(text);
  return parts ? validDate(Number(parts[1]), Number(parts[2]), Number(parts[3])) : null;
}

/** Every call returns the same object, which spares an allocation for each cell of a file. */
export function momentOf(
  dmy: number | null,
  mdy: number | null,
  ymd: number | null,
  time: number | null,
  hasShortYear = false,
): Moment | null {
  moment.orders = (dmy === null ? 0 : 1) | (mdy === null ? 0 : 2) | (ymd === null ? 0 : 4);
  moment.days[0] = dmy;
  moment.days[1] = mdy;
  moment.days[2] = ymd;
  moment.time = time;
  moment.hasShortYear = hasShortYear;
  return moment.orders === 0 ? null : moment;
}

export function clockTime(hour: number, minute: number, second: number, microseconds: number): number | null {
  const time = validTimeOfDay(hour, minute, second);
  return time === null ? null : time + microseconds;
}

/** Null if the text spells no moment. */
export function readSpelledMoment(text: string, century = USUAL_CENTURY): Moment | null {
  const parts = SPELLED.exec(text.replace(/[\u00a0\u202f]/g, ' ').trim());
  if (!parts) return null;
  const [, date, hour, minute, second = 0, fraction = '', half, sign, offsetHours = 0, offsetMinutes = 0] = parts;
  if (hour === undefined) return readDate(date, null, century);
  if (half && Number(hour) > 12) return null;
  const hours = half ? (Number(hour) % 12) + (half.toLowerCase() === 'p' ? 12 : 0) : Number(hour);
  const local = clockTime(hours, Number(minute), Number(second), Number(fraction.padEnd(6, '0')));
  const offset = Number(offsetHours) * HOUR + Number(offsetMinutes) * MINUTE;
  return local === null ? null : readDate(date, sign === '-' ? local + offset : local - offset, century);
}

function readDate(text: string, time: number | null, century: number): Moment | null {
  const dayOf = (year: string, month: string | number, day: string) => {
    if (year.length === 1) return null;
    const full = year.length > 2 ? Number(year) : fullYear(Number(year), century);
    return validDate(full, Number(month), Number(day));
  };
  const numbers = YEAR_LAST.exec(text) ?? SHORT_YEAR.exec(text);
  if (numbers) {
    const [, a, , b, c] = numbers;
    return momentOf(dayOf(c, b, a), dayOf(c, a, b), c.length > 2 ? null : dayOf(a, b, c), time, c.length <= 2);
  }
  const parts = unmistakableParts(text);
  const day = parts && dayOf(...parts);
  return momentOf(day, day, day, time, parts?.[0].length === 2);
}

function unmistakableParts(text: string): [year: string, month: string | number, day: string] | null {
  let parts = YEAR_FIRST.exec(text);
  if (parts) return [parts[1], parts[3], parts[4]];
  parts = DAY_AND_NAME.exec(text);
  if (parts) return [parts[3], monthNamed(parts[2]), parts[1]];
  parts = NAME_AND_DAY.exec(text);
  if (parts) return [parts[3], monthNamed(parts[1]), parts[2]];
  parts = YEAR_AND_NAME.exec(text);
  return parts && [parts[1], monthNamed(parts[2]), parts[3]];
}

function monthNamed(name: string): number {
  const lower = name.toLowerCase();
  return 1 + MONTH_NAMES.findIndex((month) => month.toLowerCase().startsWith(lower));
}
