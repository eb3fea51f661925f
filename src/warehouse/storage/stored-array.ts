import { HEADER } from '../../engine/state/arena.ts';
import type { CellKind } from '../../engine/state/column.ts';
import { type Backing, type NumberArray, type Numbers, PAGE_BITS, PAGE_LENGTH } from '../../engine/state/numbers.ts';
import type { PageCache, Resident } from './page-cache.ts';
import { decodePage, encodePage } from './page-codec.ts';
import { encodePages } from './page-encoding.ts';
import type { PageFile } from './page-file.ts';

const IN_PAGE = PAGE_LENGTH - 1;
/** Reading a page takes as long as this many uses of a number lose by going through pages. */
const USES_PER_PAGE = 256;

/** The kind of a column's cells, or the kinds of an arena's entries. No other array holds dictionary codes. */
export type Holding = CellKind | readonly CellKind[] | null;

/** Pages past the `extent` are not stored, and hold zeros. */
export type ArrayRecord = readonly [id: number, length: number, isNarrow: boolean, extent: number, holding: Holding];

/**
 * Backs an array by its pages in the file. It has single pages in memory, until half of them have been wanted, and
 * often. Then the array gets them all as its `flat`, and is read as quickly as one that was never stored.
 */
export class StoredArray implements Backing, Resident {
  /** It reads the pages of the array that it is a copy of, and must not be saved until `settleLoan`. */
  isBorrowed = false;
  private pages: (NumberArray | undefined)[] = [];
  private residentPages: number[] = [];
  /** The changed pages, twice: for a quick test by number, and as a list that is no longer than the change. */
  private isChanged: (true | undefined)[] = [];
  private changedPages: number[] = [];
  /** How many more numbers may be read from pages before it is asked whether to load them all. */
  private patience: number;

  /** While it `isExposed`, `flat` may have been written anywhere. */
  constructor(
    private readonly file: PageFile,
    private readonly cache: PageCache,
    private readonly numbers: Numbers,
    public id: number,
    private extent: number,
    private isExposed: boolean,
  ) {
    numbers.unpack();
    numbers.backing = this;
    this.patience = USES_PER_PAGE * (extent >> 1);
    cache.residents.add(this);
    cache.noteWhole(this.wholeBytes);
  }

  get hasPages(): boolean {
    return this.numbers.length > 0;
  }

  get wholeBytes(): number {
    return this.numbers.flat.byteLength;
  }

  get changedBytes(): number {
    const { flat } = this.numbers;
    return flat.length > 0 ? 0 : this.changedPages.length * PAGE_LENGTH * flat.BYTES_PER_ELEMENT;
  }

  at(index: number): number {
    if (--this.patience < 0) this.loadIfMostlyRead();
    return (this.pages[index >> PAGE_BITS] ?? this.pageAt(index))[index & IN_PAGE] ?? 0;
  }

  put(index: number, number: number): void {
    const { numbers } = this;
    const at = index >> PAGE_BITS;
    if (numbers.at(index) === number) return;
    if (numbers.flat.length > 0) numbers.flat[index] = number;
    else {
      if (!numbers.narrow && this.pages[at] instanceof Int32Array) this.pages[at] = new Float64Array(this.pages[at]);
      (this.pages[at] as NumberArray)[index & IN_PAGE] = number;
    }
    if (this.isChanged[at]) return;
    this.isChanged[at] = true;
    this.changedPages.push(at);
    this.cache.changes++;
  }

  pageAt(index: number): NumberArray {
    const { cache } = this;
    const at = index >> PAGE_BITS;
    const resident = this.residentPage(at);
    if (resident) return resident;
    const page = this.allocate(PAGE_LENGTH);
    cache.makeRoom(page.byteLength);
    if (at < this.extent) {
      decodePage(this.file.read(this.id, at), page);
      cache.reads++;
    }
    this.residentPages.push(at);
    this.pages[at] = page;
    return page;
  }

  load(mayChange: boolean): void {
    const { numbers, pages } = this;
    if (numbers.flat.length < numbers.length) {
      const flat = this.allocate(numbers.length);
      const take = (at: number, bytes: Buffer) => {
        this.cache.reads++;
        if (!pages[at]) decodePage(bytes, flat.subarray(at * PAGE_LENGTH, (at + 1) * PAGE_LENGTH));
      };
      // One query for all pages is quicker than one for each, unless many are here already.
      if (4 * this.residentPages.length < this.extent) this.file.readAll(this.id, this.extent, take);
      else for (let at = 0; at < this.extent; at++) if (!pages[at]) take(at, this.file.read(this.id, at));
      for (const at of this.residentPages) {
        const room = flat.length - at * PAGE_LENGTH;
        if (room > 0) flat.set((pages[at] as NumberArray).subarray(0, room), at * PAGE_LENGTH);
      }
      numbers.flat = flat;
      this.pages = [];
      this.residentPages = [];
      this.cache.noteWhole(flat.byteLength);
    }
    if (!mayChange || this.isExposed) return;
    this.isExposed = true;
    this.cache.changes += this.extent;
  }

