import { escapeControls } from '../diagnostics/display.ts';
import { Failure } from '../runtime/failure.ts';

const LONGEST_SHOWN = 60;

export function failureAt(file: string, line: number, code: string, message: string, hint?: string): Failure {
  return new Failure(code, `${file}:${line}: ${message}`, hint);
}

/** Text from a file, quoted, on one line and cut to a readable length. */
export function showText(text: string): string {
  return `'${escapeControls(text.length > LONGEST_SHOWN ? `${text.slice(0, LONGEST_SHOWN)}…` : text)}'`;
}
