// An insert may meet a row that has its key, for three reasons:
//
//   - It is a repeat, or a snapshot had it already. Then it replaces the row.
//   - The source checks keys only when a statement or a transaction ends, so `set id = id + 1` gives two rows one key for
//     a while. The earlier row is put aside, and a later event of that transaction names it by its old values.
//   - The source has removed rows without an event. This shows only once the transaction has ended.

import { Failure } from '../../../core/values/failure.ts';
import { same, type Value } from '../../../core/values/value.ts';
import { showTable } from './changes.ts';
import type { Moment, RowEffect } from './effects.ts';
import { truncationOf } from './origins.ts';

export interface HeldRow {
  readonly row: readonly Value[];
  readonly moment: Moment | undefined;
}

interface Collision {
  readonly aside: HeldRow[];
  /** An insert that shows a missed removal, if a row is still aside at the end. */
  suspect?: RowEffect;
}

/** Those of one transaction, by the number of their key. */
export class Collisions {
  private readonly open = new Map<number, Collision>();
  private transaction: unknown = null;

  get isEmpty(): boolean {
    return this.open.size === 0;
  }

  /** Call it before each effect, and with null after the last. */
  enter(transaction: unknown): void {
    if (transaction !== null && transaction === this.transaction) return;
    this.transaction = transaction;
    if (this.isEmpty) return;
    for (const { aside, suspect } of this.open.values()) if (suspect && aside.length > 0) throw missedRemoval(suspect);
    this.open.clear();
  }

  /** The effect is about to write `row` over `held`. `isMoving`: it follows a delete that found its row. */
  meet(key: number, held: HeldRow, effect: RowEffect, row: readonly Value[], isMoving: boolean): void {
    const isEqual = same(held.row, row);
    const isSuspect = effect.isNew && isLater(effect.moment, held.moment) && !(isEqual && held.moment?.isRead);
    const isMoved = isMoving || (effect.before !== null && this.open.has(key));
    if (!isSuspect && !isMoved && !(effect.isNew && !isEqual)) return;
    const collision = this.open.get(key) ?? { aside: [] };
    collision.aside.push(held);
    if (isSuspect) collision.suspect ??= effect;
    this.open.set(key, collision);
  }

  /** Removes the effect's old row, if that is one which was put aside. */
  remove(key: number, { oldValues }: RowEffect): boolean {
    const aside = this.open.get(key)?.aside ?? [];
    const old = aside.length > 0 ? oldValues?.() : undefined;
    const at = old && !old.includes(undefined) ? aside.findIndex(({ row }) => same(row, old as Value)) : -1;
    if (at >= 0) aside.splice(at, 1);
    return at >= 0;
  }

  /** The row that has the key again, now that the later one has left. */
  restore(key: number): HeldRow | undefined {
    return this.open.get(key)?.aside.pop();
  }
}

/** Where the times do not say, another transaction is a later one, though a snapshot may have had it. */
function isLater(a: Moment | undefined, b: Moment | undefined): boolean {
  const lead = (a?.time ?? NaN) - (b?.time ?? NaN);
  return lead ? lead > 0 : !b?.isRead && a?.transaction !== b?.transaction;
}

function missedRemoval({ place, table, origin }: RowEffect): Failure {
  return new Failure(
    'missed-removal',
    `${place}: this new event inserts a key that ${showTable(table)} has already, so the source has removed rows without an event, as in a TRUNCATE or MySQL's cascades`,
    `set the connector's \`skipped.operations=none\`, put the line ${truncationOf(origin)} where the table was emptied, and \`reload ${showTable(table)};\`; or declare the key that the source's table has; or, to keep rows that may be gone, give the option \`snapshots: 'partial'\``,
  );
}
