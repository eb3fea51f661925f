// The `ChangeLog` of a stored warehouse that follows PostgreSQL, by logical replication.
//
// A replication slot makes the server keep its log from some position on. Creating one also exports a snapshot of exactly
// the transactions before that position, so a table can be read whole and then followed with nothing lost or repeated.
//
// Say `orders` stands at position 100, and a script declares `customers`:
//
// 1. `review` compares the catalog with the marks stored at 100, and finds that the log can still serve `orders`.
// 2. `snapshot` makes a temporary slot, which starts at 180, and `customers` is read from its snapshot.
// 3. `read` streams `orders` from the warehouse's own slot, from 100 up to exactly 180. Both tables now stand at 180.
// 4. The warehouse commits, and only then does `afterCommit` let the server forget the log before 180.
//
// An ordinary poll is steps 1, 3 and 4. On a first load, or if the warehouse's slot is of no use any more, `beforeCommit`
// copies the temporary slot to a lasting one. So a run that fails or is killed earlier leaves no slot at the source.

import { setTimeout as delay } from 'node:timers/promises';
import type { Source, TableSchema } from '../../../core/typed/schema.ts';
import { invariant } from '../../../core/values/invariant.ts';
import { showLocation } from '../../location.ts';
import type { ChangeLog, LogOptions, Miss, Position, Reached, ReadBounds, Snapshot, Take } from '../log.ts';
import { bind, reloadStatement } from './binding.ts';
import { catalogSignature, catalogVersion } from './marks.ts';
import { Poll } from './poll.ts';
import { knownLeaves, readLsn, type SlotPosition, showLsn, slotPosition } from './position.ts';
import { checkReady } from './readiness.ts';
import { ReplicationSlots, removal } from './replication-slots.ts';
import { asLogGap, confirmedOf, LogGap, resume } from './resume.ts';
import { type Review, review } from './review.ts';
import { endOfCommits, endOfLog, flushLog, serverOf } from './server.ts';
import { SlotSnapshot } from './slot-snapshot.ts';
import { familyOf, released } from './slots.ts';
import { formsOf } from './text-forms.ts';
import type { TransactionReader } from './transactions.ts';

/** A change that the log does not have wakes nobody, so a watcher looks for one this often. */
const COMPARE_MILLISECONDS = 1000;
/** After a poll that had the server scan a table, a watcher rests this many times as long, up to a limit. */
const SCAN_REST = 10;
const LONGEST_EXTRA_REST_MILLISECONDS = 10_000;

export class SlotLog implements ChangeLog {
  readonly hasChanges = true;
  readonly mayBeTakenLater = true;
  private readonly slots: ReplicationSlots;
  private reader: TransactionReader | null = null;
  /** The last review, which holds for as long as the catalog's signature stays the same. */
  private reviewed: (Review & { readonly signature: string }) | null = null;
  /** The snapshot that is open, if any. */
  private taken: SlotSnapshot | null = null;
  /** The slot, if this run has found that it cannot give the changes from the stored position on. */
  private gap: { readonly slot: string; readonly reason: string } | null = null;
  /** When this run began, and whether it had the server scan a table. That decides how long a watcher rests. */
  private effort: { readonly since: number; hasScanned: boolean } | null = null;
  private restMilliseconds = 0;
  /** Some leaf's changes are not in the log, so a watcher must poll without being woken. */
  private compares = false;
  /** The statement that reads the source anew, for hints. */
  private reload = '`reload`';

  constructor(
    private readonly source: Source,
    private readonly options: LogOptions,
  ) {
    this.slots = new ReplicationSlots(source, options);
  }

  get needsSnapshot(): boolean {
    return this.reviewed?.needsSnapshot ?? false;
  }

  async review(tables: readonly TableSchema[], position: Position): Promise<readonly Miss[]> {
    const { slots, source } = this;
    const from = position as SlotPosition;
    const family = familyOf(from.slot);
    const name = slots.publicationOf(family);
    if (tables.length > 0) this.reload = reloadStatement(tables[0]);
    this.effort ??= { since: performance.now(), hasScanned: false };
    const control = await slots.control();
    const signature = await catalogSignature(control, from.marks, name);
    if (await this.isAsReviewed(tables, from, signature)) return [];
    this.reviewed = null;
    try {
      // This comes before anything that can fail, since a harmful publication makes the source's own writes fail.
      const publication = await slots.publication(family);
      await confirmedOf(slots, source, from, this.reload);
      if (!publication) throw new LogGap(`the publication ${name} was gone`);
      await slots.dropYoungerThan(from.slot);
      const bindings = await bind(control, source, tables, from.marks);
      const surroundings = { source, publication, server: await serverOf(control) };
      await checkReady(surroundings, bindings, from.marks, async () => {});
      const inspection = { ...surroundings, name, bindings, forms: await formsOf(control, bindings) };
      this.reviewed = { ...review(inspection, from.marks, this.options.report), signature };
      return this.reviewed.missed;
    } catch (error) {
      if (!(error instanceof LogGap)) throw error;
      this.gap = { slot: from.slot, reason: error.message };
      return this.allMissed(tables);
    }
  }

