import type { Atom, Variable } from '../algebra/node.ts';
import { isCall, type Scalar } from '../algebra/scalar.ts';

export interface IndexKey {
  /** Each is computed from the probed row alone. */
  readonly parts: readonly Scalar[];
  readonly name: string;
  /** It is the relation's own key, so at most one row matches. */
  readonly primary: boolean;
}

/** One value of a stored column, or those between two numbers, inclusive. */
export type Range = { readonly column: Scalar & { op: 'column' } } & (
  | { readonly value: Scalar }
  | { readonly low: number; readonly high: number }
);

/** What a condition says of one value of a row: that it must be large enough (`lower`), or small enough. */
export interface Limit {
  readonly condition: Scalar;
  /** It follows from the condition, and reads the row only through `value`. */
  readonly test: Scalar;
  readonly value: Scalar;
  readonly side: 'lower' | 'upper';
  /** The test of a value that is not null, for which the variable `LIMITED` stands. */
  readonly passes: Scalar;
  readonly passesNull: Scalar;
  /** The test may overflow for a vast value, so that the search must leave all of those in. */
  readonly needsModest: boolean;
}

/** The limits on one value, taken together. A side without any is `TRUE`. */
export interface Span {
  readonly value: Scalar;
  readonly lower: Scalar;
  readonly upper: Scalar;
  readonly passesNull: Scalar;
  readonly needsModest: boolean;
}

/** How an ordered index narrows a loop. It may leave in other rows too, since the conditions are tested all the same. */
export interface Seek {
  readonly order: Span;
  /** A second value, limited on one side only, such as the end of an interval. */
  readonly reach: Span | null;
  readonly limits: readonly Limit[];
  /** The loop runs once, so its index is kept for later queries. */
  readonly lasts?: true;
}

/** One of the nested loops of a join, or a test inside them. */
export type JoinStep =
  | { readonly kind: 'filter'; readonly condition: Scalar }
  /** Every row or element of the atom. Rows outside `range` may be skipped. */
  | { readonly kind: 'each'; readonly atom: Atom; readonly range?: Range; readonly seek?: Seek }
  /** The rows whose `key` is the same as `values`. */
  | {
      readonly kind: 'probe';
      readonly atom: Atom;
      readonly key: IndexKey;
      readonly values: readonly Scalar[];
      readonly seek?: Seek;
      /** The key leaves out a column whose value is known too. */
      readonly isPartial?: true;
    };

/** Whether the step is a walk: a loop that may go over many stored rows. */
export function isWalk(step: JoinStep): boolean {
  return step.kind === 'probe' ? !step.key.primary : step.kind === 'each' && step.atom.kind === 'scan';
}

/**
 * A range of one stored column that holds every row which passes the `conditions`. The column is the first that a
 * `decisive` condition bounds. The range may take in other rows too, since the conditions are tested all the same.
 */
export function rangeOf(decisive: readonly Scalar[], conditions: readonly Scalar[]): Range | undefined {
  const first = decisive.map(boundsOf).find(Boolean);
  if (!first || 'value' in first) return first;
  const bounds = conditions
    .map(boundsOf)
    .flatMap((range) => (range?.column === first.column && 'low' in range ? range : []));
  const low = Math.max(first.low, ...bounds.map((range) => range.low));
  return { column: first.column, low, high: Math.min(first.high, ...bounds.map((range) => range.high)) };
}

/** The range that one comparison with a constant allows. Null counts as less than every number. */
function boundsOf(condition: Scalar): Range | undefined {
  const negated = isCall(condition, 'not');
  const test = negated ? condition.args[0] : condition;
  const column = test.args.find((arg) => arg.op === 'column' && !arg.hasLookup);
  const value = test.args.find((arg) => arg.op === 'constant');
  if (column?.op !== 'column' || !value) return undefined;
  if (isCall(test, 'same')) return negated ? undefined : { column, value };
  if (!isCall(test, 'less', 'lessOrEqual') || typeof value.value !== 'number') return undefined;
  const gap = isCall(test, 'less') !== negated && column.type.kind !== 'float' ? 1 : 0;
  if ((test.args[0] === column) !== negated) return { column, low: Number.NEGATIVE_INFINITY, high: value.value - gap };
  return negated && column.type.nullable
    ? undefined
    : { column, low: value.value + gap, high: Number.POSITIVE_INFINITY };
}

/** The variables of the loops among the steps. */
export function boundBy(steps: readonly JoinStep[]): Variable[] {
  return steps.flatMap((step) => (step.kind === 'filter' ? [] : step.atom.variable));
}
