import type { Value } from '../../core/values/value.ts';
import type { HashIndex } from './hash-index.ts';
import type { Numbers } from './numbers.ts';
import type { Table } from './table.ts';

/** A smaller index stays in the processor's cache. */
const LEAST_KEYS = 8192;
/** However many views a table has, a write looks ahead no further than this. */
const MOST_LOOKUPS = 4;

/** A listener finds a row in `index` by the cell of the table's column `id`, and then reads `arrays` there. */
export interface Lookup {
  readonly id: number;
  readonly index: HashIndex;
  readonly arrays: readonly Numbers[];
}

/**
 * Reads, as a write begins, the memory that its listeners will need. A write to a large table mostly waits for cache
 * misses, and those of one tight loop overlap. What is read is of no other use, so it may be stale or missing.
 */
export class Lookahead {
  private readonly lookups: Lookup[] = [];
  /** The position of each lookup's column among `ids`. */
  private positions: number[] = [];
  private ids: readonly number[] | null = null;

  constructor(private readonly table: Table) {}

  /** Gives a function that takes the lookup off again. */
  add(lookup: Lookup): () => void {
    const { lookups } = this;
    if (lookups.length === MOST_LOOKUPS) return () => {};
    lookups.push(lookup);
    this.ids = null;
    return () => {
      lookups.splice(lookups.indexOf(lookup), 1);
      this.ids = null;
    };
  }

  beforeInsert(row: number): void {
    const { lookups, table } = this;
    let bits = 0;
    for (let i = 0; i < lookups.length; i++) {
      const lookup = lookups[i];
      if (lookup.index.direct.length >= LEAST_KEYS) bits ^= fetch(lookup, table.byId[lookup.id].flat[row]);
    }
    table.fetched = bits & 1;
  }

  beforeUpdate(row: number, values: readonly Value[]): void {
    const { lookups, table } = this;
    const { columns, ids } = table;
    const key = table.primary?.columns[0];
    if (ids !== this.ids) this.place(ids);
    let bits = 0;
    for (let i = 0; i < lookups.length; i++) {
      const lookup = lookups[i];
      if (lookup.index.direct.length >= LEAST_KEYS) bits ^= fetch(lookup, values[this.positions[i]]);
    }
    for (let i = 0; i < columns.length; i++) {
      const { flat } = columns[i];
      if (row < flat.length && columns[i] !== key) bits ^= flat[row];
    }
    table.fetched = bits & 1;
  }

  private place(ids: readonly number[]): void {
    this.ids = ids;
    this.positions = this.lookups.map(({ id }) => ids.indexOf(id));
  }
}

function fetch({ index, arrays }: Lookup, key: Value): number {
  if (typeof key !== 'number' || key >>> 0 >= index.direct.flat.length) return 0;
  const row = index.directRow(key | 0);
  let bits = row;
  for (let i = 0; i < arrays.length; i++) {
    const { flat } = arrays[i];
    if (row < flat.length) bits ^= flat[row];
  }
  return bits;
}
