import type { Source, TableSchema } from '../../core/schema.ts';
import type { Span } from '../../diagnostics/diagnostic.ts';
import type { Name, Statement } from '../../syntax/ast.ts';
import { mayTakeName } from '../statements/lets.ts';
import type { Run } from '../statements/run.ts';
import { recheckAbove } from '../statements/views.ts';
import { listedNames, quoted } from '../wording.ts';
import { describeSchema, isSchema, putDefinition, tablesAt } from './declare.ts';
import { childrenOf, splitName } from './graph.ts';
import { suspectsOf } from './losses.ts';
import { isAddition, MAIN, type SchemaShape, type Step } from './model.ts';
import { propagate } from './propagate.ts';
import { appended, Repair, unchecked } from './repair.ts';
import { type Reshaping, reshape } from './reshape.ts';
import { shapeNow, sourceShape } from './shapes.ts';
import { liveSourceAfter, onElements, renamedSource } from './source-steps.ts';
import { applySteps, reverseOf } from './steps.ts';
import { stepsOf } from './written.ts';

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
  const written = stepsOf(run, statement.steps, epoch);
  const steps = isDerived || statement.source ? written : onElements(before, written);
  if (!isDerived) refuseOnBase(run, name.text, steps);
  if (hasFailed()) return;
  const result = applySteps(
    run.checker,
    before,
    steps,
    name.text === MAIN ? sourceShape(start, MAIN, true).deleteAll(before.keys()) : undefined,
  );
  if (hasFailed()) return;
  if (result.checks.length > 0) run.emit({ kind: 'restorable', checks: result.checks }, span);

  let reshaping: Reshaping = { filled: [], altered: [], changed: [], lines: [] };
  if (isDerived) {
    const dated = steps.map((step) => (isAddition(step.verb) ? { ...step, since: epoch } : step));
    putDefinition(run, { ...definition, steps: appended(definition.steps, dated) });
  } else reshaping = await evolveStored(run, name, statement, folder, [before, result.shape]);
  if (hasFailed()) return run.change(start);

  const onlyGains = isDerived && steps.every(({ verb }) => isAddition(verb));
  const rerouted = onlyGains ? [] : routeUnionsThroughPathways(run, name);
  const evolution = { schema: name.text, epoch, reverse: reverseOf(result).map(unchecked) };
  const repair = new Repair(start, {
    ...run.catalog.schemas,
    epoch,
    evolutions: [...start.schemas.evolutions, evolution],
  });
  repair.from(name.text, result, (step) => step.verb === 'extend' || (isDerived && step.verb === 'add'));
  run.change({ schemas: repair.schemas });
  const first = name.text === MAIN ? recheckAbove(run, name, [...reshaping.changed, MAIN]) : [];
  const later =
    name.text !== MAIN || childrenOf(start.schemas, MAIN).length > 0 ? propagate(run, name.text, name, isDerived) : [];
  if (hasFailed()) return run.change(start);
  const views = [...first, ...later].filter((view) => run.catalog.declarations.views.get(view.name) === view);
  forgetUnreadEvolutions(run);
  run.emit({ kind: 'reshape', tables: reshaping.filled, altered: reshaping.altered, views }, span);

  const older = views.filter((view) => run.catalog.views.get(view.name)?.reads.has(name.text)).map((view) => view.name);
  const kept =
    older.length > 0 && !steps.every(({ verb }) => verb === 'extend')
      ? [
          `${listedNames(older)} ${older.length === 1 ? 'reads' : 'read'} ${quoted(name.text)} as it was, through the reverse steps`,
        ]
      : [];
  const suspects = steps.some(({ verb }) => verb === 'contract')
    ? suspectsOf(start, run.catalog, name.text, views)
    : [];
  run.emit({ kind: 'report', lines: [...reshaping.lines, ...rerouted, ...repair.lines, ...kept], suspects }, span);
}

/** A union has no steps, so it gets a pathway from the member, where the reverse steps can stand. */
function routeUnionsThroughPathways(run: Run, { text: member, span }: Name): string[] {
  const declare = (wanted: string) => {
    let text = wanted;
    for (let n = 2; run.catalog.names.has(text); n++) text = `${wanted}_${n}`;
    run.setName(text, { kind: 'relation', declared: { text, span } });
    return text;
  };
  return childrenOf(run.catalog.schemas, member).flatMap((union) => {
    if (union.kind !== 'union') return [];
    const [pathway, name] = [declare(`${member}_to_${union.name}`), declare(`${member}_in_${union.name}`)];
    putDefinition(run, { kind: 'pathway', name, span, pathway, from: member, steps: [], materialized: false });
    putDefinition(run, { ...union, members: union.members.map((other) => (other === member ? name : other)) });
    return [
      `repaired the union ${quoted(union.name)}: it reads ${quoted(member)} through the new pathway ${quoted(pathway)}`,
    ];
  });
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

async function evolveStored(
  run: Run,
  name: Name,
  { source, span }: Evolve,
  folder: string,
  shapes: [SchemaShape, SchemaShape],
): Promise<Reshaping> {
  const [before, after] = shapes;
  const definition = run.catalog.schemas.definitions.get(name.text);
  const isNew = (table: string) => !before.has(table);
  const remote = definition?.kind === 'base' ? definition.remote : undefined;
  const moved = source && (await tablesAt(run, name.text, source, folder, remote));
  const present = definition?.kind === 'base' ? definition.source : null;
  const found =
    moved?.tables ??
    (present && !source && after.keySeq().some(isNew) ? await describeSchema(run, present, span) : null);
  if (moved && definition) putDefinition(run, { ...definition, kind: 'base', source: moved.source });
  const sourceOf = (table: string, origin: TableSchema | undefined): Source | null => {
    const formerName = origin && splitName(run.catalog.schemas, origin.name)[1];
    const live = !moved && origin && liveSourceAfter(origin, formerName as string, table, found);
    if (live) return live;
    if (!found || (!moved && !isNew(table))) return origin?.source ?? null;
    const renamed = !moved && origin && renamedSource(origin, formerName as string, table);
    const own = found.find((candidate) => candidate.name === table)?.source ?? (renamed || null);
    const message = `the source of ${quoted(name.text)} has no table ${quoted(table)}`;
    if (!own)
      run.report({
        code: 'unknown-table',
        span: source?.path.span ?? span,
        message,
        hint: `it has ${listedNames(found.map((it) => it.name))}`,
      });
    return own ?? null;
  };
  if (name.text === MAIN) renameInMain(run, before, after, span);
  return reshape(run, name.text, shapes, sourceOf, span);
}

function renameInMain(run: Run, before: SchemaShape, after: SchemaShape, span: Span): void {
  for (const text of before.keys()) if (!after.has(text)) run.setName(text, undefined);
  for (const text of after.keys()) {
    const declared = { text, span };
    if (!before.has(text) && mayTakeName(run, declared, 'a table', null))
      run.setName(text, { kind: 'relation', declared });
  }
}

function forgetUnreadEvolutions(run: Run): void {
  const { schemas, views } = run.catalog;
  const evolutions = schemas.evolutions.filter(({ schema, epoch }) =>
    views.some((view) => view.epoch < epoch && view.reads.has(schema)),
  );
  run.change({ schemas: { ...schemas, evolutions } });
}
