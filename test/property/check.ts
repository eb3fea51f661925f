import fc from 'fast-check';
import { test } from 'vitest';
import { Programs } from './arbitrary.ts';
import { compare } from './compare.ts';
import type { Subject } from './subject.ts';

const seed = Number(process.env.IQL_SEED ?? 1);

/** `openEngine` is given a seed for choices of its own, which stays the same while a failure is shrunk. */
export function testAgainstInterpreter(name: string, runs: number, openEngine: (seed: number) => Promise<Subject>) {
  const numRuns = Number(process.env.IQL_RUNS ?? runs);
  const property = fc.asyncProperty(new Programs(), fc.noShrink(fc.noBias(fc.nat())), (sample, choices) =>
    compare(sample, () => openEngine(choices)),
  );
  // The time allowed grows with the count, and leaves room to shrink a failure.
  test(name, { timeout: 600_000 + numRuns * 2000 }, async () => {
    const result = await fc.check(property, { seed, numRuns });
    if (!result.failed) return;
    const { message, cause } = result.errorInstance as Error;
    throw new Error(`IQL_SEED=${seed} IQL_RUNS=${result.numRuns} fails. ${message}`, { cause });
  });
}
