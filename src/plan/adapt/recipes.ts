import { readByBlocks } from '../algebra/dependencies.ts';
import { restricted, UNIT } from '../algebra/form.ts';
import { type Block, type DerivedNode, type Join, measuresOf, type Node, scalarsOf } from '../algebra/node.ts';
import { outputsOf } from '../algebra/outputs.ts';
import { type Scalar, TRUE } from '../algebra/scalar.ts';
import { type BlockChange, type FormerBlock, restated } from './block-change.ts';
import { inTermsOf, type NodeChange } from './node-change.ts';
import { type Pass, PURPOSES } from './passes.ts';
import { RowReader } from './stored-row.ts';

/**
 * A way to fill a new node. It first gets a baseline, from a `copy` of the former node's state and from passes. Its
 * `corrections` then stay unpublished, so that nodes above can start from their own former state and follow.
 */
export interface Recipe {
  readonly copy: boolean;
  readonly baseline: readonly Pass[];
  readonly corrections: readonly Pass[];
  /** The baseline has just the former node's rows, in the new node's columns. */
  readonly mirrors: boolean;
}

export function loading({ blocks }: DerivedNode): Recipe {
  const baseline = blocks.map((block): Pass => ({ purpose: 'load', block }));
  return { copy: false, baseline, corrections: [], mirrors: false };
}

/** Turns a recipe that carries each row of a bag over into one that copies the rows, and computes only their new columns. */
export function extending({ baseline: [carry] }: Recipe): Recipe {
  return { copy: true, baseline: [{ ...carry, purpose: 'extend' }], corrections: [], mirrors: true };
}

export function readByRecipe({ baseline, corrections }: Recipe): Node[] {
  const passes = [...baseline, ...corrections];
  const partners = passes.flatMap(({ recount }) => (recount ? [recount.added, recount.dropped] : []));
  return readByBlocks([...passes.map(({ block }) => block), ...partners.map((join) => ({ ...join, outputs: [] }))]);
}

/** What a recipe does, for `explain`. */
export function describeRecipe({ copy, baseline, corrections }: Recipe): string {
  const passes = [...baseline, ...corrections].map(({ purpose, fromStored }) =>
    fromStored && purpose !== 'carry' && purpose !== 'extend'
      ? `${PURPOSES[purpose]}, found among the former ones`
      : PURPOSES[purpose],
  );
  return [...new Set(copy ? ['copy the former state', ...passes] : passes)].join('; ');
}

/**
 * The baseline is a bulk `copy` of the former state, or a pass that will `carry` each former row over. That pass may
 * also `sift` the rows by the new generators and conditions, which costs less than taking many of them out again.
 */
export type Start = 'copy' | 'carry' | 'sift';

/** A recipe while the adaptation rules write it. */
export class RecipeDraft {
  /** The differences that no rule has dealt with yet. */
  readonly open: { gained: Block[]; lost: FormerBlock[]; tightened: BlockChange[]; loosened: BlockChange[] };
  readonly baseline: Pass[] = [];
  readonly corrections: Pass[] = [];
  /** The outputs that the new measures read. */
  readonly measureInputs: readonly number[];
  /** For each output of the node, its value from a stored row. It is null until a rule supplies it. */
  readonly outputs: (Scalar | null)[];
  /** What the carrying pass joins each stored row with, and tests. */
  joined: Join = UNIT;
  /** Null for a copy, and where the former node has several blocks, since a row does not tell which gave it. */
  readonly reader: RowReader | null;

  constructor(
    readonly change: NodeChange,
    readonly start: Start,
  ) {
    const { former, node, row, pairs, gained, lost, fields, measures } = change;
    const [tightened, loosened] = [pairs.filter((it) => it.tightened.length), pairs.filter((it) => it.loosened.length)];
    this.open = { gained: [...gained], lost: [...lost], tightened, loosened };
    this.measureInputs = measuresOf(node).flatMap((measure, i) =>
      measures[i] === undefined ? outputsOf(measure) : [],
    );
    this.outputs = this.outputsBy((i) => row.fields.find((field) => field === fields[i]) ?? null);
    this.reader = start === 'copy' || former.blocks.length > 1 ? null : new RowReader(row, pairs[0].before, true);
  }

