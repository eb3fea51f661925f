import type { Span } from '../../core/diagnostics/diagnostic.ts';
import type { Action } from '../../core/typed/statement.ts';
import { counterexamples } from '../../core/typed/tests.ts';
import { declarePathway, declareSchema, declareTemplate, materialize } from '../pathways/evolution/declare.ts';
import { evolve } from '../pathways/evolution/evolve.ts';
import { explainPathway } from '../pathways/explain.ts';
import { sourceShape } from '../pathways/shapes.ts';
import type { Expression, Statement } from '../syntax/ast.ts';
import { newGlobals } from './catalog/catalog.ts';
import { pathwayNamed } from './catalog/schema-graph.ts';
import type { ScriptStatement } from './context/host.ts';
import { type Scope, topScope } from './context/meaning.ts';
import { checkCondition, checkValue } from './expressions/expression.ts';
import type { Run } from './run/run.ts';
import { refuseFailedViews } from './run/view-upkeep.ts';
import { defineLet, defineView } from './statements/definitions.ts';
import { drop } from './statements/drop.ts';
import { declareHistory } from './statements/histories.ts';
import { asksForMissing, checkMissing } from './statements/missing.ts';
import { checkLocation, refuseBadVariable } from './statements/options.ts';
import { declarePolicy } from './statements/policies.ts';
import { callOfUnpublish, publish, unpublish } from './statements/publications.ts';
import { readSources } from './statements/reading.ts';
import { declareTable } from './statements/tables.ts';
import { checkDelete, checkInsert, checkUpdate } from './statements/writes.ts';

/** Checks one statement, and emits its actions. Only one that has to ask a source gives a promise. */
export function checkStatement(
  run: Run,
  statement: ScriptStatement['statement'],
  folder: string,
): Promise<void> | void {
  run.checker.forgetOutdatedDescriptions();
  switch (statement.kind) {
    case 'table':
      return declareTable(run, statement, folder);
    case 'schema':
      return declareSchema(run, statement, folder);
    case 'pathway':
      return declarePathway(run, statement);
    case 'template':
      return declareTemplate(run, statement);
    case 'materialize':
      return materialize(run, statement);
    case 'evolve':
      return evolve(run, statement, folder);
    case 'let':
      return defineLet(run, statement);
    case 'view':
      return defineView(run, statement);
    case 'history':
      return declareHistory(run, statement);
    case 'drop':
      return drop(run, statement.name, statement.span);
    case 'refresh':
    case 'poll':
    case 'reload':
      return readSources(run, statement);
    case 'policy':
      return declarePolicy(run, statement);
    case 'publish':
      return publish(run, statement, folder, (name) =>
        materialize(run, { kind: 'materialize', name, span: statement.span }),
      );
    case 'unpublish': {
      const call = callOfUnpublish(run, statement);
      return call ? checkReading(run, call, folder) : unpublish(run, statement);
    }
    case 'begin':
      return begin(run, statement.span);
    case 'commit':
    case 'rollback':
      return endBlock(run, statement.kind, statement.span);
    case 'verify':
      return run.emit(
        { kind: 'verify', checks: [...run.catalog.derived.values()].flatMap(({ checks }) => checks) },
        statement.span,
      );
    case 'error':
      if (statement.declares) run.checker.observations?.declare(statement.declares, 'let');
      return statement.declares ? run.invalidate(statement.declares) : undefined;
    default:
      return checkReading(run, statement, folder);
  }
}

type Reading = Extract<
  Statement,
  { kind: 'print' | 'explain' | 'assert' | 'insert' | 'upsert' | 'update' | 'delete' | 'export' }
>;

/** The statements that compute something, and so read tables and views. */
function checkReading(run: Run, statement: Reading, folder: string): void {
  const globals = newGlobals(run.names);
  const action = actionOf(run, statement, topScope(globals), folder);
  refuseFailedViews(run, globals);
  if (action) run.emit(action, statement.span);
}

function actionOf(run: Run, statement: Reading, scope: Scope, folder: string): Action | null {
  const { checker } = run;
  switch (statement.kind) {
    case 'print':
      return { kind: 'print', value: checkValue(checker, 'printing', statement.value, scope) };
    case 'explain':
      if (asksForMissing(checker, statement.value, scope)) return checkMissing(checker, statement.value, scope);
      return pathwayExplained(run, statement.value) ?? queryExplained(run, statement.value, scope);
    case 'export': {
      const value = checkValue(checker, '`export`', statement.value, scope);
      refuseBadVariable(checker, statement.target, 'REPORT');
      return { kind: 'export', value, target: checkLocation(checker, statement.target, folder, 'export') };
    }
    case 'assert': {
      const condition = checkCondition(checker, '`assert`', statement.value, scope);
      return { kind: 'assert', condition, evidence: checker.evidence.get(condition) ?? counterexamples(condition) };
    }
    case 'insert':
    case 'upsert':
      return checkInsert(checker, statement, scope);
    case 'update':
      return checkUpdate(checker, statement, scope);
    case 'delete':
      return checkDelete(checker, statement, scope);
  }
}

function queryExplained({ checker }: Run, syntax: Expression, scope: Scope): Action {
  const value = checkValue(checker, '`explain`', syntax, scope);
  return { kind: 'explain', value, traced: checker.traced.get(value) };
}

function pathwayExplained({ catalog }: Run, value: Expression): Action | null {
  const pathway = value.kind === 'name' && pathwayNamed(catalog.schemas, value.name.text);
  const derivedSchema = pathway && catalog.derived.get(pathway.name);
  return derivedSchema
    ? { kind: 'describe', text: explainPathway(pathway, derivedSchema, sourceShape(catalog, pathway.from)) }
    : null;
}

function begin(run: Run, span: Span): void {
  if (run.block) {
    const notes = [{ message: 'the open block begins here', span: run.block.span }];
    const hint = 'end the open block with `commit;` or `rollback;` first';
    run.report({ code: 'nested-block', span, message: 'blocks do not nest', notes, hint });
    return;
  }
  run.block = { span, catalog: run.catalog };
  run.emit({ kind: 'begin' }, span);
}

function endBlock(run: Run, kind: 'commit' | 'rollback', span: Span): void {
  if (!run.block) {
    const hint = 'a run commits by itself when it succeeds; only a block that starts with `begin;` needs an end';
    run.report({ code: 'no-block', span, message: `\`${kind}\` has no \`begin\` before it`, hint });
    return;
  }
  if (kind === 'rollback') {
    const { catalog } = run.block;
    if (catalog.declarations !== run.catalog.declarations || catalog.derived !== run.catalog.derived)
      run.checker.forgetRelations();
    run.change({ ...catalog, lastTableId: run.catalog.lastTableId });
  }
  run.block = null;
  run.emit({ kind }, span);
}
