import { isDeepStrictEqual } from 'node:util';
import { looseName } from '../../core/diagnostics/suggest.ts';
import type { Source, TableSchema } from '../../core/typed/schema.ts';
import { isCollection, showName, type Type } from '../../core/typed/type.ts';
import { Failure } from '../../core/values/failure.ts';
import { hashValue } from '../../core/values/hash.ts';
import type { Value } from '../../core/values/value.ts';
import type { Table } from '../../engine/state/table.ts';
import { showNames, showText } from '../../io/messages.ts';
import { type Census, MOST_UNDECLARED, pathTo } from '../../io/readers/census.ts';
import type { Fingerprint } from '../../io/readers/fingerprint.ts';
import type { Input } from '../../io/readers/format.ts';
import type { Ledger } from '../../io/readers/pieces/ledger.ts';
import { type Runs, rowsIn } from '../../io/runs.ts';
import { type Merge, mergeInto, TableMerge } from '../tables/merge.ts';
import type { Tables } from '../tables/store.ts';
import { refuseFormerNames, withStepHint } from './former-names.ts';
import type { ReadMode } from './log-reader.ts';
import { Readings, type ReadRows } from './readings.ts';
import type { Rejects } from './rejects.ts';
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
    const readRows: ReadRows = async (print, former) => {
      isNews = true;
      if (print && !delayed && !inFiles) return this.readChanges(table, mode, request, print, former);
      const check = this.renameCheck(table, mode === 'reload');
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
    { progress, note, former: unaltered }: Request,
    { contents }: Fingerprint,
    former: Ledger | null,
  ): ReturnType<ReadRows> {
    const { orWhole, readByDifference } = await import('../../io/readers/pieces/difference.ts');
    const hashed = { contents, options: (table.source as Source).options };
    const check = this.renameCheck(table, mode === 'reload');
    const stored = this.tables.forWriting(table);
    return orWhole(former && rowCount(former) === stored.rows.size ? former : null, async (ledger) => {
      if (!ledger) check.noteAllRows();
      const merge = ledger ? new TableMerge(stored, check.noteRows) : mergeInto(stored, unaltered);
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

  /**
   * A nullable field may be absent from the files, so one that the source has renamed would quietly become null. It is
   * told from a field that is merely absent by a new field that has appeared beside it.
   *
   * Each stored row that the reading may change must be noted before it does. The others are from bytes that are still
   * there, so they have no value in an absent field. `judge` gives the `undeclaredFields` after the reading. A
   * reading `anew` is a `reload`, which accepts the files as they are, or the first of a table that has been declared.
   */
  private renameCheck(table: TableSchema, anew: boolean) {
    const former = anew ? predecessor(this.tables, table) : table;
    const filled = new Set<string>();
    const noteFilled = (rows: (held: Table) => Iterable<number>) =>
      former && addFilledFields(filled, this.tables, former, rows);
    const earlier = former ? this.undeclaredFields(former.id) : [];
    const known = new Set(former && [...earlier, ...former.columns.map(({ name }) => hashValue(showName(name)))]);
    const judge = ({ records }: Census, note: Input['note']) => {
      const hashes: number[] = [];
      for (const [within, { absent, undeclared }] of records) {
        const lost = Array.from(absent.keys(), (name) => pathTo(within, name)).find((path) => filled.has(path));
        for (const [name, place] of undeclared) {
          const hash = hashValue(pathTo(within, name));
          hashes.push(hash);
          if (lost === undefined || known.has(hash)) continue;
          const reload = anew ? '' : `, or accept the nulls with \`reload ${table.name};\``;
          throw new Failure(
            'renamed-field',
            `${place}: the field ${showText(lost)} had values and now occurs nowhere, but there is a new field ${showText(name)}`,
            `if it was renamed, give the table the new name; if they are different fields, declare both${reload}`,
          );
        }
      }
      if (!anew) noteNewColumns(table, records.get('')?.undeclared ?? new Map(), known, note);
      return [...new Set([...hashes, ...earlier])].slice(0, MOST_UNDECLARED);
    };
    return {
      judge,
      noteAllRows: () => noteFilled((held) => held.rows()),
      noteRows: (runs: Runs) => noteFilled(() => rowsIn(runs)),
    };
  }
}

/** Takes rows with the columns of `from`, and passes them on with those of `to`. */
function spreading(from: TableSchema, to: TableSchema, add: Merge['add']): Merge['add'] {
  const places = to.columns.map(({ id }) => from.columns.findIndex((column) => column.id === id));
  return (row) => add(places.map((place) => (place < 0 ? null : row[place])));
}

/** Whoever has had the columns inferred expects them all. `fields` has the place of each, and `known` their hashes. */
function noteNewColumns(
  { name, columns }: TableSchema,
  fields: ReadonlyMap<string, string>,
  known: ReadonlySet<number>,
  note: Input['note'],
): void {
  if (!columns.some(({ inferred }) => inferred) || known.size >= MOST_UNDECLARED) return;
  const held = new Set(columns.map((column) => looseName(column.name)));
  const added = [...fields.keys()].filter((it) => !known.has(hashValue(showName(it))) && !held.has(looseName(it)));
  if (added.length === 0) return;
  const what = added.length === 1 ? 'the new column is' : 'the new columns are';
  note?.(`${fields.get(added[0])}: ${what} left out until ${showName(name)} is declared again: ${showNames(added)}`);
}

function rowCount({ files }: Ledger): number {
  let count = 0;
  for (const { pieces } of files)
    for (const { rows } of pieces) for (let i = 1; i < rows.length; i += 2) count += rows[i];
  return count;
}

/** A script that runs again alters or replaces the former table if `...` infers a further column. */
function predecessor({ committed }: Tables, table: TableSchema): TableSchema | undefined {
  const { name, source } = table;
  const former = committed.tables.get(name);
  const isAlike = former?.source?.path === source?.path && isDeepStrictEqual(former?.source?.options, source?.options);
  const storageOf = ({ id, columns }: TableSchema) => [id, ...columns.map((column) => column.id)].join();
  return former && isAlike && storageOf(former) !== storageOf(table) ? former : undefined;
}

/** Adds the paths of the nullable fields, at any depth, that have a value in one of these rows. */
function addFilledFields(
  filled: Set<string>,
  tables: Tables,
  table: TableSchema,
  rows: (held: Table) => Iterable<number>,
): void {
  const held = tables.table(table);
  for (const { id, name, type } of table.columns) {
    for (const { path, holds } of nullableFields(type, showName(name))) {
      for (const row of rows(held)) {
        if (filled.has(path)) break;
        if (holds(held.byId[id].get(row))) filled.add(path);
      }
    }
  }
}

/** The nullable fields in a value of this type, which is at `path`. `holds` tests whether such a value has the field filled. */
function nullableFields(type: Type, path: string): { path: string; holds: (value: Value) => boolean }[] {
  const own = type.nullable && type.kind !== 'never' ? [{ path, holds: (value: Value) => value !== null }] : [];
  const parts = isCollection(type) ? [type.element] : type.kind === 'struct' ? type.fields : [];
  const inner = parts.flatMap((part, i) => {
    const name = type.kind === 'struct' ? type.names?.[i] : undefined;
    return nullableFields(part, name === undefined ? path : pathTo(path, name)).map(({ path, holds }) => ({
      path,
      holds: (value: Value) => Array.isArray(value) && (isCollection(type) ? value.some(holds) : holds(value[i])),
    }));
  });
  return [...own, ...inner];
}
