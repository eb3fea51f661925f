import type { TableSchema } from '../../core/typed/schema.ts';
import { invariant } from '../../core/values/invariant.ts';
import type { Catalog, Definition, Globals, LetDefinition } from './catalog/catalog.ts';
import { allLets, statementText } from './catalog/definitions.ts';
import { savedDescriptions } from './catalog/descriptions.ts';
import type { Query } from './catalog/schemas.ts';
import type { SavedFacts } from './saved/facts.ts';
import {
  CATALOG_VERSION,
  type Relocate,
  type SavedCatalog,
  type SavedDefinition,
  type SavedSource,
  saveCaptures,
  saveSource,
  saveTable,
  saveText,
  unreadable,
} from './saved/form.ts';
import { catalogOf } from './saved/restore.ts';
import { saveSchemas } from './saved/schemas.ts';

/**
 * The catalog as JSON. It must come from a run without errors, so that all its views check. A table that `mayLackCells` has
 * been read since its types were inferred, so the cells that made text of its columns may have been deleted.
 */
export function saveCatalog(catalog: Catalog, relocate: Relocate, mayLackCells?: (table: number) => boolean): string {
  const lets = allLets(catalog);
  const positions = new Map(lets.map((definition, position) => [definition, position]));
  const positionOf = (used: LetDefinition) => {
    const position = positions.get(used);
    invariant(position !== undefined, 'each `let` that a definition uses is saved with it');
    return position;
  };
  const captures = (globals: Globals) => saveCaptures(globals, positionOf);
  const save = (definition: Definition): SavedDefinition => ({
    ...saveText(definition.statement, statementText(definition)),
    ...captures(definition.globals),
  });
  const saveQuery = ({ text, globals }: Query) => ({ ...saveText(text), ...captures(globals) });
  const { schemas } = catalog;
  const hasSchemas = schemas.definitions.size > 0 || schemas.templates.size > 0 || schemas.epoch > 0;
  const policies = Array.from(catalog.policies, ([table, { critical, backlog, every, project }]) => ({
    table,
    critical: critical && saveQuery(critical),
    backlog,
    every,
    project,
  }));
  const publications = catalog.publications.map(({ name, epoch, target, project }) => ({
    name,
    epoch,
    target: saveSource(target, relocate) as SavedSource,
    project,
  }));
  const saved: SavedCatalog = {
    version: CATALOG_VERSION,
    lastTableId: catalog.lastTableId,
    tables: [...catalog.declarations.tables.values()].map((table) =>
      saveTable(mayLackCells?.(table.id) ? withoutCells(table) : table, relocate),
    ),
    lets: lets.map((definition) => ({
      ...save(definition),
      inForce: catalog.names.get(definition.name) === definition,
    })),
    views: [...catalog.views.values()].map((view) => ({ ...save(view), epoch: view.epoch || undefined })),
    schemas: hasSchemas ? saveSchemas(schemas, saveQuery, relocate) : undefined,
    policies: policies.length > 0 ? policies : undefined,
    descriptions: catalog.descriptions.isEmpty() ? undefined : savedDescriptions(catalog.descriptions),
    publications: publications.length > 0 ? publications : undefined,
    past: [...catalog.history],
    projects: catalog.projects.isEmpty() ? undefined : byKey(catalog.projects.map(byKey)),
  };
  return JSON.stringify(saved);
}

/**
 * Rebuilds a catalog by checking its definitions again, without reading any source. A view with `facts` is checked only
 * when its definition is wanted. Throws a `Failure`.
 */
export function restoreCatalog(text: string, relocate: Relocate, facts?: SavedFacts): Catalog {
  try {
    const saved: SavedCatalog = JSON.parse(text);
    if (saved.version !== CATALOG_VERSION)
      throw new Error(`they have version ${saved.version}, and this release reads version ${CATALOG_VERSION}`);
    return catalogOf(saved, relocate, facts);
  } catch (error) {
    throw unreadable(error as Error);
  }
}

function byKey<T>(entries: Iterable<[string, T]>): [string, T][] {
  return [...entries].sort(([a], [b]) => (a < b ? -1 : 1));
}

function withoutCells(table: TableSchema): TableSchema {
  const whyText = 'a cell was text when the table was declared';
  return { ...table, columns: table.columns.map((column) => (column.whyText ? { ...column, whyText } : column)) };
}
