// Publishing to PostgreSQL.

import type { Source } from '../../../core/typed/schema.ts';
import type { Reader } from '../../../core/typed/statement.ts';
import { locate, showLocation } from '../../location.ts';
import { showText } from '../../messages.ts';
import type { Destination, StaleTable, TableWrite } from '../destination.ts';
import { type Layout, needsOf } from './layout.ts';
import { Link, Lost } from './link.ts';
import { checkColumnsAndDescriptions, placeNamed } from './names.ts';
import { explained, stateOf, unpublishable } from './refusals.ts';
import { readerOf } from './sources.ts';
import { type Job, Transaction } from './transaction.ts';

/** A table or a schema is missing, or is not what it was. */
const GONE = ['42P01', '3F000', '42809'];

export class PostgresDestination implements Destination {
  private link: Link | null = null;
  private readonly layouts = new Map<string, Layout>();
  private defaultSchema = 'public';

  constructor(
    private readonly target: Source,
    private readonly readers: () => readonly Reader[],
  ) {}

  /** It tries once more if its connection is lost, as an idle one is by a restart of the server, or if a table has gone. */
  async write(writes: readonly TableWrite[], note: (line: string) => void): Promise<StaleTable[]> {
    if (writes.length === 0) return [];
    let jobs: Job[] = [];
    let doubtful: Transaction | undefined;
    for (let isFirst = true; ; isFirst = false) {
      let transaction: Transaction | undefined;
      try {
        const presumes = this.link !== null && writes.every(({ isWhole }) => !isWhole);
        const link = this.link ?? (await this.connect());
        jobs = await this.jobsFor(writes);
        transaction = new Transaction(link, jobs, this.layouts);
        const stale = await transaction.run(presumes);
        const committed = stale.length === 0 ? transaction : showsCommitted(stale, writes) ? doubtful : undefined;
        for (const line of committed?.notes ?? []) note(line);
        return committed ? [] : stale;
      } catch (error) {
        await this.close();
        if (transaction?.hasSentCommit) doubtful = transaction;
        if (isFirst && (error instanceof Lost ? !error.isSilent : GONE.includes(stateOf(error)))) continue;
        throw explained(error, showLocation(this.target), [...new Set(jobs.map(({ place }) => place.schema))]);
      }
    }
  }

  async close(): Promise<void> {
    this.link?.close();
    this.link = null;
  }

  private async connect(): Promise<Link> {
    const link = await Link.open(locate(this.target, "the destination's URL"));
    this.link = link;
    this.defaultSchema = (await link.last('SELECT current_schema() AS name')).rows[0].name ?? 'public';
    return link;
  }

  private async jobsFor(writes: readonly TableWrite[]): Promise<Job[]> {
    const jobs = new Map<string, Job>();
    for (const write of writes) {
      const place = placeNamed(write.table.name, this.defaultSchema);
      const twin = jobs.get(place.table)?.write.table;
      if (twin) {
        const problem = `${showText(twin.name)} and ${showText(write.table.name)} are the same table`;
        throw unpublishable(problem, 'give one of them another name with `table`');
      }
      const reader = write.isWhole && readerOf(place, this.target, this.readers(), this.defaultSchema);
      if (reader)
        throw unpublishable(`${reader.title} reads ${showText(write.table.name)}`, 'choose another name with `table`');
      checkColumnsAndDescriptions(write.table);
      jobs.set(place.table, { write, place, needs: await needsOf(write) });
    }
    return [...jobs.values()];
  }
}

/** Whether the tables are stale only because they have these very writes. */
function showsCommitted(stale: readonly StaleTable[], writes: readonly TableWrite[]): boolean {
  const marks = new Map(writes.filter(({ from, to }) => from !== to).map(({ table, to }) => [table.name, to]));
  return stale.every(({ name, mark, wasChanged }) => !wasChanged && marks.get(name) === mark);
}
