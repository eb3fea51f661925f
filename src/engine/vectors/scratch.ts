import { type CellKind, Column } from '../state/column.ts';
import type { Dictionary } from '../state/dictionary.ts';
import { type NumberArray, type Numbers, PAGE_LENGTH } from '../state/numbers.ts';
import { areInts, findSpan, gatherDoubles, gatherInts } from './kernels.ts';
import { withSlab } from './slab.ts';

/** A cell for each binding of a chunk, as a column would store it. */
export type Vector = Int32Array | Float64Array;

interface Maker<T extends Vector> {
  readonly BYTES_PER_ELEMENT: number;
  new (length: number): T;
  new (buffer: ArrayBuffer, start: number, length: number): T;
}

/** Copying so many cells to the slab costs about as much as reading one where it is. */
const COPIED_FOR_EACH = 16;
/** The share of the slab that arrays which last for a whole load may take. */
const LASTING_SHARE = 0.75;

/**
 * Gives out arrays in the slab, or elsewhere once that is full. A vector holds anything at first, and is valid until the
 * innermost `during` ends.
 */
export class Scratch {
  /** Places that are known to ascend, which spares a search for the least and the greatest. */
  ascending: Int32Array | null = null;
  /** Vectors lie below `taken`, and lasting arrays from `ceiling` on. */
  private taken = 0;
  private ceiling: number;
  private readonly columns: Column[] = [];
  private readonly span: Int32Array;

  constructor(
    private readonly slab: ArrayBuffer,
    readonly dictionary: Dictionary,
  ) {
    this.ceiling = slab.byteLength;
    this.span = this.ints(2);
  }

  during(work: () => void): void {
    const { columns, taken } = this;
    const { length } = columns;
    try {
      work();
    } finally {
      this.taken = taken;
      while (columns.length > length) columns.pop()?.clear();
    }
  }

  ints(length: number): Int32Array {
    return this.vector<Int32Array>(Int32Array, length);
  }

  doubles(length: number): Float64Array {
    return this.vector<Float64Array>(Float64Array, length);
  }

  /** A longer copy, filled up with zeros, which is valid until the load ends. */
  grown<T extends Vector>(array: T, length: number): T {
    const Kind = array.constructor as Maker<T>;
    const start = (this.ceiling - length * Kind.BYTES_PER_ELEMENT) & ~7;
    const fits = length < this.ceiling && start >= Math.max(this.taken, (1 - LASTING_SHARE) * this.slab.byteLength);
    const copy = fits ? new Kind(this.slab, start, length) : new Kind(length);
    if (fits) {
      this.ceiling = start;
      copy.fill(0, array.length);
    }
    copy.set(array);
    return copy;
  }

  /** For computed cells, whose dictionary codes it holds. */
  column(kind: CellKind, length: number): Column {
    const column = new Column(kind, this.dictionary);
    column.resize(length);
    this.columns.push(column);
    return column;
  }

  /** The cells as a vector in the slab. */
  resident(cells: NumberArray): Vector {
    if (cells.buffer === this.slab) return cells as Vector;
    const copy = cells instanceof Float64Array ? this.doubles(cells.length) : this.ints(cells.length);
    copy.set(cells);
    return copy;
  }

  /** As `resident`, if that pays for so many reads. */
  forReading(numbers: NumberArray, reads: number): Int32Array {
    return (this.paysToCopy(numbers.length, reads) ? this.resident(numbers) : numbers) as Int32Array;
  }

  widened(cells: Vector): Float64Array {
    if (cells instanceof Float64Array) return cells;
    const doubles = this.doubles(cells.length);
    doubles.set(cells);
    return doubles;
  }

