import { Failure } from '../runtime/failure.ts';

/** Whoever catches it adds the place. */
export function untranslatable(what: string, hint?: string): Failure {
  return new Failure('untranslatable', `${what} cannot be translated to SQL`, hint);
}
