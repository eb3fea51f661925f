// The first load of a large node, by vectors. Generated code runs some twenty times slower until V8 has optimised it, which
// takes as long as loading a few hundred thousand rows. So here a join passes on chunks of bindings, and each operation on
// a chunk is a small loop that all views share. Nothing reads the node yet, so its state is written a column at a time.
import { invariant } from '../../core/values/invariant.ts';
import { readByBlocks } from '../../plan/algebra/dependencies.ts';
import {
  type AggregateNode,
  type BagNode,
  type DerivedNode,
  type Measure,
  measuresOf,
  scalarsOf,
  type TopNode,
} from '../../plan/algebra/node.ts';
import { type Scalar, subterms } from '../../plan/algebra/scalar.ts';
import type { JoinStep } from '../../plan/maintain/join-steps.ts';
import type { Maintenance } from '../../plan/maintain/maintenance.ts';
import { isCostly } from '../codegen/scope.ts';
import { type Batch, ForestLoad } from '../state/batch.ts';
import { type Groups, type Tally, tooManyElements } from '../state/groups.ts';
import { type Count, ExactSum, Exists, type First } from '../state/measures.ts';
import { type Parts, partsOf } from '../state/parts.ts';
import type { State } from '../state/state.ts';
import { Unit } from '../state/unit.ts';
import { Chunk } from './chunk.ts';
import { filtersOf } from './filters.ts';
import { Grouping, writeCells } from './grouping.ts';
import { filtering, joining, type Take } from './joins.ts';
import { areInts, holdsBig } from './kernels.ts';
import { firstCells, plantLeaves } from './leaves.ts';
import { arithmetic, FALSE_CELL, type Inputs, Scalars, TRUE_CELL } from './scalars.ts';
import { type Scratch, type Vector, withScratch } from './scratch.ts';
import { Totals } from './totals.ts';

export type Loadable = AggregateNode | BagNode | TopNode;

/** Each part of a scalar may take a vector. */
const MOST_TERMS = 400;

/** Whether a block's scalars are few enough to have vectors, and none builds a collection or the like. */
export function suitVectors(scalars: readonly Scalar[]): boolean {
  return subterms(scalars).size <= MOST_TERMS && !scalars.some(isCostly);
}

/**
 * Generated code is still better where it seeks in an ordered index, where it computes a collection once for several uses,
 * and where a node that only grows can forget all but its first entries.
 */
export function canLoadByVectors(node: DerivedNode, { loads, triggers }: Maintenance): node is Loadable {
  const isMaintained = triggers.length > 0;
  const isSuited = ({ kind, inputs }: Measure) =>
    kind === 'count' ||
    kind === 'exists' ||
    kind === 'sumExact' ||
    (kind === 'first' && isMaintained && inputs.length > 0);
  if (node.kind !== 'bag' && node.kind !== 'aggregate' && !(node.kind === 'top' && isMaintained)) return false;
  const hasKernels = ({ block, steps }: Maintenance['loads'][number]) => {
    const loops = steps.filter((step) => step.kind !== 'filter');
    const scalars = scalarsOf(block);
    // The size of a table is known without a loop.
    if (!isMaintained && steps.length === 1 && scalars.every(({ op }) => op === 'constant')) return false;
    return (
      loops.every(({ kind, atom, seek }, i) => !seek && (kind === 'probe' || (i === 0 && atom.kind === 'scan'))) &&
      suitVectors(scalars)
    );
  };
  return measuresOf(node).every(isSuited) && loads.every(hasKernels);
}

export function loadByVectors(
  node: Loadable,
  { loads }: Maintenance,
  parts: Parts,
  inputs: Inputs,
  state: State,
  watching = (_steps: readonly JoinStep[], take: Take) => take,
): void {
  const unit = new Unit(state);
  try {
    withScratch(state.dictionary, (scratch) => {
      const scalars = new Scalars(inputs, unit);
      const load = new Load(node, parts, scalars);
      for (const { block, steps } of loads)
        scratch.during(() =>
          joining(steps, scalars, watching(steps, load.taking(block.outputs)))(new Chunk(scratch, 1)),
        );
      load.finish(scratch);
    });
  } finally {
    unit.release();
  }
}

/** What a new node has taken in so far. */
class Load {
  private readonly tally: Tally;
  private readonly grouping: Grouping;
  private readonly counts = new Totals();
  /** For each measure. One that is just the group's count has `counts`. */
  private readonly held: (Totals | ForestLoad)[];

  constructor(
    private readonly node: Loadable,
    private readonly parts: Parts,
    private readonly scalars: Scalars,
  ) {
    const tally = (node.kind === 'top' ? partsOf<'top'>({ parts }).groups : partsOf<'bag'>({ parts }).output) as Tally;
    invariant(tally.end === 1 && tally.listeners.length === 0, 'only a new node is loaded by vectors');
    const rows = Math.max(0, ...readByBlocks(node.blocks).map((input) => scalars.relation(input).end));
    const hasNullCells = tally.columns[0]?.kind !== 'coded' && node.blocks.some((it) => it.outputs[0]?.type.nullable);
    if (node.kind === 'top') partsOf<'top'>({ parts }).entries.batch.expected = rows;
    this.tally = tally;
    this.grouping = new Grouping(tally, rows, hasNullCells);
    this.held = measuresOf(node).map(({ kind, filter, descending }, i) => {
      if (kind === 'first') return new ForestLoad(scalars.unit, (tally as Groups).measures[i] as First, descending);
      return kind === 'sumExact' || filter !== null ? new Totals() : this.counts;
    });
    for (const own of this.held) if (own instanceof ForestLoad) own.expected = rows;
  }

