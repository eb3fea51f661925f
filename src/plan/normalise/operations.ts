// How each primitive is translated when an argument is a struct or a collection. One that has no case here gets its
// arguments boxed, and is computed again whenever they change.

import type { Call } from '../../core/typed/expr.ts';
import type { PrimitiveName } from '../../core/typed/primitives.ts';
import { type CollectionType, isCollection, nullable, type StructType, type Type } from '../../core/typed/type.ts';
import { decimalToString } from '../../core/values/decimal.ts';
import type { BigDecimal, Value } from '../../core/values/value.ts';
import {
  asCollection,
  asStruct,
  type Branch,
  collection,
  holdsCollection,
  isScalar,
  type NormalForm,
  placed,
  presenceOf,
  restricted,
  singleton,
  struct,
} from '../algebra/form.ts';
import type { MeasureKind } from '../algebra/node.ts';
import { allOf, call, choose, constant, isConstant, not, type Scalar, same, TRUE } from '../algebra/scalar.ts';
import { difference, distinct, group } from './grouping.ts';
import { fromLeaves, type Site } from './site.ts';
import { storedInBag } from './storing.ts';
import { ENDLESS, slice } from './top.ts';

/** A call with the forms of its arguments, of which at least one is no scalar. */
export class Application {
  constructor(
    readonly site: Site,
    readonly expr: Call,
    readonly args: readonly NormalForm[],
  ) {}

  typeOf(index: number): CollectionType {
    return this.expr.args[index].type as CollectionType;
  }

  branches(index: number): readonly Branch[] {
    return asCollection(this.args[index], this.typeOf(index)).branches;
  }

  /** The branches with the order in which they are read: a bag behaves as an ascending list. */
  ordered(index: number): readonly Branch[] {
    const { kind, element: type } = this.typeOf(index);
    const orderOf = ({ head }: Branch) => ({ order: [{ value: head, type, descending: false }], strictOrder: false });
    return this.branches(index).map((branch) => (kind === 'list' ? branch : { ...branch, ...orderOf(branch) }));
  }
}

/** Gives null where the case does not cover the call. */
type Translation = (application: Application) => NormalForm | null;

/** A sum of one constant is a multiple of the count. */
function sum(application: Application): NormalForm {
  const { site, expr } = application;
  const blocks = site.elementBlocks(application.branches(0), application.typeOf(0).element);
  const [first] = blocks[0].outputs;
  const isUniform =
    first.op === 'constant' && first.value !== null && blocks.every(({ outputs }) => outputs[0] === first);
  if (expr.primitive === 'sumExact' && isUniform)
    return call('multiplyExact', [site.count(blocks), first], nullable(expr.type, false));
  return site.measure(blocks, { kind: expr.primitive as MeasureKind, type: expr.type })[0];
}

function cut(application: Application): NormalForm | null {
  const { site, expr, args } = application;
  if (args[0].op !== 'constant' || args[0].value === null) return null;
  const count = Math.min(Math.max(Number(args[0].value), 0), ENDLESS);
  const isTake = expr.primitive === 'take';
  if (count === 0) return collection(isTake ? [] : application.ordered(1));
  const [from, to] = isTake ? [0, count] : [count, ENDLESS];
  return collection(slice(site, application.ordered(1), application.typeOf(1).element, from, to));
}

function equality({ site, expr, args }: Application): NormalForm {
  const isNothing = (arg: NormalForm) => arg.op === 'constant' && Array.isArray(arg.value) && arg.value.length === 0;
  const rows = args.some(isNothing) && args.find((arg) => arg.op === 'collection');
  if (rows) return allOf([rows.present, not(site.count(rows.branches, 'exists'))]);
  const [left, right] = expr.args.map((arg) => arg.type);
  const type = widestNullability(left.kind === 'never' ? right : left, right);
  const [a, b] = args.map((arg) => site.leaves(arg, type));
  const conditions = a.map((leaf, i) => same(leaf, b[i]));
  return allOf(expr.primitive === 'equal' ? [...args.map(presenceOf), ...conditions] : conditions);
}

/** The type `a`, made nullable at each place where either type is. */
function widestNullability(a: Type, b: Type): Type {
  const fields =
    a.kind === 'struct' && b.kind === 'struct' && a.fields.map((field, i) => widestNullability(field, b.fields[i]));
  return nullable(fields ? { ...a, fields } : a, a.nullable || b.nullable);
}

function head(application: Application): NormalForm {
  const { site, expr } = application;
  const branches = application.ordered(0);
  const { element } = application.typeOf(0);
  const first = branches[0].head;
  if (first.op === 'constant' && branches.every((branch) => branch.head === first)) {
    return choose(site.count(branches, 'exists'), first, constant(null, expr.type));
  }
  if (branches.some((branch) => holdsCollection(branch.head))) {
    const { parts, rebuild } = site.storable(branches, element, false);
    const value = rebuild(site.first(branches, site.flatOrder(branches), parts));
    return either(site.count(branches, 'exists'), value, constant(null, expr.type), expr.type);
  }
  const exists = element.kind === 'struct' && !element.nullable ? site.count(branches, 'exists') : TRUE;
  const leaves = site.first(branches, site.flatOrder(branches), site.headLeaves(branches, element));
  return fromLeaves(leaves, element, exists);
}

