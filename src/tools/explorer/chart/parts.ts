// The ways in which a chart divides rows, and finding the rows of a mark again.
import { DATE, type Type } from '../../../core/typed/type.ts';
import { fromCalendar } from '../../../core/values/calendar.ts';
import { hashValue } from '../../../core/values/hash.ts';
import { startOfDate, startOfTimestamp, timestampToDate, year } from '../../../core/values/time.ts';
import type { Exact, Value } from '../../../core/values/value.ts';
import { Refused } from '../refused.ts';
import type { Grid } from '../rows/grid.ts';
import { columnTypes, valueToken } from '../rows/layout.ts';
import type { Part, TimeUnit } from './protocol.ts';

/** A column's values, or the starts of the units of time that they fall in. */
export interface Axis {
  readonly column: string;
  readonly unit?: TimeUnit;
  readonly type: Type;
  readonly read: (row: number) => Value;
}

export function positionOf({ columns }: Grid, name: string): number {
  const position = columns.findIndex((column) => column.name === name);
  if (position < 0) throw new Refused(400, `there is no column ${name}`);
  return position;
}

export function axisOf(grid: Grid, column: string, unit?: TimeUnit): Axis {
  const position = positionOf(grid, column);
  const [type, read] = [columnTypes(grid.element)[position], grid.sheet.readers[position]];
  if (!unit) return { column, type, read };
  const isOfClock = unit === 'minute' || unit === 'hour';
  if (type.kind !== 'timestamp' && (isOfClock || type.kind !== 'date'))
    throw new Refused(400, `${column} cannot be divided by ${unit}`);
  const start = (time: Exact) =>
    isOfClock
      ? startOfTimestamp(unit, time)
      : firstDay(unit, type.kind === 'date' ? (time as number) : timestampToDate(time));
  const readStart = (row: number) => {
    const time = read(row);
    return time === null ? null : start(time as Exact);
  };
  return { column, unit, type: isOfClock ? type : DATE, read: readStart };
}

function firstDay(unit: TimeUnit, date: number): number {
  if (unit !== 'decade' && unit !== 'century') return startOfDate(unit, date);
  return fromCalendar(Math.max(1, year(date) - (year(date) % (unit === 'decade' ? 10 : 100))), 1, 1);
}

/** A test of a row's position. */
export function liesIn(grid: Grid, { column, unit, tokens, isRest = false }: Part): (row: number) => boolean {
  const { type, read } = axisOf(grid, column, unit);
  const hashes = new Set(tokens.map((token) => Number.parseInt(token, 10)));
  // A digest is slow, and a mark's rows share their values.
  const known = new Map<unknown, boolean>();
  return (row) => {
    const value = read(row);
    if (!hashes.has(hashValue(value))) return isRest;
    const isNamed = known.get(mapKey(value)) ?? tokens.includes(valueToken(value, type));
    known.set(mapKey(value), isNamed);
    return isNamed !== isRest;
  };
}

/** What a `Map` can tell values of one type apart by. */
export function mapKey(value: Value): unknown {
  if (value === null || typeof value !== 'object') return value;
  return JSON.stringify(value, (_, it) => (typeof it === 'bigint' ? `${it}` : it));
}
