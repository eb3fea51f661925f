import { spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { figure, judged, printTable } from '../report.mjs';
import { geometricMean, median, reportWrong } from '../sample.mjs';
import { fileOf } from '../tpch/files.mjs';
import { NUMBERS, TABLES } from '../tpch/scripts.mjs';

const MEASURE = fileURLToPath(new URL('../tpch/measure.mjs', import.meta.url));
const SCALE = 0.1;
const LONGEST_SECONDS = 60;

/** The figures, or a `failure` that says why there are none. */
function measure(number) {
  const { stdout, status, signal, error } = spawnSync(process.execPath, ['--expose-gc', MEASURE, number, SCALE], {
    encoding: 'utf8',
    stdio: ['ignore', 'pipe', 'inherit'],
    timeout: LONGEST_SECONDS * 1000,
  });
  if (error?.code === 'ETIMEDOUT') return { failure: `was stopped after ${LONGEST_SECONDS} s` };
  if (status === 0) return JSON.parse(stdout);
  const failure = `ended with ${signal ?? `status ${status}`}`;
  reportWrong(`Q${number} ${failure}`);
  return { failure };
}

function summary(results) {
  const failed = results.find(({ failure }) => failure);
  if (failed) return failed;
  const [cold, load, duckdb, changes, dimensions] = [
    'coldMs',
    'firstLoadMs',
    'duckdbMs',
    'changesPerSecond',
    'dimensionChangesPerSecond',
  ].map((name) => median(results.map((result) => result[name] ?? Number.NaN)));
  const recomputations = 1000 / duckdb;
  return {
    load,
    duckdb,
    loadRatio: load / duckdb,
    coldRatio: (cold + load) / duckdb,
    changes,
    recomputations,
    changeRatio: changes / recomputations,
    dimensions,
  };
}

export function tpch({ question: numbers = NUMBERS, repeat }) {
  // Generated here, so that it does not count against the first question's time limit.
  for (const table of TABLES) fileOf(table, SCALE);
  const rounds = Array.from({ length: repeat }, () => numbers.map(measure));
  const results = numbers.map((number, i) => ({ name: `Q${number}`, ...summary(rounds.map((round) => round[i])) }));
  printTable(
    `TPC-H-shaped data at scale ${SCALE}, against DuckDB on one thread`,
    [
      'Question',
      'First load, ms',
      'DuckDB, ms',
      'Times as long',
      'Changes/s',
      'DuckDB/s',
      'Times as many',
      'Dimension changes/s',
    ],
    results.map((result) => [
      result.name,
      figure(result.load),
      figure(result.duckdb, 1),
      figure(result.loadRatio, 1),
      figure(result.changes),
      figure(result.recomputations),
      figure(result.changeRatio),
      figure(result.dimensions),
    ]),
  );
  for (const { name, failure } of results) if (failure) console.log(`\n${name} ${failure}, so there are no means.`);
  const mean = (name) => geometricMean(results.map((result) => result[name]));
  printTable(
    'The geometric means',
    ['Against DuckDB', 'Ratio', 'Target', 'Result'],
    [
      ['first load', ...judged(mean('loadRatio'), 'at most', 3)],
      ['first load, and a cold start', figure(mean('coldRatio'), 2), '', ''],
      ['single changes', ...judged(mean('changeRatio'), 'at least', 1000, 0)],
    ],
  );
}