function orderBy(application: Application): NormalForm {
  const flags = (application.args[1] as Scalar & { op: 'constant' }).value as readonly Value[];
  const rowType = application.typeOf(0).element as StructType;
  const isBag = application.typeOf(0).kind === 'bag';
  return collection(
    application.branches(0).map((branch) => {
      const { fields } = asStruct(branch.head, rowType);
      const keys = fields.map((value, i) => ({ value, type: rowType.fields[i], descending: flags[i] === true }));
      const order = isBag ? keys : [...keys.slice(0, -1), ...branch.order];
      return { ...branch, head: fields[flags.length], order, strictOrder: !isBag && branch.strictOrder };
    }),
  );
}

/** An outer join is the union of the matches, and of one null where there are none. */
function orNull(application: Application): NormalForm {
  const branches = application.branches(0);
  const conditions = [not(application.site.count(branches, 'exists'))];
  return collection([...branches, { ...singleton(constant(null, application.typeOf(0).element)), conditions }]);
}

const MAX_APPENDED_BRANCHES = 256;

/** A long union is stored, since appending a collection to itself again and again would double the plan each time. */
function union(application: Application): NormalForm {
  const { site, expr } = application;
  const placedAt = (branch: Branch, side: number) => (expr.primitive === 'append' ? placed(branch, side) : branch);
  const branches = [0, 1].flatMap((side) => application.branches(side).map((branch) => placedAt(branch, side)));
  site.planner.spend(branches.length);
  if (branches.length <= MAX_APPENDED_BRANCHES) return collection(branches);
  const stored = storedInBag(site, branches, (expr.type as CollectionType).element);
  return collection(stored ? [stored] : branches);
}

const TRANSLATIONS: Partial<Record<PrimitiveName, Translation>> = {
  isNull: ({ args }) => not(presenceOf(args[0])),
  same: equality,
  equal: equality,
  coalesce: ({ expr, args: [a, b] }) => {
    const emptyDefault = b.op === 'constant' && Array.isArray(b.value) && b.value.length === 0;
    if (a.op === 'collection' && emptyDefault) return collection(a.branches);
    const merged = either(presenceOf(a), a, b, expr.type);
    return isScalar(merged) || !isConstant(presenceOf(b), true) ? merged : { ...merged, present: TRUE };
  },
  append: union,
  appendBags: union,
  difference: (application) => {
    const { kind, element } = application.expr.type as CollectionType;
    if (kind === 'list') return null;
    return collection([difference(application.site, application.branches(0), application.branches(1), element)]);
  },
  distinct: (application) => distinct(application.site, application.branches(0), application.typeOf(0)),
  group: (application) => {
    const [keyType] = ((application.expr.type as CollectionType).element as StructType).fields;
    if (application.typeOf(0).element.kind !== 'struct') return null;
    return group(application.site, application.branches(0), application.typeOf(0), keyType);
  },
  orderBy,
  reverse: (application) => {
    const reversed = ({ order }: Branch) => order.map((key) => ({ ...key, descending: !key.descending }));
    return collection(application.branches(0).map((branch) => ({ ...branch, order: reversed(branch) })));
  },
  take: cut,
  skip: cut,
  head,
  orNull,
  sumExact: sum,
  sumDecimal: sum,
  sumFloat: sum,
  valuesAround: (application) => {
    const { site, args } = application;
    if (args[1].op !== 'constant' || args[1].value === null) return null;
    const fraction = decimalToString(args[1].value as BigDecimal);
    const blocks = site.elementBlocks(application.branches(0), application.typeOf(0).element);
    const values = site.measure(blocks, { kind: 'middles', descending: [false], fraction });
    return struct(values, site.count(blocks, 'exists'));
  },
};

/** The form of a call. An empty collection is made a constant first, so that every collection has a branch. */
export function applyOperation(site: Site, expr: Call, forms: readonly NormalForm[]): NormalForm {
  const args = forms.map((form, i) =>
    form.op === 'collection' && form.branches.length === 0 ? site.box(form, expr.args[i].type) : form,
  );
  const application = args.every(isScalar) ? null : new Application(site, expr, args);
  const result =
    application && (site.planner.rules.first('call', application) ?? TRANSLATIONS[expr.primitive]?.(application));
  if (result) return result;
  const boxed = args.map((arg, i) => site.box(arg, expr.args[i].type));
  return call(expr.primitive, boxed, expr.type);
}

/** The form of a conditional. Between collections it is a union, with the condition or its negation in each branch. */
export function either(condition: Scalar, a: NormalForm, b: NormalForm, type: Type): NormalForm {
  if (condition.op === 'constant') return condition.value ? a : b;
  if (isScalar(a) && isScalar(b)) return choose(condition, a, b);
  const present = choose(condition, presenceOf(a), presenceOf(b));
  if (isCollection(type)) {
    const when = (form: NormalForm, holds: Scalar) =>
      asCollection(form, type).branches.map((branch) => restricted(branch, [holds]));
    return collection([...when(a, condition), ...when(b, not(condition))], present);
  }
  const [left, right] = [a, b].map((form) => asStruct(form, type as StructType).fields);
  const fields = left.map((field, i) => either(condition, field, right[i], (type as StructType).fields[i]));
  return struct(fields, present);
}
