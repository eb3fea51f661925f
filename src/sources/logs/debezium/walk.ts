// Reads lines into transactions.
import { setImmediate } from 'node:timers/promises';
import type { TableSchema } from '../../../core/schema.ts';
import { tick } from '../../../runtime/limits.ts';
import type { Change } from '../log.ts';
import { ChangeDecoder } from './changes.ts';
import { ChangeEvent, EventParser } from './events.ts';
import type { Cursor, LogFile } from './file.ts';
import { advance, type History, type Progress } from './replays.ts';

const LINES_BETWEEN_PAUSES = 8192;

/** A place between two transactions. `progress` is null while no table needs to tell replays. */
export interface Stop extends Cursor {
  readonly progress: Progress | null;
}

export interface Walk {
  readonly file: LogFile;
  readonly history: History;
  readonly tables: readonly TableSchema[];
  readonly from: Stop;
  /** The offset of a stop found earlier. By default, the walk goes as far as transactions are whole. */
  readonly until?: number;
  readonly limit?: number;
  /** The rows of a connector's own snapshot come one by one, though they share a transaction. */
  readonly splitsSnapshots?: boolean;
  take(transaction: Change[]): void;
}

export async function walk({
  file,
  history,
  tables,
  from,
  until,
  limit = Infinity,
  splitsSnapshots,
  take,
}: Walk): Promise<{ stop: Stop; isBehind: boolean }> {
  const parser = new EventParser(file.name);
  const decoders = tables.map((table) => new ChangeDecoder(table));
  let { progress } = from;
  let passed: Cursor = from;
  let stop = from;
  let taken = 0;
  /** The transactions since `stop`. There are several only after a BEGIN, if its events have no `txId`. */
  let pending: Change[][] = [];
  let transaction: unknown = null;
  let begun: { readonly id: unknown } | null = null;
  const deliver = () => {
    for (const changes of pending) {
      taken += changes.length;
      if (changes.length > 0) take(changes);
    }
    pending = [];
    transaction = null;
    stop = { offset: passed.offset, line: passed.line, progress };
  };
  const seeksOnlyMarkers = tables.length === 0 && !progress;

  for (const line of file.lines(from, until ?? file.stamp.size)) {
    if (line.line % LINES_BETWEEN_PAUSES === 0) await setImmediate();
    tick();
    const event: ReturnType<EventParser['parse']> =
      seeksOnlyMarkers && !begun && !line.text.includes('"BEGIN"') ? null : parser.parse(line);
    if (event instanceof ChangeEvent) {
      const id = splitsSnapshots && event.op === 'r' ? null : event.transaction;
      // Another transaction's event shows that an END will not come.
      if (transaction !== null && id !== null && id !== transaction) begun = null;
      if (id === null || id !== transaction) {
        if (!begun) deliver();
        if (taken >= limit && !begun) return { stop, isBehind: true };
        pending.push([]);
        transaction = id;
      }
      progress &&= advance(progress, event);
      let isReplay: boolean | undefined;
      for (const decoder of decoders) {
        if (!decoder.takes(event)) continue;
        if (decoder.needsWholeRows && progress) isReplay ??= history.repeats(file, event, line, progress);
        if (!(isReplay && decoder.needsWholeRows)) pending[pending.length - 1].push(decoder.change(event));
      }
    } else if (event?.status === 'BEGIN' && !(begun && begun.id === event.id)) {
      deliver();
      if (taken >= limit) return { stop, isBehind: true };
      begun = event;
    } else if (event?.status === 'END') begun = null;
    passed = line;
  }
  if (!begun || until !== undefined) deliver();
  return { stop, isBehind: false };
}
