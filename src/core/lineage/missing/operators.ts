// For each operator, how the search for an element of its result goes on in its operands.
// A comprehension's generators are bound one at a time.

import { appendedPiece } from '../../interpreter/shortcuts.ts';
import {
  comprehension,
  constant,
  field,
  filter,
  generator,
  isNull,
  not,
  orEmpty,
  struct,
  widen,
} from '../../typed/build.ts';
import type { Call, Comprehension, Expand, Expr, Fold } from '../../typed/expr.ts';
import type { TableSchema } from '../../typed/schema.ts';
import { freeVariables, newVariable, readsTables } from '../../typed/traverse.ts';
import type { StructType } from '../../typed/type.ts';
import { Numbering } from '../../values/numbering.ts';
import type { Value } from '../../values/value.ts';
import { elementOf } from '../operators.ts';
import { isEmpty } from '../pool.ts';
import { columnsOf, leading, leavesOf, partName, pathOf, sourceName, withValues } from './columns.ts';
import { ComprehensionSearch } from './comprehensions.ts';
import type { Reason, Sample } from './reasons.ts';
import {
  bare,
  type Explain,
  type Generator,
  matching,
  type Part,
  partsIn,
  type Search,
  type Site,
  type Sought,
  through,
} from './search.ts';

/** Views that share views can have exponentially many ways down, and a recursion any number of steps. */
const MOST_COMPREHENSIONS = 300;
const MOST_STEPS_BACK = 8;

export class Explainer {
  private comprehensionsLeft = MOST_COMPREHENSIONS;
  /** For each recursion that is being followed backwards, the cases that have been sought in it. */
  private readonly recursions = new Map<Expr, { readonly seen: Numbering; readonly depth: number }>();

  constructor(private readonly search: Search) {}

  /** The reasons why rows that might have been the sought elements are not. Some cases may have their element. */
  readonly explain: Explain = (expr, sought, site) => {
    switch (expr.kind) {
      case 'view':
        return this.explain(expr.view.definition, sought, { view: expr.view.name, name: expr.view.name });
      case 'table':
        return this.inTable(expr, expr.table, sought, site);
      case 'comprehension': {
        if (this.comprehensionsLeft-- <= 0) return [{ kind: 'limit' }];
        const reasons = new ComprehensionSearch(this.search, this.explain, expr, sought, site).reasons();
        return this.withLosers(reasons, expr, sought, site);
      }
      case 'widen':
        return this.explain(
          expr.of,
          changed(sought, (x) => widen(x, elementOf(expr))),
          site,
        );
      case 'if':
        return this.inBranches(expr.condition, [expr.whenTrue, expr.whenFalse], sought, site);
      case 'call':
        return this.inCall(expr, sought, site);
      case 'expand':
        return this.inRecursion(expr, sought, site);
      case 'fold':
        return this.inFold(expr, sought, site);
      default:
        return this.atEnd(expr, expr.kind, sought, site);
    }
  };

  /** Where each element is chosen from several, as by `maxBy`, the sought one may have been among the others. */
  private withLosers(reasons: Reason[], { qualifiers, head }: Comprehension, sought: Sought, site: Site): Reason[] {
    const choice = head.kind === 'widen' ? head.of : head;
    if (choice.kind !== 'call' || choice.primitive !== 'head' || !reasons.some(({ kind }) => kind === 'value'))
      return reasons;
    const [, unmet] = this.search.lookUp(comprehension(qualifiers, head), sought);
    if (!unmet) return reasons;
    const loop = generator('candidate', orEmpty(choice.args[0]));
    const candidates = comprehension([...qualifiers, loop], widen(loop.variable, head.type));
    const [, absent] = this.search.lookUp(candidates, unmet);
    const cut = this.cut('head', head, candidates, unmet, site);
    const others = reasons.filter(({ kind }) => kind !== 'value');
    if (!absent) return [...cut, ...others];
    const failed =
      others.length > 0 ? [] : this.explain(candidates, absent, site).filter((it) => it.kind === 'condition');
    return [...cut, ...(failed.length > 0 ? failed : reasons)];
  }

