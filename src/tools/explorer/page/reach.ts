import type { Edge, Graph, NodeId } from '../protocol.ts';

/** More nodes than this take dagre seconds to lay out, and make a tangle. */
export const MOST_NODES_DRAWN = 80;

/** The number of edges from `starts` to each node that can be reached in the direction. */
function distances(edges: readonly Edge[], starts: Iterable<NodeId>, direction: 'up' | 'down'): Map<NodeId, number> {
  const next = new Map<NodeId, NodeId[]>();
  for (const { from, to } of edges) {
    const [near, far] = direction === 'down' ? [from, to] : [to, from];
    if (!next.get(near)?.push(far)) next.set(near, [far]);
  }
  const found = new Map([...starts].map((id) => [id, 0]));
  for (const [id, distance] of found) {
    for (const far of next.get(id) ?? []) if (!found.has(far)) found.set(far, distance + 1);
  }
  return found;
}

/** The part of a large graph to draw: the highlighted nodes, and the nearest that feed `centre` or are fed by it. */
export function neighbourhood(graph: Graph, centre: NodeId, lit: ReadonlySet<NodeId>): Graph {
  const related = [...distances(graph.edges, [centre], 'up'), ...distances(graph.edges, [centre], 'down')];
  const nearestFirst = new Set([centre, ...lit, ...related.sort(([, a], [, b]) => a - b).map(([id]) => id)]);
  const kept = new Set([...nearestFirst].slice(0, MOST_NODES_DRAWN));
  const edges = graph.edges.filter(({ from, to }) => kept.has(from) && kept.has(to));
  return { ...graph, nodes: graph.nodes.filter(({ id }) => kept.has(id)), edges };
}

/** A derivation names only what holds rows. This adds their sources, and the pathways between them. */
export function withRoutes({ nodes, edges }: Graph, ends: readonly NodeId[]): Set<NodeId> {
  const [above, below] = [distances(edges, ends, 'up'), distances(edges, ends, 'down')];
  const lit = new Set(ends);
  const feeders = new Set(edges.filter(({ to }) => lit.has(to)).map(({ from }) => from));
  for (const { id, kind } of nodes) {
    const isOnRoute =
      kind === 'source'
        ? feeders.has(id)
        : ['pathway', 'union', 'schemaTable'].includes(kind) && above.has(id) && below.has(id);
    if (isOnRoute) lit.add(id);
  }
  return lit;
}
