// Table shapes, and the queries that read them.

import {
  type Collection,
  call,
  comprehension,
  constant,
  field,
  filter,
  generator,
  isNull,
  not,
  orEmpty,
  struct,
  widen,
} from '../../../core/typed/build.ts';
import type { Expr, Variable } from '../../../core/typed/expr.ts';
import { rowType, type TableSchema } from '../../../core/typed/schema.ts';
import { substitution } from '../../../core/typed/substitute.ts';
import { children as childrenOf, freeVariables, newVariable } from '../../../core/typed/traverse.ts';
import { BOOL, bag, INT, NEVER, nullable, type Type, tuple } from '../../../core/typed/type.ts';
import { invariant } from '../../../core/values/invariant.ts';
import { memoized } from '../../../core/values/memoized.ts';
import type { Attribute, SchemaShape, TableShape } from '../../checker/catalog/schemas.ts';
import { narrowed } from './joins.ts';

export function asBag(expr: Expr): Collection {
  const rows = orEmpty(expr);
  return widen(rows, bag(rows.type.element)) as Collection;
}

export function voidOf(element: Type = NEVER): Collection {
  return constant(bag(element), []) as Collection;
}

/** A table with one row for each element, and no attributes yet. */
export function overElements(rows: Expr): TableShape {
  const source = asBag(rows);
  return { source, row: newVariable('row', source.type.element), keys: null, attributes: [], unique: null, since: 0 };
}

/** A table with a row for each record of a collection, and no key. */
export function ofRecords(rows: Expr, names: readonly string[]): TableShape {
  const table = overElements(rows);
  return { ...table, attributes: names.map((name, i) => ({ name, value: field(table.row, i), since: 0 })) };
}

export const ofStored = memoized((origin: TableSchema): TableShape => {
  const table = ofRecords(
    { kind: 'table', type: bag(rowType(origin)), table: origin, numbered: false },
    origin.columns.map(({ name }) => name),
  );
  const attributes = table.attributes.map((attribute, i) => ({
    ...attribute,
    stored: origin.columns[i].type,
    column: origin.columns[i],
  }));
  const keys = origin.key.length > 0 ? origin.key.map((i) => attributes[i].value) : null;
  return { ...table, attributes, keys, unique: keys, origin, children: origin.children };
});

/** The table as a view or step of `epoch` sees it: without what was added later, or lost at the source. */
export function tableAt(shape: SchemaShape, name: string, epoch: number): TableShape | undefined {
  const table = shape.get(name);
  if (!table || table.since > epoch || table.lost) return undefined;
  const attributes = table.attributes.filter(({ since, lost }) => since <= epoch && !lost);
  return attributes.length === table.attributes.length ? table : { ...table, attributes };
}

/** The attributes that are constructs, which an XML element's `node` and `parent` are not. */
export function ownAttributes({ attributes, children }: TableShape): readonly Attribute[] {
  return children ? attributes.slice(2) : attributes;
}

/** The names `a` for which the table has a construct `<<t,a>>`. */
export function constructsOf(table: TableShape): string[] {
  return [...ownAttributes(table).map(({ name }) => name), ...(table.children ?? [])];
}

export function keysOf({ keys, attributes }: TableShape): readonly Expr[] {
  return keys ?? attributes.map(({ value }) => value);
}

const partsOf = ({ keys, attributes }: TableShape) => [...(keys ?? []), ...attributes.map(({ value }) => value)];

export function keyOf(table: TableShape): Expr {
  const keys = keysOf(table);
  return keys.length === 1 ? keys[0] : struct(keys);
}

export function recordOf({ attributes }: Pick<TableShape, 'attributes'>): Expr {
  return struct(
    attributes.map(({ value }) => value),
    attributes.map(({ name }) => name),
  );
}

/** A query that takes at most one result from each element of a table's source. */
interface Selection extends Pick<TableShape, 'source' | 'row' | 'unique'> {
  readonly head: Expr;
  readonly conditions: readonly Expr[];
}

const selections = new WeakMap<Expr, Selection>();

export function select(
  { source, row, unique }: Pick<TableShape, 'source' | 'row' | 'unique'>,
  head: Expr,
  conditions: readonly Expr[] = [],
): Collection {
  // A subquery might bind `row` too, and then the loop needs a new variable. Otherwise nothing is copied.
  const isFlat = [head, ...conditions].every(bindsNothing);
  const loop = { ...generator('row', source), ...(isFlat && { variable: row }) };
  const bound = isFlat ? (expr: Expr) => expr : substitution(row, loop.variable);
  const result = comprehension([loop, ...conditions.map((condition) => filter(bound(condition)))], bound(head));
  selections.set(result, { source, row, unique, head, conditions: conditions.filter(mayFail) });
  return result;
}

const bindsNothing = memoized(
  (expr: Expr): boolean =>
    !['comprehension', 'fold', 'scan', 'expand'].includes(expr.kind) && childrenOf(expr).every(bindsNothing),
);

