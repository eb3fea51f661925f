import path from 'node:path';
import { expect, test } from 'vitest';
import { fingerprint } from '../../../src/io/readers/fingerprint.ts';
import { describeSchema } from '../../../src/io/readers/index.ts';
import { Sampler } from '../../../src/io/readers/sampler.ts';
import { Sqlite as Database } from '../../../src/io/sqlite/library.ts';
import { failureOf, schemaOf, sourceOf } from './folder.ts';

const headsOf = async (source) => (await schemaOf(source)).map(({ head }) => head);

function databaseOf(sql) {
  const source = sourceOf({}, { from: 't.db' });
  new Database(path.join(source.folder, 't.db')).exec(`PRAGMA foreign_keys = OFF; ${sql}`).close();
  return source;
}

test('the data files of a folder are tables, named by their stems', async () => {
  const others = { 'd/README.md': '#', 'd/.hidden.csv': '', 'd/~$book.xlsx': '', 'd/inner.csv/c.csv': '' };
  const source = sourceOf({ 'd/b.jsonl': '{"y": true}', 'd/a [1].CSV': 'x\n1', ...others }, { from: 'd' });
  expect(await schemaOf(source)).toEqual([
    { head: 'a [1] (x: Int)', rows: [[1]] },
    { head: 'b (y: Bool)', rows: [[true]] },
  ]);
  const [a, b] = await Promise.all((await describeSchema(source)).map((table) => fingerprint(table.source)));
  expect(a.digest).not.toBe(b.digest);
});

test('a glob, a format or a single file chooses the files', async () => {
  const files = { 'd/a.csv': 'x\n1', 'd/b.txt': 'y\n2', 'd/c.json': '[{"z": 3}]' };
  expect(await headsOf(sourceOf(files, { from: 'd/*.csv' }))).toEqual(['a (x: Int)']);
  expect(await headsOf(sourceOf(files, { from: 'd', format: 'csv' }))).toEqual(['a (x: Int)', 'b (y: Int)']);
  expect(await headsOf(sourceOf(files, { from: 'd/c.json' }))).toEqual(['c (z: Int)']);
});

test('a folder without data, or with two files of one stem, is refused', async () => {
  const folders = [{ 'd/notes.md': '' }, { 'd/a.csv': 'x\n1', 'd/a.json': '[{"x": 1}]' }];
  const failures = folders.map((files) => failureOf(describeSchema(sourceOf(files, { from: 'd' }))));
  expect(await Promise.all(failures)).toMatchSnapshot();
});

test('a database keeps the keys and references that its data bears out', async () => {
  const source = databaseOf(`
    CREATE TABLE a (id INTEGER PRIMARY KEY, boss REFERENCES a, x, y, photo BLOB, FOREIGN KEY (x, y) REFERENCES Z);
    CREATE TABLE broken (id TEXT PRIMARY KEY, a REFERENCES a (ID), none REFERENCES a);
    CREATE TABLE z (p INTEGER, q TEXT, PRIMARY KEY (q, p));
    CREATE VIEW v AS SELECT 1;
    INSERT INTO z VALUES (1, 'q');
    INSERT INTO a VALUES (1, NULL, 'q', 1, x'00'), (2, 1, 'q', 1, NULL);
    INSERT INTO broken VALUES (NULL, 9, NULL);`);
  expect(await headsOf(source)).toEqual([
    'z (p: Int key, q: String key)',
    'a (id: Int key, boss: Int?, x: String, y: Int) 1 -> a 3,2 -> z',
    'broken (id: Never?, a: Int, none: Never?)',
  ]);
});

test.each([
  ['COLLATE NOCASE', 'ABC', ''],
  ['COLLATE nocase', 'abc', ''],
  ['COLLATE RTRIM', 'abc ', ''],
  ['COLLATE binary', 'abc', ' 0 -> a'],
])('a foreign key to a key with %s, by %j', async (collation, text, reference) => {
  const source = databaseOf(`
    CREATE TABLE a (code TEXT ${collation} PRIMARY KEY); CREATE TABLE b (code TEXT REFERENCES a);
    INSERT INTO a VALUES ('abc'); INSERT INTO b VALUES ('${text}');`);
  expect(await headsOf(source)).toEqual(['a (code: String key)', `b (code: String)${reference}`]);
});

test('of two tables that refer to each other, one reference is kept', async () => {
  const source = databaseOf(`
    CREATE TABLE a (id INTEGER PRIMARY KEY, b REFERENCES b); CREATE TABLE b (id INTEGER PRIMARY KEY, a REFERENCES a);
    INSERT INTO a VALUES (1, 1); INSERT INTO b VALUES (1, 1);`);
  expect(await headsOf(source)).toEqual(['b (id: Int key, a: Int)', 'a (id: Int key, b: Int) 1 -> b']);
});

test('the editor reads only the start of a large document', async () => {
  const text = `<a>${`<b c="${'x'.repeat(1000)}"/>`.repeat(5000)}<late/></a>`;
  const { tables, partial } = await new Sampler().describeSchema(sourceOf(text, { from: 't.xml' }));
  expect(tables.map(({ name }) => name)).toEqual(['a', 'b']);
  expect(partial.size).toBe(2);
});
