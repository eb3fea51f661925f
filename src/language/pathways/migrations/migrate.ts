// Brings the declarations in line with a database that has been migrated.
//
// Say the source has run `ALTER TABLE orders RENAME amount TO total, ALTER total TYPE numeric(12,4), DROP note`. First
// come the steps, `rename <<orders,amount>> total; contract <<orders,note>>`, which are an evolution like any other:
// existing views read on through their reverse. Then the table is declared again with the new type, and the views
// follow that. A view that no longer checks, or that `note` was a field of, fails the run unless the run edits it.

import type { Diagnostic, Span } from '../../../core/diagnostics/diagnostic.ts';
import { sameType } from '../../../core/typed/join.ts';
import type { Source, TableSchema, ViewSchema } from '../../../core/typed/schema.ts';
import { tablesUnder } from '../../../core/typed/traverse.ts';
import { showName } from '../../../core/typed/type.ts';
import { type Catalog, type ViewDefinition, withView } from '../../checker/catalog/catalog.ts';
import { childrenOf, qualified, routedMember } from '../../checker/catalog/schema-graph.ts';
import { MAIN } from '../../checker/catalog/schemas.ts';
import { listed, quoted } from '../../checker/context/wording.ts';
import type { Run } from '../../checker/run/run.ts';
import { followEvolution } from '../evolution/evolve.ts';
import { renameInMain } from '../evolution/evolve-stored.ts';
import { columnIds, reshape } from '../evolution/reshape.ts';
import { shapeNow } from '../shapes.ts';
import { applySteps } from '../steps.ts';
import { pathwaysUsing, viewsUsing, withMove } from './former-names.ts';
import { type Followed, retype } from './retype.ts';
import { evolveText, type Migration } from './steps.ts';

/** `migrations` has one for each schema that reads the source, since all its tables are read together. */
export function migrate(run: Run, migrations: readonly Migration[]): void {
  const start = run.catalog;
  const { reporter } = run.checker;
  const problemsBefore = reporter.problemCount;
  const stepped = migrations.flatMap((migration) => (migration.steps.length > 0 ? takeSteps(run, migration) : []));
  if (reporter.problemCount > problemsBefore) return;
  const lostInput = migrations.some(({ losses }) => losses.length > 0) ? viewsChanged(start, run.catalog) : [];
  const retyped = retype(run, start, migrations);
  if (reporter.problemCount > problemsBefore) return;
  if (run.catalog.declarations === start.declarations) {
    failMisled(run, start, migrations);
    return;
  }
  for (const [table, place] of migrations.flatMap(({ moves }) => [...moves]))
    run.change({ history: withMove(start, run.catalog.history, table, place) });
  failAffectedViews(run, start, migrations, lostInput, retyped.lines);

  dropBrokenOverRemote(run, start);
  const all = [...stepped, retyped];
  emitReshaping(
    run,
    start,
    all.flatMap(({ views }) => views),
  );
  run.tell(...all.flatMap(({ lines }) => lines));
  failMisled(run, start, migrations);
}

function takeSteps(run: Run, migration: Migration): Followed {
  const { schema, steps, found } = migration;
  const { span } = run.current.statement;
  withoutLostKeys(run, migration);
  const start = run.catalog;
  const before = shapeNow(start, schema);
  const result = applySteps(run.checker, before, steps);
  if (schema === MAIN) renameInMain(run, before, result.shape, span);
  const sourceOf = (name: string, origin: TableSchema | undefined): Source | null => {
    const now = found.get(name)?.source;
    const source = origin?.source ?? now ?? null;
    const hasMoved = source && now && source.options.table !== now.options.table;
    return hasMoved ? { ...source, options: { ...source.options, table: now.options.table } } : source;
  };
  const reshaping = reshape(run, schema, [before, result.shape], sourceOf, span);
  const { views, lines } = followEvolution(run, start, { text: schema, span }, result, reshaping);
  return { views, lines: [`followed the source: ${evolveText(schema, steps)}`, ...lines] };
}

/** No step can remove a key column. So a table that loses one first loses its key, and the references to it. */
function withoutLostKeys(run: Run, { schema, steps }: Migration): void {
  const renamed = new Map(steps.flatMap((it) => (it.attribute === null && it.newName ? [[it.newName, it.table]] : [])));
  for (const { table: name, attribute, verb } of steps) {
    const { declarations, lastTableId } = run.catalog;
    const table = declarations.tables.get(qualified(schema, renamed.get(name) ?? name));
    if (verb === 'rename' || !table?.key.some((position) => table.columns[position].name === attribute)) continue;
    const keyless = { ...table, id: lastTableId + 1, key: [] };
    const tables = declarations.tables
      .set(table.name, keyless)
      .map((it) =>
        it.references.some((own) => own.table === table.name)
          ? { ...it, references: it.references.filter((own) => own.table !== table.name) }
          : it,
      );
    run.change({ declarations: { ...declarations, tables }, lastTableId: keyless.id });
  }
}

/**
 * What is kept for a view over remote tables is fed by their changes, which no longer have the columns that it reads. So
 * such a view goes before the source is read. The run fails unless it goes on to drop or edit the view.
 */