  /** Gives what takes in the bindings of a block with these outputs. */
  taking(outputs: readonly Scalar[]): Take {
    const { node, scalars, grouping, counts } = this;
    const { columns } = this.tally.primary;
    const takes = measuresOf(node).flatMap(({ inputs, filter }, i) => {
      if (this.held[i] === counts) return [];
      const take = this.adding(
        this.held[i],
        inputs.map((input) => outputs[input]),
      );
      return filter === null ? take : filtering(filtersOf([outputs[filter]], scalars), scalars, take);
    });
    if (node.kind === 'top')
      takes.push(this.adding(partsOf<'top'>({ parts: this.parts }).entries.batch, outputs.slice(node.keyCount)));
    const count = this.adding(counts, []);
    return (chunk) => {
      const keys = columns.map(({ kind }, i) => scalars.cells(chunk, outputs[i], kind));
      chunk.set('groups', grouping.rowsOf(chunk, keys));
      const weights = chunk.get('weights') as Float64Array | undefined;
      if (weights && holdsBig(weights)) throw tooManyElements();
      count(chunk);
      if (counts.excess.length > 0) throw tooManyElements();
      for (const take of takes) take(chunk);
    };
  }

  finish(scratch: Scratch): void {
    const { node, tally, held } = this;
    const { end } = this.grouping;
    if (end === 1) return;
    this.grouping.finish();
    tally.counts.data = this.counts.cells(tally.counts.length);
    for (const [i, own] of held.entries()) {
      if (own instanceof ForestLoad)
        scratch.during(() => plantLeaves(scratch, own, measuresOf(node)[i].descending, end));
      this.show(i, own);
    }
    if (node.kind === 'bag') tally.weights.copy(tally.counts);
    else tally.weights.data.fill(1, 1, end);
    tally.size = end - 1;
    tally.version++;
    for (const index of tally.indexes) tally.state.fillIndex(index, tally.weights.all, end, tally.size);
    if (node.kind !== 'top') return;
    const { entries, output } = partsOf<'top'>({ parts: this.parts });
    entries.loadInto(output);
  }

  private adding(target: Totals | Batch, inputs: readonly Scalar[]): Take {
    const { scalars, grouping } = this;
    return (chunk) => {
      const { scratch, size } = chunk;
      const groups = chunk.get('groups') as Int32Array;
      const weights = chunk.get('weights') as Float64Array | undefined;
      if (!(target instanceof Totals)) {
        append(
          target,
          groups,
          weights,
          target.columns.map(({ kind }, i) => scalars.cells(chunk, inputs[i], kind)),
        );
        return;
      }
      let terms = inputs.length > 0 ? scalars.doubles(chunk, inputs[0]) : (weights ?? scratch.doubles(size).fill(1));
      if (weights && terms !== weights) terms = arithmetic(scratch, 'multiplyExact', terms, weights);
      target.add(scratch, groups, grouping.end, terms);
    };
  }

  /** Hands a measure its state, and writes its results as publishing would. */
  private show(place: number, held: Totals | ForestLoad): void {
    const groups = this.tally as Groups;
    const { end, columns, counts } = groups;
    const measure = groups.measures[place] as Count | ExactSum;
    const { results } = measuresOf(this.node)[place];
    if (!(held instanceof Totals)) {
      held.flush();
      for (const [part, result] of results.entries())
        writeCells(columns[result], 1, firstCells(held.forest, part, end, columns[result].find(null)));
      return;
    }
    const own = measure instanceof ExactSum ? measure.totals : (measure as Count).counts;
    if (own !== counts) own.data = held.cells(counts.length);
    const shown = columns[results[0]];
    if (!(measure instanceof Exists)) shown.data = own.all.slice();
    else if (own === counts) shown.data.fill(TRUE_CELL, 1, end);
    else for (let row = 1; row < end; row++) shown.put(row, own.at(row) > 0 ? TRUE_CELL : FALSE_CELL);
    held.excess.forEach((excess, row) => {
      (measure as ExactSum).add(row, 1, excess);
      groups.touch(row);
    });
  }
}

/** Adds a change for each of the `groups`. `parts` has a vector for each of the batch's columns. */
export function append(
  batch: Batch,
  groups: Int32Array,
  weights: Float64Array | undefined,
  parts: readonly Vector[],
): void {
  batch.makeRoom(groups.length);
  const { size } = batch;
  batch.groups.data.set(groups, size);
  if (weights && !areInts(weights)) batch.weights.widen();
  if (weights) batch.weights.data.set(weights, size);
  else batch.weights.data.fill(1, size, size + groups.length);
  batch.size += groups.length;
  for (const [i, cells] of parts.entries()) writeCells(batch.columns[i], size, cells);
}
