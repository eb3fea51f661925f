import { type Diagnostic, Rejection } from '../../core/diagnostics/diagnostic.ts';
import { escapeControls, paint } from '../../core/diagnostics/display.ts';
import { renderDiagnostic } from '../../core/diagnostics/render.ts';
import { Failure } from '../../core/values/failure.ts';
import { appearanceOf, STDERR, terminalAt } from './terminal.ts';

export const SUCCESS = 0;
/** The script or its data is at fault, or iql itself. */
export const FAILURE = 1;
export const USAGE_ERROR = 2;

/** Later mistakes often follow from the first, which must not scroll away. */
const MOST_DIAGNOSTICS_SHOWN = 10;

/** Writes a line to standard error. The console ignores a stream that has closed. */
export function tell(line: string): void {
  console.error('%s', line);
}

/** Writes a line that may hold users' text to standard error. */
export function note(line: string): void {
  tell(escapeControls(line));
}

export function reportDiagnostics(diagnostics: readonly Diagnostic[]): void {
  const appearance = appearanceOf(terminalAt(STDERR));
  for (const diagnostic of diagnostics) tell(renderDiagnostic(diagnostic, appearance));
}

/** Says why a command ended, never with a stack trace, and gives its exit status. */
export function reportError(error: unknown): number {
  const appearance = appearanceOf(terminalAt(STDERR));
  if (error instanceof Rejection) {
    reportDiagnostics(error.diagnostics.slice(0, MOST_DIAGNOSTICS_SHOWN));
    const hidden = error.diagnostics.length - MOST_DIAGNOSTICS_SHOWN;
    if (hidden > 0) tell(`… and ${hidden} more; 'iql check' shows them all`);
  } else if (error instanceof Failure) {
    tell(`iql: ${paint(appearance, 'error', 'error:')} ${escapeControls(error.message)}`);
    if (error.hint) tell(`${paint(appearance, 'hint', 'hint:')} ${escapeControls(error.hint)}`);
  } else {
    tell(`iql: ${paint(appearance, 'error', 'internal error:')} ${escapeControls(String(error))}`);
  }
  return FAILURE;
}
