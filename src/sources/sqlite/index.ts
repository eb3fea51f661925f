import Database from 'better-sqlite3';
import { Failure } from '../../runtime/failure.ts';
import type { DataFile } from '../files.ts';
import type { Format, Input } from '../format.ts';
import { chooseName, gridFormat } from '../grid/format.ts';
import type { Grid, Row } from '../grid/grid.ts';
import { cellMaker, isTextual } from './cells.ts';
import { quotedName, using } from './connection.ts';

const BATCH_ROWS = 1000;
const TABLES = String.raw`SELECT name FROM pragma_table_list
  WHERE schema = 'main' AND type != 'shadow' AND name NOT LIKE 'sqlite\_%' ESCAPE '\' ORDER BY name`;

export const sqlite: Format = gridFormat((file, input) => {
  try {
    return using(connect(file), (database) => tableOf(database, file, input));
  } catch (error) {
    throw explained(file, error);
  }
});

function connect(file: DataFile): Database.Database {
  return new Database(file.path, { readonly: true, fileMustExist: true });
}

function tableOf(database: Database.Database, file: DataFile, { options }: Input): Grid {
  const table = chooseName(file, 'table', database.prepare(TABLES).pluck().all() as string[], options.table);
  const columns = database.prepare(`SELECT * FROM ${quotedName(table)}`).columns();
  // Named, so that a change to the table between two passes cannot shift them.
  const query = `SELECT ${columns.map(({ name }) => quotedName(name)).join(', ')} FROM ${quotedName(table)}`;
  const types = columns.map(({ type }) => type ?? '');
  return {
    hasHeader: true,
    header: { file: file.name, line: 1, names: columns.map(({ name }, i) => name || `column${i + 1}`) },
    unnamed: new Set(),
    unitsLine: null,
    isDatabase: true,
    textual: new Set([...types.keys()].filter((i) => isTextual(types[i]))),
    rows: () => rowsOf(file, query, types),
  };
}

/** One statement, and so one state of the database. A row's line is its number. */
function* rowsOf(file: DataFile, query: string, types: readonly string[]): Iterable<Row[]> {
  const makers = types.map(cellMaker);
  const batch: Row[] = [];
  let database: Database.Database | undefined;
  let line = 0;
  try {
    database = connect(file);
    for (const stored of database.prepare<[], unknown[]>(query).raw().safeIntegers().iterate()) {
      batch.push({ line: ++line, cells: stored.map((value, i) => makers[i](value)) });
      if (batch.length === BATCH_ROWS) yield batch.splice(0);
    }
    yield batch;
  } catch (error) {
    throw explained(file, error);
  } finally {
    database?.close();
  }
}

function explained(file: DataFile, error: unknown): unknown {
  if (!(error instanceof Database.SqliteError)) return error;
  const reason = error.code === 'SQLITE_NOTADB' ? 'it is not a SQLite database, or is encrypted' : error.message;
  return new Failure('unreadable-file', `cannot read ${file.name}: ${reason}`);
}
