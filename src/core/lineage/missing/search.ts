// What is sought in a collection, and the queries that look for it.
import {
  type Collection,
  comprehension,
  constant,
  field,
  filter,
  generator,
  orEmpty,
  struct,
  widen,
} from '../../typed/build.ts';
import type { Constant, Expr, Qualifier, Variable } from '../../typed/expr.ts';
import { substitution } from '../../typed/substitute.ts';
import { freeVariables, newVariable } from '../../typed/traverse.ts';
import { BOOL, bag, isCollection, list, type StructType, showName } from '../../typed/type.ts';
import { changesRepresentation } from '../../typed/widening.ts';
import { difference } from '../../values/collections.ts';
import type { Value } from '../../values/value.ts';
import { isGroup } from '../comprehensions.ts';
import type { Settle } from '../pool.ts';
import { type Context, leafPairs, sameness, YES } from '../want.ts';
import type { Reason, Sample } from './reasons.ts';

export type Generator = Extract<Qualifier, { kind: 'generator' }>;

/** An element is sought for which `of` gives `value`. */
export interface Part {
  readonly name: string;
  readonly of: (element: Expr) => Expr;
  readonly value: Expr;
  /** The position of the question's field that it stands for. A part that a join asks for has none. */
  readonly asked?: number;
}

/**
 * Each of `cases`, a constant, asks for an element with all the `parts`. Their values, and the collection that is
 * searched, use no variable but that of the cases.
 */
export interface Sought {
  readonly cases: Generator;
  readonly parts: readonly Part[];
}

/** The view that a collection stands in, and what the script calls the collection. */
export interface Site {
  readonly view: string | null;
  readonly name: string;
  /** The `{key, member}` pairs of the `group by` whose members the collection is made from. */
  readonly pairs?: Expr;
}

export type Explain = (collection: Expr, sought: Sought, site: Site) => Reason[];

export interface Column {
  readonly name: string;
  readonly value: Expr;
  /** It tells rows apart, but is not shown. */
  readonly isHidden?: boolean;
}

const MOST_ROWS_SHOWN = 10;

export class Search {
  constructor(private readonly settle: Settle) {}

  values(context: Context, head: Expr, distinct = true): readonly Value[] {
    return (this.settle(query(context, head), distinct) as Constant).value as readonly Value[];
  }

  finds(context: Context): boolean {
    return this.values(context, YES).length > 0;
  }

  sample(context: Context, all: readonly Column[], distinct = true): Sample {
    const columns = all.toSorted((a, b) => Number(!!a.isHidden) - Number(!!b.isHidden));
    const found = this.values(context, struct([...columns.map(({ value }) => value), YES]), distinct);
    const shown = columns.filter(({ isHidden }) => !isHidden);
    return {
      columns: shown.map(({ name, value }) => ({ name, type: value.type })),
      rows: found.slice(0, MOST_ROWS_SHOWN).map((row) => (row as Value[]).slice(0, shown.length)),
      count: found.length,
    };
  }

  /** Each row of `loops` that `context` binds, as often as its source has it, however often it is bound. */
  sampleOnce(context: Context, columns: readonly Column[], loops: readonly Generator[]): Sample {
    const repeating = loops.filter(({ source }) => mayHaveCopies(source));
    if (repeating.length === 0) return this.sample(context, columns);
    const head = struct([...columns.map(({ value }) => value), ...repeating.map(({ variable }) => variable)]);
    const found = generator('found', constant(bag(head.type), this.values(context, head)) as Collection);
    const copies = repeating.flatMap(({ source }, i) => {
      const copy = generator('copy', orEmpty(source));
      return [copy, ...sameness(leafPairs(copy.variable, field(found.variable, columns.length + i)))];
    });
    const again = columns.map((column, i) => ({ ...column, value: field(found.variable, i) }));
    return this.sample([found, ...copies], again, false);
  }

  /** The cases for which `context` has a binding, and the others. An anti-join would count all the rows of its table. */
  split(sought: Sought, context: Context): [met: Sought | null, unmet: Sought | null] {
    const { cases } = sought;
    const met = this.values([cases, ...context], cases.variable);
    const unmet = difference((cases.source as Constant).value as Value[], met);
    const only = (values: readonly Value[]) =>
      values.length > 0 ? { ...sought, cases: { ...cases, source: constant(cases.source.type, values) } } : null;
    return [only(met), only(unmet)];
  }

  /** The cases for which the collection has the element, and the others. */
  lookUp(collection: Expr, sought: Sought): [met: Sought | null, unmet: Sought | null] {
    return this.split(sought, matching(this.narrowed(collection, sought), sought.parts).context);
  }

