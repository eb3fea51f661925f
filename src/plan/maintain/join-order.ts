// Turns a join into nested loops. The order is greedy: the next atom is the one likely to leave the fewest rows, and
// each condition is tested as soon as its variables are bound. Wherever that choice walks many rows, the other choices
// are tried too, each with the greedy order after it, and the cheapest whole order wins.
//
// For a change to `o` in `c <- customers; p <- orders; p.customer = c.id; c.id = o.customer`, `c` is found by its key
// with a fan-out of 1, and `p` by an index with a fan-out of the orders per customer. So `c` comes first.
import { invariant } from '../../core/values/invariant.ts';
import { type Equality, isFixed } from '../algebra/equalities.ts';
import { indexName } from '../algebra/name.ts';
import { type Atom, type Join, keyOf, type Node, type Variable } from '../algebra/node.ts';
import { allOf, notNull, type Scalar, same, within } from '../algebra/scalar.ts';
import { costOfTest, Estimates, NOMINAL_ROWS, type Statistics, type Tie } from './estimates.ts';
import { isWalk, type JoinStep } from './join-steps.ts';
import { isFixedLimit, limitsOn, mayHaveMovingLimit, seekBy, sidesOf } from './seek.ts';

/** Costs for each row, where passing it in a scan costs 1. Following an index's links mostly misses the cache. */
const COST = { key: 3, hashedKey: 8, link: 8, indexing: 6, indexingMany: 2, seek: 40 };
/** How many queries an index that is kept is taken to serve. */
const EXPECTED_USES = 1000;
/** Beyond this many atoms, the choice at each step is not checked against the whole order that it leads to. */
const MAX_ATOMS_COMPARED = 12;
/** Taking samples costs about as much as passing this many rows. */
const SAMPLING_COST = 50_000;
/** Finding rows in an ordered index beats a scan only if at most this share of them is wanted. */
const MAX_SHARE_SOUGHT = 0.02;
/** Passing so many neighbouring rows costs no more than finding one by a hash. */
const FEW_UNDER_ONE_KEY = 8;

/** Orders a delta, in which the `given` variables are bound. Indexes cost nothing here, since they are built once. */
export function orderForChange(join: Join, given: readonly Variable[], statistics: Statistics): JoinStep[] {
  const isLarge = ({ relation }: Variable) => relation && statistics.rows(relation) * COST.link >= SAMPLING_COST;
  const isSampled = join.atoms.length > 1 && [...given, ...join.atoms.map((atom) => atom.variable)].some(isLarge);
  return cheapest(new JoinOrder(join, given, new Estimates(join, statistics, isSampled), () => true).finish([])).steps;
}

/**
 * Orders a join for computing all its results. `planned` tells of indexes that triggers will build anyway. A join that
 * `isMaintained` is not asked for again.
 */
export function orderForLoad(
  join: Join,
  outer: readonly Variable[],
  statistics: Statistics,
  planned: (node: Node, index: string) => boolean = () => false,
  isMaintained = false,
): JoinStep[] {
  const isFree = (node: Node, index: string) =>
    outer.length > 0 || planned(node, index) || statistics.keys(node, index) !== undefined;
  const greedy = (estimates: Estimates) => new JoinOrder(join, outer, estimates, isFree).finish([]);
  const guessed = greedy(new Estimates(join, statistics, false));
  if (!statistics.sample || guessed.cost < SAMPLING_COST) return cheapest(guessed).steps;
  const estimates = new Estimates(join, statistics, true);
  return cheapest(greedy(estimates)).steps.map((step) => {
    if (step.kind !== 'each' || step.seek) return step;
    const scan = { ...step, range: estimates.range(step.atom.variable) };
    return isMaintained ? scan : sought(scan, join, estimates);
  });
}

/** If very few rows pass a scan, queries that keep asking earn an ordered index. */
function sought(scan: JoinStep & { kind: 'each' }, join: Join, estimates: Estimates): JoinStep {
  const { variable } = scan.atom;
  if (!variable.relation || estimates.selectivity(variable) > MAX_SHARE_SOUGHT) return scan;
  const seek = seekBy(limitsOn(variable, join, []).filter(({ value }) => value.op === 'column'));
  const sample = (seek && estimates.statistics.sample?.(variable, [allOf(seek.limits.map(({ test }) => test))])) ?? [];
  const isFew = sample.filter(Boolean).length < MAX_SHARE_SOUGHT * sample.length;
  return seek && isFew ? { ...scan, seek: { ...seek, lasts: true } } : scan;
}

