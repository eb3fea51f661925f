import { type Diagnostic, Rejection } from '../../core/diagnostics/diagnostic.ts';
import { escapeControls, paint } from '../../core/diagnostics/display.ts';
import { locate } from '../../core/diagnostics/locate.ts';
import { renderDiagnostic } from '../../core/diagnostics/render.ts';
import { Failure } from '../../core/values/failure.ts';
import { appearanceOf, STDERR, terminalAt } from './terminal.ts';

export const SUCCESS = 0;
/** The script or its data is at fault, or iql itself. */
export const FAILURE = 1;
export const USAGE_ERROR = 2;

/** Later mistakes often follow from the first, which must not scroll away. */
const MOST_DIAGNOSTICS_SHOWN = 10;

type Level = 'info' | 'warning' | 'error';

/** A notice that starts like this is of an error. */
const ERROR = 'error: ';

let isJson = false;

/** From now on each line of standard error is an object, also for the warnings that Node would print itself. */
export function logAsJson(): void {
  isJson = true;
  process.removeAllListeners('warning').on('warning', ({ message }) => tell(message, 'warning'));
}

export function logsJson(): boolean {
  return isJson;
}

/** The console ignores a stream that has closed. */
function write(line: string): void {
  console.error('%s', line);
}

/** JSON lets some characters stand that a terminal obeys, or that a reader of logs takes for the end of a line. */
function log(level: Level, message: string, more: object = {}): void {
  const line = JSON.stringify({ time: new Date().toISOString(), level, message, ...more });
  write(line.replace(/[\x7f-\x9f\u2028\u2029]/g, (it) => `\\u${it.charCodeAt(0).toString(16).padStart(4, '0')}`));
}

/** Writes a line to standard error. Only a JSON log shows the level and the code. */
export function tell(line: string, level: Level = 'info', code?: string): void {
  if (!isJson) write(line);
  else if (line.startsWith(ERROR)) log('error', line.slice(ERROR.length), { code });
  else log(level, line, { code });
}

/** Writes a line that may hold users' text to standard error. */
export function note(line: string): void {
  tell(escapeControls(line));
}

export function reportDiagnostics(diagnostics: readonly Diagnostic[]): void {
  const appearance = appearanceOf(terminalAt(STDERR));
  for (const diagnostic of diagnostics) {
    if (isJson) {
      const { severity, message, hint, ...place } = locate(diagnostic);
      log(severity, message, { ...place, hint: hint ?? undefined });
    } else write(renderDiagnostic(diagnostic, appearance));
  }
}

/** Says why a command ended, never with a stack trace, and gives its exit status. */
export function reportError(error: unknown): number {
  const appearance = appearanceOf(terminalAt(STDERR));
  if (error instanceof Rejection) {
    reportDiagnostics(error.diagnostics.slice(0, MOST_DIAGNOSTICS_SHOWN));
    const hidden = error.diagnostics.length - MOST_DIAGNOSTICS_SHOWN;
    if (hidden > 0) tell(`… and ${hidden} more; 'iql check' shows them all`);
  } else if (isJson) {
    if (error instanceof Failure) log('error', error.message, { code: error.code, hint: error.hint });
    else log('error', String(error), { code: 'internal' });
  } else if (error instanceof Failure) {
    tell(`iql: ${paint(appearance, 'error', 'error:')} ${escapeControls(error.message)}`);
    if (error.hint) tell(`${paint(appearance, 'hint', 'hint:')} ${escapeControls(error.hint)}`);
  } else {
    tell(`iql: ${paint(appearance, 'error', 'internal error:')} ${escapeControls(String(error))}`);
  }
  return FAILURE;
}
