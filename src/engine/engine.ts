import { type Expr, readView } from '../core/typed/expr.ts';
import type { ViewSchema } from '../core/typed/schema.ts';
import type { CollectionType } from '../core/typed/type.ts';
import { checkSize, tick } from '../core/values/limits.ts';
import { BAG_ORDER, type EntryOrder, listOrder, type Sorter } from '../core/values/sorting.ts';
import type { Value } from '../core/values/value.ts';
import { readByForm } from '../plan/algebra/dependencies.ts';
import { type NormalForm, withAlignedOrder } from '../plan/algebra/form.ts';
import type { Node } from '../plan/algebra/node.ts';
import type { Plan } from '../plan/plan.ts';
import { declareViews } from './adapt/declare.ts';
import type { Holder } from './adapt/departures.ts';
import { type Stage, StagedFollower } from './adapt/follower.ts';
import type { Adaptation, Declared } from './adaptation.ts';
import type { Instance } from './circuit.ts';
import type { Program } from './codegen/program.ts';
import { compileEach, compileEntries, compileValue, rowsScanned } from './codegen/reader.ts';
import type { Emit, Evaluator, Follower } from './evaluator.ts';
import { Keeper } from './keeper.ts';
import type { Network } from './network.ts';
import type { Plans } from './plans.ts';
import { warehouseDictionary } from './state/byte-dictionary.ts';
import { outputOf } from './state/parts.ts';
import type { Unit } from './state/unit.ts';
import { settlingBy } from './tracing.ts';

/** A stored warehouse keeps the texts that it has read in memory. A result that streams past may add this much to them. */
const BYTES_KEPT_OF_A_STREAM = 2 ** 22;

export class Engine extends Keeper<Node> implements Evaluator {
  /** The former views and feeds that have given up their state in this run, with the nodes that they held. */
  private readonly displaced = new Map<Holder, readonly Node[]>();
  /** The followers that have a stage for each view. */
  private readonly followers = new WeakMap<ViewSchema, Set<StagedFollower>>();

  constructor(
    private readonly plans: Plans,
    private readonly network: Network,
  ) {
    super(network);
  }

  declareViews(views: readonly Declared[]): (Adaptation | null)[] {
    return declareViews(views, this.plans, this.network, this);
  }

  override follow(view: ViewSchema, isLasting = false): Follower {
    const follower: StagedFollower = new StagedFollower(isLasting, () => {
      for (const stage of follower.stages) this.removeStage(follower, stage);
    });
    this.addStage(follower, view, this.feedOf(view));
    return follower;
  }

  followersOf(view: ViewSchema): StagedFollower[] {
    return [...(this.followers.get(view) ?? [])];
  }

  addStage(follower: StagedFollower, view: ViewSchema, feed: Node): void {
    follower.stages.push(this.followBy(view, feed));
    this.followers.set(view, (this.followers.get(view) ?? new Set()).add(follower));
  }

  instancesOf(holder: Holder): readonly Instance[] {
    return this.holds.get(holder)?.instances ?? [];
  }

  displace(holder: Holder): void {
    const nodes = this.holds.get(holder)?.nodes ?? [];
    this.letGo(holder);
    this.displaced.set(holder, nodes);
  }

  /** Keeps the chosen ones of the displaced views again, with their feeds. They are loaded when the state next settles. */
  reinstate(isChosen: (view: ViewSchema) => boolean): void {
    for (const [holder, nodes] of this.displaced) {
      if (!isChosen('name' in holder ? holder : holder.view)) continue;
      this.displaced.delete(holder);
      if (!this.holds.has(holder)) this.holds.set(holder, { nodes, instances: [] });
      this.network.state.reload = () => this.reload();
    }
  }

  /** A follower with several stages loses that of this view: the later one in an undo, and the earlier in a commit. */
  override removeView(view: ViewSchema): void {
    for (const follower of this.followers.get(view) ?? []) {
      const stage = follower.stages.find((it) => it.view === view) as Stage;
      this.displaced.delete(stage);
      if (follower.stages.length === 1) continue;
      this.removeStage(follower, stage);
      follower.stages = follower.stages.filter((it) => it !== stage);
    }
    super.removeView(view);
  }

