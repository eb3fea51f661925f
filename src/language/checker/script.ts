import type { Diagnostic, SourceFile } from '../../core/diagnostics/diagnostic.ts';
import { constant } from '../../core/typed/build.ts';
import type { Statement } from '../../core/typed/statement.ts';
import type { Type } from '../../core/typed/type.ts';
import { invariant } from '../../core/values/invariant.ts';
import type { Value } from '../../core/values/value.ts';
import { withSqlPhrases } from '../syntax/mistakes/sql-phrases.ts';
import { parseExpression } from '../syntax/parse.ts';
import { withoutPasswords } from '../syntax/passwords.ts';
import { ProjectUpkeep } from './again/projects.ts';
import { Rerun } from './again/rerun.ts';
import { StaleViews } from './again/stale-views.ts';
import { WatchedWrites } from './again/watched-writes.ts';
import { type Catalog, forgetUnusedNames } from './catalog/catalog.ts';
import { nameOutsideScripts } from './catalog/definitions.ts';
import { misusedGroupValues } from './context/group-values.ts';
import type { CheckHost, ScriptFile, ScriptStatement } from './context/host.ts';
import { LimitPassed } from './limits.ts';
import { HistoryUpkeep } from './run/history-upkeep.ts';
import { passOverKnownView } from './run/known-views.ts';
import { withReasonLeftOut } from './run/left-out.ts';
import { type OpenBlock, Run } from './run/run.ts';
import { namesDeclaredBy, Scripts } from './run/scripts.ts';
import { DeclaredNames, mayTakeName } from './run/taken-names.ts';
import { endsTheSame } from './run/unchanged.ts';
import { reportBrokenDefinitions } from './run/view-upkeep.ts';
import { withWhyText } from './run/why-text.ts';
import { observeSchemaNames } from './schema-observations.ts';
import { settlePublications } from './statements/publications.ts';

export { type Catalog, EMPTY_CATALOG } from './catalog/catalog.ts';
export type { CheckHost, OpenBlock, ScriptFile, ScriptStatement };

/** A name for one run only. The views and `let`s that use it keep it. */
export type Binding = { readonly name: string } & (
  | /** A `let` before the first file. */ { readonly expression: SourceFile }
  | { readonly type: Type; readonly value: Value }
);

export interface CheckedRun {
  readonly statements: Statement[];
  readonly catalog: Catalog;
  readonly block: OpenBlock | null;
  /** If there is an error among them, neither the statements nor the catalog may be used. */
  readonly diagnostics: Diagnostic[];
}

/** Parses and checks the files as one run. If `block` is given, even as null, they may leave a `begin` open. */
export async function checkRun(
  files: readonly ScriptFile[],
  catalog: Catalog,
  host: CheckHost,
  bindings: readonly Binding[] = [],
  block?: OpenBlock | null,
): Promise<CheckedRun> {
  const scripts = new Scripts(host, catalog);
  for (const file of files) scripts.add(file);
  const lets = bindings.flatMap((binding) =>
    'expression' in binding ? statementOfLet(binding.name, binding.expression) : [],
  );
  const run = new Run(catalog, host, [...lets, ...(host.select?.(scripts.statements) ?? scripts.statements)]);
  run.block = block ?? null;
  for (const binding of bindings) if (!('expression' in binding)) bindValue(run, binding);
  const watched = host.watch && new WatchedWrites(run, [...lets, ...scripts.statements]);
  const isWhole = await checkStatements(run, scripts, new Rerun(run, watched));
  if (isWhole) {
    if (run.block && block === undefined) {
      const hint = 'end it with `commit;` or `rollback;`';
      run.report({
        code: 'unfinished-block',
        span: run.block.span,
        message: 'the script ends inside this block',
        hint,
      });
    }
    if (!run.block) reportBrokenDefinitions(run);
  }
  for (const { name } of bindings) {
    const isDeclared = scripts.statements.some((item) =>
      namesDeclaredBy(item.statement).some(({ text }) => text === name),
    );
    const kind = run.catalog.names.get(name)?.kind;
    if (kind === 'value' || (kind === 'let' && !isDeclared)) run.setName(name, catalog.names.get(name));
  }
  // An editor goes on to offer the names that each definition can see.
  if (!host.observations) run.globals.forEach(forgetUnusedNames);
  return {
    statements: run.statements,
    catalog: endsTheSame(catalog, run.catalog) ? catalog : run.catalog,
    block: run.block,
    diagnostics: withoutPasswords(
      run.checker.reporter.diagnostics.map((it) => withProjectHint(files, withReasonLeftOut(run.catalog, it))),
    ),
  };
}

