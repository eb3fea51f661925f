import { BOOL, type Type } from '../../core/typed/type.ts';
import { ACCUMULATES, type Atom, type Join, type Node, type Variable, variablesOf } from '../../plan/algebra/node.ts';
import { isCall, not, type Scalar, TRUE, variableIn } from '../../plan/algebra/scalar.ts';
import type { Typed } from './dialect.ts';
import { Expressions } from './expressions/expressions.ts';
import { refusalOfGenerator } from './expressions/refusals.ts';
import type { Term } from './expressions/terms.ts';
import { elementsOf, withoutDefault } from './expressions/unrolling.ts';
import type { Layout } from './layout.ts';
import { at, type Source } from './relation.ts';
import { allOf, type Clauses, plainWord } from './text.ts';
import { untranslatable } from './untranslatable.ts';

/** Where a join reads a relation: the variable of a scan, or a lookup. */
export type Place = Variable | Scalar;
export type Read = (node: Node, place: Place) => Source;

interface Element {
  readonly term: Term;
  readonly position: string | null;
}

interface Test {
  readonly variables: readonly Variable[];
  /** Whether it can stand in an `on` clause, which it cannot if it has a lookup. */
  readonly isPlain: boolean;
  sql(): string;
}

/** A join as the `from` and `where` of a query. Lookups are joined as the expressions that use them are written. */
export class JoinClauses {
  readonly expressions: Expressions;
  private readonly from: string[] = [];
  private readonly where: string[] = [];
  private readonly factors: string[] = [];
  private readonly aliases = new Map<Place, string>();
  private readonly elements = new Map<Variable, Element>();
  private readonly taken: Set<string>;
  private readonly own: ReadonlySet<Variable>;

  /** `driver` is the place that reads changes. It is joined first, and as a lookup finds only changed groups. */
  constructor(
    private readonly layout: Layout,
    join: Join,
    private readonly read: Read,
    private readonly driver: Place | null = null,
    private readonly parent: JoinClauses | null = null,
  ) {
    this.taken = parent?.taken ?? new Set();
    this.own = variablesOf(join);
    this.expressions = new Expressions(layout.dialect, (leaf) => this.resolve(leaf));
    const tests: Test[] = join.conditions.map((condition) => ({
      variables: condition.variables,
      isPlain: !condition.hasLookup,
      sql: () => this.expressions.condition(condition),
    }));
    if (driver && 'op' in driver) tests.push(...this.drive(driver as Scalar & { op: 'lookup' }));
    this.bindAll(join.atoms, tests);
  }

  get weight(): string {
    return this.factors.join(' * ') || '1';
  }

  /** Call this once the items have been written, since writing them may add joins. */
  clauses(items: readonly string[]): Clauses {
    return { items, from: this.from, where: this.where };
  }

  inside(join: Join): JoinClauses {
    return new JoinClauses(this.layout, join, this.read, null, this);
  }

  beside(join: Join): JoinClauses {
    return new JoinClauses(this.layout, join, this.read);
  }

  private bindAll(atoms: readonly Atom[], given: readonly Test[]): void {
    const bound = new Set<Variable>();
    const isBound = (variables: readonly Variable[]) => variables.every((it) => bound.has(it));
    let [open, tests] = [atoms, given];
    while (open.length > 0) {
      const ready = open.filter(
        (atom) => atom.kind === 'scan' || isBound(atom.source.variables.filter((it) => this.own.has(it))),
      );
      const isTied = ({ variable }: Atom) =>
        tests.some(
          ({ variables }) =>
            variables.includes(variable) &&
            isBound(variables.filter((it) => it !== variable)) &&
            (variables.length > 1 || bound.size === 0),
        );
      const atom = ready.find(({ variable }) => variable === this.driver) ?? ready.find(isTied) ?? ready[0];
      open = open.filter((other) => other !== atom);
      bound.add(atom.variable);
      const item = this.bind(atom);
      if (item === null) continue;
      const isJoined = this.from.length > 0 && atom.kind === 'scan';
      const due = tests.filter(
        (test) => isJoined && test.isPlain && test.variables.includes(atom.variable) && isBound(test.variables),
      );
      tests = tests.filter((test) => !due.includes(test));
      if (due.length === 0) this.add('cross join', item);
      else this.add('join', `${item} on ${allOf(due.map((test) => test.sql()))}`);
    }
    this.where.push(...tests.map((test) => test.sql()));
  }

