import { applyPrimitive, isNullAware, type PrimitiveName } from '../../core/typed/primitives.ts';
import { BOOL, fixedScale, INT, NEVER, nullable, type Type } from '../../core/typed/type.ts';
import { Failure } from '../../core/values/failure.ts';
import { invariant } from '../../core/values/invariant.ts';
import { BigDecimal, type Value } from '../../core/values/value.ts';
import { type AggregateNode, type Node, nextId, type Variable } from './node.ts';

/** The functions of `core/values/loops.ts`, which work on collections that are held as single values. */
export type Loop = 'filterMap' | 'flatMap' | 'fold' | 'scan' | 'sorted' | 'expand';

type Operation =
  | { readonly op: 'constant'; readonly value: Value }
  /** The number of a stored row, the element of an `unnest`, or the parameter of a lambda. */
  | { readonly op: 'variable'; readonly variable: Variable }
  /** The place of an `unnest`'s element in its list. */
  | { readonly op: 'position'; readonly variable: Variable }
  /** The row of the group whose key is `args`; for an empty group, a row with the measures of nothing. */
  | { readonly op: 'lookup'; readonly relation: AggregateNode }
  /** One column of the row `args[0]`, which is a variable or a lookup. */
  | { readonly op: 'column'; readonly index: number }
  | { readonly op: 'call'; readonly primitive: PrimitiveName }
  | { readonly op: 'if' | 'array' }
  /** One item of the array `args[0]`. It is null if the array is. */
  | { readonly op: 'item'; readonly index: number }
  | { readonly op: 'lambda'; readonly parameters: readonly Variable[] }
  | { readonly op: 'loop'; readonly loop: Loop };

/**
 * An expression for one value. Equal scalars of one plan are one object.
 *
 * A scalar's type is nullable whenever its value can be null, whatever conditions stand beside it. So any scalar can be
 * computed as soon as its variables are bound, and conditions can be tested in any order.
 */
export type Scalar = Operation & {
  readonly id: number;
  readonly type: Type;
  readonly args: readonly Scalar[];
  /** The variables that it uses, apart from the parameters of lambdas inside it. */
  readonly variables: readonly Variable[];
  readonly hasLookup: boolean;
};

interface AnyOperation {
  readonly op: Operation['op'];
  readonly value?: Value;
  readonly variable?: Variable;
  readonly relation?: AggregateNode;
  readonly index?: number;
  readonly primitive?: PrimitiveName;
  readonly parameters?: readonly Variable[];
  readonly loop?: Loop;
}

export const MAX_PLAN_SIZE = 1_000_000;

const known = new Map<string, Scalar>();
let constantIds = new WeakMap<object, number>();

/** Starts a plan. The scalars of earlier plans stay valid, but an equal one that is made later is a new object. */
export function forgetScalars(): void {
  known.clear();
  constantIds = new WeakMap();
}

export function planTooLarge(): Failure {
  const limit = MAX_PLAN_SIZE.toLocaleString('en-US');
  return new Failure('limit', `the plan of this query has more than ${limit} parts`, 'move a part of it into a view');
}

function intern(operation: Operation, detail: string | number, type: Type, args: readonly Scalar[]): Scalar {
  let ids = '';
  for (let i = 0; i < args.length; i++) ids += `,${args[i].id}`;
  const key = `${operation.op} ${type.kind}${fixedScale(type)}${type.nullable}${ids} ${detail}`;
  let scalar = known.get(key);
  if (!scalar) {
    if (known.size > MAX_PLAN_SIZE) throw planTooLarge();
    scalar = newScalar(operation, type, args);
    known.set(key, scalar);
  }
  return scalar;
}

