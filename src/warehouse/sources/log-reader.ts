// Reads one log for one statement. All the tables that follow a log stand at one position in it, so that a view over
// several of them never shows a state that the source did not have.
//
// Most polls only read on from the bookmark. When a table must be read whole, because it is new or its log has missed
// changes, or when rows of a remote table are wanted, the source gives a snapshot, and the other tables are brought up to
// exactly its position. Say `orders` stands at 100, and `refunds` is declared when the source is at 130. The reader takes
// a snapshot at 130, applies the changes to `orders` from 100 to 130, and reads `refunds` from the snapshot.
import { isLive, type TableSchema } from '../../core/typed/schema.ts';
import type { ChangeLog, Miss, Position, ReadBounds, Request, Snapshot, Take } from '../../io/logs/log.ts';
import { checkPromises } from '../../io/logs/promises.ts';
import { counted } from '../../language/checker/context/wording.ts';
import type { StandIns } from '../remote/stand-ins.ts';
import { reloadStandIns } from '../remote/views.ts';
import { mergeInto } from '../tables/merge.ts';
import type { Tables } from '../tables/store.ts';
import type { Applier } from './apply.ts';
import type { Misses } from './changes.ts';
import { type Connections, logKey } from './connections.ts';
import type { LogRejects } from './log-rejects.ts';
import type { Queue } from './queue/queue.ts';

/** `poll` applies what is due, `refresh` everything, and `reload` starts anew. */
export type ReadMode = 'poll' | 'refresh' | 'reload';

/** A reading of more changes than this applies them as they come. */
const MOST_HELD = 20_000;

interface Parts {
  readonly tables: Tables;
  readonly standIns: StandIns;
  readonly connections: Connections;
  readonly applier: Applier;
  readonly misses: Misses;
  readonly queue: Queue;
  readonly logRejects: LogRejects;
}

export class LogReader {
  /** The log had more than the limit let it read. */
  isBehind = false;
  /** How much more, if it is a database's. */
  behindBytes: number | undefined;
  readonly tables: readonly TableSchema[];
  private snapshot: Snapshot | null = null;
  /** If the last transaction was queued, the number of its first change. The log may still give more of it. */
  private queued: number | undefined;

  constructor(
    private readonly parts: Parts,
    private readonly key: string,
    private readonly log: ChangeLog,
  ) {
    this.tables = [...parts.tables.declarations.tables.values()].filter(
      (it) => isLive(it) && logKey(it.source) === key,
    );
  }

  /** `wanted` are the tables whose queues a refresh empties. With `fetches`, a snapshot stays open for `fetch`. */
  async read(mode: ReadMode, wanted: readonly TableSchema[], fetches: boolean, limit?: number): Promise<void> {
    do {
      await this.close();
      await this.readOnce(mode, wanted, fetches, limit);
    } while (this.tables.some((table) => this.parts.misses.has(table)));
  }

  fetch(request: Request): Promise<void> {
    return (this.snapshot as Snapshot).read([request]);
  }

  async close(): Promise<void> {
    const { snapshot } = this;
    this.snapshot = null;
    await snapshot?.close();
  }

  private async readOnce(
    mode: ReadMode,
    wanted: readonly TableSchema[],
    fetches: boolean,
    limit?: number,
  ): Promise<void> {
    const { log, tables } = this;
    const { connections, applier, misses, queue } = this.parts;
    const bookmark = connections.bookmarkOf(this.key);
    // A source whose tables have all been replaced in this run still has what was made there, such as a slot.
    const former = bookmark ?? connections.committedBookmarkOf(this.key);
    const known = tables.filter(({ id }) => bookmark?.tables.includes(id));
    const from = bookmark && mode !== 'reload' && log.hasChanges ? bookmark.position : null;
    for (const miss of (from && (await log.review?.(known, from))) ?? []) misses.add(miss);
    const unread = () => (from ? this.toReadWhole(known) : tables);
    if (unread().length > 0 || tables.some((it) => applier.needsCounting(it)) || fetches || log.needsSnapshot)
      this.snapshot = await log.snapshot(tables, former?.position ?? null, from !== null);
    let position = this.snapshot?.position;
    if (from) {
      const behind = unread();
      const following = known.filter((table) => !behind.includes(table));
      this.queued = bookmark?.queued;
      const bounds = position ? { until: position } : { limit };
      position = await this.follow(following, from, { ...bounds, isThorough: mode === 'refresh' });
    }
    // Without a snapshot, a table that the log has just missed waits for the next round.
    const loaded = this.snapshot ? unread() : [];
    const uncounted = tables.filter(
      (it) => applier.needsCounting(it) || (loaded.includes(it) && applier.remoteSize(it) !== undefined),
    );
    if (this.snapshot) {
      const missed = misses.among(loaded);
      const differences = await this.load(this.snapshot, loaded, known, mode === 'poll' && !log.hasChanges);
      misses.remove(loaded);
      if (mode !== 'reload') this.reportMisses(missed, differences);
      else for (const table of known) connections.report(showDifference([table], differences.get(table) ?? 0));
    }
    if (mode !== 'poll') queue.flush(wanted.filter((table) => tables.includes(table)));
    if (fetches) queue.flush(tables.filter(({ remote }) => remote));
    for (const table of uncounted) await this.count(table);
    queue.applyDue(tables);
    const ids = tables.map(({ id }) => id);
    connections.moveBookmark(bookmark, { tables: ids, position: position as Position, queued: this.queued });
  }

