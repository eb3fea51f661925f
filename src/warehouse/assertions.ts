import type { Expr } from '../core/expr.ts';
import type { ViewSchema } from '../core/schema.ts';
import type { Evidence } from '../core/statement.ts';
import { isCollection, showName, type Type } from '../core/type.ts';
import { type Evaluator, readView } from '../engine/evaluator.ts';
import { Reference } from '../engine/reference.ts';
import { difference } from '../runtime/collections.ts';
import { Failure } from '../runtime/failure.ts';
import { same, type Value } from '../runtime/value.ts';
import { rowCount, showValue } from '../values/show.ts';
import type { Database } from './database.ts';

const ROWS_SHOWN = 5;

export function assert(evaluator: Evaluator, condition: Expr, evidence: Evidence | null): void {
  const result = evaluator.value(condition);
  if (result === true) return;
  const show = (expr: Expr) => showValue(evaluator.value(expr), expr.type);
  let message = result === null ? 'the assertion is null, not true' : 'the assertion does not hold';
  if (evidence?.kind === 'sides') message += `\n  left:  ${show(evidence.left)}\n  right: ${show(evidence.right)}`;
  if (evidence?.kind === 'rows' && isCollection(evidence.rows.type)) {
    const rows = evaluator.value(evidence.rows) as readonly Value[];
    message += `: found ${rowCount(rows.length)}${listed(rows, evidence.rows.type.element)}`;
  }
  throw new Failure('assertion', message);
}

export function verify(database: Database): void {
  const reference = new Reference(database);
  const recomputed = new Map<ViewSchema, Value>();
  for (const view of database.declarations.views.values()) {
    const { type } = view.definition;
    const stored = database.evaluator.value(readView(view));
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

function listed(rows: readonly Value[], type: Type): string {
  const lines = rows.slice(0, ROWS_SHOWN).map((row) => `\n  ${showValue(row, type)}`);
  return lines.join('') + (rows.length > ROWS_SHOWN ? '\n  …' : '');
}
