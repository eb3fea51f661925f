import type { Block, DerivedNode, Node } from '../algebra/node.ts';
import { type Delta, type Trigger, triggersOf } from './delta.ts';
import { orderForChange, orderForLoad, type Statistics, type Step } from './join-order.ts';

export interface OrderedDelta extends Delta {
  readonly steps: readonly Step[];
}

export interface OrderedTrigger extends Trigger {
  readonly deltas: OrderedDelta[];
}

/** How one node is first filled, and what keeps it right. */
export interface Maintenance {
  readonly loads: readonly { readonly block: Block; readonly steps: readonly Step[] }[];
  readonly triggers: readonly OrderedTrigger[];
}

/** A node that is wanted `once` gets no triggers. */
export function planMaintenance(node: DerivedNode, statistics: Statistics, once: boolean): Maintenance {
  const sameRelation = (a: Node, b: Node) => statistics.storageOf(a) === statistics.storageOf(b);
  const triggers = (once ? [] : node.blocks.flatMap((block) => triggersOf(block, sameRelation))).map((trigger) => ({
    ...trigger,
    deltas: trigger.deltas.map((delta) => ({ ...delta, steps: orderForChange(delta.block, delta.driver, statistics) })),
  }));
  const probes = triggers.flatMap(({ deltas }) =>
    deltas.flatMap(({ steps }) => steps.filter((step) => step.kind === 'probe')),
  );
  const planned = (relation: Node, index: string) =>
    probes.some(({ atom, key }) => key.name === index && sameRelation(atom.variable.relation as Node, relation));
  return {
    triggers,
    loads: node.blocks.map((block) => ({ block, steps: orderForLoad(block, [], statistics, planned) })),
  };
}
