// The milliseconds that steps take on and beside a table with views: node bench/pathways/evolve.mjs ROWS
import assert from 'node:assert';
import { open } from '../../dist/index.js';

const RUNS = 15;
const rows = Number(process.argv[2]);
const db = await open();
await db.run(`
  table large (id: Int key, shelf: Int, n0: Int);
  view shelves = gc sum [{r.shelf, r.n0} | r <- large];
  view highest = gc max [{r.shelf, r.id} | r <- large];
  table small (id: Int key, n: Int);
  view everySmall = small;
  insert into small [{1, 1}, {2, 2}];`);
db.table('large').insert(Array.from({ length: rows }, (_, id) => ({ id, shelf: id % 100, n0: 1 })));

/** The median over several runs of `scriptOf(i)`. */
async function milliseconds(scriptOf) {
  const times = [];
  for (let i = 0; i < RUNS; i++) {
    const from = performance.now();
    await db.run(scriptOf(i));
    times.push(performance.now() - from);
  }
  return times.sort((a, b) => a - b)[RUNS >> 1];
}

const figures = { 'rename large': await milliseconds((i) => `rename <<large,n${i}>> n${i + 1};`) };
for (const table of ['small', 'large']) {
  figures[`extend ${table}`] = await milliseconds((i) => `extend <<${table},e${i}>> : Int;`);
  figures[`contract ${table}`] = await milliseconds((i) => `contract <<${table},e${i}>>;`);
}
assert.deepEqual(await db.run('insert into large {-1, 0, 1}; sum [n | {_, n} <- shelves]'), [rows + 1]);
console.log(JSON.stringify(figures));
