import { Graph as Diagram, layout } from '@dagrejs/dagre';
import type { Edge, Graph, NodeId } from '../protocol.ts';

export interface Point {
  readonly x: number;
  readonly y: number;
}

/** Its point is its centre. */
export interface Box extends Point {
  readonly width: number;
  readonly height: number;
}

export interface Layout {
  readonly whole: Box;
  readonly boxes: ReadonlyMap<NodeId, Box>;
  readonly curves: readonly (Edge & { readonly path: string })[];
}

const NODE_HEIGHT = 40;

/** Data flows from left to right. */
export function layOut({ nodes, edges }: Graph, widths: readonly number[]): Layout {
  // Dagre keeps its nodes in plain objects, so it gets positions for names.
  const keys = new Map(nodes.map(({ id }, position) => [id, String(position)]));
  const keyOf = (id: NodeId) => keys.get(id) as string;
  const diagram = new Diagram();
  diagram.setGraph({ rankdir: 'LR', nodesep: 12, edgesep: 6, ranksep: 40 });
  for (const [position, width] of widths.entries()) diagram.setNode(String(position), { width, height: NODE_HEIGHT });
  for (const { from, to } of edges) diagram.setEdge(keyOf(from), keyOf(to), {});
  layout(diagram);

  const boxOf = (id: NodeId): Box => diagram.node(keyOf(id));
  const curves = edges.map((edge) => {
    const [from, to] = [boxOf(edge.from), boxOf(edge.to)];
    const bends: Point[] = diagram.edge(keyOf(edge.from), keyOf(edge.to)).points.slice(2, -2);
    const start = { x: from.x + from.width / 2, y: from.y };
    return { ...edge, path: curveThrough([start, ...bends, { x: to.x - to.width / 2, y: to.y }]) };
  });
  const { width, height } = nodes.length === 0 ? { width: 1, height: 1 } : diagram.graph();
  const whole = { x: width / 2, y: height / 2, width, height };
  return { whole, boxes: new Map(nodes.map(({ id }) => [id, boxOf(id)])), curves };
}

function curveThrough(points: readonly Point[]): string {
  const segments = points.map(({ x, y }, position) => {
    if (position === 0) return `M${x},${y}`;
    const before = points[position - 1];
    const middle = (before.x + x) / 2;
    return `C${middle},${before.y} ${middle},${y} ${x},${y}`;
  });
  return segments.join('');
}