function mayFail(condition: Expr): boolean {
  return condition.kind !== 'constant' || condition.value !== true;
}

/** Recognises a query that only filters and maps the rows of one table, through any depth of comprehensions. */
export function asSelection(query: Expr): Selection | undefined {
  if (selections.has(query) || query.kind !== 'comprehension') return selections.get(query);
  const [first, ...rest] = query.qualifiers;
  const conditions = rest.flatMap((qualifier) => (qualifier.kind === 'filter' ? [qualifier.condition] : []));
  const inner = first?.kind === 'generator' && conditions.length === rest.length && asSelection(first.source);
  if (!inner) return undefined;
  const bound = substitution((first as { variable: Variable }).variable, inner.head);
  return { ...inner, head: bound(query.head), conditions: [...inner.conditions, ...conditions.map(bound)] };
}

export function readRows(table: TableShape): Collection {
  return select(table, recordOf(table));
}

/** Each key with the value, where there is one. */
export function readPairs(table: TableShape, value: Expr): Collection {
  return select(table, struct([...keysOf(table), widen(value, nullable(value.type, false))]), [not(isNull(value))]);
}

/** Undefined if the table has no such construct. */
export function readConstruct(shape: SchemaShape, table: TableShape, name: string | null): Collection | undefined {
  const attribute = ownAttributes(table).find((own) => own.name === name);
  if (name === null || attribute) {
    // The joins that brought other attributes add nothing to this construct: no repeats, and no lineage.
    const own = table.keys ? withoutSpentJoins({ ...table, attributes: attribute ? [attribute] : [] }, true) : table;
    return attribute ? readPairs(own, table.keys ? own.attributes[0].value : attribute.value) : select(own, keyOf(own));
  }
  if (!table.children?.includes(name)) return undefined;
  const given = table.nestings?.get(name);
  if (given) return given;
  const child = shape.get(name);
  if (!child?.children) return voidOf(tuple([INT, INT]));
  const parents = generator('parent', select(table, keyOf(table)));
  const children = generator('child', select(child, struct([child.attributes[1].value, keyOf(child)])));
  const isChild = call('equal', BOOL, parents.variable, field(children.variable, 0));
  return comprehension([parents, children, filter(isChild)], struct([parents.variable, field(children.variable, 1)]));
}

/** The same table over `rows`, whose elements begin with `parts`: all of its keys and attributes. */
export function rebased(table: TableShape, parts: readonly Expr[], rows: Expr, isJoin = false): TableShape {
  const { source, row } = overElements(rows);
  const moved = new Map(parts.map((part, i) => [part, field(row, i)]));
  invariant(
    partsOf(table).every((part) => moved.has(part)),
    'the new rows hold every key and attribute',
  );
  const keys = table.keys?.map((key) => moved.get(key) as Expr) ?? null;
  const attributes = table.attributes.map((attribute) => ({ ...attribute, value: moved.get(attribute.value) as Expr }));
  const { unjoined = null } = table;
  const former = (part: Expr) => (isJoin ? part : unjoined?.values.get(part));
  const values = new Map(
    [...moved].flatMap(([part, now]) => (former(part) ? [[now, former(part) as Expr] as const] : [])),
  );
  const before = isJoin ? table : unjoined?.table;
  return { ...table, source, row, keys, attributes, unique: null, unjoined: before && { table: before, values } };
}

/** Undoes the joins that no attribute needs. With `isConstruct`, the one attribute may have several values a key. */
export function withoutSpentJoins(whole: TableShape, isConstruct = false): TableShape {
  const table = withoutLastJoins(whole);
  const parts = partsOf(table);
  const own = isConstruct ? table.attributes[0]?.value : undefined;
  const { source, row, values } = narrowed({ source: table.source, row: table.row, values: parts }, own);
  if (source === table.source) return table;
  const keys = table.keys && values.slice(0, table.keys.length);
  const attributes = table.attributes.map((attribute, i) => ({ ...attribute, value: values[(keys?.length ?? 0) + i] }));
  return { ...table, source, row, keys, attributes, unique: null, unjoined: undefined };
}

/** Goes back to the table as it was before its latest joins, with all that was known of it there. */
export function withoutLastJoins(table: TableShape): TableShape {
  if (!table.unjoined) return table;
  const {
    values,
    table: { source, row, unique, unjoined, joins },
  } = table.unjoined;
  const formerOf = (value: Expr) => values.get(value) ?? (freeVariables(value).length === 0 ? value : undefined);
  if (!partsOf(table).every(formerOf)) return table;
  const keys = table.keys?.map((key) => formerOf(key) as Expr) ?? null;
  const attributes = table.attributes.map((attribute) => ({ ...attribute, value: formerOf(attribute.value) as Expr }));
  return withoutLastJoins({ ...table, source, row, unique, unjoined, joins, keys, attributes });
}
