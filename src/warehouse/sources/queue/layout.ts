// The hidden tables of the queue. All of this is a stored format, the hash included.
//
// The two tables that say which changes belong together hold only numbers, which load quickly. The rows themselves are in pages of
// bounded size, each a table that is loaded only when one of its changes is wanted.
//
// One of the two has each change's table, transaction, arrival and page, hashes of its old and new keys, and the next
// change with each hash. The other has the first and last change for each table and hash. A page holds up to 65,536
// changes, each `[number, column ids, [kind, place, old row, new row]]`.

import type { TableSchema } from '../../../core/typed/schema.ts';
import { INT, list, STRING } from '../../../core/typed/type.ts';
import { BigDecimal, type Value } from '../../../core/values/value.ts';
import type { Change } from '../../../io/logs/log.ts';
import { columnsOf } from '../../tables/metadata.ts';
import type { Row } from '../../tables/stored-table.ts';
import { identityOf } from '../changes.ts';

export const PAGE_ROWS = 1 << 16;

/**
 * A change has two sides, its old row and its new one. A side is named by twice the change's number, plus 0 or 1. Each has
 * the hash of its key, or 0 if it is absent or repeats the other's, and names the next waiting side with that hash. So the
 * changes to one key form a chain. `first` and `size` give the change's transaction.
 */
export const CHANGE = { number: 0, table: 1, first: 2, size: 3, arrival: 4, page: 5, hash: 6, next: 8 } as const;
export const CHAIN = { table: 0, hash: 1, first: 2, last: 3 } as const;

const NAMES = ['number', 'table', 'first', 'size', 'arrival', 'page', 'oldMark', 'newMark', 'oldNext', 'newNext'];
export const CHANGE_COLUMNS = columnsOf(Object.fromEntries(NAMES.map((name) => [name, INT])));
export const CHAIN_COLUMNS = columnsOf({ table: INT, mark: INT, first: INT, last: INT });
/** A content is `[kind, place, old row, new row]`. Any nested type would do for its column. */
export const PAGE_COLUMNS = columnsOf({ number: INT, columns: list(INT), content: list(STRING) });

/** The change's new row must be whole. */
export function toPageRow(number: number, { table, kind, place, before, after }: Change): Row {
  const content = [kind, place, before ? before.map((value) => value ?? null) : null, after as Row | null];
  return [number, table.columns.map(({ id }) => id), content];
}

/** Columns that the table has gained since are null. */
export function fromPageRow(table: TableSchema, [, ids, content]: Row): Change {
  const [kind, place, before, after] = content as [Change['kind'], string, Row | null, Row | null];
  const stored = ids as readonly number[];
  const positions = table.columns.map(({ id }, i) => (stored[i] === id ? i : stored.indexOf(id)));
  const current = (row: Row | null) => row && positions.map((at) => (at < 0 ? null : row[at]));
  return { table, kind, place, before: current(before), after: current(after) };
}

export function hashedColumns(table: TableSchema): number[] {
  const ids = table.columns.map(({ id }) => id);
  return identityOf(table, ids) as number[];
}

export function hashesOf({ table, before, after }: Change): [old: number, fresh: number] {
  const [old, fresh] = [before, after].map((row) => (row ? hashOf(identityOf(table, row)) : 0));
  return [old === fresh ? 0 : old, fresh];
}

/** A key's hash has 52 bits and is never 0. If two keys share one, the only harm is that some changes are applied early. */
export function hashOf(identity: Row): number {
  const text = textOf(identity);
  let high = 0;
  let low = 1;
  for (let i = 0; i < text.length; i++) {
    low = Math.imul(low ^ (low >>> 15) ^ text.charCodeAt(i), 0x9e3779b1);
    high = Math.imul(high ^ (high >>> 13) ^ text.charCodeAt(i), 0x85ebca6b) + (low >>> 7);
  }
  return (high >>> 12) * 2 ** 32 + (low >>> 0) + 1;
}

function textOf(value: Value): string {
  if (typeof value === 'string') return `${value.length}:${value}`;
  if (value instanceof BigDecimal) return `${value.digits}e${value.scale}`;
  return Array.isArray(value) ? `[${value.map(textOf).join()}]` : String(value);
}
