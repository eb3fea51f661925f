// Finds what an ordered index can do for one loop of a join. For a given event `e`, the conditions
// `s.start <= e.at; s.end = null or e.at < s.end` limit two values of `s`. The index is ordered by `s.start`, and the
// first condition cuts it. Its subtrees know their greatest `s.end`, and the second condition rules whole ones out.
import { isCollection, nullable } from '../../core/typed/type.ts';
import { isIndexable } from '../algebra/equalities.ts';
import { type Join, newVariable, type Variable } from '../algebra/node.ts';
import { substitution } from '../algebra/rewriter.ts';
import {
  allOf,
  anyOf,
  boundTo,
  conjuncts,
  constant,
  isEquality,
  type Scalar,
  subterms,
  TRUE,
  usesJust,
  within,
} from '../algebra/scalar.ts';
import type { Limit, Seek, Span } from './join-steps.ts';
import { trendOf } from './monotone.ts';
import { gathering, opening } from './restate.ts';

/** A condition with more parts than this is not searched for limits. */
const MAX_TERMS = 100;
/** Stands for the limited value in every limit. */
export const LIMITED = newVariable('value', null, true);

const known = new WeakMap<Scalar, Map<Variable, readonly Limit[]>>();

/** The limits on the variable's row that are known once the `bound` variables are. */
export function limitsOn(variable: Variable, { conditions }: Join, bound: Iterable<Variable>): Limit[] {
  const given = new Set([...bound, variable]);
  return conditions.flatMap((condition) => limitsOf(condition, variable)).filter(({ test }) => within(test, given));
}

/** The limits that a condition puts on values of the variable's row. */
export function limitsOf(condition: Scalar, variable: Variable): readonly Limit[] {
  if (!condition.variables.includes(variable) || isPlainEquality(condition)) return [];
  const byVariable = known.get(condition) ?? new Map<Variable, readonly Limit[]>();
  const limits = byVariable.get(variable) ?? findLimits(condition, variable);
  known.set(condition, byVariable.set(variable, limits));
  return limits;
}

function isPlainEquality(condition: Scalar): boolean {
  return (
    isEquality(condition) &&
    condition.args.every(({ op, type }) => (op === 'column' || op === 'constant') && type.kind !== 'bool')
  );
}

/** Whether some limit on the variable's row may differ from one binding to the next. This is quicker than finding them. */
export function mayHaveMovingLimit(variable: Variable, { conditions }: Join): boolean {
  return conditions.some(
    (it) => (it.variables.length > 1 || it.hasLookup) && it.variables.includes(variable) && !isPlainEquality(it),
  );
}

function findLimits(condition: Scalar, variable: Variable): Limit[] {
  const terms = [...subterms([condition])];
  if (terms.length > MAX_TERMS || terms.some(({ op }) => op === 'loop')) return [];
  return conjuncts([opening().scalar(condition)]).flatMap((part) => {
    const limit = limitOf(part, variable) ?? limitOf(gathering(variable).scalar(part), variable);
    return limit ? { ...limit, condition } : [];
  });
}

/** The smallest value that will do is chosen, so that `e.at + 5 > t` and `e.at <= t` limit the same one. */
function limitOf(test: Scalar, variable: Variable): Omit<Limit, 'condition'> | null {
  const candidates = [...subterms([test])]
    .filter((term) => isIndexable(term, variable) && term.type.kind !== 'bool' && !isCollection(term.type))
    .sort((a, b) => a.id - b.id);
  const limits = candidates.flatMap((value): Omit<Limit, 'condition'>[] => {
    const at = (scalar: Scalar) => substitution(new Map([[value, scalar]])).scalar(test);
    const parameter = boundTo(LIMITED, nullable(value.type, false));
    const passes = at(parameter);
    const trend = passes.variables.includes(variable) ? null : trendOf(passes, parameter, true);
    if (!trend?.direction) return [];
    return [
      {
        value,
        side: trend.direction > 0 ? 'lower' : 'upper',
        test,
        passes: trend.doubts.length > 0 ? anyOf([...trend.doubts, passes]) : passes,
        passesNull: at(constant(null, value.type)),
        needsModest: trend.needsModest,
      },
    ];
  });
  return limits.find(({ needsModest }) => !needsModest) ?? limits[0] ?? null;
}

/** Whether the limit is the same for every binding, whatever the tables hold. */
export function isFixedLimit({ test, value }: Limit): boolean {
  return usesJust(test, value.variables[0]) && !test.hasLookup;
}

/**
 * The best use of the limits. The index is ordered by the value that is limited on most sides, not counting constants.
 * Among equals it is the value that is limited last, which is where a gate puts the rows that cross.
 */
export function seekBy(limits: readonly Limit[]): Seek | undefined {
  const values = new Set(limits.map(({ value }) => value).reverse());
  const [order, second] = Array.from(values, (value) => limits.filter((limit) => limit.value === value)).sort(
    (a, b) => movingSides(b) - movingSides(a) || sidesOf(b) - sidesOf(a),
  );
  if (!order) return undefined;
  const other = second?.filter(({ needsModest }) => !needsModest) ?? [];
  const moving = other.find((limit) => !isFixedLimit(limit));
  const reach = moving ? other.filter(({ side }) => side === moving.side) : [];
  return { order: spanOf(order), reach: moving ? spanOf(reach) : null, limits: [...order, ...reach] };
}

/** How many sides the limits bound, where the ends of an interval count as one each. */
export function sidesOf(limits: readonly Limit[]): number {
  return new Set(limits.map(({ value, side }) => `${value.id} ${side}`)).size;
}

function movingSides(limits: readonly Limit[]): number {
  return sidesOf(limits.filter((limit) => !isFixedLimit(limit)));
}

function spanOf(limits: readonly Limit[]): Span {
  const on = (side: Limit['side']) => {
    const tests = limits.filter((limit) => limit.side === side).map(({ passes }) => passes);
    return tests.length > 0 ? allOf(tests) : TRUE;
  };
  const passesNull = allOf(limits.map((limit) => limit.passesNull));
  const needsModest = limits.some((limit) => limit.needsModest);
  return { value: limits[0].value, lower: on('lower'), upper: on('upper'), passesNull, needsModest };
}
