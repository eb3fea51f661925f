// Translates the typed core into the algebra, by normalisation by evaluation: the core is run as an interpreter would
// run it, but on normal forms in place of values. A table evaluates to a branch that scans it, and a generator binds its
// variable to the head of each branch of its source, whose atoms and conditions join its own. So in
//
//   [c.region | x <- [{o.customer, o.qty} | o <- orders; o.qty > 1]; c <- customers; c.id = fst x]
//
// `x` is bound to the struct `{o.customer, o.qty}`, and `fst x` evaluates to `o.customer`. The inner result is never
// built. What is left is one branch with the atoms `o` and `c`, the two conditions and the head `c.region`.
// An operator that needs state, such as a sum or `take`, drafts a node and gives a form that reads it.

import type { Expr, Fold, ListOf, ReadTable, Variable } from '../../core/typed/expr.ts';
import { mightNotEnd } from '../../core/typed/finite.ts';
import { letNameOf } from '../../core/typed/let-names.ts';
import { isPartOfTime } from '../../core/typed/time.ts';
import { freeVariables } from '../../core/typed/traverse.ts';
import { type CollectionType, isCollection, type StructType } from '../../core/typed/type.ts';
import { invariant } from '../../core/values/invariant.ts';
import { WRITTEN } from '../algebra/captions.ts';
import { collection, holdsCollection, isScalar, type NormalForm, placed, singleton, struct } from '../algebra/form.ts';
import { newVariable, tableNode } from '../algebra/node.ts';
import { array, boundTo, columnOf, constant, item, not, type Scalar } from '../algebra/scalar.ts';
import { normaliseComprehension } from './comprehension.ts';
import { normaliseExpand } from './expand.ts';
import { Accumulation } from './folds.ts';
import { windows } from './frames.ts';
import { comprehensionLoop, expandLoop, foldLoop, isRelational } from './loops.ts';
import { applyOperation, either } from './operations.ts';
import type { Site } from './site.ts';
import { fromClock } from './time.ts';
import { widen } from './widen.ts';

/** The binding of one variable. It remembers the forms of the expressions whose innermost variable that is. */
export class Frame {
  readonly forms = new Map<Expr, NormalForm>();
  private moved?: Map<Frame, Frame>;

  /** Under a `local` frame, code runs inside a loop over a boxed collection, where nothing can be stored. */
  constructor(
    public site: Site,
    readonly local = false,
    readonly parent: Frame | null = null,
    readonly variable: Variable | null = null,
    readonly value: NormalForm | null = null,
    /** Set if the frame binds no variable, but stands for what follows an `if` or a filter, and counts only if this holds. */
    private readonly guard: Scalar | null = null,
  ) {}

  guarded(guard: Scalar): Frame {
    return new Frame(this.site, this.local, this, null, null, guard);
  }

  guards(): Scalar[] {
    return [...(this.parent?.guards() ?? []), ...(this.guard ? [this.guard] : [])];
  }

  bind(variable: Variable, value: NormalForm, site = this.site, local = this.local): Frame {
    return new Frame(site, local, this, variable, value);
  }

  formOf(variable: Variable): NormalForm {
    return this.homeOf(variable).value as NormalForm;
  }

  /**
   * The outermost frame that binds all the variables of `expr`. An `expand` that might not end must not start where the
   * conditions before it rule it out. So it takes their guards along, unless it is computed without them anyway.
   */
  homeOf(expr: Expr): Frame {
    const free = freeVariables(expr);
    const branches: Frame[] = [];
    let home: Frame = this;
    for (; home.parent && !free.includes(home.variable as Variable); home = home.parent) {
      if (home.guard) branches.push(home);
    }
    if (branches.length === 0 || !mightNotEnd(expr)) return home;
    for (const branch of branches.reverse()) if (!home.forms.has(expr)) home = branch.movedUnder(home);
    return home;
  }

  private movedUnder(parent: Frame): Frame {
    if (parent === this.parent) return this;
    this.moved ??= new Map();
    if (!this.moved.has(parent)) this.moved.set(parent, parent.guarded(this.guard as Scalar));
    return this.moved.get(parent) as Frame;
  }
}

