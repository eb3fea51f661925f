import type { Value } from '../../core/values/value.ts';
import type { HashIndex } from './hash-index.ts';
import type { CellRange, KeyPart, Listener, Relation } from './relation.ts';
import type { State } from './state.ts';

/** What a row must have in the column with that id to concern a listener: one value, or a number between two. */
export type Filter = { readonly id: number } & (
  | { readonly value: Value }
  | { readonly low: number; readonly high: number }
);

/** The indexes and listeners that one running program has on other relations, which are released together. */
export class Unit {
  private readonly releases: (() => void)[] = [];

  constructor(readonly state: State) {}

  index(relation: Relation, name: string, parts: readonly KeyPart[], reads: number): HashIndex {
    const index = relation.useIndex(name, parts, reads);
    this.releases.push(() => relation.releaseIndex(index));
    return index;
  }

  listen(
    relation: Relation,
    reads: number,
    run: Listener['run'],
    filters: readonly Filter[] = [],
    isSelfJoin = false,
  ): void {
    const ranges = filters.map((filter): CellRange => {
      const column = relation.byId[filter.id];
      if (!('value' in filter)) return { column, low: filter.low, high: filter.high };
      // The unit holds the value's dictionary code, which must stay the same even while no row has the value.
      if (typeof filter.value !== 'number') this.code(filter.value);
      const cell = column.find(filter.value);
      return { column, low: cell, high: cell };
    });
    this.releases.push(relation.listen({ reads, ranges, run, isSelfJoin }));
  }

  /** Gives a function by which a listener on the relation says that it holds a change, which `release` passes on. */
  holder(relation: Relation, release: () => void): () => void {
    const holder = { relation, isHolding: false, release };
    this.releases.push(() => {
      holder.release = () => {};
    });
    return () => this.state.hold(holder);
  }

  /** The dictionary code of a constant, so that cells can be compared with it. */
  code(value: Value): number {
    const { dictionary } = this.state;
    const code = dictionary.intern(value);
    dictionary.retain(code);
    this.releases.push(() => dictionary.release(code));
    return code;
  }

  atRelease(release: () => void): void {
    this.releases.push(release);
  }

  release(): void {
    for (const release of this.releases.splice(0)) release();
  }
}
