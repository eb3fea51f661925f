// A file has no snapshot to ask for, so a table is read whole by replaying all its events into a hash table of rows.
// The first try forgets the rows that are deleted or not wanted. If an event then needs one, a second try keeps them all.
import type { TableSchema } from '../../../core/typed/schema.ts';
import { showName } from '../../../core/typed/type.ts';
import { Failure } from '../../../core/values/failure.ts';
import { Numbering } from '../../../core/values/numbering.ts';
import { same, type Value } from '../../../core/values/value.ts';
import { showText } from '../../messages.ts';
import { isUnfit } from '../../rejects.ts';
import type { PartialRow, Request } from '../log.ts';
import { checkPromise, checkPromises } from '../promises.ts';
import { needsWholeRows, showTable, WHOLE_ROWS } from './changes.ts';
import { Collisions } from './collisions.ts';
import {
  agrees,
  type Boundary,
  type Effect,
  isBoundary,
  type Moment,
  type RowEffect,
  type StandIn,
} from './effects.ts';
import type { LogFile } from './file.ts';
import type { TableNames } from './names.ts';
import { truncationOf } from './origins.ts';
import { completePosition, type FilePosition, startFor, verified } from './position.ts';
import { walk } from './walk.ts';

type Row = readonly Value[];

/** The time from the start of one snapshot of an origin to that of the next. Origins are numbered from 0. */
interface Period {
  readonly origin: number;
}

const FEWEST_SWEPT = 4096;

/** The failures that can come of having forgotten a row. */
const FORGETFUL_CODES: readonly string[] = ['missing-value', 'unknown-key'];

/** The rows that a table's history leaves, for one request. */
class Fold {
  /** Rows are found by their key, or without one by all their values and their origin. */
  private keys = new Numbering();
  /** A row that is gone has no copies, and stays until it is swept. */
  private rows: (Row | undefined)[] = [];
  private copies: number[] = [];
  /** When each row was last written. */
  private written: Period[] = [];
  private moments: (Moment | undefined)[] = [];
  private readonly collisions = new Collisions();
  /** Whether the last change was of a row that is there. */
  private hasFoundRow = false;
  private readonly periods = new Map<string, Period>();
  /** By origin, the snapshot that had none of its rows, until an event shows that an older row is still there. */
  private readonly omissions = new Map<string, Boundary>();
  private removed = 0;
  /** A row that fails the request can be forgotten only if no later event relies on its values. */
  private readonly remembers: Request['keeps'];

  constructor(
    readonly request: Request,
    private readonly mayForget: boolean,
  ) {
    this.remembers = mayForget && needsWholeRows(request.table) ? request.keeps : undefined;
  }

  apply(effect: Effect): void {
    this.collisions.enter(
      isBoundary(effect) || effect.kind === 'truncate' ? null : (effect.moment?.transaction ?? null),
    );
    if (isBoundary(effect)) this.cross(effect);
    else if (effect.kind === 'truncate') this.removeAll([...this.copies.keys()]);
    else this.change(effect);
    const isDue = this.removed > Math.max(FEWEST_SWEPT, this.rows.length / 2);
    if (this.mayForget && isDue && this.collisions.isEmpty) this.sweep();
  }

  /** Call it after the last effect. */
  end(): void {
    this.collisions.enter(null);
  }

  /** The end of a snapshot that lacked an origin, if rows from before it are left. */
  get omission(): Boundary | undefined {
    return [...this.omissions.values()].find(({ origin }) =>
      this.written.some((_, at) => this.isOlder(at, this.periodOf(origin))),
    );
  }

  finish(): void {
    const { request, rows, copies } = this;
    for (const [at, row] of rows.entries()) {
      if (!row || copies[at] === 0 || (request.keeps && !request.keeps(row))) continue;
      for (let copy = 0; copy < copies[at]; copy++) request.take([...row]);
    }
  }

  private change(effect: RowEffect): void {
    const { kind, before, after, table, standIn, mayRepeat } = effect;
    const period = this.periodOf(effect.origin);
    if (standIn) this.checkKey(effect, standIn);
    if (
      this.omissions.size > 0 &&
      kind !== 'insert' &&
      this.isOlder(this.find((before ?? after) as Row, period), period)
    )
      this.omissions.delete(effect.origin);
    const row = after && this.completed(effect, after);
    const isMoving = !!effect.followsDelete && this.hasFoundRow;
    this.hasFoundRow = !!before && this.remove(before, period, effect);
    if (before && !this.hasFoundRow && table.key.length === 0 && before.some(isUnfitNull)) throw partialOldRow(effect);
    if (!row) return;
    if (this.remembers && !this.remembers(row)) {
      const at = table.key.length > 0 ? this.find(row) : -1;
      if (at < 0) return;
      this.removeAll([at]);
      this.rows[at] = undefined;
      return;
    }
    const at = this.keys.add(this.keyOf(row, period));
    const old = this.held(at);
    if (old && mayRepeat && table.key.length === 0) throw repeatedRow(effect);
    if (old && effect.moment && this.written[at].origin === period.origin)
      this.collisions.meet(at, { row: old, moment: this.moments[at] }, effect, row, isMoving);
    if (old && kind === 'insert' && !same(old, row)) {
      if (this.request.isFirst) checkPromise(effect, 'update');
      if (this.request.checksKeys && !mayRepeat) throw repeatedKey(effect);
    }
    this.rows[at] = row;
    this.copies[at] = old && table.key.length === 0 ? this.copies[at] + 1 : 1;
    this.written[at] = period;
    this.moments[at] = effect.moment;
  }

