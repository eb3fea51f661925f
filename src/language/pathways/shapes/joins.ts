// Attributes that are joined to a table by its key.
//
// A key with two values would repeat its row, so the join assumes that there is none, unless that is proven. A construct
// must stay readable all the same. It is therefore read from a narrower source: one without the joins that it does not
// need, and in which its own join assumes nothing.

import {
  type Collection,
  call,
  comprehension,
  constant,
  field,
  filter,
  generator,
  int,
  isNull,
  not,
  struct,
  widen,
} from '../../../core/typed/build.ts';
import type { Expr, Variable } from '../../../core/typed/expr.ts';
import { join } from '../../../core/typed/join.ts';
import type { Constraint, Violation } from '../../../core/typed/schema.ts';
import { substitution } from '../../../core/typed/substitute.ts';
import { fieldsUsed, newVariable, tablesUnder } from '../../../core/typed/traverse.ts';
import { BOOL, bag, INT, NULL, nullable, type StructType } from '../../../core/typed/type.ts';
import { hasOneValue } from './dependencies.ts';

/** A table without names: each element of `source`, as `row`, gives one row of `values`. */
export interface Rows {
  readonly source: Collection;
  readonly row: Variable;
  readonly values: readonly Expr[];
}

export interface Join {
  readonly attribute: string;
  /** Flat tuples of a key and a value. */
  readonly pairs: Collection;
  /** Where the key's columns are among the values of the rows that it is joined to. */
  readonly keyPlaces: readonly number[];
  readonly assumes?: Constraint;
}

/**
 * Makes a source again for a reader of only the fields `used`, where the field `own` may have several values for a key.
 * The values of the result stand for the source's fields. It gives null if there is nothing to leave out.
 */
type Narrowing = (used: ReadonlySet<number>, own: number | undefined) => Rows | null;

/** The narrowing of each source that contains a join with an assumption. Other sources have none. */
const narrowings = new WeakMap<Expr, Narrowing>();

const LEFT_OUT = constant(NULL, null);

/** `[v | {k, v} <- pairs; same k keys; v != null]` */
export function valuesAt(keys: readonly Expr[], pairs: Collection): Collection {
  const pair = generator('pair', pairs);
  const matches = keys.map((key, i) => {
    const given = field(pair.variable, i);
    const type = join(key.type, given.type) ?? key.type;
    return filter(call('same', BOOL, widen(given, type), widen(key, type)));
  });
  const value = field(pair.variable, keys.length);
  return comprehension([pair, ...matches, filter(not(isNull(value)))], value);
}

function distinctValuesAt(keys: readonly Expr[], pairs: Collection): Collection {
  const values = valuesAt(keys, pairs);
  return call('distinct', values.type, values) as Collection;
}

/** `[{…values, v} | row <- source; v <- orNull (distinct (valuesAt key))]` */
export function joinedSource(rows: Rows, joining: Join): Collection {
  const { attribute, pairs, keyPlaces, assumes } = joining;
  const loop = generator('row', rows.source);
  const parts = rows.values.map(substitution(rows.row, loop.variable));
  const values = distinctValuesAt(
    keyPlaces.map((place) => parts[place]),
    pairs,
  );
  const result = generator(attribute, call('orNull', bag(nullable(values.type.element)), values) as Collection);
  const source = { ...comprehension([loop, result], struct([...parts, result.variable])), ...(assumes && { assumes }) };
  if (!assumes && !narrowings.has(rows.source)) return source;
  narrowings.set(source, (used, own) => {
    const last = parts.length;
    const inner = narrowedTo(rows, used.has(last) ? new Set([...used, ...keyPlaces]) : used, own);
    if (!used.has(last)) return { ...inner, values: [...inner.values, LEFT_OUT] };
    const isExempt = own === last && assumes !== undefined;
    if (!isExempt && inner.source === rows.source) return null;
    return fieldsOf(joinedSource(inner, isExempt ? { ...joining, assumes: undefined } : joining));
  });
  return source;
}

/** What `append` makes of the members, each of whose elements is the tuple of a member's values. */
export function unitedSource(members: readonly Rows[], append: (members: readonly Rows[]) => Collection): Collection {
  const source = append(members);
  if (!members.some((member) => narrowings.has(member.source))) return source;
  narrowings.set(source, (used, own) => {
    const inner = members.map((member) => narrowedTo(member, used, own));
    return inner.every((member, i) => member.source === members[i].source)
      ? null
      : fieldsOf(unitedSource(inner, append));
  });
  return source;
}

/** The same values, from a source without the assuming joins that they do not need. `own` is the construct's value. */
export function narrowed(rows: Rows, own?: Expr): Rows {
  const narrowing = narrowings.get(rows.source);
  if (!narrowing) return rows;
  // Over a remote table all fields count, since its stored rows serve only one plan.
  const isRemote = [...tablesUnder(rows.source).values()].some(({ remote }) => remote);
  const narrower = narrowing(fieldsUsed(rows.row, isRemote ? [rows.row] : rows.values), own && placeOf(own, rows.row));
  if (!narrower) return rows;
  return { ...narrower, values: rows.values.map(substitution(rows.row, struct(narrower.values))) };
}

function narrowedTo(rows: Rows, used: ReadonlySet<number>, own: number | undefined): Rows {
  const values = rows.values.map((value, i) => (used.has(i) ? value : LEFT_OUT));
  return narrowed({ ...rows, values }, own === undefined ? undefined : values[own]);
}

function fieldsOf(source: Collection): Rows {
  const row = newVariable('row', source.type.element);
  return { source, row, values: (row.type as StructType).fields.map((_, i) => field(row, i)) };
}

function placeOf(value: Expr, row: Variable): number | undefined {
  if (value.kind === 'widen') return placeOf(value.of, row);
  return value.kind === 'field' && value.of === row ? value.index : undefined;
}

/**
 * The constraint that no key has two values, or undefined if that is proven. `keys` gives the key's columns, called
 * `names`. Its query is `[{key, v} | row <- source; let vs = distinct (valuesAt key); size vs > 1; v <- vs]`, which
 * shares its stored state with the join.
 */
export function oneValueForEachKey(
  keys: Rows,
  names: readonly string[] | null,
  pairs: Collection,
  about: { readonly name: string; readonly violation: Violation },
): Constraint | undefined {
  if (hasOneValue(valuesAt(keys.values, pairs))) return undefined;
  const { source, row, values: columns } = narrowed(keys);
  const loop = generator('row', source);
  const key = columns.map(substitution(row, loop.variable));
  const values = distinctValuesAt(key, pairs);
  const hasSeveral = filter(call('less', BOOL, int(1), sizeOf(values)));
  const value = generator('value', values);
  const shownKey = key.length === 1 && !names ? key[0] : struct(key, names);
  return { ...about, definition: comprehension([loop, hasSeveral, value], struct([shownKey, value.variable])) };
}

export function sizeOf(source: Collection): Expr {
  const [element, accumulator] = [newVariable('x', source.type.element), newVariable('rest', INT)];
  const step = call('addExact', INT, int(1), accumulator);
  return { kind: 'fold', type: INT, source, element, accumulator, step, seed: int(0) };
}
