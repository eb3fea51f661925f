import { widen } from '../../../core/typed/build.ts';
import { type Expr, readView } from '../../../core/typed/expr.ts';
import { join } from '../../../core/typed/join.ts';
import type { ViewSchema } from '../../../core/typed/schema.ts';
import type { Declarations, PossibleLoss } from '../../../core/typed/statement.ts';
import { descendants } from '../../../core/typed/traverse.ts';
import type { Catalog } from '../../checker/catalog/catalog.ts';
import { evolvedDescriptions } from '../../checker/catalog/descriptions.ts';
import { evolutionsSince } from '../../checker/catalog/evolutions.ts';
import { stepKey } from '../../checker/catalog/history.ts';
import { descendantsOf, type Pathway, qualified } from '../../checker/catalog/schema-graph.ts';
import { FOLLOWED, isAddition, isRemoval, MAIN, type Step } from '../../checker/catalog/schemas.ts';
import { listedNames, quoted } from '../../checker/context/wording.ts';
import { happensOnce, remember, stepsTaken } from '../../checker/run/remembering.ts';
import type { Run } from '../../checker/run/run.ts';
import { propagate, propagateFromMain } from '../../checker/run/view-upkeep.ts';
import { unlessRemovedAtSource } from '../../checker/statements/steps-at-source.ts';
import { stepsOf } from '../../checker/statements/written-steps.ts';
import type { Name, Statement } from '../../syntax/ast.ts';
import { textOf } from '../../syntax/source-text.ts';
import { showStep } from '../shapes/show.ts';
import { readRows } from '../shapes/tables.ts';
import { shapeNow, sourceShape } from '../shapes.ts';
import { applySteps, reverseOf, type Transformation } from '../steps.ts';
import { isSchema } from './declare.ts';
import { evolveStored, onElements } from './evolve-stored.ts';
import { putDefinition } from './from-source.ts';
import { appended, Repair, unchecked } from './repair.ts';
import type { Reshaping } from './reshape.ts';
import { routeUnions } from './routes.ts';

type Evolve = Extract<Statement, { kind: 'evolve' }>;

export async function evolve(run: Run, statement: Evolve, folder: string): Promise<void> {
  const { span } = statement;
  const name = statement.name ?? { text: MAIN, span };
  const { reporter } = run.checker;
  const problemsBefore = reporter.problemCount;
  const hasFailed = () => reporter.problemCount > problemsBefore;
  if (!isSchema(run, name) || !mayEvolve(run, name, statement)) return;
  const start = run.catalog;
  const definition = start.schemas.definitions.get(name.text);
  const epoch = start.schemas.epoch + 1;
  const isDerived = definition?.kind === 'pathway';
  const before = shapeNow(start, name.text);
  const written = stepsOf(run, statement.steps, epoch).map((step) => unlessRemovedAtSource(run, name.text, step));
  const all = isDerived || statement.source ? written : onElements(before, written);
  const taken = epochsTaken(run, name.text, all);
  const steps = all.filter((_, i) => taken[i] === undefined);
  if (!isDerived) refuseOnBase(run, name.text, steps);
  if (hasFailed()) return;
  const readable = name.text === MAIN ? sourceShape(start, MAIN, true).deleteAll(before.keys()) : undefined;
  const result = applySteps(run.checker, before, steps, { views: readable });
  if (hasFailed()) return;
  if (result.checks.length > 0) run.emit({ kind: 'restorable', checks: result.checks }, span);

  const reshaping = isDerived
    ? evolveDerived(run, definition, steps)
    : await evolveStored(run, name.text, statement, folder, [before, result.shape]);
  if (hasFailed()) return run.change(start);
  const { views, lines } = followEvolution(run, start, name, result, reshaping, statement.source !== null);
  if (hasFailed()) return run.change(start);
  const isExtended = steps.some(({ verb }) => verb === 'extend');
  const read = isExtended || statement.source ? [] : reshaping.successors;
  const losesData = steps.some(({ verb }) => verb === 'contract');
  if (!losesData) skipFormerViews(run, views, reshaping);
  run.emit({ kind: 'reshape', tables: reshaping.filled, altered: reshaping.altered, read, views }, span);
  run.emit(
    { kind: 'report', lines, possibleLosses: losesData ? possibleLossesOf(start, run.catalog, name.text, views) : [] },
    span,
  );
  if (happensOnce(run.current)) rememberSteps(run, name.text, all, taken);
}

