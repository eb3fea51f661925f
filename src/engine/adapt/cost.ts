// Chooses between the recipes for a large node, by trying their passes on a sample of rows.

import type { Value } from '../../core/values/value.ts';
import type { NodeChange } from '../../plan/adapt/node-change.ts';
import type { OrderedPass } from '../../plan/adapt/passes.ts';
import { loading, type Recipe } from '../../plan/adapt/recipes.ts';
import { readByBlocks } from '../../plan/algebra/dependencies.ts';
import { ACCUMULATES, type DerivedNode, measuresOf, type Node } from '../../plan/algebra/node.ts';
import type { Built } from '../circuit.ts';
import { compileTrials, outermost } from '../codegen/passes.ts';
import type { Network } from '../network.ts';
import { spread } from '../samples.ts';
import { Forest } from '../state/forest.ts';
import { Groups, type Tally } from '../state/groups.ts';
import { outputOf, partsOf } from '../state/parts.ts';
import type { Relation } from '../state/relation.ts';
import { type Filling, inputRows } from './filling.ts';

export const costs = {
  /** With fewer rows than this in a node's inputs, the recipe that reads least is taken, whatever it costs. */
  largeFrom: 20_000,
  /** A former node with fewer rows and entries than this is copied, even if it could hand its state over. */
  handsOverFrom: 50_000,
};

/** Estimates are rough, so a recipe that costs slightly more than loading is still preferred to it. */
const LOADING_PENALTY = 1.05;
/** A recipe that touches no more than this share of the rows is taken without trying others. */
const FEW = 0.05;
const SAMPLED_ROWS = 256;
/** A sample ends early once it has reached this many rows of other relations. */
const SAMPLED_PARTNERS = 4096;

/** So many rows of an input are scanned in the time that one entry is copied and tested. */
const ROWS_PER_ENTRY = 8;
const MAX_SUMMED_GROUPS = 10_000;
const ROWS_IN_CACHE = 200_000;
/** About the nanoseconds that each takes, for one row or entry. Only their ratios matter. */
const COST = {
  scan: 4,
  find: 10,
  chase: 40,
  countInCache: 15,
  countInMemory: 170,
  order: 400,
  copyRow: 20,
  copyEntry: 25,
};

/** What a pass does, in rows. */
interface Work {
  scanned: number;
  /** Rows that are reached through a key, and rows that are reached along the chain of an index. */
  found: number;
  chased: number;
  results: number;
}

/** The former node's rows, the entries of its ordered groups, and the results that were counted into it. */
type Size = Record<'rows' | 'entries' | 'counted', number>;
type Trial = (row: Value, work: Work, most: number) => void;

/** The cheapest of the recipes, or null if loading is cheaper still. */
export function cheapest(
  first: Recipe,
  others: Iterable<Recipe>,
  change: NodeChange,
  network: Network,
  unit: Filling,
): Recipe | null {
  const { tally, entries } = contentsOf(network.instanceOf(change.former) as Built);
  const largestInput = Math.max(...readByBlocks(change.node.blocks).map((input) => network.rows(input)));
  const passes = [...first.baseline, ...first.corrections];
  if (passes.every(({ fromStored }) => fromStored) && tally.size + entries <= FEW * largestInput) return first;
  const size = sizeOf(tally, entries);
  // A copy with few corrections beats loading, which would scan the same rows and count nearly all of them again.
  const isEnough = ({ results, scanned }: Pick<Work, 'results' | 'scanned'>) =>
    first.copy && results <= FEW * size.counted && scanned <= 4 * size.counted;
  const ordered = passes.map((pass) => unit.ordered(pass));
  if (isEnough(boundOf(ordered, network))) return first;
  const [own] = estimate([first], change, size, network, unit);
  if (isEnough(own)) return first;
  const recipes = [first, ...others];
  const [loaded, ...rest] = estimate([loading(change.node), ...recipes.slice(1)], change, size, network, unit).map(
    ({ cost }) => cost,
  );
  const costs = [own.cost, ...rest];
  const least = Math.min(...costs);
  return least <= loaded * LOADING_PENALTY ? recipes[costs.indexOf(least)] : null;
}

/** Going over many ordered entries is slow, and they must be copied for it. Scanning an input of like size spares both. */
export function sparingEntries(recipe: Recipe, { former, node }: NodeChange, network: Network): Recipe {
  const { entries } = contentsOf(network.instanceOf(former) as Built);
  const isWorthIt =
    entries > 0 && entries >= costs.handsOverFrom && inputRows(network, node) <= ROWS_PER_ENTRY * entries;
  if (!recipe.copy || !isWorthIt) return recipe;
  return { ...recipe, corrections: recipe.corrections.map((pass) => pass.overInput ?? pass) };
}

/** A pass that scans a range of one column, and otherwise follows keys, has at most a result for each row in the range. That takes no trial. */
function boundOf(passes: readonly OrderedPass[], network: Network): Pick<Work, 'results' | 'scanned'> {
  const total = { results: 0, scanned: 0 };
  for (const { steps, partners } of passes) {
    const [scan, ...rest] = steps;
    const followsKeys =
      !partners && rest.every((step) => step.kind === 'filter' || (step.kind === 'probe' && step.key.primary));
    if (scan?.kind !== 'each' || !scan.range || !followsKeys) return { results: Infinity, scanned: Infinity };
    const relation = network.storageOf(scan.atom.variable.relation as Node) as Relation;
    const { size, at } = rowsOf(relation);
    const column = relation.byId[scan.range.column.index];
    const { range } = scan;
    const only = 'value' in range && range.value.op === 'constant' ? column.find(range.value.value) : 0;
    const { low, high } = 'value' in range ? { low: only, high: only } : range;
    for (let i = 0; i < SAMPLED_ROWS; i++) {
      const cell = column.at(at(spread(i)) as number);
      if (cell >= low && cell <= high) total.results += size / SAMPLED_ROWS;
    }
    total.scanned += size;
  }
  return total;
}

