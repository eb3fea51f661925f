// How a file has been changing, from which a watch judges whether its writer is done with it.

import { closeSync, openSync, readSync, statSync } from 'node:fs';
import { orNull } from '../../io/errors.ts';
import type { DataFile } from '../../io/files.ts';
import { QUIET_MILLISECONDS, stampOfStats } from './stamps.ts';
import { isOpenForWriting } from './writers.ts';

/** How long a file must stay as it is if it has shrunk, or before a last row without a line break counts. */
export const LONG_MILLISECONDS = 3000;
/** A file that was written anew and never rests that long, such as a log after its rotation, is read after this time. */
const LONGEST_MILLISECONDS = 6000;
/** A writer that has been found is looked for again after this long, or `WRITER_REST` times the search's time. */
const WRITER_MILLISECONDS = 500;
const WRITER_REST = 50;
/** A file has only grown if it is longer, and so many bytes before its former end are the same. */
const COMPARED_BYTES = 4096;
/** The formats that can be read while they grow. The others show by themselves that they are cut short. */
const OF_LINES = ['csv', 'tsv', 'jsonl'];

export class FileHistory {
  readonly isOfLines: boolean;
  /** The file's stamp and size, as of the last `observe`. */
  stamp = '';
  size = 0;
  /** How often it has changed other than by growing. */
  rewrites = 0;
  observedAt = 0;
  /** The stamp with which a reading last met an unfinished row. */
  cutAt: string | null = null;
  private finishedAt: string | null = null;
  /** Until then, the file counts as open for writing. */
  private heldUntil = 0;
  private inode: bigint | undefined;
  private ending = '';
  private changedAt = 0;
  private hasGrown = true;
  /** Set from when the file is written anew until it has been read, or has had a long rest. */
  private rewrite: { readonly at: number; hasShrunk: boolean } | null = null;

  constructor(private readonly file: DataFile) {
    this.isOfLines = !file.gzip && OF_LINES.includes(file.format);
  }

  observe(): this {
    const stats = orNull(() => statSync(this.file.path, { bigint: true }));
    const stamp = stampOfStats(this.file.path, stats);
    const now = performance.now();
    this.observedAt = now;
    if (stamp === this.stamp) return this;
    const size = Number(stats?.size ?? 0);
    if (this.stamp === '') this.changedAt = now - Math.max(0, Date.now() - Number(stats?.mtimeMs ?? 0));
    else {
      if (this.hasRested(LONG_MILLISECONDS)) this.rewrite = null;
      this.hasGrown =
        this.isOfLines && stats?.ino === this.inode && size > this.size && this.bytesBefore(this.size) === this.ending;
      if (!this.hasGrown) {
        this.rewrites++;
        this.rewrite ??= { at: now, hasShrunk: false };
        this.rewrite.hasShrunk ||= size < this.size;
      }
      this.changedAt = now;
    }
    [this.stamp, this.size, this.inode] = [stamp, size, stats?.ino];
    if (this.isOfLines) this.ending = this.bytesBefore(size);
    return this;
  }

  get isQuiet(): boolean {
    return this.hasRested(QUIET_MILLISECONDS);
  }

  /** It is being written anew, so what it holds may be only the start. */
  get isBeingRewritten(): boolean {
    return !this.mayBeCut && !this.hasRested(this.rewrite?.hasShrunk ? LONG_MILLISECONDS : QUIET_MILLISECONDS);
  }

  get isReadable(): boolean {
    return !this.isBeingRewritten && (this.isQuiet || this.hasGrown);
  }

  /** Leaving out the last row of a file that was written anew could remove a row that the file has had all along. */
  get mayBeCut(): boolean {
    return this.rewrite === null || this.isOverdue;
  }

  /** Whether a last row without a line break counts. */
  get isFinished(): boolean {
    if (this.finishedAt !== this.stamp && this.seemsFinished && !this.hasWriter()) this.finishedAt = this.stamp;
    return this.finishedAt === this.stamp;
  }

  /** It has been waited for long enough. If it is not finished, its writer has paused, for who knows how long. */
  get seemsFinished(): boolean {
    return this.hasRested(LONG_MILLISECONDS) || (this.isOverdue && !this.hasGrown);
  }

  /** Like `stamp`, but it also changes when a last row without a line break has rested long enough to count. */
  get state(): string {
    return this.cutAt === this.stamp && this.isFinished ? `${this.stamp} finished` : this.stamp;
  }

  /** A reading has been committed. If it took in all of the file, `whole` is the stamp that the file had. */
  accept(whole: string | null): void {
    this.rewrite = null;
    this.finishedAt = whole ?? this.finishedAt;
  }

  private get isOverdue(): boolean {
    return this.rewrite !== null && this.observedAt - this.rewrite.at >= LONGEST_MILLISECONDS;
  }

  private hasWriter(): boolean {
    const began = performance.now();
    if (began < this.heldUntil) return true;
    if (!isOpenForWriting(this.file.path)) return false;
    this.heldUntil = began + Math.max(WRITER_MILLISECONDS, WRITER_REST * (performance.now() - began));
    return true;
  }

  private hasRested(milliseconds: number): boolean {
    return this.observedAt - this.changedAt >= milliseconds;
  }

  /** The last bytes before `end`. An error is ignored here, since the poll will meet it again and report it. */
  private bytesBefore(end: number): string {
    const bytes = Buffer.alloc(Math.min(end, COMPARED_BYTES));
    let descriptor: number | undefined;
    try {
      descriptor = openSync(this.file.path, 'r');
      return bytes.toString('latin1', 0, readSync(descriptor, bytes, 0, bytes.length, end - bytes.length));
    } catch {
      return '';
    } finally {
      if (descriptor !== undefined) closeSync(descriptor);
    }
  }
}
