// Why a comprehension lacks an element. Its generators are bound one at a time, starting with the one that the sought
// values narrow most, and each join and condition reports the bindings that got as far as it and no further.
import { filter, isNull, not, struct } from '../../typed/build.ts';
import type { Call, Comprehension, Expr, Qualifier, Variable } from '../../typed/expr.ts';
import { substitution } from '../../typed/substitute.ts';
import { freeVariables } from '../../typed/traverse.ts';
import { isGroup } from '../comprehensions.ts';
import { leafPairs, sameness } from '../want.ts';
import { columnsOf, fieldName, pathOf, sourceName, withValues } from './columns.ts';
import { type Condition, conditionsOf, excerpt } from './conditions.ts';
import { isRejection, type Reason, type Sample } from './reasons.ts';
import {
  bare,
  type Column,
  type Explain,
  type Generator,
  type Part,
  query,
  type Search,
  type Site,
  type Sought,
} from './search.ts';

/** A sought part, as the comprehension computes it. */
interface Target {
  readonly part: Part;
  readonly own: Expr;
}

/** An equality between a generator's row, which `own` uses, and what is bound before it. */
interface Link extends Target {
  readonly condition: Condition;
}

/** How a generator is joined to those that are bound. */
interface Step {
  readonly loop: Generator;
  readonly targets: readonly Target[];
  readonly links: readonly Link[];
}

export class ComprehensionSearch {
  private readonly context: Qualifier[];
  private readonly bound: Generator[] = [];
  /** The expressions by which the bindings were chosen. Their fields are worth showing. */
  private readonly compared: Expr[] = [];
  private unbound: Generator[];
  private conditions: Condition[];
  private targets: Target[];

  constructor(
    private readonly search: Search,
    private readonly explain: Explain,
    { qualifiers, head }: Pick<Comprehension, 'qualifiers' | 'head'>,
    private readonly sought: Sought,
    private readonly site: Site,
  ) {
    this.context = [sought.cases];
    this.unbound = qualifiers.filter((it) => it.kind === 'generator');
    this.conditions = conditionsOf(qualifiers);
    this.targets = sought.parts.map((part) => ({ part, own: bare(part.of(head)) }));
  }

  reasons(): Reason[] {
    const reasons: Reason[] = [];
    if (!this.compare(reasons)) return reasons;
    const lacking = this.lackingSources();
    if (lacking.length > 0) return lacking;
    // A condition that uses no generator waits for the first, so that it has rows to turn away.
    if (this.unbound.length === 0) this.test(reasons);
    while (this.unbound.length > 0) {
      const steps = this.steps();
      const best = steps.reduce((a, b) => (this.promise(b) > this.promise(a) ? b : a));
      if (!this.join(best, reasons) || !this.compare(reasons) || !this.test(reasons)) break;
    }
    return reasons;
  }

  private isKnown(expr: Expr): boolean {
    return freeVariables(expr).every((free) => !this.unbound.some(({ variable }) => variable === free));
  }

  private steps(): Step[] {
    return this.unbound
      .filter(({ source }) => this.isKnown(source))
      .map((loop) => ({
        loop,
        targets: this.targets.filter(({ own }) => usesOnly(own, loop.variable)),
        links: this.conditions.flatMap((condition) => this.linkOf(condition, loop.variable)),
      }));
  }

  private linkOf(condition: Condition, variable: Variable): Link[] {
    const { test, sides } = condition;
    if (test.kind !== 'call' || (test.primitive !== 'equal' && test.primitive !== 'same')) return [];
    const at = test.args.findIndex((side) => usesOnly(side, variable));
    const value = test.args[1 - at];
    if (at < 0 || freeVariables(value).length === 0 || !this.isKnown(value)) return [];
    const own = bare(test.args[at]);
    const name = fieldName(own) ?? sides.find((side) => usesOnly(side.value, variable))?.name ?? 'key';
    return [{ condition, own, part: { name, value, of: (element) => element } }];
  }

