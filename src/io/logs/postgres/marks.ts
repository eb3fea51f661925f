// Noticing what the log does not show: schema changes, rewritten tables, and tables that were unpublished for a while.
// A table's mark records how the catalog described it at the last poll. Comparing that with a fresh mark tells whether the
// log can still bring the table up to date. A leaf is a table or partition that holds rows itself.
//
// A new partition costs only its own rows. With `publish_via_partition_root`, one that already has changes costs the
// table.

import { createHash } from 'node:crypto';
import { showName } from '../../../core/typed/type.ts';
import type { Binding } from './binding.ts';
import { ANCESTRY, HAS_PRIMARY_KEY, leavesOf, type Part, TREE } from './catalog.ts';
import type { Connection } from './connection.ts';
import { enforcerOf } from './keys.ts';
import { knownLeaves, loggedLeaves, type Mark } from './position.ts';
import { ancestryOf, flawOf, type Publication, routeOf } from './publication.ts';
import { columnAt, rowsWhere } from './selection.ts';
import type { TextForms } from './text-forms.ts';

const versions = (from: string) => `(SELECT string_agg(xmin::text, ',') FROM ${from})`;

/** Of the partition `p`: its replica identity is an index that can go without a change to its table. */
const HAS_OWN_IDENTITY = `p.relreplident = 'i' OR p.relreplident = 'd' AND NOT ${HAS_PRIMARY_KEY}`;

const SIGNATURE = `SELECT md5(concat_ws(' ',
    (SELECT concat_ws(' ', xmin, ${versions("pg_depend WHERE refclassid = 'pg_publication'::regclass AND refobjid = p.oid")})
      FROM pg_publication p WHERE pubname = $2),
    (SELECT string_agg(concat_ws(' ', c.xmin, ${versions('pg_namespace WHERE oid = c.relnamespace')},
      ${versions('pg_attribute WHERE attrelid = c.oid AND attnum > 0')}, ${versions('pg_index WHERE indrelid = c.oid')},
      CASE WHEN relkind = 'p' OR relispartition THEN (
        SELECT string_agg(concat_ws(' ', xmin, CASE WHEN ${HAS_OWN_IDENTITY} THEN ${versions('pg_index WHERE indrelid = p.oid')} END), ',')
        FROM pg_class p WHERE oid = ANY (ARRAY(${TREE}) || ARRAY(${ANCESTRY}))) END), ';')
    FROM unnest($1::oid[]) wanted(oid), LATERAL (SELECT xmin, * FROM pg_class WHERE oid = wanted.oid OFFSET 0) c)))`;

/** A digest that is cheap to get, and differs whenever a row of the catalog that concerns these tables has been written. */
export function catalogSignature(connection: Connection, marks: readonly Mark[], publication: string): Promise<string> {
  return connection.value(SIGNATURE, [marks.map(({ oid }) => oid), publication], 'signature');
}

/** `logged` are the leaves whose changes come from the log. */
export function markOf(
  binding: Binding,
  publication: Publication,
  forms: TextForms,
  logged: readonly Part[],
  compared: Mark['compared'] = [],
): Mark {
  const { table, relation } = binding;
  // For an ordinary table, `storage` and the types must stay as earlier versions stored them, or it is read anew.
  const files = logged.map((leaf) => {
    const ancestry = ancestryOf(relation, leaf);
    const below = ancestry.slice(0, ancestry.length - relation.ancestors.length - 1);
    return [leaf.oid, leaf.file, below.map(({ attachment }) => attachment).join() || null];
  });
  const routes = logged.map((leaf) =>
    flawOf(binding, publication, leaf) ? false : routeOf(relation, publication, leaf)?.version,
  );
  return {
    ...columnMarkOf(binding, forms),
    leaves: relation.isPartitioned || logged.length === 0 ? logged.map(({ oid }) => oid) : undefined,
    storage: digest([files, publication.oid, publication.version, ...routes]),
    files: digest(files),
    compared: compared.length > 0 ? compared : undefined,
    remote: table.remote && { enforcer: enforcerOf(binding) },
  };
}

/** The part of a mark that needs no log. */
export function columnMarkOf(
  { table, relation, attributes }: Binding,
  forms: TextForms,
): Pick<Mark, 'table' | 'oid' | 'columns' | 'names' | 'hasHeirs'> {
  const names = new Map(relation.attributes.map(({ number, name }) => [number, name]));
  return {
    table: table.id,
    oid: relation.oid,
    columns: attributes.map(({ number, shownType, typeOid, base }, i) => [
      table.columns[i].id,
      number,
      shownType + (forms[typeOid] ?? '') + (base === 'bpchar' ? ' unpadded' : ''),
    ]),
    names: Array.from({ length: relation.width }, (_, i) => names.get(i + 1) ?? null),
    hasHeirs: relation.heir === null ? undefined : true,
  };
}