  private inCall(expr: Call, sought: Sought, site: Site): Reason[] {
    const [first, second] = expr.args;
    switch (expr.primitive) {
      case 'distinct':
      case 'reverse':
      case 'append':
      case 'appendBags':
        return [...new Set(expr.args)].flatMap((operand) => this.explain(operand, sought, site));
      case 'coalesce':
        if (isEmpty(second)) return this.explain(first, sought, site);
        return this.inBranches(not(isNull(first)), expr.args, sought, site);
      case 'orderBy': {
        const last = (elementOf(first) as StructType).fields.length - 1;
        return this.explain(
          first,
          changed(sought, (x) => field(x, last)),
          site,
        );
      }
      case 'take':
      case 'skip':
        return this.inCut(expr, second, sought, site);
      case 'difference':
        return this.inCut(expr, first, sought, site);
      case 'orNull': {
        const [, unmet] = this.search.lookUp(expr, sought);
        if (!unmet) return [];
        const inside = this.explain(
          first,
          changed(unmet, (x) => widen(x, elementOf(expr))),
          site,
        );
        return freeVariables(expr).length > 0 ? [...inside, ...this.otherValues(expr, unmet, [], site)] : inside;
      }
      case 'group':
        return this.inField(expr, 0, first, (pair) => field(pair, 0), sought, site);
      case 'windows':
        return this.inField(expr, 0, first, (row) => row, sought, site);
      case 'zip': {
        // Ranks, positions and running totals stand on the left of the rows that they are for.
        const side = partsIn(expr, 1, sought.parts).length === 0 && first.kind !== 'scan' ? 0 : 1;
        return this.inField(expr, side, expr.args[side], (row) => row, sought, site);
      }
      default:
        return this.atEnd(expr, expr.primitive, sought, site);
    }
  }

  /** A row that has the sought key, or else all the sought columns, is shown with the values that it has instead. */
  private inTable(expr: Expr, { key }: TableSchema, sought: Sought, site: Site): Reason[] {
    const [, unmet] = this.search.lookUp(expr, sought);
    if (!unmet) return [];
    const row = newVariable('row', elementOf(expr));
    const keyed = key.map((i) => sought.parts.find(({ of }) => pathOf(of(row)) === `${row.id}.${i}`));
    const plain = sought.parts.filter(({ of }) => pathOf(of(row)) !== null);
    const firm = key.length > 0 && keyed.every((part) => part !== undefined) ? keyed : plain;
    if (firm.length === 0 || firm.length === sought.parts.length) return [this.lack(expr, unmet, site)];
    const [near, absent] = this.search.lookUp(expr, { ...unmet, parts: firm });
    return [
      ...(near ? this.otherValues(expr, { ...near, parts: sought.parts }, firm, site) : []),
      ...(absent ? [this.lack(expr, absent, site)] : []),
    ];
  }

  /** For an operator whose elements have, at `index`, what `take` gives of an element of `operand`. */
  private inField(
    expr: Call,
    index: number,
    operand: Expr,
    take: (element: Expr) => Expr,
    sought: Sought,
    site: Site,
  ): Reason[] {
    const [met, unmet] = this.search.lookUp(expr, sought);
    const firm = partsIn(expr, index, sought.parts);
    const { fields, names } = elementOf(expr) as StructType;
    const whole = (x: Expr) =>
      struct(
        fields.map((type, i) => (i === index ? take(x) : newVariable('_', type))),
        names,
      );
    const inOperand = (cases: Sought) => ({ ...cases, parts: through(firm, whole) });
    // A group that is there was not kept from being so by any row that it lacks.
    const isWhole = expr.primitive !== 'group' && firm.length === sought.parts.length;
    const reasons = met && isWhole ? this.explain(operand, inOperand(met), site) : [];
    const [near, absent] = unmet ? this.search.lookUp(expr, { ...unmet, parts: firm }) : [];
    if (near) reasons.push(...this.otherValues(expr, { ...near, parts: sought.parts }, firm, site));
    if (!absent) return reasons;
    const cut = expr.primitive === 'zip' ? this.cut('zip', expr, operand, inOperand(absent), site) : [];
    return [...reasons, ...cut, ...this.explain(operand, inOperand(absent), site)];
  }

