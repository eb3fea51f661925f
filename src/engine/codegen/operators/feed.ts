import { isCollection, type Type } from '../../../core/typed/type.ts';
import type { DerivedNode, FeedNode, Node } from '../../../plan/algebra/node.ts';
import { isColumnOf, type Scalar } from '../../../plan/algebra/scalar.ts';
import { COLUMN_BITS } from '../../state/relation.ts';
import type { Operator } from './operator.ts';

export const FEED: Operator<FeedNode> = {
  declare(program, node) {
    const source = distinctSource(node);
    const settings = source ? [program.relation(source), JSON.stringify(shownColumns(node)) ?? []].flat() : [];
    return { output: program.declare('self', `new ${program.support('Feed')}(${settings})`) };
  },

  writeAdd(scope, node, part, [element], weight) {
    const feed = part('output');
    const row = scope.program.listens && shownColumns(node) && scope.value(element.args[0].args[0]);
    scope.block(row ? `if (!${feed}.bypass?.take(${row}, ${weight}))` : '', (inner) =>
      inner.line(`${feed}.add(${inner.value(element)}, ${weight});`),
    );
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

/** The columns of the feed's distinct source, if each element is just an array of those, and they hold single values. */
function shownColumns(node: FeedNode): number[] | undefined {
  const source = distinctSource(node) as DerivedNode | null;
  // Where columns share a bit of the change mask, the feed also hears of changes that it does not show.
  if (!source || source.columns.length > COLUMN_BITS) return undefined;
  const [element] = node.blocks[0].outputs;
  const ids = element.args.flatMap((field) => (field.op === 'column' && isSingle(field.type) ? field.index : []));
  return element.op === 'array' && ids.length > 0 && ids.length === element.args.length ? ids : undefined;
}

function isSingle(type: Type): boolean {
  return type.kind !== 'struct' && !isCollection(type);
}

function fieldsOf(scalar: Scalar): Scalar[] {
  return scalar.op === 'array' ? scalar.args.flatMap(fieldsOf) : [scalar];
}
