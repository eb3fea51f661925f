// Sending rows, and the statements that bring a table to them. Each reads them as `s(c0, c1, …, copies)`.

import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Value } from '../../../core/values/value.ts';
import { quotedName, quotedText } from '../../logs/postgres/connection.ts';
import { flatText } from '../../writers/cells.ts';
import type { PublishedColumn, PublishedTable, TableWrite } from '../destination.ts';
import { type Layout, type Needs, rowHash } from './layout.ts';
import type { Link } from './link.ts';

/** Rows past either limit go by COPY. */
const MOST_INLINE_ROWS = 1000;
const MOST_INLINE_BYTES = 1 << 20;
const CHUNK_CHARACTERS = 1 << 16;
const COPY_ESCAPES: Record<string, string> = { '\\': '\\\\', '\t': '\\t', '\n': '\\n', '\r': '\\r' };

/** A table, and a query for the rows that were sent for it. */
export interface Sent {
  readonly into: string;
  readonly table: PublishedTable;
  readonly layout: Layout;
  readonly rows: string;
}

export function isBulk({ rows }: TableWrite, { bytes }: Needs): boolean {
  return rows.length > MOST_INLINE_ROWS || bytes > MOST_INLINE_BYTES;
}

/** Gives a query for the rows. A few stand in it, and many are first copied to a temporary table of this name. */
export async function send(link: Link, write: TableWrite, layout: Layout, needs: Needs, name: string): Promise<string> {
  const { rows, table } = write;
  const types = [...layout.types, 'bigint'];
  const names = [...layout.types.map((_, i) => `c${i}`), 'copies'];
  if (isBulk(write, needs)) {
    await link.run(`CREATE TEMPORARY TABLE ${name} (${names.map((it, i) => `${it} ${types[i]}`)}) ON COMMIT DROP`);
    await link.copy(`pg_temp.${name}`, lines(write, true));
    await link.run(`ANALYZE pg_temp.${name}`);
    return `SELECT * FROM pg_temp.${name}`;
  }
  if (rows.length === 0) return `SELECT ${names.map((it, i) => `NULL::${types[i]} AS ${it}`)} WHERE false`;
  const literal = (cell: Value, i: number) =>
    cell === null ? 'NULL' : quotedText(flatText(cell, table.columns[i].type));
  const values = rows.map(([cells, copies]) => `(${[...cells.map(literal), copies]})`);
  return `SELECT ${names.map((it, i) => `column${i + 1}::${types[i]} AS ${it}`)} FROM (VALUES ${values}) listed`;
}

/** Fills a table that this transaction has made or truncated. Frozen rows are seen by earlier snapshots too. */
export function load(link: Link, into: string, write: TableWrite): Promise<void> {
  const names = write.table.columns.map(({ name }) => quotedName(name));
  return link.copy(names.length > 0 ? `${into} (${names})` : into, lines(write, false), '(FREEZE)');
}

async function* lines({ rows, table }: TableWrite, isCounted: boolean): AsyncGenerator<string> {
  let chunk = '';
  for (const [cells, copies] of rows) {
    const texts = cells.map((cell, i) => copyText(cell, table.columns[i]));
    if (isCounted) texts.push(String(copies));
    const line = `${texts.join('\t')}\n`;
    for (let left = isCounted ? 1 : copies; left > 0; left--) {
      chunk += line;
      if (chunk.length < CHUNK_CHARACTERS) continue;
      yield chunk;
      chunk = '';
      await nextTurn();
    }
  }
  if (chunk) yield chunk;
}

function copyText(cell: Value, { type }: PublishedColumn): string {
  return cell === null ? '\\N' : flatText(cell, type).replace(/[\\\t\n\r]/g, (it) => COPY_ESCAPES[it]);
}

