// The column types and the index that a table needs. They follow from its shape, unless a value is too large for them.

import { createHash } from 'node:crypto';
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Type } from '../../../core/typed/type.ts';
import type { Value } from '../../../core/values/value.ts';
import { quotedName } from '../../logs/postgres/connection.ts';
import { showText } from '../../messages.ts';
import type { PublishedTable, TableWrite } from '../destination.ts';
import { flawIn } from './names.ts';
import { unpublishable } from './refusals.ts';

/** Most programs that read decimals take no more digits. */
const PRECISION = 38;
const DECIMAL_BOUND = 10n ** BigInt(PRECISION);
const MOST_KEY_COLUMNS = 32;
/** An entry of a B-tree holds 2,704 bytes. */
const LONGEST_KEY = 2600;
/** The most that a value takes besides its text or digits, with its header and padding. */
const VALUE_BYTES = 16;
const ROWS_PER_TURN = 20_000;

/** The type that holds a number of any size. */
export const WIDE = 'numeric';

export interface Layout {
  /** As `format_type` writes them. */
  readonly types: readonly string[];
  /** The names of the primary key's columns. Without one, rows are found by the index on `rowHash`. */
  readonly primaryKey: readonly string[] | null;
}

/** The narrowest layout that holds the rows of a write, and about how many bytes they take. */
export interface Needs extends Layout {
  readonly bytes: number;
}

const TYPES: Partial<Record<Type['kind'], string>> = {
  int: 'bigint',
  float: 'double precision',
  bool: 'boolean',
  date: 'date',
  timestamp: 'timestamp without time zone',
  struct: 'jsonb',
  list: 'jsonb',
  bag: 'jsonb',
};

export function usualType(type: Type): string {
  if (type.kind !== 'decimal') return TYPES[type.kind] ?? 'text';
  return type.scale === null || type.scale > PRECISION ? WIDE : `numeric(${PRECISION},${type.scale})`;
}

/** The primary key that the table has while its keys are short enough. */
export function usualKey({ key, columns }: PublishedTable): string[] | null {
  if (!key || key.length === 0 || key.length > MOST_KEY_COLUMNS) return null;
  return key.some((i) => columns[i].type.nullable) ? null : key.map((i) => columns[i].name);
}

/** It refuses text that PostgreSQL cannot hold. */
export async function needsOf({ table, rows }: TableWrite): Promise<Needs> {
  const { columns } = table;
  const types = columns.map(({ type }) => usualType(type));
  const isKey = columns.map((_, i) => table.key?.includes(i));
  let primaryKey = usualKey(table);
  let [bytes, count, column] = [0, 0, 0];
  const sizeOf = (value: Value): number => {
    if (typeof value === 'string') {
      const flaw = flawIn(value);
      if (!flaw) return VALUE_BYTES + Buffer.byteLength(value);
      const where = `column ${showText(columns[column].name)} of ${showText(table.name)}`;
      throw unpublishable(
        `${showText(value)} in ${where} has ${flaw}, which PostgreSQL cannot hold`,
        'change that text, or leave its row out of the view',
      );
    }
    if (typeof value === 'bigint') return VALUE_BYTES + value.toString(16).length;
    if (typeof value !== 'object' || value === null) return VALUE_BYTES;
    if ('digits' in value) return sizeOf(value.digits);
    // A field of a record is stored with its name.
    return value.reduce<number>((sum, part) => sum + sizeOf(part), 4 * VALUE_BYTES * value.length);
  };
  for (const [cells] of rows) {
    let keyBytes = 0;
    for (column = 0; column < cells.length; column++) {
      const cell = cells[column];
      const size = sizeOf(cell);
      bytes += size;
      if (isKey[column]) keyBytes += size;
      if (typeof cell === 'bigint' && !fits(cell, columns[column].type)) types[column] = WIDE;
    }
    if (keyBytes > LONGEST_KEY) primaryKey = null;
    if (++count % ROWS_PER_TURN === 0) await nextTurn();
  }
  return { types, primaryKey, bytes };
}

function fits(digits: bigint, { kind }: Type): boolean {
  if (kind === 'int') return BigInt.asIntN(64, digits) === digits;
  return -DECIMAL_BOUND < digits && digits < DECIMAL_BOUND;
}

export function holds(layout: Layout, needs: Layout): boolean {
  const typesHold = needs.types.every((type, i) => type !== WIDE || layout.types[i] === WIDE);
  return typesHold && (!layout.primaryKey || needs.primaryKey !== null);
}

/** The functions that hash indexes use. They are immutable, and agree on equal values. */
const HASHES = new Map<string, (cell: string, seed: number) => string>([
  ['text', (cell, seed) => `hashtextextended(${cell}, ${seed})`],
  ['bigint', (cell, seed) => `hashint8extended(${cell}, ${seed})`],
  ['double precision', (cell, seed) => `hashfloat8extended(${cell}, ${seed})`],
  ['boolean', (cell, seed) => `hashint4extended(${cell}::int, ${seed})`],
  ['date', (cell, seed) => `hashint4extended(${cell} - date '2000-01-01', ${seed})`],
  ['timestamp without time zone', (cell, seed) => `timestamp_hash_extended(${cell}, ${seed})`],
  ['jsonb', (cell, seed) => `jsonb_hash_extended(${cell}, ${seed})`],
]);

/** A number for a row, from its key or else from all its cells. Unlike those, it is never null or too long to index. */
export function rowHash({ key, columns }: PublishedTable, { types }: Layout, cell: (i: number) => string): string {
  const hashes = (key?.length ? key : [...columns.keys()]).map((i, place) => {
    const hash = HASHES.get(types[i])?.(cell(i), place + 1) ?? `hash_numeric_extended(${cell(i)}, ${place + 1})`;
    return `coalesce(${hash}, 0)`;
  });
  return `(${hashes.join(' # ') || '0::bigint'})`;
}

export const INDEX_PREFIX = 'iql_rows_';

/** The index on `rowHash`. Its name begins with a digest of what it indexes. */
export function rowIndex(table: PublishedTable, layout: Layout): { prefix: string; expression: string } {
  const expression = rowHash(table, layout, (i) => quotedName(table.columns[i].name));
  return { prefix: INDEX_PREFIX + createHash('sha256').update(expression).digest('hex').slice(0, 16), expression };
}