/** A file of a project that is run alone lacks what the others declare. */
function withProjectHint(files: readonly ScriptFile[], diagnostic: Diagnostic): Diagnostic {
  if (diagnostic.code !== 'unknown-name') return diagnostic;
  const folder = files.find((file) => file === diagnostic.span.file)?.findProject?.();
  if (!folder) return diagnostic;
  const hint = `this file is part of a project: give its folder, \`${folder}\`, in place of the file`;
  return { ...diagnostic, hint: diagnostic.hint ? `${diagnostic.hint}\n${hint}` : hint };
}

function bindValue(run: Run, { name, type, value }: Extract<Binding, { type: Type }>): void {
  const declared = nameOutsideScripts(name);
  if (mayTakeName(run, declared, 'a bound value', null))
    run.setName(name, { kind: 'value', value: constant(type, value), declared });
}

function statementOfLet(name: string, expression: SourceFile): ScriptStatement {
  const file = { ...expression, folder: '', identity: null };
  const { expression: value, diagnostics: mistakes } = parseExpression(file);
  const span = { file, start: 0, end: file.text.length };
  const statement = { kind: 'let', name: nameOutsideScripts(name), parameters: [], value, span } as const;
  return { statement, file, mistakes, key: '', once: null };
}

/** Checks the statements in order. Gives false if a limit stopped it before the end. */
async function checkStatements(run: Run, scripts: Scripts, rerun: Rerun): Promise<boolean> {
  const { checker } = run;
  const { diagnostics } = checker.reporter;
  const names = new DeclaredNames(scripts);
  const projects = new ProjectUpkeep(run);
  const histories = new HistoryUpkeep(run);
  const stale = new StaleViews(run);
  for (const [position, item] of run.script.entries()) {
    run.position = position;
    const reportedBefore = diagnostics.length;
    diagnostics.push(...item.mistakes);
    checker.namesAreMissing ||= !!item.lacksNames;
    names.check(run, item);
    if (passOverKnownView(run)) {
      stale.afterStatement();
      continue;
    }
    diagnostics.push(...misusedGroupValues(item.statement));
    const before = run.catalog;
    if (!(await checkWithinLimits(run, rerun, histories))) return false;
    await projects.after(before);
    stale.afterStatement();
    invariant(checker.nesting === 0 && !checker.step, 'checking a statement leaves no expression or step half done');
    if (diagnostics.length > reportedBefore) {
      const isOwn = (name: string) => run.catalog.names.has(name);
      for (const found of withSqlPhrases(item.statement.span, diagnostics.splice(reportedBefore), isOwn))
        diagnostics.push(found);
    }
    for (let i = reportedBefore; i < diagnostics.length; i++) {
      diagnostics[i] = withWhyText(run.catalog, item.statement.span, diagnostics[i]);
    }
    if (diagnostics.length > reportedBefore + 1) {
      for (const found of diagnostics.splice(reportedBefore).sort(byPlace)) diagnostics.push(found);
    }
  }
  rerun.finish();
  stale.finish();
  if (run.script.length > 0 && run.catalog.publications.length > 0) settlePublications(run, run.current.statement.span);
  return true;
}

function byPlace({ span: a }: Diagnostic, { span: b }: Diagnostic): number {
  return a.file === b.file ? a.start - b.start : 0;
}

/** Checks the current statement. Gives false, after a report, if it passes a limit. */
async function checkWithinLimits(run: Run, rerun: Rerun, histories: HistoryUpkeep): Promise<boolean> {
  if (run.host.pause) await run.host.pause();
  const { statement } = run.current;
  const { observations } = run.checker;
  if (observations) observations.statement = statement.span;
  run.checker.allowInliningFor(statement.span);
  try {
    const before = run.catalog;
    await rerun.check();
    histories.afterStatement(statement.span);
    if (observations) observeSchemaNames(observations, statement, before);
    return true;
  } catch (error) {
    if (!(error instanceof LimitPassed)) throw error;
    run.checker.reporter.diagnostics.push(error.at(statement.span));
    return false;
  }
}
