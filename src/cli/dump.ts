import { existsSync } from 'node:fs';
import { isAbsolute, join, relative, sep } from 'node:path';
import { dumpCatalog } from '../check/dump.ts';
import type { Source } from '../core/schema.ts';
import { Failure } from '../runtime/failure.ts';
import { storedCatalog } from '../warehouse/open.ts';
import { StandardOutput } from './standard-output.ts';
import { SUCCESS } from './status.ts';

export async function dump({ db }: { db: string }): Promise<number> {
  if (!existsSync(db)) throw new Failure('missing-warehouse', `there is no warehouse ${db}`);
  await new StandardOutput().write([dumpCatalog(await storedCatalog(db), fromWorkingDirectory)]);
  return SUCCESS;
}

/** That is where the output is most likely to be saved. */
function fromWorkingDirectory({ folder, path }: Source): string {
  return isAbsolute(path) ? path : join(relative('.', folder), path).split(sep).join('/');
}
