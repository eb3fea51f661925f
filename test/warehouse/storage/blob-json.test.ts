import { expect, test } from 'vitest';
import { BigDecimal } from '../../../src/core/values/value.ts';
import { pack } from '../../../src/warehouse/storage/blob.ts';
import { jsonPieces, parseJson } from '../../../src/warehouse/storage/blob-json.ts';
import { execute, projectWith } from '../../support/command.ts';

const awkward = (length) => Array.from({ length }, (_, i) => `${i}"],[{é😀\ud800`.repeat(i % 9) + '\\'.repeat(i % 3));

test.each([
  ['many strings', awkward(20_000)],
  ['arrays of them', [[], awkward(9000), 1.5, [null, true, awkward(12_000)], awkward(5)]],
  ['long strings', ['a'.repeat(600_000), '', '"'.repeat(600_000)]],
])('%s are the same JSON in pieces as in one', (_, value) => {
  const pieces = [...jsonPieces(value)];
  const json = Buffer.concat(pieces);
  expect(pieces.length).toBeGreaterThan(3);
  expect(json.toString() === JSON.stringify(value)).toBe(true);
  expect(JSON.stringify(parseJson(json)) === JSON.stringify(value)).toBe(true);
});

test('large numbers come back from pieces', () => {
  const value = Array.from({ length: 12_000 }, (_, i) => [2n ** 70n + BigInt(i), new BigDecimal(BigInt(i), 2)]);
  expect(parseJson(Buffer.concat([...jsonPieces(value)]))).toEqual(value);
});

test('long strings that fill half the heap are stored, and load with their views under the same limit', () => {
  const folder = projectWith();
  const run = (text) =>
    execute(folder, ['iql', 'run', '--db', 'w.iqldb', '-e', text], {
      env: { NODE_OPTIONS: '--max-old-space-size=54' },
    });
  const declared = run(`
    table t (id: Int key, s: String);
    view v = [{x.s, x.id + 1} | x <- t];
    insert into t [{n, upper (padLeft 10000 '漢' (toString n))} | n <- range 1 1000]`);
  expect(declared).toMatchObject({ status: 0, stderr: '' });
  expect(run("insert into t [{0, 'a'}]; sum [length s | {s, _} <- v]")).toMatchObject({ stdout: '10000001\n' });
});

test('a blob that the file cannot hold is refused', () => {
  const cells = new Float64Array(2 ** 16);
  expect(() => pack('chunk', { value: [], arrays: new Array(1024).fill(cells) })).toThrow('more than 511 MiB');
});
