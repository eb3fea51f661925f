// PostgreSQL's types, and its text for their values.
import type { TableSchema } from '../../../core/typed/schema.ts';
import {
  BOOL,
  DATE,
  decimal,
  FLOAT,
  INT,
  isCollection,
  list,
  nullable,
  STRING,
  showName,
  showType,
  TIMESTAMP,
  type Type,
} from '../../../core/typed/type.ts';
import { decimalAtScale, stringToDecimal } from '../../../core/values/decimal.ts';
import { stringToInt } from '../../../core/values/exact.ts';
import { Failure } from '../../../core/values/failure.ts';
import { stringToFloat } from '../../../core/values/float.ts';
import { readIsoDate, stringToTimestamp } from '../../../core/values/time-text.ts';
import { compare, type Value } from '../../../core/values/value.ts';
import { showText } from '../../messages.ts';
import { type Unfit, unfit } from '../../rejects.ts';
import type { Binding } from './binding.ts';
import type { Attribute } from './catalog.ts';

/** Gives null for a text that the type cannot hold. */
type Parser = (text: string) => Value;

const LARGEST_FIXED_SCALE = 18;
const SCALARS = new Map<string, Type>([
  ['int2', INT],
  ['int4', INT],
  ['int8', INT],
  ['oid', INT],
  ['float4', FLOAT],
  ['float8', FLOAT],
  ['bool', BOOL],
  ['date', DATE],
  ['timestamp', TIMESTAMP],
  ['timestamptz', TIMESTAMP],
]);

export function naturalType({ base, modifier, isArray, isRequired }: Attribute): Type {
  const scalar = base === 'numeric' ? numericType(modifier) : (SCALARS.get(base) ?? STRING);
  return nullable(isArray ? list(nullable(scalar)) : scalar, !isRequired);
}

/** After an offset of 4, the modifier's low 11 bits are the scale, with a sign. */
function numericType(modifier: number): Type {
  if (modifier < 0) return decimal(null);
  const scale = ((modifier - 4) << 21) >> 21;
  return scale <= 0 ? INT : decimal(scale > LARGEST_FIXED_SCALE ? null : scale);
}

/** Whether a column may be declared with this type. Each value must then fit as well. */
export function canRead(attribute: Attribute, declared: Type): boolean {
  const asNumber = attribute.base === 'money' ? { ...attribute, base: 'numeric', modifier: -1 } : attribute;
  return fits(naturalType(asNumber), declared);
}

function fits(natural: Type, declared: Type): boolean {
  if (declared.kind === 'string') return true;
  if (isCollection(declared)) return isCollection(natural) && fits(natural.element, declared.element);
  if (natural.kind === 'int' || natural.kind === 'decimal') return ['int', 'decimal', 'float'].includes(declared.kind);
  return natural.kind === declared.kind || (natural.kind === 'date' && declared.kind === 'timestamp');
}

/** NaN and the infinities are null in a Float. */
function readsAsNull(text: string, { kind }: Type): boolean {
  return kind === 'float' && (text === 'NaN' || text === 'Infinity' || text === '-Infinity');
}

function parserOf(type: Type, attribute: Attribute): Parser {
  const parse = plainParserOf(type, attribute);
  const isAmount = attribute.base === 'money' && type.kind !== 'string' && !isCollection(type);
  return isAmount ? (text) => parse(amountOf(text, attribute.modifier)) : parse;
}

