import type { Graph, GraphNode, NodeId } from '../protocol.ts';
import { type LevelName, levelFields } from '../trace/protocol.ts';

/** The node that a level's rows are from. Any other node is its own. */
export function homeOf(id: NodeId): NodeId {
  const level = levelFields(id) as Partial<LevelName> | null;
  const home = level?.path?.at?.(-1) ?? level?.subject?.node;
  return typeof home === 'string' ? homeOf(home) : id;
}

/** A node of the graph, or one that stands for a level of a derivation. */
export function nodeAt({ nodes }: Graph, id: NodeId | undefined): GraphNode | undefined {
  const find = (wanted: unknown) => nodes.find((node) => node.id === wanted);
  const level = id && (levelFields(id) as Partial<LevelName> | null);
  if (!level) return find(id);
  const home = find(homeOf(id));
  const traced = find(homeOf(String(level.subject?.node)))?.name ?? 'a query';
  const name = `${home?.name ?? 'query'} behind ${level.subject?.token ? 'a row' : 'a mark'} of ${traced}`;
  return { id, kind: home?.kind ?? 'view', name, hasRows: true };
}
