// Numbers as people write them: `-1234.5`, `1.234,5`, `(2.75)`, `$5`, `1e3`. Reading one settles nothing yet. It says
// which decimal marks fit the text, and what is unusual about it, so that its column can decide.

import { div, mod, multiplyExact, powerOfTen, readDigits } from './exact.ts';
import type { Exact } from './value.ts';

/** Bounds both the text of a number and its exponent. */
export const LONGEST_NUMBER = 1000;

// Decimal marks, as bits.
export const POINT = 1;
export const COMMA = 2;

// Traits of a number's spelling, as bits.
/** An exponent as programs print one: `1.5E3`, `1e-3`. */
export const EXPONENT = 1;
/** Reading it as a number loses something: leading zeros, a currency sign or a percent sign. */
export const LOSSY = 2;
/** `+47`: a whole number after a plus, as phone numbers are written. */
export const PLUS = 4;
/** `912 345 678`, `10.100.200.101`: a whole number that may as well be a phone number or an address. */
export const CODE_LIKE = 8;
/** `(1)`, `2019-`: a whole number whose sign may as well belong to a label or a range. */
export const ODD_SIGN = 16;
/** `12E3`: an exponent that may as well be a letter in a code. */
export const BARE_EXPONENT = 32;
/** A whole number with thousands marks. */
export const GROUPED = 64;

/** A number as it is written: `digits / 10^scale`. */
export interface Numeral {
  digits: Exact;
  scale: number;
  /** The decimal marks with which the text is a number. */
  marks: number;
  /** For `1.234` and `1,234`, the mark that is written; else 0. If that is not the decimal mark, the scale is 0. */
  twoWay: number;
  traits: number;
  /** A currency sign such as `€` or `R$`, `%`, or nothing. */
  unit: string;
}

/** A Float holds any number of so many digits. */
export const SAFE_DIGITS = 15;

const FULL_WIDTH = /[\uff01-\uff5e]/g;
/** The build turns this pattern into a call. The mark lets a compiled module that reads no numbers drop it. */
const SPELLED = /* @__PURE__ */ (() =>
  /^(\()?(?:([-−+])(?:\s(?=[A-Z]{0,2}\$|\p{Sc}))?)?(?:([A-Z]{0,2}\$|\p{Sc})\s*(\()?)?([-−])?([.,]?\d(?:[\d.,'’\s]*\d)?)(?:[eE]([-+]?\d+))?(?:\s?([%\p{Sc}]))?(-)?(\))?$/u)();
const WITH_POINT =
  /^(\d*|[1-9]\d{0,2}([,'’ \u00a0\u2009\u202f])\d{3}(?:\2\d{3})*|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.(\d+))?$/;
const WITH_COMMA = /^(\d*|[1-9]\d{0,2}([.'’ \u00a0\u2009\u202f])\d{3}(?:\2\d{3})*)(?:,(\d+))?$/;
const PHONE_OR_ADDRESS = /^\d{3}(?: \d{3})+$|^(?:[12]?\d?\d\.){3}[12]\d\d$/;

/** Null if the text spells no number. */
export function readSpelledNumeral(text: string): Numeral | null {
  const parts = SPELLED.exec(text.trim().replace(FULL_WIDTH, (wide) => wide.normalize('NFKC')));
  if (!parts) return null;
  const [, outerOpen, sign, unitBefore, innerOpen, innerSign, body, exponent, unitAfter, minusAfter, close] = parts;
  const open = outerOpen ?? innerOpen;
  const signs = [outerOpen, innerOpen, sign, innerSign, minusAfter].filter(Boolean);
  if (signs.length > 1 || !open !== !close || (unitBefore && unitAfter)) return null;
  const shift = Number(exponent ?? 0);
  if (Math.abs(shift) > LONGEST_NUMBER) return null;

  // A number with an exponent has no thousands marks.
  const [withPoint, withComma] = [WITH_POINT, WITH_COMMA].map((form) => {
    const reading = form.exec(body);
    return reading && !(exponent && /\D/.test(reading[1])) ? reading : null;
  });
  const reading = withPoint?.[3] ? withPoint : (withComma ?? withPoint);
  if (!reading) return null;
  const [, whole, , fraction = ''] = reading;
  const negative = signs.length === 1 && sign !== '+';
  const unit = unitBefore ?? unitAfter ?? '';
  const numeral = {
    digits: readDigits((negative ? '-' : '') + whole.replace(/\D/g, '') + fraction),
    scale: fraction.length - shift,
    marks: (withPoint ? POINT : 0) | (withComma ? COMMA : 0),
    twoWay: fraction && withPoint && withComma ? (reading === withPoint ? POINT : COMMA) : 0,
    traits: unit || /^0\d/.test(whole) ? LOSSY : 0,
    unit,
  };
  if (exponent) numeral.traits |= fraction || (whole.length === 1 && /\D/.test(exponent)) ? EXPONENT : BARE_EXPONENT;
  else if (!fraction) {
    if (sign === '+') numeral.traits |= PLUS;
    if (open || minusAfter) numeral.traits |= ODD_SIGN;
    if (/\D/.test(whole)) numeral.traits |= PHONE_OR_ADDRESS.test(body) ? CODE_LIKE : GROUPED;
  }
  return numeral;
}

/** The scale of the number that the text stands for, where `mark` is the decimal mark. */
export function scaleWith({ scale, twoWay, unit }: Numeral, mark: number): number {
  return (twoWay && twoWay !== mark ? 0 : scale) + (unit === '%' ? 2 : 0);
}

/** The digits at another scale, or null if that would cut some off. */
export function rescaled(digits: Exact, scale: number, wanted: number): Exact | null {
  if (wanted === scale) return digits;
  if (wanted > scale) return multiplyExact(digits, powerOfTen(wanted - scale));
  const unit = powerOfTen(scale - wanted);
  return mod(digits, unit) === 0 ? div(digits, unit) : null;
}

/** Null if the number is too large for a Float, or so small that it would become 0. */
export function nearestFloat(digits: Exact, scale: number): number | null {
  if (digits === 0) return 0;
  if (typeof digits === 'number' && scale >= 0 && scale <= SAFE_DIGITS) return digits / Number(powerOfTen(scale));
  const float = Number(`${digits}e${-scale}`);
  return float !== 0 && Number.isFinite(float) ? float : null;
}
