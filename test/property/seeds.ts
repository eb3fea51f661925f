// Each random program has a seed of its own, so a failure is seen again without the programs before it.

import { appendFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect } from 'vitest';
import { tuning } from '../../src/engine/state/build-threshold.ts';
import { CHUNKS } from '../../src/engine/vectors/chunk.ts';
import { switchedOff } from '../../src/plan/rule.ts';
import { sampling } from '../../src/warehouse/database/unstored-views.ts';
import { OPTIONAL_RULES, switchOff } from '../support/rules.ts';
import { Random } from './generator/random.ts';

const { IQL_SEED, IQL_RUNS, IQL_SECONDS, IQL_PROGRESS } = process.env;

/** What the usual programs are known to cover need not hold of others. */
export const hasUsualSeeds = !IQL_SEED && !IQL_RUNS;

/** The time allowed grows with the count, and leaves room to reduce a failure. */
export const timeFor = (runs: number) => ({ timeout: Math.min(600_000 + Number(IQL_RUNS ?? runs) * 2000, 2 ** 30) });

/** Hands out fast-check's seeded source itself. */
class Source extends fc.Arbitrary<fc.Random> {
  generate = (source: fc.Random) => new fc.Value(source, undefined);
  canShrinkWithoutContext = (_: unknown): _ is fc.Random => false;
  shrink = () => fc.Stream.nil<fc.Value<fc.Random>>();
}

export function randomFrom(seed: number): Random {
  return new Random(fc.sample(new Source(), { seed, numRuns: 1 })[0]);
}

/** Under these, small tables get orderings and partial aggregates at once. */
export const EAGER_TUNING = { free: 0, price: 0, groups: Infinity, idleness: 2, loss: Infinity };
/** Under these, views are loaded anew after any batch at all. */
const RELOADING = { leastBatch: 1, batchShare: 0 };
/** Under these, texts are left pending wherever they may be, and tables compile their stores at once. */
const DEFERRING = { textSample: 1, newShare: 0, readShare: 1, rowsBeforeCompiling: 2 };
/** Under these, every load counts as large, and any two rows are inserted and published as a block. */
const LOADING_IN_BULK = { leastLoad: 0, leastBlock: 2, manyPublished: 2 };
/** Under these, every table reads ahead, with code that may be a few changes out of date. */
const READING_AHEAD = { uncachedRows: 1, reviewMask: 3 };
const USUAL_CHUNKS = { ...CHUNKS };
const USUAL_TUNING = { ...tuning };
const USUAL_SAMPLING = { ...sampling };

let currentSeed = 0;

/** For two seeds in five, switches some optional rules off. Each `turn` draws others, and the same ones every time. */
export function drawRules(turn = 0): void {
  const random = randomFrom(1000 * currentSeed + turn);
  const share = currentSeed % 5 < 3 ? 0 : random.pick([0.1, 0.3, 0.6]);
  switchOff(OPTIONAL_RULES.filter(() => share > 0 && random.chance(share)));
}

/** Stops early after `IQL_SECONDS`. Each seed is noted in the file `IQL_PROGRESS` first, in case it hangs or crashes. */
export async function forEachSeed(runs: number, check: (random: Random, seed: number) => Promise<void>): Promise<void> {
  const first = Number(IQL_SEED ?? 1);
  const end = Date.now() + Number(IQL_SECONDS ?? Infinity) * 1000;
  for (let seed = first; seed < first + Number(IQL_RUNS ?? runs) && Date.now() < end; seed++) {
    if (IQL_PROGRESS) appendFileSync(IQL_PROGRESS, `${seed} ${expect.getState().currentTestName}\n`);
    Object.assign(tuning, seed % 2 === 0 ? EAGER_TUNING : USUAL_TUNING);
    if (seed % 3 === 0) Object.assign(tuning, RELOADING);
    if (seed % 7 < 4) Object.assign(tuning, DEFERRING);
    if (seed % 11 < 8) Object.assign(tuning, LOADING_IN_BULK);
    if (seed % 13 < 6) Object.assign(tuning, READING_AHEAD);
    if (seed % 11 < 4) CHUNKS.length = 1 + (seed % 11);
    if (seed % 4 < 2) sampling.leastRows = 0;
    currentSeed = seed;
    drawRules();
    try {
      await check(randomFrom(seed), seed);
    } catch (error) {
      const off = switchedOff.size > 0 ? ` without ${Array.from(switchedOff, ({ name }) => name).join(', ')}` : '';
      throw new Error(`IQL_SEED=${seed} IQL_RUNS=1 fails${off}. ${error.message}`, { cause: error.cause ?? error });
    } finally {
      Object.assign(tuning, USUAL_TUNING);
      Object.assign(sampling, USUAL_SAMPLING);
      Object.assign(CHUNKS, USUAL_CHUNKS);
      currentSeed = 0;
      switchOff([]);
    }
  }
}
