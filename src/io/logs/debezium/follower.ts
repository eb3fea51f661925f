// Turns the events of one reading into the effects on one table, and drops those that the connector has sent before.

import type { TableSchema } from '../../../core/typed/schema.ts';
import { Failure } from '../../../core/values/failure.ts';
import { showText } from '../../messages.ts';
import { pathTo } from '../../readers/census.ts';
import { Fault } from '../../readers/nested/datum.ts';
import type { IsTwin } from '../../readers/nested/matcher.ts';
import { isUnfit } from '../../rejects.ts';
import { ChangeDecoder, showTable } from './changes.ts';
import { type Effect, type Moment, NeedsHistory, type RowEffect } from './effects.ts';
import type { ChangeEvent } from './events.ts';
import { Origins, type Stages, timeOf } from './origins.ts';
import type { ProgressTracker } from './replays.ts';

/** Other connectors may give the source's local time for UTC. */
const UTC_CONNECTORS: readonly unknown[] = ['postgresql', 'mysql', 'mariadb'];
const DAY_MS = 86_400_000;

export class TableFollower {
  private readonly decoder: ChangeDecoder;
  /** Null if the reading began at a position that was stored without the table's stages. */
  private readonly origins: Origins | null;
  /** The table's last event, if that was a delete. */
  private deletion: { readonly effect: RowEffect; readonly transaction: unknown } | null = null;
  /** Rows of one moment share it. */
  private moment: Moment | undefined;
  /** The transaction of the last insert. */
  private inserting: unknown = null;

  /** `keyWillDo` is as for a `ChangeDecoder`. */
  constructor(
    readonly table: TableSchema,
    stages: Stages | undefined,
    readonly twins: TwinFields,
    keyWillDo: boolean,
    private readonly emit: (effect: Effect) => void,
  ) {
    this.decoder = new ChangeDecoder(table, keyWillDo, twins.isTwin);
    this.origins = stages ? new Origins(table, stages, emit) : null;
  }

  get stages(): Stages | undefined {
    return this.origins?.stages;
  }

  /** `tracker` must have taken the event already. `repeats` searches the file for an earlier sending of it, which is slow. */
  follow(event: ChangeEvent, tracker: ProgressTracker, repeats: () => boolean): void {
    const { decoder, origins } = this;
    if (!decoder.takes(event)) {
      origins?.pass(event, tracker.position);
      return;
    }
    if (this.isDropped(event, tracker, repeats)) return;
    if (tracker.isDoubtful && this.table.key.length === 0) throw doubtfulRepeat(event, this.table);
    if (!origins && (event.op === 'r' || event.op === 't')) throw new NeedsHistory();
    if (event.op === 't' && !origins?.truncate(event)) return;
    const mayRepeat = event.op !== 't' && !!origins?.take(event, tracker.position);
    const effect = this.withMove(decoder.change(event), event);
    effect.origin = origins?.name ?? '';
    effect.mayRepeat = mayRepeat || (tracker.progress.replay === 'perhaps' && this.table.key.length > 0);
    if (!decoder.needsWholeRows) this.prepareForCollisions(effect, event, tracker);
    this.deletion = event.op === 'd' ? { effect, transaction: event.transaction } : null;
    this.emit(effect);
    origins?.finish(event);
  }

  /**
   * Whether to skip the event as a repeat. A table that needs whole rows would count it twice, so it always skips one.
   * A copy with a key is right if it skips all of a replay or none of it, but not if it skips a part. So it skips only
   * while the file is in order, and no older event has been applied since the furthest.
   */
  private isDropped(event: ChangeEvent, tracker: ProgressTracker, repeats: () => boolean): boolean {
    const { position, isBehind, progress } = tracker;
    if (!position) return false;
    const { replay, isMixed, isUnordered } = progress;
    const { needsWholeRows } = this.decoder;
    const mayRepeat = event.op === 'r' ? isBehind : replay === 'behind' || (replay === 'resent' && needsWholeRows);
    if (!mayRepeat) return false;
    if (needsWholeRows) return repeats();
    if (isMixed || isUnordered) return false;
    if (repeats()) return true;
    if (isBehind && !event.isIncremental) tracker.progress = { ...progress, isUnordered: true };
    return false;
  }

