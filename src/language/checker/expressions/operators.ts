import { call, isBottom, not, orEmpty, widen, widenPresent } from '../../../core/typed/build.ts';
import type { Expr } from '../../../core/typed/expr.ts';
import { BOOL, isCollection, nullable, STRING, type Type } from '../../../core/typed/type.ts';
import type { BinaryOperator } from '../../syntax/ast.ts';
import type { Argument, Builtin, Implementation } from '../context/meaning.ts';
import type { Operation } from '../context/operation.ts';
import { apply } from './apply.ts';
import { add, divide, multiply, subtract, wholeDivision } from './builtins/arithmetic.ts';
import { choice, comparison } from './builtins/comparison.ts';
import { arrangedLike } from './builtins/records.ts';

function logical(primitive: 'and' | 'or'): Implementation {
  return (it, a, b) => call(primitive, BOOL, it.bool(a), it.bool(b));
}

function append(it: Operation, left: Argument, given: Argument): Expr {
  const right = arrangedLike(left, given);
  const [a, b] = [left, right].map((side) =>
    it.matching(
      side,
      'strings or collections',
      (type) => type.kind === 'string' || isCollection(type),
      () => 'turn a single value into text with `toString x`, or into a list with `[x]`',
    ),
  );
  const type = it.meet('join', left, right);
  if (isBottom(type)) return widen(a, type);
  if (type.kind === 'string') return call('concat', STRING, widenPresent(a, STRING), widenPresent(b, STRING));
  return onCollections(type.kind === 'bag' ? 'appendBags' : 'append', type, a, b);
}

function difference(it: Operation, left: Argument, given: Argument): Expr {
  const right = arrangedLike(left, given);
  const [a, b] = [it.collection(left), it.collection(right)];
  const rest = onCollections('difference', it.meet('compare', left, right, a.type, b.type), a, b);
  const [from, to] = [left.span, given.span];
  const span = from.file === to.file && from.end <= to.start ? { ...from, end: to.end } : it.span;
  return rest.kind === 'call' ? { ...rest, written: it.checker.written({ span }) } : rest;
}

function onCollections(primitive: 'append' | 'appendBags' | 'difference', common: Type, a: Expr, b: Expr): Expr {
  const type = nullable(common, false);
  return call(primitive, type, widen(orEmpty(a), type), widen(orEmpty(b), type));
}

const IMPLEMENTATIONS: Record<BinaryOperator | 'not', Implementation> = {
  '|>': (it, argument, callee) => apply(it.checker, callee, [argument], it.span),
  or: logical('or'),
  and: logical('and'),
  not: (it, condition) => not(it.bool(condition)),
  '=': comparison('='),
  '!=': comparison('!='),
  '<': comparison('<'),
  '<=': comparison('<='),
  '>': comparison('>'),
  '>=': comparison('>='),
  '++': append,
  '--': difference,
  '??': choice('coalesce', 'replace'),
  '+': add,
  '-': subtract,
  '*': multiply,
  '/': divide,
  div: wholeDivision('div'),
  mod: wholeDivision('mod'),
};

export const OPERATORS = Object.fromEntries(
  Object.entries(IMPLEMENTATIONS).map(([title, run]) => [
    title,
    { kind: 'builtin', title, arity: title === 'not' ? 1 : 2, run },
  ]),
) as Record<BinaryOperator | 'not', Builtin>;
