// Opening SQLite, whose native code may be missing or built for another Node.
import type { Database, Options } from 'better-sqlite3';
import { Failure } from '../../core/values/failure.ts';
import { Sqlite } from './library.ts';

/** The first call loads SQLite's native code, which asks the environment just then whether a name may be a `file:` URI. */
export function openDatabase(path: string | Buffer, options?: Options): Database {
  const isSet = 'SQLITE_USE_URI' in process.env;
  if (!isSet) process.env.SQLITE_USE_URI = '1';
  try {
    return new Sqlite(path, options);
  } catch (error) {
    throw unloadable(error as Error) ?? error;
  } finally {
    if (!isSet) delete process.env.SQLITE_USE_URI;
  }
}

/** The failure for native code that this Node cannot load, if that is what the error tells of. */
export function unloadable({ message, code }: { message: string; code?: string }): Failure | undefined {
  const isMissing = message.startsWith('Could not locate the bindings file');
  if (!isMissing && code !== 'ERR_DLOPEN_FAILED') return;
  const problem = isMissing
    ? 'has not been built'
    : /NODE_MODULE_VERSION|did not self-register|undefined symbol/.test(message)
      ? `was built for another version of Node than this one, ${process.version}`
      : `cannot be loaded (${message.split('\n')[0]})`;
  return new Failure(
    'native-module',
    `the native module better-sqlite3 ${problem}`,
    'with this Node, run `npm rebuild better-sqlite3` in the folder where iql is installed, or install iql again',
  );
}

export function quotedName(name: string): string {
  return `"${name.replaceAll('"', '""')}"`;
}

/** Closing rolls back whatever `work` has left open. */
export function using<T>(database: Database, work: (database: Database) => T): T {
  try {
    return work(database);
  } finally {
    database.close();
  }
}