  private add(kind: string, item: string): void {
    if (this.from.length === 0 && kind === 'left join') this.from.push(`(select 1 as one) as ${this.alias('unit')}`);
    this.from.push(this.from.length === 0 ? item : `${kind} ${item}`);
  }

  /** Gives the atom's `from` item, if it has one. */
  private bind(atom: Atom): string | null {
    const { variable } = atom;
    if (atom.kind === 'scan') return this.source(variable.relation as Node, variable, variable.name);
    if (atom.kind === 'unnest') return this.unnest(variable, atom.source);
    const times = this.expressions.value(atom.source);
    this.where.push(`${times} > 0`);
    this.factors.push(times);
    return null;
  }

  private source(node: Node, place: Place, name: string): string {
    const { sql, isWeighted } = this.read(node, place);
    const alias = this.alias(name);
    this.aliases.set(place, alias);
    if (isWeighted) this.factors.push(`${alias}.weight`);
    return `${sql} as ${alias}`;
  }

  private unnest(variable: Variable, source: Scalar): string {
    if (source.op === 'loop' && ['filterMap', 'flatMap', 'sorted'].includes(source.loop))
      return this.unnestLoop(variable, source);
    const { dialect } = this.layout;
    const alias = this.alias(variable.name);
    const value = `${alias}.value`;
    if (isCall(source, 'range')) {
      const [first, last] = source.args.map((bound) => this.expressions.value(bound));
      this.elements.set(variable, { term: value, position: `(${value} - ${first})` });
      return dialect.series(first, last, alias);
    }
    const pieces = this.expressions.pieces(source);
    if (pieces) {
      this.elements.set(variable, { term: pieces.at(value), position: value });
      return dialect.series('0', `(${pieces.count} - 1)`, alias);
    }
    const { element } = source.type as { element: Type };
    const written = elementsOf(source);
    if (!written) return this.unnestNullable(variable, source);
    const items = written.map((it) => it.value);
    if (source.op === 'constant' && items.length > 0) {
      const { sql, term } = this.expressions.table(items, element, alias);
      this.elements.set(variable, { term, position: `${alias}.place` });
      return sql;
    }
    const guards = written.map((it) => it.guard);
    if (guards.some((guard) => guard !== TRUE)) this.where.push(this.expressions.choice(value, guards, BOOL) as string);
    this.elements.set(variable, { term: this.expressions.choice(value, items, element), position: value });
    return dialect.series('0', `${items.length - 1}`, alias);
  }

  /** A generator reads null as empty, so a default of nothing is left out, and a test for null becomes a condition. */
  private unnestNullable(variable: Variable, source: Scalar): string {
    const list = withoutDefault(source);
    if (list !== source) return this.unnest(variable, list);
    const [test, whenTrue, whenFalse] = source.args;
    const isNothing = (it: Scalar) => it.op === 'constant' && !(it.value as unknown[] | null)?.length;
    if (source.op !== 'if' || ![whenTrue, whenFalse].some(isNothing)) throw refusalOfGenerator(source);
    this.where.push(this.expressions.condition(isNothing(whenTrue) ? not(test) : test));
    return this.unnest(variable, isNothing(whenTrue) ? whenFalse : whenTrue);
  }

