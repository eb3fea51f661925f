import type { Image, Imaged } from './image.ts';
import { Integers } from './numbers.ts';

/** Up to this many free rows are given out unsorted, since sorting would cost more than it gains. */
const FEW = 64;

/** Free rows or codes, of which the last to come is the first to go. */
export class Stack extends Integers implements Imaged {
  size = 0;

  /** A commit frees rows when nothing may fail any more. So if memory is refused, the number is simply not used again. */
  push(number: number): void {
    if (this.size < this.length || this.hasGrown()) this.put(this.size++, number);
  }

  pushAll(numbers: Int32Array): void {
    if (this.backing === null && (this.size + numbers.length <= this.length || this.hasGrown(numbers.length))) {
      this.flat.set(numbers, this.size);
      this.size += numbers.length;
    } else for (const number of numbers) this.push(number);
  }

  /** Gives 0 if there is none. */
  pop(): number {
    return this.size === 0 ? 0 : this.at(--this.size);
  }

  exclude(numbers: ReadonlySet<number>): void {
    const { size } = this;
    this.size = 0;
    for (let i = 0; i < size; i++) if (!numbers.has(this.at(i))) this.push(this.at(i));
  }

  override copy(other: Stack): void {
    super.copy(other);
    this.size = other.size;
  }

  image(image: Image): void {
    image.array(this);
    this.size = image.value(this.size);
  }

  private hasGrown(more = 8): boolean {
    try {
      this.resize(2 * this.size + more);
      return true;
    } catch {
      return false;
    }
  }
}

/**
 * The rows of a relation that can be used again. They are given out in ascending runs, so that rows which are written
 * one after another share their pages, wherever rows have been removed.
 */
export class FreeRows implements Imaged {
  /** The rest of the present run, in descending order. */
  private run = new Stack();
  /** The rows that were freed since that run began, in any order. */
  private later = new Stack();

  get size(): number {
    return this.run.size + this.later.size;
  }

  add(row: number): void {
    this.later.push(row);
  }

  addAll(rows: Int32Array): void {
    this.later.pushAll(rows);
  }

  /** Gives a free row, or 0 if that would begin a run of fewer than `least` rows. */
  take(least: number): number {
    const { run, later } = this;
    if (run.size > 0) return run.pop();
    if (later.size === 0 || later.size < least) return 0;
    if (later.size <= FEW) return later.pop();
    later.data.subarray(0, later.size).sort().reverse();
    [this.run, this.later] = [later, run];
    return later.pop();
  }

  exclude(rows: ReadonlySet<number>): void {
    this.run.exclude(rows);
    this.later.exclude(rows);
  }

  /** It also lets go of any stored pages. */
  clear(): void {
    for (const stack of [this.run, this.later]) [stack.data, stack.size] = [new Int32Array(0), 0];
  }

  copy(other: FreeRows): void {
    this.run.copy(other.run);
    this.later.copy(other.later);
  }

  image(image: Image): void {
    this.run.image(image);
    this.later.image(image);
  }
}
