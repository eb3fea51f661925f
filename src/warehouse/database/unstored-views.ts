// Decides which offers of `skip-storing` are taken. The data have a say when a view is declared, and the outcome is then
// kept with the rows: every process must make the same plans, or it would not find their state.
//
// A view with a filter, without its input's key, or with quick functions of text is unstored if its input has 20,000
// rows, and a sample shows that it has a distinct row for at least half of them. A cheap field is unstored if a table
// or view under it has 20,000 rows. A redefinition leaves a stored view stored if other views read it. An unstored one
// comes to be stored if it is no longer cheap or keeps less than a quarter of its input, and those are then computed again.

import type { ViewSchema } from '../../core/typed/schema.ts';
import { directReads } from '../../core/typed/view-facts.ts';
import type { Plans } from '../../engine/plans.ts';
import { nodesUnder, scannedBy } from '../../plan/algebra/dependencies.ts';
import type { Branch } from '../../plan/algebra/form.ts';
import { showsKey } from '../../plan/algebra/lookups.ts';
import type { Node } from '../../plan/algebra/node.ts';
import { allOf } from '../../plan/algebra/scalar.ts';
import type { Statistics } from '../../plan/maintain/estimates.ts';
import { fieldsOf, type Offer } from '../../plan/optimise/unstored.ts';
import { isUnstored } from '../../plan/plan.ts';
import { type Metadata, Slot } from '../tables/metadata.ts';

/** A smaller input says little about the rows to come, and there is little room to save. Tests lower this. */
export const sampling = { leastRows: 20_000 };

/**
 * A view is not stored if it would have at least this share of its input's rows. The views above one that comes to be
 * stored, or ceases to be, are computed again. So a redefinition leaves a view that has readers as it was, if it can.
 */
const LEAST_SHARE = { new: 0.5, unstored: 0.25 };

type Past = 'new' | 'unstored' | 'stored';

/** Without a decision, only a sure offer is taken. These are a view's offers with the other answer. */
type Exceptions = readonly Offer[];

export class UnstoredViews {
  private readonly slot: Slot<readonly (readonly [view: string, Exceptions])[]>;
  /** For the views that this process has declared. */
  private readonly declared = new WeakMap<ViewSchema, Exceptions>();
  private readonly building = new WeakMap<ViewSchema, Past>();

  constructor(
    metadata: Metadata,
    private readonly plans: Plans,
    private readonly statistics: Required<Pick<Statistics, 'rows' | 'sample' | 'fanOut'>>,
  ) {
    this.slot = new Slot(metadata, 'storingExceptions', []);
  }

  /** What was decided for an earlier view of its name does not hold for this one. */
  noteDeclared(view: ViewSchema): void {
    this.declared.set(view, []);
  }

  /** Calls `build`, which plans the views with their inputs in memory. */
  deciding<T>(views: readonly { view: ViewSchema; former: ViewSchema | null }[], build: () => T): T {
    const readers = views.length > 1 && views.some(({ former }) => former) ? views : [];
    const read = new Set(
      readers.flatMap(({ view }) => directReads(view).flatMap((it) => (it.kind === 'view' ? it.view : []))),
    );
    for (const { view, former } of views) this.building.set(view, this.pastOf(former, read.has(view)));
    try {
      return build();
    } finally {
      for (const { view } of views) this.building.delete(view);
    }
  }

  skipsStoring(view: ViewSchema, offer: Offer, branch: Branch): boolean {
    const past = this.building.get(view);
    if (past && this.isWorthTaking(offer, branch, past) !== (offer === 'sure'))
      this.declared.set(view, [...this.exceptionsOf(view), offer]);
    return (offer === 'sure') !== this.exceptionsOf(view).includes(offer);
  }

  /** Comes before the commit that puts these views in force. */
  record(views: Iterable<ViewSchema>): void {
    const all = Array.from(views, (view) => [view.name, this.exceptionsOf(view)] as const);
    const some = all.filter(([, exceptions]) => exceptions.length > 0);
    if (JSON.stringify(some) !== JSON.stringify(this.slot.value)) this.slot.value = some;
  }

  private exceptionsOf(view: ViewSchema): Exceptions {
    return this.declared.get(view) ?? this.slot.committed.find(([name]) => name === view.name)?.[1] ?? [];
  }

  private pastOf(former: ViewSchema | null, hasReaders: boolean): Past {
    const plan = former && this.plans.ofView(former);
    if (plan && this.plans.ownNodes(plan, former).length > 0) return hasReaders ? 'stored' : 'new';
    return plan && isUnstored(plan) ? 'unstored' : 'new';
  }

  private isWorthTaking(offer: Offer, branch: Branch, past: Past): boolean {
    const isLarge = (node: Node) => this.statistics.rows(node) >= sampling.leastRows;
    if (offer === 'fields') return nodesUnder(scannedBy(branch)).some(isLarge);
    if (past === 'stored') return false;
    return offer === 'sure' || (scannedBy(branch).every(isLarge) && this.shareKeptBy(branch) >= LEAST_SHARE[past]);
  }

  /** The distinct rows that the branch gives, for each row that it reads. */
  private shareKeptBy(branch: Branch): number {
    const { statistics } = this;
    const [{ variable }] = branch.atoms;
    const passes = branch.conditions.length > 0 ? statistics.sample(variable, [allOf(branch.conditions)]) : [1];
    const ties = fieldsOf(branch).map((part) => ({ part, equality: { members: [part], strict: false } }));
    const copies = showsKey(branch) ? 1 : statistics.fanOut(variable, `${ties.map(({ part }) => `#${part.id}`)}`, ties);
    return passes.filter(Boolean).length / (passes.length || 1) / (copies ?? 1);
  }
}
