// What a compiled module holds besides the runtime: generated programs, and how they are wired.

import type { TableSchema, ViewSchema } from '../../core/typed/schema.ts';
import type { Type } from '../../core/typed/type.ts';
import type { Value } from '../../core/values/value.ts';
import type { Route, Routed } from '../../engine/reordering.ts';
import type { Relation } from '../../engine/state/relation.ts';
import type { Unit } from '../../engine/state/unit.ts';
import type { Shortcut } from '../../warehouse/library/row-reader.ts';
import type * as testing from '../../warehouse/tables/tests.ts';

export interface Blueprint {
  /** The part of `engine/support.ts` that the programs call. */
  readonly support: object;
  readonly tables: readonly FixedTable[];
  readonly views: readonly FixedView[];
  readonly readsTime: boolean;
  /** The code for tests, if the script has any. */
  readonly testing?: Pick<typeof testing, 'Tests' | 'firstOffenders'>;
}

/** A `Program`, with its source made a function. */
export interface FixedProgram<Result> {
  readonly run: (support: object, unit: Unit, inputs: readonly Relation[], constants: readonly Value[]) => Result;
  readonly inputs: readonly FixedNode[];
  readonly constants: readonly Value[];
}

/** The tables among them include the clock's, which is not among the blueprint's own. */
export type FixedNode = Pick<FixedTable, 'kind' | 'schema'> | FixedDerivedNode;

export interface FixedTable {
  readonly kind: 'table';
  readonly schema: TableSchema;
  readonly row: Shortcut;
  readonly key: Shortcut | null;
}

export interface FixedDerivedNode extends FixedProgram<Routed> {
  readonly kind: 'stored' | 'feed';
  readonly name: string;
  /** The derived nodes that must exist before it. */
  readonly needs: readonly FixedNode[];
  /** The listeners that a route may take in turn, each with another order of its joins. The first is its own. */
  readonly choices: readonly { readonly route: number; readonly orders: readonly FixedProgram<Route['run']>[] }[];
}

export interface FixedView extends Pick<ViewSchema, 'name' | 'violation' | 'guards' | 'test'> {
  /** Set on a test's counter: the ids of the tables that it follows. */
  readonly inputs?: readonly number[];
  /** The names of the guards that must hold when it is read. */
  readonly assumes: readonly string[];
  readonly type: Type;
  readonly nodes: readonly FixedNode[];
  readonly reader: FixedProgram<() => Value>;
  readonly feed: FixedDerivedNode;
}
