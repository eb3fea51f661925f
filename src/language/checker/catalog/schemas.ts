// What a script has declared about schemas and pathways, and the shapes that follow from it.
import { OrderedMap } from 'immutable';
import type { Span } from '../../../core/diagnostics/diagnostic.ts';
import type { Collection } from '../../../core/typed/build.ts';
import type { Expr, Variable } from '../../../core/typed/expr.ts';
import type { Column, Source, TableSchema, ViewSchema } from '../../../core/typed/schema.ts';
import type { RestoreCheck } from '../../../core/typed/statement.ts';
import type { Type } from '../../../core/typed/type.ts';
import type { Expression } from '../../syntax/ast.ts';
import type { Globals } from './catalog.ts';

/** The schema of the top-level tables and views. Those of any other base schema `S` are the tables named `S.t`. */
export const MAIN = 'main';

/** The epoch of a statement that sees every evolution. */
export const PRESENT = Number.POSITIVE_INFINITY;

/** Stands for the file of a step that iql wrote by itself, to follow a migration. */
export const FOLLOWED = '<source>';

export type Verb = 'add' | 'delete' | 'extend' | 'contract' | 'rename';

export function isAddition(verb: Verb): boolean {
  return verb === 'add' || verb === 'extend';
}

export function isRemoval(verb: Verb): boolean {
  return verb === 'delete' || verb === 'contract';
}

/** A step's query. `text` parses to `value`. `globals` has the `let`s and values that it uses, but no relations. */
export interface Query {
  readonly text: Span;
  readonly value: Expression;
  readonly globals: Globals;
}

export interface StepColumn {
  readonly name: string;
  readonly type: Type;
  readonly key: boolean;
  /** In the reverse of a removal: the epoch at which the column had been added, if an evolution added it. */
  readonly since?: number;
}

/** One step, with templates and `apply` expanded. Apart from `span` and `query` it is plain data. */
export interface Step {
  readonly span: Span;
  readonly verb: Verb;
  readonly table: string;
  readonly attribute: string | null;
  readonly query: Query | null;
  /** The number of evolutions before the step was written. Its query does not see what later ones added. */
  readonly epoch: number;
  /** For `rename`. */
  readonly newName?: string;
  /** The type of the attribute's value, or of the table's key. */
  readonly type?: Type;
  /** Set if the step adds or removes a whole table. A removal leaves it empty, and takes all the columns. */
  readonly columns?: readonly StepColumn[];
  /** In the reverse of a removal: the attribute's old position, and which key column it named, if any. */
  readonly place?: number;
  readonly keyPosition?: number;
  /** In the reverse of a removal: the table had no key. */
  readonly keyless?: boolean;
  /** In the reverse of a removal: the tags of the children of an XML element's table. */
  readonly children?: readonly string[];
  /** The epoch at which the added construct came to exist. Older views and steps do not see it. */
  readonly since?: number;
  /** An `extend` of a construct that the source now supplies. It only sets its position and epoch, and is not shown. */
  readonly absorbed?: boolean;
  /** Set on a reverse step that an evolution made. It is not checked against the data, and may find nothing to do. */
  readonly unchecked?: boolean;
  /** The step follows a drop at the source. Its reverse restores the construct for other steps, but not for reading. */
  readonly lost?: true;
}

export type SchemaDefinition = { readonly name: string; readonly span: Span } & (
  | { readonly kind: 'base'; readonly source: Source | null; readonly remote?: true }
  | ({ readonly kind: 'union'; readonly members: readonly string[] } & Materialization)
  | ({
      readonly kind: 'pathway';
      readonly pathway: string;
      readonly from: string;
      readonly steps: readonly Step[];
    } & Materialization)
);

export interface Materialization {
  readonly materialized: boolean;
  /** The project whose `materialize` has asked for it. */
  readonly materializedBy?: string;
}

/** Arguments replace the parameters in the text of `body`, which is then read as steps. */
export interface Template {
  readonly name: string;
  readonly parameters: readonly string[];
  readonly body: Span;
}

/** One change to a schema. An older view reads the schema through `reverse`, after the reverses of later ones. */
export interface Evolution {
  readonly schema: string;
  readonly epoch: number;
  readonly reverse: readonly Step[];
  /** If the schema is the target of a pathway, the steps that the evolution appended to that pathway. */
  readonly appended?: readonly Step[];
  /** It gave the schema another source. */
  readonly movesSource?: true;
}

/** The declarations about schemas: all that has to be stored of them. */
export interface Schemas {
  /** All schemas by name, except `main`. */
  readonly definitions: OrderedMap<string, SchemaDefinition>;
  readonly templates: OrderedMap<string, Template>;
  /** The oldest comes first. An earlier release kept only those that some view was still read through. */
  readonly evolutions: readonly Evolution[];
  /** How many evolutions there have been. */
  readonly epoch: number;
}

export const NO_SCHEMAS: Schemas = { definitions: OrderedMap(), templates: OrderedMap(), evolutions: [], epoch: 0 };

export interface Attribute {
  readonly name: string;
  /** An expression of the table's `row`. If it is one of the table's `keys`, the attribute is that key column. */
  readonly value: Expr;
  readonly since: number;
  /** The type that a stored column for it must have, where that is known. */
  readonly stored?: Type;
  /** The source has dropped the attribute. Steps can still rename or remove it, but nothing can read it. */
  readonly lost?: true;
  /** The stored column from which the attribute comes, perhaps under another name. */
  readonly column?: Column;
}

/** A table at some point of a pathway: each element of `source`, as `row`, gives one of its rows. */
export interface TableShape {
  readonly source: Collection;
  readonly row: Variable;
  /** Null for a table without a key. */
  readonly keys: readonly Expr[] | null;
  readonly attributes: readonly Attribute[];
  /** Expressions that are proven to tell the elements of `source` apart. A key that a step declares is no proof. */
  readonly unique: readonly Expr[] | null;
  readonly since: number;
  /** The source has dropped the table. Steps can still rename or remove it, but nothing can read it. */
  readonly lost?: true;
  /** The table before its last join, and what each value was there. It lets a join that is not needed be undone. */
  readonly unjoined?: { readonly table: TableShape; readonly values: ReadonlyMap<Expr, Expr> };
  /** How many attributes have been joined to its source. */
  readonly joins?: number;
  /** For an XML element, the tags of its children. Its first two attributes are then fields, but not constructs. */
  readonly children?: readonly string[];
  /** The pairs of parent and child, for those `children` where the tables' `parent` fields do not give them. */
  readonly nestings?: ReadonlyMap<string, Collection>;
  /** The stored table from which this one comes, perhaps under another name. */
  readonly origin?: TableSchema;
  /** The tables that a union made it of. */
  readonly members?: readonly TableShape[];
}

export type SchemaShape = OrderedMap<string, TableShape>;

/** A pathway's target or a union, as it is worked out from its definition. None of this is stored. */
export interface DerivedSchema {
  readonly shape: SchemaShape;
  /** A pathway's steps, with the columns of each removed table filled in, and the steps that undo them. */
  readonly applied: readonly Step[];
  readonly reverse: readonly Step[];
  readonly checks: readonly RestoreCheck[];
  /** If the schema is materialised, a view named `S.t` for each of its tables. */
  readonly views: readonly ViewSchema[];
}
