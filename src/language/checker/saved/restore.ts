import { OrderedMap, Map as PersistentMap } from 'immutable';
import { Rejection, type Span } from '../../../core/diagnostics/diagnostic.ts';
import { constant } from '../../../core/typed/build.ts';
import type { TableSchema } from '../../../core/typed/schema.ts';
import { deriveAll } from '../../pathways/derive.ts';
import { readsOf } from '../../pathways/shapes.ts';
import type { Statement, StepQuery } from '../../syntax/ast.ts';
import {
  type Catalog,
  type Definition,
  EMPTY_CATALOG,
  type Entry,
  type Globals,
  type LetDefinition,
  newGlobals,
  SYSTEM,
  type ViewDefinition,
  viewSchema,
  withPolicy,
  withView,
} from '../catalog/catalog.ts';
import { inDependencyOrder, letsUsedBy, nameOutsideScripts } from '../catalog/definitions.ts';
import type { HistoryEntry } from '../catalog/history.ts';
import { historyFromOutlines } from '../catalog/outlines.ts';
import { splitName } from '../catalog/schema-graph.ts';
import { MAIN, NO_SCHEMAS, type Query, type Schemas } from '../catalog/schemas.ts';
import { Checker } from '../context/checker.ts';
import { topScope } from '../context/meaning.ts';
import { checkDefinition, checkValue } from '../expressions/expression.ts';
import { checkPolicy } from '../expressions/policy.ts';
import {
  type Relocate,
  restoreTable,
  type SavedCaptures,
  type SavedCatalog,
  type SavedDefinition,
  type SavedPolicy,
  type SavedQuery,
  type SavedSchemas,
} from './form.ts';
import { restoreSchemas, savedQueries } from './schemas.ts';
import { parseDefinitions, parseQueries } from './statements.ts';
import { restoreType, restoreValue } from './values.ts';

/** Throws a `Rejection` if a definition does not parse, or a view or a pathway does not check. */
export function catalogOf(saved: SavedCatalog, relocate: Relocate): Catalog {
  const statements = parseDefinitions([...saved.lets, ...saved.views]);
  const lets: LetDefinition[] = [];
  const names = new Map<string, Entry>();
  for (const entry of saved.lets) {
    const statement = statements.get(entry) as Extract<Statement, { kind: 'let' }>;
    const definition: LetDefinition = {
      kind: 'let',
      parameters: statement.parameters,
      ...definitionOf(entry, statement, lets),
    };
    lets.push(definition);
    // Earlier releases left a `--set` in force, where it now holds for its run alone.
    if (entry.inForce && (saved.past || entry.file !== `--set ${definition.name}`))
      names.set(definition.name, definition);
  }
  const schemas = saved.schemas ? schemasOf(saved.schemas, lets, relocate) : NO_SCHEMAS;
  const tables = OrderedMap(saved.tables.map((table) => [table.name, restoreTable(table, relocate)] as const));
  for (const name of relationNames(tables.keys(), schemas)) names.set(name, relationNamed(name));
  const definitions = saved.views.map((entry) => {
    const statement = statements.get(entry) as Extract<Statement, { kind: 'view' }>;
    return {
      ...definitionOf(entry, statement, lets),
      epoch: entry.epoch ?? 0,
      traceable: statement.traceable,
      test: statement.test,
    };
  });
  for (const { name, declared } of definitions) names.set(name, { kind: 'relation', declared });
  const withoutViews: Catalog = {
    ...EMPTY_CATALOG,
    names: PersistentMap(names),
    declarations: { ...EMPTY_CATALOG.declarations, tables },
    lastTableId: saved.lastTableId,
    schemas,
    history: saved.past
      ? OrderedMap(saved.past as [string, HistoryEntry][])
      : historyFromOutlines(schemas, tables.values()),
  };
  const unread = definitions.reduce(
    (catalog, view) => withView(catalog, view.name, { ...view, reads: new Map(), failure: null }, null),
    withoutViews,
  );
  const views = [...unread.views.values()].map((view) => ({
    ...view,
    reads: readsOf(view.globals, view.epoch, unread),
  }));
  const unchecked = views.reduce((catalog, view) => withView(catalog, view.name, view, null), unread);
  // A pathway from `main` starts from the views that read no schema too.
  const overSchemas = new Set(schemas.definitions.keys());
  for (const name of overSchemas) for (const reader of unchecked.readers.get(name) ?? []) overSchemas.add(reader);
  const isLate = ({ name }: ViewDefinition) => overSchemas.has(name);
  const early = withChecked(
    unchecked,
    views.filter((view) => !isLate(view)),
  );
  return withPolicies(withChecked(deriveAll(early), views.filter(isLate)), saved.policies ?? [], lets);
}

