// Structures to and from the file. An image is a structure's small values, and a record of each of its arrays, whose
// pages are stored apart. So restoring reads no page, and saving again writes only those that have changed.
//
// An image is `[small values, [[array id, length, whether all fit 32 bits, stored pages, holding], …]]`. Pages past
// the stored ones hold zeros. `holding` says how the cells hold codes: "coded" or "exact" for a column, a list of kinds
// for the nodes of trees, and otherwise null.

import { invariant } from '../../core/values/invariant.ts';
import type { Value } from '../../core/values/value.ts';
import { Arena } from '../../engine/state/arena.ts';
import type { ByteDictionary } from '../../engine/state/byte-dictionary.ts';
import { Column } from '../../engine/state/column.ts';
import type { Image } from '../../engine/state/image.ts';
import { Numbers } from '../../engine/state/numbers.ts';
import type { WarehouseFile } from './file.ts';
import { PageCache } from './page-cache.ts';
import { PageFile } from './page-file.ts';
import { type ArrayRecord, type Holding, StoredArray } from './stored-array.ts';
import { StoredValues, VALUES_ARRAY } from './stored-values.ts';

export type SavedImage = readonly [values: readonly Value[], arrays: readonly ArrayRecord[]];

/** Names what a structure is made of. */
export type Describe = (image: Image) => void;

const DICTIONARY_PART = 'dictionary';
/** The id of an array whose pages have gone to another. */
const NO_ARRAY = -1;

export function arraysOf([, arrays]: SavedImage): number[] {
  return arrays.map(([id]) => id);
}

export class Images {
  readonly pages: PageFile;
  readonly cache = new PageCache();
  /** How many bytes of the dictionary's values the last checkpoint wrote. */
  valueBytes = 0;
  private values!: StoredValues;
  /** Ids are never given twice. */
  private lastArray = VALUES_ARRAY;

  constructor(
    private readonly file: WarehouseFile,
    readonly dictionary: ByteDictionary,
    onFailure: () => void,
  ) {
    this.pages = new PageFile(file, onFailure);
    dictionary.isStored = true;
  }

  /** Starts from a checkpoint, if the file has one. Nothing may hold a code of the dictionary, which is replaced. */
  reset(checkpoint: number, hasPages: boolean): void {
    const { dictionary, cache, pages } = this;
    [pages.checkpoint, pages.isOutdated] = [checkpoint, false];
    cache.residents.clear();
    cache.changes = 0;
    dictionary.clear();
    dictionary.releases = 0;
    const [lastArray, saved] = (hasPages ? this.file.part(DICTIONARY_PART) : [VALUES_ARRAY]) as [number, SavedImage?];
    this.lastArray = lastArray;
    if (saved) this.restore(saved, (image) => dictionary.image(image));
    dictionary.age();
    this.values = new StoredValues(pages, cache, dictionary, hasPages);
  }

  save(describe: Describe): SavedImage {
    const values: Value[] = [];
    const arrays: ArrayRecord[] = [];
    describe({
      array: (numbers) => arrays.push(this.backingOf(numbers).save(holdingOf(numbers))),
      value(value) {
        values.push(value);
        return value;
      },
    });
    return [values, arrays];
  }

  restore([values, arrays]: SavedImage, describe: Describe): void {
    let [valueCount, arrayCount] = [0, 0];
    describe({
      array: (numbers) => this.attach(numbers, arrays[arrayCount++]),
      value: <T>() => values[valueCount++] as T,
    });
    invariant(
      valueCount === values.length && arrayCount === arrays.length,
      'an image fits the structure that it fills',
    );
  }

  /** Calls `work` on a stored array, apart from any structure, and writes the pages that it changes. */
  revise(record: ArrayRecord, work: (numbers: Numbers) => void): void {
    const numbers = new Numbers();
    const backing = this.attach(numbers, record);
    work(numbers);
    backing.save(null);
    backing.detach();
  }

  /** Frees the codes whose mark is 0, and erases their values. It comes after `finish`, and says whether there were any. */
  keepCodes(marks: Uint8Array): boolean {
    if (!this.dictionary.keepOnly(marks)) return false;
    this.values.erase(marks);
    this.saveDictionary();
    return true;
  }

  /**
   * Comes before a checkpoint writes any page. A redefined view's state starts as a copy that borrows the pages of the
   * former one. If those are `spare`, since the former state goes, the copy takes them over and saves only its changes.
   */
  settleLoans(spare: Set<number>): void {
    const arrays = [...this.cache.residents].filter((resident) => resident instanceof StoredArray);
    const heirs = new Map<number, StoredArray>();
    for (const array of arrays.toReversed().filter(({ isBorrowed }) => isBorrowed)) {
      const takesOver = spare.delete(array.id);
      if (takesOver) heirs.set(array.id, array);
      array.settleLoan(takesOver);
    }
    for (const array of arrays) if ((heirs.get(array.id) ?? array) !== array) array.id = NO_ARRAY;
  }

  /** Ends a checkpoint: saves the dictionary, and removes the pages of all arrays but its own and `kept`, which it gives. */
  finish(checkpoint: number, kept: readonly number[]): ReadonlySet<number> {
    this.dictionary.trim();
    const saved = this.saveDictionary();
    const { bytesWritten } = this.pages;
    this.values.save();
    this.valueBytes = this.pages.bytesWritten - bytesWritten;
    const all = new Set([VALUES_ARRAY, ...arraysOf(saved), ...kept]);
    this.pages.removeAllBut(all);
    this.pages.checkpoint = checkpoint;
    this.cache.changes = 0;
    return all;
  }

  /** Whether an array in memory is backed by pages other than those of these arrays. */
  reliesOnOthers(arrays: ReadonlySet<number>): boolean {
    return [...this.cache.residents].some((it) => it instanceof StoredArray && it.hasPages && !arrays.has(it.id));
  }

  private saveDictionary(): SavedImage {
    const saved = this.save((image) => this.dictionary.image(image));
    this.file.writePart(DICTIONARY_PART, [this.lastArray, saved]);
    return saved;
  }

  private attach(numbers: Numbers, [id, length, narrow, extent]: ArrayRecord): StoredArray {
    if (numbers instanceof Column) numbers.clear();
    numbers.data = narrow ? new Int32Array(0) : new Float64Array(0);
    numbers.length = length;
    return new StoredArray(this.pages, this.cache, numbers, id, extent, false);
  }

  private backingOf(numbers: Numbers): StoredArray {
    return (
      (numbers.backing as StoredArray | null) ??
      new StoredArray(this.pages, this.cache, numbers, ++this.lastArray, 0, true)
    );
  }
}

function holdingOf(numbers: Numbers): Holding {
  if (numbers instanceof Arena) return numbers.kinds;
  return numbers instanceof Column && numbers.mayHoldCodes() ? numbers.kind : null;
}
