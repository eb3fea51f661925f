import { closeSync, fsyncSync, openSync, renameSync } from 'node:fs';
import path from 'node:path';

export function sync(file: string, flags: string): void {
  const descriptor = openSync(file, flags);
  try {
    fsyncSync(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

export function renameDurably(file: string, target: string): void {
  renameSync(file, target);
  try {
    sync(path.dirname(target), 'r');
  } catch (error) {
    // Not every folder can be opened or synced, and the file is in place all the same.
    if (!['EACCES', 'EPERM', 'EISDIR', 'EINVAL'].includes((error as NodeJS.ErrnoException).code ?? '')) throw error;
  }
}
