// Writes the histories, from their differences. `core/typed/histories.ts` says what those are.

import { readView } from '../../core/typed/expr.ts';
import { differencesOf, type HistoryTable } from '../../core/typed/histories.ts';
import { sameType } from '../../core/typed/join.ts';
import type { TableSchema, ViewSchema } from '../../core/typed/schema.ts';
import { readsTime } from '../../core/typed/time.ts';
import { showName } from '../../core/typed/type.ts';
import { invariant } from '../../core/values/invariant.ts';
import { push, tick } from '../../core/values/limits.ts';
import { stringToTimestamp, timestampToString } from '../../core/values/time-text.ts';
import { compare, type Exact, type Value } from '../../core/values/value.ts';
import { Engine } from '../../engine/engine.ts';
import { Slot } from '../tables/metadata.ts';
import { type Row, versionColumns } from '../tables/stored-table.ts';
import type { Database } from './database.ts';

type Change = readonly [row: Row, copies: number];

/** Machines' clocks differ by a little, which is not worth a word. */
const SKEW_MICROSECONDS = 60e6;

export class Histories {
  /** The run has no write lock, so it must record nothing. */
  arePaused = false;
  /** The last time that was said to stand in, so that a watch does not say so at each commit. */
  private readonly told = new Map<string, Exact>();
  /** The latest time in each history, by its name. */
  private readonly times: Slot<readonly (readonly [history: string, time: string])[]>;

  constructor(private readonly database: Database) {
    this.times = new Slot(database.metadata, 'historyTimes', []);
  }

  /** Whether time alone has changed a subject. A look at a time before the history's latest does not count. */
  get areBehind(): boolean {
    const { committed, clock } = this.database;
    return differencesOf(committed).some(
      (it) => readsTime(it) && this.timeFor(it.feeds as string) === clock.now && this.changesIn(it).length > 0,
    );
  }

  /** Makes the open rows of every history those of its subject. It can be undone as any write can. */
  record(): void {
    const { database } = this;
    const differences = differencesOf(database.declarations);
    if (this.arePaused) return;
    for (let i = 0; i < differences.length; i++) {
      const changes = this.changesIn(differences[i]);
      if (changes.length === 0) continue;
      this.apply(database.declarations.tables.get(differences[i].feeds as string) as TableSchema, changes);
      database.state.settle();
      if (database.keeper instanceof Engine) database.keeper.shrink(differences[i]);
    }
  }

  /**
   * The differences that can be adapted along with these views, as any view above them is. One whose subject or history
   * has another type than at the last commit waits for the end of the run, since only then must the two fit.
   */
  differencesOver(views: readonly ViewSchema[]): ViewSchema[] {
    const { declarations, committed } = this.database;
    return differencesOf(declarations).filter(({ feeds }) => {
      const table = declarations.tables.get(feeds as string) as HistoryTable;
      const [was, is] = [committed, declarations].map((it) => it.views.get(table.history.of));
      if (!was || !is || !views.includes(is) || committed.tables.get(table.name) !== table) return false;
      return sameType(was.definition.type, is.definition.type);
    });
  }

  /** A history that is dropped takes its latest time with it. */
  forgetDropped(): void {
    const kept = this.times.value.filter(([name]) => this.database.declarations.tables.get(name)?.history);
    if (kept.length < this.times.value.length) this.times.value = kept;
  }

  private changesIn(difference: ViewSchema): Change[] {
    const { database } = this;
    const { loader } = database;
    if ((loader?.isAsleep(difference) && !readsTime(difference)) || !database.canAsk(difference)) return [];
    if (readsTime(difference)) loader?.loadView(difference);
    database.state.settle();
    const changes: Change[] = [];
    if (!database.keeper.storesNothing(difference))
      database.unchecked.each(readView(difference), (change) => push(changes, change as Change));
    return changes;
  }

  /** A clock that goes backwards must not make a row end before it began, nor two versions overlap. */
  private timeFor(history: string): Exact {
    const { now } = this.database.clock;
    const text = this.times.value.find(([name]) => name === history)?.[1];
    const latest = text === undefined ? null : stringToTimestamp(text);
    return latest !== null && latest > now ? latest : now;
  }

  private apply(schema: TableSchema, changes: readonly Change[]): void {
    const time = this.timeFor(schema.name);
    const { clock, notices } = this.database;
    if (Number(time) - Number(clock.now) > SKEW_MICROSECONDS && this.told.get(schema.name) !== time) {
      this.told.set(schema.name, time);
      notices.tell(
        `the history ${showName(schema.name)} already reaches ${timestampToString(time)}, so its changes get that time, and not that of \`now\``,
      );
    }
    this.times.value = [
      ...this.times.value.filter(([name]) => name !== schema.name),
      [schema.name, timestampToString(time)],
    ];
    const table = this.database.forWriting(schema);
    const { rows } = table;
    const since = rows.columns[schema.columns.length - 2];
    table.beforeBatch(changes.length);
    for (const [row, copies] of changes) {
      for (let copy = 0; copy < copies; copy++) {
        tick();
        table.insert([...row, time, null]);
      }
    }
    // It is asked for even if no row ends, so that a stored warehouse saves it.
    const index = table.indexOn(versionColumns(schema));
    for (const [row, copies] of changes) {
      if (copies > 0) continue;
      const open: (readonly [number, Value])[] = [];
      for (let at = index.findValues([...row, null]); at !== 0; at = index.next(at)) push(open, [at, since.get(at)]);
      invariant(open.length >= -copies, 'a row that leaves is open in its history');
      // Of equal rows the latest end first, so the choice does not depend on where they are stored.
      for (const [at, began] of open.sort((a, b) => compare(b[1], a[1])).slice(0, -copies)) {
        tick();
        rows.update(at, [...row, began, time]);
      }
    }
  }
}
