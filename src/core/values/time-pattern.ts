// Dates and timestamps as text in a pattern, such as `%d %b %Y`.
import { type CalendarDay, fromCalendar, MONTH_NAMES, toCalendar, validDate, WEEKDAY_NAMES } from './calendar.ts';
import { addExact } from './exact.ts';
import { fullYear } from './moment.ts';
import {
  addDays,
  dateToTimestamp,
  HOUR,
  MINUTE,
  SECOND,
  timeOfDay,
  timestampToDate,
  validTimestamp,
  weekday,
} from './time.ts';
import { validTimeOfDay, zeroPadded } from './time-text.ts';
import type { Exact } from './value.ts';

interface Parts extends CalendarDay {
  readonly date: number;
  /** Microseconds since midnight. */
  readonly time: number;
}

/** What a `%` and a letter stand for: a number, written in digits or as a name. */
interface Code {
  readonly of: (parts: Parts) => number;
  /** How many digits it has, or how many letters of its name are written. */
  readonly width?: number;
  /** The names of the numbers from 1. */
  readonly names?: readonly string[];
}

export const CODES: Readonly<Record<string, Code>> = {
  '%Y': { of: ({ year }) => year, width: 4 },
  '%m': { of: ({ month }) => month, width: 2 },
  '%d': { of: ({ day }) => day, width: 2 },
  '%H': { of: ({ time }) => Math.floor(time / HOUR), width: 2 },
  '%M': { of: ({ time }) => Math.floor(time / MINUTE) % 60, width: 2 },
  '%S': { of: ({ time }) => Math.floor(time / SECOND) % 60, width: 2 },
  '%y': { of: ({ year }) => year % 100, width: 2 },
  '%b': { of: ({ month }) => month, width: 3, names: MONTH_NAMES },
  '%B': { of: ({ month }) => month, names: MONTH_NAMES },
  '%a': { of: ({ date }) => weekday(date), width: 3, names: WEEKDAY_NAMES },
  '%A': { of: ({ date }) => weekday(date), names: WEEKDAY_NAMES },
  '%j': { of: ({ year, date }) => date - fromCalendar(year, 1, 1) + 1, width: 3 },
  '%I': { of: ({ time }) => Math.floor(time / HOUR) % 12 || 12, width: 2 },
  '%p': { of: ({ time }) => (time < 12 * HOUR ? 1 : 2), names: ['AM', 'PM'] },
  '%f': { of: ({ time }) => time % SECOND, width: 6 },
  '%z': { of: () => 0, width: 4 },
};

export const MAX_PATTERN_LENGTH = 1000;

/** The directives of a pattern, and each character between them. */
export function tokensOf(pattern: string): string[] {
  return pattern.match(/%.?|./gsu) ?? [];
}

export function isCode(token: string): boolean {
  return token in CODES;
}

/** The text that a token stands for, if it is no code. */
export function plainText(token: string): string {
  return token === '%%' ? '%' : token;
}

/** How a code writes the numbers from 1, unless it writes digits. */
export function namesOf(code: string): string[] | undefined {
  const { names, width } = CODES[code];
  return names?.map((name) => name.slice(0, width));
}

/** The first `%` directive that patterns do not have, such as `%q`; null for a valid pattern. */
export function unknownDirective(pattern: string): string | null {
  return tokensOf(pattern).find((token) => token[0] === '%' && token !== '%%' && !isCode(token)) ?? null;
}

/** Whether a pattern is for `parseTimestamp` rather than `parseDate`. */
export function hasTimePart(pattern: string): boolean {
  return tokensOf(pattern).some((token) => /^%[HMSIpfz]/.test(token));
}

/**
 * A regular expression with a group for each code, which the SQL engines read alike. A number may lack its leading
 * zeros, unless it touches other digits and so could be read in two ways.
 */
export function expressionOf(tokens: readonly string[]): string {
  const hasDigits = (token = '') => isCode(token) && !CODES[token].names;
  const pieces = tokens.map((token, i) => {
    if (!isCode(token)) return plainText(token).replace(/[\\^$.|?*+()[\]{}]/, '\\$&');
    const names = namesOf(token)?.join('|');
    if (names) return `(${names.replace(/\w/g, (letter) => `[${letter.toUpperCase()}${letter.toLowerCase()}]`)})`;
    const next = tokens[i + 1] ?? '';
    const endsClearly = next === '%z' || !(hasDigits(next) || /^\d/.test(next));
    if (token === '%z')
      return `([Zz]|[+-](?:[01][0-9]|2[0-3])(?::?[0-5][0-9])${endsClearly && next !== ':' ? '?' : ''})`;
    if (token === '%f') return endsClearly ? '([0-9]+)' : '([0-9]{6})';
    const mayBeShort = token !== '%Y' && token !== '%y' && endsClearly && !hasDigits(tokens[i - 1]);
    return `([0-9]{${mayBeShort ? '1,' : ''}${CODES[token].width}})`;
  });
  return pieces.join('');
}

