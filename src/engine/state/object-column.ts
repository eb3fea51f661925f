import type { BigDecimal } from '../../core/values/value.ts';
import { Column } from './column.ts';
import type { Image, Imaged } from './image.ts';
import type { Relation } from './relation.ts';

const BYTES_PER_OBJECT = 72;

/**
 * A large number, or null, for each row of a relation. A running total changes too often to be interned each time, so
 * it stays on the heap until it is stored. Only then does it get a dictionary code, in a column.
 */
export class ObjectColumn<T extends bigint | BigDecimal> implements Imaged {
  private readonly stored: Column;
  /** The values that have been set since the column was stored, and their rows. */
  private recent: (T | null | undefined)[] = [];
  private recentRows: number[] = [];
  isEmpty = true;

  constructor(relation: Relation) {
    this.stored = new Column('coded', relation.state.dictionary);
  }

  get(row: number): T | null {
    if (this.isEmpty) return null;
    const value = this.recent[row];
    return value === undefined ? (this.stored.get(row) as T | null) : value;
  }

  set(row: number, value: T | null): void {
    if (value === null && this.get(row) === null) return;
    if (this.recent[row] === undefined) this.recentRows.push(row);
    this.recent[row] = value;
    this.isEmpty = false;
  }

  copy(other: ObjectColumn<T>): void {
    this.stored.copy(other.stored);
    for (const row of other.recentRows) this.recent[row] = other.recent[row];
    this.recentRows = [...other.recentRows];
    this.isEmpty = other.isEmpty;
  }

  image(image: Image): void {
    const { stored, recent, recentRows } = this;
    const end = recentRows.reduce((most, row) => Math.max(most, row + 1), 0);
    if (end > stored.length) stored.resize(end + (end >> 2));
    for (const row of recentRows) stored.set(row, recent[row] ?? null);
    [this.recent, this.recentRows] = [[], []];
    image.array(stored);
    this.isEmpty = stored.length === 0;
  }

  bytes(): number {
    return this.stored.bytes() + BYTES_PER_OBJECT * this.recentRows.length;
  }
}