  /** The cells at these places. Those that lie close together outside the slab are copied there first. */
  gather(cells: NumberArray, places: Int32Array): Vector {
    const { length } = places;
    const out = cells instanceof Float64Array ? this.doubles(length) : this.ints(length);
    const { taken, span } = this;
    let source = cells;
    let first = 0;
    if (cells.buffer !== this.slab && length > 0) {
      if (places === this.ascending) span.set([places[0], places[length - 1]]);
      else if (cells.length <= 2 * length) span.set([0, cells.length - 1]);
      else findSpan(places, span);
      if (this.paysToCopy(span[1] - span[0], length)) {
        first = span[0];
        source = this.resident(cells.subarray(first, span[1] + 1));
      }
    }
    gatherInto(source, first, places, out);
    this.taken = taken;
    return out;
  }

  /** Whether the rows are known to follow one another. */
  isRun(rows: Vector): boolean {
    return rows === this.ascending && rows[rows.length - 1] - rows[0] === rows.length - 1;
  }

  /** As `gather`. Of a stored array it reads only the pages that it needs, or nearly so. */
  read(numbers: Numbers, rows: Int32Array): Vector {
    const span = rows[rows.length - 1] + 1 - rows[0];
    // Reading a page of pending texts would give them all their codes.
    const ascends = rows === this.ascending && (numbers.flat.length > 0 || this.dictionary.isStored);
    const isRun = ascends && this.isRun(rows);
    if (numbers.flat.length > 0 && !isRun) return this.gather(numbers.flat, rows);
    const cells = numbers.narrow ? this.ints(rows.length) : this.doubles(rows.length);
    if (isRun) copyRun(numbers, rows[0], cells);
    else if (ascends && this.paysToCopy(span, rows.length)) {
      this.during(() => {
        const run = numbers.narrow ? this.ints(span) : this.doubles(span);
        copyRun(numbers, rows[0], run);
        gatherInto(run, rows[0], rows, cells);
      });
    } else for (let i = 0; i < rows.length; i++) cells[i] = numbers.at(rows[i]);
    return cells;
  }

  private paysToCopy(length: number, reads: number): boolean {
    return length <= COPIED_FOR_EACH * reads && this.taken + 8 * length < this.ceiling;
  }

  private vector<T extends Vector>(Kind: Maker<T>, length: number): T {
    const { taken } = this;
    const end = taken + length * Kind.BYTES_PER_ELEMENT;
    if (end > this.ceiling) return new Kind(length);
    this.taken = (end + 7) & ~7;
    return new Kind(this.slab, taken, length);
  }
}

/** Nothing that the scratch gives out may be kept after `work`. */
export function withScratch(dictionary: Dictionary, work: (scratch: Scratch) => void): void {
  withSlab((slab) => {
    const scratch = new Scratch(slab, dictionary);
    scratch.during(() => work(scratch));
  });
}

/** For reading the cells as those of a column. It holds no codes of its own. */
export function columnOver(kind: CellKind, dictionary: Dictionary, cells: Vector): Column {
  const column = new Column(kind, dictionary);
  column.data = cells;
  return column;
}

/** A copy of this length that outlasts the load, in four bytes each if all the cells fit. */
export function compacted(cells: Float64Array, length: number): NumberArray {
  const copy = areInts(cells) ? new Int32Array(length) : new Float64Array(length);
  copy.set(cells);
  return copy;
}

function gatherInto(cells: NumberArray, first: number, places: Int32Array, out: Vector): void {
  if (out instanceof Int32Array) gatherInts(cells as Int32Array, first, places, out);
  else gatherDoubles(cells as Float64Array, first, places, out);
}

function copyRun(numbers: Numbers, first: number, out: Vector): void {
  for (let at = 0; at < out.length; ) {
    const cells = cellsFrom(numbers, first + at, out.length - at);
    out.set(cells, at);
    at += cells.length;
  }
}

/** Up to `most` cells. Of a stored array, they are those on one page. */
export function cellsFrom({ flat, backing }: Numbers, from: number, most: number) {
  if (flat.length > 0 || !backing) return flat.subarray(from, from + most);
  const start = from % PAGE_LENGTH;
  return backing.pageAt(from - start).subarray(start, Math.min(start + most, PAGE_LENGTH));
}
