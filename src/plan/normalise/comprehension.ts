import type { Comprehension, Expr, Variable } from '../../core/typed/expr.ts';
import { mightNotEnd } from '../../core/typed/finite.ts';
import { freeVariables, readsTables } from '../../core/typed/traverse.ts';
import type { CollectionType } from '../../core/typed/type.ts';
import { product } from '../algebra/dependencies.ts';
import { asCollection, type Branch, collection, isScalar, type NormalForm, restricted } from '../algebra/form.ts';
import { freshCopy } from '../algebra/rewriter.ts';
import { conjuncts, neverHolds, type Scalar } from '../algebra/scalar.ts';
import { numberCopies } from './grouping.ts';
import { conditionParts } from './loops.ts';
import { type Frame, normalise } from './normalise.ts';
import { storedInBag } from './storing.ts';

/** Rules stop adding branches to a comprehension at about this many, since each further generator multiplies them. */
export const MAX_OPEN_BRANCHES = 4;

/** One branch of the generators so far. Its frame binds their variables. */
export interface Prefix extends Omit<Branch, 'head'> {
  readonly frame: Frame;
}

export interface NextGenerator {
  readonly source: Expr;
  /** It is followed by another generator of a list, whose results for two equal elements must not mingle. */
  readonly needsStrictOrder: boolean;
  /** The frame around the comprehension, and the variables of the generators before this one. */
  readonly start: Frame;
  readonly bound: readonly Variable[];
}

/** Turns a comprehension into a union of joins, with a branch for each way to choose a branch of every generator. */
export function normaliseComprehension(expr: Comprehension, start: Frame): NormalForm {
  const { rules } = start.site.planner;
  const generators = expr.qualifiers.filter((qualifier) => qualifier.kind === 'generator');
  const variables = generators.map(({ variable }) => variable);
  const conditions = expr.qualifiers.flatMap((q) => (q.kind === 'filter' ? conditionParts(q.condition) : []));
  const isList = expr.type.kind === 'list';
  // Each condition is applied as soon as its variables are bound, those without subqueries first: the subqueries
  // that follow are then computed for fewer outer rows, and a branch that cannot have rows is dropped at once.
  const places = conditions.map(freeVariables).map((free) => variables.findLastIndex((it) => free.includes(it)));
  const applyConditions = (prefixes: Prefix[], at: number): Prefix[] => {
    const due = conditions.filter((_, i) => places[i] === at);
    const ordered = [...due.filter((condition) => !readsTables(condition)), ...due.filter(readsTables)];
    return ordered.reduce(
      (open, condition) => open.flatMap((prefix) => filtered(prefix, condition, start, mightNotEnd(expr))),
      prefixes,
    );
  };

  let prefixes = applyConditions([{ atoms: [], conditions: [], frame: start, order: [], strictOrder: true }], -1);
  for (const [at, { variable, source }] of generators.entries()) {
    const needsStrictOrder = isList && at < generators.length - 1;
    prefixes = rules.inTurn('prefixes', prefixes, { source, needsStrictOrder, start, bound: variables.slice(0, at) });
    const room = !isList && generators.length > 1 ? MAX_OPEN_BRANCHES / prefixes.length : 0;
    const joined = prefixes.flatMap((prefix) => {
      const { frame } = prefix;
      const branches = rules.first('generator', source, frame, room) ?? branchesOf(source, frame, needsStrictOrder);
      return branches.map((branch) => extended(prefix, variable, freshCopy(branch, variable.name), isList, start));
    });
    prefixes = applyConditions(joined, at);
  }
  return collection(
    prefixes.map(({ atoms, conditions, order, strictOrder, frame }) => {
      const branch = { atoms, conditions, head: normalise(expr.head, frame), order, strictOrder };
      return rules.inTurn('branch', branch, start.site.planner, false) as Branch;
    }),
  );
}

export function branchesOf(source: Expr, frame: Frame, needsStrictOrder: boolean): readonly Branch[] {
  const form = normalise(source, frame);
  const { site } = frame.homeOf(source);
  const type = source.type as CollectionType;
  const { branches } = asCollection(form, type);
  // A value that is recomputed whole has its elements stored, so that only those that really change reach the join.
  if (isScalar(form) && form.hasLookup && form.variables.length === 0 && !site.planner.once) {
    return [storedInBag(site, branches, type.element) as Branch];
  }
  const mayTie = branches.some((branch) => !branch.strictOrder);
  return needsStrictOrder && mayTie ? [numberCopies(site, branches, type.element)] : branches;
}

function extended(prefix: Prefix, variable: Variable, branch: Branch, isList: boolean, start: Frame): Prefix {
  const join = restricted(product(prefix, branch), []);
  return {
    atoms: join.atoms,
    conditions: join.conditions,
    frame: prefix.frame.bind(variable, branch.head, start.site.inside(join)),
    order: isList ? [...prefix.order, ...branch.order] : [],
    strictOrder: branch.strictOrder,
  };
}

function filtered(prefix: Prefix, condition: Expr, start: Frame, isGuard: boolean): Prefix[] {
  const { frame } = prefix;
  const { planner } = start.site;
  const parts = conjuncts([normalise(condition, frame) as Scalar]);
  if (neverHolds(parts)) return [];
  // Later subqueries need only be computed for the rows that pass.
  if (frame !== start && !parts.some((part) => part.hasLookup))
    frame.site = frame.site.inside({ atoms: [], conditions: parts });
  let open = [isGuard ? { ...prefix, frame: parts.reduce((outer, part) => outer.guarded(part), frame) } : prefix];
  for (const part of parts) {
    const cases = (open.length <= MAX_OPEN_BRANCHES && planner.rules.first('condition', part, planner)) || [[part]];
    open = open.flatMap((each) => cases.map((conditions) => restricted(each, conditions)));
  }
  return open;
}
