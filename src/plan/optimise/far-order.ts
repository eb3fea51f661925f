// Which rows of a join's far side can come first, whatever near row they meet. The dearest order of a customer is the
// same in every region. Under `o.qty * c.rate` it is that with the greatest `qty` if the rate is positive, and that with
// the least if it is negative, so both are kept, and the join compares the two.
import { nodesUnder, readByBlocks } from '../algebra/dependencies.ts';
import { equalitiesOf, holdKey, isFixed, keyFollower } from '../algebra/equalities.ts';
import { type Block, type Join, keyOf, type Node, scalarsOf } from '../algebra/node.ts';
import { readsLoop } from '../algebra/recursion.ts';
import { columnOf, isCall, type Scalar, subterms, within } from '../algebra/scalar.ts';
import { type FarSide, farSideOf, farTermsOf, groupFarSide, isMixed, isOnFarSide } from '../maintain/partial.ts';

/** Values of the far side by which its rows are sorted, each with whether it descends. */
export type FarOrder = Map<Scalar, boolean>;

/**
 * The smallest goes first: sales are reduced by shop, and then those results by the shops' region. Last comes the whole
 * join, as the far side of the groups that it looks up, in its conditions or in the scalars that are `used`.
 */
export function farSidesOf({ atoms, conditions }: Join, used: readonly Scalar[]): FarSide[] {
  const block: Block = { atoms, conditions, outputs: [] };
  const sides = atoms.flatMap(({ kind, variable }) => (kind === 'scan' && farSideOf(block, [variable])) || []);
  sides.sort((a, b) => a.variables.size - b.variables.size);
  const lookups = [...subterms([...scalarsOf(block), ...used])].filter(
    (it) => it.op === 'lookup' && it.variables.length > 0,
  );
  const whole = lookups.length > 0 && !readsLoop([{ ...block, outputs: used }]) && farSideOf(block, [], lookups);
  // A group that is compared with the rows would have them grouped by the compared value too.
  const isShared = (far: FarSide) =>
    lookups.every((it) => within(it, far.variables)) && !conditions.some((it) => isMixed(it, far));
  return whole && isShared(whole) ? [...sides, whole] : sides;
}

/** A remote table would have to give every row, once they were no longer selected by those that they join. */
export function readsRemote(blocks: readonly Block[]): boolean {
  return nodesUnder(readByBlocks(blocks)).some((node) => node.kind === 'table' && node.table.remote);
}

/** As `groupFarSide`, but null unless the groups are likely to be fewer than the rows. `fed` is what is asked of those. */
export function fewerGroups(far: FarSide, keys: readonly Scalar[], fed: readonly Scalar[]) {
  const { block, facts } = far;
  const { equalities, others } = equalitiesOf(block.conditions);
  if ([...others, ...equalities.flatMap(({ members }) => members)].some((it) => isMixed(it, far))) return null;
  const found = keyFollower(block)([facts]);
  const isAsked = fed.some((scalar) => farTermsOf(scalar, far).length > 0);
  if (!isAsked && !block.atoms.every(({ variable }) => found.has(variable))) return null;

  // Few rows share a part of their key, and dividing those by what the near side asks would leave about one in each group.
  const isTied = (column: Scalar) =>
    equalities.some(({ members }) => members.includes(column) && !members.every((it) => isOnFarSide(it, far)));
  const ownKey = keyOf(facts.relation as Node)?.map((i) => columnOf(facts, i));
  if (facts.relation?.kind === 'table' && ownKey?.some((it) => keys.includes(it) && !isTied(it))) return null;

  const grouped = groupFarSide(far, keys);
  const isGiven = (scalar: Scalar) => grouped.node.blocks[0].outputs.includes(scalar) || isFixed(scalar);
  const isKnown = (column: Scalar) =>
    isGiven(column) || equalities.some(({ members }) => members.includes(column) && members.some(isGiven));
  return ownKey?.every(isKnown) ? null : grouped;
}

/**
 * For any near row, one of these orders starts with a far row that is first by `inputs`. If there is only one, it sorts all
 * the far rows as `inputs` do. Null if no few orders will do. The far values among `present` are never null.
 */
export function farOrders(
  far: FarSide,
  inputs: readonly Scalar[],
  descending: readonly boolean[],
  present: readonly Scalar[] = [],
): FarOrder[] | null {
  const haveAll = (terms: readonly Scalar[]) => terms.every((term) => orders.every((order) => order.has(term)));
  let orders: FarOrder[] = [new Map()];
  let factor: Scalar | undefined;
  for (const [i, input] of inputs.entries()) {
    const terms = farTermsOf(input, far);
    if (isOnFarSide(input, far) || haveAll(terms) || orders.every((order) => holdKey([...order.keys()], far.facts))) {
      for (const order of orders) for (const term of terms) if (!order.has(term)) order.set(term, descending[i]);
      continue;
    }
    if (factor || terms.length > 1 || !isLinear(input, terms[0], far)) return null;
    [factor] = terms;
    if (factor.type.nullable && !present.includes(factor)) return null;
    const [order] = orders;
    orders = [new Map(order).set(factor, false), new Map(order).set(factor, true), order];
  }
  if (!factor) return orders;
  // The third is for a near row, such as a rate of zero, with which the factor decides nothing and later inputs do.
  const [rising, falling, level] = orders;
  if ([...rising.keys()].at(-1) === factor) return [rising, falling];
  return [rising, falling, level.has(factor) ? level : level.set(factor, false)];
}

/** Whether the scalar is `a * term + b`, in exact numbers, for some `a` and `b` of the near side. */
export function isLinear(scalar: Scalar, term: Scalar, far: FarSide): boolean {
  const [holder, ...others] = scalar.args.filter((arg) => farTermsOf(arg, far).length > 0);
  const isExact =
    isCall(scalar, 'addExact', 'subtractExact', 'negateExact', 'multiplyExact', 'exactToDecimal') ||
    isCall(scalar, 'addDecimal', 'subtractDecimal', 'negateDecimal', 'multiplyDecimal');
  return scalar === term || (isExact && others.length === 0 && isLinear(holder, term, far));
}
