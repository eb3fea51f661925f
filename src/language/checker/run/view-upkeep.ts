// Keeps views in step with what they read, and reports those that no longer check.

import { type Diagnostic, type Note, Rejection, type Span } from '../../../core/diagnostics/diagnostic.ts';
import type { ViewSchema } from '../../../core/typed/schema.ts';
import { readsOf } from '../../pathways/shapes.ts';
import type { Name } from '../../syntax/ast.ts';
import { mistake } from '../../syntax/mistakes/mistake.ts';
import {
  type Catalog,
  type Globals,
  relationsRead,
  type ViewDefinition,
  viewSchema,
  withView,
} from '../catalog/catalog.ts';
import { descendantsOf, sourcesFirst, splitName } from '../catalog/schema-graph.ts';
import { MAIN } from '../catalog/schemas.ts';
import { Checker } from '../context/checker.ts';
import { topScope } from '../context/meaning.ts';
import { quoted } from '../context/wording.ts';
import { checkView } from '../expressions/expression.ts';
import { deriveOrAwait } from './derived-schemas.ts';
import type { Run } from './run.ts';

/**
 * Follows a change to a schema through those derived from it and the views that read any of them. Gives the views to
 * build, in order. `changed` is where a failure is reported.
 */
export function propagate(run: Run, schema: string, changed: Name, derivesItself = false): ViewSchema[] {
  if (schema === MAIN) return propagateFromMain(run, changed);
  const affected = [...(derivesItself ? [schema] : []), ...descendantsOf(run.catalog.schemas, schema)];
  return rederive(run, changed, affected, [schema, ...affected]);
}

/** As `propagate`, for `main`. Its views and those over `tables` come first, since derived schemas read them. */
export function propagateFromMain(run: Run, changed: Name, tables: readonly string[] = []): ViewSchema[] {
  const first = recheckAbove(run, changed, [...tables, MAIN]);
  const affected = descendantsOf(run.catalog.schemas, MAIN);
  const later = affected.length === 0 ? [] : rederive(run, changed, affected, affected);
  return [...first, ...later].filter((view) => run.catalog.declarations.views.get(view.name) === view);
}

/** Derives the `affected` schemas anew, and checks again the views that read any of `read`. */
function rederive(run: Run, changed: Name, affected: readonly string[], read: readonly string[]): ViewSchema[] {
  const start = run.catalog;
  try {
    for (const { name } of sourcesFirst(run.catalog.schemas)) if (affected.includes(name)) deriveOrAwait(run, name);
  } catch (error) {
    if (!(error instanceof Rejection)) throw error;
    run.change(start);
    const [{ message, notes }] = error.diagnostics;
    const hint = 'change the schema with `evolve`, which repairs what depends on it, or drop that first';
    const { reporter } = run.checker;
    // Only the first change is to blame, though the schema goes on failing after each later one.
    if (reporter.diagnostics.some((it) => it.code === 'broken-schema' && it.message.startsWith(message))) {
      reporter.problemCount++;
      return [];
    }
    run.report({
      code: 'broken-schema',
      span: changed.span,
      message: `${message} after this change to ${quoted(changed.text)}`,
      notes,
      hint,
    });
    return [];
  }
  const stored = run.catalog.derived.toArray().flatMap(([name, { views }]) => (affected.includes(name) ? views : []));
  return [...stored, ...recheckAbove(run, changed, read)];
}

/** To be called when a statement has declared a table, or dropped a table or a view. */
export function afterDeclaration(run: Run, name: Name, kind: 'table' | 'view'): void {
  const views = propagateDeclaration(run, name, kind);
  if (views.length > 0) run.emit({ kind: 'declare', table: null, views }, name.span);
}

/** As `propagate`, for the schema in which a table or a view was declared or dropped. */
export function propagateDeclaration(run: Run, name: Name, kind: 'table' | 'view'): ViewSchema[] {
  const { schemas } = run.catalog;
  const [schema] = splitName(schemas, name.text);
  const isReadThroughSteps = kind === 'table' && schemas.evolutions.some((evolution) => evolution.schema === schema);
  if (schema === MAIN && !isReadThroughSteps && descendantsOf(schemas, MAIN).length === 0) return [];
  return propagate(run, schema, name);
}

/** Checks again the views that read any of `names`, and gives those that still check, each after the ones that it reads. */
export function recheckAbove(run: Run, changed: Name, names: readonly string[] = [changed.text]): ViewSchema[] {
  run.checker.forgetRelations();
  const schemas: ViewSchema[] = [];
  for (const view of viewsAbove(run.catalog, names)) {
    const { views } = run.catalog;
    const blocked = [...view.reads.keys()].map((read) => views.get(read)?.failure).find(Boolean);
    const outcome = blocked ?? (readsDropped(run, view) ? view.failure : null) ?? recheck(run, view, changed);
    const [schema, failure] = 'definition' in outcome ? [outcome, null] : [null, outcome];
    const reads = view.epoch < run.catalog.schemas.epoch ? readsOf(view.globals, view.epoch, run.catalog) : view.reads;
    run.change(withView(run.catalog, view.name, { ...view, reads, failure }, schema));
    if (schema) schemas.push(schema);
  }
  return schemas;
}

