import type { Value } from '../../core/values/value.ts';
import type { Dictionary } from './dictionary.ts';
import { Numbers } from './numbers.ts';

/**
 * How a value becomes a cell, the one number that a column stores for it. Cells are equal exactly when values are.
 *
 * - `number`: the value itself, or `NULL_CELL`.
 * - `exact`: the same, but a bigint is its dictionary code, placed above the safe integers.
 * - `coded`: the dictionary code.
 */
export type CellKind = 'number' | 'exact' | 'coded';

export const NULL_CELL = Number.NEGATIVE_INFINITY;
const FIRST_BIG_CELL = 2 ** 54;

/** Doubles of this size are four apart, hence the factor. The code `ABSENT` gives a cell that no column holds. */
export function bigCell(code: number): number {
  return FIRST_BIG_CELL + 4 * code;
}

export function bigCode(cell: number): number {
  return (cell - FIRST_BIG_CELL) / 4;
}

/** The dictionary code that a cell holds, or 0. */
export function codeIn(cell: number, kind: CellKind): number {
  if (kind === 'coded') return cell;
  return kind === 'exact' && cell > Number.MAX_SAFE_INTEGER ? bigCode(cell) : 0;
}

/** Stores the texts of a table's column, and may put off giving them codes. */
export interface Intake {
  add(row: number, text: string): void;
  /** As `add`, if the text is one that the column has lately had, and so needs no check. It says whether it was. */
  addRepeat(row: number, text: string): boolean;
  /** Gives every text its code. */
  settle(): void;
}

/** Cells that keep their dictionary codes alive. A row that is not in use holds none. */
export class Column extends Numbers {
  intake: Intake | null = null;

  constructor(
    readonly kind: CellKind,
    readonly dictionary: Dictionary,
  ) {
    super();
  }

  /** A column with pending texts has no `flat`. Once V8 has seen a read past the end here, it would box every double. */
  override at(row: number): number {
    const { flat } = this;
    return row < flat.length ? flat[row] : this.beyondFlat(row);
  }

  get(row: number): Value {
    const cell = this.at(row);
    if (this.kind === 'coded') return this.dictionary.value(cell);
    if (cell === NULL_CELL) return null;
    return this.holdsBig(cell) ? this.dictionary.value(bigCode(cell)) : cell;
  }

  set(row: number, value: Value): void {
    if (typeof value === 'number' && this.narrow) this.put(row, value);
    else this.setCell(row, this.intern(value));
  }

  /** As `set`, for a row that holds nothing. A text that the row `like` has is not looked up. */
  fill(row: number, value: Value, like?: number): void {
    if (typeof value !== 'string' || this.intake === null) this.set(row, value);
    else if (like && this.backing === null && this.dictionary.standsFor(this.flat[like], value))
      this.setCell(row, this.flat[like]);
    else this.intake.add(row, value);
  }

  setCell(row: number, cell: number): void {
    if (this.kind === 'coded' && this.backing === null && this.flat instanceof Int32Array) {
      const former = this.flat[row];
      this.flat[row] = cell;
      this.dictionary.retain(cell | 0);
      if (former > 0) this.dictionary.release(former);
    } else this.setAnyCell(row, cell);
  }

  private setAnyCell(row: number, cell: number): void {
    // Where there are no codes, the old cell is not read, which spares waiting for memory.
    const old = this.mayHoldCodes() ? this.at(row) : 0;
    this.put(row, cell);
    if (this.kind !== 'coded' && !this.holdsBig(cell) && !this.holdsBig(old)) return;
    this.dictionary.retain(codeIn(cell, this.kind));
    this.dictionary.release(codeIn(old, this.kind));
  }

  holds(row: number, value: Value): boolean {
    const cell = this.at(row);
    return this.kind === 'coded' ? this.dictionary.standsFor(cell, value) : this.find(value) === cell;
  }

  /** The cell that `value` would have. If no row anywhere holds the value, it is a cell that no row has. */
  find(value: Value): number {
    if (typeof value === 'number') return value;
    this.intake?.settle();
    return this.cellOfCode(this.dictionary.find(value));
  }

  /** The cell of `value`, which the caller must store unless some row has it already. */
  intern(value: Value): number {
    return typeof value === 'number' ? value : this.cellOfCode(this.dictionary.intern(value));
  }

  /** Lets go of the code that the row may hold. In a stored warehouse it erases a number too. */
  vacate(row: number): void {
    this.backing?.forget?.(row);
    if (this.mayHoldCodes() || this.dictionary.isStored) this.setCell(row, 0);
  }

  differs(a: number, b: number): boolean {
    return this.backing === null ? this.flat[a] !== this.flat[b] : this.at(a) !== this.at(b);
  }

  swap(a: number, b: number): void {
    const cell = this.at(a);
    this.put(a, this.at(b));
    this.put(b, cell);
  }

  /** A stored column is not read for this. The few young codes in it stay counted, and a sweep finds them. */
  clear(): void {
    if (this.backing === null && this.mayHoldCodes()) {
      const { flat, kind, dictionary } = this;
      for (let i = 0; i < flat.length; i++) if (flat[i] !== 0) dictionary.release(codeIn(flat[i], kind));
    }
    this.data = new Int32Array(0);
  }

  override copy(other: Numbers): void {
    this.vacate(0);
    super.copy(other);
    this.forEachCode((code) => this.dictionary.retain(code));
  }

  override bytes(): number {
    let bytes = super.bytes() + (this.backing?.bytes?.() ?? 0);
    if (this.backing === null) {
      this.forEachCode((code) => {
        bytes += this.dictionary.shareOfBytes(code);
      });
    }
    return bytes;
  }

  /** It leaves out the stored pages, which have no young code. */
  private forEachCode(visit: (code: number) => void): void {
    if (!this.mayHoldCodes()) return;
    for (const cells of this.backing?.changes() ?? [this.flat])
      for (let i = 0; i < cells.length; i++) visit(codeIn(cells[i], this.kind));
  }

  private cellOfCode(code: number): number {
    return this.kind === 'coded' ? code : code === 0 ? NULL_CELL : bigCell(code);
  }

  holdsBig(cell: number): boolean {
    return cell > Number.MAX_SAFE_INTEGER && this.kind === 'exact';
  }

  mayHoldCodes(): boolean {
    return this.kind === 'coded' || (this.kind === 'exact' && !this.narrow);
  }
}

/**
 * For each `i` below `count`, gives the row `rows[i]` of `target` the cell that `source` has at `places[i]`. The rows must
 * hold no codes. The cache misses of these tight loops overlap, unlike those of a row at a time.
 */
export function fillFrom(target: Column, source: Column, rows: Int32Array, places: Int32Array, count: number): void {
  const { flat, dictionary } = target;
  const cells = source.flat;
  const isInMemory = target.backing === null && source.backing === null;
  if (isInMemory && flat instanceof Int32Array && cells instanceof Int32Array) {
    for (let i = 0; i < count; i++) flat[rows[i]] = cells[places[i]];
    if (target.kind === 'coded') for (let i = 0; i < count; i++) dictionary.retain(cells[places[i]]);
  } else if (isInMemory && flat instanceof Float64Array && target.kind !== 'coded') {
    for (let i = 0; i < count; i++) {
      const cell = cells[places[i]];
      flat[rows[i]] = cell;
      if (target.holdsBig(cell)) dictionary.retain(bigCode(cell));
    }
  } else for (let i = 0; i < count; i++) target.setCell(rows[i], source.at(places[i]));
}
