import { samePresentType } from '../../core/typed/join.ts';
import type { Type } from '../../core/typed/type.ts';
import { invariant } from '../../core/values/invariant.ts';
import { readByBlocks } from '../algebra/dependencies.ts';
import { typeName } from '../algebra/name.ts';
import { type Block, type DerivedNode, heldCount, keeperOf, measuresOf } from '../algebra/node.ts';
import { typesOf } from '../algebra/outputs.ts';
import { substitution } from '../algebra/rewriter.ts';
import type { Scalar } from '../algebra/scalar.ts';
import {
  type BlockChange,
  changesRows,
  compareBlocks,
  type FormerBlock,
  restated,
  SearchBudget,
  samenessIn,
} from './block-change.ts';
import { RowReader, StoredRow } from './stored-row.ts';
import { type ColumnMap, type MatchColumns, type Translate, Vocabulary } from './vocabulary.ts';

/** How a node of a new plan differs from one of the former. */
export interface NodeChange {
  readonly former: DerivedNode;
  readonly node: DerivedNode;
  readonly row: StoredRow;
  readonly pairs: readonly BlockChange[];
  /** The new and the former blocks that are in no pair. */
  readonly gained: readonly Block[];
  readonly lost: readonly FormerBlock[];
  /** For each output that the node holds, its value from a stored row alone, if that gives it. */
  readonly fields: readonly (Scalar | null)[];
  /** For each measure, the place of the former one that is the same, if there is one. */
  readonly measures: readonly (number | undefined)[];
  readonly distance: number;
}

/** Whether recipes know how to fill a node of this kind from a former node, and another from it. If not, it is loaded. */
const IS_ADAPTABLE: Record<DerivedNode['kind'], boolean> = {
  bag: true,
  aggregate: true,
  top: true,
  window: true,
  range: false,
  feed: true,
  reached: false,
  expand: false,
};

/** Recipes know only the top that shows a plain count of its first rows. */
function isAdaptable(node: DerivedNode): boolean {
  return IS_ADAPTABLE[node.kind] && !(node.kind === 'top' && (node.skip || node.ties));
}

/** Null if no block of the one resembles a block of the other. */
export function compareNodes(
  former: DerivedNode,
  node: DerivedNode,
  matchColumns: MatchColumns,
  budget = new SearchBudget(),
): NodeChange | null {
  if (!isAdaptable(former) || !isAdaptable(node) || (former.kind === 'feed') !== (node.kind === 'feed')) return null;
  const vocabulary = new Vocabulary(readByBlocks(node.blocks), matchColumns);
  const blocks = node.blocks.map((block) => restatedBlock(block, vocabulary.own) as Block);
  const paired = pairBlocks(former.blocks, blocks, vocabulary, budget);
  const pairs = [...paired.values()];
  if (pairs.length === 0) return null;
  const gained = blocks.filter((block) => !pairs.some(({ after }) => after === block));
  const lost = former.blocks
    .filter((it) => !paired.has(it))
    .map((it) => restatedBlock(it, vocabulary.former(new Map())));
  const row = new StoredRow(former);
  const sameness = pairs.map(({ before }) => samenessIn(before));
  const agree = (old: number, output: number) =>
    pairs.every(({ before, after }, i) => sameness[i](before.outputs[old], after.outputs[output]));
  if (former.kind === 'window' || node.kind === 'window') {
    // A window can only be copied and corrected, so its rows may change but not what it holds of each.
    const isAlike = layoutOf(former) === layoutOf(node) && blocks[0].outputs.every((_, i) => agree(i, i));
    if (!isAlike || gained.length + lost.length > 0) return null;
  }
  const readers = pairs.map(({ before }) => new RowReader(row, before, false));
  const fields = node.columns.slice(0, heldCount(node)).map((_, output) => {
    const held = [output, ...row.fields.keys()].find((old) => old < row.fields.length && agree(old, output));
    if (held !== undefined) return row.fields[held];
    const holds = (value: Scalar) =>
      pairs.length === 1 ||
      pairs.every(({ before, after }, i) => sameness[i](inTermsOf(before, row, value), after.outputs[output]));
    const values = pairs.map(({ after }, i) => readers[i].express(after.outputs[output]));
    return values.find((value) => value?.variables.every((used) => used === row.variable) && holds(value)) ?? null;
  });
  const measures = measuresOf(node).map((measure) => {
    const { kind, inputs, descending, filter, fraction } = measure;
    const keepsEntries = keeperOf(measure, measuresOf(node)) === measure;
    const place = measuresOf(former).findIndex(
      (old) =>
        `${old.kind} ${old.inputs.length} ${old.descending}` === `${kind} ${inputs.length} ${descending}` &&
        old.fraction === fraction &&
        (!keepsEntries || keeperOf(old, measuresOf(former)) === old) &&
        old.inputs.every((input, i) => agree(input, inputs[i])) &&
        (old.filter === null || filter === null ? old.filter === filter : agree(old.filter, filter)),
    );
    return place < 0 ? undefined : place;
  });
  const unlike = 4 * (gained.length + lost.length) + (former.kind === node.kind ? 0 : 2);
  const distance = pairs.reduce((sum, pair) => sum + pair.distance, unlike);
  const size = Math.abs(former.columns.length - node.columns.length);
  return { former, node, row, pairs, gained, lost, fields, measures, distance: distance + size / 100 };
}

