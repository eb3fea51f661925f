import {
  bag,
  DATE,
  INT,
  isCollection,
  nullable,
  record,
  STRING,
  type Type,
  tuple,
} from '../../../src/core/typed/type.ts';
import { aggregator } from './aggregates.ts';
import { atom, type Expression, series, text, typed } from './code.ts';
import { comprehension, overRanges } from './comprehensions.ts';
import { condition } from './conditions.ts';
import { fold } from './folds.ts';
import { smallInt } from './operations.ts';
import { positional } from './positions.ts';
import { recursion } from './recursions.ts';
import { bind, deeper, lambdaOver, leaves, mention, nesting, pathFrom, repeated, type Scope } from './scope.ts';
import { elementOf, fits, kindOf, loosened, meeting, scalarType, sized, sizeOf } from './types.ts';
import { alternatives, local, scalar, value } from './values.ts';

/** About how many times the innermost part of any expression may be evaluated. */
const MOST_LOOPS = 400;

/** A list or a bag, which may be null, whose elements fit `element` or are of any type. */
export function collection(scope: Scope, element?: Type): Expression {
  const { random } = scope;
  const passes = (made: Expression | undefined) => (made && fits(elementOf(made.type), element) ? made : undefined);
  const wanted = element && bag(element);
  const anyElement = element ? 0 : 1;
  return random.produce<Expression>([
    [scope.depth > 0 ? 6 : 20, () => named(scope, element)],
    [scope.depth > 0 ? 24 : 1 - anyElement, () => (scope.depth > 0 ? comprehension : projection)(scope, element)],
    [nesting(scope, 6), () => combined(scope, element)],
    [nesting(scope, 5), () => reshaped(scope, element)],
    [nesting(scope, 4), () => cut(scope, element)],
    [nesting(scope, 3), () => mapped(scope, element)],
    [nesting(scope, 2), () => passes(enumerated(scope, element))],
    [nesting(scope, 2), () => alternatives(scope, (inner) => collection(inner, element), wanted)],
    [nesting(scope, 1), () => local(scope, (inner) => collection(inner, element))],
    [nesting(scope, 1), () => fold(scope, wanted ?? bag(scalarType(random)))],
    [nesting(scope, 3 * anyElement), () => grouped(scope)],
    [nesting(scope, 4 * anyElement), () => overRanges(scope)],
    [nesting(scope, 5 * anyElement), () => positional(scope)],
    [nesting(scope, 1 + 2 * anyElement), () => passes(recursion(scope))],
  ]);
}

/** A collection to loop over in `scope`: often a plain name, and cut short where the loop would be too long. */
export function source(scope: Scope, element?: Type): Expression {
  const xs = (scope.random.chance(0.45) && named(scope, element)) || collection(deeper(scope), element);
  if (scope.loops * sizeOf(xs.type) <= MOST_LOOPS || sizeOf(xs.type) <= 3) return xs;
  const size = Math.max(2, Math.floor(MOST_LOOPS / scope.loops));
  return typed(sized('list', elementOf(xs.type), size))`take ${String(size)} ${xs}`;
}

export function listOf(scope: Scope, element?: Type): Expression {
  const xs = collection(scope, element);
  return xs.type.kind === 'list' ? xs : sorted(scope, xs);
}

function sorted(scope: Scope, xs: Expression): Expression {
  const list = typed(sized('list', elementOf(xs.type), sizeOf(xs.type)));
  return scope.random.chance(0.5) ? list`sort ${xs}` : list`sortBy ${lambdaOver(scope, xs, value).code} ${xs}`;
}

/** A variable or one of its fields, such as a group; else a table, a view or a scheme. */
function named({ random, variables, globals }: Scope, element?: Type): Expression | undefined {
  const passes = (type: Type) => isCollection(type) && fits(type.element, element);
  const nearby = random.chance(0.75) && pathFrom(random, variables, passes);
  if (nearby) return nearby;
  const whole = globals.filter(({ name, type }) => passes(type) && !name.startsWith('<<'));
  return whole.length > 0 && random.chance(0.8) ? mention(random.pick(whole)) : pathFrom(random, globals, passes);
}

/** The plainest collection of any wanted element, which ends the generator's descent. */
function projection(scope: Scope, element?: Type): Expression {
  const xs = source(leaves(scope));
  const bound = bind(leaves(scope), elementOf(xs.type));
  const head = value(repeated(bound.scope, sizeOf(xs.type)), element);
  return atom(sized(kindOf(xs.type), head.type, sizeOf(xs.type)), text`[${head} | ${bound.pattern} <- ${xs}]`);
}

function combined(scope: Scope, element?: Type): Expression {
  const { random } = scope;
  const xs = collection(deeper(scope), element);
  const own = elementOf(xs.type);
  const ys = collection(deeper(scope), element ?? (random.chance(0.25) ? loosened(own) : own));
  const other = elementOf(ys.type);
  const names = own.kind === 'struct' && other.kind === 'struct' && !other.nullable && other.names;
  const reversed = names && names.length > 1 && random.chance(0.5) && names.toReversed().map((name) => `it.${name}`);
  const right = reversed ? atom(ys.type, text`[(${reversed.join(', ')}) | it <- ${ys}]`) : ys;
  const operator = random.pick(['++', '++', '++', '--', '--', '--', 'union', 'intersect', 'except']);
  const size = sizeOf(xs.type) + (operator === '++' || operator === 'union' ? sizeOf(ys.type) : 0);
  const result = typed(sized(kindOf(xs.type, ys.type), meeting(own, elementOf(ys.type)), size));
  return operator.length === 2 ? result`${xs} ${operator} ${right}` : result`${operator} ${xs} ${right}`;
}

