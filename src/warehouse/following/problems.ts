import { Rejection } from '../../core/diagnostics/diagnostic.ts';
import { Failure } from '../../core/values/failure.ts';

const FIRST_DELAY_MILLISECONDS = 100;
const LONGEST_DELAY_MILLISECONDS = 10_000;

export function hasCode(error: unknown, codes: readonly string[]): boolean {
  const causes = error instanceof Rejection ? error.diagnostics : error instanceof Failure ? [error] : [];
  return causes.some(({ code }) => codes.includes(code));
}

/** Paces the retries of work that keeps failing. The delay doubles, and each cause is reported only once. */
export class Backoff {
  /** By `Date.now()`. */
  retryAt = 0;
  private delay = FIRST_DELAY_MILLISECONDS;
  private readonly told = new Set<string>();

  /** Notes a failure, and says whether its cause has not been reported yet. */
  failed(error: unknown): boolean {
    this.retryAt = Date.now() + this.delay;
    this.delay = Math.min(2 * this.delay, LONGEST_DELAY_MILLISECONDS);
    const cause = error instanceof Rejection ? error.diagnostics[0].message : String(error);
    return this.told.size < this.told.add(cause).size;
  }
}
