import type { TableSchema } from '../../../core/typed/schema.ts';
import { same, type Value } from '../../../core/values/value.ts';
import type { Change, PartialRow } from '../log.ts';
import { needsWholeRows } from './changes.ts';

export type Effect = RowEffect | Boundary;

export interface RowEffect extends Change {
  /** The source's table. Several schemas or databases may have one of the name. */
  origin: string;
  /** The table may hold the new row already, though the event is no replay. */
  mayRepeat: boolean;
  /** Set for a copy with a key. */
  moment?: Moment;
  /** Of an insert into such a copy: its source position shows that it is no repeat. */
  isNew?: boolean;
  /** Of such an insert: it comes straight after a delete of its transaction, as in a change of key. */
  followsDelete?: boolean;
  /** All that the event has of the old row. It is set where an insert of its transaction may have doubled the key. */
  oldValues?: () => PartialRow;
  /** Of an insert that leaves values as they were: the delete before it, which is the first half of a change of key. */
  moved?: RowEffect;
  /** Set if a part of the old row's key may have been made up by the connector. */
  standIn?: StandIn;
}

/** When a row was as an event gives it. */
export interface Moment {
  /** Null if the event does not say. */
  readonly transaction: unknown;
  /** A change that the source dates after this is surely a later one. */
  readonly time: number | undefined;
  /** The event is a snapshot's. */
  readonly isRead: boolean;
}

export interface StandIn {
  readonly column: number;
  /** If the whole key may be made up: the values of the old row that are not. */
  readonly given: PartialRow | null;
}

/**
 * A later snapshot of an origin `begins` or `ends`, or the origin's rows are `cleared` while those of others may stay.
 * Or a snapshot has ended that had no row of the origin: it is `omitted` if that one took other tables again, and
 * otherwise `unseen`. Only a reading from the file's start can tell those two apart.
 */
export interface Boundary {
  readonly table: TableSchema;
  readonly kind: 'begins' | 'ends' | 'cleared' | 'omitted' | 'unseen';
  readonly origin: string;
  readonly place: string;
}

export function isBoundary(effect: Effect): effect is Boundary {
  return !('before' in effect);
}

/** Ends a poll at an effect that depends on more than the stored rows. The tables are then read anew. */
export class NeedsHistory extends Error {}

/** Whether the row has the values that are given. */
export function agrees(row: PartialRow, given: PartialRow): boolean {
  return given.every((value, i) => value === undefined || same(value, row[i] as Value));
}

/** The changes that a poll makes of a transaction's effects. It throws `NeedsHistory`, and so may the changes' checks. */
export function changesOf(effects: readonly Effect[]): Change[] {
  const changes: Change[] = [];
  for (const effect of effects) {
    if (isBoundary(effect)) {
      if (effect.kind !== 'begins') throw new NeedsHistory();
    } else if (needsWholeRows(effect.table)) {
      if (effect.mayRepeat || (effect.kind === 'insert' && effect.after?.includes(undefined))) throw new NeedsHistory();
      changes.push(effect);
    } else if (effect.moved) {
      // The delete must not be applied first, since it would take the values with it.
      const at = changes.findLastIndex(({ table }) => table === effect.table);
      if (at < 0 || effect.moved.standIn || effect.table.source?.options.only) throw new NeedsHistory();
      changes[at] = withCheck({ ...effect, kind: 'update', before: effect.moved.before });
    } else if (effect.isNew || effect.followsDelete) changes.push(withFreeKey(effect));
    else changes.push(effect.standIn || effect.after?.includes(undefined) ? withCheck(effect) : effect);
  }
  return changes;
}

/** Adds the check that the row which it names must be there, and the key that a row moves to must be free. */
function withCheck(effect: RowEffect): Change {
  const { before, after, standIn, moved } = effect;
  const check: Change['check'] = (rowAt) => {
    const old = rowAt((before ?? after) as PartialRow);
    if (!old || (standIn?.given && !agrees(old, standIn.given)) || (moved && rowAt(after as PartialRow)))
      throw new NeedsHistory();
  };
  return { ...effect, check };
}

/** Only the events before it show what an insert of a key that is taken means (`collisions.ts`). */
function withFreeKey(effect: RowEffect): Change {
  const check: Change['check'] = (rowAt) => {
    if (rowAt(effect.after as PartialRow)) throw new NeedsHistory();
  };
  return Object.assign(effect, { check });
}
