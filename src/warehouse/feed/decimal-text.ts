import { exactToString } from '../../core/values/exact.ts';

type Write = (high: number, low: number) => string;

/** A safe integer has at most this many digits, which are taken in two halves that are small integers. */
const MOST_DIGITS = 16;
const HALF = MOST_DIGITS / 2;
const POWERS = Int32Array.from({ length: HALF + 1 }, (_, power) => Number(`1e${power}`));
/** Generating code pays only for a form that is written more often than this. */
const PLAIN_WRITES = 500;

/** A form is a scale and a number of digits. */
const writers = Array.from({ length: MOST_DIGITS * MOST_DIGITS }, (): Write | null => null);
const writes = new Int32Array(writers.length);

/** As `exactToString`. It has straight code for each form, which is twice as quick as a loop. */
export function decimalText(value: number, scale: number): string {
  if (value < 0 || scale === 0 || scale >= MOST_DIGITS) return exactToString(value, scale);
  const high = (value / 1e8) | 0;
  const low = (value - high * 1e8) | 0;
  const digits = Math.max(high > 0 ? HALF + digitsOf(high) : digitsOf(low), scale + 1);
  const form = scale * MOST_DIGITS + digits - 1;
  const write = writers[form];
  if (write !== null) return write(high, low);
  if (++writes[form] > PLAIN_WRITES) writers[form] = generate(digits, scale);
  return exactToString(value, scale);
}

/** The count of bits, times about the logarithm of 2, is right or one too few. */
function digitsOf(number: number): number {
  const least = ((32 - Math.clz32(number)) * 1233) >> 12;
  return number >= POWERS[least] ? least + 1 : least;
}

function generate(digits: number, scale: number): Write {
  const quotient = (place: number, power: number) => `(${place < HALF ? 'low' : 'high'} / ${POWERS[power]} | 0)`;
  const codes = Array.from({ length: digits }, (_, place) => {
    const power = place % HALF;
    return `48 + ${quotient(place, power)} - 10 * ${quotient(place, power + 1)}`;
  });
  codes.splice(scale, 0, `${'.'.charCodeAt(0)}`);
  return new Function('high', 'low', `'use strict'; return String.fromCharCode(${codes.reverse()});`) as Write;
}
