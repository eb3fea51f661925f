import type { ViewSchema } from '../../core/schema.ts';
import type { Diagnostic, Note, Span } from '../../diagnostics/diagnostic.ts';
import type { Name, Statement } from '../../syntax/ast.ts';
import {
  type Catalog,
  newOrigin,
  type Origin,
  relationKind,
  relationsRead,
  SYSTEM,
  type ViewDefinition,
  viewSchema,
  withView,
} from '../catalog.ts';
import { Checker } from '../checker.ts';
import { checkValue } from '../expression.ts';
import { isLibraryName } from '../library.ts';
import { topScope } from '../meaning.ts';
import { MAIN } from '../schemas/model.ts';
import { propagateDeclaration } from '../schemas/propagate.ts';
import { isStillRead } from '../schemas/removed-names.ts';
import { evolutionsSince } from '../schemas/shapes.ts';
import { refuseTrace } from '../trace.ts';
import { sameDefinition } from '../unchanged.ts';
import { quoted } from '../wording.ts';
import { mayTakeName } from './lets.ts';
import type { Run } from './run.ts';

export function defineView(run: Run, { name, value, span, traceable }: Extract<Statement, { kind: 'view' }>): void {
  const { catalog } = run;
  const isNew = !catalog.views.has(name.text);
  // `view sum = sum t.x` must mean the same when it is run again, and so must a view that stands before it.
  const fromLibrary = [...(catalog.views.get(name.text)?.origin.library ?? []), ...(isNew ? [] : [name.text])];
  const names = catalog.names.deleteAll(
    fromLibrary.filter((used) => isLibraryName(used) && catalog.names.get(used)?.kind === 'relation'),
  );
  const origin = newOrigin(names, name.text);
  const check = () => {
    const checked = checkValue(run.checker, 'a view', value, topScope(origin));
    refuseTrace(run.checker, origin, 'a view');
    return checked;
  };
  const definition = run.checker.memory?.definition(run.checker, span, origin, check) ?? check();
  run.checker.observations?.declareRelation(name, 'view', catalog);
  run.checker.observations?.of(name)?.means(definition);
  if (!mayTakeName(run, name, 'a view', 'view') || (isNew && isStillRead(run, name, [MAIN, name.text]))) return;

  const reads = relationsRead(origin);
  const systemRead = reads.get(SYSTEM);
  if (systemRead) {
    const hint = 'the system tables describe the views, so they are for queries only';
    run.report({ code: 'system-in-view', span: systemRead, message: 'a view cannot read a system table', hint });
  }
  if (!isNew && refuseCycle(run, name, reads)) return;
  refuseFailedViews(run, origin);

  const { epoch, definitions } = catalog.schemas;
  const view = {
    name: name.text,
    declared: name,
    statement: span,
    value,
    origin,
    reads,
    epoch,
    failure: null,
    traceable,
  };
  const old = catalog.views.get(name.text);
  const seesEarlierShapes =
    !!old && old.epoch < epoch && [...old.reads.keys()].some((read) => read === MAIN || definitions.has(read));
  if (old && !old.failure && !seesEarlierShapes && run.keepsUnchanged && sameDefinition(old, view)) {
    run.emit({ kind: 'unchanged', names: [name.text] }, span);
    return;
  }
  const schema = viewSchema(view, definition);
  run.setName(name.text, { kind: 'relation', declared: name });
  run.change(withView(run.catalog, name.text, view, schema));
  const views = [schema, ...(isNew ? [] : recheckAbove(run, name)), ...propagateDeclaration(run, name, 'view')];
  const action = { kind: 'declare', table: null, views, redefined: isNew ? [] : [name.text] } as const;
  if (old?.failure) run.emitMending(action, span);
  else run.emit(action, span);
}

/** A view that is older than an evolution of `main` reads its tables through that schema. */
export function readsOf(origin: Origin, epoch: number, catalog: Catalog): Map<string, Span> {
  const reads = relationsRead(origin);
  if (evolutionsSince(catalog, MAIN, epoch).length === 0) return reads;
  const table = [...reads].find(([read]) => relationKind(catalog, read) === 'table');
  return table ? reads.set(MAIN, table[1]) : reads;
}

