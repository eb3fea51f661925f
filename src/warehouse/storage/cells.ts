// The cell that is stored for a value depends on its column's type:
//
//   Float, Date                   The number, or days since 1970. Null is minus infinity.
//   Int, Decimal(s), Timestamp    The same, for the number, its digits, or microseconds since 1970. Beyond 2^53, it is
//                                 2^54 + 4 * its code.
//   Any other                     A code: 0 is null, 1 false and 2 true. On a page, any other is the dictionary's. In a
//                                 blob, 3 + n is the nth of its values, from 0.

import type { Value } from '../../core/values/value.ts';
import { bigCell, bigCode, Column } from '../../engine/state/column.ts';
import { FIRST_CODE } from '../../engine/state/dictionary.ts';
import type { NumberArray, Numbers } from '../../engine/state/numbers.ts';

/** Cells in a log or a chunk, which do not rely on the dictionary. Their codes count in `values`, from `FIRST_CODE`. */
export interface Cells {
  readonly cells: NumberArray;
  readonly values: Value[];
}

/** The cells of `rows`, with 0 for those that are not in use. */
export function cellsOf(numbers: Numbers, rows: Int32Array, weights: Numbers): Cells {
  const cells = numbers.narrow ? new Int32Array(rows.length) : new Float64Array(rows.length);
  for (let i = 0; i < rows.length; i++) if (weights.at(rows[i]) !== 0) cells[i] = numbers.at(rows[i]);
  const values: Value[] = [];
  if (numbers instanceof Column && numbers.mayHoldCodes()) {
    const local = new Map<number, number>();
    recode(numbers, cells, (code) => {
      if (!local.has(code)) local.set(code, FIRST_CODE + values.push(numbers.dictionary.value(code)) - 1);
      return local.get(code) as number;
    });
  }
  return { cells, values };
}

/** Fills rows that hold nothing yet, from `firstRow` on. */
export function loadCells(numbers: Numbers, firstRow: number, stored: Cells): void {
  if (stored.cells instanceof Float64Array) numbers.widen();
  if (numbers instanceof Column) adopt(numbers, stored);
  numbers.data.set(stored.cells, firstRow);
}

export function writeCells(column: Column, rows: NumberArray, stored: Cells): void {
  adopt(column, stored);
  for (let i = 0; i < rows.length; i++) {
    column.vacate(rows[i]);
    column.put(rows[i], stored.cells[i]);
  }
}

/** Gives the cells this process's codes, each retained once for each cell that has it. */
function adopt(column: Column, { cells, values }: Cells): void {
  if (values.length === 0) return;
  const { dictionary } = column;
  const codes = Int32Array.from(values, (value) => dictionary.intern(value));
  recode(column, cells, (local) => {
    dictionary.retain(codes[local - FIRST_CODE]);
    return codes[local - FIRST_CODE];
  });
}

function recode(column: Column, cells: NumberArray, change: (code: number) => number): void {
  const isCoded = column.kind === 'coded';
  for (let i = 0; i < cells.length; i++) {
    if (isCoded && cells[i] >= FIRST_CODE) cells[i] = change(cells[i]);
    else if (column.holdsBig(cells[i])) cells[i] = bigCell(change(bigCode(cells[i])));
  }
}
