// A grid is a sheet or a database's table. Unlike a CSV file, it says of each cell whether that is text or a number.
// Unlike a Parquet file, it gives no type to a column.
import { decimalToString, floatToDecimal } from '../../../core/values/decimal.ts';
import { type Cells, QUOTED, UNQUOTED } from '../cells/cells.ts';
import type { Input } from '../format.ts';
import type { Heading } from '../headers.ts';

export type Cell = Content & {
  /** It is the stored result of a formula, in a workbook that says it has yet to be computed. */
  readonly mayBeStale?: true;
};

type Content =
  /** Read as it would be in a CSV file. */
  | { readonly kind: 'text'; readonly text: string }
  /**
   * A number, date or Bool in its plain spelling, whatever the options say. A `float` makes an inferred column a
   * Float. `exact` is another spelling for a column of `Int`s or decimals, such as `1` for `true`.
   */
  | { readonly kind: 'value' | 'float'; readonly text: string; readonly exact?: string }
  /** An error cell, a BLOB or the like. It fails unless its text stands for null, which the default hint offers. */
  | { readonly kind: 'fault'; readonly text: string; readonly problem: string; readonly hint?: string };

export interface Row {
  readonly line: number;
  readonly cells: readonly (Cell | undefined)[];
}

export interface Grid extends Heading {
  /** A database tells null from the empty text, has no stray rows, and writes decimals with a point. */
  readonly isDatabase: boolean;
  /** The file has no way to write a number but as text, so `2.5` and `2.50` are one number, as in a CSV file. */
  readonly isAllText?: true;
  /** The positions of the columns in which text is never inferred to be a number or a Bool. */
  readonly textual?: ReadonlySet<number>;
  /** One pass over the rows below the header, in batches. With `reject`, a row that is too long goes there. */
  rows(listeners?: Pick<Input, 'reject' | 'tally'>): AsyncIterable<readonly Row[]> | Iterable<readonly Row[]>;
}

export type GridInput = Pick<Input, 'options' | 'sample' | 'reject' | 'tally'>;

/** A double keeps every number of this many digits. */
export const DOUBLE_DIGITS = 15;
const LONGEST_PLAIN = 40;

/** The number as a decimal of at least `scale` places, or as a Float if its digits show it to be one. */
export function numberCell(number: number, scale: number): Cell {
  const text = String(number);
  if (text.length > DOUBLE_DIGITS && shownDigits(number) !== number) return { kind: 'float', text };
  const plain = text.includes('e') ? decimalToString(floatToDecimal(number)) : text;
  return plain.length > LONGEST_PLAIN ? { kind: 'float', text } : { kind: 'value', text: padded(plain, scale) };
}

/** The number at the 15 digits that a double always keeps, and a spreadsheet shows. */
export function shownDigits(number: number): number {
  return Number(number.toPrecision(DOUBLE_DIGITS));
}

export function padded(plain: string, scale: number): string {
  if (scale === 0) return plain;
  const [whole, fraction = ''] = plain.split('.');
  return `${whole}.${fraction.padEnd(scale, '0')}`;
}

/** Shows one text at a time, as cell 0, to the code that reads the cells of CSV files. */
export class LoneCell implements Cells {
  bytes = Buffer.alloc(1024);
  readonly starts = new Int32Array(1);
  readonly ends = new Int32Array(1);
  readonly quoting = new Uint8Array(1);
  serial = 0;
  private line = 0;

  constructor(readonly file: string) {}

  holding(text: string | undefined, line: number): this {
    if (text && 3 * text.length > this.bytes.length) this.bytes = Buffer.alloc(6 * text.length);
    this.ends[0] = text ? this.bytes.write(text) : 0;
    this.quoting[0] = text === undefined ? UNQUOTED : QUOTED;
    this.line = line;
    this.serial++;
    return this;
  }

  unescaped(written: string): string {
    return written;
  }

  lineOf(): number {
    return this.line;
  }
}
