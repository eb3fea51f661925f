import { isFixed } from '../../plan/algebra/equalities.ts';
import { type Block, type DerivedNode, groupCount, keyOf, type Node, scalarsOf } from '../../plan/algebra/node.ts';
import {
  isCall,
  isColumnOf,
  isEquality,
  operandsOf,
  relationOf,
  type Scalar,
  subterms,
  usesJust,
  within,
} from '../../plan/algebra/scalar.ts';
import type { Delta } from '../../plan/maintain/delta.ts';
import type { Statistics } from '../../plan/maintain/estimates.ts';
import { boundBy, isWalk, type JoinStep } from '../../plan/maintain/join-steps.ts';
import type { Maintenance, OrderedTrigger } from '../../plan/maintain/maintenance.ts';
import { opening } from '../../plan/maintain/restate.ts';
import { isFixedLimit, sidesOf } from '../../plan/maintain/seek.ts';
import { looksUpByBound } from '../../plan/optimise/bounds.ts';
import { hasSmallGroups, isSmall, type PlaceTest, placeTestsOf, testedTotalsOf } from './places.ts';
import { type Reduction, reductionsOf } from './reductions.ts';
import { ringsOf } from './rings.ts';
import { sweepsOf } from './sweeps.ts';

/** The primitives whose result moves whenever one operand does. */
const FAITHFUL = /^(add|subtract|multiply|divide|negate|abs|concat|exactTo|dateTo)|Between$|ToString$/;

/** A way in which keeping a node costs more than the change, its matches and its effect. */
export type Caveat = {
  readonly node: DerivedNode;
  /** Some change goes over a whole table again, or over a whole group of any size. */
  readonly wholeTable: boolean;
} & (
  | { readonly kind: 'recompute'; readonly perGroup: boolean }
  | ({ readonly kind: 'renumber' } & PlaceTest)
  | ({ readonly kind: 'reduce' } & Reduction)
  /** A recursion follows the rows of `links` both ways. */
  | { readonly kind: 'ring'; readonly links: Node }
  /**
   * Rows of `scanned` are walked when `changed` does. A `scan` goes over them all for the other side of a join, a
   * `rescan` does so for an aggregate, and a `revisit` goes over those that look up one group. A `rerun` goes
   * over a wide range of them for a value that has moved, though few results may change. A `sweep` goes over all
   * those on one side of a bound, for the sake of few results. A `retotal` goes over those whose total has moved but is
   * only tested.
   */
  | {
      readonly kind: 'rescan' | 'scan' | 'revisit' | 'rerun' | 'sweep' | 'retotal';
      readonly changed: Node;
      readonly scanned: Node;
    }
);

/** `own` are all the nodes of the view. What another view's window renumbers is a change to this one's input. */
export function caveatsOf(
  node: DerivedNode,
  { triggers }: Maintenance,
  own: readonly DerivedNode[],
  statistics: Statistics,
): Caveat[] {
  const caveats: Caveat[] = [];
  if (triggers.length > 0 && recomputesGroups(node)) {
    const perGroup = groupCount(node) > 0;
    const bounded = node.blocks.every((block) => givesFewRows(block, groupCount(node)));
    caveats.push({ kind: 'recompute', node, perGroup, wholeTable: !bounded });
  }
  const tests = triggers.length > 0 ? node.blocks.flatMap(placeTestsOf) : [];
  for (const test of tests)
    if (test.isFrame || own.includes(test.window)) caveats.push({ kind: 'renumber', node, ...test, wholeTable: true });
  for (const window of triggers.length > 0 ? node.blocks.flatMap(testedTotalsOf) : [])
    if (own.includes(window))
      caveats.push({ kind: 'retotal', node, changed: window, scanned: window, wholeTable: true });
  return [
    ...caveats,
    ...triggers.flatMap((trigger) => walksOf(node, trigger)),
    ...sweepsOf(node, triggers, statistics),
    ...reductionsOf(node, triggers, own),
    ...(triggers.length > 0 ? ringsOf(node) : []),
  ];
}

