// What the database's catalog says of its tables.
import type { Source } from '../../../core/typed/schema.ts';
import { Failure } from '../../../core/values/failure.ts';
import { showLocation } from '../../location.ts';
import { showText } from '../../messages.ts';
import type { Connection } from './connection.ts';
import { IS_PUBLISHED } from './published.ts';

export interface Attribute {
  readonly number: number;
  readonly name: string;
  /** Its type, as SQL writes it. */
  readonly shownType: string;
  readonly typeOid: number;
  /** The built-in type under any domain and array, or `enum` or `other`. */
  readonly base: string;
  /** For `money`, the number of its decimals, which the server's locale decides. */
  readonly modifier: number;
  readonly isArray: boolean;
  readonly isRequired: boolean;
  readonly isGenerated: boolean;
  /** It is generated when it is read, and not stored. */
  readonly isVirtual: boolean;
  readonly isReadable: boolean;
  /** Its collation, if it has one, finds only identical texts equal. */
  readonly isDeterministic: boolean;
}

/** Where a table stands among schemas and partitioned tables. A publication can take it in by either. */
export interface Placement {
  readonly oid: number;
  /** The table of which it is a partition. */
  readonly parent: number | null;
  /** For a partition, a transaction id that changes each time that it is attached. */
  readonly attachment: string | null;
  /** The oid of its schema. */
  readonly namespace: number;
  /** A transaction id that changes each time that it is moved to a schema. */
  readonly arrival: string | null;
}

/** A table or one of its partitions. One that holds rows itself is a leaf. */
export interface Part extends Placement {
  readonly sqlName: string;
  readonly kind: 'table' | 'partitioned' | 'foreign';
  /** The number of its file, which rewriting and truncating change. Null unless it is an ordinary table. */
  readonly file: string | null;
  readonly isLogged: boolean;
  readonly isOwned: boolean;
  /** The user may read all of it under its own name. */
  readonly isReadable: boolean;
  /** The columns of an old row that the log holds: all, or these. */
  readonly identity: 'full' | readonly string[] | null;
  /** The server would still allow updates and deletes if it were published. */
  readonly isPublishable: boolean;
  /** The names of its columns, which a partition may have in an order of its own. */
  readonly columns: readonly string[];
}

export interface Relation {
  readonly oid: number;
  readonly schema: string;
  readonly name: string;
  /** Qualified, and quoted where need be. */
  readonly sqlName: string;
  readonly sqlSchema: string;
  readonly isVisible: boolean;
  readonly isPartitioned: boolean;
  readonly isOwned: boolean;
  readonly isReachable: boolean;
  /** Its text is in UTF-8, whose bytes are in the order of code points. */
  readonly isUnicode: boolean;
  readonly attributes: readonly Attribute[];
  /** The highest attribute number ever given. */
  readonly width: number;
  /** Attribute numbers. A deferrable key is none, since the log may show it broken. */
  readonly key: readonly number[] | null;
  /** The key is a primary key, which every partition inherits, as its replica identity too. */
  readonly hasPrimaryKey: boolean;
  /** The indexes that keep some columns unique in all its rows, oldest first. */
  readonly uniques: readonly { readonly oid: number; readonly columns: readonly number[] }[];
  readonly foreignKeys: readonly { readonly target: number; readonly from: number[]; readonly to: number[] }[];
  /** One of its children by inheritance, as SQL writes it. */
  readonly heir: string | null;
  /** Itself, and its partitions at any depth. */
  readonly parts: readonly Part[];
  /** The tables of which it is a partition, at any depth. */
  readonly ancestors: readonly Placement[];
}

/** A partition whose concurrent detaching has begun gives its table no rows. Servers before 14 lack that column. */
const ATTACHED = `to_jsonb(h) ->> 'inhdetachpending' IS DISTINCT FROM 'true'`;

/** The oids of the table `c` and all its partitions. Unlike `pg_partition_tree`, it waits for no lock. */
export const TREE = `WITH RECURSIVE tree(oid) AS (SELECT c.oid UNION ALL
  SELECT inhrelid FROM pg_inherits h JOIN tree ON inhparent = tree.oid WHERE c.relkind = 'p' AND ${ATTACHED}) SELECT oid FROM tree`;

/** The oids of the tables of which `c` is a partition. */
export const ANCESTRY = `WITH RECURSIVE above(oid) AS (SELECT c.oid UNION ALL
  SELECT inhparent FROM pg_inherits h JOIN above ON inhrelid = above.oid WHERE c.relispartition AND ${ATTACHED})
  SELECT oid FROM above WHERE oid <> c.oid`;

export const HAS_PRIMARY_KEY =
  'EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND indisprimary AND indisvalid AND indimmediate)';

const IS_IDENTITY = `indrelid = p.oid AND indisvalid AND indimmediate
  AND CASE p.relreplident WHEN 'd' THEN indisprimary WHEN 'i' THEN indisreplident END`;

