import { invariant } from '../core/values/invariant.ts';
import type { Parts } from './state/parts.ts';
import { Relation } from './state/relation.ts';
import type { State } from './state/state.ts';
import { Unit } from './state/unit.ts';

/** What starting a node's program gives: its state, still empty, and a function that fills it from its inputs. */
export interface Built {
  readonly parts: Parts;
  load(): void;
}

/** A running node. All plan nodes with the same name share one, and `users` counts who holds it. */
export interface Instance extends Built {
  readonly id: number;
  name: string;
  readonly unit: Unit;
  readonly inputs: readonly Instance[];
  users: number;
}

/**
 * The running nodes, each kept for as long as something holds it. A subclass says what a node reads and starts its
 * program. This class knows nothing of plans, so compiled modules use it too.
 */
export abstract class Circuit<Node extends { readonly kind: string }, Started extends Built = Built> {
  protected readonly byName = new Map<string, Instance & Started>();
  private readonly byNode = new WeakMap<Node, Instance & Started>();
  private lastId = 0;

  constructor(readonly state: State) {}

  protected abstract inputsOf(node: Node): readonly Node[];

  /** Two nodes share their rows if their names are equal. The node's inputs are running by the time this is called. */
  protected abstract nameOf(node: Node): string;

  protected abstract startNode(node: Node, unit: Unit, once: boolean): Started;

  instanceOf(node: Node): (Instance & Started) | undefined {
    const instance = this.byNode.get(node);
    return instance && instance.users > 0 ? instance : undefined;
  }

  /** The running node that this one would share if it were acquired now. Its inputs must be running. */
  twinOf(node: Node): Instance | undefined {
    return this.instanceOf(node) ?? this.byName.get(this.nameOf(node));
  }

  /** Starts the nodes, or shares running ones, and brings them up to date. With `once`, new ones are not maintained. */
  acquire(nodes: readonly Node[], once: boolean): Instance[] {
    // Tables are always up to date, and views that wait may yet be spared a change that the next statement undoes.
    if (nodes.some(({ kind }) => kind !== 'table')) this.state.settle();
    const held: Instance[] = [];
    try {
      for (const node of nodes) if (node.kind !== 'table') held.push(this.acquireOne(node, once));
    } catch (error) {
      this.release(held);
      throw error;
    }
    return held;
  }

  release(instances: readonly Instance[]): void {
    const releasing = [...instances];
    for (let instance = releasing.pop(); instance; instance = releasing.pop()) {
      invariant(instance.users > 0, 'a node is released no more often than it is acquired');
      if (--instance.users > 0) continue;
      this.byName.delete(instance.name);
      dismantle(instance.unit, instance.parts);
      releasing.push(...instance.inputs);
    }
  }

  /** Calls `work` while the nodes exist. What it attaches to its unit is let go afterwards. */
  using<T>(nodes: readonly Node[], work: (unit: Unit) => T): T {
    const instances = this.acquire(nodes, true);
    const unit = new Unit(this.state);
    try {
      return work(unit);
    } finally {
      unit.release();
      this.release(instances);
    }
  }

  private acquireOne(node: Node, once: boolean): Instance {
    let instance = this.instanceOf(node);
    if (!instance) {
      const inputs = this.acquire(this.inputsOf(node), once);
      const name = this.nameOf(node);
      instance = this.byName.get(name);
      if (instance) this.release(inputs);
      else instance = this.build(node, name, inputs, once);
      this.byNode.set(node, instance);
    }
    instance.users++;
    return instance;
  }

  private build(node: Node, name: string, inputs: readonly Instance[], once: boolean): Instance & Started {
    const unit = new Unit(this.state);
    let built: Started | undefined;
    try {
      built = this.startNode(node, unit, once);
      if (node.kind !== 'feed') built.load();
      this.state.settle();
      // What loaded the node may refer to a former one, and would keep alive all that it descends from.
      const instance = { ...built, load: refuseLoading, id: ++this.lastId, name, unit, inputs, users: 0 };
      this.byName.set(name, instance);
      return instance;
    } catch (error) {
      dismantle(unit, built?.parts);
      this.release(inputs);
      throw error;
    }
  }
}

function refuseLoading(): void {
  invariant(false, 'a node is loaded once');
}

function dismantle(unit: Unit, parts: Parts | undefined): void {
  unit.release();
  for (const part of Object.values(parts ?? {})) if (part instanceof Relation) part.clear();
}
