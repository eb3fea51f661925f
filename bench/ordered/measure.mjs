// One view of shapes.mjs, against DuckDB on one thread: node bench/ordered/measure.mjs SHAPE ROWS
import assert from 'node:assert';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { DuckDBInstance } from '@duckdb/node-api';
import { open } from '../../dist/index.js';
import { median } from '../sample.mjs';
import { append, SHAPES, TABLES } from './shapes.mjs';

const WARM_UP = 2000;
const CHANGES = 10_000;
/** A view whose changes are slow gets fewer of them. */
const MOST_MS = 3000;
const SQL_TYPES = { device: 'text', name: 'text' };

const [name, rows] = [process.argv[2], Number(process.argv[3])];
const { view, sql, change, figure = 'x.figure', tables = ['readings'], isDeclaredFirst } = SHAPES[name];
const scripts = tables.map((table) => TABLES[table](rows).split(/(?=insert into)/));
const [declarations, inserts] = [0, 1].map((part) => scripts.map((script) => script[part] ?? '').join(''));

async function timed(work) {
  const from = performance.now();
  await work();
  return performance.now() - from;
}

/** The microseconds that changes take for each unit that `make` gives, once they are warm. */
function steadyCost(make) {
  let done = 0;
  const run = (count) => {
    const from = performance.now();
    let units = 0;
    for (const end = done + count; done < end && (done % 16 > 0 || performance.now() - from < MOST_MS); )
      units += make(done++);
    return (1000 * (performance.now() - from)) / units;
  };
  run(WARM_UP);
  return run(CHANGES);
}

async function bareInsertCost() {
  const db = await open();
  await db.run(TABLES.readings(rows));
  const cost = steadyCost((i) => {
    append(db, i, rows);
    return 1;
  });
  await db.close();
  return cost;
}

/** DuckDB's query starts from full tables, so filling them is no part of a first load. */
async function bareFillTime() {
  const db = await open();
  await db.run(declarations);
  const time = await timed(() => db.run(inserts));
  await db.close();
  return time;
}

/** Gives DuckDB the tables as they now are, and checks the view against its answer. */
async function duckdbAgreeingWith(db) {
  const folder = mkdtempSync(path.join(tmpdir(), 'iql-ordered-'));
  const duckdb = await (await DuckDBInstance.create(':memory:')).connect();
  try {
    for (const [i, table] of tables.entries()) {
      const file = path.join(folder, `${table}.csv`);
      const columns = Array.from(
        scripts[i][0].matchAll(/(\w+):/g),
        ([, it]) => `'${it}': '${SQL_TYPES[it] ?? 'integer'}'`,
      );
      await db.run(`export ${table} to '${file}'`);
      await duckdb.run(`create table ${table} as from read_csv($1, header = true, columns = {${columns}})`, [file]);
    }
  } finally {
    rmSync(folder, { recursive: true });
  }
  const [ours] = await db.run(`{size v, sum [${figure} | x <- v]}`);
  const [theirs] = (
    await duckdb.runAndReadAll(`select count(*), coalesce(sum(figure), 0) from (${quoted()})`)
  ).getRows();
  assert(ours[0] > 0, `${name} is empty, so it measures nothing`);
  assert.deepEqual(ours.map(String), theirs.map(String), `${name} differs from DuckDB's answer`);
  return duckdb;
}

/** `at` is a keyword in DuckDB. */
const quoted = () => sql.replace(/\bat\b/g, '"at"');

async function bytesOf(script) {
  const db = await open();
  await db.run(script);
  const [bytes] = await db.run('sum system.tables.bytes');
  await db.close();
  return bytes;
}

// The fill that is subtracted is warm, so the one that it is subtracted from must be too.
if (isDeclaredFirst) await bareFillTime();
const db = await open();
await db.run(isDeclaredFirst ? `${declarations} view v = ${view};` : declarations + inserts);
const loadWithFill = await timed(() => db.run(isDeclaredFirst ? inserts : `view v = ${view};`));
const load = loadWithFill - (isDeclaredFirst ? await bareFillTime() : 0);

const duckdb = await duckdbAgreeingWith(db);
await duckdb.run('set threads = 1');
const times = [];
while (times.length < 3) times.push(await timed(() => duckdb.run(quoted())));
duckdb.closeSync();

const heard = { entered: 0, left: 0 };
db.view('v').subscribe((_, weight) => {
  heard[weight > 0 ? 'entered' : 'left'] += Math.abs(weight);
});
const us = steadyCost((i) => {
  heard.entered = heard.left = 0;
  change(db, i, rows);
  return Math.max(heard.entered, heard.left, 1);
});
const [[bytes, size]] = await db.run('{sum system.tables.bytes + sum system.views.bytes, size v}');
(await duckdbAgreeingWith(db)).closeSync();
await db.close();

// The result counts as a table of two numbers without a key, which is the least that it could take.
const result = `table result (a: Int, b: Int); insert into result [{i, i} | i <- range 1 ${size}];`;
const plainBytes = await bytesOf(declarations + inserts + result);
console.log(JSON.stringify({ load, duckdb: median(times), us, bare: await bareInsertCost(), bytes, plainBytes }));
