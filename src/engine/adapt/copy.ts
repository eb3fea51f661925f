import { holdsCellsOf, type NodeChange } from '../../plan/adapt/node-change.ts';
import { type DerivedNode, measuresOf } from '../../plan/algebra/node.ts';
import type { Scalar } from '../../plan/algebra/scalar.ts';
import type { Built } from '../circuit.ts';
import type { Forest } from '../state/forest.ts';
import type { Groups, Tally } from '../state/groups.ts';
import type { HashIndex } from '../state/hash-index.ts';
import { outputOf, partsOf } from '../state/parts.ts';
import { arraysOfIndex, arraysOfNode, Handover } from './handover.ts';

/** Gives an empty index the contents of a former one, and says whether it did. */
type TakeIndex = (index: HashIndex, twin: HashIndex) => boolean;

/**
 * Gives a new node the state of a former one, row for row, and with a `handover` its very arrays. Its indexes may follow
 * too, for as long as `isOpen`.
 */
export function copyState(
  change: NodeChange,
  to: Built,
  from: Built,
  isOpen: () => boolean,
  handover: Handover | null,
): void {
  if (handover)
    handover.share(arraysOfNode(from.parts), () => copyParts(change, to, from, movingIndex(outputOf(from), isOpen)));
  else copyParts(change, to, from, copyingIndex(isOpen));
}

function copyingIndex(isOpen: () => boolean): TakeIndex {
  return (index, twin) => {
    if (isOpen()) index.copy(twin);
    return isOpen();
  };
}

function movingIndex({ indexes }: Tally, isOpen: () => boolean): TakeIndex {
  return (index, twin) => {
    if (!isOpen()) return false;
    const handover = new Handover();
    handover.share(arraysOfIndex(twin), () => index.copy(twin));
    handover.finish();
    indexes.splice(indexes.indexOf(twin), 1);
    return true;
  };
}

function copyParts({ former, node, row, fields, measures }: NodeChange, to: Built, from: Built, take: TakeIndex): void {
  const [self, formerSelf] = [outputOf(to), outputOf(from)];
  if (node.kind === 'window') {
    imitate(self, formerSelf, [...self.columns.keys()], take);
    copyOrdered(partsOf<'window'>(to), partsOf<'window'>(from));
    return;
  }
  const results = measuresOf(node).map(({ results }, i) => [results, measuresOf(former)[measures[i] ?? -1]] as const);
  const places = fields.map((field) => row.fields.indexOf(field as Scalar));
  const origins = places.map((place) => (place < 0 ? undefined : place));
  for (const [own, old] of results) for (const [i, column] of own.entries()) origins[column] = old?.results[i];
  self.counts.copy(formerSelf.counts);
  for (const [i, old] of measures.entries()) {
    if (old !== undefined) (self as Groups).measures[i].copy((formerSelf as Groups).measures[old]);
  }
  imitate(self, formerSelf, origins, take);
  if (measures.includes(undefined)) self.touchAll();
  if (node.kind === 'top') copyOrdered(partsOf<'top'>(to), partsOf<'top'>(from));
}

function copyOrdered<Parts extends { groups: Groups; entries: Forest }>(own: Parts, old: Parts): void {
  own.groups.counts.copy(old.groups.counts);
  for (const [i, measure] of own.groups.measures.entries()) measure.copy(old.groups.measures[i]);
  own.groups.copyRows(old.groups, [...own.groups.columns.keys()]);
  own.entries.copy(old.entries);
}

/** After a top is copied, moves each group's cut to the new node's count. */
export function moveCuts({ former, node }: NodeChange, built: Built): void {
  if (former.kind !== 'top' || node.kind !== 'top' || former.count === node.count) return;
  const { groups, entries } = partsOf<'top'>(built);
  for (const row of groups.rows()) entries.moveCut(row, former.count);
}

/** Whether the nodes have columns and measures so alike that the new one can show the former one's rows. */
export function looksAlike(former: DerivedNode, node: DerivedNode): boolean {
  // A window's rows have no key by which the new ones could be matched with them.
  if (node.kind === 'window') return false;
  const outline = (of: DerivedNode) =>
    JSON.stringify([of.kind, of.columns.length, measuresOf(of).map(({ kind, results }) => [kind, results])]);
  return outline(former) === outline(node) && node.columns.every((type, i) => holdsCellsOf(type, former.columns[i]));
}

/** Shows the former rows with counts of zero, so that readers get only the difference once the node is loaded. */
export function showFormerRows(to: Built, from: Built, isOpen: () => boolean): void {
  const self = outputOf(to);
  imitate(self, outputOf(from), [...self.columns.keys()], copyingIndex(isOpen));
  self.touchAll();
}

/** Copies rows, each column from the one that `origins` names. An index built later is copied too, if it can be. */
function imitate(self: Tally, other: Tally, origins: readonly (number | undefined)[], take: TakeIndex): void {
  const { version } = self;
  self.recall = (index) => {
    const columns = index.columns.map((column) => other.columns[origins[self.columns.indexOf(column)] ?? -1]);
    const isTwin = (candidate: HashIndex) =>
      candidate.columns.length === columns.length && candidate.columns.every((column, i) => column === columns[i]);
    const twin = self.version === version && other.indexes.find(isTwin);
    return !!twin && take(index, twin);
  };
  self.copyRows(other, origins);
  // The indexes that lookups have built would otherwise be built again by the next one.
  for (const { columns } of other.indexes.filter(({ name }) => other.lasting.has(name))) {
    const places = columns.map((column) => origins.indexOf(other.columns.indexOf(column)));
    if (places.includes(-1)) continue;
    self.lasting.add(places.join());
    self.releaseIndex(self.useIndexOn(places));
  }
}
