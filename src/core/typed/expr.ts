import type { Span } from '../diagnostics/diagnostic.ts';
import type { Value } from '../values/value.ts';
import type { PrimitiveName } from './primitives.ts';
import type { Constraint, TableSchema, ViewSchema } from './schema.ts';
import type { CollectionType, Type } from './type.ts';

/**
 * The typed core: first order, since the checker inlines every function, and with every widening explicit.
 *
 * It has no `let`. A named value is one node that several parents share, so an expression is a graph that may be
 * exponentially smaller than its tree: every walk must remember the nodes that it has seen.
 */
export type Expr =
  | Constant
  | Variable
  | If
  | Struct
  | Field
  | ListOf
  | Call
  | Widen
  | ReadTable
  | ReadView
  | ReadSystem
  | Trace
  | Fold
  | Scan
  | Expand
  | Comprehension;

export interface Constant {
  readonly kind: 'constant';
  readonly type: Type;
  readonly value: Value;
}

/** Bound by exactly one node. A variable bound inside the scope of another has the greater `id`. */
export interface Variable {
  readonly kind: 'variable';
  readonly type: Type;
  readonly id: number;
  /** The name is only for showing plans. The `id` is what tells variables apart. */
  readonly name: string;
}

/** A null condition is false. Both branches have the node's type. */
export interface If {
  readonly kind: 'if';
  readonly type: Type;
  readonly condition: Expr;
  readonly whenTrue: Expr;
  readonly whenFalse: Expr;
}

export interface Struct {
  readonly kind: 'struct';
  readonly type: Type;
  readonly fields: readonly Expr[];
}

/** A field of a tuple or record. It is null when `of` is null. */
export interface Field {
  readonly kind: 'field';
  readonly type: Type;
  readonly of: Expr;
  readonly index: number;
}

/** A list whose items have its element type. */
export interface ListOf {
  readonly kind: 'list';
  readonly type: Type;
  readonly items: readonly Expr[];
}

export interface Call {
  readonly kind: 'call';
  readonly type: Type;
  readonly primitive: PrimitiveName;
  readonly args: readonly Expr[];
  /** Marks a `head` that implements an aggregate such as `max`. Its lineage is then the whole argument. */
  readonly aggregates?: true;
  /** Set on the primitives that leave elements out. */
  readonly written?: Written;
}

/** The value of `of` in a wider type, at any depth. It may also drop a `?` that a filter has made needless. */
export interface Widen {
  readonly kind: 'widen';
  readonly type: Type;
  readonly of: Expr;
  /** As for a comprehension. The type may then be that of `of`. */
  readonly assumes?: Constraint;
}

/** The bag of a table's rows; if `numbered`, of `{row number, row}`, which is how a write finds its rows. */
export interface ReadTable {
  readonly kind: 'table';
  readonly type: Type;
  readonly table: TableSchema;
  readonly numbered: boolean;
}

export interface ReadView {
  readonly kind: 'view';
  readonly type: Type;
  readonly view: ViewSchema;
}

/** What the warehouse itself supplies: the time of the run, or a table of the schema `system`. */
export interface ReadSystem {
  readonly kind: 'system';
  readonly type: Type;
  readonly name:
    | 'now'
    | 'tables'
    | 'views'
    | 'tests'
    | 'adaptations'
    | 'auxiliary'
    | 'sources'
    | 'queues'
    | 'rejects'
    | 'publications';
}

/** A tuple with a bag for each of `tables`: the rows from which the elements of `of`, a collection, were derived. */
export interface Trace {
  readonly kind: 'trace';
  readonly type: Type;
  readonly of: Expr;
  /** All the tables that `of` reads, directly or through views. */
  readonly tables: readonly TableSchema[];
}

/**
 * From the last element of `source` to the first, `accumulator` starts as `seed` and becomes `step`, which sees it and
 * `element`. `source` is not nullable; `seed`, `step` and `accumulator` have the node's type.
 */
export interface Fold {
  readonly kind: 'fold';
  readonly type: Type;
  readonly source: Expr;
  readonly element: Variable;
  readonly accumulator: Variable;
  readonly step: Expr;
  readonly seed: Expr;
}

/** As a fold, but from first to last, giving the list of the values of `step`. */
export interface Scan extends Omit<Fold, 'kind'> {
  readonly kind: 'scan';
}

/**
 * The bag of the distinct values that are in `seeds`, or in `step` when `element` is one of those values. Both are
 * collections of the node's elements, and not nullable.
 */
export interface Expand {
  readonly kind: 'expand';
  readonly type: CollectionType;
  readonly seeds: Expr;
  readonly element: Variable;
  readonly step: Expr;
}

/** As much of a node's syntax as `explain missing` quotes. It has no part in the node's meaning. */
export interface Written {
  readonly span: Span;
  readonly kind?: string;
  readonly operator?: string;
  readonly left?: Written;
  readonly right?: Written;
}

export type Qualifier =
  /** `source` is a collection, and not nullable. */
  | {
      readonly kind: 'generator';
      readonly variable: Variable;
      readonly source: Expr;
      readonly written?: Written;
      /** The names of the keys, if it stands for a `group by`. */
      readonly keyNames?: readonly string[];
    }
  /** A null condition is false. */
  | { readonly kind: 'filter'; readonly condition: Expr; readonly written?: Written };

/** A bag if any generator reads one, else a list. Grouping and ordering are the primitives `group` and `orderBy`. */
export interface Comprehension {
  readonly kind: 'comprehension';
  readonly type: Type;
  readonly qualifiers: readonly Qualifier[];
  readonly head: Expr;
  /** Its value may be used only while this holds. See `constraints.ts`. */
  readonly assumes?: Constraint;
}

export function readView(view: ViewSchema): Expr {
  return { kind: 'view', type: view.definition.type, view };
}
