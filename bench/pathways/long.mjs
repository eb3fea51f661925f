// The milliseconds to check, plan and compile a materialised pathway: node bench/pathways/long.mjs STEPS
import assert from 'node:assert';
import { open } from '../../dist/index.js';

/** Ten steps, all on one chain, that take `t` with `n` to the next `t`, with `n` higher by one. */
const round = (i) => `
  add <<t${i},up>> lambda r. r.n + 1;
  delete <<t${i},n>> lambda r. r.up - 1;
  add <<t${i},copy>> [{k, v} | {k, v} <- <<t${i},up>>];
  contract <<t${i},up>>;
  rename <<t${i},copy>> n;
  extend <<t${i},note>> : String;
  contract <<t${i},note>>;
  add <<ids${i}>> <<t${i}>>;
  add <<ids${i},id>> [{k, k} | k <- <<ids${i}>>];
  rename <<t${i}>> t${i + 1};`;

async function milliseconds(steps) {
  const rounds = Math.floor(steps / 10);
  const rest = Array.from({ length: steps % 10 }, (_, i) => `extend <<t${rounds},e${i}>> : Int;`);
  const db = await open();
  await db.run('schema S { table t0 (id: Int key, n: Int); } insert into S.t0 {1, 0};');
  const from = performance.now();
  await db.run(
    `pathway P: S -> T { ${[...Array(rounds).keys()].map(round).join('')} ${rest.join('')} } materialize T;`,
  );
  const ms = performance.now() - from;
  assert.deepEqual(await db.run(`T.t${rounds}.n`), [[rounds]]);
  return ms;
}

await milliseconds(50);
console.log(JSON.stringify({ ms: await milliseconds(Number(process.argv[2])) }));
