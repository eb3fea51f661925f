import { availableParallelism } from 'node:os';
import type { Database } from '../database/database.ts';

/** Lets `attempt` guess that longer files have only grown. After a wrong guess it is called again, and guesses nothing. */
export async function withGuesses<T>({ sources: { files } }: Database, attempt: () => Promise<T>): Promise<T> {
  const { guesses } = files.readings;
  guesses.allow(availableParallelism() - 1);
  try {
    return await attempt();
  } catch (error) {
    if (await guesses.areRight()) throw error;
  }
  guesses.forget();
  files.forgetUndeclared();
  return attempt();
}
