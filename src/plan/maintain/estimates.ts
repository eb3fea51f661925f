import { type Equality, equalitiesOf, isFixed, isIndexable } from '../algebra/equalities.ts';
import { type Join, keyOf, type Node, type Variable } from '../algebra/node.ts';
import {
  allOf,
  anyOf,
  conjuncts,
  isCall,
  operandsOf,
  relationOf,
  type Scalar,
  same,
  subterms,
  TRUE,
  usesJust,
} from '../algebra/scalar.ts';
import { type Range, rangeOf } from './join-steps.ts';

export interface Statistics {
  /** Many queries like this one will follow, and an index that is built now will serve them too. */
  readonly invests?: boolean;
  /** Gives the same object for nodes that share their rows. */
  storageOf(node: Node): unknown;
  rows(node: Node): number;
  /** Whether the index, once built, would stay for later queries. */
  wouldLast(node: Node, index: string): boolean;
  /** How many keys the index has, if it exists. */
  keys(node: Node, index: string): number | undefined;
  /** Tries the conditions on a sample of the variable's rows. Each row gives a bit for each condition that holds. */
  sample?(variable: Variable, conditions: readonly Scalar[]): readonly number[];
  /** How many rows are likely to be found by one probe of the `index` on these parts, if a sample can tell. */
  fanOut?(variable: Variable, index: string, ties: readonly Tie[]): number | undefined;
}

export const NO_DATA: Statistics = {
  storageOf: (node) => node,
  rows: () => 0,
  wouldLast: () => false,
  keys: () => undefined,
};

/** A relation that is empty now is planned for as if it had this many rows. */
export const NOMINAL_ROWS = 1000;
const MAX_SAMPLED_CONDITIONS = 30;
/** Skipping the rows outside a range pays if it holds at most this share of them. */
const MAX_SHARE_IN_RANGE = 0.3;

/** A part of one row that an index could hold, and the equality that gives the value to look for. */
export interface Tie {
  readonly part: Scalar;
  readonly equality: Equality;
}

/** How many rows a join's conditions are likely to leave, from samples if `isSampled` and otherwise by a guess. */
export class Estimates {
  readonly equalities: readonly Equality[];
  /** The conditions that are no equalities, and the conditions on single rows that those imply. */
  readonly others: readonly Scalar[];
  private readonly samples = new Map<Variable, { conditions: Scalar[]; rows: readonly number[] }>();
  private readonly ties = new Map<Variable, readonly Tie[]>();
  private readonly using = new Map<Variable, readonly Equality[]>();
  private readonly selectivities = new Map<Variable, number>();

  constructor(
    private readonly join: Join,
    readonly statistics: Statistics,
    private readonly isSampled: boolean,
  ) {
    const { equalities, others } = equalitiesOf(join.conditions);
    this.equalities = equalities;
    this.others = [...new Set([...others, ...others.flatMap(impliedBy)])];
  }

  size(relation: Node): number {
    return this.statistics.rows(relation) || NOMINAL_ROWS;
  }

  tiesOf(variable: Variable): readonly Tie[] {
    const ties =
      this.ties.get(variable) ??
      this.equalities.flatMap((equality) =>
        equality.members.filter((member) => isIndexable(member, variable)).map((part) => ({ part, equality })),
      );
    this.ties.set(variable, ties);
    return ties;
  }

  /** The equalities of which some member uses the variable. */
  equalitiesWith(variable: Variable): readonly Equality[] {
    const using =
      this.using.get(variable) ??
      this.equalities.filter(({ members }) => members.some(({ variables }) => variables.includes(variable)));
    this.using.set(variable, using);
    return using;
  }

  /** The share of the variable's rows that pass the conditions on them alone. */
  selectivity(variable: Variable): number {
    if (!this.selectivities.has(variable)) {
      this.selectivities.set(variable, this.share(variable, this.conditionsOn(variable)));
    }
    return this.selectivities.get(variable) as number;
  }

  /** What a test costs for each row that it rejects. Tests are best made in ascending order of this. */
  rank(condition: Scalar): number {
    const [variable] = condition.variables;
    const isKnown = condition.variables.length === 1 && this.samples.get(variable)?.conditions.includes(condition);
    return costOfTest(condition) / (1.01 - (isKnown ? this.share(variable, [condition]) : 0.5));
  }

  /** The narrowest range of one column that holds all the rows which pass, if the samples show it to be narrow. */
  range(variable: Variable): Range | undefined {
    const conditions = this.sampleOf(variable)?.conditions ?? [];
    const ranges = conditions.flatMap((condition) => {
      const range = rangeOf([condition], conditions);
      const bounding = conditions.filter((other) => range && rangeOf([other], [])?.column === range.column);
      return range ? { range, share: this.share(variable, 'value' in range ? [condition] : bounding) } : [];
    });
    return ranges.filter(({ share }) => share <= MAX_SHARE_IN_RANGE).sort((a, b) => a.share - b.share)[0]?.range;
  }