/** Whether a code must agree with the moment that is read. A weekday says nothing of a date that is partly made up. */
export function mustAgree(code: string, codes: readonly string[]): boolean {
  const has = (letters: string) => codes.some((other) => letters.includes(other[1]));
  return (code !== '%a' && code !== '%A') || (has('Yy') && (has('j') || (has('mbB') && has('d'))));
}

interface Prepared {
  readonly tokens: readonly string[];
  readonly codes: readonly string[];
  readonly expression: RegExp;
}

const MOST_PREPARED = 1000;
const prepared = /* @__PURE__ */ new Map<string, Prepared>();

function prepare(pattern: string): Prepared {
  let known = prepared.get(pattern);
  if (!known) {
    if (prepared.size === MOST_PREPARED) prepared.clear();
    const tokens = tokensOf(pattern);
    known = { tokens, codes: tokens.filter(isCode), expression: new RegExp(`^${expressionOf(tokens)}$`) };
    prepared.set(pattern, known);
  }
  return known;
}

function partsOf(date: number, time: number): Parts {
  const { year, month, day } = toCalendar(date);
  return { year, month, day, date, time };
}

/** A valid pattern, Timestamp → String. */
export function formatDate(pattern: string, moment: Exact): string {
  const parts = partsOf(timestampToDate(moment), timeOfDay(moment));
  let text = '';
  for (const token of prepare(pattern).tokens) {
    if (isCode(token)) {
      const { of, width, names } = CODES[token];
      if (token === '%z') text += '+';
      text += names ? names[of(parts) - 1].slice(0, width) : zeroPadded(of(parts), width as number);
    } else text += plainText(token);
  }
  return text;
}

/** The number that a code's text stands for. That of an offset has its hours as hundreds. */
function numberIn(code: string, text: string): number {
  const { names } = CODES[code];
  if (names) return 1 + names.findIndex((name) => name.toLowerCase().startsWith(text.toLowerCase()));
  if (code === '%z') return text.length === 1 ? 0 : Number(text.replace(':', '').padEnd(5, '0'));
  return Number(code === '%f' ? text.slice(0, 6).padEnd(6, '0') : text);
}

/** A valid pattern, String → Timestamp; null if the text does not match, names no moment, or contradicts itself. */
export function parseTimestamp(pattern: string, text: string): Exact | null {
  const { codes, expression } = prepare(pattern);
  const match = expression.exec(text);
  if (!match) return null;
  const numbers = codes.map((code, i) => numberIn(code, match[i + 1]));
  const read = (code: string): number | undefined => numbers[codes.indexOf(code)];
  const [shortYear, dayOfYear, offset = 0] = [read('%y'), read('%j'), read('%z')];
  const year = read('%Y') ?? (shortYear === undefined ? 1970 : fullYear(shortYear));
  const first = validDate(year, 1, 1);
  if (first === null) return null;
  const date =
    dayOfYear === undefined
      ? validDate(year, read('%m') ?? read('%b') ?? read('%B') ?? 1, read('%d') ?? 1)
      : addDays(dayOfYear - 1, first);
  const hours = read('%H') ?? ((read('%I') ?? 0) % 12) + (read('%p') === 2 ? 12 : 0);
  const clock = validTimeOfDay(hours, read('%M') ?? 0, read('%S') ?? 0);
  if (date === null || clock === null) return null;
  const parts = partsOf(date, clock + (read('%f') ?? 0));
  const agrees = (code: string, i: number) =>
    code === '%z' ? numbers[i] === offset : CODES[code].of(parts) === numbers[i] || !mustAgree(code, codes);
  if (!codes.every(agrees)) return null;
  const ahead = Math.trunc(offset / 100) * HOUR + (offset % 100) * MINUTE;
  return validTimestamp(addExact(dateToTimestamp(date), parts.time - ahead));
}

/** A valid pattern, String → Date; null if the text does not match or names no day. */
export function parseDate(pattern: string, text: string): number | null {
  const moment = parseTimestamp(pattern, text);
  return moment === null ? null : timestampToDate(moment);
}