  async snapshot(tables: readonly TableSchema[], position: Position | null, continues: boolean): Promise<Snapshot> {
    const { slots, source, options } = this;
    const former = slotPosition(position);
    const status = former && (await slots.statusOf(former));
    if (former && status?.kind === 'lost') this.gap ??= { slot: former.slot, reason: status.reason };
    const kept = continues && status?.kind === 'held' && this.gap?.slot !== former?.slot ? former?.slot : undefined;
    const family = slots.familyAfter(former, status);
    const taken = await SlotSnapshot.take(slots, source, family, tables, former?.marks ?? [], options);
    const { temporary, snapshotReader, history } = taken;
    const close = async () => {
      this.taken = null;
      await snapshotReader.connection.close();
      if (![...slots.pending.values()].includes(temporary)) await temporary.connection.close();
    };
    try {
      const slot = kept ?? (await slots.adopt(family, temporary, former));
      if (former && status?.kind === 'lost' && history !== (former.history ?? history)) {
        const sql = removal(former.slot);
        options.report(
          `${showLocation(source)} is not the server that it was; if that one still runs, run there: ${sql}`,
        );
      }
      // A table that goes on keeps its names, so that the next review sees the columns that have come since the last.
      const marks = taken.marks.map((mark) => {
        const carried = kept && this.reviewed?.carried.find((it) => it.mark.table === mark.table);
        return carried && String(carried.mark.columns) === String(mark.columns)
          ? { ...mark, names: carried.mark.names }
          : mark;
      });
      this.taken = taken;
      return {
        position: { lsn: temporary.lsn, last: null, history, slot, ...slots.identity(), marks } satisfies SlotPosition,
        read: (requests) => snapshotReader.read(requests),
        close,
      };
    } catch (error) {
      await close();
      throw error;
    }
  }

  async read(tables: readonly TableSchema[], position: Position, bounds: ReadBounds, take: Take): Promise<Reached> {
    const { taken } = this;
    const from = position as SlotPosition;
    const end = bounds.until as SlotPosition | undefined;
    if (end && end.slot !== from.slot) return { position: end, isBehind: false, missed: this.allMissed(tables) };
    try {
      const reached = await this.readOn(tables, from, end, bounds.limit, take);
      if (end) await taken?.temporary.connection.close();
      return reached;
    } catch (error) {
      if (!(error instanceof LogGap)) throw error;
      this.gap = { slot: from.slot, reason: error.message };
      await this.closeReader();
      // The slot that the snapshot was taken with can take the place of the one that has failed.
      const slot = end && taken && (await this.slots.adopt(taken.family, taken.temporary, from));
      return { position: slot ? { ...end, slot } : from, isBehind: false, missed: this.allMissed(tables) };
    }
  }

  async catalogVersion(): Promise<string> {
    return catalogVersion(await this.slots.control());
  }

  async beforeCommit(position: Position): Promise<void> {
    const { slot } = position as SlotPosition;
    if (this.slots.pending.size > 0) await this.closeReader();
    await this.slots.keep(slot);
  }

  async afterCommit(tables: readonly TableSchema[], committed: Position): Promise<void> {
    const position = committed as SlotPosition;
    const spent = this.effort?.hasScanned ? performance.now() - this.effort.since : 0;
    this.restMilliseconds = Math.min(SCAN_REST * spent, spent + LONGEST_EXTRA_REST_MILLISECONDS);
    [this.gap, this.effort] = [null, null];
    if (tables.length === 0 || this.reader?.slot !== position.slot) await this.closeReader();
    const marks = position.marks.filter((mark) => tables.some(({ id }) => id === mark.table));
    this.compares = marks.some(({ compared }) => compared);
    const oids = marks.flatMap((mark) => [mark.oid, ...knownLeaves(mark)]);
    await this.slots.commit(position, tables.length === 0 ? null : oids);
    await this.reader?.stream.confirm(readLsn(position.lsn), await this.slots.control());
  }