function reshaped(scope: Scope, wanted?: Type): Expression {
  const xs = source(scope, wanted);
  const element = elementOf(xs.type);
  const like = (type: Type) => typed(sized(kindOf(xs.type), type, sizeOf(xs.type)));
  return scope.random.produce<Expression>([
    [5, () => like(element)`distinct ${xs}`],
    [2, () => like(element)`filter ${lambdaOver(scope, xs, condition).code} ${xs}`],
    [1, () => like(nullable(element, false))`present ${xs}`],
    [1, () => like(nullable(element))`orNull ${xs}`],
    [3, () => sorted(scope, xs)],
  ]);
}

function cut(scope: Scope, element?: Type): Expression {
  const { random } = scope;
  const xs = random.chance(0.5) ? comprehension(deeper(scope), element, true) : collection(deeper(scope), element);
  const count = random.chance(0.25) ? smallInt(deeper(scope)) : random.pick(['1', '1', '2', '2', '3', '0']);
  const takes = random.chance(0.75);
  return typed(
    sized('list', elementOf(xs.type), takes ? 3 : sizeOf(xs.type)),
  )`${takes ? 'take' : 'skip'} ${count} ${xs}`;
}

function mapped(scope: Scope, element?: Type): Expression {
  const xs = source(scope);
  const name = scope.random.pick(['map', 'map', 'flatmap', 'flatten']);
  const { code, result } = lambdaOver(scope, xs, (inner) => (name === 'map' ? value : source)(inner, element));
  const map = typed(sized(kindOf(xs.type), result, sizeOf(xs.type)))`map ${code} ${xs}`;
  if (name === 'map') return map;
  const flat = typed(sized(kindOf(xs.type, result), elementOf(result), sizeOf(xs.type) * sizeOf(result)));
  return name === 'flatmap' ? flat`flatmap ${code} ${xs}` : flat`flatten ${map}`;
}

/** A list that is written out, or computed from single values. */
function enumerated(scope: Scope, element?: Type): Expression {
  const inner = deeper(scope);
  const written = () => {
    const first = value(inner, element);
    const items = [first, ...scope.random.several(0, 2, () => value(inner, element ?? first.type))];
    return atom(sized('list', items.map(({ type }) => type).reduce(meeting), items.length), text`[${series(items)}]`);
  };
  const pieces = () => {
    const whole = scalar(inner, STRING);
    const type = nullable(sized('list', STRING, 2), whole.type.nullable);
    return typed(type)`split ${scope.random.pick(["','", "''"])} ${whole}`;
  };
  const dates = () => {
    const [unit, from] = [scope.random.pick(['day', 'week', 'month', 'quarter', 'year']), scalar(inner, DATE)];
    const type = nullable(sized('list', DATE, 4));
    return typed(type)`dateRange '${unit}' ${from} ${typed(nullable(DATE))`addDays ${smallInt(inner)} ${from}`}`;
  };
  const unpivoted = () => {
    const first = scalar(inner, scalarType(scope.random));
    const second = scalar(inner, first.type);
    const row = record(['name', 'value'], [STRING, meeting(first.type, second.type)]);
    return typed(sized('list', row, 2))`unpivot (a: ${first}, b: ${second})`;
  };
  return scope.random.produce<Expression>([
    [2, written],
    [fits(DATE, element) ? 1 : 0, dates],
    [element ? 0 : 1, unpivoted],
    [
      fits(INT, element) ? 2 : 0,
      () => typed(sized('list', INT, 3))`range ${scope.random.pick(['0', '1'])} ${smallInt(inner)}`,
    ],
    [fits(STRING, element) ? 1 : 0, pieces],
  ]);
}

function grouped(scope: Scope): Expression {
  const { random } = scope;
  const groups = (xs: Expression, key: Type, summary: (members: Type) => Type, member: Type) => {
    const members = sized(kindOf(xs.type), member, sizeOf(xs.type) / 2);
    return typed(sized(kindOf(xs.type), tuple([key, summary(members)]), sizeOf(xs.type) / 2));
  };
  if (random.chance(0.3)) {
    const xs = source(scope);
    const key = lambdaOver(scope, xs, value);
    return groups(xs, key.result, (members) => members, elementOf(xs.type))`groupBy ${key.code} ${xs}`;
  }
  const { pairs, first, second } = pairsOf(scope, scalarType(random), scalarType(random));
  if (random.chance(0.3)) return groups(pairs, first, (members) => members, second)`group ${pairs}`;
  const { name, result } = aggregator(scope, second);
  return groups(pairs, first, () => result, second)`gc (${name}) ${pairs}`;
}

export function pairsOf(scope: Scope, a: Type, b: Type) {
  const pairs = source(scope, tuple([a, b]));
  const pair = elementOf(pairs.type);
  const [first, second] =
    pair.kind === 'struct' ? pair.fields.map((field) => nullable(field, field.nullable || pair.nullable)) : [];
  return { pairs, first, second };
}
