import { type CollectionType, type StructType, showName, showType, type Type } from '../typed/type.ts';
import { sortBag } from '../values/collections.ts';
import { Failure } from '../values/failure.ts';
import { checkSize, push } from '../values/limits.ts';
import type { Value } from '../values/value.ts';
import { describeInput, isRecordLike, scalarForm } from './host-scalars.ts';

type Reader = (input: unknown) => Value;

/** Gives null, or throws, for input that is no value of the type. */
type Fallback = (input: unknown, hint?: string) => null;

// Unlike `Object.hasOwn`, this costs nothing on the key of a `for … in`.
const ownsProperty = Object.prototype.hasOwnProperty;

/** `place` is the path of field names to the input; empty for the whole of it. */
export function invalidInput(place: string, problem: string, hint?: string): Failure {
  return new Failure('invalid-value', place === '' ? problem : `${place}: ${problem}`, hint);
}

export function fieldPlace(place: string, name: string): string {
  return place === '' ? showName(name) : `${place}.${showName(name)}`;
}

function collectionReader(type: CollectionType, place: string, otherwise: Fallback): Reader {
  const read = reader(type.element, `${place}[]`);
  return (input) => {
    if (!Array.isArray(input)) return otherwise(input, 'pass an array');
    checkSize(input.length);
    const elements: Value[] = [];
    for (const element of input) push(elements, read(element));
    return type.kind === 'bag' ? sortBag(elements) : elements;
  };
}

function tupleReader({ fields }: StructType, place: string, otherwise: Fallback): Reader {
  const readers = fields.map((field, i) => reader(field, `${place}[${i}]`));
  return (input) => {
    if (!Array.isArray(input) || input.length !== fields.length) {
      return otherwise(input, `pass an array of ${fields.length}`);
    }
    return readers.map((read, i) => read(input[i]));
  };
}

function recordReader(names: readonly string[], fields: readonly Type[], place: string, otherwise: Fallback): Reader {
  const readers = fields.map((field, i) => reader(field, fieldPlace(place, names[i])));
  const positions = new Map(names.map((name, i) => [name, i]));
  const blank: Value[] = names.map(() => null);
  const hint = `the fields are ${names.map(showName).join(', ')}`;
  return (input) => {
    if (typeof input !== 'object' || input === null || Array.isArray(input)) return otherwise(input, 'pass an object');
    const row = blank.slice();
    let given = 0;
    for (const name in input) {
      if (!ownsProperty.call(input, name)) continue;
      const position = name === names[given] ? given : positions.get(name);
      if (position === undefined) throw invalidInput(place, `there is no field ${showName(name)}`, hint);
      row[position] = readers[position]((input as Record<string, unknown>)[name]);
      given++;
    }
    if (given === names.length) return row;
    if (!isRecordLike(input) || (given === 0 && Symbol.iterator in input))
      return otherwise(input, 'pass a plain object');
    for (const [i, name] of names.entries()) {
      // A class may give a field by a getter. What every object inherits is no field.
      if (name in input && !ownsProperty.call(input, name) && !(name in Object.prototype))
        row[i] = readers[i](input[name]);
    }
    const missing = fields.findIndex((field, i) => !field.nullable && row[i] === null);
    if (missing >= 0) throw invalidInput(place, `the field ${showName(names[missing])} is missing`, hint);
    return row;
  };
}

function reader(type: Type, place: string): Reader {
  const otherwise: Fallback = (input, hint) => {
    if (type.nullable && (input === null || input === undefined)) return null;
    throw invalidInput(place, `expected ${showType(type)}, got ${describeInput(input)}`, hint);
  };
  switch (type.kind) {
    case 'list':
    case 'bag':
      return collectionReader(type, place, otherwise);
    case 'struct':
      return type.names ? recordReader(type.names, type.fields, place, otherwise) : tupleReader(type, place, otherwise);
    default: {
      const { read, hint } = scalarForm(type);
      return (input) => read(input) ?? otherwise(input, hint);
    }
  }
}

/** Reads JavaScript values as values of one type. What does not fit exactly is a `Failure` that names the field. */
export function fromHost(type: Type): Reader {
  return reader(type, '');
}
