// The keys and references that a database declares, as far as its data bears them out.
import Database from 'better-sqlite3';
import { sameType } from '../../core/join.ts';
import type { Reference } from '../../core/schema.ts';
import { nullable } from '../../core/type.ts';
import type { FileTable, SourceColumn } from '../format.ts';

interface ForeignKeyPart {
  readonly id: number;
  readonly table: string;
  readonly from: string;
  /** Null stands for the next column of the other table's primary key. */
  readonly to: string | null;
}

/** Without the columns that are declared as BLOBs, which fit no type. */
export function keyedTable(database: Database.Database, name: string, inferred: readonly SourceColumn[]): FileTable {
  const blobs = database.prepare("SELECT name FROM pragma_table_xinfo(?) WHERE type LIKE '%BLOB%'").pluck().all(name);
  const columns = inferred.filter((column) => !blobs.includes(column.name));
  const key = primaryKey(database, name).map((column) => positionOf(columns, column));
  const holds = key.every((i) => i >= 0 && !columns[i].type.nullable);
  return { name, options: { table: name }, columns, key: holds ? key.sort((a, b) => a - b) : [], references: [] };
}

/** Each table comes after those that it refers to, so a reference that would close a circle of tables is left out. */
export function withReferences(
  database: Database.Database,
  tables: readonly FileTable[],
  checksRows: boolean,
): FileTable[] {
  const byName = new Map(tables.map((table) => [table.name.toLowerCase(), table]));
  const entered = new Set<FileTable>();
  const done = new Map<FileTable, FileTable>();
  function visit(table: FileTable): void {
    if (entered.has(table)) return;
    entered.add(table);
    const references: Reference[] = [];
    for (const parts of foreignKeys(database, table.name, checksRows)) {
      const target = byName.get(parts[0].table.toLowerCase());
      const columns = target && referringColumns(database, table, target, parts);
      if (!columns) continue;
      visit(target);
      if (target === table || done.has(target)) references.push({ columns, table: target.name });
    }
    done.set(table, { ...table, references });
  }
  tables.forEach(visit);
  return [...done.values()];
}

function primaryKey(database: Database.Database, table: string): string[] {
  return database.prepare('SELECT name FROM pragma_table_xinfo(?) WHERE pk ORDER BY pk').pluck().all(table) as string[];
}

function positionOf(columns: readonly SourceColumn[], name: string): number {
  return columns.findIndex((column) => column.name.toLowerCase() === name.toLowerCase());
}

/** SQLite enforces foreign keys only on request, so rows may break them. */
function foreignKeys(database: Database.Database, table: string, checksRows: boolean): ForeignKeyPart[][] {
  const query = 'SELECT * FROM pragma_foreign_key_list(?) ORDER BY id DESC, seq';
  const parts = database.prepare<[string], ForeignKeyPart>(query).all(table);
  const ids = new Set(parts.map(({ id }) => id));
  if (checksRows && ids.size > 0) {
    try {
      const broken = database.prepare<[string], number>('SELECT DISTINCT fkid FROM pragma_foreign_key_check(?)');
      for (const id of broken.pluck().all(table)) ids.delete(id);
    } catch (error) {
      if (error instanceof Database.SqliteError && error.message.includes('foreign key mismatch')) return [];
      throw error;
    }
  }
  return Array.from(ids, (id) => parts.filter((part) => part.id === id));
}

/** In the order of the target's key; undefined unless they refer to just that key, and have its types. */
function referringColumns(
  database: Database.Database,
  table: FileTable,
  target: FileTable,
  parts: readonly ForeignKeyPart[],
): number[] | undefined {
  if (parts.length !== target.key.length) return undefined;
  const implied = primaryKey(database, target.name);
  const referring = new Map(
    parts.map(({ from, to }, i) => [positionOf(target.columns, to ?? implied[i]), positionOf(table.columns, from)]),
  );
  const columns = target.key.map((position) => referring.get(position) ?? -1);
  const fits = (position: number, i: number) =>
    position >= 0 && sameType(nullable(table.columns[position].type, false), target.columns[target.key[i]].type);
  return columns.every(fits) ? columns : undefined;
}
