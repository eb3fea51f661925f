// Filtering and sorting stay in the server, beside the rows, where a worker would have to copy them after each commit.
// So that they hold up nothing, they are done in slices. A loop that keeps its progress calls `mayPause`, which throws
// once the slice is over. The work is then simply called again, and the loop goes on where it was.
import { setImmediate } from 'node:timers/promises';
import { tick } from '../../../core/values/limits.ts';
import { SLICE_MILLISECONDS } from '../limits.ts';
import { Refused } from '../refused.ts';

const TURNS_PER_LOOK = 1024;
/** Slices grow, so that work ends even if other requests keep pushing its progress out of a cache. */
const GROWTH = 1.05;
const PAUSED = Symbol('paused');

let deadline = Number.POSITIVE_INFINITY;
let turns = 0;

/** A `tick` at which the caller has kept all its progress. */
export function mayPause(): void {
  tick();
  if (++turns % TURNS_PER_LOOK === 0 && performance.now() >= deadline) throw PAUSED;
}

/**
 * `read` lends the subject as it is by then, for one slice. `start` gives the work, which must not wait for anything.
 * If a commit has replaced the subject, the work starts again with slices twice as long, so that it ends however fast
 * commits come.
 */
export async function inSlices<Subject, T>(
  read: <R>(use: (subject: Subject) => R) => Promise<R>,
  start: (subject: Subject) => () => T,
  signal?: AbortSignal,
  milliseconds = SLICE_MILLISECONDS,
): Promise<T> {
  let begun: { subject: Subject; work: () => T } | undefined;
  for (;;) {
    const outcome = await read((subject) => {
      if (begun) milliseconds *= begun.subject === subject ? GROWTH : 2;
      if (!begun || begun.subject !== subject) begun = { subject, work: start(subject) };
      return slice(begun.work, milliseconds);
    });
    if (outcome !== PAUSED) return outcome;
    await setImmediate();
    if (signal?.aborted) throw new Refused(503, 'this was stopped');
  }
}

function slice<T>(work: () => T, milliseconds: number): T | typeof PAUSED {
  deadline = performance.now() + milliseconds;
  try {
    return work();
  } catch (error) {
    if (error === PAUSED) return PAUSED;
    throw error;
  } finally {
    deadline = Number.POSITIVE_INFINITY;
  }
}
