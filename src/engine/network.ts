import { compileNode } from '../codegen/node.ts';
import type { Program } from '../codegen/program.ts';
import { readByBlocks } from '../plan/algebra/dependencies.ts';
import { nodeName } from '../plan/algebra/name.ts';
import type { DerivedNode, Node } from '../plan/algebra/node.ts';
import type { Statistics } from '../plan/maintain/join-order.ts';
import { type Maintenance, planMaintenance } from '../plan/maintain/maintenance.ts';
import { Relation } from '../runtime/state/relation.ts';
import type { State } from '../runtime/state/state.ts';
import { Unit } from '../runtime/state/unit.ts';
import * as support from '../runtime/support.ts';
import type { Base } from './evaluator.ts';

interface Built {
  /** The node's relation, then its private state. */
  readonly parts: readonly { bytes(): number }[];
  load(): void;
}

/** A node at work. All nodes with its name share it. */
export interface Instance extends Built {
  readonly id: number;
  readonly name: string;
  readonly node: DerivedNode;
  readonly maintenance: Maintenance;
  readonly unit: Unit;
  readonly inputs: readonly Instance[];
  users: number;
}

/** The derived relations that exist, each for as long as some plan holds it. */
export class Network implements Statistics {
  private readonly byName = new Map<string, Instance>();
  private readonly byNode = new WeakMap<Node, Instance>();
  private lastId = 0;

  constructor(
    readonly state: State,
    private readonly base: Base,
  ) {}

  instanceOf(node: Node): Instance | undefined {
    const instance = this.byNode.get(node);
    return instance && instance.users > 0 ? instance : undefined;
  }

  storageOf(node: Node): unknown {
    return this.relationOf(node) ?? node;
  }

  rows(node: Node): number {
    return this.relationOf(node)?.size ?? 0;
  }

  wouldLast(node: Node, name: string): boolean {
    return this.relationOf(node)?.lasting.has(name) ?? false;
  }

  keys(node: Node, name: string): number | undefined {
    return this.relationOf(node)?.indexes.find((index) => index.name === name)?.size;
  }

  /** Makes the nodes exist and be up to date. Those that are made `once` are filled but not maintained. */
  acquire(nodes: readonly Node[], once: boolean): Instance[] {
    this.state.settle();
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
      if (--instance.users > 0) continue;
      this.byName.delete(instance.name);
      dismantle(instance);
      releasing.push(...instance.inputs);
    }
  }

  /** Runs a program's top level on the relations that it names. */
  start<T>({ source, inputs, constants }: Program, unit: Unit): T {
    const relations = inputs.map((node) => this.relationOf(node));
    return new Function('support', 'unit', 'inputs', 'constants', source)(support, unit, relations, constants);
  }

  private relationOf(node: Node): Relation | undefined {
    return node.kind === 'table'
      ? this.base.table(node.table)
      : (this.instanceOf(node)?.parts[0] as Relation | undefined);
  }

  private acquireOne(node: DerivedNode, once: boolean): Instance {
    let instance = this.instanceOf(node);
    if (!instance) {
      const inputs = this.acquire(readByBlocks(node.blocks), once);
      const inputName = (input: Node) =>
        input.kind === 'table' ? `table ${input.table.id}` : `${this.instanceOf(input)?.id}`;
      // Reading a feed empties it, so no two followers may share one.
      const name = node.kind === 'feed' ? `feed ${node.id}` : nodeName(node, inputName);
      instance = this.byName.get(name);
      if (instance) this.release(inputs);
      else instance = this.build(node, name, inputs, once);
      this.byNode.set(node, instance);
    }
    instance.users++;
    return instance;
  }

  private build(node: DerivedNode, name: string, inputs: readonly Instance[], once: boolean): Instance {
    const unit = new Unit(this.state);
    let built: Built | undefined;
    try {
      const maintenance = planMaintenance(node, this, once);
      built = this.start<Built>(compileNode(node, maintenance), unit);
      if (node.kind !== 'feed') built.load();
      this.state.settle();
      const instance = { ...built, id: ++this.lastId, name, node, maintenance, unit, inputs, users: 0 };
      this.byName.set(name, instance);
      return instance;
    } catch (error) {
      dismantle({ unit, parts: built?.parts ?? [] });
      this.release(inputs);
      throw error;
    }
  }
}

function dismantle({ unit, parts }: { unit: Unit; parts: readonly unknown[] }): void {
  unit.release();
  for (const part of parts) if (part instanceof Relation) part.clear();
}
