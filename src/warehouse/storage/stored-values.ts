// Array 0 is the dictionary's values, 128 codes to a page: their lengths as LEB128, and then their bytes. A value is
// UTF-8, or else the byte 255 and JSON. A free code has no bytes.

import { reserveMemory } from '../../core/values/limits.ts';
import type { Value } from '../../core/values/value.ts';
import type { ByteDictionary } from '../../engine/state/byte-dictionary.ts';
import { RUN_BITS, RUN_LENGTH } from '../../engine/state/dictionary.ts';
import type { EncodedValues } from '../../engine/state/storable-dictionary.ts';
import { mayCache } from '../tables/memory.ts';
import { MAX_BLOB_BYTES } from './blob.ts';
import { jsonPieces, parseJson } from './blob-json.ts';
import { FileProblem } from './errors.ts';
import type { PageCache, Resident } from './page-cache.ts';
import type { PageFile } from './page-file.ts';

/** The id of the array whose pages are the dictionary's runs. */
export const VALUES_ARRAY = 0;
/** No UTF-8 has this byte. It comes before the JSON of a value that is no well-formed string. */
const JSON_MARK = 0xff;
/** A page's bytes, and the values that are decoded from them, take about this many times its length. */
const WEIGHT = 3;

/** The value of a run's i-th code is in `bytes`, from `starts[i]` up to `starts[i + 1]`. */
interface Page {
  readonly bytes: Buffer;
  readonly starts: Int32Array;
}

/** The dictionary's values in the file. Each run of codes is a page: the length of each value, and then their bytes. */
export class StoredValues implements EncodedValues, Resident {
  readonly wholeBytes = 0;
  /** The runs that may have values in memory, each with its page if that has been read. */
  private readonly pages = new Map<number, Page | null>();
  /** The runs below this one are in the file. */
  private extent: number;
  /** About the heap that values have taken since they were last dropped. */
  private decodedBytes = 0;

  constructor(
    private readonly file: PageFile,
    private readonly cache: PageCache,
    private readonly dictionary: ByteDictionary,
    isStored: boolean,
  ) {
    this.extent = isStored ? Math.ceil(dictionary.end / RUN_LENGTH) : 0;
    dictionary.encoded = this;
    cache.residents.add(this);
  }

  decode(code: number): Value {
    this.spareHeap();
    const { bytes, starts } = this.pageOf(code >> RUN_BITS);
    const [start, end] = [starts[code % RUN_LENGTH], starts[(code % RUN_LENGTH) + 1]];
    this.decodedBytes += end - start;
    if (end > start && bytes[start] === JSON_MARK) return parseJson(bytes.subarray(start + 1, end));
    reserveMemory(2 * (end - start));
    return bytes.toString('utf8', start, end);
  }

  dropPages(): void {
    this.decodedBytes = 0;
    for (const run of this.pages.keys()) {
      if (this.dictionary.hasYoungIn(run)) continue;
      this.dictionary.unload(run);
      this.pages.delete(run);
    }
  }

  dropWhole(): void {}

  /** Writes the runs that have young codes, which are then young no more. */
  save(): void {
    const { dictionary } = this;
    const extent = Math.ceil(dictionary.end / RUN_LENGTH);
    let written = 0;
    for (let run = 0; run < extent; run++) {
      if (run < this.extent && !this.dictionary.hasYoungIn(run)) continue;
      const bytes = this.encode(run);
      this.file.write(VALUES_ARRAY, run, bytes, run >= this.extent);
      // What subscribers follow must stay readable without the file.
      this.pages.set(run, this.cache.pins.size > 0 ? parsePage(bytes) : null);
      written += bytes.length;
    }
    this.extent = extent;
    dictionary.age();
    dictionary.dropTexts();
    this.cache.makeRoom(WEIGHT * written);
    this.decodedBytes += written;
    this.spareHeap();
  }

