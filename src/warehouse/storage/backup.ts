import { chmodSync, existsSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { Failure } from '../../core/values/failure.ts';
import { systemReason } from '../../io/errors.ts';
import { DraftFolder } from '../../io/writers/draft-folder.ts';
import { renameDurably, sync } from '../../io/writers/durable.ts';
import { aboutFile } from './errors.ts';
import { WarehouseFile } from './file.ts';

/** Writes the warehouse's last commit to a new file, which appears whole or not at all. It holds up no writer. */
export function backUp(path: string, target: string): void {
  const taken = [target, `${target}-wal`].find(existsSync);
  if (taken) throw new Failure('backup-exists', `${taken} exists already`, 'name a new file, or remove that one');
  const file = new WarehouseFile(path);
  try {
    file.begin(false);
    file.end();
  } catch (error) {
    throw aboutFile(path, error);
  }
  if (!file.exists) throw new Failure('missing-warehouse', `there is no warehouse ${path}`);
  let folder: DraftFolder | undefined;
  try {
    folder = new DraftFolder(dirname(target));
    const draft = folder.next();
    file.run('vacuum into ?', draft);
    sync(draft, 'r+');
    new WarehouseFile(draft).sealCopy();
    chmodSync(draft, statSync(path).mode & 0o777);
    renameDurably(draft, target);
  } catch (error) {
    const reason = systemReason(error);
    if (reason) throw new Failure('unwritable-file', `cannot write ${target}: ${reason}`);
    throw aboutFile(
      /^SQLITE_(FULL|CANTOPEN|IOERR)/.test((error as { code?: string }).code ?? '') ? target : path,
      error,
    );
  } finally {
    folder?.remove();
    file.close();
  }
}