function refuseCycle(run: Run, name: Name, reads: ReadonlyMap<string, Span>): boolean {
  /** For each relation under the new definition, the view that reads it. */
  const readers = new Map([...reads.keys()].map((read) => [read, name.text]));
  for (const reached of readers.keys()) {
    if (reached === name.text) continue;
    for (const read of run.catalog.views.get(reached)?.reads.keys() ?? [])
      if (!readers.has(read)) readers.set(read, reached);
  }
  if (!readers.has(name.text)) return false;
  const chain = [name.text];
  for (let view = readers.get(name.text); view && view !== name.text; view = readers.get(view)) chain.unshift(view);
  run.report({
    code: 'view-cycle',
    span: reads.get(chain[0]) ?? name.span,
    message: `views cannot read one another in a cycle: ${quoted(name.text)} would read ${chain.map(quoted).join(', which reads ')}`,
    hint: 'to follow chains of rows, use `closure`',
  });
  return true;
}

/** Checks again the views that read any of `names`, and gives those that still check, each after the ones that it reads. */
export function recheckAbove(run: Run, changed: Name, names: readonly string[] = [changed.text]): ViewSchema[] {
  run.checker.forgetRelations();
  const schemas: ViewSchema[] = [];
  for (const view of viewsAbove(run.catalog, names)) {
    const { views } = run.catalog;
    const blocked = [...view.reads.keys()].map((read) => views.get(read)?.failure).find(Boolean);
    const outcome = blocked ?? recheck(run, view, changed);
    const [schema, failure] = 'definition' in outcome ? [outcome, null] : [null, outcome];
    const reads = view.epoch < run.catalog.schemas.epoch ? readsOf(view.origin, view.epoch, run.catalog) : view.reads;
    run.change(withView(run.catalog, view.name, { ...view, reads, failure }, schema));
    if (schema) schemas.push(schema);
  }
  return schemas;
}

/** It has a checker of its own, since its mistakes count only if the run does not mend them. */
function recheck(run: Run, view: ViewDefinition, changed: Name): ViewSchema | Diagnostic {
  const { name, value, origin, epoch } = view;
  const checker = new Checker(run.catalog, run.checker.reporter);
  checker.epoch = epoch;
  checker.allowInliningFor(value.span);
  const definition = checkValue(checker, 'a view', value, topScope(origin));
  const [cause] = checker.reporter.diagnostics;
  if (!cause) return viewSchema(view, definition);
  return {
    severity: 'error',
    code: 'broken-view',
    span: changed.span,
    message: `the view ${quoted(name)} no longer checks after this change to ${quoted(changed.text)}`,
    notes: [{ message: cause.message, span: cause.span }],
    hint: `redefine or drop ${quoted(name)} in the same run, before anything reads it`,
  };
}

function viewsAbove({ views, readers }: Catalog, changed: readonly string[]): ViewDefinition[] {
  /** For each view above, how many of those that it reads are still to come. */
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
  return derived.reduce((size, derivation) => size + derivation.views.length, views.size) > declarations.views.size;
}

/** Reports the views that no longer check, if a statement reads them. */
export function refuseFailedViews(run: Run, origin: Origin): void {
  if (!hasFailedViews(run.catalog)) return;
  for (const [name, span] of relationsRead(origin)) {
    reportFailure(run, run.catalog.views.get(name)?.failure, { message: `${quoted(name)} is read here`, span });
  }
}

export function reportBrokenDefinitions(run: Run): void {
  for (const { failure } of run.catalog.policies.values()) reportFailure(run, failure);
  if (hasFailedViews(run.catalog)) for (const { failure } of run.catalog.views.values()) reportFailure(run, failure);
}

function reportFailure(run: Run, failure: Diagnostic | null | undefined, ...notes: Note[]): void {
  if (!failure || run.reportedFailures.has(failure)) return;
  run.reportedFailures.add(failure);
  run.checker.reporter.diagnostics.push({ ...failure, notes: [...(failure.notes ?? []), ...notes] });
}
