import { scalarText } from '../../../../core/conversions/text.ts';
import { widener } from '../../../../core/conversions/widen.ts';
import { call, conditional, constant, int, isNumber, widenPresent } from '../../../../core/typed/build.ts';
import type { Expr } from '../../../../core/typed/expr.ts';
import { samePresentType } from '../../../../core/typed/join.ts';
import type { PrimitiveName } from '../../../../core/typed/primitives.ts';
import { BOOL, decimal, FLOAT, fixedScale, INT, nullable, type Type } from '../../../../core/typed/type.ts';
import { floatToDecimal } from '../../../../core/values/decimal.ts';
import { powerOfTen, toExact } from '../../../../core/values/exact.ts';
import type { BigDecimal, Exact } from '../../../../core/values/value.ts';
import type { Argument, Implementation } from '../../context/meaning.ts';
import type { Operation } from '../../context/operation.ts';
import { MAX_SCALE, showLimit } from '../../limits.ts';
import { atOneType, representation } from './arithmetic.ts';

const DECIMAL = decimal(null);

/** Calls the primitive for the number's representation; the one for a fixed scale is told that scale. */
function onNumber(verb: 'floor' | 'ceil' | 'truncate' | 'round', result: Type, x: Expr, ...extra: Expr[]): Expr {
  const scale = fixedScale(x.type);
  if (samePresentType(x.type, result)) return x;
  return call(`${verb}${representation(x.type)}`, result, x, ...(scale === null ? [] : [int(scale)]), ...extra);
}

function onFloats(primitive: PrimitiveName): Implementation {
  return (it, ...args) => call(primitive, nullable(FLOAT), ...args.map((arg) => widenPresent(it.number(arg), FLOAT)));
}

function placesOf(it: Operation, arg: Argument): number {
  const places = it.literal(arg, INT, 'a number of digits') as Exact;
  if (places >= 0 && places <= MAX_SCALE) return Number(places);
  const unit = places < 0 && places > -20 ? 10n ** BigInt(-places) : undefined;
  const hint = unit ? `to round to a multiple of ${unit}, write \`${unit} * divide 0 x ${unit}\`` : undefined;
  return it.refuse('invalid-scale', `needs a number of digits from 0 to ${showLimit(MAX_SCALE)}`, [arg], { hint });
}

function withPlaces(places: number): Type {
  return places === 0 ? INT : decimal(places);
}

function round(it: Operation, placesArg: Argument, x: Argument): Expr {
  const places = placesOf(it, placesArg);
  return onNumber('round', withPlaces(places), it.number(x), int(places));
}

function printedDigits(x: Expr): Expr {
  return x.type.kind === 'float' ? call('floatToDecimal', DECIMAL, x) : x;
}

function divide(it: Operation, placesArg: Argument, left: Argument, right: Argument): Expr {
  const places = placesOf(it, placesArg);
  const [a, b] = atOneType(printedDigits(it.number(left)), printedDigits(it.number(right)));
  const primitive = fixedScale(a.type) === null ? 'roundedDivideDecimal' : 'roundedDivideExact';
  return call(primitive, nullable(withPlaces(places)), a, b, int(places));
}

/** A constant gets the least scale that holds it, so that `0.5`, `0.50` and `5e-1` give one plan. */
function asFraction(it: Operation, arg: Argument): Expr {
  const p = it.number(arg);
  if (p.kind === 'constant' && p.value !== null) {
    const exact = p.type.kind === 'float' ? floatToDecimal(p.value as number) : widener(p.type, DECIMAL)(p.value);
    const { digits, scale } = exact as BigDecimal;
    if (digits >= 0 && digits <= powerOfTen(scale)) return constant(withPlaces(scale), toExact(digits));
    const hint = 'the 95th percentile is `quantile 0.95`';
    it.refuse('invalid-fraction', `needs a fraction from 0 to 1, but got ${scalarText(p.value, p.type)}`, [arg], {
      hint,
    });
  }
  const x = printedDigits(p);
  const [zero, one] = [0, 1].map((bound) => widenPresent(int(bound), x.type));
  const isInside = call('and', BOOL, call('lessOrEqual', BOOL, zero, x), call('lessOrEqual', BOOL, x, one));
  return conditional(nullable(x.type), isInside, x, constant(nullable(x.type), null));
}

function conversion(type: Type, fromText: PrimitiveName, fromNumber: (x: Expr) => Expr): Implementation {
  return (it, arg) => {
    const value = it.matching(arg, 'a number or a String', (found) => isNumber(found) || found.kind === 'string');
    return value.type.kind === 'string' ? call(fromText, nullable(type), value) : fromNumber(it.number(arg));
  };
}

export const NUMBERS: Record<string, Implementation> = {
  abs(it, arg) {
    const x = it.number(arg);
    return call(`abs${representation(x.type)}`, x.type, x);
  },
  floor: (it, x) => onNumber('floor', INT, it.number(x)),
  ceil: (it, x) => onNumber('ceil', INT, it.number(x)),
  sqrt: onFloats('sqrt'),
  exp: onFloats('exp'),
  ln: onFloats('ln'),
  pow: onFloats('pow'),
  round,
  asFraction,
  divide,
  toInt: conversion(INT, 'textToInt', (x) => onNumber('truncate', INT, x)),
  toDecimal: conversion(DECIMAL, 'textToDecimal', (x) => widenPresent(printedDigits(x), DECIMAL)),
  toFloat: conversion(FLOAT, 'textToFloat', (x) => widenPresent(x, FLOAT)),
  exactly(it, arg) {
    const x = it.number(arg);
    return x.type.kind === 'float' ? call('floatToExactDecimal', DECIMAL, x) : x;
  },
  roundedLike(it, sample, arg) {
    const x = it.number(arg);
    if (it.number(sample).type.kind !== 'float') return x;
    return call('divideDecimal', nullable(FLOAT), widenPresent(x, DECIMAL), widenPresent(int(1), DECIMAL));
  },
};
