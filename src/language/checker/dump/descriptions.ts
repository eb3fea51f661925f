// Puts the descriptions into a dump. Those of a view's fields are there already, in the view's own text.

import type { Statement } from '../../syntax/ast.ts';
import { descriptionComment } from '../../syntax/descriptions.ts';
import { parseScript } from '../../syntax/parse.ts';
import type { Catalog } from '../catalog/catalog.ts';
import { descriptionOf } from '../catalog/descriptions.ts';
import { qualified } from '../catalog/schema-graph.ts';
import { MAIN } from '../catalog/schemas.ts';

type Edit = readonly [start: number, end: number, text: string];

export function withDescriptions(script: string, catalog: Catalog): string {
  if (catalog.descriptions.isEmpty()) return script;
  const { statements } = parseScript({ name: '', text: script }).script;
  // Of several declarations of a name, the last is the one that counts.
  const last = new Map(statements.flatMap((statement) => declarationsIn(statement, MAIN)));
  const edits = [...last].flatMap(([name, [statement, indent]]): Edit[] => {
    const { text, columns } = descriptionOf(catalog, name);
    const { start } = statement.span;
    const above: Edit = [start, start, descriptionComment(text, indent)];
    return statement.kind === 'table' && columns.size > 0
      ? [above, ...columnEdits(statement, columns, indent)]
      : [above];
  });
  let [edited, copied] = ['', 0];
  for (const [start, end, text] of edits.sort(([a], [b]) => a - b)) {
    edited += script.slice(copied, start) + text;
    copied = end;
  }
  return edited + script.slice(copied);
}

function declarationsIn(statement: Statement, schema: string): [string, [Statement, indent: string]][] {
  if (statement.kind === 'schema' && statement.body.kind === 'tables')
    return statement.body.tables.flatMap((table) => declarationsIn(table, statement.name.text));
  const { kind } = statement;
  if (kind !== 'table' && kind !== 'view' && kind !== 'history' && kind !== 'let') return [];
  return [[qualified(schema, statement.name.text), [statement, schema === MAIN ? '' : '  ']]];
}

/** Gives each column a line of its own, below its description. */
function columnEdits(
  { columns, source, span }: Extract<Statement, { kind: 'table' }>,
  texts: ReadonlyMap<string, string>,
  indent: string,
): Edit[] {
  if (columns.length === 0) return [];
  const { text } = span.file;
  const onNewLine = (offset: number, lead: string): Edit => {
    let start = offset;
    while (/\s/.test(text[start - 1])) start--;
    return [start, offset, `\n${lead}`];
  };
  const inner = `${indent}  `;
  const closer = text.lastIndexOf(')', (source?.path.span.start ?? span.end) - 1);
  return [
    ...columns.map(({ name }) => onNewLine(name.span.start, inner + descriptionComment(texts.get(name.text), inner))),
    onNewLine(closer, indent),
  ];
}
