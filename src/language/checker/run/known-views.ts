// Finds the statements of a script that repeat a stored view letter for letter, so that they need not be parsed or checked.

import type { SourceFile } from '../../../core/diagnostics/diagnostic.ts';
import type { Statement } from '../../syntax/ast.ts';
import { descriptionAbove } from '../../syntax/descriptions.ts';
import { parsePart, parseScript } from '../../syntax/parse.ts';
import { textOf } from '../../syntax/source-text.ts';
import { unparsedView, type ViewStatement } from '../../syntax/unparsed.ts';
import type { Catalog, Names, ViewDefinition } from '../catalog/catalog.ts';
import { headOf } from '../catalog/definitions.ts';
import type { Run } from './run.ts';

/** A line that seems to begin a view. It may yet turn out to be inside a string, a comment or a block. */
const HEAD = /(?<![^\n])([ \t]*)(?:blocking |traceable )?(?:view|test) +(`[^`\n]+`|[^\s=]+)/g;
const END = /[ \t\r\n]*(?:;|$)/y;

/** Gives what `parseScript` does, but the value of a known view is parsed only if it is read. */
export function parseAroundKnown(file: SourceFile, { views }: Catalog): ReturnType<typeof parseScript> {
  const { text } = file;
  const statements: Statement[] = [];
  let parsedTo = 0;
  let triedTo = 0;
  HEAD.lastIndex = 0;
  for (let head = views.size > 0 && HEAD.exec(text); head; head = HEAD.exec(text)) {
    const view = views.get(head[2].replaceAll('`', ''));
    const start = head.index + head[1].length;
    if (start < triedTo || !view?.mentions || !text.startsWith(textOf(view.statement), start)) continue;
    const span = { file, start, end: start + view.statement.end - view.statement.start };
    END.lastIndex = span.end;
    if (!END.test(text)) continue;
    const end = END.lastIndex;
    const before = parsePart({ file, start: parsedTo, end: start });
    if (before?.isClosed) {
      for (const statement of before.statements) statements.push(statement);
      statements.push(unparsedView(headOf(view, view.mentions), span));
      parsedTo = triedTo = end;
    } else {
      // The next try takes twice as much text, so that all tries together take linear time.
      triedTo = 2 * start - parsedTo;
    }
  }
  const rest = parsedTo > 0 && parsePart({ file, start: parsedTo, end: text.length });
  return rest ? { script: { statements: statements.concat(rest.statements) }, diagnostics: [] } : parseScript(file);
}

/**
 * Passes over the run's current statement if it repeats a stored view and its descriptions, and nothing in the run so
 * far or in the warehouse's past gives it another meaning. It says whether it did.
 */
export function passOverKnownView(run: Run): boolean {
  const { statement, once, library, file } = run.current;
  if (statement.kind !== 'view' || !statement.mentions || !run.keepsUnchanged) return false;
  // A view from `-e` may have to be told that it keeps a former shape.
  if (once !== null || library?.length || file.identity === null) return false;
  const { views, names, descriptions } = run.catalog;
  const { name, span } = statement;
  const view = views.get(name.text);
  if (!view?.mentions || !repeats(statement, names, view) || run.declarationsAhead(name.text).length > 0) return false;
  const texts = descriptions.get(name.text);
  const own = texts?.get(null);
  const hasFields = (texts?.size ?? 0) > (own === undefined ? 0 : 1);
  if (own !== descriptionAbove(span) || hasFields !== textOf(span).includes('///')) return false;
  run.emit({ kind: 'unchanged', names: [name.text] }, span);
  return true;
}

/**
 * Whether checking the statement with these names would give the view as it is. The tables and views that it reads need
 * no comparing, since a view is checked again whenever one of them changes.
 */
export function repeats({ mentions, span }: ViewStatement, names: Names, view: ViewDefinition): boolean {
  if (!mentions || view.failure || textOf(span) !== textOf(view.statement)) return false;
  const { relations, lets, values } = view.globals;
  if (values.size > 0) return false;
  for (const name of relations.keys()) if (names.get(name)?.kind !== 'relation') return false;
  for (const used of lets.keys()) if (names.get(used.name) !== used) return false;
  // Any other name is the library's, or `main`, unless a declaration has come to hide it.
  return mentions.every((mention) => {
    const name = mention[0][0];
    const entry = relations.has(name) ? undefined : names.get(name);
    return !entry || (entry.kind === 'let' && lets.has(entry));
  });
}
