// A digest of everything that decides a source's rows, so that a refresh can pass over a source that has not changed.
import { createHash } from 'node:crypto';
import { closeSync, openSync, statSync } from 'node:fs';
import { realpath, stat } from 'node:fs/promises';
import { basename } from 'node:path';
import type { Source } from '../../core/typed/schema.ts';
import { ignoreFailure, orNull, unreadable } from '../errors.ts';
import { type DataFile, findFiles, pauseAfterFiles, readAt, smallFileBytes, stampIn } from '../files.ts';
import { optionsText } from '../location.ts';
import { borrow, committedFrames } from '../sqlite/locks.ts';
import { isUnchanged, Trust, trusted } from '../trust.ts';
import { CHUNK_BYTES, chainFrom, firstLink, type Hashed, type Link, leadsTo } from './chain.ts';
import type { Guesses } from './guesses.ts';

/** From these sizes on a file's digest is a chain's, and checking its growth is worth a thread. Tests lower them. */
export const LARGE_BYTES = { chained: 2 ** 22, guessed: 2 ** 27 };
/** Longer than the tick of a file system's clock: one that counts in seconds, or in pairs of them, and any other. */
const COARSE_TICK_MS = 2100;
const FINE_TICK_MS = 50;

export interface Fingerprint {
  /** It covers the files' bytes, order and formats, and the options. A name counts only if the rows show it. */
  readonly digest: string;
  readonly contents: readonly Content[];
  readonly stamps: readonly Stamped[];
  /** Whether the source has the same files as before they were hashed, nothing has touched them, and all is read. */
  stillHolds(): Promise<boolean>;
}

/** What a file held when it was last hashed. The stamp is as `trusted` gives it, and empty if an edit might not change it. */
export type Stamped = readonly [name: string, stamp: string, size: number, digest: string, link?: Link];

/** One of a source's files, as it was hashed. */
export interface Content {
  readonly file: DataFile;
  readonly digest: string;
  /** It was not read, since its stamp was known. */
  readonly isKnown: boolean;
  /** The digest that it had before, if those bytes are still its first. */
  readonly grewFrom?: string;
  /** The hashes of ranges of it that have been taken since, by offset and length. */
  readonly hashes: Map<string, string>;
  /** Whether nothing has touched it, and all of it is read. */
  stillHolds(): Promise<boolean>;
}

/** A file whose bytes decide a source's rows. */
type HashedFile = Omit<DataFile, 'bytesBefore'> & {
  /** For a write-ahead log, how much of it is committed. */
  readonly committed?: string;
};

/** A file that has the stamp that it had among the `former` ones is not read. */
export async function fingerprint(
  source: Source,
  former: readonly Stamped[] = [],
  guesses?: Guesses,
): Promise<Fingerprint> {
  const key = former.find((entry) => entry[4])?.[4]?.[0];
  const known = new Map(former.map((entry) => [entry[0], entry]));
  const whole = createHash('sha256').update(optionsText(source));
  const [contents, stamps, hashed]: [Content[], Stamped[], HashedFile[]] = [[], [], []];
  const buffer = Buffer.allocUnsafe(CHUNK_BYTES);
  const files = await findFiles(source);
  const trust = new Trust();
  for (const file of files) {
    const name = file.member ?? '';
    const before = known.get(name);
    const isKnown = !!before && isUnchanged(file, before[1]);
    const stamp = isKnown ? before[1] : isAtRest(file.stamp) ? trusted(file.stamp, trust.until(file)) : '';
    const { size, digest, prefix, link }: Hashed = isKnown
      ? { size: before[2], digest: before[3], link: before[4] }
      : await hashOf(file, buffer, before, key, guesses);
    stamps.push(link ? [name, stamp, size, digest, link] : [name, stamp, size, digest]);
    whole.update(JSON.stringify([file.format, file.gzip, digest]) + shownOf(file, source));

    const logs = file.format === 'sqlite' ? await writeAheadLog(file) : [];
    let ofLog = '';
    for (const log of logs) {
      ofLog = JSON.stringify([log.format, log.gzip, await digestOf(log)]) + log.committed;
      whole.update(ofLog + shownOf(log, source));
    }
    hashed.push(file, ...logs);
    const grewFrom = prefix === before?.[3] ? prefix : undefined;
    contents.push({
      file,
      digest: digest + ofLog,
      isKnown,
      grewFrom,
      hashes: new Map(),
      stillHolds: () => holds(file, logs),
    });
  }
  return {
    digest: whole.digest('hex'),
    contents,
    stamps,
    async stillHolds() {
      const now = hashed.every(isReadWhole) && (await filesToHash(source).catch(ignoreFailure));
      return !!now && stampOf(now) === stampOf(hashed);
    },
  };
}

/** Whether the clock has ticked since the times in a stamp, so that any edit from now on gives another. */
function isAtRest(stamp: string): boolean {
  return stamp
    .split(' ')
    .slice(-2)
    .every((nanoseconds) => {
      const tick = nanoseconds.endsWith('000000000') ? COARSE_TICK_MS : FINE_TICK_MS;
      return Math.abs(Date.now() - Number(nanoseconds) / 1e6) > tick;
    });
}

