// The keys and references that a database declares, as far as its data bears them out.

import { sameType } from '../../../core/typed/join.ts';
import type { Reference } from '../../../core/typed/schema.ts';
import { nullable } from '../../../core/typed/type.ts';
import { selectAll, selectValues } from '../../sqlite/access.ts';
import { Sqlite } from '../../sqlite/library.ts';
import type { FileTable, SourceColumn } from '../format.ts';

interface ForeignKeyPart {
  readonly id: bigint;
  readonly table: string;
  readonly from: string;
  /** Null stands for the next column of the other table's primary key. */
  readonly to: string | null;
}

/** Without the columns that are declared as BLOBs, which fit no type. */
export async function keyedTable(path: string, name: string, inferred: readonly SourceColumn[]): Promise<FileTable> {
  const blobs = await selectValues(path, "SELECT name FROM pragma_table_xinfo(?) WHERE type LIKE '%BLOB%'", name);
  const columns = inferred.filter((column) => !blobs.includes(column.name));
  const key = (await primaryKey(path, name)).map((column) => positionOf(columns, column));
  const holds = key.every((i) => i >= 0 && !columns[i].type.nullable);
  return { name, options: { table: name }, columns, key: holds ? key.sort((a, b) => a - b) : [], references: [] };
}

/** Each table comes after those that it refers to, so a reference that would close a circle of tables is left out. */
export async function withReferences(
  path: string,
  tables: readonly FileTable[],
  checksRows: boolean,
): Promise<FileTable[]> {
  const byName = new Map(tables.map((table) => [table.name.toLowerCase(), table]));
  const entered = new Set<FileTable>();
  const done = new Map<FileTable, FileTable>();
  async function visit(table: FileTable): Promise<void> {
    if (entered.has(table)) return;
    entered.add(table);
    const references: Reference[] = [];
    for (const parts of await foreignKeys(path, table.name, checksRows)) {
      const target = byName.get(parts[0].table.toLowerCase());
      const columns = target && referringColumns(table, target, await primaryKey(path, target.name), parts);
      if (!columns || (await hasLooseKey(path, target.name))) continue;
      await visit(target);
      if (target === table || done.has(target)) references.push({ columns, table: target.name });
    }
    done.set(table, { ...table, references });
  }
  for (const table of tables) await visit(table);
  return [...done.values()];
}

function primaryKey(path: string, table: string): Promise<string[]> {
  return selectValues(path, 'SELECT name FROM pragma_table_xinfo(?) WHERE pk ORDER BY pk', table);
}

/** Under a collation such as NOCASE, a row may refer to its key by another text. */
async function hasLooseKey(path: string, table: string): Promise<boolean> {
  const query = `SELECT 1 FROM pragma_index_list(?) i, pragma_index_xinfo(i.name) c
    WHERE origin = 'pk' AND c.key AND upper(coll) != 'BINARY'`;
  return (await selectValues(path, query, table)).length > 0;
}

function positionOf(columns: readonly SourceColumn[], name: string): number {
  return columns.findIndex((column) => column.name.toLowerCase() === name.toLowerCase());
}

/** SQLite enforces foreign keys only on request, so rows may break them. */
async function foreignKeys(path: string, table: string, checksRows: boolean): Promise<ForeignKeyPart[][]> {
  const query = 'SELECT id, "table", "from", "to" FROM pragma_foreign_key_list(?) ORDER BY id DESC, seq';
  const { rows } = await selectAll(path, query, table);
  const parts = rows.map(([id, table, from, to]) => ({ id, table, from, to }) as ForeignKeyPart);
  const ids = new Set(parts.map(({ id }) => id));
  if (checksRows && ids.size > 0) {
    try {
      const broken = await selectValues<bigint>(path, 'SELECT DISTINCT fkid FROM pragma_foreign_key_check(?)', table);
      for (const id of broken) ids.delete(id);
    } catch (error) {
      if (error instanceof Sqlite.SqliteError && error.message.includes('foreign key mismatch')) return [];
      throw error;
    }
  }
  return Array.from(ids, (id) => parts.filter((part) => part.id === id));
}

/** In the order of the target's key; undefined unless they refer to just that key, and have its types. */
function referringColumns(
  table: FileTable,
  target: FileTable,
  implied: readonly string[],
  parts: readonly ForeignKeyPart[],
): number[] | undefined {
  if (parts.length !== target.key.length) return undefined;
  const referring = new Map(
    parts.map(({ from, to }, i) => [positionOf(target.columns, to ?? implied[i]), positionOf(table.columns, from)]),
  );
  const columns = target.key.map((position) => referring.get(position) ?? -1);
  const fits = (position: number, i: number) =>
    position >= 0 && sameType(nullable(table.columns[position].type, false), target.columns[target.key[i]].type);
  return columns.every(fits) ? columns : undefined;
}
