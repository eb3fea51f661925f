import { Rejection, type SourceFile, type Span } from '../../../core/diagnostics/diagnostic.ts';
import type { Statement, StepQuery } from '../../syntax/ast.ts';
import { parseScript } from '../../syntax/parse.ts';
import type { SavedText } from './form.ts';

/** A file that is rebuilt from stored definitions, each on its original line, so that saving it again keeps that line. */
interface RebuiltFile {
  readonly name: string;
  /** Each with the offset at which it starts. */
  readonly definitions: [SavedText, number][];
  text: string;
  lastLine: number;
}

/** Ends each rebuilt file. The parser takes `is null` for SQL unless the file binds `is`, as the original may have. */
const LAST_STATEMENT = '\nlambda is IS. 0';

/** Each is put in parentheses, since it may begin with a word that would open a statement. */
export function parseQueries(queries: readonly SavedText[]): Map<SavedText, StepQuery> {
  const enclosed = queries.map(({ text, file, line }) => ({ text: `(${text})`, file, line }));
  const statements = parseDefinitions(enclosed);
  return new Map(
    queries.map((query, i) => {
      const { value, span } = statements.get(enclosed[i]) as Extract<Statement, { value: unknown }>;
      return [query, { value, span: { ...span, start: span.start + 1, end: span.end - 1 } }];
    }),
  );
}

export function parseDefinitions(definitions: readonly SavedText[]): Map<SavedText, Statement> {
  const statements = new Map<SavedText, Statement>();
  for (const sheet of rebuiltFiles(definitions)) {
    const { script, diagnostics } = parseScript(fileOf(sheet));
    if (diagnostics.length > 0) throw new Rejection(diagnostics);
    for (const [i, [definition]] of sheet.definitions.entries()) statements.set(definition, script.statements[i]);
  }
  return statements;
}

/** The spans of the definitions, which `statementAt` can parse later. */
export function placeDefinitions(definitions: readonly SavedText[]): Map<SavedText, Span> {
  const spans = new Map<SavedText, Span>();
  for (const sheet of rebuiltFiles(definitions)) {
    const file = fileOf(sheet);
    for (const [it, start] of sheet.definitions) spans.set(it, { file, start, end: start + it.text.length });
  }
  return spans;
}

function fileOf({ name, text }: RebuiltFile): SourceFile {
  return { name, text: text + LAST_STATEMENT, isStored: true };
}

/** Definitions from different versions of one file may claim the same lines, and then go into separate files. */
function rebuiltFiles(definitions: readonly SavedText[]): RebuiltFile[] {
  const sheets: RebuiltFile[] = [];
  const latest = new Map<string, RebuiltFile>();
  for (const definition of definitions.toSorted((a, b) => a.line - b.line)) {
    const { file, line, text } = definition;
    let sheet = latest.get(file);
    if (!sheet || sheet.lastLine >= line) {
      sheet = { name: file, definitions: [], text: '', lastLine: 1 };
      latest.set(file, sheet);
      sheets.push(sheet);
    }
    sheet.text += '\n'.repeat(line - sheet.lastLine);
    sheet.definitions.push([definition, sheet.text.length]);
    sheet.text += `${text};`;
    sheet.lastLine = line + (text.match(/\r\n?|\n/g)?.length ?? 0);
  }
  return sheets;
}
