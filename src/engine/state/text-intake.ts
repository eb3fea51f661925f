// The way by which texts enter a table's column. A column's texts either repeat, like statuses, or are nearly all new, like
// comments. The first kind is mostly found among the recent ones, without hashing. The second is left pending.
import { tuning } from './build-threshold.ts';
import type { Column, Intake } from './column.ts';
import { PendingTexts, type TextRun } from './pending-texts.ts';
import { columnBit } from './relation.ts';
import type { Table } from './table.ts';
import { Utf8Text } from './utf8-text.ts';

const RECENT = 256;
/** While texts are left pending, one in so many is interned all the same, to learn whether they have begun to repeat. */
const SAMPLE_EVERY = 16;
/** A run stays in memory as long as any of its texts is pending, so it is short. */
export const TEXTS_IN_RUN = 1024;

/** Where a text is remembered. It goes by what is quick to read, and differs between most short texts: the length and three units. */
function placeOf(length: number, first: number, lastButOne: number, last: number): number {
  return (length * 23 + first * 7 + lastButOne * 10 + last) & (RECENT - 1);
}

function placeOfBytes(bytes: Buffer, start: number, end: number): number {
  return start === end
    ? 0
    : 3 * placeOf(end - start, bytes[start], bytes[end > start + 1 ? end - 2 : start], bytes[end - 1]);
}

/** For each place, the latest text of a run that was there: its start, its length plus 1, and its code. */
const latest = new Int32Array(3 * RECENT);
/** Most tables of a large project are never written, and these share it. */
const NONE_RECENT = new Int32Array(RECENT);
const utf8 = new Utf8Text();

/** `position` is that of a column of texts. */
export function addIntake(table: Table, position: number): void {
  const column = table.columns[position];
  const bit = columnBit(table.ids[position]);
  column.intake = new TextIntake(column, () => ((table.watched | (table.primary?.reads ?? 0)) & bit) !== 0);
}

export class TextIntake implements Intake {
  /** Codes that may since have gone to other values. */
  private recent = NONE_RECENT;
  private readonly pending: PendingTexts;
  /** How many texts have been interned since the last decision, and how many of those were new. */
  private interned = 0;
  private fresh = 0;
  /** So many further texts are left pending. */
  private toDefer = 0;
  private areMostlyNew = false;

  constructor(
    private readonly column: Column,
    /** Whether a key, an index or a view reads the column. */
    private readonly isWatched: () => boolean,
  ) {
    this.pending = new PendingTexts(column);
  }

  /** The row must hold no code. */
  add(row: number, text: string): void {
    if (this.toDefer > 0) {
      this.toDefer--;
      this.pending.add(row, text, 0);
      return;
    }
    if (this.recent === NONE_RECENT) this.recent = new Int32Array(RECENT);
    const { column, recent } = this;
    const { length } = text;
    const place =
      length === 0
        ? 0
        : placeOf(
            length,
            text.charCodeAt(0),
            text.charCodeAt(length > 1 ? length - 2 : 0),
            text.charCodeAt(length - 1),
          );
    if (this.areMostlyNew || column.dictionary.peek(recent[place]) !== text) recent[place] = this.intern(row, text);
    else {
      column.setCell(row, recent[place]);
      this.interned++;
    }
  }

  /** Gives the text at each position of the run to the row at that position, unless that is 0. It keeps nothing of the run's arrays. */
  addRun(rows: Int32Array, run: TextRun): void {
    let copy: TextRun | undefined;
    latest.fill(0);
    for (let i = 0; i < rows.length; i++) {
      if (this.toDefer === 0 && !this.areMostlyNew) i = this.addRepeats(rows, run, i);
      if (i === rows.length || rows[i] === 0) continue;
      if (this.toDefer > 0) {
        this.toDefer--;
        copy ??= { bytes: unpooled(run.bytes), offsets: run.offsets.slice(), origin: run.origin };
        this.pending.add(rows[i], copy, i);
        continue;
      }
      const [start, end] = [run.offsets[i] - run.origin, run.offsets[i + 1] - run.origin];
      const place = placeOfBytes(run.bytes, start, end);
      latest[place + 2] = this.intern(rows[i], utf8.moveTo(run.bytes, start, end).asValue() as string);
      latest[place] = start;
      latest[place + 1] = end - start + 1;
    }
  }

  settle(): void {
    if (this.column.backing === this.pending) this.pending.load();
  }

  /** Goes on for as long as the texts are among the `latest`, and gives the position of the first that is not. */
  private addRepeats(rows: Int32Array, { bytes, offsets, origin }: TextRun, from: number): number {
    const { column } = this;
    let i = from;
    for (; i < rows.length && rows[i] !== 0; i++) {
      const start = offsets[i] - origin;
      const end = offsets[i + 1] - origin;
      const place = placeOfBytes(bytes, start, end);
      if (latest[place + 1] !== end - start + 1) break;
      let at = start;
      for (let former = latest[place]; at < end && bytes[at] === bytes[former]; former++) at++;
      if (at < end) break;
      column.setCell(rows[i], latest[place + 2]);
    }
    this.interned += i - from;
    return i;
  }

  private intern(row: number, text: string): number {
    const { column, pending } = this;
    const { dictionary } = column;
    const { size } = dictionary;
    const code = dictionary.intern(text);
    column.setCell(row, code);
    if (dictionary.size > size) this.fresh++;
    if (++this.interned >= tuning.textSample) {
      // A stored warehouse needs every code at its commit, and a column that is being read gains nothing by waiting.
      const mayWait = !dictionary.isStored && !this.isWatched() && pending.read <= tuning.readShare * pending.added;
      this.areMostlyNew = mayWait && this.fresh >= tuning.newShare * this.interned;
      this.interned = this.fresh = 0;
    }
    if (this.areMostlyNew) this.toDefer = SAMPLE_EVERY - 1;
    return code;
  }
}

function unpooled(bytes: Buffer): Buffer {
  const copy = Buffer.allocUnsafeSlow(bytes.length);
  copy.set(bytes);
  return copy;
}
