import { BOOL, INT, nullable, type Type } from '../../core/typed/type.ts';
import {
  type AggregateNode,
  type Block,
  type Extent,
  type Measure,
  type MeasureKind,
  nextId,
  type WindowMeasureKind,
  type WindowNode,
} from '../algebra/node.ts';
import { blocksOf, commonType, Outputs, transposed } from '../algebra/outputs.ts';
import type { Scalar } from '../algebra/scalar.ts';
import type { Planner } from './planner.ts';

/** Blocks that use no variables of enclosing queries. Their first `keyCount` outputs are a key. */
export interface Keyed {
  readonly blocks: readonly Block[];
  readonly keyCount: number;
}

export interface MeasureRequest<Kind = MeasureKind> {
  readonly kind: Kind;
  readonly descending?: readonly boolean[];
  readonly fraction?: string;
  /** The type of the result, for sums and `collect`. */
  readonly type?: Type;
}

export type WindowRequest = MeasureRequest<WindowMeasureKind> & Extent;

/** An aggregate that is wanted. Its blocks are canonical, and `inputs` has each input of the measure for each block. */
export interface AggregateRequest {
  readonly blocks: readonly Block[];
  readonly measure: MeasureRequest | null;
  readonly inputs: readonly Scalar[][];
}

export interface Placement {
  readonly node: AggregateNode;
  /** For each key column of the node, which of the given keys it is. */
  readonly keyOrder: readonly number[];
  /** The columns of the measure's results. */
  readonly results: readonly number[];
}

/** Finds or drafts the aggregate of some keyed blocks, and gives it a measure of their other outputs. */
export function placeAggregate(planner: Planner, keyed: Keyed, measure: MeasureRequest | null): Placement {
  const blocks = keyed.blocks.map((block) => planner.canonical(block));
  const outputs = transposed(blocks.map((block) => block.outputs));
  // The keys are sorted, so that two subqueries which name them in different orders can share a node.
  const keyOrder = outputs
    .slice(0, keyed.keyCount)
    .map((_, i) => i)
    .sort((a, b) => outputs[a].reduce((order, scalar, i) => order || scalar.id - outputs[b][i].id, 0));
  const keys = keyOrder.map((i) => outputs[i]);
  const signature = JSON.stringify([blocks.map(atomIdsOf), keys.map((key) => key.map((scalar) => scalar.id))]);
  const candidates = planner.aggregates.get(signature) ?? [];
  planner.aggregates.set(signature, candidates);
  const inputs = outputs.slice(keyed.keyCount);
  for (const node of candidates) {
    const results = planner.rules.first('aggregate', node, { blocks, measure, inputs }, planner);
    if (results) return { node, keyOrder, results };
  }
  const node = planner.draft<AggregateNode>({
    kind: 'aggregate',
    id: nextId(),
    columns: keys.map(commonType),
    blocks: blocksOf(blocks, transposed(keys)),
    keyCount: keys.length,
    measures: [],
  });
  candidates.push(node);
  return { node, keyOrder, results: measure ? addMeasure(node, measure, inputs, null) : [] };
}

/** A value that is equal for canonical blocks with the same atoms. */
export function atomIdsOf({ atoms }: Block) {
  return atoms.map((atom) => [atom.kind, atom.variable.id, atom.kind !== 'scan' && atom.source.id]);
}

/** Gives the columns of the measure's results. The node gains the measure unless it has it already. */
export function addMeasure<N extends AggregateNode | WindowNode>(
  node: N,
  { kind, descending = [], type = INT, fraction, ...extent }: N extends WindowNode ? WindowRequest : MeasureRequest,
  inputs: readonly Scalar[][],
  filter: readonly Scalar[] | null,
): readonly number[] {
  const outputs = new Outputs();
  for (const output of transposed(node.blocks.map((block) => block.outputs))) outputs.append(output);
  const wanted = {
    kind,
    inputs: inputs.map((input) => outputs.add(input)),
    descending,
    filter: filter && outputs.add(filter),
    ...(fraction && { fraction }),
    ...extent,
  };
  const measures: Measure<WindowMeasureKind>[] = node.measures;
  const describe = (measure: Omit<Measure<WindowMeasureKind>, 'results'> & Partial<Extent>) =>
    JSON.stringify([
      measure.kind,
      measure.inputs,
      measure.descending,
      measure.filter,
      measure.fraction,
      measure.from,
      measure.to,
    ]);
  const existing = measures.find((measure) => describe(measure) === describe(wanted));
  if (existing) return existing.results;
  node.blocks.splice(0, node.blocks.length, ...outputs.blocksOf(node.blocks));
  const results = resultTypes(kind, inputs.map(commonType), type).map((result) => node.columns.push(result) - 1);
  measures.push({ ...wanted, results });
  return results;
}

function resultTypes(kind: WindowMeasureKind, inputs: readonly Type[], type: Type): Type[] {
  switch (kind) {
    case 'own':
      return [inputs[0]];
    case 'copy':
    case 'rank':
    case 'denseRank':
      return [INT];
    case 'head':
    case 'last':
    case 'first':
      return inputs.map((input) => nullable(input));
    case 'middles':
      return [nullable(inputs[0]), nullable(inputs[0])];
    case 'exists':
      return [BOOL];
    case 'sumFloat':
      return [nullable(type)];
    case 'count':
    case 'sumExact':
    case 'sumDecimal':
    case 'collect':
      return [nullable(type, false)];
  }
}
