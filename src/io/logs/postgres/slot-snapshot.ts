// A snapshot that lines up with the log: it shows just the transactions before the start of a temporary slot.
import { setTimeout as delay } from 'node:timers/promises';
import type { TableSchema } from '../../../core/typed/schema.ts';
import { Failure } from '../../../core/values/failure.ts';
import { showLocation } from '../../location.ts';
import type { Change, LogOptions, Miss } from '../log.ts';
import { type Binding, bind } from './binding.ts';
import { blockerOf } from './blockers.ts';
import { leavesOf, type Part, rootOf } from './catalog.ts';
import { Connection } from './connection.ts';
import { breakBetween, fingerprintOf, markOf, remarked, reportHeirs } from './marks.ts';
import type { Mark } from './position.ts';
import { findPublication, flawOf } from './publication.ts';
import { checkReady, remedyFor, type Surroundings } from './readiness.ts';
import type { ReplicationSlots } from './replication-slots.ts';
import { comparedLeaves, type Inspection, missOf, newLeaves, type ReviewedTable } from './review.ts';
import { endOfLog, identify, serverOf } from './server.ts';
import { createTemporarySlot, type TemporarySlot } from './slots.ts';
import { SnapshotOvertaken, SnapshotReader } from './snapshot.ts';
import { formsOf } from './text-forms.ts';

const SLOW_SLOT_MILLISECONDS = 5000;
/** A primary that is written to tells its standbys of its open transactions every 15 seconds. An idle one never does. */
const MOST_IDLE_LOOKS = 5;
const MOST_ATTEMPTS = 3;
const BATCH_CHANGES = 10_000;

export class SlotSnapshot {
  private constructor(
    readonly family: string,
    readonly temporary: TemporarySlot,
    readonly history: string,
    readonly snapshotReader: SnapshotReader,
    private readonly inspection: Inspection,
    readonly marks: readonly Mark[],
  ) {}

  /** It publishes the tables if it may. `formers` are the marks of those that were followed before. */
  static async take(
    slots: ReplicationSlots,
    source: Surroundings['source'],
    family: string,
    tables: readonly TableSchema[],
    formers: readonly Mark[],
    options: LogOptions,
    attempt = 1,
  ): Promise<SlotSnapshot> {
    const { report, stalled } = options;
    const opened: Connection[] = [];
    try {
      const control = await slots.control();
      const surroundings = { source, publication: await slots.publication(family), server: await serverOf(control) };
      const bound = await bind(control, source, tables, formers);
      await checkReady(surroundings, bound, formers, async () =>
        opened.push(await Connection.open(source, 'replication')),
      );
      // The publication comes first: a slot reads the catalog as it was at each change.
      const relations = bound.map(({ relation }) => relation);
      await awaitTransactions(slots.publish(family, surroundings, relations), control, stalled);
      const { history } = await identify(opened[0]);
      const slot = createTemporarySlot(opened[0]);
      const temporary = await (surroundings.server.isStandby
        ? awaitPrimary(slot, control, stalled)
        : awaitTransactions(slot, opened[0], stalled));
      const snapshotReader = await SnapshotReader.begin(source, tables, formers, temporary.snapshot);
      const { connection, bindings } = snapshotReader;
      opened.push(connection);
      const name = slots.publicationOf(family);
      const publication = await findPublication(connection, name);
      if (!publication) throw new SnapshotOvertaken(`the publication ${name} was dropped just now`);
      const inspection = { ...surroundings, name, publication, bindings, forms: await formsOf(connection, bindings) };
      const marks: Mark[] = [];
      for (const binding of bindings) marks.push(await markAt(connection, inspection, binding, formers, report));
      return new SlotSnapshot(family, temporary, history, snapshotReader, inspection, marks);
    } catch (error) {
      for (const connection of opened) await connection.close();
      if (!(error instanceof SnapshotOvertaken) || attempt === MOST_ATTEMPTS) throw error;
      return SlotSnapshot.take(slots, source, family, tables, formers, options, attempt + 1);
    }
  }

