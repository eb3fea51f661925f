import { Rejection } from '../../core/diagnostics/diagnostic.ts';
import { displayWidth } from '../../core/diagnostics/display.ts';
import { type LocatedDiagnostic, locate } from '../../core/diagnostics/locate.ts';
import { renderMeasured } from '../../core/diagnostics/render.ts';
import { placed } from '../failures.ts';

const DIAGNOSTICS_IN_MESSAGE = 10;

/** A mistake in a script, in data or in a call. The run that throws it has changed nothing. */
export class IqlError extends Error {
  override readonly name = 'IqlError';

  constructor(
    message: string,
    readonly diagnostics: readonly LocatedDiagnostic[],
  ) {
    super(message);
  }
}

/** `call` stands in for a script's text, where the failure has no place in one. */
export function publicError(error: unknown, call: string): unknown {
  return rendered(error, call, displayWidth);
}

/** For the calls that a compiled module has too. No script is shown, so it is spared the widths of characters. */
export function callError(error: unknown, call: string): unknown {
  return rendered(error, call, (text) => text.length);
}

const callersErrors = new WeakSet<RangeError>();

/** Marks what the caller's own function has thrown, so that it is not taken for iql's running out of memory or stack. */
export function asCallers(error: unknown): unknown {
  if (error instanceof RangeError) callersErrors.add(error);
  return error;
}

function rendered(error: unknown, call: string, widthOf: (text: string) => number): unknown {
  if (callersErrors.has(error as RangeError)) return error;
  const file = { name: '<library>', text: call };
  const rejection = placed(error, { file, start: 0, end: call.length });
  if (!(rejection instanceof Rejection)) return error;
  const { diagnostics } = rejection;
  const shown = diagnostics
    .slice(0, DIAGNOSTICS_IN_MESSAGE)
    .map((diagnostic) => renderMeasured(diagnostic, { colour: false }, widthOf));
  return new IqlError(shown.join('\n'), diagnostics.map(locate));
}

export function reporting<T>(call: string, work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw callError(error, call);
  }
}
