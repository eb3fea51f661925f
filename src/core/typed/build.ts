// Builders of core nodes. They take checked arguments, and only work out types and fold constants.

import { BigDecimal, type Value } from '../values/value.ts';
import type { Constant, Expr, Qualifier, Variable } from './expr.ts';
import { samePresentType, sameType } from './join.ts';
import { applyPrimitive, isNullAware, type PrimitiveName } from './primitives.ts';
import { newVariable } from './traverse.ts';
import { BOOL, bag, type CollectionType, INT, isCollection, list, nullable, type Type } from './type.ts';
import { changesRepresentation, scalarWidening } from './widening.ts';

/** An expression whose type is a collection, and not nullable. */
export type Collection = Expr & { readonly type: CollectionType };

/** Constants are folded only while they are small, so that a chain of doublings costs nothing until it runs. */
const LONGEST_FOLDED_TEXT = 200;
const LARGEST_FOLDED_NUMBER = 10n ** 100n;

/** A type with no values but perhaps null, which fits wherever another type is needed. */
export function isBottom({ kind }: Type): boolean {
  return kind === 'never' || kind === 'unknown';
}

export function isNumber({ kind }: Type): boolean {
  return kind === 'int' || kind === 'decimal' || kind === 'float';
}

export function isMoment({ kind }: Type): boolean {
  return kind === 'date' || kind === 'timestamp';
}

export function isScalar(type: Type): boolean {
  return type.kind !== 'struct' && !isCollection(type);
}

export function constant(type: Type, value: Value): Constant {
  return { kind: 'constant', type, value };
}

export function int(value: number): Constant {
  return constant(INT, value);
}

function isConstant(expr: Expr): expr is Constant {
  return expr.kind === 'constant';
}

function isSmallScalar(expr: Expr): expr is Constant {
  if (!isConstant(expr) || !isScalar(expr.type)) return false;
  const { value } = expr;
  if (typeof value === 'string') return value.length <= LONGEST_FOLDED_TEXT;
  if (typeof value === 'bigint') return -LARGEST_FOLDED_NUMBER < value && value < LARGEST_FOLDED_NUMBER;
  return !(value instanceof BigDecimal);
}

/** `result` is the primitive's type for arguments that are not null. A nullable argument makes it nullable. */
export function call(primitive: PrimitiveName, result: Type, ...args: Expr[]): Expr {
  const type = !isNullAware(primitive) && args.some((arg) => arg.type.nullable) ? nullable(result) : result;
  const staysSmall = isScalar(type) && primitive !== 'padLeft';
  if (!staysSmall || !args.every(isSmallScalar)) return { kind: 'call', type, primitive, args };
  return constant(type, applyPrimitive(primitive, valuesOf(args)));
}

function valuesOf(constants: readonly Constant[]): Value[] {
  return constants.map(({ value }) => value);
}

export function isNull(expr: Expr): Expr {
  return expr.type.nullable || isBottom(expr.type) ? call('isNull', BOOL, expr) : constant(BOOL, false);
}

export function not(condition: Expr): Expr {
  return call('not', BOOL, condition);
}

export function widen(of: Expr, type: Type): Expr {
  if (sameType(of.type, type)) return of;
  if (isConstant(of) && !hasElementsToWiden(of.value, of.type, type)) {
    return constant(type, widenValue(of.value, of.type, type));
  }
  return { kind: 'widen', type, of };
}

/** As `widen`, but the outermost `?` stays as it is. */
export function widenPresent(of: Expr, type: Type): Expr {
  return samePresentType(of.type, type) ? of : widen(of, nullable(type, of.type.nullable));
}

/** Such a constant is widened only when it runs: it may share elements, and be far larger than its text. */
function hasElementsToWiden(value: Value, from: Type, to: Type): boolean {
  if (!Array.isArray(value) || value.length === 0) return false;
  if (from.kind !== 'struct' || to.kind !== 'struct') return changesRepresentation(from, to);
  return value.some((field, i) => hasElementsToWiden(field, from.fields[i], to.fields[i]));
}

