import { inspect } from 'node:util';
import { test } from 'vitest';
import type { Random } from '../property/generator/random.ts';
import { randomFrom, timeFor } from '../property/seeds.ts';

export const settingsFor = (runs: number) => ({
  seed: Number(process.env.IQL_SEED ?? 1),
  numRuns: Number(process.env.IQL_RUNS ?? runs),
});

/** `make` draws an input, which is shown if `check` throws. `after` can see to it that the inputs were of every sort. */
export function fuzz<T>(
  name: string,
  runs: number,
  make: (random: Random) => T,
  check: (input: T) => unknown,
  after: () => unknown = () => {},
) {
  test(name, timeFor(runs), async () => {
    const { seed, numRuns } = settingsFor(runs);
    const random = randomFrom(seed);
    for (let run = 1; run <= numRuns; run++) {
      const input = make(random);
      try {
        await check(input);
      } catch (cause) {
        const shown = typeof input === 'string' ? input : inspect(input, { depth: null });
        throw new Error(`IQL_SEED=${seed} IQL_RUNS=${run} fails on\n${shown}`, { cause });
      }
    }
    if (numRuns >= runs) await after();
  });
}

/** With one stretch removed, repeated, cut off, or replaced by one of the `pieces` or by any byte. */
export function damaged(random: Random, bytes: Buffer, pieces: readonly string[]): Buffer {
  const start = random.between(0, bytes.length);
  const end = Math.min(bytes.length, start + random.pick([0, 0, 1, 1, 2, 9]));
  const [before, stretch, after] = [bytes.subarray(0, start), bytes.subarray(start, end), bytes.subarray(end)];
  return Buffer.concat(
    random.weighted([
      [2, [before, after]],
      [1, [before, stretch, stretch, after]],
      [1, [before]],
      [6, [before, Buffer.from(random.pick(pieces)), after]],
      [1, [before, Buffer.of(random.between(0, 255)), after]],
    ]),
  );
}

/** The sizes are used in turn. */
export function* chunksOf(bytes: Buffer, sizes: readonly number[]): Generator<Buffer> {
  for (let at = 0, turn = 0; at < bytes.length; turn++) {
    const end = at + sizes[turn % sizes.length];
    yield bytes.subarray(at, end);
    at = end;
  }
}

/** What a message shows when a value has reached it that should not have. */
export const LEAK = /\bundefined\b(?! entity)|\[object |something else|Expecting/;
