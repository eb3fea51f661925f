import type { Source, TableSchema } from '../core/schema.ts';
import type { Catalog } from './catalog.ts';
import { inDependencyOrder } from './definitions.ts';
import { type Binder, bindersOf } from './dump/binders.ts';
import { Listing } from './dump/listing.ts';
import { tableStatement } from './dump/tables.ts';

type Declaration = TableSchema | Binder;

/** A script that makes the same declarations in an empty warehouse. `pathOf` gives the path to write for a source. */
export function dumpCatalog(catalog: Catalog, pathOf: (source: Source) => string): string {
  const { tables } = catalog.declarations;
  const { views, lets, unusable } = bindersOf(catalog);
  const relation = (name: string) => tables.get(name) ?? views.get(name) ?? [];
  // A table with a source need not wait for what it references, since it can be declared again. That opens any cycle.
  const needs = (item: Declaration): Declaration[] =>
    'columns' in item
      ? (item.source ? [] : item.references).flatMap(({ table }) => relation(table))
      : [...item.relations.flatMap(relation), ...[...item.captures.values()].filter((used) => used !== null)];
  const roots = [...tables.values(), ...views.values(), ...lets];
  const declarations = inDependencyOrder(roots, needs);
  const isHiding = hidesAnother(declarations);
  const ordered = inDependencyOrder([...roots.filter((root) => !isHiding(root)), ...roots.filter(isHiding)], needs);

  const listing = new Listing(declarations.map((item) => ('columns' in item ? item.name : item.text)).join('\n'));
  const incomplete: TableSchema[] = [];
  for (const item of ordered) {
    if ('columns' in item) {
      const references = item.references.filter(({ table }) => table === item.name || listing.hasRelation(table));
      listing.addTable(item.name, tableStatement({ ...item, references }, pathOf));
      if (references.length < item.references.length) incomplete.push(item);
    } else listing.add(item);
  }
  for (const table of incomplete) {
    const statement = tableStatement(table, pathOf);
    if (table.source) listing.addTable(table.name, statement);
    else listing.addComment(`A cycle of references needs a table with a source. In full, this one is:\n${statement}`);
  }
  listing.leaveInForce(lets);
  for (const text of unusable) listing.addComment(`This no longer checks:\n${text};`);
  return listing.text();
}

/** Whether a declaration takes a name that another one knows with a different meaning. It had better come late. */
function hidesAnother(declarations: readonly Declaration[]): (item: Declaration) => boolean {
  const meanings = new Map<string, Set<Declaration | null>>();
  for (const item of declarations) {
    for (const [name, used] of 'captures' in item ? item.captures : []) {
      if (name !== item.name) meanings.set(name, (meanings.get(name) ?? new Set<Declaration | null>()).add(used));
    }
  }
  return (item) => [...(meanings.get(item.name) ?? [])].some((meaning) => meaning !== item);
}
