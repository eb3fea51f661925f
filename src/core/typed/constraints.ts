// Constraints, and the views that are kept to enforce them.
//
// An expression may assume a constraint: the rows of a table with a joined attribute assume that no key has two values,
// and what the reverse of a `delete` gives assumes that it is what was deleted.
// A query checks what it assumes when it runs. For a view, each constraint that its own definition assumes is kept as a
// hidden view beside it, a guard, so that a commit finds the offending rows without looking for them.

import { memoized } from '../values/memoized.ts';
import { struct } from './build.ts';
import type { Comprehension, Expr } from './expr.ts';
import { differencesOf, historiesAmong } from './histories.ts';
import type { Constraint, ViewSchema } from './schema.ts';
import type { Declarations } from './statement.ts';
import { counterOf } from './tests.ts';
import { children, fieldsUsed } from './traverse.ts';
import { storedFacts } from './view-facts.ts';

export function isConstraint(view: ViewSchema): view is Constraint {
  return view.violation !== undefined;
}

/** The constraints that `root` assumes, each after those it rests on, and the views that it reads directly. */
function premisesOf(root: Expr): { assumed: Constraint[]; views: ViewSchema[] } {
  const [assumed, views] = [new Set<Constraint>(), new Set<ViewSchema>()];
  const entered = new Set<Expr>();
  const stack: (Expr | Constraint)[] = [root];
  for (let next = stack.pop(); next; next = stack.pop()) {
    if ('violation' in next) assumed.add(next);
    else if (next.kind === 'view') views.add(next.view);
    else if (!entered.has(next)) {
      entered.add(next);
      if ('assumes' in next && next.assumes) stack.push(next.assumes);
      for (const child of next.kind === 'comprehension' ? partsUsed(next) : children(next)) stack.push(child);
    }
  }
  return { assumed: [...assumed], views: [...views] };
}

/** The children of a comprehension, but without the fields of its sources that assume something and that it does not use. */
function partsUsed(query: Comprehension): readonly Expr[] {
  const parts = children(query);
  return parts.map((part, i) => {
    const loop = query.qualifiers[i];
    if (loop?.kind !== 'generator' || part.kind !== 'comprehension') return part;
    if (part.head.kind !== 'struct' || !hasAssumingValue(part.head)) return part;
    const used = fieldsUsed(loop.variable, parts.slice(i + 1));
    const [known, key] = [narrowedSources(part), [...used].sort().join()];
    if (!known.has(key)) known.set(key, { ...part, head: struct(part.head.fields.filter((_, at) => used.has(at))) });
    return known.get(key) as Expr;
  });
}

const narrowedSources = memoized((_: Expr) => new Map<string, Expr>());

const hasAssumingValue = memoized(
  (expr: Expr): boolean => (expr.kind === 'widen' && !!expr.assumes) || children(expr).some(hasAssumingValue),
);

/** The guards of a view. Their names are the same in every process, and from one definition to the next. */
export const guardsOf = memoized((view: ViewSchema): readonly Constraint[] => {
  // What a guard's own definition assumes, its view assumes too.
  if (view.guards || storedFacts.has(view)) return [];
  return premisesOf(view.definition).assumed.map((constraint, i, assumed) => {
    const namesakes = assumed.slice(0, i).filter(({ name }) => name === constraint.name).length;
    const name = `check of ${constraint.name} in ${view.name}${namesakes > 0 ? ` (${namesakes + 1})` : ''}`;
    return { ...constraint, name, guards: view.name };
  });
});

const knownGuardsUnder = new WeakMap<ViewSchema, readonly Constraint[]>();

/** The guards of the view, after those of all the views below it. */
export function guardsUnder(view: ViewSchema): readonly Constraint[] {
  let guards = knownGuardsUnder.get(view);
  if (!guards) {
    guards = [...new Set([...premisesOf(view.definition).views.flatMap(guardsUnder), ...guardsOf(view)])];
    knownGuardsUnder.set(view, guards);
  }
  return guards;
}

/** All that must hold for the value of a query to be right: the guards of the views that it reads, and what it assumes itself. */
export function assumptionsOf(query: Expr): { guards: readonly Constraint[]; own: readonly Constraint[] } {
  const { assumed, views } = premisesOf(query);
  return { guards: [...new Set(views.flatMap(guardsUnder))], own: assumed };
}

const viewsWithGuards = memoized((views: Declarations['views']) => {
  const kept = new Map<string, ViewSchema>();
  for (const view of views.values()) for (const it of withGuards(view)) kept.set(it.name, it);
  return kept;
});

const withDifferences = memoized(
  (declarations: Declarations) =>
    new Map([
      ...viewsWithGuards(declarations.views),
      ...differencesOf(declarations).map((it) => [it.name, it] as const),
    ]),
);

/** The declared views, each followed by its guards, a test by its counter, and then the differences of the histories. */
export function keptViews(declarations: Declarations): ReadonlyMap<string, ViewSchema> {
  const hasHistories = historiesAmong(declarations.tables).length > 0;
  return hasHistories ? withDifferences(declarations) : viewsWithGuards(declarations.views);
}

export function withGuards(view: ViewSchema): ViewSchema[] {
  return [view, ...guardsOf(view), ...(view.test ? [counterOf(view)] : [])];
}

const constraintsAmong = memoized((views: ReadonlyMap<string, ViewSchema>) => [...views.values()].filter(isConstraint));

export function constraintsKept(declarations: Declarations): readonly Constraint[] {
  return constraintsAmong(keptViews(declarations));
}
