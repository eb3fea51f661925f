// How a redefined view's node is made from the former one, after Mohania and Dong, "Algorithms for Adapting
// Materialised Views in Data Warehouses". Each stored row has the count of its derivations, so every difference between
// two definitions can be put right by a join whose results are added or subtracted. To go
//
//   from [o.qty | o <- orders; o.id > 1; o.price < 9]   to [o.qty * 2 | o <- orders; o.id > 2],
//
// `project` carries each stored `qty` over as `qty * 2`, `widen` adds the orders with `o.id > 2` that failed
// `o.price < 9`, and `narrow` takes out those that passed both former conditions and fail `o.id > 2`. No two corrections
// have a binding in common, so no count falls below zero. The paper's join counts are not stored, but counted by index.

import { invariant } from '../../core/values/invariant.ts';
import { product } from '../algebra/dependencies.ts';
import { restricted, UNIT } from '../algebra/form.ts';
import { type Join, measuresOf, scalarsOf, variablesOf } from '../algebra/node.ts';
import { allOf, constant, not, type Scalar, within } from '../algebra/scalar.ts';
import { isOn, type Rule } from '../rule.ts';
import type { BlockChange } from './block-change.ts';
import { changesContents, cutOf, holdsCellsOf, keepsKey, type NodeChange } from './node-change.ts';
import { extending, type Recipe, RecipeDraft, type Start, withNewOutputs } from './recipes.ts';

/** `rewrite` writes the rule's part of a recipe, or gives null if the recipe's start does not allow that. */
export interface AdaptationRule extends Rule<[RecipeDraft], RecipeDraft> {
  /** The definition that a view `v` had until it became `before`. `after` reads `v` as it was. */
  readonly former: string;
  matches(change: NodeChange): boolean;
}

const MAX_SEPARATE_PASSES = 4;

export const project: AdaptationRule = {
  name: 'project',
  when: 'fields go, move or follow from kept ones, or groups merge',
  reason: 'the stored rows and their counts give the new ones',
  former: '[(o.id, o.qty) | o <- orders]',
  before: '[(twice: o.qty * 2) | o <- orders]',
  after: '[(twice: r.qty * 2) | r <- v]',
  matches({ former, node, row, fields, measures }) {
    const origins = fields.flatMap((field) => (field && !field.hasLookup ? [row.fields.indexOf(field)] : []));
    const keepsAll = row.fields.every((field) => fields.includes(field)) && !origins.includes(-1);
    if (!keepsAll || measuresOf(former).some((_, i) => !measures.includes(i))) return true;
    if (former.kind === 'aggregate' || node.kind === 'aggregate') return former.kind !== node.kind;
    if (former.kind === 'top' && node.kind === 'top') {
      const turned = (field: Scalar, i: number) =>
        former.descending[i - former.keyCount] !== node.descending[fields.indexOf(field) - node.keyCount];
      if (row.fields.some(turned)) return true;
    }
    return former.kind === node.kind && origins.some((origin, i) => origin < origins[i - 1]);
  },
  rewrite(draft) {
    for (const [i, field] of draft.change.fields.entries()) if (field && !field.hasLookup) draft.outputs[i] = field;
    return draft;
  },
};

export const augment: AdaptationRule = {
  name: 'augment',
  when: 'a field or an aggregate is added',
  reason: 'it comes from the rows that take part in the view',
  former: '[(o.id, o.qty) | o <- orders]',
  before: '[(o.id, o.qty, o.price) | o <- orders]',
  after: '[(r.id, r.qty, o.price) | r <- v; o <- orders; o.id = r.id]',
  matches: ({ measures, fields }) => measures.includes(undefined) || fields.some((field) => !field || field.hasLookup),
  rewrite(draft) {
    const { change, outputs, reader } = draft;
    const { fields, pairs } = change;
    for (const i of outputs.keys()) outputs[i] ??= fields[i] ?? reader?.express(pairs[0].after.outputs[i]) ?? null;
    if (reader || draft.measureInputs.length === 0) return draft;
    // A copy has its groups already, so the new measures are fed from the rows that gave those.
    if (draft.start !== 'copy' || change.lost.length > 0) return null;
    for (const { before, after } of pairs)
      draft.baseline.push({ purpose: 'measure', block: { ...before, outputs: after.outputs } });
    return draft;
  },
};

const narrow: AdaptationRule = {
  name: 'narrow',
  when: 'a condition tightens, or a branch goes',
  reason: 'only the rows that now fail are taken out',
  former: '[o.id | o <- orders; o.qty > 1]',
  before: '[o.id | o <- orders; o.qty > 2]',
  after: 'v -- [o.id | o <- orders; o.qty > 1; not (o.qty > 2)]',
  matches: (change) =>
    (change.lost.length > 0 && !dropsOuterJoin(change)) ||
    change.pairs.some(
      ({ tightened, relisted }) => (tightened.length && !addsOuterJoin(change)) || relisted?.lost.length,
    ) ||
    cutOf(change.node) < cutOf(change.former),
  rewrite: (draft) => removeLostBlocks(rejectRows(relist(draft, 'lost'))),
};