  private inCut(expr: Call, operand: Expr, sought: Sought, site: Site): Reason[] {
    const [, unmet] = this.search.lookUp(expr, sought);
    const cut = unmet
      ? this.cut(expr.primitive === 'difference' ? '--' : expr.primitive, expr, operand, unmet, site)
      : [];
    const below = this.explain(operand, sought, site);
    const isAllCut = cut.length > 0 && unmet && !this.search.lookUp(operand, unmet)[1];
    return [...cut, ...below.filter(({ kind }) => !isAllCut || (kind !== 'lack' && kind !== 'value'))];
  }

  private cut(operator: string, expr: Expr, operand: Expr, sought: Sought, { view }: Site): Reason[] {
    const rows = isOrdering(operand) ? this.orderedRows(operand, sought) : this.rowsOf(operand, sought, sought.parts);
    const span = expr.kind === 'call' ? expr.written?.span : undefined;
    return rows.count > 0 ? [{ kind: 'cut', operator, place: { view, span }, rows }] : [];
  }

  /** The sought rows of an `order by`, with the keys that decided their places. */
  private orderedRows({ args: [keyed] }: Call, { cases, parts }: Sought): Sample {
    const last = (elementOf(keyed) as StructType).fields.length - 1;
    const { context, element } = matching(
      keyed,
      through(parts, (x) => field(x, last)),
    );
    const row = field(element, last);
    const own = withValues(
      leading(leavesOf(row)),
      parts.map(({ name, of }) => ({ name, value: of(row) })),
    );
    const keys = Array.from({ length: last }, (_, i) => leavesOf(field(element, i))).flat();
    return this.search.sample(
      [cases, ...context],
      [...own, ...keys.map((key) => ({ ...key, name: 'ordered by' }))],
      false,
    );
  }

  private inBranches(condition: Expr, branches: readonly Expr[], sought: Sought, site: Site): Reason[] {
    return this.search.split(sought, [filter(condition)]).flatMap((cases, i) => {
      if (!cases) return [];
      const [, unmet] = this.search.lookUp(branches[i], cases);
      const passedOver = unmet ? this.cut('if', condition, branches[1 - i], unmet, site) : [];
      return [...passedOver, ...this.explain(branches[i], cases, site)];
    });
  }

  /** A value is missing from the seeds, and from the step of each value that is there. */
  private inRecursion(expr: Expand, sought: Sought, site: Site): Reason[] {
    const [, unmet] = this.search.lookUp(expr, sought);
    if (!unmet) return [];
    const outer = this.recursions.get(expr.step);
    const { seen, depth } = outer ?? { seen: new Numbering(), depth: 0 };
    if (depth >= MOST_STEPS_BACK) return [{ kind: 'limit' }];
    const probe = newVariable('row', expr.type.element);
    const shape = sought.parts.map(({ of }) => pathOf(of(probe))?.replace(/^\d+/, '')).join();
    const isNew = (one: Value) => seen.values.length === seen.add([shape, one]);
    const fresh = this.search.values([unmet.cases], unmet.cases.variable).filter(isNew);
    if (fresh.length === 0) return [];
    const cases = { ...unmet, cases: { ...unmet.cases, source: constant(unmet.cases.source.type, fresh) } };
    this.recursions.set(expr.step, { seen, depth: depth + 1 });
    const steps = flattened({ kind: 'generator', variable: expr.element, source: expr }, expr.step);
    const reasons = [
      ...this.explain(expr.seeds, cases, { ...site, name: 'the start of the recursion' }),
      ...this.explain(steps, cases, site),
    ];
    if (outer) this.recursions.set(expr.step, outer);
    else this.recursions.delete(expr.step);
    return reasons;
  }

