import { chmodSync, lstatSync, readdirSync, readFileSync, statSync, symlinkSync } from 'node:fs';
import { mkdir, rm } from 'node:fs/promises';
import path from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { INT, list, nullable, record, STRING, tuple } from '../../../src/core/typed/type.ts';
import { Failure } from '../../../src/core/values/failure.ts';
import { Sqlite as Database } from '../../../src/io/sqlite/library.ts';
import { StagedExports } from '../../../src/io/writers/staging.ts';
import { folderWith } from '../../support/folder.ts';
import { workbook } from '../readers/xlsx/workbook.ts';

function exporter(files = {}) {
  const folder = folderWith(files);
  const staged = new StagedExports();
  const at = (name) => path.join(folder, name);
  return {
    folder,
    staged,
    at,
    stage: (name, value = 1, type = INT, options = {}) => staged.stage({ folder, path: name, options }, value, type),
    text: (name) => readFileSync(at(name), 'utf8'),
    listing: () => readdirSync(folder).sort(),
    connect(name) {
      const database = new Database(at(name));
      onTestFinished(() => void database.close());
      return database;
    },
  };
}

test.each([
  [1, INT, 'value\n1\n'],
  [[1, 'a'], record(['n', 's'], [INT, STRING]), 'n,s\n1,a\n'],
  [[[1, [2, 3]]], list(tuple([INT, list(INT)])), 'column1,column2\n1,"[2,3]"\n'],
  [[null, 'a'], list(nullable(STRING)), 'value\n\na\n'],
])('%j as a table', async (value, type, expected) => {
  const { stage, staged, text } = exporter();
  await stage('t.csv', value, type);
  await staged.publish();
  expect(text('t.csv')).toBe(expected);
});

test('nothing changes before publishing, and then the last export that is kept wins', async () => {
  const { stage, staged, text, listing } = exporter({ 't.csv': 'old' });
  for (const value of [1, 2, 3]) await stage('t.csv', value, INT, { overwrite: true });
  await stage('u.csv');
  staged.discard(2);
  expect([staged.count, text('t.csv')]).toEqual([2, 'old']);
  await staged.publish();
  expect([staged.count, text('t.csv'), listing()]).toEqual([0, 'value\n2\n', ['t.csv']]);
});

test('a workbook is replaced only if no other sheet goes with it', async () => {
  const { stage, staged } = exporter({
    'one.xlsx': workbook({ Old: [['a']] }),
    'two.xlsx': workbook({ Sales: [['a']], Notes: [['b']] }),
    'text.xlsx': 'old',
    'empty.xlsx': '',
  });
  const toSheet = (name, sheet) => stage(name, 1, INT, { sheet });
  await expect(toSheet('two.xlsx', 'Sales')).rejects.toThrow("cannot write two.xlsx: its sheet 'Notes' would be lost");
  for (const name of ['one.xlsx', 'text.xlsx', 'empty.xlsx']) await toSheet(name, 'New');
  await expect(stage('one.xlsx')).rejects.toThrow("its sheet 'New' would be lost");
  expect(staged.count).toBe(3);
});

test('links stay links, and a replaced file keeps its mode', async () => {
  const { stage, staged, text, at } = exporter({ 'real/t.csv': 'old' });
  chmodSync(at('real/t.csv'), 0o640);
  symlinkSync('real/t.csv', at('t.csv'));
  symlinkSync('real/new.csv', at('new.csv'));
  await stage('t.csv', 1);
  await stage('new.csv', 2);
  await staged.publish();
  expect([text('real/t.csv'), text('real/new.csv')]).toEqual(['value\n1\n', 'value\n2\n']);
  expect([lstatSync(at('t.csv')).isSymbolicLink(), statSync(at('t.csv')).mode & 0o777]).toEqual([true, 0o640]);
});

test('a target that is lost after staging does not hold up the others', async () => {
  const { stage, staged, at, listing } = exporter();
  await stage('a.csv');
  await stage('b.csv');
  await mkdir(at('a.csv'));
  await expect(staged.publish()).rejects.toThrow(/^cannot write a\.csv/);
  await rm(at('a.csv'), { recursive: true });
  expect(listing()).toEqual(['b.csv']);
});

