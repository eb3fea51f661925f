// A change to an aggregate, or to a table of one row, would revisit every row that is joined with it. These rules put a
// gate before that walk.
//
// Take `[e | t <- today; e <- events; e.at > t.at - 300]`. The delta for `t` reads that row only through the value
// `t.at - 300`, so while that stays the same there is nothing to do. It reads the value only in the test `e.at > value`,
// so when it moves, the results that leave are those for which the test held before and fails now. That is one more
// join, a crossing, whose two inequalities an ordered index answers. With the old and the new value exchanged, the same
// join gives the results that enter.
import { isCollection } from '../../core/typed/type.ts';
import { restricted } from '../algebra/form.ts';
import { type Block, newVariable, scalarsOf, type Variable } from '../algebra/node.ts';
import { Rewriter, renaming, substitution } from '../algebra/rewriter.ts';
import {
  boundTo,
  FALSE,
  isCall,
  isEquality,
  neverHolds,
  not,
  type Scalar,
  same,
  subterms,
  TRUE,
  usesJust,
} from '../algebra/scalar.ts';
import { withGroupGiven } from './delta.ts';
import type { Statistics } from './estimates.ts';
import { orderForChange } from './join-order.ts';
import { isWalk, type JoinStep } from './join-steps.ts';
import type { OrderedTrigger, WalkRule } from './maintenance.ts';
import { opening } from './restate.ts';

/** A value that a delta computes from the changed row, and from nothing else. */
export interface GatedValue {
  readonly variable: Variable;
  /** Stands for the value on the other side of the change. */
  readonly other: Variable;
  readonly value: Scalar;
  /** Crossings cover every use of it. If any other value moves, all the results are taken back and given again. */
  readonly isBound: boolean;
}

/** The results for which `test` is the first that has another outcome with the `other` values. */
export interface Crossing {
  readonly test: Scalar;
  readonly block: Block;
  readonly steps: readonly JoinStep[];
  /**
   * If the test reads a group that is looked up, the join begins with the groups. An absent one has no row there, so
   * the crossing misses results whenever `crosses` holds with `group` bound to the row of defaults.
   */
  readonly absent: { readonly group: Variable; readonly crosses: Scalar } | null;
}

/** A delta that reads the changed row only through `taken`, and through its key if it is a group that is looked up. */
export interface Gate {
  readonly taken: readonly GatedValue[];
  readonly block: Block;
  readonly steps: readonly JoinStep[];
  readonly crossings: readonly Crossing[];
}

const MAX_TAKEN_VALUES = 32;
const MAX_TESTS = 16;

export const deltaOfValue: WalkRule = {
  name: 'delta-of-value',
  when: 'a query uses an aggregate or a joined row only through values that it computes from it',
  reason: 'while those stay the same, no row is visited',
  before: '[c.id | c <- customers; size (orders ++ added) > 2]',
  after: `let was = size orders > 2 in let is = size (orders ++ added) > 2 in
    if is = was then [c.id | c <- customers; was] else [c.id | c <- customers; is]`,
  rewrite(trigger, statistics) {
    const gate = valuesOf(trigger);
    // A column that is used as it is changes whenever the row does, so a gate would gain nothing.
    if (!gate?.taken.some(({ value }) => !isWholeColumn(value))) return null;
    // A row that is joined by a column of its own has few partners, and is mostly one of many.
    const isTie = (side: Scalar) =>
      gate.taken.some(({ variable, value }) => value.op === 'column' && usesJust(side, variable));
    const isTied = gate.block.conditions.some((condition) => isEquality(condition) && condition.args.some(isTie));
    if (isTied && trigger.relation.kind !== 'aggregate') return null;
    return { ...trigger, gate: ordered(gate, trigger, statistics) };
  },
};

export const deltaOfBound: WalkRule = {
  name: 'delta-of-bound',
  when: 'a value of an aggregate or of a joined row is only compared with other rows',
  reason: 'with those rows kept in order, just the ones between its old and its new value are visited',
  before: '[c.id | c <- customers; c.credit < size (orders ++ added)]',
  after: `[c.id | c <- customers; c.credit < size orders]
    ++ [c.id | c <- customers; size orders <= c.credit; c.credit < size (orders ++ added)]`,
  rewrite(trigger, statistics) {
    const gate = trigger.gate ?? valuesOf(trigger);
    if (!gate) return null;
    const block = opening().block(gate.block);
    const variables = gate.taken.map(({ variable }) => variable);
    const tests = testsOf(block, variables);
    if (tests.length > MAX_TESTS) return null;
    const unbound = usedOutside(block, tests);
    const isLive = (test: Scalar) => variables.some((it) => test.variables.includes(it) && !unbound.has(it));
    const given = [trigger.deltas[0].driver, ...variables, ...gate.taken.map(({ other }) => other)];
    const order = (join: Block) => orderForChange(join, given, statistics);
    const crossings = tests.flatMap((test, i) => {
      const found = isLive(test) ? crossingsOf(block, test, tests.slice(0, i), gate.taken, order) : [];
      if (!found) for (const variable of test.variables) unbound.add(variable);
      return found ?? [];
    });
    const live = crossings.filter(({ test }) => isLive(test));
    if (live.length === 0) return null;
    const taken = gate.taken.map((it) => ({ ...it, isBound: !unbound.has(it.variable) }));
    return { ...trigger, gate: { ...(trigger.gate ?? ordered(gate, trigger, statistics)), taken, crossings: live } };
  },
};

