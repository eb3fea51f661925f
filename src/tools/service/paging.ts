// A page starts after the last row of the one before, and not at a count of rows. So commits between two pages make no
// row that stays come twice or go missing.
import { createHash, randomUUID } from 'node:crypto';
import { fromPlain, toPlain } from '../../core/conversions/plain.ts';
import {
  call,
  comprehension,
  constant,
  field,
  filter,
  generator,
  isNull,
  listOf,
  orEmpty,
} from '../../core/typed/build.ts';
import { type Expr, readView } from '../../core/typed/expr.ts';
import type { ViewSchema } from '../../core/typed/schema.ts';
import { BOOL, isCollection, nullable } from '../../core/typed/type.ts';
import { type EntryOrder, listOrder, type Sorter } from '../../core/values/sorting.ts';
import type { Value } from '../../core/values/value.ts';
import type { Database } from '../../warehouse/database/database.ts';
import { Recent } from '../explorer/recent.ts';
import { Refused } from '../explorer/refused.ts';
import type { Filter } from './query.ts';

/** The last entry that has been given, and how many of its copies. */
export type Place = readonly [entry: Value, copies: number];

export interface Page {
  readonly rows: readonly Value[];
  /** Null on the last page. */
  readonly next: Place | null;
}

/** The filters become equalities in a query, which the engine answers from an index and keeps that index. */
export function pageOf(
  database: Database,
  view: ViewSchema,
  filters: readonly Filter[],
  after: Place | null,
  limit: number,
): Page {
  let found = [] as PageSorter | readonly Value[];
  database.network.investing(() => {
    found = database.sortInto(filtered(readView(view), filters), (order) => new PageSorter(order, after, limit));
  });
  if (found instanceof PageSorter) return found.page();
  const byPosition = new PageSorter(listOrder([false]), after, limit);
  for (const [position, row] of found.entries()) byPosition.add([position, row]);
  return byPosition.page();
}

function filtered(whole: Expr, filters: readonly Filter[]): Expr {
  const rows = orEmpty(isCollection(whole.type) ? whole : listOf(whole.type, [whole]));
  if (filters.length === 0) return rows;
  const loop = generator('row', rows);
  const conditions = filters.map(({ column, value }) => {
    const cell = field(loop.variable, column);
    return filter(
      value === null ? isNull(cell) : call('equal', BOOL, cell, constant(nullable(cell.type, false), value)),
    );
  });
  return comprehension([loop, ...conditions], loop.variable);
}

/** Keeps the first entries after a place, in memory that the size of the page bounds. */
class PageSorter implements Sorter {
  private readonly entries: Value[] = [];
  private skipped = 0;
  /** No entry from this one on can be on the page, or be the first after it. */
  private bound: Value | undefined;

  constructor(
    private readonly order: EntryOrder,
    private readonly after: Place | null,
    private readonly limit: number,
  ) {}

  add(entry: Value): void {
    const { order, after, bound } = this;
    if (bound !== undefined && order.compare(entry, bound) >= 0) return;
    const side = after ? order.compare(entry, after[0]) : 1;
    if (side < 0 || (after && side === 0 && this.skipped++ < after[1])) return;
    if (this.entries.push(entry) > 2 * this.limit + 256) this.trim();
  }

  page(): Page {
    const { order, after, limit } = this;
    this.trim();
    const shown = this.entries.slice(0, limit);
    const rows = shown.map(order.elementOf);
    if (this.entries.length <= limit) return { rows, next: null };
    const last = shown[limit - 1];
    const isLast = (entry: Value) => order.compare(entry, last) === 0;
    return { rows, next: [last, limit - shown.findIndex(isLast) + (after && isLast(after[0]) ? after[1] : 0)] };
  }

  private trim(): void {
    this.entries.sort(this.order.compare).splice(this.limit + 1);
    this.bound = this.entries[this.limit];
  }
}

const LONGEST_CURSOR = 2000;
const LONG_CURSORS_KEPT = 1000;
const LONG_CURSOR_CHARACTERS_KEPT = 50_000_000;
const KEPT = '~';
const START_AGAIN = { hint: 'start again from the first page' };

/** Writes places as text for an address. The `scope` says what a place is in, and a cursor is good for that alone. */
export class Cursors {
  /** An address cannot hold a long row, so it names a cursor that is kept here. */
  private readonly long = new Recent<string>(LONG_CURSORS_KEPT, LONG_CURSOR_CHARACTERS_KEPT, ({ length }) => length);

  write(place: Place, scope: string): string {
    const body = Buffer.from(JSON.stringify(toPlain(place))).toString('base64url');
    const cursor = `${body}.${checksum(body, scope)}`;
    if (cursor.length <= LONGEST_CURSOR) return cursor;
    const name = KEPT + randomUUID();
    this.long.add(name, cursor);
    return name;
  }

  read(text: string, scope: string): Place {
    const cursor = text.startsWith(KEPT) ? this.long.get(text) : text;
    if (cursor === undefined) throw new Refused(410, 'the place of this page is no longer kept', START_AGAIN);
    const [body, sum] = cursor.split('.');
    if (sum !== checksum(body, scope))
      throw new Refused(400, '`after` is not from a page of this view as it is now defined and filtered', START_AGAIN);
    return fromPlain(JSON.parse(Buffer.from(body, 'base64url').toString())) as unknown as Place;
  }
}

function checksum(body: string, scope: string): string {
  return createHash('sha256').update(`${body}.${scope}`).digest('base64url').slice(0, 12);
}