/** Each expression is done once, in the outermost frame that binds its variables, and so outside any loop it can be. */
export function normalise(expr: Expr, frame: Frame): NormalForm {
  const home = frame.homeOf(expr);
  let form = home.forms.get(expr);
  if (!form) {
    home.site.planner.spend();
    form = home.site.planner.rules.first('expression', expr, home) ?? translate(expr, home);
    home.forms.set(expr, form);
    const name = letNameOf(expr);
    if (name !== undefined) WRITTEN.name(form, name, home.site.planner.drafts);
  }
  return form;
}

/** Inside a plain loop no node can be drafted, so an operand that holds a collection is boxed there. */
function operand(expr: Expr, frame: Frame): NormalForm {
  const form = normalise(expr, frame);
  return frame.local && holdsCollection(form) ? frame.site.box(form, expr.type) : form;
}

const operands = (exprs: readonly Expr[], frame: Frame) => exprs.map((expr) => operand(expr, frame));

function translate(expr: Expr, frame: Frame): NormalForm {
  const { site } = frame;
  if (!site.planner.surroundings.isTimeFixed && isPartOfTime(expr)) return normalise(fromClock(expr), frame);
  switch (expr.kind) {
    case 'constant':
      return constant(expr.value, expr.type);
    case 'variable':
      return frame.value as NormalForm;
    case 'if': {
      const condition = operand(expr.condition, frame) as Scalar;
      if (condition.op === 'constant') return operand(condition.value ? expr.whenTrue : expr.whenFalse, frame);
      const branch = (value: Expr, guard: Scalar) => operand(value, mightNotEnd(value) ? frame.guarded(guard) : frame);
      const [whenTrue, whenFalse] = [branch(expr.whenTrue, condition), branch(expr.whenFalse, not(condition))];
      return either(condition, whenTrue, whenFalse, expr.type);
    }
    case 'struct': {
      const fields = operands(expr.fields, frame);
      for (const [i, name] of (expr.type as StructType).names?.entries() ?? [])
        WRITTEN.name(fields[i], name, site.planner.drafts);
      return struct(fields);
    }
    case 'field': {
      const of = operand(expr.of, frame);
      if (of.op === 'struct') return of.fields[expr.index];
      invariant(isScalar(of), 'only a struct has fields');
      return item(of, expr.index, (expr.of.type as StructType).fields?.[expr.index] ?? expr.type);
    }
    case 'list':
      return listOf(expr, frame);
    case 'call':
      if (expr.primitive === 'windows' && !frame.local) return windows(site, expr, operand(expr.args[0], frame));
      return applyOperation(site, expr, operands(expr.args, frame));
    case 'widen': {
      const source = (expr.of.kind === 'fold' && expr.type.kind === 'bag' && restated(expr.of, frame, true)) || expr.of;
      return widen(site, operand(source, frame), source.type, expr.type);
    }
    case 'table':
      return readTable(expr);
    case 'view':
      return site.planner.surroundings.formOf(expr.view);
    case 'system':
      return constant(site.planner.surroundings.system(expr.name), expr.type);
    case 'trace':
      return operand(site.planner.surroundings.tracing(expr), frame);
    case 'fold': {
      const simpler = restated(expr, frame, false);
      return simpler ? operand(simpler, frame) : foldLoop(expr, frame);
    }
    case 'scan':
      return foldLoop(expr, frame);
    case 'expand':
      return frame.local ? expandLoop(expr, frame) : normaliseExpand(expr, frame);
    case 'comprehension':
      return isRelational(expr, frame) ? normaliseComprehension(expr, frame) : comprehensionLoop(expr, frame);
  }
}

function readTable({ table, numbered }: ReadTable): NormalForm {
  const variable = newVariable(table.name, tableNode(table));
  const row = struct(table.columns.map(({ id }) => columnOf(variable, id)));
  const head = numbered ? struct([boundTo(variable), row]) : row;
  return collection([{ atoms: [{ kind: 'scan', variable }], conditions: [], head, order: [], strictOrder: false }]);
}

function listOf({ items, type }: ListOf, frame: Frame): NormalForm {
  const forms = operands(items, frame);
  if (forms.some(holdsCollection)) return collection(forms.map((head, i) => placed(singleton(head), i)));
  const boxed = forms.map((form) => frame.site.box(form, (type as CollectionType).element));
  return array(boxed, type);
}

/** A fold over a boxed collection is left to a plain loop, unless it appends: that loop would take quadratic time. */
function restated(fold: Fold, frame: Frame, asBag: boolean): Expr | null {
  if (!isRelational(fold, frame) && !isCollection(fold.type)) return null;
  return new Accumulation(fold, asBag).restated(frame.site.planner);
}
