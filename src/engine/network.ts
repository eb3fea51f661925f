import { invariant } from '../core/values/invariant.ts';
import { readByBlocks } from '../plan/algebra/dependencies.ts';
import { nodeName } from '../plan/algebra/name.ts';
import type { DerivedNode, Node, Variable } from '../plan/algebra/node.ts';
import { wholeRecursion } from '../plan/algebra/recursion.ts';
import type { Scalar } from '../plan/algebra/scalar.ts';
import type { Statistics, Tie } from '../plan/maintain/estimates.ts';
import { type Maintenance, planMaintenance } from '../plan/maintain/maintenance.ts';
import { hasChoice, joinedBy, reordered } from '../plan/maintain/reorder.ts';
import { type Built, Circuit, type Instance } from './circuit.ts';
import { compileListener, compileNode, type NodeOptions } from './codegen/node.ts';
import type { Program } from './codegen/program.ts';
import type { Base } from './evaluator.ts';
import { KeptIndexes } from './kept-indexes.ts';
import { lookAhead } from './lookahead.ts';
import { partialAggregatorsOf } from './partial-aggregates.ts';
import { recording, type SampleRecord } from './recorded-samples.ts';
import { type Routed, reorderWhenSlow } from './reordering.ts';
import { Samples } from './samples.ts';
import { tuning } from './state/build-threshold.ts';
import { outputOf } from './state/parts.ts';
import type { Relation } from './state/relation.ts';
import type { State } from './state/state.ts';
import type { Unit } from './state/unit.ts';
import * as support from './support.ts';
import { canLoadByVectors, loadByVectors } from './vectors/load.ts';

export interface Started extends Built {
  /** The memory that the node takes, with any partial aggregates that it has. */
  bytes(): number;
}

export interface Planned extends Started {
  readonly node: DerivedNode;
  readonly maintenance: Maintenance;
}

/** Saves nodes beyond the life of the process, as a stored warehouse does. */
export interface NodeStore {
  /** A name for the node that is the same in every process. */
  nameOf(node: Node): string;
  /** Whether the node is to be restored and read without its inputs. */
  standsAlone(node: Node): boolean;
  /** What samples have said about the node's inputs. What is added to it is saved with the node. */
  samplesOf(node: Node): SampleRecord;
  /** The records that `samplesOf` has given. A redefined view finds its former samples among them. */
  allSamples(): SampleRecord[];
  /** Fills a new node, and says whether it could. */
  restore(node: Node, built: Built, once: boolean): boolean;
}

/** Plans and compiles each node when it is first wanted, by the sizes that its inputs have then. */
export class Network extends Circuit<Node, Planned> implements Statistics {
  readonly keptIndexes = new KeptIndexes();
  /** The state of each partial aggregate. One node owns it, so it is not among the shared instances. */
  readonly partials = new WeakMap<Node, Relation>();
  invests = false;
  private readonly samples = new Samples(this);
  private fill: ((built: Planned) => void) | null = null;

