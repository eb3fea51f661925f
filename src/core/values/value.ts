/** A whole number: a `number` inside the safe range, a `bigint` only outside it, never `-0`. So `===` is equality. */
export type Exact = number | bigint;

/** A `Decimal` of no fixed scale: `digits / 10^scale`, with the least `scale >= 0` that holds it. */
export class BigDecimal {
  constructor(
    readonly digits: bigint,
    readonly scale: number,
  ) {}
}

/**
 * Values carry no type; what one means follows from its static type.
 *
 * - `Int` is an `Exact`, `Decimal(s)` the `Exact` of its value times 10^s, `Decimal` a `BigDecimal`.
 * - `Float` is a finite `number`, never `-0`.
 * - `Date` is days since 1970-01-01, `Timestamp` the `Exact` of microseconds since then.
 * - A tuple, record, list or bag is an array that nobody changes; a bag's is ascending.
 */
export type Value = null | boolean | number | bigint | string | BigDecimal | readonly Value[];

/** The language's one ascending order, for two values of one type. */
export function compare(a: Value, b: Value): number {
  if (a === b) return 0;
  if (a === null) return -1;
  if (b === null) return 1;
  if (typeof a === 'string') return compareText(a, b as string);
  if (typeof a !== 'object') return a < (b as typeof a) ? -1 : 1;
  if (a instanceof BigDecimal) return compareDecimals(a, b as BigDecimal);
  const other = b as readonly Value[];
  const shared = Math.min(a.length, other.length);
  for (let i = 0; i < shared; i++) {
    const order = compare(a[i], other[i]);
    if (order !== 0) return order;
  }
  return a.length - other.length;
}

export function same(a: Value, b: Value): boolean {
  if (a === b) return true;
  if (!Array.isArray(a) || !Array.isArray(b))
    return a instanceof BigDecimal && b instanceof BigDecimal && compare(a, b) === 0;
  if (a.length !== b.length) return false;
  for (let i = 0; i < a.length; i++) if (a[i] !== b[i] && (typeof a[i] !== 'object' || !same(a[i], b[i]))) return false;
  return true;
}

function compareText(a: string, b: string): number {
  const shared = Math.min(a.length, b.length);
  for (let i = 0; i < shared; i++) {
    const x = a.charCodeAt(i);
    const y = b.charCodeAt(i);
    if (x !== y) return codePointRank(x) - codePointRank(y);
  }
  return a.length - b.length;
}

/** Surrogates stand for code points above every other UTF-16 unit. */
function codePointRank(unit: number): number {
  return unit >= 0xd800 && unit <= 0xdfff ? unit + 0x10000 : unit;
}

function compareDecimals(a: BigDecimal, b: BigDecimal): number {
  const shift = a.scale - b.scale;
  const x = shift < 0 ? a.digits * 10n ** BigInt(-shift) : a.digits;
  const y = shift > 0 ? b.digits * 10n ** BigInt(shift) : b.digits;
  return x < y ? -1 : x > y ? 1 : 0;
}

/** Every conversion that has nothing to do is this very function, so that callers can test for it and skip it. */
export const unchanged = (value: Value): Value => value;
