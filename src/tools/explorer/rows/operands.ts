// What a value that somebody has typed stands for in a column of some type.

import { showCell } from '../../../core/conversions/show.ts';
import { isMoment, isNumber } from '../../../core/typed/build.ts';
import { fixedScale, type Type } from '../../../core/typed/type.ts';
import { daysInMonth } from '../../../core/values/calendar.ts';
import { decimalAtScale, exactToDecimal } from '../../../core/values/decimal.ts';
import { addExact, multiplyExact, powerOfTen, readDigits } from '../../../core/values/exact.ts';
import { DAY, HOUR, MINUTE, SECOND, timestampToDate } from '../../../core/values/time.ts';
import { stringToTimestamp } from '../../../core/values/time-text.ts';
import { compare, type Exact, type Value } from '../../../core/values/value.ts';
import type { Operand } from './filter-syntax.ts';

/** One value, or for a time a whole period. */
export interface Meaning {
  /** Negative for a cell that lies before it, zero for one within, and positive for one after. */
  order(cell: Value): number;
  /** Where it starts, to compare it with another operand of the same column. */
  readonly start: Value;
  /** Says how it was read, where that may come as a surprise. */
  readonly note?: string;
}

export interface Unreadable {
  readonly expected: string;
  readonly hint?: string;
}

export const isText = (type: Type) => !isNumber(type) && !isMoment(type) && type.kind !== 'bool';

export function meaningOf(operand: Operand, type: Type): Meaning | Unreadable {
  if (isText(type)) return textMeaning(operand, type);
  const text = operand.text.trim();
  if (isMoment(type)) return periodMeaning(text, type);
  if (isNumber(type)) return numberMeaning(text, type);
  if (/^(true|yes|1)$/i.test(text)) return exactly(true);
  return /^(false|no|0)$/i.test(text) ? exactly(false) : { expected: 'true or false' };
}

const exactly = (value: Value): Meaning => ({ start: value, order: (cell) => compare(cell, value) });

/** Lowering alone would leave a final sigma unlike any other, and a composed accent unlike a combining one. */
export function folded(text: string): string {
  const lower = text.toLowerCase();
  return /[^\0-\x7f]/.test(lower) ? lower.replaceAll('ς', 'σ').normalize() : lower;
}

function textMeaning({ text, isQuoted }: Operand, type: Type): Meaning {
  const fold = isQuoted ? (same: string) => same : folded;
  const start = fold(text);
  return { start, order: (cell) => compare(fold(showCell(cell, type)), start) };
}

const NUMBER = /^([-+]?)(\d*)(?:\.(\d*))?(?:e([-+]?\d{1,3}))?$/i;
/** Digits in threes, or as in India in twos before the last three. */
const GROUPED = /^[-+]?[1-9]\d{0,2}([,_'’\s])(?:\d{2,3}\1)*\d{3}(?=\.|$)/;

function numberMeaning(written: string, type: Type): Meaning | Unreadable {
  const text = written.replace('−', '-').replace(GROUPED, (digits, mark) => digits.replaceAll(mark, ''));
  const [, sign, whole = '', fraction = '', exponent = '0'] = NUMBER.exec(text) ?? [];
  if (whole + fraction === '') return { expected: 'a number', hint: numberHint(text) };
  if (type.kind === 'float') return exactly(Number(text));
  const places = fraction.length - Number(exponent);
  const digits = multiplyExact(readDigits(sign + whole + fraction), powerOfTen(Math.max(0, -places)));
  const number = exactToDecimal(digits, Math.max(0, places));
  const scale = fixedScale(type);
  if (scale === null) return exactly(number);
  const exact = decimalAtScale(number, scale);
  if (exact !== null) return { ...exactly(exact), start: number };
  const mayBeThousands = /^[-+]?[1-9]\d{0,2}\.\d{3}$/.test(text);
  return {
    start: number,
    order: (cell) => compare(exactToDecimal(cell as Exact, scale), number),
    note: mayBeThousands ? `the point in ${text} is read as a decimal point` : undefined,
  };
}

function numberHint(text: string): string | undefined {
  if (/^[-+]?[\d.]+,\d+$/.test(text)) return 'write a fraction with a point, as in 1,234.5, and a range as 5..10';
  return /\d/.test(text) ? 'write one number without a unit, or a range such as 5..10 or > 5 < 10' : undefined;
}

const CALENDAR = /^(\d{4})(?:[-/](\d\d?)(?:[-/](\d\d?)(?:(?:t|\s+)(.+))?)?)?$/is;
const CLOCK = /^(\d\d?)(?::(\d\d)(?::(\d\d)(?:[.,](\d{1,6}))?)?)?\s?(z|[-+]\d\d(?::?\d\d)?)?$/i;

/** The first and the last microsecond of a time that is given to any precision. */
function periodOf(text: string): { first: Exact; last: Exact; hasClock: boolean } | null {
  const [, year, month, day, time] = CALENDAR.exec(text) ?? [];
  const [, hour, minute, second, fraction, offset = ''] = CLOCK.exec(time ?? '') ?? [];
  if (!year || (time && !hour)) return null;
  const two = (digits: string | undefined, otherwise: string) => (digits ?? otherwise).padStart(2, '0');
  const clock = `${two(hour, '0')}:${two(minute, '0')}:${two(second, '0')}.${fraction ?? 0}${offset}`;
  const first = stringToTimestamp(`${year}-${two(month, '1')}-${two(day, '1')}T${clock}`);
  if (first === null) return null;
  const lengths: [given: string | undefined, length: number][] = [
    [fraction, SECOND / 10 ** (fraction?.length ?? 0)],
    [second, SECOND],
    [minute, MINUTE],
    [hour, HOUR],
    [day, DAY],
    [month, DAY * daysInMonth(Number(year), Number(month ?? 1))],
    [year, DAY * (365 - 28 + daysInMonth(Number(year), 2))],
  ];
  const [[, length]] = lengths.filter(([given]) => given !== undefined);
  return { first, last: addExact(first, length - 1), hasClock: hour !== undefined };
}

function periodMeaning(text: string, type: Type): Meaning | Unreadable {
  const period = periodOf(text);
  if (!period) {
    const hint = 'write the year first: 2024, 2024-01, 2024-01-31 or 2024-01-31 10:30, or a range, 2024-01..2024-03';
    return { expected: 'a date such as 2024-01-31', hint };
  }
  const isDate = type.kind === 'date';
  const [first, last] = [period.first, period.last].map((moment) => (isDate ? timestampToDate(moment) : moment));
  return {
    start: first,
    order: (cell) => ((cell as Exact) < first ? -1 : (cell as Exact) > last ? 1 : 0),
    note: isDate && period.hasClock ? `the column has no time of day, so ${text} stands for its day` : undefined,
  };
}
