// Evolutions put steps in front of a pathway's own, and behind them. Declaring it again must not lose those.

import { outlineKey, pathwayOutline } from '../../checker/catalog/outlines.ts';
import { type Evolution, PRESENT, type Step } from '../../checker/catalog/schemas.ts';
import { epochBefore, recall, recallAnyCopy, stepsAhead } from '../../checker/run/remembering.ts';
import type { Run } from '../../checker/run/run.ts';
import { sameWrittenStep } from '../../checker/run/unchanged.ts';
import { stepsOf } from '../../checker/statements/written-steps.ts';
import type * as syntax from '../../syntax/ast.ts';
import { stepsAfter } from './repair.ts';

/** All the steps of the pathway that is being declared, and the epoch of the shapes that its `written` ones speak of. */
export function stepsOfPathway(
  run: Run,
  key: string,
  from: string,
  to: string,
  written: readonly syntax.Step[],
): { steps: readonly Step[]; epoch: number } {
  const { schemas } = run.catalog;
  const definition = schemas.definitions.get(to);
  const old = definition?.kind === 'pathway' ? definition : undefined;
  const problemsBefore = run.checker.reporter.problemCount;
  const expanded = stepsOf(run, written, schemas.epoch, from);
  const taken = old && recall(run, key, outlineKey(to, pathwayOutline(from, expanded)));
  // The pathway's text may be unchanged although its key is new, because a template that it applies was edited.
  const known = taken ?? (old && recallAnyCopy(run, to, 'schema'));
  const place = epochBefore(run, ({ schema }) => schema === from);
  const epoch = taken?.epoch ?? Math.min(known?.epoch ?? schemas.epoch, place);
  const isSound = run.checker.reporter.problemCount === problemsBefore;
  const own = epoch < schemas.epoch && isSound ? stepsOf(run, written, epoch, from) : expanded;
  if (old && taken && epoch < schemas.epoch) return { steps: withTodaysLets(old.steps, own), epoch };

  // An edit gives up the steps that others appended to the pathway, but keeps those that its own script appends.
  const ahead = new Set(stepsAhead(run).map((step) => step.epoch));
  const applies = (it: Evolution) =>
    it.schema === from
      ? it.epoch > epoch
      : it.schema === to && (ahead.has(it.epoch) || it.epoch > (known?.epoch ?? PRESENT));
  return { steps: stepsAfter(run.catalog, { from, name: to, steps: own }, schemas.evolutions.filter(applies)), epoch };
}

/** Keeps the steps as evolutions left them, but gives those that are still `written` today's `let`s. */
function withTodaysLets(steps: readonly Step[], written: readonly Step[]): Step[] {
  const waiting = written.filter(({ query }) => query);
  return steps.map((step) => {
    const isIt = (other: Step) =>
      other.epoch === step.epoch && sameWrittenStep(other, { ...step, absorbed: other.absorbed });
    const position = step.query ? waiting.findIndex(isIt) : -1;
    return position < 0 ? step : { ...step, query: waiting.splice(position, 1)[0].query };
  });
}
