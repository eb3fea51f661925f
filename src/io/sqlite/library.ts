// Chooses the release of better-sqlite3. Release 13 needs Node 22, and npm leaves it out on an older one. Release 12 aborts
// the process when it has been compiled for Node 24.19 or later, as soon as a statement is collected while no code runs.
import { createRequire } from 'node:module';
import type BetterSqlite from 'better-sqlite3';
import { orNull } from '../errors.ts';

const require = createRequire(import.meta.url);
const newer = Number.parseInt(process.versions.node, 10) >= 22 && orNull(() => require.resolve('better-sqlite3-13'));

export const SQLITE_PATH = newer || require.resolve('better-sqlite3');

export const Sqlite: typeof BetterSqlite = require(SQLITE_PATH);