  /**
   * For a table that the log has brought up to here. It gives `take` the rows of the leaves that are new, whose changes
   * the log has not given, or else says why the table must be read whole.
   */
  async complete({ binding: { table }, mark }: ReviewedTable, take: (changes: Change[]) => void): Promise<Miss | null> {
    const { snapshotReader, inspection } = this;
    const binding = snapshotReader.bindingOf(table);
    const reason = breakBetween(mark, remarked(mark, binding, inspection.publication, inspection.forms), binding);
    if (reason !== undefined) return missOf(inspection, binding, reason);
    const taken = new Map(this.marks.find((it) => it.table === table.id)?.compared);
    for (const [leaf, former] of comparedLeaves(binding, mark)) {
      const fingerprint = taken.get(leaf.oid) ?? (await fingerprintOf(snapshotReader.connection, binding, leaf));
      if (fingerprint !== former) return missOf(inspection, binding, unloggedChange(leaf));
    }
    // A remote table's rows are kept or dropped by the rows that they refer to. Those of a new leaf would arrive after
    // that choice.
    const isAwaited = inspection.bindings.some(
      ({ table: { remote, references } }) => remote && references.some((it) => it.table === table.name),
    );
    for (const leaf of newLeaves(binding, mark)) {
      // Without the right to read all of the table, a leaf's rows cannot be told from the others.
      const isApart = rootOf(binding.relation).isReadable;
      if (!isApart || ((await this.giveRows(table, leaf, isAwaited ? () => {} : take)) > 0 && isAwaited))
        return missOf(inspection, binding, `it has a new partition, ${leaf.sqlName}`);
    }
    return null;
  }

  private async giveRows(table: TableSchema, leaf: Part, take: (changes: Change[]) => void): Promise<number> {
    const place = `the new partition ${leaf.sqlName}`;
    let batch: Change[] = [];
    let count = 0;
    const add = (after: Change['after']) => {
      count++;
      if (batch.push({ table, kind: 'insert', before: null, after, place }) < BATCH_CHANGES) return;
      take(batch);
      batch = [];
    };
    await this.snapshotReader.fetch({ table, columns: [...table.columns.keys()], condition: true, take: add }, leaf);
    if (batch.length > 0) take(batch);
    return count;
  }
}

export function unloggedChange({ sqlName }: Part): string {
  return `${sqlName} has changed, and the log does not have its changes`;
}

async function markAt(
  connection: Connection,
  inspection: Inspection,
  binding: Binding,
  formers: readonly Mark[],
  report: (line: string) => void,
): Promise<Mark> {
  const { publication, forms } = inspection;
  const logged: Part[] = [];
  const compared: [number, string][] = [];
  for (const leaf of leavesOf(binding.relation)) {
    if (!flawOf(binding, publication, leaf)) logged.push(leaf);
    else compared.push([leaf.oid, await fingerprintOf(connection, binding, leaf)]);
  }
  const mark = markOf(binding, publication, forms, logged, compared);
  // The review has spoken of the tables that were followed before.
  if (!formers.some(({ table }) => table === mark.table)) reportHeirs(binding, undefined, report);
  const told = new Set(formers.flatMap((former) => former.compared ?? []).map(([oid]) => oid));
  const news = comparedLeaves(binding, mark).flatMap(([{ oid, sqlName }]) => (told.has(oid) ? [] : [sqlName]));
  if (news.length === 0) return mark;
  const remedy = remedyFor(binding, inspection, inspection.name);
  const cost = `each poll has the server scan it, and reads ${binding.table.name} anew if it has changed`;
  report(
    `the log does not have the changes to ${news.join(', ')}, so ${cost}${remedy ? `. To spare this, the database's owner can run: ${remedy}` : ''}`,
  );
  return mark;
}

function endsSoon(work: Promise<unknown>): Promise<boolean> {
  return Promise.race([work.then(() => true), delay(SLOW_SLOT_MILLISECONDS, false, { ref: false })]);
}

/** Gives what `work` gives. If that is slow to come, it tells the user whom the connection is waiting for. */
async function awaitTransactions<T>(
  work: Promise<T>,
  waiting: Connection,
  stalled: (line: string) => void,
): Promise<T> {
  if (await endsSoon(work)) return work;
  const blocker = await blockerOf(waiting);
  stalled(
    `waiting for the open transactions of ${showLocation(waiting.source)} to end${blocker ? `, such as ${blocker}` : ''}`,
  );
  return work;
}

/** Tells the user what a standby's new slot is waiting for, and gives up where that would never come. */
async function awaitPrimary<T>(slot: Promise<T>, control: Connection, stalled: (line: string) => void): Promise<T> {
  const place = showLocation(control.source);
  const prompt = 'run on the primary: SELECT pg_log_standby_snapshot();';
  let [seen, idleLooks] = [-1n, 0];
  for (let look = 1; ; look++) {
    if (await endsSoon(slot)) return slot;
    if (look === 1)
      stalled(
        `waiting for ${place} to hear from its primary that the open transactions have ended; to hasten it, ${prompt}`,
      );
    const end = await endOfLog(control);
    [seen, idleLooks] = [end, end === seen ? idleLooks + 1 : 0];
    if (idleLooks === MOST_IDLE_LOOKS)
      throw new Failure(
        'connection',
        `${place} is a standby, and can make no snapshot while its primary is idle`,
        `try again, and meanwhile ${prompt}`,
      );
  }
}
