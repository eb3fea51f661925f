// Whether an open warehouse is still the file at its path. SQLite goes on committing to one that has been removed or
// replaced, and nobody would ever see those commits.

import { type BigIntStats, realpathSync, rmSync, statSync, truncateSync } from 'node:fs';
import type Sqlite from 'better-sqlite3';
import { isMissing } from '../../io/errors.ts';
import { borrow, identityOf, type Loan } from '../../io/sqlite/locks.ts';

/** The first two pages. The second has the number of the last commit that was copied into the file. */
const OPENING_BYTES = 32_768;

/** Byte ranges in the header of the `-shm` file, which is the index of SQLite's write-ahead log. */
const INDEX_BYTES = 132;
const LAST_COMMIT = [0, 48];
const FRAMES = [16, 20];
const GENERATION = [32, 40];
const FRAMES_COPIED = [96, 100];
const FRAMES_BEING_COPIED = [128, 132];

/** The main file at a moment when no checkpoint was copying the log into it. */
interface Sample {
  readonly checkpoint: string;
  readonly size: bigint;
  readonly modified: bigint;
  readonly opening: Buffer;
}

export class Presence {
  /** What has become of the file, as in "has been removed". Once it is set, it stays. */
  loss: string | null = null;
  private readonly real: string;
  private readonly identity: string | undefined;
  private readonly main: Loan;
  /** Null until the file has a write-ahead log. */
  private log: { readonly index: Loan; readonly identities: string } | null = null;
  private sample: Sample | null = null;
  private lastCommit = '';

  constructor(
    private readonly path: string,
    private readonly connection: Sqlite.Database,
  ) {
    this.real = realpathSync(path);
    this.main = borrow(this.real);
    this.identity = identityAt(this.real);
    this.check();
  }

  /** Sets `loss` if the file is gone, and then ends any transaction. */
  check(): void {
    if (this.loss) return;
    const stats = statsAt(this.path);
    if (!stats || identityOf(stats) !== this.identity) {
      // If only a link has changed, the file is still in its own place, and others may be using it.
      this.lose(
        stats ? 'has been replaced' : 'has been removed',
        identityAt(this.real) === this.identity ? null : 'moved',
      );
    } else if (!this.log) this.findLog();
    else if (this.logIdentities() !== this.log.identities) this.lose('has lost its -wal or -shm file', null);
    else if (this.isOverwritten(this.log.index)) this.lose('has been replaced', 'overwritten');
  }

  /** Comes after the connection is closed. */
  close(): void {
    this.main.end();
    this.log?.index.end();
  }

  private findLog(): void {
    if (!statsAt(`${this.real}-shm`) || this.connection.pragma('journal_mode', { simple: true }) !== 'wal') return;
    // Reading makes SQLite open the log, if it has only just turned to that mode.
    this.connection.pragma('schema_version');
    this.log = { index: borrow(`${this.real}-shm`), identities: this.logIdentities() };
    this.isOverwritten(this.log.index);
  }

  private logIdentities(): string {
    return `${identityAt(`${this.real}-wal`)} ${identityAt(`${this.real}-shm`)}`;
  }

  /** Detects a copy onto the file. SQLite itself changes the main file only in a checkpoint, which the index shows. */
  private isOverwritten(index: Loan): boolean {
    const before = index.read(0, INDEX_BYTES);
    const stats = statsAt(this.real);
    const { sample } = this;
    if (!stats) return false;
    const { size, mtimeNs: modified } = stats;
    const isUntouched = sample?.size === size && sample.modified === modified;
    const checkpoint = checkpointIn(before);
    const opening = isUntouched && sample.checkpoint === checkpoint ? sample.opening : this.main.read(0, OPENING_BYTES);
    if (checkpoint !== null && checkpoint === checkpointIn(index.read(0, INDEX_BYTES))) {
      if (sample?.checkpoint === checkpoint && (sample.size !== size || !sample.opening.equals(opening))) return true;
      this.sample = { checkpoint, size, modified, opening };
    }
    this.lastCommit = part(before, LAST_COMMIT);
    return false;
  }

  /**
   * The log belongs to the former file, and SQLite would play it into the one that has its name now. So it is cleared
   * away, unless somebody has committed to it since the last check, perhaps for the new file.
   */
  private lose(loss: string, manner: 'moved' | 'overwritten' | null): void {
    const { connection, log, real } = this;
    this.loss = loss;
    try {
      if (connection.inTransaction) connection.exec('rollback');
      if (!manner || log?.identities !== this.logIdentities()) return;
      if (part(log.index.read(0, INDEX_BYTES), LAST_COMMIT) !== this.lastCommit) return;
      connection.pragma('busy_timeout = 0');
      // Emptying the log also keeps SQLite from copying it into the overwritten file when the connection closes.
      if (manner === 'overwritten') truncateSync(`${real}-wal`);
      // A file that was only renamed gets the commits that are still in the log. The answer is 1 if it is busy.
      else if (connection.pragma('wal_checkpoint(truncate)', { simple: true }) !== 0) return;
      for (const suffix of ['-wal', '-shm']) rmSync(real + suffix, { force: true });
    } catch {
      // The loss is reported either way, and its hint says what may be left.
    }
  }
}

/** Null while a checkpoint is under way, or the log is just being started anew. */
function checkpointIn(index: Buffer): string | null {
  const copied = part(index, FRAMES_COPIED);
  const isRestarting = /^0*$/.test(part(index, FRAMES)) && copied !== part(index, FRAMES);
  return copied === part(index, FRAMES_BEING_COPIED) && !isRestarting ? part(index, GENERATION) + copied : null;
}

function part(index: Buffer, [start, end]: number[]): string {
  return index.toString('hex', start, end);
}

function statsAt(path: string): BigIntStats | undefined {
  try {
    return statSync(path, { bigint: true });
  } catch (error) {
    if (isMissing(error)) return undefined;
    throw error;
  }
}

function identityAt(path: string): string | undefined {
  const stats = statsAt(path);
  return stats && identityOf(stats);
}
