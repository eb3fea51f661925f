// Fixes how far one run of a watch reads each file: up to where the file ended when the run first met it.
import { setTimeout as delay } from 'node:timers/promises';
import { Failure } from '../../core/values/failure.ts';
import { changedWhileRead, type DataFile, type Extent, measuring } from '../../io/files.ts';
import type { FileHistory } from './history.ts';

const WAIT_MILLISECONDS = 25;
/** A database is whole at every moment, and a log of changes keeps its own position. */
const UNMEASURED = ['sqlite', 'debezium'];

export class Extents {
  private readonly parts = new Map<string, FileExtent>();

  /**
   * A poll can be tried again later, so it never waits for a writer. A script prints and exports what it reads, so it
   * waits to learn whether each file is finished, until `waitUntil` is aborted.
   */
  constructor(
    private readonly historyOf: (file: DataFile) => FileHistory,
    private readonly waitUntil?: AbortSignal,
  ) {}

  during<T>(work: () => Promise<T>): Promise<T> {
    return measuring((file) => this.measure(file), work);
  }

  get leftRowOut(): boolean {
    return [...this.parts.values()].some((part) => part.isCut);
  }

  /** Whether the files have at most grown since they were met. */
  get stillHold(): boolean {
    return [...this.parts.values()].every((part) => part.stillHolds());
  }

  /** The stamp that a file had when it was met. */
  stampOf(path: string): string | undefined {
    return this.parts.get(path)?.stamp;
  }

  /** To be called once all the files that were met have been read, and the run is committed. */
  accept(): void {
    for (const part of this.parts.values()) if (part.stillHolds()) part.history.accept(part.isCut ? null : part.stamp);
  }

  private async measure(file: DataFile): Promise<Extent | undefined> {
    if (UNMEASURED.includes(file.format)) return;
    const history = this.historyOf(file);
    while (!this.parts.has(file.path) && history.observe().isBeingRewritten && this.waitUntil)
      await pause(this.waitUntil);
    const part = this.parts.get(file.path) ?? new FileExtent(history, file.name, this.waitUntil);
    this.parts.set(file.path, part);
    return history.isOfLines ? part : undefined;
  }
}

class FileExtent implements Extent {
  readonly size: number;
  readonly stamp: string;
  isCut = false;
  private readonly rewrites: number;
  private verdict: Promise<boolean> | undefined;

  constructor(
    readonly history: FileHistory,
    private readonly name: string,
    private readonly waitUntil: AbortSignal | undefined,
  ) {
    [this.size, this.stamp, this.rewrites] = [history.size, history.stamp, history.rewrites];
  }

  isFinished(): Promise<boolean> {
    this.verdict ??= this.judge();
    return this.verdict;
  }

  isWhole(): boolean {
    return !this.isCut && this.isUnchanged();
  }

  stillHolds(): boolean {
    return this.history.observe().rewrites === this.rewrites;
  }

  private isUnchanged(): boolean {
    return this.history.observe().stamp === this.stamp;
  }

  private async judge(): Promise<boolean> {
    const { history, waitUntil } = this;
    while (waitUntil && this.isUnchanged() && !history.isFinished && !history.seemsFinished) await pause(waitUntil);
    if (this.isUnchanged() && history.isBrokenOff && history.seemsFinished) throw brokenOff(this.name);
    if (this.isUnchanged() && history.isFinished) return true;
    this.isCut = true;
    history.cutAt = this.stamp;
    if (this.stillHolds() && (history.mayBeCut || waitUntil)) return false;
    throw changedWhileRead(this.name);
  }
}

function brokenOff(name: string): Failure {
  return new Failure(
    'unfinished-file',
    `${name} was written anew, is shorter than before and ends within a row, so its writer seems to have paused or died`,
    'if the file is finished, end it with a line break',
  );
}

function pause(signal: AbortSignal): Promise<void> {
  return delay(WAIT_MILLISECONDS, undefined, { signal });
}
