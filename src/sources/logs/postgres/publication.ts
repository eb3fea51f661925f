// A publication names the tables whose changes a slot gives.
import type { Relation } from './catalog.ts';
import { type Connection, quotedName } from './connection.ts';
import { rowsOf } from './selection.ts';

export interface Member {
  readonly oid: number;
  readonly sqlName: string;
  /** Another each time that the table is added. Null if it belongs by its schema, or as one of all tables. */
  readonly entry: string | null;
  readonly isFiltered: boolean;
  readonly columns: readonly string[] | null;
}

export interface Publication {
  readonly oid: number;
  /** Another each time that its settings are altered. */
  readonly version: string;
  readonly isByRoot: boolean;
  readonly kinds: readonly (string | null)[];
  readonly members: readonly Member[];
}

/** Row filters and column lists came with PostgreSQL 15, so they are looked up in a way that also suits older servers. */
const PUBLICATION = `SELECT p.oid::int8, p.xmin::text AS version, pubviaroot AS "isByRoot",
    ARRAY[CASE WHEN pubinsert THEN 'insert' END, CASE WHEN pubupdate THEN 'update' END, CASE WHEN pubdelete THEN 'delete' END] AS kinds,
    (SELECT coalesce(json_agg(member), '[]') FROM (
      SELECT c.oid::int8, format('%I.%I', nspname, relname) AS "sqlName", r.oid AS entry,
        to_jsonb(t) ->> 'rowfilter' IS NOT NULL AS "isFiltered", to_jsonb(t) -> 'attnames' AS columns
      FROM pg_publication_tables t JOIN pg_namespace n ON nspname = schemaname
        JOIN pg_class c ON relnamespace = n.oid AND relname = tablename
        LEFT JOIN pg_publication_rel r ON prpubid = p.oid AND prrelid = c.oid
      WHERE t.pubname = p.pubname) member) AS members
  FROM pg_publication p WHERE pubname = $1`;

export async function findPublication(connection: Connection, name: string): Promise<Publication | null> {
  return (await connection.records<Publication>(PUBLICATION, [name]))[0] ?? null;
}

export function publishStatement(sqlName: string, relations: readonly Relation[]): string {
  const tables = [...new Set(relations.map(rowsOf))].join(', ');
  return `CREATE PUBLICATION ${sqlName} FOR TABLE ${tables} WITH (publish_via_partition_root = true);`;
}

export async function publish(
  connection: Connection,
  name: string,
  found: Publication | null,
  relations: readonly Relation[],
): Promise<void> {
  const missing = new Set(relations.filter(({ oid }) => !found?.members.some((it) => it.oid === oid)).map(rowsOf));
  if (!found) await connection.rows(publishStatement(quotedName(name), relations));
  else if (missing.size > 0)
    await connection.rows(`ALTER PUBLICATION ${quotedName(name)} ADD TABLE ${[...missing].join(', ')}`);
}

/** Leaves it with these tables at most. With null, it goes altogether. */
export async function narrow(connection: Connection, name: string, kept: readonly number[] | null): Promise<void> {
  const found = await findPublication(connection, name);
  if (!found) return;
  const extra = found.members.filter(({ oid }) => !kept?.includes(oid)).map(({ sqlName }) => `ONLY ${sqlName}`);
  if (!kept) await connection.rows(`DROP PUBLICATION IF EXISTS ${quotedName(name)}`);
  else if (extra.length > 0)
    await connection.rows(`ALTER PUBLICATION ${quotedName(name)} DROP TABLE ${extra.join(', ')}`);
}
