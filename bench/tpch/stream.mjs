// Streams whole rows into each question's view, which is declared on empty tables, and prints the rates as a line of JSON.
import { createHash } from 'node:crypto';
import { pathToFileURL } from 'node:url';
import { tableFromIPC } from '@uwdata/flechette';
import { Argument, program } from 'commander';
import { open as openOurs } from '../../dist/index.js';
import { fileOf } from './files.mjs';
import { NUMBERS, QUESTIONS, TABLES } from './scripts.mjs';

const SCALE = 0.05;
const BATCH = 1000;

/** Without its references, since the tables' rows come in turns. */
function declarationOf({ name, columns }) {
  return `table ${name} (${columns.map(({ name, type, isKey }) => `${name}: ${type}${isKey ? ' key' : ''}`)});`;
}

/** They go through JSON, to be as a program has them from a request or a queue. */
async function rowsOf(table) {
  const db = await openOurs();
  const file = fileOf(table, SCALE).replaceAll("'", "''");
  const [rows] = await db.run(`${declarationOf(table).replace(/;$/, '')} from '${file}'; ${table.name}`);
  await db.close();
  return JSON.parse(JSON.stringify(rows));
}

const inBatches = (rows) =>
  Array.from({ length: Math.ceil(rows.length / BATCH) }, (_, i) => rows.slice(i * BATCH, (i + 1) * BATCH));

async function inArrow(rows, table) {
  const db = await openOurs();
  await db.run(`${declarationOf(table)} view v = [r | r <- ${table.name}]`);
  const batches = inBatches(rows).map((batch) => {
    db.table(table.name).insert(batch);
    const bytes = db.view('v').toArrow();
    db.table(table.name).delete(batch);
    return tableFromIPC(bytes);
  });
  await db.close();
  return batches;
}

/** What each call of `insert` is given. */
const FORMS = { single: (rows) => rows, batches: inBatches, arrow: inArrow };

function processorSeconds() {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1e6;
}

async function stream(open, { reads, iql, view }, inputs, hasSubscriber) {
  const db = await open();
  await db.run(reads.map(declarationOf).join('\n') + iql);
  if (hasSubscriber) db.view(view).subscribe(() => {});
  const feeds = reads.map((table) => ({ handle: db.table(table.name), ...inputs.get(table) }));
  const turns = Math.max(...feeds.map(({ calls }) => calls.length));
  const start = processorSeconds();
  for (let turn = 0; turn < turns; turn++)
    for (const { handle, calls } of feeds) if (turn < calls.length) handle.insert(calls[turn]);
  const rate = feeds.reduce((sum, { count }) => sum + count, 0) / (processorSeconds() - start);
  const digest = createHash('sha256')
    .update(JSON.stringify(db.view(view).value()))
    .digest('hex');
  await db.close();
  return { rate, digest };
}

async function measure(form, numbers, { library, subscriber }) {
  const { open } = library ? await import(pathToFileURL(library)) : { open: openOurs };
  const questions = numbers.map((number) => QUESTIONS[number - 1]);
  const inputs = new Map();
  for (const table of TABLES.filter((it) => questions.some(({ reads }) => reads.includes(it)))) {
    const rows = await rowsOf(table);
    inputs.set(table, { count: rows.length, calls: await FORMS[form](rows, table) });
  }
  const results = [];
  for (const question of questions) results.push(await stream(open, question, inputs, subscriber));
  console.log(JSON.stringify(results));
}

await program
  .addArgument(new Argument('<form>').choices(Object.keys(FORMS)))
  .addArgument(new Argument('<question...>').choices(NUMBERS))
  .option('--library <file>', "another build's dist/index.js")
  .option('--no-subscriber')
  .action(measure)
  .parseAsync();