function dropBrokenOverRemote(run: Run, start: Catalog): void {
  const names = [...start.declarations.views.values()].flatMap(({ name, definition }) => {
    const isBroken = !!run.catalog.views.get(name)?.failure;
    return isBroken && [...tablesUnder(definition).values()].some(({ remote }) => remote) ? name : [];
  });
  if (names.length === 0) return;
  run.statements.push({ kind: 'drop', names, span: run.current.statement.span, declarations: start.declarations });
}

/** A table with a new id starts empty, and is read from its source by the statement that comes next. */
function emitReshaping(run: Run, start: Catalog, views: readonly ViewSchema[]): void {
  const formers = new Map(Array.from(start.declarations.tables.values(), (table) => [table.id, table]));
  const now = [...run.catalog.declarations.tables.values()];
  const altered = now.flatMap((table) => {
    const former = formers.get(table.id);
    return former && columnIds(former) !== columnIds(table) ? { former, table } : [];
  });
  const tables = now.flatMap((table) => (formers.has(table.id) ? [] : { table, rows: null }));
  run.emit({ kind: 'reshape', tables, altered, read: [], views }, run.current.statement.span);
}

// Words the errors for views that a migration has broken, so that they name the change at the source.

/** The names of the views that no longer check, or have another type. */
function viewsChanged(start: Catalog, now: Catalog): string[] {
  return [...start.views.keys()].filter((name) => {
    const [before, after] = [start, now].map(({ declarations }) => declarations.views.get(name)?.definition.type);
    return before && !(after && sameType(before, after));
  });
}

/**
 * Gives each broken view a failure that names the change at its source. Those in `lostInput` read something that was
 * dropped. A view above a broken one is left alone, since mending that one mends it too.
 */
function failAffectedViews(
  run: Run,
  start: Catalog,
  migrations: readonly Migration[],
  lostInput: readonly string[],
  retypings: readonly string[],
): void {
  const { views } = run.catalog;
  const broken = views.filter(({ failure }, name) => failure && !start.views.get(name)?.failure);
  const failed = new Set([...lostInput, ...broken.keys()]);
  for (const name of failed) {
    const view = views.get(name);
    if (!view || [...view.reads.keys()].some((read) => failed.has(read))) continue;
    const cause = view.failure?.notes?.[0];
    const words = lostInput.includes(name)
      ? ofLoss(view, migrations)
      : { message: `the view ${quoted(name)} no longer fits its source: ${listed(retypings)}`, hint: mending(view) };
    const { span } = view.declared;
    const failure: Diagnostic = { severity: 'error', code: 'source-changed', span, notes: cause && [cause], ...words };
    if (view.failure) run.reportedFailures.add(view.failure);
    run.change(withView(run.catalog, name, { ...view, failure }, null));
  }
}

/** Fails the views and pathways that read what the source has put aside, by the name that it has given to another. */
function failMisled(run: Run, start: Catalog, migrations: readonly Migration[]): void {
  for (const { table, former, cause } of migrations.flatMap(({ misleading }) => misleading)) {
    const failureOf = (kind: string, name: string, span: Span): Diagnostic => ({
      severity: 'error',
      code: 'source-changed',
      span,
      message: `the ${kind} ${quoted(name)} reads ${cause}`,
      hint: `${mending({ name })}; after any edit, its names mean what they mean at the source now`,
    });
    for (const { name } of viewsUsing(start, table, former)) {
      const view = run.catalog.views.get(name);
      if (!view) continue;
      if (view.failure) run.reportedFailures.add(view.failure);
      run.change(withView(run.catalog, name, { ...view, failure: failureOf('view', name, view.declared.span) }, null));
    }
    for (const { name, pathway, span } of pathwaysUsing(start, table, former)) {
      const isUnmended = () => pathwaysUsing(run.catalog, table, former).some((it) => it.name === name);
      const union = childrenOf(start.schemas, name).find((it) => routedMember(start.schemas, it.name, name));
      const failure = union ? failureOf('union', union.name, union.span) : failureOf('pathway', pathway, span);
      run.pendingFailures.push(() => (isUnmended() ? failure : null));
    }
  }
}

function mending({ name }: { name: string }): string {
  return `edit or drop ${quoted(name)}`;
}

/** The message for a view that lost its input. It lists the losses that the view's error names, or else all. */
function ofLoss(view: ViewDefinition, migrations: readonly Migration[]): { message: string; hint: string } {
  const all = migrations.flatMap(({ schema, losses }) => losses.map((loss) => ({ schema, ...loss })));
  const mistake = view.failure?.notes?.[0]?.message;
  const named = all.filter(({ step }) => mistake?.includes(quoted(step.attribute ?? step.table)));
  const losses = named.length > 0 ? named : all;
  const gone = losses.map(({ schema, step: { table, attribute }, reason }) => {
    const subject = attribute === null ? 'the table ' : `the column ${showName(attribute)} of `;
    return `${subject}${quoted(qualified(schema, table))}${reason ? ` (${reason})` : ''}`;
  });
  // No `contract` is proposed for what is still at the source but cannot be followed.
  const statements = migrations.flatMap(({ schema }) => {
    const steps = losses.flatMap((loss) => (loss.schema === schema && !loss.reason ? loss.step : []));
    return steps.length > 0 ? evolveText(schema, steps) : [];
  });
  const goingOn = `; or, to let it go on with nothing in that place, run \`${statements.join(' ')}\``;
  return {
    message: `the view ${quoted(view.name)} reads what its source has lost: ${listed(gone)}`,
    hint: mending(view) + (statements.length > 0 ? goingOn : ''),
  };
}
