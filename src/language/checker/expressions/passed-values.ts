// A program gets a Decimal, Date or Timestamp as a string, and a tuple as an array. When it passes one back, the value
// is a String or a list until it meets the type that it came from: in a write, a comparison or a search.

import {
  call,
  constant,
  each,
  field,
  isMoment,
  listOf,
  orEmpty,
  sourceOf,
  struct,
  unlessNull,
  widen,
} from '../../../core/typed/build.ts';
import type { Constant, Expr } from '../../../core/typed/expr.ts';
import { join } from '../../../core/typed/join.ts';
import { applyPrimitive } from '../../../core/typed/primitives.ts';
import {
  DATE,
  decimal,
  fixedScale,
  INT,
  isCollection,
  NEVER,
  NULL,
  nullable,
  type StructType,
  TIMESTAMP,
  type Type,
} from '../../../core/typed/type.ts';
import { stringToDecimal } from '../../../core/values/decimal.ts';
import { memoized } from '../../../core/values/memoized.ts';
import { rescaled } from '../../../core/values/numeral.ts';
import { readIsoDate, stringToTimestamp } from '../../../core/values/time-text.ts';
import type { Exact, Value } from '../../../core/values/value.ts';
import { type Argument, fieldIndex, type Meaning } from '../context/meaning.ts';

/** Marks the types of passed strings and lists. Nothing else looks at it, and it is not stored. */
const PASSED = Symbol('passed');
/** In a path into a value, every element of a collection. Other steps are the positions of fields. */
const EACH = -1;

const marked = memoized((type: Type): Type => {
  if (type.kind === 'struct') return { ...type, fields: type.fields.map((part) => marked(part)) };
  const mark = { [PASSED]: true };
  if (isCollection(type)) return { ...type, ...mark, element: marked(type.element) };
  return type.kind === 'string' ? { ...type, ...mark } : type;
});

/** A value that a program has bound to a name, as the script sees it. */
export const passed = memoized((value: Constant): Constant => constant(marked(value.type), value.value));

/** A dump writes a bound value as a `let`, so a `let` of a constant must be read in the same way. */
export function asIfPassed(meaning: Meaning): Meaning {
  return meaning.kind === 'constant' && hasText(meaning.type) ? passed(meaning) : meaning;
}

const hasText = memoized((type: Type): boolean => {
  if (type.kind === 'struct') return type.fields.some((part) => hasText(part));
  return isCollection(type) ? hasText(type.element) : type.kind === 'string';
});

/** The value with its passed strings and arrays read as `model` has them. A part that cannot be read so stays as it is. */
export function readLike(value: Expr, model: Type): Expr {
  const { type } = value;
  if (!isToBeRead(type, model)) return value;
  if (value.kind === 'constant' && value.value === null) return constant(NULL, null);
  if (type.kind === 'string') return fromText(value, model);
  if (type.kind === 'struct') {
    const present = widen(value, nullable(type, false));
    const fields = type.fields.map((_, i) => readLike(field(present, i), partOf(model, type, i)));
    return unlessNull(value, (isCollection(model) ? listFrom(fields) : struct(fields, type.names)) ?? present);
  }
  if (!isCollection(type)) return value;
  const items = value.kind === 'constant' ? (value.value as Value[]).map((item) => constant(type.element, item)) : null;
  if (model.kind === 'struct') {
    if (items?.length !== model.fields.length) return value;
    return struct(items.map((item, i) => readLike(narrowed(item, model.fields[i]), model.fields[i])));
  }
  if (!isCollection(model)) return value;
  const read = (item: Expr) => readLike(item, model.element);
  return items ? (listFrom(items.map(read)) ?? value) : unlessNull(value, each('row', orEmpty(value), read));
}

export function argumentLike(model: Argument, arg: Argument): Argument {
  if (model.value.kind === 'function' || arg.value.kind === 'function') return arg;
  const value = readLike(arg.value, model.value.type);
  return value === arg.value ? arg : { ...arg, value };
}

