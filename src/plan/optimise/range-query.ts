// Recognises a subquery that measures a range of ordered rows. In `sum [p.x | p <- ps; p.who = e.who; p.at <= e.at]`
// the rows `p` are grouped by `p.who` and ordered by `p.at`, and an outer row asks for those up to its bound, `e.at`.
// Nothing else of the outer row decides which rows count or what they add, so they can be stored once for all who ask.
import { isCollection, nullable, type Type } from '../../core/typed/type.ts';
import {
  type AggregateNode,
  type Block,
  keyOf,
  type Measure,
  newVariable,
  type RangeEnd,
  type Variable,
  variablesOf,
} from '../algebra/node.ts';
import { captured, Rewriter, substitution } from '../algebra/rewriter.ts';
import {
  allOf,
  and,
  anyOf,
  boundTo,
  choose,
  columnOf,
  conjuncts,
  constant,
  FALSE,
  isCall,
  isEquality,
  lambda,
  not,
  notNull,
  type Scalar,
  same,
  subterms,
  TRUE,
  within,
} from '../algebra/scalar.ts';
import { trendOf } from '../maintain/monotone.ts';
import { opening, withTuples } from '../maintain/restate.ts';

/** A subquery, taken apart into what its own rows give and what an outer row does. */
export interface RangeQuery {
  /** Each gives a row's key, the value that orders it, and then the other inputs of the measures. */
  readonly blocks: readonly Block[];
  /** The outer row's values for the key, and for one bound or two. */
  readonly keys: readonly Scalar[];
  readonly bounds: readonly Scalar[];
  readonly ends: readonly RangeEnd[];
  /** Their inputs count from the ordering value, and their results are places in `results`. */
  readonly measures: readonly Measure[];
  readonly results: readonly Scalar[];
  /** The value of each wanted column of the aggregate, from `results` and the outer row. */
  readonly columns: ReadonlyMap<number, Scalar>;
}

/** A condition with more parts than this is not searched for bounds. */
const MAX_TERMS = 200;
const [VALUE, BOUND] = [newVariable('value', null, true), newVariable('bound', null, true)];

/** These grow or fall strictly with each operand, and are null only if one is. */
const isStrict = (term: Scalar) =>
  isCall(
    term,
    'addExact',
    'subtractExact',
    'negateExact',
    'addDecimal',
    'subtractDecimal',
    'daysBetween',
    'secondsBetween',
  );

/** Null unless the `blocks`, which use outer variables and have the outputs that `wanted` measures read, are one. */
export function rangeQueryOf(
  blocks: readonly Block[],
  wanted: readonly Measure[],
  { columns }: Pick<AggregateNode, 'columns'>,
): RangeQuery | null {
  if (wanted.some(({ kind }) => kind === 'collect')) return null;
  const variables: Variable[] = [];
  const result = (place: number, type: Type) => {
    variables[place] ??= newVariable('result', null, true);
    return boundTo(variables[place], type);
  };
  const queries = blocks.map((block) => ofBlock(block, wanted, columns, result));
  const outline = (query: RangeQuery | null) =>
    query &&
    JSON.stringify([
      [query.keys, query.bounds, query.ends.map(({ test }) => test), [...query.columns.values()]].map((scalars) =>
        scalars.map(({ id }) => id),
      ),
      query.measures,
    ]);
  if (!queries[0] || queries.some((query) => outline(query) !== outline(queries[0]))) return null;
  return { ...queries[0], blocks: queries.flatMap((query) => query?.blocks ?? []) };
}

type Result = (place: number, type: Type) => Scalar;

