// Noticing replays. A connector that restarts goes back to the last source position that it saved, and sends those
// events again. Applying them twice would double the rows of a table without a key.
//
//     line       1   2   3   4   5   6
//     position   10  20  30  20  30  40
//
// At line 4 the position falls behind the furthest, 30. A `ProgressTracker` sees that cheaply, and marks a replay until
// line 6 passes 30. But a file of several partitions is out of order too, so a low position proves nothing. Only then
// does `SentEvents` read the earlier lines and compare contents: lines 4 and 5 are repeats if they equal lines 2 and 3.
//
// The position is `sequence` or `lsn` (PostgreSQL), `file`, `pos` and `row` (MySQL), or `commit_lsn`, `change_lsn` and
// `event_serial_no` (SQL Server). PostgreSQL's `COPY` gives many rows one position. Equal inserts at one position are
// therefore told apart by `transaction.total_order`, or else by when the connector made them: a copy of a line has the
// same microsecond, and a restart takes over a second. Those of one millisecond, with nothing finer, are doubtful.

import { createHash } from 'node:crypto';
import { Numbering } from '../../../core/values/numbering.ts';
import { compare } from '../../../core/values/value.ts';
import { jsonText } from '../../readers/nested/datum.ts';
import { type ChangeEvent, eventsIn, isObject, type JsonObject, scalarText } from './events.ts';
import { type Cursor, type LogFile, START } from './file.ts';

/** Texts that sort as numbers do. PostgreSQL's has two: where the last commit before the change is, and where the change is. */
export type SourcePosition = readonly string[];

/** What is stored between polls for noticing a replay. */
export interface Progress {
  /** The furthest position of a streamed event, with its `txId`. */
  readonly furthest: SourcePosition;
  readonly transaction?: unknown;
  /** The offsets of the lines of the first and the latest event at that position. */
  readonly first: number;
  readonly latest: number;
  /** Since it got there, the log has gone `behind` it, has `resent` the events at it, or `perhaps` has. */
  readonly replay?: 'behind' | 'resent' | 'perhaps';
  /** Since it got there, an event has come that may be older than those before it, though its position does not show that. */
  readonly isMixed?: boolean;
  /** A new event has come behind the furthest position, as in a file of several topics or partitions. */
  readonly isUnordered?: boolean;
}

export const NO_PROGRESS: Progress = { furthest: [], first: 0, latest: 0 };

const LONGEST_PART = 200;
const NO_COMMIT = sortable(null);
/** A connector takes longer than this to restart, and far less to send the next row of one statement. */
const RESTART_MS = 1000;

/** An event's source position, as the connectors for PostgreSQL, MySQL, MariaDB, SQL Server and Db2 write it. */
function positionOf(source: JsonObject): SourcePosition | null {
  const { sequence, lsn, file, pos, row, commit_lsn, change_lsn, event_serial_no } = source;
  if (typeof file === 'string' && file !== '' && pos != null) return [file, pos, row ?? 0].map(sortable);
  const parts = Array.isArray(sequence) ? sequence : sequence != null && scalarText(sequence).match(/\d+|null/g);
  if (parts && parts.length > 0) return parts.slice(0, 4).map(sortable);
  if (commit_lsn != null) return [commit_lsn, change_lsn, event_serial_no].map(sortable);
  return Number.isSafeInteger(lsn) ? [NO_COMMIT, sortable(lsn)] : null;
}

/** With its length in front, a longer number sorts after a shorter one. */
function sortable(part: unknown): string {
  const text = part === 'null' ? '' : scalarText(part).slice(0, LONGEST_PART);
  return String.fromCharCode(48 + text.length) + text;
}

function isOfPostgres(position: SourcePosition): boolean {
  return position.length === 2;
}

/**
 * The part that is the same each time an event is sent. The PostgreSQL connector knows no last commit in the first
 * transaction that it streams, and if it restarts there, it gives the last change that it saved in its place.
 */
function fixedPart(position: SourcePosition): SourcePosition {
  return isOfPostgres(position) ? [position[1]] : position;
}

