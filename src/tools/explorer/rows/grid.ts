import { showCell } from '../../../core/conversions/show.ts';
import type { Expr } from '../../../core/typed/expr.ts';
import { isCollection, type Type } from '../../../core/typed/type.ts';
import { hashValue } from '../../../core/values/hash.ts';
import { reserveElements, reserveMemory, tick } from '../../../core/values/limits.ts';
import { compare, type Value } from '../../../core/values/value.ts';
import type { Exported } from '../../../io/writers/writer.ts';
import type { Column, Filter, Page, RowsRequest } from '../protocol.ts';
import { Recent } from '../recent.ts';
import { Refused } from '../refused.ts';
import type { CellsRequest, Summaries, WholeCells } from './calls.ts';
import { containing, readingOf } from './conditions.ts';
import { type Applied, hintsOn } from './hints.ts';
import { columnsOf, columnTypes, elementType, hasToken, keyOf, shownRow } from './layout.ts';
import { Order } from './order.ts';
import { elementAt, type Sheet } from './sheet.ts';
import { mayPause } from './slices.ts';
import { summaryOf } from './summary.ts';

const DEFAULT_PAGE_ROWS = 100;
/** A computed bag up to this size is shown ascending, as it is printed. */
const MOST_ROWS_PRESORTED = 20_000;
const SELECTIONS_KEPT = 2;

type Choice = Pick<RowsRequest, 'search' | 'filters' | 'sort'>;

/** The rows that pass a search and some filters, with what has been worked out about them so far. */
interface Selection {
  readonly key: string;
  /** Until all the sheet's rows are tested, only the first `found` count. */
  rows: Int32Array;
  tested: number;
  found: number;
  readonly filters: readonly Applied[];
  hints?: readonly string[];
  summaries?: Summaries;
}