  /** Of a `group`, only the groups with the sought keys. A query would otherwise form them all to find one. */
  narrowed(collection: Expr, { cases, parts }: Sought): Expr {
    if (collection.kind !== 'call' || !isGroup(collection) || freeVariables(collection).length > 0) return collection;
    const ofKey = partsIn(collection, 0, parts);
    if (ofKey.length === 0) return collection;
    const values = struct(ofKey.map(({ value }) => value));
    const keys = generator('key', constant(list(values.type), this.values([cases], values)) as Collection);
    const wanted = ofKey.map((part, i) => ({ ...part, value: field(keys.variable, i) }));
    const { context, element } = matching(collection.args[0], wanted);
    return { ...collection, args: [query([keys, ...context], element)] };
  }

  /** Makes a case of each different thing that the bindings of `context` ask of `source`. `key` is a binding's case. */
  restate(context: Context, source: Expr, wanted: readonly Part[]): { source: Expr; sought: Sought; key: Expr } {
    const probe = newVariable('row', orEmpty(source).type.element);
    const parts = wanted.flatMap((part) => singleParts(part, probe));
    const free = freeVariables(source);
    const key = struct([...parts.map(({ value }) => value), ...free, YES]);
    const cases = generator('sought', constant(bag(key.type), this.values(context, key)) as Collection);
    const held = (i: number) => field(cases.variable, i);
    return {
      source: free.reduce((expr: Expr, variable, i) => substitution(variable, held(parts.length + i))(expr), source),
      sought: { cases, parts: parts.map((part, i) => ({ ...part, value: held(i) })) },
      key,
    };
  }
}

/** A source that depends on other rows has no one number of copies, so its equal rows count once. */
function mayHaveCopies(source: Expr): boolean {
  if (source.kind === 'table') return source.table.key.length === 0;
  return source.kind !== 'expand' && !isGroup(source) && freeVariables(source).length === 0;
}

/** A tuple or record is sought field by field, since each may come from another source. */
function singleParts(part: Part, probe: Variable): Part[] {
  const { type } = part.of(probe);
  if (type.kind !== 'struct' || type.nullable || part.value.type.nullable) return [part];
  return type.fields.flatMap((_, i) => {
    const own = type.names ? showName(type.names[i]) : `column${i + 1}`;
    const name = part.name === 'value' ? own : `${part.name}.${own}`;
    return singleParts({ ...part, name, of: (x) => bare(field(part.of(x), i)), value: field(part.value, i) }, probe);
  });
}

/** A comprehension with new variables, since their ids must follow the order in which `context` binds them. */
export function query(context: Context, head: Expr): Collection {
  const always = newVariable('always', BOOL);
  const renamed = substitution(always, YES)(comprehension([filter(always), ...context], head));
  return renamed.kind === 'comprehension' ? comprehension(renamed.qualifiers, renamed.head) : orEmpty(renamed);
}

export function matching(collection: Expr, parts: readonly Part[]): { context: Context; element: Variable } {
  const loop = generator('row', orEmpty(collection));
  return { context: [loop, ...having(loop.variable, parts)], element: loop.variable };
}

export function having(element: Expr, parts: readonly Part[]): Qualifier[] {
  return sameness(parts.flatMap(({ of, value }) => leafPairs(bare(of(element)), value)));
}

/** The same parts, of an element from which `make` gives the one that they are parts of. */
export function through(parts: readonly Part[], make: (element: Expr) => Expr): Part[] {
  return parts.map((part) => ({ ...part, of: (element) => bare(part.of(make(element))) }));
}

/** The expression without the widenings that would hide from an index which field it is. */
export function bare(expr: Expr): Expr {
  if (expr.kind === 'widen') {
    const isSingle = expr.type.kind !== 'struct' && !isCollection(expr.type) && expr.of.type.kind !== 'never';
    return isSingle && !changesRepresentation(expr.of.type, expr.type) ? bare(expr.of) : expr;
  }
  if (expr.kind !== 'field') return expr;
  const of = bare(expr.of);
  if (of.kind === 'widen' && of.of.type.kind === 'struct') return bare(widen(field(of.of, expr.index), expr.type));
  if (of.kind === 'struct') return bare(of.fields[expr.index]);
  return of === expr.of ? expr : field(of, expr.index);
}

/** The parts of the collection's elements that use no field but the one at `index`. */
export function partsIn(collection: Expr, index: number, parts: readonly Part[]): Part[] {
  const { fields, names } = orEmpty(collection).type.element as StructType;
  const variables = fields.map((type) => newVariable('_', type));
  const element = struct(variables, names);
  return parts.filter(({ of }) => freeVariables(bare(of(element))).every((free) => free === variables[index]));
}
