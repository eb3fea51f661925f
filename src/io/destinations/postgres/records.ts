// What the database knows of a published table: its definition, and iql's record of it.
//
// Others' changes are found without reading a row. A trigger sets `changed` in the record when anyone else writes, and the
// record has the definition as iql left it. A writer holds the record's row locked, so iql and others take turns.

import { showType } from '../../../core/typed/type.ts';
import { quotedText } from '../../logs/postgres/connection.ts';
import { TRIGGER } from '../../logs/postgres/published.ts';
import type { PublishedTable, TableWrite } from '../destination.ts';
import { INDEX_PREFIX } from './layout.ts';
import type { Answer } from './link.ts';
import type { Place } from './names.ts';

/** It is `on` in iql's own transactions. */
export const OWN_WRITE = 'iql.publishing';

export interface Column {
  readonly name: string;
  readonly type: string;
  readonly isRequired: boolean;
  readonly isGenerated: boolean;
}

export interface Definition {
  readonly oid: string;
  readonly kind: string;
  /** It changes when the table is rewritten, which can change its rows and fire no trigger. */
  readonly file: string;
  readonly isLogged: boolean;
  readonly hasFullIdentity: boolean;
  readonly columns: readonly Column[];
  readonly primaryKey: { readonly name: string; readonly columns: readonly string[] } | null;
  readonly indexes: readonly string[];
  /** Its version changes even if it is switched off and on again. */
  readonly trigger: { readonly version: string; readonly isOn: boolean } | null;
}

/** What a table was last published as. */
export interface Shape {
  readonly description: string | null;
  readonly columns: readonly { readonly name: string; readonly type: string; readonly description: string | null }[];
  readonly key: readonly number[] | null;
}

export interface TableRecord {
  readonly mark: string;
  readonly changed: boolean;
  readonly shape: Shape;
  readonly definition: Definition;
}

export function shapeOf({ description, columns, key }: PublishedTable): Shape {
  return {
    description: description ?? null,
    columns: columns.map((it) => ({ name: it.name, type: showType(it.type), description: it.description ?? null })),
    key,
  };
}

/** An expression for the `Definition` of the table with this oid, as JSON. */
const definitionOf = (oid: string) => `(SELECT json_build_object('oid', c.oid, 'kind', relkind, 'file', relfilenode,
    'isLogged', relpersistence = 'p', 'hasFullIdentity', relreplident = 'f',
    'columns', ARRAY(SELECT json_build_object('name', attname, 'number', attnum, 'type', format_type(atttypid, atttypmod),
        'isRequired', attnotnull, 'isGenerated', attgenerated <> '' OR attidentity <> '')
      FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum),
    'primaryKey', (SELECT json_build_object('name', conname, 'columns', ARRAY(
        SELECT (SELECT attname FROM pg_attribute WHERE attrelid = c.oid AND attnum = number) FROM unnest(conkey) number))
      FROM pg_constraint WHERE conrelid = c.oid AND contype = 'p'),
    'indexes', ARRAY(SELECT name FROM (SELECT (SELECT relname FROM pg_class WHERE oid = indexrelid) AS name
      FROM pg_index WHERE indrelid = c.oid AND NOT indisprimary) own WHERE starts_with(name, '${INDEX_PREFIX}') ORDER BY 1),
    'trigger', (SELECT json_build_object('version', xmin::text, 'isOn', tgenabled = 'A')
      FROM pg_trigger WHERE tgrelid = c.oid AND tgname = '${TRIGGER}'))
  FROM pg_class c WHERE c.oid = ${oid})`;

export const oidOf = (table: string) => `to_regclass(${quotedText(table)})`;

export function readDefinition({ table }: Place): string {
  return `SELECT ${definitionOf(oidOf(table))} AS found`;
}

export function readRecord({ records, name }: Place, locks: boolean): string {
  return `SELECT to_json(r) AS found FROM ${records} r WHERE name = ${quotedText(name)}${locks ? ' FOR UPDATE' : ''}`;
}

/** It locks the record, and fails by a division by zero unless the table is as iql left it, at `from`. */
export function assertCurrent({ records, name, table }: Place, write: TableWrite): string {
  return `SELECT 1 / count(*) FROM (SELECT FROM ${records} WHERE name = ${quotedText(name)} AND NOT changed
    AND mark = ${quotedText(write.from ?? '')} AND shape::text = ${quotedText(JSON.stringify(shapeOf(write.table)))}
    AND definition::text = ${definitionOf(oidOf(table))}::text FOR UPDATE) current`;
}

/** The answer to `readDefinition` or `readRecord`. */
export function found<T>(answer: Answer): T | null {
  return JSON.parse(answer.rows[0]?.found ?? 'null');
}

export function createRecords({ records }: Place): string[] {
  return [
    `CREATE TABLE IF NOT EXISTS ${records} (name text PRIMARY KEY, mark text NOT NULL, changed boolean NOT NULL,
      shape json NOT NULL, definition json NOT NULL)`,
    `COMMENT ON TABLE ${records} IS 'The commit that each table published by iql has.'`,
  ];
}

/** It fires under `session_replication_role = replica` too, and needs no right of whoever writes. */
export function createTrigger({ schema, table, records }: Place): string[] {
  const body = `BEGIN UPDATE ${records} SET changed = true WHERE name = TG_TABLE_NAME; RETURN NULL;
    EXCEPTION WHEN undefined_table OR invalid_schema_name THEN RETURN NULL; END`;
  const create = `CREATE FUNCTION ${schema}.${TRIGGER}() RETURNS trigger LANGUAGE plpgsql
    SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS ${quotedText(body)}`;
  return [
    `DO ${quotedText(`BEGIN ${create}; EXCEPTION WHEN duplicate_function OR unique_violation THEN END`)}`,
    `DROP TRIGGER IF EXISTS ${TRIGGER} ON ${table}`,
    `CREATE TRIGGER ${TRIGGER} BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE ON ${table} FOR EACH STATEMENT
      WHEN (current_setting('${OWN_WRITE}', true) IS DISTINCT FROM 'on') EXECUTE FUNCTION ${schema}.${TRIGGER}()`,
    `ALTER TABLE ${table} ENABLE ALWAYS TRIGGER ${TRIGGER}`,
  ];
}

export function writeRecord({ records, name, table }: Place, write: TableWrite): string {
  const [key, mark] = [name, write.to].map(quotedText);
  if (!write.isWhole) return `UPDATE ${records} SET mark = ${mark} WHERE name = ${key}`;
  const shape = quotedText(JSON.stringify(shapeOf(write.table)));
  return `INSERT INTO ${records} VALUES (${key}, ${mark}, false, ${shape}, ${definitionOf(oidOf(table))})
    ON CONFLICT (name) DO UPDATE SET mark = excluded.mark, changed = false, shape = excluded.shape, definition = excluded.definition`;
}
