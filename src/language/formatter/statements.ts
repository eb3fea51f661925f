import type { Expression, Location, Setting, Statement, Step } from '../syntax/ast.ts';
import { endsWithBlock } from '../syntax/boundaries.ts';
import { attachSign, bareItems, closeUpScheme, hang, layOutExpression } from './expressions.ts';
import { INDENT, type Layout, type Range } from './layout.ts';

/** Spaces, brackets and comments need nothing from a statement: it only says where else its lines may end. */
export function layOutStatement(layout: Layout, statement: Statement, margin = 0): void {
  const range = layout.rangeOf(statement.span);
  layout.pieces[range.first].margin = margin;
  layout.pieces[range.last].endsStatement = !endsWithBlock(statement);
  for (const value of clauses(layout, statement, range, margin)) layOutExpression(layout, value);
}

/** Gives the statement's expressions. */
function clauses(layout: Layout, statement: Statement, range: Range, margin: number): Expression[] {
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
    case 'policy':
      return settings(layout, statement.settings);
    case 'export':
      return [hang(layout, first, statement.value), ...location(layout, statement.target, range)];
    case 'publish':
      return location(layout, statement.target, range);
    case 'update': {
      const { assignments, where } = statement;
      const start = layout.rangeOf(assignments[0].name.span).first;
      const end = layout.extentOf(assignments[assignments.length - 1].value.span).last;
      layout.breakBefore(start - 1, { group: range, indent: INDENT });
      return [...bareItems(layout, { first: start, last: end }, assignments), ...clause(layout, range, where)];
    }
    case 'delete':
      return clause(layout, range, statement.where);
    case 'schema':
      return schema(layout, statement, range, margin);
    case 'once':
      return block(layout, statement.statements, range, margin);
    case 'template':
      layout.pieces[first + 2].spaced = false;
      return steps(layout, statement.steps, range, margin);
    case 'pathway':
      return steps(layout, statement.steps, range, margin);
    case 'evolve': {
      if (!statement.name) return step(layout, statement.steps[0], range);
      const head = { first, last: (layout.pieces[range.last].partner as number) - 1 };
      const options = statement.source ? location(layout, statement.source, head) : [];
      return [...options, ...steps(layout, statement.steps, range, margin)];
    }
    case 'history':
    case 'drop':
    case 'unpublish':
    case 'materialize':
    case 'include':
    case 'poll':
    case 'refresh':
    case 'reload':
    case 'begin':
    case 'commit':
    case 'rollback':
    case 'verify':
    case 'error':
      return [];
  }
}

function schema(
  layout: Layout,
  { body }: Extract<Statement, { kind: 'schema' }>,
  range: Range,
  margin: number,
): Expression[] {
  if (body.kind === 'source') return location(layout, body.source, range);
  if (body.kind === 'tables') return block(layout, body.tables, range, margin);
  for (const { span } of body.members.slice(1)) {
    const { first } = layout.rangeOf(span);
    layout.breakBefore(first, { group: { first: range.first }, indent: INDENT, reach: first });
  }
  return [];
}

function block(layout: Layout, statements: readonly Statement[], range: Range, margin: number): Expression[] {
  for (const statement of statements) layOutStatement(layout, statement, margin + INDENT);
  closeBlock(layout, range, margin);
  return [];
}

/** Each step has a line of its own. */
function steps(layout: Layout, items: readonly Step[], statement: Range, margin: number): Expression[] {
  closeBlock(layout, statement, margin);
  return items.flatMap((item) => {
    const range = layout.rangeOf(item.span);
    layout.pieces[range.first].margin = margin + INDENT;
    layout.pieces[range.last].endsStatement = true;
    return step(layout, item, range);
  });
}

/** A block with nothing in it, not even a comment, stays `{}`. */
function closeBlock({ pieces }: Layout, { last }: Range, margin: number): void {
  const closer = pieces[last];
  if (closer.partner !== last - 1 || closer.gap?.comments.length) closer.margin = margin;
}

function step(layout: Layout, node: Step, { first, last }: Range): Expression[] {
  const query = 'query' in node ? node.query : null;
  const head = { first, last: query ? layout.rangeOf(query.span).first - 1 : last };
  attachScales(layout, head);
  for (let position = first + 1; position <= head.last; position++) {
    const text = layout.textAt(position);
    if (text === '<<') closeUpScheme(layout, position);
    else if (text === '-') attachSign(layout, position);
    else if (text === ':' && layout.textAt(position - 1) === '>>') layout.pieces[position].spaced = true;
    else if (text === '(' && node.kind === 'apply') layout.pieces[position].spaced = false;
  }
  return query ? [hang(layout, first, query.value)] : [];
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
  attachScales(layout, { first: range.first, last: source ? layout.rangeOf(source.path.span).first : range.last });
  return source ? location(layout, source, range) : [];
}

/** In a type, a parenthesis before a number holds a scale. */
function attachScales(layout: Layout, { first, last }: Range): void {
  for (let position = first; position < last; position++) {
    if (layout.textAt(position) === '(' && /^\d/.test(layout.textAt(position + 1) ?? '')) {
      layout.pieces[position].spaced = false;
    }
  }
}

/** Lays out the location that ends `range`, after its `from` or `to`. */
function location(layout: Layout, source: Location, range: Range): Expression[] {
  const group = { first: range.first };
  const path = layout.rangeOf(source.path.span).first;
  layout.breakBefore(path - (source.env ? 2 : 1), { group, indent: INDENT, reach: path });
  if (path < range.last) layout.breakBefore(path + 1, { group, indent: INDENT, reach: path + 2, whole: range.last });
  return settings(layout, source.settings);
}

function settings(layout: Layout, written: readonly Setting[]): Expression[] {
  return written.map(({ name, value }) => hang(layout, layout.rangeOf(name.span).first, value));
}