/** Every locale prints all the digits of `money`, and a negative amount with a minus or in parentheses. */
function amountOf(text: string, scale: number): string {
  const digits = text.replace(/\D/g, '').padStart(scale + 1, '0');
  const sign = /[-(]/.test(text) ? '-' : '';
  return sign + (scale === 0 ? digits : `${digits.slice(0, -scale)}.${digits.slice(-scale)}`);
}

function plainParserOf(type: Type, attribute: Attribute): Parser {
  switch (type.kind) {
    case 'int':
      return (text) => stringToInt(text) ?? atScale(text, 0);
    case 'decimal': {
      const { scale } = type;
      return scale === null ? stringToDecimal : (text) => atScale(text, scale);
    }
    case 'float':
      return stringToFloat;
    case 'bool':
      return (text) => (text === 't' ? true : text === 'f' ? false : null);
    case 'date':
      return readIsoDate;
    case 'timestamp':
      return stringToTimestamp;
    case 'list':
      return arrayParser(type.element, attribute);
    case 'bag': {
      const parse = arrayParser(type.element, attribute);
      return (text) => parse(text)?.sort(compare) ?? null;
    }
    default:
      // PostgreSQL ignores the trailing spaces of a `char(n)`.
      return attribute.base === 'bpchar' ? unpadded : (text) => text;
  }
}

function unpadded(text: string): string {
  let end = text.length;
  while (text[end - 1] === ' ') end--;
  return text.slice(0, end);
}

function atScale(text: string, scale: number): Value {
  const number = stringToDecimal(text);
  return number && decimalAtScale(number, scale);
}

/** A list cannot hold an array of several dimensions, or one that does not start at 1. */
function arrayParser(element: Type, attribute: Attribute): (text: string) => Value[] | null {
  const parse = parserOf(element, attribute);
  return (text) => {
    if (text[0] !== '{' || text[1] === '{') return null;
    const values: Value[] = [];
    for (let start = 1; start < text.length - 1; ) {
      const end = elementEnd(text, start);
      const written = text.slice(start, end);
      const isNull = written === 'NULL' || readsAsNull(written, element);
      const value = isNull ? null : parse(written[0] === '"' ? written.slice(1, -1).replace(/\\(.)/gs, '$1') : written);
      if (value === null && !(isNull && element.nullable)) return null;
      values.push(value);
      start = end + 1;
    }
    return values;
  };
}

function elementEnd(text: string, start: number): number {
  let isQuoted = false;
  let at = start;
  for (; at < text.length - 1 && (isQuoted || text[at] !== ','); at++) {
    if (text[at] === '\\') at++;
    else if (text[at] === '"') isQuoted = !isQuoted;
  }
  return at;
}

/** Turns PostgreSQL's text for a cell into a declared column's value, or into undefined if it does not fit. */
export function cellReader(
  { table, attributes }: Binding,
  position: number,
): (text: string | null) => Value | undefined {
  const { type } = table.columns[position];
  const parse = parserOf(type, attributes[position]);
  const absent = type.nullable ? null : undefined;
  return (text) => (text === null || readsAsNull(text, type) ? absent : (parse(text) ?? undefined));
}

/**
 * For a text that does not fit: an `Unfit` if the table has `rejects`, and otherwise it fails. `textOf` gives the row's
 * text at a position, and `place` names the row if its table has no key.
 */
export function unfitCell(
  table: TableSchema,
  position: number,
  textOf: (position: number) => string | null | undefined,
  place: string,
): Unfit {
  const shown = (i: number) => {
    const text = textOf(i);
    return typeof text === 'string' ? showText(text) : 'null';
  };
  const key = table.key.map((i) => `${showName(table.columns[i].name)} = ${shown(i)}`).join(', ');
  const { name, type } = table.columns[position];
  const text = textOf(position) ?? null;
  const problem = `has ${shown(position)} in column ${showName(name)}, which ${showType(type)} cannot hold`;
  if (table.source?.options.rejects)
    return unfit({ place: key || place, column: name, text, reason: `this row ${problem}` });
  const wider = text === null || readsAsNull(text, type) ? nullable(type) : nullable(STRING, type.nullable);
  throw new Failure(
    'bad-value',
    `${key ? `the row with ${key}` : place} of ${table.name} ${problem}`,
    `declare the column as ${showType(wider)}, or mend the row`,
  );
}
