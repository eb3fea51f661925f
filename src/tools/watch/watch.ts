import { Failure } from '../../core/values/failure.ts';
import { setInterruptCheck } from '../../core/values/limits.ts';
import { type FollowOptions, follow } from '../../warehouse/following/following.ts';
import type { FollowHost } from '../../warehouse/following/host.ts';

/** Follows for a command. That has the process to itself, so `stop` may also cut short whatever is being computed. */
export async function watch(host: FollowHost, options: FollowOptions): Promise<void> {
  const formerCheck = setInterruptCheck(() => {
    formerCheck();
    if (options.stop.aborted) throw new Failure('interrupted', 'stopped by a signal');
  });
  try {
    await follow(host, options);
  } finally {
    setInterruptCheck(formerCheck);
  }
}
