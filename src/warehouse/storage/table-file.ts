import type { TableSchema } from '../../core/typed/schema.ts';
import { hashValue } from '../../core/values/hash.ts';
import { invariant } from '../../core/values/invariant.ts';
import type { Value } from '../../core/values/value.ts';
import type { Image } from '../../engine/state/image.ts';
import type { Table } from '../../engine/state/table.ts';
import { type Reading, UNREAD } from '../sources/readings.ts';
import { pack, unpack } from './blob.ts';
import type { Cache } from './cache.ts';
import { cellsOf, writeCells } from './cells.ts';
import { loadChunks } from './chunks.ts';
import { damaged } from './errors.ts';
import type { WarehouseFile } from './file.ts';
import { arraysOf, type Images, type SavedImage } from './images.ts';

/** A table's rows in the file: pages as of the last checkpoint, and a log of the rows changed since. */
export class TableFile {
  isLoaded = false;
  reading = UNREAD;
  loggedRows = 0;
  loggedCommits = 0;
  lastLogged = 0;
  /** Null for a new table, and in a file of an earlier format. */
  saved: SavedImage | null = null;
  /** Row numbers were below this at the last checkpoint. */
  end = 1;
  /** The ids of the columns at the last checkpoint. */
  private ids: readonly number[];
  private size = 0;
  /** The last commit that changed the rows, among those that the pages hold. */
  private lastSaved = 0;
  private lastReplayed = 0;

  constructor(
    private readonly file: WarehouseFile,
    private readonly images: Images,
    private readonly cache: Cache,
    readonly schema: TableSchema,
    readonly table: Table,
  ) {
    this.ids = table.ids;
    cache.offerIndexes(cache.ofTable(schema.id), table, () => this.matchesCheckpoint && this.isLoaded);
  }

  /** Whether the rows in memory, if any, are those of the last checkpoint. */
  get matchesCheckpoint(): boolean {
    return this.lastReplayed === 0 && this.table.mark === 0 && this.ids === this.table.ids;
  }

  /** About how many rows have been deleted or overwritten since the last checkpoint. It is 0 only if none has. */
  get replacedRows(): number {
    return this.isLoaded ? this.loggedRows + this.table.writes - (this.table.size - this.size) : 0;
  }

  /** The last commit that changed the rows. */
  get revision(): number {
    return this.lastLogged || this.lastSaved;
  }

  get arrays(): number[] {
    return this.saved ? arraysOf(this.saved) : [];
  }

  /** The log has commits that the rows in memory lack. */
  get isBehind(): boolean {
    return this.lastReplayed !== this.lastLogged;
  }

  readAbout(): void {
    const [found] = this.file.rows('select about from tables where id = ?', this.schema.id);
    const [end, size, digest, description, fields = [], lastSaved = 0] = unpack(this.place('table'), found?.[0])
      .value as [number, number, string | null, string | null, (number | string)[]?, number?];
    // Formats 1 to 3 have the paths themselves.
    const undeclared = fields.map((field) => (typeof field === 'string' ? hashValue(field) : field));
    [this.end, this.size, this.reading] = [end, size, { digest, description, undeclared }];
    this.lastSaved = lastSaved;
    if (this.file.hasPages) this.saved = this.file.part(this.place('rows')) as SavedImage;
  }

  writeAbout({ digest, description, undeclared = [] }: Reading = this.reading): void {
    const about = pack(this.place('table'), {
      value: [this.end, this.size, digest, description, undeclared, this.lastSaved],
      arrays: [],
    });
    this.file.put('tables', { id: this.schema.id }, about);
    this.reading = { digest, description, undeclared };
  }

  /** Reads no page, unless the cache lacks the index on the key. Says whether it had that. */
  load(): boolean {
    const { table, cache, saved } = this;
    if (saved) this.images.restore(saved, this.describeRows);
    else loadChunks(this.file, this.schema, table, this.end, this.size);
    const isCached = !saved || cache.restore(cache.ofTable(this.schema.id), (image) => table.imageOfDerived(image));
    this.isLoaded = true;
    if (isCached) cache.resumeIndexes(table);
    else {
      table.recount();
      table.reindex();
    }
    return isCached;
  }