  /** How well the step narrows its source. A recursion's own values come last, so that it is followed backwards. */
  private promise({ loop, targets, links }: Step): number {
    const { source, variable } = loop;
    const paths = [...targets, ...links].map(({ own }) => pathOf(own));
    const key = source.kind === 'table' ? source.table.key : [];
    if (key.length > 0 && key.every((i) => paths.includes(`${variable.id}.${i}`))) return 8;
    if (links.length > 0) return 6;
    if (targets.length > 0) return source.kind === 'expand' ? 2 : paths.some(Boolean) ? 4 : 3;
    return this.bound.length > 0 && freeVariables(source).length > 0 ? 1 : 0;
  }

  /** Where the sought values concern several sources, the reasons of all that have no such row. */
  private lackingSources(): Reason[] {
    const steps = this.steps().filter(({ targets, loop }) => targets.length > 0 && loop.source.kind !== 'expand');
    return (steps.length > 1 ? steps : []).flatMap((step) => {
      const { source, sought } = this.search.restate(this.context, step.loop.source, partsOf(step));
      return this.search.lookUp(source, sought)[0] ? [] : this.explain(source, sought, this.siteOf(step.loop));
    });
  }

  /** This and the other steps add to `reasons`, and tell whether any binding is left. */
  private join(step: Step, reasons: Reason[]): boolean {
    const { search, context } = this;
    const { loop, targets, links } = step;
    for (const { condition, part } of links) {
      const needsValue =
        part.value.type.nullable && condition.test.kind === 'call' && condition.test.primitive === 'equal';
      if (needsValue && !this.pass({ ...condition, test: not(isNull(part.value)), sides: [] }, reasons)) return false;
    }
    const { source, sought, key } = search.restate(context, loop.source, partsOf(step));
    const [met, unmet] = search.lookUp(source, sought);
    const site = this.siteOf(loop);
    if (unmet) reasons.push(...this.unpartnered(step, key, unmet, this.explain(source, unmet, site), !!met));
    // Beside the rows that the source has, others may have been turned away inside it.
    if (met && met.parts.length > 0 && source.kind !== 'table')
      reasons.push(...this.explain(source, met, site).filter(isRejection));
    const equalities = [...targets.map(({ own, part }) => holds(own, part.value)), ...links.map(testOf)];
    context.push(
      freeVariables(loop.source).length > 0 ? loop : { ...loop, source: search.narrowed(source, sought) },
      ...equalities.flat(),
    );
    this.compared.push(...[...targets, ...links].flatMap(({ own, part }) => [own, part.value]));
    this.bound.push(loop);
    this.unbound = this.unbound.filter((it) => it !== loop);
    this.targets = this.targets.filter((it) => !targets.includes(it));
    this.conditions = this.conditions.filter((it) => !links.some(({ condition }) => condition === it));
    return !!met;
  }

  /** The reasons of the bindings whose case is among `unmet`. `below` says why the step's source has nothing for them. */
  private unpartnered(step: Step, key: Expr, unmet: Sought, below: Reason[], othersGoOn: boolean): Reason[] {
    const { loop, targets, links } = step;
    if (this.bound.length === 0 || (below.length > 0 && below.every(isRejection))) return below;
    // A binding whose partners only have other values than the sought ones could not have given the row.
    if (targets.length > 0 && (othersGoOn || below.some(isRejection))) return below.filter(isRejection);
    const differ = below.filter(({ kind }) => kind === 'value').length;
    // A left join's source gives every binding a partner, whatever the table in it lacks.
    const isExplained = differ === below.length || (differ > 0 && loop.source.kind !== 'expand');
    if (targets.length > 0 && isExplained) return below;
    const failing = [...this.context, unmet.cases, ...holds(key, unmet.cases.variable)];
    const used = [loop.source, ...links.map(({ part }) => part.value)];
    const place = { view: this.site.view, span: links[0]?.condition.span ?? loop.written?.span };
    const sought = targets.map(({ own, part }) => fieldName(own) ?? part.name);
    return [{ kind: 'join', ...this.shown(failing, used), partner: this.nameOf(loop), sought, place, below }];
  }

