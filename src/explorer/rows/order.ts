import { tick } from '../../runtime/limits.ts';
import { compare, type Value } from '../../runtime/value.ts';

/**
 * Rows in the order of one column, ties by position. It is a quicksort that partitions only around the places that are
 * asked for: the first page costs linear time wherever it lies, which matters as every commit starts a new order.
 */
export class Order {
  /** Positions in `rows` and `keys`. */
  private readonly places: Int32Array;
  /** 1 where `places` is final, with all that is less before it. */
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
        const pivot = this.partition(low, high);
        if (pivot < rank) low = pivot + 1;
        else high = pivot;
      }
    }
    return this.rows[this.places[rank]];
  }

  /** It only swaps, so an interruption leaves nothing wrong. */
  private partition(low: number, high: number): number {
    const { places, keys } = this;
    this.swap(low + Math.floor(Math.random() * (high - low)), high - 1);
    const pivot = places[high - 1];
    const pivotKey = keys[pivot];
    let boundary = low;
    for (let at = low; at < high - 1; at++) {
      tick();
      if ((compare(keys[places[at]], pivotKey) || places[at] - pivot) < 0) this.swap(at, boundary++);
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