function isReadWhole({ extent }: HashedFile): boolean {
  return extent?.isWhole() ?? true;
}

async function holds(file: DataFile, logs: readonly HashedFile[]): Promise<boolean> {
  if (!isReadWhole(file) || orNull(() => stampIn(statSync(file.path, { bigint: true }))) !== file.stamp) return false;
  const now = file.format === 'sqlite' ? await writeAheadLog(file).catch(ignoreFailure) : [];
  return now !== null && stampOf(now) === stampOf(logs);
}

/** The part of a file's path that shows in the table, or in `system.rejects`. Renaming the file changes those. */
function shownOf({ path, member, partitions = [] }: HashedFile, { options }: Source): string {
  return (options.file || options.rejects ? [...partitions, member ?? basename(path)] : partitions).join('/');
}

async function filesToHash(source: Source): Promise<HashedFile[]> {
  const files: HashedFile[] = [];
  for (const file of await findFiles(source)) {
    files.push(file);
    if (file.format === 'sqlite') files.push(...(await writeAheadLog(file)));
  }
  return files;
}

/** SQLite keeps the log beside the real file, not beside a link. A mere reader may leave an empty one. */
async function writeAheadLog(file: DataFile): Promise<HashedFile[]> {
  const name = `${file.name}-wal`;
  try {
    const database = await realpath(file.path);
    const path = `${database}-wal`;
    const stats = await stat(path, { bigint: true });
    if (stats.size === 0n) return [];
    return [
      {
        path,
        name,
        size: Number(stats.size),
        stamp: stampIn(stats),
        format: 'wal',
        gzip: false,
        committed: committedFrames(database),
      },
    ];
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return [];
    throw unreadable(name, error);
  }
}

function stampOf(files: readonly HashedFile[]): string {
  return files.map(({ path, stamp, committed = '' }) => `${path}\0${stamp}\0${committed}`).join('\0');
}

export async function digestOf(file: HashedFile): Promise<string> {
  return (await plainHashOf(file, Buffer.allocUnsafe(CHUNK_BYTES))).digest;
}

/** `key` is that of the source's chains, if it has any. */
async function hashOf(file: HashedFile, buffer: Buffer, before?: Stamped, key?: string, guesses?: Guesses) {
  const [, , size = 0, digest, link] = before ?? [];
  if (file.size < LARGE_BYTES.chained) return plainHashOf(file, buffer, size);
  return withFile(file, async (descriptor) => {
    if (link && guesses?.hasRoom && size >= LARGE_BYTES.guessed && file.size > size && file.format !== 'sqlite') {
      const hashed = await chainFrom(link, descriptor, buffer, size);
      if (hashed.prefix === digest) {
        guesses.add(leadsTo(file.path, link).then((isSame) => isSame && hasAtMostGrown(file)));
        return hashed;
      }
    }
    return chainFrom(firstLink(link?.[0] ?? key), descriptor, buffer, size);
  });
}

/** The other thread may have read the file later than the run has. */
function hasAtMostGrown({ path, stamp, size }: HashedFile): boolean {
  const now = orNull(() => statSync(path, { bigint: true }));
  return !!now && (stampIn(now) === stamp || (stamp.startsWith(`${now.dev} ${now.ino} `) && now.size > size));
}

async function plainHashOf(file: HashedFile, buffer: Buffer, prefixSize = 0): Promise<Hashed> {
  const hash = createHash('sha256');
  let small: Buffer | null | undefined;
  try {
    small = file.format === 'sqlite' || file.format === 'wal' ? null : smallFileBytes(file);
  } catch (error) {
    throw unreadable(file.name, error);
  }
  if (small) {
    await pauseAfterFiles();
    return { size: small.length, digest: hash.update(small).digest('hex') };
  }
  return withFile(file, async (descriptor) => {
    let size = 0;
    let prefix: string | undefined;
    for (let isAtEnd = false; !isAtEnd; ) {
      const room = size < prefixSize ? buffer.subarray(0, prefixSize - size) : buffer;
      const bytes = await readAt(descriptor, room, size);
      hash.update(bytes);
      size += bytes.length;
      if (size === prefixSize && size > 0) prefix = hash.copy().digest('hex');
      isAtEnd = bytes.length < room.length;
    }
    return { size, digest: hash.digest('hex'), prefix };
  });
}

async function withFile<T>({ path, name, format }: HashedFile, read: (descriptor: number) => Promise<T>): Promise<T> {
  try {
    const { descriptor, end } = opened(path, format);
    return await read(descriptor).finally(end);
  } catch (error) {
    throw unreadable(name, error);
  }
}

/** Closing a database's file would release the locks that this process holds on it, so that one is only borrowed. */
function opened(path: string, format: string): { descriptor: number; end(): void } {
  if (format === 'sqlite') {
    const loan = borrow(path);
    return { descriptor: loan.descriptor, end: () => loan.end() };
  }
  const descriptor = openSync(path, 'r');
  return { descriptor, end: () => closeSync(descriptor) };
}