/** Every scalar has the fields of all operations, so that the planner's code, which is seldom hot, sees one shape. */
function newScalar(operation: AnyOperation, type: Type, args: readonly Scalar[]): Scalar {
  const { op, value, variable, relation, index, primitive, parameters, loop } = operation;
  let variables: readonly Variable[] = variable ? [variable] : [];
  let hasLookup = op === 'lookup';
  for (let i = 0; i < args.length; i++) {
    const used = args[i].variables;
    if (used.length > 0 && used !== variables)
      variables = variables.length > 0 ? [...new Set(variables.concat(used))] : used;
    hasLookup ||= args[i].hasLookup;
  }
  if (parameters) variables = variables.filter((it) => !parameters.includes(it));
  const id = nextId();
  return {
    op,
    value,
    variable,
    relation,
    index,
    primitive,
    parameters,
    loop,
    id,
    type,
    args,
    variables,
    hasLookup,
  } as Scalar;
}

export const TRUE = intern({ op: 'constant', value: true }, 'true', BOOL, []);
export const FALSE = intern({ op: 'constant', value: false }, 'false', BOOL, []);

export function constant(value: Value, type: Type): Scalar {
  if (typeof value === 'boolean') return value ? TRUE : FALSE;
  return intern({ op: 'constant', value }, constantKey(value), nullable(type, value === null), []);
}

function constantKey(value: Value): string {
  if (value instanceof BigDecimal) return `${value.digits}e-${value.scale}`;
  if (typeof value !== 'object' || value === null) return `${typeof value} ${value}`;
  if (!constantIds.has(value)) constantIds.set(value, nextId());
  return `#${constantIds.get(value)}`;
}

export function isConstant(scalar: Scalar, value: Value): boolean {
  return scalar.op === 'constant' && scalar.value === value;
}

/** The variable, if the scalar is one or is its position. */
export function variableIn(scalar: Scalar): Variable | undefined {
  return scalar.op === 'variable' || scalar.op === 'position' ? scalar.variable : undefined;
}

export function boundTo(variable: Variable, type: Type = INT): Scalar {
  return intern({ op: 'variable', variable }, variable.id, type, []);
}

export function positionOf(variable: Variable): Scalar {
  return intern({ op: 'position', variable }, variable.id, INT, []);
}

/** The relation that a stored row's variable, or a lookup, is a row of. */
export function relationOf(row: Scalar): Node | null {
  return row.op === 'lookup' ? row.relation : row.op === 'variable' ? row.variable.relation : null;
}

export function column(row: Scalar, index: number): Scalar {
  return intern({ op: 'column', index }, index, (relationOf(row) as Node).columns[index], [row]);
}

export function columnOf(variable: Variable, index: number): Scalar {
  return column(boundTo(variable), index);
}

/** Unlike a comparison with `columnOf`, this also knows the scalars of an earlier plan. */
export function isColumnOf(scalar: Scalar, variable: Variable, index: number): boolean {
  const [row] = scalar.args;
  return scalar.op === 'column' && scalar.index === index && row.op === 'variable' && row.variable === variable;
}

/** Looking up a group by the key of one of its own rows finds that row. */
export function lookup(relation: AggregateNode, keys: readonly Scalar[]): Scalar {
  invariant(keys.length === relation.keyCount, 'a lookup gives the whole key');
  const row = keys[0]?.args[0];
  const own = keys.every((key, i) => key.op === 'column' && key.index === i && key.args[0] === row);
  if (own && row?.op === 'variable' && row.variable.relation === relation) return row;
  return intern({ op: 'lookup', relation }, relation.id, INT, keys);
}

export function array(items: readonly Scalar[], type: Type): Scalar {
  const values = constantValues(items);
  return values ? constant(values, type) : intern({ op: 'array' }, '', nullable(type, false), items);
}

export function item(of: Scalar, index: number, type: Type): Scalar {
  if (of.op === 'array') return of.args[index];
  if (of.op === 'constant') return constant((of.value as Value[] | null)?.[index] ?? null, type);
  return intern({ op: 'item', index }, index, nullable(type, type.nullable || of.type.nullable), [of]);
}

export function lambda(parameters: readonly Variable[], body: Scalar): Scalar {
  return intern({ op: 'lambda', parameters }, parameters.map(({ id }) => id).join(), NEVER, [body]);
}

export function loop(name: Loop, args: readonly Scalar[], type: Type): Scalar {
  return intern({ op: 'loop', loop: name }, name, type, args);
}

