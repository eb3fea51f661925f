// What a file format implements, and what it is given.

import type { SourceOptions } from '../../core/typed/schema.ts';
import type { Value } from '../../core/values/value.ts';
import type { FoundTable, NamedType } from '../../language/checker/context/host.ts';
import type { DataFile } from '../files.ts';
import type { Reject } from '../rejects.ts';
import type { Assembly } from './assembly.ts';
import type { Tally } from './cells/tally.ts';
import type { Census } from './census.ts';
import type { Recorder } from './pieces/recorder.ts';

export interface SourceColumn extends NamedType {
  /**
   * Set on the columns that nobody declared. Such a column takes only what inference would have given its type, so a
   * later `007` fails where a declared `Int` reads it as 7.
   */
  readonly inferred?: boolean;
  /** Its names before steps renamed it. The caller looks for them in the census. */
  readonly formerNames?: readonly string[];
}

/** Bytes are those on disk, of all the source's files together. They count up from 0 in each pass over the files. */
export type Progress = (file: string, bytesRead: number, bytesInAll: number) => void;

/** What a format is given for one pass over a source's files. */
export interface Input {
  readonly files: readonly DataFile[];
  readonly options: SourceOptions;
  /** A format asks it which columns to read from each file, by `columnsIn` and `projectionOf`. */
  readonly assembly: Assembly;
  readonly progress?: Progress;
  /** Tells the user, in one line, of something that the reading left out or changed. Only `read` is given one. */
  readonly note?: (line: string) => void;
  /** Takes each row that is set aside. Only `read` is given one, and only under the option `rejects`. */
  readonly reject?: (row: Reject) => void;
  /** The table has no rows yet. A note that every refresh would repeat is given only then. */
  readonly isFirstLoad?: boolean;
  /** Records which fields the files have, in formats where a column may be absent. Only `read` is given one. */
  readonly census?: Census;
  /** Gathers what the cells of all the files show together. Only `read` is given one. */
  readonly tally?: Tally;
  /** Set in a pass that writes a ledger. `files` may then be only those that have changed. */
  readonly recorder?: Recorder;
  /** Only about this many bytes of each file's text are read. `isPartial` is set once anything is left out. */
  readonly sample?: { readonly bytes: number; isPartial: boolean };
}

/** Tells that this many of a file's bytes have been read. */
export function reportProgress(
  { files, progress }: Pick<Input, 'files' | 'progress'>,
  file: DataFile,
  bytes: number,
): void {
  const last = files[files.length - 1];
  progress?.(file.name, file.bytesBefore + Math.round(bytes), last.bytesBefore + last.size);
}

/** One of the tables of a file that can hold several. */
export interface FileTable extends Pick<FoundTable, 'name' | 'key' | 'references' | 'children'> {
  /** The options that choose it, such as `sheet`. */
  readonly options: SourceOptions;
  readonly columns: readonly SourceColumn[];
}

/** `describeSource` and `readSource`, in `index.ts`, say what `describe` and `read` must do. */
export interface Format {
  describe(input: Input, declared: readonly SourceColumn[], inferRest: boolean): Promise<SourceColumn[]>;
  read(input: Input, columns: readonly SourceColumn[], row: (values: Value[]) => void): Promise<void>;
  /** Of the input's one file. Left out by a format that holds a single table. */
  tables?(input: Input): Promise<FileTable[]>;
}
