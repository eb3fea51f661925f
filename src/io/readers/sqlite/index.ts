import type Database from 'better-sqlite3';
import { Failure } from '../../../core/values/failure.ts';
import type { DataFile } from '../../files.ts';
import { select, selectAll, selectValues } from '../../sqlite/access.ts';
import { quotedName } from '../../sqlite/connection.ts';
import { Sqlite } from '../../sqlite/library.ts';
import type { FileTable, Format, Input } from '../format.ts';
import { chooseName, gridFormat } from '../grid/format.ts';
import type { Grid, Row } from '../grid/grid.ts';
import { fixedHeading } from '../headers.ts';
import { keyedTable, withReferences } from './catalog.ts';
import { bytesOf, cellMaker, decodedCell, invalidCell, invalidTexts, isTextual } from './cells.ts';

const TABLES = String.raw`SELECT name FROM pragma_table_list
  WHERE schema = 'main' AND type != 'shadow' AND name NOT LIKE 'sqlite\_%' ESCAPE '\'`;

const grids = gridFormat((file, input) => explaining(file, tableOf(file, input)));

export const sqlite: Format = {
  ...grids,

  async tables(input) {
    const [file] = input.files;
    const stored = `${TABLES} AND type = 'table' ORDER BY name`;
    const tables: FileTable[] = [];
    for (const table of await explaining(file, selectValues<string>(file.path, stored))) {
      const columns = await grids.describe({ ...input, options: { ...input.options, table } }, [], true);
      tables.push(await explaining(file, keyedTable(file.path, table, columns)));
    }
    const readable = tables.filter(({ columns }) => columns.length > 0);
    return explaining(file, withReferences(file.path, readable, !input.sample));
  },
};

function explaining<T>(file: DataFile, work: Promise<T>): Promise<T> {
  return work.catch((error) => {
    throw explained(file, error);
  });
}

async function tableOf(file: DataFile, { options }: Input): Promise<Grid> {
  const table = chooseName(file, 'table', await selectValues(file.path, `${TABLES} ORDER BY name`), options.table);
  const { columns } = await selectAll(file.path, `SELECT * FROM ${quotedName(table)} LIMIT 0`);
  const types = columns.map(({ type }) => type ?? '');
  return {
    ...fixedHeading(
      file.name,
      columns.map(({ name }, i) => name || `column${i + 1}`),
    ),
    isDatabase: true,
    textual: new Set([...types.keys()].filter((i) => isTextual(types[i]))),
    rows: () => rowsOf(file, quotedName(table), columns, options.encoding),
  };
}

/** A row's line is its number. */
async function* rowsOf(
  file: DataFile,
  table: string,
  columns: readonly Database.ColumnDefinition[],
  encoding: string | undefined,
): AsyncIterable<Row[]> {
  const makers = columns.map(({ type }) => cellMaker(type ?? ''));
  // Named, so that a change to the table between two passes cannot shift them.
  const names = columns.map(({ name }) => quotedName(name));
  const query = `SELECT ${[...names, ...(encoding ? names.map(bytesOf) : [])].join(', ')} FROM ${table}`;
  const invalid: (Set<string> | undefined)[] = [];
  let line = 0;
  try {
    for await (const { rows } of select(file.path, query)) {
      const batch = rows.map((stored) => ({ line: ++line, cells: makers.map((make, i) => make(stored[i])) }));
      for (const [row, { cells }] of batch.entries()) {
        for (let i = 0; i < cells.length; i++) {
          const text = cells[i]?.text;
          if (!text?.includes('\ufffd')) continue;
          const bytes = rows[row][names.length + i] as Buffer | null;
          if (!encoding) invalid[i] ??= await invalidTexts(file.path, table, names[i]);
          if (encoding && bytes) cells[i] = decodedCell(bytes, encoding);
          else if (invalid[i]?.has(text)) cells[i] = invalidCell(text);
        }
      }
      yield batch;
    }
  } catch (error) {
    throw explained(file, error);
  }
}

function explained(file: DataFile, error: unknown): unknown {
  if (!(error instanceof Sqlite.SqliteError)) return error;
  const reason = error.code === 'SQLITE_NOTADB' ? 'it is not a SQLite database, or is encrypted' : error.message;
  return new Failure('unreadable-file', `cannot read ${file.name}: ${reason}`);
}
