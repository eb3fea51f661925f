import type { Expr } from './expr.ts';

const names = new WeakMap<Expr, string>();

/** Notes that a script's `let` stands for the expression. The name is only for showing plans, and the first one stays. */
export function noteLetName(expr: Expr, name: string): void {
  if (!names.has(expr)) names.set(expr, name);
}

export function letNameOf(expr: Expr): string | undefined {
  return names.get(expr);
}
