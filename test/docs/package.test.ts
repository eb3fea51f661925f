import { cpSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { files } from '../../package.json';
import { execute } from '../support/command.ts';
import { folderWith, projectRoot } from '../support/folder.ts';

const PROGRAM = `
import { IqlError, open } from 'iql';

const db = await open();
const values: unknown[] = await db.run('table t (id: Int key); view v = t.id; least', { least: 1 });
const stop: () => void = db.view('v').subscribe((_row, weight: number) => void weight);
db.transaction(() => db.table('t').insert([{ id: 1 }]));
stop();
const lines = (error: unknown): number[] => (error instanceof IqlError ? error.diagnostics.map((d) => d.line) : []);
// @ts-expect-error
export const misuse = () => db.table(1);
console.log(JSON.stringify([values, db.view('v').value(), await db.run('\\nnope').catch(lines)]));
await db.close();
`;

/** Holds only the files that the package ships, so none of the checkout's development tools can be found from it. */
function consumer(): string {
  const compilerOptions = { strict: true, module: 'nodenext', target: 'es2022', types: [], skipLibCheck: false };
  const folder = folderWith({ 'main.mts': PROGRAM, 'tsconfig.json': JSON.stringify({ compilerOptions }) });
  for (const name of ['package.json', ...files]) {
    cpSync(path.join(projectRoot, name), path.join(folder, 'node_modules/iql', name), { recursive: true });
  }
  return folder;
}

test('a strict TypeScript project compiles against the package, and runs', () => {
  const folder = consumer();
  const compiled = execute(folder, ['node', path.join(projectRoot, 'node_modules/typescript/bin/tsc')]);
  expect(compiled).toEqual({ status: 0, stdout: '', stderr: '' });
  expect(execute(folder, ['node', 'main.mjs'])).toEqual({ status: 0, stdout: '[[1],[1],[2]]\n', stderr: '' });
});

test('the command runs from the shipped files alone, whatever has become of its cache', () => {
  const folder = consumer();
  const cache = path.join(folder, 'node_modules/iql/dist/command.cache');
  for (const change of [() => {}, () => writeFileSync(cache, 'from another Node'), () => rmSync(cache)]) {
    change();
    const result = execute(folder, ['node', 'node_modules/iql/dist/iql.cjs', 'run', '-e', '1']);
    expect(result).toEqual({ status: 0, stdout: '1\n', stderr: '' });
  }
});