  /** How many rows one probe of the index finds. The order of a delta lasts, so there a sample is always worth taking. */
  fanOut(variable: Variable, index: string, ties: readonly Tie[], given: readonly Variable[]): number {
    const { statistics, join } = this;
    const relation = variable.relation as Node;
    const isJoining = ties.some(({ equality }) => !equality.members.some(isFixed));
    const isWorthIt = isJoining && join.atoms.length > 1 && (this.isSampled || given.length > 0);
    // A load that comes from the key to which the rows refer meets each of them at most once, however they are spread.
    const refersToKey = ({ part, equality: { members } }: Tie) =>
      members.length === 2 && isWholeKey(members[members[0] === part ? 1 : 0]);
    const isAverage = given.length === 0 && ties.length === 1 && refersToKey(ties[0]);
    const sampled = isWorthIt && !isAverage ? statistics.fanOut?.(variable, index, ties) : undefined;
    const keys = statistics.keys(relation, index);
    if (keys) return Math.max(this.size(relation) / keys, sampled ?? 0);
    return sampled ?? Math.min(...ties.map(({ equality }) => this.guessedFanOut(relation, equality, given)));
  }

  /** Guesses how many rows have one value. If the equality holds a table's key, they spread evenly over its rows. */
  private guessedFanOut(relation: Node, { members }: Equality, given: readonly Variable[]): number {
    const size = this.size(relation);
    const owner = members.find(isWholeKey);
    if (!owner) return Math.sqrt(size);
    const ownerRows = this.statistics.rows(relationOf(owner.args[0]) as Node);
    if (ownerRows > 0 && this.statistics.rows(relation) > 0) return size / ownerRows;
    // Without data, fewer rows are taken to refer to the changed row than to a row that it refers to.
    return owner.variables.every((variable) => given.includes(variable)) ? 5 : 20;
  }

  private conditionsOn(variable: Variable): Scalar[] {
    const isOwn = (scalar: Scalar) => usesJust(scalar, variable);
    const fixed = this.equalities.flatMap(({ members }) =>
      members.length === 2 && members.some(isOwn) && members.some(isFixed)
        ? same(members.find(isOwn) as Scalar, members.find(isFixed) as Scalar)
        : [],
    );
    return [...fixed, ...this.others.filter(isOwn)];
  }

  private sampleOf(variable: Variable) {
    if (this.isSampled && variable.relation && !this.samples.has(variable)) {
      const isQuick = (condition: Scalar) => ![...subterms([condition])].some(({ op }) => op === 'loop');
      const conditions = this.conditionsOn(variable).filter(isQuick).slice(0, MAX_SAMPLED_CONDITIONS);
      const rows = (conditions.length > 0 && this.statistics.sample?.(variable, conditions)) || [];
      this.samples.set(variable, { conditions: rows.length > 0 ? conditions : [], rows });
    }
    return this.samples.get(variable);
  }

  private share(variable: Variable, conditions: readonly Scalar[]): number {
    const { conditions: sampled = [], rows = [] } = this.sampleOf(variable) ?? {};
    let mask = 0;
    let guess = 1;
    for (const condition of conditions) {
      if (sampled.includes(condition)) mask |= 1 << sampled.indexOf(condition);
      else guess *= isCall(condition, 'same') ? 0.1 : 0.4;
    }
    // A condition that no sampled row passes may still hold for others.
    return Math.max(guess, 0.01) * (mask === 0 ? 1 : Math.max(passingIn(rows, mask), 0.5) / rows.length);
  }
}

/** Each order of each delta asks about the same samples. */
const passing = new WeakMap<readonly number[], Map<number, number>>();

function passingIn(rows: readonly number[], mask: number): number {
  const known = passing.get(rows) ?? new Map<number, number>();
  const count = known.get(mask) ?? rows.filter((bits) => (bits & mask) === mask).length;
  passing.set(rows, known.set(mask, count));
  return count;
}

function isWholeKey(scalar: Scalar): boolean {
  const key = scalar.op === 'column' && keyOf(relationOf(scalar.args[0]) as Node);
  return !!key && key.length === 1 && key[0] === scalar.index;
}

/** `(a and b) or (c and d)` implies `a or c`, which can be tested before the join if those two are about one row. */
function impliedBy(condition: Scalar): Scalar[] {
  if (!isCall(condition, 'or') || condition.variables.length < 2) return [];
  const alternatives = operandsOf('or', [condition]).map((alternative) => conjuncts([alternative]));
  return condition.variables.flatMap((variable) => {
    const isOwn = (part: Scalar) => usesJust(part, variable);
    const own = alternatives.map((parts) => allOf(parts.filter(isOwn)));
    return own.includes(TRUE) ? [] : anyOf(own);
  });
}

const testCosts = new WeakMap<Scalar, number>();

export function costOfTest(scalar: Scalar): number {
  if (scalar.op === 'constant') return 0;
  const cost = testCosts.get(scalar) ?? [...subterms([scalar])].reduce((sum, term) => sum + costOfOperation(term), 1);
  testCosts.set(scalar, cost);
  return cost;
}

function costOfOperation(term: Scalar): number {
  if (term.op === 'loop') return 50;
  return term.op === 'lookup' || isCall(term, 'like', 'contains') ? 10 : Number(term.op === 'call');
}
