import { columnOrigins } from '../../core/lineage/columns.ts';
import type { Expr } from '../../core/typed/expr.ts';
import { type CatalogGraph, readBy, relationId } from './catalog-graph.ts';
import type { Origins, OriginsRequest } from './protocol.ts';
import { checkColumn } from './rows/grid.ts';
import { columnTypes, elementType, isSpread } from './rows/layout.ts';

export function originsOf(expr: Expr, { node, column }: OriginsRequest, catalogGraph: CatalogGraph): Origins {
  const element = elementType(expr.type);
  checkColumn(columnTypes(element), column);
  const all = columnOrigins(expr);
  const sources = (isSpread(element) && all.length > 1 ? [all[column]] : all).flatMap((origin) => origin.sources);
  const columns = sources
    .filter(({ kind }) => kind === 'table')
    .map(({ name, column }) => ({
      node: relationId(name),
      table: catalogGraph.at(relationId(name)).node.name,
      column,
    }));

  const tables = columns.map((origin) => origin.node);
  const passed = new Set(sources.map(({ name }) => relationId(name)));
  // The core no longer shows pathways, so only the graph can tell which of them lie on the way.
  const isOnTheWay = (id: string) =>
    passed.has(id) || (catalogGraph.at(id).derived && tables.some((table) => catalogGraph.upstream([id]).has(table)));
  const above = catalogGraph.upstream(catalogGraph.places.has(node) ? [node] : readBy(expr));
  return { columns, nodes: [...new Set([node, ...[...above].filter(isOnTheWay), ...catalogGraph.upstream(tables)])] };
}
