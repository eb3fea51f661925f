// Numbers in cells. The usual spellings are read from their bytes, and all others as `core/values/numeral.ts` reads text.

import { fixedScale, type Type } from '../../../core/typed/type.ts';
import { exactToDecimal } from '../../../core/values/decimal.ts';
import { absExact, readDigits } from '../../../core/values/exact.ts';
import {
  COMMA,
  LONGEST_NUMBER,
  LOSSY,
  type Numeral,
  nearestFloat,
  POINT,
  readSpelledNumeral,
  rescaled,
  SAFE_DIGITS,
} from '../../../core/values/numeral.ts';
import type { Exact, Value } from '../../../core/values/value.ts';
import { letterOf } from './cells.ts';

const EITHER_MARK = POINT | COMMA;
const numeral: Numeral = { digits: 0, scale: 0, marks: 0, twoWay: 0, traits: 0, unit: '' };

const ZERO = 0x30;
const DOLLAR = 0x24;

/** Null if the bytes spell no number. To spare an allocation for each cell, calls may return the same object. */
export function readNumeral(bytes: Buffer, start: number, end: number): Numeral | null {
  if (end - start > LONGEST_NUMBER) return null;
  // Only the name of a dollar, as in `R$` or `US$`, starts a number with a letter.
  if (letterOf(bytes[start]) && bytes[start + 1] !== DOLLAR && bytes[start + 2] !== DOLLAR) return null;
  return readPlainNumeral(bytes, start, end) ?? readSpelledNumeral(bytes.toString('utf8', start, end));
}

/** As `readNumeral`, for a text with any spaces around it. */
export function numeralIn(text: string): Numeral | null {
  const bytes = Buffer.from(text.trim());
  return readNumeral(bytes, 0, bytes.length);
}

/** A short cut for the usual spellings: `-1234`, `1234.5`, `1,234.5` and the same with the marks swapped. */
function readPlainNumeral(bytes: Buffer, start: number, end: number): Numeral | null {
  const first = bytes[start] === 0x2d ? start + 1 : start;
  const leadingZero = bytes[first] === ZERO;
  let digits = 0;
  let mark = 0;
  let markAt = end;
  let thousandsMark = 0;
  let mayGroup = false;
  for (let at = first; at < end; at++) {
    const byte = bytes[at];
    if (byte >= ZERO && byte <= ZERO + 9) {
      digits = digits * 10 + (byte - ZERO);
      continue;
    }
    if ((byte !== 0x2e && byte !== 0x2c) || at + 1 === end) return null;
    if (mark === 0) mayGroup = at > first && at <= first + 3 && !leadingZero;
    else if (mayGroup && at === markAt + 4 && (thousandsMark === 0 || thousandsMark === mark)) thousandsMark = mark;
    else return null;
    mark = byte === 0x2e ? POINT : COMMA;
    markAt = at;
  }
  if (first === end || (mark !== 0 && mark === thousandsMark)) return null;
  if (digits > Number.MAX_SAFE_INTEGER) {
    numeral.digits = readDigits(bytes.toString('latin1', start, end).replace(/[.,]/g, ''));
  } else numeral.digits = first === start ? digits : 0 - digits;
  numeral.scale = mark === 0 ? 0 : end - markAt - 1;
  numeral.twoWay = numeral.scale === 3 && mayGroup && thousandsMark === 0 ? mark : 0;
  numeral.marks = mark === 0 || numeral.twoWay ? EITHER_MARK : mark;
  numeral.traits = leadingZero && markAt > first + 1 ? LOSSY : 0;
  numeral.unit = '';
  return numeral;
}

/** `digits / 10^scale` in a numeric type; null if it is beyond a Float's range, or an exact type would round it. */
export function numberAs(type: Type, digits: Exact, scale: number): Value {
  if (type.kind === 'float') return nearestFloat(digits, scale);
  const wanted = fixedScale(type);
  if (wanted !== null) return rescaled(digits, scale, wanted);
  const places = Math.max(scale, 0);
  return exactToDecimal(rescaled(digits, scale, places) as Exact, places);
}

export function takesPercents({ type, inferred }: { readonly type: Type; readonly inferred?: boolean }): boolean {
  return !inferred && (type.kind === 'decimal' || type.kind === 'float');
}

/** Why `numberAs` gave null. */
export function whyNoNumber(type: Type): string {
  return type.kind === 'float' ? 'it is out of range' : 'it would have to be rounded';
}

/** Whether the nearest Float, printed in its shortest form or to as many digits, gives the number back. */
export function survivesAsFloat({ digits, scale }: Pick<Numeral, 'digits' | 'scale'>): boolean {
  if (digits < 10 ** SAFE_DIGITS && digits > -(10 ** SAFE_DIGITS) && Math.abs(scale) < 290) return true;
  const float = nearestFloat(digits, scale);
  if (float === null || float === 0) return float === 0;
  const significant = String(absExact(digits)).replace(/0+$/, '');
  const printsAs = (places?: number) =>
    Math.abs(float)
      .toExponential(places)
      .replace(/\.|e.*/g, '') === significant;
  return printsAs() || (significant.length <= 100 && printsAs(significant.length - 1));
}
