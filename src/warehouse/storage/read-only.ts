// Reading a warehouse that this process may not write.
//
// SQLite reads a file in WAL mode only if its `-wal` and `-shm` exist or can be made, and ones that a reader made would shut
// the owner out. While they do not exist, nobody has the file open and it is whole. It is then opened as immutable, which
// takes no lock. A writer may still come, so every read is followed by a check that the file has not changed.
//
// In a program that has loaded `better-sqlite3` before iql, the file is read into memory instead, unless the program
// was started with `SQLITE_USE_URI=1`.

import { accessSync, constants, readFileSync, realpathSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { pathToFileURL } from 'node:url';
import type Sqlite from 'better-sqlite3';
import { orNull } from '../../io/errors.ts';
import { openDatabase } from '../../io/sqlite/connection.ts';
import { unreadable } from './errors.ts';

/** The bytes of SQLite's header that are 2 in WAL mode, and 1 otherwise. */
const JOURNAL_MODE = [18, 20];

export function isReadOnly(path: string): boolean {
  const real = orNull(() => realpathSync(path));
  return real !== null && [real, dirname(real)].some((it) => !allows(it, constants.W_OK));
}

function allows(path: string, mode: number): boolean {
  return orNull(() => accessSync(path, mode)) !== null;
}

/** A read-only file as it was at one moment when it had no log. */
export class StillFile {
  private readonly stamp: string | null;

  private constructor(private readonly path: string) {
    this.stamp = this.currentStamp();
  }

  /** Null if the file has a log, with which SQLite can read it in the ordinary way. */
  static at(path: string): StillFile | null {
    const file = new StillFile(realpathSync(path));
    return file.hasLog ? null : file;
  }

  get hasChanged(): boolean {
    return this.currentStamp() !== this.stamp;
  }

  get hasLog(): boolean {
    return Boolean(statSync(`${this.path}-wal`, { throwIfNoEntry: false })?.size);
  }

  open(): Sqlite.Database {
    const { path } = this;
    if (!allows(path, constants.R_OK)) throw unreadable();
    // If the host program has loaded SQLite first, that takes no URI. The file is then read into memory.
    return (
      orNull(() => openDatabase(`${pathToFileURL(path)}?immutable=1`, { readonly: true })) ??
      openDatabase(readFileSync(path).fill(1, ...JOURNAL_MODE), { readonly: true })
    );
  }

  private currentStamp(): string | null {
    const stats = statSync(this.path, { bigint: true, throwIfNoEntry: false });
    return stats ? `${stats.size} ${stats.mtimeNs}` : null;
  }
}