  /** A later snapshot replaces its origin's rows: at its end, those that were not written since its start are gone. */
  private cross(boundary: Boundary): void {
    const { kind, table } = boundary;
    const period = this.periodOf(boundary.origin);
    if (kind === 'unseen') return;
    if (kind === 'omitted') this.omissions.set(boundary.origin, boundary);
    else this.omissions.delete(boundary.origin);
    if (kind === 'begins' || kind === 'omitted') {
      this.periods.set(boundary.origin, { ...period });
      return;
    }
    const gone = this.written.flatMap((it, at) =>
      this.copies[at] > 0 && it.origin === period.origin && (kind === 'cleared' || it !== period) ? [at] : [],
    );
    if (kind === 'ends' && gone.length > 0 && table.source?.options.snapshots !== 'whole') throw rowsLeftOut(boundary);
    this.removeAll(gone);
  }

  /** Whether this is a row of the period's origin that was last written before the period. */
  private isOlder(at: number, period: Period): boolean {
    return this.copies[at] > 0 && this.written[at].origin === period.origin && this.written[at] !== period;
  }

  private periodOf(origin: string): Period {
    const { periods } = this;
    if (!periods.has(origin)) periods.set(origin, { origin: periods.size });
    return periods.get(origin) as Period;
  }

  private keyOf(row: PartialRow, period?: Period): Value {
    const { key } = this.request.table;
    if (key.length === 0) return (period?.origin ? [...row, period.origin] : row) as Value;
    return (key.length === 1 ? row[key[0]] : key.map((i) => row[i])) as Value;
  }

  private find(row: PartialRow, period?: Period): number {
    return this.keys.find(this.keyOf(row, period));
  }

  private held(at: number): Row | undefined {
    return this.copies[at] > 0 ? this.rows[at] : undefined;
  }

  /**
   * Fails if the old row's key may be made up. It is real if some row has had it, unless the old row's other values fit
   * just one other row.
   */
  private checkKey(effect: RowEffect, { column, given }: StandIn): void {
    const row = this.rows[this.find(effect.before as PartialRow)];
    const isAnother = (other: Row | undefined, at: number) => this.held(at) && agrees(other as Row, given as Row);
    if (row && (!given || agrees(row, given) || this.rows.filter(isAnother).length !== 1)) return;
    const { place, kind, table } = effect;
    throw new Failure(
      'unknown-key',
      `${place}: this ${kind} does not say which row of ${showTable(table)} it is of: the key ${showText(table.columns[column].name)} in \`before\` has the connector's stand-in for a value that it was not given`,
      "declare the key that the source's table has; or set `REPLICA IDENTITY FULL` on that table, and promise so with the option `before: 'full'`",
    );
  }

  /** Takes the values that an event left out from the old row. Null for an update of a deleted row, a repeat. */
  private completed({ table, kind, before, moved, place }: RowEffect, after: PartialRow): Row | null {
    if (!after.includes(undefined)) return after as Row;
    let former: PartialRow | null | undefined = before;
    if (table.key.length > 0 && (!before || before.includes(undefined) || !needsWholeRows(table))) {
      const at = this.find(moved?.before ?? before ?? after);
      if (kind === 'update' && this.rows[at] && !this.held(at)) return null;
      // If the new key is taken, the change of key is a repeat, and the old key may be another row's by now.
      former = this.held(this.find(after)) ?? (moved ? this.rows[at] : this.held(at));
    }
    if (former) return after.map((value, i) => (value === undefined ? former[i] : value)) as Row;
    throw new Failure(
      'missing-value',
      `${place}: the event leaves column ${showText(table.columns[after.indexOf(undefined)].name)} as it was, but no earlier event has its value`,
      "start the file with the connector's snapshot, or have the source send whole rows",
    );
  }

  /** Removes one copy of the row; false if there is none. Without a key, an equal row of another origin will do. */
  private remove(row: PartialRow, period: Period, effect: RowEffect): boolean {
    let at = this.find(row, period);
    if (this.collisions.remove(at, effect)) return true;
    if (!this.held(at) && this.request.table.key.length === 0)
      at = Array.from(this.periods.values(), (other) => this.find(row, other)).find((it) => this.held(it)) ?? -1;
    if (!this.held(at)) return false;
    const restored = this.collisions.restore(at);
    if (restored) [this.rows[at], this.moments[at]] = [restored.row, restored.moment];
    else if (--this.copies[at] === 0) this.removed++;
    return true;
  }

