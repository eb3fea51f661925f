import type { Expr } from '../../core/typed/expr.ts';
import type { TableSchema } from '../../core/typed/schema.ts';
import type { Database } from '../database/database.ts';
import { errorText } from '../notices.ts';
import { fileTablesUnder, type LastReading, lastReadingOf, showVerdicts, type Verdict } from '../sources/staleness.ts';

/** A table's files are looked at for so many answers in a row, and then once in each interval. */
const FREE_LOOKS = 10;
const INTERVAL_MS = 1000;

/** Tells a program that it has been answered from tables whose files have changed, once for each reading of a table. */
export class StaleAnswers {
  /** Resolves once all that has been found out is told. It never rejects. */
  settled: Promise<void> = Promise.resolve();
  /** Both by the id of a table. */
  private readonly nextLooks = new Map<number, number>();
  private readonly told = new Map<number, string>();

  constructor(private readonly own: Database) {}

  /** To be called while `reader` shows what the queries saw. It looks at the files later, and says whether it will. */
  note(reader: Database, queries: readonly Expr[], read: readonly TableSchema[] = []): boolean {
    const { persistence, sources, notices } = this.own;
    if (!persistence || sources.statuses.isFollowed) return false;
    const tables = fileTablesUnder(reader.declarations, queries, read).filter(({ id }) => this.takesLook(id));
    if (tables.length === 0) return false;
    const readings = new Map(tables.map((table) => [table, lastReadingOf(reader.sources, table)]));
    this.settled = this.settled
      .then(() => this.compare(readings))
      .catch((error) => notices.tell(`the answer may be from an earlier reading: ${errorText(error)}`, 'stale'));
    return true;
  }

  private takesLook(table: number): boolean {
    const now = performance.now();
    const due = Math.max(this.nextLooks.get(table) ?? -Infinity, now - FREE_LOOKS * INTERVAL_MS);
    if (due > now) return false;
    this.nextLooks.set(table, due + INTERVAL_MS);
    return true;
  }

  private async compare(readings: ReadonlyMap<TableSchema, LastReading>): Promise<void> {
    const news = new Map<TableSchema, Verdict | null>();
    for (const [table, reading] of readings) {
      const verdict = await reading.verdict();
      const finding = `${verdict} ${reading.digest}`;
      if (finding !== this.told.get(table.id)) news.set(table, verdict);
      this.told.set(table.id, finding);
    }
    for (const line of showVerdicts(news)) this.own.notices.tell(line, 'stale');
  }
}
