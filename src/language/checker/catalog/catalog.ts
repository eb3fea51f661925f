import { OrderedMap, OrderedSet, Map as PersistentMap } from 'immutable';
import type { Diagnostic, Span } from '../../../core/diagnostics/diagnostic.ts';
import type { Constant, Expr } from '../../../core/typed/expr.ts';
import type { Policy, TableSchema, ViewSchema } from '../../../core/typed/schema.ts';
import type { Expression, KnownMention, Name, Pattern } from '../../syntax/ast.ts';
import type { Descriptions } from './descriptions.ts';
import type { History } from './history.ts';
import type { Publication } from './publications.ts';
import { pathwayNamed } from './schema-graph.ts';
import { type DerivedSchema, NO_SCHEMAS, type Query, type Schemas } from './schemas.ts';

/** Everything that the statements so far have declared. It never changes: a statement makes a new one. */
export interface Catalog {
  readonly names: Names;
  readonly views: OrderedMap<string, ViewDefinition>;
  /** For each table or view, the views that read it. A restored catalog has arrays, which are quicker to make. */
  readonly readers: PersistentMap<string, OrderedSet<string> | readonly string[]>;
  /** By the name of their table. */
  readonly policies: OrderedMap<string, PolicyDefinition>;
  /** What the runtime is given. It leaves out the views and policies that no longer check. */
  readonly declarations: {
    readonly tables: OrderedMap<string, TableSchema>;
    readonly views: OrderedMap<string, ViewSchema>;
    readonly policies: OrderedMap<string, Policy>;
  };
  readonly lastTableId: number;
  readonly schemas: Schemas;
  /** The derived schemas by name. Each comes after those that it is derived from. */
  readonly derived: OrderedMap<string, DerivedSchema>;
  readonly history: History;
  /** For each project, the names that it has declared, and whether it still did in its last run. */
  readonly projects: PersistentMap<string, PersistentMap<string, boolean>>;
  /** Read them with `descriptionOf`. */
  readonly descriptions: Descriptions;
  readonly publications: readonly Publication[];
}

export const EMPTY_CATALOG: Catalog = {
  names: PersistentMap(),
  views: OrderedMap(),
  readers: PersistentMap(),
  policies: OrderedMap(),
  declarations: { tables: OrderedMap(), views: OrderedMap(), policies: OrderedMap() },
  lastTableId: 0,
  schemas: NO_SCHEMAS,
  derived: OrderedMap(),
  history: OrderedMap(),
  projects: PersistentMap(),
  descriptions: PersistentMap(),
  publications: [],
};

/** The schema of `system.tables` and `system.views`. */
export const SYSTEM = 'system';

export type Names = PersistentMap<string, Entry>;

export type Entry =
  | LetDefinition
  /** A value that the caller bound for one run. */
  | { readonly kind: 'value'; readonly value: Constant; readonly declared: Name }
  /** A table, view, schema, pathway or template. Unlike a `let`, it is looked up by name anew at each use. */
  | { readonly kind: 'relation'; readonly declared: Name }
  /** A name whose declaration had an error. Its uses report nothing more. */
  | { readonly kind: 'invalid'; readonly declared: Name };

/** The top-level names that a statement can see. Checking it fills in the other fields with those that it uses. */
export interface Globals {
  names: Names;
  /** The name that the statement is defining. */
  readonly defines: string | null;
  readonly lets: Map<LetDefinition, Span>;
  /** Tables, views, schemas and `SYSTEM`. */
  readonly relations: Map<string, Span>;
  /** The values that the caller bound for the run. */
  readonly values: Map<string, Constant>;
  readonly library: Set<string>;
  /** The first `trace` in the statement's own text, for refusing it in a view or a step. */
  trace?: Span;
}

export function newGlobals(names: Names, defines: string | null = null): Globals {
  return { names, defines, lets: new Map(), relations: new Map(), values: new Map(), library: new Set() };
}

/**
 * Leaves a checked definition only the names that it uses, as a stored one has. Through the others it would keep alive the
 * values of its run and the `let`s that it has replaced, and those would do the same for the runs before.
 */
export function forgetUnusedNames(globals: Globals): void {
  const { names, lets, relations, values } = globals;
  const used = [...Array.from(lets.keys(), ({ name }) => name), ...relations.keys(), ...values.keys()];
  globals.names = PersistentMap(used.filter((it) => names.has(it)).map((it) => [it, names.get(it) as Entry]));
}

