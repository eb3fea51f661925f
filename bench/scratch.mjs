import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';

let folder;

/** A path in a folder that is removed when the process ends. */
export function scratchFile(name) {
  if (!folder) {
    folder = mkdtempSync(path.join(tmpdir(), 'iql-bench-'));
    process.on('exit', () => rmSync(folder, { recursive: true }));
  }
  return path.join(folder, name);
}
