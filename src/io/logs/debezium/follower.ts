// Turns the events of one reading into the effects on one table, and drops those that the connector has sent before.

import type { TableSchema } from '../../../core/typed/schema.ts';
import { Failure } from '../../../core/values/failure.ts';
import { showText } from '../../messages.ts';
import { pathTo } from '../../readers/census.ts';
import { Fault } from '../../readers/nested/datum.ts';
import type { IsTwin } from '../../readers/nested/matcher.ts';
import { isUnfit } from '../../rejects.ts';
import { ChangeDecoder, showTable } from './changes.ts';
import { type Effect, NeedsHistory, type RowEffect } from './effects.ts';
import type { ChangeEvent } from './events.ts';
import { Origins, type Stages } from './origins.ts';
import type { ProgressTracker } from './replays.ts';

export class TableFollower {
  private readonly decoder: ChangeDecoder;
  /** Null if the reading began at a position that was stored without the table's stages. */
  private readonly origins: Origins | null;
  /** The table's last event, if that was a delete. */
  private deletion: { readonly effect: RowEffect; readonly transaction: unknown } | null = null;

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
    if (event.op === 'c' && this.isKeyFree(effect, event, tracker)) effect.isKeyFree = true;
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

  /** Only a connector's own positions show that an insert is no repeat. Partial snapshots may leave rows that are gone. */
  private isKeyFree({ mayRepeat, after }: RowEffect, { source }: ChangeEvent, tracker: ProgressTracker): boolean {
    if (this.decoder.needsWholeRows || this.table.source?.options.snapshots === 'partial') return false;
    if (mayRepeat || !this.origins || !source.connector || !tracker.position || tracker.progress.replay) return false;
    return !after?.some((value) => value === undefined || isUnfit(value));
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
