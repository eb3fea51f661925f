import { setInterruptCheck, turns } from '../core/values/limits.ts';
import type { AggregateNode, DerivedNode, Node } from '../plan/algebra/node.ts';
import {
  type Maintenance,
  type OrderedTrigger,
  orderedTriggers,
  planMaintenance,
} from '../plan/maintain/maintenance.ts';
import { type FarSide, partialOf } from '../plan/maintain/partial.ts';
import type { Built } from './circuit.ts';
import { compileGroupListener } from './codegen/partial-aggregates.ts';
import type { Network, Started } from './network.ts';
import type { Route, Routed } from './reordering.ts';
import { BuildThreshold, tuning } from './state/build-threshold.ts';
import type { Groups } from './state/groups.ts';
import type { Image } from './state/image.ts';
import { PAGE_LENGTH } from './state/numbers.ts';
import { outputOf, partsOf } from './state/parts.ts';
import { type Companion, EVERYTHING, imageWithIndexes, type Listener, type Relation } from './state/relation.ts';
import type { Deferred } from './state/state.ts';
import { type Filter, Unit } from './state/unit.ts';

/** After a partial aggregate has failed, walks must cost this many times as much before it is tried again. */
const PATIENCE = 64;
/** The cost of building, for each fact. A scan passes several rows in the time that a walk takes to follow one link. */
const BUILDING_COST = 0.25;
/** The cost of planning is this times the cube of the number of joins, since each join's change has its own order. */
const PLANNING_COST = 100;
const TOO_MANY_GROUPS = Symbol();

/** Gives an aggregator to each trigger of the node that a partial aggregate could serve. */
export function partialAggregatorsOf(
  network: Network,
  node: DerivedNode,
  { triggers }: Maintenance,
  built: Routed,
  unit: Unit,
) {
  return triggers.flatMap((trigger, i) => {
    if (!trigger.far) return [];
    const { output } = partsOf<'aggregate'>(built);
    const aggregator = new PartialAggregator(network, node as AggregateNode, output, trigger, built.routes[i], i);
    unit.atRelease(() => aggregator.close());
    return aggregator;
  });
}

/**
 * Spares a change to a dimension the walk over its facts, by keeping the facts summed up. This is eager aggregation, as
 * query optimisers know it, but chosen while the view runs.
 *
 * Take `[(region, sum o.price) | o <- orders; c <- customers; o.customer = c.id; group by c.region]`. When a customer
 * moves, the plain listener walks all that customer's orders. With a partial aggregate of the orders by customer, it
 * moves one count and one sum from the old region to the new.
 *
 * That costs memory, and time at each change to a fact, so it begins only when walks have cost as much. It ends when it
 * has long been idle, or costs more than it spares. Both happen when the state settles, since no listener is running
 * then. The node's own state is the same either way, so nothing that copies or reads it needs to know.
 *
 * In a stored warehouse each turn of a walk may read a page. So it also begins at a checkpoint, if this process has
 * walked as many rows as the facts have pages, and it is stored with the node.
 *
 * It is not kept if it has more than one group for four rows, or if changes to other dimensions make
 * it cost more than it spares. Under `min`, `max`, `minBy`, `maxBy`, and `take` or a rank of up to 1,000, it is part of
 * the plan instead, so it is there from the start, stored, and in compiled modules.
 */
class PartialAggregator extends Unit implements Deferred, Companion {
  readonly rank = Number.MAX_SAFE_INTEGER;
  readonly reads = 0;
  private readonly walk: Route['run'];
  private readonly far: FarSide;
  private readonly facts: Relation;
  private readonly threshold: BuildThreshold;
  private partial: Started | null = null;
  private isScheduled = false;
  private walks = 0;
  private turnsWalked = 0;
  /** The turns that keeping the partial aggregate has taken, less those that it has spared. */
  private loss = 0;
  private failures = 0;
  /** How many facts there were at the last failure. */
  private failedAt = 0;

  constructor(
    private readonly network: Network,
    private readonly node: AggregateNode,
    readonly groups: Groups,
    private readonly trigger: OrderedTrigger,
    private readonly route: Route,
    private readonly place: number,
  ) {
    super(network.state);
    this.walk = route.run;
    this.far = trigger.far as FarSide;
    this.facts = network.storageOf(this.far.facts.relation as Node) as Relation;
    this.threshold = new BuildThreshold(this.facts, BUILDING_COST, PLANNING_COST * (this.far.variables.size - 1) ** 3);
    route.run = this.metered;
    groups.companions.add(this);
  }

  get name(): string {
    return `partial ${this.place} ${this.network.storedNameOf(partialOf(this.node, this.far).node)}`;
  }

