import {
  type Collection,
  comprehension,
  field,
  filter,
  generator,
  orEmpty,
  struct,
} from '../../../core/typed/build.ts';
import type { Expr, Qualifier } from '../../../core/typed/expr.ts';
import { isLive, type TableSchema } from '../../../core/typed/schema.ts';
import type { Action } from '../../../core/typed/statement.ts';
import { bag, INT, tuple } from '../../../core/typed/type.ts';
import type { Expression, Name, Statement } from '../../syntax/ast.ts';
import { SYSTEM } from '../catalog/catalog.ts';
import { splitName } from '../catalog/schema-graph.ts';
import type { Checker } from '../context/checker.ts';
import { type Scope, UNKNOWN_VALUE, withLocal } from '../context/meaning.ts';
import { reportUnknownColumn, reportUnknownTable } from '../context/unknown-names.ts';
import { quoted } from '../context/wording.ts';
import { checkCondition, checkValue } from '../expressions/expression.ts';
import { readLike } from '../expressions/passed-values.ts';
import { checkListedRows, misfitOfColumn, rowsFor } from '../expressions/rows.ts';
import { withinLimits } from '../limits.ts';
import { FormerTable } from './former-table.ts';
import { refuseRepeats } from './types.ts';

type Write<Kind> = Statement & { readonly kind: Kind };

export function checkInsert(checker: Checker, statement: Write<'insert' | 'upsert'>, scope: Scope): Action | null {
  const { kind } = statement;
  const former = FormerTable.of(checker, statement.table);
  const table = former?.known ?? writableTable(checker, statement.table);
  const given =
    table && table.columns.length > 1 && statement.rows.kind === 'list'
      ? checkListedRows(checker, table, statement.rows.items, scope)
      : checkValue(checker, `\`${kind}\``, statement.rows, scope);
  if (!table) return null;
  if (kind === 'upsert' && table.key.length === 0) {
    const message = `\`upsert\` needs a key, but ${quoted(table.name)} has none`;
    checker.reporter.report({ code: 'no-key', span: statement.table.span, message, hint: 'use `insert`' });
  }
  const rows = rowsFor(checker, table, given, statement.rows);
  if (!former || !rows) return rows && { kind, table, rows };
  const stored = former.target();
  return stored && { kind, table: stored, rows: former.written(rows, kind) };
}

export function checkUpdate(checker: Checker, statement: Write<'update'>, outer: Scope): Action | null {
  const { table, former, qualifiers, number, row, scope } = chosenRows(checker, statement, outer);
  const columns = (former?.known ?? table)?.columns ?? [];
  const names = columns.map(({ name }) => name);
  const values = new Map<number, Expr>();
  const assigned = statement.assignments.map(({ name }) => name);
  refuseRepeats(checker.reporter, assigned, 'column');
  for (const { name, value } of statement.assignments) {
    const checked = checkValue(checker, 'a column', value, scope);
    if (table) checker.observations?.useColumn(name, table);
    const index = names.indexOf(name.text);
    if (index >= 0) {
      const given = readLike(checked, columns[index].type);
      checker.observations?.meet(columns[index].type, given.type);
      const misfit = misfitOfColumn(columns[index], given.type);
      if (misfit) checker.reporter.report({ ...misfit, span: value.span });
      values.set(index, given);
    } else if (table || former) reportUnknownColumn(checker, statement.table.text, names, name);
  }
  if (!table) return null;
  const fields = former?.updated(row, values) ?? columns.map((_, i) => values.get(i) ?? field(row, i));
  return { kind: 'update', table, changes: withinLimits(comprehension(qualifiers, struct([number, struct(fields)]))) };
}

export function checkDelete(checker: Checker, statement: Write<'delete'>, scope: Scope): Action | null {
  const { table, qualifiers, number } = chosenRows(checker, statement, scope);
  return table && { kind: 'delete', table, rows: comprehension(qualifiers, number) };
}

interface ChosenRows {
  readonly table: TableSchema | null;
  readonly former: FormerTable | undefined;
  readonly qualifiers: Qualifier[];
  readonly number: Expr;
  /** The row in the table's present shape, even if the statement sees an earlier one. */
  readonly row: Expr;
  readonly scope: Scope;
}

/** Builds the qualifiers `{number, row} <- the numbered table; where` of an `update` or a `delete`. */
function chosenRows(
  checker: Checker,
  written: { readonly table: Name; readonly row: Name | null; readonly where: Expression | null },
  outer: Scope,
): ChosenRows {
  const former = FormerTable.of(checker, written.table);
  const table = former ? former.target() : writableTable(checker, written.table);
  const source: Collection = table
    ? { kind: 'table', type: bag(tuple([INT, checker.rowOf(table)])), table, numbered: true }
    : orEmpty(UNKNOWN_VALUE);
  const loop = generator(written.row?.text ?? 'row', source);
  const row = field(loop.variable, 1);
  if (written.row) checker.observations?.declare(written.row, 'local', row);
  const scope = written.row ? withLocal(outer, written.row, former?.asKnown(row) ?? row) : outer;
  checker.unnamedRow = written.row ? null : table;
  const conditions = written.where ? [filter(checkCondition(checker, '`where`', written.where, scope))] : [];
  checker.unnamedRow = null;
  return { table, former, qualifiers: [loop, ...conditions], number: field(loop.variable, 0), row, scope };
}

function writableTable(checker: Checker, name: Name): TableSchema | null {
  const { declarations, views, names, schemas, derived } = checker.catalog;
  checker.observations?.useDeclared(name, 'tables', checker.catalog);
  const table = declarations.tables.get(name.text);
  if (table && !table.source && !table.history) return table;
  const refuse = (reason: string, hint?: string) => {
    const message = `${quoted(name.text)} cannot be written: ${reason}`;
    checker.reporter.report({ code: 'read-only', span: name.span, message, hint });
  };
  if (table?.history) refuse(`it is the history of ${quoted(table.history.of)}`, '`drop` removes it with all its rows');
  else if (table) {
    refuse(
      'only its source changes it',
      `${isLive(table) ? 'make the change there and `poll`' : 'change the file and `refresh`'}, or \`insert\` its rows into a table without a source`,
    );
  } else if (views.has(name.text)) refuse('it is a view', 'change the tables that it reads');
  else if (derived.has(splitName(schemas, name.text)[0]))
    refuse('its schema is derived', 'change the tables that it comes from');
  else if (name.text === SYSTEM) refuse('the system tables are read-only');
  else reportUnknownTable(checker, name, names);
  return null;
}
