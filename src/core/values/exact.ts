// Arithmetic on `Int` and `Decimal(s)`. It runs on doubles, and moves to bigints only when a result is not safe.
// Adding 0 to a double turns `-0` into `0`.
import { MAX_DIGITS, tooManyDigits } from './limits.ts';
import { nearestDouble, nearestWhole } from './ratio.ts';
import type { Exact, Value } from './value.ts';

const SAFE = 9_007_199_254_740_991;
const SAFE_BIGINT = 9_007_199_254_740_991n;
const MAX_SIGNED_BITS = Math.ceil(MAX_DIGITS * Math.log2(10)) + 1;
const SAFE_POWERS_OF_TEN = [1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15];
const MINUS = 45;
const POINT = 46;
const ZERO = 48;

export function withinDigitLimit(x: bigint): bigint {
  if (BigInt.asIntN(MAX_SIGNED_BITS, x) !== x) throw tooManyDigits();
  return x;
}

export function toExact(x: bigint): Exact {
  return x >= -SAFE_BIGINT && x <= SAFE_BIGINT ? Number(x) : withinDigitLimit(x);
}

export function powerOfTen(exponent: number): Exact {
  if (exponent < SAFE_POWERS_OF_TEN.length) return SAFE_POWERS_OF_TEN[exponent];
  if (exponent > MAX_DIGITS) throw tooManyDigits();
  return 10n ** BigInt(exponent);
}

function addLarge(a: Exact, b: Exact): Exact {
  return toExact(BigInt(a) + BigInt(b));
}

function multiplyLarge(a: Exact, b: Exact): Exact {
  return toExact(BigInt(a) * BigInt(b));
}

/** Exact, Exact at one scale → Exact. */
export function addExact(a: Exact, b: Exact): Exact {
  if (typeof a === 'number' && typeof b === 'number' && Math.abs(a + b) <= SAFE) return a + b;
  return addLarge(a, b);
}

/** Exact, Exact at one scale → Exact. */
export function subtractExact(a: Exact, b: Exact): Exact {
  if (typeof a === 'number' && typeof b === 'number' && Math.abs(a - b) <= SAFE) return a - b;
  return addLarge(a, -b);
}

/** Exact, Exact → Exact at the sum of their scales. */
export function multiplyExact(a: Exact, b: Exact): Exact {
  if (typeof a === 'number' && typeof b === 'number' && Math.abs(a * b) <= SAFE) return a * b + 0;
  return multiplyLarge(a, b);
}

/** Exact → Exact. */
export function negateExact(x: Exact): Exact {
  return typeof x === 'number' ? 0 - x : -x;
}

/** Exact → Exact. */
export function absExact(x: Exact): Exact {
  return x < 0 ? -x : x;
}

/** Exact, Exact at one scale → Float; null for a zero divisor or a quotient beyond the Floats. */
export function divideExact(a: Exact, b: Exact): number | null {
  if (b === 0) return null;
  if (typeof a === 'number' && typeof b === 'number') return a / b + 0;
  const quotient = nearestDouble(BigInt(a), BigInt(b));
  return Number.isFinite(quotient) ? quotient : null;
}

function truncatedQuotient(a: Exact, b: Exact): Exact {
  return typeof a === 'number' && typeof b === 'number' ? Math.trunc(a / b) + 0 : toExact(BigInt(a) / BigInt(b));
}

function remainder(a: Exact, b: Exact): Exact {
  return typeof a === 'number' && typeof b === 'number' ? (a % b) + 0 : toExact(BigInt(a) % BigInt(b));
}

function roundedQuotient(a: Exact, b: Exact): Exact {
  if (typeof a !== 'number' || typeof b !== 'number') return toExact(nearestWhole(BigInt(a), BigInt(b)));
  const awayFromZero = Math.abs(a % b) * 2 >= Math.abs(b);
  return Math.trunc(a / b) + (awayFromZero ? Math.sign(a / b) : 0);
}

