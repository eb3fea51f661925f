import { readView } from '../../core/typed/expr.ts';
import { isHistory } from '../../core/typed/histories.ts';
import type { TableSchema } from '../../core/typed/schema.ts';
import type { Catalog } from '../../language/checker/catalog/catalog.ts';
import { showStored } from '../../language/checker/catalog/schema-graph.ts';
import { bindersOf } from '../../language/checker/dump/binders.ts';
import { DerivedBlocks, historyBlock, publicationStatements } from '../../language/checker/dump/blocks.ts';
import { EarlierSchemas } from '../../language/checker/dump/earlier.ts';
import { tableStatement } from '../../language/checker/dump/tables.ts';
import type { Derived } from '../../language/pathways/derive.ts';
import { explainPathway } from '../../language/pathways/explain.ts';
import { sourceShape } from '../../language/pathways/shapes.ts';
import { masked } from '../../language/syntax/passwords.ts';
import type { Database } from '../../warehouse/database/database.ts';
import type { CatalogGraph, GraphEntry } from './catalog-graph.ts';
import type { Column, Details } from './protocol.ts';

const NOTHING_MORE = { plan: null, size: null, isIncremental: null, adaptation: null };

export function detailsOf(place: GraphEntry, catalogGraph: CatalogGraph, database: Database): Details {
  const entry = place.test ? { ...place, expr: readView(place.test) } : place;
  return { ...factsOf(entry, catalogGraph, database), description: place.node.description };
}

export function describedColumns(columns: readonly Column[], place: GraphEntry | undefined): Column[] {
  const texts = new Map(place?.node.description?.columns);
  return columns.map((it) => (texts.has(it.name) ? { ...it, description: texts.get(it.name) } : it));
}

function factsOf(place: GraphEntry, catalogGraph: CatalogGraph, database: Database): Details {
  const { expr, derived } = place;
  const definition = definitionOf(place, catalogGraph);
  if (!expr) return { ...NOTHING_MORE, definition, plan: derived ? pathwayText(catalogGraph.catalog, derived) : null };
  if (place.node.isRemote) return { ...NOTHING_MORE, definition };
  if (expr.kind === 'table' && !derived) {
    const table = database.table(expr.table);
    return { ...NOTHING_MORE, definition, size: { rows: table.size, bytes: table.bytes() } };
  }
  const explanation = database.explain(expr);
  const plan = explanation.text();
  if (expr.kind !== 'view') return { ...NOTHING_MORE, definition, plan };
  const latest = database.history.adaptations.get(expr.view.name);
  return {
    definition,
    plan,
    size: { rows: database.sizeOf(expr.view), bytes: explanation.bytes },
    isIncremental: explanation.incremental,
    adaptation: latest?.isRedefinition
      ? { method: latest.method, read: latest.read.map(([table, rows]) => ({ table, rows })) }
      : null,
  };
}

/** The declaration of a node. For a source, it is those of the tables that read it. */
function definitionOf({ node, expr, derived, publication }: GraphEntry, { catalog, sources }: CatalogGraph): string {
  if (publication)
    return masked(publicationStatements({ ...catalog, publications: [publication] }, ({ path }) => path)[0].trim());
  if (derived) return schemaText(catalog, derived);
  if (expr?.kind === 'table') return tableText(catalog, expr.table);
  const view = expr?.kind === 'view' && catalog.views.get(expr.view.name);
  if (view) return `${view.statement.file.text.slice(view.statement.start, view.statement.end)};`;
  return (sources.get(node.id) ?? []).map((table) => masked(tableText(catalog, table))).join('\n');
}

function tableText(catalog: Catalog, table: TableSchema): string {
  if (isHistory(table)) return historyBlock(catalog, table).parts.join('');
  return tableStatement(
    table,
    ({ path }) => path,
    (name) => showStored(catalog, name),
  );
}

function schemaText(catalog: Catalog, derived: Derived): string {
  const keepsElements = () => true;
  const { phraseOf } = bindersOf(catalog, new EarlierSchemas(catalog, keepsElements));
  const { parts } = new DerivedBlocks(catalog, phraseOf, keepsElements).of(derived);
  return parts.map((part) => (typeof part === 'string' ? part : part.body)).join('');
}

function pathwayText(catalog: Catalog, derived: Derived): string | null {
  const derivedSchema = catalog.derived.get(derived.name);
  if (derived.kind !== 'pathway' || !derivedSchema) return null;
  return explainPathway(derived, derivedSchema, sourceShape(catalog, derived.from));
}