/** Improves a greedy order by trying the rivals of each of its choices. */
function cheapest(greedy: JoinOrder): JoinOrder {
  const { join, given, estimates, isFree } = greedy;
  let best = greedy;
  // A long join has a delta for each atom, which is too many to improve. Its one load gets the best first atom.
  const depth = join.atoms.length <= MAX_ATOMS_COMPARED ? join.atoms.length : given.length === 0 ? 1 : 0;
  for (let place = 0; place < depth && place < best.choices.length; place++) {
    const before = best.choices.slice(0, place).map(({ atom }) => atom);
    for (const rival of best.choices[place].rivals.slice(0, MAX_ATOMS_COMPARED)) {
      const order = new JoinOrder(join, given, estimates, isFree).finish([...before, rival], best.cost);
      if (order.cost < best.cost) best = order;
    }
  }
  return best;
}

const byCostOfTest = (a: Scalar, b: Scalar) => costOfTest(a) - costOfTest(b);

type LoopStep = Exclude<JoinStep, { kind: 'filter' }>;

interface Access {
  readonly step: LoopStep;
  /** The number of rows for each binding so far, before the atom's own conditions are tested. */
  readonly fanOut: number;
  /** The cost of building the index. */
  readonly setUp: number;
}

/** One order of a join, with its estimated cost. */
class JoinOrder {
  readonly steps: JoinStep[] = [];
  /** The atoms in order, each with others that are worth trying in its place. */
  readonly choices: { readonly atom: Atom; readonly rivals: readonly Atom[] }[] = [];
  cost = 0;
  private rows = 1;
  private readonly bound: Set<Variable>;
  private open: readonly Atom[];
  private conditions: readonly Scalar[];
  /** For each equality, a member whose value is known from the atoms bound so far. */
  private readonly known = new Map<Equality, Scalar>();
  /** The members of equalities that a probe or a test has dealt with. */
  private readonly checked = new Set<Scalar>();

  constructor(
    readonly join: Join,
    readonly given: readonly Variable[],
    readonly estimates: Estimates,
    /** Whether an index costs nothing to build. */
    readonly isFree: (node: Node, index: string) => boolean,
  ) {
    this.bound = new Set(given);
    this.open = join.atoms;
    this.conditions = estimates.others;
    this.addFilters();
  }

  /** Binds `firsts`, and then the other atoms greedily. It stops short once the cost has reached `limit`. */
  finish(firsts: readonly Atom[], limit = Number.POSITIVE_INFINITY): this {
    for (const atom of firsts) this.bind(this.access(atom), []);
    while (this.open.length > 0 && (this.cost < limit || limit === Number.POSITIVE_INFINITY)) {
      const ready = this.open.filter((atom) => atom.kind === 'scan' || within(atom.source, this.bound));
      invariant(ready.length > 0, 'the sources of a join use only its own and the given variables');
      const isFirst = this.bound.size === 0;
      const accesses = ready.filter((atom) => isFirst || this.mayBeJoined(atom)).map((atom) => this.access(atom));
      const joined = accesses.filter(({ step }) => this.isJoined(step));
      const candidates = joined.length > 0 ? joined : isFirst ? accesses : ready.map((atom) => this.access(atom));
      const scores = candidates.length > 1 ? candidates.map((it) => this.score(it)) : [0];
      const best = candidates[scores.indexOf(Math.min(...scores))];
      const rivals = isFirst ? accesses : isWalk(best.step) ? candidates : [];
      this.bind(
        best,
        rivals.filter((rival) => rival !== best).map(({ step }) => step.atom),
      );
    }
    invariant(this.open.length > 0 || this.conditions.length === 0, 'a whole order tests every condition');
    return this;
  }

  private score({ step, fanOut, setUp }: Access): number {
    return fanOut * this.estimates.selectivity(step.atom.variable) + setUp / this.rows;
  }

