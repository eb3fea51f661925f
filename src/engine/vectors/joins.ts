// Runs the steps of a join a chunk at a time. Each step is a function that passes on chunks to the next.
import { tickMany } from '../../core/values/limits.ts';
import { hasUnitWeights, type Node, type Variable } from '../../plan/algebra/node.ts';
import { boundBy, type JoinStep } from '../../plan/maintain/join-steps.ts';
import { compileIndex } from '../codegen/steps.ts';
import type { HashIndex } from '../state/hash-index.ts';
import type { Numbers } from '../state/numbers.ts';
import { CHUNKS, Chunk } from './chunk.ts';
import { type Bounds, type Filter, filtered, filtersOf, MET_BIG, NOT_ZERO, selectWithin, within } from './filters.ts';
import { countFrom, follow, multiply } from './kernels.ts';
import type { Scalars } from './scalars.ts';
import { cellsFrom, type Scratch } from './scratch.ts';

/** Takes in a chunk, which is never empty. */
export type Take = (chunk: Chunk) => void;

/** Gives what takes the one binding of no variables. Only the first loop may be a scan. */
export function joining(steps: readonly JoinStep[], scalars: Scalars, last: Take): Take {
  let take = last;
  let end = steps.length;
  for (let at = end - 1; at >= -1; at--) {
    const step = steps[at];
    if (step?.kind === 'filter') continue;
    const conditions = steps.slice(at + 1, end).flatMap((it) => (it.kind === 'filter' ? it.condition : []));
    const filters = filtersOf(conditions, scalars);
    if (!step) take = filtering(filters, scalars, take);
    else if (step.kind === 'each') take = scanning(step, filters, scalars, take);
    else take = probing(step, steps.slice(0, at), scalars, filtering(filters, scalars, take));
    end = at;
  }
  return take;
}

export function filtering(filters: readonly Filter[], scalars: Scalars, next: Take): Take {
  return (chunk) => {
    let rest = chunk;
    for (let i = 0; i < filters.length && rest.size > 0; i++) rest = filtered(rest, filters[i], scalars);
    if (rest.size > 0) next(rest);
  };
}

/** Leaves out the bindings whose row has no weight, and multiplies the weights of the others by their row's. */
function weighing(variable: Variable, mayBeAbsent: boolean, scalars: Scalars, next: Take): Take {
  const { weights } = scalars.relation(variable.relation);
  const hasUnits = hasUnitWeights(variable.relation as Node);
  if (hasUnits && !mayBeAbsent) return next;
  return (chunk) => {
    const { scratch } = chunk;
    let own = scratch.read(weights, chunk.get(variable) as Int32Array);
    if (!hasUnits) {
      const earlier = chunk.get('weights') as Float64Array | undefined;
      own = scratch.widened(own);
      if (earlier) multiply(earlier, own, own);
      chunk.set('weights', own);
    }
    const rest = within(chunk, own, NOT_ZERO);
    if (rest.size > 0) next(rest);
  };
}

/** A scan goes over the one column that its narrowest filter bounds, or else over the weights unless every row has one. */
function scanning(
  { atom, range }: JoinStep & { kind: 'each' },
  filters: readonly Filter[],
  scalars: Scalars,
  next: Take,
): Take {
  const { variable } = atom;
  const relation = scalars.relation(variable.relation);
  const { end, size, weights } = relation;
  const leading = filters.find(({ column }) => range && column === range.column) ?? filters[0];
  const after = (mayBeAbsent: boolean, others: readonly Filter[]) =>
    weighing(variable, mayBeAbsent, scalars, filtering(others, scalars, next));
  return ({ scratch }) => {
    const scan = new Scan(scratch, variable, end);
    if (leading?.column && leading.bounds && !leading.column.hasLookup) {
      const others = filters.filter((filter) => filter !== leading);
      scan.select(scalars.column(leading.column), leading.bounds, after(size < end - 1, others));
    }
    if (scan.from === end) return;
    if (size === end - 1) scan.selectAll(after(false, filters));
    else scan.select(weights, NOT_ZERO, after(false, filters));
  };
}

