import type { Diagnostic } from '../../core/diagnostics/diagnostic.ts';
import type { ViewSchema } from '../../core/typed/schema.ts';
import { showName } from '../../core/typed/type.ts';
import { Failure } from '../../core/values/failure.ts';
import type { Observations } from '../../language/checker/context/observations.ts';
import { listed, quoted } from '../../language/checker/context/wording.ts';
import type { CheckedRun } from '../../language/checker/script.ts';
import { nodesUnder } from '../../plan/algebra/dependencies.ts';
import type { DerivedNode, Node } from '../../plan/algebra/node.ts';
import { wholeRecursion } from '../../plan/algebra/recursion.ts';
import { NO_DATA } from '../../plan/maintain/estimates.ts';
import { planMaintenance } from '../../plan/maintain/maintenance.ts';
import { Plans } from '../plans.ts';
import { type Caveat, caveatsOf, operationsOn } from './costs.ts';

/** Gives the warnings for each view that a run defines, one view at a time, so that the caller can pause or stop. */
export function* viewWarnings(run: CheckedRun, { occurrences }: Observations): Generator<Diagnostic[]> {
  if (run.diagnostics.length > 0) return;
  const plans = new Plans({ system: () => [] });
  const views = [...occurrences.values()].filter(({ declares }) => declares === 'view');
  const names = new Map(views.map(({ statement, name }) => [statement, name]));
  for (const statement of run.statements) {
    const span = names.get(statement.span)?.span;
    if (statement.kind !== 'declare' || !span) continue;
    const [view] = statement.views;
    try {
      const obstacles = obstaclesOf(view, plans);
      const message = `the view ${quoted(view.name)} cannot be maintained incrementally: ${obstacles.join('; ')}`;
      const hint = `\`explain ${showName(view.name)};\` shows what each change costs`;
      yield obstacles.length > 0 ? [{ severity: 'warning', code: 'not-incremental', span, message, hint }] : [];
    } catch (error) {
      if (!(error instanceof Failure || error instanceof RangeError)) throw error;
      const message = error instanceof Failure ? error.message : 'this is nested too deeply to run';
      yield [{ severity: 'error', code: 'limit', span, message, hint: 'move a part of it into a view' }];
      return;
    }
  }
}

function obstaclesOf(view: ViewSchema, plans: Plans): string[] {
  const nodes = plans.ownNodes(plans.ofView(view), view);
  const caveats = nodes.flatMap((node) => caveatsOf(node, planMaintenance(node, NO_DATA, false), nodes, NO_DATA));
  return [...new Set(caveats.filter(({ wholeTable }) => wholeTable).map((caveat) => inWords(caveat, nodes)))];
}

function inWords(caveat: Caveat, nodes: readonly DerivedNode[]): string {
  if (caveat.kind === 'renumber') {
    const tables = tablesUnder(caveat.window, 'or');
    return caveat.isFrame
      ? `it goes through a part of a window for each row, and does so again whenever ${tables} changes`
      : `it picks rows by their numbers or ranks, and a change to ${tables} renumbers all the rows after it`;
  }
  if (caveat.kind === 'sweep') {
    return `it reads ${allOf(caveat.scanned)} on one side of a bound for each new row of ${tablesUnder(caveat.changed, 'or')}, since no running total answers what it asks of them`;
  }
  if (caveat.kind === 'retotal') {
    return `it only tests a running total, and a change to ${tablesUnder(caveat.changed, 'or')} moves that total for all the rows after it`;
  }
  if (caveat.kind === 'reduce') {
    return `it goes over all the rows of ${tablesUnder(caveat.scanned)} that a row of ${tablesUnder(caveat.changed, 'or')} joins whenever that row changes, since ${caveat.reason}`;
  }
  if (caveat.kind === 'ring') {
    return `it follows ${tablesUnder(caveat.links)} both ways, so cutting a ring may take its values out and put them back`;
  }
  if (caveat.kind === 'scan') {
    return `it reads ${allOf(caveat.scanned)} for each change to ${tablesUnder(caveat.changed, 'or')}, since no equality or range joins them`;
  }
  if (caveat.kind === 'rerun') {
    return `it goes over ${tablesUnder(caveat.scanned)} again when a value of ${tablesUnder(caveat.changed, 'or')} moves, though few results may change`;
  }
  if (caveat.kind !== 'recompute') {
    return `it reads ${allOf(caveat.scanned)} again whenever an aggregate of ${tablesUnder(caveat.changed)} changes, since no equality ties them`;
  }
  const operations = operationsOn(caveat.node, nodes).map(quoted);
  const subject = operations.length > 0 ? `its ${listed(operations)}` : 'a part of it';
  return `${subject} must be computed again from all the rows${caveat.perGroup ? ' of a group' : ''} whenever ${tablesUnder(caveat.node, 'or')} changes`;
}

function allOf(scanned: Node): string {
  return scanned.kind === 'reached' ? 'all the values of its `expand`' : `all of ${tablesUnder(scanned)}`;
}

function tablesUnder(node: Node, conjunction?: string): string {
  const names = nodesUnder([wholeRecursion(node) ?? node]).flatMap((it) =>
    it.kind === 'table' ? quoted(it.table.name) : [],
  );
  return listed([...new Set(names)], conjunction);
}
