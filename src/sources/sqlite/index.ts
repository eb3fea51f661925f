import Database from 'better-sqlite3';
import { Failure } from '../../runtime/failure.ts';
import type { DataFile } from '../files.ts';
import type { FileTable, Format, Input } from '../format.ts';
import { chooseName, gridFormat } from '../grid/format.ts';
import type { Grid, Row } from '../grid/grid.ts';
import { keyedTable, withReferences } from './catalog.ts';
import { cellMaker, isTextual } from './cells.ts';
import { quotedName, using } from './connection.ts';

const BATCH_ROWS = 1000;
const TABLES = String.raw`SELECT name FROM pragma_table_list
  WHERE schema = 'main' AND type != 'shadow' AND name NOT LIKE 'sqlite\_%' ESCAPE '\'`;

const grids = gridFormat((file, input) => consult(file, (database) => tableOf(database, file, input)));

export const sqlite: Format = {
  ...grids,

  async tables(input) {
    const [file] = input.files;
    const stored = `${TABLES} AND type = 'table' ORDER BY name`;
    const tables: FileTable[] = [];
    for (const table of consult(file, (database) => database.prepare(stored).pluck().all() as string[])) {
      const columns = await grids.describe({ ...input, options: { ...input.options, table } }, [], true);
      tables.push(consult(file, (database) => keyedTable(database, table, columns)));
    }
    const readable = tables.filter(({ columns }) => columns.length > 0);
    return consult(file, (database) => withReferences(database, readable, !input.sample));
  },
};

function consult<T>(file: DataFile, work: (database: Database.Database) => T): T {
  try {
    return using(connect(file), work);
  } catch (error) {
    throw explained(file, error);
  }
}

function connect(file: DataFile): Database.Database {
  return new Database(file.path, { readonly: true, fileMustExist: true });
}

function tableOf(database: Database.Database, file: DataFile, { options }: Input): Grid {
  const table = chooseName(
    file,
    'table',
    database.prepare(`${TABLES} ORDER BY name`).pluck().all() as string[],
    options.table,
  );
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
