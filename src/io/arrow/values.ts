// Turns the values of an Arrow chunk into those of a type. What does not fit exactly is refused.

import { fieldPlace, invalidInput } from '../../core/conversions/from-host.ts';
import { describeInput, scalarForm } from '../../core/conversions/host-scalars.ts';
import { showValue } from '../../core/conversions/show.ts';
import {
  type CollectionType,
  decimal,
  fixedScale,
  isCollection,
  type StructType,
  showName,
  showType,
  TIMESTAMP,
  type Type,
} from '../../core/typed/type.ts';
import { sortBag } from '../../core/values/collections.ts';
import { exactToDecimal, floatToDecimal, floatToExactDecimal } from '../../core/values/decimal.ts';
import { multiplyExact, stringToInt } from '../../core/values/exact.ts';
import { push } from '../../core/values/limits.ts';
import { LONGEST_NUMBER, nearestFloat, rescaled } from '../../core/values/numeral.ts';
import { DAY, SECOND, timeOfDay, timestampToDate, validTimestamp } from '../../core/values/time.ts';
import { type Exact, same, type Value } from '../../core/values/value.ts';
import { bits, checkRange, floats, type Getter, integers, offsetsOf, texts, validity } from './buffers.ts';
import { type ArrowField, type Chunk, scaleOf } from './chunks.ts';
import { ArrowType, damaged, NUMBER_AS_TEXT } from './format.ts';

/** The microseconds in each unit of a timestamp but the last, which is nanoseconds. */
const TIME_UNITS = [SECOND, 1000, 1];

/** Where values come from and what they must become. */
export interface Target {
  readonly field: ArrowField;
  readonly type: Type;
  /** The path of names to the values, for messages. */
  readonly place: string;
}

function refuse({ type, place }: Target, found: string, hint?: string): never {
  throw invalidInput(place, `expected ${showType(type)}, got ${found}`, hint);
}

export function valuesOf(chunk: Chunk, target: Target): Getter<Value> {
  const absent = () => (target.type.nullable ? null : refuse(target, 'null'));
  if (chunk.type.typeId === ArrowType.Null) return absent;
  const present = presentValues(chunk, target);
  if (!chunk.nullCount) return present;
  const isValid = validity(chunk);
  return (i) => (isValid(i) ? present(i) : absent());
}

function presentValues(chunk: Chunk, target: Target): Getter<Value> {
  const { typeId, bitWidth, unit, signed, isSigned } = chunk.type;
  const { type } = target;
  const isNumber = type.kind === 'int' || type.kind === 'decimal' || type.kind === 'float';
  const isMoment = type.kind === 'date' || type.kind === 'timestamp';
  switch (typeId) {
    case ArrowType.Dictionary:
      return dictionaryValues(chunk, target);
    case ArrowType.RunEndEncoded:
      return runValues(chunk, target);
    case ArrowType.Bool:
      return asFromHost(bits(chunk, chunk.values), target);
    case ArrowType.Float:
      return asFromHost(floats(chunk), target);
    case ArrowType.Utf8:
    case ArrowType.LargeUtf8:
    case ArrowType.Utf8View: {
      const text = texts(chunk);
      if (type.kind !== 'int' || !target.field.metadata?.has(NUMBER_AS_TEXT)) return asFromHost(text, target);
      return (i) => stringToInt(text(i)) ?? refuse(target, describeInput(text(i)));
    }
    case ArrowType.Int:
      if (isNumber) return numbers(integers(chunk, bitWidth, signed ?? isSigned), 0, target);
      break;
    case ArrowType.Decimal: {
      const scale = scaleOf(chunk.type);
      if (!(Math.abs(scale) <= LONGEST_NUMBER)) throw damaged(`a decimal has the scale ${scale}`);
      if (isNumber) return numbers(integers(chunk, bitWidth), scale, target);
      break;
    }
    case ArrowType.Date:
      if (isMoment) return moments(integers(chunk, unit === 0 ? 32 : 64), unit === 0 ? DAY : 1000, target);
      break;
    case ArrowType.Timestamp:
      if (isMoment) return moments(integers(chunk, 64), TIME_UNITS[unit], target);
      break;
    case ArrowType.List:
    case ArrowType.LargeList:
    case ArrowType.ListView:
    case ArrowType.LargeListView:
    case ArrowType.FixedSizeList:
    case ArrowType.Map:
      if (isCollection(type)) return lists(chunk, type, target.place);
      break;
    case ArrowType.Struct:
      if (type.kind === 'struct') return structs(chunk, type, target);
      break;
  }
  const name = Object.entries(ArrowType).find(([, id]) => id === typeId)?.[0];
  return () => refuse(target, `an Arrow ${name ?? 'value of no known type'}`);
}

/** Floats, texts and booleans are taken just as they are in an object. */
function asFromHost(get: Getter<unknown>, target: Target): Getter<Value> {
  const { read } = scalarForm(target.type);
  return (i) => read(get(i)) ?? refuse(target, describeInput(get(i)));
}

function numbers(get: Getter<Exact>, given: number, target: Target): Getter<Value> {
  const scale = Math.max(given, 0);
  const digits = given < 0 ? (i: number) => rescaled(get(i), given, 0) as Exact : get;
  const misfit = (i: number) => refuse(target, showValue(digits(i), decimal(scale)), 'nothing is rounded');
  const wanted = fixedScale(target.type);
  if (wanted === scale) return digits;
  if (wanted !== null) return (i) => rescaled(digits(i), scale, wanted) ?? misfit(i);
  if (target.type.kind === 'decimal') return (i) => exactToDecimal(digits(i), scale);
  return (i) => losslessFloat(digits(i), scale) ?? misfit(i);
}

