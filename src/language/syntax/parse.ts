import type { IToken } from 'chevrotain';
import { Grammar } from '../../../grammar/script.ts';
import * as t from '../../../grammar/tokens.ts';
import type { Diagnostic, SourceFile, Span } from '../../core/diagnostics/diagnostic.ts';
import type { Expression, Script, Statement, Step } from './ast.ts';
import { startsStep } from './boundaries.ts';
import type { EarlierViews } from './earlier-views.ts';
import { MAX_MISTAKES } from './limits.ts';
import { tooManyMistakes } from './mistakes/structure.ts';
import { withoutPasswords } from './passwords.ts';
import { type Scan, scan } from './scan.ts';
import { textOf } from './source-text.ts';
import { hasTrait } from './traits.ts';

/** What cannot be read is reported, and stands in the tree as an `error` node. */
export function parseScript(file: SourceFile): { script: Script; diagnostics: Diagnostic[] } {
  return parseVersion(file, undefined);
}

/** Gives what `parseScript` does, but takes the views that it can from `earlier`, and leaves the others there. */
export function parseVersion(file: SourceFile, earlier: EarlierViews | undefined): ReturnType<typeof parseScript> {
  const { result, diagnostics } = parse(file, (grammar, { reliesOnBinding }) => {
    const statements = grammar.script(earlier);
    earlier?.endVersion(!reliesOnBinding());
    return statements;
  });
  return { script: { statements: result ?? [] }, diagnostics };
}

/** Reads a file that holds one expression and nothing else. */
export function parseExpression(file: SourceFile): { expression: Expression; diagnostics: Diagnostic[] } {
  const { result, diagnostics } = parse(file, (grammar) => grammar.loneExpression());
  return { expression: result ?? { kind: 'error', span: { file, start: 0, end: file.text.length } }, diagnostics };
}

/** Reads a file that holds what stands between the braces of a block of steps. */
export function parseSteps(file: SourceFile): { steps: Step[]; diagnostics: Diagnostic[] } {
  const { result, diagnostics } = parse(file, (grammar) => grammar.loneSteps(), true);
  return { steps: result ?? [], diagnostics };
}

const BLANK = /[ \t\r\n]*(?:\/\/[^\r\n]*[ \t\r\n]*)*/y;

/** The statements in a part of a file, or null if it has a mistake. It `isClosed` if another statement may follow it. */
export function parsePart(part: Span): { statements: readonly Statement[]; isClosed: boolean } | null {
  const { file, start, end } = part;
  BLANK.lastIndex = start;
  if (BLANK.test(file.text) && BLANK.lastIndex >= end) return { statements: [], isClosed: true };
  // Only the start of a file may have a byte order mark or a `#!`.
  const lead = start > 0 ? ' ' : '';
  const scanned = scan({ name: file.name, text: lead + textOf(part) });
  const { tokens, comments, diagnostics } = scanned;
  if (diagnostics.length > 0) return null;
  for (const token of tokens.concat(comments)) token.startOffset += start - lead.length;
  const grammar = grammarFor(tokens, false);
  const statements = grammar.read(file, scanned, () => grammar.script());
  if (!statements || diagnostics.length > 0) return null;
  const last = statements.at(-1);
  return { statements, isClosed: !last || tokens.at(-1)?.image === ';' || hasTrait(last, 'block') };
}

let shared: { readonly grammar: Grammar; readonly withSchemas: boolean } | undefined;

/** The grammar without schemas is quicker to build, and serves until a script needs the whole one. */
function grammarFor(tokens: readonly IToken[], areSteps: boolean): Grammar {
  if (shared?.withSchemas) return shared.grammar;
  const withSchemas =
    areSteps ||
    tokens.some((token, index) => t.is(token, t.BlockWord) || (index > 0 && startsStep(tokens[index - 1], token)));
  if (!shared || withSchemas) shared = { grammar: new Grammar({ validate: false, withSchemas }), withSchemas };
  return shared.grammar;
}

function parse<T>(
  file: SourceFile,
  rule: (grammar: Grammar, scanned: Scan) => T,
  areSteps = false,
): { result?: T; diagnostics: Diagnostic[] } {
  const scanned = scan(file);
  const { tokens, diagnostics } = scanned;
  const grammar = grammarFor(tokens, areSteps);
  const result =
    tokens.length === 0 && diagnostics.length > 0
      ? undefined
      : grammar.read(file, scanned, () => rule(grammar, scanned));
  diagnostics.sort((one, other) => one.span.start - other.span.start);
  if (diagnostics.length > MAX_MISTAKES) {
    diagnostics.splice(MAX_MISTAKES, Infinity, tooManyMistakes(diagnostics[MAX_MISTAKES].span));
  }
  return { result, diagnostics: withoutPasswords(diagnostics) };
}
