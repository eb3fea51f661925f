import { tick } from '../../core/values/limits.ts';
import { type NumberArray, type Numbers, PAGE_LENGTH } from './numbers.ts';
import type { Relation } from './relation.ts';

// The outermost loop of a load or a query is one of these functions, and its body is a generated function. V8 optimises
// a function that is called often sooner, and better, than a loop that is already running.

export function scanRows({ end, weights }: Relation, visit: (row: number) => void): void {
  for (let row = 1; row < end; row++) {
    tick();
    if (weights.at(row) !== 0) visit(row);
  }
}

/** The sum of the rows' weights. */
export function totalWeight({ end, weights }: Relation): number {
  let total = 0;
  for (let start = 0; start < end; start += PAGE_LENGTH) {
    tick();
    const page = weights.flat.length === 0 && weights.backing?.pageAt(start);
    const [from, length] = [start === 0 ? 1 : 0, Math.min(PAGE_LENGTH, end - start)];
    total += page ? sumOf(page, from, length) : sumOf(weights.flat, start + from, start + length);
  }
  return total;
}

function sumOf(numbers: NumberArray, from: number, to: number): number {
  let sum = 0;
  for (let i = from; i < to; i++) sum += numbers[i];
  return sum;
}

/** As `scanRows`, but it may skip rows whose cell in `column` is not from `low` to `high`. */
export function scanWithin(
  { end, weights }: Relation,
  column: Numbers,
  low: number,
  high: number,
  visit: (row: number) => void,
): void {
  for (let row = 0; ; ) {
    row = nextWithin(column, row + 1, end, low, high);
    if (row >= end) return;
    tick();
    if (weights.at(row) !== 0) visit(row);
  }
}

/** The first row from `from` on whose cell is from `low` to `high` or stands for a bigint, or else `end`. */
function nextWithin({ flat, backing }: Numbers, from: number, end: number, low: number, high: number): number {
  if (flat.length > 0 || !backing) return nextIn(flat, from, end, low, high);
  for (let start = from - (from % PAGE_LENGTH); start < end; start += PAGE_LENGTH) {
    const length = Math.min(PAGE_LENGTH, end - start);
    const found = nextIn(backing.pageAt(start), Math.max(from - start, 0), length, low, high);
    if (found < length) return start + found;
  }
  return end;
}

function nextIn(cells: NumberArray, from: number, end: number, low: number, high: number): number {
  if (cells instanceof Float64Array) return nextDouble(cells, from, end, low, high);
  const least = Math.max(Math.ceil(low), -(2 ** 31));
  const most = Math.min(Math.floor(high), 2 ** 31 - 1);
  return least > most ? end : nextInteger(cells, from, end, least | 0, (most - least) | 0);
}

/** One unsigned comparison tests both bounds, so that its branch is almost never taken. */
function nextInteger(data: NumberArray, from: number, end: number, least: number, width: number): number {
  let row = from;
  while (row < end && (data[row] - least) >>> 0 > width >>> 0) row++;
  return row;
}

function nextDouble(data: Float64Array, from: number, end: number, low: number, high: number): number {
  let row = from;
  while (row < end && (data[row] < low || (data[row] > high && data[row] <= Number.MAX_SAFE_INTEGER))) row++;
  return row;
}
