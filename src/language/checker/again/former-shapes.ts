// Chooses the epoch, or number of evolutions, at which a statement sees the schemas when its script is run again. Steps
// happen once, so on a second run the tables are already as the script's last line leaves them:
//
//     table t (id: Int key, a: Int);
//     sum t.a;                        // stands before a step that has happened: it is read through that step's reverse
//     rename <<t,a>> b;
//     sum t.b;                        // reads the present table
//
// If somebody then renames `b` from outside the script, the last line no longer checks against the present table. The
// script's declaration of `t` is older than that evolution, so the epochs in between are tried, the latest first.

import { Rejection } from '../../../core/diagnostics/diagnostic.ts';
import { showType } from '../../../core/typed/type.ts';
import { memoized } from '../../../core/values/memoized.ts';
import { deriveAll } from '../../pathways/derive.ts';
import type { Expression } from '../../syntax/ast.ts';
import { hasTrait, isWrite } from '../../syntax/traits.ts';
import { type Catalog, type Globals, newGlobals } from '../catalog/catalog.ts';
import { qualified, upstreamOf } from '../catalog/schema-graph.ts';
import { type Evolution, MAIN, PRESENT, type SchemaDefinition, type Step } from '../catalog/schemas.ts';
import { Checker } from '../context/checker.ts';
import { topScope } from '../context/meaning.ts';
import { checkValue } from '../expressions/expression.ts';
import { epochBefore } from '../run/remembering.ts';
import type { Run } from '../run/run.ts';
import { namesReached } from '../run/scripts.ts';
import { sameWords } from '../run/unchanged.ts';
import { checkStatement } from '../statement.ts';

/** The epoch at which the run's current statement is to see the schemas. */
export function epochOf(run: Run): number {
  const { statement } = run.current;
  const { epoch: present } = run.catalog.schemas;
  if (present === 0) return PRESENT;
  if (statement.kind === 'view') return epochOfView(run, statement.name.text);
  if (!isWrite(statement) && !hasTrait(statement, 'query') && statement.kind !== 'let') return PRESENT;

  const names = namesReached(run.catalog, run.current, false);
  // A tuple can fit a table whose columns now mean something else, so a write first tries its script's own epoch.
  const ofTarget = isWrite(statement) ? run.knownEpoch(statement.table.text) : undefined;
  const first = Math.min(epochOfPlace(run, names), ofTarget ?? PRESENT);
  const candidates = [first, PRESENT, ...earlierEpochs(run, names)].map((epoch) => (epoch < present ? epoch : PRESENT));
  const [likeliest, ...others] = new Set(candidates);
  const checks = (epoch: number) => mistakesAt(run.trial(), epoch).every((code) => code === 'former-shape');
  if (others.length === 0 || checks(likeliest)) return likeliest;
  return others.find((epoch) => checks(epoch) && !readsLostData(run, epoch)) ?? likeliest;
}

/** The epoch just before the first later step of the script that has already happened to one of these tables. */
export function epochOfPlace(run: Run, names: ReadonlySet<string>): number {
  const { schemas } = run.catalog;
  const named = schemasAmong(run, names);
  const direct = epochBefore(run, (step) => named.includes(step.schema) && !!step.names?.some((it) => names.has(it)));
  const upstream = named.flatMap((schema) => [...upstreamOf(schemas, schema)].slice(1));
  if (upstream.length === 0) return direct;
  // A step on a schema further upstream can only add constructs to a derived one. So it counts only as far as it does
  // not hide the script's own earlier steps, which have a later epoch if their schema was dropped and made again.
  const indirect = epochBefore(run, ({ schema }) => upstream.includes(schema));
  return Math.min(direct, Math.max(indirect, ...knownEpochs(run, names)));
}

function schemasAmong({ catalog }: Run, names: ReadonlySet<string>): string[] {
  return [MAIN, ...[...names].filter((name) => catalog.schemas.definitions.has(name))];
}

/** For each of these tables that the script has declared, the epoch that its statements so far describe. */
function knownEpochs(run: Run, names: ReadonlySet<string>): number[] {
  return schemasAmong(run, names).flatMap((schema) =>
    [...names].flatMap((name) => run.knownEpoch(qualified(schema, name)) ?? []),
  );
}

/** A view keeps its epoch while its text is unchanged. If a script declares it twice, the last text counts. */
function epochOfView(run: Run, name: string): number {
  const { catalog, current: item } = run;
  const [view, stored] = [catalog.views.get(name), run.atStart.views.get(name)];
  const later = run.declarationsAhead(name);
  const last = later.at(-1) ?? item;
  const kept = view && [view, stored].find((it) => it && sameWords(it, last.statement.span));
  if (kept && later.length === 0) return kept.epoch;
  const own = view && sameWords(view, item.statement.span) ? view : kept;
  return Math.min(own?.epoch ?? PRESENT, epochOfPlace(run, namesReached(catalog, item, false)));
}

