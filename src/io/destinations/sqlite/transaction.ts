// The one transaction that writes published tables to a SQLite file.
//
// The table `iql_publications` has each table's mark. Triggers set `changed` there whenever a row is written, and iql
// clears that at the end of its own transactions, so it stays set only after somebody else's.

import type { Database } from 'better-sqlite3';
import type { StaleTable } from '../destination.ts';

export type Cell = string | number | null;

export interface JobColumn {
  readonly name: string;
  readonly declared: string;
  readonly isNullable: boolean;
  readonly description: string | undefined;
  /** Its cells are digits, which are stored as a number unless that would lose some. */
  readonly digits?: 'integer' | 'real';
  /** A number would lose digits of one of these cells. */
  readonly needsText: boolean;
}

export interface JobTable {
  readonly name: string;
  readonly description: string | undefined;
  readonly columns: readonly JobColumn[];
  readonly key: readonly number[] | null;
  readonly overwrite: boolean;
  readonly from: string | null;
  readonly to: string;
  readonly isWhole: boolean;
  readonly rows: readonly (readonly [cells: readonly Cell[], copies: number])[];
}

export interface Outcome {
  readonly stale: StaleTable[];
  readonly notes: string[];
  /** Something that iql did not make has this table's name. */
  readonly foreign?: { readonly name: string; readonly kind: string };
}

