// One pass over some of a source's files. It follows the formats from file to file, and writes the next ledger.
import type { SourceOptions } from '../../../core/typed/schema.ts';
import type { Value } from '../../../core/values/value.ts';
import type { TextPool } from '../../../engine/state/utf8-text.ts';
import type { DataFile } from '../../files.ts';
import type { PieceMerge } from '../../runs.ts';
import type { Content } from '../fingerprint.ts';
import type { Input } from '../format.ts';
import { FilePass, type LineReader, type Surroundings } from './file-pass.ts';
import { Doubt, type FileEntry, type Ledger, PIECE_BYTES, shortHash } from './ledger.ts';
import type { Match } from './match.ts';

/** What a pass is to do about one file. */
export interface Plan {
  readonly content: Content;
  readonly key: string;
  /** Set if the file is as it was, so that the pass leaves it out. */
  readonly kept?: FileEntry;
  readonly matches: readonly Match[];
}

/** For a pass that only learns. Its rows count up, so that they make one run. */
function noMerge(): PieceMerge {
  let row = 0;
  return { add: () => ++row, keep: () => true, release() {} };
}

export class Recorder {
  /** The pass leaves out some files, so it can conclude nothing about the source. */
  readonly isPartial: boolean;
  /** How one file reads has depended on the bytes of others, so no ledger can be kept. */
  isEntangled = false;
  /** As in `Ledger`. */
  readonly choices: Map<string, number>;
  /** As in `FileEntry`. */
  readonly allows = new Map<DataFile, readonly number[]>();
  private readonly positions: Map<DataFile, number>;
  private readonly around: Surroundings;
  private readonly lessons = new Map<DataFile, string>();
  private readonly finished = new Map<DataFile, Pick<FileEntry, 'pieces' | 'hasNotes'>>();
  private current: FilePass | null = null;
  private notesBefore = 0;
  private rejected = 0;
  /** How many of the plans the pass has come past. */
  private passed = 0;

  /** `infers` tells a pass for the columns' types from one for the rows. A pass over only some files is `given` its choices. */
  constructor(
    private readonly plans: readonly Plan[],
    readonly infers: boolean,
    private readonly input: Pick<Input, 'assembly' | 'census' | 'tally'>,
    merge = noMerge(),
    readonly given?: Ledger['choices'],
  ) {
    const { census, tally } = input;
    this.choices = new Map(given);
    this.isPartial = plans.some(({ kept }) => kept);
    this.positions = new Map(plans.map(({ content }, i) => [content.file, i]));
    this.around = {
      merge,
      knowledge: () => [census?.knowledge(), tally?.knowledge()],
      notes: () => this.rejected + (tally?.notes() ?? 0),
    };
  }

  /** Takes each row of the file that was last begun. */
  readonly add = (values: Value[]): void => (this.current as FilePass).add(values);

  expect(texts: TextPool): void {
    this.around.merge.expect?.(texts);
  }

  countReject(): void {
    this.rejected++;
  }

  /** Call it before a file's first row. Files give their rows in order. */
  begin(file: DataFile): void {
    if (this.current?.file === file) return;
    const position = this.positions.get(file) as number;
    this.advanceTo(position);
    this.current = new FilePass(file, this.plans[position].matches, this.around);
    this.notesBefore = this.around.notes();
  }

  /** The file's bytes for this reader, without the pieces that it can pass over. Null if the file is not to be cut. */
  chunks(file: DataFile, { encoding = 'utf-8' }: SourceOptions, reader: LineReader, skipped: (bytes: number) => void) {
    if (this.isEntangled || file.gzip || file.size <= PIECE_BYTES.least || !/^utf-?8$/i.test(encoding)) return null;
    this.begin(file);
    return (this.current as FilePass).chunks(reader, skipped);
  }

  /** Adds to a file's lesson. That must have everything by which the file bears on the types, or on checks across files. */
  teach(file: DataFile, lesson: unknown): void {
    this.lessons.set(file, (this.lessons.get(file) ?? '') + JSON.stringify(lesson));
  }

  /** Call it before looking in other files, or further on, for how to read something. */
  entangle(): void {
    if (this.plans.some(({ kept, matches }) => kept || matches.length > 0)) throw new Doubt();
    this.isEntangled = true;
  }

  /** An entry for each plan. One has no digest if its file has changed since it was hashed. */
  async finish(): Promise<FileEntry[]> {
    this.advanceTo(this.plans.length);
    const entries: FileEntry[] = [];
    const digests = new Map<string, string>();
    const digestOf = (lesson: string) =>
      digests.get(lesson) ?? (digests.set(lesson, shortHash(lesson)).get(lesson) as string);
    for (const { content, key, kept } of this.plans) {
      const { file } = content;
      entries.push(
        kept ?? {
          key,
          digest: (await content.stillHolds()) ? content.digest : '',
          lesson: digestOf((this.lessons.get(file) ?? '') + JSON.stringify(this.input.assembly.renames.namesIn(file))),
          allows: this.allows.get(file) ?? [],
          ...(this.finished.get(file) ?? { pieces: [], hasNotes: false }),
        },
      );
    }
    return entries;
  }

  /** Under `rejects` the first row with a key stays, so the rows of a file that is left out are kept in their turn. */
  private advanceTo(position: number): void {
    const { current, around, input } = this;
    if (current) {
      if (!this.infers) this.teach(current.file, around.knowledge());
      this.finished.set(current.file, { pieces: current.finish(), hasNotes: around.notes() !== this.notesBefore });
      input.census?.endFile();
      input.tally?.endFile();
    }
    this.current = null;
    for (; this.passed < position; this.passed++) {
      const { content, kept, matches } = this.plans[this.passed];
      if (kept?.pieces.some(({ rows }) => !around.merge.keep(rows))) throw new Doubt();
      if (!this.finished.has(content.file)) for (const { piece } of matches) around.merge.release(piece.rows);
    }
  }
}
