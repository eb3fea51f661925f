import type { Numbers } from './column.ts';

/**
 * The first row from `from` on whose cell is from `low` to `high`, or stands for a bigint; else `end`.
 * A loop that all queries share is compiled once, where a generated one would spend most of a scan warming up.
 */
export function nextWithin({ data, narrow }: Numbers, from: number, end: number, low: number, high: number): number {
  if (!narrow) return nextDouble(data as Float64Array, from, end, low, high);
  const least = Math.max(Math.ceil(low), -(2 ** 31));
  const most = Math.min(Math.floor(high), 2 ** 31 - 1);
  return least > most ? end : nextInteger(data as Int32Array, from, end, least | 0, (most - least) | 0);
}

/** One unsigned comparison tests both bounds, so that its branch is almost never taken. */
function nextInteger(data: Int32Array, from: number, end: number, least: number, width: number): number {
  let row = from;
  while (row < end && (data[row] - least) >>> 0 > width >>> 0) row++;
  return row;
}

function nextDouble(data: Float64Array, from: number, end: number, low: number, high: number): number {
  let row = from;
  while (row < end && (data[row] < low || (data[row] > high && data[row] <= Number.MAX_SAFE_INTEGER))) row++;
  return row;
}