  private inFold(expr: Fold, sought: Sought, site: Site): Reason[] {
    const piece = appendedPiece(expr)?.piece;
    if (!piece) return this.atEnd(expr, 'fold', sought, site);
    const pieces = flattened({ kind: 'generator', variable: expr.element, source: expr.source }, piece);
    return [pieces, ...(isEmpty(expr.seed) ? [] : [expr.seed])].flatMap((it) => this.explain(it, sought, site));
  }

  /** For a collection that is given outright, or made by an operator that has no rule. */
  private atEnd(expr: Expr, operator: string, sought: Sought, site: Site): Reason[] {
    const [, unmet] = this.search.lookUp(expr, sought);
    if (!unmet) return [];
    const { pairs } = site;
    // No group has the member, so it may have been turned away before they were formed.
    if (pairs && freeVariables(pairs).length === 0 && elementOf(expr) === (elementOf(pairs) as StructType).fields[1]) {
      const members = this.search.restate(
        [unmet.cases],
        pairs,
        through(unmet.parts, (pair) => field(pair, 1)),
      );
      const reasons = this.explain(pairs, members.sought, { view: site.view, name: site.name });
      if (reasons.length > 0) return reasons;
    }
    const isGiven = ['constant', 'list', 'system'].includes(operator) || pathOf(expr) !== null;
    if (isGiven || (operator === 'range' && !readsTables(expr))) {
      const name = site.name === site.view ? `a list in ${site.view}` : site.name;
      return [this.lack(expr, unmet, { ...site, name })];
    }
    return [{ kind: 'opaque', operator, place: { view: site.view }, values: this.valuesOf(expr, unmet) }];
  }

  private lack(expr: Expr, sought: Sought, site: Site): Reason {
    return { kind: 'lack', source: sourceName(expr, site.name), values: this.valuesOf(expr, sought) };
  }

  private valuesOf(expr: Expr, { cases, parts }: Sought): Sample {
    const row = newVariable('row', elementOf(expr));
    return this.search.sample(
      [cases],
      parts.map((part) => ({ name: partName(part, row), value: part.value })),
    );
  }

  /** The elements that have the `firm` parts, with what they have for the others. */
  private otherValues(expr: Expr, sought: Sought, firm: readonly Part[], site: Site): Reason[] {
    const others = sought.parts.filter((part) => !firm.includes(part));
    const row = newVariable('row', elementOf(expr));
    const parts = others.map((part) => partName(part, row));
    const asked = others.flatMap((part) => part.asked ?? []);
    const source = sourceName(expr, site.view ?? site.name);
    return [{ kind: 'value', source, parts, asked, rows: this.rowsOf(expr, sought, firm) }];
  }

  private rowsOf(source: Expr, { cases, parts }: Sought, firm: readonly Part[]): Sample {
    const { context, element } = matching(this.search.narrowed(source, { cases, parts }), firm);
    const values = parts.map((part) => ({ name: partName(part, element), value: bare(part.of(element)) }));
    const columns = withValues(columnsOf({ kind: 'generator', variable: element, source }, []), values);
    return this.search.sample([cases, ...context], columns, firm.length < parts.length);
  }
}

function isOrdering(expr: Expr): expr is Call {
  return expr.kind === 'call' && expr.primitive === 'orderBy';
}

function changed(sought: Sought, make: (element: Expr) => Expr): Sought {
  return { ...sought, parts: through(sought.parts, make) };
}

/** `[y | loop; y <- inner]`, as one comprehension where `inner` is one, so that its generators can be bound first. */
function flattened(loop: Generator, inner: Expr): Expr {
  const core = inner.kind === 'widen' ? inner.of : inner;
  if (core.kind === 'comprehension')
    return comprehension([loop, ...core.qualifiers], widen(core.head, elementOf(inner)));
  const next = generator('next', orEmpty(inner));
  return comprehension([loop, next], next.variable);
}
