// Selects the bindings of a chunk that pass some conditions.
import { isCall, type Scalar } from '../../plan/algebra/scalar.ts';
import { cellKind } from '../codegen/cells.ts';
import type { Chunk } from './chunk.ts';
import { holdsBig, selectDoubles, selectInts, selectLess, selectSame } from './kernels.ts';
import { hasKernel, type Scalars, TRUE_CELL } from './scalars.ts';
import type { Scratch, Vector } from './scratch.ts';

/** The cells from `low` to `high`, or with a `flip` of 1 all others. Those above `limit` stand for bigints. */
export interface Bounds {
  readonly low: number;
  readonly high: number;
  readonly limit: number;
  readonly flip: number;
}

/** Some conditions that are tested together. With `bounds`, they say no more than that the `column` is within those. */
export interface Filter {
  readonly conditions: readonly Scalar[];
  readonly column?: Scalar & { op: 'column' };
  readonly bounds?: Bounds;
}

const MOST = Number.MAX_VALUE;
const IS_TRUE: Bounds = { low: TRUE_CELL, high: TRUE_CELL, limit: Infinity, flip: 0 };
export const NOT_ZERO: Bounds = { low: 0, high: 0, limit: Infinity, flip: 1 };
/** What a selection gives once it has met a cell that stands for a bigint, which says nothing of its size. */
export const MET_BIG = -1;

/** The conditions in their order, with the bounds on each column taken together. */
export function filtersOf(conditions: readonly Scalar[], scalars: Scalars): Filter[] {
  const filters: Filter[] = [];
  for (const condition of conditions) {
    const filter = filterOf(condition, scalars);
    const { column, bounds } = filter;
    const at = bounds?.flip === 0 ? filters.findIndex((it) => it.column === column && it.bounds?.flip === 0) : -1;
    const other = at >= 0 && filters[at].bounds;
    if (!bounds || !other) filters.push(filter);
    else {
      const [low, high] = [Math.max(bounds.low, other.low), Math.min(bounds.high, other.high)];
      const both = { low, high, limit: Math.min(bounds.limit, other.limit), flip: 0 };
      filters[at] = { conditions: [...filters[at].conditions, condition], column, bounds: both };
    }
  }
  return filters;
}

function filterOf(condition: Scalar, scalars: Scalars): Filter {
  const conditions = [condition];
  const flip = +isCall(condition, 'not');
  const test = flip ? condition.args[0] : condition;
  const column = test.op === 'column' ? test : test.args.find((arg) => arg.op === 'column');
  if (column?.op !== 'column') return { conditions };
  const within = (low: number, high: number, limit = MOST) => ({
    conditions,
    column,
    bounds: { low, high, limit, flip },
  });
  if (test === column) return within(TRUE_CELL, TRUE_CELL);
  const value = isCall(test, 'isNull') ? null : test.args.find((arg) => arg.op === 'constant')?.value;
  if (value !== undefined && isCall(test, 'same', 'isNull')) {
    const cell = scalars.column(column).find(value);
    return within(cell, cell);
  }
  const isStrict = isCall(test, 'less');
  if (typeof value !== 'number' || !(isStrict ? column.type.kind !== 'float' : isCall(test, 'lessOrEqual')))
    return { conditions };
  const limit = cellKind(column.type) === 'exact' ? Number.MAX_SAFE_INTEGER : MOST;
  // The opposite of a limit is a limit, which can be taken together with others. Null is below all, and fails every test.
  if (flip && column.type.kind !== 'float' && (test.args[0] !== column || !column.type.nullable)) {
    const [low, high] = test.args[0] === column ? [value + +!isStrict, MOST] : [-Infinity, value - +!isStrict];
    return { conditions, column, bounds: { low, high, limit, flip: 0 } };
  }
  return test.args[0] === column ? within(-MOST, value - +isStrict, limit) : within(value + +isStrict, MOST, limit);
}

export function filtered(chunk: Chunk, { conditions, column, bounds }: Filter, scalars: Scalars): Chunk {
  const places = chunk.scratch.ints(chunk.size);
  const count =
    column && bounds
      ? selectWithin(chunk.scratch, scalars.cells(chunk, column), 0, bounds, places)
      : compare(chunk, conditions[0], scalars, places);
  if (count !== MET_BIG) return chunk.only(places.subarray(0, count));
  let rest = chunk;
  for (const condition of conditions)
    if (rest.size > 0) rest = within(rest, scalars.cells(rest, condition, 'coded'), IS_TRUE);
  return rest;
}

/** The bindings whose `cells` are within the bounds. None may stand for a bigint. */
export function within(chunk: Chunk, cells: Vector, bounds: Bounds): Chunk {
  const places = chunk.scratch.ints(chunk.size);
  return chunk.only(places.subarray(0, selectWithin(chunk.scratch, cells, 0, bounds, places)));
}

/** Lists the places, counted from `first`, of the cells within the bounds. It gives how many there are, or `MET_BIG`. */
export function selectWithin(scratch: Scratch, cells: Vector, first: number, bounds: Bounds, out: Int32Array): number {
  const { low, high, limit, flip } = bounds;
  if (cells instanceof Float64Array) {
    const doubles = scratch.doubles(3);
    doubles.set([low, high, limit]);
    return selectDoubles(cells, first, doubles, flip, out);
  }
  const least = Math.max(Math.ceil(low), -(2 ** 31));
  const most = Math.min(Math.floor(high), 2 ** 31 - 1);
  // No integer is outside a width of all the bits.
  if (least > most) return selectInts(cells, first, 0, -1, flip ^ 1, out);
  return selectInts(cells, first, least | 0, (most - least) | 0, flip, out);
}

/** As `selectWithin`, for a comparison of two scalars. It gives `MET_BIG` for any condition that it cannot test. */
function compare(chunk: Chunk, condition: Scalar, scalars: Scalars, out: Int32Array): number {
  const flip = +isCall(condition, 'not');
  const test = flip ? condition.args[0] : condition;
  if (!isCall(test, 'same', 'less', 'lessOrEqual') || !test.args.every(hasKernel)) return MET_BIG;
  const [kind, other] = test.args.map(({ type }) => cellKind(type));
  if (kind !== other || (kind === 'coded' && !isCall(test, 'same'))) return MET_BIG;
  const [a, b] = test.args.map((arg) => scalars.doubles(chunk, arg));
  if (isCall(test, 'same')) return selectSame(a, b, flip, out);
  if (kind === 'exact' && (holdsBig(a) || holdsBig(b))) return MET_BIG;
  return selectLess(a, b, +isCall(test, 'lessOrEqual'), flip, out);
}
