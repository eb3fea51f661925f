// The first three of a union are among the first three of its parts. So for the three dearest orders in each region, only
// the three dearest of each customer are joined with her, and when she moves, only those do.
import { fixesKeyColumn } from '../algebra/equalities.ts';
import type { NormalForm } from '../algebra/form.ts';
import { type Block, newVariable, nextId, type TopNode } from '../algebra/node.ts';
import { readsLoop } from '../algebra/recursion.ts';
import { renaming } from '../algebra/rewriter.ts';
import { columnOf } from '../algebra/scalar.ts';
import { type FarSide, isMixed, readingFarSide } from '../maintain/partial.ts';
import type { Planner } from '../normalise/planner.ts';
import type { Rule } from '../rule.ts';
import { farOrders, farSidesOf, fewerGroups, readsRemote } from './far-order.ts';

/** With a longer top, the parts would mostly be passed on whole. */
const MAX_COUNT = 1000;

export const partialTop: Rule<[NormalForm, Planner], NormalForm> = {
  name: 'partial-top',
  when: 'a view takes the first rows of a join, in which one row can meet many',
  reason: 'those many are first cut to their own first rows, so a change to the one moves only those',
  before: 'take 2 (sort [{o.qty, c.region} | c <- customers; o <- orders; o.customer = c.id])',
  after: `let partial = [{customer, qty} | o <- orders; group by o.customer; qty <- take 2 (sort o.qty)] in
    take 2 (sort [{qty, c.region} | c <- customers; {customer, qty} <- partial; customer = c.id])`,
  rewrite(form, planner) {
    if (planner.once || planner.surroundings.isForSql) return null;
    let isCut = false;
    for (const node of planner.draftsUnder(form)) {
      if (node.kind !== 'top' || node.count > MAX_COUNT || readsRemote(node.blocks) || readsLoop(node.blocks)) continue;
      for (const [i, block] of node.blocks.entries()) {
        node.blocks[i] = withPartialTop(node, block, planner);
        if (node.blocks[i] !== block) isCut = true;
      }
    }
    return isCut ? form : null;
  },
};

/** Nothing is gained on rows that are cut already, and a join that picks rows by a key would have to store the others. */
function withPartialTop(node: TopNode, block: Block, planner: Planner): Block {
  if (block.conditions.some(fixesKeyColumn)) return block;
  for (const far of farSidesOf(block, block.outputs)) {
    const cut = far.facts.relation?.kind !== 'top' && cutOver(node, block, far, planner);
    if (cut) return cut;
  }
  return block;
}

function cutOver(node: TopNode, block: Block, far: FarSide, planner: Planner): Block | null {
  const { keyCount, descending, count, ties } = node;
  const [keys, sorted] = [block.outputs.slice(0, keyCount), block.outputs.slice(keyCount)];
  const grouped = fewerGroups(far, keys, sorted);
  const [order, ...others] = farOrders(far, sorted, descending) ?? [];
  if (!grouped || !order || others.length > 0) return null;
  const [inner] = grouped.node.blocks;
  const terms = [...order.keys()].filter((term) => !inner.outputs.includes(term));
  const outputs = [...inner.outputs, ...terms];
  const tying = ties?.columns.map((column) => block.outputs[column]) ?? [];
  const tied = terms.filter((term) => tying.includes(term)).map((term) => outputs.indexOf(term));
  if (terms.length === 0 || (ties && tied.length === 0) || tying.some((it) => isMixed(it, far))) return null;

  const partial = planner.draft<TopNode>({
    kind: 'top',
    id: nextId(),
    columns: outputs.map(({ type }) => type),
    blocks: [{ ...inner, outputs }],
    keyCount: inner.outputs.length,
    descending: terms.map((term) => order.get(term) as boolean),
    count,
    ...(ties && { ties: { columns: tied, isDense: ties.isDense } }),
  });
  partial.blocks[0] = withPartialTop(partial, partial.blocks[0], planner);
  const row = newVariable('partial', partial);
  const reader = readingFarSide(far, (term) => columnOf(row, outputs.indexOf(term)));
  const join = renaming(new Map([[grouped.group, row]])).join(grouped.join);
  return { ...join, outputs: reader.scalars(block.outputs) };
}
