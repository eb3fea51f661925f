// The greatest of a union is the greatest of its parts' greatest. So for the dearest order in each region, the orders
// are first reduced to the dearest of each customer, and only that one is joined with the customer. When she moves,
// one entry changes its group, where otherwise all her orders would.
//
// Counts and sums get their partial aggregates only when walks have shown the need (`maintain/partial.ts`), since the
// totals are the same with and without. The entries under a `first` measure are not the same, so this is planned.

import { nullable } from '../../core/typed/type.ts';
import type { NormalForm } from '../algebra/form.ts';
import type { AggregateNode, Join, Measure } from '../algebra/node.ts';
import { Outputs, transposed } from '../algebra/outputs.ts';
import { allOf, columnOf, conjuncts, constant, FALSE, notNull, type Scalar, TRUE } from '../algebra/scalar.ts';
import { type FarSide, farTermsOf, isMixed, isOnFarSide, readingFarSide } from '../maintain/partial.ts';
import { addMeasure } from '../normalise/aggregates.ts';
import type { Planner } from '../normalise/planner.ts';
import type { Rule } from '../rule.ts';
import { farOrders, farSidesOf, fewerGroups, isLinear, readsRemote } from './far-order.ts';

export const partialExtreme: Rule<[NormalForm, Planner], NormalForm> = {
  name: 'partial-extreme',
  when: 'a view takes the least or greatest over a join, in which one row can meet many',
  reason: 'those many are first reduced to their own least or greatest, so a change to the one moves only that',
  before: '[{region, max o.qty} | c <- customers; o <- orders; o.customer = c.id; group by c.region]',
  after: `let partial = [(customer, qty: max o.qty) | o <- orders; group by o.customer] in
    [{region, max p.qty} | c <- customers; p <- partial; p.customer = c.id; group by c.region]`,
  rewrite(form, planner) {
    const nodes = planner.once ? [] : planner.draftsUnder(form).filter((node) => node.kind === 'aggregate');
    return nodes.filter((node) => isSuited(node) && reduce(node, planner)).length > 0 ? form : null;
  },
};

/** What one block gives one measure. */
interface Feeding {
  readonly measure: Measure;
  readonly inputs: readonly Scalar[];
  readonly filter: Scalar;
}

/** A block of an aggregate, with its outputs told apart. */
interface Part extends Join {
  readonly keys: readonly Scalar[];
  readonly feedings: readonly Feeding[];
}

/** A median needs every row. */
function isSuited({ measures, blocks }: AggregateNode): boolean {
  const kinds = measures.map(({ kind }) => kind);
  return kinds.includes('first') && !kinds.includes('middles') && !kinds.includes('collect') && !readsRemote(blocks);
}

/** Rewrites the node's blocks in place, and says whether any has changed. Its columns stay as they are. */
function reduce(node: AggregateNode, planner: Planner): boolean {
  const plain = node.blocks.map(({ outputs, ...join }): Part => {
    const feedings = node.measures.map((measure) => ({
      measure,
      inputs: measure.inputs.map((input) => outputs[input]),
      filter: measure.filter === null ? TRUE : outputs[measure.filter],
    }));
    // There are rows exactly when there is a first one, so that question is fed as the extreme with its filter is.
    const twinOf = (it: Feeding) =>
      (it.measure.kind === 'exists' && feedings.find((other) => isExtreme(other) && other.filter === it.filter)) || it;
    return { ...join, keys: outputs.slice(0, node.keyCount), feedings: feedings.map(twinOf) };
  });
  const parts = plain.flatMap((part) => {
    const extremes = only(part, isExtreme);
    const reduced = reducedFully(extremes, planner);
    if (reduced[0] === extremes) return part;
    // The other measures count every row, so they keep the whole join as a block of their own.
    return part.feedings.every(isExtreme) ? reduced : [...reduced, only(part, (it) => !isExtreme(it))];
  });
  if (parts.every((part) => plain.includes(part))) return false;
  const outputs = new Outputs();
  for (let i = 0; i < node.keyCount; i++) outputs.append(parts.map(({ keys }) => keys[i]));
  for (const [i, measure] of node.measures.entries()) {
    const inputs = outputs.addAll(parts.map(({ feedings }) => feedings[i].inputs.slice(0, measure.inputs.length)));
    const filters = parts.map(({ feedings }) => feedings[i].filter);
    node.measures[i] = { ...measure, inputs, filter: filters.every((it) => it === TRUE) ? null : outputs.add(filters) };
  }
  node.blocks.splice(0, node.blocks.length, ...outputs.blocksOf(parts));
  return true;
}

