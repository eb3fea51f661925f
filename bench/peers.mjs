import { execSync } from 'node:child_process';
import { statSync } from 'node:fs';

const changedAt = (name) => statSync(new URL(name, import.meta.url), { throwIfNoEntry: false })?.mtimeMs ?? 0;

export function installPeers() {
  // npm writes this file last, so an install that was cut short is done again.
  if (changedAt('node_modules/.package-lock.json') >= changedAt('package-lock.json')) return;
  console.error('Installing the peers into bench/node_modules.');
  execSync('npm ci', { cwd: new URL('.', import.meta.url), stdio: ['ignore', process.stderr, process.stderr] });
}
