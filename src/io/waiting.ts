import { Failure } from '../core/values/failure.ts';

const LONGEST_PAUSE_MS = 20;

/** Whether something failed only because another process holds a lock. */
export function isBusy(error: unknown): error is Failure {
  return error instanceof Failure && error.code === 'busy';
}

/**
 * Waits for a lock without holding the event loop: it repeats `attempt`, which must not wait itself, for as long as that
 * is busy. After `seconds` it fails, with `advice` in its hint.
 */
export async function whenFree<T>(
  attempt: () => T,
  seconds: number,
  advice = 'try again when that run has ended',
): Promise<T> {
  const deadline = performance.now() + 1000 * seconds;
  for (let pause = 1; ; pause = Math.min(2 * pause, LONGEST_PAUSE_MS)) {
    try {
      return attempt();
    } catch (error) {
      if (!isBusy(error)) throw error;
      if (performance.now() >= deadline)
        throw new Failure('warehouse-busy', error.message, `iql waited ${seconds} seconds; ${advice}`);
    }
    await new Promise((resolve) => setTimeout(resolve, pause));
  }
}
