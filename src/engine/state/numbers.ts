// The array that all state is made of. In memory it is one typed array. In a stored warehouse it may instead have a
// `Backing`, which reads a page when a number on it is first wanted, and remembers which pages have changed.
//
// So there are three ways in. `at` and `put` touch one page, and are for whatever a single change does. `all` and `data`
// bring in every page, and are for loops over everything. All are always right: the wrong one only costs time.

export type NumberArray = Uint8Array | Int32Array | Float64Array;

/** Holds the numbers of one array that has been stored, or those of a column with pending texts. */
export interface Backing {
  at(index: number): number;
  put(index: number, number: number): void;
  /** Fills the array's `flat`. With `mayChange`, any number may be written there without a word. */
  load(mayChange: boolean): void;
  /** The numbers of the page that has this index, to be read at once. The page begins at a multiple of `PAGE_LENGTH`. */
  pageAt(index: number): NumberArray;
  /** Gives `copy` the same numbers without reading any, if it can, and says whether it did. */
  lend(copy: Numbers): boolean;
  /** The pages that differ from the stored ones. */
  changes(): NumberArray[];
  /** The array no longer has the stored numbers, which stay in the file. */
  detach(): void;
  /** The number will not be read again before it is written. */
  forget?(index: number): void;
  /** The memory that it takes beside the numbers. */
  bytes?(): number;
}

export const PAGE_BITS = 10;
export const PAGE_LENGTH = 1 << PAGE_BITS;

const BYTE_BITS = 0xff;
const ALL_BITS = -1;

/** Numbers that are 0 until they are written: four bytes each, until one needs eight. Packed ones start at one byte. */
export class Numbers {
  /** All the numbers, or none while the backing has them. Generated code reads it, and calls `at` for what it lacks. */
  flat: NumberArray = new Int32Array(0);
  length = 0;
  /** Whether no number takes eight bytes. */
  narrow = true;
  backing: Backing | null = null;
  /** The bits that a narrow array keeps of a number. */
  protected bits = ALL_BITS;

  /** All the numbers, to be read. It is valid until the array is resized or widened, or the transaction ends. */
  get all(): NumberArray {
    this.backing?.load(false);
    return this.flat;
  }

  /** As `all`, but they may be written too. */
  get data(): NumberArray {
    this.unpack();
    this.backing?.load(true);
    return this.flat;
  }

  set data(numbers: NumberArray) {
    this.backing?.detach();
    this.backing = null;
    this.flat = numbers;
    this.length = numbers.length;
    this.narrow = !(numbers instanceof Float64Array);
    this.bits = numbers instanceof Uint8Array ? BYTE_BITS : ALL_BITS;
  }

  /** It is so short that V8 inlines it everywhere. */
  at(index: number): number {
    return this.flat[index] ?? this.beyondFlat(index);
  }

  /** The usual case has a store of its own, where V8 sees one kind of array, and is small enough to inline. */
  put(index: number, number: number): void {
    if (this.narrow && (number & this.bits) === number && this.backing === null) this.flat[index] = number;
    else this.putAny(index, number);
  }

  /** Makes every number 0, and gives each one byte until some number is not from 0 to 255. */
  startPacked(): void {
    this.data = new Uint8Array(this.length);
  }

  /** An array must be unpacked before it gets a backing. */
  unpack(): void {
    if (this.bits === BYTE_BITS) this.data = new Int32Array(this.flat);
  }

  widen(): void {
    if (this.narrow) this.flat = new Float64Array(this.flat);
    this.bits = ALL_BITS;
    this.narrow = false;
  }

  /** Growing reads no page. */
  resize(length: number): void {
    if (length < this.length) this.data = resized(length === 0 ? this.flat : this.all, length);
    else if (this.flat.length > 0 || this.backing === null) this.flat = resized(this.flat, length);
    this.length = length;
  }

  copy(other: Numbers): void {
    if (!other.backing?.lend(this)) this.data = other.all.slice();
  }

  bytes(): number {
    return this.length * (this.narrow ? this.flat.BYTES_PER_ELEMENT : 8);
  }

  protected beyondFlat(index: number): number {
    return this.backing?.at(index) ?? 0;
  }

  private putAny(index: number, number: number): void {
    if (this.narrow && (number | 0) !== number) this.widen();
    else this.unpack();
    if (this.backing === null) this.flat[index] = number;
    else this.backing.put(index, number);
  }
}

/** Numbers that all fit in 32 bits. With methods of their own, V8 sees one kind of array and keeps them as integers. */
export class Integers extends Numbers {
  constructor(length = 0) {
    super();
    if (length > 0) this.resize(length);
  }

  override at(index: number): number {
    return this.flat[index] ?? this.beyondFlat(index);
  }

  protected override beyondFlat(index: number): number {
    return super.beyondFlat(index) | 0;
  }

  override put(index: number, number: number): void {
    if (this.backing === null) this.flat[index] = number;
    else this.backing.put(index, number);
  }
}

/**
 * Large arrays all begin at the same place in a page of memory, so the cells of one row would compete for one set of the
 * processor's cache. Each therefore starts a few cache lines further on than the one before.
 */
const LEAST_STAGGERED = 8192;
let stagger = 0;

/** A copy with another length: cut, or filled up with zeros. */
export function resized<T extends NumberArray>(array: T, length: number): T {
  const Kind = array.constructor as new (from: ArrayBuffer | number, start?: number) => T;
  stagger = (stagger + 448) % 4096;
  const copy =
    length < LEAST_STAGGERED
      ? new Kind(length)
      : new Kind(new ArrayBuffer(stagger + length * array.BYTES_PER_ELEMENT), stagger);
  copy.set(array.length > length ? array.subarray(0, length) : array);
  return copy;
}
