// A script as the list of its statements, with those of the files that it includes in their places.
import { resolve } from 'node:path';
import type { ScriptFile } from '../check/script.ts';
import { Rejection } from '../diagnostics/diagnostic.ts';
import type { Statement } from '../syntax/ast.ts';
import { parseScript } from '../syntax/parse.ts';
import { placed } from '../warehouse/failures.ts';
import { includedScript } from '../warehouse/script-files.ts';

export interface Part {
  readonly file: ScriptFile;
  readonly statement: Exclude<Statement, { kind: 'include' }>;
  /** Where the next statement of its file begins. */
  readonly end: number;
}

/** Calls `beforeReading` with the path of each included file, whether or not it can be read. Throws a `Rejection`. */
export function partsOf(script: ScriptFile, beforeReading: (path: string) => void): Part[] {
  const parts: Part[] = [];
  const included = new Set<string | null>();
  const add = (file: ScriptFile): void => {
    if (file.identity !== null && included.has(file.identity)) return;
    included.add(file.identity);
    const { script: parsed, diagnostics } = parseScript(file);
    if (diagnostics.some(({ severity }) => severity === 'error')) throw new Rejection(diagnostics);
    for (const [i, statement] of parsed.statements.entries()) {
      if (statement.kind !== 'include') {
        parts.push({ file, statement, end: parsed.statements[i + 1]?.span.start ?? file.text.length });
        continue;
      }
      beforeReading(resolve(file.folder, statement.path.text));
      try {
        add(includedScript(statement.path.text, file.folder));
      } catch (error) {
        throw placed(error, statement.path.span);
      }
    }
  };
  add(script);
  return parts;
}

/** Files that hold just these statements, each at its own line and column, so that messages point to the script. */
export function filesOf(parts: readonly Part[]): ScriptFile[] {
  const pieces: { file: ScriptFile; text: string; end: number }[] = [];
  for (const { file, statement, end } of parts) {
    if (pieces.at(-1)?.file !== file) pieces.push({ file, text: '', end: 0 });
    const piece = pieces[pieces.length - 1];
    const { start } = statement.span;
    piece.text += blanked(file.text.slice(piece.end, start)) + file.text.slice(start, end);
    piece.end = end;
  }
  return pieces.map(({ file, text }) => ({ ...file, text }));
}

function blanked(text: string): string {
  return text.replace(/[^\r\n\t]/gu, ' ');
}