  /** Applies the logged commits that the rows in memory lack. Every view over the table must be listening. */
  replay(): void {
    invariant(this.isLoaded, 'a table is loaded before its log is replayed');
    const { table } = this;
    const [changed, { end }] = [new Set<number>(), table];
    const sql = 'select commit_number, data from log where table_id = ? and commit_number > ? order by commit_number';
    for (const [number, data] of this.file.stream<[number, Buffer]>(sql, this.schema.id, this.lastReplayed)) {
      const { value, arrays } = unpack(this.place('log', number), data, table.columns[0]?.dictionary);
      const [previous, values] = value as [number, Value[][]];
      if (previous !== this.lastReplayed) throw damaged(`a commit to ${this.schema.name} is missing`);
      const [rows, live, ...cells] = arrays;
      // From the first row on, the stored indexes no longer fit.
      this.lastReplayed = number;
      table.redo(rows, live, () => {
        for (const [i, column] of table.columns.entries())
          writeCells(column, rows, { cells: cells[i], values: values[i] });
      });
      for (const row of rows) changed.add(row);
    }
    if (this.isBehind) throw damaged(`a commit to ${this.schema.name} is missing`);
    for (let row = end; row < table.end; row++) changed.add(row);
    table.recountRows(changed);
  }

  /** Writes the uncommitted changes to the log. */
  log(commitNumber: number): void {
    invariant(!this.isBehind, 'a table has replayed its log before it adds to it');
    const { table } = this;
    const rows = this.changedRows();
    const parts = [table.weights, ...table.columns].map((numbers) => cellsOf(numbers, rows, table.weights));
    const value = [this.lastReplayed, parts.slice(1).map(({ values }) => values)];
    const data = pack(this.place('log', commitNumber), { value, arrays: [rows, ...parts.map(({ cells }) => cells)] });
    this.file.put('log', { table_id: this.schema.id, commit_number: commitNumber }, data);
    this.lastReplayed = this.lastLogged = commitNumber;
    this.loggedRows += rows.length;
    this.loggedCommits++;
  }

  /** Commits the rows in memory, so that those removed are free, and writes them as pages in place of the log. */
  save(commitNumber: number): void {
    invariant(!this.isBehind, 'a table has replayed its log before it is saved');
    const { table, file, schema, cache } = this;
    this.lastSaved = table.mark > 0 || this.ids !== table.ids ? commitNumber : this.revision;
    // From here on, the indexes in the file that are not in memory no longer fit.
    if (table.mark > 0) this.ids = [];
    table.commit();
    this.saved = this.images.save(this.describeRows);
    file.writePart(this.place('rows'), this.saved);
    cache.save(cache.ofTable(schema.id), (image) => table.imageOfDerived(image), [table]);
    file.remove('log', 'table_id = ?', schema.id);
    this.ids = table.ids;
    [this.end, this.size] = [table.end, table.size];
    this.lastReplayed = this.lastLogged = this.loggedRows = this.loggedCommits = 0;
    this.writeAbout();
  }

  /** For a compaction: the table in memory, which is empty, takes the place of the stored one. */
  startEmpty(): void {
    [this.isLoaded, this.saved, this.end, this.size] = [true, null, 1, 0];
  }

  erase(): void {
    // Freeing the rows that the run has removed reads their pages, which are about to go.
    this.table.commit();
    this.file.remove('tables', 'id = ?', this.schema.id);
    this.file.remove('head', 'part = ?', this.place('rows'));
    this.file.remove('log', 'table_id = ?', this.schema.id);
  }

  private readonly describeRows = (image: Image) => {
    const { table } = this;
    table.imageOfRows(image, [table.weights, ...table.ids.toSorted((a, b) => a - b).map((id) => table.byId[id])]);
  };

  private place(kind: string, ...numbers: number[]): string {
    return [kind, this.schema.id, ...numbers].join(' ');
  }

  /** The numbers of the rows with uncommitted changes, once each and ascending. */
  private changedRows(): Int32Array {
    const rows = new Int32Array(this.table.mark / 2);
    let count = 0;
    const add = (row: number) => {
      rows[count++] = row;
    };
    this.table.forEachChange(add, add);
    const sorted = rows.subarray(0, count).sort();
    let kept = 0;
    for (let i = 0; i < count; i++) if (i === 0 || sorted[i] !== sorted[i - 1]) sorted[kept++] = sorted[i];
    return sorted.subarray(0, kept);
  }
}
