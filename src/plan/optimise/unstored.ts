// A view that has a row for most rows of one table or stored view, and computes little, is not stored. Its plan is then
// its own comprehension, which the plan of each reader takes in as it would a `let`. With
//
//   view paid = [(o.id, day: date o.at) | o <- orders; o.status = 'paid']
//
// the view `[{day, size p} | p <- paid; group by p.day]` listens to `orders`, and tests the status itself. Any other
// view leaves out in the same way the fields that follow from what it stores, such as `large: total > 100`.
//
// Cheap is at most twelve operations for a field, and as many for all the conditions, where one on text counts as four.
// `like`, `replace`, `split`, date patterns, subqueries and `now` are never cheap. A view that uses a column only in an
// inequality, such as `active: a.balance > 0`, is stored, since it spares its readers most changes to that column.

import type { PrimitiveName } from '../../core/typed/primitives.ts';
import { isCollection, type Type, tuple } from '../../core/typed/type.ts';
import {
  type Branch,
  collection,
  holdsCollection,
  type NormalForm,
  partsOf,
  type StructForm,
  struct,
} from '../algebra/form.ts';
import { showsKey } from '../algebra/lookups.ts';
import { variablesOf } from '../algebra/node.ts';
import { captured, capturing } from '../algebra/rewriter.ts';
import { isCall, type Scalar, subterms, TRUE } from '../algebra/scalar.ts';
import type { Site } from '../normalise/site.ts';
import { isStoredAlready, storedInBag } from '../normalise/storing.ts';
import type { Rule } from '../rule.ts';

/** An operation on numbers or times costs 1. The limit holds for each field, and for all the conditions together. */
const MAX_COST = 12;
const COST_OF_TEXT = 4;

/** These pass over their text once. Any other primitive that takes or gives a text is too costly to repeat. */
const QUICK_ON_TEXT: ReadonlySet<PrimitiveName> = new Set([
  'coalesce',
  'concat',
  'contains',
  'endsWith',
  'equal',
  'exactToString',
  'greater',
  'length',
  'less',
  'lessOrEqual',
  'lesser',
  'lower',
  'startsWith',
  'textToDate',
  'textToDecimal',
  'textToFloat',
  'textToInt',
  'textToTimestamp',
  'substring',
  'trim',
  'upper',
] as const);

/**
 * What the rule would do without. It is `sure` of a view that costs its readers what its stored rows would, whatever the
 * data are, and `unsure` of one that may keep few of its input's rows. `fields` follow from what the view stores anyway.
 */
export type Offer = 'sure' | 'unsure' | 'fields';

/** Says whether to take an offer for the view that has this branch. */
export type SkipsStoring = (offer: Offer, branch: Branch) => boolean;

export const skipStoring: Rule<[NormalForm, Site, SkipsStoring], NormalForm> = {
  name: 'skip-storing',
  when: 'a view, or a field, follows cheaply from rows that are stored',
  reason: 'it is computed as it is read',
  before: '[(o.id, twice: o.qty * 2) | o <- orders]',
  after: 'map (lambda o. (o.id, twice: o.qty * 2)) orders',
  rewrite(form, site, skips) {
    if (form.op !== 'collection' || form.present !== TRUE || form.branches.length !== 1) return null;
    const branch = site.planner.rules.inTurn('result', form.branches[0], site.planner) as Branch;
    if (isStoredAlready(branch) || holdsCollection(elementOf(branch))) return null;
    const offer = offerFor(branch, site);
    const result = offer && skips(offer, branch) ? branch : withFewerFields(branch, site, skips);
    return result && collection([result]);
  },
};

/** Null unless the branch reads one relation, cheaply. */
function offerFor(branch: Branch, { planner }: Site): Offer | null {
  const { atoms, conditions } = branch;
  const relation = atoms.length === 1 ? atoms[0].variable.relation : null;
  if (!relation || (relation.kind === 'table' && relation.table.remote)) return null;
  const fields = fieldsOf(branch);
  if (costOf(conditions) > MAX_COST || fields.some((field) => costOf([field]) > MAX_COST)) return null;
  // A gate does as much for the readers of an aggregate.
  if (relation.kind !== 'aggregate' && absorbsChanges(conditions, fields)) return null;
  const keepsEveryRow = conditions.length === 0 && showsKey(branch);
  // The view's own nodes have no rows yet, so no sample can tell what a filter leaves of them.
  if (planner.drafts.has(relation)) return keepsEveryRow ? 'fields' : null;
  const isQuick = [...subterms(fields)].every((term) => costOfOperation(term) < COST_OF_TEXT);
  return keepsEveryRow && isQuick ? 'sure' : 'unsure';
}

