// The time as one process sees it. It is never committed: each process moves its own views, in memory.
//
// Queries take `now` as a constant. Views read the row of a table, which moves only when that matters to one of them.
// Say the only view says `date now`, and the row has Monday 09:00. At 17:00 the row stays, and nothing is done or even
// loaded. On Tuesday the clock is behind, and its row is updated as any other would be.

import { describeInput, scalarForm } from '../../core/conversions/host-scalars.ts';
import { CLOCK } from '../../core/typed/schema.ts';
import { TIMESTAMP } from '../../core/typed/type.ts';
import { Failure } from '../../core/values/failure.ts';
import { type Exact, same, type Value } from '../../core/values/value.ts';
import type { State } from '../../engine/state/state.ts';
import { StoredTable } from './stored-table.ts';

/** Gives the present Timestamp. */
export type TimeSource = () => Exact;

/** Gives all that the views can tell of a time. */
export type PartsAt = (time: Exact) => Value;

export const systemTime: TimeSource = () => Date.now() * 1000;

/** The source for the library's option `now`. */
export function timeSourceOf(option: unknown): TimeSource {
  if (option === undefined) return systemTime;
  const hint = "let it give a Date, milliseconds since 1970, or text such as '2024-01-31T09:30:00'";
  if (typeof option !== 'function') throw new Failure('wrong-call', 'the option `now` must be a function', hint);
  const { read } = scalarForm(TIMESTAMP);
  return () => {
    const given = option();
    const time = read(typeof given === 'number' ? new Date(given) : given);
    if (time === null) throw new Failure('wrong-call', `the option \`now\` gave ${describeInput(given)}`, hint);
    return time as Exact;
  };
}

const ROW = 1;

export class Clock {
  source = systemTime;
  /** The time of the present run, or else of the latest. */
  now: Exact = 0;
  /** Some view or history needs the time. */
  isUsed = false;
  /** The row must move to `now` before a view that reads it is used. */
  isBehind = false;
  /** Counts the readings that some view could tell from the one before. */
  ticks = 0;
  declare table: StoredTable;
  private partsAt: PartsAt = () => null;
  private presentParts: Value = null;

  constructor(private readonly state: State) {
    this.restart(0);
  }

  /** The time in the row. */
  get shown(): Exact {
    return this.table.rows.columns[0].get(ROW) as Exact;
  }

  /** Starts again with this time in the row. No view may be running. */
  restart(time: Exact): void {
    this.table = new StoredTable(this.state, CLOCK);
    this.table.insert([time]);
    this.table.rows.commit();
    this.compare();
  }

  /** To be called when the views have changed, with null if nothing needs the time. */
  serve(partsAt: PartsAt | null): void {
    this.isUsed = partsAt !== null;
    this.partsAt = partsAt ?? (() => null);
    this.presentParts = this.partsAt(this.now);
    this.compare();
  }

  read(): void {
    this.set(this.source());
  }

  /** Gives up a time that the views could not follow, so that nothing else fails on it before the next reading. */
  retreat(): void {
    this.set(this.shown);
  }

  /** To be called before views that read the time are built, since they may read a finer part than the others. */
  demand(partsAt: PartsAt): void {
    this.isBehind ||= !same(partsAt(this.shown), partsAt(this.now));
  }

  /** Updates the row, in the table's journal. */
  move(): void {
    this.table.rows.update(ROW, [this.now]);
  }

  private set(now: Exact): void {
    if (now === this.now) return;
    const parts = this.partsAt(now);
    this.now = now;
    if (same(parts, this.presentParts)) return;
    this.presentParts = parts;
    this.ticks++;
    this.compare();
  }

  private compare(): void {
    this.isBehind = !same(this.partsAt(this.shown), this.presentParts);
  }
}
