import { Failure } from '../../core/values/failure.ts';

/** Its message lacks a subject, as in "is damaged". `aboutFile` puts the warehouse's name in front. */
export class FileProblem extends Failure {}

export function damaged(cause: string): FileProblem {
  return new FileProblem('damaged-warehouse', `is damaged: ${cause}`, 'restore it from a backup');
}

export function torn(): FileProblem {
  const message =
    'is damaged: its pieces are not those of one commit, as when it was copied while it was being written';
  return new FileProblem('damaged-warehouse', message, 'use another copy; `iql backup` makes one safely at any time');
}

export function foreign(): FileProblem {
  return new FileProblem('not-a-warehouse', 'is not an iql warehouse', 'name a new file, and iql will create it');
}

export function gone(loss: string): FileProblem {
  const hint =
    'open it again; if you have put another file there, first remove any -wal and -shm files of the former one';
  return new FileProblem('warehouse-gone', `${loss} since it was opened`, hint);
}

export function readOnly(): FileProblem {
  return new FileProblem('read-only', 'cannot be written: it, or its folder, is read-only');
}

export function unreadable(): FileProblem {
  return new FileProblem('unreadable-warehouse', 'cannot be opened', 'check the path and its permissions');
}

export function changedMeanwhile(): FileProblem {
  return new FileProblem('warehouse-changed', 'was changed by another process while it was read', 'try again');
}

const SQLITE_PROBLEMS: [prefix: string, problem: (message: string) => FileProblem][] = [
  ['SQLITE_NOTADB', foreign],
  ['SQLITE_CORRUPT', damaged],
  ['SQLITE_FULL', () => new FileProblem('disk-full', 'cannot be written: the disk is full', 'nothing was changed')],
  ['SQLITE_READONLY', readOnly],
  ['SQLITE_CANTOPEN', unreadable],
  [
    'SQLITE_IOERR',
    (message) => new FileProblem('disk-error', `cannot be read or written: ${message}`, 'check that the disk has room'),
  ],
  // The statements are fixed, so they fail only on a file whose tables are not ours any more.
  ['SQLITE_', damaged],
];

/** Makes a `Failure` that names the warehouse from a `FileProblem` or an error of SQLite. Any other stays as it is. */
export function aboutFile(name: string, error: unknown): unknown {
  const { code, message } = error as { code?: unknown; message: string };
  const known = SQLITE_PROBLEMS.find(([prefix]) => typeof code === 'string' && code.startsWith(prefix));
  const problem = error instanceof FileProblem ? error : known?.[1](message);
  return problem ? new Failure(problem.code, `${name} ${problem.message}`, problem.hint) : error;
}