/**
 * Whether some column counts only through an inequality, as in `active: a.balance > 0`. Most changes to it then leave the
 * view as it was, and only a stored view spares its readers from joining the row again.
 */
function absorbsChanges(conditions: readonly Scalar[], fields: readonly Scalar[]): boolean {
  const isInequality = (term: Scalar) => isCall(term, 'less', 'lessOrEqual');
  const shown = new Set(fields);
  for (const term of shown) if (!isInequality(term)) for (const arg of term.args) shown.add(arg);
  const compared = subterms([...subterms([...conditions, ...fields])].filter(isInequality));
  return [...compared].some((term) => term.op === 'column' && !shown.has(term));
}

/** Stores the elements without the fields that follow cheaply from others, and gives a branch that reads them whole. */
function withFewerFields(branch: Branch, site: Site, skips: SkipsStoring): Branch | null {
  const variables = variablesOf(branch);
  const fields = captured(variables, (finder) => finder.form(elementOf(branch)));
  const needed = new Set<Scalar>();
  // A part of a scalar is made before it, and so has a smaller id.
  for (const field of fields.toSorted((a, b) => a.id - b.id)) if (costFrom(needed, field) > MAX_COST) needed.add(field);
  if (needed.size === fields.length || !skips('fields', branch)) return null;
  const kept = fields.filter((field) => needed.has(field));
  const types = tuple(kept.map(({ type }) => type));
  const stored = storedInBag(site, [{ ...branch, head: struct(kept), order: [] }], types) as Branch;
  const reader = capturing(variables, (field) => (stored.head as StructForm).fields[kept.indexOf(field)] as Scalar);
  return reader.branch({ ...branch, atoms: stored.atoms, conditions: stored.conditions });
}

/** The cost of computing a field from those that are `given`. It is infinite if the field needs anything else. */
function costFrom(given: ReadonlySet<Scalar>, field: Scalar): number {
  const terms = new Set([field]);
  let cost = 0;
  for (const term of terms) {
    cost += term.op === 'column' || term.op === 'variable' ? Number.POSITIVE_INFINITY : costOfOperation(term);
    for (const arg of term.args) if (!given.has(arg)) terms.add(arg);
  }
  return cost;
}

/** The scalars that storing the branch would keep. */
export function fieldsOf(branch: Branch): Scalar[] {
  return partsOf(elementOf(branch)).scalars.filter(({ op }) => op !== 'constant');
}

function elementOf({ head, order }: Branch): NormalForm {
  return struct([head, ...order.map(({ value }) => value)]);
}

function costOf(scalars: readonly Scalar[]): number {
  return [...subterms(scalars)].reduce((sum, term) => sum + costOfOperation(term), 0);
}

function costOfOperation(term: Scalar): number {
  switch (term.op) {
    case 'constant':
    case 'variable':
    case 'column':
      return 0;
    case 'if':
      return 1;
    case 'item':
      return COST_OF_TEXT;
    case 'call': {
      if (term.primitive === 'same' || term.primitive === 'isNull') return 1;
      const types = [term, ...term.args.filter(({ op }) => op !== 'constant')].map(({ type }) => type);
      if ([term, ...term.args].some(({ type }) => isCollection(type))) return Number.POSITIVE_INFINITY;
      if (!types.some(({ kind }) => kind === 'string')) return types.some(isBoxed) ? COST_OF_TEXT : 1;
      return QUICK_ON_TEXT.has(term.primitive) ? COST_OF_TEXT : Number.POSITIVE_INFINITY;
    }
    default:
      return Number.POSITIVE_INFINITY;
  }
}

/** A column holds such a value in the dictionary, as it does a text. */
function isBoxed(type: Type): boolean {
  return type.kind === 'struct' || (type.kind === 'decimal' && type.scale === null);
}