const widen: AdaptationRule = {
  name: 'widen',
  when: 'a condition loosens, or a branch is added',
  reason: 'only the rows that failed before are added',
  former: '[o.id | o <- orders; o.qty > 2]',
  before: '[o.id | o <- orders; o.qty > 1]',
  after: 'v ++ [o.id | o <- orders; o.qty > 1; not (o.qty > 2)]',
  matches: (change) =>
    (change.gained.length > 0 && !addsOuterJoin(change)) ||
    change.pairs.some(
      ({ loosened, relisted }) => (loosened.length && !dropsOuterJoin(change)) || relisted?.gained.length,
    ) ||
    cutOf(change.node) > cutOf(change.former),
  rewrite: (draft) => admitRows(addGainedBlocks(relist(draft, 'gained'))),
};

export const join: AdaptationRule = {
  name: 'join',
  when: 'a generator is added',
  reason: 'a row counts once for each of its partners',
  former: '[o.qty | o <- orders]',
  before: '[o.qty | o <- orders; c <- customers; c.credit = o.qty]',
  after: '[qty | qty <- v; c <- customers; c.credit = qty]',
  matches: (change) => addsOuterJoin(change) || change.pairs.some(({ added }) => added.atoms.length > 0),
  rewrite(draft) {
    for (const pair of draft.change.pairs.filter(({ added }) => added.atoms.length > 0)) {
      // Recounting cannot give a row the fields of its partners, so then the join is made as the row is carried.
      const isCarried = draft.start === 'sift' || readsAdded(pair);
      if (isCarried && !draft.reader) return null;
      if (isCarried) draft.joined = pair.added;
      recount(draft, isCarried ? { ...pair, added: UNIT } : pair);
    }
    return addsOuterJoin(draft.change) ? rejectRows(addGainedBlocks(draft)) : draft;
  },
};

const unjoin: AdaptationRule = {
  name: 'unjoin',
  when: 'a generator is dropped',
  reason: 'a row that had one partner counts as it did',
  former: '[o.qty | o <- orders; c <- customers; c.credit = o.qty]',
  before: '[o.qty | o <- orders]',
  after: `let partners o = size [c | c <- customers; c.credit = o.qty] in
    (v ++ [o.qty | o <- orders; partners o = 0]) -- [o.qty | o <- orders; _ <- range 2 (partners o)]`,
  matches: (change) => dropsOuterJoin(change) || change.pairs.some(({ dropped }) => dropped.atoms.length > 0),
  rewrite(draft) {
    // Where a generator is added too, `join` recounts for both at once.
    for (const pair of draft.change.pairs) if (pair.added.atoms.length === 0) recount(draft, pair);
    return dropsOuterJoin(draft.change) ? removeLostBlocks(admitRows(draft)) : draft;
  },
};

/** A method names the rules in this order. They are applied last to first: generators, conditions, and then fields. */
export const ADAPTATION_RULES = [project, augment, narrow, widen, join, unjoin];

export function rulesFor(change: NodeChange): AdaptationRule[] {
  return ADAPTATION_RULES.filter((rule) => rule.matches(change));
}

/** The ways to start from the former node, those that read least first. Each is written only when it is wanted. */
export function* recipesFor(change: NodeChange): Generator<Recipe> {
  const { former, node, pairs, fields } = change;
  const rules = rulesFor(change);
  const from = (start: Start): Recipe[] => {
    const draft = new RecipeDraft(change, start);
    if (!rules.toReversed().every((rule) => isOn(rule) && rule.rewrite(draft))) return [];
    invariant(Object.values(draft.open).flat().length === 0, 'the adaptation rules deal with every difference');
    return [draft.finish() ?? []].flat();
  };
  const canCopy = keepsKey(change) && fields.every((_, i) => holdsCellsOf(node.columns[i], former.columns[i]));
  const canSift = pairs[0].tightened.length > 0 || (pairs[0].added.atoms.length > 0 && !readsAdded(pairs[0]));
  const copied = canCopy ? from('copy') : [];
  if (node.kind === 'window' || copied[0]?.baseline.length === 0) yield* copied.splice(0);
  if (node.kind === 'window' || node.kind === 'feed') return;
  const carried = [...from('carry'), ...(canSift && former.blocks.length === 1 ? from('sift') : [])];
  if (!canCopy && carried.length > 0 && onlyGainsColumns(change)) yield* [extending(carried[0]), carried[0]];
  else yield* [...carried, ...copied];
}