/** Whether an event at the position may have been sent after one with that fixed part. */
function mayFollow(position: SourcePosition, fixed: SourcePosition): boolean {
  if (!isOfPostgres(position)) return compare(position, fixed) >= 0;
  return position.some((part) => compare([part], fixed) >= 0);
}

/** A text that is the same each time that an event is sent. */
function contentOf(event: ChangeEvent): string {
  return JSON.stringify([event.op, event.fullName, jsonText(event.exact('before')), jsonText(event.exact('after'))]);
}

/** Follows the progress from event to event. */
export class ProgressTracker {
  /** The position of the last event, and whether that is before the furthest. */
  position: SourcePosition | null = null;
  isBehind = false;
  /** The last event began another sending of the events at the furthest position. */
  isResent = false;
  /** Nothing shows whether the last event is such a sending, or an insert of an equal row. */
  isDoubtful = false;
  private first: ChangeEvent | undefined;
  private latest: ChangeEvent | undefined;

  constructor(
    private readonly file: LogFile,
    public progress: Progress,
  ) {}

  /** `start` is the place before the event's line. */
  advance(event: ChangeEvent, { offset }: Cursor): void {
    const { progress } = this;
    const position = positionOf(event.source);
    const order = position ? this.orderOf(position, event.transaction) : 0;
    this.position = position;
    this.isBehind = order < 0;
    this.isResent = this.isDoubtful = false;
    if (!position || event.op === 'r') {
      const mayBeOld = !position || (order >= 0 && !event.isIncremental);
      if (mayBeOld && !progress.isMixed) this.progress = { ...progress, isMixed: true };
    } else if (order > 0) {
      const { isUnordered } = progress;
      this.progress = {
        furthest: position,
        transaction: event.transaction,
        first: offset,
        latest: offset,
        isUnordered,
      };
      this.first = this.latest = event;
    } else if (order === 0) {
      const verdict = this.replayAt(position, event);
      const found = verdict === 'doubtful' ? 'perhaps' : verdict;
      this.isDoubtful = verdict === 'doubtful';
      this.isResent = found === 'resent';
      const replay = progress.replay === 'perhaps' ? (found ?? 'perhaps') : (progress.replay ?? found);
      this.progress = { ...progress, furthest: position, latest: offset, replay };
      this.latest = event;
    } else if (progress.replay !== 'behind') this.progress = { ...progress, replay: 'behind' };
  }

  /** PostgreSQL sends transactions in the order of their commits, so a later one may have earlier changes. */
  private orderOf(position: SourcePosition, transaction: unknown): number {
    const { furthest } = this.progress;
    if (!isOfPostgres(position) || !isOfPostgres(furthest)) return compare(position, furthest);
    const isBeyond = (part: string) => part > furthest[0] && part > furthest[1];
    const isSameTransaction = transaction !== null && transaction === this.progress.transaction;
    if (isBeyond(position[1]) || (isBeyond(position[0]) && !isSameTransaction)) return 1;
    const mayBeSame = isSameTransaction || position[0] >= furthest[0] || position[1] === furthest[1];
    return mayBeSame ? compare(position[1], furthest[1]) : -1;
  }

  /**
   * Events share a position if they are the halves of a change of key, or rows that PostgreSQL's COPY wrote together.
   * Such rows may be equal, so an insert that equals the first is a repeat only if its envelope bears that out.
   */
  private replayAt(position: SourcePosition, event: ChangeEvent): Progress['replay'] | 'doubtful' {
    const { furthest } = this.progress;
    this.first ??= this.eventAt(this.progress.first);
    this.latest ??= this.eventAt(this.progress.latest);
    const { first, latest } = this;
    if (first.op === 'd' && event.op === 'c') return isEqual(event, latest) ? 'resent' : undefined;
    if (isNoLater(event, latest)) return 'resent';
    if (!isEqual(event, first)) return undefined;
    if (!isOfPostgres(position) || event.op !== 'c' || position[0] !== furthest[0]) return 'resent';
    if (numberOf(event) > numberOf(latest)) return 'perhaps';
    const { ts_ms, ts_us } = event.payload;
    if (ts_ms === first.payload.ts_ms && ts_us === first.payload.ts_us) return 'doubtful';
    const pause = Number(scalarText(ts_ms)) - Number(scalarText(latest.payload.ts_ms ?? ts_ms));
    return pause >= RESTART_MS ? 'resent' : 'perhaps';
  }

