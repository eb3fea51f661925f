// How an expression depends on `now`. In
//
//   [o.id | o <- orders; o.placed > addDays (-30) (date now); hour now < 12]
//
// the parts of the time are `addDays (-30) (date now)` and `hour now < 12`: the largest terms that read nothing else.
// At two times that give every part the same value, the whole expression has the same value.
import { memoized } from '../values/memoized.ts';
import { isScalar } from './build.ts';
import type { Expr, ReadSystem } from './expr.ts';
import type { ViewSchema } from './schema.ts';
import { children } from './traverse.ts';
import { TIMESTAMP } from './type.ts';
import { storedFacts } from './view-facts.ts';

export const NOW: ReadSystem = { kind: 'system', name: 'now', type: TIMESTAMP };

/** Whether it is a single value that is computed from `now` and constants alone. */
export const isPartOfTime = memoized((expr: Expr): boolean => {
  if (expr.kind !== 'call' && expr.kind !== 'widen' && expr.kind !== 'if') return expr === NOW;
  const varying = children(expr).filter(({ kind }) => kind !== 'constant');
  return isScalar(expr.type) && varying.length > 0 && varying.every(isPartOfTime);
});

const partsOfView = memoized(
  (view: ViewSchema): readonly Expr[] => storedFacts.get(view)?.partsOfTime ?? partsOfTime(view.definition),
);

/** The parts of the time that `expr` reads, through views too. */
export function partsOfTime(expr: Expr): Expr[] {
  const parts = new Set<Expr>();
  const seen = new Set([expr]);
  for (const term of seen) {
    if (isPartOfTime(term)) parts.add(term);
    else if (term.kind === 'view') for (const part of partsOfView(term.view)) parts.add(part);
    else for (const child of children(term)) seen.add(child);
  }
  return [...parts];
}

export function readsTime(view: ViewSchema): boolean {
  return partsOfView(view).length > 0;
}

/** The parts that any of the views read. */
export function partsReadBy(views: Iterable<ViewSchema>): Expr[] {
  return [...new Set([...views].flatMap((view) => partsOfView(view)))];
}

/** A part of the time, with `time` in place of `now`. */
export function withTime(part: Expr, time: Expr): Expr {
  const restated = memoized((expr: Expr): Expr => {
    if (expr.kind === 'call') return { ...expr, args: expr.args.map((arg) => restated(arg)) };
    if (expr.kind === 'widen') return { ...expr, of: restated(expr.of) };
    if (expr.kind !== 'if') return expr === NOW ? time : expr;
    const { condition, whenTrue, whenFalse } = expr;
    return { ...expr, condition: restated(condition), whenTrue: restated(whenTrue), whenFalse: restated(whenFalse) };
  });
  return restated(part);
}