class Scan {
  /** The rows below this have been passed on. */
  from = 1;
  private readonly rows: Int32Array;

  constructor(
    private readonly scratch: Scratch,
    private readonly variable: Variable,
    private readonly end: number,
  ) {
    this.rows = scratch.ints(Math.min(CHUNKS.length, end));
  }

  /** Passes on the rows whose numbers are within the bounds. It stops short of a bigint. */
  select(numbers: Numbers, bounds: Bounds, take: Take): void {
    const { scratch, end, rows } = this;
    let [found, count] = [0, 0];
    const gather = () => {
      const cells = cellsFrom(numbers, this.from, Math.min(rows.length - found, end - this.from));
      count = selectWithin(scratch, scratch.resident(cells), this.from, bounds, rows.subarray(found));
      if (count === MET_BIG) return;
      found += count;
      this.from += cells.length;
      tickMany(count);
    };
    while (this.from < end && count !== MET_BIG) {
      for (found = 0; this.from < end && count !== MET_BIG && 2 * found < rows.length; ) scratch.during(gather);
      if (found === 0) return;
      this.pass(found, take);
    }
  }

  selectAll(take: Take): void {
    const { end, rows } = this;
    while (this.from < end) {
      const count = Math.min(rows.length, end - this.from);
      countFrom(this.from, rows);
      this.from += count;
      tickMany(count);
      this.pass(count, take);
    }
  }

  private pass(count: number, take: Take): void {
    const { scratch } = this;
    const chunk = new Chunk(scratch, count);
    scratch.ascending = chunk.set(this.variable, this.rows.subarray(0, count));
    scratch.during(() => take(chunk));
  }
}

function probing(step: JoinStep & { kind: 'probe' }, earlier: readonly JoinStep[], scalars: Scalars, next: Take): Take {
  const { variable } = step.atom;
  const index = indexOf(step, scalars);
  const take = weighing(variable, variable.relation?.kind !== 'table', scalars, next);
  const carried = ['weights' as const, ...boundBy(earlier)];
  return (chunk) => {
    const { scratch, size } = chunk;
    const firsts = chunk.set(variable, scalars.find(chunk, index, step.values));
    if (step.key.primary) {
      const rest = within(chunk, firsts, NOT_ZERO);
      if (rest.size > 0) take(rest);
      return;
    }
    const outer = chunk.fixed(carried);
    const [rows, origins] = [scratch.ints(size + CHUNKS.length), scratch.ints(size + CHUNKS.length)];
    let waiting = selectWithin(scratch, firsts, 0, NOT_ZERO, origins);
    rows.set(scratch.gather(firsts, origins.subarray(0, waiting)));
    while (waiting > 0) {
      const { links } = index;
      const end =
        links.flat.length > 0
          ? follow(links.flat as Int32Array, rows, origins, waiting, CHUNKS.length)
          : followStored(index, rows, origins, waiting);
      const count = Math.min(end, CHUNKS.length);
      tickMany(count);
      const inner = outer.at(origins.subarray(0, count));
      inner.set(variable, rows.subarray(0, count));
      scratch.during(() => take(inner));
      rows.copyWithin(0, count, end);
      origins.copyWithin(0, count, end);
      waiting = end - count;
    }
  };
}

/** As `follow`, but it reads only the pages that it needs. */
function followStored(index: HashIndex, rows: Int32Array, origins: Int32Array, length: number): number {
  let end = length;
  for (let i = 0; i < end && i < CHUNKS.length; i++) {
    rows[end] = index.next(rows[i]);
    origins[end] = origins[i];
    if (rows[end] !== 0) end++;
  }
  return end;
}

function indexOf({ atom, key }: JoinStep & { kind: 'probe' }, scalars: Scalars): HashIndex {
  const relation = scalars.relation(atom.variable.relation);
  if (key.primary) return relation.primary as HashIndex;
  const known = relation.indexes.find(({ name }) => name === key.name);
  const { unit, inputs } = scalars;
  return known ? unit.index(relation, key.name, [], known.reads) : inputs.start(compileIndex(atom, key), unit);
}
