import type { FeedNode, Node } from '../../../plan/algebra/node.ts';
import { isColumnOf, type Scalar } from '../../../plan/algebra/scalar.ts';
import type { Operator } from './operator.ts';

export const FEED: Operator<FeedNode> = {
  declare(program, node) {
    const source = distinctSource(node);
    const settings = source ? [program.relation(source), node.blocks[0].outputs[0].op === 'array'] : [];
    return { output: program.declare('self', `new ${program.support('Feed')}(${settings})`) };
  },

  writeAdd(scope, _node, part, [element], weight) {
    scope.line(`${part('output')}.add(${scope.value(element)}, ${weight});`);
  },
};

/** The one node that the feed reads, if that publishes each row once at a time, and every element shows its row's key. */
function distinctSource({ blocks }: FeedNode): Node | null {
  if (blocks.length !== 1) return null;
  const [{ atoms, conditions, outputs }] = blocks;
  if (atoms.length !== 1 || conditions.length > 0 || outputs[0].hasLookup) return null;
  const [{ variable }] = atoms;
  const source = variable.relation;
  if (source?.kind !== 'aggregate' && source?.kind !== 'bag' && source?.kind !== 'top') return null;
  const key = source.kind === 'aggregate' ? source.columns.slice(0, source.keyCount) : source.columns;
  const shown = fieldsOf(outputs[0]);
  return key.every((_, i) => shown.some((field) => isColumnOf(field, variable, i))) ? source : null;
}

function fieldsOf(scalar: Scalar): Scalar[] {
  return scalar.op === 'array' ? scalar.args.flatMap(fieldsOf) : [scalar];
}