  /** A quick test that passes every atom whose loop `isJoined`. */
  private mayBeJoined({ kind, variable }: Atom): boolean {
    if (kind !== 'scan' || keyOf(variable.relation as Node)?.length === 0) return true;
    return (
      this.estimates.tiesOf(variable).some(({ equality }) => this.known.has(equality)) ||
      mayHaveMovingLimit(variable, this.join)
    );
  }

  /** Whether the loop depends on what is bound. If not, it makes a cross product. */
  private isJoined(step: LoopStep): boolean {
    if (step.seek?.limits.some(({ test }) => test.variables.length > 1)) return true;
    if (step.kind === 'probe') return step.key.primary || !step.values.every(isFixed) || this.bound.size === 0;
    return step.atom.kind !== 'scan' && step.atom.source.variables.length > 0;
  }

  private bind({ step, fanOut, setUp }: Access, rivals: readonly Atom[]): void {
    const finding = step.seek
      ? COST.seek
      : step.kind === 'each'
        ? 0
        : step.values.length > 1
          ? COST.hashedKey
          : COST.key;
    const passing = step.seek ? COST.link : step.kind === 'each' ? 1 : step.key.primary ? 0 : COST.link;
    this.cost += this.rows * (finding + Math.max(fanOut, 1) * passing) + setUp;
    const reached = this.rows * fanOut;
    this.rows = Math.max(reached * this.estimates.selectivity(step.atom.variable), 1);
    this.choices.push({ atom: step.atom, rivals });
    this.steps.push(step);
    if (step.kind === 'probe') for (const part of step.key.parts) this.checked.add(part);
    this.bound.add(step.atom.variable);
    this.open = this.open.filter((atom) => atom !== step.atom);
    const place = this.steps.length;
    this.addFilters(step.atom.variable);
    // Every row meets the first test. If that searches a text or looks a group up, it outweighs finding the row.
    const first = this.steps[place];
    const testing = first?.kind === 'filter' ? costOfTest(first.condition) : 0;
    if (testing > COST.link && this.given.length === 0 && reached >= SAMPLING_COST) this.cost += reached * testing;
  }

  /** `latest` is the variable that has just been bound, if this is not the start. */
  private addFilters(latest?: Variable): void {
    const due = this.conditions.filter((condition) => within(condition, this.bound));
    this.conditions = this.conditions.filter((condition) => !within(condition, this.bound));
    const isDue = (member: Scalar) => !this.checked.has(member) && within(member, this.bound);
    for (const equality of latest ? this.estimates.equalitiesWith(latest) : this.estimates.equalities) {
      for (const member of equality.members.filter(isDue).sort(byCostOfTest)) {
        const known = this.known.get(equality);
        if (known) due.push(same(member, known));
        else {
          this.known.set(equality, member);
          if (equality.strict && member.type.nullable) due.push(notNull(member));
        }
        this.checked.add(member);
      }
    }
    due.sort((a, b) => this.estimates.rank(a) - this.estimates.rank(b));
    for (const condition of due) this.steps.push({ kind: 'filter', condition });
  }

  /** Inequalities narrow a walk that will be made again, at no cost up front: their index is built only if it pays. */
  private access(atom: Atom): Access {
    const access = this.accessByEqualities(atom);
    const { step, fanOut } = access;
    if (!isWalk(step) || this.bound.size === 0) return access;
    if (step.kind === 'probe' && !mayHaveMovingLimit(atom.variable, this.join)) return access;
    const limits = limitsOn(atom.variable, this.join, this.bound);
    const seek = seekBy(limits);
    if (!seek || (step.kind === 'probe' && limits.every(isFixedLimit))) return access;
    // Limits that are conditions on the row alone count in its selectivity.
    const sides = sidesOf(seek.limits.filter(({ test }) => test.variables.length > 1));
    const share = sides > 1 ? Math.min(2 / Math.sqrt(fanOut), 0.5) : 0.5 ** sides;
    return { ...access, step: { ...step, seek }, fanOut: Math.max(fanOut * share, Math.min(fanOut, 2)) };
  }

