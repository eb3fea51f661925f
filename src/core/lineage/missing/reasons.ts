import type { Span } from '../../diagnostics/diagnostic.ts';
import type { Expr, Variable } from '../../typed/expr.ts';
import type { Type } from '../../typed/type.ts';
import type { Value } from '../../values/value.ts';

/** The first few of some rows. */
export interface Sample {
  readonly columns: readonly { readonly name: string; readonly type: Type }[];
  readonly rows: readonly (readonly Value[])[];
  readonly count: number;
}

/** Where a condition, join or cut stands. Those that a pathway's steps imply have no span. */
export interface Place {
  readonly view: string | null;
  readonly span?: Span;
}

/** `condition` is not true for any element of `bindings`, a query for tuples with a value for each of `variables`. */
export interface Refutation {
  readonly condition: Expr;
  readonly variables: readonly Variable[];
  readonly bindings: Expr;
}

export type Reason =
  /** Rows of `sources` fail a condition. */
  | {
      readonly kind: 'condition';
      readonly sources: readonly string[];
      readonly place: Place;
      readonly rows: Sample;
      readonly refutation: Refutation;
    }
  /** Rows of `sources` find nothing in `partner`, for the reasons `below`. */
  | {
      readonly kind: 'join';
      readonly sources: readonly string[];
      readonly partner: string;
      /** The fields in which the question wants values of a partner. The rows may have partners with others. */
      readonly sought: readonly string[];
      readonly place: Place;
      readonly rows: Sample;
      readonly below: readonly Reason[];
    }
  /** Rows are in an operator's operand, and not in its result. */
  | { readonly kind: 'cut'; readonly operator: string; readonly place: Place; readonly rows: Sample }
  /** `source` has no row with any of these values. */
  | { readonly kind: 'lack'; readonly source: string; readonly values: Sample }
  /** The rows that come closest have other values for the `parts`. `asked` are the question's fields among those. */
  | {
      readonly kind: 'value';
      readonly source: string;
      readonly parts: readonly string[];
      readonly asked: readonly number[];
      readonly rows: Sample;
    }
  /** An operator gives no row with these values, and there is no rule that says why. */
  | { readonly kind: 'opaque'; readonly operator: string; readonly place: Place; readonly values: Sample }
  /** The search went no deeper. */
  | { readonly kind: 'limit' };

/** Whether it tells of rows that were on their way to the result, as opposed to rows that never were. */
export function isRejection({ kind }: Reason): boolean {
  return kind === 'condition' || kind === 'join' || kind === 'cut' || kind === 'limit';
}

export interface Answer {
  readonly subject: string;
  /** The values that were asked for, as one row. */
  readonly asked: Sample;
  /** The rows that have them. If there are any, there are no reasons. */
  readonly found: Sample;
  /** The rows that have the asked values but for those of the fields at `differing`. */
  readonly near: { readonly rows: Sample; readonly differing: readonly number[] } | null;
  readonly reasons: readonly Reason[];
}
