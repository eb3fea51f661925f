// When a customer moves to another region, a view of totals by region would walk all of the customer's orders. With
// the orders summed up by customer, the change moves one total. The orders are the facts, and with whatever each finds
// by keys they are the far side of the join. Their sums are a partial aggregate, whose key is all that the near side
// asks of them. The rule only finds the far side: the engine has `partialOf` built once walks have cost as much.
import { conditionsOf, equalitiesOf, isFixed, keyFollower } from '../algebra/equalities.ts';
import {
  ACCUMULATES,
  type AggregateNode,
  type Block,
  groupCount,
  type Join,
  type Measure,
  newVariable,
  nextId,
  scalarsOf,
  type Variable,
} from '../algebra/node.ts';
import { capturing, type Rewriter, substitution } from '../algebra/rewriter.ts';
import {
  allOf,
  columnOf,
  conjuncts,
  FALSE,
  isCall,
  isConstant,
  type Scalar,
  subterms,
  TRUE,
  withArguments,
  within,
} from '../algebra/scalar.ts';
import { addMeasure } from '../normalise/aggregates.ts';
import type { WalkRule } from './maintenance.ts';

/** The atoms of a block that a change walks: one relation of facts, and what each fact finds by keys. */
export interface FarSide {
  readonly block: Block;
  readonly facts: Variable;
  readonly variables: ReadonlySet<Variable>;
  /** Lookups that belong to the near side, although the far side gives their keys. */
  readonly lookups: readonly Scalar[];
}

/** How one of a node's measures follows from a group of a partial aggregate. */
export interface Share extends Measure {
  /** The inputs are added for each of the group's `rows`, or once as a `total`. A number names a measure to merge. */
  readonly from: 'rows' | 'total' | number;
}

/** The far side of a block, grouped by all that the rest of the block asks of it. */
export interface PartialAggregate {
  readonly node: AggregateNode;
  readonly group: Variable;
  /** The block with `group` in place of the far side. Its outputs are the key, then the shares' inputs and filters. */
  readonly block: Block;
  readonly shares: readonly Share[];
}

export const partialAggregate: WalkRule = {
  name: 'partial-aggregate',
  when: 'a change to one side of a join walks rows that are only counted and summed',
  reason: 'once such walks are frequent, those rows are kept summed up by all that the other side asks of them',
  before: '[{region, sum o.qty} | c <- customers; o <- orders; o.customer = c.id; group by c.region]',
  after: `let partial = [(customer, qty: sum o.qty) | o <- orders; group by o.customer] in
    [{region, sum p.qty} | c <- customers; p <- partial; p.customer = c.id; group by c.region]`,
  rewrite(trigger, statistics, block, node) {
    const { relation, deltas, gate } = trigger;
    if (node.kind !== 'aggregate') return null;
    const isFed = ({ filter }: Measure) => filter === null || block.outputs[filter] !== FALSE;
    if (node.measures.some((measure) => ACCUMULATES[measure.kind] === 'entries' && isFed(measure))) return null;
    const drivers = deltas.flatMap(({ weighted, driver }) => (weighted ? driver : []));
    const lookups = [...subterms(scalarsOf(block))].filter(
      (it) => it.op === 'lookup' && statistics.storageOf(it.relation) === statistics.storageOf(relation),
    );
    const isBound = gate?.taken.every((it) => it.isBound);
    if (lookups.length > 0 && (drivers.length > 0 || groupCount(relation) === 0 || isBound)) return null;
    const far = farSideOf(block, drivers, lookups);
    return far && { ...trigger, far };
  },
};

/**
 * What a change to the `drivers`, or to a group that the `lookups` find, walks. Summing up must take one pass, so one
 * relation has to find all the others.
 */
export function farSideOf(block: Block, drivers: readonly Variable[], lookups: readonly Scalar[] = []): FarSide | null {
  const near = keyFollower(withoutTiesTo(block, lookups))(drivers);
  const atoms = block.atoms.filter(({ kind, variable }) => kind === 'scan' && !near.has(variable));
  const variables = new Set(atoms.map(({ variable }) => variable));
  const follow = keyFollower({ ...withoutTiesTo(block, lookups), atoms });
  const candidates = new Set(variables);
  for (const facts of candidates) {
    const found = follow([facts]);
    if (found.size === variables.size) return { block, facts, variables, lookups };
    // A relation that was found from these facts cannot find more than they did.
    for (const variable of found) candidates.delete(variable);
  }
  return null;
}

