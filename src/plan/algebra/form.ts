import { type CollectionType, INT, nullable, type StructType, showType, type Type } from '../../core/typed/type.ts';
import { type Join, newVariable, scalarsOf } from './node.ts';
import {
  array,
  boundTo,
  choose,
  conjuncts,
  constant,
  item,
  neverHolds,
  notNull,
  positionOf,
  type Scalar,
  TRUE,
} from './scalar.ts';

/**
 * What normalising makes of an expression: its structs are taken apart into fields, and its collections into the joins
 * that produce their elements. A scalar may stand for a value of any type, which is then "boxed": computed as a whole.
 */
export type NormalForm = Scalar | StructForm | CollectionForm;

/** `present` is false where the struct is null. Every field is then null too. */
export interface StructForm {
  readonly op: 'struct';
  readonly fields: readonly NormalForm[];
  readonly present: Scalar;
}

/** The union of its branches. `present` is false where the collection is null, and they then have no elements. */
export interface CollectionForm {
  readonly op: 'collection';
  readonly branches: readonly Branch[];
  readonly present: Scalar;
}

/**
 * A branch gives its `head` for each binding of its join. A list's branches also have an `order`, in which only equal
 * elements tie. Two branches whose keys differ in type are told apart by an earlier key. A bag's `order` is empty.
 */
export interface Branch extends Join {
  readonly head: NormalForm;
  readonly order: readonly OrderKey[];
  /** The order is known to have no ties. */
  readonly strictOrder: boolean;
}

export interface OrderKey {
  readonly value: NormalForm;
  readonly type: Type;
  readonly descending: boolean;
}

export function isScalar(form: NormalForm): form is Scalar {
  return form.op !== 'struct' && form.op !== 'collection';
}

export function struct(fields: readonly NormalForm[], present: Scalar = TRUE): StructForm {
  return { op: 'struct', fields, present };
}

export function collection(branches: readonly Branch[], present: Scalar = TRUE): CollectionForm {
  return { op: 'collection', branches: branches.filter((branch) => !neverHolds(branch.conditions)), present };
}

/** A join without atoms or conditions. It has exactly one binding. */
export const UNIT: Join = { atoms: [], conditions: [] };

/** A branch that has just this element. */
export function singleton(head: NormalForm): Branch {
  return { atoms: [], conditions: [], head, order: [], strictOrder: true };
}

export function restricted<T extends Join>(join: T, conditions: readonly Scalar[]): T {
  return { ...join, conditions: conjuncts([...join.conditions, ...conditions]) };
}

export function ascending(value: Scalar): OrderKey {
  return { value, type: value.type, descending: false };
}

/** Puts a branch after all those with a smaller `place`. */
export function placed(branch: Branch, place: number): Branch {
  return { ...branch, order: [ascending(constant(place, INT)), ...branch.order] };
}

export function presenceOf(form: NormalForm): Scalar {
  return isScalar(form) ? notNull(form) : form.present;
}

const knownToHoldCollection = new WeakMap<StructForm, boolean>();

export function holdsCollection(form: NormalForm): boolean {
  if (form.op !== 'struct') return form.op === 'collection';
  if (!knownToHoldCollection.has(form)) knownToHoldCollection.set(form, form.fields.some(holdsCollection));
  return knownToHoldCollection.get(form) as boolean;
}

export function asStruct(form: NormalForm, type: StructType): StructForm {
  if (!isScalar(form)) return form as StructForm;
  const fields = type.fields.map((field, i) => item(form, i, field));
  return struct(fields, notNull(form));
}

export function asCollection(form: NormalForm, type: CollectionType): CollectionForm {
  if (!isScalar(form)) return form as CollectionForm;
  if (form.op === 'constant' && !(form.value as unknown[] | null)?.length) return collection([], notNull(form));
  const variable = newVariable('x');
  const branch: Branch = {
    atoms: [{ kind: 'unnest', variable, source: form }],
    conditions: [],
    head: boundTo(variable, type.element),
    order: type.kind === 'list' ? [ascending(positionOf(variable))] : [],
    strictOrder: true,
  };
  return collection([branch], notNull(form));
}

/** Turns a collection into one boxed value. */
export type Gather = (form: CollectionForm, type: CollectionType) => Scalar;

export function box(form: NormalForm, type: Type, gather: Gather): Scalar {
  if (isScalar(form)) return form;
  let value: Scalar;
  if (form.op === 'struct') {
    const { fields } = type as StructType;
    value = array(
      form.fields.map((field, i) => box(field, fields[i], gather)),
      type,
    );
  } else value = form.branches.length === 0 ? constant([], type) : gather(form, type as CollectionType);
  return choose(form.present, value, constant(null, type));
}

/** Gives every branch order keys of the same types and directions, with null where it has no such key. */
export function withAlignedOrder(branches: readonly Branch[]): Branch[] {
  const orders: OrderKey[][] = branches.map(() => []);
  const longest = Math.max(0, ...branches.map((branch) => branch.order.length));
  for (let place = 0; place < longest; place++) {
    const keys = branches.map((branch) => branch.order.at(place));
    const sorts = keys.map((key) => key && `${key.descending} ${showType(nullable(key.type, false))}`);
    for (const sort of new Set(sorts)) {
      if (!sort) continue;
      const { type, descending } = keys[sorts.indexOf(sort)] as OrderKey;
      const mayBeNull = keys.some((key, i) => sorts[i] !== sort || key?.type.nullable);
      orders.forEach((order, i) => {
        const value = sorts[i] === sort ? (keys[i] as OrderKey).value : constant(null, type);
        order.push({ value, type: nullable(type, mayBeNull), descending });
      });
    }
  }
  return branches.map((branch, i) => ({ ...branch, order: orders[i] }));
}

/** Every branch, at any depth, and every scalar that stands directly in a form or a branch. */
export function partsOf(root: NormalForm): { branches: Branch[]; scalars: Scalar[] } {
  const branches: Branch[] = [];
  const scalars: Scalar[] = [];
  const forms = new Set([root]);
  for (const form of forms) {
    const own = form.op === 'collection' ? form.branches : [];
    if (isScalar(form)) scalars.push(form);
    else forms.add(form.present);
    if (form.op === 'struct') for (const field of form.fields) forms.add(field);
    for (const branch of own) {
      branches.push(branch);
      for (const part of [...scalarsOf(branch), branch.head, ...branch.order.map((key) => key.value)]) forms.add(part);
    }
  }
  return { branches, scalars };
}
