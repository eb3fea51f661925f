import { existsSync } from 'node:fs';
import path from 'node:path';
import type { SourceOptions } from '../../core/typed/schema.ts';
import { fixedScale, type Type } from '../../core/typed/type.ts';
import type { Exact, Value } from '../../core/values/value.ts';
import { showText } from '../messages.ts';
import { DOUBLE_DIGITS } from '../readers/grid/grid.ts';
import { execute, selectAll } from '../sqlite/access.ts';
import { openDatabase, quotedName, using } from '../sqlite/connection.ts';
import { fitsDouble, flatText, refusingBrokenText } from './cells.ts';
import { extremeRows } from './extremes.ts';
import { exportedTwice, unwritable } from './target.ts';
import type { Guard, Merger, Writer } from './writer.ts';

const REHEARSAL_WAIT_MS = 5000;
/** The merge waits longer for a lock than the rehearsal, since by then the run is committed. */
const MERGE_WAIT_MS = 60_000;

interface Storage {
  readonly declared: string;
  store(value: Value): unknown;
}

/** The draft is a database of the one table. */
export const write: Writer = async (exported, { draft, name, written, options }) => {
  const { columns, rows } = refusingBrokenText(exported, name);
  const table = quotedName(tableName(written, options));
  const extremes = extremeRows(exported);
  const storages = columns.map(({ type }, i) =>
    storageOf(
      type,
      extremes.map((row) => row[i]).filter((value) => value !== null),
    ),
  );
  const definitions = columns.map(
    ({ name, type }, i) => `${quotedName(name)} ${storages[i].declared}${type.nullable ? '' : ' NOT NULL'}`,
  );
  using(openDatabase(draft), (database) => {
    database.exec(`PRAGMA synchronous = OFF; BEGIN; CREATE TABLE ${table} (${definitions.join(', ')})`);
    const insert = database.prepare(`INSERT INTO ${table} VALUES (${columns.map(() => '?').join(', ')})`);
    for (const row of rows) insert.run(row.map((value, i) => (value === null ? null : storages[i].store(value))));
    database.exec('COMMIT');
  });
};

function tableName(file: string, options: SourceOptions): string {
  return options.table ?? path.parse(file).name;
}

function storageOf(type: Type, values: readonly Value[]): Storage {
  const text = (value: Value) => flatText(value, type);
  switch (type.kind) {
    case 'bool':
      return { declared: 'BOOLEAN', store: Number };
    case 'float':
      return { declared: 'REAL', store: Number };
    case 'date':
      return { declared: 'DATE', store: text };
    case 'timestamp':
      // With a space, as SQLite's own functions write it, so that the two compare.
      return { declared: 'TIMESTAMP', store: (value) => text(value).replace('T', ' ') };
    case 'int':
      return values.every((value) => typeof value === 'number' || BigInt.asIntN(64, value as bigint) === value)
        ? { declared: 'INTEGER', store: (value) => BigInt(value as Exact) }
        : { declared: 'DECIMAL TEXT', store: text };
    case 'decimal': {
      const scale = fixedScale(type);
      // A type with TEXT in its name keeps SQLite from rounding the digits to a REAL.
      if (!values.every(fitsDouble) || (scale ?? 0) > DOUBLE_DIGITS) return { declared: 'DECIMAL TEXT', store: text };
      const declared = scale === null ? 'DECIMAL' : `DECIMAL(${DOUBLE_DIGITS}, ${scale})`;
      return { declared, store: (value) => Number(text(value)) };
    }
    default:
      return { declared: 'TEXT', store: text };
  }
}

/** What a table has, each with its kind. A foreign key goes by its first column, and a unique one by its index. */
const PARTS = `WITH t AS (SELECT name FROM sqlite_schema WHERE type = 'table' AND name = ? COLLATE NOCASE)
  SELECT 'column', c.name FROM t, pragma_table_xinfo(t.name) c
  UNION ALL SELECT 'primary key on', c.name FROM t, pragma_table_xinfo(t.name) c WHERE pk
  UNION ALL SELECT 'foreign key on', k."from" FROM t, pragma_foreign_key_list(t.name) k
  UNION ALL SELECT s.type, s.name FROM t, sqlite_schema s WHERE s.type != 'table' AND s.tbl_name = t.name COLLATE NOCASE`;

/** The exported table is bare columns, so it must not replace one that has anything more. */
export const guard: Guard = async ({ name, written, file, replaced }, { options, columns, earlier }) => {
  if (options.overwrite) return;
  const table = tableName(written, options);
  if (earlier.some((other) => tableName(written, other).toLowerCase() === table.toLowerCase()))
    throw exportedTwice(name, `its table ${showText(table)}`);
  if (!replaced) return;
  const kept = new Set(columns.map((column) => column.name.toLowerCase()));
  const parts = (await selectAll(file, PARTS, table)).rows as string[][];
  const lost = parts.find(([kind, part]) => kind !== 'column' || !kept.has(part.toLowerCase()));
  if (!lost) return;
  const hint = 'name another `table`, or add `overwrite: true` if you mean it';
  throw unwritable(name, `the table that it replaces would lose its ${lost[0]} ${showText(lost[1])}`, hint);
};

export const merger: Merger = {
  async rehearse(draft, target) {
    if (existsSync(target)) await replaceTable(draft, target, 'ROLLBACK');
  },

  async merge(draft, target) {
    // A journal that has outlived its database would be played into a file that is renamed to that name.
    if (!['', '-wal', '-journal'].some((suffix) => existsSync(target + suffix))) return false;
    await replaceTable(draft, target, 'COMMIT');
    return true;
  },
};

function replaceTable(draft: string, target: string, ending: 'COMMIT' | 'ROLLBACK'): Promise<void> {
  const timeout = ending === 'COMMIT' ? MERGE_WAIT_MS : REHEARSAL_WAIT_MS;
  const { name, sql } = using(
    openDatabase(draft),
    (database) => database.prepare('SELECT name, sql FROM sqlite_schema').get() as Record<string, string>,
  );
  const table = quotedName(name);
  // With foreign keys on, dropping a table would delete the rows of others that cascade from it.
  const statements = `PRAGMA foreign_keys = OFF; PRAGMA synchronous = FULL; ATTACH '${draft.replaceAll("'", "''")}' AS draft;
    BEGIN EXCLUSIVE; DROP TABLE IF EXISTS main.${table}; ${sql};
    INSERT INTO main.${table} SELECT * FROM draft.${table}; ${ending}`;
  return execute(target, statements, timeout);
}
