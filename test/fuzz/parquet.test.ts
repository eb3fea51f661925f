// Damage to the pages of Parquet files, and to their headers.
import { expect, test } from 'vitest';
import { Failure } from '../../src/core/values/failure.ts';
import { load, refusal } from '../io/readers/folder.ts';
import { pagesOf, sample, samples } from '../io/readers/parquet-samples.ts';
import { fuzz, LEAK } from './fuzzing.ts';

const from = 't.parquet';
const SAMPLES = samples();
/** As a count, about a billion. */
const HUGE = [0xfe, 0xff, 0xff, 0xff, 0x07];

function spoiled(file: Buffer, at: number, bytes: readonly number[]): Buffer {
  const copy = Buffer.from(file);
  copy.set(bytes, at);
  return copy;
}

fuzz(
  'a damaged page gives a clear refusal, or as many rows as before',
  100,
  (random) => {
    const name = random.pick(Object.keys(SAMPLES));
    const { start, body, end } = random.pick(pagesOf(SAMPLES[name]));
    const at = random.between(start, random.pick([body, Math.min(end, body + 40), end]) - 1);
    return { name, at, bytes: random.pick([[SAMPLES[name][at] ^ (1 << random.between(0, 7))], [0], HUGE]) };
  },
  async ({ name, at, bytes }) => {
    const outcome = await load(spoiled(SAMPLES[name], at, bytes), { from }).catch((error) => error);
    if (outcome instanceof Failure) return expect(outcome.message).not.toMatch(LEAK);
    expect(outcome.rows).toHaveLength((await load(SAMPLES[name], { from })).rows.length);
  },
);

const valuesAt = ({ header, body }) => body + header.data_page_header_v2.definition_levels_byte_length;

test.each([
  ['a header that ends early', 'delta', 'GZIP', ([page]) => [page.body - 7, [0]], /has a (wrong size|damaged header)/],
  ['a run of a billion levels', 'plain', 'SNAPPY', ([page]) => [page.body, HUGE], /is damaged/],
  ['a level that adds nulls', 'plain', 'SNAPPY', ([page]) => [page.body + 1, [0]], /wrong number of values/],
  ['a run of a billion entries', 'dictionary', undefined, ([, page]) => [valuesAt(page) + 1, HUGE], /is damaged/],
  ['an entry past the dictionary', 'dictionary', undefined, ([, page]) => [valuesAt(page) + 2, [0xff]], /is missing/],
  ['a block of a billion differences', 'delta', undefined, ([page]) => [valuesAt(page), HUGE], /is damaged/],
  ['a changed byte under gzip', 'plain', 'GZIP', ([page]) => [page.end - 20, [0x55]], /not a sound Parquet file/],
  ['a short page under snappy', 'plain', 'SNAPPY', ([page]) => [valuesAt(page), [8]], /has another length/],
])('%s is refused', async (_, column, codec, damage, reason) => {
  const file = sample(column, codec);
  const [at, bytes] = damage(pagesOf(file));
  expect(await refusal(spoiled(file, at, bytes), { from })).toMatch(reason);
});