/** Its text may be run in another process, so it uses nothing from outside itself. Closing undoes what it leaves open. */
export function writeTables(database: Database, tables: readonly JobTable[]): Outcome {
  type Row = readonly unknown[];
  type Entry = { type: string; name: string; sql: string | null };
  const SIGN = '-- Published by iql, which undoes changes to it.';
  // A type with TEXT in its name keeps SQLite from rounding the digits to a REAL.
  const WIDE = 'DECIMAL TEXT';
  const quoted = (name: string) => `"${name.replaceAll('"', '""')}"`;
  const comment = (text?: string) => (text ? ` -- ${text.replace(/[\0\r\n]+/g, ' ')}` : '');
  const textOf = (row: Row) =>
    JSON.stringify(row.map((it) => (typeof it === 'bigint' || typeof it === 'number' ? [`${it}`] : it)));
  const notes: string[] = [];

  /** The statements that make the table, and then its triggers and its index. */
  function partsOf({ name, description, columns, key }: JobTable, wide: readonly boolean[]) {
    const names = (key ?? [...columns.keys()]).map((i) => quoted(columns[i].name)).join(', ');
    const isPrimary = !!key?.every((i) => !columns[i].isNullable);
    const lines = columns.map((it, i) => {
      const definition = `${quoted(it.name)} ${wide[i] ? WIDE : it.declared}${it.isNullable ? '' : ' NOT NULL'}`;
      return `  ${definition}${isPrimary || i < columns.length - 1 ? ',' : ''}${comment(it.description)}\n`;
    });
    const head = `CREATE TABLE ${quoted(name)} ( ${SIGN}\n${description ? ` ${comment(description)}\n` : ''}`;
    const marking = `UPDATE iql_publications SET changed = 1 WHERE name = '${name.replaceAll("'", "''")}' AND NOT changed`;
    const others = ['INSERT', 'UPDATE', 'DELETE'].map((event): Entry => {
      const own = `iql_${event.toLowerCase()}_${name}`;
      const sql = `CREATE TRIGGER ${quoted(own)} AFTER ${event} ON ${quoted(name)} BEGIN ${marking}; END`;
      return { type: 'trigger', name: own, sql };
    });
    const index = `iql_rows_${name}`;
    const sql = isPrimary ? null : `CREATE INDEX ${quoted(index)} ON ${quoted(name)} (${names})`;
    return {
      table: `${head}${lines.join('')}${isPrimary ? `  PRIMARY KEY (${names})\n` : ''})`,
      others: [...others, { type: 'index', name: index, sql }],
    };
  }

  function statementsOf({ name, columns }: JobTable) {
    const [table, names] = [quoted(name), columns.map((it) => quoted(it.name)).join(', ')];
    const places = columns.map(() => '?').join(', ');
    const id = ['rowid', '_rowid_', 'oid'].find((it) => columns.every((column) => column.name.toLowerCase() !== it));
    return {
      all: database.prepare<[], Row>(`SELECT ${id}, ${names} FROM ${table}`).raw(),
      find: database.prepare(`SELECT ${id} FROM ${table} WHERE (${names}) IS (${places}) LIMIT ?`).pluck(),
      insert: database.prepare(`INSERT INTO ${table} VALUES (${places})`),
      update: database.prepare(`UPDATE ${table} SET (${names}) = (${places}) WHERE ${id} = ?`),
      remove: database.prepare(`DELETE FROM ${table} WHERE ${id} = ?`),
    };
  }

  /** False if a change does not fit the rows that are there. */
  function writeRows(table: JobTable, wide: readonly boolean[]): boolean {
    const { columns, key, isWhole } = table;
    const { all, find, insert, update, remove } = statementsOf(table);
    const stored = (cell: Cell, i: number) =>
      cell === null || wide[i] || !columns[i].digits
        ? cell
        : columns[i].digits === 'real'
          ? Number(cell)
          : BigInt(cell);
    const entering = table.rows.map(([cells, copies]) => ({ row: cells.map(stored), copies }));
    const leaving: { id: unknown; row: Row }[] = [];
    let wanted: Map<string, (typeof entering)[number]> | undefined;
    for (const [id, ...row] of isWhole ? all.iterate() : []) {
      wanted ??= new Map(entering.map((it) => [textOf(it.row), it]));
      const match = wanted.get(textOf(row));
      if (match && match.copies > 0) match.copies--;
      else leaving.push({ id, row });
    }
    for (const { row, copies } of entering) {
      if (copies >= 0) continue;
      const ids = find.all(row, BigInt(-copies));
      if (ids.length < -copies) return false;
      for (const id of ids) leaving.push({ id, row });
    }
    const keyOf = (row: Row) => textOf((key ?? []).map((i) => row[i]));
    const added = entering.filter(({ copies }) => copies > 0);
    const successors = new Map(key && leaving.length > 0 ? added.map((it) => [keyOf(it.row), it]) : []);
    for (const { id, row } of leaving) {
      const next = successors.get(keyOf(row));
      if (next && next.copies-- > 0) update.run(next.row, id);
      else remove.run(id);
    }
    for (const { row, copies } of added) for (let i = 0; i < copies; i++) insert.run(row);
    return true;
  }

  /** SQLite lets a table change under a view, which fails only when somebody reads it. */
  function faultOfView(name: string): string | null {
    try {
      database.prepare(`SELECT * FROM ${quoted(name)}`);
      return null;
    } catch (error) {
      if ((error as { code: string }).code !== 'SQLITE_ERROR') throw error;
      return (error as Error).message;
    }
  }

  /** Makes the table anew. Views on it find it by its name, and the triggers and indexes of others are made again. */
  function rebuild(table: JobTable, wide: readonly boolean[]): void {
    const extras = database
      .prepare<[string], Entry>(
        `SELECT type, name, sql FROM sqlite_schema WHERE tbl_name = ? COLLATE NOCASE AND type != 'table' AND sql NOT NULL`,
      )
      .all(table.name);
    const views = database.prepare<[], string>(`SELECT name FROM sqlite_schema WHERE type = 'view'`).pluck().all();
    const sound = views.filter((name) => !faultOfView(name));
    database.exec(`DROP TABLE IF EXISTS ${quoted(table.name)}`);
    database.prepare(partsOf(table, wide).table).run();
    for (const name of sound) {
      const fault = faultOfView(name);
      if (fault) notes.push(`the view ${quoted(name)} no longer fits the table ${quoted(table.name)}: ${fault}`);
    }
    writeRows(table, wide);
    for (const { type, name, sql } of extras) {
      try {
        database.exec('SAVEPOINT extra');
        database.prepare(sql as string).run();
        // A trigger's columns are looked up only when a statement that fires it is prepared.
        statementsOf(table);
      } catch (error) {
        if (!/^SQLITE_(ERROR|CONSTRAINT)/.test((error as { code: string }).code)) throw error;
        database.exec('ROLLBACK TO extra');
        notes.push(`dropped the ${type} ${quoted(name)}, which no longer fits the table ${quoted(table.name)}`);
      }
      database.exec('RELEASE extra');
    }
  }

  database.defaultSafeIntegers();
  const isCheck = tables.every((it) => !it.isWhole && it.from === it.to && it.rows.length === 0);
  // With a write-ahead log, readers and iql never wait for each other. A file that others have made keeps its mode.
  if (!isCheck && Number(database.pragma('page_count', { simple: true })) === 0) database.pragma('journal_mode = WAL');
  database.exec(`PRAGMA foreign_keys = OFF; BEGIN ${isCheck ? '' : 'IMMEDIATE'}`);
  const entries = new Map(
    database
      .prepare<[], Entry & { id: string }>(`SELECT (type = 'trigger') || lower(name) AS id, * FROM sqlite_schema`)
      .all()
      .map((it) => [it.id, it]),
  );
  const entryOf = (name: string, type = 'table') =>
    entries.get(`${Number(type === 'trigger')}${name.replace(/[A-Z]/g, (it) => it.toLowerCase())}`);
  const isThere = ({ type, name, sql }: Entry) => (entryOf(name, type)?.sql ?? null) === sql;
  const recordOf = (name: string) =>
    entryOf('iql_publications') &&
    database
      .prepare<[string], { mark: string; changed: bigint }>('SELECT mark, changed FROM iql_publications WHERE name = ?')
      .get(name);

  const stale: StaleTable[] = [];
  const plans = [];
  for (const table of tables) {
    const { name, columns, isWhole } = table;
    const [found, record] = [entryOf(name), recordOf(name)];
    if (found && (found.type !== 'table' || !(table.overwrite || found.sql?.includes(SIGN))))
      return { stale, notes, foreign: { name, kind: found.type } };
    const types = database.prepare('SELECT type FROM pragma_table_info(?)').pluck().all(name);
    const wide = columns.map((it, i) => it.needsText || (!isWhole && !!it.digits && types[i] === WIDE));
    const parts = partsOf(table, wide);
    const hasShape = found?.sql === parts.table;
    const mark = record?.mark ?? null;
    const wasChanged = !!record && (!found || !!record.changed || (hasShape && !parts.others.every(isThere)));
    if (mark !== table.from || (!isWhole && (!record || wasChanged || !hasShape)))
      stale.push({ name, mark, wasChanged });
    plans.push({ table, wide, parts, hasShape });
  }
  if (stale.length > 0 || isCheck) return { stale, notes };

  database.exec(`CREATE TABLE IF NOT EXISTS iql_publications (
  name TEXT PRIMARY KEY COLLATE NOCASE, mark TEXT NOT NULL, changed INTEGER NOT NULL
)`);
  for (const { table, wide, parts, hasShape } of plans) {
    const { name, from, to } = table;
    const amiss = parts.others.filter((it) => !hasShape || !isThere(it));
    for (const it of amiss) database.exec(`DROP ${it.type} IF EXISTS ${quoted(it.name)}`);
    if (!hasShape) rebuild(table, wide);
    else if (!writeRows(table, wide)) return { stale: [{ name, mark: from, wasChanged: true }], notes: [] };
    for (const { sql } of amiss) if (sql) database.prepare(sql).run();
    database.prepare('INSERT OR REPLACE INTO iql_publications VALUES (?, ?, 0)').run(name, to);
  }
  database.exec('COMMIT');
  return { stale, notes };
}