/**
 * If the last statement was an evolution whose views this one replaces before anything reads them, they are not built.
 * What is kept of a remote table depends on each definition in turn.
 */
function skipFormerViews(
  { statements, catalog }: Run,
  views: readonly ViewSchema[],
  { filled, altered }: Reshaping,
): void {
  const [last, report] = statements.slice(-2);
  if (last?.kind !== 'reshape' || report?.kind !== 'report' || report.possibleLosses.length > 0) return;
  const names = new Set(views.map(({ name }) => name));
  const isRemote = ({ tables }: Declarations) => [...tables.values()].some(({ remote }) => remote);
  if (!last.views.every(({ name }) => names.has(name)) || [last, catalog].some((it) => isRemote(it.declarations)))
    return;
  const queries = [...filled.map(({ rows }) => rows), ...altered.map(({ cells }) => cells)];
  if (queries.some((query) => query && [...descendants(query)].some(({ kind }) => kind === 'view'))) return;
  statements[statements.length - 2] = { ...last, views: [] };
}

/** Records an evolution whose steps have been applied, and repairs what depends on the schema. `start` is as before it. */
export function followEvolution(
  run: Run,
  start: Catalog,
  name: Name,
  result: Transformation,
  reshaping: Reshaping,
  movesSource = false,
): { views: ViewSchema[]; lines: string[] } {
  const isDerived = start.derived.has(name.text);
  const repairs = repairSchemas(run, start, name, result, movesSource);
  run.change({ descriptions: evolvedDescriptions(start, run.catalog) });
  const views =
    name.text === MAIN ? propagateFromMain(run, name, reshaping.changed) : propagate(run, name.text, name, isDerived);
  return { views, lines: [...reshaping.lines, ...repairs, ...olderReaders(run, name.text, result.applied, views)] };
}

/** The epoch at which each step happened, or undefined if it has not, or its table has been dropped since. */
function epochsTaken(run: Run, schema: string, steps: readonly Step[]): (number | undefined)[] {
  const taken = stepsTaken(run, run.current);
  return steps.map((step, i) => (taken ? taken[i]?.epoch : epochFollowed(run, schema, step)));
}

/** A poll may have followed a migration before the step that somebody wrote for it arrives. */
function epochFollowed({ catalog }: Run, schema: string, step: Step): number | undefined {
  const isIt = ({ span }: Step) => span.file.name === FOLLOWED && textOf(span) === showStep(step);
  return evolutionsSince(catalog.schemas, schema, 0).findLast(({ reverse }) => reverse.some(isIt))?.epoch;
}

function rememberSteps(run: Run, schema: string, steps: readonly Step[], taken: readonly (number | undefined)[]): void {
  const { key, statement } = run.current;
  const { schemas, history } = run.catalog;
  const moved = statement.kind === 'evolve' && statement.source && { names: [...shapeNow(run.catalog, schema).keys()] };
  remember(run, key, { kind: 'evolve', schema, name: null, epoch: schemas.epoch, steps: steps.length, ...moved });
  for (const [i, { table, attribute, newName }] of steps.entries()) {
    if (history.has(stepKey(key, i))) continue;
    const names = attribute === null && newName !== undefined ? [table, newName] : [table];
    const name = nameAfter(steps, i);
    remember(run, stepKey(key, i), { kind: 'step', schema, name, epoch: taken[i] ?? schemas.epoch, names });
  }
}

/** What the table of the step at this position is called after all the steps. Null if they have removed it. */
function nameAfter(steps: readonly Step[], position: number): string | null {
  let name = steps[position].table;
  for (const { verb, table, attribute, newName } of steps.slice(position)) {
    if (attribute !== null || table !== name) continue;
    if (isRemoval(verb)) return null;
    name = newName ?? name;
  }
  return name;
}

/** Marks each addition with its epoch, so that older views and steps do not see it. */
function dated(steps: readonly Step[]): Step[] {
  return steps.map((step) => (isAddition(step.verb) ? { ...step, since: step.epoch } : step));
}

function evolveDerived(run: Run, pathway: Pathway, steps: readonly Step[]): Reshaping {
  putDefinition(run, { ...pathway, steps: appended(pathway.steps, dated(steps)) });
  return { filled: [], altered: [], successors: [], changed: [], lines: [] };
}

