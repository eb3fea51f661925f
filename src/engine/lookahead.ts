// Gives each large table that has views a fetcher, which knows what their listeners look up by a column of a changed row.

import type { DerivedNode, Node } from '../plan/algebra/node.ts';
import { isColumnOf, type Scalar, subterms } from '../plan/algebra/scalar.ts';
import type { OrderedTrigger } from '../plan/maintain/maintenance.ts';
import type { Built } from './circuit.ts';
import { cellKind } from './codegen/cells.ts';
import { FetcherWriter, type Lookup } from './codegen/fetcher.ts';
import { tuning } from './state/build-threshold.ts';
import { Extreme } from './state/extreme.ts';
import type { Groups } from './state/groups.ts';
import type { HashIndex } from './state/hash-index.ts';
import { ExactSum } from './state/measures.ts';
import type { Numbers } from './state/numbers.ts';
import type { Relation } from './state/relation.ts';
import type { Fetcher, Table } from './state/table.ts';
import type { Unit } from './state/unit.ts';

/** Of a row that is looked up, so many columns are read ahead. */
const MOST_COLUMNS = 2;

type RelationOf = (node: Node) => Relation | undefined;

/** Keeps a table's fetcher in step with its columns, indexes and listeners, for as long as the table is large. */
class Lookahead {
  private readonly lookups = new Set<Lookup>();
  private source = '';
  private used: unknown[] = [];

  constructor(private readonly table: Table) {}

  /** Gives a function that takes the lookup off again. */
  add(lookup: Lookup): () => void {
    this.lookups.add(lookup);
    return () => {
      this.lookups.delete(lookup);
      this.table.fetcher = null;
    };
  }

  review(): void {
    const { table } = this;
    if (table.size < tuning.uncachedRows) {
      table.fetcher = null;
      return;
    }
    const writer = new FetcherWriter(table, this.lookups);
    const [source, { used }] = [writer.write(), writer];
    if (table.fetcher && source === this.source && used.every((it, i) => it === this.used[i])) return;
    [this.source, this.used] = [source, used];
    table.fetcher = new Function('used', source)(used) as Fetcher;
  }
}

export function lookAhead(node: DerivedNode, trigger: OrderedTrigger, built: Built, unit: Unit, of: RelationOf): void {
  if (trigger.relation.kind !== 'table' || unit.state.dictionary.isStored) return;
  const table = of(trigger.relation) as Table;
  table.lookahead ??= new Lookahead(table);
  for (const lookup of trigger.deltas.length === 1 ? lookupsOf(node, trigger.deltas[0], built, of) : [])
    unit.atRelease((table.lookahead as Lookahead).add(lookup));
}

/** Only those that every row leads to. */
function* lookupsOf(
  node: DerivedNode,
  { driver, steps, block }: OrderedTrigger['deltas'][number],
  { parts }: Built,
  relationOf: RelationOf,
): Generator<Lookup> {
  const by = (key: readonly Scalar[], index: HashIndex | null, arrays: Numbers[], pairs?: Numbers): Lookup[] => {
    const [part] = key;
    if (!index || key.length !== 1 || part.op !== 'column' || !isColumnOf(part, driver, part.index)) return [];
    return cellKind(part.type) === 'coded' ? [] : [{ id: part.index, index, arrays, pairs }];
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
  const forest = 'entries' in parts ? parts.entries : groups.measures.find((it) => it instanceof Extreme);
  const arrays = [groups.counts, ...measured.slice(0, MOST_COLUMNS)];
  yield* by(block.outputs.slice(0, node.keyCount), groups.primary, arrays, forest?.heads);
}
