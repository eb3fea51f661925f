import { OrderedMap, Map as PersistentMap } from 'immutable';
import { Rejection, type Span } from '../../../core/diagnostics/diagnostic.ts';
import { constant } from '../../../core/typed/build.ts';
import type { TableSchema } from '../../../core/typed/schema.ts';
import type { ViewFacts } from '../../../core/typed/view-facts.ts';
import { getterNamed } from '../../../core/values/getter.ts';
import { deriveAll } from '../../pathways/derive.ts';
import { readsOf } from '../../pathways/shapes.ts';
import type { Statement, StepQuery } from '../../syntax/ast.ts';
import { unparsedView, type ViewStatement } from '../../syntax/unparsed.ts';
import {
  type Catalog,
  type Definition,
  EMPTY_CATALOG,
  type Entry,
  type Globals,
  type LetDefinition,
  SYSTEM,
  type ViewDefinition,
  withPolicy,
} from '../catalog/catalog.ts';
import { deferredMap, deferredOrderedMap } from '../catalog/deferred-maps.ts';
import { nameOutsideScripts } from '../catalog/definitions.ts';
import { descriptionsFrom } from '../catalog/descriptions.ts';
import type { HistoryEntry } from '../catalog/history.ts';
import { historyFromOutlines } from '../catalog/outlines.ts';
import { splitName } from '../catalog/schema-graph.ts';
import { MAIN, NO_SCHEMAS, type Query, type Schemas } from '../catalog/schemas.ts';
import { Checker } from '../context/checker.ts';
import { checkPolicy } from '../expressions/policy.ts';
import { restoreTerms, type SavedFacts } from './facts.ts';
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
import { parseDefinitions, parseQueries, placeDefinitions } from './statements.ts';
import { restoreType, restoreValue } from './values.ts';
import { checkLetsOf, withSchemas } from './views.ts';

/** Checking a stored definition finds only the names that it has captured, so nothing is ever added to this. */
const NOTHING = new Map<never, never>();

const withNames = getterNamed('names');
const withValue = getterNamed('value');

/** Throws a `Rejection` if a definition does not parse, or a view or a pathway does not check. */
export function catalogOf(saved: SavedCatalog, relocate: Relocate, facts?: SavedFacts): Catalog {
  const statements = parseDefinitions([...saved.lets, ...saved.views.filter((_, i) => !facts?.views[i])]);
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
  const tables = deferredOrderedMap(new Map(saved.tables.map((table) => [table.name, restoreTable(table, relocate)])));
  for (const name of relationNames(tables.keys(), schemas)) names.set(name, relationNamed(name));
  const spans = placeDefinitions(saved.views.filter((_, i) => facts?.views[i]));
  const views = saved.views.map((entry, i) => {
    const known = facts?.views[i];
    const statement = known ? unparsedView(known, spans.get(entry) as Span) : statements.get(entry);
    return viewOf(entry, statement as ViewStatement, lets);
  });
  for (const { name, declared } of views) names.set(name, { kind: 'relation', declared });
  const unread: Catalog = {
    ...EMPTY_CATALOG,
    views: deferredOrderedMap(new Map(views.map((view) => [view.name, view]))),
    names: deferredMap(names),
    declarations: { ...EMPTY_CATALOG.declarations, tables },
    lastTableId: saved.lastTableId,
    projects: PersistentMap(saved.projects?.map(([project, own]) => [project, deferredMap(new Map(own))])),
    schemas,
    descriptions: descriptionsFrom(saved.descriptions ?? []),
    publications: saved.publications?.map((it) => ({ ...it, target: relocate(it.target) })) ?? [],
    history: saved.past
      ? OrderedMap(saved.past as [string, HistoryEntry][])
      : historyFromOutlines(schemas, tables.values()),
  };
  for (const view of views) view.reads = readsOf(view.globals, view.epoch, unread);
  const unchecked = { ...unread, readers: readersAmong(views) };
  // A pathway from `main` starts from the views that read no schema too.
  const overSchemas = new Set(schemas.definitions.keys());
  for (const name of overSchemas) for (const reader of unchecked.readers.get(name) ?? []) overSchemas.add(reader);
  const isLate = ({ name }: ViewDefinition) => overSchemas.has(name);
  const terms = restoreTerms(facts?.terms ?? []);
  const known = new Map<string, ViewFacts>();
  for (const it of facts?.views ?? [])
    if (it)
      known.set(it.name[0], {
        tables: it.tables,
        inputs: it.inputs,
        nodes: it.nodes,
        partsOfTime: it.time.map((i) => terms[i]),
      });
  const early = withSchemas(
    unchecked,
    views.filter((view) => !isLate(view)),
    known,
  );
  return withPolicies(withSchemas(deriveAll(early), views.filter(isLate), known), saved.policies ?? [], lets);
}

/** It leaves the statement's value unread, and the view's `reads` for the caller to fill in. */
function viewOf(saved: SavedCatalog['views'][number], statement: ViewStatement, lets: readonly LetDefinition[]) {
  const { name, span, traceable, test, mentions } = statement;
  const head = {
    name: name.text,
    declared: name,
    statement: span,
    globals: globalsOf(saved, name.text, span, lets),
    reads: NOTHING as ViewDefinition['reads'],
    epoch: saved.epoch ?? 0,
    failure: null,
    traceable,
    test,
    mentions,
  };
  return withValue(head, () => statement.value);
}

function readersAmong(views: readonly ViewDefinition[]): Catalog['readers'] {
  const readers = new Map<string, string[]>();
  for (const { name, reads } of views)
    for (const read of reads.keys()) readers.get(read)?.push(name) ?? readers.set(read, [name]);
  return deferredMap(readers);
}

function withPolicies(start: Catalog, saved: readonly SavedPolicy[], lets: readonly LetDefinition[]): Catalog {
  const queryOf = restoredQueries(
    saved.flatMap(({ critical }) => critical ?? []),
    lets,
  );
  return saved.reduce((catalog, { table, critical, backlog, every, project }) => {
    const definition = { critical: critical && queryOf(critical), backlog, every, project, failure: null };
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
  { name, value, span }: Extract<Statement, { kind: 'let' }>,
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
  const relations = new Map<string, Span>();
  for (const relation of saved.relations) relations.set(relation, span);
  let names: Globals['names'] | undefined;
  const captured = {
    defines,
    lets: used.length > 0 ? new Map(used.map((definition) => [definition, span])) : NOTHING,
    relations,
    values: values.length > 0 ? new Map(values) : NOTHING,
    library: new Set(saved.library),
  };
  // Only checking needs the names, and most stored views are never checked.
  return withNames(captured, () => {
    names ??= PersistentMap<string, Entry>().withMutations((all) => {
      for (const definition of used) all.set(definition.name, definition);
      for (const [text, value] of values) all.set(text, { kind: 'value', value, declared: nameOutsideScripts(text) });
      for (const text of saved.relations) if (text !== SYSTEM) all.set(text, relationNamed(text));
    });
    return names;
  });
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
