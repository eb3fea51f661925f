import type { ViewSchema } from '../../core/typed/schema.ts';
import { invariant } from '../../core/values/invariant.ts';
import type { Instance } from '../circuit.ts';
import type { Network } from '../network.ts';

/** Keeps the views that a redefinition replaces, and can do without them until the run ends. */
export interface FormerViews {
  instancesOf(view: ViewSchema): readonly Instance[];
  /** Lets go of the view's nodes. They are loaded anew if the run is undone. */
  displace(view: ViewSchema): void;
}

/** Decides which former nodes may be taken apart for new ones, and then displaces the views that hold those. */
export class Departures {
  private readonly spent = new Set<Instance>();

  /** Nothing is expected to read the `leaving` views again. */
  constructor(
    private readonly leaving: readonly ViewSchema[],
    private readonly keeper: FormerViews,
    private readonly network: Network,
  ) {}

  isSpent(instance: Instance | undefined): boolean {
    return this.spent.has(instance as Instance);
  }

  /** Succeeds if only leaving views hold the node, however indirectly. No new node can share it afterwards. */
  claim(instance: Instance): boolean {
    const left = new Map<Instance, number>();
    const releasing = this.leaving.flatMap((view) => this.keeper.instancesOf(view));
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
    for (const view of this.leaving) if (this.keeper.instancesOf(view).some(needsSpent)) this.keeper.displace(view);
    for (const { users } of this.spent) invariant(users === 0, 'nothing holds a node that has given its state away');
  }
}