/** Records the evolution, and repairs the schemas downstream. Gives the lines of the report. */
function repairSchemas(run: Run, start: Catalog, name: Name, result: Transformation, movesSource: boolean): string[] {
  const isDerived = start.derived.has(name.text);
  const onlyGains = isDerived && result.applied.every(({ verb }) => isAddition(verb));
  const rerouted = onlyGains ? [] : routeUnions(run, name);
  const epoch = start.schemas.epoch + 1;
  const evolution = {
    schema: name.text,
    epoch,
    reverse: reverseOf(result).map(unchecked),
    ...(isDerived && { appended: dated(result.applied) }),
    ...(movesSource && { movesSource }),
  };
  const evolutions = [...start.schemas.evolutions, evolution];
  const repair = new Repair(start, { ...run.catalog.schemas, epoch, evolutions });
  repair.from(name.text, result, ({ verb }) => verb === 'extend' || (isDerived && verb === 'add'));
  run.change({ schemas: repair.schemas });
  return [...rerouted, ...repair.lines];
}

/** The report's line on the views that are now read through the reverse steps, if there are any. */
function olderReaders(run: Run, schema: string, steps: readonly Step[], views: readonly ViewSchema[]): string[] {
  const older = views.map(({ name }) => name).filter((name) => run.catalog.views.get(name)?.reads.has(schema));
  if (older.length === 0 || steps.every(({ verb }) => verb === 'extend')) return [];
  const verb = older.length === 1 ? 'reads' : 'read';
  return [`${listedNames(older)} ${verb} ${quoted(schema)} as it was, through the reverse steps`];
}

function mayEvolve(run: Run, name: Name, { source }: Evolve): boolean {
  const definition = run.catalog.schemas.definitions.get(name.text);
  if (definition?.kind === 'union') {
    const hint = `evolve one of its members: ${listedNames(definition.members)}`;
    run.report({
      code: 'invalid-evolution',
      span: name.span,
      message: `${quoted(name.text)} is a union, and has no steps of its own`,
      hint,
    });
  } else if (source && definition?.kind !== 'base') {
    run.report({
      code: 'invalid-evolution',
      span: source.path.span,
      message: `${quoted(name.text)} cannot have a source`,
    });
  } else return true;
  return false;
}

function refuseOnBase(run: Run, schema: string, steps: readonly Step[]): void {
  for (const { verb, table, type, query, columns, children, keyless, span } of steps) {
    if (schema === MAIN && run.catalog.views.has(table)) {
      run.report({
        code: 'invalid-evolution',
        span,
        message: `${quoted(table)} is a view, so it cannot be evolved`,
        hint: 'redefine it',
      });
    } else if (schema === MAIN && run.catalog.declarations.tables.get(table)?.history) {
      run.report({
        code: 'invalid-evolution',
        span,
        message: `${quoted(table)} is a history, so it cannot be evolved`,
        hint: 'its columns follow those of the view or table whose rows it keeps',
      });
    } else if (verb === 'extend' && !(type || query || columns || children || keyless)) {
      run.report({
        code: 'invalid-evolution',
        span,
        message: 'a stored construct needs a type',
        hint: 'write it after a colon, as in `: String`',
      });
    }
  }
}

/** The views and downstream tables that a `contract` may have reached, before and after it. */
function possibleLossesOf(start: Catalog, end: Catalog, schema: string, views: readonly ViewSchema[]): PossibleLoss[] {
  const pairs = views.flatMap((view): [string, Expr, Expr][] => {
    const old = start.views.has(view.name) && start.declarations.views.get(view.name);
    return old ? [[`the view ${quoted(view.name)}`, readView(old), readView(view)]] : [];
  });
  for (const descendant of descendantsOf(start.schemas, schema)) {
    for (const [name, old] of shapeNow(start, descendant)) {
      const now = shapeNow(end, descendant).get(name);
      const attributes = old.attributes.flatMap(
        (attribute) => now?.attributes.find((other) => other.name === attribute.name) ?? [],
      );
      if (now)
        pairs.push([
          `the table ${quoted(qualified(descendant, name))}`,
          readRows(old),
          readRows({ ...now, attributes }),
        ]);
    }
  }
  return pairs.flatMap(([subject, before, after]) => {
    const type = join(before.type, after.type);
    return type ? [{ subject, before: widen(before, type), after: widen(after, type) }] : [];
  });
}
