import {
  type Collection,
  call,
  each,
  field,
  grouped,
  isBottom,
  isNull,
  isNumber,
  not,
  struct,
  widen,
  widenPresent,
} from '../../../../core/typed/build.ts';
import type { Expr } from '../../../../core/typed/expr.ts';
import { join } from '../../../../core/typed/join.ts';
import { BOOL, decimal, INT, list, nullable, record, type Type, tuple } from '../../../../core/typed/type.ts';
import type { Argument, Implementation } from '../../context/meaning.ts';
import type { Operation } from '../../context/operation.ts';
import { mismatchHint, typeText } from '../../context/wording.ts';
import { isTuple, recordHint } from '../patterns.ts';
import { representation } from './arithmetic.ts';
import { choice, comparable } from './comparison.ts';

function withElement(xs: Collection, element: Type): Collection {
  return widen(xs, { ...xs.type, element }) as Collection;
}

function sum(it: Operation, arg: Argument): Expr {
  const xs = it.collection(arg);
  const { element } = xs.type;
  if (isBottom(element)) return call('sumExact', INT, withElement(xs, nullable(INT, element.nullable)));
  if (!isNumber(element)) {
    const isRecord = element.kind === 'struct' && element.names;
    it.needs(
      'a collection of numbers',
      arg,
      isRecord ? 'pick a field, as in `orders.total`' : mismatchHint(element, INT),
    );
  }
  return call(`sum${representation(element)}`, nullable(element, element.kind === 'float'), xs);
}

function present(it: Operation, arg: Argument): Expr {
  const xs = it.collection(arg);
  const { element } = xs.type;
  if (!element.nullable) return xs;
  return each(
    'x',
    xs,
    (x) => widen(x, nullable(element, false)),
    (x) => not(isNull(x)),
  );
}

/** A collection of tuples of two, and their two types. A null in it reads as two nulls. */
function pairsOf(it: Operation, arg: Argument): [Collection, Type, Type] {
  const given = it.collection(arg);
  const { element } = given.type;
  if (!isBottom(element) && !isTuple(element, 2)) it.needs('a collection of pairs', arg, recordHint(element));
  if (element.kind === 'struct' && !element.nullable) return [given, element.fields[0], element.fields[1]];
  const pairs = each('pair', given, (pair) => struct([field(pair, 0), field(pair, 1)]));
  return pairsOf(it, { ...arg, value: pairs });
}

function chainable(it: Operation, arg: Argument): Expr {
  const [pairs, from, to] = pairsOf(it, arg);
  const node =
    join(from, to) ?? it.refuse('type-mismatch', `cannot chain ${typeText(from)} with ${typeText(to)}`, [arg]);
  const ends = tuple([nullable(node, from.nullable), nullable(node, to.nullable)]);
  return withElement(pairs, ends);
}

function slice(primitive: 'take' | 'skip'): Implementation {
  return (it, countArg, arg) => {
    const [count, xs] = [it.int(countArg), it.collection(arg)];
    const written = it.checker.written({ span: it.checker.callPath.at(-1) ?? it.span });
    return Object.assign(call(primitive, list(xs.type.element), count, xs), { written });
  };
}

function onCollection(primitive: 'distinct' | 'orNull' | 'head', result: (type: Collection['type']) => Type) {
  return (it: Operation, arg: Argument) => {
    const xs = it.collection(arg);
    return call(primitive, result(xs.type), xs);
  };
}

function component(index: number): Implementation {
  const accepts = (type: Type) => type.kind === 'struct' && !type.names;
  return (it, arg) => field(it.matching(arg, 'a tuple', accepts, recordHint), index);
}

export const COLLECTIONS: Record<string, Implementation> = {
  sum,
  present,
  chainable,
  group: (it, arg) => grouped(...pairsOf(it, arg)),
  distinct: onCollection('distinct', (type) => type),
  orNull: onCollection('orNull', (type) => ({ ...type, element: nullable(type.element) })),
  head: onCollection('head', ({ element }) => nullable(element)),
  chosen(it, arg) {
    const xs = it.collection(arg);
    return { kind: 'call', type: nullable(xs.type.element), primitive: 'head', args: [xs], aggregates: true };
  },
  middles(it, fraction, arg) {
    const xs = it.collection(arg);
    const { element } = xs.type;
    return call(
      'valuesAround',
      nullable(tuple([element, element])),
      xs,
      widenPresent(it.number(fraction), decimal(null)),
    );
  },
  take: slice('take'),
  skip: slice('skip'),
  range: (it, first, last) => call('range', list(INT), it.int(first), it.int(last)),
  asCollection: (it, xs) => it.collection(xs),
  asList: (it, xs) => it.list(xs),
  reverse(it, arg) {
    const xs = it.list(arg);
    return call('reverse', xs.type, xs);
  },
  windows(it, arg) {
    const xs = it.list(arg);
    const fields = [xs.type.element, xs.type, xs.type, xs.type];
    return call('windows', list(record(['row', 'before', 'upto', 'after'], fields)), xs);
  },
  zip(it, left, right) {
    const [xs, ys] = [it.list(left), it.list(right)];
    return call('zip', list(tuple([xs.type.element, ys.type.element])), xs, ys);
  },
  fst: component(0),
  snd: component(1),
  same: (it, a, b) => call('same', BOOL, ...comparable(it, a, b)),
  lesser: choice('lesser', 'compare'),
  greater: choice('greater', 'compare'),
};
