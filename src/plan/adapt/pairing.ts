import { readByBlocks, readByForm, scannedBy } from '../algebra/dependencies.ts';
import type { DerivedNode, Node } from '../algebra/node.ts';
import type { Plan } from '../plan.ts';
import { SearchBudget } from './block-change.ts';
import { compareNodes, type NodeChange } from './node-change.ts';
import type { MatchColumns } from './vocabulary.ts';

/** Where there would be more pairs than this, a node is compared only with those near its own place. */
const MAX_NODE_PAIRS = 400;

/** The nodes that a view's plan has made, each after those that it reads. */
export class OwnNodes {
  /** The nodes whose rows become elements of the view. The others answer subqueries. */
  readonly results: ReadonlySet<Node>;

  constructor(
    readonly plan: Plan,
    readonly nodes: readonly DerivedNode[],
    roots: readonly Node[] = readByForm(plan.form),
  ) {
    const results = new Set(roots);
    for (const node of nodes.toReversed())
      if (results.has(node)) for (const input of node.blocks.flatMap(scannedBy)) results.add(input);
    this.results = results;
  }

  /** Sorts the nodes into layers, so that each reads only those of earlier layers. */
  layers(): DerivedNode[][] {
    const depths = new Map<Node, number>();
    const layers: DerivedNode[][] = [];
    for (const node of this.nodes) {
      const depth = readByBlocks(node.blocks).reduce((most, input) => Math.max(most, (depths.get(input) ?? -1) + 1), 0);
      depths.set(node, depth);
      layers[depth] ??= [];
      layers[depth].push(node);
    }
    return layers;
  }

  /** Whether the node goes over the rows of a table or of another view. */
  scansOutside(node: DerivedNode): boolean {
    return node.blocks.flatMap(scannedBy).some((input) => input.kind === 'table' || !this.nodes.includes(input));
  }
}

/** Pairs nodes with former ones in the same role, the most alike first. A former one that is taken leaves `open`. */
export function pairNodes(
  nodes: readonly DerivedNode[],
  open: Set<DerivedNode>,
  isResult: (node: Node) => boolean,
  matchColumns: MatchColumns,
): Map<DerivedNode, NodeChange> {
  const formers = [...open];
  const reach = Math.ceil(MAX_NODE_PAIRS / nodes.length);
  const budget = new SearchBudget();
  const changes = nodes.flatMap((node, i) =>
    formers
      .slice(Math.max(i - reach, 0), i + reach)
      .flatMap(
        (former) => (isResult(former) === isResult(node) && compareNodes(former, node, matchColumns, budget)) || [],
      ),
  );
  const paired = new Map<DerivedNode, NodeChange>();
  for (const change of changes.sort((a, b) => a.distance - b.distance)) {
    if (!paired.has(change.node) && open.delete(change.former)) paired.set(change.node, change);
  }
  return paired;
}