/** The pieces of a statement in which the table is `t`. */
function piecesOf({ into, table, layout }: Sent) {
  const names = table.columns.map(({ name }) => quotedName(name));
  const [held, sent] = [names.map((name) => `t.${name}`), names.map((_, i) => `s.c${i}`)];
  const key = layout.primaryKey ? (table.key as readonly number[]) : [];
  const others = [...names.keys()].filter((i) => !key.includes(i));
  const sameKey = key.map((i) => `${held[i]} = ${sent[i]}`).join(' AND ');
  const assignments = (others.length > 0 ? others : key).map((i) => `${names[i]} = ${sent[i]}`);
  return {
    held,
    sent,
    sentKey: key.map((i) => sent[i]),
    sameKey,
    insert: `INSERT INTO ${into} ${names.length > 0 ? `(${names})` : ''} SELECT ${sent} FROM s`,
    update: `UPDATE ONLY ${into} t SET ${assignments} FROM s WHERE ${sameKey}`,
  };
}

/** The text of a row tells nulls and scales apart, whatever the collations of its columns. */
const textOf = (cells: readonly string[]) => `ROW(${cells})::text COLLATE "C"`;

/** It fails, by a division by zero, unless it has dealt with so many `copies` that come or leave. */
export function applyChange(it: Sent, copies: number): string {
  const { into, table, layout, rows } = it;
  const { held, sent, sentKey, sameKey, insert, update } = piecesOf(it);
  const counted = `SELECT 1 / (${copies} = (SELECT count(*) FROM deleted) + (SELECT count(*) FROM inserted)`;
  if (layout.primaryKey)
    return `WITH s AS (SELECT *, count(*) OVER (PARTITION BY ${sentKey}) = 2 AS paired FROM (${rows}) s),
      deleted AS (DELETE FROM ONLY ${into} t USING s WHERE ${sameKey} AND NOT s.paired AND s.copies < 0 RETURNING 1),
      updated AS (${update} AND s.paired AND s.copies > 0 RETURNING 1),
      inserted AS (${insert} WHERE NOT s.paired AND s.copies > 0 RETURNING 1)
      ${counted} + 2 * (SELECT count(*) FROM updated))::int`;
  const sameHash = [held, sent].map((cells) => rowHash(table, layout, (i) => cells[i])).join(' = ');
  return `WITH s AS (${rows}),
    deleted AS (DELETE FROM ONLY ${into} t WHERE t.ctid = ANY (ARRAY(SELECT place FROM s, LATERAL (
      SELECT t.ctid AS place FROM ONLY ${into} t WHERE ${sameHash} AND ${textOf(held)} = ${textOf(sent)}
      LIMIT greatest(-s.copies, 0)) matching WHERE s.copies < 0)) RETURNING 1),
    inserted AS (${insert}, generate_series(1, s.copies) RETURNING 1)
    ${counted})::int`;
}

/** Statements that write the difference between the table and the rows. `isKeyed`: its primary key holds already. */
export function applyWhole(it: Sent, isKeyed: boolean): string[] {
  const { into, rows } = it;
  const { held, sent, sameKey, insert, update } = piecesOf(it);
  const statements = isKeyed
    ? [
        `DELETE FROM ONLY ${into} t WHERE NOT EXISTS (SELECT FROM s WHERE ${sameKey})`,
        `${update} AND ${textOf(held)} <> ${textOf(sent)}`,
        `${insert} WHERE NOT EXISTS (SELECT FROM ONLY ${into} t WHERE ${sameKey})`,
      ]
    : [
        `DELETE FROM ONLY ${into} t USING (
          SELECT place, cells, row_number() OVER (PARTITION BY cells) AS copy
          FROM (SELECT t.ctid AS place, ${textOf(held)} AS cells FROM ONLY ${into} t) texts) numbered
          LEFT JOIN s ON numbered.cells = ${textOf(sent)}
          WHERE t.ctid = numbered.place AND numbered.copy > coalesce(s.copies, 0)`,
        `${insert} LEFT JOIN (SELECT ${textOf(held)} AS cells, count(*) AS copies FROM ONLY ${into} t GROUP BY 1) counted
          ON counted.cells = ${textOf(sent)}, generate_series(1, s.copies - coalesce(counted.copies, 0))`,
      ];
  return statements.map((statement) => `WITH s AS (${rows}) ${statement}`);
}