  private eventAt(offset: number): ChangeEvent {
    const [[event]] = eventsIn(this.file, { offset, line: 0 });
    return event;
  }
}

/** The event's number in its transaction, or NaN. */
function numberOf({ payload: { transaction } }: ChangeEvent): number {
  return Number.parseInt(scalarText(isObject(transaction) ? transaction.total_order : null), 10);
}

/** Whether the envelopes show that `a` was not made after `b`. A clock of milliseconds gives round microseconds. */
function isNoLater(a: ChangeEvent, b: ChangeEvent): boolean {
  const [made, other] = [a, b].map(({ payload }) => Number.parseInt(scalarText(payload.ts_us), 10));
  return numberOf(a) <= numberOf(b) || (made % 1000 > 0 && made <= other);
}

function isEqual(a: ChangeEvent, b: ChangeEvent): boolean {
  return a.op === b.op && a.table === b.table && hasSameScalars(a, b) && contentOf(a) === contentOf(b);
}

/** A quick test that spares most rows of a COPY the exact comparison. */
function hasSameScalars({ payload: { after: a } }: ChangeEvent, { payload: { after: b } }: ChangeEvent): boolean {
  if (!isObject(a) || !isObject(b)) return true;
  return Object.keys(a).every((name) => typeof a[name] === 'object' || a[name] === b[name]);
}

/** Digests of a file's events from some source position on. It reads the file only once the log has gone back. */
export class SentEvents {
  private cursor: Cursor = START;
  private progress = NO_PROGRESS;
  /** Events from before this position have no digests. */
  private floor: SourcePosition | null = null;
  private digests = new Numbering();
  /** One sending of the events at one position: how often each came, and how many digests there were before them. */
  private run = { position: [] as SourcePosition, copies: new Map<string, number>(), start: 0 };

  /** Whether the event that `tracker` has just taken came before. `end` is the place after it. */
  repeats(file: LogFile, event: ChangeEvent, end: Cursor, tracker: ProgressTracker): boolean {
    const position = tracker.position as SourcePosition;
    if (!this.floor || !mayFollow(position, this.floor) || this.cursor.line >= end.line) {
      // A second start has no floor, so that the file is not read again each time the connector goes further back.
      this.floor = this.floor ? [] : fixedPart(position);
      [this.cursor, this.progress] = [START, NO_PROGRESS];
      this.digests = new Numbering();
      this.run = { position: [], copies: new Map(), start: 0 };
    }
    if (this.cursor.line < end.line - 1) this.catchUp(file, end, this.floor);
    [this.cursor, this.progress] = [end, tracker.progress];
    return this.add(event, tracker);
  }

  private catchUp(file: LogFile, end: Cursor, floor: SourcePosition): void {
    const tracker = new ProgressTracker(file, this.progress);
    for (const [event, before] of eventsIn(file, this.cursor, end.offset - 1)) {
      tracker.advance(event, before);
      const { position } = tracker;
      if (position && mayFollow(position, floor)) this.add(event, tracker);
      else if (position) this.run.position = fixedPart(position);
    }
  }

  /**
   * Records an event, and says whether it came before. Equal events at one position are counted: the first sending may have
   * been cut short, so if it had two, a third in the next sending is new.
   */
  private add(event: ChangeEvent, { position: given, isBehind, isResent }: ProgressTracker): boolean {
    const { digests } = this;
    const position = fixedPart(given as SourcePosition);
    if (isResent || compare(position, this.run.position) !== 0)
      this.run = { position, copies: new Map(), start: digests.values.length };
    const content = JSON.stringify(position) + contentOf(event);
    const digest = createHash('sha256').update(content).digest().toString('latin1', 0, 12);
    const copy = this.run.copies.get(digest) ?? 0;
    this.run.copies.set(digest, copy + 1);
    const first = digests.add(digest);
    return (copy === 0 || isBehind ? first : digests.add(`${digest}${copy}`)) < this.run.start;
  }
}
