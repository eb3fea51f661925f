import type { Exact } from '../../core/values/value.ts';
import type { NumberArray } from '../state/numbers.ts';
import { addToTotals } from './kernels.ts';
import { columnOver, compacted, type Scratch } from './scratch.ts';

/** An exact sum for each group of a load. */
export class Totals {
  /** For each group, the part of its total that a double cannot hold. */
  readonly excess: bigint[] = [];
  private totals = new Float64Array(0);

  /** The groups are below `end`, and the terms are cells of exact numbers. */
  add(scratch: Scratch, groups: Int32Array, end: number, terms: Float64Array): void {
    if (end > this.totals.length) this.totals = scratch.grown(this.totals, Math.max(end, 2 * this.totals.length));
    const { totals, excess } = this;
    let i = addToTotals(totals, groups, terms, 0);
    if (i === groups.length) return;
    const column = columnOver('exact', scratch.dictionary, terms);
    for (; i < groups.length; i = addToTotals(totals, groups, terms, i + 1)) {
      const group = groups[i];
      excess[group] = (excess[group] ?? 0n) + BigInt(totals[group]) + BigInt(column.get(i) as Exact);
      totals[group] = 0;
    }
  }

  /** The totals of so many groups. */
  cells(length: number): NumberArray {
    return compacted(this.totals.subarray(0, length), length);
  }
}
