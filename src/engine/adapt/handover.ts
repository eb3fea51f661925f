// A former node that is about to go gives its arrays to the new one, so that an edit need not copy them.

import { Forest } from '../state/forest.ts';
import { Groups } from '../state/groups.ts';
import type { HashIndex } from '../state/hash-index.ts';
import type { Backing, Numbers } from '../state/numbers.ts';
import type { Parts } from '../state/parts.ts';
import { Relation } from '../state/relation.ts';

/**
 * Stands behind an array while it is copied, and lends it whole to the first copy. As with stored pages, the codes
 * in an array that is lent are not counted again.
 */
class Loan implements Backing {
  taker: Numbers | null = null;

  constructor(readonly giver: Numbers) {}

  lend(copy: Numbers): boolean {
    if (this.taker) return this.taker === copy;
    this.taker = copy;
    copy.data = this.giver.flat;
    copy.backing = this;
    return true;
  }

  at(): number {
    return 0;
  }

  put(index: number, number: number): void {
    (this.taker as Numbers).flat[index] = number;
  }

  pageAt(): never {
    throw new Error('nothing scans an array while it is copied');
  }

  changes(): [] {
    return [];
  }

  load(): void {}
  detach(): void {}
}

/** Between `share` and `finish`, both sides have the same arrays. The former side may read what the new one has not written. */
export class Handover {
  private readonly given: Numbers[] = [];

  /** Runs `copy`, during which copying one of these arrays gives the array itself. */
  share(arrays: readonly Numbers[], copy: () => void): void {
    const loans = arrays.filter(({ backing }) => backing === null).map((numbers) => new Loan(numbers));
    for (const loan of loans) loan.giver.backing = loan;
    try {
      copy();
    } finally {
      for (const { giver, taker } of loans) {
        giver.backing = null;
        if (!taker) continue;
        taker.backing = null;
        this.given.push(giver);
      }
    }
  }

  /** Empties the former side, which thus has no codes to let go of when it is cleared. */
  finish(): void {
    for (const numbers of this.given.splice(0)) numbers.data = new Int32Array(0);
  }
}

/** The arrays that grow with a node's rows, but for those of its secondary indexes. */
export function arraysOfNode(parts: Parts): Numbers[] {
  const arrays: Numbers[] = [];
  const own = Object.values(parts);
  for (const part of [...own, ...own.flatMap((it) => (it instanceof Groups ? it.measures : []))]) {
    if (part instanceof Relation) arrays.push(...part.perRow, ...(part.primary ? arraysOfIndex(part.primary) : []));
    else if (part instanceof Forest) part.image({ array: (numbers) => void arrays.push(numbers), value: (it) => it });
  }
  return [...new Set(arrays)];
}

export function arraysOfIndex({ direct, slots, links }: HashIndex): Numbers[] {
  return [direct, slots, links];
}
