import { isUtf8 } from 'node:buffer';
import { closeSync, type FSWatcher, fstatSync, openSync, readSync, type Stats, statSync, watch } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import { crc32 } from 'node:zlib';
import type { Source } from '../../../core/typed/schema.ts';
import { Failure } from '../../../core/values/failure.ts';
import { orNull, unreadable } from '../../errors.ts';
import { findFiles } from '../../files.ts';
import { showLocation } from '../../location.ts';
import { failureAt } from '../../messages.ts';
import { MAX_ROW_BYTES } from '../../readers/text-stream.ts';

const CHUNK_BYTES = 256 * 1024;
const NEWLINE = 10;
const UTF16_MARKS = ['fffe', 'feff'];

/** A place between two lines: the bytes and the lines before it. */
export interface Cursor {
  readonly offset: number;
  readonly line: number;
}

export const START: Cursor = { offset: 0, line: 0 };

/** A whole line, with the place after it. */
export interface Line extends Cursor {
  readonly text: string;
}

export interface Stamp {
  readonly inode: number;
  readonly size: number;
  readonly modified: number;
  /** A program can set the time of modification back, but not this one. Positions of earlier releases lack it. */
  readonly changed?: number;
}

export function stampOf({ ino, size, mtimeMs, ctimeMs }: Stats): Stamp {
  return { inode: ino, size, modified: mtimeMs, changed: ctimeMs };
}

/** An open file of events, which ends where it did when it was opened. */
export class LogFile {
  readonly stamp: Stamp;

  private constructor(
    private readonly descriptor: number,
    readonly path: string,
    readonly name: string,
  ) {
    this.stamp = stampOf(fstatSync(descriptor));
  }

  static async open(source: Source): Promise<LogFile> {
    const [{ path, name, gzip }, second] = await findFiles(source);
    if (second) {
      throw new Failure(
        'several-files',
        `${showLocation(source)} matches several files, but a log is one`,
        'name the file that the events are appended to',
      );
    }
    if (gzip) throw new Failure('compressed-log', `${name} is compressed, so it cannot be followed`, 'unpack it');
    try {
      return new LogFile(openSync(path, 'r'), path, name);
    } catch (error) {
      throw unreadable(name, error);
    }
  }

  close(): void {
    closeSync(this.descriptor);
  }

  /** The lines that end between `from` and `end`. */
  *lines(from: Cursor, end: number): Generator<Line> {
    let { offset, line } = from;
    let size = CHUNK_BYTES;
    while (offset < end) {
      const bytes = this.bytes(offset, Math.min(end, offset + size));
      if (offset === 0 && UTF16_MARKS.includes(bytes.toString('hex', 0, 2))) throw this.notUtf8(1);
      const length = bytes.lastIndexOf(NEWLINE) + 1;
      if (length === 0) {
        if (bytes.includes('}\r{')) {
          throw failureAt(this.name, line + 1, 'bad-json', 'lines end in CR alone', 'save the file with LF or CRLF');
        }
        if (bytes.length > MAX_ROW_BYTES) {
          throw failureAt(this.name, line + 1, 'limit', 'this line is longer than 64 MiB', 'write one event to a line');
        }
        if (bytes.length < size) return;
        size = Math.min(size * 4, MAX_ROW_BYTES + 1);
        continue;
      }
      const isSound = isUtf8(bytes.subarray(0, length));
      for (let start = 0; start < length; ) {
        const stop = bytes.indexOf(NEWLINE, start);
        line++;
        if (!isSound && !isUtf8(bytes.subarray(start, stop))) throw this.notUtf8(line);
        yield { text: bytes.toString('utf8', start, stop), offset: offset + stop + 1, line };
        start = stop + 1;
      }
      offset += length;
      size = CHUNK_BYTES;
    }
  }

  checksum(start: number, end: number, before: number): number {
    let sum = before;
    for (let at = start; at < end; at += CHUNK_BYTES) sum = crc32(this.bytes(at, Math.min(end, at + CHUNK_BYTES)), sum);
    return sum;
  }

  private bytes(start: number, end: number): Buffer {
    const bytes = Buffer.allocUnsafe(end - start);
    try {
      return bytes.subarray(0, readSync(this.descriptor, bytes, 0, bytes.length, start));
    } catch (error) {
      throw unreadable(this.name, error);
    }
  }

  private notUtf8(line: number): Failure {
    return failureAt(this.name, line, 'bad-encoding', 'the text is not valid UTF-8', 'save the file as UTF-8');
  }
}

/** Some file systems send no events, and a watcher stays with a file that has been replaced. */
const LOOK_EVERY_MS = 250;

/** Ends when the file is no longer as it was `seen`, or on the signal. With nothing seen, it ends after a pause. */
export async function fileChanges(seen: { path: string; stamp: Stamp } | null, signal: AbortSignal): Promise<void> {
  let watcher: FSWatcher | undefined;
  let look = () => {};
  const timer = setInterval(() => look(), LOOK_EVERY_MS);
  await new Promise<void>((resolve) => {
    look = () => {
      const stats = seen && orNull(() => statSync(seen.path));
      if (signal.aborted || !stats || !isDeepStrictEqual(stampOf(stats), seen.stamp)) resolve();
    };
    signal.addEventListener('abort', look);
    // If the file cannot be watched, the timer is enough.
    if (seen) watcher = orNull(() => watch(seen.path, look).on('error', look)) ?? undefined;
    if (seen || signal.aborted) look();
  });
  clearInterval(timer);
  signal.removeEventListener('abort', look);
  watcher?.close();
}
