import type { TableSchema } from '../../core/typed/schema.ts';
import { Failure } from '../../core/values/failure.ts';
import { fillOver } from '../database/unfilled.ts';
import { logKey } from '../sources/connections.ts';
import { CatalogWatch, pollScript, withoutPlaceIn } from './catalog-watch.ts';
import type { Observers } from './observers.ts';
import type { RunHost } from './run-host.ts';
import { runScripts } from './scripts.ts';

export type PollOptions = Pick<Observers, 'report' | 'watcher'> & { readonly limit?: number };

/** Reads sources for those who follow them, which takes no script unless a database has migrated. */
export class Polls {
  private readonly catalogWatch: CatalogWatch;

  constructor(private readonly warehouse: RunHost) {
    this.catalogWatch = new CatalogWatch(warehouse.database.sources.connections);
  }

  async poll(tables: readonly TableSchema[], options: PollOptions): Promise<{ isBehind: boolean }> {
    const { warehouse } = this;
    const source = tables.find((table) => table.source?.options.format === 'postgres')?.source;
    if (!source) return this.pollAsDeclared(tables, options);
    try {
      if (!(await this.catalogWatch.isDue(source))) return await this.pollAsDeclared(tables, options);
    } catch (error) {
      // A migration may have caused any failure but these, and following it may mend that.
      if (!(error instanceof Failure) || ['connection', 'warehouse-busy', 'interrupted'].includes(error.code))
        throw error;
    }
    const table = warehouse.catalog.declarations.tables.find(
      (it) => !!it.source && logKey(it.source) === logKey(source),
    );
    if (!table) return { isBehind: false };
    const script = pollScript(warehouse.catalog, table);
    await runScripts(warehouse, [script], { ...options, print() {} }).catch((error) => {
      this.catalogWatch.forget(source);
      const failure = withoutPlaceIn(script, error);
      // A further migration has come between the comparison and the reading, so the next poll is due at once.
      if (!(failure instanceof Failure && failure.code === 'source-changing')) throw failure;
    });
    return { isBehind: warehouse.database.persistence !== null };
  }

  private pollAsDeclared(tables: readonly TableSchema[], options: PollOptions): Promise<{ isBehind: boolean }> {
    const { database, cycle, locks } = this.warehouse;
    return cycle.withLogs(options, async () => {
      await locks.lock(options);
      database.sources.files.readings.startRun();
      const declared = [...database.declarations.tables.values()];
      const present = declared.filter(({ id, source }) => source && tables.some((it) => it.id === id));
      let isBehind = false;
      const work = async () => {
        isBehind = await database.sources.read(present, 'poll', { limit: options.limit });
        await fillOver(database, present);
      };
      await cycle.transact(options, work, cycle.committedCatalog);
      for (const line of database.sources.rejects.notes([])) options.report?.(line);
      return { isBehind };
    });
  }
}
