import { existsSync } from 'node:fs';
import path from 'node:path';
import Database from 'better-sqlite3';
import { fixedScale, type Type } from '../core/type.ts';
import type { Exact, Value } from '../runtime/value.ts';
import { DOUBLE_DIGITS } from '../sources/grid/grid.ts';
import { quotedName, using } from '../sources/sqlite/connection.ts';
import { fitsDouble, flatText, refuseBrokenText } from './cells.ts';
import { WAREHOUSE_APPLICATION_ID } from './warehouse-mark.ts';
import type { Merger, Writer } from './writer.ts';

const REHEARSAL_WAIT_MS = 5000;
/** By then the run is committed, so giving up costs more. */
const MERGE_WAIT_MS = 60_000;

interface Storage {
  readonly declared: string;
  store(value: Value): unknown;
}

/** The draft is a database of the one table. */
export const writeSqlite: Writer = async (exported, { draft, name, options }) => {
  refuseBrokenText(exported, name);
  const { columns, rows } = exported;
  const table = quotedName(options.table ?? path.parse(name).name);
  const storages = columns.map(({ type }, i) =>
    storageOf(
      type,
      rows.map((row) => row[i]).filter((value) => value !== null),
    ),
  );
  const definitions = columns.map(
    ({ name, type }, i) => `${quotedName(name)} ${storages[i].declared}${type.nullable ? '' : ' NOT NULL'}`,
  );
  using(new Database(draft), (database) => {
    database.exec(`PRAGMA synchronous = OFF; BEGIN; CREATE TABLE ${table} (${definitions.join(', ')})`);
    const insert = database.prepare(`INSERT INTO ${table} VALUES (${columns.map(() => '?').join(', ')})`);
    for (const row of rows) insert.run(row.map((value, i) => (value === null ? null : storages[i].store(value))));
    database.exec('COMMIT');
  });
};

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

export const merger: Merger = {
  rehearse(draft, target) {
    if (existsSync(target)) replaceTable(draft, target, 'ROLLBACK');
  },

  merge(draft, target) {
    // A journal that has outlived its database would be played into a file that is renamed to that name.
    if (!['', '-wal', '-journal'].some((suffix) => existsSync(target + suffix))) return false;
    replaceTable(draft, target, 'COMMIT');
    return true;
  },
};

function replaceTable(draft: string, target: string, ending: 'COMMIT' | 'ROLLBACK'): void {
  const timeout = ending === 'COMMIT' ? MERGE_WAIT_MS : REHEARSAL_WAIT_MS;
  using(new Database(target, { timeout }), (database) => {
    // With foreign keys on, dropping a table would delete the rows of others that cascade from it.
    database.exec('PRAGMA foreign_keys = OFF; PRAGMA synchronous = FULL');
    database.prepare('ATTACH ? AS draft').run(draft);
    const { name, sql } = database.prepare('SELECT name, sql FROM draft.sqlite_schema').get() as Record<string, string>;
    const table = quotedName(name);
    database.exec(`BEGIN EXCLUSIVE; DROP TABLE IF EXISTS main.${table}; ${sql};
      INSERT INTO main.${table} SELECT * FROM draft.${table}; ${ending}`);
  });
}

/** Asks SQLite: closing a descriptor of our own would release the locks that this process holds on the file. */
export function holdsWarehouse(file: string): boolean {
  try {
    const id = using(new Database(file), (database) => database.pragma('application_id', { simple: true }));
    return id === WAREHOUSE_APPLICATION_ID;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'SQLITE_NOTADB') return false;
    throw error;
  }
}