function withoutTiesTo({ atoms, conditions }: Join, lookups: readonly Scalar[]): Join {
  return { atoms, conditions: conditions.filter((condition) => !usesAny(condition, lookups)) };
}

function usesAny(scalar: Scalar, lookups: readonly Scalar[]): boolean {
  if (!scalar.hasLookup || lookups.length === 0) return false;
  const terms = subterms([scalar]);
  return lookups.some((lookup) => terms.has(lookup));
}

export function isOnFarSide(scalar: Scalar, { variables, lookups }: FarSide): boolean {
  return scalar.variables.length > 0 && within(scalar, variables) && !usesAny(scalar, lookups);
}

/** Replaces the largest parts that are on the far side. Those in the keys of near lookups are left to `keyReader`, if any. */
export function readingFarSide(far: FarSide, read: (term: Scalar) => Scalar, keyReader?: Rewriter): Rewriter {
  return capturing(far.variables, (term) => {
    if (keyReader && far.lookups.includes(term)) return keyReader.scalar(term);
    return isOnFarSide(term, far) ? read(term) : undefined;
  });
}

/** The largest parts of the scalar that are on the far side, other than in the keys of near lookups. */
export function farTermsOf(scalar: Scalar, far: FarSide): Scalar[] {
  const found = new Set<Scalar>();
  readingFarSide(far, (term) => found.add(term) && term, substitution(new Map())).scalar(scalar);
  return [...found];
}

/** Whether the scalar needs both sides. */
export function isMixed(scalar: Scalar, far: FarSide): boolean {
  return !isOnFarSide(scalar, far) && farTermsOf(scalar, far).length > 0;
}

/**
 * Groups the far side by all that the near side and the `asked` scalars use of it. The `node` has no measures yet. In
 * `join`, its `group` takes the place of the far side, and `reader` rewrites the asked scalars to match.
 */
export function groupFarSide(far: FarSide, asked: readonly Scalar[]) {
  const { block, variables } = far;
  const { inner, outer } = splitConditions(block.conditions, (scalar) => isOnFarSide(scalar, far));
  const near = { atoms: block.atoms.filter(({ variable }) => !variables.has(variable)), conditions: outer };
  const found = new Set<Scalar>();
  readingFarSide(far, (term) => found.add(term) && term).block({ ...near, outputs: [...asked, ...far.lookups] });
  const outputs = [...found];
  const node: AggregateNode = {
    kind: 'aggregate',
    id: nextId(),
    columns: outputs.map(({ type }) => type),
    blocks: [{ atoms: block.atoms.filter(({ variable }) => variables.has(variable)), conditions: inner, outputs }],
    keyCount: outputs.length,
    measures: [],
  };
  const group = newVariable('partial', node);
  const reader = readingFarSide(far, (scalar) => columnOf(group, outputs.indexOf(scalar)));
  const { atoms, conditions } = reader.join(near);
  const join: Join = { atoms: [{ kind: 'scan', variable: group }, ...atoms], conditions };
  return { node, group, reader, join };
}

export function partialOf(whole: AggregateNode, far: FarSide): PartialAggregate {
  const { outputs } = far.block;
  const parts = whole.measures.map((measure) => splitMeasure(measure, outputs, (it) => isOnFarSide(it, far)));
  const keys = outputs.slice(0, whole.keyCount);
  const { node, group, reader, join } = groupFarSide(far, [...keys, ...parts.flatMap(askedBy)]);
  const results = reader.scalars(keys);
  const place = (scalar: Scalar) => results.push(scalar) - 1;
  const shares = parts.map((part): Share => {
    const { measure, nearFilter } = part;
    const { inputs, from } = readMeasure(part, group, reader);
    const filter = measure.filter === null ? null : place(reader.scalar(nearFilter));
    return { ...measure, inputs: inputs.map(place), filter, from };
  });
  return { node, group, block: { ...join, outputs: results }, shares };
}