/** Each recipe's cost, with the number of rows that it scans and of the results that it gives. */
function estimate(recipes: readonly Recipe[], change: NodeChange, size: Size, network: Network, unit: Filling) {
  const passes = recipes.map(({ baseline, corrections }) =>
    [...baseline, ...corrections].map((pass) => unit.ordered(pass)),
  );
  const trials = network.start<Trial[]>(compileTrials(change, passes.flat()), unit);
  const merges = change.former.kind === 'aggregate' && orderedParts(change.node) > 0;
  return recipes.map(({ copy }, i) => {
    const total = { cost: copy ? COST.copyRow * size.rows + COST.copyEntry * size.entries : 0, results: 0, scanned: 0 };
    for (const pass of passes[i]) {
      const work = workOf(pass, trials.shift() as Trial, change, network);
      total.cost += costOfPass(work, change.node, size);
      if (merges && pass.fromStored) total.cost += COST.order * (work.results / (size.rows || 1)) * size.entries;
      total.results += work.results;
      total.scanned += work.scanned;
    }
    return total;
  });
}

function costOfPass({ scanned, found, chased, results }: Work, node: DerivedNode, size: Size): number {
  const spilled = node.kind === 'bag' ? 1 : Math.min(size.rows / ROWS_IN_CACHE, 1);
  const count = COST.countInCache + (COST.countInMemory - COST.countInCache) * spilled;
  return (
    COST.scan * scanned + COST.find * found + COST.chase * chased + (count + COST.order * orderedParts(node)) * results
  );
}

/** How many ordered structures each result enters. */
function orderedParts(node: DerivedNode): number {
  const ordered = measuresOf(node).filter(({ kind }) => ACCUMULATES[kind] === 'entries');
  return node.kind === 'top' || node.kind === 'window' ? 1 : ordered.length;
}

/** How many rows and entries a running node has. */
export function heldBy(built: Built): number {
  const { tally, entries } = contentsOf(built);
  return Math.max(tally.size, entries);
}

function contentsOf(built: Built) {
  const tally = 'groups' in built.parts ? built.parts.groups : outputOf(built);
  const forests = [...Object.values(built.parts), ...(tally instanceof Groups ? tally.measures : [])].filter(
    (part) => part instanceof Forest,
  );
  return { tally, entries: forests.reduce((sum, forest) => sum + forest.entries, 0) };
}

function sizeOf(tally: Tally, entries: number): Size {
  // Where the rows are many, their number will do: each was counted at least once.
  const counted =
    tally.size > MAX_SUMMED_GROUPS ? tally.size : [...tally.rows()].reduce((sum, row) => sum + tally.counts.at(row), 0);
  return { rows: tally.size, entries, counted: Math.max(counted, entries) };
}

function workOf(pass: OrderedPass, trial: Trial, change: NodeChange, network: Network): Work {
  const work = { scanned: 0, found: 0, chased: 0, results: 0 };
  const reached = () => Math.max(work.found, work.chased);
  const { variable } = outermost(pass, change);
  if (!variable) {
    trial(0, work, SAMPLED_PARTNERS);
    const sizes = pass.block.atoms.map(({ variable: { relation } }) => (relation ? network.rows(relation) : 0));
    return scaled(work, reached() > SAMPLED_PARTNERS ? Math.max(...sizes) / reached() : 1, 0);
  }
  const { size, at } = variable.relation
    ? rowsOf(network.storageOf(variable.relation) as Relation)
    : entriesOf(network.instanceOf(change.former) as Built);
  let tried = 0;
  for (; tried < Math.min(size, SAMPLED_ROWS) && reached() < SAMPLED_PARTNERS; tried++) {
    trial(at(spread(tried)), work, Number.POSITIVE_INFINITY);
  }
  return scaled(work, size / (tried || 1), size);
}

/** The rows or entries to sample. `at` gives the one that stands at some fraction of the way through them. */
interface Population {
  readonly size: number;
  at(fraction: number): Value;
}

function rowsOf({ end }: Relation): Population {
  return { size: end - 1, at: (fraction) => 1 + Math.floor(fraction * (end - 1)) };
}

function entriesOf(built: Built): Population {
  const { groups, entries: top } = partsOf<'top'>(built);
  const rows = [...groups.rows()];
  const at = (fraction: number) => {
    const place = fraction * rows.length;
    const row = rows[Math.floor(place)];
    const entry = groups.values(row);
    top.entryAt(row, Math.floor((place % 1) * top.sizeOf(row)), entry, entry.length);
    return entry;
  };
  return { size: rows.reduce((sum, row) => sum + top.sizeOf(row), 0), at };
}

function scaled({ found, chased, results }: Work, factor: number, scanned: number): Work {
  return { scanned, found: found * factor, chased: chased * factor, results: results * factor };
}
