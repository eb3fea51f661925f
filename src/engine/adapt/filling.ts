// A small edit is over before V8 would have optimised code that was generated for it. So the passes of a large node run on
// the vectors that loads use, as far as they can, and code is generated only for the remainder.

import type { NodeChange } from '../../plan/adapt/node-change.ts';
import { type OrderedPass, orderPass, type Pass } from '../../plan/adapt/passes.ts';
import { readByBlocks } from '../../plan/algebra/dependencies.ts';
import { type DerivedNode, type Node, scalarsOf, type Variable } from '../../plan/algebra/node.ts';
import { wholeRecursion } from '../../plan/algebra/recursion.ts';
import { boundBy, type JoinStep } from '../../plan/maintain/join-steps.ts';
import type { Maintenance, OrderedTrigger } from '../../plan/maintain/maintenance.ts';
import type { Built } from '../circuit.ts';
import { compileRemainder, type Progress, type Remainder } from '../codegen/passes.ts';
import { compileMarkers } from '../codegen/readings.ts';
import type { Network, Planned } from '../network.ts';
import { tuning } from '../state/build-threshold.ts';
import { resized } from '../state/numbers.ts';
import { outputOf } from '../state/parts.ts';
import type { Relation } from '../state/relation.ts';
import { Unit } from '../state/unit.ts';
import { Chunk } from '../vectors/chunk.ts';
import { joining, type Take } from '../vectors/joins.ts';
import { canLoadByVectors, type Loadable, loadByVectors, suitVectors } from '../vectors/load.ts';
import { Scalars } from '../vectors/scalars.ts';
import { withScratch } from '../vectors/scratch.ts';
import { Results } from './results.ts';

/** The rows of one relation that have been used. */
export interface Reading {
  count: number;
  /** A bit for each row number, so that a row counts once. The entries of a top have no numbers. */
  marks: Int32Array;
}

/** Runs the passes that fill one new node. Their generated code reads `parts` and `formerParts`, and calls `reading`. */
export class Filling extends Unit {
  readonly parts: Built['parts'];
  readonly formerParts: Built['parts'] | undefined;
  private readonly orders = new Map<Pass, OrderedPass>();
  private readonly isLarge: boolean;

  constructor(
    private readonly network: Network,
    private readonly node: DerivedNode,
    private readonly built: Planned,
    private readonly change: NodeChange | null,
    private readonly readings: Map<unknown, Reading>,
  ) {
    super(network.state);
    this.parts = built.parts;
    this.formerParts = change ? network.instanceOf(change.former)?.parts : undefined;
    this.isLarge = inputRows(network, node) >= tuning.leastLoad && !wholeRecursion(node);
  }

  reading(relation: Relation): Reading {
    const reading = this.readings.get(relation) ?? { count: 0, marks: new Int32Array(0) };
    const words = (relation.end >> 5) + 1;
    if (reading.marks.length < words) reading.marks = resized(reading.marks, words);
    this.readings.set(relation, reading);
    return reading;
  }

  /** Marks the rows that the node's `triggers` join, from now until it is released. */
  watch(triggers: readonly OrderedTrigger[]): void {
    if (triggers.length > 0) this.network.start(compileMarkers(triggers), this);
  }

  /** The pass as nested loops. It is ordered once, whether it is first tried or not. */
  ordered(pass: Pass): OrderedPass {
    const ordered = this.orders.get(pass) ?? orderPass(pass, this.change?.row.variable ?? null, this.network);
    this.orders.set(pass, ordered);
    return ordered;
  }

  /** Whether `load` can run the passes. Of a former node, a first load can read only a bag, whose weights are its counts. */
  canLoad(passes: readonly Pass[]): boolean {
    const isPlain = ({ purpose }: Pass) =>
      purpose === 'load' || (purpose === 'carry' && this.change?.former.kind === 'bag');
    return (
      this.isLarge && passes.length > 0 && passes.every(isPlain) && canLoadByVectors(this.node, this.asLoads(passes))
    );
  }

