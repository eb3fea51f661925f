// The names of a published table, as SQL writes them. PostgreSQL would shorten a long one silently, so it is refused.

import { quotedName } from '../../logs/postgres/connection.ts';
import { RECORDS } from '../../logs/postgres/published.ts';
import { showText } from '../../messages.ts';
import type { PublishedTable } from '../destination.ts';
import { unpublishable } from './refusals.ts';

const LONGEST_NAME = 63;
const SYSTEM_COLUMNS = ['tableoid', 'xmin', 'cmin', 'xmax', 'cmax', 'ctid'];
const QUOTED = '"(?:[^"]|"")+"';
const QUALIFIED = new RegExp(`^(?:(${QUOTED}|[^."]+)\\.)?(.*)$`, 's');
const WHOLLY_QUOTED = new RegExp(`^${QUOTED}$`);

export interface Place {
  /** The table's own name, under which it is recorded. */
  readonly name: string;
  readonly schema: string;
  readonly table: string;
  readonly records: string;
}

/** The first dot outside double quotes ends the name of a schema. Capitals are kept. */
export function placeNamed(spelling: string, defaultSchema: string): Place {
  const [, schemaPart, namePart] = QUALIFIED.exec(spelling) as RegExpExecArray;
  const [schemaName, name] = [schemaPart ? unquoted(schemaPart) : defaultSchema, unquoted(namePart)];
  const another = "choose another, as in `with (table: 'marts.revenue')`";
  for (const it of [schemaName, name]) checkName(it, another);
  if (name === RECORDS) throw unpublishable(`iql keeps the name ${RECORDS} for itself`, another);
  if (schemaName.startsWith('pg_')) throw unpublishable(`the schema ${showText(schemaName)} is the server's`, another);
  const schema = quotedName(schemaName);
  return { name, schema, table: `${schema}.${quotedName(name)}`, records: `${schema}.${RECORDS}` };
}

export function checkColumnsAndDescriptions({ name, columns, description }: PublishedTable): void {
  const rename = `rename that field of ${showText(name)}`;
  for (const column of columns) {
    checkName(column.name, rename);
    if (SYSTEM_COLUMNS.includes(column.name))
      throw unpublishable(`PostgreSQL keeps the column name ${column.name} for itself`, rename);
  }
  const flaw = [description, ...columns.map((it) => it.description)].map((it) => flawIn(it ?? '')).find(Boolean);
  if (flaw) throw unpublishable(`a description of ${showText(name)} has ${flaw}`, 'take that out');
}

/** What PostgreSQL cannot hold in a text, if it has any. */
export function flawIn(text: string): string | null {
  return text.includes('\0') ? 'the character U+0000' : text.isWellFormed() ? null : 'half of a surrogate pair';
}

function unquoted(part: string): string {
  return WHOLLY_QUOTED.test(part) ? part.slice(1, -1).replaceAll('""', '"') : part;
}

function checkName(name: string, hint: string): void {
  const flaw = Buffer.byteLength(name) > LONGEST_NAME ? `more than ${LONGEST_NAME} bytes` : flawIn(name);
  if (flaw || !name)
    throw unpublishable(`the name ${showText(name)} has ${flaw ?? 'no character'}, which PostgreSQL cannot hold`, hint);
}