function walksOf(node: DerivedNode, trigger: OrderedTrigger): Caveat[] {
  const { relation: changed, deltas, columns, gate } = trigger;
  // If only a group's existence is read, every row that is visited does change, so the walk is no extra cost.
  const onlyFlips =
    changed.kind === 'aggregate' &&
    changed.measures.every(
      ({ kind, results }) => kind === 'exists' || !results.some((result) => columns.includes(result)),
    );
  const caveats: Caveat[] = [];
  const addScans = (steps: readonly JoinStep[]) => {
    for (const step of steps) {
      const scanned = scannedBy(step);
      const wholeTable = scanned && rejectsMost(step, steps);
      if (scanned && (wholeTable || !isSought(step)))
        caveats.push({ kind: 'scan', node, changed, scanned, wholeTable: Boolean(wholeTable) });
    }
  };
  for (const { steps } of gate?.crossings ?? []) if (steps.some(isSought)) addScans(steps);
  for (const delta of deltas) {
    const { weighted, steps } = delta;
    if (weighted) addScans(steps);
    for (const step of weighted ? steps : []) {
      const scanned = scannedBy(step);
      if (scanned && !isNarrow(step) && !rejectsMost(step, steps) && mayBeInVain(node, trigger, delta, step))
        caveats.push({ kind: 'rerun', node, changed, scanned, wholeTable: true });
    }
    if (weighted || onlyFlips || gate?.taken.every(({ isBound }) => isBound)) continue;
    const [first] = steps.filter((step) => step.kind !== 'filter');
    if (groupCount(changed) > 0 && !trigger.far && first?.kind === 'probe' && isWalk(first) && !scannedBy(first)) {
      const scanned = first.atom.variable.relation as Node;
      if (!hasSmallGroups(scanned)) caveats.push({ kind: 'revisit', node, changed, scanned, wholeTable: false });
    }
    for (const step of steps) {
      const scanned = scannedBy(step);
      // The rows in a range all change with a value that they show, but an aggregate of them changes only once.
      const isSpared = isNarrow(step) || (isSought(step) && !mayBeInVain(node, trigger, delta, step));
      if (!scanned || (node.kind === 'bag' && isSpared && !rejectsMost(step, steps))) continue;
      caveats.push({ kind: 'rescan', node, changed, scanned, wholeTable: scanned.kind !== 'aggregate' });
    }
  }
  return caveats;
}

/** The operations among `nodes` that take the collection which `gathering` gathers. */
export function operationsOn(gathering: DerivedNode, nodes: readonly DerivedNode[]): string[] {
  const roots = nodes.flatMap(({ blocks }) => blocks.flatMap(scalarsOf));
  const users = [...subterms(roots)].flatMap((term) => {
    const reads = term.args.some(
      (arg) => arg.op === 'column' && relationOf(arg.args[0]) === gathering && arg.type.kind !== 'int',
    );
    return reads && (term.op === 'call' || term.op === 'loop') ? [term.op === 'call' ? term.primitive : term.loop] : [];
  });
  return [...new Set(users)];
}

/** Whether one row that comes or goes costs the node as much as that row's whole group. */
function recomputesGroups(node: DerivedNode): boolean {
  switch (node.kind) {
    case 'aggregate':
      return node.measures.some(({ kind }) => kind === 'collect');
    case 'window':
      return node.measures.some(({ kind, from, to }) => kind === 'collect' && (from === null || to === null));
    case 'range':
    case 'bag':
    case 'top':
    case 'feed':
    case 'reached':
    case 'expand':
      return false;
  }
}

/** Whether the block gives a bounded number of rows for each value of its first `keyCount` outputs. */
function givesFewRows({ atoms, conditions, outputs }: Block, keyCount: number): boolean {
  const known = new Set(outputs.slice(0, keyCount));
  const isKnown = (scalar: Scalar) => known.has(scalar) || scalar.variables.every((used) => few.has(used));
  const few = new Set(atoms.flatMap(({ kind, variable }) => (kind === 'scan' ? [] : variable)));
  for (const _ of atoms) {
    for (const { args } of conditions.filter(isEquality))
      if (args.some(isKnown)) for (const arg of args) known.add(arg);
    for (const { variable } of atoms) {
      const { relation } = variable;
      const key = relation && (hasSmallGroups(relation) ? [...Array(groupCount(relation)).keys()] : keyOf(relation));
      if (key?.every((column) => [...known].some((it) => isColumnOf(it, variable, column)))) few.add(variable);
    }
  }
  return few.size === atoms.length;
}

