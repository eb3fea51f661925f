import { readdirSync, readFileSync, renameSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { IqlError, open } from '../../../src/index.ts';
import { refusal } from '../../support/library.ts';
import { FILE, fingerprint, runOn, SHOP, site, sql } from './support.ts';

const stored = (harm) => async (file: string) => {
  await runOn(file, SHOP);
  harm(file);
};

const BAD_FILES = {
  text: (file) => writeFileSync(file, 'These are my notes.\n'.repeat(100)),
  'one byte': (file) => writeFileSync(file, 'x'),
  "another program's database": (file) => sql(file, 'create table notes (text)'),
  "another program's database in WAL mode": (file) => {
    sql(file, 'pragma journal_mode = wal');
    sql(file, 'create table log (text)');
  },
  'a newer format': stored((file) => sql(file, 'pragma user_version = 1000')),
  'cut in half': stored((file) => truncateSync(file, statSync(file).size / 2)),
  'cut inside its header': stored((file) => truncateSync(file, 50)),
};

test.each(Object.entries(BAD_FILES))('%s is refused and left untouched', async (_, make) => {
  const { folder, file, attempt, iql } = site();
  await make(file);
  const before = fingerprint(folder);
  const { status, stdout, stderr } = attempt('table t (id: Int key);');
  expect({ status, stdout }).toEqual({ status: 1, stdout: '' });
  expect(stderr).toMatchSnapshot();
  expect(iql('dump')).toMatchObject({ status: 1, stdout: '' });
  expect(await refusal(() => runOn(file, '1'))).toContain(FILE);
  expect(fingerprint(folder)).toEqual(before);
});

/** Flips one bit at each place that `choose` picks from the bytes in use, since much of a small file is padding. */
async function flipEach(choose: (used: number[], file: string) => [place: number, bit: number][], rewrite?) {
  const { folder, file } = site();
  await runOn(file, `${SHOP} let fee = 12345; let spare = 0;`);
  // A writer that ends folds its log in, so the file is copied while one is at work.
  const writer = await open(file);
  for (const id of [3, 4]) await writer.run(`insert into orders {${id}, 'in the log', 7};`);
  sql(file, `vacuum into '${file}.copy'`);
  await writer.close();
  renameSync(`${file}.copy`, file);
  sql(file, 'pragma journal_mode = wal');
  const notices = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  onTestFinished(() => notices.mockRestore());
  const query = 'spend; orders; fee;';
  const expected = await runOn(file, query);
  const sound = readFileSync(file);
  const used = [...sound.keys()].filter((place) => sound[place] !== 0);
  let refused = 0;
  for (const [place, bit] of choose(used, file)) {
    const flipped = sound.with(place, sound[place] ^ (1 << bit));
    writeFileSync(file, flipped);
    await rewrite?.(file).catch((error) => expect(error, `byte ${place}`).toBeInstanceOf(IqlError));
    const outcome = await runOn(file, query).catch((error) => error);
    const where = `bit ${bit} of byte ${place}`;
    if (outcome instanceof IqlError) {
      refused++;
      expect(outcome.message, where).toContain(FILE);
      expect(readdirSync(folder), where).toEqual([FILE]);
      if (!rewrite) expect(readFileSync(file).equals(flipped), where).toBe(true);
    } else expect(outcome, where).toEqual(expected);
  }
  expect(refused).toBeGreaterThan(0);
}

describe('a flipped bit is refused, with the file untouched, or else changes no answer', () => {
  const anywhere = (share: number) => (used: number[]) => {
    const settings = { seed: Number(process.env.IQL_SEED ?? 1), numRuns: share * Number(process.env.IQL_FLIPS ?? 200) };
    return fc.sample(fc.noBias(fc.tuple(fc.constantFrom(...used), fc.nat(7))), settings);
  };

  test('anywhere', () => flipEach(anywhere(1)));

  test('nor does a sweep give it a new checksum', () => flipEach(anywhere(0.25), (file) => runOn(file, 'drop spare;')));

  test('nor does a compaction', () =>
    flipEach(anywhere(0.25), async (file) => {
      const db = await open(file);
      await db.compact().finally(() => db.close());
    }));

  // No checksum covers SQLite's indexes, and a wrong entry hides a row or leads to another one.
  test.each([
    ['log', [0, 1, 2, 3]],
    ['cache', [2]],
  ])('in the index of the %s', async (table, bits) => {
    await flipEach((used, file) => {
      const page = sql(file, `select rootpage from sqlite_schema where name = 'sqlite_autoindex_${table}_1'`);
      const pageSize = sql(file, 'pragma page_size');
      const places = used.filter((place) => Math.floor(place / pageSize) + 1 === page);
      return places.flatMap((place) => bits.map((bit) => [place, bit]));
    });
  });
});

test('a path in a missing folder, or of a folder, is refused', async () => {
  const { folder } = site();
  expect(await refusal(() => runOn(`${folder}/missing/${FILE}`, SHOP))).toContain('missing');
  expect(await refusal(() => runOn(folder, SHOP))).toContain(folder);
  expect(fingerprint(folder)).toEqual([]);
});