function withPolicies(start: Catalog, saved: readonly SavedPolicy[], lets: readonly LetDefinition[]): Catalog {
  const queryOf = restoredQueries(
    saved.flatMap(({ critical }) => critical ?? []),
    lets,
  );
  return saved.reduce((catalog, { table, critical, backlog, every }) => {
    const definition = { critical: critical && queryOf(critical), backlog, every, failure: null };
    const checker = new Checker(catalog);
    checker.inliningLeft = Number.POSITIVE_INFINITY;
    if (definition.critical) checkLetsOf(checker, definition.critical);
    const policy = checkPolicy(checker, definition, catalog.declarations.tables.get(table) as TableSchema);
    if (checker.reporter.diagnostics.length > 0) throw new Rejection(checker.reporter.diagnostics);
    return withPolicy(catalog, table, definition, policy);
  }, start);
}

function definitionOf(
  saved: SavedDefinition,
  { name, value, span }: Extract<Statement, { kind: 'let' | 'view' }>,
  lets: readonly LetDefinition[],
): Definition {
  return {
    name: name.text,
    declared: name,
    statement: span,
    value,
    globals: globalsOf(saved, name.text, value.span, lets),
  };
}

/** The globals of a stored definition: only the names that it captured, so that no later declaration hides one. */
function globalsOf(saved: SavedCaptures, defines: string | null, span: Span, lets: readonly LetDefinition[]): Globals {
  const used = saved.lets.map((position) => lets[position]);
  const values = saved.values.map(
    ({ name, type, value }) => [name, constant(restoreType(type), restoreValue(value))] as const,
  );
  const names = new Map<string, Entry>(used.map((definition) => [definition.name, definition]));
  for (const [text, value] of values) names.set(text, { kind: 'value', value, declared: nameOutsideScripts(text) });
  for (const text of saved.relations) if (text !== SYSTEM) names.set(text, relationNamed(text));
  return {
    ...newGlobals(PersistentMap(names), defines),
    lets: new Map(used.map((definition) => [definition, span])),
    relations: new Map(saved.relations.map((relation) => [relation, span])),
    values: new Map(values),
    library: new Set(saved.library),
  };
}

function relationNamed(text: string): Entry {
  return { kind: 'relation', declared: nameOutsideScripts(text) };
}

function schemasOf(saved: SavedSchemas, lets: readonly LetDefinition[], relocate: Relocate): Schemas {
  return restoreSchemas(saved, restoredQueries(savedQueries(saved), lets), relocate);
}

function restoredQueries(queries: readonly SavedQuery[], lets: readonly LetDefinition[]): (query: SavedQuery) => Query {
  const parsed = parseQueries(queries);
  return (query) => {
    const { value, span } = parsed.get(query) as StepQuery;
    return { text: span, value, globals: globalsOf(query, null, span, lets) };
  };
}

function relationNames(tables: Iterable<string>, schemas: Schemas): string[] {
  return [
    ...[...tables].filter((name) => splitName(schemas, name)[0] === MAIN),
    ...[...schemas.definitions.values()].flatMap((it) => (it.kind === 'pathway' ? [it.name, it.pathway] : [it.name])),
    ...schemas.templates.keys(),
  ];
}

/** Checks the views and adds them. A `let` that none of them uses is not checked, since it may be broken. */
function withChecked(start: Catalog, views: readonly ViewDefinition[]): Catalog {
  let catalog = start;
  const checkers = new Map<number, Checker>();
  const waiting = new Map(views.map((view) => [view.name, view]));
  const viewsRead = ({ reads }: ViewDefinition) => [...reads.keys()].flatMap((name) => waiting.get(name) ?? []);
  for (const view of inDependencyOrder(views, viewsRead)) {
    const checker = checkers.get(view.epoch) ?? new Checker(catalog);
    checkers.set(view.epoch, checker);
    checker.catalog = catalog;
    checker.epoch = view.epoch;
    // Each view was within the limit on inlining when it was declared, perhaps thanks to calls that were cached then.
    checker.inliningLeft = Number.POSITIVE_INFINITY;
    checkLetsOf(checker, view);
    const definition = checkValue(checker, 'a view', view.value, topScope(view.globals));
    if (checker.reporter.diagnostics.length > 0) throw new Rejection(checker.reporter.diagnostics);
    catalog = withView(catalog, view.name, view, viewSchema(view, definition));
  }
  return catalog;
}

/** Checks the `let`s that `root` uses, the innermost first, so that a long chain of them does not recurse. */
function checkLetsOf(checker: Checker, root: Pick<Definition, 'globals'>): void {
  const unchecked = (user: typeof root) => letsUsedBy(user).filter((used) => !checker.lets.has(used));
  for (const used of inDependencyOrder(unchecked(root), unchecked))
    checker.lets.set(used, checkDefinition(checker, used.name, used, topScope(used.globals)));
}