/** The rows of an expression at one moment, with the latest ways in which they were filtered and sorted. */
export class Grid {
  readonly element: Type;
  readonly columns: readonly Column[];
  private readonly key: readonly number[] | null;
  private readonly selections = new Recent<Selection>(SELECTIONS_KEPT);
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
    const { offset = 0, limit = DEFAULT_PAGE_ROWS, sort } = request;
    const { sheet, element, columns } = this;
    const selection = this.chosen(request);
    const selected = selection.rows;
    const total = selected.length;
    const order = sort && this.order(selection, sort.column);
    const rows = Array.from({ length: Math.max(0, Math.min(limit, total - offset)) }, (_, i) => {
      const rank = sort?.descending ? total - 1 - offset - i : offset + i;
      tick();
      return shownRow(elementAt(sheet, element, order ? order.rowAt(rank) : selected[rank]), element, this.key);
    });
    selection.hints ??= hintsOn(selection.filters, selected, sheet.size);
    const { hints } = selection;
    return { columns, isCollection: isCollection(this.expr.type), offset, rows, total, unfiltered: sheet.size, hints };
  }

  summaries(choice: Choice): Summaries {
    const selection = this.chosen(choice);
    const { rows } = selection;
    selection.summaries ??= {
      total: rows.length,
      columns: columnTypes(this.element).map((type, i) => summaryOf(rows, this.sheet.readers[i], type)),
    };
    return selection.summaries;
  }

  /**
   * Work for `inSlices`, which gives all the chosen rows in their order. They stay as they are then, even if the sheet
   * reads a table in place.
   */
  exporting(choice: Choice): () => Exported {
    const { sort } = choice;
    const { readers } = this.sheet;
    const cells = readers.map((): Value[] => []);
    let rows: Int32Array | undefined;
    let order: Order | undefined;
    let rank = 0;
    return () => {
      if (!rows) {
        const selection = this.chosen(choice);
        reserveElements(selection.found * readers.length);
        order = sort && this.order(selection, sort.column);
        rows = selection.rows;
      }
      order?.settle();
      for (; rank < rows.length; rank++) {
        mayPause();
        const row = order ? order.rowAt(sort?.descending ? rows.length - 1 - rank : rank) : rows[rank];
        for (let i = 0; i < readers.length; i++) cells[i].push(readers[i](row));
      }
      return this.exported(cells, rows.length);
    };
  }

  private exported(cells: readonly (readonly Value[])[], length: number): Exported {
    const rowAt = (rank: number) => cells.map((column) => column[rank]);
    return {
      columns: columnTypes(this.element).map((type, i) => ({ name: this.columns[i].name, type })),
      rows: {
        length,
        some(test) {
          for (let rank = 0; rank < length; rank++) if (test(rowAt(rank))) return true;
          return false;
        },
        *[Symbol.iterator]() {
          for (let rank = 0; rank < length; rank++) yield rowAt(rank);
        },
      },
    };
  }

  /** Finds all the rows in one pass. */
  wholeCells({ tokens, columns }: Omit<CellsRequest, 'node'>): WholeCells {
    const { sheet, element } = this;
    for (const column of columns) checkColumn(this.columns, column);
    const hashes = new Set(tokens.map((token) => Number.parseInt(token, 10)));
    const missing = new Set(tokens);
    const found = new Map<string, number>();
    for (let row = 0; row < sheet.size && missing.size > 0; row++) {
      tick();
      const value = elementAt(sheet, element, row);
      const token = hashes.has(hashValue(value)) ? shownRow(value, element, this.key).token : '';
      if (missing.delete(token)) found.set(token, row);
    }
    if (missing.size > 0) throw new Refused(410, 'a row has changed or gone since it was shown');
    const types = columnTypes(element);
    return tokens.map((token) =>
      columns.map((column) => {
        const cell = sheet.readers[column](found.get(token) as number);
        const text = cell === null ? null : showCell(cell, types[column]);
        reserveMemory(text?.length ?? 1);
        return text;
      }),
    );
  }

  /** The positions of the rows that pass. */
  selection(choice: Choice): Int32Array {
    return this.chosen(choice).rows;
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

  private chosen({ search = '', filters = [] }: Choice): Selection {
    const key = JSON.stringify([search, filters]);
    const selection = this.selections.obtain(key, () => {
      const applied = filters.filter(({ text }) => text.trim() !== '').map((filter) => this.applied(filter));
      return { key, filters: applied, rows: new Int32Array(this.sheet.size), tested: 0, found: 0 };
    });
    if (selection.tested < this.sheet.size) this.select(search, selection);
    return selection;
  }

  private applied(filter: Filter): Applied {
    const { column } = filter;
    checkColumn(this.columns, column);
    const type = columnTypes(this.element)[column];
    return { ...readingOf(filter, type), name: this.columns[column].name, type, read: this.sheet.readers[column] };
  }

  private order({ key, rows }: Selection, column: number): Order {
    checkColumn(this.columns, column);
    return this.orders.obtain(`${column}${key}`, () => new Order(rows, this.sheet.readers[column]));
  }

  private select(search: string, selection: Selection): void {
    const { sheet, element, expr } = this;
    const types = columnTypes(element);
    const searched = sheet.readers.flatMap((read, i) => {
      const test = containing(search, types[i]);
      return test ? [{ read, test }] : [];
    });
    const { rows, filters } = selection;
    const passes = ({ read, test }: Pick<Applied, 'read' | 'test'>) => test(read(selection.tested));
    for (; selection.tested < sheet.size; selection.tested++) {
      mayPause();
      if (filters.every(passes) && (search === '' || searched.some(passes))) rows[selection.found++] = selection.tested;
    }
    selection.rows = rows.slice(0, selection.found);
    if (expr.type.kind === 'bag' && expr.kind !== 'table' && sheet.size <= MOST_ROWS_PRESORTED)
      selection.rows.sort((a, b) => compare(elementAt(sheet, element, a), elementAt(sheet, element, b)));
  }
}

export function checkColumn(columns: readonly unknown[], column: number): void {
  if (column >= columns.length)
    throw new Refused(400, `there is no column ${column}: the last is ${columns.length - 1}`);
}
