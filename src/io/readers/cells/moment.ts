// Dates and times in cells. The usual spellings are read from their bytes, and all others as `core/values/moment.ts` reads text.

import { MONTH_NAMES, validDate, WEEKDAY_NAMES } from '../../../core/values/calendar.ts';
import {
  clockTime,
  LONGEST_MOMENT,
  type Moment,
  momentOf,
  readSpelledMoment,
  USUAL_CENTURY,
} from '../../../core/values/moment.ts';
import { zeroPadded } from '../../../core/values/time-text.ts';
import { letterOf } from './cells.ts';

const openingAt = (bytes: Buffer, at: number) =>
  (letterOf(bytes[at]) << 16) | (letterOf(bytes[at + 1]) << 8) | letterOf(bytes[at + 2]);
/** The first three letters of the names with which a date can start. They spare other words the slower reading. */
const OPENINGS = new Set([...MONTH_NAMES, ...WEEKDAY_NAMES].map((name) => openingAt(Buffer.from(name), 0)));

/** `century` is the first of the hundred years that two digits name. Every call returns the same object. */
export function readMoment(bytes: Buffer, start: number, end: number, century = USUAL_CENTURY): Moment | null {
  if (end - start > LONGEST_MOMENT) return null;
  if (letterOf(bytes[start]) && !OPENINGS.has(openingAt(bytes, start))) return null;
  return readPlainMoment(bytes, start, end) ?? readSpelledMoment(bytes.toString('utf8', start, end), century);
}

/** A short cut for the usual spellings: `2024-01-31`, `31.01.2024` and `01/31/2024`, with or without a plain time. */
function readPlainMoment(bytes: Buffer, start: number, end: number): Moment | null {
  const time = end > start + 10 ? plainTime(bytes, start + 10, end) : null;
  if (time === null && end !== start + 10) return null;
  const first = pairAt(bytes, start);
  const last = pairAt(bytes, start + 8);
  if (bytes[start + 4] === 0x2d && bytes[start + 7] === 0x2d) {
    const day = validDate(first * 100 + pairAt(bytes, start + 2), pairAt(bytes, start + 5), last);
    return momentOf(day, day, day, time);
  }
  const mark = bytes[start + 2];
  if ((mark !== 0x2e && mark !== 0x2f) || bytes[start + 5] !== mark) return null;
  const second = pairAt(bytes, start + 3);
  const year = pairAt(bytes, start + 6) * 100 + last;
  return momentOf(validDate(year, second, first), validDate(year, first, second), null, time);
}

/** Hours, minutes and seconds of two digits each. The hours go on past 24. */
export function clockText(seconds: number): string {
  return [seconds / 3600, (seconds / 60) % 60, seconds % 60].map((part) => zeroPadded(Math.floor(part), 2)).join(':');
}

/** What anything but two digits reads as: too large for any part of a date or time. */
const NO_PAIR = 10_000;

function pairAt(bytes: Buffer, at: number): number {
  const tens = bytes[at] - 0x30;
  const ones = bytes[at + 1] - 0x30;
  return tens >= 0 && tens <= 9 && ones >= 0 && ones <= 9 ? tens * 10 + ones : NO_PAIR;
}

/** Reads `T09:30:00` or ` 09:30:00`, with any digits after a point, of which six count, and with or without `Z`. */
function plainTime(bytes: Buffer, start: number, end: number): number | null {
  const last = bytes[end - 1] === 0x5a ? end - 1 : end;
  const opens = bytes[start] === 0x54 || bytes[start] === 0x20;
  if (!opens || last - start < 9 || bytes[start + 3] !== 0x3a || bytes[start + 6] !== 0x3a) return null;
  let fraction = 0;
  if (last - start > 9) {
    if (bytes[start + 9] !== 0x2e || last - start === 10) return null;
    for (let at = start + 10; at < start + 16 || at < last; at++) {
      const digit = at < last ? bytes[at] - 0x30 : 0;
      if (digit < 0 || digit > 9) return null;
      if (at < start + 16) fraction = fraction * 10 + digit;
    }
  }
  return clockTime(pairAt(bytes, start + 1), pairAt(bytes, start + 4), pairAt(bytes, start + 7), fraction);
}