  constructor(
    state: State,
    private readonly base: Pick<Base, 'table'> & { readonly nodeStore: NodeStore | null },
  ) {
    super(state);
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

  /** The queries inside `investing` are many and small, so sampling would cost more than it saves. */
  sample(variable: Variable, conditions: readonly Scalar[]): readonly number[] {
    return this.invests ? [] : this.samples.of(variable, conditions);
  }

  fanOut(variable: Variable, index: string, ties: readonly Tie[]): number | undefined {
    return this.invests ? undefined : this.samples.fanOut(variable, index, ties);
  }

  /** The node's name in a stored warehouse. */
  storedNameOf(node: Node): string | undefined {
    return this.base.nodeStore?.nameOf(node);
  }

  /**
   * Has an index of a running node last as long as the node. In memory the first lookup builds it. A stored warehouse
   * builds it now, so that it is saved and no later process has to.
   */
  keepIndex(node: Node, columns: readonly number[]): void {
    const relation = this.relationOf(node) as Relation;
    relation.lasting.add(columns.join());
    if (this.base.nodeStore) relation.releaseIndex(relation.useIndexOn(columns));
  }

  /** Acquires a node whose inputs exist. If it is new, `fill` gives it its contents. */
  acquireBy(node: DerivedNode, fill: (built: Planned) => void): Instance & Planned {
    const usual = this.fill;
    this.fill = fill;
    try {
      return this.acquire([node], false)[0] as Instance & Planned;
    } finally {
      this.fill = usual;
    }
  }

  /** Keeps any node that is acquired from now on from sharing this one. */
  withdraw(instance: Instance): void {
    this.byName.delete(instance.name);
    instance.name = '';
  }

  /** The queries that `work` runs are planned as if many like them will follow, and the indexes that they build stay. */
  investing(work: () => void): void {
    const { invests } = this;
    this.invests = true;
    try {
      work();
    } finally {
      this.invests = invests;
    }
  }

  /** Runs a program's top level on the relations that it names. */
  start<T>({ source, inputs, constants }: Program, unit: Unit): T {
    const relations = inputs.map((node) => this.relationOf(node));
    invariant(relations.every(Boolean), 'the inputs of a program exist before it starts');
    const run = () =>
      new Function('support', 'unit', 'inputs', 'constants', source)(support, unit, relations, constants);
    if (!this.invests) return run();
    const isMaintained = (node: Node) => node.kind === 'table' || this.instanceOf(node)?.maintenance.triggers.length;
    return this.keptIndexes.during(relations.filter((_, i) => isMaintained(inputs[i])) as Relation[], run);
  }

  /** Starts a node's program, without loading the node or sharing it. */
  startProgram(node: DerivedNode, maintenance: Maintenance, unit: Unit, options?: NodeOptions): Started {
    const built = this.start<Routed>(compileNode(node, maintenance, options), unit);
    this.followData(node, maintenance, built, unit);
    for (const trigger of maintenance.triggers) lookAhead(node, trigger, built, unit, (it) => this.relationOf(it));
    const parts = node.kind === 'reached' ? [] : Object.values(built.parts);
    const holders = [...parts, ...partialAggregatorsOf(this, node, maintenance, built, unit)];
    return { ...built, bytes: () => holders.reduce((sum, holder) => sum + holder.bytes(), 0) };
  }

  protected inputsOf(node: DerivedNode): Node[] {
    if (!this.base.nodeStore?.standsAlone(node)) return readByBlocks(node.blocks);
    return node.kind === 'expand' ? [node.reached] : [];
  }

  protected nameOf(node: DerivedNode): string {
    // Reading a feed empties it, so no two followers may share one.
    if (node.kind === 'feed') return `feed ${node.id}`;
    if (this.base.nodeStore) return this.base.nodeStore.nameOf(node);
    return nodeName(node, (input) =>
      input.kind === 'table' ? `table ${input.table.id}` : `${this.instanceOf(input)?.id}`,
    );
  }

  protected startNode(node: DerivedNode, unit: Unit, once: boolean): Planned {
    const store = this.base.nodeStore;
    const standsAlone = store?.standsAlone(node);
    const rows = standsAlone ? 0 : this.inputRows(node);
    const { fill } = this;
    // The samples that order a load are stored with the node, which spares the next process reading pages for them.
    const isFilled = fill !== null && !store;
    const isLarge =
      !standsAlone && !isFilled && rows >= tuning.leastLoad && node.kind !== 'feed' && !wholeRecursion(node);
    const maintenance = standsAlone
      ? { loads: [], triggers: [] }
      : planMaintenance(node, once ? this : this.statisticsFor(node, true), once, isFilled);
    const built = this.startLoadable(node, maintenance, unit, isLarge);
    const load = () =>
      store?.restore(node, built, once) || (fill ? fill({ ...built, node, maintenance }) : built.load());
    return { ...built, load, node, maintenance };
  }

  /** As `startProgram`. A large node is loaded by vectors if it can be, and then has no code for that. */
  private startLoadable(node: DerivedNode, maintenance: Maintenance, unit: Unit, isLarge: boolean): Started {
    if (!isLarge || this.invests || !canLoadByVectors(node, maintenance))
      return this.startProgram(node, maintenance, unit, { isLarge });
    const built = this.startProgram(node, { ...maintenance, loads: [] }, unit);
    return { ...built, load: () => loadByVectors(node, maintenance, built.parts, this, this.state) };
  }

  private inputRows({ blocks }: DerivedNode): number {
    const relations = new Set(readByBlocks(blocks).flatMap((input) => this.relationOf(input) ?? []));
    return [...relations].reduce((sum, { size }) => sum + size, 0);
  }

  /** Has each trigger ordered again, by the data as they are then, when its walks have become costly. */
  private followData(node: DerivedNode, { triggers }: Maintenance, { routes, parts }: Routed, unit: Unit): void {
    for (const [i, trigger] of triggers.entries()) {
      if (!hasChoice(trigger)) continue;
      const walked = joinedBy(trigger).map((input) => this.relationOf(input) as Relation);
      reorderWhenSlow(routes[i], unit, parts, walked, () => {
        const better = reordered(triggers[i], this.statisticsFor(node, false));
        if (!better) return null;
        triggers[i] = better;
        return (own) => this.start(compileListener(node, better), own);
      });
    }
  }

  private statisticsFor(node: DerivedNode, recalls: boolean): Statistics {
    const store = this.base.nodeStore;
    if (!store) return this;
    const record = store.samplesOf(node);
    return recording(this, record, (input) => store.nameOf(input), recalls ? [record, ...store.allSamples()] : []);
  }

  private relationOf(node: Node): Relation | undefined {
    if (node.kind === 'table') return this.base.table(node.table);
    const instance = this.instanceOf(node);
    return instance ? outputOf(instance) : this.partials.get(node);
  }
}
