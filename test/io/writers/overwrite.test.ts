import { existsSync, readFileSync, symlinkSync } from 'node:fs';
import path from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Sqlite as Database } from '../../../src/io/sqlite/library.ts';
import { openWarehouse } from '../../../src/warehouse/open.ts';
import { folderWith } from '../../support/folder.ts';

const ROWS = 'a,b\n1,2\n';
const FILES = {
  's.csv': ROWS,
  'd (1)/a.csv': ROWS,
  'd (1)/deep/a.csv': ROWS,
  'tree/x/a.csv': ROWS,
  'far/a.csv': ROWS,
  'log.jsonl': '{"op": "c", "after": {"a": 1}}\n',
};

async function project(files = {}) {
  const folder = folderWith({ ...FILES, ...files });
  const at = (name) => path.join(folder, name);
  symlinkSync('s.csv', at('link.csv'));
  symlinkSync('d (1)', at('alias'));
  symlinkSync('../far', at('tree/y'));
  vi.stubEnv('IQL_FILES', at('far/*.csv'));
  const warehouse = await openWarehouse(undefined);
  onTestFinished(() => {
    warehouse.close();
    vi.unstubAllEnvs();
  });
  return {
    at,
    run: (text) => warehouse.run([{ name: 'main.iql', text, folder, identity: null }], { print() {} }),
    text: (name) => (existsSync(at(name)) ? readFileSync(at(name), 'utf8') : null),
  };
}

test.each([
  ["table t from 's.csv'", './s.csv', 'the table `t` reads it'],
  ["table t from 's*.csv'", 'link.csv', 'the table `t` reads it'],
  ["table t from 'link.csv'", 's.csv', 'the table `t` reads it'],
  ["table t from 'd (1)/*.csv'", 'd (1)/all.csv', 'the table `t` would read it'],
  ["table t from 'd (1)/**/*.{csv,tsv}'", 'alias/deep/all.csv', 'the table `t` would read it'],
  ["table t from 'alias/?.csv'", 'd (1)/b.csv', 'the table `t` would read it'],
  ["table t from './far/../far/*'", 'far/b.csv', 'the table `t` would read it'],
  ["table t from 'tree/*/*.csv'", 'far/b.csv', 'the table `t` would read it'],
  ["table t from env 'IQL_FILES'", 'far/b.csv', 'the table `t` would read it'],
  ["schema S from 'far'", 'far/b.csv', 'the schema `S` would read it'],
  ["schema S from 'far/*.csv'", 'far/b.csv', 'the schema `S` would read it'],
])('after %s, an export to %s needs `overwrite`', async (declaration, target, cause) => {
  const { run, text } = await project();
  await run(declaration);
  const before = text(target);
  await expect(run(`export [7] to '${target}'`)).rejects.toThrow(`cannot write ${target}: ${cause}`);
  expect(text(target)).toBe(before);
  await run(`export [7] to '${target}' with (overwrite: true)`);
  expect(text(target)).toBe('value\n7\n');
});

test.each([
  ["table t from 'd (1)/*.csv'", 'd (1)/all.json'],
  ["table t from 'd (1)/*.csv'", 'd (1)/deep/all.csv'],
  ["table t from 'd (1)/*.csv'", 'd (1)/.all.csv'],
  ["table t from 'd (1)/**/*.csv'", 'all.csv'],
  ["schema S from 'd (1)'", 'd (1)/deep/all.csv'],
  ["table t from 's.csv'; drop t", 's.csv'],
])('after %s, an export to %s is free', async (declaration, target) => {
  const { run, text } = await project();
  await run(`${declaration}; export [7] to '${target}'`);
  expect(text(target)).toContain('7');
});

test('a file of change events that a table follows is never replaced', async () => {
  const { run } = await project();
  await run("table t (a: Int key) from 'log.jsonl' with (format: 'debezium')");
  await expect(run("export t to 'log.jsonl' with (overwrite: true)")).rejects.toThrow('follows its change events');
});

const database = (sql) => ({ 'd.db': new Database().exec(`CREATE TABLE other (x PRIMARY KEY); ${sql}`).serialize() });
const EXPORT = "export [(a: 1, b: 2)] to 'd.db' with (table: 't'";

test.each([
  ['CREATE TABLE T (a, b, c)', "column 'c'"],
  ['CREATE TABLE t (a INTEGER PRIMARY KEY, b)', "primary key on 'a'"],
  ['CREATE TABLE t (a, b REFERENCES other)', "foreign key on 'b'"],
  ['CREATE TABLE t (a, b UNIQUE)', "index 'sqlite_autoindex_t_1'"],
  ['CREATE TABLE t (a, b); CREATE INDEX by_b ON t (b)', "index 'by_b'"],
  ['CREATE TABLE t (a, b); CREATE TRIGGER audit AFTER INSERT ON T BEGIN SELECT 1; END', "trigger 'audit'"],
])('%s is replaced only with `overwrite`', async (sql, part) => {
  const { run } = await project(database(sql));
  await expect(run(`${EXPORT})`)).rejects.toThrow(`would lose its ${part}`);
  await run(`${EXPORT}, overwrite: true)`);
  await run("table t from 'd.db' with (table: 't'); assert sum t.b = 2");
});

test('a SQLite table that loses nothing but its rows is replaced', async () => {
  const { run } = await project(database('CREATE TABLE t (B TEXT)'));
  await run(`${EXPORT})`);
  await run(`${EXPORT})`);
  await run("table t from 'd.db' with (table: 't'); assert sum t.b = 2");
});
