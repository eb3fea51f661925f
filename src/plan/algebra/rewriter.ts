import { type Branch, collection, isScalar, type NormalForm } from './form.ts';
import { type Atom, type Block, type Join, newVariable, type Variable } from './node.ts';
import { boundTo, conjuncts, positionOf, type Scalar, withArguments, within } from './scalar.ts';

/** Gives the replacement for a scalar, or undefined to keep its operation and rewrite its arguments. */
export type Replace = (scalar: Scalar, rewriter: Rewriter) => Scalar | undefined;

/** Rewrites scalars from the top down, wherever they stand. What was shared stays shared. */
export class Rewriter {
  private readonly done = new Map<NormalForm, NormalForm>();

  constructor(
    private readonly replace: Replace,
    private readonly rename: (variable: Variable) => Variable = (variable) => variable,
  ) {}

  scalar(scalar: Scalar): Scalar {
    let result = this.done.get(scalar) as Scalar | undefined;
    if (!result) {
      result = this.replace(scalar, this) ?? this.descend(scalar);
      this.done.set(scalar, result);
    }
    return result;
  }

  scalars(scalars: readonly Scalar[]): Scalar[] {
    return scalars.map(this.scalar, this);
  }

  join({ atoms, conditions }: Join): Join {
    return { atoms: atoms.map(this.atom, this), conditions: conjuncts(this.scalars(conditions)) };
  }

  block(block: Block): Block {
    const { atoms, conditions } = this.join(block);
    return { atoms, conditions, outputs: this.scalars(block.outputs) };
  }

  branch(branch: Branch): Branch {
    const order = branch.order.map((key) => ({ ...key, value: this.form(key.value) }));
    const { atoms, conditions } = this.join(branch);
    return { atoms, conditions, head: this.form(branch.head), order, strictOrder: branch.strictOrder };
  }

  form(form: NormalForm): NormalForm {
    if (isScalar(form)) return this.scalar(form);
    const known = this.done.get(form);
    if (known) return known;
    const present = this.scalar(form.present);
    const result: NormalForm =
      form.op === 'struct'
        ? { ...form, present, fields: form.fields.map(this.form, this) }
        : { ...collection(form.branches.map((branch) => this.branch(branch))), present };
    this.done.set(form, result);
    return result;
  }

  private atom(atom: Atom): Atom {
    const variable = this.rename(atom.variable);
    return atom.kind === 'scan' ? { kind: 'scan', variable } : { ...atom, variable, source: this.scalar(atom.source) };
  }

  private descend(scalar: Scalar): Scalar {
    if (scalar.op === 'variable' || scalar.op === 'position') {
      const variable = this.rename(scalar.variable);
      if (variable === scalar.variable) return scalar;
      return scalar.op === 'variable' ? boundTo(variable, scalar.type) : positionOf(variable);
    }
    const { args } = scalar;
    let changed: Scalar[] | undefined;
    for (let i = 0; i < args.length; i++) {
      const arg = this.scalar(args[i]);
      if (arg === args[i]) continue;
      changed ??= args.slice();
      changed[i] = arg;
    }
    return changed ? withArguments(scalar, changed) : scalar;
  }
}

export function substitution(replacements: ReadonlyMap<Scalar, Scalar>): Rewriter {
  return new Rewriter((scalar) => replacements.get(scalar));
}

export function renaming(names: ReadonlyMap<Variable, Variable>): Rewriter {
  return new Rewriter(
    (scalar) => (scalar.variables.length === 0 ? scalar : undefined),
    (variable) => names.get(variable) ?? variable,
  );
}

/** Replaces the largest subexpressions that use some of `variables`, and no others. */
export function capturing(variables: ReadonlySet<Variable>, capture: (scalar: Scalar) => Scalar | undefined): Rewriter {
  return new Rewriter((scalar) =>
    scalar.op !== 'lambda' && scalar.variables.length > 0 && within(scalar, variables) ? capture(scalar) : undefined,
  );
}

/** The subexpressions that `capturing` would replace in what `visit` shows it. */
export function captured(variables: ReadonlySet<Variable>, visit: (finder: Rewriter) => void): Scalar[] {
  const found = new Set<Scalar>();
  visit(capturing(variables, (scalar) => found.add(scalar) && scalar));
  return [...found];
}

/** A copy with variables of its own, so that one collection can be read twice in a join. */
export function freshCopy(branch: Branch, name: string): Branch {
  const fresh = (variable: Variable) =>
    newVariable(branch.atoms.length === 1 ? name : variable.name, variable.relation);
  return renaming(new Map(branch.atoms.map(({ variable }) => [variable, fresh(variable)]))).branch(branch);
}