/** Takes the views above names that are about to be dropped out of use, until a later statement declares them anew. */
export function suspendReaders(run: Run, names: readonly string[], span: Span): void {
  const failures = new Map<string, Diagnostic | null>(names.map((name) => [name, null]));
  for (const [name, inherited] of failures) {
    for (const reader of run.catalog.readers.get(name) ?? []) {
      const view = run.catalog.views.get(reader);
      if (!view || failures.has(reader)) continue;
      const message = `the view ${quoted(reader)} reads ${quoted(name)}, which the project no longer declares`;
      const hint = `declare that again, or redefine or drop ${quoted(reader)}`;
      const failure = inherited ?? mistake('broken-view', message, span, { hint });
      failures.set(reader, failure);
      run.change(withView(run.catalog, reader, { ...view, failure }, null));
    }
  }
}

function readsDropped({ droppedByProject, catalog }: Run, { reads }: ViewDefinition): boolean {
  return [...reads.keys()].some((read) => droppedByProject.has(read) && catalog.names.get(read)?.kind !== 'relation');
}

/** Checks a view again, with a checker of its own: its mistakes count only if the run does not mend them. */
function recheck(run: Run, view: ViewDefinition, changed: Name): ViewSchema | Diagnostic {
  const { name, value, globals, epoch } = view;
  const checker = new Checker(run.catalog, run.checker.reporter);
  checker.epoch = epoch;
  checker.allowInliningFor(value.span);
  const definition = checkView(checker, view, topScope(globals));
  const [cause] = checker.reporter.diagnostics;
  if (!cause) return viewSchema(view, definition);
  const message = `the ${view.test ? 'test' : 'view'} ${quoted(name)} no longer checks after this change to ${quoted(changed.text)}`;
  return mistake('broken-view', message, changed.span, {
    notes: [{ message: cause.message, span: asStored(run, cause.span) }],
    hint: `redefine or drop ${quoted(name)} in the same run, before anything reads it`,
  });
}

/** A place in a file that an earlier run has read. The file may have changed since, so its lines are not cited. */
function asStored({ script }: Run, span: Span): Span {
  const { file } = span;
  const isEarlier = 'identity' in file && file.identity !== null && !script.some((item) => item.file === file);
  return isEarlier ? { ...span, file: { name: file.name, text: file.text, isStored: true } } : span;
}

function viewsAbove({ views, readers }: Catalog, changed: readonly string[]): ViewDefinition[] {
  /** For each view above the change, how many of the relations that it reads have yet to be ordered. */
  const waitingFor = new Map(changed.map((name) => [name, 0]));
  for (const name of waitingFor.keys()) {
    for (const reader of readers.get(name) ?? []) waitingFor.set(reader, (waitingFor.get(reader) ?? 0) + 1);
  }
  const ordered = [...new Set(changed)];
  for (const name of ordered) {
    for (const reader of readers.get(name) ?? []) {
      const left = (waitingFor.get(reader) ?? 0) - 1;
      waitingFor.set(reader, left);
      if (left === 0) ordered.push(reader);
    }
  }
  return ordered.slice(new Set(changed).size).flatMap((name) => views.get(name) ?? []);
}

function hasFailedViews({ views, declarations, derived }: Catalog): boolean {
  return (
    derived.reduce((size, derivedSchema) => size + derivedSchema.views.length, views.size) > declarations.views.size
  );
}

/** Reports the views that no longer check, if a statement reads them. */
export function refuseFailedViews(run: Run, globals: Globals): void {
  if (!hasFailedViews(run.catalog)) return;
  for (const [name, span] of relationsRead(globals)) {
    reportFailure(run, run.catalog.views.get(name)?.failure, { message: `${quoted(name)} is read here`, span });
  }
}

export function reportBrokenDefinitions(run: Run): void {
  for (const pending of run.pendingFailures) reportFailure(run, pending());
  for (const { failure } of run.catalog.policies.values()) reportFailure(run, failure);
  if (hasFailedViews(run.catalog)) for (const { failure } of run.catalog.views.values()) reportFailure(run, failure);
}

function reportFailure(run: Run, failure: Diagnostic | null | undefined, ...notes: Note[]): void {
  if (!failure || run.reportedFailures.has(failure)) return;
  run.reportedFailures.add(failure);
  run.checker.reporter.diagnostics.push({ ...failure, notes: [...(failure.notes ?? []), ...notes] });
}
