// Measures one question, and prints its figures as a line of JSON.
import { setTimeout } from 'node:timers/promises';
import { Argument, InvalidArgumentError, program } from 'commander';
import { open } from '../../dist/index.js';
import { scratchFile } from '../scratch.mjs';
import { changesOf } from './changes.mjs';
import { fileOf, readRows, writeRows } from './files.mjs';
import { NUMBERS, QUESTIONS } from './scripts.mjs';

const SWEEPING_MS = 200;
const WARM_UP_MS = 300;
const MEASURED_MS = 700;
/** Changes are made ahead, off the clock, in batches that grow until they take this long. */
const BATCH_MS = 2;

/** A table with a source cannot be written to, so each is filled from a second one that reads the file. */
async function load(tables, scale) {
  const db = await open();
  for (const table of tables) {
    const columns = table.columns.map(({ name, type }) => `${name}: ${type}`);
    await db.run(`
      ${table.declaration}
      table file (${columns}) from '${fileOf(table, scale).replaceAll("'", "''")}';
      insert into ${table.name} file;
      drop file;`);
  }
  return db;
}

/** Applies what `next` gives for about `ms`, each change in a transaction of its own. Gives the changes a second. */
function rate(tables, next, ms) {
  let [spent, applied, size] = [0, 0, 1];
  while (spent < ms) {
    const batch = Array.from({ length: size }, next).flat();
    const start = performance.now();
    for (const { table, method, record } of batch) tables.get(table)[method](record);
    const took = performance.now() - start;
    if (took < BATCH_MS) size *= 2;
    else size = Math.ceil(size / 2);
    spent += took;
    applied += batch.length;
  }
  return (1000 * applied) / spent;
}

/** The streams share the measured time equally. */
function warmRates(tables, streams) {
  return streams.map((next) => {
    rate(tables, next, WARM_UP_MS);
    return rate(tables, next, MEASURED_MS / streams.length);
  });
}

function measureChanges(db, question, rows, scale) {
  const tables = new Map(question.reads.map(({ name }) => [name, db.table(name)]));
  const { mixed, dimensions } = changesOf(question, rows, scale);
  let rowsHeard = 0;
  db.view(question.view).subscribe(() => rowsHeard++);
  const [changesPerSecond] = warmRates(tables, [mixed]);
  const rates = warmRates(tables, [...dimensions.values()]);
  return {
    changesPerSecond,
    // As if the columns were updated in turn. Some questions read no such column.
    dimensionChangesPerSecond: rates.length > 0 ? rates.length / rates.reduce((sum, r) => sum + 1 / r, 0) : null,
    byColumn: Object.fromEntries([...dimensions.keys()].map((name, i) => [name, rates[i]])),
    rowsHeard,
  };
}

async function checked(db, question, when, fileOfTable) {
  const { ask, difference } = await import('./duckdb.mjs');
  const answer = await ask(question, fileOfTable);
  const wrong = difference(db.view(question.view).value(), answer.rows);
  if (wrong) program.error(`Q${question.number} is wrong ${when}: ${wrong}`);
  return answer;
}

/** The first view of a process also pays for V8 to compile iql itself, as DuckDB's first query does not. */
async function timeOnEmptyTables(question) {
  const db = await open();
  await db.run(question.needs.map(({ declaration }) => declaration).join('\n'));
  const start = performance.now();
  await db.run(question.iql);
  return performance.now() - start;
}

/** The garbage of loading is swept on another thread, which would compete with V8's compiler for a while. */
async function collected() {
  globalThis.gc?.();
  await setTimeout(SWEEPING_MS);
}

async function measure(number, scale, { duckdb, changes, explain }) {
  const question = QUESTIONS[number - 1];
  const coldMs = await timeOnEmptyTables(question);
  const db = await load(question.needs, scale);
  await collected();
  const start = performance.now();
  await db.run(question.iql);
  const figures = { question: question.number, coldMs, firstLoadMs: performance.now() - start };
  if (explain) console.error(...(await db.run(`explain ${question.view}`)));
  if (duckdb) {
    const answer = await checked(db, question, 'after the first load', (table) => fileOf(table, scale));
    Object.assign(figures, { duckdbMs: await answer.time(), rows: answer.rows.length });
  }
  if (changes) {
    const rows = new Map(question.reads.map((table) => [table.name, readRows(fileOf(table, scale))]));
    await collected();
    Object.assign(figures, measureChanges(db, question, rows, scale));
    if (duckdb) {
      await checked(db, question, 'after the changes', (table) => {
        const file = scratchFile(`${table.name}.csv`);
        writeRows(file, table, rows.get(table.name));
        return file;
      });
    }
  }
  console.log(JSON.stringify(figures, (_, value) => (typeof value === 'number' ? Number(value.toFixed(1)) : value)));
}

/** Below this, the stream would run out of new pairs of a part and a supplier. */
const LEAST_SCALE = 0.05;

function scaleOf(text) {
  if (Number.isFinite(Number(text)) && Number(text) >= LEAST_SCALE) return Number(text);
  throw new InvalidArgumentError(`It must be a number, ${LEAST_SCALE} or more.`);
}

await program
  .addArgument(new Argument('<question>').choices(NUMBERS))
  .argument('[scale]', 'at 1, there are six million line items', scaleOf, 0.1)
  .option('--no-duckdb', 'neither time DuckDB nor check the view against it')
  .option('--no-changes', 'stop after the first load')
  .option('--explain', "print the view's plan to standard error")
  .action(measure)
  .parseAsync();