  /** Adds a correction. It runs over the former node's rows instead, if those hold all that it and the `tests` read. */
  correct(pass: Pass, tests?: readonly Scalar[]): void {
    const { kind, blocks } = this.change.former;
    const canUseStored = tests && this.mirrors && blocks.length === 1 && kind !== 'window' && kind !== 'feed';
    this.corrections.push((canUseStored && this.overStored(pass, tests)) || pass);
  }

  /** Null if a stored row does not give all that the baseline needs. */
  finish(): Recipe | null {
    const { start, mirrors, change, joined, outputs } = this;
    const order = Object.keys(PURPOSES);
    const corrections = this.corrections.toSorted((a, b) => order.indexOf(a.purpose) - order.indexOf(b.purpose));
    if (start === 'copy') return { copy: true, baseline: this.baseline, corrections, mirrors };
    const join = this.reader ? restated(joined, this.reader.express) : UNIT;
    if (!join || !outputs.every((output) => output !== null)) return null;
    const found = this.reader?.joinFor([...outputs, ...scalarsOf(join)]) ?? UNIT;
    // A top holds an entry for every row, so going from those back to the tables saves nothing.
    if (change.former.kind === 'top' && found.atoms.length > 0) return null;
    const block = restricted({ ...join, atoms: [...found.atoms, ...join.atoms], outputs }, found.conditions);
    return { copy: false, baseline: [{ purpose: 'carry', fromStored: true, block }], corrections, mirrors };
  }

  private get mirrors(): boolean {
    return this.start !== 'sift' && this.joined === UNIT;
  }

  /** An output that only a former measure reads needs no value, since that measure's state is carried along. */
  private outputsBy(value: (output: number) => Scalar | null): (Scalar | null)[] {
    const { node, fields } = this.change;
    return node.blocks[0].outputs.map((_, i) =>
      i < fields.length || this.measureInputs.includes(i) ? value(i) : TRUE,
    );
  }

  private overStored(pass: Pass, tests: readonly Scalar[]): Pass | null {
    const { purpose, block, recount, selective } = pass;
    const { row, pairs, fields } = this.change;
    const { express } = new RowReader(row, pairs[0].before, false);
    const outputs = this.outputsBy((i) => fields[i] ?? express(block.outputs[i]));
    const [own, added] = [
      restated({ atoms: [], conditions: tests }, express),
      restated(recount?.added ?? UNIT, express),
    ];
    if (!own || !added || !outputs.every((output) => output !== null)) return null;
    const stored = { purpose, fromStored: true, block: { ...own, outputs } } as const;
    if (recount) return { ...stored, recount: { added, dropped: UNIT } };
    const overInput = selective?.[0].variables.length === 1 ? pass : undefined;
    return { ...stored, selective: own.conditions.slice(-1), overInput };
  }
}

/** A former block with the outputs that the baseline has given its results. Null if it cannot compute them all. */
export function withNewOutputs(change: NodeChange, block: FormerBlock): Block | null {
  const { former, node, row, fields, measures } = change;
  const outputs = node.blocks[0].outputs.map((_, i) => fields[i] && inTermsOf(block, row, fields[i]));
  if (!fields.every((_, i) => outputs[i] && holdsValue(node, i, outputs[i]))) return null;
  for (const [i, measure] of measuresOf(node).entries()) {
    const old = measures[i] === undefined ? [] : outputsOf(measuresOf(former)[measures[i]]);
    for (const [j, output] of outputsOf(measure).entries()) {
      const value = block.outputs[old[j]];
      // Two measures may now share an output for which this block had two different values.
      if (!value || (outputs[output] ?? value) !== value) return null;
      outputs[output] = value;
    }
  }
  return { ...block, outputs: outputs as Scalar[] };
}

function holdsValue({ columns }: DerivedNode, column: number, { type }: Scalar): boolean {
  return columns[column].nullable || !type.nullable;
}
