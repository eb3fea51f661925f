import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { figure, judged, printTable } from '../report.mjs';
import { median, reportWrong } from '../sample.mjs';

const ROOT = new URL('../..', import.meta.url);
const RUNS = 21;

const { bin } = JSON.parse(readFileSync(new URL('package.json', ROOT), 'utf8'));
const iql = fileURLToPath(new URL(bin.iql, ROOT));

export function startup({ repeat }) {
  const round = () => [milliseconds(['-e', '1'], ''), milliseconds([iql, 'run', '-e', '1'], '1')];
  // The first round fills the file cache.
  if (round().some(Number.isNaN)) return;
  const rounds = Array.from({ length: RUNS * repeat }, round);
  const [bare, full] = [0, 1].map((side) => median(rounds.map((times) => times[side])));
  printTable(
    `Start-up, the medians of ${rounds.length} interleaved runs`,
    ['node -e 1, ms', 'iql run -e 1, ms', 'Ratio', 'Target', 'Result'],
    [[figure(bare, 1), figure(full, 1), ...judged(full / bare, 'at most', 3)]],
  );
}

function milliseconds(args, expected) {
  const from = performance.now();
  const { stdout, stderr, status } = spawnSync(process.execPath, args, { encoding: 'utf8' });
  const elapsed = performance.now() - from;
  if (status === 0 && stdout.trim() === expected) return elapsed;
  reportWrong(`node ${args.join(' ')} ended with status ${status} and printed:\n${stdout}${stderr}`);
  return Number.NaN;
}
