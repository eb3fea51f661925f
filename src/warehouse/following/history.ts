// How a file has been changing, from which a watch judges whether its writer is done with it.

import { closeSync, openSync, readSync, statSync } from 'node:fs';
import { orNull } from '../../io/errors.ts';
import type { DataFile } from '../../io/files.ts';
import { QUIET_MILLISECONDS, stampOfStats } from './stamps.ts';
import { type Writer, writerOf } from './writers.ts';

/** How long a file must stay as it is if it has shrunk, or before a last row without a line break counts. */
export const LONG_MILLISECONDS = 3000;
/** A file that was written anew and never rests that long, such as a log after its rotation, is read after this time. */
const LONGEST_MILLISECONDS = 6000;
/** A writer that overwrites a file is waited for this long. After that it is taken to be writing a log. */
const OVERWRITING_MILLISECONDS = 60_000;
/** A file has only grown if it is longer, and so many bytes before its former end are the same. */
const COMPARED_BYTES = 4096;
/** The formats that can be read while they grow. The others show by themselves that they are cut short. */
const OF_LINES = ['csv', 'tsv', 'jsonl'];

/** A change other than growth, with all that has followed it. */
interface Rewrite {
  /** When it began, or when its writer was last seen overwriting the file. */
  at: number;
  hasShrunk: boolean;
  /** When the file's lines were first seen to be replaced. It is null if the file may only have been touched. */
  replacedAt: number | null;
  isAnnounced: boolean;
}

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
  /** When the present stamp was first seen. */
  private stampedAt = 0;
  /** As of the last `observe`, the writer that has replaced its lines still has it open. */
  private isOverwritten = false;
  private inode: bigint | undefined;
  private ending = '';
  private changedAt = 0;
  private hasGrown = true;
  /** As it was before it was overwritten in place, if it then ended with a line break. Null again once it has been read. */
  private former: { readonly size: number; readonly ending: string } | null = null;
  /** Set from when the file is written anew until it has been read, or has had a long rest. */
  private rewrite: Rewrite | null = null;

  constructor(
    private readonly file: DataFile,
    private readonly report: (line: string) => void,
  ) {
    this.isOfLines = !file.gzip && OF_LINES.includes(file.format);
  }

  observe(): this {
    this.observeStamp();
    this.observeWriter();
    return this;
  }

  private observeStamp(): void {
    const stats = orNull(() => statSync(this.file.path, { bigint: true }));
    const stamp = stampOfStats(this.file.path, stats);
    const now = performance.now();
    this.observedAt = now;
    if (stamp === this.stamp) return;
    const size = Number(stats?.size ?? 0);
    if (this.stamp === '') this.changedAt = now - Math.max(0, Date.now() - Number(stats?.mtimeMs ?? 0));
    else {
      if (this.hasRested(LONG_MILLISECONDS) && !this.isOverwritten) this.rewrite = null;
      const hasSameEnding =
        this.isOfLines && stats?.ino === this.inode && size >= this.size && this.bytesBefore(this.size) === this.ending;
      this.hasGrown = hasSameEnding && size > this.size;
      if (!this.hasGrown) {
        this.rewrites++;
        if (stats?.ino !== this.inode) this.former = null;
        else if (this.ending.endsWith('\n')) this.former ??= { size: this.size, ending: this.ending };
        this.rewrite ??= { at: now, hasShrunk: false, replacedAt: null, isAnnounced: false };
        this.rewrite.hasShrunk ||= size < this.size;
        if (this.isOfLines && !hasSameEnding) this.rewrite.replacedAt ??= now;
      }
      this.changedAt = now;
    }
    [this.stamp, this.size, this.inode, this.stampedAt] = [stamp, size, stats?.ino, now];
    if (this.isOfLines) this.ending = this.bytesBefore(size);
  }

  private observeWriter(): void {
    const { rewrite, observedAt } = this;
    const waited = observedAt - (rewrite?.replacedAt ?? -Infinity);
    // A file that would not be read yet anyway is not worth a search.
    const isWorthSearch = this.isOverwritten || this.isQuiet || waited >= LONG_MILLISECONDS;
    this.isOverwritten = waited < OVERWRITING_MILLISECONDS && isWorthSearch && this.writer === 'overwrites';
    if (!rewrite || !this.isOverwritten) return;
    rewrite.at = observedAt;
    if (waited < LONGEST_MILLISECONDS || rewrite.isAnnounced) return;
    rewrite.isAnnounced = true;
    this.report(`${this.file.name} is being written anew. Its former rows stay until it is closed, or for a minute.`);
  }

  get isQuiet(): boolean {
    return this.hasRested(QUIET_MILLISECONDS);
  }

  /** It is being written anew, so what it holds may be only the start. */
  get isBeingRewritten(): boolean {
    if (this.isOverwritten) return true;
    return !this.mayBeCut && !this.hasRested(this.rewrite?.hasShrunk ? LONG_MILLISECONDS : QUIET_MILLISECONDS);
  }

  get isReadable(): boolean {
    return !this.isBeingRewritten && (this.isQuiet || this.hasGrown);
  }

  /** Leaving out the last row of a file that was written anew could remove a row that the file has had all along. */
  get mayBeCut(): boolean {
    return this.rewrite === null || this.isOverdue;
  }

  /**
   * For a file that ends within a row: it did not before, and it has shrunk. A file that fits in a writer's buffer is
   * more likely edited by hand, unless it is its former self up to the middle of a row.
   */
  get isBrokenOff(): boolean {
    const { former, size, ending } = this;
    if (!former || size >= former.size) return false;
    return former.size > COMPARED_BYTES || (former.ending.startsWith(ending) && !/[\r\n]/.test(former.ending[size]));
  }

  /** Whether a last row without a line break counts. */
  get isFinished(): boolean {
    if (this.finishedAt !== this.stamp && this.seemsFinished && !this.writer) this.finishedAt = this.stamp;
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
    const isStillGrowing = this.isOverdue && this.hasGrown && !this.hasRested(LONG_MILLISECONDS);
    if (this.rewrite?.replacedAt != null && (isStillGrowing || this.writer))
      this.report(`${this.file.name} was written anew and is not finished. It is read as far as it goes, as a log is.`);
    this.rewrite = null;
    if (whole) this.former = null;
    this.finishedAt = whole ?? this.finishedAt;
  }

  private get isOverdue(): boolean {
    return this.rewrite !== null && this.observedAt - this.rewrite.at >= LONGEST_MILLISECONDS;
  }

  /** A writer that is known already spares a search. */
  private get writer(): Writer | null {
    return writerOf(this.file.path, 0) ?? writerOf(this.file.path, this.stampedAt);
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