/** Of the table `p`. The server refuses to update a published table that has no identity, or one that it cannot log. */
export const IS_PUBLISHABLE = `CASE p.relreplident
  WHEN 'f' THEN NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = p.oid AND attgenerated = 'v' AND NOT attisdropped)
  ELSE EXISTS (SELECT FROM pg_index WHERE ${IS_IDENTITY}) END`;

const KEY_NUMBERS = '(i.indkey::int2[])[0:i.indnkeyatts - 1]';

/** Here and below, `OFFSET 0` holds the planner to an index, where it would scan a whole catalog for each row. */
const ATTRIBUTES = `SELECT a.attnum AS number, a.attname AS name, format_type(a.atttypid, a.atttypmod) AS "shownType",
    CASE WHEN t.typtype = 'e' THEN 'enum' WHEN t.typnamespace = 'pg_catalog'::regnamespace THEN t.typname
      ELSE 'other' END AS base,
    CASE WHEN t.oid = 'money'::regtype THEN scale(0::money::numeric) ELSE under.modifier END AS modifier,
    under.arrays > 0 AS "isArray", a.atttypid::int8 AS "typeOid",
    a.attnotnull AND NOT EXISTS (SELECT FROM pg_constraint
      WHERE conrelid = c.oid AND contype = 'n' AND NOT convalidated AND conkey[1] = a.attnum) AS "isRequired",
    a.attgenerated <> '' AS "isGenerated", a.attgenerated = 'v' AS "isVirtual",
    has_column_privilege(c.oid, a.attnum, 'SELECT') AS "isReadable",
    NOT EXISTS (SELECT FROM pg_collation WHERE oid = a.attcollation AND NOT collisdeterministic) AS "isDeterministic"
  FROM pg_attribute a, LATERAL (
    WITH RECURSIVE chain(oid, modifier, arrays, depth) AS (SELECT a.atttypid, a.atttypmod, 0, 0 UNION ALL
      SELECT CASE typtype WHEN 'd' THEN typbasetype ELSE typelem END, greatest(modifier, typtypmod),
        arrays + (typtype <> 'd')::int, depth + 1
      FROM chain, LATERAL (SELECT * FROM pg_type WHERE oid = chain.oid OFFSET 0) link
      WHERE typtype = 'd' OR (typoutput = 'array_out'::regproc AND typdelim = ',' AND arrays = 0))
    SELECT * FROM chain ORDER BY depth DESC LIMIT 1) under JOIN pg_type t ON t.oid = under.oid
  WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum`;

const PLACEMENT = `p.oid::int8, inhparent::int8 AS parent, h.xmin::text AS attachment, relnamespace::int8 AS namespace,
  (SELECT max(xmin::text) FROM pg_depend
    WHERE classid = 'pg_class'::regclass AND objid = p.oid AND refclassid = 'pg_namespace'::regclass) AS arrival`;

const PLACED = `pg_class p LEFT JOIN LATERAL (SELECT xmin, inhparent FROM pg_inherits h
  WHERE p.relispartition AND inhrelid = p.oid AND ${ATTACHED} OFFSET 0) h ON true`;

const PARTS = `SELECT ${PLACEMENT}, format('%I.%I', nspname, relname) AS "sqlName", nullif(relfilenode, 0) AS file,
    CASE relkind WHEN 'p' THEN 'partitioned' WHEN 'f' THEN 'foreign' ELSE 'table' END AS kind,
    relpersistence = 'p' AND relkind <> 'f' AS "isLogged", pg_has_role(relowner, 'USAGE') AS "isOwned",
    has_schema_privilege(s.oid, 'USAGE') AND has_table_privilege(p.oid, 'SELECT') AS "isReadable",
    CASE relreplident WHEN 'f' THEN '"full"' ELSE (
      SELECT json_agg(attname ORDER BY attnum) FROM pg_index i JOIN pg_attribute ON attrelid = p.oid AND attnum = ANY (${KEY_NUMBERS})
      WHERE ${IS_IDENTITY}) END AS identity, ${IS_PUBLISHABLE} AS "isPublishable",
    ARRAY(SELECT attname FROM pg_attribute WHERE attrelid = p.oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum) AS columns
  FROM ${PLACED} JOIN pg_namespace s ON s.oid = relnamespace WHERE p.oid = ANY (ARRAY(${TREE})) ORDER BY p.oid`;

const ANCESTORS = `SELECT ${PLACEMENT} FROM ${PLACED} WHERE p.oid = ANY (ARRAY(${ANCESTRY}))`;

const UNIQUES = `SELECT indexrelid::int8 AS oid, ${KEY_NUMBERS} AS columns FROM pg_index i
  WHERE indrelid = c.oid AND indisunique AND indisvalid AND indpred IS NULL ORDER BY indexrelid`;

/** One with `PERIOD` asks that a range be covered, not equalled. Servers before 18 lack the column that says so. */
const FOREIGN_KEYS = `SELECT confrelid::int8 AS target, conkey AS "from", confkey AS "to" FROM pg_constraint k
  WHERE conrelid = c.oid AND contype = 'f' AND convalidated AND conparentid = 0
    AND to_jsonb(k) ->> 'conperiod' IS DISTINCT FROM 'true' ORDER BY conkey, oid`;

