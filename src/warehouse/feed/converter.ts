import { toHost } from '../../core/conversions/to-host.ts';
import type { Type } from '../../core/typed/type.ts';
import { memoized } from '../../core/values/memoized.ts';
import { unchanged, type Value } from '../../core/values/value.ts';

type Converter = (value: Value) => unknown;

const SLOT_BITS = 6;

/** V8 pools what it learns about functions of the same text, and rows of different names would then slow each other. */
let serial = 0;

/** As `toHost`, for the rows of a view's changes. It is generated, so that each field has its own place in the code. */
export const converterOf = memoized((type: Type): Converter => {
  if (type.kind !== 'struct') return toHost(type);
  const { names, fields } = type;
  const writers = fields.map(writerOf);
  const values = writers.map((writer, i) => (writer === unchanged ? `value[${i}]` : `write${i}(value[${i}])`));
  // A copy has every field as its own already, so assigning to `__proto__` sets that field and not the prototype.
  const blank = Object.fromEntries(names?.map((name) => [name, null]) ?? []);
  const body = names
    ? `const row = { ...blank };\n${values.map((value, i) => `row[name${i}] = ${value};\n`).join('')}return row;`
    : `return [${values}];`;
  const source = `'use strict'; // ${serial++}
${fields.map((_, i) => `const name${i} = names[${i}], write${i} = writers[${i}];`).join('\n')}
return (value) => {
if (value === null) return null;
${body}
};`;
  // V8 interns a string that has been a key, and then compares it by its address.
  const keys = names?.map((name) => Object.keys({ [name]: null })[0]) ?? [];
  return new Function('names', 'writers', 'blank', source)(keys, writers, blank);
});

/** A row that leaves has often entered a moment ago, so the texts of a field's latest numbers are kept. */
function writerOf(type: Type): Converter {
  const write = toHost(type);
  if (type.kind !== 'decimal' && type.kind !== 'date' && type.kind !== 'timestamp') return write;
  const numbers = Array.from({ length: 1 << SLOT_BITS }, () => Number.NaN);
  const texts: unknown[] = numbers.map(() => '');
  return (value) => {
    if (typeof value !== 'number') return write(value);
    const slot = Math.imul(value, 0x9e3779b1) >>> (32 - SLOT_BITS);
    if (numbers[slot] !== value) {
      texts[slot] = write(value);
      numbers[slot] = value;
    }
    return texts[slot];
  };
}
