import type { NodeChange } from '../../plan/adapt/node-change.ts';
import { orderPass, type Pass } from '../../plan/adapt/passes.ts';
import type { DerivedNode } from '../../plan/algebra/node.ts';
import type { OrderedTrigger } from '../../plan/maintain/maintenance.ts';
import type { Built } from '../circuit.ts';
import { compilePasses } from '../codegen/passes.ts';
import { compileMarkers } from '../codegen/readings.ts';
import type { Network } from '../network.ts';
import { resized } from '../state/numbers.ts';
import type { Relation } from '../state/relation.ts';
import { Unit } from '../state/unit.ts';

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

  constructor(
    private readonly network: Network,
    private readonly node: DerivedNode,
    built: Built,
    private readonly change: NodeChange | null,
    private readonly readings: Map<unknown, Reading>,
  ) {
    super(network.state);
    this.parts = built.parts;
    this.formerParts = change ? network.instanceOf(change.former)?.parts : undefined;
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

  /** With `isCopy`, each former row has the same number in the node. */
  run(passes: readonly Pass[], isCopy: boolean): void {
    if (passes.length === 0) return;
    const { network, node, change } = this;
    const ordered = passes.map((pass) => orderPass(pass, change?.row.variable ?? null, network));
    for (const pass of network.start<(() => void)[]>(compilePasses(node, change, ordered, isCopy), this)) pass();
  }
}
