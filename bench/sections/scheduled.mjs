import { execFileSync, spawnSync } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { figure, judged, printTable } from '../report.mjs';
import { reportWrong } from '../sample.mjs';
import * as events from '../scheduled/events.mjs';
import * as shop from '../scheduled/shop.mjs';
import { scratchFile } from '../scratch.mjs';
import { medians } from '../storage/children.mjs';

export const PROJECTS = { shop, events };

const IQL = fileURLToPath(new URL('../../dist/iql.cjs', import.meta.url));
const DUCKDB = fileURLToPath(new URL('../scheduled/duckdb.mjs', import.meta.url));
const MODEL = 'model.iql';
/** From this size on, an append has its stricter target. */
const MANY_ROWS = 10_000_000;

export function scheduled({ rows, repeat, project: chosen }) {
  const home = process.cwd();
  for (const name of chosen ? [chosen] : Object.keys(PROJECTS)) {
    const folder = scratchFile(name);
    mkdirSync(folder);
    process.chdir(folder);
    try {
      report(`The project ${name}, with ${figure(rows)} rows`, measure(PROJECTS[name], rows, repeat), rows);
    } catch (error) {
      reportWrong(`${name}: ${error.message}`);
    }
    process.chdir(home);
    rmSync(folder, { recursive: true });
  }
}

/** Takes the project through its steps, in the current folder. */
function measure(project, rows, repeat) {
  const run = (...args) => iql('own.iqldb', ...args);
  const expressions = (texts) => texts.flatMap((text) => ['-e', text]);
  const rebuild = () => {
    rmSync('peer.duckdb', { force: true });
    return timed(DUCKDB, 'peer.duckdb', project.sql);
  };
  const runAfter = (change) => (round) => {
    change(round);
    return run(MODEL);
  };
  const compare = (moment) => {
    const [own, peer] = [run('-e', project.check.iql), timed(DUCKDB, 'peer.duckdb', project.check.sql)];
    if (String(JSON.parse(own.printed)) !== String(JSON.parse(peer.printed)))
      throw new Error(`${moment}, iql has ${own.printed} and DuckDB has ${peer.printed}`);
  };
  const rounds = (count, ...jobs) =>
    medians(
      count * repeat,
      jobs.map((job) => (round) => job(round).cost),
    );

  project.generate(rows);
  writeFileSync(MODEL, project.model);
  const [duckdb] = rounds(3, rebuild);
  const [build] = rounds(3, () => {
    for (const ending of ['', '-wal', '-shm']) rmSync(`own.iqldb${ending}`, { force: true });
    return run(MODEL);
  });
  compare('after the first build');
  const [empty, unchanged, read] = rounds(
    7,
    () => iql('empty.iqldb', '-e', '1'),
    () => run(MODEL),
    () => run(...expressions(project.reads)),
  );
  const [append, correct, edit] = [
    (round) => project.append(rows, round),
    (round) => project.correct(rows, round),
    (round) => writeFileSync(MODEL, project.edited(round)),
  ].map((change) => rounds(3, runAfter(change))[0]);
  const [laterRead] = rounds(7, () => run(...expressions(project.reads)));
  rebuild();
  compare('after the changes');
  const sizes = { csv: megabytesOf(/\.csv$/), stored: megabytesOf(/^own\.iqldb/) };
  const exported = run('-e', `export ${project.largestMart} to 'own.out' with (format: 'csv')`).cost;
  const copied = timed(
    DUCKDB,
    'peer.duckdb',
    `copy (from ${project.largestMart} order by all) to 'peer.out' (format csv)`,
  ).cost;
  if (linesIn('own.out') !== linesIn('peer.out')) throw new Error('the exports have different numbers of rows');
  return { exported, copied, duckdb, build, empty, unchanged, read, append, correct, edit, laterRead, sizes };
}

const iql = (file, ...args) => timed(IQL, 'run', '--db', file, '--format', 'json', ...args);

/** GNU time gives the peak memory. A process's own count of that starts from the size of its parent. */
function timed(...args) {
  // Node reads these certificates as it starts, which would pad both sides of a ratio.
  const env = { ...process.env, NODE_EXTRA_CA_CERTS: undefined };
  const command = ['-o', 'usage.txt', '-f', '%U %S %M', process.execPath, ...args];
  const from = performance.now();
  const { error, status, stdout, stderr } = spawnSync('time', command, { env, encoding: 'utf8' });
  const seconds = (performance.now() - from) / 1000;
  if (error || status !== 0) throw error ?? new Error(`a process ended with status ${status}:\n${stderr}`);
  const [user, system, kibibytes] = readFileSync('usage.txt', 'utf8').split(' ').map(Number);
  return { printed: stdout.trim(), cost: { seconds, cpu: user + system, megabytes: (kibibytes * 1024) / 1e6 } };
}

const linesIn = (file) => parseInt(execFileSync('wc', ['-l', file], { encoding: 'utf8' }), 10);

function megabytesOf(pattern) {
  const names = readdirSync('.', { recursive: true }).filter((name) => pattern.test(name));
  return names.reduce((sum, name) => sum + statSync(name).size, 0) / 1e6;
}

function report(title, { duckdb, empty, sizes, ...steps }, rows) {
  const [appendShare, appendMegabytes] = rows >= MANY_ROWS ? [0.05, 400] : [0.25, 200];
  const costs = ({ seconds, cpu, megabytes }) => [figure(seconds, 2), figure(cpu, 2), figure(megabytes)];
  const yardstick = (name, cost) => [name, ...costs(cost), '', '-', '', ''];
  const against = (name, base) => (step, cost, bound) => [
    step,
    ...costs(cost),
    name,
    ...judged(cost.seconds / base.seconds, 'at most', bound),
  ];
  const [ofRebuild, ofEmpty] = [against('the rebuild', duckdb), against('an empty run', empty)];
  printTable(
    title,
    ['Step', 'Seconds', 'CPU seconds', 'Peak, MB', 'Against', 'Ratio', 'Target', 'Result'],
    [
      yardstick("DuckDB's rebuild", duckdb),
      yardstick('An empty run', empty),
      ofRebuild('The first build', steps.build, 2.5),
      ofEmpty('A run with nothing new', steps.unchanged, 2),
      ofEmpty('A read', steps.read, 2),
      ofRebuild('An append', steps.append, appendShare),
      ofRebuild('A corrected row', steps.correct, 0.25),
      ofRebuild('A field added to a mart', steps.edit, 0.5),
      ofEmpty('A read after those changes', steps.laterRead, 2),
      yardstick("DuckDB's export, in order", steps.copied),
      [
        'An export',
        ...costs(steps.exported),
        "DuckDB's",
        figure(steps.exported.seconds / steps.copied.seconds, 2),
        '',
        '',
      ],
    ],
  );
  printTable(
    `Its ${figure(sizes.csv)} MB of CSV became a warehouse of ${figure(sizes.stored)} MB`,
    ['Room', 'Figure', 'Target', 'Result'],
    [
      ["The warehouse's size over the CSV's", ...judged(sizes.stored / sizes.csv, 'at most', 2)],
      ['The peak memory of an append, MB', ...judged(steps.append.megabytes, 'at most', appendMegabytes, 0)],
      ['The peak memory of a corrected row, MB', ...judged(steps.correct.megabytes, 'at most', 200, 0)],
    ],
  );
}
