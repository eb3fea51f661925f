// What the conversions make of text. The language's own notation comes first. Any other is read as a declared column of
// a file reads it, and is null if it needs that column's decimal mark or order of day and month.
import { exactToDecimal, stringToDecimal } from './decimal.ts';
import { stringToInt } from './exact.ts';
import { stringToFloat } from './float.ts';
import { agreedDay, LONGEST_MOMENT, readCompactDay, readSpelledMoment, toTimestamp } from './moment.ts';
import { LONGEST_NUMBER, type Numeral, nearestFloat, readSpelledNumeral, rescaled, scaleWith } from './numeral.ts';
import { timestampToDate } from './time.ts';
import { stringToTimestamp } from './time-text.ts';
import type { BigDecimal, Exact } from './value.ts';

function soleNumeral(text: string): Numeral | null {
  const numeral = text.trim().length > LONGEST_NUMBER ? null : readSpelledNumeral(text);
  return numeral && !numeral.twoWay ? { ...numeral, scale: scaleWith(numeral, numeral.marks) } : null;
}

/** String → Int; null unless it spells one whole number. A percentage is none. */
export function textToInt(text: string): Exact | null {
  const plain = stringToInt(text);
  if (plain !== null) return plain;
  const numeral = soleNumeral(text);
  return numeral && numeral.unit !== '%' ? rescaled(numeral.digits, numeral.scale, 0) : null;
}

/** String → Decimal; null unless it spells one number. */
export function textToDecimal(text: string): BigDecimal | null {
  const plain = stringToDecimal(text);
  const numeral = plain === null && soleNumeral(text);
  if (!numeral) return plain;
  const places = Math.max(numeral.scale, 0);
  return exactToDecimal(rescaled(numeral.digits, numeral.scale, places) as Exact, places);
}

/** String → Float; null unless it spells one number in the range of Floats. */
export function textToFloat(text: string): number | null {
  const plain = stringToFloat(text);
  const numeral = plain === null && soleNumeral(text);
  return numeral ? nearestFloat(numeral.digits, numeral.scale) : plain;
}

/** String → Timestamp; null unless it spells one moment. */
export function textToTimestamp(text: string): Exact | null {
  const plain = stringToTimestamp(text);
  if (plain !== null || text.trim().length > LONGEST_MOMENT) return plain;
  const moment = readSpelledMoment(text);
  const day = moment ? agreedDay(moment, moment.orders) : readCompactDay(text);
  return day === null ? null : toTimestamp(day, moment?.time ?? null);
}

/** String → the Date of its Timestamp, or null. */
export function textToDate(text: string): number | null {
  const moment = textToTimestamp(text);
  return moment === null ? null : timestampToDate(moment);
}
