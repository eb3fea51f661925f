import { compileTrials, outermost } from '../../codegen/trials.ts';
import { costOfCopy, costOfMerging, costOfPass, orderedParts, type Size, type Work } from '../../plan/adapt/cost.ts';
import type { NodeChange } from '../../plan/adapt/node-change.ts';
import { type OrderedPass, orderPass } from '../../plan/adapt/order.ts';
import type { Recipe } from '../../plan/adapt/recipes.ts';
import { Forest } from '../../runtime/state/forest.ts';
import { Groups } from '../../runtime/state/groups.ts';
import type { Relation } from '../../runtime/state/relation.ts';
import type { Unit } from '../../runtime/state/unit.ts';
import type { Value } from '../../runtime/value.ts';
import type { Built } from '../circuit.ts';
import type { Network } from '../network.ts';

const SAMPLED_ROWS = 256;
/** A sample ends early once it has reached this many rows of other relations. */
const SAMPLED_PARTNERS = 4096;
/** Its multiples, taken modulo one, spread evenly and fall in with no period of the data. */
const GOLDEN_RATIO = (Math.sqrt(5) - 1) / 2;

type Counts = { found: number; chased: number; results: number };
type Trial = (row: Value, work: Counts, most: number) => void;

/** What each recipe would cost, from trying its passes on a sample of rows. */
export function estimate(recipes: readonly Recipe[], change: NodeChange, network: Network, unit: Unit): number[] {
  const passes = recipes.map(({ baseline, corrections }) =>
    [...baseline, ...corrections].map((pass) => orderPass(pass, change.row.variable, network)),
  );
  const trials = network.start<Trial[]>(compileTrials(change, passes.flat()), unit);
  const size = sizeOf(change, network);
  const costOf = (pass: OrderedPass): number => {
    const work = workOf(pass, trials.shift() as Trial, change, network);
    const merges = pass.fromStored && change.former.kind === 'aggregate' && orderedParts(change.node) > 0;
    return costOfPass(work, change.node, size) + (merges ? costOfMerging(work.results / (size.rows || 1), size) : 0);
  };
  return recipes.map(({ copy }, i) => passes[i].reduce((sum, pass) => sum + costOf(pass), copy ? costOfCopy(size) : 0));
}

function sizeOf({ former }: NodeChange, network: Network): Size {
  const parts = network.instanceOf(former)?.parts ?? [];
  const tally = parts[former.kind === 'top' ? 1 : 0] as Relation;
  const forests = [...parts, ...(tally instanceof Groups ? tally.measures : [])].filter(
    (part) => part instanceof Forest,
  );
  return { rows: tally.size, entries: forests.reduce((sum, { entries }) => sum + entries, 0) };
}

function workOf(pass: OrderedPass, trial: Trial, change: NodeChange, network: Network): Work {
  const work = { found: 0, chased: 0, results: 0 };
  const reached = () => Math.max(work.found, work.chased);
  const { variable } = outermost(pass, change);
  if (!variable) {
    trial(0, work, SAMPLED_PARTNERS);
    const sizes = pass.block.atoms.map(({ variable: { relation } }) => (relation ? network.rows(relation) : 0));
    return { ...scaled(work, reached() > SAMPLED_PARTNERS ? Math.max(...sizes) / reached() : 1), scanned: 0 };
  }
  const { size, at } = variable.relation
    ? rowsOf(network.storageOf(variable.relation) as Relation)
    : entriesOf((network.instanceOf(change.former) as Built).parts);
  let tried = 0;
  for (; tried < Math.min(size, SAMPLED_ROWS) && reached() < SAMPLED_PARTNERS; tried++) {
    trial(at((tried * GOLDEN_RATIO) % 1), work, Number.POSITIVE_INFINITY);
  }
  return { ...scaled(work, size / (tried || 1)), scanned: size };
}

/** `at` gives the one that stands at some fraction of the way. */
interface Population {
  readonly size: number;
  at(fraction: number): Value;
}

function rowsOf({ end }: Relation): Population {
  return { size: end - 1, at: (fraction) => 1 + Math.floor(fraction * (end - 1)) };
}

function entriesOf(parts: Built['parts']): Population {
  const [, groups, top] = parts as [unknown, Groups, Forest];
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

function scaled({ found, chased, results }: Counts, factor: number): Counts {
  return { found: found * factor, chased: chased * factor, results: results * factor };
}
