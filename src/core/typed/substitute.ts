import { field } from './build.ts';
import type { Expr, Qualifier, Variable } from './expr.ts';
import { freeVariables, newVariable } from './traverse.ts';

/** Puts `value` for `variable`. Binders on the way get new variables, so that ids still follow the nesting. */
export function substitution(variable: Variable, value: Expr): (expr: Expr) => Expr {
  const done = new Map<Expr, Expr>([[variable, value]]);
  const renamed = (bound: Variable): Variable => {
    const fresh = newVariable(bound.name, bound.type);
    done.set(bound, fresh);
    return fresh;
  };
  const rebuilt = (expr: Expr): Expr => {
    switch (expr.kind) {
      case 'if':
        return { ...expr, condition: go(expr.condition), whenTrue: go(expr.whenTrue), whenFalse: go(expr.whenFalse) };
      case 'struct':
        return { ...expr, fields: expr.fields.map(go) };
      case 'list':
        return { ...expr, items: expr.items.map(go) };
      case 'call':
        return { ...expr, args: expr.args.map(go) };
      case 'field':
        return field(go(expr.of), expr.index);
      case 'widen':
      case 'trace':
        return { ...expr, of: go(expr.of) };
      case 'fold':
      case 'scan': {
        const [source, seed] = [go(expr.source), go(expr.seed)];
        const [element, accumulator] = [renamed(expr.element), renamed(expr.accumulator)];
        return { ...expr, source, seed, element, accumulator, step: go(expr.step) };
      }
      case 'expand':
        return { ...expr, seeds: go(expr.seeds), element: renamed(expr.element), step: go(expr.step) };
      case 'comprehension': {
        const qualifiers = expr.qualifiers.map(
          (q): Qualifier =>
            q.kind === 'filter'
              ? { ...q, condition: go(q.condition) }
              : { ...q, source: go(q.source), variable: renamed(q.variable) },
        );
        return { ...expr, qualifiers, head: go(expr.head) };
      }
      default:
        return expr;
    }
  };
  const go = (expr: Expr): Expr => {
    if (!done.has(expr) && freeVariables(expr).some((free) => done.has(free))) done.set(expr, rebuilt(expr));
    return done.get(expr) ?? expr;
  };
  return go;
}
