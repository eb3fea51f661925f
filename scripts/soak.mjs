// Runs the property tests on fresh seeds, in slices and one process at a time. A failure is printed, and the run goes on.
import { spawnSync } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { InvalidArgumentError, program } from 'commander';

const ROOT = fileURLToPath(new URL('..', import.meta.url));
/** A slice that takes this long hangs. */
const MAX_SLICE_SECONDS = 240;
const UNTIL_TIME_IS_UP = 1_000_000;

/** A slice gives each property of a file `seconds`, if it draws through `test/property/seeds.ts`, or else `runs` cases. */
const SUITES = [
  { file: 'property/mixed/property', seconds: 45 },
  { file: 'plan/adaptation/property', seconds: 12 },
  { file: 'plan/adaptation/layers', seconds: 20 },
  { file: 'core/lineage/property', seconds: 6 },
  { file: 'warehouse/remote/property', seconds: 15 },
  { file: 'property/engine', seconds: 15 },
  { file: 'property/stored', seconds: 10 },
  { file: 'property/time', seconds: 5 },
  { file: 'property/tests', seconds: 4 },
  { file: 'property/graphs', seconds: 2 },
  { file: 'property/stored-structures', seconds: 5 },
  { file: 'core/lineage/missing-property', seconds: 8 },
  { file: 'engine/walks', seconds: 0.5 },
  { file: 'engine/windows', seconds: 0.5 },
  { file: 'engine/ranges', seconds: 0.5 },
  { file: 'engine/range-aggregates', seconds: 0.5 },
  { file: 'engine/reordering', seconds: 3 },
  { file: 'engine/spellings', seconds: 1 },
  { file: 'warehouse/storage/lazy-views', seconds: 8 },
  { file: 'warehouse/publishing/property', seconds: 8 },
  { file: 'language/pathways/evolutions', seconds: 8 },
  { file: 'language/again/property', seconds: 8 },
  { file: 'language/pathways/round-trip', seconds: 5 },
  { file: 'targets/sql/property', seconds: 6 },
  { file: 'io/postgres/migrations-property', seconds: 30 },
  { file: 'io/destinations/postgres-property', seconds: 30 },
  { file: 'warehouse/pieces/property', seconds: 10 },
  { file: 'warehouse/policies-property', runs: 60 },
  { file: 'warehouse/history-property', runs: 40 },
  { file: 'warehouse/storage/crash', runs: 8 },
  { file: 'warehouse/storage/refusal', runs: 300 },
  { file: 'io/writers/round-trip', runs: 200 },
  { file: 'io/readers/scanner', runs: 2000 },
  { file: 'targets/module/random', runs: 25 },
  { file: 'language/formatter/property', runs: 100 },
  { file: 'fuzz/scripts', runs: 120 },
  { file: 'fuzz/syntax', runs: 2000 },
  { file: 'fuzz/delimited', runs: 400 },
  { file: 'fuzz/many-files', runs: 3000 },
  { file: 'fuzz/json', runs: 3000 },
  { file: 'fuzz/debezium', runs: 150 },
  { file: 'fuzz/texts', runs: 1000 },
  { file: 'fuzz/databases', runs: 500 },
  { file: 'fuzz/requests', runs: 500 },
  { file: 'fuzz/files', runs: 60 },
  { file: 'fuzz/debezium-connector', runs: 300 },
];

function positive(text) {
  if (!(Number(text) > 0)) throw new InvalidArgumentError('It must be a positive number.');
  return Number(text);
}

program
  .name('npm run soak --')
  .argument('[names...]', 'only the tests whose paths contain one of these')
  .option('--minutes <number>', 'no slice starts after this long', positive, 30)
  .parse();

const suites = SUITES.filter(({ file }) => program.args.length === 0 || program.args.some((it) => file.includes(it)));
if (suites.length === 0) program.error(`No such test. There are: ${SUITES.map(({ file }) => file).join(', ')}`);

/** Gives the names of the properties, once for each program that was begun, and what went wrong if anything did. */
function runSlice({ file, seconds, runs }, secondsLeft) {
  const folder = mkdtempSync(path.join(tmpdir(), 'iql-soak-'));
  const progress = path.join(folder, 'progress');
  writeFileSync(progress, '');
  const chosen = { IQL_SEED: randomInt(1_000, 2 ** 30), IQL_RUNS: runs ?? UNTIL_TIME_IS_UP };
  const timed = seconds ? { IQL_SECONDS: Math.min(seconds, secondsLeft), IQL_PROGRESS: progress } : {};
  // With threads there is one process, so ending it leaves no worker behind.
  const command = ['node_modules/vitest/vitest.mjs', 'run', `test/${file}.test.ts`, '--pool=threads', '--reporter=dot'];
  const { status, error, signal, stdout, stderr } = spawnSync(process.execPath, command, {
    cwd: ROOT,
    env: {
      ...process.env,
      ...chosen,
      ...timed,
      IQL_COMPILED_RUNS: runs,
      IQL_GROWTH: '1',
      IQL_KILLS: runs,
      IQL_FLIPS: runs,
      NO_COLOR: '1',
    },
    encoding: 'utf8',
    timeout: MAX_SLICE_SECONDS * 1000,
    // Vitest would answer a gentler signal by waiting for the thread that hangs.
    killSignal: 'SIGKILL',
    maxBuffer: Infinity,
  });
  const begun = [...readFileSync(progress, 'utf8').matchAll(/^(\d+) (.*)$/gm)];
  rmSync(folder, { recursive: true });
  const names = runs ? Array(runs).fill('all') : begun.map(([, , name]) => name);
  if (status === 0) return { names };
  const seeds = runs ? `IQL_SEED=${chosen.IQL_SEED} IQL_RUNS=${runs}` : `IQL_SEED=${begun.at(-1)?.[1]} IQL_RUNS=1`;
  if (error || signal) return { names, failure: `It was ended (${error?.code ?? signal}) at ${seeds}` };
  return { names, failure: `${runs ? seeds : ''}\n${stderr || stdout}` };
}

const end = Date.now() + program.opts().minutes * 60_000;
const programs = new Map();
let failures = 0;
for (let slice = 0; Date.now() < end; slice++) {
  const suite = suites[slice % suites.length];
  const { names, failure } = runSlice(suite, (end - Date.now()) / 1000);
  for (const name of names) {
    const property = `${suite.file}: ${name}`;
    programs.set(property, (programs.get(property) ?? 0) + 1);
  }
  console.log(`${suite.file}: ${names.length} programs${failure ? `, FAILED. ${failure}` : ''}`);
  if (failure) failures++;
}

console.log('\nPrograms run:');
for (const [property, count] of programs) console.log(`${String(count).padStart(8)}  ${property}`);
console.log(`${failures} slices failed.`);
process.exitCode = failures > 0 ? 1 : 0;