test.each(['WAL', 'DELETE'])('one table is replaced in an open database in %s mode', async (mode) => {
  const { stage, staged, connect } = exporter();
  const database = connect('t.db').exec(`PRAGMA journal_mode = ${mode};
    CREATE TABLE t (value PRIMARY KEY); CREATE TABLE kept (x REFERENCES t ON DELETE CASCADE);
    INSERT INTO t VALUES (1); INSERT INTO kept VALUES (1)`);
  const all = () => database.prepare('SELECT * FROM t, kept').all();
  await stage('t.db', 2, INT, { overwrite: true });
  expect(all()).toEqual([{ value: 1, x: 1 }]);
  database.exec('UPDATE kept SET x = NULL');
  await staged.publish();
  expect(all()).toEqual([{ value: 2, x: null }]);
});

test('several tables go into one new database', async () => {
  const { stage, staged, connect, listing } = exporter();
  for (const [value, table] of ['a', 'b', 'a'].entries())
    await stage('t.db', value, INT, { table, overwrite: value === 2 });
  await staged.publish();
  expect(listing()).toEqual(['t.db']);
  expect(connect('t.db').prepare('SELECT * FROM a, b').raw().all()).toEqual([[2, 1]]);
});

const database = (sql) => new Database().exec(sql).serialize();
const FILES = {
  'folder.csv/a': '',
  'text.db': 'not a database',
  'shop.iqldb': database(`PRAGMA application_id = ${0x69716c77}`),
  'view.db': database('CREATE VIEW "view" AS SELECT 1'),
};

test.each(
  [
    ['a missing folder', 'gone/t.csv'],
    ['a folder', 'folder.csv'],
    ['a long name', `${'n'.repeat(300)}.csv`],
    ['an unknown format', 't.xls'],
    ['gzip around a workbook', 't.xlsx.gz'],
    ['an idle option', 't.csv', { sheet: 'a' }],
    ['a separator', 't.csv', { separator: '"' }],
    ['a value that means null', 't.csv', { nulls: ['1'] }],
    ['a row of nulls', 't.csv', {}, ['a', null], list(nullable(STRING))],
    ['half a character', 't.db', {}, '\ud800', STRING],
    ['a warehouse as text', 'shop.iqldb', { format: 'csv' }],
    ['a warehouse as a database', 'shop.iqldb', { format: 'sqlite' }],
    ["a warehouse's log", 'shop.iqldb-wal', { format: 'csv' }],
    ['a file that is no database', 'text.db'],
    ['the name of a view', 'view.db'],
    ['columns that differ in case', 't.db', {}, [1, 2], record(['a', 'A'], [INT, INT])],
    ['the name of a sheet', 't.xlsx', { sheet: 'a/b' }],
    ['a long text', 't.xlsx', {}, 'a'.repeat(32_768), STRING],
    ['too many rows', 't.xlsx', {}, new Array(2 ** 20).fill(1), list(INT)],
  ].map(([title, name, options, value, type]) => [title, { name, options, value, type }]),
)('refuses %s, and leaves nothing', async (_, { name, options, value, type }) => {
  const { stage, staged, listing, folder } = exporter(FILES);
  const before = listing();
  const error = await stage(name, value, type, options).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(Failure);
  expect([error.message.replace(folder, 'FOLDER').replace(/n{300}/, 'n…'), error.hint]).toMatchSnapshot();
  expect([staged.count, listing()]).toEqual([0, before]);
});

test.each([
  ['t.csv', {}, 'it'],
  ['t.xlsx', {}, 'it'],
  ['t.db', { table: 'T' }, "its table 'T'"],
])('a second export to %s in one run takes `overwrite`', async (name, options, what) => {
  const { stage, staged } = exporter();
  await stage(name, 1);
  await expect(stage(name, 2, INT, options)).rejects.toThrow(`this run has already exported to ${what},`);
  await stage(name, 2, INT, { ...options, overwrite: true });
  await staged.publish();
  await stage(name, 3);
  staged.discard();
});
