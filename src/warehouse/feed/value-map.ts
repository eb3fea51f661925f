import { hashValue } from '../../core/values/hash.ts';
import { same, type Value } from '../../core/values/value.ts';

interface Entry<T> {
  readonly key: Value;
  readonly hash: number;
  value: T;
  next: Entry<T> | undefined;
}

/** A map whose keys are values of one type. It has no order. */
export class ValueMap<T> {
  size = 0;
  private buckets: (Entry<T> | undefined)[] = [undefined, undefined];
  /** A bucket's number is the high bits of a hash. */
  private shift = 31;

  get(key: Value): T | undefined {
    return this.find(key, hashValue(key))?.value;
  }

  set(key: Value, value: T): void {
    const hash = hashValue(key);
    const entry = this.find(key, hash);
    if (entry) entry.value = value;
    else {
      if (++this.size > this.buckets.length) this.resize(this.shift - 1);
      this.link({ key, hash, value, next: undefined });
    }
  }

  delete(key: Value): void {
    const hash = hashValue(key);
    const entry = this.find(key, hash);
    if (!entry) return;
    let before = this.buckets[hash >>> this.shift] as Entry<T>;
    if (before === entry) this.buckets[hash >>> this.shift] = entry.next;
    else {
      while (before.next !== entry) before = before.next as Entry<T>;
      before.next = entry.next;
    }
    if (8 * --this.size < this.buckets.length && this.shift < 29) this.resize(this.shift + 1);
  }

  each(visit: (value: T, key: Value) => void): void {
    for (let entry of this.buckets) for (; entry; entry = entry.next) visit(entry.value, entry.key);
  }

  private find(key: Value, hash: number): Entry<T> | undefined {
    let entry = this.buckets[hash >>> this.shift];
    while (entry && !(entry.hash === hash && same(entry.key, key))) entry = entry.next;
    return entry;
  }

  private link(entry: Entry<T>): void {
    const bucket = entry.hash >>> this.shift;
    entry.next = this.buckets[bucket];
    this.buckets[bucket] = entry;
  }

  private resize(shift: number): void {
    const former = this.buckets;
    [this.buckets, this.shift] = [new Array(2 ** (32 - shift)).fill(undefined), shift];
    for (let entry of former) {
      while (entry) {
        const { next } = entry;
        this.link(entry);
        entry = next;
      }
    }
  }
}

/** Rows and their weights in turn. A weight is the number of copies that came, or if negative, went. */
export type Weighted = readonly Value[];

/** Adds up the weights of equal rows, and forgets those that cancel out. */
export class Tally extends ValueMap<number> {
  add(row: Value, weight: number): void {
    const total = (this.get(row) ?? 0) + weight;
    if (total === 0) this.delete(row);
    else this.set(row, total);
  }

  addAll(changes: Weighted): void {
    for (let at = 0; at < changes.length; at += 2) this.add(changes[at], changes[at + 1] as number);
  }

  weighted(): Value[] {
    const changes: Value[] = [];
    this.each((weight, row) => changes.push(row, weight));
    return changes;
  }
}
