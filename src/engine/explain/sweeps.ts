// Walks that an index does answer, but which go over many rows for the sake of few results.
import { components, readByBlocks, scannedBy } from '../../plan/algebra/dependencies.ts';
import { holdKey } from '../../plan/algebra/equalities.ts';
import {
  type Block,
  type DerivedNode,
  groupCount,
  type Node,
  type RangeNode,
  type Variable,
} from '../../plan/algebra/node.ts';
import { isCall, type Scalar, subterms, TRUE, usesJust } from '../../plan/algebra/scalar.ts';
import type { Statistics } from '../../plan/maintain/estimates.ts';
import { isWalk, type JoinStep } from '../../plan/maintain/join-steps.ts';
import type { OrderedTrigger } from '../../plan/maintain/maintenance.ts';
import { isFixedLimit, sidesOf } from '../../plan/maintain/seek.ts';
import type { Caveat } from './costs.ts';
import { isSmall } from './places.ts';

/** A relation with more rows than this is not taken for a table of bounds, such as today's date. */
const FEW_ROWS = 100;

/** Finds the walks over all the rows on one side of a bound, where those are not the results. */
export function sweepsOf(node: DerivedNode, triggers: readonly OrderedTrigger[], statistics: Statistics): Caveat[] {
  const isLarge = (relation: Node) => statistics.rows(relation) > FEW_ROWS;
  const sweeps = triggers.flatMap(({ relation: changed, deltas }) =>
    deltas.flatMap(({ driver, block, steps }) =>
      steps.flatMap((step): Caveat[] => {
        if (step.kind === 'filter' || !isOneSided(step, driver, block)) return [];
        const { variable } = step.atom;
        const scanned = variable.relation as Node;
        const keys = block.outputs.slice(0, groupCount(node));
        const isOneGroup = keys.length > 0 && keys.every((it) => usesJust(it, driver)) && holdKey(keys, driver);
        const isReduced = (node.kind === 'aggregate' || node.kind === 'top') && !holdKey(keys, variable);
        const pairsAll = isReduced && step.kind === 'each' && isLarge(changed) && isLarge(scanned);
        const isSifted = node.kind === 'range' && block.outputs[0] === TRUE && node.answers[0].args[0] !== TRUE;
        return isOneGroup || pairsAll || isSifted ? [{ kind: 'sweep', node, changed, scanned, wholeTable: true }] : [];
      }),
    ),
  );
  return node.kind === 'range' && triggers.length > 0 ? [...sweeps, ...ofRange(node, isLarge)] : sweeps;
}

function isOneSided(step: JoinStep, driver: Variable, { conditions }: Block): boolean {
  if (step.kind === 'filter' || !isWalk(step) || isSmall(step.atom.variable.relation as Node)) return false;
  const sides = sidesOf(step.seek?.limits.filter((limit) => !isFixedLimit(limit)) ?? []);
  const compares = (it: Scalar) =>
    isCall(it, 'less', 'lessOrEqual') && it.variables.includes(driver) && it.variables.includes(step.atom.variable);
  return sides === 1 || (sides === 0 && [...subterms(conditions)].some(compares));
}

function ofRange(node: RangeNode, isLarge: (relation: Node) => boolean): Caveat[] {
  const [asker] = node.blocks;
  const [outer, inner = outer] = node.blocks.map((block) => readByBlocks([block])[0]);
  if (!outer) return [];
  const caveats: Caveat[] = [];
  const add = (kind: 'sweep' | 'retotal' | 'rerun', changed: Node, scanned: Node) =>
    caveats.push({ kind, node, changed, scanned, wholeTable: true });
  const parts = asker.outputs.slice(node.keyTypes.length + 1);
  const [test, ...columns] = node.answers;
  const parameters = test.op === 'lambda' ? test.parameters : [];
  const isShown = (place: number) => columns.some(({ args }) => args[0].variables.includes(parameters[place]));

  if (node.ends.length === 1) {
    if (node.measures.some(({ kind }) => kind === 'middles')) add('sweep', outer, inner);
    const totals = node.measures.filter(({ kind }) => kind === 'count' || kind.startsWith('sum'));
    const isHidden = totals.length > 0 && !totals.some(({ results }) => isShown(parts.length + results[0]));
    if (isHidden && (outer === inner || isLarge(outer))) add('retotal', inner, outer);
  }
  const sides = components(asker);
  const askers = scannedBy(asker);
  // A count of the distinct values up to each bound has every bound ask about every value.
  if (sides.length > 1 && askers.every((it) => it.kind === 'aggregate' && isLarge(it)))
    add('sweep', askers[0], askers[1]);
  // If a bound comes from a row that is joined with all the others, they all ask again when it moves.
  for (const side of sides) {
    const places = [...parts.keys()].filter((i) => parts[i].variables.some((variable) => side.has(variable)));
    const [changed, scanned] = [side, sides.find((it) => it !== side) ?? []].map(([variable]) => variable?.relation);
    const isBound = node.ends.some(({ bound }) => places.includes(bound));
    if (isBound && !places.some(isShown) && changed && scanned && !isSmall(scanned)) add('rerun', changed, scanned);
  }
  return caveats;
}
