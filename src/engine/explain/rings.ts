// A value of a recursion hangs from one parent. Where links go both ways, the values behind a cut can be reached only from
// their own far end, so they all leave and come back. A plan shows this if it reads one table in both directions.
import { derivedUnder } from '../../plan/algebra/dependencies.ts';
import { equalitiesOf } from '../../plan/algebra/equalities.ts';
import { type Block, type DerivedNode, heldCount, type Node } from '../../plan/algebra/node.ts';
import { isInLoop } from '../../plan/algebra/recursion.ts';
import { relationOf, type Scalar, subterms } from '../../plan/algebra/scalar.ts';
import type { Caveat } from './costs.ts';

/** A step leads from one column of a relation's row to another. */
interface Link {
  readonly relation: Node;
  readonly from: number;
  readonly to: number;
}

export function ringsOf(node: DerivedNode): Caveat[] {
  if (node.kind !== 'expand') return [];
  const blocks = derivedUnder([node], (it) => it !== node && !isInLoop(it)).flatMap((it) => it.blocks);
  // A value that counts its steps, or holds its path, really is another after a cut.
  const isGrown = (it: Scalar) =>
    it.op === 'call' && it.type.kind !== 'bool' && it.variables.some(({ relation }) => relation === node.reached);
  if (blocks.some(({ outputs }) => outputs.some(isGrown))) return [];
  const links = blocks.flatMap((block) => linksOf(block, node.reached)).flatMap(withSources);
  const twoWay = links.find((a) => links.some((b) => a.relation === b.relation && a.from === b.to && a.to === b.from));
  return twoWay ? [{ kind: 'ring', node, links: twoWay.relation, wholeTable: true }] : [];
}

function linksOf({ conditions, outputs }: Block, reached: Node): Link[] {
  const isReached = (it: Scalar) => it.op === 'column' && relationOf(it.args[0]) === reached;
  const starts = equalitiesOf(conditions).equalities.flatMap(({ members }) =>
    members.some(isReached) ? members.filter((it) => !isReached(it)) : [],
  );
  return starts.flatMap((from) => [...subterms(outputs)].flatMap((to) => linkBetween(from, to)));
}

function linkBetween(from: Scalar, to: Scalar): Link[] {
  if (from.op !== 'column' || to.op !== 'column' || from === to || from.args[0] !== to.args[0]) return [];
  const relation = relationOf(from.args[0]);
  return relation ? [{ relation, from: from.index, to: to.index }] : [];
}

/** The link, and those that its rows are copied from. */
function withSources(link: Link): Link[] {
  const { relation, from, to } = link;
  if (relation.kind === 'table' || Math.max(from, to) >= heldCount(relation)) return [link];
  return [
    link,
    ...relation.blocks.flatMap(({ outputs }) => linkBetween(outputs[from], outputs[to]).flatMap(withSources)),
  ];
}