  async afterRollBack(): Promise<void> {
    [this.gap, this.effort] = [null, null];
    await this.closeReader();
    await this.slots.rollBack();
  }

  /** Without a stream that stands at the last commit, only a read can tell whether there is something. */
  async waitForChanges(signal: AbortSignal): Promise<void> {
    if (this.restMilliseconds > 0) await delay(this.restMilliseconds, undefined, { signal }).catch(() => {});
    const { reader } = this;
    if (!reader || reader.isSpent || reader.hasArrivals) return;
    const due = new AbortController();
    const timer = this.compares ? setTimeout(() => due.abort(), COMPARE_MILLISECONDS) : undefined;
    await reader.stream.news(
      reader.hasMoved ? null : reader.lsn,
      timer ? AbortSignal.any([signal, due.signal]) : signal,
    );
    clearTimeout(timer);
    // Another process on this warehouse may have taken the slot. Taking it back would go on for ever.
    if (reader.stream.failure) await released(await this.slots.control(), reader.slot, signal);
  }

  async close(): Promise<void> {
    await this.closeReader();
    await this.slots.endRun();
    await this.slots.close();
  }

  private async isAsReviewed(tables: readonly TableSchema[], from: SlotPosition, signature: string): Promise<boolean> {
    if (this.reviewed?.signature !== signature) return false;
    const { carried, inspection } = this.reviewed;
    const isAlike =
      carried.length === tables.length &&
      carried.every(({ binding }, i) => binding.table === tables[i]) &&
      JSON.stringify(carried.map(({ mark }) => mark)) === JSON.stringify(from.marks);
    if (!isAlike) return false;
    return (
      JSON.stringify(await formsOf(await this.slots.control(), inspection.bindings)) ===
      JSON.stringify(inspection.forms)
    );
  }

  private async readOn(
    tables: readonly TableSchema[],
    from: SlotPosition,
    end: SlotPosition | undefined,
    limit: number | undefined,
    take: Take,
  ): Promise<Reached> {
    const { reviewed, taken } = this;
    invariant(reviewed, 'a log is reviewed before it is read');
    invariant(taken || !end, 'the snapshot that a reading goes up to is still open');
    const control = await this.slots.control();
    const standing = this.readerAt(from);
    // A watch, which gives a limit, is woken by whatever is flushed later. Any other poll must wait for it.
    const present = () => (limit === undefined ? endOfCommits(control) : standing ? null : endOfLog(control));
    const goal = {
      lsn: end ? readLsn(end.lsn) : await present(),
      isExact: end !== undefined,
      limit: (end ? undefined : limit) ?? Number.POSITIVE_INFINITY,
      onStall: () => flushLog(control),
    };
    const reader = standing ?? (await this.follow(from));
    const poll = new Poll(reviewed, tables, take);
    reader.isSpent = true;
    const isBehind = await reader.read(goal, poll).catch((error) => {
      throw error === reader.stream.failure ? asLogGap(error, reader.lsn) : error;
    });
    const missed = await (end && taken ? poll.endAt(taken) : poll.endNow(control));
    if (this.effort) this.effort.hasScanned ||= poll.hasScanned || missed.some(({ remedy }) => remedy);
    const { last, history } = reader;
    if (end) return { position: { ...end, last }, isBehind, missed };
    reader.isSpent = false;
    reader.hasMoved = reader.lsn > readLsn(from.lsn);
    const marks = reviewed.carried.map(({ mark }) => mark);
    // Who owns the slot is recorded again only with a new stream, which spares each poll a look at the file.
    const identity = standing ? {} : this.slots.identity();
    const reached = { ...from, lsn: showLsn(reader.lsn), last, history, ...identity, marks };
    const behindBytes = isBehind ? Math.max(0, Number((await endOfLog(control)) - reader.lsn)) : 0;
    return { position: reached, isBehind, behindBytes, missed };
  }

  private allMissed(tables: readonly TableSchema[]): Miss[] {
    return tables.map((table) => ({ table, reason: this.gap?.reason ?? null }));
  }

  private readerAt({ slot, lsn }: SlotPosition): TransactionReader | null {
    const { reader } = this;
    return reader?.slot === slot && reader.lsn === readLsn(lsn) && !reader.isSpent && !reader.stream.failure
      ? reader
      : null;
  }

  private async follow(from: SlotPosition): Promise<TransactionReader> {
    await this.closeReader();
    this.reader = await resume(this.slots, this.source, from, this.reload);
    return this.reader;
  }

  private async closeReader(): Promise<void> {
    const { reader } = this;
    this.reader = null;
    await reader?.stream.close();
  }
}
