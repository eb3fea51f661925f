// The milliseconds that many evolutions of a table with views take: node bench/pathways/many.mjs STEPS memory|stored
import assert from 'node:assert';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { open } from '../../dist/index.js';

const [steps, place] = [Number(process.argv[2]), process.argv[3]];
const WARMING_STEPS = 100;
const START = `
  table t (id: Int key, shelf: Int, n0: Int);
  once { insert into t [{i, i mod 10, 1} | i <- range 1 1000]; }
  view shelves = gc sum [{r.shelf, r.n0} | r <- t];
  view highest = gc max [{r.shelf, r.id} | r <- t];
  view total = sum [n | {_, n} <- shelves];`;

/** Of every ten steps, five rename a column that the views read, four add a column, and one removes one. */
function stepAt(i) {
  if (i % 2 === 0) return `once { rename <<t,n${i / 2}>> n${i / 2 + 1}; }`;
  return `once { ${i % 10 === 9 ? `contract <<t,e${i - 2}>>` : `extend <<t,e${i}>> : Int`}; }`;
}

const folder = mkdtempSync(path.join(tmpdir(), 'iql-bench-'));
let files = 0;

async function started() {
  const db = await open(place === 'stored' ? path.join(folder, `${files++}.db`) : undefined);
  await db.run(START);
  return db;
}

async function milliseconds(db, scripts) {
  const from = performance.now();
  for (const script of scripts) await db.run(script);
  const ms = performance.now() - from;
  assert.deepEqual(await db.run('total; verify;'), [1000]);
  return ms;
}

async function measure(count) {
  const all = Array.from({ length: count }, (_, i) => stepAt(i));
  const script = [START, ...all].join('\n');
  const additions = all.map((_, i) => `add <<t,a${i}>> lambda r. r.id + ${i};`);
  const [whole, stepwise, widened] = [await started(), await started(), await started()];
  const figures = {
    script: await milliseconds(whole, [script]),
    again: await milliseconds(whole, [script]),
    runs: await milliseconds(stepwise, all),
    adds: await milliseconds(widened, additions),
  };
  for (const db of [whole, stepwise, widened]) await db.close();
  return figures;
}

try {
  await measure(WARMING_STEPS);
  console.log(JSON.stringify(await measure(steps)));
} finally {
  rmSync(folder, { recursive: true });
}