/** The earlier epochs that the statement may have been written for, the latest first. */
function earlierEpochs(run: Run, names: ReadonlySet<string>): number[] {
  const { statement } = run.current;
  const { schemas, names: declared } = run.catalog;
  const entry = statement.kind === 'let' ? declared.get(statement.name.text) : undefined;
  const isSameLet = entry?.kind === 'let' && sameWords(entry, statement.span);
  const oldest = isSameLet ? 0 : Math.min(...knownEpochs(run, names));
  return schemas.evolutions.flatMap(({ epoch }) => (epoch > oldest ? epoch - 1 : [])).reverse();
}

/**
 * Whether the current statement, seen at `epoch`, reads something that a later `contract` removed. It would get nulls
 * there, which must not reach an export or a table. So the statement is checked once more with the contracted
 * constructs hidden, and reads them if that changes its mistakes or its type.
 */
export function readsLostData(run: Run, epoch: number): boolean {
  const { catalog, current: item } = run;
  const { statement } = item;
  const lossy = catalog.schemas.evolutions.filter(({ reverse }) => reverse.some(undoesContraction));
  if (lossy.length === 0 || !(hasTrait(statement, 'query') || isWrite(statement))) return false;
  const since = Math.min(
    epoch,
    epochBefore(run, () => true),
  );
  if (lossy[lossy.length - 1].epoch <= since) return false;

  const names = namesReached(catalog, item, true);
  const hiding = withLossesHidden(catalog, since, names);
  if (!hiding) return true;
  const differs = (outcome: (catalog: Catalog) => unknown) => outcome(catalog) !== outcome(hiding);
  const rows = 'rows' in statement ? statement.rows : 'value' in statement ? statement.value : null;
  const ofStatement = (it: Catalog) => {
    const trial = run.trial(run.position, it);
    return [mistakesAt(trial, epoch), rows && outcomeOf(it, epoch, rows, newGlobals(trial.names))].join();
  };
  const views = [...names].flatMap((name) => catalog.views.get(name) ?? []);
  return (
    differs(ofStatement) ||
    views.some(({ epoch, value, globals }) => differs((it) => outcomeOf(it, epoch, value, newGlobals(globals.names))))
  );
}

/** The number of mistakes in the expression, and its type, which changes if it passes on a hidden column. */
export function outcomeOf(catalog: Catalog, epoch: number, value: Expression, globals: Globals): string {
  const checker = new Checker(catalog);
  checker.epoch = epoch;
  checker.allowInliningFor(value.span);
  const { type } = checkValue(checker, 'a query', value, topScope(globals));
  return `${checker.reporter.problemCount} ${showType(type)}`;
}

function undoesContraction({ verb, lost }: Step): boolean {
  return verb === 'extend' && !lost;
}

function hidden(step: Step): Step {
  return undoesContraction(step) ? { ...step, lost: true } : step;
}

/** All statements share one copy of each evolution, since the schemas that it leads to are cached by its identity. */
const hiddenEvolution = memoized((evolution: Evolution) => ({ ...evolution, reverse: evolution.reverse.map(hidden) }));

/** Hides what was contracted after `since`. Null if a derived schema that `names` reach then fails to check. */
function withLossesHidden(catalog: Catalog, since: number, names: ReadonlySet<string>): Catalog | null {
  const { schemas } = catalog;
  const evolutions = schemas.evolutions.map((it) => (it.epoch > since ? hiddenEvolution(it) : it));
  const definitions = schemas.definitions.map((it): SchemaDefinition => {
    if (it.kind !== 'pathway') return it;
    return { ...it, steps: it.steps.map((step) => (step.unchecked && step.epoch > since ? hidden(step) : step)) };
  });
  const reached = new Set([...names].flatMap((name) => [...upstreamOf(schemas, name)]));
  try {
    return deriveAll({ ...catalog, schemas: { ...schemas, evolutions, definitions } }, (name) => reached.has(name));
  } catch (error) {
    if (error instanceof Rejection) return null;
    throw error;
  }
}

/** The codes of the mistakes in the trial's statement, if that sees the schemas as they were after `epoch` evolutions. */
export function mistakesAt(trial: Run, epoch: number): string[] {
  trial.seeAsOf(epoch);
  checkStatement(trial, trial.current.statement, trial.current.file.folder);
  return trial.checker.reporter.diagnostics.map(({ code }) => code);
}
