// The `policy` statement.

import type { Span } from '../../../core/diagnostics/diagnostic.ts';
import type { Expr } from '../../../core/typed/expr.ts';
import type { TableSchema } from '../../../core/typed/schema.ts';
import { fieldsUsed } from '../../../core/typed/traverse.ts';
import type { Setting, Statement } from '../../syntax/ast.ts';
import { newGlobals, type PolicyDefinition, withPolicy } from '../catalog/catalog.ts';
import { followTable } from '../catalog/evolutions.ts';
import type { HistoryEntry } from '../catalog/history.ts';
import { qualified, splitName } from '../catalog/schema-graph.ts';
import { isRemoval, PRESENT, type Step } from '../catalog/schemas.ts';
import type { Checker } from '../context/checker.ts';
import { topScope } from '../context/meaning.ts';
import { reportUnknownTable } from '../context/unknown-names.ts';
import { listedNames, quoted } from '../context/wording.ts';
import { checkValue } from '../expressions/expression.ts';
import { checkPolicy, millisecondsOf } from '../expressions/policy.ts';
import { throughRenames } from '../run/policy-upkeep.ts';
import { epochBefore, noteDeclaration, remember } from '../run/remembering.ts';
import type { Run } from '../run/run.ts';
import { samePolicy } from '../run/unchanged.ts';
import { refuseRepeats } from './types.ts';

const FIELDS = ['critical', 'backlog', 'every'];

export function declarePolicy(run: Run, { table: name, settings, span }: Extract<Statement, { kind: 'policy' }>): void {
  const { checker, catalog } = run;
  const { reporter } = checker;
  checker.observations?.useDeclared(name, 'tables', catalog);
  if (keepEvolvedPolicy(run, span)) return;
  const [schema, own] = splitName(catalog.schemas, name.text);
  // A new policy above steps that have happened names its table and columns as they were before those.
  const isNew = !catalog.history.has(run.current.key);
  const isOnTable = (step: HistoryEntry) => step.schema === schema && !!step.names?.includes(own);
  const epoch = Math.min(catalog.schemas.epoch, isNew ? epochBefore(run, isOnTable) : PRESENT);
  const followed = followTable(catalog.schemas, schema, own, epoch);
  if (followed.name === null) return;
  const present = qualified(schema, followed.name);
  const table = catalog.declarations.tables.get(present);
  const old = catalog.policies.get(present);
  if (!table && !catalog.declarations.views.has(name.text) && !catalog.schemas.definitions.has(name.text)) {
    reportUnknownTable(checker, name, catalog.names);
    return;
  }
  if (!table || !(table.source || (old && settings.length === 0))) {
    const message = `a policy is for a table with a source, but ${quoted(name.text)} ${table ? 'has none' : 'is no stored table'}`;
    run.report({ code: 'no-source', span: name.span, message });
    return;
  }
  const problemsBefore = reporter.problemCount;
  const written = settings.length > 0 ? definitionOf(checker, settings) : null;
  const definition = written && throughRenames(written, renamesRead(run, written, table, followed.reverse));
  const policy = definition && checkPolicy(checker, definition, table);
  if (reporter.problemCount > problemsBefore) return;
  const isUnchanged =
    old && definition ? !old.failure && run.keepsUnchanged && samePolicy(old, definition) : !old && !definition;
  noteDeclaration(
    run,
    run.current.key,
    { kind: 'policy', schema, name: followed.name, epoch: catalog.schemas.epoch },
    !isUnchanged,
  );
  if (followed.reverse.length > 0) remember(run, run.current.key, { kind: 'policy', schema, name: own, epoch });
  if (isUnchanged) return;
  run.change(withPolicy(run.catalog, present, definition, policy));
  run.emit({ kind: 'policy', table }, span);
}

/** The columns that a policy reads, each by its name before the steps with these reverses and by its name now. */
function renamesRead(run: Run, written: PolicyDefinition, table: TableSchema, reverse: readonly Step[]) {
  if (!written.critical || reverse.length === 0) return [];
  const all = table.columns.flatMap(({ name }): [string, string][] => {
    let former = name;
    for (const { verb, attribute, newName } of reverse.toReversed()) {
      if (attribute !== former) continue;
      if (verb === 'rename') former = newName ?? former;
      else if (isRemoval(verb)) return [];
    }
    return [[former, name]];
  });
  const { checker } = run.trial();
  const { critical } = checkPolicy(checker, throughRenames(written, all), table);
  if (!critical || checker.reporter.problemCount > 0) return all;
  const read = Array.from(fieldsUsed(critical.row, [critical.condition]), (place) => table.columns[place].name);
  return all.filter(([, now]) => read.includes(now));
}

/** Keeps a policy that an evolution has adapted, and only updates its `let`s. Gives false for any other policy. */
function keepEvolvedPolicy(run: Run, span: Span): boolean {
  const { history, schemas, policies, declarations, names } = run.catalog;
  const taken = history.get(run.current.key);
  const followed = taken && followTable(schemas, taken.schema, taken.name, taken.epoch);
  if (!followed || followed.reverse.length === 0) return false;
  const table = declarations.tables.get(qualified(taken.schema, followed.name ?? ''));
  const old = table && policies.get(table.name);
  if (!old?.critical || !table) return true;
  const definition = { ...old, critical: { ...old.critical, globals: newGlobals(names) } };
  const policy = checkPolicy(run.checker, definition, table);
  if (samePolicy(old, definition)) return true;
  run.change(withPolicy(run.catalog, table.name, definition, policy));
  run.emit({ kind: 'policy', table }, span);
  return true;
}

function definitionOf(checker: Checker, settings: readonly Setting[]): PolicyDefinition {
  const { reporter, catalog } = checker;
  const names = settings.map(({ name }) => name);
  refuseRepeats(reporter, names, 'option');
  for (const name of names) {
    checker.observations?.useWord(name, 'option', FIELDS);
    if (FIELDS.includes(name.text)) continue;
    const advice = reporter.suggest(name, FIELDS) ?? { hint: `its fields are ${listedNames(FIELDS)}` };
    const message = `a policy has no field ${quoted(name.text)}`;
    reporter.report({ code: 'unknown-option', span: name.span, message, ...advice });
  }
  const written = (field: string) => settings.find(({ name }) => name.text === field)?.value;
  const constant = <T>(field: string, wanted: string, read: (given: Expr) => T | null): T | null => {
    const value = written(field);
    if (!value) return null;
    const given = checkValue(checker, quoted(field), value, topScope(newGlobals(catalog.names)));
    const result = read(given);
    if (result === null && given.type.kind !== 'unknown')
      reporter.report({ code: 'invalid-policy', span: value.span, message: `${quoted(field)} needs ${wanted}` });
    return result;
  };
  const critical = written('critical');
  return {
    critical: critical ? { text: critical.span, value: critical, globals: newGlobals(catalog.names) } : null,
    backlog: constant('backlog', 'a number above 0, written out, such as 0.2', shareOf),
    every: constant('every', "a duration above 0, such as '30s', '15m', '24h' or '7d'", (given) =>
      given.kind === 'constant' && typeof given.value === 'string' && millisecondsOf(given.value) ? given.value : null,
    ),
    failure: null,
  };
}

function shareOf(given: Expr): number | null {
  if (given.kind !== 'constant') return null;
  const { type, value } = given;
  if (type.kind !== 'int' && type.kind !== 'float' && type.kind !== 'decimal') return null;
  const share = type.kind === 'decimal' ? Number(`${value}e-${type.scale}`) : Number(value);
  return share > 0 && Number.isFinite(share) ? share : null;
}
