import type { Span } from '../../../core/diagnostics/diagnostic.ts';
import { field, orEmpty, struct } from '../../../core/typed/build.ts';
import type { Expr, Trace, Variable } from '../../../core/typed/expr.ts';
import type { TableSchema } from '../../../core/typed/schema.ts';
import { freeVariables, tablesUnder } from '../../../core/typed/traverse.ts';
import { bag, isCollection, tuple } from '../../../core/typed/type.ts';
import { compare } from '../../../core/values/value.ts';
import type { Expression } from '../../syntax/ast.ts';
import type { Globals } from '../catalog/catalog.ts';
import { qualified, splitName } from '../catalog/schema-graph.ts';
import { MAIN } from '../catalog/schemas.ts';
import type { Checker } from '../context/checker.ts';
import { type Scope, UNKNOWN_VALUE } from '../context/meaning.ts';
import { Operation } from '../context/operation.ts';
import { quoted } from '../context/wording.ts';
import { checkArgument } from './expression.ts';

/** The record of a `trace`. `span` is that of the whole expression. */
export function checkTrace(checker: Checker, operand: Expression, span: Span, scope: Scope): Expr {
  const { reporter } = checker;
  const keyword = { ...span, end: span.start + 'trace'.length };
  const problemsBefore = reporter.problemCount;
  const query = checkArgument(checker, operand, scope);
  if (scope.isInFunction) {
    const hint = 'let the function give the query, and trace a call of it: `trace (f x)`';
    reporter.report({ code: 'misplaced-trace', span: keyword, message: '`trace` cannot stand in a function', hint });
    return UNKNOWN_VALUE;
  }
  if (scope.globals) scope.globals.trace ??= keyword;
  return new Operation(checker, '`trace`', span).attempt((it) => {
    const advice = () => 'to trace a single value, put it in a list: `trace [x]`';
    const given = it.matching(query, 'a collection', isCollection, advice);
    const of = orEmpty(given);
    const isUnknown = freeVariables(given).includes(UNKNOWN_VALUE as Variable);
    if (isUnknown || reporter.problemCount > problemsBefore) return UNKNOWN_VALUE;
    const tables = [...tablesUnder(of).values()];
    if (tables.length === 0) {
      // An earlier mistake may have hidden the table that the query reads, so nothing more is reported.
      if (reporter.problemCount > 0) return UNKNOWN_VALUE;
      const hint = 'it gives the rows of tables from which a result came; constants and system tables have none';
      it.refuse('nothing-to-trace', 'needs a query that reads a table, but this one reads none', [query], { hint });
    }
    const record = recordOfTrace(checker, of, tables);
    checker.traced.set(record, of);
    return record;
  });
}

function recordOfTrace(checker: Checker, of: Expr, unordered: readonly TableSchema[]): Expr {
  const tables = unordered.toSorted((a, b) => compare(a.name, b.name));
  const type = tuple(tables.map((table) => bag(checker.rowOf(table))));
  const trace: Trace = { kind: 'trace', type, of, tables };
  const fields: [string, Expr][] = [];
  const schemas = new Map<string, [string, Expr][]>();
  for (const [i, table] of tables.entries()) {
    const [schema, name] = splitName(checker.catalog.schemas, table.name);
    if (schema !== MAIN && !schemas.has(schema)) schemas.set(schema, []);
    (schemas.get(schema) ?? fields).push([name, field(trace, i)]);
  }
  for (const [schema, own] of schemas) fields.push([schema, inNameOrder(checker, schema, own)]);
  return inNameOrder(checker, MAIN, fields);
}

function inNameOrder({ observations, catalog }: Checker, schema: string, fields: readonly [string, Expr][]): Expr {
  const sorted = fields.toSorted(([a], [b]) => compare(a, b));
  const names = sorted.map(([name]) => name);
  const record = struct(
    sorted.map(([, value]) => value),
    names,
  );
  observations?.nameFieldsAfter(
    record.type,
    names.map((name) => qualified(schema, name)),
    catalog,
  );
  return record;
}

/** Reports a `trace` in what has just been checked with `origin`, or in a `let` that it uses. */
export function refuseTrace({ reporter }: Checker, globals: Globals, place: 'a view' | 'a test' | 'a step'): void {
  const problem = {
    code: 'misplaced-trace',
    hint: 'a trace is computed when it is asked for: write it in a query, or insert its rows into a table',
  };
  if (globals.trace) {
    reporter.report({ ...problem, span: globals.trace, message: `\`trace\` cannot stand in ${place}` });
    return;
  }
  const lets = new Map(globals.lets);
  for (const [{ name, globals: inner }, span] of lets) {
    if (inner.trace) {
      const notes = [{ message: `here, inside ${quoted(name)}`, span: inner.trace }];
      reporter.report({ ...problem, span, message: `this uses \`trace\`, which cannot stand in ${place}`, notes });
      return;
    }
    for (const used of inner.lets.keys()) if (!lets.has(used)) lets.set(used, span);
  }
}
