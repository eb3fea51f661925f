import { call, constant, isMoment, isNull, not, widenPresent } from '../../../../core/typed/build.ts';
import type { Expr } from '../../../../core/typed/expr.ts';
import { BOOL, DATE, nullable, TIMESTAMP } from '../../../../core/typed/type.ts';
import { readIsoDate, stringToTimestamp } from '../../../../core/values/time-text.ts';
import type { Argument, Implementation } from '../../context/meaning.ts';
import type { Operation } from '../../context/operation.ts';
import { argumentLike } from '../passed-values.ts';
import { refuseMoment } from './time.ts';

const TESTS = {
  '=': (a: Expr, b: Expr) => call('equal', BOOL, a, b),
  '!=': (a: Expr, b: Expr) => not(call('same', BOOL, a, b)),
  '<': (a: Expr, b: Expr) => call('less', BOOL, a, b),
  '<=': (a: Expr, b: Expr) => call('lessOrEqual', BOOL, a, b),
  '>': (a: Expr, b: Expr) => call('less', BOOL, b, a),
  '>=': (a: Expr, b: Expr) => call('lessOrEqual', BOOL, b, a),
};

export function comparison(operator: keyof typeof TESTS): Implementation {
  return (it, left, right) => {
    const tested = isNullLiteral(right) ? left : isNullLiteral(left) ? right : null;
    let result: Expr;
    if (tested && operator === '=') result = isNull(it.value(tested));
    else if (tested && operator === '!=') result = not(isNull(it.value(tested)));
    else result = TESTS[operator](...comparedSides(it, left, right));
    it.checker.evidence.set(result, { kind: 'sides', left: it.value(left), right: it.value(right) });
    return result;
  };
}

/** The sides of a comparison, in one type. */
export function comparedSides(it: Operation, left: Argument, right: Argument): [Expr, Expr] {
  return comparable(it, readAcross(it, left, right), readAcross(it, right, left));
}

/** Two values, widened to one type. */
export function comparable(it: Operation, first: Argument, second: Argument): [Expr, Expr] {
  const [left, right] = [argumentLike(second, first), argumentLike(first, second)];
  const type = it.meet('compare', left, right);
  return [widenPresent(it.value(left), type), widenPresent(it.value(right), type)];
}

/** A primitive that gives one of its two arguments, and null only if both are. */
export function choice(primitive: 'coalesce' | 'lesser' | 'greater', verb: string): Implementation {
  return (it, left, right) => {
    const common = it.meet(verb, left, right);
    const [a, b] = [widenPresent(it.value(left), common), widenPresent(it.value(right), common)];
    if (primitive === 'coalesce' && !a.type.nullable) return a;
    return call(primitive, nullable(common, a.type.nullable && b.type.nullable), a, b);
  };
}

function isNullLiteral({ syntax }: Argument): boolean {
  return syntax?.kind === 'null';
}

/** Reads constant text as a date or timestamp if it is compared with one. A time of day in it is kept. */
function readAcross(it: Operation, side: Argument, other: Argument): Argument {
  const { value } = side;
  const across = other.value.kind === 'function' ? null : other.value.type;
  if (value.kind !== 'constant' || typeof value.value !== 'string' || !across || !isMoment(across)) return side;
  const date = readIsoDate(value.value);
  if (date !== null) return { ...side, value: constant(DATE, date) };
  const moment = stringToTimestamp(value.value) ?? refuseMoment(it, side, value.value, across);
  return { ...side, value: constant(TIMESTAMP, moment) };
}
