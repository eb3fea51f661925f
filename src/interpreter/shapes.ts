// The shapes of expression that let the interpreter skip work without changing a result.
import type { Call, Comprehension, Expr, Fold, Variable } from '../core/expr.ts';
import type { PrimitiveName } from '../core/primitives.ts';
import { freeVariables } from '../core/traverse.ts';

export interface Equality {
  /** Uses the loop's variable and no other. */
  readonly key: Expr;
  /** Does not use the loop's variable. */
  readonly probe: Expr;
  readonly matchesNull: boolean;
}

export interface AppendedPiece {
  readonly piece: Expr;
  /** Whether the piece goes before the accumulator. */
  readonly inFront: boolean;
  readonly sorted: boolean;
}

function isCall(expr: Expr, ...primitives: PrimitiveName[]): expr is Call {
  return expr.kind === 'call' && primitives.includes(expr.primitive);
}

function uses(expr: Expr, variable: Variable): boolean {
  return freeVariables(expr).includes(variable);
}

/** The operands of nested `and`s from left to right, once each. */
function conjuncts(conditions: readonly Expr[]): Expr[] {
  const seen = new Set<Expr>();
  const visit = (condition: Expr) => {
    if (seen.has(condition)) return;
    seen.add(condition);
    if (isCall(condition, 'and')) condition.args.forEach(visit);
  };
  conditions.forEach(visit);
  return [...seen].filter((condition) => !isCall(condition, 'and'));
}

/** At position `n`, the conditions that can be tested as soon as the first `n` generators are bound. */
export function filtersByGenerator({ qualifiers }: Comprehension): Expr[][] {
  const variables = qualifiers.flatMap((q) => (q.kind === 'generator' ? [q.variable] : []));
  const filters = Array.from({ length: variables.length + 1 }, (): Expr[] => []);
  for (const condition of conjuncts(qualifiers.flatMap((q) => (q.kind === 'filter' ? [q.condition] : [])))) {
    filters[variables.findLastIndex((variable) => uses(condition, variable)) + 1].push(condition);
  }
  return filters;
}

/** The conditions that an index on `variable` can answer. All their other variables must be bound before it. */
export function equalities(variable: Variable, conditions: readonly Expr[]): Equality[] {
  return conditions.flatMap((condition) => {
    if (!isCall(condition, 'equal', 'same')) return [];
    const [key, probe] = uses(condition.args[0], variable) ? condition.args : condition.args.toReversed();
    if (!uses(key, variable) || freeVariables(key).length > 1 || uses(probe, variable)) return [];
    return [{ key, probe, matchesNull: condition.primitive === 'same' }];
  });
}

/** `x` when the step is `op(x, accumulator)` or `op(accumulator, x)`, and `x` does not use the accumulator. */
function operand({ step, accumulator, type }: Fold, ...operators: PrimitiveName[]): Expr | null {
  if (type.nullable || !isCall(step, ...operators) || !step.args.includes(accumulator)) return null;
  return step.args.find((arg) => !uses(arg, accumulator)) ?? null;
}

export function appendedPiece(fold: Fold): AppendedPiece | null {
  const piece = operand(fold, 'append', 'appendBags');
  if (!piece) return null;
  const { args, primitive } = fold.step as Call;
  return { piece, inFront: piece === args[0], sorted: primitive === 'appendBags' };
}

function isEmptyCollection(expr: Expr): boolean {
  if (expr.kind === 'widen') return isEmptyCollection(expr.of);
  if (expr.kind === 'list') return expr.items.length === 0;
  return expr.kind === 'constant' && Array.isArray(expr.value) && expr.value.length === 0;
}

/** Conditions without which an element leaves the accumulator as it is, as in `any`, `all` and `filter`. */
export function foldConditions(fold: Fold): Expr[] {
  const witness = operand(fold, 'or');
  if (witness) return conjuncts([witness]);
  const claim = operand(fold, 'and');
  if (claim) return isCall(claim, 'not') ? conjuncts(claim.args) : [];
  let piece = appendedPiece(fold)?.piece;
  while (piece?.kind === 'widen') piece = piece.of;
  return piece?.kind === 'if' && isEmptyCollection(piece.whenFalse) ? conjuncts([piece.condition]) : [];
}
