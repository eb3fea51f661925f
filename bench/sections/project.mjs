import { spawnSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { appendOrders, DOMAINS, declarationsOf, revenueOf, writeData } from '../project/model.mjs';
import { figure, judged, printTable } from '../report.mjs';
import { median, reportWrong } from '../sample.mjs';
import { scratchFile } from '../scratch.mjs';

const IQL = fileURLToPath(new URL('../../dist/iql.cjs', import.meta.url));
const ROUNDS = 5;

const LAYOUTS = {
  'One script': (declarations) => ({ 'model.iql': declarations.map(({ text }) => text).join('\n') }),
  'A file for each': (declarations) => Object.fromEntries(declarations.map(({ file, text }) => [file, text])),
};

export function project({ repeat }) {
  const home = process.cwd();
  try {
    const rows = Object.keys(LAYOUTS).flatMap((layout) => {
      const [alone, whole] = [1, DOMAINS].map((domains) => measure(layout, domains, repeat));
      return Object.keys(whole).map((run) => {
        const ratio = whole[run] / whole['An empty run'];
        const verdict = run === 'Nothing new' ? judged(ratio, 'at most', 3) : [figure(ratio, 2), '', ''];
        return [layout, run, figure(alone[run]), figure(whole[run]), ...verdict];
      });
    });
    printTable(
      'Whole runs on a stored project of 500 views and 500 tests',
      ['Layout', 'Run', 'One domain alone, ms', `All ${DOMAINS}, ms`, 'To an empty run', 'Target', 'Result'],
      rows,
    );
  } catch (error) {
    reportWrong(error.message);
  }
  process.chdir(home);
}

/** Whatever the number of domains, the changes and the read are in the first. */
function measure(layout, domains, repeat) {
  const folder = scratchFile(`${layout} ${domains}`);
  mkdirSync(folder);
  process.chdir(folder);
  const write = (edits) => {
    for (const [file, text] of Object.entries(LAYOUTS[layout](declarationsOf(domains, folder, edits)))) {
      mkdirSync(path.dirname(path.join('models', file)), { recursive: true });
      writeFileSync(path.join('models', file), `${text}\n`);
    }
  };
  const run = () => timed('own.iqldb', [layout === 'One script' ? 'models/model.iql' : 'models'], '');
  const edits = { least: 0, most: 10 };
  let appends = 0;
  const read = () => timed('own.iqldb', ['-e', 'revenue_0'], String(revenueOf(0, appends, edits.least)));
  const after = (change) => () => {
    change();
    write(edits);
    const ms = run();
    read();
    return ms;
  };
  const jobs = {
    'An empty run': () => timed('empty.iqldb', ['-e', '1'], '1'),
    'Nothing new': run,
    'A read': read,
    'An edit of a mart': after(() => edits.most++),
    'An edit in staging': after(() => (edits.least += 100)),
    'An append': after(() => appendOrders(0, appends++)),
  };

  writeData(domains);
  write(edits);
  run();
  run();
  const rounds = Array.from({ length: ROUNDS * repeat }, () => Object.values(jobs).map((job) => job()));
  return Object.fromEntries(Object.keys(jobs).map((name, i) => [name, median(rounds.map((times) => times[i]))]));
}

function timed(warehouse, args, expected) {
  const from = performance.now();
  const { stdout, stderr, status } = spawnSync(process.execPath, [IQL, 'run', '--db', warehouse, ...args], {
    // Node reads these certificates as it starts, which would pad both sides of a ratio.
    env: { ...process.env, NODE_EXTRA_CA_CERTS: undefined },
    encoding: 'utf8',
  });
  const elapsed = performance.now() - from;
  if (status === 0 && stdout.trim() === expected) return elapsed;
  throw new Error(`iql run ${args.join(' ')} ended with status ${status} and printed:\n${stdout}${stderr}`);
}
