import { compare, type Value } from '../../../core/values/value.ts';
import { mayPause } from './slices.ts';

const SAMPLE = 48;

/** A partition whose pivot is at `last`. The places before `at` are compared, and those before `boundary` are less. */
interface Partition {
  readonly last: number;
  at: number;
  boundary: number;
}

/**
 * Rows in the order of one column, ties by position. It is a quicksort that partitions only around the places that are
 * asked for: the first page costs linear time wherever it lies, which matters as every commit starts a new order.
 */
export class Order {
  /** Positions in `rows` and `keys`. */
  private readonly places: Int32Array;
  /** Holds 1 for each rank whose place is final, with all lesser rows before it. */
  private readonly settled: Uint8Array;
  private readonly keys: Value[] = [];
  /** A pause or an interruption has cut it short. It is finished before another begins. */
  private unfinished: Partition | null = null;
  /** What `settle` has yet to do. */
  private stretches: [low: number, high: number][] | undefined;

  constructor(
    private readonly rows: Int32Array,
    private readonly read: (row: number) => Value,
  ) {
    this.places = new Int32Array(rows.length);
    this.settled = new Uint8Array(rows.length);
  }

  rowAt(rank: number): number {
    const { settled } = this;
    if (!settled[rank]) {
      this.readKeys();
      if (this.unfinished) this.partition(this.unfinished);
      let low = settled.lastIndexOf(1, rank) + 1;
      let high = settled.indexOf(1, rank);
      if (high < 0) high = settled.length;
      while (!settled[rank]) {
        this.swap(this.pivotNear(rank, low, high), high - 1);
        const pivot = this.partition({ last: high - 1, at: low, boundary: low });
        if (pivot < rank) low = pivot + 1;
        else high = pivot;
      }
    }
    return this.rows[this.places[rank]];
  }

  /** Settles every rank, halving the stretches. Asked for from one end, each would take a pass over all that is left. */
  settle(): void {
    const { length } = this.rows;
    for (this.stretches ??= [[0, length]]; this.stretches.length > 0; ) {
      const [low, high] = this.stretches.at(-1) as [number, number];
      const middle = (low + high) >>> 1;
      if (high - low > SAMPLE * SAMPLE) this.rowAt(middle);
      else for (let rank = low; rank < high; rank++) this.rowAt(rank);
      this.stretches.pop();
      if (high - low > SAMPLE * SAMPLE) this.stretches.push([middle + 1, high], [low, middle]);
    }
  }

  private readKeys(): void {
    const { rows, keys, places } = this;
    for (let i = keys.length; i < rows.length; i++) {
      mayPause();
      places[i] = i;
      keys.push(this.read(rows[i]));
    }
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

  /** Gives the pivot's rank. */
  private partition(partition: Partition): number {
    this.unfinished = partition;
    for (; partition.at < partition.last; partition.at++) {
      mayPause();
      if (this.compareAt(partition.at, partition.last) < 0) this.swap(partition.at, partition.boundary++);
    }
    this.swap(partition.boundary, partition.last);
    this.settled[partition.boundary] = 1;
    this.unfinished = null;
    return partition.boundary;
  }

  private swap(a: number, b: number): void {
    const { places } = this;
    const place = places[a];
    places[a] = places[b];
    places[b] = place;
  }
}
