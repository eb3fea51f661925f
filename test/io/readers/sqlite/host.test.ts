// A program that embeds iql and has a SQLite database of its own open. Whatever iql does, the program keeps its locks.

import { cpSync, existsSync, symlinkSync } from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { SQLITE_PATH } from '../../../../src/io/sqlite/library.ts';
import { execute, projectWith } from '../../../support/command.ts';
import { projectRoot } from '../../../support/folder.ts';

/**
 * After each act a second process opens and closes the database. If it finds no lock, it removes the write-ahead log,
 * and the host's next commit goes into a file that nobody else can see.
 */
const HOST = `
  import { execFileSync } from 'node:child_process';
  import { readdirSync } from 'node:fs';
  import { createRequire } from 'node:module';
  import { open } from 'iql';
  const Database = createRequire(import.meta.url)(process.argv[2]);
  const elsewhere = (file, sql) => execFileSync('sqlite3', [file, sql], { encoding: 'utf8' }).trim();
  const app = new Database('data/app.db');
  app.pragma('journal_mode = ' + process.argv[3]);
  app.exec(\`CREATE TABLE kinds (id INTEGER PRIMARY KEY, name TEXT); INSERT INTO kinds VALUES (1, 'a');
    CREATE TABLE items (id INTEGER PRIMARY KEY, kind INTEGER REFERENCES kinds);
    WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 2500) INSERT INTO items SELECT i, 1 FROM n\`);
  const db = await open('data/w.iqldb');
  await db.run('table own (n: Int);');
  let items = 2500;
  const results = [];
  for (const act of JSON.parse(process.argv[4])) {
    const result = await (act.open ? open(act.open) : db.run(act)).catch((error) => /error: (.*)|$/.exec(error.message)[1] ?? error.message);
    elsewhere('data/app.db', 'SELECT count(*) FROM items');
    elsewhere('data/w.iqldb', 'SELECT count(*) FROM head');
    app.exec('INSERT INTO items (kind) VALUES (1)');
    await db.run('insert into own [(n: 1)];');
    const isKept = elsewhere('data/app.db', 'SELECT count(*) FROM items') === String(++items);
    results.push(isKept && readdirSync('data').includes('w.iqldb-wal') ? result : 'a commit was lost');
  }
  await db.close();
  app.close();
  console.log(JSON.stringify(results));`;

const IN_USE = expect.stringContaining('belongs to a SQLite database');

/** What iql is asked, and its answer. The host adds an item after each. */
const ACTS = [
  ["table t from 'data/app.db' with (table: 'items'); count t;", [2500]],
  ['refresh; count t;', [2501]],
  ["schema s from 'data'; count s.items; s.kinds;", [2502, [{ id: 1, name: 'a' }]]],
  ["table g from 'data/*.db' with (table: 'items'); refresh; count g; count s.items;", [2503, 2503]],
  ["export [(n: 7)] to 'data/app.db' with (table: 'made', overwrite: true);", []],
  ["table m from 'data/app.db' with (table: 'made'); m;", [[{ n: 7 }]]],
  ["table x from 'data/app.db' with (table: 'none');", expect.stringContaining("has no table 'none'")],
  ["table h (part: String) from 'data/w.iqldb' with (format: 'sqlite', table: 'head'); count h > 0;", [true]],
  ["table x from 'data/*';", IN_USE],
  ["table x from 'data/app.db' with (format: 'parquet');", IN_USE],
  ["table x from 'data/w.iqldb-shm' with (format: 'csv');", IN_USE],
  ["table x (id: Int key) from 'data/w.iqldb' with (format: 'debezium');", IN_USE],
  ["schema x from 'data' with (format: 'sqlite');", IN_USE],
  ["include 'data/app.db';", IN_USE],
  ["export [1] to 'data/app.db' with (format: 'xlsx');", IN_USE],
  ["export [1] to 'data/app.db-wal' with (format: 'sqlite');", IN_USE],
  ["export [1] to 'data/w.iqldb' with (format: 'csv');", expect.stringContaining('stored warehouse')],
  [{ open: 'data/app.db' }, expect.stringContaining('is not an iql warehouse')],
];

const SHARED = path.dirname(path.dirname(SQLITE_PATH));

/** A second file of the native module is a second SQLite, with locks of its own to keep track of. */
function ownCopy(folder) {
  const copy = path.join(folder, 'node_modules/own-sqlite');
  for (const part of ['package.json', 'lib', 'build/Release/better_sqlite3.node', 'prebuilds'])
    if (existsSync(path.join(SHARED, part)))
      cpSync(path.join(SHARED, part), path.join(copy, part), { recursive: true });
  symlinkSync(path.join(projectRoot, 'node_modules/bindings'), path.join(folder, 'node_modules/bindings'));
  return copy;
}

test.each([
  ["iql's copy", 'wal'],
  ['its own copy', 'wal'],
  ['its own copy', 'delete'],
])('a host with %s of SQLite, in %s mode, loses no commit', (copy, mode) => {
  const folder = projectWith({ 'host.mjs': HOST, 'data/.keep': '' });
  const library = copy === 'its own copy' ? ownCopy(folder) : SHARED;
  const acts = JSON.stringify(ACTS.map(([act]) => act));
  const { stdout, stderr } = execute(folder, ['node', 'host.mjs', library, mode, acts]);
  expect(stderr).toBe('');
  expect(JSON.parse(stdout)).toEqual(ACTS.map(([, answer]) => answer));
});