  /** Keeps the bindings that give the sought values which no single generator decides. */
  private compare(reasons: Reason[]): boolean {
    const due = this.targets.filter(({ own }) => this.isKnown(own));
    if (due.length === 0) return true;
    this.targets = this.targets.filter((it) => !due.includes(it));
    const before = [...this.context];
    this.context.push(...due.flatMap(({ own, part }) => holds(own, part.value)));
    if (this.search.finds(this.context)) return true;
    const values = due.map(({ own, part }) => ({ name: part.name, value: own }));
    const { rows } = this.shown(
      before,
      due.map(({ own }) => own),
      values,
    );
    const [parts, asked] = [values.map(({ name }) => name), due.flatMap(({ part }) => part.asked ?? [])];
    reasons.push({ kind: 'value', source: this.site.view ?? this.site.name, parts, asked, rows });
    return false;
  }

  /** A condition waits for those that are written before it, so that a row is reported at the first that it fails. */
  private test(reasons: Reason[]): boolean {
    const waiting = this.conditions.findIndex(({ test }) => !this.isKnown(test));
    const due = this.conditions.splice(0, waiting < 0 ? this.conditions.length : waiting);
    return due.every((condition) => this.pass(condition, reasons));
  }

  private pass({ test, span, sides }: Condition, reasons: Reason[]): boolean {
    const failing = [...this.context, filter(not(test))];
    const shown = this.shown(failing, [test], sides);
    this.context.push(filter(test));
    if (shown.rows.count === 0) return true;
    const variables = freeVariables(test);
    const refutation = { condition: test, variables, bindings: query(failing, struct([...variables, test])) };
    reasons.push({ kind: 'condition', ...shown, place: { view: this.site.view, span }, refutation });
    return this.search.finds(this.context);
  }

  /** The rows of the generators that `used` reads, or else of all that are bound. */
  private shown(
    context: readonly Qualifier[],
    used: readonly Expr[],
    values: readonly Column[] = [],
  ): { sources: string[]; rows: Sample } {
    const read = this.bound.filter(({ variable }) => used.some((expr) => freeVariables(expr).includes(variable)));
    const loops = read.length > 0 ? read : this.bound;
    const columns = loops.flatMap((loop) =>
      columnsOf(loop, [...this.compared, ...used]).map((column) => {
        const isAmbiguous = loops.length > 1 && fieldName(column.value) !== null;
        return isAmbiguous ? { ...column, name: `${loop.variable.name}.${column.name}` } : column;
      }),
    );
    const all = withValues(columns, values);
    // A join, or several cases, may bind one row many times.
    const mayRepeat = this.bound.length > 1 || this.sought.parts.length === 0;
    const rows = mayRepeat ? this.search.sampleOnce(context, all, loops) : this.search.sample(context, all, false);
    return { sources: loops.map((loop) => this.nameOf(loop)), rows };
  }

  private nameOf({ source, written }: Generator): string {
    if (isGroup(source)) return 'the groups';
    if (source.kind === 'expand') return 'the recursion';
    if (!written) return sourceName(source, this.site.name);
    const text = excerpt(written.span);
    return sourceName(source, /^[\p{L}\p{N}_.]+$/u.test(text) ? text : `\`${text}\``);
  }

  private siteOf(loop: Generator): Site {
    const group = this.bound.find((it) => isGroup(it.source) && freeVariables(loop.source).includes(it.variable));
    const pairs = group ? (group.source as Call).args[0] : this.site.pairs;
    return { view: this.site.view, name: this.nameOf(loop), pairs };
  }
}

function usesOnly(expr: Expr, variable: Variable): boolean {
  const free = freeVariables(expr);
  return free.length === 1 && free[0] === variable;
}

function holds(own: Expr, value: Expr): Qualifier[] {
  return sameness(leafPairs(own, value));
}

function testOf({ condition }: Link): Qualifier[] {
  return [filter(condition.test)];
}

/** What the step asks of an element of its source. */
function partsOf({ loop, targets, links }: Step): Part[] {
  return [...links, ...targets].map(({ own, part }) => ({
    ...part,
    name: fieldName(own) ?? part.name,
    of: (element) => bare(substitution(loop.variable, element)(own)),
  }));
}
