import { type HistoryTable, historiesAmong, isHistory } from '../../../core/typed/histories.ts';
import { bag } from '../../../core/typed/type.ts';
import type { Name, Statement } from '../../syntax/ast.ts';
import type { Catalog } from '../catalog/catalog.ts';
import { showStored, splitName } from '../catalog/schema-graph.ts';
import { MAIN } from '../catalog/schemas.ts';
import { quoted } from '../context/wording.ts';
import { fieldsOf, withTimeColumns } from '../run/history-columns.ts';
import { mayRecord } from '../run/history-upkeep.ts';
import { presentName } from '../run/remembering.ts';
import type { Run } from '../run/run.ts';
import { isStillRead, mayTakeName } from '../run/taken-names.ts';
import { afterDeclaration } from '../run/view-upkeep.ts';

export function declareHistory(run: Run, { name, of, span }: Extract<Statement, { kind: 'history' }>): void {
  const { catalog, checker } = run;
  const { declarations, schemas } = catalog;
  const { observations } = checker;
  observations?.useDeclared(of, 'constructs', catalog);
  observations?.declareRelation(name, 'table', catalog);
  const occurrence = observations?.of(name);
  if (occurrence) occurrence.isHistory = true;
  const present = presentName(run, of.text) ?? of.text;
  const old = declarations.tables.get(name.text);
  if (isHistory(old)) {
    observations?.of(name)?.means(bag(observations.rowOf(old)));
    if (old.history.of === present || old.history.written === of.text) return;
    const subject = declarations.views.get(present) ?? declarations.tables.get(present);
    if (subject && isGoing(run, old)) {
      const table = { ...old, history: { ...old.history, of: present, epoch: schemas.epoch, written: of.text } };
      run.change({ declarations: { ...declarations, tables: declarations.tables.set(name.text, table) } });
      run.emit({ kind: 'declare', table, views: [] }, span);
      run.tell(
        `the history ${quoted(name.text)} goes on with ${quoted(of.text)}, in place of ${quoted(old.history.of)}`,
      );
      return;
    }
    const way = catalog.views.has(old.history.of)
      ? `to go on with it, write \`view ${showStored(catalog, old.history.of)} = ${showStored(catalog, of.text)};\``
      : 'give the new history another name';
    run.report({
      code: 'history-redeclared',
      span: of.span,
      message: `${quoted(name.text)} is already the history of ${quoted(old.history.of)}`,
      hint: `${way}; to lose its rows, \`drop\` it first`,
    });
    return;
  }
  if (!mayTakeName(run, name, 'a history', null) || isStillRead(run, name, [MAIN, name.text])) return;
  const subject = declarations.views.get(present) ?? declarations.tables.get(present);
  if (!subject) refuseSubject(run, of);
  if (!subject || !mayRecord(run, name.text, subject, of.span)) {
    run.invalidate(name);
    return;
  }

  const fields = fieldsOf(subject);
  const table = {
    id: catalog.lastTableId + 1,
    name: name.text,
    columns: withTimeColumns(Array.from(fields, ([name, type]) => ({ name, type }))),
    key: [],
    references: [],
    source: null,
    history: { of: present, epoch: schemas.epoch, written: of.text, fields: [...fields.keys()] },
  };
  observations?.of(name)?.means(bag(observations.rowOf(table)));
  run.setName(name.text, { kind: 'relation', declared: name });
  run.change({
    declarations: { ...declarations, tables: declarations.tables.set(name.text, table) },
    lastTableId: table.id,
  });
  run.emit({ kind: 'declare', table, views: [] }, span);
  afterDeclaration(run, name, 'table');
}

/** Whether the history's subject has gone, or is no longer declared by the project that is running: it may have been renamed. */
function isGoing({ catalog, script, project }: Run, table: HistoryTable): boolean {
  const { of } = table.history;
  if (!catalog.views.has(of) && !catalog.declarations.tables.has(of)) return true;
  const outline = script.find((item) => item.project?.outline.name === project)?.project?.outline;
  return !!outline && !!catalog.projects.get(outline.name)?.has(of) && !outline.kinds.has(of);
}

function refuseSubject({ catalog, checker }: Run, of: Name): void {
  const { text, span } = of;
  const entry = catalog.names.get(text);
  const failure = catalog.views.get(text)?.failure;
  if (failure) {
    const message = `the view ${quoted(text)} no longer checks`;
    checker.reporter.report({ code: 'broken-view', span, message, hint: 'redefine it before this statement' });
  } else if (entry ? entry.kind !== 'invalid' : catalog.derived.has(splitName(catalog.schemas, text)[0])) {
    const message = `${quoted(text)} is no view or stored table, so it cannot have a history`;
    checker.reporter.report({
      code: 'no-history',
      span,
      message,
      hint: 'declare a view, and keep the history of that',
    });
  } else if (!entry && !checker.namesAreMissing) {
    const advice = checker.reporter.suggest(of, [...catalog.views.keys(), ...catalog.declarations.tables.keys()]);
    const message = `there is no view or table named ${quoted(text)}`;
    checker.reporter.report({ code: 'unknown-name', span, message, ...advice });
  }
}

/** The histories of the tables and views that pass the test, as a message names them. */
export function historiesOf({ declarations }: Catalog, isSubject: (name: string) => boolean): string[] {
  const found = historiesAmong(declarations.tables).filter(({ history }) => isSubject(history.of));
  return found.map(({ name }) => `the history ${quoted(name)}`);
}
