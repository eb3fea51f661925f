import { exactToString } from '../../core/values/exact.ts';
import type { Exact, Value } from '../../core/values/value.ts';

type Write = (digits: number) => string;

/** A safe integer has at most this many digits, which are taken in two halves that are small integers. */
const MOST_DIGITS = 16;
const HALF = MOST_DIGITS / 2;
/** Generating code pays only for a field that is written more often than this. */
const PLAIN_WRITES = 2000;
const BOUNDS = Array.from({ length: MOST_DIGITS + 1 }, (_, digits) => Number(`1e${digits}`));

/** For each scale, by the number of digits. */
const generated: Write[][] = [];

/** As `toHost`, for a decimal with places. It has straight code for each length, which is twice as quick as a loop. */
export function decimalWriter(scale: number): (value: Value) => string | null {
  let writes = 0;
  return (value) => {
    if (typeof value !== 'number' || value < 0 || scale >= MOST_DIGITS || writes < PLAIN_WRITES) {
      writes++;
      return value === null ? null : exactToString(value as Exact, scale);
    }
    let digits = scale + 1;
    while (value >= BOUNDS[digits]) digits++;
    generated[scale] ??= [];
    generated[scale][digits] ??= generate(digits, scale);
    return generated[scale][digits](value);
  };
}

function generate(digits: number, scale: number): Write {
  const quotient = (place: number, power: number) => `(${place < HALF ? 'low' : 'high'} / ${10 ** power} | 0)`;
  const codes = Array.from({ length: digits }, (_, place) => {
    const power = place % HALF;
    return `48 + ${quotient(place, power)} - 10 * ${quotient(place, power + 1)}`;
  });
  codes.splice(scale, 0, `${'.'.charCodeAt(0)}`);
  const source = `const high = (value / 1e${HALF}) | 0, low = (value - high * 1e${HALF}) | 0;
return String.fromCharCode(${codes.reverse()});`;
  return new Function('value', source) as Write;
}
