// Writes the declarations as a script. Schemas are dumped as they stand, without the evolutions that led there:
//
//   - A base schema is written with `from` if its source gives exactly its tables. Any other is a block of tables. In a
//     block, the table of an XML element is an ordinary one, and a query over its `node` and `parent` stands for
//     `<<parent,child>>`. In a member of a union it keeps its children, by the option `children`.
//   - Once anything has evolved, tables list all their columns, inferred ones too.
//   - A pathway has its present steps, with templates expanded. A `delete` that an evolution put in front of it is not
//     checked, so it is written as `contract`.

import { isHistory, subjectOf } from '../../core/typed/histories.ts';
import type { Source, TableSchema } from '../../core/typed/schema.ts';
import { shapeNow } from '../pathways/shapes.ts';
import type { Catalog } from './catalog/catalog.ts';
import { inDependencyOrder } from './catalog/definitions.ts';
import { descendantsOf, splitName } from './catalog/schema-graph.ts';
import { MAIN } from './catalog/schemas.ts';
import { withGroupValuesSpelledOut } from './context/group-values.ts';
import { type Binder, bindersOf, type Phrase } from './dump/binders.ts';
import {
  type BlockStatement,
  DerivedBlocks,
  historyBlock,
  policyBlocks,
  publicationStatements,
  sourceBlock,
  templateBlock,
} from './dump/blocks.ts';
import { withDescriptions } from './dump/descriptions.ts';
import { EarlierSchemas } from './dump/earlier.ts';
import { Listing } from './dump/listing.ts';
import type { KeepsElements } from './dump/steps.ts';
import { awaitedBy, type TableGroup, TableWriter } from './dump/tables.ts';

type Declaration = TableSchema | TableGroup | BlockStatement | Binder;

/**
 * A script that makes the same declarations in an empty warehouse. `pathOf` gives the path to write for a source.
 * The `intact` schemas are written with `from`, and the other base schemas table by table.
 */
export function dumpCatalog(
  catalog: Catalog,
  pathOf: (source: Source) => string,
  intact: ReadonlySet<string> = new Set(),
): string {
  const { schemas } = catalog;
  // XML elements are numbered within each document, so no query can pair them after a union of several.
  const isUnited = (schema: string) =>
    descendantsOf(schemas, schema).some((it) => schemas.definitions.get(it)?.kind === 'union');
  const keepsIn = (schema: string) => intact.has(schema) || isUnited(schema);
  const keepsElements: KeepsElements = ({ origin, members }) =>
    !!members || (!!origin && keepsIn(splitName(schemas, origin.name)[0]));
  const earlier = new EarlierSchemas(catalog, keepsElements);
  const { views, lets, unusable, phraseOf } = bindersOf(catalog, earlier);
  const derived = new DerivedBlocks(catalog, phraseOf, keepsElements);
  const tablesIn = (schema: string) => [...shapeNow(catalog, schema).values()].flatMap(({ origin }) => origin ?? []);
  const ofSchemas = [...schemas.definitions.values()].map((definition): Declaration => {
    if (definition.kind !== 'base') return derived.of(definition);
    const { name, source } = definition;
    return source && intact.has(name)
      ? sourceBlock({ ...definition, source }, tablesIn(name), pathOf)
      : { name, tables: tablesIn(name).map((table) => (keepsIn(name) ? withChildren(table) : table)) };
  });
  const standIns = earlier.standIns().map((standIn) => derived.ofStandIn(standIn));
  const relations = [
    // Once a step has removed its subject, only a plain table can stand for a history.
    ...tablesIn(MAIN).map((it) =>
      isHistory(it) && subjectOf(catalog.declarations, it) ? historyBlock(catalog, it) : it,
    ),
    ...[...schemas.templates.values()].map(templateBlock),
    ...ofSchemas,
    ...standIns,
    ...views.values(),
    ...policyBlocks(catalog, phraseOf),
  ];
  const declarers = new Map(relations.flatMap((item) => namesOf(item).map((name) => [name, item] as const)));
  const needs = (item: Declaration): Declaration[] => [
    ...relationsOf(item).flatMap((name) => declarers.get(name) ?? []),
    ...phrasesOf(item).flatMap(({ captures }) => [...captures.values()].filter((used) => used !== null)),
  ];
  const roots = [...relations, ...lets];
  const declarations = inDependencyOrder(roots, needs);
  const isHiding = hidesAnother(declarations);
  const ordered = inDependencyOrder([...roots.filter((root) => !isHiding(root)), ...roots.filter(isHiding)], needs);

  const listing = new Listing(declarations.flatMap(textsOf).join('\n'));
  const tables = new TableWriter(listing, schemas, pathOf);
  for (const item of ordered) {
    if ('columns' in item) tables.add(item);
    else if ('tables' in item) tables.addGroup(item);
    else if ('parts' in item) listing.addBlock(item);
    else listing.add(item);
  }
  tables.completeReferences();
  listing.leaveInForce(lets);
  for (const text of unusable) listing.addComment(`This no longer checks:\n${text};`);
  const script = withDescriptions(withGroupValuesSpelledOut(listing.text()), catalog);
  return script + publicationStatements(catalog, pathOf).join('');
}

function withChildren(table: TableSchema): TableSchema {
  const { source, children } = table;
  return source && children ? { ...table, source: { ...source, options: { ...source.options, children } } } : table;
}

function namesOf(item: Declaration): readonly string[] {
  if ('names' in item) return item.names;
  return [item, ...('tables' in item ? item.tables : [])].map(({ name }) => name);
}

function relationsOf(item: Declaration): readonly string[] {
  if ('relations' in item) return item.relations;
  return ('tables' in item ? item.tables : [item]).flatMap(awaitedBy);
}

function phrasesOf(item: Declaration): Phrase[] {
  if ('parts' in item) return item.parts.filter((part) => typeof part !== 'string');
  return 'captures' in item ? [item] : [];
}

function textsOf(item: Declaration): readonly string[] {
  if ('text' in item) return [item.text];
  return 'parts' in item ? item.parts.map((part) => (typeof part === 'string' ? part : part.body)) : namesOf(item);
}

/** Tells the declarations that take a name which another uses with a different meaning. They are written last. */
function hidesAnother(declarations: readonly Declaration[]): (item: Declaration) => boolean {
  const meanings = new Map<string, Set<Declaration | null>>();
  for (const item of declarations) {
    for (const [name, used] of phrasesOf(item).flatMap(({ captures }) => [...captures])) {
      if (!namesOf(item).includes(name))
        meanings.set(name, (meanings.get(name) ?? new Set<Declaration | null>()).add(used));
    }
  }
  return (item) => namesOf(item).some((name) => [...(meanings.get(name) ?? [])].some((meaning) => meaning !== item));
}
