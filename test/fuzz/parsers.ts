// What every parser owes to any input: a result or a clear refusal, in a time that grows as the input does.
import { expect } from 'vitest';
import { Failure } from '../../src/core/values/failure.ts';
import type { Random } from '../property/generator/random.ts';
import { damaged, fuzz, LEAK } from './fuzzing.ts';

export interface Parser {
  /** Inputs that it accepts. */
  readonly samples: readonly (string | Buffer)[];
  /** Texts that mean something to it. */
  readonly pieces: readonly string[];
  /** It may also check its own result. */
  parse(bytes: Buffer): unknown;
  /** The class of its refusals, if that is not `Failure`. */
  readonly refusal?: new (
    ...args
  ) => Error;
}

const ODD_PIECES = ['\0', '\n', '\r', ' ', '\\', '"', "'", '%', 'é', '😀', '__proto__', '9'.repeat(25)];

export const spoiled = (random: Random, sample: string | Buffer, pieces: readonly string[]): Buffer =>
  random
    .several(1, 3, () => (random.chance(0.8) ? pieces : ODD_PIECES))
    .reduce((bytes, choice) => damaged(random, bytes, choice), Buffer.from(sample));

export const joined = (random: Random, pieces: readonly string[], most: number) =>
  random.several(0, most, () => random.pick(pieces)).join('');

export function fuzzParser(name: string, runs: number, parser: Parser): void {
  const { samples, pieces } = parser;
  fuzz(
    `${name}: spoiled input gives a result or a clear refusal`,
    runs,
    (random) => spoiled(random, random.pick(samples), pieces).toString('latin1'),
    (input) => attempt(parser, Buffer.from(input, 'latin1')),
    async () => {
      for (const sample of samples) await parser.parse(Buffer.from(sample));
    },
  );
  if (process.env.IQL_GROWTH) fuzzGrowth(name, parser);
}

async function attempt({ parse, refusal = Failure }: Parser, bytes: Buffer): Promise<void> {
  try {
    await parse(bytes);
  } catch (error) {
    if (!(error instanceof refusal)) throw error;
    expect(error.message).not.toMatch(LEAK);
  }
}

/** Repeats a few pieces in a sample. This measures time, so only the soak asks for it. */
function fuzzGrowth(name: string, parser: Parser): void {
  const draw = (random: Random) => {
    const sample = Buffer.from(random.pick(parser.samples)).toString('latin1');
    const at = random.between(0, sample.length);
    const repeated = random.several(1, 2, () => random.pick([...parser.pieces, ...ODD_PIECES])).join('');
    return { before: sample.slice(0, at), repeated, after: random.chance(0.7) ? sample.slice(at) : '\n!' };
  };
  fuzz(`${name}: time grows as the input does`, 1, draw, async ({ before, repeated, after }) => {
    const millisecondsFor = async (length: number) => {
      const parts = [Buffer.from(before, 'latin1'), Buffer.alloc(length, repeated), Buffer.from(after, 'latin1')];
      const start = process.cpuUsage();
      await attempt(parser, Buffer.concat(parts));
      const { user, system } = process.cpuUsage(start);
      return (user + system) / 1000;
    };
    const length = 2000 * Buffer.byteLength(repeated);
    if ((await millisecondsFor(8 * length)) < 100) return;
    const [short, long] = [await millisecondsFor(length), await millisecondsFor(8 * length)];
    expect(long).toBeLessThan(Math.max(100, 25 * short));
  });
}
