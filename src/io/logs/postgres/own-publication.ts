// The publication that iql makes. The server refuses updates and deletes on a published table that has no usable replica
// identity, and publishing a partitioned table publishes its later partitions too. So this one names leaves, one by one.
//
// A first load that is killed can leave it behind, and the next load under that host name takes it over.

import { HAS_PRIMARY_KEY, IS_PUBLISHABLE, leavesOf, type Part, type Relation, rootOf, TREE } from './catalog.ts';
import { type Connection, quotedName } from './connection.ts';
import { findPublication, type Publication } from './publication.ts';
import type { Server } from './server.ts';

type Named = { readonly oid: number; readonly sqlName: string };

export const WITH_GENERATED = '(publish_generated_columns = stored)';

const HARMFUL = `SELECT prrelid::int8 FROM pg_publication_rel JOIN pg_class c ON c.oid = prrelid WHERE prpubid = $1
  AND (c.relkind = 'p' AND NOT ${HAS_PRIMARY_KEY}
    OR EXISTS (SELECT FROM pg_class p WHERE p.oid = ANY (ARRAY(${TREE})) AND p.relkind = 'r' AND NOT ${IS_PUBLISHABLE}))`;

export function tableList(tables: readonly Named[]): string {
  return [...new Set(tables.map(({ sqlName }) => `ONLY ${sqlName}`))].join(', ');
}

export function creation(name: string, tables: readonly Named[], { version }: Server): string {
  const list = tables.length > 0 ? ` FOR TABLE ${tableList(tables)}` : '';
  return `CREATE PUBLICATION ${name}${list}${version >= 18 ? ` WITH ${WITH_GENERATED}` : ''};`;
}

/** Takes out whatever makes the source's writes fail, or may come to. Gives the publication as it then is. */
export async function removeHarmful(connection: Connection, name: string): Promise<Publication | null> {
  const found = await findPublication(connection, name);
  if (!found) return null;
  const harmful = (await connection.rows(HARMFUL, [found.oid])).flatMap(([oid]) => found.tables.get(Number(oid)) ?? []);
  if (harmful.length === 0 && !found.omitsGenerated) return found;
  await alter(connection, name, harmful, []);
  if (found.omitsGenerated) await connection.rows(`ALTER PUBLICATION ${quotedName(name)} SET ${WITH_GENERATED}`);
  return findPublication(connection, name);
}

/** What must be added and dropped so that all of these relations that can safely be published are. */
export function amendments(
  relations: readonly Relation[],
  found: Publication | null,
): { added: Part[]; dropped: Part[] } {
  const isMember = ({ oid }: Part) => found?.tables.has(oid) === true;
  const wanted = relations.flatMap((relation) => {
    const leaves = leavesOf(relation);
    const safe = leaves.filter(({ isLogged, isPublishable }) => isLogged && isPublishable);
    const mayAdd = (part: Part) => part.isOwned || isMember(part);
    // Only its owner may add a leaf. The table above will do as well where each new partition inherits an identity.
    const isSafeWhole = relation.hasPrimaryKey && safe.length === leaves.length && mayAdd(rootOf(relation));
    return isSafeWhole && !safe.every(mayAdd) ? [rootOf(relation)] : safe.filter(mayAdd);
  });
  const oids = new Set(wanted.map(({ oid }) => oid));
  return {
    added: wanted.filter((part) => !isMember(part)),
    dropped: relations.flatMap(({ parts }) => parts).filter((part) => isMember(part) && !oids.has(part.oid)),
  };
}

export async function publish(
  connection: Connection,
  name: string,
  found: Publication | null,
  relations: readonly Relation[],
  server: Server,
): Promise<void> {
  const { added, dropped } = amendments(relations, found);
  if (found) await alter(connection, name, dropped, added);
  else await connection.rows(creation(quotedName(name), added, server));
}

/** Leaves it with these tables at most. With null, it goes altogether. */
export async function narrow(connection: Connection, name: string, kept: readonly number[] | null): Promise<void> {
  const found = await findPublication(connection, name);
  if (!found) return;
  const staying = new Set(kept);
  const extra = [...found.tables.values()].filter(({ oid }) => !staying.has(oid));
  if (kept) await alter(connection, name, extra, []);
  else await connection.rows(`DROP PUBLICATION IF EXISTS ${quotedName(name)}`);
}

async function alter(
  connection: Connection,
  name: string,
  dropped: readonly Named[],
  added: readonly Named[],
): Promise<void> {
  if (dropped.length > 0)
    await connection.rows(`ALTER PUBLICATION ${quotedName(name)} DROP TABLE ${tableList(dropped)}`);
  if (added.length > 0) await connection.rows(`ALTER PUBLICATION ${quotedName(name)} ADD TABLE ${tableList(added)}`);
}
