// Keeping the locks that this process holds on SQLite's files, for iql or for the program that embeds it.
//
// POSIX drops all of a process's locks on a file when it closes any descriptor of that file. Another process then
// takes the database for unused and removes its write-ahead log, and later commits are lost. SQLite locks a database
// and its `-shm` file, so those are read only through `borrow`, which closes nothing that is open elsewhere.

import {
  type BigIntStats,
  closeSync,
  fstatSync,
  openSync,
  readdirSync,
  readSync,
  realpathSync,
  statSync,
} from 'node:fs';
import { orNull } from '../errors.ts';

const MAGIC = 'SQLite format 3\0';
const SMALLEST_PAGE = 512;
export const COMPANION = /-(?:wal|shm|journal)$/;

/** A descriptor for reading a database's bytes. Ending the loan closes it only if that releases no lock. */
export interface Loan {
  readonly descriptor: number;
  /** Shorter if the file ends before. */
  read(position: number, length: number): Buffer;
  end(): void;
}

/** The descriptors, by file. One without users is kept until nothing else in the process has the file open. */
const lent = new Map<string, { readonly descriptor: number; users: number }>();

export function identityOf({ dev, ino }: BigIntStats): string {
  return `${dev} ${ino}`;
}

export function borrow(path: string): Loan {
  const known = lent.get(identityOf(statSync(path, { bigint: true })));
  const entry = known ?? { descriptor: openSync(path, 'r'), users: 0 };
  const { descriptor } = entry;
  lent.set(identityOf(fstatSync(descriptor, { bigint: true })), entry);
  entry.users++;
  return {
    descriptor,
    read(position, length) {
      const bytes = Buffer.allocUnsafe(length);
      return bytes.subarray(0, readSync(descriptor, bytes, 0, length, position));
    },
    end() {
      entry.users--;
      closeUnused();
    },
  };
}

function readAt(path: string, position: number, length: number): Buffer {
  const loan = borrow(path);
  try {
    return loan.read(position, length);
  } finally {
    loan.end();
  }
}

function closeUnused(): void {
  const isOpen = openFiles();
  for (const [identity, { descriptor, users }] of lent) {
    if (users > 0 || isOpen(identity)) continue;
    lent.delete(identity);
    closeSync(descriptor);
  }
}

/** Tells whether the process has a file open, other than by a loan. Where that cannot be found out, the answer is yes. */
function openFiles(): (identity: string) => boolean {
  // On Windows a lock belongs to its handle, and outlasts the closing of another.
  if (process.platform === 'win32') return () => false;
  const own = new Set(Array.from(lent.values(), ({ descriptor }) => descriptor));
  const listed = orNull(() => readdirSync('/dev/fd').map(Number));
  const others = listed?.filter((descriptor) => !own.has(descriptor));
  const open = new Set(others?.map((descriptor) => orNull(() => identityOf(fstatSync(descriptor, { bigint: true })))));
  return (identity) => !listed || open.has(identity);
}

export function isOpenHere(path: string): boolean {
  const stats = orNull(() => statSync(path, { bigint: true }));
  return stats !== null && openFiles()(identityOf(stats));
}

/** Whether the file is a database that this process has open, or a companion of one. Its size rules most files out. */
export function isInUse(path: string, size?: number): boolean {
  if (size !== undefined && size % SMALLEST_PAGE !== 0 && !COMPANION.test(path)) return false;
  const database = (orNull(() => realpathSync(path)) ?? path).replace(COMPANION, '');
  return hasPages(database) && isOpenHere(database) && orNull(() => readAt(database, 0, 16).toString()) === MAGIC;
}

function hasPages(path: string): boolean {
  const stats = orNull(() => statSync(path));
  return !!stats?.isFile() && stats.size > 0 && stats.size % SMALLEST_PAGE === 0;
}

/**
 * How much of a database's write-ahead log is committed, as text; empty if nobody has it open. A writer says so in the
 * `-shm` file only after it has written the log, so the log's own bytes and times do not show that last step.
 */
export function committedFrames(realPath: string): string {
  return orNull(() => readAt(`${realPath}-shm`, 16, 4).toString('hex')) ?? '';
}

/** SQLite's `application_id` in a stored warehouse, which no export may write over. */
export const WAREHOUSE_APPLICATION_ID = 0x69716c77;
const APPLICATION_ID_OFFSET = 68;

/** The header is enough: a warehouse is marked before it gets a write-ahead log. */
export function isWarehouse(file: string): boolean {
  return hasPages(file) && readAt(file, APPLICATION_ID_OFFSET, 4).readUInt32BE() === WAREHOUSE_APPLICATION_ID;
}
