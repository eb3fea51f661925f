// A change to one side of a join walks the rows that it matches. That is its effect if the view shows a result for each,
// and a partial aggregate can spare it. What remains are the walks whose many rows are reduced to few results.
import { equalitiesOf, holdKey, isFixed, keyFollower } from '../../plan/algebra/equalities.ts';
import {
  type Block,
  type DerivedNode,
  groupCount,
  measuresOf,
  type Node,
  scalarsOf,
  type Variable,
} from '../../plan/algebra/node.ts';
import { isInLoop } from '../../plan/algebra/recursion.ts';
import { FALSE, isColumnOf, type Scalar, subterms } from '../../plan/algebra/scalar.ts';
import { isWalk, type JoinStep } from '../../plan/maintain/join-steps.ts';
import type { OrderedTrigger } from '../../plan/maintain/maintenance.ts';
import { type FarSide, farSideOf, farTermsOf, isMixed, isOnFarSide, partialOf } from '../../plan/maintain/partial.ts';
import { isFixedLimit, sidesOf } from '../../plan/maintain/seek.ts';
import type { Caveat } from './costs.ts';
import { hasSmallGroups } from './places.ts';

export interface Reduction {
  readonly changed: Node;
  readonly scanned: Node;
  /** Why the rows cannot be reduced ahead, in words that a user of the view can follow. */
  readonly reason: string;
}

/** The rows that one changed row matches by equalities. */
interface Walk {
  readonly driver: Variable;
  readonly far: FarSide;
  /** Each walked row has one such partner at most, as a fact has one row in a dimension. */
  readonly isDimension: boolean;
  /** Whether the scalar may differ from one walked row to the next. */
  varies(scalar: Scalar): boolean;
  /** Whether the scalars, with all that equals them, leave only a few of the variable's rows that are in the walk. */
  identify(scalars: readonly Scalar[], variable: Variable): boolean;
}

/** `own` are all the nodes of the view. */
export function reductionsOf(
  node: DerivedNode,
  triggers: readonly OrderedTrigger[],
  own: readonly DerivedNode[],
): Caveat[] {
  if (isInLoop(node) || !(node.kind === 'bag' || isReducing(node))) return [];
  return triggers.flatMap(({ relation: changed, deltas, gate, far: partial }) => {
    if (gate?.taken.every(({ isBound }) => isBound)) return [];
    return deltas.flatMap(({ driver, block, steps }): Caveat[] => {
      const walk = walkOf(driver, block, steps);
      if (!walk) return [];
      const reason =
        (partial ? keptApart(node, partial, walk) : reducedHere(node, walk)) ?? reducedLater(node, walk, own);
      const scanned = walk.far.facts.relation as Node;
      return reason ? [{ kind: 'reduce', node, changed, scanned, reason, wholeTable: true }] : [];
    });
  });
}

/** Null if the rows are taken to be few, or if no equality finds them, which is a cost of another kind. */
function walkOf(driver: Variable, rest: Block, steps: readonly JoinStep[]): Walk | null {
  const step = steps.find(isWalk);
  const block: Block = { ...rest, atoms: [{ kind: 'scan', variable: driver }, ...rest.atoms] };
  const far = step?.kind === 'probe' && farSideOf(block, [driver]);
  if (!far) return null;
  const isDimension = keyFollower(block)([far.facts]).has(driver);
  const sides = sidesOf(step.seek?.limits.filter((limit) => !isFixedLimit(limit)) ?? []);
  if (sides > 1 || (!isDimension && (sides > 0 || step.values.every(isFixed)))) return null;

  const { equalities } = equalitiesOf(block.conditions);
  const ties = equalities.filter(({ members }) => members.some((it) => farTermsOf(it, far).length === 0));
  const tied = ties.flatMap(({ members }) => members);
  const varies = (scalar: Scalar): boolean =>
    !tied.includes(scalar) && (scalar.op === 'column' ? isOnFarSide(scalar, far) : scalar.args.some(varies));
  const identify = (scalars: readonly Scalar[], variable: Variable) => {
    const equals = equalities.flatMap(({ members }) => (members.some((it) => scalars.includes(it)) ? members : []));
    const known = [...scalars, ...equals, ...(variable === driver ? [] : tied)];
    const relation = variable.relation as Node;
    if (!hasSmallGroups(relation)) return holdKey(known, variable);
    return [...Array(groupCount(relation)).keys()].every((i) => known.some((it) => isColumnOf(it, variable, i)));
  };
  // The rows that equal a group's own result, such as its latest, are ties.
  const isResult = (it: Scalar) =>
    it.op === 'column' &&
    driver.relation?.kind === 'aggregate' &&
    isColumnOf(it, driver, it.index) &&
    it.index >= driver.relation.keyCount;
  const areTies = ties.some(({ members }) => members.some(isResult) && members.some((it) => isOnFarSide(it, far)));
  return areTies || identify([], far.facts) ? null : { driver, far, isDimension, varies, identify };
}