  /** Adds what `Collisions` must know. */
  private prepareForCollisions(effect: RowEffect, event: ChangeEvent, tracker: ProgressTracker): void {
    effect.moment = this.momentOf(event);
    const { transaction } = effect.moment;
    if (effect.before && transaction !== null && transaction === this.inserting)
      effect.oldValues = () => this.decoder.oldValues(event);
    if (event.op !== 'c' || tracker.progress.replay) return;
    if (effect.after?.some((value) => value === undefined || isUnfit(value))) return;
    this.inserting = transaction;
    effect.followsDelete = transaction !== null && this.deletion?.effect.moment?.transaction === transaction;
    // Only a connector's own positions count. Partial snapshots may leave rows that are gone.
    const isPlaced = !!this.origins && !!event.source.connector && !!tracker.position;
    effect.isNew = isPlaced && !effect.mayRepeat && this.table.source?.options.snapshots !== 'partial';
  }

  /** A snapshot's row is as of when the connector read it. */
  private momentOf(event: ChangeEvent): Moment {
    const { connector, commit_lsn = null, ts_ms } = event.source;
    const isRead = event.op === 'r';
    const transaction = isRead ? null : (event.transaction ?? commit_lsn);
    const given = isRead ? timeOf(event) : ts_ms;
    const leeway = isRead && !UTC_CONNECTORS.includes(connector) ? DAY_MS : 0;
    const time = typeof given === 'number' ? given + leeway : undefined;
    const { moment } = this;
    if (moment && moment.transaction === transaction && moment.time === time && moment.isRead === isRead) return moment;
    this.moment = { transaction, time, isRead };
    return this.moment;
  }

  /** A change of key comes as a delete and an insert, and only such an insert can leave a value as it was. */
  private withMove(effect: RowEffect, event: ChangeEvent): RowEffect {
    const { deletion } = this;
    if (event.op !== 'c' || !deletion || deletion.transaction !== event.transaction) return effect;
    if (!effect.after?.includes(undefined)) return effect;
    const after = effect.after.map((value, i) => (value === undefined ? deletion.effect.before?.[i] : value));
    return { ...effect, after, moved: deletion.effect };
  }
}

function doubtfulRepeat({ place }: ChangeEvent, table: TableSchema): Failure {
  return new Failure(
    'repeated-event',
    `${place}: this insert equals an earlier one in its row, position and time, and since ${showTable(table)} has no key it may be a repeat or another row`,
    "remove the line if it is a repeat, or else give it a `ts_ms` that is 1 later; with the connector's `provide.transaction.metadata=true`, the events say which",
  );
}

/** For the path of each nearly equal name that a table's events have had, whether it is a field of its own. */
export type KnownTwins = Readonly<Record<string, boolean>>;

/** A declared `id` takes a field `_id`, unless an event has had both. If one has both only later, the reading fails. */
export class TwinFields {
  constructor(public known: KnownTwins | undefined) {}

  readonly isTwin: IsTwin = (within, declared, name, isBeside) => {
    const path = pathTo(within, name);
    const was = this.known && Object.hasOwn(this.known, path) ? this.known[path] : undefined;
    if (was === undefined) this.known = { ...this.known, [path]: isBeside };
    if (was !== false || !isBeside) return was ?? isBeside;
    const [exact, near] = [showText(declared), showText(name)];
    throw new Fault(
      'repeated-column',
      (place) => `${place} has both ${exact} and ${near}, but ${near} of earlier events was read as ${exact}`,
      'declare both fields',
    );
  };
}
