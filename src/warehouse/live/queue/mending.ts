import type { TableSchema } from '../../../core/schema.ts';
import { tick } from '../../../runtime/limits.ts';
import type { HashIndex } from '../../../runtime/state/hash-index.ts';
import type { Change, PartialRow } from '../../../sources/logs/log.ts';
import type { Database } from '../../database.ts';
import type { Row } from '../../stored-table.ts';
import type { Batch } from './batch.ts';
import { identityOf, markOf } from './layout.ts';
import { numberOf, type Waiting } from './waiting.ts';

interface Link {
  readonly child: TableSchema;
  readonly columns: readonly number[];
  readonly parent: TableSchema;
}

/**
 * Applies the waiting changes without which the stored rows would break a reference. It goes by what the run has
 * written, whichever source that came from. What no waiting change mends is left for the commit to report.
 */
export class Mending {
  private readonly links: readonly Link[];
  /** Keys that a parent lacks, and a child may refer to. */
  private readonly suspects: { readonly link: Link; readonly key: Row }[] = [];

  constructor(
    private readonly database: Database,
    private readonly waiting: Waiting,
    private readonly newBatch: () => Batch,
  ) {
    const { tables } = database.declarations;
    this.links = [...tables.values()]
      .flatMap((child) =>
        child.references.map(({ columns, table }) => ({ child, columns, parent: tables.get(table) as TableSchema })),
      )
      .filter(({ child, parent }) => !child.remote && !parent.remote)
      .filter(({ child, parent }) => waiting.tallyOf(child.id) || waiting.tallyOf(parent.id));
  }

  run(): void {
    for (const link of this.links) this.suspectWritten(link);
    for (let suspect = this.suspects.pop(); suspect; suspect = this.suspects.pop()) {
      for (
        let number = this.remedy(suspect.link, suspect.key);
        number;
        number = this.remedy(suspect.link, suspect.key)
      ) {
        const batch = this.newBatch();
        batch.add(number);
        batch.apply((transaction) => this.suspectApplied(transaction));
      }
    }
  }

  private suspectWritten(link: Link): void {
    const { database } = this;
    const [children, parents] = [link.child, link.parent].map((table) => database.stored(table).rows);
    const ofChild = (row: number) => this.suspect(link, link.columns, children.values(row));
    const ignore = () => {};
    if (database.committed.tables.get(link.child.name) === link.child) children.forEachChange(ofChild, ignore);
    else for (const row of database.table(link.child).rows()) ofChild(row);
    parents.forEachChange(ignore, (row) => this.suspect(link, link.parent.key, parents.values(row)));
  }

  private suspectApplied(transaction: readonly Change[]): void {
    for (const { table, before, after } of transaction) {
      for (const link of this.links) {
        if (after && link.child.id === table.id) this.suspect(link, link.columns, after);
        if (before && link.parent.id === table.id) this.suspect(link, table.key, before);
      }
    }
  }

  private suspect(link: Link, columns: readonly number[], row: PartialRow): void {
    tick();
    const key = columns.map((i) => row[i] ?? null);
    if (!key.includes(null) && this.lacks(link.parent, key)) this.suspects.push({ link, key });
  }

  private lacks(table: TableSchema, key: Row): boolean {
    return (this.database.table(table).primary as HashIndex).findValues(key) === 0;
  }

  /**
   * The next change to the missing key or to a row that refers to it, or 0. The source never had both as they are
   * stored, so the earlier of the two changes is the one that has been overtaken.
   */
  private remedy({ child, columns, parent }: Link, key: Row): number {
    if (!this.lacks(parent, key)) return 0;
    const children = this.database.table(child);
    const ascending = columns.toSorted((a, b) => a - b);
    const index = this.database.stored(child).indexOn(ascending);
    const row = index.findValues(ascending.map((column) => key[columns.indexOf(column)]));
    if (row === 0) return 0;
    const sides = [
      this.waiting.end(parent.id, markOf(key), 'first'),
      this.waiting.end(child.id, markOf(identityOf(child, children.values(row))), 'first'),
    ].filter((side) => side !== 0);
    return sides.length === 0 ? 0 : numberOf(Math.min(...sides));
  }
}