/** The Float that is the number, or that prints as it; null if there is none. */
function losslessFloat(digits: Exact, scale: number): number | null {
  if (scale === 0 && typeof digits === 'number') return digits;
  const float = nearestFloat(digits, scale);
  const exact = exactToDecimal(digits, scale);
  return float !== null && (same(floatToDecimal(float), exact) || same(floatToExactDecimal(float), exact))
    ? float
    : null;
}

/** A timestamp with a zone counts from 1970 in UTC, as iql's do, so the zone changes nothing. */
function moments(get: Getter<Exact>, microseconds: number | undefined, target: Target): Getter<Value> {
  return (i) => {
    const count = microseconds
      ? multiplyExact(get(i), microseconds)
      : (rescaled(get(i), 3, 0) ?? refuse(target, 'a time with nanoseconds', 'round it to microseconds first'));
    const moment = validTimestamp(count) ?? refuse(target, 'a time outside the years 1 to 9999');
    if (target.type.kind === 'timestamp') return moment;
    if (timeOfDay(moment) === 0) return timestampToDate(moment);
    return refuse(target, showValue(moment, TIMESTAMP), 'nothing is cut: a day must be at midnight UTC');
  };
}

/** The place of the first of the ascending `ends` that is beyond `index`. */
function firstBeyond(index: number, count: number, ends: Getter<Exact>): number {
  let [low, high] = [0, count];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (ends(middle) > index) high = middle;
    else low = middle + 1;
  }
  if (!(index >= 0) || low === count) throw damaged('an index points outside its values');
  return low;
}

/** An entry is converted when it is first used, so one that no row uses need not fit. */
function dictionaryValues(chunk: Chunk, target: Target): Getter<Value> {
  const { bitWidth, signed, isSigned } = chunk.type.indices;
  const keys = integers(chunk, bitWidth, signed ?? isSigned);
  const parts = chunk.dictionary?.data ?? [];
  const getters = parts.map((part) => valuesOf(part, target));
  const starts = [0];
  for (const [i, { length }] of parts.entries()) starts.push(starts[i] + length);
  const converted: Value[] = [];
  const entry = (key: number) => {
    const part = firstBeyond(key, parts.length, (i) => starts[i + 1]);
    return getters[part](key - starts[part]);
  };
  return (i) => {
    const key = Number(keys(i));
    converted[key] ??= entry(key);
    return converted[key];
  };
}

function runValues({ children: [runs, values] }: Chunk, target: Target): Getter<Value> {
  if (!values || values.length < runs.length) throw damaged('a run has no value');
  const [ends, get] = [integers(runs, runs.type.bitWidth), valuesOf(values, target)];
  return (i) => get(firstBeyond(i, runs.length, ends));
}

function lists(chunk: Chunk, { kind, element }: CollectionType, place: string): Getter<Value> {
  const { type, sizes, children } = chunk;
  if (!children[0]) throw damaged('a list has no elements');
  const get = valuesOf(children[0], { field: type.children[0], type: element, place: `${place}[]` });
  const offsets = offsetsOf(chunk);
  const fixed = type.typeId === ArrowType.FixedSizeList ? (type.stride ?? type.listSize) : undefined;
  const startOf = (i: number) => (fixed === undefined ? Number(offsets[i]) : i * fixed);
  return (i) => {
    const start = startOf(i);
    const end = sizes ? start + Number(sizes[i]) : startOf(i + 1);
    checkRange(start, end, children[0].length);
    const elements: Value[] = [];
    for (let at = start; at < end; at++) push(elements, get(at));
    return kind === 'bag' ? sortBag(elements) : elements;
  };
}

function structs({ type: given, children, length }: Chunk, type: StructType, target: Target): Getter<Value> {
  const { names, fields } = type;
  const { place } = target;
  if (!names && children.length !== fields.length) return () => refuse(target, `a struct of ${children.length}`);
  if (children.some((child) => child.length < length)) throw damaged('a field is shorter than its struct');
  const positions = names ? matchNames(given.children, type, place) : fields.map((_, i) => i);
  const getters = positions.map((at, i) => {
    if (at < 0) return () => null;
    const inner = names ? fieldPlace(place, names[i]) : `${place}[${i}]`;
    return valuesOf(children[at], { field: given.children[at], type: fields[i], place: inner });
  });
  return (i) => getters.map((get) => get(i));
}

/** For each field of a record, which of the `given` has its name, or -1 for a nullable one that is left out. */
export function matchNames(given: readonly ArrowField[], record: StructType, place: string): number[] {
  const names = record.names ?? [];
  const noun = place === '' ? 'column' : 'field';
  const mismatch = (problem: string) =>
    invalidInput(place, problem, `the ${noun}s are ${names.map(showName).join(', ')}`);
  const known = new Set(names);
  const positions = new Map<string, number>();
  for (const [i, field] of given.entries()) {
    const name = field.name ?? '';
    if (!known.has(name)) throw mismatch(`there is no ${noun} ${showName(name)}`);
    if (positions.has(name)) throw mismatch(`the ${noun} ${showName(name)} is given twice`);
    positions.set(name, i);
  }
  const missing = names.find((name, i) => !positions.has(name) && !record.fields[i].nullable);
  if (missing !== undefined) throw mismatch(`the ${noun} ${showName(missing)} is missing`);
  return names.map((name) => positions.get(name) ?? -1);
}
