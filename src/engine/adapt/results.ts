// Adds the results of a pass to its node, a chunk at a time. Unlike in a first load, the node may have rows already, and
// what it takes in must wait to be published.

import type { NodeChange } from '../../plan/adapt/node-change.ts';
import type { Pass } from '../../plan/adapt/passes.ts';
import type { AggregateNode, DerivedNode } from '../../plan/algebra/node.ts';
import { columnOf, type Scalar } from '../../plan/algebra/scalar.ts';
import { ForestLoad } from '../state/batch.ts';
import { type Groups, type Tally, tooManyElements } from '../state/groups.ts';
import { type Count, ExactSum, type First } from '../state/measures.ts';
import type { Chunk } from '../vectors/chunk.ts';
import { filtersOf } from '../vectors/filters.ts';
import { Grouping, writeCells } from '../vectors/grouping.ts';
import { filtering, type Take } from '../vectors/joins.ts';
import { areInts, holdsBig, multiply, numberKeys } from '../vectors/kernels.ts';
import { append } from '../vectors/load.ts';
import { asColumns, findRows } from '../vectors/probes.ts';
import { arithmetic, type Scalars } from '../vectors/scalars.ts';
import type { Scratch, Vector } from '../vectors/scratch.ts';
import { Totals } from '../vectors/totals.ts';

/** Results for up to about this many groups are summed before they are added to the node. */
const RECENT_GROUPS = 4096;
/** New rows go to the end of a bag, all at once, unless more than this share of its rows are free. */
const MOST_FREE_SHARE = 0.125;

export class Results {
  private readonly sign: number;
  /** The entries that wait for the end of the pass. */
  private readonly loads: ForestLoad[] = [];

  constructor(
    private readonly pass: Pass,
    private readonly change: NodeChange | null,
    private readonly output: Tally,
    private readonly scalars: Scalars,
  ) {
    this.sign = pass.purpose === 'leave' ? -1 : 1;
  }

  /** Null if generated code must add the results. With `isInPlace`, each is a former row that has the same number in the node. */
  taking(node: DerivedNode, isInPlace: boolean): Take | null {
    const { change, pass, output, sign } = this;
    if (change && pass.purpose === 'extend') return this.extending(change);
    if (node.kind === 'aggregate') return this.aggregating(node);
    if (node.kind !== 'bag') return null;
    return (chunk) => {
      const rows = change && isInPlace ? (chunk.get(change.row.variable) as Int32Array) : this.rowsOf(chunk, true);
      // This brings the counts into the processor's cache.
      chunk.scratch.read(output.counts, rows);
      output.countAll(rows, narrowed(chunk.scratch, this.countsOf(chunk)), sign);
    };
  }

  end(): void {
    for (const load of this.loads) load.flush();
  }

  /** Fills the new columns of a bag. */
  private extending({ row, fields }: NodeChange): Take {
    const { outputs } = this.pass.block;
    const { columns } = this.output;
    const added = [...outputs.keys()].filter((i) => !row.fields.includes(fields[i] as Scalar));
    return (chunk) => {
      const rows = chunk.get(row.variable) as Int32Array;
      for (const i of added) {
        const [column, cells] = [columns[i], this.scalars.cells(chunk, outputs[i], columns[i].kind)];
        if (chunk.scratch.isRun(rows) && column.backing === null) writeCells(column, rows[0], cells);
        else for (let at = 0; at < rows.length; at++) column.setCell(rows[at], cells[at]);
      }
    };
  }

  private aggregating(node: AggregateNode): Take | null {
    const { output, sign, pass } = this;
    const adders = node.measures.map((_, i) => this.adding(node, i));
    if (!adders.every((add) => add !== null)) return null;
    return (chunk) => {
      const { scratch, size } = chunk;
      const rows = this.rowsOf(chunk, false);
      const [numbers, firsts] = [scratch.ints(size), scratch.ints(size + 1)];
      const count = numberKeys(rows, scratch.ints(RECENT_GROUPS).fill(0), numbers, firsts);
      const groups = scratch.gather(rows, firsts.subarray(0, count)) as Int32Array;
      chunk.set('groups', numbers);
      const weights = this.countsOf(chunk) ?? scratch.doubles(size).fill(1);
      if (holdsBig(weights)) throw tooManyElements();
      const counts = totalsOf(chunk, count, weights);
      if (counts.excess.length > 0) throw tooManyElements();
      output.countAll(groups, counts.cells(count), pass.purpose === 'measure' ? 0 : sign);
      for (const add of adders) add(chunk, groups);
    };
  }

