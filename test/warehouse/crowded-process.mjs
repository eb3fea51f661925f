// Runs out of memory in the named ways, one after another in one process, and prints what it saw as JSON.
import { writeFileSync } from 'node:fs';
import { IqlError, open } from '../../dist/index.js';

const text = (id) => Buffer.alloc(20_000, `${id} `).toString();

function insertForEver(db, name, rowOf) {
  const table = db.table(name);
  db.transaction(() => {
    for (let id = 0; ; id++) table.insert(rowOf(id));
  });
}

const WAYS = {
  strings: (db) => insertForEver(db, 'notes', (id) => ({ id, text: text(id) })),
  numbers: (db) => insertForEver(db, 'wide', (id) => ({ a: id + 0.5, b: 0.5, c: 0.5, d: 0.5, e: 0.5, f: 0.5 })),
  file: (db) => {
    // The texts of a CSV file would stay outside the heap.
    for (let id = 0; id < 1500; id++)
      writeFileSync('notes.jsonl', `${JSON.stringify({ id, text: text(id) })}\n`, { flag: 'a' });
    return db.run("table copy (id: Int, text: String) from 'notes.jsonl'");
  },
  parquet: (db) => db.run("table copy from 'notes.parquet'"),
  redefinition: (db) => db.run("view pairs = gc max [{x.n, padLeft 900 'x' (toString (x.n * y.n))} | x <- t; y <- t]"),
  text: (db) => db.run("length (upper (padLeft 90000000 'x' ''))"),
  result: (db) => db.run('[n * 0.01 | n <- range 1 900000]'),
  // An export is streamed, but this is one row group.
  export: (db) => db.run("export [padLeft 2000 'x' (toString n) | n <- range 1 30000] to 'numbers.parquet'"),
  // The text fits in the heap, but not together with its JSON.
  commit: (db) => db.table('notes').insert({ id: 0, text: Buffer.alloc(7_500_000, 'x').toString() }),
};

const db = await open('w.iqldb');
await db.run(`
  table t (n: Int key); insert into t range 1 500;
  table notes (id: Int key, text: String);
  table wide (a: Float, b: Float, c: Float, d: Float, e: Float, f: Float);
  view pairs = [{x.n, y.n} | x <- t; y <- t; x.n = y.n];`);
let heard = 0;
db.view('pairs').subscribe((_, weight) => (heard += weight));

const seen = [];
for (const [i, way] of process.argv.slice(2).entries()) {
  const error = await (async () => WAYS[way](db))().catch((thrown) => thrown);
  if (!(error instanceof IqlError)) throw new Error(`${way} was not refused`, { cause: error });
  db.table('t').insert({ n: -i });
  const [{ code, hint }] = error.diagnostics;
  seen.push({ code, hint, heard, counts: await db.run('count pairs; count notes; count wide') });
}
await db.close();
console.log(JSON.stringify(seen));
