import { cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { version as sqliteVersion } from '../../node_modules/better-sqlite3/package.json';
import { files } from '../../package.json';
import { noticesFor } from '../../scripts/notices.mjs';
import { builtCommand, execute } from '../support/command.ts';
import { folderWith, projectRoot } from '../support/folder.ts';

const PROGRAM = `
import { IqlError, open } from 'iql';
import { create } from './shop.mjs';

const db = await open();
const values: unknown[] = await db.run('table t (id: Int key); view v = t.id; least', { least: 1 });
const stop: () => void = db.view('v').subscribe((_row, weight: number) => void weight);
db.transaction(() => db.table('t').insert([{ id: 1 }]));
stop();
const lines = (error: unknown): number[] => (error instanceof IqlError ? error.diagnostics.map((d) => d.line) : []);
// @ts-expect-error
export const misuse = () => db.table(1);
console.log(JSON.stringify([values, db.view('v').value(), await db.run('\\nnope').catch(lines)]));
for (const value of await db.run("include 'shop.iql';")) console.log(JSON.stringify(value).replace(/"([\\d.]+)"/g, '$1'));
await db.close();
console.log(create().view('revenue').value());
const stored = await open('kept.iqldb', { interpret: false });
console.log(stored.view('total').value());
await stored.close();
`;

/** The project as a fresh clone has it. */
function checkout(): string {
  const folder = folderWith();
  const filter = (source) => !['node_modules', 'dist', '.git'].includes(path.basename(source));
  cpSync(projectRoot, folder, { recursive: true, filter });
  return folder;
}

function succeed(folder: string, ...command: string[]): string {
  const { status, stdout, stderr } = execute(folder, command);
  expect(status, `${command.join(' ')}\n${stdout}${stderr}`).toBe(0);
  return stdout;
}

const SQLITE_BINARY = 'build/Release/better_sqlite3.node';
const sqliteIn = (project: string) => path.join(project, 'node_modules/better-sqlite3');

/** Settings that make an install take the project's own SQLite binary, where it would download or compile one. */
function prebuiltSqlite(): string[] {
  const folder = folderWith();
  succeed(folder, 'tar', '-czf', 'sqlite.tar.gz', '-C', sqliteIn(projectRoot), SQLITE_BINARY);
  return ['npm_config_download=sqlite.tar.gz', `npm_config_better_sqlite3_local_prebuilds=${folder}`];
}

function gitUrl(): string {
  const folder = checkout();
  const settings = ['user.name=test', 'user.email=test@localhost', 'commit.gpgSign=false'].flatMap((s) => ['-c', s]);
  for (const step of [['init'], ['add', '.'], ['commit', '-m', 'All']]) succeed(folder, 'git', ...settings, ...step);
  return `git+${pathToFileURL(folder)}`;
}

/** The library is not minified, so its comments name the packages that it has code from. */
function expectNotices(project: string) {
  const read = (...names) => readFileSync(path.join(...names), 'utf8');
  const dist = path.join(project, 'node_modules/iql/dist');
  const library = readdirSync(path.join(dist, 'library')).map((name) => read(dist, 'library', name));
  const inLibrary = new Set(library.join('').match(/(?<=^\/\/ .*node_modules\/)(?!.*node_modules)(@[^/]+\/)?[^/]+/gm));
  expect(inLibrary).toContain('pg-protocol');
  const notices = read(dist, 'THIRD-PARTY-NOTICES.txt');
  const listed = notices.match(/^\S+(?= \d\S* \(.*\)$)/gm);
  expect(listed).toEqual(expect.arrayContaining([...inLibrary, 'commander', 'thrift', '@dagrejs/dagre']));
  expect(listed).not.toContain('vitest');
  expect(notices).toContain(read(projectRoot, 'node_modules/pg/LICENSE').trim());
}

// npm builds and packs the checkout, as `npm pack` would, and then installs the archive.
test('installed from a git URL into an empty project, the command, the typed library, storage and the compiler work', () => {
  const compilerOptions = { strict: true, module: 'nodenext', target: 'es2022', types: [], skipLibCheck: false };
  const folder = folderWith({
    'package.json': JSON.stringify({ overrides: { 'better-sqlite3': sqliteVersion } }),
    'main.mts': PROGRAM,
    'tsconfig.json': JSON.stringify({ compilerOptions }),
  });
  cpSync(path.join(projectRoot, 'examples'), folder, { recursive: true });
  succeed(
    folder,
    'env',
    ...prebuiltSqlite(),
    'npm',
    'install',
    '--prefer-offline',
    '--no-audit',
    '--no-fund',
    gitUrl(),
  );
  expect(readdirSync(path.join(sqliteIn(folder), 'build')), 'SQLite was compiled again').toEqual(['Release']);

  const iql = path.join(folder, 'node_modules/.bin/iql');
  const job = ['run', 'shop.iql', '--format', 'json'];
  const printed = succeed(folder, iql, ...job);
  expect(printed).toContain('"revenue":');
  expect(printed).toBe(succeed(folder, 'node', builtCommand, ...job));

  const store = (script) => succeed(folder, iql, 'run', '--db', 'kept.iqldb', '-e', script);
  store('table t (id: Int key); view total = sum t.id; insert into t 3;');
  expect(store('insert into t 4; total;')).toBe('7\n');

  succeed(folder, iql, 'compile', 'shop.iql', '-o', 'shop.mjs');
  succeed(folder, 'node', path.join(projectRoot, 'node_modules/typescript/bin/tsc'));
  expect(succeed(folder, 'node', 'main.mjs')).toBe(`[[1],[1],[2]]\n${printed}[]\n7\n`);
  expectNotices(folder);
}, 600_000);

test('a bundled package must have a licence', () => {
  const notices = (license, files = {}) =>
    noticesFor([folderWith({ 'package.json': JSON.stringify({ name: 'p', version: '1', license }), ...files })]);
  expect(() => notices(undefined, { 'README.md': '# p' })).toThrow('p is bundled, but has no licence');
  expect(() => notices('UNLICENSED')).toThrow('no licence');
  expect(() => notices('SEE LICENSE IN terms.txt')).toThrow('no licence');
  expect(notices(undefined, { COPYING: 'Terms', NOTICE: 'Credit' })).toContain('Terms\n\nCredit');
  expect(notices('MIT', { 'README.md': '## License\nCopyright X\n## More' })).toBe('p 1 (MIT)\n\nCopyright X\n');
  expect(notices('ISC')).toContain('licenses/ISC');
});

test('the command runs from the shipped files alone, whatever has become of its cache', () => {
  const folder = folderWith();
  for (const name of ['package.json', ...files]) {
    cpSync(path.join(projectRoot, name), path.join(folder, 'node_modules/iql', name), { recursive: true });
  }
  const parts = path.join(folder, 'node_modules/iql/dist/command');
  const caches = readdirSync(parts).filter((name) => name.endsWith('.cache'));
  expect(caches).toContain('main.cjs.cache');
  expect(caches).toContain('main.cjs.stored.cache');
  for (const change of [() => {}, (cache) => writeFileSync(cache, 'from another Node'), (cache) => rmSync(cache)]) {
    for (const name of caches) change(path.join(parts, name));
    const result = execute(folder, ['node', 'node_modules/iql/dist/iql.cjs', 'run', '-e', '1']);
    expect(result).toEqual({ status: 0, stdout: '1\n', stderr: '' });
  }
});
