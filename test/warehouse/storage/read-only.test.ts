import { chmodSync, copyFileSync, readdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { SQLITE_PATH } from '../../../src/io/sqlite/library.ts';
import { builtCommand, execute } from '../../support/command.ts';
import { projectRoot } from '../../support/folder.ts';
import { FILE, fingerprint, handleOn, runOn, SHOP, site } from './support.ts';

/** Permissions bind root only once it has given up its right to override them. */
const UNPRIVILEGED = process.getuid?.() === 0 ? ['setpriv', '--bounding-set=-all', '--inh-caps=-all'] : [];
const SPEND = '[["ann",10],["bob",20]]\n';

function restricted({ folder, file }: { folder: string; file: string }, modes = [0o444, 0o555]) {
  const setModes = ([ofFile, ofFolder]: number[]) => {
    chmodSync(file, ofFile);
    chmodSync(folder, ofFolder);
  };
  setModes(modes);
  onTestFinished(() => setModes([0o644, 0o755]));
  const node = (...args: string[]) => execute(folder, [...UNPRIVILEGED, process.execPath, ...args]);
  const iql = (...args: string[]) => node(builtCommand, ...args, '--db', path.basename(file));
  return { node, iql, run: (script: string) => iql('run', '-e', script, '--format', 'json') };
}

describe.each([
  ['file and folder', [0o444, 0o555]],
  ['file', [0o444, 0o755]],
  ['folder', [0o644, 0o555]],
])('with a read-only %s', (_, modes) => {
  test('queries work, writes are refused, and nothing is left behind', async () => {
    const place = site();
    await runOn(place.file, SHOP);
    const before = fingerprint(place.folder);
    const { run, iql } = restricted(place, modes);
    expect(run('spend; verify;')).toEqual({ status: 0, stdout: SPEND, stderr: '' });
    expect(iql('dump').stdout).toContain('view spend');
    for (const outcome of [run('delete from orders;'), iql('compact')])
      expect(outcome).toMatchObject({ status: 1, stderr: expect.stringContaining('read-only') });
    expect(fingerprint(place.folder)).toEqual(before);
  });
});

test('a script runs again on a read-only file, unless it or its source has changed', () => {
  const place = site();
  const source = path.join(place.folder, 'sales.csv');
  const model = (total = 'sum') =>
    `table sales (id: Int key, ...) from 'sales.csv'; table notes (text: String); view total = ${total} sales.amount; total`;
  writeFileSync(source, 'id,amount\n1,10\n2,20\n');
  execute(place.folder, [process.execPath, builtCommand, 'run', '--db', FILE, '-e', model()]);
  const { run } = restricted(place);
  const answer = { status: 0, stdout: '30\n', stderr: '' };
  const refusal = { status: 1, stderr: expect.stringContaining('read-only') };
  writeFileSync(source, 'id,amount\n1,10\n2,20\n');
  expect(run(model())).toEqual(answer);
  expect(run(model('max'))).toMatchObject(refusal);
  writeFileSync(source, 'id,amount\n1,10\n2,21\n');
  expect(run(model())).toMatchObject(refusal);
  expect(run('total')).toEqual({ ...answer, stderr: expect.stringContaining("the files of 'sales' have changed") });
});

test('a read-only file of an earlier format can be queried', () => {
  const place = site();
  copyFileSync(path.join(projectRoot, 'test/warehouse/storage/fixtures/format-1.iqldb'), place.file);
  expect(restricted(place).run('best')).toEqual({ status: 0, stdout: '200\n', stderr: '' });
});

test("a reader that may not write sees the commits of a writer's -wal", async () => {
  const place = site();
  const db = await handleOn(place.file);
  await db.run(SHOP);
  for (let id = 3; id <= 30; id++) db.table('orders').insert({ id, who: 'cy', amount: 1 });
  expect(restricted(place).run('count orders').stdout).toBe('30\n');
});

test.each([
  ['', ''],
  [' in a program that has loaded SQLite itself', `new (require(${JSON.stringify(SQLITE_PATH)}))().close();`],
])('a handle on a read-only file follows a writer that comes and goes%s', async (_, preamble) => {
  const place = site();
  await runOn(place.file, SHOP);
  const write = `chmod u+w . ${FILE} && "${process.execPath}" "${builtCommand}" run --db ${FILE} -e 'delete from orders o where o.id = 1'`;
  const program = `
    const require = (await import('node:module')).createRequire(${JSON.stringify(builtCommand)});
    ${preamble}
    const db = await (await import(${JSON.stringify(path.join(projectRoot, 'dist/index.js'))})).open('${FILE}');
    db.view('spend').subscribe((row, weight) => console.log(row[0], weight));
    require('node:child_process').execSync(${JSON.stringify(`${write} && chmod a-w . ${FILE}`)});
    console.log(...(await db.run('count orders')));`;
  expect(restricted(place).node('--input-type=module', '-e', program)).toMatchObject({ stdout: 'ann -1\n1\n' });
});

test('a file that cannot be read is named', async () => {
  const place = site();
  await runOn(place.file, SHOP);
  expect(restricted(place, [0, 0o555]).run('1').stderr).toContain(`${FILE} cannot be opened`);
});

test('a copy of the file alone, made while a handle is open, has what was committed', async () => {
  const [place, copy] = [site(), site()];
  const db = await handleOn(place.file);
  const copied = () => {
    execute(place.folder, ['cp', FILE, copy.file]);
    return runOn(copy.file, 'count orders; verify;');
  };
  await db.run(SHOP);
  expect(readdirSync(place.folder)).toContain(`${FILE}-wal`);
  expect(await copied()).toEqual([2]);
  db.table('orders').insert({ id: 3, who: 'cy', amount: 1 });
  expect(await copied()).toEqual([3]);
});