  /** Fills an empty node as a first load does, which shows the rows at once. */
  load(passes: readonly Pass[]): void {
    const { node, parts, network, state } = this;
    loadByVectors(node as Loadable, this.asLoads(passes), parts, network, state, (steps, take) =>
      this.marking(steps, take),
    );
  }

  /** With `isCopy`, each former row has the same number in the node. */
  run(passes: readonly Pass[], isCopy: boolean): void {
    for (const pass of passes) {
      const isInPlace = isCopy && this.node.kind === 'bag' && !!pass.fromStored && pass.purpose !== 'extend';
      this.runPass(this.ordered(pass), isInPlace);
    }
  }

  private asLoads(passes: readonly Pass[]): Maintenance {
    return { ...this.built.maintenance, loads: passes.map((pass) => this.ordered(pass)) };
  }

  /** How many of the pass's steps run on vectors. The entries of a top, and a seek, need generated code. */
  private vectorStepsOf({ steps, block, fromStored }: OrderedPass): number {
    if (!this.isLarge || (fromStored && this.change?.former.kind === 'top')) return 0;
    if (!suitVectors(scalarsOf(block))) return 0;
    const first = steps.find(({ kind }) => kind !== 'filter');
    const fits = (step: JoinStep) =>
      step.kind === 'filter' ||
      (step.kind === 'probe' ? !step.seek : step === first && step.atom.kind === 'scan' && !step.seek);
    const end = steps.findIndex((step) => !fits(step));
    return first && fits(first) ? (end < 0 ? steps.length : end) : 0;
  }

  private runPass(pass: OrderedPass, isInPlace: boolean): void {
    const { network, node, change } = this;
    const steps = pass.steps.slice(0, this.vectorStepsOf(pass));
    const variables = boundBy(steps);
    const isMarked = steps.length > 0 && steps.length === pass.steps.length && !pass.partners;
    const scalars = new Scalars(network, this);
    const results = new Results(pass, change, outputOf(this), scalars);
    const direct = isMarked ? results.taking(node, isInPlace) : null;
    const progress: Progress = { steps: steps.length, variables, isMarked };
    const remainder = direct
      ? null
      : network.start<Remainder>(compileRemainder(node, change, pass, isInPlace, progress), this);
    if (steps.length === 0) remainder?.take(1, []);
    else {
      const take: Take =
        direct ??
        ((chunk) =>
          remainder?.take(
            chunk.size,
            variables.map((it) => chunk.get(it) as Int32Array),
          ));
      const join = joining(steps, scalars, isMarked ? this.marking(steps, take) : take);
      withScratch(this.state.dictionary, (scratch) => join(new Chunk(scratch, 1)));
    }
    (remainder ?? results).end();
  }

  /** Gives what marks the rows that the steps have bound as read, and then passes them on. */
  private marking(steps: readonly JoinStep[], take: Take): Take {
    const storageOf = ({ relation }: Variable) => this.network.storageOf(relation as Node) as Relation;
    const read = boundBy(steps).map((variable) => [variable, this.reading(storageOf(variable))] as const);
    return (chunk) => {
      for (const [variable, reading] of read)
        reading.count += markAll(reading.marks, chunk.get(variable) as Int32Array);
      take(chunk);
    };
  }
}

export function inputRows(network: Network, { blocks }: DerivedNode): number {
  return readByBlocks(blocks).reduce((sum, input) => sum + network.rows(input), 0);
}

/** Sets the bit of each row, and gives how many were not set before. */
function markAll(marks: Int32Array, rows: Int32Array): number {
  let fresh = 0;
  for (let i = 0; i < rows.length; i++) {
    const row = rows[i];
    const word = marks[row >> 5];
    fresh += (~word >> row) & 1;
    marks[row >> 5] = word | (1 << row);
  }
  return fresh;
}