function ofBlock(block: Block, wanted: readonly Measure[], types: readonly Type[], result: Result): RangeQuery | null {
  const own = variablesOf(block);
  if (block.atoms.some((atom) => atom.kind !== 'scan' && !within(atom.source, own))) return null;
  const innerOf = new Map<Scalar, Scalar>();
  const [conditions, others]: Scalar[][] = [[], []];
  for (const condition of block.conditions) {
    const sides = isEquality(condition) ? condition.args : [];
    const inner = sides.find((side) => side.variables.length > 0 && within(side, own));
    const outer = sides.find((side) => isOuter(side, own));
    if (inner && outer) {
      if (!innerOf.has(outer)) innerOf.set(outer, inner);
      conditions.push(same(inner, innerOf.get(outer) as Scalar), isCall(condition, 'equal') ? notNull(inner) : TRUE);
    } else others.push(condition);
  }
  const inward = substitution(new Map(innerOf));
  const tests: Scalar[] = [];
  for (const condition of withTuples(inward.scalars(others))) {
    if (within(condition, own)) conditions.push(condition);
    else if (subterms([condition]).size > MAX_TERMS) return null;
    else {
      for (const part of conjuncts([opening().scalar(nullsOfOperands().scalar(condition))])) {
        if (within(part, own)) conditions.push(part);
        else if (isOuter(part, own)) innerOf.set(and(part, TRUE), TRUE);
        else tests.push(part);
      }
    }
  }
  const range = rangeOf(tests, conditions, own);
  if (!range) return null;
  const { value, bounds, ends } = range;
  // The search for outer rows takes a null in the second bound for no end. If it is not, those rows get a key apart.
  if (bounds[1]?.type.nullable && !passesNull(ends[1].test.args[0], boundTo(BOUND, bounds[1].type)))
    innerOf.set(notNull(bounds[1]), TRUE);
  const [{ variable }] = block.atoms;
  const key = block.atoms.length === 1 && variable.relation ? keyOf(variable.relation) : null;
  const identifies = (terms: readonly Scalar[]) =>
    key?.every((i) => [...terms, ...innerOf.values()].includes(columnOf(variable, i))) ?? false;
  const measuring = new Measuring(own, value, inward.scalars(others), identifies, result);
  const outputs = inward.scalars(block.outputs);
  if (!wanted.every((measure) => measuring.add(measure, outputs, types))) return null;
  const { parts, measures, results, columns } = measuring;
  const inner = {
    atoms: block.atoms,
    conditions: conjuncts([...conditions, notNull(value)]),
    outputs: [...innerOf.values(), ...parts],
  };
  return { blocks: [inner], keys: [...innerOf.keys()], bounds, ends, measures, results, columns };
}

function isOuter({ variables }: Scalar, own: ReadonlySet<Variable>): boolean {
  return variables.length > 0 && !variables.some((variable) => own.has(variable));
}

/** Says `a - b = null` of each operand, so that it is no test of two rows. */
function nullsOfOperands(): Rewriter {
  return new Rewriter((scalar, rewriter) => {
    if (!isCall(scalar, 'isNull') || !isStrict(scalar.args[0])) return undefined;
    return anyOf(scalar.args[0].args.map((operand) => rewriter.scalar(not(notNull(operand)))));
  });
}

function replacing(scalar: Scalar, part: Scalar, replacement: Scalar): Scalar {
  return substitution(new Map([[part, replacement]])).scalar(scalar);
}

function passesNull(test: Scalar, part: Scalar): boolean {
  return replacing(test, part, constant(null, part.type)) !== FALSE;
}

/** Whether the scalar rises (1) or falls (-1) with the part, or 0 if neither is certain. */
function directionOf(scalar: Scalar, part: Scalar): number {
  const trend = trendOf(scalar, part);
  return trend?.doubts.every((doubt) => doubt === FALSE) ? trend.direction : 0;
}

/** The terms of the tests that `isWanted` and that have an order, each after its operands. */
function orderedTerms(tests: readonly Scalar[], isWanted: (term: Scalar) => boolean): Scalar[] {
  const hasOrder = ({ op, type }: Scalar) => op !== 'lambda' && type.kind !== 'bool' && !isCollection(type);
  const isRow = (term: Scalar) => term.op === 'lookup' || (term.op === 'variable' && term.variable.relation !== null);
  return [...subterms(tests)].filter((it) => hasOrder(it) && !isRow(it) && isWanted(it)).sort((a, b) => a.id - b.id);
}

/** Finds the one value of the inner row that the tests limit, and the outer values that limit it. */
function rangeOf(tests: readonly Scalar[], conditions: readonly Scalar[], own: ReadonlySet<Variable>) {
  for (const value of orderedTerms(tests, (term) => term.variables.length > 0 && within(term, own))) {
    const parameter = boundTo(VALUE, nullable(value.type, false));
    const limits = tests.map((test) => replacing(test, value, parameter));
    const directions = limits.map((limit) => (isOuter(limit, own) ? directionOf(limit, parameter) : 0));
    if (directions.includes(0) || (value.type.nullable && passesNull(allOf([...tests, ...conditions]), value)))
      continue;
    const sides = [-1, 1].flatMap((direction) => {
      const test = allOf(limits.filter((_, i) => directions[i] === direction));
      return test === TRUE ? [] : { isUpper: direction < 0, test };
    });
    const shared = boundOf(sides.map(({ test }) => test));
    const chosen = sides.map(({ test }) => shared ?? boundOf([test]));
    if (!chosen.every((bound) => bound !== undefined)) continue;
    // Only the second bound can be searched for intervals that have no end.
    const isOpen = chosen[0].type.nullable && passesNull(sides[0].test, chosen[0]);
    if (isOpen) for (const list of [sides, chosen]) list.reverse();
    const bounds = [...new Set(chosen)];
    const ends = sides.map(({ isUpper, test }, i): RangeEnd => {
      const body = replacing(test, chosen[i], boundTo(BOUND, chosen[i].type));
      const rises = directionOf(test, chosen[i]) > 0;
      return { isUpper, rises, bound: bounds.indexOf(chosen[i]), test: lambda([VALUE, BOUND], body) };
    });
    return { value, bounds, ends };
  }
  return null;
}