  private removeAll(places: readonly number[]): void {
    for (const at of places) {
      if (this.copies[at] > 0) this.removed++;
      this.copies[at] = 0;
    }
  }

  /** Forgets the rows that are gone, so that memory follows the table and not its history. */
  private sweep(): void {
    const { rows, copies, written, moments } = this;
    [this.keys, this.removed] = [new Numbering(), 0];
    [this.rows, this.copies, this.written, this.moments] = [[], [], [], []];
    for (const [at, row] of rows.entries()) {
      if (!row || copies[at] === 0) continue;
      this.keys.add(this.keyOf(row, written[at]));
      this.rows.push(row);
      this.copies.push(copies[at]);
      this.written.push(written[at]);
      this.moments.push(moments[at]);
    }
  }
}

/** A forbidden null. In an old row, either that row was set aside for it, or the source did not send the value. */
function isUnfitNull(value: Value | undefined): boolean {
  return isUnfit(value) && value.reject.text === null;
}

function partialOldRow({ place, kind, table }: RowEffect): Failure {
  const message = `${place}: this ${kind} of ${showTable(table)} does not carry the whole old row`;
  return new Failure('partial-row', message, WHOLE_ROWS);
}

function repeatedKey({ place, table }: RowEffect): Failure {
  const message = `${place}: the event inserts a key that ${showName(table.name)} has already`;
  return new Failure('repeated-key', message, 'a remote table relies on its source to keep its key');
}

function repeatedRow({ place, table }: RowEffect): Failure {
  return new Failure(
    'second-snapshot',
    `${place}: this row of a snapshot equals one that ${showTable(table)} has, and without a key it may be the same row or another`,
    `declare the key that the source's table has, or start the file with one whole snapshot, whose first row has "source":{"snapshot":"first"}`,
  );
}

function rowsLeftOut({ place, table }: Boundary): Failure {
  return new Failure(
    'second-snapshot',
    `${place}: a second snapshot has ended here without some rows of ${showTable(table)}, and the events do not say whether those were deleted or filtered out`,
    "if snapshots have all the rows, add the option `snapshots: 'whole'`; to keep the rows that they leave out, add `snapshots: 'partial'`",
  );
}

/** A snapshot can be of some tables only, so even `snapshots: 'whole'` does not show that the table is empty. */
function tableLeftOut({ place, table, origin }: Boundary): Failure {
  return new Failure(
    'second-snapshot',
    `${place}: a second snapshot has ended here without any row of ${showTable(table)}, and the events do not say whether that was empty or left out`,
    `if it was empty, put the line ${truncationOf(origin)} before this one; to keep its rows, give the option \`snapshots: 'partial'\``,
  );
}

/** Gives each request its rows, as of the position. */
export async function readRows(
  file: LogFile,
  position: FilePosition,
  requests: readonly Request[],
  names: TableNames,
): Promise<void> {
  if (requests.length === 0) return;
  const folds = await folded(file, position, requests, names, true).catch((error) => {
    // An event may rely on a row that was not asked for, or that was deleted long before.
    if (!(error instanceof Failure && FORGETFUL_CODES.includes(error.code))) throw error;
    return folded(file, position, requests, names, false);
  });
  verified(
    file,
    position,
    requests.map(({ table }) => table),
  );
  for (const { table, isFirst } of requests) {
    if (isFirst) names.introduce(table);
    else names.check(table);
  }
  for (const { omission } of folds) if (omission) throw tableLeftOut(omission);
  for (const fold of folds) fold.finish();
}

async function folded(
  file: LogFile,
  position: FilePosition,
  requests: readonly Request[],
  names: TableNames,
  mayForget: boolean,
): Promise<Fold[]> {
  const tables = [...new Set(requests.map(({ table }) => table))];
  // A table that is being declared must pass the tests that its polls will apply, so that it fails now and not later.
  const isNew = (table: TableSchema) => requests.some((request) => request.table === table && request.isFirst);
  const promising = new Set(tables.filter((table) => isNew(table) && table.source?.options.only));
  const folds = requests.map((request) => new Fold(request, mayForget));
  const isPromised = (effect: Effect): effect is RowEffect => promising.has(effect.table) && !isBoundary(effect);
  const take = (transaction: Effect[]) => {
    if (promising.size > 0) checkPromises(transaction.filter(isPromised));
    for (const effect of transaction) {
      for (const fold of folds) if (fold.request.table === effect.table) fold.apply(effect);
    }
  };
  const { checkpoint } = await walk({
    file,
    tables,
    from: startFor(tables),
    until: position.offset,
    splitsSnapshots: true,
    remembered: tables.filter((table) => table.key.length > 0 && !isNew(table)),
    names,
    take,
  });
  for (const fold of folds) fold.end();
  completePosition(position, checkpoint);
  return folds;
}
