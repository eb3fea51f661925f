// Read-only queries.

import { type Diagnostic, Rejection } from '../../core/diagnostics/diagnostic.ts';
import type { Expr } from '../../core/typed/expr.ts';
import type { Statement as Checked } from '../../core/typed/statement.ts';
import { Failure } from '../../core/values/failure.ts';
import { type CheckHost, checkRun } from '../../language/checker/script.ts';
import type { Statement } from '../../language/syntax/ast.ts';
import { parseScript } from '../../language/syntax/parse.ts';
import { hasTrait } from '../../language/syntax/traits.ts';
import { unfilledFor } from '../../warehouse/database/unfilled.ts';
import { placed } from '../../warehouse/failures.ts';
import { mayGoToSource, namesRemote, remoteReadOf, withKeptRows } from '../../warehouse/remote/reads.ts';
import { unfilledFailure } from '../../warehouse/remote/views.ts';
import { Execution, undoPoint } from '../../warehouse/runs/execution.ts';
import { Exports } from '../../warehouse/runs/exports.ts';
import { inlineScript } from '../../warehouse/script-files.ts';
import type { Warehouse } from '../../warehouse/warehouse.ts';
import { MAX_RESULTS } from './limits.ts';

function noFiles(): never {
  throw new Failure('read-only', 'a query here reads no files');
}

const WITHOUT_FILES: CheckHost = {
  include: noFiles,
  describeSource: noFiles,
  describeSchema: noFiles,
  isDatabase: noFiles,
};

interface Outputs {
  value(expr: Expr): void;
  text(text: string): void;
}

/** Runs a query, and gives its diagnostics. Its `let`s are thrown away afterwards. */
export async function runQuery(warehouse: Warehouse, text: string, outputs: Outputs): Promise<readonly Diagnostic[]> {
  const file = inlineScript('query', text);
  // This comes before checking, because checking would already read the files that a statement names.
  const refusals = refusalsAmong(parseScript(file).script.statements);
  if (refusals.length > 0) return refusals;
  const { statements, diagnostics } = await checkRun([file], warehouse.catalog, WITHOUT_FILES);
  if (diagnostics.some(({ severity }) => severity === 'error')) return diagnostics;

  const execution = new Execution(
    warehouse.database,
    new Exports(),
    { print: (output) => (output.kind === 'text' ? outputs.text(output.text) : undefined) },
    undefined,
  );
  // A run may be under way, so only what the query itself does is undone.
  const undo = undoPoint(warehouse.database, new Exports());
  try {
    for (const statement of statements) {
      try {
        const [unfilled] = unfilledFor(warehouse.database, statement);
        if (unfilled) throw unfilledFailure(unfilled);
        if (mayGoToSource(statement)) printHeld(warehouse, statement, outputs);
        else if (statement.kind === 'print') outputs.value(statement.value);
        else await execution.run(statement);
      } catch (error) {
        const failure = placed(error, statement.span);
        if (failure instanceof Rejection) return [...diagnostics, ...failure.diagnostics];
        throw failure;
      }
    }
    return diagnostics;
  } finally {
    undo();
  }
}

/** The expressions that a query prints. It must have passed `runQuery` with the same declarations. */
export async function printedBy({ catalog }: Warehouse, text: string): Promise<Expr[]> {
  const { statements } = await checkRun([inlineScript('query', text)], catalog, WITHOUT_FILES);
  return statements.flatMap((statement) => (statement.kind === 'print' ? [statement.value] : []));
}

/** Prints from the rows that traceable views keep. Any other read of a remote table would need its source. */
function printHeld({ database }: Warehouse, statement: Checked, outputs: Outputs): void {
  if (statement.kind !== 'print' || namesRemote(statement.value)) {
    const message = 'this reads a remote table, and the explorer never goes to a source';
    throw new Failure('read-only', message, 'ask a view of the table, or run this with `iql run`');
  }
  const read = remoteReadOf(statement, database.interprets ? null : database.plans);
  withKeptRows(database.standIns, read?.selections ?? [], () => outputs.value(statement.value));
}

function refusalsAmong(statements: readonly Statement[]): Diagnostic[] {
  const forbidden = statements.find((statement) => !hasTrait(statement, 'harmless'));
  if (forbidden) {
    const message = 'the explorer only reads: a query may hold expressions, `let`, `explain` and `assert`';
    const hint = 'run other statements with `iql run`';
    return [{ severity: 'error', code: 'read-only', span: forbidden.span, message, hint }];
  }
  const surplus = statements.filter(({ kind }) => kind === 'print' || kind === 'explain').at(MAX_RESULTS);
  if (!surplus) return [];
  const message = `a query may show at most ${MAX_RESULTS} results`;
  return [{ severity: 'error', code: 'limit', span: surplus.span, message }];
}