  /** Gives what adds a chunk to a measure, if vectors can. The chunk's own `groups` are places among the given ones. */
  private adding({ measures }: AggregateNode, place: number): ((chunk: Chunk, groups: Int32Array) => void) | null {
    const { pass, change, scalars, sign } = this;
    const { kind, inputs, filter, descending } = measures[place];
    const measure = (this.output as Groups).measures[place];
    const old = pass.fromStored || pass.purpose === 'measure' ? change?.measures[place] : undefined;
    // The group's own count needs nothing more.
    if ((inputs.length === 0 && filter === null && kind !== 'first') || (old !== undefined && !pass.fromStored))
      return () => {};
    const isSum = kind === 'count' || kind === 'sumExact';
    if (!isSum && (old !== undefined || (kind !== 'exists' && (kind !== 'first' || inputs.length === 0)))) return null;
    // A former group shows just the total that it holds.
    const terms =
      change && old !== undefined
        ? [columnOf(change.row.variable, (change.former as AggregateNode).measures[old].results[0])]
        : inputs.map((input) => pass.block.outputs[input]);
    const load = kind === 'first' ? new ForestLoad(scalars.unit, measure as First, descending) : null;
    if (load) this.loads.push(load);
    const tests = filtersOf(filter === null || old !== undefined ? [] : [pass.block.outputs[filter]], scalars);
    return (all, groups) =>
      filtering(tests, scalars, (chunk) => {
        const { scratch, size } = chunk;
        const weights = old === undefined ? this.countsOf(chunk) : (chunk.get('weights') as Float64Array | undefined);
        if (load) {
          const signed = scratch.doubles(size).fill(sign);
          if (weights) multiply(signed, weights, signed);
          const parts = terms.map((term, i) => scalars.cells(chunk, term, load.columns[i].kind));
          append(load, scratch.gather(groups, chunk.get('groups') as Int32Array) as Int32Array, signed, parts);
          return;
        }
        let cells = terms.length > 0 ? scalars.doubles(chunk, terms[0]) : scratch.doubles(size).fill(1);
        if (weights) cells = arithmetic(scratch, 'multiplyExact', cells, weights);
        addTotals(measure as Count | ExactSum, groups, totalsOf(chunk, groups.length, cells), sign);
      })(all);
  }

  /** How often each binding counts, unless that is once. A former group stands for all the rows that were counted into it. */
  private countsOf(chunk: Chunk): Float64Array | undefined {
    const { change, scalars } = this;
    const { scratch } = chunk;
    const weights = chunk.get('weights') as Float64Array | undefined;
    if (!this.pass.fromStored || change?.former.kind !== 'aggregate') return weights;
    const { counts } = scalars.relation(change.former) as Tally;
    const own = scratch.widened(scratch.read(counts, chunk.get(change.row.variable) as Int32Array));
    if (weights) multiply(own, weights, own);
    return own;
  }

  /** The row of each result's key, which is opened if there is none. */
  private rowsOf(chunk: Chunk, isBag: boolean): Int32Array {
    const { output, scalars, pass } = this;
    const { primary, columns } = output;
    const keys = primary.columns.map(({ kind }, i) => scalars.cells(chunk, pass.block.outputs[i], kind));
    const free = output.end - 1 - primary.size;
    const isInMemory = [primary.slots, ...columns].every(({ backing }) => backing === null);
    if (!isBag || this.sign < 0 || keys.length < 2 || !isInMemory || free > MOST_FREE_SHARE * output.end)
      return openEach(output, chunk, keys);
    output.reserve(chunk.size + free);
    const grouping = new Grouping(output, 0, false);
    const rows = grouping.rowsOf(chunk, keys);
    grouping.finish();
    return rows;
  }
}

/** The keys of a few new groups may fill a chunk, so all are sought again after some have been opened. */
function openEach(tally: Tally, chunk: Chunk, keys: readonly Vector[]): Int32Array {
  const { primary, columns } = tally;
  for (let span = 64; ; span *= 8) {
    const rows = findRows(chunk, primary, keys);
    const from = rows.indexOf(0);
    if (from < 0) return rows;
    const cells = asColumns(primary, keys);
    for (let i = from; i < Math.min(from + span, rows.length); i++) {
      rows[i] ||= primary.findRow(cells, i);
      if (rows[i] !== 0) continue;
      rows[i] = tally.open();
      for (let part = 0; part < keys.length; part++) columns[part].setCell(rows[i], keys[part][i]);
      primary.add(rows[i]);
    }
  }
}

function totalsOf(chunk: Chunk, count: number, terms: Float64Array): Totals {
  const totals = new Totals();
  totals.add(chunk.scratch, chunk.get('groups') as Int32Array, count, terms);
  return totals;
}

function addTotals(measure: Count | ExactSum, groups: Int32Array, totals: Totals, sign: number): void {
  const cells = totals.cells(groups.length);
  if (measure instanceof ExactSum) {
    for (let i = 0; i < groups.length; i++) measure.add(groups[i], sign, cells[i]);
    totals.excess.forEach((excess, i) => {
      measure.add(groups[i], sign, excess);
    });
  } else for (let i = 0; i < groups.length; i++) measure.add(groups[i], sign * cells[i]);
}

/** Code that V8 has not yet optimised boxes each double that it reads. */
function narrowed(scratch: Scratch, cells: Float64Array | undefined): Vector | undefined {
  if (!cells || !areInts(cells)) return cells;
  const ints = scratch.ints(cells.length);
  ints.set(cells);
  return ints;
}
