import { isDatabase, isLive, type TableSchema } from '../../core/typed/schema.ts';
import { showName } from '../../core/typed/type.ts';
import { Failure } from '../../core/values/failure.ts';
import type { Column } from '../../engine/state/column.ts';
import type { HashIndex } from '../../engine/state/hash-index.ts';
import type { Tables } from './store.ts';
import type { StoredTable } from './stored-table.ts';

/** `suspects` are the reference's two tables, beginning with the one whose change most likely broke it. */
export class BrokenReference extends Failure {
  constructor(
    readonly suspects: readonly StoredTable[],
    message: string,
    hint: string,
  ) {
    super('broken-reference', message, hint);
  }
}

/** One declared reference between two stored tables. */
export class Link {
  private readonly referring: readonly Column[];

  /** `columns` are the child's, in the order of the parent's key. */
  constructor(
    readonly child: StoredTable,
    readonly columns: readonly number[],
    readonly parent: StoredTable,
    private readonly loader: Omit<Tables, 'hidden'>['loader'],
  ) {
    this.referring = columns.map((i) => child.rows.columns[i]);
  }

  isSameAs(other: Link): boolean {
    return this.child === other.child && this.parent === other.parent && this.columns.join() === other.columns.join();
  }

  checkAll(): void {
    this.load();
    for (const row of this.child.rows.rows()) this.checkChild(row);
  }

  /** Looks only at the rows that have changed since the last commit. */
  checkChanges(): void {
    const ignore = () => {};
    // The other table is loaded only if the check will look at it.
    if (this.loader && this.child.rows.mark > 0) this.load();
    else if (this.loader) this.parent.rows.forEachChange(ignore, () => this.load());
    this.child.rows.forEachChange((row, former) => {
      // A row that refers to what it did can only have lost its parent, which is checked below.
      if (former === 0 || this.referring.some((column) => column.differs(row, former))) this.checkChild(row);
    }, ignore);
    this.parent.rows.forEachChange(ignore, (row) => this.checkRemovedParent(row));
  }

  private load(): void {
    this.loader?.load(this.child.schema.id);
    this.loader?.load(this.parent.schema.id);
  }

  private checkChild(row: number): void {
    const { child, parent, referring } = this;
    if ((parent.rows.primary as HashIndex).findRow(referring, row) !== 0) return;
    if (referring.some((column) => column.get(row) === null)) return;
    const [name, other] = [showName(child.schema.name), showName(parent.schema.name)];
    const message = `${child.placeOf(row)}a row of ${name} has ${child.show(this.columns, child.rows.values(row))}, but ${other} has no such key`;
    throw new BrokenReference([child, parent], message, this.hint(`add that row to ${other} in the same run`));
  }

  private checkRemovedParent(row: number): void {
    const { child, parent, columns } = this;
    const primary = parent.rows.primary as HashIndex;
    if (primary.findRow(primary.columns, row) !== 0) return;
    const ascending = columns.toSorted((a, b) => a - b);
    const key = ascending.map((column) => primary.columns[columns.indexOf(column)]);
    if (child.indexOn(ascending).findRow(key, row) === 0) return;
    const [name, other] = [showName(child.schema.name), showName(parent.schema.name)];
    const message = `${parent.placeOf(row)}the row of ${other} with the key ${parent.show(parent.schema.key, parent.rows.values(row))} is gone, but ${name} still refers to it`;
    throw new BrokenReference(
      [parent, child],
      message,
      this.hint(`delete or update those rows of ${name} in the same run`),
    );
  }

  private hint(forWrites: string): string {
    if (this.parent.schema.source?.options.rejects)
      return 'if `system.rejects` has the row, mend it at the source; or declare the table without the reference';
    const { source, infers } = this.child.schema;
    if (isDatabase(source) && (infers?.includes('references') ?? true))
      return 'the source has not enforced its foreign key: mend the rows there, or drop the key and add it again as `NOT VALID`';
    const isFollowed = isLive(this.child.schema) && isLive(this.parent.schema);
    return isFollowed ? 'mend it at the source, or declare the table without the reference' : forWrites;
  }
}

/** The references of some declarations. A commit pays only for those at the tables that it has changed. */
export class References {
  private readonly byTable = new Map<StoredTable, Link[]>();

  constructor(readonly all: readonly Link[]) {
    for (const link of all) {
      for (const table of new Set([link.child, link.parent]))
        if (!this.byTable.get(table)?.push(link)) this.byTable.set(table, [link]);
    }
  }

  /** Takes the references between copies or, with `remote`, those with a remote table at either end. */
  static in(store: Omit<Tables, 'hidden'>, remote = false): References {
    const { tables } = store.declarations;
    const links = [...tables.values()].flatMap((child) =>
      child.references.flatMap(({ columns, table }) => {
        const parent = tables.get(table) as TableSchema;
        if (Boolean(child.remote || parent.remote) !== remote) return [];
        return new Link(store.stored(child), columns, store.stored(parent), store.loader);
      }),
    );
    return new References(links);
  }

  /** The references with the table at either end. */
  private at(table: StoredTable): readonly Link[] {
    return this.byTable.get(table) ?? [];
  }

  /** `written` must have every table that has changed. */
  checkChanges(written: readonly StoredTable[]): void {
    if (this.all.length > 0) for (let i = 0; i < written.length; i++) this.checkAt(written[i]);
  }

  private checkAt(table: StoredTable): void {
    if (table.rows.mark === 0) return;
    for (const link of this.at(table)) if (link.child === table || link.child.rows.mark === 0) link.checkChanges();
  }

  /** For a run that has changed the declarations: a reference that is not among the `former` is checked for all rows. */
  checkAfter(former: References): void {
    for (const link of this.all) {
      if (!former.at(link.child).some((old) => old.isSameAs(link))) link.checkAll();
      else if (link.child.rows.mark > 0 || link.parent.rows.mark > 0) link.checkChanges();
    }
  }
}
