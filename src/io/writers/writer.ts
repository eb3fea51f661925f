import { createWriteStream, openSync } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import { createGzip } from 'node:zlib';
import type { SourceOptions } from '../../core/typed/schema.ts';
import type { Type } from '../../core/typed/type.ts';
import type { Sequence } from '../../core/values/sorting.ts';
import type { Value } from '../../core/values/value.ts';
import type { ExportPath, Target } from './target.ts';

/** What is exported, as a table. Each pass over the rows may read them from a file. */
export interface Exported {
  readonly columns: readonly { readonly name: string; readonly type: Type }[];
  readonly rows: Sequence<readonly Value[]>;
}

export interface Destination extends ExportPath {
  /** A new file, which takes the target's place after the commit. It does not exist yet. */
  readonly draft: string;
  readonly gzip: boolean;
  readonly options: SourceOptions;
  /** Tells the user, in one line, of something that the writing changed. */
  readonly note?: (line: string) => void;
}

/** Writes the whole draft. What the format cannot hold exactly is a `Failure`. */
export type Writer = (exported: Exported, destination: Destination) => Promise<void>;

/** Fails if the export would take more with it than it replaces. */
export type Guard = (target: Target, planned: Planned) => Promise<void>;

interface Planned extends Pick<Exported, 'columns'> {
  readonly options: SourceOptions;
  /** The options of this run's other exports to the same file. */
  readonly earlier: readonly SourceOptions[];
}

/** For a format whose file holds more than one export, and may be open elsewhere: the draft goes into that file. */
export interface Merger {
  /** Fails as `merge` would fail now, and changes nothing. */
  rehearse(draft: string, target: string): Promise<void>;
  /** All or nothing. False if there is nothing to merge with, so that the draft can become the file. */
  merge(draft: string, target: string): Promise<boolean>;
}

const CHUNK_LENGTH = 2 ** 16;

export function writeText(pieces: Iterable<string>, { draft, gzip }: Destination): Promise<void> {
  // A file that was opened later could appear while a failed export's folder is being removed.
  const file = createWriteStream(draft, { fd: openSync(draft, 'w') });
  return gzip ? pipeline(inChunks(pieces), createGzip(), file) : pipeline(inChunks(pieces), file);
}

export function* inChunks(pieces: Iterable<string>): Iterable<Buffer> {
  let chunk = '';
  for (const piece of pieces) {
    chunk += piece;
    if (chunk.length < CHUNK_LENGTH) continue;
    yield Buffer.from(chunk);
    chunk = '';
  }
  yield Buffer.from(chunk);
}
