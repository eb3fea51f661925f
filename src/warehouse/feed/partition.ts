import { compare, type Value } from '../../core/values/value.ts';
import type { ChangeReader } from './change-reader.ts';
import { keyOf } from './filter.ts';
import { Tally, ValueMap, type Weighted } from './value-map.ts';

/** The readers that filter on the same fields, and the view's rows, both by the values of those fields. */
export class Partition {
  private readonly readers = new ValueMap<Set<ChangeReader>>();
  /** It is built for the first whole commit. With no fields there is none, since the view itself is read. */
  private index: ValueMap<Tally> | null = null;

  constructor(readonly positions: readonly number[]) {}

  get isIdle(): boolean {
    return this.readers.size === 0;
  }

  add(key: Value, reader: ChangeReader): void {
    this.readers.set(key, (this.readers.get(key) ?? new Set<ChangeReader>()).add(reader));
  }

  remove(key: Value, reader: ChangeReader): void {
    const readers = this.readers.get(key);
    if (readers?.delete(reader) && readers.size === 0) this.readers.delete(key);
  }

  /** The rows with this key, in ascending order. `contents` is called only if there is no index yet. */
  rowsAt(key: Value, contents: () => Weighted): Weighted {
    this.index ??= this.entered(new ValueMap(), contents());
    const rows: [Value, number][] = [];
    this.index.get(key)?.each((weight, row) => {
      rows.push([row, weight]);
    });
    return rows.sort((a, b) => compare(a[0], b[0])).flat(1);
  }

  forgetRows(): void {
    this.index = null;
  }

  /** Takes in a commit's changes, and gives each set of readers that they concern its part. */
  apply(changes: Weighted): Map<Set<ChangeReader>, Weighted> {
    if (this.index) this.entered(this.index, changes);
    if (this.positions.length === 0) {
      const all = this.readers.get([]);
      return new Map(all && changes.length > 0 ? [[all, changes]] : []);
    }
    const parts = new Map<Set<ChangeReader>, Value[]>();
    for (let at = 0; at < changes.length; at += 2) {
      const readers = this.readers.get(keyOf(changes[at], this.positions));
      if (!readers) continue;
      const part = parts.get(readers);
      if (part) part.push(changes[at], changes[at + 1]);
      else parts.set(readers, [changes[at], changes[at + 1]]);
    }
    return parts;
  }

  private entered(index: ValueMap<Tally>, changes: Weighted): ValueMap<Tally> {
    for (let at = 0; at < changes.length; at += 2) {
      const key = keyOf(changes[at], this.positions);
      let rows = index.get(key);
      if (!rows) {
        rows = new Tally();
        index.set(key, rows);
      }
      rows.add(changes[at], changes[at + 1] as number);
      if (rows.size === 0) index.delete(key);
    }
    return index;
  }
}
