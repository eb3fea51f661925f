// Finds the lookups that a node's listeners make by a column of a changed row, so that its table can look ahead.

import type { DerivedNode, Node } from '../plan/algebra/node.ts';
import { isColumnOf, type Scalar, subterms } from '../plan/algebra/scalar.ts';
import type { OrderedTrigger } from '../plan/maintain/maintenance.ts';
import type { Built } from './circuit.ts';
import { cellKind } from './codegen/cells.ts';
import { Extreme } from './state/extreme.ts';
import type { Groups } from './state/groups.ts';
import type { HashIndex } from './state/hash-index.ts';
import { Lookahead, type Lookup } from './state/lookahead.ts';
import { ExactSum } from './state/measures.ts';
import type { Numbers } from './state/numbers.ts';
import type { Relation } from './state/relation.ts';
import type { Table } from './state/table.ts';
import type { Unit } from './state/unit.ts';

/** Of a row that is looked up, so many columns are read ahead. */
const MOST_COLUMNS = 2;

type RelationOf = (node: Node) => Relation | undefined;

export function lookAhead(node: DerivedNode, trigger: OrderedTrigger, built: Built, unit: Unit, of: RelationOf): void {
  if (trigger.relation.kind !== 'table' || trigger.deltas.length !== 1) return;
  const table = of(trigger.relation) as Table;
  for (const lookup of lookupsOf(node, trigger.deltas[0], built, of)) {
    table.lookahead ??= new Lookahead(table);
    unit.atRelease(table.lookahead.add(lookup));
  }
}

/** Only those that every row leads to. */
function* lookupsOf(
  node: DerivedNode,
  { driver, steps, block }: OrderedTrigger['deltas'][number],
  { parts }: Built,
  relationOf: RelationOf,
): Generator<Lookup> {
  const by = (key: readonly Scalar[], index: HashIndex | null, arrays: Numbers[]): Lookup[] => {
    const [part] = key;
    if (!index || key.length !== 1 || part.op !== 'column' || !isColumnOf(part, driver, part.index)) return [];
    return cellKind(part.type) === 'coded' ? [] : [{ id: part.index, index, arrays }];
  };
  for (const step of steps) {
    if (step.kind !== 'probe' || !step.key.primary) return;
    const { variable } = step.atom;
    const { primary, byId } = relationOf(variable.relation as Node) as Relation;
    const read = [...subterms(block.outputs)].flatMap((it) =>
      it.op === 'column' && isColumnOf(it, variable, it.index) ? [byId[it.index]] : [],
    );
    yield* by(step.values, primary, read.slice(0, MOST_COLUMNS));
  }
  if (node.kind !== 'aggregate' && node.kind !== 'top') return;
  const groups = ('groups' in parts ? parts.groups : parts.output) as Groups;
  const measured = groups.measures.flatMap((it) =>
    it instanceof Extreme ? it.shown : it instanceof ExactSum ? it.totals : [],
  );
  yield* by(block.outputs.slice(0, node.keyCount), groups.primary, [groups.counts, ...measured.slice(0, MOST_COLUMNS)]);
}