  /** Writes anew, without their values, the runs of the codes whose mark is 0. No code may be young. */
  erase(marks: Uint8Array): void {
    for (let code = marks.indexOf(0); code >= 0; code = marks.indexOf(0, (code | (RUN_LENGTH - 1)) + 1)) {
      const run = code >> RUN_BITS;
      const { bytes, starts } = this.pageOf(run);
      const kept = (_: unknown, i: number) =>
        marks[run * RUN_LENGTH + i] ? bytes.subarray(starts[i], starts[i + 1]) : '';
      this.file.write(VALUES_ARRAY, run, buildPage(Array.from({ length: RUN_LENGTH }, kept)));
      // What subscribers follow must stay readable until the process reopens, and another may have written by then.
      if (this.cache.pins.size > 0) continue;
      this.dictionary.unload(run);
      this.pages.delete(run);
    }
  }

  private spareHeap(): void {
    if (!mayCache(this.decodedBytes) && this.cache.pins.size === 0) this.dropPages();
  }

  private pageOf(run: number): Page {
    let page = this.pages.get(run);
    if (!page) {
      page = parsePage(this.file.read(VALUES_ARRAY, run));
      this.cache.reads++;
      this.cache.makeRoom(WEIGHT * page.bytes.length);
      this.pages.set(run, page);
    }
    return page;
  }

  private encode(run: number): Buffer {
    const { dictionary } = this;
    const { texts } = dictionary;
    const former = run < this.extent ? this.pageOf(run) : null;
    const items: (string | Buffer)[] = [];
    const lengths: number[] = [];
    for (const first = run * RUN_LENGTH; lengths.length < RUN_LENGTH; ) {
      const code = first + lengths.length;
      if (texts.has(code)) items.push(texts.stretch(code, first + RUN_LENGTH, lengths));
      else {
        const item = this.itemOf(code, former);
        items.push(item);
        lengths.push(Buffer.byteLength(item));
      }
    }
    return buildPage(items, lengths);
  }

  private itemOf(code: number, former: Page | null): string | Buffer {
    const { dictionary } = this;
    const i = code % RUN_LENGTH;
    if (code >= dictionary.end || !dictionary.isYoung(code))
      return former ? former.bytes.subarray(former.starts[i], former.starts[i + 1]) : '';
    const value = dictionary.value(code);
    if (typeof value === 'string' && value.isWellFormed()) return value;
    return Buffer.concat([Buffer.of(JSON_MARK), ...jsonPieces(value)]);
  }
}

/** `lengths` are those of the values, of which an item may hold several. */
function buildPage(items: readonly (string | Buffer)[], lengths = items.map((it) => Buffer.byteLength(it))): Buffer {
  const total = lengths.reduce((sum, length) => sum + length, 0);
  if (total > MAX_BLOB_BYTES) {
    const problem = `cannot be written: ${RUN_LENGTH} values in a row would have more than 511 MiB`;
    throw new FileProblem('limit', problem, 'store shorter texts');
  }
  const bytes = Buffer.allocUnsafe(4 + 5 * RUN_LENGTH + total);
  let at = 4;
  for (let length of lengths) {
    for (; length > 127; length >>= 7) bytes[at++] = length | 128;
    bytes[at++] = length;
  }
  for (const item of items) at += typeof item === 'string' ? bytes.write(item, at) : item.copy(bytes, at);
  return bytes.subarray(0, at);
}

function parsePage(bytes: Buffer): Page {
  const starts = new Int32Array(RUN_LENGTH + 1);
  let at = 4;
  for (let i = 1; i <= RUN_LENGTH; i++) {
    for (let shift = 0, byte = 128; byte > 127; shift += 7) {
      byte = bytes[at++];
      starts[i] |= (byte & 127) << shift;
    }
  }
  starts[0] = at;
  for (let i = 1; i <= RUN_LENGTH; i++) starts[i] += starts[i - 1];
  return { bytes, starts };
}
