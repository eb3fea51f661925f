// Making a table, or altering the one that is there. It is never dropped, so its grants and the views on it stay.

import { randomBytes } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { quotedName, quotedText } from '../../logs/postgres/connection.ts';
import type { PublishedTable } from '../destination.ts';
import { type Layout, rowIndex, WIDE } from './layout.ts';
import type { Place } from './names.ts';
import { createTrigger, type Definition, type Shape } from './records.ts';

export interface Reshaping {
  /** Statements after which the table can take the rows. */
  readonly before: readonly string[];
  /** Those that need the rows to be right. */
  readonly after: readonly string[];
  /** The primary key holds throughout. */
  readonly keepsKey: boolean;
}

/**
 * Whether the table must be altered in a way that snapshots do not follow. A transaction that began earlier sees the new
 * columns with its own old rows, so it would find a new column null, and a rewritten table empty.
 */
export function outdatesRows({ columns }: PublishedTable, { types }: Layout, present: Definition): boolean {
  const held = new Map(present.columns.filter((it) => !it.isGenerated).map(({ name, type }) => [name, type]));
  return !present.isLogged || columns.some(({ name }, i) => held.get(name) !== types[i]);
}

export function reshaping(place: Place, table: PublishedTable, layout: Layout, present: Definition | null): Reshaping {
  const { types, primaryKey } = layout;
  const [before, after]: string[][] = [[], []];
  const alter = (actions: string[]) => (actions.length > 0 ? [`ALTER TABLE ${place.table} ${actions.join(', ')}`] : []);
  const usable = new Map(present?.columns.filter((it) => !it.isGenerated).map((it) => [it.name, it]));
  const wanted = table.columns.map(({ name, type }, i) => ({
    sql: quotedName(name),
    type: types[i],
    isRequired: !type.nullable,
    former: usable.get(name),
  }));
  const isIntact = (i: number) => wanted[i].former?.type === types[i];
  const keepsKey =
    primaryKey !== null && isDeepStrictEqual(present?.primaryKey?.columns, primaryKey) && !!table.key?.every(isIntact);
  const index = primaryKey ? null : rowIndex(table, layout);
  const isIndexable = (table.key?.length ? table.key : [...types.keys()]).every(isIntact);
  const keptIndex = present?.indexes.find((name) => index && isIndexable && name.startsWith(index.prefix));

  if (present) {
    const dropped = present.columns.filter((it) => !wanted.some(({ former }) => former === it));
    before.push(
      ...present.indexes.filter((it) => it !== keptIndex).map((it) => `DROP INDEX ${place.schema}.${quotedName(it)}`),
      ...alter(present.primaryKey && !keepsKey ? [`DROP CONSTRAINT ${quotedName(present.primaryKey.name)}`] : []),
      ...alter(present.isLogged ? [] : ['SET LOGGED']),
      ...alter(dropped.map(({ name }) => `DROP COLUMN ${quotedName(name)}`)),
      ...alter(
        wanted.flatMap(({ sql, type, isRequired, former }) => {
          if (!former) return `ADD COLUMN ${sql} ${type}`;
          const loosened = `ALTER COLUMN ${sql} DROP NOT NULL`;
          if (former.type === type) return former.isRequired && !isRequired ? loosened : [];
          const isWidened = type === WIDE && /^(bigint$|numeric\([\d,]+\)$)/.test(former.type);
          const retyped = `ALTER COLUMN ${sql} TYPE ${type}${isWidened ? '' : ' USING NULL'}`;
          return [loosened, `ALTER COLUMN ${sql} DROP DEFAULT`, retyped];
        }),
      ),
    );
  } else before.push(`CREATE TABLE ${place.table} (${wanted.map(({ sql, type }) => `${sql} ${type}`)})`);

  // A replication of all the database's tables would forbid deleting from one whose rows it cannot identify.
  if (!keepsKey && !present?.hasFullIdentity) before.push(...alter(['REPLICA IDENTITY FULL']));
  const required = wanted.filter((it, i) => it.isRequired && !(it.former?.isRequired && isIntact(i)));
  after.push(
    ...alter([
      ...required.map(({ sql }) => `ALTER COLUMN ${sql} SET NOT NULL`),
      ...(primaryKey && !keepsKey
        ? [`ADD PRIMARY KEY (${primaryKey.map(quotedName)})`, 'REPLICA IDENTITY DEFAULT']
        : []),
    ]),
  );
  if (index && !keptIndex)
    after.push(
      `CREATE INDEX ${index.prefix}_${randomBytes(6).toString('hex')} ON ${place.table} (${index.expression})`,
    );
  if (!present?.trigger?.isOn) after.push(...createTrigger(place));
  return { before, after, keepsKey };
}

/** Descriptions become comments. Where there is none, and was none, a comment of somebody else's stays. */
export function comments({ table: on }: Place, table: PublishedTable, former: Shape | undefined): string[] {
  const comment = (subject: string, text?: string, was?: string | null) =>
    text || was ? [`COMMENT ON ${subject} IS ${text ? quotedText(text) : 'NULL'}`] : [];
  const described = new Map(former?.columns.map(({ name, description }) => [name, description]));
  return [
    ...comment(`TABLE ${on}`, table.description, former?.description),
    ...table.columns.flatMap((it) =>
      comment(`COLUMN ${on}.${quotedName(it.name)}`, it.description, described.get(it.name)),
    ),
  ];
}
