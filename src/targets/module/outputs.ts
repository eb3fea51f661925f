import { randomUUID } from 'node:crypto';
import { mkdirSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { getSystemErrorMap } from 'node:util';
import { Failure } from '../../core/values/failure.ts';

/** Writes texts by path. All are written under other names first, so that a failure leaves the old files as they were. */
export function writeOutputs(outputs: ReadonlyMap<string, string>): void {
  const drafts = new Map<string, string>();
  try {
    for (const [path, text] of outputs) {
      writing(path, () => {
        if (statSync(path, { throwIfNoEntry: false })?.isDirectory()) throw new Error('it is a folder');
        if (statSync(dirname(path), { throwIfNoEntry: false })?.isFile()) throw new Error('not a directory');
        mkdirSync(dirname(path), { recursive: true });
        const draft = join(dirname(path), `.iql-${randomUUID()}`);
        drafts.set(path, draft);
        writeFileSync(draft, text, { flush: true });
      });
    }
    for (const [path, draft] of drafts) writing(path, () => renameSync(draft, path));
  } finally {
    for (const draft of drafts.values()) rmSync(draft, { force: true });
  }
}

function writing(path: string, work: () => void): void {
  try {
    work();
  } catch (error) {
    const { errno = 0, message } = error as NodeJS.ErrnoException;
    throw new Failure('unwritable-output', `cannot write ${path}: ${getSystemErrorMap().get(errno)?.[1] ?? message}`);
  }
}
