import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { open } from '../../../src/index.ts';
import { WarehouseFile } from '../../../src/warehouse/storage/file.ts';
import { SEAL_LIMITS } from '../../../src/warehouse/storage/seal.ts';
import { builtCommand, execute } from '../../support/command.ts';
import { FILE, limit, runOn, SHOP, site, sql } from './support.ts';

const SQLITE_PAGE = 16_384;
const LARGE = `table t (id: Int key, n: Int); view total = sum t.n;
  insert into t [{i, i * 7919 mod 1009} | i <- range 1 20000];`;

async function inUse(script: string, files?) {
  const place = site(files);
  const db = await open(place.file);
  onTestFinished(() => db.close());
  await db.run(script.replaceAll('FOLDER', place.folder));
  /** Reading the file in this process would release the handle's locks. */
  const copied = () => {
    const copy = site();
    execute(place.folder, ['cp', FILE, copy.file]);
    return copy;
  };
  return { ...place, db, copied };
}

test('a copy that a commit has overtaken is refused, wherever that happened', async () => {
  const { db, copied } = await inUse(LARGE);
  const before = readFileSync(copied().file);
  await db.run('update t r set n = 1008 - r.n');
  const after = readFileSync(copied().file);
  const notices = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  onTestFinished(() => notices.mockRestore());
  const outcomes = new Set();
  for (let at = 2 * SQLITE_PAGE; at < before.length; at += SQLITE_PAGE) {
    const { file } = site();
    writeFileSync(file, Buffer.concat([before.subarray(0, at), after.subarray(at)]));
    const outcome = await open(file).then(
      (copy) => copy.run('verify; "whole"').finally(() => copy.close()),
      ({ message }) => message.replace(file, FILE),
    );
    outcomes.add(String(outcome));
  }
  expect([...outcomes].filter((it) => !it.includes(`${FILE} is damaged`) && it !== 'whole')).toEqual([]);
  expect([...outcomes]).toContainEqual(expect.stringContaining('it was copied while it was being written'));
});

test.each([
  ['a small file, put back in place', {}, true],
  ['a large file, elsewhere', { smallBytes: 0 }, false],
  ['a large file, put back in place later', { smallBytes: 0 }, true],
])('so is one that a whole run has overtaken: %s', async (_, limits, isInPlace) => {
  const { file, run } = site();
  // The commits seem a minute old, for a copy that is put back later.
  const clock = vi.spyOn(Date, 'now').mockReturnValue(Date.now() - (isInPlace && 'smallBytes' in limits ? 60_000 : 0));
  onTestFinished(() => clock.mockRestore());
  limit(SEAL_LIMITS, limits);
  await runOn(file, LARGE);
  const before = readFileSync(file);
  run('update t r set n = 1008 - r.n');
  const after = readFileSync(file);
  const outcomes = [];
  for (let at = 2 * SQLITE_PAGE; at < before.length; at += SQLITE_PAGE) {
    const copy = isInPlace ? file : site().file;
    writeFileSync(copy, Buffer.concat([before.subarray(0, at), after.subarray(at)]));
    outcomes.push(await runOn(copy, 'verify; "whole"').then(String, ({ message }) => message));
  }
  expect(outcomes.filter((it) => !it.includes(`${FILE} is damaged`) && it !== 'whole')).toEqual([]);
  expect(outcomes).toContainEqual(expect.stringContaining('it was copied while it was being written'));
});

test('a large file is checked once after it was copied, and neither its original nor a backup is', async () => {
  limit(SEAL_LIMITS, { smallBytes: 0 });
  const [{ file, run, iql }, copy, backup] = [site(), site(), site()];
  run(LARGE);
  writeFileSync(copy.file, readFileSync(file));
  iql('backup', '-o', backup.file);
  const stream = vi.spyOn(WarehouseFile.prototype, 'stream');
  onTestFinished(() => stream.mockRestore());
  const checks = [];
  for (const it of [file, backup.file, copy.file, copy.file]) {
    stream.mockClear();
    await runOn(it, 'total');
    checks.push(stream.mock.calls.some(([query]) => query.includes('from pages where true')));
  }
  expect(checks).toEqual([false, false, true, false]);
});

test('a whole copy opens after any kind of commit, and says what it is', async () => {
  const { db, copied, run } = await inUse(`${SHOP} table f from 'FOLDER/f.csv';`, { 'f.csv': 'a\n1\n' });
  const steps = [
    () => db.run("insert into orders {3, 'cy', 5}"),
    () => db.run('view most = max orders.amount; add <<orders,twice>> lambda o. o.amount * 2'),
    () => db.run('reload f; drop most; drop f'),
    () => db.compact(),
    () => run('update orders o set twice = 0'),
  ];
  for (const step of steps) {
    await step();
    const { stdout, stderr } = copied().attempt('count orders');
    expect([stdout, stderr]).toEqual([
      '3\n',
      expect.stringMatching(/before its writer had closed it: it is whole as of 2/),
    ]);
  }
  await db.close();
  expect(copied().attempt('count orders').stderr).toBe('');
});

test('a file that has lost some of its cache is whole', async () => {
  const { db, copied, file } = await inUse(LARGE);
  await db.close();
  sql(file, 'delete from cache where rowid % 2 = 0');
  const again = await open(file);
  onTestFinished(() => again.close());
  await again.run('table u (n: Int)');
  const copy = copied();
  const [total] = await again.run('total');
  expect(copy.attempt('insert into u 1; assert false').stderr).toContain('does not hold');
  expect(copy.run('total')).toBe(`${total}`);
  copy.run('insert into t {0, 1}');
  expect(copy.attempt('verify; total')).toMatchObject({ stdout: `${total + 1}\n`, stderr: '' });
});

test('a program that ends without closing leaves a file that needs no check', () => {
  const [place, copy] = [site(), site()];
  const program = `const { open } = await import(process.argv[1]); await (await open('${FILE}')).run(process.argv[2]);`;
  execute(place.folder, [
    process.execPath,
    '--input-type=module',
    '-e',
    program,
    path.join(builtCommand, '../index.js'),
    SHOP,
  ]);
  execute(place.folder, ['cp', FILE, copy.file]);
  expect(copy.attempt('count orders')).toMatchObject({ stdout: '2\n', stderr: '' });
});

test('a backup has every commit, also those that are only in the log', async () => {
  const { db, iql, file } = await inUse(SHOP);
  for (let id = 3; id <= 30; id++) await db.run(`insert into orders {${id}, 'cy', 1}`);
  const copy = site();
  expect(iql('backup', '-o', copy.file)).toMatchObject({ status: 0, stderr: '' });
  expect([readdirSync(copy.folder), statSync(copy.file).mode]).toEqual([[FILE], statSync(file).mode]);
  expect(sql(copy.file, 'pragma integrity_check')).toBe('ok');
  expect(copy.attempt("insert into orders {1, 'cy', 1}").status).toBe(1);
  expect(copy.attempt("insert into orders {31, 'cy', 1}; verify; count orders")).toMatchObject({
    stdout: '31\n',
    stderr: '',
  });
});

test('a backup replaces nothing, and names what is in its way', () => {
  const { iql, run } = site({ 'old-wal': '' });
  const refusals = [iql('backup', '-o', 'copy').stderr];
  run(SHOP);
  for (const target of [FILE, 'old', 'no/copy']) refusals.push(iql('backup', '-o', target).stderr);
  expect(refusals.join('')).toMatchSnapshot();
});
