import { rowCount, showValue } from '../../core/conversions/show.ts';
import { Rejection } from '../../core/diagnostics/diagnostic.ts';
import { keptViews } from '../../core/typed/constraints.ts';
import { type Expr, readView } from '../../core/typed/expr.ts';
import type { ViewSchema } from '../../core/typed/schema.ts';
import type { Evidence, PossibleLoss, RestoreCheck } from '../../core/typed/statement.ts';
import { type CollectionType, isCollection, showName, type Type } from '../../core/typed/type.ts';
import { difference } from '../../core/values/collections.ts';
import { Failure } from '../../core/values/failure.ts';
import { same, type Value } from '../../core/values/value.ts';
import { Reference } from '../../engine/reference.ts';
import type { Database, Queries } from '../database/database.ts';

const ROWS_SHOWN = 5;

export function assert(queries: Queries, condition: Expr, evidence: Evidence | null): void {
  const result = queries.value(condition);
  if (result === true) return;
  const show = (expr: Expr) => showValue(queries.value(expr), expr.type);
  let message = result === null ? 'the assertion is null, not true' : 'the assertion does not hold';
  if (evidence?.kind === 'sides') message += `\n  left:  ${show(evidence.left)}\n  right: ${show(evidence.right)}`;
  if (evidence?.kind === 'rows' && isCollection(evidence.rows.type)) {
    const rows = queries.value(evidence.rows) as readonly Value[];
    message += `: found ${rowCount(rows.length)}${listed(rows, evidence.rows.type.element)}`;
  }
  throw new Failure('assertion', message);
}

/** Compares every view with what the interpreter makes of its definition. */
export function verify(database: Database): void {
  const reference = new Reference(database);
  const recomputed = new Map<ViewSchema, Value>();
  for (const view of keptViews(database.declarations).values()) {
    // The difference of a history that this run has changed is built only at its end.
    if (view.feeds && database.history.latest(view.name) !== view) continue;
    const { type } = view.definition;
    const stored = database.value(readView(view));
    const expected = reference.value(readView(view), recomputed);
    if (same(stored, expected)) continue;
    let detail = `\n  stored:     ${showValue(stored, type)}\n  recomputed: ${showValue(expected, type)}`;
    if (type.kind === 'bag' && Array.isArray(stored) && Array.isArray(expected)) {
      detail = `\nmissing:${listed(difference(expected, stored), type.element)}\nextra:${listed(difference(stored, expected), type.element)}`;
    }
    throw new Failure(
      'verification',
      `view ${showName(view.name)} differs from its definition${detail}`,
      'this is a fault in iql',
    );
  }
}

/** Fails at the first `delete` step whose query does not give back exactly what it removes. */
export function checkRestorable(queries: Queries, checks: readonly RestoreCheck[]): void {
  for (const { construct, span, extent, restored } of checks) {
    const [had, given] = [extent, restored].map((rows) => queries.value(rows) as readonly Value[]);
    if (same(had, given)) continue;
    const { element } = extent.type as CollectionType;
    const show = (rows: readonly Value[], fate: string) =>
      rows.length > 0 ? `\n${rowCount(rows.length)} would be ${fate}:${listed(rows, element)}` : '';
    const message = `the query does not give ${construct} back${show(difference(had, given), 'lost')}${show(difference(given, had), 'invented')}`;
    const hint = 'correct the query or the data: unlike `contract`, a `delete` must lose nothing';
    throw new Rejection([{ severity: 'error', code: 'lossy-delete', span, message, hint }]);
  }
}

/** Gives a line for each thing whose value an evolution has changed. */
export function lossesAmong(queries: Queries, possibleLosses: readonly PossibleLoss[]): string[] {
  return possibleLosses.flatMap(({ subject, finding = 'lost data', before, after }) =>
    same(queries.value(before), queries.value(after)) ? [] : [`${subject} ${finding}`],
  );
}

function listed(rows: readonly Value[], type: Type): string {
  const lines = rows.slice(0, ROWS_SHOWN).map((row) => `\n  ${showValue(row, type)}`);
  return lines.join('') + (rows.length > ROWS_SHOWN ? '\n  …' : '');
}
