import { toHost } from '../../core/conversions/to-host.ts';
import type { Type } from '../../core/typed/type.ts';
import { memoized } from '../../core/values/memoized.ts';
import { unchanged, type Value } from '../../core/values/value.ts';
import { decimalWriter } from './decimal-writer.ts';

type Converter = (value: Value) => unknown;

const SLOT_BITS = 6;

/** V8 pools what it learns about functions of the same text, and rows of different names would then slow each other. */
let serial = 0;

/** As `toHost`, for the rows of a view's changes. It is generated, so that each field has its own place in the code. */
export const converterOf = memoized((type: Type): Converter => {
  // Assigning to such a name as `__proto__` would not make a field.
  if (type.kind !== 'struct' || type.names?.some((name) => name in Object.prototype)) return toHost(type);
  const { names, fields } = type;
  const writers = fields.map((field) =>
    field.kind === 'decimal' && field.scale ? decimalWriter(field.scale) : toHost(field),
  );
  const values = writers.map((writer, i) => (writer === unchanged ? `value[${i}]` : `write${i}(value[${i}])`));
  const source = `'use strict'; // ${serial++}
${fields.map((field, i) => `const name${i} = names[${i}];\n${writerSource(field, i)}`).join('\n')}
function Row(value) {
${names ? values.map((value, i) => `this[name${i}] = ${value};`).join('\n') : ''}
}
Row.prototype = Object.prototype;
return (value) => (value === null ? null : ${names ? 'new Row(value)' : `[${values}]`});`;
  // V8 interns a string that has been a key, and then compares it by its address.
  const keys = names?.map((name) => Object.keys({ [name]: null })[0]) ?? [];
  return new Function('names', 'writers', source)(keys, writers);
});

/** Whether a row is its own JavaScript form, so that one which nothing else holds need not be copied. */
export function needsNoConversion(type: Type): boolean {
  return type.kind === 'struct' && !type.names && type.fields.every((field) => toHost(field) === unchanged);
}

/** A row that leaves has often entered a moment ago, so the texts of a field's latest numbers are kept. */
function writerSource({ kind }: Type, i: number): string {
  if (kind !== 'decimal' && kind !== 'date' && kind !== 'timestamp') return `const write${i} = writers[${i}];`;
  return `const text${i} = writers[${i}], numbers${i} = new Float64Array(${1 << SLOT_BITS}).fill(NaN);
const texts${i} = Array.from(numbers${i}, () => '');
const write${i} = (value) => {
if (typeof value !== 'number') return text${i}(value);
const slot = Math.imul(value, 0x9e3779b1) >>> ${32 - SLOT_BITS};
if (numbers${i}[slot] === value) return texts${i}[slot];
const text = text${i}(value);
numbers${i}[slot] = value;
return (texts${i}[slot] = text);
};`;
}
