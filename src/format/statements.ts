import type { Expression, Location, Statement } from '../syntax/ast.ts';
import { bareItems, hang, layOutExpression } from './expressions.ts';
import { INDENT, type Layout, type Range } from './layout.ts';

/** Spaces, brackets and comments need nothing from a statement: it only says where else its lines may end. */
export function layOutStatement(layout: Layout, statement: Statement): void {
  const range = layout.rangeOf(statement.span);
  layout.pieces[range.last].endsStatement = true;
  for (const value of clauses(layout, statement, range)) layOutExpression(layout, value);
}

/** Gives the statement's expressions. */
function clauses(layout: Layout, statement: Statement, range: Range): Expression[] {
  const { first } = range;
  switch (statement.kind) {
    case 'print':
      return [statement.value];
    case 'let':
    case 'view':
      return [definition(layout, first, statement.value)];
    case 'assert':
    case 'explain':
      return [hang(layout, first, statement.value)];
    case 'insert':
    case 'upsert':
      return [hang(layout, first, statement.rows)];
    case 'table':
      return table(layout, statement, range);
    case 'export':
      return [hang(layout, first, statement.value), ...location(layout, statement.target, range)];
    case 'update': {
      const { assignments, where } = statement;
      const start = layout.rangeOf(assignments[0].name.span).first;
      const end = layout.extentOf(assignments[assignments.length - 1].value.span).last;
      layout.breakBefore(start - 1, { group: range, indent: INDENT });
      return [...bareItems(layout, { first: start, last: end }, assignments), ...clause(layout, range, where)];
    }
    case 'delete':
      return clause(layout, range, statement.where);
    default:
      return [];
  }
}

/** A word and its expression, on a line of their own if the statement is too long for one. */
function clause(layout: Layout, statement: Range, value: Expression | null): Expression[] {
  if (!value) return [];
  layout.breakBefore(layout.extentOf(value.span).first - 1, { group: statement, indent: INDENT });
  return [value];
}

function definition(layout: Layout, first: number, value: Expression): Expression {
  if (value.kind !== 'let') return hang(layout, first, value);
  layout.breakBefore(layout.extentOf(value.span).first, { group: { first, alwaysBroken: true }, indent: INDENT });
  return value;
}

function table(layout: Layout, { source }: Extract<Statement, { kind: 'table' }>, range: Range): Expression[] {
  // In a type, a parenthesis after a name holds its scale.
  const columns = range.first + 2;
  for (let position = columns + 1; position < (layout.pieces[columns].partner ?? 0); position++) {
    if (layout.textAt(position) === '(' && /^\d/.test(layout.textAt(position + 1) ?? '')) {
      layout.pieces[position].spaced = false;
    }
  }
  return source ? location(layout, source, range) : [];
}

/** It ends its statement, and comes after `from` or `to`. */
function location(layout: Layout, source: Location, range: Range): Expression[] {
  const group = { first: range.first };
  const path = layout.rangeOf(source.path.span).first;
  layout.breakBefore(path - 1, { group, indent: INDENT, reach: path });
  if (path < range.last) layout.breakBefore(path + 1, { group, indent: INDENT, reach: path + 2, whole: range.last });
  return source.settings.map(({ name, value }) => hang(layout, layout.rangeOf(name.span).first, value));
}