/** Int, Int → Int; null for a zero divisor. */
export function div(a: Exact, b: Exact): Exact | null {
  return b === 0 ? null : truncatedQuotient(a, b);
}

/** Int, Int → Int; null for a zero divisor. */
export function mod(a: Exact, b: Exact): Exact | null {
  return b === 0 ? null : remainder(a, b);
}

/** Exact, its scale → Int, toward zero. */
export function truncateExact(x: Exact, scale: number): Exact {
  return truncatedQuotient(x, powerOfTen(scale));
}

/** Exact, its scale → Int. */
export function floorExact(x: Exact, scale: number): Exact {
  const unit = powerOfTen(scale);
  return subtractExact(truncatedQuotient(x, unit), remainder(x, unit) < 0 ? 1 : 0);
}

/** Exact, its scale → Int. */
export function ceilExact(x: Exact, scale: number): Exact {
  return negateExact(floorExact(negateExact(x), scale));
}

/** Exact, its scale, places ≥ 0 → Exact at scale `places`, halves away from zero. */
export function roundExact(x: Exact, scale: number, places: number): Exact {
  if (places >= scale) return multiplyExact(x, powerOfTen(places - scale));
  return roundedQuotient(x, powerOfTen(scale - places));
}

/** Exact, Exact at one scale, places ≥ 0 → `a / b` as an Exact at scale `places`; null for a zero divisor. */
export function roundedDivideExact(a: Exact, b: Exact, places: number): Exact | null {
  return b === 0 ? null : roundedQuotient(multiplyExact(a, powerOfTen(places)), b);
}

/** Exact, its scale → the nearest Float. */
export function exactToFloat(x: Exact, scale: number): number {
  return divideExact(x, powerOfTen(scale)) ?? (x < 0 ? -Number.MAX_VALUE : Number.MAX_VALUE);
}

/** Exact, its scale → String with that many places. */
export function exactToString(x: Exact, scale: number): string {
  if (scale === 0) return String(x);
  if (typeof x === 'number' && scale < SAFE_POWERS_OF_TEN.length) return safeToString(x, scale);
  const digits = String(absExact(x)).padStart(scale + 1, '0');
  return `${x < 0 ? '-' : ''}${digits.slice(0, -scale)}.${digits.slice(-scale)}`;
}

/** For each length, room for the characters of a number. */
const characters: number[][] = [];

/** It makes one string, where printing the parts and joining them would make five. */
function safeToString(x: number, scale: number): string {
  const size = Math.abs(x);
  let digits = scale + 1;
  while (digits < SAFE_POWERS_OF_TEN.length && size >= SAFE_POWERS_OF_TEN[digits]) digits++;
  let at = x < 0 ? digits + 1 : digits;
  characters[at] ??= Array(at + 1).fill(0);
  const codes = characters[at];
  // Each half is a small integer, which is quick to divide.
  const high = (size / 1e8) | 0;
  let rest = (size - high * 1e8) | 0;
  codes[0] = MINUS;
  for (let i = 0; i < digits; i++) {
    if (i === scale) codes[at--] = POINT;
    if (i === 8) rest = high;
    codes[at--] = ZERO + (rest % 10);
    rest = (rest / 10) | 0;
  }
  return String.fromCharCode(...codes);
}

/** String → Int; null unless it is digits after an optional sign. */
export function stringToInt(text: string): Exact | null {
  return /^[+-]?\d+$/.test(text) ? readDigits(text) : null;
}

/** The value of digits after an optional sign. */
export function readDigits(text: string): Exact {
  if (text.length < SAFE_POWERS_OF_TEN.length) return Number(text) + 0;
  if (text.length > MAX_DIGITS + 1) throw tooManyDigits();
  return toExact(BigInt(text));
}

/** A collection of Exact? → Exact. */
export function sumExact(xs: readonly Value[]): Exact {
  let total: Exact = 0;
  for (const x of xs) if (x !== null) total = addExact(total, x as Exact);
  return total;
}
