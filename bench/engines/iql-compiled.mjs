// iql, as a module that the built command has compiled.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { scriptOf, subjectOf } from './iql-subject.mjs';

const COMMAND = fileURLToPath(new URL('../../dist/iql.cjs', import.meta.url));

export function compiledModule(view) {
  const folder = mkdtempSync(path.join(tmpdir(), 'iql-bench-'));
  try {
    const output = path.join(folder, 'view.mjs');
    execFileSync(process.execPath, [COMMAND, 'compile', '-', '-o', output], { input: scriptOf(view) });
    return readFileSync(output);
  } finally {
    rmSync(folder, { recursive: true });
  }
}

export async function start(view, digest) {
  const { create } = await import(`data:text/javascript;base64,${compiledModule(view).toString('base64')}`);
  return subjectOf(create(), digest);
}