  /**
   * Lets go of the nodes of the chosen views until the state next settles, when they are loaded from the tables as those
   * then are. A node that anything else holds, such as a subscriber's feed, goes on running.
   */
  suspend(isChosen: (view: ViewSchema, nodes: readonly Node[]) => boolean): void {
    const chosen = [...this.holds].filter(
      ([holder, { nodes, instances }]) => 'name' in holder && instances.length > 0 && isChosen(holder, nodes),
    );
    if (chosen.length > 0) this.network.state.reload = () => this.reload();
    for (const [, hold] of chosen) this.network.release(hold.instances.splice(0));
  }

  /** Gives back the room of the rows that an empty view once had. The state must be settled. */
  shrink(view: ViewSchema): void {
    for (const instance of this.holds.get(view)?.instances ?? []) outputOf(instance).shrinkIfEmpty();
  }

  valueOfView(view: ViewSchema): Value {
    return this.value(readView(view));
  }

  value(expr: Expr): Value {
    if (expr.kind === 'constant') return expr.value;
    return this.whole(this.plans.ofQuery(expr, settlingBy(this, this.network)));
  }

  each(expr: Expr, emit: Emit): void {
    if (expr.kind === 'constant') {
      for (const element of (expr.value as readonly Value[] | null) ?? []) emit(element, 1);
      return;
    }
    const { form, type } = this.plans.ofQuery(expr, settlingBy(this, this.network));
    this.read(form, () => compileEach(form, type as CollectionType, this.network), emit);
  }

  sortInto<T extends Sorter>(expr: Expr, sorterFor: (order: EntryOrder) => T): T | readonly Value[] {
    if (expr.kind === 'constant') return expr.value as readonly Value[];
    const { network } = this;
    const plan = this.plans.ofQuery(expr, settlingBy(this, network));
    const { form } = plan;
    if (form.op !== 'collection' || form.branches.length === 0) return this.whole(plan) as readonly Value[];
    const type = plan.type as CollectionType;
    const branches = withAlignedOrder(form.branches);
    const sorter = sorterFor(
      type.kind === 'bag' ? BAG_ORDER : listOrder(branches[0].order.map((key) => key.descending)),
    );
    this.using(form, (unit) => {
      const scanned = branches.reduce((sum, branch) => sum + rowsScanned(branch, network), 0);
      const emitEntries = network.start<(emit: Emit) => void>(compileEntries(branches, type, network), unit);
      let size = 0;
      const emit: Emit = (entry, weight) => {
        size += weight;
        if (size > scanned) checkSize(size);
        for (let copy = 0; copy < weight; copy++) {
          tick();
          sorter.add(entry);
        }
      };
      warehouseDictionary(network.state).keepingAtMost(BYTES_KEPT_OF_A_STREAM, () => emitEntries(emit));
    });
    return sorter;
  }

  protected nodesOf(view: ViewSchema): Node[] {
    return readByForm(this.plans.ofView(view).form);
  }

  protected feedOf(view: ViewSchema): Node {
    return this.plans.feedOf(view);
  }

  protected override letGo(holder: Holder): void {
    this.displaced.delete(holder);
    super.letGo(holder);
  }

  private removeStage(follower: StagedFollower, stage: Stage): void {
    this.followers.get(stage.view)?.delete(follower);
    stage.close();
  }

  private whole({ form, type }: Plan): Value {
    return form.op === 'constant' ? form.value : this.read(form, () => compileValue(form, type, this.network));
  }

  /** The program is compiled once its inputs are filled, so that their sizes can decide the order of its joins. */
  private read(form: NormalForm, compile: () => Program, emit?: Emit): Value {
    return this.using(form, (unit) => this.network.start<(emit?: Emit) => Value>(compile(), unit)(emit));
  }

  private using<T>(form: NormalForm, work: (unit: Unit) => T): T {
    const nodes = readByForm(form);
    return this.network.using(nodes, (unit) => {
      this.prepareLookups(nodes);
      return work(unit);
    });
  }

  protected override prepareLookups(nodes: readonly Node[]): void {
    for (const node of nodes) for (const columns of this.plans.lookupsIn(node)) this.network.keepIndex(node, columns);
  }
}
