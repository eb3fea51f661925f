// One view on its way to one table.

import { readView } from '../../core/typed/expr.ts';
import { provableKey } from '../../core/typed/keys.ts';
import type { ViewSchema } from '../../core/typed/schema.ts';
import { isCollection, resultRowType } from '../../core/typed/type.ts';
import { Failure } from '../../core/values/failure.ts';
import { invariant } from '../../core/values/invariant.ts';
import type { Value } from '../../core/values/value.ts';
import type { CountedRow, PublishedTable, StaleTable, TableWrite } from '../../io/destinations/destination.ts';
import { tabulate } from '../../io/writers/tabular.ts';
import { descriptionOf } from '../../language/checker/catalog/descriptions.ts';
import { viewOrMirror } from '../database/mirrors.ts';
import { type ChangeReader, READER_LIMITS } from '../feed/change-reader.ts';
import { Tally } from '../feed/value-map.ts';
import type { Host } from './host.ts';
import { isSameCommit, markOf } from './marks.ts';

export class PublishedView {
  overwrite = false;
  /** The commit that the destination was last known to have, and when rows were last written. */
  position: number | null = null;
  lastWritten: number | null = null;
  private followed: { view: ViewSchema; reader: ChangeReader; cellsOf(row: Value): readonly Value[] } | null = null;
  private table: PublishedTable | null = null;
  /** The mark from which `unwritten`, and then what the reader holds, lead to the present. */
  private from = '';
  private unwritten = new Tally();
  /** What the destination has said that it has instead. Unless it `isAmiss`, that may be the present by now. */
  private found: { readonly mark: string | null; readonly isAmiss: boolean } | null = null;
  /** In memory there are no commit ids, so each state that is taken from the feed gets a name. */
  private state = '';
  private isConfirmed = false;
  /** What `unwritten` was when the latest write was made. */
  private sent: Tally | null = null;

  constructor(
    private readonly host: Host,
    readonly name: string,
    readonly tableName: string,
    private readonly onChange: () => void,
  ) {}

  /** Whether `next` must come after `follow`, inside a read of the warehouse. */
  get needsRead(): boolean {
    return !this.followed || this.followed.reader.needsRead || !this.table || this.found !== null;
  }

  get isBehind(): boolean {
    return !this.isConfirmed || this.needsRead || this.unwritten.size > 0 || !!this.followed?.reader.isReady;
  }

  /** To be called when the catalog has changed. */
  forgetShape(): void {
    this.table = null;
  }

  /** Comes inside a read of the warehouse, with nothing uncommitted. If changes were missed, it starts from the present. */
  follow(): void {
    const { database, subscriptions } = this.host;
    const view = viewOrMirror(database.declarations, this.name) as ViewSchema;
    if (this.followed?.view === view && !this.followed.reader.needsRead) return;
    this.close();
    if (!database.canAsk(view)) {
      const hint = 'query it once with `iql run`, without `--interpret`';
      throw new Failure('unpublishable', `the view ${this.name} lacks rows of its remote tables`, hint);
    }
    const reader = subscriptions.looseReader(this.name);
    reader.onReady = this.onChange;
    this.followed = { view, reader, cellsOf: tabulate([], view.definition.type).cellsOf };
    this.table = null;
    this.state = crypto.randomUUID();
    this.startFromPresent();
  }

  /** The write that would bring the table to the present. */
  next(): TableWrite {
    const { view, reader } = this.present;
    this.table ??= this.shapeOf(view);
    this.takeChanges(reader);
    const { table, found } = this;
    const to = markOf(this.host, view, this.state);
    // Should a whole write fail, the next one only asks how things stand, and so reads nothing.
    if (found) this.startFromPresent();
    [this.found, this.sent] = [null, this.unwritten];
    if (!found) return { table, from: this.from, to, isWhole: false, rows: this.rowsOf(this.unwritten) };
    if (found.mark === to && !found.isAmiss) return { table, from: to, to, isWhole: false, rows: [] };
    return { table, from: found.mark, to, isWhole: true, rows: this.rowsOf(this.contentsOf(view)) };
  }

  written({ to, isWhole, rows }: TableWrite, commit: number | null): void {
    // Having started again meanwhile, it goes on from a later state than this write's.
    if (this.sent === this.unwritten) [this.from, this.unwritten, this.isConfirmed] = [to, new Tally(), true];
    this.position = commit;
    if (isWhole || rows.length > 0) this.lastWritten = Date.now();
  }

  /** Nothing was written, because this table was `stale` or another was. */
  refused({ from, isWhole }: TableWrite, stale: StaleTable | undefined): void {
    const isOnlyRenamed = !!stale && !stale.wasChanged && stale.mark !== from && isSameCommit(stale.mark, from);
    if (isOnlyRenamed && !isWhole && this.from === from) this.from = stale.mark as string;
    else if (stale) this.found = { mark: stale.mark, isAmiss: !!stale.wasChanged || stale.mark === from };
    else if (isWhole) this.found = { mark: from, isAmiss: true };
  }

  /** Too many changes are not kept for a destination that is away. It is compared with the view when it is back. */
  failed(): void {
    if (this.unwritten.size > READER_LIMITS.rows) this.followed?.reader.restart();
    if (this.followed?.reader.needsRead) this.unwritten = new Tally();
  }

  close(): void {
    this.followed?.reader.close();
    this.followed = null;
  }

  private get present() {
    invariant(this.followed, 'a view is followed before it is written');
    return this.followed;
  }

  private startFromPresent(): void {
    [this.from, this.unwritten, this.isConfirmed] = [
      markOf(this.host, this.present.view, this.state),
      new Tally(),
      false,
    ];
  }

  private takeChanges(reader: ChangeReader): void {
    const commit = reader.takeAll();
    if (!commit) return;
    this.unwritten.addAll(commit.changes);
    this.state = crypto.randomUUID();
  }

  private contentsOf(view: ViewSchema): Tally {
    const { database } = this.host;
    const [contents, expr] = [new Tally(), readView(view)];
    if (isCollection(expr.type)) database.each(expr, (row, copies) => contents.add(row, copies));
    else contents.add(database.value(expr), 1);
    return contents;
  }

  private rowsOf(elements: Tally): CountedRow[] {
    const { view, cellsOf } = this.present;
    const { type } = view.definition;
    const element = resultRowType(type);
    const rows: CountedRow[] = [];
    if (element.kind === 'struct' && element.nullable) {
      // A null record and a record of nulls give the same cells.
      const merged = new Tally();
      elements.each((copies, row) => merged.add(cellsOf(row), copies));
      merged.each((copies, cells) => rows.push([cells as readonly Value[], copies]));
    } else elements.each((copies, row) => rows.push([cellsOf(row), copies]));
    return rows;
  }

  private shapeOf({ definition }: ViewSchema): PublishedTable {
    const { text, columns } = descriptionOf(this.host.catalog(), this.name);
    return {
      name: this.tableName,
      description: text,
      columns: tabulate([], definition.type).columns.map((it) => ({ ...it, description: columns.get(it.name) })),
      key: provableKey(definition),
      overwrite: this.overwrite,
    };
  }
}
