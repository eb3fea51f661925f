import type { ViewSchema } from '../../core/typed/schema.ts';
import { invariant } from '../../core/values/invariant.ts';
import type { Node } from '../../plan/algebra/node.ts';
import type { Instance } from '../circuit.ts';
import type { Network } from '../network.ts';
import type { Stage } from './follower.ts';

/** A view, or the feed that follows one of its definitions. */
export type Holder = ViewSchema | Stage;

/** Keeps what a redefinition replaces, and can do without it until the run ends. */
export interface FormerViews {
  instancesOf(holder: Holder): readonly Instance[];
  /** Lets go of the holder's nodes. They are loaded anew if the run is undone. */
  displace(holder: Holder): void;
}

/** Decides which former nodes may be taken apart for new ones, and then displaces the views and feeds that hold those. */
export class Departures {
  private readonly spent = new Set<Instance>();

  /** Nothing is expected to read those that are `leaving` again. */
  constructor(
    private readonly leaving: readonly Holder[],
    private readonly keeper: FormerViews,
    private readonly network: Network,
  ) {}

  /** A view that was read from the cache while its twin ran shares that one's result, and its own inner nodes never start. */
  isWhole(former: Node): boolean {
    const instance = this.network.instanceOf(former);
    return former.kind === 'table' || (instance !== undefined && !this.spent.has(instance));
  }

  /** Succeeds if only those that leave hold the node, however indirectly. No new node can share it afterwards. */
  claim(instance: Instance): boolean {
    const left = new Map<Instance, number>();
    const releasing = this.leaving.flatMap((holder) => this.keeper.instancesOf(holder));
    for (const held of releasing) {
      left.set(held, (left.get(held) ?? held.users) - 1);
      if (left.get(held) === 0) releasing.push(...held.inputs);
    }
    if (left.get(instance) !== 0) return false;
    this.network.withdraw(instance);
    this.spent.add(instance);
    return true;
  }

  /** Must come before any table changes, whether or not the new views were built. */
  close(): void {
    if (this.spent.size === 0) return;
    const known = new Map<Instance, boolean>();
    const needsSpent = (instance: Instance): boolean => {
      if (!known.has(instance)) known.set(instance, this.spent.has(instance) || instance.inputs.some(needsSpent));
      return known.get(instance) as boolean;
    };
    for (const it of this.leaving) if (this.keeper.instancesOf(it).some(needsSpent)) this.keeper.displace(it);
    for (const { users } of this.spent) invariant(users === 0, 'nothing holds a node that has given its state away');
  }
}
