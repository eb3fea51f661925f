import type { Expr } from '../../core/typed/expr.ts';
import { counterOf } from '../../core/typed/tests.ts';
import type { Database } from '../../warehouse/database/database.ts';
import type { CatalogGraph } from './catalog-graph.ts';
import type { GraphNode } from './protocol.ts';

/** The graph must appear at once, so nodes whose rows are not counted within this time are shown without a count. */
const COUNTING_MILLISECONDS = 250;

/** The graph's nodes with their rows counted. Tests are counted however long it takes, so that no failure is hidden. */
export function countedNodes({ places }: CatalogGraph, database: Database): GraphNode[] {
  const deadline = performance.now() + COUNTING_MILLISECONDS;
  return Array.from(places.values(), ({ node, expr, test }) => {
    if (test) return database.canAsk(counterOf(test)) ? { ...node, failures: database.failuresOf(test) } : node;
    return expr && node.hasRows && performance.now() < deadline ? { ...node, rows: storedRows(database, expr) } : node;
  });
}

function storedRows(database: Database, expr: Expr): number | undefined {
  if (expr.kind === 'table') return database.table(expr.table).size;
  return expr.kind === 'view' ? database.sizeOf(expr.view) : undefined;
}