/** The largest outer value through which alone the tests depend on the outer row, each in one direction. */
function boundOf(tests: readonly Scalar[]): Scalar | undefined {
  const parameters = new Set([VALUE, BOUND]);
  const isOfOuterRow = ({ variables }: Scalar) => variables.length > 0 && !variables.includes(VALUE);
  return orderedTerms(tests, isOfOuterRow).findLast((bound) =>
    tests.every((test) => {
      const rest = replacing(test, bound, boundTo(BOUND, bound.type));
      return within(rest, parameters) && !rest.hasLookup && directionOf(test, bound) !== 0;
    }),
  );
}

/** Restates an aggregate's measures as measures of the inner rows alone. */
class Measuring {
  readonly parts: Scalar[];
  readonly measures: Measure[] = [];
  readonly results: Scalar[] = [];
  readonly columns = new Map<number, Scalar>();

  constructor(
    private readonly own: ReadonlySet<Variable>,
    value: Scalar,
    private readonly conditions: readonly Scalar[],
    /** Whether rows of one range that agree on these terms are equal. */
    private readonly identifies: (terms: readonly Scalar[]) => boolean,
    private readonly result: Result,
  ) {
    this.parts = [value];
  }

  /** Says whether it could. */
  add(measure: Measure, outputs: readonly Scalar[], types: readonly Type[]): boolean {
    const inputs = measure.inputs.map((input) => outputs[input]);
    const filter = measure.filter === null ? TRUE : outputs[measure.filter];
    if (!within(filter, this.own)) return false;
    const resultTypes = measure.results.map((column) => types[column]);
    const values = inputs.every((input) => within(input, this.own))
      ? this.measure(measure.kind, inputs, measure.descending, filter, resultTypes, measure.fraction)
      : measure.kind === 'first' && this.first(inputs, measure.descending, filter);
    if (values) for (const [i, column] of measure.results.entries()) this.columns.set(column, values[i]);
    return Boolean(values);
  }

  /**
   * An outer value does not order the rows, and `e.at - p.at` orders them as `p.at` does, but backwards. Once the order
   * has no ties, a later input may be anything, since it is only computed from the first row.
   */
  private first(inputs: readonly Scalar[], descending: readonly boolean[], filter: Scalar): Scalar[] | null {
    const order = new Map<Scalar, boolean>();
    for (const [i, input] of inputs.entries()) {
      const [term, ...more] = captured(this.own, (finder) => finder.scalar(input)).filter((it) => !order.has(it));
      if (!term) continue;
      if (this.identifies([...order.keys()])) {
        for (const carried of [term, ...more]) order.set(carried, false);
        continue;
      }
      const isPresent = term === input || !input.type.nullable || this.conditions.includes(notNull(input));
      const holders = [...subterms([input])].filter((it) => it !== term && subterms([it]).has(term));
      const direction = directionOf(input, term);
      if (more.length > 0 || !isPresent || !holders.every(isStrict) || direction === 0) return null;
      order.set(term, descending[i] !== direction < 0);
    }
    const terms = [...order.keys()];
    const types = terms.map(({ type }) => nullable(type));
    const firsts = terms.length > 0 ? this.measure('first', terms, [...order.values()], filter, types) : [];
    const [exists] = this.measure('exists', [], [], filter, [TRUE.type]);
    const ofFirst = substitution(new Map(terms.map((term, i) => [term, firsts[i]])));
    return inputs.map((input) => choose(exists, ofFirst.scalar(input), constant(null, input.type)));
  }

  private measure(
    kind: Measure['kind'],
    inputs: readonly Scalar[],
    descending: readonly boolean[],
    filter: Scalar,
    types: readonly Type[],
    fraction?: string,
  ): Scalar[] {
    const { parts, measures, results } = this;
    const place = (part: Scalar) => (parts.includes(part) ? parts.indexOf(part) : parts.push(part) - 1);
    const wanted = {
      kind,
      inputs: inputs.map(place),
      descending,
      filter: filter === TRUE ? null : place(filter),
      fraction,
    };
    let measure = measures.find(({ results: _, ...rest }) => JSON.stringify(rest) === JSON.stringify(wanted));
    if (!measure) {
      measure = { ...wanted, results: types.map((type) => results.push(this.result(results.length, type)) - 1) };
      measures.push(measure);
    }
    return measure.results.map((at) => results[at]);
  }
}