/** A query of a parent in SQL includes its children's rows, so a user who compares the two must know that iql's does not. */
export function reportHeirs(
  { table, relation }: Binding,
  former: Mark | undefined,
  report: (line: string) => void,
): void {
  if (relation.heir === null || former?.hasHeirs) return;
  const children = `its children by inheritance, such as ${relation.heir}, are tables of their own`;
  report(`${table.name} has only the rows of \`ONLY ${relation.sqlName}\`: ${children}`);
}

/** The mark that the table has now, for the leaves that a former one knew. */
export function remarked(former: Mark, binding: Binding, publication: Publication, forms: TextForms): Mark {
  const oids = new Set(loggedLeaves(former));
  const logged = leavesOf(binding.relation).filter(({ oid }) => oids.has(oid));
  return markOf(binding, publication, forms, logged, former.compared);
}

/**
 * Why the log cannot bring a table from the former mark to the one that `remarked` gave; undefined if it can. It is null
 * if the table has been declared with another column. It may have lost columns.
 */
export function breakBetween(former: Mark, now: Mark, binding: Binding): string | null | undefined {
  const { table, relation, attributes } = binding;
  const leaves = new Set(leavesOf(relation).map(({ oid }) => oid));
  if (former.oid !== now.oid) return 'it is another table at the source now';
  if (former.storage !== now.storage && former.files === undefined)
    return 'the log may not show all that happened to it';
  if (!knownLeaves(former).every((oid) => leaves.has(oid))) return 'it has lost a partition';
  if (former.storage !== now.storage && former.files === now.files)
    return 'it may not have been published all the time';
  if (former.storage !== now.storage)
    return relation.isPartitioned
      ? 'a partition was rewritten, truncated or attached again'
      : 'it was rewritten or truncated';
  for (const [i, [id, number, type]] of now.columns.entries()) {
    const was = former.columns.find((column) => column[0] === id);
    if (!was) return null;
    const column = `column ${showName(attributes[i].name)}`;
    if (was[1] !== number) return `${column} is another one at the source now`;
    if (was[2] !== type) return `the type of ${column}, or the text of its values, has changed`;
    // The log goes by names, so a column's new name must not have been another's in the meantime.
    const name = now.names[number - 1];
    const mayMislead = former.names.includes(name) || former.names.length !== now.names.length;
    if (name !== former.names[number - 1] && mayMislead) return `the name of ${column} may have been another's`;
  }
  // No copy is there to show a repeated key, so one that was not checked all along must be checked at the source.
  const isUnchecked = former.remote ? former.remote.enforcer !== now.remote?.enforcer : !now.remote?.enforcer;
  return table.remote && table.key.length > 0 && isUnchecked ? 'its key may not have been enforced' : undefined;
}

function digest(facts: unknown): string {
  return createHash('sha256').update(JSON.stringify(facts)).digest('hex').slice(0, 16);
}

const written = (from: string) => `(SELECT concat(count(*), ':', sum(xmin::text::int8)) FROM ${from})`;

const VERSION = `SELECT concat_ws(' ', ${written("pg_class WHERE relkind IN ('r', 'p') AND relpersistence <> 't'")},
  ${written("pg_constraint WHERE contype IN ('p', 'f')")}, ${written('pg_publication_rel')})`;

/**
 * Differs once a table or a column has come, or a key, a right or a publication has changed. Reading the log would not
 * show these. It may stay the same after any other migration, since reading then fails.
 */
export function catalogVersion(connection: Connection): Promise<string> {
  return connection.value(VERSION, [], 'version');
}

/** A count and a hash of a leaf's rows, in the declared columns. The server scans it, and sends no row. */
export async function fingerprintOf(connection: Connection, binding: Binding, leaf: Part): Promise<string> {
  const row = `ROW(${binding.attributes.map((_, i) => columnAt(binding, i, 0))})::text COLLATE "C"`;
  const [totals] = await connection.rows(
    `SELECT count(*), sum(hashtextextended(${row}, 0)) FROM ${rowsWhere(binding.relation, leaf)}`,
  );
  // A leaf that was detached while its table was read has the same rows, which the table then lacks.
  const attachments = ancestryOf(binding.relation, leaf).map(({ attachment }) => attachment);
  return [...totals, ...attachments].join(' ');
}