export interface Definition {
  readonly name: string;
  readonly declared: Name;
  /** The whole statement. For a `let` from `--set`, which has none, it is only the value. */
  readonly statement: Span;
  readonly value: Expression;
  readonly globals: Globals;
}

export interface LetDefinition extends Definition {
  readonly kind: 'let';
  readonly parameters: readonly Pattern[];
}

export interface ViewDefinition extends Definition {
  /** The relations that the view names, directly or through `let`s, each with a place that leads to it. */
  readonly reads: ReadonlyMap<string, Span>;
  /** The number of evolutions before the view was declared. It goes on seeing each schema as it was then. */
  readonly epoch: number;
  /** Why the view no longer checks. The run fails unless a later statement mends or drops it. */
  readonly failure: Diagnostic | null;
  readonly traceable?: true;
  readonly test?: ViewSchema['test'];
  /** As in the syntax tree. Whatever goes over all views must not read the `value` of one that has them. */
  readonly mentions?: readonly KnownMention[];
}

export interface PolicyDefinition {
  readonly critical: Query | null;
  readonly backlog: number | null;
  /** As written, such as `24h`. */
  readonly every: string | null;
  /** The project that has stated it, unless it has been changed from outside since. */
  readonly project?: string;
  /** Why the policy no longer checks. The run fails unless a later statement mends or removes it. */
  readonly failure: Diagnostic | null;
}

/** The words that declare it. */
export function viewWords({ traceable, test }: Pick<ViewSchema, 'traceable' | 'test'>) {
  if (test) return test === 'blocking' ? 'blocking test' : 'test';
  return traceable ? 'traceable view' : 'view';
}

export function viewSchema(view: ViewDefinition, definition: Expr): ViewSchema {
  return Object.assign(viewHeading(view), { definition });
}

export function viewHeading({ name, traceable, test }: ViewDefinition): Omit<ViewSchema, 'definition'> {
  return { name, ...(traceable && { traceable }), ...(test && { test }) };
}

/** The relations that a statement names, itself or through `let`s, each with a place in it that leads there. */
export function relationsRead(globals: Globals): Map<string, Span> {
  const found = new Map(globals.relations);
  if (globals.lets.size === 0) return found;
  const lets = new Map(globals.lets);
  for (const [definition, span] of lets) {
    for (const name of definition.globals.relations.keys()) if (!found.has(name)) found.set(name, span);
    for (const inner of definition.globals.lets.keys()) if (!lets.has(inner)) lets.set(inner, span);
  }
  return found;
}

/** Sets a view, or drops it if `view` is null. `schema` is null for a view that no longer checks. */
export function withView(
  catalog: Catalog,
  name: string,
  view: ViewDefinition | null,
  schema: ViewSchema | null,
): Catalog {
  const { views, declarations } = catalog;
  let { readers } = catalog;
  const oldReads = views.get(name)?.reads;
  if (oldReads !== view?.reads) {
    for (const read of oldReads?.keys() ?? [])
      readers = readers.update(read, [], (names) => OrderedSet(names).delete(name));
    for (const read of view?.reads.keys() ?? [])
      readers = readers.update(read, [], (names) => OrderedSet(names).add(name));
  }
  const schemas = schema ? declarations.views.set(name, schema) : declarations.views.delete(name);
  return {
    ...catalog,
    views: view ? views.set(name, view) : views.delete(name),
    readers,
    declarations: { ...declarations, views: schemas },
  };
}

/** As `withView`, for the policy of a table. */
export function withPolicy(
  catalog: Catalog,
  table: string,
  definition: PolicyDefinition | null,
  policy: Policy | null,
): Catalog {
  const { policies, declarations } = catalog;
  if (!definition && !policies.has(table)) return catalog;
  const checked = policy ? declarations.policies.set(table, policy) : declarations.policies.delete(table);
  return {
    ...catalog,
    policies: definition ? policies.set(table, definition) : policies.delete(table),
    declarations: { ...declarations, policies: checked },
  };
}

export type RelationKind = 'table' | 'view' | 'schema' | 'pathway' | 'template';

/** What a name stands for, given that its entry has the kind `relation`. */
export function relationKind({ views, schemas }: Catalog, name: string): RelationKind {
  if (views.has(name)) return 'view';
  if (schemas.definitions.has(name)) return 'schema';
  if (schemas.templates.has(name)) return 'template';
  return pathwayNamed(schemas, name) ? 'pathway' : 'table';
}