  prepare(): boolean {
    const { size } = this.facts;
    const excess = this.turnsWalked - tuning.free * this.walks;
    const isDue = excess > tuning.price * (PAGE_LENGTH + size / PAGE_LENGTH) && size > 2 * this.failedAt;
    if (!this.partial && isDue) this.begin();
    return this.partial !== null || this.failedAt > 0;
  }

  image(image: Image): void {
    const { walks, turnsWalked, loss, failedAt } = this;
    [this.walks, this.turnsWalked, this.loss, this.failedAt] = image.value([walks, turnsWalked, loss, failedAt]);
    if (!image.value(this.partial !== null)) return;
    if (this.partial) imageWithIndexes(outputOf(this.partial), image);
    else this.begin(image);
  }

  publish(): void {
    this.isScheduled = false;
    if (!this.partial) this.begin();
    else if (this.loss > this.bearableLoss()) this.fail();
    else this.stop(0);
  }

  override listen(
    relation: Relation,
    reads: number,
    run: Listener['run'],
    filters?: readonly Filter[],
    isSelfJoin?: boolean,
  ): void {
    const charged = (row: number, sign: number) => {
      const start = turns();
      run(row, sign);
      this.loss += Math.max(turns() - start - tuning.free, 0);
      if (this.loss > this.bearableLoss()) this.toggleSoon();
    };
    super.listen(relation, reads, relation === this.facts ? run : charged, filters, isSelfJoin);
  }

  bytes(): number {
    return this.partial?.bytes() ?? 0;
  }

  close(): void {
    if (this.isScheduled) this.state.cancel(this);
    this.groups.companions.delete(this);
    this.stop(0);
  }

  private readonly metered = (row: number, sign: number): void => {
    const start = turns();
    this.walk(row, sign);
    const taken = turns() - start;
    this.walks++;
    this.turnsWalked += taken;
    if (this.threshold.charge(taken)) this.toggleSoon();
  };

  private bearableLoss(): number {
    return tuning.loss * this.facts.size;
  }

  private toggleSoon(): void {
    if (!this.isScheduled) this.state.schedule(this);
    this.isScheduled = true;
  }

  /** It is filled from the facts, unless there is a `stored` image. */
  private begin(stored?: Image): void {
    const { network, node, facts } = this;
    const partial = partialOf(node, this.far);
    const built = network.startProgram(partial.node, planMaintenance(partial.node, network, false), this);
    const sums = partsOf<'aggregate'>(built).output;
    this.partial = built;
    if (stored) imageWithIndexes(sums, stored);
    else if (!loadsWithin(built, tuning.groups * facts.size)) {
      this.fail();
      return;
    }
    network.partials.set(partial.node, sums);
    publishNow(sums);
    const isOwn = ({ relation }: OrderedTrigger) =>
      network.storageOf(relation) === network.storageOf(this.trigger.relation);
    const trigger = orderedTriggers(node, partial.block, network).find(isOwn) as OrderedTrigger;
    const addGroups = network.start<Route['run']>(compileGroupListener(node, partial, trigger), this);
    const spared = this.turnsWalked / this.walks;
    let idle = 0;
    this.listen(facts, EVERYTHING, () => {
      if (++idle > tuning.idleness * facts.size) this.toggleSoon();
    });
    this.route.run = (row, sign) => {
      idle = 0;
      this.loss = Math.max(this.loss - spared, -this.bearableLoss());
      publishNow(sums);
      addGroups(row, sign);
    };
  }

  /** Planning a partial aggregate takes time whatever its size, so each failure makes the next try rarer. */
  private fail(): void {
    this.failedAt = this.facts.size;
    this.stop(PATIENCE * 4 ** this.failures++);
  }

  private stop(patience: number): void {
    this.release();
    if (this.partial) outputOf(this.partial).clear();
    this.partial = null;
    this.loss = 0;
    this.threshold.restart(patience);
    this.route.run = this.metered;
  }
}

/** Nothing listens to a partial aggregate, so it need not wait for its turn. */
function publishNow(sums: Groups): void {
  sums.withhold();
  sums.publish();
}

/** Loads the partial aggregate, but gives up and says false as soon as it has more than `most` groups. */
function loadsWithin(built: Built, most: number): boolean {
  const { primary } = outputOf(built);
  const former = setInterruptCheck(() => {
    former();
    if (primary.size > most) throw TOO_MANY_GROUPS;
  });
  try {
    built.load();
  } catch (error) {
    if (error !== TOO_MANY_GROUPS) throw error;
  } finally {
    setInterruptCheck(former);
  }
  return primary.size <= most;
}
