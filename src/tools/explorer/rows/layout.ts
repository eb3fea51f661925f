// How an element is spread over columns, and shown in them.
import { createHash } from 'node:crypto';
import { showCell, showLiteral } from '../../../core/conversions/show.ts';
import { isMoment, isNumber, isScalar } from '../../../core/typed/build.ts';
import type { Expr } from '../../../core/typed/expr.ts';
import { provableKey } from '../../../core/typed/keys.ts';
import { isCollection, resultRowType, type StructType, showType, type Type, tuple } from '../../../core/typed/type.ts';
import { hashValue } from '../../../core/values/hash.ts';
import { substring } from '../../../core/values/text.ts';
import type { Value } from '../../../core/values/value.ts';
import { MAX_CELL_LENGTH } from '../limits.ts';
import type { Cell, Column, Row } from '../protocol.ts';
import { KEY_MARK } from '../trace/protocol.ts';

/** The type of a row: a value that is no collection is its own one row. */
export function elementType(type: Type): Type {
  return resultRowType(type);
}

/** A struct that may be null keeps to one column, where null differs from a struct of nulls. */
export function isSpread(element: Type): element is StructType {
  return element.kind === 'struct' && !element.nullable && element.fields.length > 0;
}

export function columnTypes(element: Type): readonly Type[] {
  return isSpread(element) ? element.fields : [element];
}

/** The columns that tell the rows apart, or null. A single value needs none. */
export function keyOf(expr: Expr): readonly number[] | null {
  return isCollection(expr.type) ? provableKey(expr) : [];
}

export function columnsOf(element: Type, key: readonly number[] = []): Column[] {
  return columnTypes(element).map((type, i) => ({
    name: isSpread(element) ? (element.names?.[i] ?? `${i + 1}`) : 'value',
    type: showType(type),
    kind: kindOf(type),
    isKey: key.includes(i),
  }));
}

function kindOf(type: Type): Column['kind'] {
  if (isNumber(type)) return 'number';
  if (isMoment(type)) return 'time';
  if (type.kind === 'bool') return 'bool';
  return isScalar(type) ? 'text' : 'nested';
}

export function shownRow(value: Value, element: Type, key: readonly number[] | null = null): Row {
  const values = isSpread(element) ? (value as readonly Value[]) : [value];
  const token = valueToken(value, element) + (key ? KEY_MARK + valueToken(...keyPart(value, element, key)) : '');
  return { cells: columnTypes(element).map((type, i) => cellOf(values[i], type)), token };
}

export function cellOf(value: Value, type: Type): Cell {
  if (value === null) return null;
  // Every element takes at least a character, so later ones would be cut anyway.
  const text = showCell(isCollection(type) ? (value as readonly Value[]).slice(0, MAX_CELL_LENGTH) : value, type);
  const start = text.length > MAX_CELL_LENGTH ? substring(1, MAX_CELL_LENGTH, text) : text;
  return start.length < text.length ? { cut: start } : text;
}

/** A quick hash to find the row by, and a digest to be sure of it. Nothing has to be remembered for a token. */
export function valueToken(value: Value, element: Type): string {
  const digest = createHash('sha256').update(showLiteral(value, element)).digest('base64url');
  return `${hashValue(value)}.${digest.slice(0, 22)}`;
}

/** A row with a key is still itself when its other columns have changed. */
export function hasToken(token: string, element: Type, key: readonly number[] | null): (value: Value) => boolean {
  const [ofValue, ofKey] = token.split(KEY_MARK);
  const wanted = key && ofKey ? ofKey : ofValue;
  const hash = Number.parseInt(wanted, 10);
  return (row) => {
    const [value, type] = key && ofKey ? keyPart(row, element, key) : [row, element];
    return hashValue(value) === hash && valueToken(value, type) === wanted;
  };
}

function keyPart(row: Value, element: Type, key: readonly number[]): [Value, Type] {
  if (!isSpread(element)) return key.length > 0 ? [row, element] : [[], tuple([])];
  const pick = <T>(all: readonly T[]) => key.map((i) => all[i]);
  const type = { ...element, fields: pick(element.fields), names: element.names && pick(element.names) };
  return [pick(row as readonly Value[]), type];
}
