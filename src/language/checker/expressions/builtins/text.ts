import { call, int, isBottom, isScalar, widenPresent } from '../../../../core/typed/build.ts';
import type { Expr } from '../../../../core/typed/expr.ts';
import type { PrimitiveName } from '../../../../core/typed/primitives.ts';
import { BOOL, fixedScale, INT, isCollection, list, nullable, STRING, type Type } from '../../../../core/typed/type.ts';
import type { Argument, Implementation } from '../../context/meaning.ts';
import type { Operation } from '../../context/operation.ts';

function onText(primitive: PrimitiveName, result: Type, ...parameters: ('int' | 'string')[]): Implementation {
  return (it, ...args) => call(primitive, result, ...parameters.map((kind, i) => it[kind](args[i])));
}

function length(it: Operation, arg: Argument): Expr {
  const hint = (type: Type) => (isCollection(type) ? 'for a collection, use `size`' : undefined);
  const text = it.matching(arg, 'a String', ({ kind }) => kind === 'string', hint);
  return call('length', INT, widenPresent(text, STRING));
}

function join(it: Operation, separator: Argument, arg: Argument): Expr {
  const [between, texts] = [it.string(separator), it.collection(arg)];
  const { element } = texts.type;
  if (element.kind !== 'string' && !isBottom(element)) {
    it.needs('a collection of Strings', arg, 'turn its elements into text with `map toString`');
  }
  return call('join', STRING, between, texts);
}

function asText(it: Operation, arg: Argument): Expr {
  const value = it.matching(
    arg,
    'a single value',
    isScalar,
    () => 'convert its parts, and put them together with `++` or `join`',
  );
  const scale = fixedScale(value.type);
  if (scale !== null) return call('exactToString', STRING, value, int(scale));
  const { kind } = value.type;
  const hasPrimitive =
    kind === 'decimal' || kind === 'float' || kind === 'bool' || kind === 'date' || kind === 'timestamp';
  return hasPrimitive ? call(`${kind}ToString`, STRING, value) : widenPresent(value, STRING);
}

export const TEXT: Record<string, Implementation> = {
  toString: asText,
  length,
  upper: onText('upper', STRING, 'string'),
  lower: onText('lower', STRING, 'string'),
  trim: onText('trim', STRING, 'string'),
  chr: onText('chr', nullable(STRING), 'int'),
  substring: onText('substring', STRING, 'int', 'int', 'string'),
  indexOf: onText('indexOf', nullable(INT), 'string', 'string'),
  padLeft: onText('padLeft', STRING, 'int', 'string', 'string'),
  contains: onText('contains', BOOL, 'string', 'string'),
  startsWith: onText('startsWith', BOOL, 'string', 'string'),
  endsWith: onText('endsWith', BOOL, 'string', 'string'),
  like: onText('like', BOOL, 'string', 'string'),
  replace: onText('replace', STRING, 'string', 'string', 'string'),
  split: onText('split', list(STRING), 'string', 'string'),
  join,
  md5: onText('md5', STRING, 'string'),
  sha256: onText('sha256', STRING, 'string'),
};
