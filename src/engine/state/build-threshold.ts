import type { Relation } from './relation.ts';

/** Costs are in turns of a generated loop. Tests lower these, so that small tables behave as large ones do. */
export const tuning = {
  /** An array for this many rows does not stay in the processor's cache. */
  uncachedRows: 16_384,
  /** What a table reads ahead is chosen anew whenever these bits of its count of changes are zero. */
  reviewMask: 0x3fff,
  /** A change that takes up to this many turns is not counted as a walk. */
  free: 64,
  /** The cost of keeping an ordering or a partial aggregate right when one row of its relation changes. */
  upkeep: 4,
  /** Such a structure is built when walks have cost this many times as much as building it. */
  price: 1,
  /** A partial aggregate is given up if it has more than this many groups for each fact. */
  groups: 0.25,
  /** It is dropped once each fact has changed this often, on average, without its being read. */
  idleness: 2,
  /** It is given up when keeping it right has cost this much more, for each fact, than it has spared. */
  loss: 0.2,
  /** Fewer rows than this are inserted one at a time. */
  leastBlock: 32,
  /** A batch of fewer rows costs less to pass through a view's listeners than planning the view again does. */
  leastBatch: 50_000,
  /** A view is loaded anew after a batch that has this many rows for each that its tables and nodes hold. */
  batchShare: 1,
  /** A node whose inputs have this many rows is loaded by code for many. */
  leastLoad: 1000,
  /** Where a node publishes this many rows at once, each step of that is a loop of its own. */
  manyPublished: 512,
  /** A column's texts are left pending if, of so many, this share was new, unless that share of its pending ones has been read. */
  textSample: 128,
  newShare: 0.75,
  readShare: 0.5,
  /** A table's store is compiled after so many rows. Before that, the loop that all tables share is quicker, being warm. */
  rowsBeforeCompiling: 20_000,
};

/**
 * Tells when walks over a relation's rows have cost about as much as building a structure that spares them. This is the
 * rent-or-buy rule: a workload that walks seldom builds nothing, and one that walks often soon stops.
 */
export class BuildThreshold {
  private paid = 0;
  private version: number;

  /** Building takes `cost` for each row of the relation, and `overhead` once, in turns of the walks that it spares. */
  constructor(
    private readonly relation: Relation,
    private readonly cost: number,
    private readonly overhead = 0,
  ) {
    this.version = relation.version;
  }

  /** Counts the turns of one walk, and says whether building is now due. */
  charge(turns: number): boolean {
    const { version } = this.relation;
    const credit = this.paid > 0 ? Math.max(this.paid - tuning.upkeep * (version - this.version), 0) : this.paid;
    this.paid = credit + Math.max(turns - tuning.free, 0);
    this.version = version;
    return this.paid > this.price();
  }

  /** Forgets the walks so far, and asks for `times` the price on top of the usual one. */
  restart(times: number): void {
    this.paid = -times * this.price();
  }

  private price(): number {
    return tuning.price * (this.cost * this.relation.size + this.overhead);
  }
}
