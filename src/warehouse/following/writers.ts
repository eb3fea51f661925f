import { constants, lstatSync, readdirSync, readlinkSync, realpathSync } from 'node:fs';
import { orNull } from '../../io/errors.ts';

/**
 * Whether some process has the file open for writing. Only Linux tells, and only of the processes that this one may
 * inspect. It looks at every descriptor that they have, so it is for rare use.
 */
export function isOpenForWriting(path: string): boolean {
  const real = orNull(() => realpathSync(path));
  if (process.platform !== 'linux' || real === null) return false;
  const entriesOf = (folder: string) => orNull(() => readdirSync(folder)) ?? [];
  // The link of a descriptor has the permissions with which its file was opened.
  const writes = (link: string) => readlinkSync(link) === real && (lstatSync(link).mode & constants.S_IWUSR) !== 0;
  return entriesOf('/proc').some(
    (id) => /^\d+$/.test(id) && entriesOf(`/proc/${id}/fd`).some((it) => orNull(() => writes(`/proc/${id}/fd/${it}`))),
  );
}
