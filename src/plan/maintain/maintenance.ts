import { invariant } from '../../core/values/invariant.ts';
import { type Block, type DerivedNode, type Node, scalarsOf } from '../algebra/node.ts';
import { isInLoop, readsLoop } from '../algebra/recursion.ts';
import { boundTo, relationOf, type Scalar, subterms } from '../algebra/scalar.ts';
import { type Rule, RuleRunner } from '../rule.ts';
import { type Delta, deltaOfFilter, deltaOfJoin, deltaOfLookup, deltaOfSelfJoin } from './delta.ts';
import type { Statistics } from './estimates.ts';
import { deltaOfBound, deltaOfValue, type Gate } from './gate.ts';
import { orderForChange, orderForLoad } from './join-order.ts';
import { isWalk, type JoinStep } from './join-steps.ts';
import { type FarSide, partialAggregate } from './partial.ts';
import { fromReached, type Search, searchesOf } from './searches.ts';

/** The delta rules, by the point at which they are tried. */
export const DELTA_RULES = {
  /** A block, before its delta at one place is taken. */
  block: [deltaOfSelfJoin],
  /** A place where a block reads a relation. One of these must give its delta. */
  place: [deltaOfFilter, deltaOfJoin, deltaOfLookup],
  /** A trigger whose joins are ordered, and may go over many rows. */
  walk: [deltaOfValue, deltaOfBound, partialAggregate],
};

/** Together, `deltas` give each result of a block that involves a changed row of `relation` exactly once. */
export interface Trigger {
  readonly relation: Node;
  readonly deltas: readonly Delta[];
  /** The columns whose change can change a result. */
  readonly columns: readonly number[];
  readonly rules: RuleRunner<typeof DELTA_RULES>;
}

export interface OrderedTrigger extends Trigger {
  readonly deltas: readonly (Delta & { readonly steps: readonly JoinStep[] })[];
  /** A way to run its one delta that passes over fewer rows. */
  readonly gate: Gate | null;
  /** The rows that it walks, if they can be summed up ahead. */
  readonly far: FarSide | null;
}

/** A rule that spares a trigger of the node's block some of its walk. */
export type WalkRule = Rule<[OrderedTrigger, Statistics, Block, DerivedNode], OrderedTrigger>;

/** How one node is first filled, and what keeps it right. */
export interface Maintenance {
  readonly loads: readonly { readonly block: Block; readonly steps: readonly JoinStep[] }[];
  /** A trigger is replaced here when a running node changes its order. */
  readonly triggers: OrderedTrigger[];
  readonly searches?: readonly Search[];
}

/**
 * A node that is wanted `once` gets no triggers, except on the nodes in a recursion's loop. One that `isFilled` in
 * some other way gets no loads.
 */
export function planMaintenance(
  node: DerivedNode,
  statistics: Statistics,
  once: boolean,
  isFilled = false,
): Maintenance {
  const triggers = node.blocks
    .filter((block) => !once || readsLoop([block]))
    .flatMap((block) => orderedTriggers(node, block, statistics))
    .filter(({ relation }) => !once || isInLoop(relation));
  const steps = triggers.flatMap(({ deltas }) => deltas.flatMap((delta) => delta.steps));
  const probes = steps.filter((step) => step.kind === 'probe');
  const planned = (relation: Node, index: string) =>
    probes.some(
      ({ atom, key }) =>
        key.name === index && statistics.storageOf(atom.variable.relation as Node) === statistics.storageOf(relation),
    );
  const loads = (isFilled ? [] : node.blocks).map((block) => ({
    block,
    steps: fromReached(node, block, statistics) ?? orderForLoad(block, [], statistics, planned, !once),
  }));
  return { triggers, loads, searches: once ? [] : searchesOf(node, statistics) };
}

export function orderedTriggers(node: DerivedNode, block: Block, statistics: Statistics): OrderedTrigger[] {
  const ordered = (delta: Delta) => ({ ...delta, steps: orderForChange(delta.block, [delta.driver], statistics) });
  return triggersOf(block, (relation) => statistics.storageOf(relation)).map((unordered) => {
    const trigger = { ...unordered, deltas: unordered.deltas.map(ordered), gate: null, far: null };
    const walks = trigger.deltas.some(({ steps }) => steps.some(isWalk));
    // The values of a recursion only come and go, so there is no change to one that a rule could spare.
    return walks && trigger.relation.kind !== 'reached'
      ? trigger.rules.inTurn('walk', trigger, statistics, block, node)
      : trigger;
  });
}

/** Gives one trigger for each relation that the block reads. Nodes with the same `storageOf` are one relation. */
export function triggersOf(block: Block, storageOf: (node: Node) => unknown): Trigger[] {
  const terms = [...subterms(scalarsOf(block))];
  const scans = block.atoms.filter((atom) => atom.kind === 'scan').map((atom) => boundTo(atom.variable));
  const storageAt = (place: Scalar) => storageOf(relationOf(place) as Node);
  const all = [...scans, ...terms.filter((term) => term.op === 'lookup')];
  const storages = all.map(storageAt);
  return Array.from(new Set(storages), (storage) => {
    const places = all.filter((_, i) => storages[i] === storage);
    const rules = new RuleRunner(DELTA_RULES);
    const deltas = places.map((place, i) => {
      const delta = rules.first('place', rules.inTurn('block', block, place, places.slice(0, i)), place);
      invariant(delta, 'a delta rule covers each place where a block reads a relation');
      return delta;
    });
    const read = terms.flatMap((term) =>
      term.op === 'column' && storageAt(term.args[0]) === storage ? term.index : [],
    );
    return { relation: relationOf(places[0]) as Node, deltas, columns: [...new Set(read)], rules };
  });
}
