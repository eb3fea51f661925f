import { OrderedMap, Map as PersistentMap } from 'immutable';
import type { ViewSchema } from '../../core/schema.ts';
import { Rejection } from '../../diagnostics/diagnostic.ts';
import type { Statement } from '../../syntax/ast.ts';
import { constant } from '../build.ts';
import {
  type Catalog,
  type Definition,
  EMPTY_CATALOG,
  type Entry,
  type LetDefinition,
  newOrigin,
  relationsRead,
  SYSTEM,
  type ViewDefinition,
  withView,
} from '../catalog.ts';
import { Checker } from '../checker.ts';
import { definitionsUsedBy, inDependencyOrder, nameOutsideScripts } from '../definitions.ts';
import { checkDefinition, checkValue } from '../expression.ts';
import { topScope } from '../meaning.ts';
import { type Relocate, restoreTable, type SavedCatalog, type SavedDefinition } from './form.ts';
import { parseDefinitions } from './statements.ts';
import { restoreType, restoreValue } from './values.ts';

/** Throws a `Rejection` if a definition does not parse, or a view does not check. */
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
    if (entry.inForce) names.set(definition.name, definition);
  }
  const views = saved.views.map((entry): ViewDefinition => {
    const definition = definitionOf(entry, statements.get(entry) as Extract<Statement, { kind: 'view' }>, lets);
    return { ...definition, reads: relationsRead(definition.origin), failure: null };
  });
  for (const { name } of saved.tables) names.set(name, { kind: 'relation', declared: nameOutsideScripts(name) });
  for (const { name, declared } of views) names.set(name, { kind: 'relation', declared });
  const tables = OrderedMap(saved.tables.map((table) => [table.name, restoreTable(table, relocate)] as const));
  const withoutViews = {
    ...EMPTY_CATALOG,
    names: PersistentMap(names),
    declarations: { ...EMPTY_CATALOG.declarations, tables },
    lastTableId: saved.lastTableId,
  };
  const schemas = checkViews(views, withoutViews);
  return views.reduce(
    (catalog, view) => withView(catalog, view.name, view, schemas.get(view.name) ?? null),
    withoutViews,
  );
}

/** It sees only the names that it captured, so nothing that was declared later can come between. */
function definitionOf(
  saved: SavedDefinition,
  { name, value, span }: Extract<Statement, { kind: 'let' | 'view' }>,
  lets: readonly LetDefinition[],
): Definition {
  const used = saved.lets.map((position) => lets[position]);
  const values = saved.values.map(
    ({ name, type, value }) => [name, constant(restoreType(type), restoreValue(value))] as const,
  );
  const names = new Map<string, Entry>(used.map((definition) => [definition.name, definition]));
  for (const [text, value] of values) names.set(text, { kind: 'value', value, declared: nameOutsideScripts(text) });
  for (const text of saved.relations)
    if (text !== SYSTEM) names.set(text, { kind: 'relation', declared: nameOutsideScripts(text) });
  const origin = {
    ...newOrigin(PersistentMap(names), name.text),
    lets: new Map(used.map((definition) => [definition, value.span])),
    relations: new Map(saved.relations.map((relation) => [relation, value.span])),
    values: new Map(values),
    library: new Set(saved.library),
  };
  return { name: name.text, declared: name, statement: span, value, origin };
}

/** A `let` that no view uses is left unchecked: it may have stopped checking when a table changed. */
function checkViews(views: readonly ViewDefinition[], catalog: Catalog): Map<string, ViewSchema> {
  const checker = new Checker(catalog);
  // Each was within the limit when it was declared, perhaps thanks to calls that other statements had expanded.
  checker.inliningLeft = Number.POSITIVE_INFINITY;
  const named = new Map(views.map((view) => [view.name, view]));
  const schemas = new Map<string, ViewSchema>();
  for (const definition of inDependencyOrder<Definition>(views, (user) => definitionsUsedBy(user, named))) {
    const { name, value, origin } = definition;
    if (named.get(name) === definition) {
      const view = { name, definition: checkValue(checker, 'a view', value, topScope(origin)) };
      schemas.set(name, view);
      checker.relations.set(name, { kind: 'view', type: view.definition.type, view });
    } else {
      const used = definition as LetDefinition;
      checker.lets.set(used, checkDefinition(checker, name, used, topScope(origin)));
    }
  }
  if (checker.reporter.diagnostics.length > 0) throw new Rejection(checker.reporter.diagnostics);
  return schemas;
}
