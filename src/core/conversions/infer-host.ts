import { join } from '../typed/join.ts';
import {
  BOOL,
  decimal,
  INT,
  list,
  NEVER,
  NULL,
  record,
  STRING,
  type StructType,
  TIMESTAMP,
  type Type,
  tuple,
} from '../typed/type.ts';
import { floatToDecimal } from '../values/decimal.ts';
import { toExact } from '../values/exact.ts';
import { Failure } from '../values/failure.ts';
import { checkSize, push } from '../values/limits.ts';
import type { Value } from '../values/value.ts';
import { fieldPlace, invalidInput } from './from-host.ts';
import { describeInput, fieldNames, isDate, isRecordLike, scalarForm } from './host-scalars.ts';
import { widener } from './widen.ts';

const MAX_DEPTH = 100;
/** A longer array whose elements have no common type is a mistake rather than a tuple. */
const MAX_TUPLE_LENGTH = 100;
const SUPPORTED = 'pass finite numbers, bigints, strings, booleans, null, Dates, arrays and plain objects';

export interface TypedValue {
  readonly type: Type;
  readonly value: Value;
}

interface Inferred extends TypedValue {
  /** The items of an array that is short enough to be read as a tuple, should it not fit as a list. */
  readonly items?: readonly TypedValue[];
}

interface Walk {
  readonly ancestors: Set<unknown>;
  /** The number of values met so far. An object that is reached in several ways counts each time. */
  visited: number;
}

function scalarType(input: unknown): Type {
  if (typeof input === 'string') return STRING;
  if (typeof input === 'boolean') return BOOL;
  if (typeof input === 'bigint' || typeof input === 'number') return INT;
  return isDate(input) ? TIMESTAMP : NEVER;
}

function inferScalar(input: unknown, place: string): TypedValue {
  if (input === null || (input === undefined && place !== '')) return { type: NULL, value: null };
  if (Number.isFinite(input) && !Number.isSafeInteger(input)) {
    const { digits, scale } = floatToDecimal(input as number);
    return { type: decimal(scale), value: toExact(digits) };
  }
  const type = scalarType(input);
  const value = scalarForm(type).read(input);
  if (value === null) throw invalidInput(place, `${describeInput(input)} cannot be a value`, SUPPORTED);
  return { type, value };
}

function asTuple(items: readonly TypedValue[]): TypedValue {
  return { type: tuple(items.map((item) => item.type)), value: items.map((item) => item.value) };
}

function asList(items: readonly TypedValue[]): TypedValue | null {
  let element: Type | null = NEVER;
  for (const item of items) {
    element = join(element, item.type);
    if (!element) return null;
  }
  const value: Value[] = [];
  for (const item of items) push(value, widener(item.type, element)(item.value));
  return { type: list(element), value };
}

/** The order of an object's properties is an accident, and one that is left out stands for null. */
function asRecordList(items: readonly TypedValue[]): TypedValue | null {
  const records = items.filter(({ value }) => value !== null).map(({ type }) => type);
  if (!records.every((type) => type.kind === 'struct' && type.names)) return null;
  const names = [...new Set(records.flatMap((type) => (type as StructType).names ?? []))];
  checkSize(items.length * names.length);
  return asList(items.map((item) => (item.value === null ? item : withFields(item, names))));
}

function withFields({ type, value }: TypedValue, names: readonly string[]): TypedValue {
  const { names: own, fields } = type as StructType;
  const positions = new Map(own?.map((name, i) => [name, i]));
  const layout = names.map((name) => positions.get(name) ?? -1);
  return {
    type: record(
      names,
      layout.map((i) => (i < 0 ? NULL : fields[i])),
    ),
    value: layout.map((i) => (i < 0 ? null : (value as readonly Value[])[i])),
  };
}

function inferArray(input: readonly unknown[], place: string, walk: Walk): Inferred {
  checkSize(input.length);
  const inner = `${place}[]`;
  const items = Array.from(input, (item) => infer(item, inner, walk));
  // In [[1, 'a'], [2, null]] the second row alone looks like a list, so the last attempt reads all as tuples.
  const listed =
    asList(items) ?? asRecordList(items) ?? asList(items.map((item) => (item.items ? asTuple(item.items) : item)));
  if (items.length <= MAX_TUPLE_LENGTH && items.length > 1) return { ...(listed ?? asTuple(items)), items };
  if (!listed) throw invalidInput(place, 'the elements of the array have no common type');
  return listed;
}

function inferRecord(input: Record<string, unknown>, place: string, walk: Walk): TypedValue {
  const names = fieldNames(input);
  if (!names.every((name) => scalarForm(STRING).read(name) !== null)) {
    throw invalidInput(place, 'the name of a field has a lone surrogate');
  }
  const fields = names.map((name) => infer(input[name], fieldPlace(place, name), walk));
  return {
    type: record(
      names,
      fields.map((field) => field.type),
    ),
    value: fields.map((field) => field.value),
  };
}

function infer(input: unknown, place: string, walk: Walk): Inferred {
  checkSize(++walk.visited);
  const isArray = Array.isArray(input);
  if (typeof input !== 'object' || !(isArray || isRecordLike(input))) return inferScalar(input, place);
  const { ancestors } = walk;
  if (ancestors.has(input)) throw invalidInput(place, 'the value contains itself');
  if (ancestors.size === MAX_DEPTH) throw new Failure('limit', `the value is nested more than ${MAX_DEPTH} deep`);
  ancestors.add(input);
  const inferred = isArray ? inferArray(input, place, walk) : inferRecord(input, place, walk);
  ancestors.delete(input);
  return inferred;
}

/**
 * A JavaScript value with the type that its literal would have: a fraction is a `Decimal(s)` of its printed digits, and
 * an array is a list if its elements have a common type, else a tuple.
 */
export function inferHost(input: unknown): TypedValue {
  const { type, value } = infer(input, '', { ancestors: new Set(), visited: 0 });
  return { type, value };
}
