// iql, as a module that the built command has compiled.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { scratchFile } from '../scratch.mjs';
import { scriptOf, subjectOf } from './iql-subject.mjs';

const COMMAND = fileURLToPath(new URL('../../dist/iql.cjs', import.meta.url));

export function compiledModule(view) {
  const output = scratchFile('view.mjs');
  execFileSync(process.execPath, [COMMAND, 'compile', '-', '-o', output], { input: scriptOf(view) });
  return readFileSync(output);
}

export async function start(view, digest) {
  const { create } = await import(`data:text/javascript;base64,${compiledModule(view).toString('base64')}`);
  return subjectOf(create(), digest);
}
