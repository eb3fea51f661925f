// Which declarations of a catalog use which others, by name.

import { textOf } from '../../syntax/source-text.ts';
import type { Catalog, Globals } from './catalog.ts';
import { namesIn } from './history.ts';
import { qualified, sourcesOf, splitName } from './schema-graph.ts';

/** The names that a declaration uses itself. A table's policy counts as a part of it. Not all of them need be declared. */
export function namesUsedBy(catalog: Catalog, name: string): string[] {
  const { names, views, schemas, declarations, policies } = catalog;
  const entry = names.get(name);
  const definition = entry?.kind === 'let' ? entry : views.get(name);
  if (definition) return namesCaptured(catalog, definition.globals, textOf(definition.statement));
  const schema = schemas.definitions.get(name);
  if (schema?.kind === 'union') return [...sourcesOf(schema)];
  if (schema?.kind === 'pathway') {
    const named = schema.steps.flatMap(({ table, query }) => [table, ...(query ? namesIn(textOf(query.text)) : [])]);
    const lets = schema.steps.flatMap(({ query }) => (query ? namesCaptured(catalog, query.globals, '') : []));
    return [schema.from, ...named.map((table) => qualified(schema.from, table)), ...lets];
  }
  const table = declarations.tables.get(name);
  if (!table) return [];
  const critical = policies.get(name)?.critical;
  return [
    splitName(schemas, name)[0],
    ...(table.history ? [table.history.of, splitName(schemas, table.history.of)[0]] : []),
    ...table.references.map((reference) => reference.table),
    ...(critical ? namesCaptured(catalog, critical.globals, textOf(critical.text)) : []),
  ];
}

/** A definition keeps the `let`s that it was declared with, so what they use counts for it too. */
function namesCaptured({ names, schemas }: Catalog, globals: Globals, text: string): string[] {
  const used: string[] = [];
  const origins = new Map([[globals, text]]);
  for (const [{ relations, lets }, written] of origins) {
    for (const relation of relations.keys()) {
      used.push(relation);
      if (schemas.definitions.has(relation)) for (const word of namesIn(written)) used.push(qualified(relation, word));
    }
    for (const inner of lets.keys()) {
      if (names.get(inner.name) === inner) used.push(inner.name);
      origins.set(inner.globals, textOf(inner.statement));
    }
  }
  return used;
}
