// A commit of a warehouse in memory as plain data, which another process can open and query. It has all the
// declarations, but the rows of only some tables, and nothing of the views: whoever opens it derives those again.
import type { TableSchema } from '../../core/typed/schema.ts';
import { invariant } from '../../core/values/invariant.ts';
import type { Value } from '../../core/values/value.ts';
import { type Column, codeIn, NULL_CELL } from '../../engine/state/column.ts';
import type { NumberArray } from '../../engine/state/numbers.ts';
import type { Runs } from '../../io/runs.ts';
import { restoreCatalog, saveCatalog } from '../../language/checker/saved.ts';
import type { Catalog } from '../../language/checker/script.ts';
import type { Database } from '../database/database.ts';
import type { LatestAdaptation } from '../database/history.ts';
import { LazyCopy } from '../database/lazy-copy.ts';
import type { FileRows } from '../sources/readings.ts';
import type { Row } from '../tables/stored-table.ts';
import { MetadataParts } from './metadata-parts.ts';

export interface Snapshot {
  readonly catalog: string;
  readonly metadata: Map<string, Value>;
  readonly adaptations: readonly [string, LatestAdaptation][];
  readonly tables: readonly CopiedTable[];
  /** The dictionary's codes that occur in those tables, and the value of each. */
  readonly codes: Int32Array;
  readonly values: readonly Value[];
}

/** The table's own arrays, since copying those keeps the warehouse for much less time than reading its rows. */
interface CopiedTable {
  readonly id: number;
  readonly weights: NumberArray;
  readonly columns: readonly NumberArray[];
  readonly files: readonly FileRows[] | null;
}

/** The database must be as its last commit left it. */
export function snapshotOf(database: Database, catalog: Catalog, wants: (table: number) => boolean): Snapshot {
  const metadata = new Map<string, Value>();
  new MetadataParts(partsIn(metadata), database).write(true);
  const wanted = database.tablesInForce().filter(({ id }) => wants(id));
  // A mirror gives out new codes as it loads a table.
  const loaded = wanted.map((schema) => database.loaded(schema).rows);
  const { dictionary } = database.state;
  const isUsed = new Uint8Array(dictionary.end);
  const tables = loaded.map(({ weights, byId, end }, i) => {
    const columns = wanted[i].columns.map(({ id }) => byId[id]);
    for (const column of columns) markCodes(column, end, isUsed);
    return {
      id: wanted[i].id,
      weights: weights.all.slice(0, end),
      columns: columns.map((it) => it.all.slice(0, end)),
      files: rowsByFile(database, wanted[i]),
    };
  });
  const codes: number[] = [];
  for (let code = 0; code < isUsed.length; code++) if (isUsed[code]) codes.push(code);
  return {
    catalog: saveCatalog(catalog, (source) => source),
    metadata,
    adaptations: [...database.history.committedAdaptations],
    tables,
    codes: Int32Array.from(codes),
    values: codes.map((code) => dictionary.value(code)),
  };
}

/** Which rows of a table each of its files has given. A mirror numbers its rows in its own way, and so cannot tell. */
export function rowsByFile(database: Database, table: TableSchema): readonly FileRows[] | null {
  if (database.persistence instanceof OpenSnapshot) return database.persistence.rowsByFile(table);
  return database.original === database && !table.remote ? database.sources.files.readings.rowsByFile(table) : null;
}

function markCodes(column: Column, end: number, isUsed: Uint8Array): void {
  if (column.mayHoldCodes()) for (let row = 0; row < end; row++) isUsed[codeIn(column.at(row), column.kind)] = 1;
}

function partsIn(parts: Map<string, Value>): ConstructorParameters<typeof MetadataParts>[0] {
  return { part: (name) => parts.get(name) as Value, writePart: (name, value) => void parts.set(name, value) };
}

/** What a warehouse that shows a snapshot has in place of a file. */
export class OpenSnapshot extends LazyCopy {
  /** The tables that a read has failed for, since the snapshot lacks them. The warehouse is then of no more use. */
  readonly lacking = new Set<number>();
  private readonly tables: ReadonlyMap<number, CopiedTable>;
  private readonly valueOfCode: Value[];
  private catalog: Catalog | null = null;

  constructor(
    database: Database,
    private readonly snapshot: Snapshot,
    /** Calls the work of loading a table or view. */
    private readonly loading: (work: () => void) => void = (work) => work(),
  ) {
    super(database);
    const { tables, codes, values } = snapshot;
    this.tables = new Map(tables.map((table) => [table.id, table]));
    this.valueOfCode = new Array((codes.at(-1) ?? 0) + 1);
    for (let i = 0; i < codes.length; i++) this.valueOfCode[codes[i]] = values[i];
  }

  begin(writing: boolean): Catalog | null {
    invariant(!writing, 'a snapshot is only read');
    if (this.catalog && !this.isBroken) return null;
    const { database, snapshot } = this;
    this.catalog ??= restoreCatalog(snapshot.catalog, (source) => source);
    new MetadataParts(partsIn(snapshot.metadata), database).reopen(this.catalog.declarations);
    database.history.reset(database.history.adaptations.merge(snapshot.adaptations));
    this.startEmpty();
    return this.catalog;
  }

  /** Rows are copied in their order, but without the gaps between them. */
  rowsByFile({ id }: TableSchema): FileRows[] | null {
    const { weights, files } = this.tables.get(id) ?? {};
    if (!weights || !files) return null;
    const numbers = new Int32Array(weights.length);
    for (let row = 1, next = 1; row < weights.length; next += weights[row++]) numbers[row] = next;
    const renumbered = (runs: Runs) => runs.map((it, i) => (i % 2 === 0 ? numbers[it] : it));
    return files.map(({ name, pieces }) => ({ name, pieces: pieces.map(renumbered) }));
  }

  override load(id: number): void {
    this.demand([id]);
    super.load(id);
  }

  protected override loadTables(ids: readonly number[]): void {
    this.demand(ids);
    super.loadTables(ids);
  }

  protected override guarded(work: () => void): void {
    this.loading(() => super.guarded(work));
  }

  protected *rowsOf(schema: TableSchema): Iterable<Row> {
    const { weights, columns } = this.tables.get(schema.id) as CopiedTable;
    const readers = this.database.stored(schema).rows.columns.map(({ kind }, i) => (row: number) => {
      const cell = columns[i][row] ?? 0;
      const code = codeIn(cell, kind);
      return kind === 'coded' || code !== 0 ? this.valueOfCode[code] : cell === NULL_CELL ? null : cell;
    });
    for (let row = 1; row < weights.length; row++)
      for (let copy = 0; copy < weights[row]; copy++) yield readers.map((read) => read(row));
  }

  private demand(ids: readonly number[]): void {
    for (const id of ids) if (this.uncopied.has(id) && !this.tables.has(id)) this.lacking.add(id);
    if (this.lacking.size > 0) throw new Error('the snapshot lacks a table');
  }
}
