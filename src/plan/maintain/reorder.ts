// Other orders for the joins of a trigger that is running already.
import type { Node, Variable } from '../algebra/node.ts';
import { NO_DATA, type Statistics } from './estimates.ts';
import { orderForChange } from './join-order.ts';
import { isWalk } from './join-steps.ts';
import type { OrderedTrigger } from './maintenance.ts';

/** Each order is code in a compiled module, so there are only a few for one trigger. */
const MOST_ORDERS = 4;
const AVOIDED_FAN_OUT = 1e9;

/** Whether the trigger walks, and could do so in another order or by another index. A gate keeps state between calls, so it stays. */
export function hasChoice({ deltas, gate }: OrderedTrigger): boolean {
  const isOpen = ({ block, steps }: OrderedTrigger['deltas'][number]) =>
    steps.some((step) => step.kind === 'probe' && step.isPartial) ||
    (steps.some(isWalk) && block.atoms.filter(({ kind }) => kind === 'scan').length > 1);
  return !gate && deltas.some(isOpen);
}

/** The relations that some order of the trigger may walk. */
export function joinedBy({ deltas }: OrderedTrigger): Node[] {
  return [...new Set(deltas.flatMap(({ block }) => block.atoms.flatMap(({ variable }) => variable.relation ?? [])))];
}

/** The trigger in the best order by these statistics, or null if it has that order already. */
export function reordered(trigger: OrderedTrigger, statistics: Statistics): OrderedTrigger | null {
  const deltas = trigger.deltas.map((it) => ({ ...it, steps: orderForChange(it.block, [it.driver], statistics) }));
  const other = { ...trigger, deltas };
  return isSameOrder(other, trigger) ? null : other;
}

/** The trigger, and then orders for when there will be no planner. Each avoids a walk that an earlier one takes. */
export function rivalOrders(trigger: OrderedTrigger): OrderedTrigger[] {
  const found = [{ order: trigger, avoided: [] as string[] }];
  for (const { order, avoided: earlier } of found) {
    for (const walk of walksOf(order)) {
      if (found.length === MOST_ORDERS) break;
      const avoided = [...earlier, walk];
      const fanOut: Statistics['fanOut'] = (variable, index) =>
        avoided.includes(walkName(variable, index)) ? AVOIDED_FAN_OUT : undefined;
      const rival = reordered(trigger, { ...NO_DATA, fanOut });
      if (rival && !found.some((it) => isSameOrder(it.order, rival))) found.push({ order: rival, avoided });
    }
  }
  return found.map(({ order }) => order);
}

function walkName(variable: Variable, index: string): string {
  return `${variable.id} ${index}`;
}

function walksOf({ deltas }: OrderedTrigger): string[] {
  return deltas.flatMap(({ steps }) =>
    steps.flatMap((step) =>
      'atom' in step && isWalk(step)
        ? walkName(step.atom.variable, step.kind === 'probe' ? step.key.name : step.kind)
        : [],
    ),
  );
}

/** Orders that differ only in their tests, or in when they find a row by its key, count as one. */
function isSameOrder(a: OrderedTrigger, b: OrderedTrigger): boolean {
  return walksOf(a).join() === walksOf(b).join();
}
