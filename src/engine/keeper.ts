import type { ViewSchema } from '../core/typed/schema.ts';
import type { Value } from '../core/values/value.ts';
import type { Circuit, Instance } from './circuit.ts';
import type { Emit, Follower, ViewKeeper } from './evaluator.ts';
import type { Feed } from './state/feed.ts';
import { outputOf, partsOf } from './state/parts.ts';
import type { Relation } from './state/relation.ts';

export class FeedFollower<Node> implements Follower {
  declare feed: Feed;

  constructor(
    readonly view: ViewSchema,
    readonly node: Node,
    readonly close: () => void,
  ) {}

  read([instance]: readonly Instance[]): void {
    const feed = partsOf<'feed'>(instance).output;
    if (this.feed) feed.onChange = this.feed.onChange;
    this.feed = feed;
  }

  changes(emit: Emit): void {
    const changes = this.feed.drain();
    for (let at = 0; at < changes.length; at += 2) emit(changes[at], changes[at + 1] as number);
  }
}

/** Keeps views, and follows them, by holding their nodes in a circuit. */
export abstract class Keeper<Node extends { readonly kind: string }> implements ViewKeeper {
  /** These stay in the order in which they were made, so that each comes after what it reads. */
  protected readonly holds = new Map<ViewSchema | Follower, { nodes: readonly Node[]; instances: Instance[] }>();

  constructor(private readonly circuit: Circuit<Node>) {
    circuit.state.viewOver = (relation) => this.viewOver(relation);
  }

  abstract valueOfView(view: ViewSchema): Value;

  protected abstract nodesOf(view: ViewSchema): readonly Node[];

  protected abstract feedOf(view: ViewSchema): Node;

  addView(view: ViewSchema): void {
    const nodes = this.nodesOf(view);
    this.hold(view, nodes);
    this.prepareLookups(nodes);
  }

  removeView(view: ViewSchema): void {
    this.letGo(view);
  }

  follow(view: ViewSchema): Follower {
    return this.followBy(view, this.feedOf(view));
  }

  storesNothing(view: ViewSchema): boolean {
    const instances = this.holds.get(view)?.instances;
    return !!instances?.length && instances.every((instance) => outputOf(instance).size === 0);
  }

  rebuild(repairTables: () => void): void {
    this.circuit.state.reload = null;
    for (const hold of this.holds.values()) this.circuit.release(hold.instances.splice(0));
    repairTables();
    this.reload();
  }

  protected followBy(view: ViewSchema, feed: Node): FeedFollower<Node> {
    const follower: FeedFollower<Node> = new FeedFollower(view, feed, () => this.letGo(follower));
    follower.read(this.hold(follower, [feed]));
    return follower;
  }

  /** Comes after a view's nodes have been acquired. */
  protected prepareLookups(_nodes: readonly Node[]): void {}

  protected reload(): void {
    for (const [holder, hold] of this.holds) {
      if (hold.instances.length > 0) continue;
      hold.instances = this.circuit.acquire(hold.nodes, false);
      if (holder instanceof FeedFollower) holder.read(hold.instances);
      else this.prepareLookups(hold.nodes);
    }
  }

  private viewOver(relation: Relation): string | undefined {
    for (const [holder, { instances }] of this.holds) {
      const under = new Set('name' in holder ? instances : []);
      for (const instance of under) {
        if (outputOf(instance) === relation) return (holder as ViewSchema).name;
        for (const input of instance.inputs) under.add(input);
      }
    }
    return undefined;
  }

  private hold(holder: ViewSchema | Follower, nodes: readonly Node[]): Instance[] {
    const instances = this.circuit.acquire(nodes, false);
    this.holds.set(holder, { nodes, instances });
    return instances;
  }

  protected letGo(holder: ViewSchema | Follower): void {
    this.circuit.release(this.holds.get(holder)?.instances ?? []);
    this.holds.delete(holder);
  }
}