  lend(copy: Numbers): boolean {
    const { numbers, cache, changedPages } = this;
    if (this.isExposed) return false;
    // What subscribers follow must be in memory, and copying it is far quicker than decoding it again.
    copy.data = cache.pins.size > 0 ? numbers.flat.slice() : this.allocate(0);
    copy.length = numbers.length;
    const borrower = new StoredArray(this.file, cache, copy, this.id, this.extent, false);
    for (const [i, changed] of copy.flat.length > 0 ? [] : this.changes().entries()) {
      const page = this.allocate(PAGE_LENGTH);
      page.set(changed);
      borrower.pages[changedPages[i]] = page;
      borrower.residentPages.push(changedPages[i]);
    }
    [borrower.isChanged, borrower.changedPages] = [this.isChanged.slice(), [...changedPages]];
    borrower.isBorrowed = true;
    cache.changes += changedPages.length;
    return true;
  }

  /** Makes the borrowed pages its own or, if they are still needed, reads them all and becomes an array in memory. */
  settleLoan(takesOver: boolean): void {
    this.isBorrowed = false;
    if (!takesOver) this.numbers.data = this.numbers.all;
  }

  changes(): NumberArray[] {
    if (this.isExposed) return [this.numbers.flat];
    return this.changedPages.map((at) => this.residentPage(at) as NumberArray);
  }

  detach(): void {
    this.cache.residents.delete(this);
  }

  dropPages(): void {
    for (const at of this.residentPages) if (!this.isChanged[at]) this.pages[at] = undefined;
    this.residentPages = this.residentPages.filter((at) => this.isChanged[at]);
  }

  dropWhole(): void {
    if (!this.isExposed && this.changedPages.length === 0) this.numbers.flat = this.allocate(0);
  }

  /** Writes the pages that may have changed. Every page below the extent is stored, so that a lost one is noticed. */
  save(holding: Holding): ArrayRecord {
    const { numbers, extent } = this;
    const changed = this.isExposed
      ? Array.from({ length: Math.ceil(numbers.length / PAGE_LENGTH) }, (_, at) => at)
      : this.changedPages.sort((a, b) => a - b);
    const last = changed.findLast((at) => at < extent || !isBlank(this.residentPage(at) as NumberArray)) ?? -1;
    const periods = periodsOf(holding);
    const store = (at: number, bytes: Buffer) => this.file.write(this.id, at, bytes, at >= extent);
    const write = (at: number) => store(at, encodePage(this.residentPage(at) ?? this.allocate(0), periods));
    for (const at of changed) if (at < extent) write(at);
    if (numbers.flat.length > 0 && last >= extent) {
      encodePages(numbers.flat, [extent, last + 1], periods, store);
      this.extent = last + 1;
    }
    for (; this.extent <= last; this.extent++) write(this.extent);
    this.isExposed = false;
    this.isChanged = [];
    this.changedPages = [];
    return [this.id, numbers.length, numbers.narrow, this.extent, holding];
  }

  private loadIfMostlyRead(): void {
    const { extent, numbers } = this;
    this.patience = PAGE_LENGTH;
    if (2 * (this.residentPages.length + 1) > extent && this.cache.hasRoomForWhole(numbers.bytes())) this.load(false);
  }

  private residentPage(at: number): NumberArray | undefined {
    const { flat } = this.numbers;
    return flat.length > 0 ? flat.subarray(at * PAGE_LENGTH, (at + 1) * PAGE_LENGTH) : this.pages[at];
  }

  private allocate(length: number): NumberArray {
    return this.numbers.narrow ? new Int32Array(length) : new Float64Array(length);
  }
}

/** Trees repeat with each entry, or with each node where groups have one entry. Other arrays may hold pairs. */
function periodsOf(holding: Holding): number[] {
  return Array.isArray(holding) ? [holding.length + 1, HEADER + holding.length + 1] : [1, 2];
}

function isBlank(page: NumberArray): boolean {
  for (let i = 0; i < page.length; i++) if (page[i] !== 0) return false;
  return true;
}