  /** Which rows of a remote table are kept depends on other tables, so where there is one, a miss restarts them all. */
  private toReadWhole(known: readonly TableSchema[]): readonly TableSchema[] {
    const { misses } = this.parts;
    const restarts = known.some((table) => misses.has(table)) && known.some(({ remote }) => remote);
    return this.tables.filter((table) => restarts || !known.includes(table) || misses.has(table));
  }

  /** Tables whose changes the log has missed for the same cause share one line of the report. */
  private reportMisses(misses: readonly Miss[], differences: ReadonlyMap<TableSchema, number>): void {
    const causeOf = ({ reason, remedy }: Miss) => `${reason} ${remedy}`;
    const told = misses.filter(({ reason }) => reason !== null);
    for (const [cause, miss] of new Map(told.map((it) => [causeOf(it), it]))) {
      const tables = told.filter((it) => causeOf(it) === cause).map(({ table }) => table);
      const rows = tables.reduce((sum, table) => sum + (differences.get(table) ?? 0), 0);
      this.parts.connections.report(showDifference(tables, rows, miss));
    }
  }

  private async follow(following: readonly TableSchema[], from: Position, bounds: ReadBounds): Promise<Position> {
    const { queue, logRejects, misses } = this.parts;
    const apply: Take = (changes, continues) => {
      checkPromises(changes);
      const transaction = logRejects.fitting(changes);
      this.queued = continues ? queue.offerRest(transaction, this.queued, this.tables) : queue.offer(transaction);
    };
    // Changes are held back while the source is awaited, so that the tables show the last commit to readers meanwhile.
    const held: Parameters<Take>[] = [];
    let count = 0;
    const release = () => {
      for (const transaction of held.splice(0)) apply(...transaction);
    };
    const reached = await this.log.read(following, from, bounds, (changes, continues) => {
      held.push([changes, continues]);
      count += changes.length;
      if (count > MOST_HELD || !this.log.mayBeTakenLater) release();
    });
    release();
    [this.isBehind, this.behindBytes] = [reached.isBehind, reached.behindBytes];
    for (const miss of reached.missed ?? []) misses.add(miss);
    return reached.position;
  }

  /** The snapshot already has the changes that wait in the queue, so those are applied first. */
  private async count(table: TableSchema): Promise<void> {
    this.parts.queue.flush([table]);
    let rows = 0;
    await this.fetch({ table, columns: [], condition: true, take: () => rows++ });
    this.parts.applier.setRemoteSize(table, rows);
  }

  /**
   * Reads tables whole, and gives how many rows of each that changed. With `byPolicy`, the difference to a table that
   * was known may wait in the queue.
   */
  private async load(
    snapshot: Snapshot,
    unread: readonly TableSchema[],
    known: readonly TableSchema[],
    byPolicy: boolean,
  ) {
    const { tables: store, standIns, queue, logRejects } = this.parts;
    const isDelayed = (table: TableSchema) => byPolicy && known.includes(table) && !table.remote && queue.delays(table);
    const direct = unread.filter((table) => !isDelayed(table));
    queue.discard(direct);
    // A table that jumps ahead must not break a reference to or from one whose changes still wait.
    const refersTo = (child: TableSchema, parent: TableSchema) =>
      child.references.some((it) => it.table === parent.name);
    const isLinked = (table: TableSchema) => direct.some((it) => refersTo(it, table) || refersTo(table, it));
    queue.flush(this.tables.filter((table) => !unread.includes(table) && isLinked(table)));

    const writesTo = (table: TableSchema) =>
      (table.remote ? standIns.tablesOf(table) : [store.stored(table)]).reduce((sum, { rows }) => sum + rows.writes, 0);
    const writes = unread.map(writesTo);
    const copies = unread.filter(({ remote }) => !remote);
    const merges = copies.map((it) => (isDelayed(it) ? queue.mergeInto(it) : mergeInto(store.forWriting(it))));
    const requests = copies.map((table, i): Request => {
      const take = logRejects.taker(table, merges[i]);
      return { table, columns: [...table.columns.keys()], condition: true, isFirst: !known.includes(table), take };
    });
    // A new remote table needs no rows yet, but its source checks it as it does any table that is being declared.
    for (const table of unread.filter((it) => it.remote && !known.includes(it)))
      requests.push({ table, columns: [], condition: false, keeps: () => false, isFirst: true, take() {} });
    await snapshot.read(requests);
    for (const merge of merges) merge.finish();
    const stale = unread.filter((it) => it.remote && known.includes(it));
    await reloadStandIns(standIns, stale, (request) => this.fetch(request));
    return new Map(unread.map((table, i) => [table, writesTo(table) - writes[i]]));
  }
}

/** Tells how far tables were from their source, when they have been read whole. `cause` is absent if the user asked. */
export function showDifference(tables: readonly TableSchema[], rows: number, cause?: Omit<Miss, 'table'>): string {
  const names = tables.map(({ name }) => name).join(', ');
  const noun = tables.every(({ remote }) => remote) ? 'kept row' : 'row';
  const reason = cause ? `: ${cause.reason}` : '';
  const remedy = cause?.remedy ? `. To spare this, the database's owner can run: ${cause.remedy}` : '';
  return `read ${names} anew, and ${counted(rows, noun)} differed${reason}${remedy}`;
}
