import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { realpath, stat } from 'node:fs/promises';
import type { Source } from '../core/schema.ts';
import { Failure } from '../runtime/failure.ts';
import { type DataFile, findFiles, unreadable } from './files.ts';

const CHUNK_BYTES = 1024 * 1024;

export interface Fingerprint {
  /** Covers the bytes of the files, their order and formats, and the options; not the files' names or times. */
  readonly digest: string;
  /** Whether the source has the same files as before they were hashed, and nothing has touched them since. */
  stillHolds(): Promise<boolean>;
}

/** A file whose bytes decide a source's rows. */
type Part = Pick<DataFile, 'path' | 'name' | 'format' | 'gzip'>;

export async function fingerprint(source: Source): Promise<Fingerprint> {
  const parts = await partsOf(source);
  const before = await stampOf(parts);
  const options = Object.entries(source.options).filter(([, value]) => value !== undefined);
  const whole = createHash('sha256').update(JSON.stringify(options.sort(([a], [b]) => (a < b ? -1 : 1))));
  for (const part of parts) whole.update(JSON.stringify([part.format, part.gzip, await digestOf(part)]));
  return {
    digest: whole.digest('hex'),
    async stillHolds() {
      try {
        return (await stampOf(await partsOf(source))) === before;
      } catch (error) {
        if (error instanceof Failure) return false;
        throw error;
      }
    },
  };
}

async function partsOf(source: Source): Promise<Part[]> {
  const parts: Part[] = [];
  for (const file of await findFiles(source)) {
    parts.push(file);
    if (file.format === 'sqlite') parts.push(...(await writeAheadLog(file)));
  }
  return parts;
}

/** SQLite keeps the log beside the real file, not beside a link. A mere reader may leave an empty one. */
async function writeAheadLog(file: DataFile): Promise<Part[]> {
  const name = `${file.name}-wal`;
  try {
    const path = `${await realpath(file.path)}-wal`;
    return (await stat(path)).size > 0 ? [{ path, name, format: 'wal', gzip: false }] : [];
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return [];
    throw unreadable(name, error);
  }
}

/** A program can set the time of modification back, but not the time of change. */
async function stampOf(parts: readonly Part[]): Promise<string> {
  const stamps = parts.map(async ({ path, name }) => {
    const { dev, ino, size, ctimeNs, mtimeNs } = await stat(path, { bigint: true }).catch((error) => {
      throw unreadable(name, error);
    });
    return [path, dev, ino, size, ctimeNs, mtimeNs].join('\0');
  });
  return (await Promise.all(stamps)).join('\0');
}

export async function digestOf({ path, name }: Part): Promise<string> {
  const hash = createHash('sha256');
  try {
    for await (const chunk of createReadStream(path, { highWaterMark: CHUNK_BYTES })) hash.update(chunk);
  } catch (error) {
    throw unreadable(name, error);
  }
  return hash.digest('hex');
}
