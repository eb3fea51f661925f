// Files that have changed since they were read, also where their stamps do not show it.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, cpSync, rmSync, statSync, utimesSync } from 'node:fs';
import path from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { fingerprint } from '../../../src/io/readers/fingerprint.ts';
import { Sqlite } from '../../../src/io/sqlite/library.ts';
import { SourceStatuses } from '../../../src/warehouse/sources/status.ts';
import { sourceOf } from '../../io/readers/folder.ts';
import { writeFiles } from '../../support/folder.ts';
import { handleOn, runOn, site } from './support.ts';

/** Longer than the tick of the file system's clock. */
const tick = () => delay(70);

test('a query says which of the tables under it are behind their files', () => {
  const event = '{"op":"c","after":{"n":1}}\n';
  const files = {
    'a.csv': 'n\n1\n',
    'g/1.csv': 'n\n1\n',
    'same.csv': 'n\n1\n',
    'other.csv': 'n\n1\n',
    'e.jsonl': event,
  };
  const { folder, run, attempt } = site({ ...files, 'gone.csv': 'n\n1\n' });
  const database = new Sqlite(path.join(folder, 's.db'));
  onTestFinished(() => void database.close());
  database.exec('pragma journal_mode = wal; create table s (n integer); insert into s values (1)');
  run(`table a from 'a.csv'; table g from 'g/*.csv'; table same from 'same.csv'; table other from 'other.csv';
    table gone from 'gone.csv'; table s from 's.db'; table e (n: Int) from 'e.jsonl' with (format: 'debezium');
    view v = sum (a.n ++ g.n ++ same.n ++ s.n ++ e.n);`);
  expect(attempt('v;')).toMatchObject({ stdout: '5\n', stderr: '' });

  writeFiles(folder, { 'a.csv': 'n\n2\n', 'g/2.csv': 'n\n1\n', 'same.csv': 'n\n1\n', 'other.csv': 'n\n22\n' });
  appendFileSync(path.join(folder, 'e.jsonl'), event);
  database.exec('insert into s values (1)');
  rmSync(path.join(folder, 'gone.csv'));
  const { status, stdout, stderr } = attempt('v + count gone;');
  expect([status, stdout]).toEqual([0, '6\n']);
  const changed = stderr.split('\n').filter((line) => line.includes('have changed'));
  expect(changed.join().match(/'\w+'/g).sort()).toEqual(["'a'", "'e'", "'g'", "'s'"]);
  expect(stderr).toContain("the files of 'gone' cannot be read");
  expect(attempt('drop gone; refresh; v;')).toMatchObject({ stdout: '9\n', stderr: '' });
});

test.each([
  ['run', (db) => db.run('v')],
  ['a run that writes', (db) => db.run('insert into w v')],
  ['value', (db) => db.view('v').value()],
  ['toArrow', (db) => db.view('v').toArrow()],
  ['changes', (db) => db.view('v').changes().next()],
])('the library warns too, once for each reading: %s', async (_, read) => {
  const { folder, file } = site({ 'a.csv': 'n\n1\n' });
  await runOn(file, `table a from '${folder}/a.csv'; table w (n: Int); view v = sum a.n;`);
  const warn = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  onTestFinished(() => warn.mockRestore());
  const db = await handleOn(file);
  await db.run('v');
  expect(warn).not.toHaveBeenCalled();
  for (const [i, rows] of ['22', '333'].entries()) {
    writeFiles(folder, { 'a.csv': `n\n${rows}\n` });
    await read(db);
    await expect.poll(() => warn.mock.calls).toHaveLength(i + 1);
    await db.run('v');
    expect(await db.run('refresh; v')).toEqual([Number(rows)]);
  }
  await db.close();
  const warning = [expect.stringContaining("the files of 'a' have changed"), { type: 'IqlWarning', code: 'stale' }];
  expect(warn.mock.calls).toEqual([warning, warning]);
});

test('a listener has that notice before the answer, and rapid reads seldom look at the files', async () => {
  const { folder, file } = site({ 'a.csv': 'n\n1\n' });
  const [db, notices] = [await handleOn(file), []];
  await db.run(`table a from '${folder}/a.csv'; view v = sum a.n;`);
  db.on('notice', (line) => notices.push(line));
  rmSync(path.join(folder, 'a.csv'));
  expect([...(await db.run('v')), ...notices]).toEqual([1, expect.stringContaining('cannot be read')]);
  const looks = vi.spyOn(SourceStatuses.prototype, 'standingOf');
  onTestFinished(() => looks.mockRestore());
  for (let i = 0; i < 200; i++) db.view('v').value();
  expect(looks.mock.calls.length).toSatisfy((count) => count > 0 && count < 50);
});

test('nothing is said of files that an earlier release has read', () => {
  const { folder, file, attempt } = site();
  cpSync(new URL('fixtures', import.meta.url), folder, { recursive: true });
  cpSync(path.join(folder, 'format-1.iqldb'), file);
  expect(attempt('count rates;')).toMatchObject({ status: 0, stderr: '' });
});

test('a large file with a new time is not read for that', async () => {
  const { folder, file, attempt } = site({ 't.csv': `s\n${`${'x'.repeat(50_000)}\n`.repeat(100)}` });
  await tick();
  await runOn(file, `table t (s: String) from '${folder}/t.csv';`);
  utimesSync(path.join(folder, 't.csv'), 1, 1);
  expect(attempt('count t;').stderr).toContain("the files of 't' may have changed");
});

const MAPPER = `
import mmap, sys
with open(sys.argv[1], 'r+b') as file:
    bytes = mmap.mmap(file.fileno(), 0)
for line in sys.stdin:
    bytes[2] = ord(line[0])
    print(flush=True)`;

test.runIf(process.platform === 'linux')(
  'writes through a memory map are seen by a refresh and a follower',
  async () => {
    const { folder, file } = site({ 't.csv': 'n\n1\n' });
    const source = path.join(folder, 't.csv');
    const mapper = spawn('python3', ['-c', MAPPER, source]);
    onTestFinished(() => void mapper.kill());
    const write = (digit) => mapper.stdin.write(`${digit}\n`) && once(mapper.stdout, 'data');
    await write(2);
    await tick();
    const db = await handleOn(file);
    expect(await db.run(`table t (n: Int) from '${source}'; sum t.n;`)).toEqual([2]);
    await write(3);
    expect(await db.run('refresh; sum t.n;')).toEqual([3]);
    db.follow();
    await delay(400);
    await write(4);
    await expect.poll(() => db.run('sum t.n;'), { timeout: 15_000 }).toEqual([4]);
  },
);

test('a file that was fresh when it was read is compared once more, when its pages are on disk', async () => {
  const source = sourceOf('n\n1\n');
  await tick();
  const { stamps } = await fingerprint(source);
  const isKnown = async (former) => (await fingerprint(source, former)).contents[0].isKnown;
  expect(await isKnown(stamps)).toBe(true);
  const clock = vi.spyOn(Date, 'now').mockReturnValue(statSync(path.join(source.folder, 't.csv')).ctimeMs + 62_000);
  onTestFinished(() => clock.mockRestore());
  expect(await isKnown(stamps)).toBe(false);
  expect(await isKnown((await fingerprint(source, stamps)).stamps)).toBe(true);
});
