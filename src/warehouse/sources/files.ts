import type { Source, TableSchema } from '../../core/typed/schema.ts';
import type { Fingerprint } from '../../io/readers/fingerprint.ts';
import type { Input } from '../../io/readers/format.ts';
import type { Ledger } from '../../io/readers/pieces/ledger.ts';
import { type Merge, mergeInto, TableMerge } from '../tables/merge.ts';
import type { Tables } from '../tables/store.ts';
import { refuseFormerNames, withStepHint } from './former-names.ts';
import type { ReadMode } from './log-reader.ts';
import { Readings, type ReadRows } from './readings.ts';
import type { Rejects } from './rejects.ts';
import { renameCheck } from './renamed-fields.ts';
import type { ReadOptions, SourceStorage } from './sources.ts';
import { type SourceStatuses, sizeOfFile } from './status.ts';

type Request = Pick<Input, 'progress' | 'note'> & Pick<ReadOptions, 'former' | 'inFiles'>;

/** Reads the sources that have no log. */
export class Files {
  readonly readings: Readings;
  /** The `undeclaredFields` by table id. They describe the files and not the rows, so undoing a run leaves them. */
  private readonly undeclared = new Map<number, readonly number[]>();

  constructor(
    private readonly tables: Tables,
    private readonly rejects: Rejects,
    private readonly statuses: SourceStatuses,
    private readonly storage: SourceStorage | null,
  ) {
    this.readings = new Readings(storage);
  }

  /**
   * Brings a table in line with its files. A `reload` reads them even if they seem to be as they were. `delayed` gives
   * the merge of a table whose changes must wait, which needs every row.
   */
  async read(table: TableSchema, mode: ReadMode, request: Request, delayed?: () => Merge): Promise<void> {
    const { progress, note, inFiles } = request;
    const size = sizeOfFile(table.source as Source);
    let isNews = false;
    const readRows: ReadRows = async (print, ledger) => {
      isNews = true;
      if (print && !delayed && !inFiles) return this.readChanges(table, mode, request, print, ledger);
      const check = renameCheck(this.tables, table, mode === 'reload', this);
      check.noteAllRows();
      const merge = delayed?.() ?? mergeInto(this.tables.forWriting(table), request.former);
      const { readSource } = await import('../../io/readers/index.ts');
      const all = { progress, note, reject: this.rejectAnew(table), isFirstLoad: merge.isFirstLoad };
      const { source, columns } = inFiles ?? table;
      const add = inFiles ? spreading(inFiles, table, merge.add) : merge.add;
      const census = await readSource(source as Source, columns, add, all);
      await refuseFormerNames(inFiles ?? table, census);
      this.undeclared.set(table.id, check.judge(census, note));
      merge.finish();
      return { ledger: null, isCurrent: (await print?.stillHolds()) ?? false };
    };
    await this.readings.unlessUnchanged(table, mode, readRows).catch((error) => {
      throw withStepHint(error, table.columns);
    });
    this.statuses.visited(table, { at: Date.now(), bytes: this.readings.bytesOf(table), ...size }, isNews);
  }

  /** An attempt that is given up leaves some rows changed. That does no harm, since the next merges with what is there. */
  private async readChanges(
    table: TableSchema,
    mode: ReadMode,
    { progress, note, former }: Request,
    { contents }: Fingerprint,
    earlier: Ledger | null,
  ): ReturnType<ReadRows> {
    const { orWhole, readByDifference } = await import('../../io/readers/pieces/difference.ts');
    const hashed = { contents, options: (table.source as Source).options };
    const check = renameCheck(this.tables, table, mode === 'reload', this);
    const stored = this.tables.forWriting(table);
    return orWhole(earlier && rowCount(earlier) === stored.rows.size ? earlier : null, async (ledger) => {
      if (!ledger) check.noteAllRows();
      const merge = ledger ? new TableMerge(stored, check.noteRows) : mergeInto(stored, former);
      const notes: string[] = [];
      const { census, ...result } = await readByDifference(hashed, table.columns, ledger, merge, {
        progress,
        note: (line) => notes.push(line),
        reject: this.rejectAnew(table),
        isFirstLoad: merge.isFirstLoad,
      });
      if (census) {
        await refuseFormerNames(table, census);
        this.undeclared.set(table.id, check.judge(census, note));
      }
      for (const line of notes) note?.(line);
      merge.finish();
      return result;
    });
  }

  /** Every reading comes to all the rows that are set aside, so it starts with none. */
  private rejectAnew(table: TableSchema): Input['reject'] {
    this.rejects.clear(table);
    return table.source?.options.rejects ? (row) => this.rejects.add(table, row) : undefined;
  }

  /** Lets a table that an evolution has made of `former` count as read from the same files, and says if it does. */
  carryOver(former: TableSchema, table: TableSchema): boolean {
    this.undeclared.set(table.id, this.undeclaredFields(former.id));
    this.statuses.carryOver(former, table);
    return this.readings.carryOver(former, table);
  }

  /** Goes back to the `undeclaredFields` that are stored. */
  forgetUndeclared(): void {
    this.undeclared.clear();
  }

  /** As `undeclared` in `Reading`. */
  undeclaredFields(table: number): readonly number[] {
    return this.undeclared.get(table) ?? this.storage?.readingOf(table)?.undeclared ?? [];
  }
}

/** Takes rows with the columns of `from`, and passes them on with those of `to`. */
function spreading(from: TableSchema, to: TableSchema, add: Merge['add']): Merge['add'] {
  const places = to.columns.map(({ id }) => from.columns.findIndex((column) => column.id === id));
  return (row) => add(places.map((place) => (place < 0 ? null : row[place])));
}

function rowCount({ files }: Ledger): number {
  let count = 0;
  for (const { pieces } of files)
    for (const { rows } of pieces) for (let i = 1; i < rows.length; i += 2) count += rows[i];
  return count;
}
