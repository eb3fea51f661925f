// The first load of a large aggregate that only counts and adds up exact numbers. Generated code adds each row to one
// array of doubles, with no call, and the groups take over their totals at the end, a column at a time.
import { invariant } from '../../core/values/invariant.ts';
import { checkSize } from '../../core/values/limits.ts';
import type { Exact } from '../../core/values/value.ts';
import type { Groups } from './groups.ts';
import { type Count, ExactSum, Exists } from './measures.ts';
import { type NumberArray, resized } from './numbers.ts';

const MOST_DIRECT_KEYS = 2 ** 24;
const BLOCK_ROWS = 512;

export class Tabulation {
  /** For each group, its count and then the total of each measure. Generated code calls `grow` if a group has no room. */
  totals = new Float64Array(0);
  /** The group of each key that is one small whole number. Such a group is not in the primary index until the end. */
  readonly direct: Int32Array;
  private hasDirect = false;
  private readonly width: number;
  /** For each measure and group, the part of its total that a double cannot hold. */
  private readonly excess: bigint[][];

  /** `rows` is the size of the largest input. Only the part of `direct` that is written takes memory. */
  constructor(
    private readonly groups: Groups,
    rows: number,
  ) {
    invariant(
      groups.end === 1 && groups.listeners.length + groups.indexes.length === 0,
      'only a new node is tabulated',
    );
    this.width = 1 + groups.measures.length;
    this.direct = new Int32Array(groups.primary.columns.length === 1 ? Math.min(5 * rows, MOST_DIRECT_KEYS) : 0);
    this.excess = groups.measures.map(() => []);
  }

  /** A row for a new group, whose key has a place in `direct`. */
  open(key: number): number {
    const { groups } = this;
    checkSize(groups.end);
    groups.reserve(1);
    const row = groups.end++;
    groups.columns[0].setCell(row, key);
    this.direct[key] = row;
    this.hasDirect = true;
    return row;
  }

  grow(): Float64Array {
    this.totals = resized(this.totals, 2 * this.width * this.groups.end);
    return this.totals;
  }

  addWide(group: number, measure: number, weight: number, value: Exact): void {
    const [excess, at] = [this.excess[measure], group * this.width + 1 + measure];
    excess[group] = (excess[group] ?? 0n) + BigInt(this.totals[at]) + BigInt(value) * BigInt(weight);
    this.totals[at] = 0;
  }

  /** Nothing reads the groups yet, so they are shown without being published. Weights are positive, so none is empty. */
  finish(): void {
    const { groups } = this;
    const { end, counts, primary, measures } = groups;
    if (end === 1) return;
    counts.data = this.column(0);
    // This fails for a group with too many elements.
    if (!counts.narrow) for (let row = 1; row < end; row++) groups.count(row, 0);
    for (const [i, measure] of (measures as (Count | ExactSum)[]).entries()) {
      const own = measure instanceof ExactSum ? measure.totals : measure.counts;
      if (own !== counts) own.data = this.column(1 + i);
      const shown = groups.columns[primary.columns.length + i];
      if (!(measure instanceof Exists)) shown.data = own.all.slice();
      else if (own === counts) shown.data.fill(shown.find(true), 1, end);
      else shown.data.set(truthsOf(own.all.subarray(0, end), shown.find(false), shown.find(true)));
      this.excess[i].forEach((excess, row) => {
        (measure as ExactSum).add(row, 1, excess);
        groups.touch(row);
      });
    }
    groups.weights.data.fill(1, 1, end);
    groups.size = end - 1;
    groups.version++;
    if (!this.hasDirect) return;
    primary.clear();
    groups.state.fillIndex(primary, groups.weights.all, end, groups.size);
  }

  /** One total of every group, in four bytes each if they all fit. */
  private column(offset: number): NumberArray {
    const { end, counts } = this.groups;
    const cells = new Float64Array(counts.length);
    let misfits = 0;
    for (let row = 1; row < end; row += BLOCK_ROWS)
      misfits += gather(this.totals, offset, this.width, cells, row, Math.min(row + BLOCK_ROWS, end));
    return misfits === 0 ? new Int32Array(cells) : cells;
  }
}

/** Gives how many of the numbers need more than 32 bits. */
function gather(totals: Float64Array, offset: number, width: number, cells: Float64Array, from: number, to: number) {
  let misfits = 0;
  for (let row = from; row < to; row++) {
    const total = totals[row * width + offset];
    cells[row] = total;
    misfits += Number((total | 0) !== total);
  }
  return misfits;
}

function truthsOf(counts: NumberArray, no: number, yes: number): Int32Array {
  const cells = new Int32Array(counts.length);
  for (let row = 0; row < cells.length; row++) cells[row] = counts[row] > 0 ? yes : no;
  return cells;
}
