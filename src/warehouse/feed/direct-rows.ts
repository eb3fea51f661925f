import { fromHost } from '../../core/conversions/from-host.ts';
import type { Type } from '../../core/typed/type.ts';
import { checkMemory } from '../../core/values/limits.ts';
import type { Value } from '../../core/values/value.ts';
import type { Bypass, Feed } from '../../engine/state/feed.ts';
import { StoredBag } from '../../engine/state/groups.ts';
import type { Relation } from '../../engine/state/relation.ts';
import { cellConverter, isBuildable } from './converter.ts';

/** Memory is checked whenever the length of `changes` is a multiple of this. */
const CHECKED_LENGTH = 1 << 16;

/**
 * Makes subscribers' rows straight from the cells of a feed's source, where each field is one of its columns. Within one
 * version of the source no changes cancel out, so their core values are never needed. If another version follows, or
 * something else wants the changes, they are converted back and given to the feed.
 */
export class DirectRows implements Bypass {
  /** Rows and weights in turn. Its last weight may be 0, which is room for one more. */
  private changes: unknown[] | null = null;
  private since = 0;
  /** The last row taken, if the source is a bag. That announces a new weight as the old one leaving and the new one entering. */
  private lastRow = 0;
  private readonly isBag: boolean;

  private constructor(
    private readonly feed: Feed,
    private readonly source: Relation,
    private readonly read: (row: unknown) => Value,
    private readonly convert: (row: number) => unknown,
  ) {
    this.isBag = source instanceof StoredBag;
  }

  /** Null unless the feed's rows, which have this type, can be made so. */
  static of(feed: Feed, type: Type): DirectRows | null {
    const { source, shown } = feed;
    if (!source || !shown || !isBuildable(type)) return null;
    const columns = shown.map((id) => source.byId[id]);
    return new DirectRows(feed, source, fromHost(type), cellConverter(type, columns));
  }

  take(row: number, weight: number): boolean {
    const { changes, source } = this;
    if (changes === null) {
      if (!this.feed.isEmpty) return false;
      this.changes = [this.convert(row), weight, null, 0];
      this.since = source.version;
      this.feed.onChange();
    } else if (source.version !== this.since) {
      this.giveBack();
      return false;
    } else if (row === this.lastRow) (changes[changes.length - (changes[3] === 0 ? 3 : 1)] as number) += weight;
    else if (changes[3] === 0) {
      changes[2] = this.convert(row);
      changes[3] = weight;
    } else if (changes.push(this.convert(row), weight) % CHECKED_LENGTH === 0) checkMemory();
    if (this.isBag) this.lastRow = row;
    return true;
  }

  /** Null if the feed has the changes, or there are none. */
  drain(): unknown[] | null {
    const { changes } = this;
    this.changes = null;
    if (changes !== null && changes[3] === 0) {
      changes.pop();
      changes.pop();
    }
    return changes;
  }

  giveBack(): void {
    const changes = this.drain();
    if (changes === null) return;
    for (let at = 0; at < changes.length; at += 2) this.feed.add(this.read(changes[at]), changes[at + 1] as number);
    this.feed.since = this.since;
  }
}
