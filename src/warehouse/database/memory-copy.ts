// What the mirror of a warehouse in memory has in place of a file: the original's last commit. Later commits are
// passed on as changes, so copying a table is paid for once.
import type { TableSchema } from '../../core/typed/schema.ts';
import { invariant } from '../../core/values/invariant.ts';
import type { Catalog } from '../../language/checker/script.ts';
import { committedRows, uncommittedChanges } from '../tables/committed-rows.ts';
import type { Row } from '../tables/stored-table.ts';
import type { Database } from './database.ts';
import { LazyCopy } from './lazy-copy.ts';
import type { Subscriptions } from './subscriptions.ts';

/** Past this many changes, and half of a table's size, it is cheaper to copy the table again. */
const FEW_CHANGES = 10_000;

export class MemoryCopy extends LazyCopy {
  /** Everything must be let go of, and copied again when it is needed. */
  private isOutdated = true;
  private changes: { schema: TableSchema; removed: Row[]; added: Row[] }[] = [];

  constructor(
    database: Database,
    private readonly original: Database,
    private readonly committedCatalog: () => Catalog,
  ) {
    super(database);
  }

  /** To be called when nothing can keep the original from committing any more. */
  beforeOriginalCommits(): void {
    const { original } = this;
    this.isOutdated ||= original.declaresAnything;
    for (const { schema, rows } of original.written) {
      if (this.isOutdated || this.uncopied.has(schema.id)) continue;
      if (rows.writes > FEW_CHANGES + rows.size / 2) this.isOutdated = true;
      else if (rows.writes > 0) this.changes.push({ schema, ...uncommittedChanges(rows, schema) });
    }
  }

  begin(writing: boolean, subscriptions: Subscriptions): Catalog {
    invariant(!writing, 'a mirror is only read');
    const { database, original, changes } = this;
    this.changes = [];
    subscriptions.closeEnded();
    this.guarded(() => {
      if (this.isOutdated || this.isBroken) return subscriptions.across(() => this.reopen(), true, !this.isBroken);
      database.metadata.adopt(original.metadata.committed);
      if (changes.length === 0) return;
      for (const { schema, removed, added } of changes) {
        const table = database.forWriting(schema);
        for (const row of removed) table.removeByKey(schema.key.length > 0 ? schema.key.map((i) => row[i]) : row);
        for (const row of added) table.insert(row);
      }
      database.state.settle();
      database.commit();
      subscriptions.collect();
    });
    database.history.reset(original.history.committedAdaptations);
    return this.committedCatalog();
  }

  protected rowsOf(schema: TableSchema): Iterable<Row> {
    return committedRows(this.original.stored(schema).rows, schema);
  }

  private reopen(): void {
    this.database.reopen(this.original.committed, this.original.metadata.committed);
    this.startEmpty();
    this.isOutdated = false;
  }
}