export function choose(condition: Scalar, whenTrue: Scalar, whenFalse: Scalar): Scalar {
  if (condition.op === 'constant') return condition.value ? whenTrue : whenFalse;
  if (whenTrue === whenFalse) return whenTrue;
  if (whenTrue === TRUE && whenFalse === FALSE) return and(condition, TRUE);
  if (whenTrue === FALSE && whenFalse === TRUE) return not(condition);
  const { type } = isConstant(whenTrue, null) || whenTrue.type.kind === 'never' ? whenFalse : whenTrue;
  const mayBeNull = whenTrue.type.nullable || whenFalse.type.nullable;
  return intern({ op: 'if' }, '', nullable(type, mayBeNull), [condition, whenTrue, whenFalse]);
}

export const and = (a: Scalar, b: Scalar): Scalar => call('and', [a, b], BOOL);
export const or = (a: Scalar, b: Scalar): Scalar => call('or', [a, b], BOOL);
export const not = (a: Scalar): Scalar => call('not', [a], BOOL);
export const same = (a: Scalar, b: Scalar): Scalar => call('same', [a, b], BOOL);
export const notNull = (a: Scalar): Scalar => not(call('isNull', [a], BOOL));

export const allOf = (conditions: readonly Scalar[]): Scalar => combine(conditions, and, TRUE);
export const anyOf = (conditions: readonly Scalar[]): Scalar => combine(conditions, or, FALSE);

/** Combines many operands as a balanced tree, so that its depth stays small. */
export function combine(operands: readonly Scalar[], operator: typeof and, identity: Scalar): Scalar {
  if (operands.length <= 1) return operator(operands[0] ?? identity, identity);
  const half = operands.length >> 1;
  return operator(
    combine(operands.slice(0, half), operator, identity),
    combine(operands.slice(half), operator, identity),
  );
}

export function isCall(scalar: Scalar, ...primitives: PrimitiveName[]): boolean {
  return scalar.op === 'call' && primitives.includes(scalar.primitive);
}

export function isEquality(scalar: Scalar): boolean {
  return scalar.op === 'call' && (scalar.primitive === 'same' || scalar.primitive === 'equal');
}

/** Folds constants and simplifies where it can. `type` is the result's type when no argument is null. */
export function call(primitive: PrimitiveName, args: readonly Scalar[], type: Type): Scalar {
  const simpler = evaluated(primitive, args, type) ?? simplified(primitive, args, type);
  if (simpler) return simpler;
  const mayBeNull = isNullAware(primitive)
    ? CHOOSES_AN_OPERAND.includes(primitive) && args.every((arg) => arg.type.nullable)
    : type.nullable || args.some((arg) => arg.type.nullable);
  return intern({ op: 'call', primitive }, primitive, nullable(type, mayBeNull), args);
}

const CHOOSES_AN_OPERAND: readonly PrimitiveName[] = ['coalesce', 'lesser', 'greater'];

function constantValues(scalars: readonly Scalar[]): Value[] | null {
  return scalars.every((scalar) => scalar.op === 'constant') ? scalars.map(({ value }) => value) : null;
}

function evaluated(primitive: PrimitiveName, args: readonly Scalar[], type: Type): Scalar | null {
  if (!isNullAware(primitive) && args.some((arg) => isConstant(arg, null))) return constant(null, type);
  const values = constantValues(args);
  if (!values || primitive === 'range') return null;
  try {
    return constant(applyPrimitive(primitive, values), type);
  } catch (error) {
    // The call may lie in a branch that no row takes, so it must not fail before it runs.
    if (error instanceof Failure) return null;
    throw error;
  }
}