  private accessByEqualities(atom: Atom): Access {
    if (atom.kind !== 'scan') {
      const { source } = atom;
      const fixed = source.op === 'constant' && Array.isArray(source.value) ? source.value.length : NOMINAL_ROWS;
      const fanOut = atom.kind === 'repeat' ? 0.5 : source.variables.length > 0 ? 3 : fixed;
      return { step: { kind: 'each', atom }, fanOut, setUp: 0 };
    }
    const relation = atom.variable.relation as Node;
    const usable = this.estimates.tiesOf(atom.variable).filter(({ equality }) => this.known.has(equality));
    const primary = keyOf(relation)?.map((index) =>
      usable.find(({ part }) => part.op === 'column' && part.index === index),
    );
    if (primary?.every((use) => use !== undefined)) return this.probe(atom, primary, true);
    const joining = usable.filter(({ part, equality }) =>
      equality.members.some((other) => other !== part && !isFixed(other)),
    );
    const unique = joining.length > 1 ? joining.find((use) => this.sufficesAlone(atom.variable, use)) : undefined;
    if (unique) {
      const access = this.probe(atom, [unique], false);
      return { ...access, step: { ...access.step, isPartial: true } };
    }
    const { invests } = this.estimates.statistics;
    const whole = usable.length > 0 ? this.probe(atom, joining.length > 0 ? joining : usable, false) : undefined;
    if (whole?.setUp === 0 && !invests) return whole;
    const parts = usable.length > 1 ? usable.map((use) => this.probe(atom, [use], false)) : [];
    const costOf = ({ fanOut, setUp }: Access) => fanOut + setUp / this.rows;
    if (invests && whole) return parts.reduce((best, next) => (costOf(next) < costOf(best) ? next : best), whole);
    const probe = parts.find(({ setUp }) => setUp === 0) ?? (this.bound.size > 0 ? whole : undefined);
    return probe ?? { step: { kind: 'each', atom }, fanOut: this.estimates.size(relation), setUp: 0 };
  }

  /**
   * An index on one column is smaller and quicker than one on several, and finds as few rows if that column is unique now.
   * It is as good if the column begins the key and few rows share it, as the lines of an order do, which lie together.
   * It may not stay so. That is safe only for a delta that is ordered again when its walks grow: see `hasChoice`.
   */
  private sufficesAlone(variable: Variable, use: Tie): boolean {
    const { estimates, given } = this;
    const relation = variable.relation as Node;
    if (use.part.op !== 'column' || given.length === 0 || estimates.size(relation) < SAMPLING_COST) return false;
    // The joins behind a gate, which stay as they are, are also given values that are no rows.
    const isLeading = given.every((it) => it.relation) && keyOf(relation)?.[0] === use.part.index;
    const isOfTable = estimates.others.length === 0 && given.every((it) => it.relation?.kind === 'table');
    if (!isLeading && !isOfTable) return false;
    const fanOut = estimates.statistics.fanOut?.(variable, indexName([use.part]), [use]);
    return fanOut !== undefined && fanOut <= (isLeading ? FEW_UNDER_ONE_KEY : 1);
  }

  private probe(atom: Atom, uses: readonly Tie[], primary: boolean): Access & { step: { kind: 'probe' } } {
    const relation = atom.variable.relation as Node;
    const position = (part: Scalar) => (part.op === 'column' ? part.index : Number.MAX_SAFE_INTEGER);
    const ordered = uses.length > 1 ? uses.toSorted((a, b) => position(a.part) - position(b.part)) : uses;
    const parts = ordered.map(({ part }) => part);
    const key = { parts, name: indexName(parts), primary };
    const values = ordered.map(({ equality }) => this.known.get(equality) as Scalar);
    const step = { kind: 'probe', atom, key, values } as const;
    if (primary) return { step, fanOut: 1, setUp: 0 };
    const { statistics } = this.estimates;
    const size = this.estimates.size(relation);
    const isLookup = values.every(isFixed) && statistics.wouldLast(relation, key.name);
    const isFree = isLookup || this.isFree(relation, key.name);
    // Loops that are made for many rows index one stored column.
    const isQuick = size >= SAMPLING_COST && parts.length === 1 && parts[0].op === 'column';
    const indexing = isQuick ? COST.indexingMany : COST.indexing;
    return {
      step,
      fanOut: 1 + this.estimates.fanOut(atom.variable, key.name, ordered, this.given),
      setUp: isFree ? 0 : (indexing * size) / (statistics.invests ? EXPECTED_USES : 1),
    };
  }
}
