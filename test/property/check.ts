import fc from 'fast-check';
import { test } from 'vitest';
import { Programs, type Sample } from './arbitrary.ts';
import { compare } from './compare.ts';
import { program } from './generator/programs.ts';
import type { Subject } from './subject.ts';

const seed = Number(process.env.IQL_SEED ?? 1);
const runsWanted = (runs: number) => Number(process.env.IQL_RUNS ?? runs);

/** The time allowed grows with the count, and leaves room to shrink a failure. */
export const timeFor = (runs: number) => ({ timeout: 600_000 + runsWanted(runs) * 2000 });

/** `check` is given a seed for choices of its own, which stays the same while a failure is shrunk. */
export async function checkPrograms(
  runs: number,
  generate: typeof program,
  check: (sample: Sample, seed: number) => Promise<void>,
): Promise<void> {
  const property = fc.asyncProperty(new Programs(generate), fc.noShrink(fc.noBias(fc.nat())), check);
  const result = await fc.check(property, { seed, numRuns: runsWanted(runs) });
  if (!result.failed) return;
  const { message, cause } = result.errorInstance as Error;
  throw new Error(`IQL_SEED=${seed} IQL_RUNS=${result.numRuns} fails. ${message}`, { cause });
}

/** With `asksDefinitions`, the text of each view is also run as a query. */
export function testAgainstInterpreter(
  name: string,
  runs: number,
  openEngine: (seed: number) => Promise<Subject>,
  { generate, asksDefinitions } = { generate: program, asksDefinitions: true },
) {
  test(name, timeFor(runs), () =>
    checkPrograms(runs, generate, (sample, choices) => compare(sample, () => openEngine(choices), asksDefinitions)),
  );
}