function isExtreme({ measure }: Feeding): boolean {
  return measure.kind === 'first';
}

/** The part, giving nothing to the measures that are not `wanted`. */
function only(part: Part, wanted: (feeding: Feeding) => boolean): Part {
  return { ...part, feedings: part.feedings.map((it) => (wanted(it) ? it : unfed(it))) };
}

function unfed({ measure, inputs }: Feeding): Feeding {
  return { measure, inputs: inputs.map(({ type }) => constant(null, nullable(type))), filter: FALSE };
}

function fedBy({ feedings }: Part): Scalar[] {
  return feedings.flatMap(({ inputs, filter }) => [...inputs, filter]);
}

function reducedFully(part: Part, planner: Planner): Part[] {
  for (const far of farSidesOf(part, [...part.keys, ...fedBy(part)])) {
    const reduced = reducedOver(part, far, planner);
    if (reduced) return reduced.flatMap((it) => reducedFully(it, planner));
  }
  return [part];
}

/** Gives a part for each row of a group that may be first. */
function reducedOver(part: Part, far: FarSide, planner: Planner): Part[] | null {
  const grouped = fewerGroups(far, part.keys, fedBy(part));
  const splits = part.feedings.flatMap((feeding) => split(feeding, far) ?? []);
  if (!grouped || splits.length < part.feedings.length) return null;
  const { node, group, reader, join } = grouped;
  const candidates = splits.map(({ feeding: { measure, inputs }, orders, farTests, nearTests }) => {
    const farFilter = farTests.length > 0 ? [allOf(farTests)] : null;
    return orders.map((order): Feeding => {
      const terms = [...order.keys()];
      const request = { kind: 'first', descending: [...order.values()] } as const;
      const firsts = terms.length > 0 ? addMeasure(node, request, transposed([terms]), farFilter) : [];
      const passes = farFilter ? addMeasure(node, { kind: 'exists' }, [], farFilter) : [];
      const ofFirst = readingFarSide(far, (term) => columnOf(group, firsts[terms.indexOf(term)]), reader);
      const filter = allOf([...ofFirst.scalars(nearTests), ...passes.map((it) => columnOf(group, it))]);
      return { measure, inputs: ofFirst.scalars(inputs), filter };
    });
  });
  planner.draft(node);
  const length = Math.max(...candidates.map((feedings) => feedings.length));
  return Array.from({ length }, (_, i) => ({
    ...join,
    keys: reader.scalars(part.keys),
    feedings: candidates.map((feedings) => feedings[i] ?? unfed(feedings[0])),
  }));
}

/** Divides a measure's filter between the sides, and finds the orders of the far rows. Null if either cannot be done. */
function split(feeding: Feeding, far: FarSide) {
  const tests = conjuncts([feeding.filter]);
  const farTests = tests.filter((test) => isOnFarSide(test, far));
  const nearTests = tests.filter((test) => !farTests.includes(test));
  // The only test of both sides is that an input is not null, which then fails for all the far values or just for null.
  for (const test of nearTests.filter((it) => isMixed(it, far))) {
    const input = feeding.inputs.find((it) => notNull(it) === test);
    const [term, ...others] = input ? farTermsOf(input, far) : [];
    if (!input || others.length > 0 || !isLinear(input, term, far)) return null;
    if (term.type.nullable) farTests.push(notNull(term));
  }
  const present = feeding.inputs.flatMap((it) => farTermsOf(it, far)).filter((it) => farTests.includes(notNull(it)));
  const orders = farOrders(far, feeding.inputs, feeding.measure.descending, present);
  return orders && { feeding, orders, farTests, nearTests };
}