/**
 * Divides conditions between the far side (`inner`) and the rest. Two far rows may be tied only through a near one, so
 * equalities are regrouped by their members.
 */
function splitConditions(conditions: readonly Scalar[], isFar: (scalar: Scalar) => boolean) {
  const { equalities, others } = equalitiesOf(conditions);
  const inner = others.filter(isFar);
  const outer = others.filter((condition) => !isFar(condition));
  for (const { members, strict } of equalities) {
    const far = members.filter(isFar);
    const rest = members.filter((member) => !isFar(member));
    if (far.length > 0) inner.push(...conditionsOf({ members: [...far, ...rest.filter(isFixed)], strict }));
    if (far.length === 0 || !rest.every(isFixed))
      outer.push(...conditionsOf({ members: [...rest, ...far.slice(0, 1)], strict }));
  }
  return { inner, outer };
}

/** A measure, divided between the partial aggregate and the block that reads it. */
interface SplitMeasure {
  readonly measure: Measure;
  readonly inputs: readonly Scalar[];
  readonly farFilter: Scalar;
  readonly nearFilter: Scalar;
  /** The terms from the input down to the far value that is summed; none for a count. Null if nothing far is summed. */
  readonly path: readonly Scalar[] | null;
}

function splitMeasure(measure: Measure, outputs: readonly Scalar[], isFar: (scalar: Scalar) => boolean): SplitMeasure {
  const inputs = measure.inputs.map((input) => outputs[input]);
  const filters = measure.filter === null ? [] : conjuncts([outputs[measure.filter]]);
  const isAllFar = inputs.length > 0 ? inputs.every(isFar) : filters.some(isFar);
  const path = isAllFar ? inputs : measure.kind === 'sumExact' ? pathToFactor(inputs[0], isFar) : null;
  const far = path ? filters.filter(isFar) : [];
  const near = filters.filter((filter) => !far.includes(filter));
  return { measure, inputs, farFilter: allOf(far), nearFilter: allOf(near), path };
}

/** The scalars that the reading block computes for a measure from the keys of the groups. */
function askedBy({ inputs, nearFilter, path }: SplitMeasure): Scalar[] {
  const beside = path?.slice(0, -1).flatMap(({ args }, i) => args.filter((arg) => arg !== path[i + 1]));
  return [nearFilter, ...(beside ?? inputs)];
}

/** The terms from `term` down to a far factor of it: the sum of `a * b` for one `b` is `b` times the sum of `a`. */
function pathToFactor(term: Scalar, isFar: (scalar: Scalar) => boolean): Scalar[] | null {
  if (isFar(term)) return [term];
  const branches = term.op === 'if' && term.args.slice(1).some((arg) => isConstant(arg, 0) || isConstant(arg, null));
  const operands =
    isCall(term, 'multiplyExact') && term.args[0] !== term.args[1] ? term.args : branches ? term.args.slice(1) : [];
  const below = operands.map((operand) => pathToFactor(operand, isFar)).find(Boolean);
  return below ? [term, ...below] : null;
}

/** Gives the partial aggregate what it must add up for the measure, and says how that is read. */
function readMeasure(
  { measure: { kind }, inputs, farFilter, path }: SplitMeasure,
  group: Variable,
  reader: Rewriter,
): Pick<Share, 'from'> & { inputs: Scalar[] } {
  if (!path) return { inputs: reader.scalars(inputs), from: 'rows' };
  const node = group.relation as AggregateNode;
  const summed = path.slice(-1).map((input) => [input]);
  const [result] = addMeasure(node, { kind, type: path.at(-1)?.type }, summed, farFilter === TRUE ? null : [farFilter]);
  if (path.length <= 1) return { inputs: [], from: node.measures.findIndex(({ results }) => results[0] === result) };
  const total = (depth: number): Scalar => {
    const [term, below] = path.slice(depth);
    if (!below) return columnOf(group, result);
    return withArguments(
      term,
      term.args.map((arg) => (arg === below ? total(depth + 1) : reader.scalar(arg))),
    );
  };
  return { inputs: [total(0)], from: 'total' };
}
