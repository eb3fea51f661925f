// Changes are printed after their commit, so a crash can lose them, and nobody prints those made while no watch runs.
// A file beside the warehouse names the last commit that was printed, so that the next watch can say so.

import { closeSync, constants, openSync, readFileSync, rmSync, writeSync } from 'node:fs';
import { orNull } from '../../io/errors.ts';
import type { CommitId } from '../../warehouse/feed/commit-ids.ts';

/** Every id fills this many characters, so that one write replaces another. */
const WIDTH = 20;

export class PrintedMark {
  /** What an earlier watch left, or null. */
  readonly former: CommitId | null;
  private readonly path: string;
  /** Null in a folder that cannot be written. */
  private readonly descriptor: number | null;
  private commit: CommitId | null = null;

  constructor(warehouse: string) {
    this.path = `${warehouse}-printed`;
    const text = orNull(() => readFileSync(this.path, 'latin1'));
    this.former = text === null ? null : Number(text);
    this.descriptor = orNull(() => openSync(this.path, constants.O_WRONLY | constants.O_CREAT));
  }

  /** If the mark cannot be written it stays behind, and the next watch warns needlessly. */
  set(commit: CommitId): void {
    const { descriptor } = this;
    if (commit === this.commit || descriptor === null) return;
    this.commit = commit;
    orNull(() => writeSync(descriptor, String(commit).padEnd(WIDTH), 0));
  }

  /** A warehouse whose `latest` commit is 0 was never made, and gets no file beside it. */
  close(latest: CommitId): void {
    if (this.descriptor === null) return;
    closeSync(this.descriptor);
    if (latest === 0) rmSync(this.path, { force: true });
  }
}
