// Tests, and what is kept to count their failures.
//
// A test is a view of offending rows, or a Bool, which is one failure unless it is true. Beside it is a hidden view of the
// number of its failures, its counter, so that a commit learns that number without reading a row.

import { getterNamed } from '../values/getter.ts';
import { memoized } from '../values/memoized.ts';
import { type Collection, call, comprehension, constant, filter, int, not, orEmpty } from './build.ts';
import { type Expr, readView } from './expr.ts';
import type { ViewSchema } from './schema.ts';
import type { Evidence } from './statement.ts';
import { newVariable } from './traverse.ts';
import { BOOL, INT, isCollection } from './type.ts';
import { storedFacts } from './view-facts.ts';

const withDefinition = getterNamed('definition');

export interface Counter extends ViewSchema {
  readonly counts: ViewSchema;
}

export function isCounter(view: ViewSchema): view is Counter {
  return view.counts !== undefined;
}

/** It leaves a stored test unchecked until its own definition is read. The test's stored nodes include the counter's. */
export const counterOf = memoized((test: ViewSchema): Counter => {
  const counter = withDefinition({ name: `failures of ${test.name}`, guards: test.name, counts: test }, () =>
    failuresOf(test),
  );
  const facts = storedFacts.get(test);
  if (facts) storedFacts.set(counter, { ...facts, inputs: JSON.stringify(test.name) });
  return counter;
});

const failuresOf = memoized((test: ViewSchema): Expr => {
  const value = readView(test);
  const isTrue = () => (value.type.nullable ? call('coalesce', BOOL, value, constant(BOOL, false)) : value);
  const source = isCollection(value.type) ? orEmpty(value) : comprehension([filter(not(isTrue()))], int(1));
  const [element, accumulator] = [newVariable('x', source.type.element), newVariable('rest', INT)];
  const step = call('addExact', INT, int(1), accumulator);
  return { kind: 'fold', type: INT, source, element, accumulator, step, seed: int(0) };
});

/** Finds the rows to show for a failed `empty` or `all`. Both are `not (any …)`, which folds just those rows. */
export function counterexamples(condition: Expr): Evidence | null {
  if (condition.kind === 'view') return counterexamples(condition.view.definition);
  const [negated] = condition.kind === 'call' && condition.primitive === 'not' ? condition.args : [];
  const fold = negated?.kind === 'view' ? negated.view.definition : negated;
  if (fold?.kind !== 'fold' || fold.step.kind !== 'call' || fold.step.primitive !== 'or') return null;
  const [found] = fold.step.args;
  return found.kind === 'constant' && found.value === true ? { kind: 'rows', rows: fold.source } : null;
}

/** The query for the rows to show when the test fails. A Bool has none unless it says that there are no such rows. */
export function offendersOf(test: ViewSchema): Collection | null {
  if (isCollection(test.definition.type)) return orEmpty(readView(test));
  const evidence = counterexamples(test.definition);
  return evidence?.kind === 'rows' ? orEmpty(evidence.rows) : null;
}
