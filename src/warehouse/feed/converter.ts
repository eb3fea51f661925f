import { interned } from '../../core/conversions/host-scalars.ts';
import { toHost } from '../../core/conversions/to-host.ts';
import type { StructType, Type } from '../../core/typed/type.ts';
import { memoized } from '../../core/values/memoized.ts';
import { unchanged, type Value } from '../../core/values/value.ts';
import { numberAt } from '../../engine/codegen/cells.ts';
import type { Column } from '../../engine/state/column.ts';
import { decimalText } from './decimal-text.ts';

const SLOT_BITS = 6;
/** V8 would not optimise the code for a wider row. */
const MOST_FIELDS = 200;

/** V8 pools what it learns about functions of the same text, and rows of different names would then slow each other. */
let serial = 0;

/** As `toHost`, for the rows of a view's changes. It is generated, so that each field has its own place in the code. */
export const converterOf = memoized((type: Type): ((value: Value) => unknown) => {
  if (!isBuildable(type)) return toHost(type);
  return builder(type, [], (i) => `value = from[${i}];`);
});

/** As `converterOf`, for the fields that a row has in these columns. */
export function cellConverter(type: StructType, columns: readonly Column[]): (row: number) => unknown {
  return builder(type, columns, (i) => {
    const cell = `value = ${numberAt(`column${i}`, 'from')};`;
    if (columns[i].kind === 'coded') return `${cell} value = dictionary.value(value);`;
    return `${cell} if (value > ${Number.MAX_SAFE_INTEGER} || value === -Infinity) value = column${i}.get(from);`;
  });
}

/** Assigning to such a name as `__proto__` would not make a field. */
export function isBuildable(type: Type): type is StructType {
  return (
    type.kind === 'struct' && type.fields.length <= MOST_FIELDS && !type.names?.some((name) => name in Object.prototype)
  );
}

/** Generates a function of `from`. `read` gives the code that puts a field into `value`. */
function builder({ names, fields }: StructType, columns: readonly Column[], read: (i: number) => string) {
  const writers = fields.map(toHost);
  const each = (code: (i: number) => string) => fields.map((_, i) => code(i)).join('\n');
  const convert = (i: number) => (writers[i] === unchanged ? '' : conversion(fields[i], i));
  const values = each((i) => `field${i},`);
  const source = `'use strict'; // ${serial++}
const { names, writers, columns, decimalText, numbers, texts } = given;
const dictionary = columns[0]?.dictionary;
${each((i) => `const name${i} = names[${i}], write${i} = writers[${i}], column${i} = columns[${i}];`)}
function Row(${values}) {
${each((i) => `this[name${i}] = field${i};`)}
}
Row.prototype = Object.prototype;
return (from) => {
if (from === null) return null;
let value, slot;
${each((i) => `${read(i)}\n${convert(i)}\nconst field${i} = value;`)}
return ${names ? `new Row(${values})` : `[${values}]`};
};`;
  const keys = names?.map(interned) ?? [];
  const slots = writers.every((writer) => writer === unchanged) ? 0 : fields.length << SLOT_BITS;
  const numbers = new Float64Array(slots).fill(Number.NaN);
  const given = { names: keys, writers, columns, decimalText, numbers, texts: Array.from(numbers, () => '') };
  return new Function('given', source)(given);
}

/** A row that leaves has often entered a moment ago, so the texts of a field's latest numbers are kept. */
function conversion(type: Type, i: number): string {
  const plain = `value = write${i}(value);`;
  if (type.kind !== 'decimal' && type.kind !== 'date' && type.kind !== 'timestamp') return plain;
  const text = type.kind === 'decimal' && type.scale ? `decimalText(value, ${type.scale})` : `write${i}(value)`;
  return `if (typeof value !== 'number') ${plain}
else {
slot = ${i << SLOT_BITS} + (Math.imul(value, 0x9e3779b1) >>> ${32 - SLOT_BITS});
if (numbers[slot] !== value) {
texts[slot] = ${text};
numbers[slot] = value;
}
value = texts[slot];
}`;
}