function widenValue(value: Value, from: Type, to: Type): Value {
  if (value !== null && from.kind === 'struct' && to.kind === 'struct') {
    return (value as Value[]).map((field, i) => widenValue(field, from.fields[i], to.fields[i]));
  }
  const widening = scalarWidening(from, to);
  return widening ? applyPrimitive(widening.primitive, [value, ...widening.extra]) : value;
}

export function struct(fields: readonly Expr[], names: readonly string[] | null = null): Expr {
  const type: Type = { kind: 'struct', fields: fields.map((field) => field.type), names, nullable: false };
  return fields.every(isConstant) ? constant(type, valuesOf(fields)) : { kind: 'struct', type, fields };
}

/** `of` must be a struct or have a bottom type. In that case the result is `of` itself. */
export function field(of: Expr, index: number): Expr {
  if (of.type.kind !== 'struct') return of;
  if (of.kind === 'struct') return of.fields[index];
  const type = of.type.nullable ? nullable(of.type.fields[index]) : of.type.fields[index];
  if (isConstant(of)) return constant(type, (of.value as Value[] | null)?.[index] ?? null);
  return { kind: 'field', type, of, index };
}

export function listOf(element: Type, unwidened: readonly Expr[]): Expr {
  const items = unwidened.map((item) => widen(item, element));
  const type = list(element);
  return items.every(isConstant) ? constant(type, valuesOf(items)) : { kind: 'list', type, items };
}

export function conditional(type: Type, condition: Expr, ifTrue: Expr, ifFalse: Expr): Expr {
  const [whenTrue, whenFalse] = [widen(ifTrue, type), widen(ifFalse, type)];
  if (isConstant(condition)) return condition.value === true ? whenTrue : whenFalse;
  return { kind: 'if', type, condition, whenTrue, whenFalse };
}

/** `result`, or null where `subject` is. */
export function unlessNull(subject: Expr, result: Expr): Expr {
  const type = nullable(result.type);
  return subject.type.nullable ? conditional(type, isNull(subject), constant(type, null), result) : result;
}

/** A collection, or a value of a bottom type, with null read as empty. */
export function orEmpty(expr: Expr): Collection {
  const type = nullable(expr.type, false);
  if (!isCollection(type)) return constant(list(type), []) as Collection;
  return (expr.type.nullable ? call('coalesce', type, expr, constant(type, [])) : expr) as Collection;
}

export function filter(condition: Expr): Qualifier {
  return { kind: 'filter', condition };
}

const sources = new WeakMap<Variable, Collection>();

/** The collection over which a generator's variable ranges. */
export function sourceOf(variable: Variable): Collection | undefined {
  return sources.get(variable);
}

export function generator(name: string, source: Collection): Extract<Qualifier, { kind: 'generator' }> {
  const variable = newVariable(name, source.type.element);
  sources.set(variable, source);
  return { kind: 'generator', variable, source };
}

export function comprehension(all: readonly Qualifier[], head: Expr): Collection {
  const qualifiers = all.filter((q) => !(q.kind === 'filter' && isConstant(q.condition) && q.condition.value === true));
  const readsBag = qualifiers.some((q) => q.kind === 'generator' && q.source.type.kind === 'bag');
  return { kind: 'comprehension', type: readsBag ? bag(head.type) : list(head.type), qualifiers, head };
}

/** `[head x | x <- source; condition x]` */
export function each(name: string, source: Collection, head: (x: Expr) => Expr, condition?: (x: Expr) => Expr) {
  const loop = generator(name, source);
  return comprehension(condition ? [loop, filter(condition(loop.variable))] : [loop], head(loop.variable));
}

/** The primitive `group`, on a collection of pairs. */
export function grouped(pairs: Collection, key: Type, value: Type): Collection {
  const values = { ...pairs.type, element: value };
  const element: Type = { kind: 'struct', fields: [key, values], names: null, nullable: false };
  return call('group', { ...pairs.type, element }, pairs) as Collection;
}
