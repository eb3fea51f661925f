import { invariant } from '../core/values/invariant.ts';
import type { OrderedTrigger } from '../plan/maintain/maintenance.ts';
import { ListenerUnit } from './reordering.ts';
import { tuning } from './state/build-threshold.ts';
import type { Parts } from './state/parts.ts';
import type { Listener, Relation } from './state/relation.ts';
import type { Deferred, State } from './state/state.ts';
import type { Filter } from './state/unit.ts';

/** What is known of a trigger before it starts, and how it does. */
interface Later {
  /** The change mask of its listener. */
  readonly reads: number;
  /** How many rows the node's inputs have now. */
  inputRows(): number;
  order(): OrderedTrigger;
  /** Has the trigger's unit listen to the relation. */
  start(triggers: OrderedTrigger[]): void;
}

/**
 * A trigger that is ordered, compiled and given its indexes when the first change reaches it. Most tables of a join change
 * seldom or never, and their triggers need the largest indexes: those from a dimension to its facts.
 *
 * Until then a stub has its place among the relation's listeners. It wakes in the middle of a change, which is safe for
 * the reason that `reorderWhenSlow` gives.
 */
export class DormantTrigger extends ListenerUnit {
  private run: Listener['run'] | null = null;
  private readonly stub: Listener;
  private removeStub: (() => void) | null;
  private planned: OrderedTrigger[] | null = null;

  constructor(
    private readonly all: DormantTriggers,
    parts: Parts,
    private readonly relation: Relation,
    readonly later: Later,
  ) {
    super(relation.state, parts);
    this.stub = { reads: later.reads, ranges: [], run: (row, sign) => this.wake()(row, sign) };
    this.removeStub = relation.listen(this.stub);
    all.add(this);
  }

  /** Its one element is replaced when the running trigger changes its order. */
  get triggers(): OrderedTrigger[] {
    this.planned ??= [this.later.order()];
    return this.planned;
  }

  wake(): Listener['run'] {
    if (this.run === null) this.later.start(this.triggers);
    return this.run as Listener['run'];
  }

  /** The listener takes the stub's place, so that a loop over the listeners which is running calls each just once. */
  override listen(relation: Relation, reads: number, run: Listener['run'], filters?: readonly Filter[]): void {
    const { stub } = this;
    invariant(relation === this.relation && reads === stub.reads, 'a stub hears of the same changes as its listener');
    super.listen(relation, reads, run, filters);
    const { listeners } = relation;
    listeners[listeners.indexOf(stub)] = listeners[listeners.length - 1];
    listeners[listeners.length - 1] = stub;
    this.run = run;
    this.leave();
  }

  override release(): void {
    this.leave();
    super.release();
  }

  private leave(): void {
    this.removeStub?.();
    this.removeStub = null;
    this.all.delete(this);
  }
}

/** Whenever a relation takes more room, wakes the triggers whose inputs are so large that a later start would hold a change up. */
export class DormantTriggers extends Set<DormantTrigger> implements Deferred {
  readonly rank = Number.MAX_SAFE_INTEGER;

  constructor(state: State) {
    super();
    state.onGrowth = (capacity) => {
      if (this.size > 0 && capacity >= tuning.leastLoad) state.schedule(this);
    };
  }

  publish(): void {
    for (const trigger of this) if (trigger.later.inputRows() > tuning.mostDormant) trigger.wake();
  }
}