/** The large relation that a loop goes over without an equality. A probe by constants is a scan of the rows that have them. */
function scannedBy(step: JoinStep): Node | null {
  if (step.kind === 'filter') return null;
  const { relation } = step.atom.variable;
  const scans = step.kind === 'each' || (!step.key.primary && step.values.every(isFixed));
  return scans && relation && !isSmall(relation) ? relation : null;
}

function isSought(step: JoinStep): boolean {
  return step.kind !== 'filter' && step.seek !== undefined && !step.seek.limits.every(isFixedLimit);
}

/** A range with two ends is taken to be narrow, as the rows with one key are. */
function isNarrow(step: JoinStep): boolean {
  return step.kind !== 'filter' && sidesOf(step.seek?.limits.filter((limit) => !isFixedLimit(limit)) ?? []) > 1;
}

/**
 * Whether a value of the changed row can move, and have a loop run again, with most results staying as they were. That is
 * so if it is combined with the loop's row, no crossings cover it, and the results do not show it in full.
 */
function mayBeInVain(
  node: DerivedNode,
  { gate, far }: OrderedTrigger,
  { driver, block }: Delta,
  loop: JoinStep,
): boolean {
  if (loop.kind === 'filter' || (far && !isSought(loop))) return false;
  const isOwn = (term: Scalar) => usesJust(term, driver) && term.type.kind !== 'bool';
  const meets = ({ variables }: Scalar) => variables.includes(loop.atom.variable);
  const values = [...subterms(scalarsOf(block))]
    .filter((it) => meets(it) && !(it.op === 'lookup' && looksUpByBound(it)))
    .flatMap(({ args }) => args.filter(isOwn));
  const key = driver.relation?.kind === 'table' ? keyOf(driver.relation) : null;
  // An aggregate shows each row's own part in it, but not what that makes together with each row of the loop.
  const shown =
    node.kind === 'aggregate' ? block.outputs.slice(node.keyCount).filter((it) => !meets(it)) : block.outputs;
  return values.some(
    (value) =>
      !(value.op === 'column' && key?.includes(value.index)) &&
      !gate?.taken.some((it) => it.isBound && it.value === value) &&
      !shown.some((output) => shows(output, value)),
  );
}

/** Whether `term` is different whenever `value` is, rounding, nulls and factors of zero aside. */
function shows(term: Scalar, value: Scalar): boolean {
  const isFaithful = term.op === 'array' || (term.op === 'call' && FAITHFUL.test(term.primitive));
  const showing = (arg: Scalar) => arg.variables.includes(value.variables[0]);
  const path = isFaithful ? term.args.find(showing) : undefined;
  return term === value || (isFaithful && term.args.includes(value)) || (path !== undefined && shows(path, value));
}

/** Whether few of a scan's rows may match, since it is joined by a test that no index answers. */
function rejectsMost(scan: JoinStep, steps: readonly JoinStep[]): boolean {
  if (scan.kind === 'filter' || isNarrow(scan)) return false;
  const { variable } = scan.atom;
  const limits = scan.seek?.limits ?? [];
  const rest = steps.slice(steps.indexOf(scan));
  const later = new Set(boundBy(rest));
  return rest.some((step) => {
    if (step.kind !== 'filter' || limits.some(({ condition }) => condition === step.condition)) return false;
    const { condition } = step;
    const isJoining = condition.variables.includes(variable) && !within(condition, later);
    return isJoining && !passesMany(condition) && !looksUpByBound(condition);
  });
}

/** Whether the condition is a `!=`, or an `or` with a plain inequality among its alternatives. */
function passesMany(condition: Scalar): boolean {
  if (isCall(condition, 'not') && isEquality(condition.args[0])) return true;
  const alternatives = operandsOf('or', [opening().scalar(condition)]);
  return alternatives.length > 1 && alternatives.some((it) => isCall(it, 'less', 'lessOrEqual'));
}