function simplified(primitive: PrimitiveName, args: readonly Scalar[], type: Type): Scalar | null {
  const [a, b] = args;
  switch (primitive) {
    case 'and':
    case 'or': {
      const decisive = primitive === 'or';
      if (args.some((arg) => arg.op === 'constant' && Boolean(arg.value) === decisive)) return constant(decisive, BOOL);
      const other = a.op === 'constant' || a === b ? b : b.op === 'constant' ? a : null;
      return other && !other.type.nullable ? other : null;
    }
    case 'not':
      return isCall(a, 'not') && !a.args[0].type.nullable ? a.args[0] : null;
    case 'isNull':
      if (!a.type.nullable) return FALSE;
      return a.op === 'if' && !a.args[1].type.nullable && isConstant(a.args[2], null) ? not(a.args[0]) : null;
    case 'coalesce':
      return !a.type.nullable || isConstant(b, null) ? a : isConstant(a, null) ? b : null;
    case 'lesser':
    case 'greater':
      return isConstant(a, null) ? b : isConstant(b, null) ? a : null;
    case 'same':
      return a === b ? TRUE : null;
    case 'equal':
    case 'less':
    case 'lessOrEqual':
      if (isConstant(a, null) || isConstant(b, null)) return FALSE;
      return primitive === 'equal' && !(a.type.nullable && b.type.nullable) ? call('same', args, type) : null;
    case 'addExact':
    case 'multiplyExact': {
      const identity = primitive === 'addExact' ? 0 : 1;
      const other = isConstant(a, identity) ? b : isConstant(b, identity) ? a : null;
      return other && fixedScale(other.type) === fixedScale(type) ? other : null;
    }
    default:
      return null;
  }
}

/** The same operation on other arguments. */
export function withArguments(scalar: Scalar, args: readonly Scalar[]): Scalar {
  switch (scalar.op) {
    case 'lookup':
      return lookup(scalar.relation, args);
    case 'column':
      return column(args[0], scalar.index);
    case 'call':
      return call(scalar.primitive, args, scalar.type);
    case 'if':
      return choose(args[0], args[1], args[2]);
    case 'array':
      return array(args, scalar.type);
    case 'item':
      return item(args[0], scalar.index, scalar.type);
    case 'lambda':
      return lambda(scalar.parameters, args[0]);
    case 'loop':
      return loop(scalar.loop, args, scalar.type);
    default:
      return scalar;
  }
}

/** Every scalar under `roots`, once each. */
export function subterms(roots: Iterable<Scalar>): Set<Scalar> {
  const seen = new Set(roots);
  for (const { args } of seen) for (let i = 0; i < args.length; i++) seen.add(args[i]);
  return seen;
}

/** The operands of a tree of `and`s or of `or`s, once each. */
export function operandsOf(primitive: 'and' | 'or', roots: readonly Scalar[]): Scalar[] {
  const seen = new Set<Scalar>();
  const operands: Scalar[] = [];
  const visit = (scalar: Scalar): void => {
    if (seen.has(scalar)) return;
    seen.add(scalar);
    if (scalar.op === 'call' && scalar.primitive === primitive) scalar.args.forEach(visit);
    else if (!isConstant(scalar, primitive === 'and')) operands.push(scalar);
  };
  roots.forEach(visit);
  return operands;
}

/** Conditions that together say the same, with `and` and `not (… or …)` taken apart. */
export function conjuncts(conditions: readonly Scalar[]): Scalar[] {
  const parts = operandsOf('and', conditions);
  if (!parts.some(isNegated)) return parts;
  const opened = (inner: Scalar) => (isCall(inner, 'or') ? operandsOf('or', [inner]).map(not) : inner.args);
  return conjuncts(parts.flatMap((part) => (isNegated(part) ? opened(part.args[0]) : [part])));
}

function isNegated(part: Scalar): boolean {
  return part.op === 'call' && part.primitive === 'not' && isCall(part.args[0], 'or', 'not');
}

export function neverHolds(conditions: readonly Scalar[]): boolean {
  return conditions.some((condition) => condition.op === 'constant' && !condition.value);
}

/** Whether the scalar uses no variable but those given. */
export function within(scalar: Scalar, variables: ReadonlySet<Variable>): boolean {
  return scalar.variables.every(variables.has, variables);
}

/** Whether the scalar uses that variable, and no other. */
export function usesJust({ variables }: Scalar, variable: Variable): boolean {
  return variables.length === 1 && variables[0] === variable;
}
