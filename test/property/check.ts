import fc from 'fast-check';
import { test } from 'vitest';
import { Programs } from './arbitrary.ts';
import { compare } from './compare.ts';
import { program } from './generator/programs.ts';
import type { Subject } from './subject.ts';

const seed = Number(process.env.IQL_SEED ?? 1);

/**
 * `openEngine` is given a seed for choices of its own, which stays the same while a failure is shrunk.
 * With `asksDefinitions`, the text of each view is also run as a query.
 */
export function testAgainstInterpreter(
  name: string,
  runs: number,
  openEngine: (seed: number) => Promise<Subject>,
  { generate, asksDefinitions } = { generate: program, asksDefinitions: true },
) {
  const numRuns = Number(process.env.IQL_RUNS ?? runs);
  const property = fc.asyncProperty(new Programs(generate), fc.noShrink(fc.noBias(fc.nat())), (sample, choices) =>
    compare(sample, () => openEngine(choices), asksDefinitions),
  );
  // The time allowed grows with the count, and leaves room to shrink a failure.
  test(name, { timeout: 600_000 + numRuns * 2000 }, async () => {
    const result = await fc.check(property, { seed, numRuns });
    if (!result.failed) return;
    const { message, cause } = result.errorInstance as Error;
    throw new Error(`IQL_SEED=${seed} IQL_RUNS=${result.numRuns} fails. ${message}`, { cause });
  });
}