function isWholeColumn(value: Scalar): boolean {
  return (
    value.op === 'column' || (isCall(value, 'not') && value.args[0].op === 'column' && !value.args[0].type.nullable)
  );
}

type Values = Pick<Gate, 'taken' | 'block'>;

/** The block must read the relation at one place only: at another, the row would show its new state beside the old. */
function valuesOf({ deltas }: OrderedTrigger): Values | null {
  if (deltas.length > 1) return null;
  const [{ driver, weighted, block: whole }] = deltas;
  const keyCount = !weighted && driver.relation?.kind === 'aggregate' ? driver.relation.keyCount : 0;
  const mayMove = (term: Scalar) => term.op === 'column' && term.args[0].op === 'variable' && term.index >= keyCount;
  const taken: GatedValue[] = [];
  const block = new Rewriter((value) => {
    if (value.op === 'lambda' || !usesJust(value, driver)) return undefined;
    if (!weighted && ![...subterms([value])].some(mayMove)) return undefined;
    const variable = newVariable('value');
    taken.push({ variable, other: newVariable('other'), value, isBound: false });
    return boundTo(variable, value.type);
  }).block(whole);
  const isCostly = ({ op, type }: Scalar) => op === 'loop' || isCollection(type);
  const isFit = taken.length <= MAX_TAKEN_VALUES && ![...subterms(taken.map(({ value }) => value))].some(isCostly);
  return isFit ? { taken, block } : null;
}

function ordered({ taken, block }: Values, { deltas }: OrderedTrigger, statistics: Statistics): Gate {
  const given = [deltas[0].driver, ...taken.map(({ variable }) => variable)];
  return { taken, block, steps: orderForChange(block, given, statistics), crossings: [] };
}

/** The innermost comparisons that use the values. An equality that joins is none: if its value moves, no result stays. */
function testsOf(block: Block, values: readonly Variable[]): Scalar[] {
  const compares = (term: Scalar) =>
    (isCall(term, 'less', 'lessOrEqual') || (isEquality(term) && !block.conditions.includes(term))) &&
    term.variables.some((variable) => values.includes(variable));
  return [...subterms(scalarsOf(block))].filter(
    (term) =>
      compares(term) && !term.variables.some(({ parameter }) => parameter) && ![...subterms(term.args)].some(compares),
  );
}

function usedOutside(block: Block, tests: readonly Scalar[]): Set<Variable> {
  const terms = new Set(scalarsOf(block));
  for (const term of terms) if (!tests.includes(term)) for (const arg of term.args) terms.add(arg);
  return new Set([...terms].flatMap((term) => (term.op === 'variable' ? term.variable : [])));
}

/** A crossing for each outcome of the test that some result has. Null if no index finds the rows that cross. */
function crossingsOf(
  block: Block,
  test: Scalar,
  earlier: readonly Scalar[],
  taken: readonly GatedValue[],
  order: (block: Block) => JoinStep[],
): Crossing[] | null {
  const others = renaming(new Map(taken.map(({ variable, other }) => [variable, other])));
  const stays = earlier.map((it) => (block.conditions.includes(it) ? others.scalar(it) : same(it, others.scalar(it))));
  const crossings: Crossing[] = [];
  for (const [outcome, holding, failing] of [
    [TRUE, test, others.scalar(test)],
    [FALSE, others.scalar(test), test],
  ]) {
    const decided = substitution(new Map([[test, outcome]])).block(block);
    if (neverHolds(decided.conditions)) continue;
    const join = restricted(decided, [...stays, holding, not(failing)]);
    const direct = { test, block: join, steps: order(join), absent: null };
    const isDirect = isNarrow(direct.steps, holding) || !test.variables.some((variable) => isOf(block, variable));
    const crossing = isDirect ? direct : fromGroups(direct, holding, failing, order);
    if (!crossing) return null;
    crossings.push(crossing);
  }
  return crossings;
}

/** Whether an index picks out the rows for which the test holds. */
function isNarrow(steps: readonly JoinStep[], test: Scalar): boolean {
  return steps.some((step) => {
    if (step.kind === 'filter') return false;
    const isProbed = step.kind === 'probe' && isEquality(test) && step.values.some((it) => test.args.includes(it));
    return isProbed || step.seek?.limits.some(({ condition }) => condition === test);
  });
}

/** Restates a crossing whose test reads a looked-up group, so that it scans the groups. */
function fromGroups(
  direct: Crossing,
  holding: Scalar,
  failing: Scalar,
  order: (block: Block) => JoinStep[],
): Crossing | null {
  const place = [...subterms([holding])].find((term) => term.op === 'lookup' && term.variables.length > 0);
  if (place?.op !== 'lookup' || !direct.steps.some(isWalk)) return null;
  const group = newVariable('group', place.relation);
  const [holds, fails] = substitution(new Map([[place, boundTo(group)]])).scalars([holding, failing]);
  if ([holds, fails].some(({ variables }) => variables.some((it) => isOf(direct.block, it)))) return null;
  const given = withGroupGiven(direct.block, place, group);
  const block: Block = { ...given, atoms: [{ kind: 'scan', variable: group }, ...given.atoms] };
  const steps = order(block);
  const absent = { group, crosses: not(same(holds, fails)) };
  return isNarrow(steps, holds) ? { test: direct.test, block, steps, absent } : null;
}

function isOf({ atoms }: Block, variable: Variable): boolean {
  return atoms.some((atom) => atom.variable === variable);
}
