import type { Span } from '../../../core/diagnostics/diagnostic.ts';
import { readsOf } from '../../pathways/shapes.ts';
import type { Name, Statement } from '../../syntax/ast.ts';
import { withValueOf } from '../../syntax/unparsed.ts';
import { type LetDefinition, newGlobals, SYSTEM, viewSchema, withView } from '../catalog/catalog.ts';
import { evolutionsSince } from '../catalog/evolutions.ts';
import { MAIN } from '../catalog/schemas.ts';
import { isLibraryName } from '../context/library.ts';
import { topScope } from '../context/meaning.ts';
import { quoted } from '../context/wording.ts';
import { checkDefinition, checkView } from '../expressions/expression.ts';
import { refuseTrace } from '../expressions/trace.ts';
import { repeats } from '../run/known-views.ts';
import { tellOfKeeping } from '../run/remembering.ts';
import type { Run } from '../run/run.ts';
import { isStillRead, mayTakeName } from '../run/taken-names.ts';
import { sameDefinition, sameWords } from '../run/unchanged.ts';
import { propagateDeclaration, recheckAbove, refuseFailedViews } from '../run/view-upkeep.ts';

export function defineLet(run: Run, { name, parameters, value, span }: Extract<Statement, { kind: 'let' }>): void {
  const globals = newGlobals(run.names, name.text);
  run.globals.push(globals);
  const written: LetDefinition = {
    kind: 'let',
    name: name.text,
    declared: name,
    statement: span,
    parameters,
    value,
    globals,
  };
  const meaning = checkDefinition(run.checker, name.text, written, topScope(globals));
  const definition = run.keepsUnchanged ? run.knownLets.first(written) : written;
  run.checker.lets.set(definition, meaning);
  run.checker.memory?.noteLet(run.checker, definition, span);
  run.checker.observations?.declare(name, 'let', meaning);
  if (mayTakeName(run, name, 'a `let`', null)) run.setName(name.text, definition);
}

export function defineView(run: Run, statement: Extract<Statement, { kind: 'view' }>): void {
  const { name, span, traceable, test } = statement;
  const { catalog } = run;
  const old = catalog.views.get(name.text);
  const isNew = !old;
  // A view may hide a library function, as in `view sum = sum t.x`. On a rerun, the name must still mean the function.
  const fromLibrary = run.current.library ?? [...(old?.globals.library ?? []), ...(isNew ? [] : [name.text])];
  const names = run.names.deleteAll(
    fromLibrary.filter((used) => isLibraryName(used) && catalog.names.get(used)?.kind === 'relation'),
  );
  const epoch = Math.min(run.checker.epoch, catalog.schemas.epoch);
  const tellIfOlder = (reads: ReadonlyMap<string, Span>) => {
    if (epoch === catalog.schemas.epoch) return;
    const isOlder = [...reads.keys()].some((read) => evolutionsSince(catalog.schemas, read, epoch).length > 0);
    if (isOlder && old?.epoch === epoch) tellOfKeeping(run, name.text);
  };
  if (old?.epoch === epoch && run.keepsUnchanged && repeats(statement, names, old)) {
    tellIfOlder(old.reads);
    run.emit({ kind: 'unchanged', names: [name.text] }, span);
    return;
  }

  const globals = newGlobals(names, name.text);
  run.globals.push(globals);
  const subject = test ? 'a test' : 'a view';
  const check = () => {
    const checked = checkView(run.checker, statement, topScope(globals));
    refuseTrace(run.checker, globals, subject);
    return checked;
  };
  const { diagnostics } = run.checker.reporter;
  const reported = diagnostics.length;
  const definition = run.checker.memory?.definition(run.checker, span, globals, check) ?? check();
  // A view that a migration broke stays broken until it is edited. Its failure names the cause, so that is kept.
  const isUnmended = old?.failure?.code === 'source-changed' && sameWords(old, span);
  if (isUnmended && (diagnostics.splice(reported).length > 0 || sameDefinition(old, { ...old, globals }))) return;
  run.checker.observations?.declareRelation(name, 'view', catalog);
  const occurrence = run.checker.observations?.of(name);
  occurrence?.means(definition);
  if (occurrence) occurrence.test = test;
  if (!mayTakeName(run, name, subject, 'view') || (isNew && isStillRead(run, name, [MAIN, name.text]))) return;

  const reads = readsOf(globals, epoch, catalog);
  const systemRead = reads.get(SYSTEM);
  if (systemRead) {
    const hint = 'the system tables describe the views, so they are for queries only';
    run.report({ code: 'system-in-view', span: systemRead, message: `${subject} cannot read a system table`, hint });
  }
  if (!isNew && refuseCycle(run, name, reads)) return;
  refuseFailedViews(run, globals);

  const parts = {
    name: name.text,
    declared: name,
    statement: span,
    globals,
    reads,
    epoch,
    failure: null,
    traceable,
    test,
  };
  const view = withValueOf(parts, statement);
  tellIfOlder(reads);
  if (old && !old.failure && run.keepsUnchanged && sameDefinition(old, view)) {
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
    hint: 'to follow chains of rows, use `expand` or `closure`',
  });
  return true;
}
