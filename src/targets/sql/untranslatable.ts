import { Failure } from '../../core/values/failure.ts';

/** The error for what has no SQL. Whoever catches it adds the place in the script. */
export function untranslatable(what: string, hint?: string): Failure {
  return new Failure('untranslatable', `${what} cannot be translated to SQL`, hint);
}
