import type { Expr } from '../../../core/typed/expr.ts';
import { isCollection, type Type } from '../../../core/typed/type.ts';
import { tick } from '../../../core/values/limits.ts';
import { compare, type Value } from '../../../core/values/value.ts';
import type { Column, Filter, Page, RowsRequest } from '../protocol.ts';
import { Recent } from '../recent.ts';
import { Refused } from '../refused.ts';
import { conditionOf, containing } from './conditions.ts';
import { columnsOf, columnTypes, elementType, hasToken, keyOf, shownRow } from './layout.ts';
import { Order } from './order.ts';
import { elementAt, type Sheet } from './sheet.ts';

const DEFAULT_PAGE_ROWS = 100;
/** A computed bag up to this size is shown ascending, as it is printed. */
const MOST_ROWS_PRESORTED = 20_000;
const SELECTIONS_KEPT = 2;

/** The rows of an expression at one moment, with the latest ways in which they were filtered and sorted. */
export class Grid {
  readonly element: Type;
  readonly columns: readonly Column[];
  private readonly key: readonly number[] | null;
  private readonly selections = new Recent<Int32Array>(SELECTIONS_KEPT);
  private readonly orders = new Recent<Order>(SELECTIONS_KEPT);

  constructor(
    readonly expr: Expr,
    readonly sheet: Sheet,
  ) {
    this.element = elementType(expr.type);
    this.key = keyOf(expr);
    this.columns = columnsOf(this.element, expr.kind === 'table' ? expr.table.key : []);
  }

  /** Its size in the cache, counted in values, with room for its selections and orders. */
  get weight(): number {
    return this.sheet.weight + 2 * SELECTIONS_KEPT * this.sheet.size;
  }

  page(request: Omit<RowsRequest, 'node'>): Omit<Page, 'version'> {
    const { offset = 0, limit = DEFAULT_PAGE_ROWS, sort, search = '', filters = [] } = request;
    const { sheet, element, columns } = this;
    for (const { column } of sort ? [sort] : []) checkColumn(columns, column);
    const selection = JSON.stringify([search, filters]);
    const selected = this.selection(request);
    const total = selected.length;
    const order =
      sort && this.orders.obtain(`${sort.column}${selection}`, () => new Order(selected, sheet.readers[sort.column]));
    const rows = Array.from({ length: Math.max(0, Math.min(limit, total - offset)) }, (_, i) => {
      const rank = sort?.descending ? total - 1 - offset - i : offset + i;
      tick();
      return shownRow(elementAt(sheet, element, order ? order.rowAt(rank) : selected[rank]), element, this.key);
    });
    return { columns, isCollection: isCollection(this.expr.type), offset, rows, total, unfiltered: sheet.size };
  }

  /** The positions of the rows that pass. */
  selection({ search = '', filters = [] }: Pick<RowsRequest, 'search' | 'filters'>): Int32Array {
    for (const { column } of filters) checkColumn(this.columns, column);
    return this.selections.obtain(JSON.stringify([search, filters]), () => this.select(search, filters));
  }

  /** The element that has the token, if it is still there. */
  find(token: string): Value | undefined {
    const matches = hasToken(token, this.element, this.key);
    for (let row = 0; row < this.sheet.size; row++) {
      tick();
      const value = elementAt(this.sheet, this.element, row);
      if (matches(value)) return value;
    }
    return undefined;
  }

  private select(search: string, filters: readonly Filter[]): Int32Array {
    const { sheet, element, expr } = this;
    const types = columnTypes(element);
    const conditions = filters
      .filter(({ text }) => text.trim() !== '')
      .map((filter) => ({ read: sheet.readers[filter.column], test: conditionOf(filter, types[filter.column]) }));
    const searched = sheet.readers.flatMap((read, i) => {
      const test = containing(search, types[i]);
      return test ? [{ read, test }] : [];
    });
    const rows = new Int32Array(sheet.size);
    let found = 0;
    let row = 0;
    const passes = ({ read, test }: (typeof conditions)[number]) => test(read(row));
    for (; row < sheet.size; row++) {
      tick();
      if (conditions.every(passes) && (search === '' || searched.some(passes))) rows[found++] = row;
    }
    const selected = rows.slice(0, found);
    if (expr.type.kind !== 'bag' || expr.kind === 'table' || sheet.size > MOST_ROWS_PRESORTED) return selected;
    return selected.sort((a, b) => compare(elementAt(sheet, element, a), elementAt(sheet, element, b)));
  }
}

export function checkColumn(columns: readonly unknown[], column: number): void {
  if (column >= columns.length)
    throw new Refused(400, `there is no column ${column}: the last is ${columns.length - 1}`);
}
