// What is known of the files that each table was read from. Any of it may be deleted: those files are then read whole.
//
// For each table id, the part `stamps` has its files' sizes, times and hashes, from 4 MiB on with a random key
// (`io/readers/chain.ts`). The parts `types` and `rows` have the hashes and row numbers of their pieces. None has a
// value of any row.

import type { Stamped } from '../../io/readers/fingerprint.ts';
import type { FileEntry, Ledger, Piece } from '../../io/readers/pieces/ledger.ts';
import { addToRuns, rowsIn } from '../../io/runs.ts';
import type { FiledLedger, Pieces, Reading } from '../sources/readings.ts';
import { type Blob, pack, unpack } from './blob.ts';
import type { WarehouseFile } from './file.ts';

/** A piece has the length of its runs in place of them. The runs of all pieces stand in one array. */
type SavedPiece = [
  bytes: number,
  lines: number,
  hash: string,
  opening: number,
  before: number,
  after: number,
  runs: number,
];
type SavedFile = [
  key: string,
  digest: string,
  lesson: number,
  hasNotes: boolean,
  allows: readonly number[],
  pieces: SavedPiece[],
];
/** Few lessons and states of knowledge differ, so each stands once in `digests`. */
type SavedLedger = [
  purpose: string,
  summary: string,
  choices: Ledger['choices'],
  digests: string[],
  files: SavedFile[],
];

export class PiecesFile {
  constructor(private readonly file: WarehouseFile) {}

  read<Part extends keyof Pieces>(table: number, part: Part): Pieces[Part] | null {
    if (!this.exists()) return null;
    const [found] = this.file.rows('select data from pieces where table_id = ? and part = ?', table, part);
    if (!found) return null;
    const { value, arrays } = unpack(`pieces ${table} ${part}`, found[0]);
    const data = JSON.parse(value as string);
    return part === 'stamps' ? data : (restoredLedger(data, arrays[0] as Int32Array) as Pieces[Part]);
  }

  write(table: number, pieces: Reading['pieces'] = {}): void {
    const { file } = this;
    for (const [part, data] of Object.entries(pieces)) {
      if (data) {
        const blob = part === 'stamps' ? blobOf(data as Stamped[]) : savedLedger(data as FiledLedger);
        file.run(
          'create table if not exists pieces (table_id integer, part text, data blob not null, unique (table_id, part))',
        );
        file.put('pieces', { table_id: table, part }, pack(`pieces ${table} ${part}`, blob));
      } else if (data === null && this.exists()) file.remove('pieces', 'table_id = ? and part = ?', table, part);
    }
  }

  /** Forgets the tables that the file no longer has. */
  prune(): void {
    if (this.exists()) this.file.remove('pieces', 'table_id not in (select id from tables)');
  }

  /** Follows a table whose rows have got other numbers. */
  renumber(table: number, numberOf: (row: number) => number): void {
    const filed = this.read(table, 'rows');
    if (!filed) return;
    const renumbered = (piece: Piece): Piece => {
      const runs: number[] = [];
      for (const row of rowsIn(piece.rows)) addToRuns(runs, numberOf(row));
      return { ...piece, rows: Int32Array.from(runs) };
    };
    const files = filed.ledger.files.map((entry) => ({ ...entry, pieces: entry.pieces.map(renumbered) }));
    this.write(table, { rows: { ...filed, ledger: { ...filed.ledger, files } } });
  }

  private exists(): boolean {
    return this.file.rows("select 1 from sqlite_schema where name = 'pieces'").length > 0;
  }
}

/** As one text, which the system's own JSON parser reads quickly. */
function blobOf(data: unknown, arrays: Blob['arrays'] = []): Blob {
  return { value: JSON.stringify(data), arrays };
}

function savedLedger({ purpose, ledger: { summary, choices, files } }: FiledLedger): Blob {
  const numbers = new Map<string, number>();
  const numberOf = (digest: string) => numbers.get(digest) ?? numbers.set(digest, numbers.size).size - 1;
  const runs = new Int32Array(files.flatMap(({ pieces }) => pieces).reduce((sum, { rows }) => sum + rows.length, 0));
  let end = 0;
  const savedPiece = ({ bytes, lines, hash, opening, before, after, rows }: Piece): SavedPiece => {
    runs.set(rows, end);
    end += rows.length;
    return [bytes, lines, hash, opening, numberOf(before), numberOf(after), rows.length];
  };
  const saved = files.map(
    ({ key, digest, lesson, hasNotes, allows, pieces }): SavedFile => [
      key,
      digest,
      numberOf(lesson),
      hasNotes,
      allows,
      pieces.map(savedPiece),
    ],
  );
  return blobOf([purpose, summary, choices, [...numbers.keys()], saved] satisfies SavedLedger, [runs]);
}

function restoredLedger([purpose, summary, choices, digests, saved]: SavedLedger, runs: Int32Array): FiledLedger {
  let end = 0;
  const restoredPiece = ([bytes, lines, hash, opening, before, after, length]: SavedPiece): Piece => {
    end += length;
    const rows = runs.subarray(end - length, end);
    return { bytes, lines, hash, opening, before: digests[before], after: digests[after], rows };
  };
  const files = saved.map(([key, digest, lesson, hasNotes, allows, pieces]): FileEntry => {
    return { key, digest, lesson: digests[lesson], hasNotes, allows, pieces: pieces.map(restoredPiece) };
  });
  return { purpose, ledger: { summary, choices, files } };
}