function isReducing(node: DerivedNode): boolean {
  return node.kind === 'top' ? hasSmallGroups(node) : node.kind === 'aggregate';
}

/** Why the node itself must see every walked row, though it shows few of them. */
function reducedHere(node: DerivedNode, { driver, far, isDimension, identify }: Walk): string | null {
  const { outputs, conditions } = far.block;
  const keys = outputs.slice(0, groupCount(node));
  const fed = measuresOf(node).filter(({ filter }) => filter === null || outputs[filter] !== FALSE);
  const kinds = fed.map(({ kind }) => kind);
  const picks = node.kind === 'top' || kinds.includes('first') || kinds.includes('middles');
  // A row that asks about its matches must see them all once, as in any subquery.
  if (!picks || (!isDimension && identify(keys, driver))) return null;
  const hasOwnGroups = identify(keys, far.facts);
  // A group for each walked row is a result for each, unless the changed row is just one more candidate in it.
  if (hasOwnGroups && (isDimension || kinds.some((kind) => kind === 'count' || kind.startsWith('sum')))) return null;
  if (kinds.includes('middles'))
    return `a ${fed.some((it) => it.fraction === '0.5') ? 'median' : 'quantile'} needs them all`;
  if (outputs.slice(keys.length).some((it) => isMixed(it, far))) return 'it compares them by a value of both';
  const isTested = equalitiesOf(conditions).others.some((it) => isMixed(it, far));
  return isTested ? 'it tests them against that row before it picks the first' : 'it picks the first from all of them';
}

/** A partial aggregate spares little if it needs a group for each value that is combined with the changed row. */
function keptApart(node: DerivedNode, partial: FarSide, { far, isDimension, varies, identify }: Walk): string | null {
  const keys = partial.block.outputs.slice(0, groupCount(node));
  if (node.kind !== 'aggregate' || !isDimension || identify(keys, far.facts)) return null;
  const { blocks, keyCount } = partialOf(node, partial).node;
  const joinKeys = equalitiesOf(partial.block.conditions).equalities.flatMap(({ members }) => members);
  const isExtra = (it: Scalar) => it.type.kind !== 'bool' && varies(it) && ![...keys, ...joinKeys].includes(it);
  return blocks[0].outputs.slice(0, keyCount).some(isExtra) ? 'it tests or adds up a value of both' : null;
}

/** The walk changes many rows of the node, and only nodes that reduce those read it. */
function reducedLater(node: DerivedNode, walk: Walk, own: readonly DerivedNode[]): string | null {
  const varying = placesOf(node, walk.far.block, walk.varies);
  if (!walk.isDimension || varying.length === 0 || isShown(node, varying, own)) return null;
  const isDistinct = node.kind === 'aggregate' && node.measures.length === 0;
  return isDistinct
    ? 'it needs each of their distinct values'
    : 'they fall into many groups, which it then reduces to few results';
}

/** The columns that tell apart the rows which a walk changes in the node. */
function placesOf(node: DerivedNode, { outputs }: Block, varies: (scalar: Scalar) => boolean): number[] {
  return [...outputs.keys()].filter((i) => (!isReducing(node) || i < groupCount(node)) && varies(outputs[i]));
}

/** Whether a change to many rows of the node, which differ in the `varying` columns, may change as many in the view. */
function isShown(node: DerivedNode, varying: readonly number[], own: readonly DerivedNode[]): boolean {
  const verdicts = own.flatMap((reader) =>
    reader.blocks.flatMap((block) => {
      if ([...subterms(scalarsOf(block))].some((it) => it.op === 'lookup' && it.relation === node)) return true;
      const scans = block.atoms.filter(({ variable }) => variable.relation === node);
      return scans.map(({ variable }) => {
        if (!isReducing(reader)) return true;
        const isVarying = (it: Scalar) => varying.some((column) => isColumnOf(it, variable, column));
        const { equalities } = equalitiesOf(block.conditions);
        const joined = equalities
          .filter(({ members }) => [...subterms(members)].some(isVarying))
          .flatMap(({ members }) => members.flatMap(({ variables }) => variables.filter((it) => it !== variable)));
        const varies = (it: Scalar) =>
          [...subterms([it])].some(isVarying) || it.variables.some((used) => joined.includes(used));
        const places = placesOf(reader, block, varies);
        return places.length > 0 && isShown(reader, places, own);
      });
    }),
  );
  return verdicts.length === 0 || verdicts.includes(true);
}