function isToBeRead(type: Type, model: Type): boolean {
  if (type.kind === 'string') return PASSED in type && (model.kind === 'decimal' || isMoment(model));
  if (type.kind === 'struct') return type.fields.some((part, i) => isToBeRead(part, partOf(model, type, i)));
  if (!isCollection(type)) return false;
  if (model.kind === 'struct') return PASSED in type;
  return isCollection(model) && isToBeRead(type.element, model.element);
}

/** What `model` has in the place of a field. An array whose items had no common type has become a tuple. */
function partOf(model: Type, { names }: StructType, position: number): Type {
  if (isCollection(model)) return names ? NEVER : model.element;
  if (model.kind !== 'struct') return NEVER;
  return model.fields[names && model.names ? (fieldIndex(model, names[position]) ?? -1) : position] ?? NEVER;
}

function listFrom(items: readonly Expr[]): Expr | null {
  const element = items.reduce<Type | null>((common, { type }) => common && join(common, type), NEVER);
  return element && listOf(element, items);
}

/** In `[1, 0.5]` the first item was widened to make a list, which a tuple must undo. */
function narrowed(item: Constant, model: Type): Expr {
  if (item.value === null) return constant(NULL, null);
  const scale = fixedScale(item.type);
  const whole = model.kind === 'int' && scale !== null ? rescaled(item.value as Exact, scale, 0) : null;
  return whole === null ? constant(nullable(item.type, false), item.value) : constant(INT, whole);
}

/** Converts only if every text that `value` can be is known and well formed, so that no mistake turns into a null. */
function fromText(value: Expr, model: Type): Expr {
  const texts = valuesAt(value, []) as string[] | null;
  if (!texts) return value;
  const isDecimal = model.kind === 'decimal';
  const isDate = !isDecimal && texts.every((text) => readIsoDate(text) !== null);
  if (!isDate && texts.some((text) => (isDecimal ? stringToDecimal(text) : stringToTimestamp(text)) === null))
    return value;
  const primitive = isDecimal ? 'textToDecimal' : isDate ? 'textToDate' : 'textToTimestamp';
  const apply = (name: typeof primitive | 'roundDecimal', type: Type, of: Expr, ...rest: Constant[]) =>
    of.kind === 'constant'
      ? constant(type, applyPrimitive(name, [of.value, ...rest.map((it) => it.value)]))
      : call(name, type, of, ...rest);
  if (texts.some((text) => applyPrimitive(primitive, [text]) === null)) return value;
  if (!isDecimal) return apply(primitive, isDate ? DATE : TIMESTAMP, value);
  // This scale holds every text, so nothing is rounded.
  const scale = texts.reduce((most, text) => Math.max(most, stringToDecimal(text)?.scale ?? 0), model.scale ?? 0);
  return apply('roundDecimal', decimal(scale), apply(primitive, decimal(null), value), constant(INT, scale));
}

/** All that a part of an expression can be but null, if that is known before anything runs. */
function valuesAt(expr: Expr | undefined, path: readonly number[]): Value[] | null {
  switch (expr?.kind) {
    case 'constant': {
      let values = [expr.value].filter((value) => value !== null) as Value[];
      for (const step of path) {
        const parts = (value: Value) => (step === EACH ? (value as Value[]) : [(value as Value[])[step]]);
        values = values.flatMap(parts).filter((value) => value !== null);
      }
      return values;
    }
    case 'variable':
      return valuesAt(sourceOf(expr), [EACH, ...path]);
    case 'field':
      return valuesAt(expr.of, [expr.index, ...path]);
    case 'struct':
      return valuesAt(expr.fields[path[0]], path.slice(1));
    case 'comprehension':
      return valuesAt(expr.head, path.slice(1));
    case 'widen':
      return valuesAt(expr.of, path);
    default:
      return null;
  }
}
