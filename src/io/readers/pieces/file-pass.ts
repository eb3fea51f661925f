// One file within a pass: it gives the reader the bytes that must be parsed, and cuts those into new pieces.
import { createHash, type Hash } from 'node:crypto';
import { closeSync, fstatSync, openSync } from 'node:fs';
import type { Value } from '../../../core/values/value.ts';
import { type DataFile, readAt, stampIn } from '../../files.ts';
import { addToRuns, type PieceMerge } from '../../runs.ts';
import { Doubt, digestOfData, HASH_LENGTH, PIECE_BYTES, type Piece } from './ledger.ts';
import { type Match, openingOf } from './match.ts';

const LF = 0x0a;
/** Every change rewrites the whole ledger, so a piece is this share of the source so far, as far as `PIECE_BYTES` allows. */
const PIECES_PER_SOURCE = 1024;

/** A parser of lines, as a pass sees it whenever it has parsed all the bytes that it was given. */
export interface LineReader {
  /** How many lines at the end of the file it must see, to judge the last rows. The last piece is read in any case. */
  readonly lastLines: number;
  /** The line on which its next row starts. */
  line(): number;
  isBetweenRows(): boolean;
  skipLines(count: number): void;
  /** Plain data that has all by which earlier rows bear on later ones, or on the verdict. It has no line of any row. */
  knowledge(): unknown;
}

/** What a pass keeps track of outside the reader. */
export interface Surroundings {
  readonly merge: PieceMerge;
  knowledge(): unknown;
  /** It rises with every row that is set aside, or counted for a note. */
  notes(): number;
}

export class FilePass {
  private readonly pieces: Piece[] = [];
  /** The runs of the rows since the last piece. */
  private runs: number[] = [];
  /** A piece is being parsed only to learn from it. Its rows are in the table. */
  private isRevisiting = false;
  private matchesDone = 0;

  constructor(
    readonly file: DataFile,
    private readonly matches: readonly Match[],
    private readonly around: Surroundings,
  ) {}

  add(values: readonly Value[]): void {
    if (!this.isRevisiting) addToRuns(this.runs, this.around.merge.add(values));
  }

  /** The last piece has the rows that came after the last cut. */
  finish(): Piece[] {
    for (const { piece } of this.matches.slice(this.matchesDone)) this.around.merge.release(piece.rows);
    const rest = { bytes: 0, lines: 0, hash: '', opening: 0, before: '', after: '', rows: Int32Array.from(this.runs) };
    return rest.rows.length > 0 ? [...this.pieces, rest] : this.pieces;
  }

  /** The reader must parse each chunk before it asks for the next. `skipped` is told of the bytes that are left out. */
  async *chunks(reader: LineReader, skipped: (bytes: number) => void): AsyncGenerator<Buffer> {
    const { file, matches, around } = this;
    const descriptor = openSync(file.path, 'r');
    const firstOfEnd = indexOfEnd(matches, Math.max(1, reader.lastLines));
    let offset = 0;
    let isUtf16 = false;
    const knowledge = () => digestOfData([offset === 0, reader.knowledge(), around.knowledge()]);
    // Most pieces are passed over, so a hash is made only for the first bytes that are read.
    const begin = (before: string) => {
      return { at: offset, line: reader.line(), notes: around.notes(), before, opening: 0, hash: null as Hash | null };
    };
    let open = begin(knowledge());
    const close = (): Omit<Piece, 'rows'> => {
      const { at, line, notes, before, opening } = open;
      const hash = open.hash && notes === around.notes() ? open.hash.digest('base64').slice(0, HASH_LENGTH) : '';
      open = begin(knowledge());
      return { bytes: offset - at, lines: reader.line() - line, hash, opening, before, after: open.before };
    };
    /** `cut` is called wherever a piece could end. */
    async function* readUpTo(end: number, cut?: () => void): AsyncGenerator<Buffer> {
      const share = Math.ceil((file.bytesBefore + file.size) / PIECES_PER_SOURCE);
      const most = Math.min(Math.max(share, PIECE_BYTES.least), PIECE_BYTES.most);
      while (offset < end) {
        const bytes = await readAt(descriptor, Buffer.allocUnsafe(Math.min(most, end - offset)), offset);
        if (bytes.length === 0) return;
        const chunk = bytes.subarray(0, bytes.lastIndexOf(LF) + 1 || bytes.length);
        isUtf16 ||= offset === 0 && chunk[0] >= 0xfe;
        if (offset === open.at) open.opening = openingOf(chunk);
        open.hash ??= createHash('sha256');
        open.hash.update(chunk);
        offset += chunk.length;
        yield chunk;
        if (!isUtf16 && chunk.at(-1) === LF && reader.isBetweenRows()) cut?.();
      }
    }
    const cut = () => {
      this.pieces.push({ ...close(), rows: Int32Array.from(this.runs) });
      this.runs = [];
    };

    try {
      if (matches.length > 0 && isRewritten(file, descriptor)) throw new Doubt();
      for (const [i, { at, piece }] of matches.entries()) {
        yield* readUpTo(at, cut);
        this.matchesDone++;
        if (open.at !== at || open.before !== piece.before || !around.merge.keep(piece.rows)) {
          around.merge.release(piece.rows);
          yield* readUpTo(at + piece.bytes, cut);
          continue;
        }
        if (piece.after === piece.before && i < firstOfEnd) {
          reader.skipLines(piece.lines);
          skipped(piece.bytes);
          offset += piece.bytes;
          open = begin(piece.after);
        } else {
          this.isRevisiting = true;
          yield* readUpTo(at + piece.bytes);
          this.isRevisiting = false;
          const { hash, after } = close();
          if (hash !== piece.hash || after !== piece.after || !reader.isBetweenRows()) throw new Doubt();
        }
        this.pieces.push(piece);
      }
      yield* readUpTo(file.extent?.size ?? Infinity, cut);
    } finally {
      closeSync(descriptor);
    }
  }
}

/** Whether a file has changed since it was found, in a way that is not mere growth. */
function isRewritten({ stamp, size }: DataFile, descriptor: number): boolean {
  const now = fstatSync(descriptor, { bigint: true });
  return stampIn(now) !== stamp && !(stamp.startsWith(`${now.dev} ${now.ino} `) && now.size > size);
}

/** The index from which on the pieces have at least this many lines, or else 0. */
function indexOfEnd(matches: readonly Match[], lines: number): number {
  let index = matches.length;
  for (let left = lines; left > 0 && index > 0; ) left -= matches[--index].piece.lines;
  return index;
}
