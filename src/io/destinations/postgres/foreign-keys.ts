// Only a truncated table can get rows that earlier snapshots see, and one that a foreign key refers to cannot be truncated.
// So such keys are dropped and made again, within the transaction that writes the table.

import { showText } from '../../messages.ts';
import type { Link } from './link.ts';
import { found } from './records.ts';
import { unpublishable } from './refusals.ts';

export interface ForeignKey {
  /** Both as SQL writes them. */
  readonly name: string;
  readonly table: string;
  readonly isOwned: boolean;
  readonly drop: string;
  /** Makes it as it was, with its comment. */
  readonly restore: string;
}

/** The keys that refer to the table. Those of partitions come and go with their parent's. */
export async function foreignKeysTo(link: Link, oid: string): Promise<ForeignKey[]> {
  const answer = await link.last(`SELECT json_agg(json_build_object('name', name, 'table', child,
      'isOwned', pg_has_role(relowner, 'USAGE'),
      'drop', format('ALTER TABLE %s DROP CONSTRAINT %s', child, name),
      'restore', format('ALTER TABLE %s ADD CONSTRAINT %s %s; COMMENT ON CONSTRAINT %2$s ON %1$s IS %4$L',
        child, name, pg_get_constraintdef(k.oid), obj_description(k.oid, 'pg_constraint'))) ORDER BY k.oid) AS found
    FROM pg_constraint k JOIN pg_class c ON c.oid = conrelid,
      LATERAL (SELECT quote_ident(conname) AS name, conrelid::regclass::text AS child) named
    WHERE confrelid = ${oid} AND conparentid = 0`);
  return found<ForeignKey[]>(answer) ?? [];
}

export function refuseUnowned(keys: readonly ForeignKey[], table: string): void {
  const key = keys.find(({ isOwned }) => !isOwned);
  if (!key) return;
  throw unpublishable(
    `${showText(table)} must be written anew for its new columns, and the foreign key ${showText(key.name)} of another user's table ${showText(key.table)} is in the way`,
    'drop that key, let the table catch up, and add the key again; or publish as a member of the role that owns it',
  );
}
