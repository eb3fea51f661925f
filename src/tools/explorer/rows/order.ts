import { tick } from '../../../core/values/limits.ts';
import { compare, type Value } from '../../../core/values/value.ts';

const SAMPLE = 48;

/**
 * Rows in the order of one column, ties by position. It is a quicksort that partitions only around the places that are
 * asked for: the first page costs linear time wherever it lies, which matters as every commit starts a new order.
 */
export class Order {
  /** Positions in `rows` and `keys`. */
  private readonly places: Int32Array;
  /** Holds 1 for each rank whose place is final, with all lesser rows before it. */
  private readonly settled: Uint8Array;
  private readonly keys: Value[];

  constructor(
    private readonly rows: Int32Array,
    read: (row: number) => Value,
  ) {
    this.places = rows.map((_, i) => i);
    this.settled = new Uint8Array(rows.length);
    this.keys = new Array(rows.length);
    for (let i = 0; i < rows.length; i++) this.keys[i] = read(rows[i]);
  }

  rowAt(rank: number): number {
    const { settled } = this;
    if (!settled[rank]) {
      let low = settled.lastIndexOf(1, rank) + 1;
      let high = settled.indexOf(1, rank);
      if (high < 0) high = settled.length;
      while (!settled[rank]) {
        const pivot = this.partition(low, high, this.pivotNear(rank, low, high));
        if (pivot < rank) low = pivot + 1;
        else high = pivot;
      }
    }
    return this.rows[this.places[rank]];
  }

  /** Every row, ascending. It sorts a copy, so an interruption leaves nothing wrong. */
  all(): Int32Array {
    const { rows, keys } = this;
    const order = (a: number, b: number) => {
      tick();
      return compare(keys[a], keys[b]) || a - b;
    };
    return rows
      .map((_, i) => i)
      .sort(order)
      .map((place) => rows[place]);
  }

  /** Picks a pivot just past the rank, seen from the nearer end, so that one pass leaves few rows to sort. */
  private pivotNear(rank: number, low: number, high: number): number {
    const anywhere = () => low + Math.floor(Math.random() * (high - low));
    if (high - low < SAMPLE * SAMPLE) return anywhere();
    const sample = Array.from({ length: SAMPLE }, anywhere).sort((a, b) => this.compareAt(a, b));
    const expected = Math.floor((SAMPLE * (rank - low)) / (high - low));
    return sample[expected + (expected < SAMPLE / 2 ? 2 : -2)];
  }

  private compareAt(a: number, b: number): number {
    const { places, keys } = this;
    return compare(keys[places[a]], keys[places[b]]) || places[a] - places[b];
  }

  /** It only swaps, so an interruption leaves nothing wrong. */
  private partition(low: number, high: number, pivot: number): number {
    this.swap(pivot, high - 1);
    let boundary = low;
    for (let at = low; at < high - 1; at++) {
      tick();
      if (this.compareAt(at, high - 1) < 0) this.swap(at, boundary++);
    }
    this.swap(boundary, high - 1);
    this.settled[boundary] = 1;
    return boundary;
  }

  private swap(a: number, b: number): void {
    const { places } = this;
    const place = places[a];
    places[a] = places[b];
    places[b] = place;
  }
}
