// The words in the names of stored columns. They follow from a plan's structure alone, since state that a target has
// stored must still be found after a field or a `let` is renamed.

import { showName } from '../../core/typed/type.ts';
import { memoized } from '../../core/values/memoized.ts';
import { computedBy, type Node } from '../../plan/algebra/node.ts';
import { relationOf } from '../../plan/algebra/scalar.ts';
import { MEASURES, sourceOfColumn } from '../../plan/notation.ts';

export const columnWords: (node: Node) => string[] = memoized((node: Node) => {
  if (node.kind === 'table')
    return Object.assign([], Object.fromEntries(node.table.columns.map(({ id, name }) => [id, showName(name)])));
  if (node.kind === 'reached') return columnWords(node.expansion);
  const taken = new Set<string>();
  return node.columns.map((_, index) => {
    const base = wordFor(node, index);
    let word = base;
    for (let n = 2; taken.has(word); n++) word = `${base}${n}`;
    taken.add(word);
    return word;
  });
});

function wordFor(node: Exclude<Node, { kind: 'table' }>, index: number): string {
  const measure = computedBy(node).find(({ results }) => results.includes(index));
  if (measure && measure.kind !== 'own') return MEASURES[measure.kind][0];
  const source = sourceOfColumn(node, index);
  if (source) return columnWords(relationOf(source.args[0]) as Node)[source.index];
  return node.kind === 'aggregate' ? 'key' : 'value';
}
