// The log shows no schema changes, so the catalog is compared with how it stood before.
import { createHash } from 'node:crypto';
import type { Binding } from './binding.ts';
import { TREE } from './catalog.ts';
import type { Connection } from './connection.ts';
import type { Mark } from './position.ts';
import type { Publication } from './publication.ts';

const versions = (from: string) => `(SELECT string_agg(xmin::text, ',') FROM ${from})`;

const SIGNATURE = `SELECT md5(concat_ws(' ', ${versions('pg_publication WHERE pubname = $2')},
    (SELECT sum(xmin::text::int8) FROM pg_enum),
    (SELECT string_agg(concat_ws(' ', c.xmin, ${versions('pg_namespace WHERE oid = c.relnamespace')},
      ${versions('pg_attribute WHERE attrelid = c.oid AND attnum > 0')}, ${versions('pg_index WHERE indrelid = c.oid')},
      ${versions('pg_publication_rel WHERE prrelid = c.oid')},
      CASE relkind WHEN 'p' THEN ${versions(`pg_class WHERE oid = ANY (ARRAY(${TREE}))`)} END), ';')
    FROM unnest($1::oid[]) wanted(oid), LATERAL (SELECT xmin, * FROM pg_class WHERE oid = wanted.oid OFFSET 0) c)))`;

/** Cheap, and different whenever a row of the catalog that concerns these tables has been written. */
export async function catalogSignature(
  connection: Connection,
  marks: readonly Mark[],
  publication: string,
): Promise<string> {
  const [[signature]] = await connection.rows(SIGNATURE, [marks.map(({ oid }) => oid), publication], 'signature');
  return signature as string;
}

export function markOf({ table, relation, attributes }: Binding, publication: Publication | null): Mark {
  const member = publication?.members.find(({ oid }) => oid === relation.oid);
  const storage = [
    relation.parts.map(({ oid, file, attachment }) => [oid, file, attachment]),
    publication?.oid,
    publication?.version,
    member ? member.entry : false,
  ];
  return {
    table: table.id,
    oid: relation.oid,
    storage: createHash('sha256').update(JSON.stringify(storage)).digest('hex').slice(0, 16),
    columns: attributes.map(({ number, shownType, labels }, i) => [
      table.columns[i].id,
      number,
      shownType + (labels ?? ''),
    ]),
    names: Array.from(
      { length: relation.width },
      (_, i) => relation.attributes.find(({ number }) => number === i + 1)?.name ?? null,
    ),
  };
}

/** Whether the log can bring a table from the one state to the other. It may have lost columns. */
export function carriesOver(former: Mark | undefined, now: Mark): boolean {
  if (former?.storage !== now.storage) return false;
  const known = new Set(former.columns.map(String));
  // The log goes by names, so a column's new name must not have been another's in the meantime.
  const isUnmistakable = (name: string | null, formerName: string | null) =>
    name === formerName || (!former.names.includes(name) && former.names.length === now.names.length);
  return now.columns.every(
    (column) => known.has(String(column)) && isUnmistakable(now.names[column[1] - 1], former.names[column[1] - 1]),
  );
}