export const listOf = (query: string) => `(SELECT coalesce(json_agg(item), '[]') FROM (${query}) item)`;

const RELATIONS = `SELECT c.oid::int8, nspname AS schema, relname AS name, format('%I.%I', nspname, relname) AS "sqlName",
    relnatts AS width, quote_ident(nspname) AS "sqlSchema", pg_table_is_visible(c.oid) AS "isVisible", relkind = 'p' AS "isPartitioned", pg_has_role(relowner, 'USAGE') AS "isOwned",
    has_schema_privilege(n.oid, 'USAGE') AS "isReachable", getdatabaseencoding() = 'UTF8' AS "isUnicode",
    (SELECT ${KEY_NUMBERS} FROM pg_index i WHERE indrelid = c.oid AND indisvalid AND indimmediate
      AND (indisprimary OR indisreplident) ORDER BY indisprimary DESC LIMIT 1) AS key,
    (SELECT min(inhrelid)::regclass::text FROM pg_inherits WHERE inhparent = c.oid AND relkind = 'r') AS heir,
    ${HAS_PRIMARY_KEY} AS "hasPrimaryKey", ${listOf(UNIQUES)} AS uniques, ${listOf(ANCESTORS)} AS ancestors,
    ${listOf(ATTRIBUTES)} AS attributes, ${listOf(PARTS)} AS parts, ${listOf(FOREIGN_KEYS)} AS "foreignKeys"
  FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE relkind IN ('r', 'p') AND relpersistence <> 't'`;

/** The tables of the search path, without partitions, the tables of extensions, and those that iql publishes to. */
export function listedRelations(connection: Connection): Promise<Relation[]> {
  return connection.records(`${RELATIONS} AND nspname = ANY (current_schemas(false)) AND pg_table_is_visible(c.oid)
    AND NOT relispartition AND NOT ${IS_PUBLISHED}
    AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e')
    ORDER BY relname`);
}

export function relationsByOid(connection: Connection, oids: readonly number[]): Promise<Relation[]> {
  return connection.records(`${RELATIONS} AND c.oid = ANY ($1)`, [oids]);
}

export function leavesOf({ parts }: Relation): Part[] {
  return parts.filter(({ kind }) => kind !== 'partitioned');
}

/** The relation itself, as one of its parts. */
export function rootOf({ oid, parts }: Relation): Part {
  return parts.find((part) => part.oid === oid) as Part;
}

export function qualifiedName({ schema, name }: Relation): string {
  return `${schema}.${name}`;
}

const SPELLINGS = `ARRAY[relname, nspname || '.' || relname, format('%I.%I', nspname, relname)]::text[]`;

/** One for each name, if there is one: `schema.table`, with or without SQL's quotes, or a table of the search path. */
export async function relationsSpelled(
  connection: Connection,
  names: readonly string[],
): Promise<(Relation | undefined)[]> {
  const found = await connection.records<Relation>(`${RELATIONS} AND ${SPELLINGS} && $1::text[]`, [names]);
  return names.map(
    (name) =>
      found.find((it) => qualifiedName(it) === name || it.sqlName === name) ??
      found.find((it) => it.isVisible && it.name === name),
  );
}

export async function relationsNamed(
  connection: Connection,
  source: Source,
  names: readonly string[],
): Promise<Relation[]> {
  const relations = await relationsSpelled(connection, names);
  const missing = names.find((_, i) => !relations[i]);
  if (missing === undefined) return relations as Relation[];
  await refuseOtherKinds(connection, source, [missing]);
  const hint = "name one, as in `with (table: 'public.orders')`, or `drop` the table that followed it";
  throw new Failure('missing-table', `${showLocation(source)} has no table ${showText(missing)}`, hint);
}

/** Fails if one of these names, which no table has, belongs to something else that SQL can select from. */
export async function refuseOtherKinds(
  connection: Connection,
  source: Source,
  names: readonly string[],
): Promise<void> {
  const [found] = await connection.rows(
    `SELECT format('%I.%I', nspname, relname), CASE relkind WHEN 'v' THEN 'view' WHEN 'm' THEN 'materialized view' ELSE 'foreign table' END
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE relkind IN ('v', 'm', 'f') AND ${SPELLINGS} && $1::text[]`,
    [names],
  );
  if (!found) return;
  const message = `${found[0]} of ${showLocation(source)} is a ${found[1]}, and only tables can be read`;
  throw new Failure(
    'missing-table',
    message,
    'follow the tables that its rows come from, and write it as a view in iql',
  );
}

/** The positions of the key's columns among the attributes, ascending; none if one of them has been left out. */
export function keyOf(relation: Relation): number[] {
  const key = (relation.key ?? []).map((number) => positionOf(relation, number));
  return key.includes(-1) ? [] : key.sort((a, b) => a - b);
}

export function positionOf({ attributes }: Relation, number: number): number {
  return attributes.findIndex((attribute) => attribute.number === number);
}
