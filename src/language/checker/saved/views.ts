// Restored views, each of which is checked when its definition is first read.

import { Rejection } from '../../../core/diagnostics/diagnostic.ts';
import type { Expr } from '../../../core/typed/expr.ts';
import type { ViewSchema } from '../../../core/typed/schema.ts';
import { storedFacts, type ViewFacts } from '../../../core/typed/view-facts.ts';
import { getterNamed } from '../../../core/values/getter.ts';
import { type Catalog, type Definition, type ViewDefinition, viewHeading } from '../catalog/catalog.ts';
import { deferredOrderedMap } from '../catalog/deferred-maps.ts';
import { inDependencyOrder, letsUsedBy } from '../catalog/definitions.ts';
import { Checker } from '../context/checker.ts';
import { topScope } from '../context/meaning.ts';
import { checkDefinition, checkView } from '../expressions/expression.ts';
import { unreadable } from './form.ts';

const withDefinition = getterNamed('definition');

/**
 * Adds the views' schemas, and checks those without facts. The others are checked against the catalog that this gives,
 * whatever has been declared since, so it makes no difference when that happens.
 */
export function withSchemas(
  start: Catalog,
  views: readonly ViewDefinition[],
  facts: ReadonlyMap<string, ViewFacts>,
): Catalog {
  if (views.length === 0) return start;
  const waiting = new Map(views.map((view) => [view.name, view]));
  const waitingBelow = ({ reads }: ViewDefinition) => [...reads.keys()].flatMap((name) => waiting.get(name) ?? []);
  const definitions = new Map<ViewDefinition, Expr>();
  const idleCheckers = new Map<number, Checker>();

  const check = (view: ViewDefinition): Expr => {
    const checker = idleCheckers.get(view.epoch) ?? new Checker(catalog);
    // A checker that an exception has left half way is not used again.
    idleCheckers.delete(view.epoch);
    checker.epoch = view.epoch;
    // Each view was within the limit on inlining when it was declared, perhaps thanks to calls that were cached then.
    checker.inliningLeft = Number.POSITIVE_INFINITY;
    checkLetsOf(checker, view);
    const definition = checkView(checker, view, topScope(view.globals));
    if (checker.reporter.diagnostics.length > 0) throw unreadable(new Rejection(checker.reporter.diagnostics));
    idleCheckers.set(view.epoch, checker);
    return definition;
  };
  const definitionOf = (wanted: ViewDefinition): Expr => {
    // The views below it go first, so that a long chain does not recurse.
    for (const view of definitions.has(wanted) ? [] : inDependencyOrder([wanted], waitingBelow)) {
      definitions.set(view, check(view));
      waiting.delete(view.name);
    }
    return definitions.get(wanted) as Expr;
  };

  const ordered = inDependencyOrder(views, waitingBelow);
  const all = new Map(start.declarations.views);
  for (const view of ordered) {
    const schema: ViewSchema = withDefinition(viewHeading(view), () => definitionOf(view));
    const known = facts.get(view.name);
    if (known) storedFacts.set(schema, known);
    all.set(view.name, schema);
  }
  const catalog: Catalog = { ...start, declarations: { ...start.declarations, views: deferredOrderedMap(all) } };
  for (const view of ordered) if (!facts.has(view.name)) definitionOf(view);
  return catalog;
}

/**
 * Checks the `let`s that `root` uses, the innermost first, so that a long chain of them does not recurse. A `let` that
 * nothing uses is never checked, since it may be broken.
 */
export function checkLetsOf(checker: Checker, root: Pick<Definition, 'globals'>): void {
  const unchecked = (user: typeof root) => letsUsedBy(user).filter((used) => !checker.lets.has(used));
  for (const used of inDependencyOrder(unchecked(root), unchecked))
    checker.lets.set(used, checkDefinition(checker, used.name, used, topScope(used.globals)));
}