  /** Joins in a loop over a list as generators. The elements keep their positions only if there is one generator. */
  private unnestLoop(variable: Variable, { loop, args, type }: Scalar & { op: 'loop' }): string {
    const [source, ...lambdas] = args as [Scalar, ...(Scalar & { op: 'lambda' })[]];
    const item = this.unnest(variable, source);
    const { term, position } = this.elements.get(variable) as Element;
    for (const { parameters } of lambdas) this.elements.set(parameters[0], { term, position });
    const [body, head] = lambdas.map((lambda) => lambda.args[0]);
    if (loop === 'filterMap') {
      this.where.push(this.expressions.condition(body));
      const made = this.expressions.choice('0', [head], (type as { element: Type }).element);
      this.elements.set(variable, { term: made, position });
      return item;
    }
    if (loop === 'flatMap') this.add('cross join', item);
    const last = loop === 'flatMap' ? this.unnest(variable, body) : item;
    this.elements.set(variable, { ...(this.elements.get(variable) as Element), position: null });
    return last;
  }

  private drive(lookup: Scalar & { op: 'lookup' }): Test[] {
    this.add('join', this.source(lookup.relation, lookup, 'changed'));
    return lookup.args.map((key, i) => ({
      variables: key.variables,
      isPlain: !key.hasLookup,
      sql: () => this.keyTest(lookup, i),
    }));
  }

  private keyTest(lookup: Scalar & { op: 'lookup' }, i: number): string {
    const key: Typed = { sql: this.expressions.value(lookup.args[i]), type: lookup.args[i].type };
    return this.layout.dialect.same(this.columnAt(lookup, lookup.relation, i), key);
  }

  private columnAt(place: Place, node: Node, index: number): Typed {
    return at(this.aliases.get(place) as string, this.layout.of(node).columns[index]);
  }

  private binds({ variables }: Scalar): boolean {
    return variables.some((variable) => this.own.has(variable) || this.elements.has(variable));
  }

  /** In Spark a subquery sees only the query right around it, so that one takes a copy of what is further out. */
  private resolveForSubquery(leaf: Scalar): Term {
    const term = this.resolve(leaf);
    return this.layout.dialect.target === 'spark' && this.parent && !this.binds(leaf) ? this.carried(term) : term;
  }

  private carried(term: Term): Term {
    if (typeof term !== 'string')
      return { present: this.carried(term.present) as string, fields: term.fields.map((it) => this.carried(it)) };
    if (term === 'null') return term;
    const alias = this.alias('carried');
    this.add('cross join', `(select ${term} as value) as ${alias}`);
    return `${alias}.value`;
  }

  private resolve(leaf: Scalar): Term {
    if (this.parent && !this.binds(leaf)) return this.parent.resolveForSubquery(leaf);
    if (leaf.op === 'column') {
      const [row] = leaf.args;
      if (row.op === 'lookup') return this.measure(row, leaf);
      const { variable } = row as Scalar & { op: 'variable' };
      return this.columnAt(variable, variable.relation as Node, leaf.index).sql;
    }
    const variable = variableIn(leaf);
    const element = variable && this.elements.get(variable);
    if (!element) throw untranslatable("a row's place in its table");
    if (leaf.op !== 'position') return element.term;
    if (element.position === null) throw untranslatable('the order of a list that comes from several lists');
    return element.position;
  }

  /** SQL for a measure of a looked-up group. A group that is not there has the measures of no rows. */
  private measure(lookup: Scalar & { op: 'lookup' }, { index }: Scalar & { op: 'column' }): string {
    const node = lookup.relation;
    if (!this.aliases.has(lookup)) {
      const item = this.source(node, lookup, 'found');
      this.add('left join', `${item} on ${allOf(lookup.args.map((_, i) => this.keyTest(lookup, i)))}`);
    }
    const { sql, type } = this.columnAt(lookup, node, index);
    const kind = node.measures.find(({ results }) => results.includes(index))?.kind;
    if (lookup === this.driver || (kind && ACCUMULATES[kind] === 'entries')) return sql;
    return `coalesce(${sql}, ${kind === 'exists' ? 'false' : `cast(0 as ${this.layout.dialect.type(type)})`})`;
  }

  private alias(name: string): string {
    const base = plainWord(name) || 'x';
    let alias = base;
    for (let n = 2; this.taken.has(alias); n++) alias = `${base}${n}`;
    this.taken.add(alias);
    return this.layout.dialect.name(alias, 'column');
  }
}
