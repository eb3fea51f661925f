import { type Join, keyOf, type Node, type Variable } from './node.ts';
import { isCall, isColumnOf, isEquality, notNull, relationOf, type Scalar, same, usesJust, within } from './scalar.ts';

/** Scalars that a join's conditions make equal, directly or through one another. */
export interface Equality {
  readonly members: readonly Scalar[];
  /** The conditions also rule out that the members are null. */
  readonly strict: boolean;
}

export function equalitiesOf(conditions: readonly Scalar[]): { equalities: Equality[]; others: Scalar[] } {
  const equalityOf = new Map<Scalar, Equality>();
  const equalityWith = (side: Scalar) => equalityOf.get(side) ?? { members: [side], strict: !side.type.nullable };
  const others: Scalar[] = [];
  for (const condition of conditions) {
    if (!isEquality(condition)) {
      others.push(condition);
      continue;
    }
    const left = equalityWith(condition.args[0]);
    const right = condition.args[1] === condition.args[0] ? left : equalityWith(condition.args[1]);
    const members = left === right ? left.members : left.members.concat(right.members);
    const merged = { members, strict: left.strict || right.strict || isCall(condition, 'equal') };
    for (const member of members) equalityOf.set(member, merged);
  }
  return { equalities: [...new Set(equalityOf.values())], others };
}

/** Conditions that say just what the equality does. */
export function conditionsOf({ members: [first, ...others], strict }: Equality): Scalar[] {
  return [...(strict ? [notNull(first)] : []), ...others.map((other) => same(first, other))];
}

/** Whether an index on the relation of `variable` can have `scalar` as a part of its key. */
export function isIndexable(scalar: Scalar, variable: Variable): boolean {
  const ownRowAlone = usesJust(scalar, variable) && !scalar.hasLookup;
  return ownRowAlone && variable.relation !== null && scalar.op !== 'variable';
}

/** Whether the scalar has the same value for every row, whatever the tables hold. */
export function isFixed(scalar: Scalar): boolean {
  return scalar.variables.length === 0 && !scalar.hasLookup;
}

/** Whether the condition equates a constant with a column of a table's key, which few rows are likely to pass. */
export function fixesKeyColumn(condition: Scalar): boolean {
  if (!isCall(condition, 'same') || !condition.args.some((side) => side.op === 'constant')) return false;
  return condition.args.some((side) => {
    if (side.op !== 'column') return false;
    const relation = relationOf(side.args[0]) as Node;
    return relation.kind === 'table' && keyOf(relation)?.includes(side.index);
  });
}

/** Gives a function that adds to some variables those which then have one row at most, since their keys are known. */
export function keyFollower({ atoms, conditions }: Join): (given: readonly Variable[]) => Set<Variable> {
  const { equalities } = equalitiesOf(conditions);
  const equals = new Map<string, readonly Scalar[]>();
  for (const { members } of equalities)
    for (const it of members)
      if (it.op === 'column' && it.args[0].op === 'variable')
        equals.set(`${it.args[0].variable.id} ${it.index}`, members);
  const keyed = atoms.flatMap(({ kind, variable }) => {
    if (kind !== 'scan') return [];
    const key = keyOf(variable.relation as Node)?.map((i) => equals.get(`${variable.id} ${i}`));
    return key?.every((members) => members !== undefined) ? { variable, key } : [];
  });
  return (given) => {
    const found = new Set(given);
    const isKnown = (members: readonly Scalar[]) => members.some((it) => within(it, found));
    for (let size = -1; size < found.size; ) {
      size = found.size;
      for (const { variable, key } of keyed) if (!found.has(variable) && key.every(isKnown)) found.add(variable);
    }
    return found;
  };
}

/** Whether the scalars include every column of the key of the variable's relation, and so tell its rows apart. */
export function holdKey(scalars: readonly Scalar[], variable: Variable): boolean {
  const key = variable.relation && keyOf(variable.relation);
  return key?.every((column) => scalars.some((it) => isColumnOf(it, variable, column))) ?? false;
}
