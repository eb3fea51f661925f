import { totalmem } from 'node:os';
import { PAGE_LENGTH } from '../../engine/state/numbers.ts';

const MOST_PAGE_BYTES = PAGE_LENGTH * Float64Array.BYTES_PER_ELEMENT;

/** In bytes: what may be in memory of pages that were read one by one, and of arrays that were read whole. */
export const CACHE_LIMITS = {
  pages: 2 ** 28,
  whole: Math.min(totalmem(), process.constrainedMemory() || Number.POSITIVE_INFINITY) / 4,
};

/** Has in memory some of what the file holds. */
export interface Resident {
  /** The bytes of the array, if it is in memory whole. */
  readonly wholeBytes: number;
  /** The bytes of its single pages that have changed. They stay in memory until a checkpoint. */
  readonly changedBytes?: number;
  /** Lets go of the single pages that have not changed. This may be called at any time. */
  dropPages(): void;
  /** Lets go of the whole array, unless it has changed. Nobody may be in the middle of using it. */
  dropWhole(): void;
}

/** Bounds the memory that unchanged pages take. At the limit it drops them all, and those in use are read again. */
export class PageCache {
  readonly residents = new Set<Resident>();
  /** While there are any, only `renewPinned` drops anything. */
  readonly pins = new Set<object>();
  /** How many pages have been read, and how many wait for a checkpoint. */
  reads = 0;
  changes = 0;
  private pageBytes = 0;
  /** This also counts arrays that have been let go since the last `rest`. */
  private wholeBytes = 0;
  /** Changed pages have outlasted a dropping, and are no longer counted. */
  private hasUncounted = false;
  /** What was in memory after the last `renewPinned`. */
  private pinned = { pages: 0, whole: 0 };

  /** Comes before a page is taken in. */
  makeRoom(bytes: number): void {
    this.pageBytes += bytes;
    if (this.pageBytes <= CACHE_LIMITS.pages || this.pins.size > 0) return;
    this.dropPages();
    this.pageBytes = bytes;
  }

  hasRoomForWhole(bytes: number): boolean {
    return this.wholeBytes + bytes <= CACHE_LIMITS.whole;
  }

  noteWhole(bytes: number): void {
    this.wholeBytes += bytes;
  }

  /** Whether only a checkpoint can bring it back within its limits. */
  get isOverfull(): boolean {
    if (this.changes * MOST_PAGE_BYTES <= CACHE_LIMITS.pages) return false;
    const changedBytes = [...this.residents].reduce((sum, it) => sum + (it.changedBytes ?? 0), 0);
    return changedBytes > CACHE_LIMITS.pages || this.totalOfWhole() > CACHE_LIMITS.whole;
  }

  /** Comes between transactions. */
  rest(): void {
    if (this.pins.size > 0) return;
    if (this.hasUncounted && this.changes === 0) this.dropPages();
    if (this.hasRoomForWhole(0)) return;
    if (this.totalOfWhole() > CACHE_LIMITS.whole) for (const resident of this.residents) resident.dropWhole();
    this.wholeBytes = this.totalOfWhole();
  }

  /** Comes at the start of a transaction. If more than a limit has gathered, it drops all, and `read` reads what must stay. */
  renewPinned(read: () => void): void {
    const { pages, whole } = this.pinned;
    if (this.pins.size === 0) return;
    if (this.wholeBytes > whole + CACHE_LIMITS.whole) this.wholeBytes = this.totalOfWhole();
    if (this.pageBytes <= pages + CACHE_LIMITS.pages && this.wholeBytes <= whole + CACHE_LIMITS.whole) return;
    this.dropPages();
    for (const resident of this.residents) resident.dropWhole();
    this.wholeBytes = this.totalOfWhole();
    read();
    this.pinned = { pages: this.pageBytes, whole: this.wholeBytes };
  }

  private dropPages(): void {
    for (const resident of this.residents) resident.dropPages();
    this.pageBytes = 0;
    this.hasUncounted = this.changes > 0;
  }

  private totalOfWhole(): number {
    return [...this.residents].reduce((sum, { wholeBytes }) => sum + wholeBytes, 0);
  }
}
