// The way by which texts enter a table's column. A column's texts either repeat, like statuses, or are nearly all new, like
// comments. The first kind is mostly found among the recent ones, without hashing. The second is left pending.
import { mix } from '../../core/values/hash.ts';
import { tuning } from './build-threshold.ts';
import type { Column, Intake } from './column.ts';
import { PendingTexts, type TextRun } from './pending-texts.ts';
import { columnBit } from './relation.ts';
import type { Table } from './table.ts';
import { Utf8Text, wordsOf } from './utf8-text.ts';

const RECENT_BITS = 10;
const RECENT = 1 << RECENT_BITS;
/**
 * While texts are left pending, one in so many is interned all the same, to learn whether they have begun to repeat. The gap
 * widens for as long as hardly any do.
 */
const SAMPLE_EVERY = { least: 16, most: 128 };
const NEARLY_ALL = 0.95;
/** A run stays in memory as long as any of its texts is pending, so it is short. */
export const TEXTS_IN_RUN = 1024;

/**
 * Where a text is remembered. It goes by what is quick to read, and differs between most short texts and between a thousand
 * numbered ones: the length, the first unit and the last three.
 */
function placeOf(text: string): number {
  const { length } = text;
  if (length === 0) return 0;
  const middle = length > 2 ? text.charCodeAt(length - 3) * 100 + text.charCodeAt(length - 2) * 10 : 0;
  return (length * 23 + text.charCodeAt(0) * 37 + middle + text.charCodeAt(length - 1)) & (RECENT - 1);
}

/** The bits of a word that belong to a text of 0, 1, 2, 3, and 4 or more bytes. */
const WORD_MASKS = Int32Array.of(0, 0xff, 0xffff, 0xffffff, -1);

/** For each place, the latest text of a run that was there: its start, its length plus 1, and its code. */
const latest = new Int32Array(3 * RECENT);
/** The place in `latest` for the text at which `addRepeats` has stopped, or -1. */
let vacancy = -1;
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
  private sampleEvery = SAMPLE_EVERY.least;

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
    } else if (!this.addRepeat(row, text)) {
      if (this.recent === NONE_RECENT) this.recent = new Int32Array(RECENT);
      this.recent[placeOf(text)] = this.intern(row, text);
    }
  }

  addRepeat(row: number, text: string): boolean {
    if (this.areMostlyNew) return false;
    const code = this.recent[placeOf(text)];
    const known = this.column.dictionary.peek(code);
    // Having seen only strings here, V8 compares their addresses first.
    if (typeof known !== 'string' || known !== text) return false;
    this.write(row, code);
    this.interned++;
    return true;
  }

  /** Gives the text at each position of the run to the row at that position, unless that is 0. It keeps nothing of the run's arrays. */
  addRun(rows: Int32Array, run: TextRun): void {
    const words = wordsOf(run.bytes);
    let copy: TextRun | undefined;
    latest.fill(0);
    for (let i = 0; i < rows.length; i++) {
      if (!this.areMostlyNew) i = this.addRepeats(rows, run, words, i);
      if (i === rows.length || rows[i] === 0) continue;
      if (this.toDefer > 0) {
        this.toDefer--;
        copy ??= { bytes: unpooled(run.bytes), offsets: run.offsets.slice(), origin: run.origin };
        this.pending.add(rows[i], copy, i);
        continue;
      }
      const start = run.offsets[i] - run.origin;
      const end = run.offsets[i + 1] - run.origin;
      const code = this.intern(rows[i], utf8.moveTo(run.bytes, start, end, words).asValue() as string);
      if (vacancy < 0) continue;
      latest[vacancy] = start;
      latest[vacancy + 1] = end - start + 1;
      latest[vacancy + 2] = code;
      vacancy = -1;
    }
  }

  settle(): void {
    if (this.column.backing === this.pending) this.pending.load();
  }

  /**
   * Goes on for as long as the texts are among the `latest`, and gives the position of the first that is not. A text of up to eight
   * bytes is its first and its last word, so comparing it takes no branch that the processor could mistake.
   */
  private addRepeats(rows: Int32Array, { bytes, offsets, origin }: TextRun, words: DataView, from: number): number {
    const lastWord = bytes.length - 4;
    let i = from;
    vacancy = -1;
    for (; i < rows.length; i++) {
      const row = rows[i];
      if (row === 0) continue;
      const start = offsets[i] - origin;
      if (start > lastWord) break;
      const length = offsets[i + 1] - offsets[i];
      const tail = (length - 4) & ~((length - 4) >> 31);
      const mask = WORD_MASKS[length - tail];
      const first = words.getInt32(start, true) & mask;
      const last = words.getInt32(start + tail, true) & mask;
      const place = 3 * (mix(mix(length, first), last) >>> (32 - RECENT_BITS));
      const former = latest[place];
      let differs = latest[place + 1] ^ (length + 1);
      if (differs === 0) {
        differs = ((words.getInt32(former, true) ^ first) | (words.getInt32(former + tail, true) ^ last)) & mask;
        for (let at = 4; at < tail; at += 4)
          differs |= words.getInt32(start + at, true) ^ words.getInt32(former + at, true);
      }
      if (differs !== 0) {
        vacancy = place;
        break;
      }
      this.write(row, latest[place + 2]);
    }
    this.interned += i - from;
    return i;
  }

  private write(row: number, code: number): void {
    const { column } = this;
    if (column.backing === null) column.flat[row] = code;
    else column.backing.put(row, code);
    column.dictionary.retain(code);
  }

  private intern(row: number, text: string): number {
    const { column, pending } = this;
    const { dictionary } = column;
    const { size } = dictionary;
    const code = dictionary.intern(text);
    this.write(row, code);
    if (dictionary.size > size) this.fresh++;
    if (++this.interned >= tuning.textSample) {
      // A stored warehouse needs every code at its commit, and a column that is being read gains nothing by waiting.
      const mayWait = !dictionary.isStored && !this.isWatched() && pending.read <= tuning.readShare * pending.added;
      const widens = this.areMostlyNew && this.fresh >= NEARLY_ALL * this.interned;
      this.sampleEvery = widens ? Math.min(2 * this.sampleEvery, SAMPLE_EVERY.most) : SAMPLE_EVERY.least;
      this.areMostlyNew = mayWait && this.fresh >= tuning.newShare * this.interned;
      this.interned = this.fresh = 0;
    }
    if (this.areMostlyNew) this.toDefer = this.sampleEvery - 1;
    return code;
  }
}

function unpooled(bytes: Buffer): Buffer {
  const copy = Buffer.allocUnsafeSlow(bytes.length);
  copy.set(bytes);
  return copy;
}