/** All that shapes a node's state, apart from what its blocks read. */
function layoutOf(node: DerivedNode): string {
  const [columns, blocks] = [node.columns, typesOf(node.blocks)].map((types) => types.map(typeName));
  return JSON.stringify({ ...node, id: 0, columns, blocks });
}

function restatedBlock(block: Block, translate: Translate): FormerBlock {
  const join = restated(block, translate);
  invariant(join, 'a block can be restated with its own variables');
  return { ...join, outputs: block.outputs.map(translate) };
}

/** Turns an expression of a stored row into one of the variables of the block that gave the row. */
export function inTermsOf(block: FormerBlock, row: StoredRow, value: Scalar): Scalar | null {
  const known = row.fields.flatMap((field, i) => (block.outputs[i] ? [[field, block.outputs[i]] as const] : []));
  const result = substitution(new Map(known)).scalar(value);
  return result.variables.includes(row.variable) ? null : result;
}

/** Whether the new node may have other results than the former, and not merely other columns of the same ones. */
export function changesContents({ former, node, pairs, gained, lost }: NodeChange): boolean {
  return gained.length + lost.length > 0 || pairs.some(changesRows) || cutOf(former) !== cutOf(node);
}

/** How many rows of each group the node shows. */
export function cutOf(node: DerivedNode): number {
  return node.kind === 'top' ? node.count : Number.POSITIVE_INFINITY;
}

/** Whether each held output is the former one in its place, so that rows are found and ordered as before. */
export function keepsKey({ former, node, row, fields }: NodeChange): boolean {
  const order = (of: DerivedNode) => (of.kind === 'top' ? `${of.keyCount} ${of.descending}` : of.kind);
  const isInPlace = (field: Scalar | null, i: number) => field === row.fields[i];
  return order(former) === order(node) && fields.length === row.fields.length && fields.every(isInPlace);
}

/** Where the former node's columns are in the new one. Null if a reader of the one would count other rows. */
export function columnMapOf(change: NodeChange): ColumnMap | null {
  const { former, node, row, fields, measures } = change;
  if (former.kind !== node.kind || (node.kind === 'top' && !keepsKey(change))) return null;
  if (node.kind === 'window') return [...node.columns.keys()];
  const places = row.fields.map((field, i) => {
    const place = fields[i] === field ? i : fields.indexOf(field);
    return place < 0 ? undefined : place;
  });
  if (node.kind === 'aggregate' && (places.length !== fields.length || places.includes(undefined))) return null;
  for (const [i, old] of measures.entries()) {
    if (old === undefined) continue;
    for (const [j, result] of measuresOf(former)[old].results.entries())
      places[result] = measuresOf(node)[i].results[j];
  }
  return places;
}

export function keepsEveryColumn(change: NodeChange): boolean {
  const places = columnMapOf(change);
  return change.former.columns.every((_, i) => places?.[i] !== undefined);
}

/** Whether a column of type `to` can hold the cells of one of type `from`. */
export function holdsCellsOf(to: Type, from: Type): boolean {
  return samePresentType(to, from) && (to.nullable || !from.nullable);
}

/** Gives former blocks their changes into new ones. The closest pairs are taken first. */
function pairBlocks(
  formers: readonly Block[],
  blocks: readonly Block[],
  vocabulary: Vocabulary,
  budget: SearchBudget,
): Map<Block, BlockChange> {
  const compared = (i: number, j: number) => {
    const change = compareBlocks(formers[i], blocks[j], vocabulary, budget);
    return change ? [{ former: formers[i], change, offset: Math.abs(i - j) }] : [];
  };
  const inPlace = formers.map((_, i) => (i < blocks.length ? compared(i, i) : []));
  // A block that is unchanged in its own place need not be compared with any other.
  const open = (all: readonly Block[]) => [...all.keys()].filter((i) => inPlace[i]?.[0]?.change.distance !== 0);
  const [candidates, rivals] = [inPlace.flat(), open(blocks)];
  for (const i of open(formers)) {
    for (const j of rivals) {
      if (budget.left <= 0) break;
      if (j !== i) candidates.push(...compared(i, j));
    }
  }
  candidates.sort((a, b) => a.change.distance - b.change.distance || a.offset - b.offset);
  const paired = new Map<Block, BlockChange>();
  const taken = new Set<Block>();
  for (const { former, change } of candidates) {
    if (paired.has(former) || taken.has(change.after)) continue;
    paired.set(former, change);
    taken.add(change.after);
  }
  return paired;
}
