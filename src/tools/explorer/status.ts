// Says of the graph's nodes what `/health`, `system.sources` and `system.publications` say by name.
import { Rejection } from '../../core/diagnostics/diagnostic.ts';
import { locate } from '../../core/diagnostics/locate.ts';
import { errorText } from '../../warehouse/notices.ts';
import type { Health } from '../watch/health.ts';
import { catalogGraphOf, publicationId } from './catalog-graph.ts';
import type { NodeId } from './protocol.ts';
import type { Problem, Standing, Status } from './status-protocol.ts';

const MOST_CAUSES = 5;

/** Like the health, it reads no rows and so never waits for a run. */
export function statusOf({ warehouse, hasStarted, failures, isScriptEdited }: Health): Status {
  const { catalog, database, publisher } = warehouse;
  const graph = catalogGraphOf(catalog);
  const problems: Problem[] = [];
  const standings: Standing[] = [];
  // A script runs whole or not at all, so any figure may differ from what an edited text would give. If only a schema's
  // files have changed, the declarations still hold, and the tables whose files are gone fail as sources.
  for (const [kind, error] of failures) {
    const old = kind === 'script' && !isScriptEdited ? [] : graph.holdingRows();
    problems.push({ kind, failing: [], causes: causesOf(error), old });
  }

  // One cause is one problem, however many tables or publications it stops.
  const stopped = new Map<string, { kind: Problem['kind']; cause: string; nodes: Set<NodeId>; tables: number[] }>();
  const stop = (kind: Problem['kind'], cause: string, node: NodeId, ...tables: number[]) => {
    const entry = stopped.get(kind + cause) ?? { kind, cause, nodes: new Set(), tables: [] as number[] };
    stopped.set(kind + cause, entry);
    entry.nodes.add(node);
    entry.tables.push(...tables);
  };
  const { statuses } = database.sources;
  for (const [node, tables] of graph.sources) {
    const { state, position, lastRead, behindBytes, error } = statuses.standingOf(tables);
    standings.push({ node, state, position, at: lastRead, behindBytes, error });
    for (const table of error ? tables : []) {
      const cause = statuses.standingOf([table]).error;
      if (cause) stop('source', cause, node, table.id);
    }
  }
  for (const { name, destination, table, state, position, lastWritten, error } of publisher.statuses(catalog)) {
    const node = publicationId(name, destination, table);
    standings.push({ node, state, position, at: lastWritten, behindBytes: null, error });
    if (error) stop('publication', error, node);
  }
  for (const { kind, cause, nodes, tables } of stopped.values()) {
    const failing = Array.from(nodes, (node) => ({ node, name: graph.at(node).node.name }));
    problems.push({ kind, failing, causes: [cause], old: graph.computedFrom(tables) });
  }
  return { isStarting: !hasStarted, problems, standings };
}

function causesOf(error: unknown): string[] {
  if (!(error instanceof Rejection)) return [errorText(error)];
  const errors = error.diagnostics.filter(({ severity }) => severity === 'error');
  const causes = errors.slice(0, MOST_CAUSES).map((diagnostic) => {
    const { file, line, column } = locate(diagnostic);
    return `${file}:${line}:${column}: ${errorText(new Rejection([diagnostic]))}`;
  });
  return errors.length > MOST_CAUSES ? [...causes, `and ${errors.length - MOST_CAUSES} more`] : causes;
}