/** Whether a bag keeps its rows and all their columns, so that no two rows merge. */
function onlyGainsColumns(change: NodeChange): boolean {
  const { former, node, row, fields } = change;
  const isKept = (field: Scalar) => fields.includes(field);
  const fits = (field: Scalar | null, i: number) =>
    !row.fields.includes(field as Scalar) || holdsCellsOf(node.columns[i], (field as Scalar).type);
  const areBags = former.kind === 'bag' && node.kind === 'bag';
  return areBags && !changesContents(change) && row.fields.every(isKept) && fields.every(fits);
}

function readsAdded({ added, after }: BlockChange): boolean {
  return after.outputs.some(({ variables }) => added.atoms.some(({ variable }) => variables.includes(variable)));
}

type Side = 'tightened' | 'loosened';
const addsOuterJoin = ({ gained, pairs }: NodeChange) => isOuterJoin(gained, pairs[0].after, pairs, 'tightened');
const dropsOuterJoin = ({ lost, pairs }: NodeChange) => isOuterJoin(lost, pairs[0].before, pairs, 'loosened');

/** An outer join makes two blocks of one: a wider one with the partners, and one that looks up that there is none. */
function isOuterJoin(extra: readonly Join[], paired: Join, pairs: NodeChange['pairs'], side: Side): boolean {
  const tests = pairs.flatMap((pair) => pair[side]);
  const isWider = ({ atoms }: Join) => atoms.length > paired.atoms.length;
  return extra.length > 0 && extra.every(isWider) && tests.length > 0 && tests.every((test) => test.hasLookup);
}

function addGainedBlocks(draft: RecipeDraft): RecipeDraft {
  for (const block of draft.open.gained.splice(0)) draft.correct({ purpose: 'enter', block });
  return draft;
}

function removeLostBlocks(draft: RecipeDraft): RecipeDraft | null {
  for (const former of draft.open.lost.splice(0)) {
    const block = withNewOutputs(draft.change, former);
    if (!block) return null;
    draft.correct({ purpose: 'leave', block });
  }
  return draft;
}

/** Adds the results of the new block for which a former condition fails. */
function admitRows(draft: RecipeDraft): RecipeDraft {
  for (const { after, loosened } of draft.open.loosened.splice(0)) {
    for (const tests of failures(loosened))
      draft.correct({ purpose: 'enter', block: restricted(after, tests), selective: tests.slice(-1) });
  }
  return draft;
}

/** Takes out the results of the former block for which a new condition fails, or does not carry them over. */
function rejectRows(draft: RecipeDraft): RecipeDraft {
  for (const pair of draft.open.tightened.splice(0)) {
    const held = { ...product(pair.before, draft.joined), outputs: pair.after.outputs };
    if (draft.start === 'sift') draft.joined = restricted(draft.joined, pair.tightened);
    else
      for (const tests of failures(pair.tightened))
        draft.correct({ purpose: 'leave', block: restricted(held, tests), selective: tests.slice(-1) }, tests);
  }
  return draft;
}

/** For each condition, the tests under which it is the first that fails. Many conditions share one pass. */
function failures(conditions: readonly Scalar[]): Scalar[][] {
  if (conditions.length > MAX_SEPARATE_PASSES) return [[not(allOf(conditions))]];
  return conditions.map((condition, i) => [...conditions.slice(0, i), not(condition)]);
}

/** Where a constant collection has changed, runs the block over just the elements that it has gained or lost. */
function relist(draft: RecipeDraft, side: 'gained' | 'lost'): RecipeDraft {
  for (const { after, relisted } of draft.change.pairs) {
    if (!relisted?.[side].length) continue;
    const listed = { ...relisted.atom, source: constant(relisted[side], relisted.atom.source.type) };
    const atoms = after.atoms.map((atom) => (atom === relisted.atom ? listed : atom));
    draft.correct({ purpose: side === 'gained' ? 'enter' : 'leave', block: { ...after, atoms } });
  }
  return draft;
}

/** A binding of the kept atoms has counted once for each partner among the dropped, and must now among the added. */
function recount(draft: RecipeDraft, pair: BlockChange): void {
  const { after, dropped, added, tightened } = pair;
  if (dropped.atoms.length + added.atoms.length === 0) return;
  const atoms = after.atoms.filter((atom) => !added.atoms.includes(atom));
  const kept = variablesOf({ atoms, conditions: [] });
  const conditions = [...pair.before.conditions, ...after.conditions].filter((it) => within(it, kept));
  const block = restricted({ atoms, conditions: [], outputs: after.outputs }, conditions);
  const selective = [...scalarsOf(added), ...scalarsOf(dropped)];
  // A binding without a partner among the dropped atoms left no stored row, so those cannot be gone over instead.
  const tests = dropped.atoms.length === 0 ? tightened : undefined;
  draft.correct({ purpose: 'recount', block, selective, recount: { added, dropped } }, tests);
}
