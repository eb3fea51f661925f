import fc from 'fast-check';
import { test } from 'vitest';
import { Programs } from './arbitrary.ts';
import { compare } from './compare.ts';

const seed = Number(process.env.IQL_SEED ?? 1);
const numRuns = Number(process.env.IQL_RUNS ?? 150);

// The time allowed grows with the count, and leaves room to shrink a failure.
test('the engine equals the interpreter on random views under random changes', {
  timeout: 600_000 + numRuns * 2000,
}, async () => {
  const result = await fc.check(fc.asyncProperty(new Programs(), compare), { seed, numRuns });
  if (!result.failed) return;
  const { message, cause } = result.errorInstance as Error;
  throw new Error(`IQL_SEED=${seed} IQL_RUNS=${result.numRuns} fails. ${message}`, { cause });
});
