// A table that is empty has no event in a snapshot, so only the other tables' events show that it was left out of one.

import type { ChangeEvent } from './events.ts';

/** Which of one table's origins each snapshot of a reading has had. A snapshot ends at the row that is marked `last`. */
export class Omissions {
  /** The origins with a row since the last snapshot ended. */
  private readonly present = new Set<string>();
  /** Each origin with each position at which a snapshot has had it, since a file of several topics is in no one order. */
  private readonly covered = new Set<string>();
  /** For each other table, how many snapshots had ended before its first row. */
  private readonly firstSeen = new Map<string, number>();
  private ended = 0;
  /** Whether the current snapshot has a table that an earlier one had, and so is not just that of a new table. */
  isRepeat = false;

  /** Takes a snapshot's row of one of the origins. */
  take(origin: string): void {
    this.present.add(origin);
  }

  /** Takes a snapshot's row of another table. */
  pass({ source, fullName }: ChangeEvent): void {
    const name = `${source.db} ${fullName}`;
    const first = this.firstSeen.get(name) ?? this.ended;
    this.firstSeen.set(name, first);
    this.isRepeat ||= first < this.ended;
  }

  cover(origin: string, position: string | undefined): void {
    if (position) this.covered.add(`${origin} ${position}`);
  }

  lacks(origin: string, position: string | undefined): boolean {
    return !this.present.has(origin) && !this.covered.has(`${origin} ${position}`);
  }

  endSnapshot(): void {
    this.present.clear();
    this.ended++;
    this.isRepeat = false;
  }
}
