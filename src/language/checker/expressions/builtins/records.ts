import {
  constant,
  each,
  field,
  isBottom,
  listOf,
  orEmpty,
  struct,
  unlessNull,
  widen,
} from '../../../../core/typed/build.ts';
import type { Expr } from '../../../../core/typed/expr.ts';
import { join, sameFields } from '../../../../core/typed/join.ts';
import {
  isCollection,
  NEVER,
  nullable,
  record,
  STRING,
  type StructType,
  type Type,
} from '../../../../core/typed/type.ts';
import type { Argument, Implementation } from '../../context/meaning.ts';
import type { Operation } from '../../context/operation.ts';
import { quoted, typeText } from '../../context/wording.ts';
import { argumentLike, readLike } from '../passed-values.ts';

/** For each field of `model`, where `type` has it. Null unless both have the same fields. */
function placesOf(type: StructType, model: StructType): number[] | null {
  if (sameFields(type, model)) return [...model.fields.keys()];
  if (!type.names || type.names.length !== model.names?.length) return null;
  const byName = new Map(type.names.map((name, i) => [name, i]));
  const places = model.names.map((name) => byName.get(name) ?? -1);
  return places.includes(-1) ? null : places;
}

/** The value with the fields of its records, at any depth, in the order that they have in `model`. */
function arranged(value: Expr, model: Type): Expr {
  const { type } = value;
  if (join(type, model)) return value;
  if (isCollection(type) && isCollection(model)) {
    const elements = each('row', orEmpty(value), (element) => arranged(element, model.element));
    return unlessNull(value, elements);
  }
  if (type.kind !== 'struct' || model.kind !== 'struct') return value;
  const places = placesOf(type, model);
  if (!places) return value;
  const present = widen(value, nullable(type, false));
  const fields = places.map((place, i) => arranged(field(present, place), model.fields[i]));
  return unlessNull(value, struct(fields, model.names));
}

/** The argument with its records' fields in the order of `model`, if that is what the two need to have a common type. */
export function arrangedLike(model: Argument, arg: Argument): Argument {
  if (model.value.kind === 'function' || arg.value.kind === 'function') return arg;
  const value = arranged(readLike(arg.value, model.value.type), model.value.type);
  return value !== arg.value && join(value.type, model.value.type) ? { ...arg, value } : arg;
}

function unpivot(it: Operation, arg: Argument): Expr {
  const row = it.matching(arg, 'a record', (type) => type.kind === 'struct' && !!type.names);
  if (isBottom(row.type)) return row;
  const { fields } = row.type as StructType;
  const names = (row.type as StructType).names as readonly string[];
  const refuse = (widest: Type, i: number) =>
    it.refuse(
      'type-mismatch',
      `needs fields of one type, but ${quoted(names[i])} is ${typeText(fields[i])} and those before it are ${typeText(widest)}`,
      [arg],
      { hint: 'give it a record of only the fields to turn into rows, or convert them with `toString`' },
    );
  const widest = fields.reduce((common, type, i) => join(common, type) ?? refuse(common, i), NEVER);
  const present = widen(row, nullable(row.type, false));
  const pair = ['name', 'value'];
  const items = names.map((name, i) => struct([constant(STRING, name), widen(field(present, i), widest)], pair));
  return unlessNull(row, listOf(record(pair, [STRING, widest]), items));
}

export const RECORDS: Record<string, Implementation> = {
  unpivot,
  readLike: (_, model, arg) => argumentLike(model, arg).value,
  arrangedLike: (_, model, arg) => arrangedLike(model, arg).value,
};
