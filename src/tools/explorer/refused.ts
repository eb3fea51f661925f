import { Rejection } from '../../core/diagnostics/diagnostic.ts';
import { Failure } from '../../core/values/failure.ts';
import type { Refusal } from './protocol.ts';

/** Ends a request with an HTTP status. */
export class Refused extends Error {
  constructor(
    readonly status: number,
    message: string,
    readonly more: Omit<Refusal, 'error'> = {},
  ) {
    super(message);
  }
}

export function asRefused(error: unknown): Refused {
  if (error instanceof Refused) return error;
  const cause = error instanceof Rejection ? error.diagnostics[0] : error instanceof Failure ? error : null;
  return cause ? new Refused(422, cause.message, { hint: cause.hint }) : new Refused(500, `internal error: ${error}`);
}
