import { statSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import path from 'node:path';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { PAGE_LENGTH } from '../../../src/engine/state/numbers.ts';
import { WarehouseFile } from '../../../src/warehouse/storage/file.ts';
import { decodePage, encodePage } from '../../../src/warehouse/storage/page-codec.ts';
import { encodePages, HELP } from '../../../src/warehouse/storage/page-encoding.ts';
import { PageFile } from '../../../src/warehouse/storage/page-file.ts';
import { folderWith } from '../../support/folder.ts';

const narrow = fc.oneof(fc.constantFrom(0, 1, 2, 3, -1, 2 ** 31 - 1, -(2 ** 31)), fc.integer());
const whole = fc.oneof(
  narrow,
  fc.constantFrom(-Infinity, 2 ** 27, 2 ** 50, -(2 ** 50) + 1),
  fc.bigInt(-(2n ** 50n), 2n ** 50n).map(Number),
);
const any = fc.oneof({ weight: 9, arbitrary: whole }, fc.constantFrom(0.5, 1e-20, 2 ** 53 - 1, 2 ** 54 + 12, -1e300));

/** Runs of numbers in even steps. */
const pageOf = (number) =>
  fc
    .array(fc.tuple(number, fc.constantFrom(0, 0, 1, -1, 200), fc.constantFrom(1, 1, 2, 3, 200)), { maxLength: 40 })
    .map((runs) => runs.flatMap(([first, step, length]) => Array.from({ length }, (_, i) => first + i * step)))
    .map((numbers) => numbers.slice(0, PAGE_LENGTH));

test.each([
  ['integers', narrow, Int32Array],
  ['whole numbers and nulls', whole, Float64Array],
  ['any numbers', any, Float64Array],
])('a page of %s is read as it was written', (_, number, Page) => {
  const periods = fc.array(fc.constantFrom(1, 2, 3, 9, 255, 256), { minLength: 1, maxLength: 2 });
  fc.assert(
    fc.property(pageOf(number), periods, fc.constantFrom(PAGE_LENGTH, 100), (numbers, periods, length) => {
      const [written, read] = [new Page(PAGE_LENGTH), new Page(length)];
      written.set(numbers);
      decodePage(encodePage(written.subarray(0, numbers.length), periods), read);
      expect(read.join()).toBe(written.subarray(0, length).join());
    }),
    { seed: 1, numRuns: 400 },
  );
});

test('even steps take a few bytes, and entries of several parts about one for each number', () => {
  const bytesOf = (number, periods) => encodePage(Float64Array.from({ length: PAGE_LENGTH }, number), periods).length;
  expect(bytesOf((_, i) => 1.7e15 + i * 3e6, [1, 2])).toBeLessThan(30);
  const entries = (_, i) => [1.7e15 + i, 900_000 + (i % 7), 5][i % 3];
  expect(bytesOf(entries, [5, 3])).toBeLessThan(1.05 * PAGE_LENGTH);
});

function pageFile() {
  const file = new WarehouseFile(path.join(folderWith(), 'w.iqldb'));
  onTestFinished(() => file.close());
  file.begin(true);
  return { file, pages: new PageFile(file, () => {}) };
}

const bytesOf = (length: number) => Buffer.alloc(length, `${length} bytes`);

test('a page of any length replaces one of any other, and leaves nothing of it', () => {
  const { file, pages } = pageFile();
  const lengths = [5, 4071, 4072, 4073, 8144, 7 * 4072 - 1, 7 * 4072, 8 * 4072, 100_000];
  for (const length of lengths.flatMap((a) => lengths.flatMap((b) => [a, b]))) {
    const written = [bytesOf(length), bytesOf(4072)];
    for (const [page, bytes] of written.entries()) pages.write(1, page, bytes);
    const all = [];
    pages.readAll(1, 2, (_, bytes) => all.push(bytes));
    expect([pages.read(1, 0), ...all].map((it, i) => it.equals(written[i >> 1]))).toEqual([true, true, true]);
    expect(file.value('select sum(length(data)) from pages')).toBe(length + 4072);
  }
});

test.each([0, 1, 2])('the loss of part %i of a page is noticed', (part) => {
  const { file, pages } = pageFile();
  for (const page of [0, 1]) pages.write(0, page, bytesOf(9000));
  file.run('delete from pages where id = ?', part);
  expect(() => pages.read(0, 0)).toThrow('damaged');
  expect(() => pages.readAll(0, 2, () => {})).toThrow('damaged');
});

test.each([3300, 4100, 5500, 8200, 17_000, 37_000])('pages of %i bytes fill most of the file', (length) => {
  const { file, pages } = pageFile();
  for (let page = 0; page < 600; page++) pages.write(1, page, bytesOf(length), true);
  file.commit({ commits: 1, reshaped: 1, logs: [] });
  file.close();
  expect((600 * length) / statSync(file.path).size).toBeGreaterThan(0.7);
});

test.skipIf(availableParallelism() < 2)(
  'a long run of pages has the same bytes, whichever thread encodes them',
  () => {
    const length = (HELP.leastPages + 70) * PAGE_LENGTH + 5;
    const cellOf = (i) => [0, i, Math.imul(i, 0x9e3779b9), 7][(i + (i >> 12)) % 4];
    const runs = [
      { numbers: Int32Array.from({ length }, (_, i) => cellOf(i)), periods: [1, 2] },
      {
        numbers: Float64Array.from({ length }, (_, i) => cellOf(i) * (i >> 15 === 3 ? 0.3 : 1e5) || -Infinity),
        periods: [4, 6],
      },
    ];
    const [first, end] = [3, Math.ceil(length / PAGE_LENGTH)];
    const deadline = Date.now() + 20_000;
    for (const { numbers, periods } of runs) {
      const enough = HELP.pagesHelped + 500;
      while (HELP.pagesHelped < enough && Date.now() < deadline) {
        let next = first;
        const wrong: number[] = [];
        encodePages(numbers, [first, end], periods, (page, bytes) => {
          const given = Buffer.from(bytes).subarray(4);
          const alone = encodePage(numbers.subarray(page * PAGE_LENGTH, (page + 1) * PAGE_LENGTH), periods);
          if (page !== next++ || !given.equals(alone.subarray(4))) wrong.push(page);
        });
        expect([wrong, next]).toEqual([[], end]);
      }
      expect(HELP.pagesHelped).toBeGreaterThanOrEqual(enough);
    }
  },
  30_000,
);
